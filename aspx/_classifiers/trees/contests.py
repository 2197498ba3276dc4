"""How an ensemble's decisions and probabilities follow from the differences between its classes' totals.

The bounds on pairs of points, and the facts for points/trees.lp, both rest on this.

A contest *falls* from one point to another only if some tree gives its favoured class less, or its opposed
class more. That is exact, since adding floats in a fixed order never turns a greater term into a smaller sum.
It also takes the exact sum of all those changes to be a loss, to within the `rounding` of the totals.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from aspx._arrays import Array
from aspx._classifiers.trees.ensemble import Ensemble
from aspx._classifiers.trees.trees import LEAF, ScoreTest

# This allows for the errors of aspx's own sums, and for shares that add up to 1 only nearly.
_SLIGHT = 1e-14
# Beyond these log-odds, no change of a probability is sure to exceed the tolerance.
_SATURATED = 20


class Contest(NamedTuple):
    """The total of the `favoured` class, less that of the `opposed` one. A side with no class counts as 0."""

    favoured: int | None
    opposed: int | None

    @property
    def reversed(self) -> "Contest":
        return Contest(self.opposed, self.favoured)

    @property
    def sides(self) -> list[tuple[int, int]]:
        """Each of its classes, with the sign of that one's total."""
        return [(code, sign) for code, sign in zip(self, (1, -1), strict=True) if code is not None]


class Contests:
    """The contests that bear on each class of an ensemble."""

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble = ensemble
        self._trees = ensemble.trees
        self.classes = range(len(ensemble.trees.base))

    def needed(self, code: int) -> list[tuple[Contest, float]]:
        """List some contests, each with a lead that it reaches, but for rounding, where a class is decided.

        To be decided, a class must be a counterexample to each of the others.
        """
        needed = []
        for rival in self._rivals(code):
            tests = self._ensemble.tests(rival)
            own = [test for test in tests if len(tests) == 1 or test.favoured[0] == code]
            if not own:
                return [(Contest(None, None), math.inf)]
            needed.append(self._restated(_contest_of(own[0]), own[0].lead * self._trees.divisor))
        return list(dict.fromkeys(needed))

    def for_decision(self, code: int) -> list[Contest]:
        """List some contests, one of which falls from any point with this decision to any without it."""
        trees = self._trees
        # A softmax is rounded unevenly, so any change of a total might take it across a threshold.
        is_softmax = trees.link == "softmax" and not trees.single_score
        if self._has_uneven_curve or (is_softmax and self._ensemble.threshold is not None):
            return self._any_change()
        return [self._restated(_contest_of(test).reversed)[0] for test in self._ensemble.tests(code)]

    def for_probability(self, code: int) -> list[Contest]:
        """List some contests, one of which falls wherever the probability of this class does."""
        trees = self._trees
        if self._has_uneven_curve:
            return self._any_change()
        if trees.calibration is not None:
            at_least, at_most = trees.probabilities(np.array(trees.extreme_totals()))[:, code]
            return [Contest(1, None) if at_least <= at_most else Contest(None, 1)]
        if trees.link == "softmax":
            return [Contest(code, rival) for rival in self._rivals(code)]
        if self._are_shares:
            return [self._restated(Contest(code, None))[0]]
        return [Contest(code, None), *(Contest(None, rival) for rival in self._rivals(code))]

    @property
    def harmless_fall(self) -> float:
        """If none of the contests for a probability falls by more, that stays within the tolerance."""
        trees = self._trees
        is_steep = trees.calibration is not None or (trees.link == "mean" and not self._are_shares)
        return 0 if is_steep else self._ensemble.tolerance * trees.divisor / 2

    @property
    def telling_fall(self) -> float:
        """If all the contests for a probability fall by this much, that falls by more than the tolerance."""
        trees = self._trees
        if not self.harmless_fall:
            return math.inf
        if trees.link == "mean":
            return 4 * self.harmless_fall
        least, greatest = trees.extreme_totals()
        log_odds = float(greatest.max() - least.min()) / trees.divisor + math.log(len(self.classes))
        if log_odds > _SATURATED:
            return math.inf
        least_slope = math.exp(-log_odds) / 4
        return 4 * self.harmless_fall / least_slope

    @cached_property
    def rounding(self) -> Array:
        """For each class, how far its total may lie from the exact sum of its scores."""
        trees = self._trees
        sizes = np.where((trees.column == LEAF)[:, None], np.abs(trees.scores), 0).astype(float)
        greatest = np.maximum.reduceat(sizes, trees.roots)
        # An addition errs in proportion to the sum so far, unless it adds 0. A few steps follow the last.
        so_far = np.abs(trees.base) + greatest.cumsum(axis=0)
        all_sums = so_far.sum(axis=0, where=greatest > 0) + 2 * (so_far[-1] + trees.divisor)
        return np.asarray((float(np.finfo(trees.scores.dtype).eps) + _SLIGHT) * all_sums)

    @property
    def _has_uneven_curve(self) -> bool:
        """Whether its calibration takes logarithms in 32 bits. numpy's do not always rise with the number."""
        curve = self._trees.calibration
        takes_logs = curve is not None and curve.method == "temperature" and curve.of_probability
        return takes_logs and self._trees.scores.dtype == np.float32

    def _any_change(self) -> list[Contest]:
        """List some contests, one of which falls wherever any total changes."""
        return [Contest(code, rival) for code in self.classes for rival in self._rivals(code)]

    def _rivals(self, code: int) -> list[int]:
        return [rival for rival in self.classes if rival != code]

    def _restated(self, contest: Contest, lead: float = 0) -> tuple[Contest, float]:
        """Restate that a contest reaches a lead, by the second class alone if the first mirrors it."""
        if not self._is_mirrored or 0 not in contest:
            return contest, lead
        signs = dict(contest.sides)
        factor = signs.get(1, 0) - signs[0]
        second_alone = Contest(1, None) if factor > 0 else Contest(None, 1)
        return second_alone, (lead - signs[0] * self._trees.divisor) / abs(factor)

    @cached_property
    def _leaves(self) -> Array:
        return np.asarray(self._trees.scores[self._trees.column == LEAF])

    @cached_property
    def _are_shares(self) -> bool:
        """Whether each leaf's scores are probabilities, and the totals over the divisor are their means."""
        trees = self._trees
        is_mean = trees.link == "mean" and trees.divisor == len(trees.roots) and not trees.base.any()
        if not is_mean or trees.calibration is not None or trees.scores.dtype != float:
            return False
        return bool(np.abs(self._leaves.sum(axis=1) - 1).max() < _SLIGHT)

    @cached_property
    def _is_mirrored(self) -> bool:
        """Whether there are two shares, and the first is less at a leaf only if the second is greater."""
        if len(self.classes) != 2 or not self._are_shares:
            return False
        by_second = self._leaves[np.argsort(self._leaves[:, 1])]
        first_rises, second_rises = np.diff(by_second, axis=0).T
        return bool(np.where(second_rises > 0, first_rises <= 0, first_rises == 0).all())


def _contest_of(test: ScoreTest) -> Contest:
    return Contest(test.favoured[0] if test.favoured else None, test.opposed[0] if test.opposed else None)
