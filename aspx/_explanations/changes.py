"""What the kinds that flip a decision share: their options, their new values, and their wording."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array, Setting
from aspx._asp.accelerators import Accelerator
from aspx._asp.definition import ProgramText
from aspx._asp.facts import Facts, lines
from aspx._asp.search_cache import SearchCache
from aspx._asp.solver import Source
from aspx._asp.syntax import load_texts
from aspx._boxes import Box
from aspx._classifiers.backend import CostProblem
from aspx._errors import AspxError
from aspx._explanations import numbers
from aspx._explanations.encoded import EncodedQuestion, with_changes
from aspx._explanations.explanandum import Case
from aspx._explanations.question import R
from aspx._explanations.results import Answer, Enumeration, Explanation
from aspx._explanations.runner import Assembly
from aspx._variables.labels import Label
from aspx._wording import setting, shown

if TYPE_CHECKING:
    from aspx._asp.program import Program

# The predicates that constraints in `where` may read.
_READABLE = {
    "observation",
    "classification",
    "domain",
    "position",
    "influence",
    "explanandum",
    "current",
    "change",
}
# So many answers have their new numbers moved nearer.
MOST_MOVED = 100


class Changes(Enumeration, Explanation):
    """A sequence of changes, each of which flips the decision to its entry in `outcomes`."""

    target: Label
    outcomes: tuple[Label, ...]

    _so_far_known = "flips the decision"

    def _describe(self, answer: Answer, index: int | None) -> str:
        """Write the new values, and the decision that follows unless they are only the answer so far."""
        steps = [numbers.change(self._numbers, name, (value,)) for name, value in answer.items()]
        outcome = "" if index is None else f"  ->  {setting(self.target, self.outcomes[index])}"
        return ", ".join(steps) + outcome

    def _flip(self, to: Label | None) -> str:
        """Word what is flipped, with the value that is wanted if there is one."""
        return self._decision if to is None else f"{self._decision} to {shown(to)}"


class ChangingQuestion(EncodedQuestion[R]):
    """A kind whose encoding derives change/2."""

    def prepare(self) -> None:
        super().prepare()
        explanandum = self.explanandum
        to, where = self.options.to, self.options.where
        self._where = None if where is None else _constraints(where, explanandum.facts)
        self._to = None if to is None else explanandum.schema.code(explanandum.target, to)
        self._frozen = explanandum.observations(self.options.frozen)
        self.wanted = None if self._to is None else explanandum.label(self._to)
        self.restricted = bool(self._frozen) or where is not None

    def answer(self, case: Case) -> R:
        if self._to == case.value:
            raise AspxError(
                f"{self.explanandum.name!r} is already {self.wanted!r}; name another value with to="
            )
        with contextlib.nullcontext() if self._where is None else self._where.running():
            return super().answer(case)

    def source(self, case: Case) -> Source:
        facts = self.explanandum.facts
        text = lines(f":- change({facts.terms.names[o]},_)" for o in self._frozen) + "#show change/2.\n"
        values = [case.value]
        if self._to is not None:
            values.append(self._to)
            text += f"wanted({facts.terms.values[facts.target][self._to]}).\n"
        assembly = Assembly(self.explanandum, self.program, self._where)
        return assembly.source(assembly.classifier(values), case).plus(text)

    def steered(self, case: Case, source: Source) -> Source:
        """Let a propagator choose which change the solver rules out next. This is an accelerator."""
        return source.near(case.point, "_changed" if self.accelerated(Accelerator.CHANGE_STEERING) else None)

    def may_move_nearer(self) -> bool:
        """Say whether `nearer` may be used."""
        return self._where is None and self.accelerated(Accelerator.NEARER_RANGES)

    def nearer(self, case: Case, answers: list[list[Setting]]) -> list[list[Setting]]:
        """Move each new range in turn to the nearest that flips the decision at no more cost.

        This is an accelerator. It assumes the shipped encoding, and no `where`.
        """
        model = self.explanandum.flat.model
        schema = self.explanandum.schema
        prices = self.cost_problem(case).prices
        wanted = self.rivals(case.value) if self._to is None else [self._to]
        moved = []
        for answer in answers:
            point = with_changes(case.point, [answer])[0]
            for o, code in answer:
                own_prices = prices[schema.starts[o] :]
                nearer = self._nearer_ranges(case, o, code)
                affordable = nearer[own_prices[nearer] <= own_prices[code]]
                if not len(affordable):
                    continue
                trials = with_changes(point, [[(o, other)] for other in affordable])
                flipping = affordable[np.isin(model.decide(trials, schema.width), wanted)]
                if len(flipping):
                    point[o] = flipping[0]
            moved.append([(o, int(point[o])) for o, _ in answer])
        return moved

    def _nearer_ranges(self, case: Case, o: int, code: int) -> Array:
        """List the ranges that are nearer the instance's than this one, on either side, the nearest first."""
        bins = self.explanandum.schema.domains[o].bins
        old = case.point[o]
        if bins is None or max(code, old) >= len(bins.labels):
            return np.array([], int)
        distances = np.abs(np.arange(len(bins.labels)) - old)
        codes = np.argsort(distances, kind="stable")
        nearer = (distances[codes] < distances[code]) & (codes != old)
        return np.compress(nearer, codes)

    def candidates(self, case: Case, counterexamples: SearchCache) -> list[Box]:
        problem = self.cost_problem(case)
        return counterexamples.cheapest(np.where(problem.outside, 0, problem.prices))

    def greedy(self, case: Case, source: Source) -> Source:
        return self.steered(case, source).plus("#heuristic _changed(O). [1,false]\n")

    def offered(self, case: Case) -> Array:
        """Say of each value of each observation whether it is a change that is not frozen."""
        observations, _ = self.explanandum.schema.values
        frozen = np.isin(observations, self._frozen)
        return np.asarray(~self.marks(case.point) & ~frozen)

    def priced(self, case: Case, prices: Array, most: int | None = None) -> CostProblem:
        """State the problem of flipping the decision at these prices, with at `most` so many changes."""
        if self._to is None:  # some rival must match the present value
            contests = [(rival, [case.value]) for rival in self.rivals(case.value)]
        else:  # the wanted value must match every other
            contests = [(self._to, self.rivals(self._to))]
        return CostProblem(contests, prices, self.marks(case.point), most)

    def outcomes(self, case: Case, changes: list[list[Setting]]) -> tuple[Label, ...]:
        """Find the target's value after each set of changes, or None where the result is impossible."""
        points = with_changes(case.point, changes)
        codes = self.explanandum.model.decide(points, self.explanandum.target).tolist()
        return tuple(None if code == IMPOSSIBLE else self.explanandum.label(code) for code in codes)


def changed_set(answer: list[Setting]) -> frozenset[int]:
    """Collect the observations that an answer changes."""
    return frozenset(o for o, _ in answer)


def _constraints(text: ProgramText, facts: Facts) -> Program:
    """Parse and check the constraints that are given as `where`.

    They may read the instance and the changes. Nothing in them may steer the enumeration.
    """
    from aspx._asp.program import Program  # with its checks, it is slow to import

    where = Program(load_texts(text, "<where>"), facts)
    needed = filter(where.needs, where.signatures())
    foreign = [(name, arity) for name, arity in needed if name.lstrip("-") not in _READABLE]
    where.refuse(foreign, "is not available in where=; use query for that")
    where.refuse(["#minimize", "#heuristic", "#project", "#show"], "cannot be used in where=; remove it")
    where.refuse(where.defined & {("change", 2)}, "cannot be defined in where=; constrain it with `:- ...`")
    return where
