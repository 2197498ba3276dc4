"""The probability that a decision stands once the pending results are in."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from aspx._errors import AspxError, spell_count
from aspx._explanations.explanandum import Case
from aspx._explanations.pending import PendingQuestion
from aspx._explanations.results import Explanation
from aspx._inference.contraction import Grid
from aspx._inference.plans import WORK_PER_SECOND
from aspx._inference.tensors import log
from aspx._inference.unobserved import bearing, observing
from aspx._model.decision import choose
from aspx._model.table import MAX_EVALUATIONS
from aspx._variables.labels import Label
from aspx._wording import Style, chance, counted

# The longest that the sum over pending results may be reckoned to take.
_MOST_SECONDS = 60


@dataclass(frozen=True, repr=False)
class SameDecision(Explanation):
    """The probability that the decision stands once the `pending` results are in."""

    target: Label
    value: Label
    pending: tuple[Label, ...]
    same_decision: float

    def _lines(self, style: Style) -> Iterator[str]:
        decision = self._decision
        results = counted(len(self.pending), "pending result")
        yield f"With {results} in, the probability that {decision} stands is {chance(self.same_decision)}."


class SameDecisionQuestion(PendingQuestion[float]):
    """Answers `Explainer.same_decision`, which describes its options."""

    kind = "same_decision"

    def answer(self, case: Case) -> SameDecision:
        self._pending.check_possible(case)
        grid, over = self._grid(case)
        stands = 1.0 if grid is None else self._share_that_stands(case, grid, over)
        return SameDecision(*self.explanandum.decision(case), self._pending.names, stands)

    def _share_that_stands(self, case: Case, grid: Grid, over: list[int]) -> float:
        """Sum the probability of the outcomes that keep the decision, as a share of all that are allowed."""
        threshold = self._pending.model.posteriors.threshold
        log_masses = np.full(2, -np.inf)  # of the outcomes that flip it, and of those that keep it
        for ranges, piece in grid.pieces():
            allowed = self._allowed(case, over, ranges, piece.shape[:-1])
            logs = piece.reshape(-1, piece.shape[-1])[allowed]
            stands = choose(logs, threshold) == case.value
            top = logs.max(initial=-1e300)  # taken out, so that the sums do not underflow
            masses = np.bincount(stands, np.exp(logs - top).sum(axis=1), minlength=2)
            log_masses = np.logaddexp(log_masses, log(masses) + top)
        return float(np.exp(log_masses[1] - np.logaddexp(*log_masses)))

    def _allowed(self, case: Case, over: list[int], ranges: tuple[slice, ...], shape: tuple[int, ...]) -> Any:
        """Select the outcomes that are not excluded, in the piece of the grid with these ranges of codes."""
        exclusions = self._pending.model.exclusions
        if not exclusions:
            return slice(None)
        point = self.explanandum.partial_point(case).astype(np.int16)
        point[self._pending.observations] = 0  # for any with just one value, which is not in the grid
        points = np.tile(point, (math.prod(shape), 1))
        offsets = np.indices(shape).reshape(len(shape), -1).T
        points[:, over] = offsets + [codes.start or 0 for codes in ranges]
        return ~exclusions.cover(points)

    def _grid(self, case: Case) -> tuple[Grid | None, list[int]]:
        """Lay out every outcome of the results that bear on the decision. The others are summed out.

        Return that grid and the observation on each of its axes, or no grid if no result bears on it.
        """
        posteriors = self._pending.model.posteriors
        findings = self._pending.findings(case)
        # `inference` numbers these by their positions here.
        observed = [*findings, *self._pending.observations]
        inference, (target,) = observing(posteriors.inference, observed, list(posteriors.variables.values()))
        codes = dict(enumerate(findings.values()))
        relevant = bearing(inference, target, codes)
        if not relevant:
            return None, []

        # A result that an exclusion names needs an axis too, so that excluded outcomes can be dropped.
        named = self._pending.model.exclusions.observations
        constrained = [
            at
            for at, o in enumerate(observed)
            if o in named and o not in findings and inference.sizes[at] > 1
        ]
        over = sorted({*relevant, *constrained})
        outcomes = math.prod(inference.sizes[o] for o in over)
        if outcomes <= MAX_EVALUATIONS:
            codes |= {x: 0 for x, size in enumerate(inference.sizes) if size == 1 and x != target}
            ancestors = inference.ancestors([*range(len(findings)), *over, target])
            grid = Grid([inference.tables[x].narrowed(codes) for x in ancestors], over, target)
            if grid.plan.work <= _MOST_SECONDS * WORK_PER_SECOND:
                return grid, [observed[at] for at in over]
        raise AspxError(
            f"the {len(over)} pending results that bear on the decision have {spell_count(outcomes)} "
            f"outcomes, too many to sum (the limit is {MAX_EVALUATIONS:,}, or a minute's work); name fewer "
            "with pending= (--pending), such as the first of the next tests"
        )

    @classmethod
    def public(cls, result: SameDecision) -> float:
        return result.same_decision
