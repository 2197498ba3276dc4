"""Contrastive explanations: the least that must change for the decision to change."""

import contextlib
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import cast

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array, Setting
from aspx._asp.definition import ProgramText
from aspx._asp.facts import Facts, lines
from aspx._asp.program import Program
from aspx._asp.search_cache import SearchCache
from aspx._asp.solver import Found, Selection, Source, minimal_answers
from aspx._asp.syntax import load_texts
from aspx._backends.base import CostProblem
from aspx._boxes import Box
from aspx._clock import GRACE_SECONDS, OutOfTime, overtime, seconds_left, untimed, within
from aspx._errors import AspxError
from aspx._kinds.explanandum import Case
from aspx._kinds.question import FEWEST, EncodedQuestion, R, in_order, unit_prices, with_changes
from aspx._model.ensemble import Ensemble
from aspx._model.labels import Label
from aspx._results.base import Enumeration, Explanation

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
_REAL_VALUES = """
{ _chosen(N) : _set(N,_) } = 1.
:- _chosen(N), _set(N,O), not _changed(O).
:- _chosen(N), _changed(O), not _set(N,O).
_blanked(O) :- change(O,missing).
#heuristic _blanked(O). [1,false]
#project _blanked/1.
"""


@dataclass(kw_only=True)
class ChangingQuestion(EncodedQuestion[R]):
    """A kind whose encoding derives change/2."""

    to: Label | None = None
    frozen: Iterable[Label] = ()
    where: ProgramText | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        explanandum = self.explanandum
        self._where = None if self.where is None else _constraints(self.where, explanandum.facts)
        self._to = None if self.to is None else explanandum.schema.code(explanandum.target, self.to)
        self._frozen = explanandum.observations(self.frozen)
        self.wanted = None if self._to is None else explanandum.label(self._to)
        self.restricted = bool(self._frozen) or self.where is not None

    def answer(self, case: Case) -> R:
        if self._to == case.value:
            raise AspxError(
                f"{self.explanandum.name!r} is already {self.wanted!r}; name another value with to="
            )
        with contextlib.nullcontext() if self._where is None else self._where.running():
            return super().answer(case)

    def source(self, case: Case) -> Source:
        facts, values = self.explanandum.facts, [case.value] if self._to is None else [case.value, self._to]
        text = lines(f":- change({facts.terms.names[o]},_)" for o in self._frozen) + "#show change/2.\n"
        if self._to is not None:
            text += f"wanted({facts.terms.values[facts.target][self._to]}).\n"
        return self.explanandum.source(case, self.encoding, values, self._where).plus(text)

    def nearer(self, case: Case, answers: list[list[Setting]]) -> list[list[Setting]]:
        """An accelerator: move each new range in turn to the nearest that flips the decision at no more cost.

        It assumes the shipped encoding, and no `where`.
        """
        model, schema = self.explanandum.flat.model, self.explanandum.schema
        prices = cast(CostProblem, self.cost_problem(case)).prices
        wanted = self.rivals(case.value) if self._to is None else [self._to]
        moved = []
        for answer in answers:
            point = with_changes(case.point, [answer])[0]
            for o, code in answer:
                own_prices = prices[schema.starts[o] :]
                codes = self._nearer_ranges(case, o, code)
                codes = codes[own_prices[codes] <= own_prices[code]]
                if not len(codes):
                    continue
                decisions = model.decide(with_changes(point, [[(o, u)] for u in codes]), schema.width)
                flipping = codes[np.isin(decisions, wanted)]
                point[o] = flipping[0] if len(flipping) else code
            moved.append([(o, int(point[o])) for o, _ in answer])
        return moved

    def _nearer_ranges(self, case: Case, o: int, code: int) -> Array:
        """The ranges that are nearer the instance's than this one, on either side, the nearest first."""
        bins, old = self.explanandum.schema.domains[o].bins, case.point[o]
        if bins is None or max(code, old) >= len(bins.labels):
            return np.array([], int)
        distances = np.abs(np.arange(len(bins.labels)) - old)
        codes = np.argsort(distances, kind="stable")
        nearer = (distances[codes] < distances[code]) & (codes != old)
        return np.compress(nearer, codes)

    def candidates(self, case: Case, counterexamples: SearchCache) -> list[Box]:
        problem = cast(CostProblem, self.cost_problem(case))
        return counterexamples.cheapest(np.where(problem.outside, 0, problem.prices))

    def greedy(self, case: Case, source: Source) -> Source:
        steered = source.near(case.point, "_changed" if self.unedited() else None)
        return steered.plus("#heuristic _changed(O). [1,false]\n")

    def offered(self, case: Case) -> Array:
        """For each value of each observation, whether it is a change that is not frozen."""
        return np.asarray(~self.marks(case.point) & ~np.isin(self.explanandum.schema.values[0], self._frozen))

    def priced(self, case: Case, prices: Array, most: int | None = None) -> CostProblem:
        contests = [(rival, [case.value]) for rival in self.rivals(case.value)]
        contests = contests if self._to is None else [(self._to, self.rivals(self._to))]
        return CostProblem(contests, prices, self.marks(case.point), most)

    def outcomes(self, case: Case, changes: list[list[Setting]]) -> tuple[Label, ...]:
        """The target's value after each change."""
        codes = self.explanandum.model.decide(
            with_changes(case.point, changes), self.explanandum.target
        ).tolist()
        return tuple(None if code == IMPOSSIBLE else self.explanandum.label(code) for code in codes)


