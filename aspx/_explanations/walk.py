"""The path walks of Albini et al. 2020, section 5: single changes, one after another, to a new decision."""

import functools
import random
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, cast

from aspx._arrays import Codes
from aspx._clock import tick
from aspx._errors import check_count
from aspx._explanations.counterfactual.question import CounterfactualQuestion
from aspx._explanations.counterfactual.results import Counterfactual, Influence
from aspx._explanations.explanandum import Case, Explanandum
from aspx._explanations.question import Question
from aspx._explanations.results import Explanation, Frozen, Result
from aspx._variables.labels import Label
from aspx._wording import Style, counted, shown

_REASONS = {
    "critical": "a critical influence",
    "potential": "a potential influence",
    "random": "picked at random",
}


@dataclass(frozen=True, repr=False)
class Step(Result):
    """One change, the `reason` for it ("critical", "potential" or "random"), and the evaluation after it."""

    observation: Label
    old: Label
    new: Label
    reason: str
    evaluation: Mapping[Label, Label]

    def _lines(self, style: Style) -> Iterator[str]:
        change = f"{shown(self.observation)} from {shown(self.old)} to {shown(self.new)}"
        yield f"Change {change}, {_REASONS[self.reason]}."


@dataclass(frozen=True, repr=False)
class Walk(Explanation):
    """The steps taken from `target` = `value`. It has not `flipped` if it ran out of steps or of moves."""

    target: Label
    value: Label
    guided: bool
    steps: tuple[Step, ...]
    flipped: bool

    def _lines(self, style: Style) -> Iterator[str]:
        yield f"A {'guided' if self.guided else 'random'} walk from {self._decision}:"
        longer = Style(None if style.most is None else 3 * style.most)
        for number, step in enumerate(self.steps[: longer.most], start=1):
            yield f"  {number}. {step}"
        yield from longer.rest(len(self.steps))
        taken = counted(len(self.steps), "step")
        if self.flipped:
            yield f"After {taken}, the decision flips to {shown(self.steps[-1].evaluation[self.target])}."
        else:
            yield f"After {taken}, the walk stops and the decision has not flipped."


class WalkQuestion(Question[Walk]):
    """Answers `Explainer.walk`, which describes its options."""

    kind = "walk"
    in_batches: ClassVar[dict[str, Any]] = {"seed": 0}

    def prepare(self) -> None:
        check_count("max_steps", self.options.max_steps, least=0)
        if self.options.seed is not None:
            check_count("seed", self.options.seed, least=0)
        self._counterfactual = CounterfactualQuestion(self.explanandum)

    def answer(self, case: Case) -> Walk:
        """Take steps until the decision flips, no observation is left to choose, or the steps run out."""
        submodel = self._counterfactual.submodel
        schema = submodel.schema
        target = submodel.target
        rng = random.Random(None if self.options.seed is None else int(self.options.seed))

        @functools.cache
        def explain(row: Codes) -> Counterfactual:
            tick()
            return cast(Counterfactual, self._counterfactual.ask(Case(row[: schema.width], row[target])))

        evaluation = submodel.evaluation(case)
        used: set[int] = set()
        steps: list[Step] = []
        while len(steps) < self.options.max_steps and evaluation[target] == case.value:
            moves = _moves(submodel, evaluation)
            reason, candidates = self._candidates(explain(evaluation), list(moves), used)
            if not candidates:
                break
            observation = rng.choice(candidates)

            options = moves[observation]
            if reason != "random":
                flipping = [row for row in options if row[target] != case.value]
                options = flipping or _least_potential(explain, options)
            after = rng.choice(options)

            old = schema.label(observation, evaluation[observation])
            new = schema.label(observation, after[observation])
            steps.append(Step(schema.names[observation], old, new, reason, Frozen(schema.labelled(after))))
            evaluation = after
            used.add(observation)
        flipped = evaluation[target] != case.value
        return Walk(*submodel.decision(case), bool(self.options.guided), tuple(steps), flipped)

    def _candidates(
        self, explanation: Counterfactual, movable: list[int], used: set[int]
    ) -> tuple[str, list[int]]:
        """Give the reason for the next step, and the observations that it may change.

        Unless the step is random, those that the walk has `used` are taken only if there are no others.
        """
        names = self._counterfactual.submodel.schema.names

        def sources(influences: tuple[Influence, ...]) -> list[int]:
            named = {influence.source for influence in influences}
            candidates = [o for o in movable if names[o] in named]
            unused = [o for o in candidates if o not in used]
            return unused or candidates

        critical = sources(explanation.critical)
        if critical:
            return "critical", critical
        if self.options.guided:
            return "potential", sources(explanation.potential)
        return "random", movable


def _moves(submodel: Explanandum, evaluation: Codes) -> dict[int, list[Codes]]:
    """List the evaluations that are one change away, by the observation that changes."""
    changed, codes, outcomes = submodel.model.neighbours(evaluation)
    point = evaluation[: submodel.schema.width]
    moves: dict[int, list[Codes]] = {}
    for o, code, classifications in zip(changed.tolist(), codes.tolist(), outcomes.tolist(), strict=True):
        after = (*point[:o], code, *point[o + 1 :], *classifications)
        moves.setdefault(o, []).append(after)
    return moves


def _least_potential(explain: Callable[[Codes], Counterfactual], options: list[Codes]) -> list[Codes]:
    """Keep the evaluations whose explanations have the fewest potential influences."""
    if len(options) == 1:
        return options
    counts = [len(explain(option).potential) for option in options]
    fewest = min(counts)
    return [option for option, count in zip(options, counts, strict=True) if count == fewest]
