"""Contrastive explanations: the least that must change for the decision to change."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass

from aspx._arrays import Setting
from aspx._asp.accelerators import Accelerator
from aspx._asp.facts import lines
from aspx._asp.solver import Found, Selection, Source, minimal_answers
from aspx._classifiers.backend import CostProblem
from aspx._clock import GRACE_SECONDS, OutOfTime, overtime, seconds_left, untimed, within
from aspx._explanations.changes import MOST_MOVED, Changes, ChangingQuestion, changed_set
from aspx._explanations.encoded import FEWEST, in_order, unit_prices
from aspx._explanations.explanandum import Case
from aspx._variables.labels import Label
from aspx._wording import counted

# Changes just one of the sets in _set/2, and as little of it as it can to the missing value.
_REAL_VALUES = """
{ _chosen(N) : _set(N,_) } = 1.
:- _chosen(N), _set(N,O), not _changed(O).
:- _chosen(N), _changed(O), not _set(N,O).
_blanked(O) :- change(O,missing).
#heuristic _blanked(O). [1,false]
#project _blanked/1.
"""


@dataclass(frozen=True, repr=False)
class Contrastive(Changes):
    """The minimal sets of observations whose change flips an instance's decision.

    Each answer maps the changed observations to new values.

    `outcomes` has the target's value after each. They are `restricted` if anything was frozen or constrained.
    """

    target: Label
    value: Label
    smallest: bool
    to: Label | None
    restricted: bool
    outcomes: tuple[Label, ...]

    def _summary(self) -> Iterator[str]:
        change = "permitted change" if self.restricted else "change"
        if not self:
            yield f"Proved impossible: no {change} flips {self._flip(self.to)}."
            return
        noun = f"smallest {change}" if self.smallest else f"minimal {change}"
        yield f"{counted(len(self), noun)} would flip {self._flip(self.to)}"


class ContrastiveQuestion(ChangingQuestion[Contrastive]):
    """Answers `Explainer.contrastive`, which describes its options."""

    kind = "contrastive"
    encoding = "contrastive"

    def source(self, case: Case) -> Source:
        if self.options.smallest:
            return super().source(case).plus(f"_member(O,V) :- change(O,V).\n{FEWEST}")
        return self.steered(case, super().source(case))

    def selection(self) -> Selection:
        return Selection(optimal=True) if self.options.smallest else super().selection()

    def search(self, case: Case) -> Found[Setting]:
        """Find the sets, and then improve their new values: nearer ranges, and fewer missing values."""
        found = super().search(case)
        if self.explanandum.model.has_own_cuts and self.may_move_nearer():
            with untimed():
                moved = self.nearer(case, found.answers[:MOST_MOVED])
            found = found._replace(answers=moved + found.answers[MOST_MOVED:])
        return found._replace(answers=self._preferring_real_values(case, found.answers))

    def _preferring_real_values(self, case: Case, answers: list[list[Setting]]) -> list[list[Setting]]:
        """Where an answer changes something to the missing value, seek other values for the same set."""
        with_missing = [answer for answer in answers if self._count_missing(answer)]
        if not with_missing or not Accelerator.REAL_VALUES.is_on(self.explanandum.library):
            return answers
        time_limit = overtime(GRACE_SECONDS) if seconds_left() <= 0 else within(None)
        with time_limit, contextlib.suppress(OutOfTime):
            best = {changed_set(answer): answer for answer in self._with_real_values(case, with_missing)}
            answers = in_order(best.get(changed_set(answer), answer) for answer in answers)
        return answers

    def _count_missing(self, answer: list[Setting]) -> int:
        """Count an answer's changes to the missing value."""
        label = self.explanandum.schema.label
        return sum(label(o, code) is None for o, code in answer)

    def _with_real_values(self, case: Case, answers: list[list[Setting]]) -> list[list[Setting]]:
        """Solve for the same sets again, with as few changes to the missing value as each can have.

        A set may come more than once, and then its best answer comes last.
        """
        names = self.explanandum.facts.terms.names
        sets = lines(f"_set({at},{names[o]})" for at, answer in enumerate(answers) for o, _ in answer)
        found = minimal_answers(super().source(case).plus(sets + _REAL_VALUES), self.read, math.inf)
        return sorted(in_order(found.answers), key=self._count_missing, reverse=True)

    def cost_problem(self, case: Case) -> CostProblem:
        return self.priced(case, unit_prices(self.offered(case)))._replace(by_set=True)

    def result(self, case: Case, found: Found[Setting]) -> Contrastive:
        return Contrastive(
            self.labelled(found.answers),
            found.complete,
            *self.explanandum.decision(case),
            smallest=bool(self.options.smallest),
            to=self.wanted,
            restricted=self.restricted,
            outcomes=self.outcomes(case, found.answers),
        )