def _constraints(text: ProgramText, facts: Facts) -> Program:
    """They may read the instance and the changes. Nothing in them may steer the enumeration."""
    where = Program(load_texts(text, "<where>"), facts)
    foreign = [s for s in where.signatures() if where.needs(s) and s[0].lstrip("-") not in _READABLE]
    where.refuse(foreign, "is not available in where=; use query for that")
    where.refuse(["#minimize", "#heuristic", "#project", "#show"], "cannot be used in where=; remove it")
    where.refuse(where.defined & {("change", 2)}, "cannot be defined in where=; constrain it with `:- ...`")
    return where


@dataclass(frozen=True, repr=False)
class Contrastive(Enumeration, Explanation):
    """Each answer maps the changed observations to new values.

    `outcomes` has the target's value after each. They are `restricted` if anything was frozen or constrained.
    """

    target: Label
    value: Label
    smallest: bool
    to: Label | None
    restricted: bool
    outcomes: tuple[Label, ...]


@dataclass(kw_only=True)
class ContrastiveQuestion(ChangingQuestion[Contrastive]):
    """The minimal sets of observations whose change flips the decision, each with new values that do it.

    `to` names the wanted value, `frozen` observations stay, and `where` has ASP constraints on change/2.

    >>> list(why.contrastive(x, where=':- change("gpa",_).'))
    [{'first_time': '+', 'exam': '+'}]
    """

    smallest: bool = False

    encoding = "contrastive"
    same_for_all = True

    def source(self, case: Case) -> Source:
        if self.smallest:
            return super().source(case).plus(f"_member(O,V) :- change(O,V).\n{FEWEST}")
        return super().source(case).near(case.point, "_changed" if self.unedited() else None)

    def selection(self) -> Selection:
        return Selection(optimal=True) if self.smallest else super().selection()

    def search(self, case: Case) -> Found[Setting]:
        found, labels = super().search(case), self.explanandum.schema.label
        if isinstance(self.explanandum.model.decider, Ensemble) and self.where is None and self.unedited():
            with untimed():
                first = self.nearer(case, found.answers[:MOST_MOVED])
            found = found._replace(answers=first + found.answers[MOST_MOVED:])
        blank = [answer for answer in found.answers if any(labels(*change) is None for change in answer)]
        if not blank or not self.unedited():
            return found
        with overtime(GRACE_SECONDS) if seconds_left() <= 0 else within(None), contextlib.suppress(OutOfTime):
            real = {frozenset(dict(answer)): answer for answer in self._with_real_values(case, blank)}
            found = found._replace(answers=in_order(real.get(frozenset(dict(a)), a) for a in found.answers))
        return found

    def _with_real_values(self, case: Case, answers: list[list[Setting]]) -> list[list[Setting]]:
        """The same sets, each with as few changes to the missing value as it can have; the best come last."""
        names, labels = self.explanandum.facts.terms.names, self.explanandum.schema.label
        sets = lines(f"_set({at},{names[o]})" for at, answer in enumerate(answers) for o, _ in answer)
        found = minimal_answers(super().source(case).plus(sets + _REAL_VALUES), self.read, math.inf)
        return sorted(in_order(found.answers), key=lambda a: -sum(labels(*change) is None for change in a))

    def cost_problem(self, case: Case) -> CostProblem:
        return self.priced(case, unit_prices(self.offered(case)))._replace(by_set=True)

    def result(self, case: Case, found: Found[Setting]) -> Contrastive:
        answers, decision = self.labelled(found.answers), self.explanandum.decision(case)
        outcomes, smallest = self.outcomes(case, found.answers), bool(self.smallest)
        return Contrastive(
            answers, found.complete, *decision, smallest, self.wanted, self.restricted, outcomes
        )
