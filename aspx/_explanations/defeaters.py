"""Defeaters: the pending results that would overturn the decision."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from aspx._arrays import IMPOSSIBLE, Setting
from aspx._asp.accelerators import Accelerator
from aspx._asp.facts import Compound
from aspx._asp.search_cache import SearchCache
from aspx._asp.solver import Found, Source
from aspx._boxes import Box
from aspx._explanations.changes import Changes
from aspx._explanations.encoded import EncodedQuestion, with_changes
from aspx._explanations.explanandum import Case, Explanandum
from aspx._explanations.pending import PendingQuestion
from aspx._explanations.results import Frozen
from aspx._explanations.runner import assembled
from aspx._variables.labels import Label
from aspx._wording import counted


@dataclass(frozen=True, repr=False)
class Defeaters(Changes):
    """The minimal sets of pending observations whose results could flip the decision.

    Each answer maps `pending` observations to results. `outcomes` has the decision after each.
    """

    target: Label
    value: Label
    pending: tuple[Label, ...]
    outcomes: tuple[Label, ...]

    def _summary(self) -> Iterator[str]:
        decision = self._decision
        if not self:
            yield f"Proved firm: no pending results can overturn {decision}."
        else:
            yield f"{counted(len(self), 'minimal set')} of pending results would overturn {decision}"


class DefeaterQuestion(PendingQuestion[Defeaters], EncodedQuestion[Defeaters]):
    """Answers `Explainer.defeaters`, which describes its options."""

    kind = "defeaters"
    encoding = "defeaters"

    def classifier(self, case: Case) -> tuple[Explanandum, Case, str]:
        """Build the classifier that defeaters.lp describes, its instance, and facts of what is pending."""
        awaited = self._pending.awaited(case)
        start = self._pending.start(awaited, case)
        facts = awaited.facts.unary("_pending", range(len(case.point), awaited.schema.width))
        return awaited, start, facts

    def source(self, case: Case) -> Source:
        awaited, start, facts = self.classifier(case)
        source = assembled(awaited, self.encoding, start).plus(f"{facts}#show result/2.\n")
        return source.near(start.point, "_in" if self.accelerated(Accelerator.CHANGE_STEERING) else None)

    def candidates(self, case: Case, counterexamples: SearchCache) -> list[Box]:
        awaited, start, _ = self.classifier(case)
        observations, codes = awaited.schema.values
        return counterexamples.cheapest(codes != np.array(start.point)[observations])

    def read(self, atom: Compound) -> Setting:
        return self.explanandum.whole.facts.terms.setting(*atom.arguments)

    def result(self, case: Case, found: Found[Setting]) -> Defeaters:
        pending = self._pending
        explanandum = self.explanandum
        answers = []
        for answer in found.answers:
            results = {pending.schema.names[o]: pending.schema.label(o, code) for o, code in answer}
            answers.append(Frozen(results))
        points = with_changes(explanandum.partial_point(case), found.answers)
        codes = pending.model.decide(points, pending.target).tolist()
        outcomes = tuple(None if code == IMPOSSIBLE else explanandum.label(code) for code in codes)
        return Defeaters(tuple(answers), found.complete, *explanandum.decision(case), pending.names, outcomes)
