"""The same-decision probability of Choi, Xue and Darwiche 2012."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from aspx._errors import AspxError, spell_count
from aspx._infer.joint import Grid
from aspx._infer.plans import WORK_PER_SECOND
from aspx._infer.tensors import log
from aspx._infer.unobserved import bearing, observing
from aspx._kinds.pending import PendingSum
from aspx._kinds.subject import Case
from aspx._model.decision import choose
from aspx._model.labels import Label
from aspx._model.table import MAX_EVALUATIONS
from aspx._results.base import Explanation
from aspx._words import Style, chance, counted, setting

# The longest that the sum may be reckoned to take.
_MOST_SECONDS = 60


@dataclass(frozen=True, repr=False)
class SameDecision(Explanation):
    target: Label
    value: Label
    pending: tuple[Label, ...]
    same_decision: float


class SameDecisionQuestion(PendingSum):
    gives = SameDecision

    def answer(self, case: Case) -> SameDecision:
        threshold, masses = self._pending.model.posteriors.threshold, np.full(2, -np.inf)
        grid = self._grid(case)
        for _, logs in () if grid is None else grid.pieces():
            logs = logs.reshape(-1, logs.shape[-1])
            top = max(logs.max(), -1e300)
            sums = np.bincount(choose(logs, threshold) == case.value, np.exp(logs - top).sum(axis=1), 2)
            masses = np.logaddexp(masses, log(sums) + top)
        stands = 1.0 if grid is None else float(np.exp(masses[1] - np.logaddexp(*masses)))
        return SameDecision(self.subject.name, self.subject.label(case.value), self._pending.names, stands)

    def _grid(self, case: Case) -> Grid | None:
        """Every outcome of the results that bear on the decision, if any do. The others are summed out."""
        own, findings = self._pending.model.posteriors, self._pending.findings(case)
        observed, asked = [*findings, *self._pending.observations], list(own.variables.values())
        inference, (target,) = observing(own.inference, observed, asked)
        codes = dict(enumerate(findings.values()))
        over = bearing(inference, target, codes)
        if not over:
            return None
        outcomes = math.prod(inference.sizes[o] for o in over)
        if outcomes <= MAX_EVALUATIONS:
            codes |= {x: 0 for x, size in enumerate(inference.sizes) if size == 1 and x != target}
            tables = [
                inference.tables[x].narrowed(codes)
                for x in inference.ancestors([*range(len(findings)), *over, target])
            ]
            if (grid := Grid(tables, over, target)).plan.work <= _MOST_SECONDS * WORK_PER_SECOND:
                return grid
        raise AspxError(
            f"the {len(over)} pending results that bear on the decision have {spell_count(outcomes)} "
            f"outcomes, too many to sum (the limit is {MAX_EVALUATIONS:,}, or a minute's work); name fewer "
            "with pending= (--pending), such as the first of the next tests"
        )

    @classmethod
    def public(cls, result: SameDecision) -> float:
        return result.same_decision

    @classmethod
    def lines(cls, result: SameDecision, style: Style) -> Iterator[str]:
        decision, results = (
            setting(result.target, result.value),
            counted(len(result.pending), "pending result"),
        )
        yield f"With {results} in, the probability that {decision} stands is {chance(result.same_decision)}."
