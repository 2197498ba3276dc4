"""A tree ensemble as a classifier over the ranges between its split points."""

import math
from functools import cached_property

import numpy as np

from aspx._arrays import Array, Codes
from aspx._boxes import Box, Search
from aspx._infer.tensors import log
from aspx._model.decision import Threshold
from aspx._model.function import Counterexamples, Function
from aspx._model.schema import Schema
from aspx._model.tree_search import ScoreTest, Splits, TreeSearch
from aspx._model.trees import Trees

# A step down one tree takes as long as this much work.
_WORK_PER_STEP = 150
# A box is quick to search if it leaves no more observations free. In any other, some random points go first.
_FEW_FREE, _GUESSES = 3, 24
# Enough to reach the precision of a float.
_BISECTIONS = 64


class Ensemble(Function):
    def __init__(self, schema: Schema, trees: Trees, threshold: Threshold | None = None) -> None:
        super().__init__(schema)
        self.trees, self.threshold = trees, threshold
        self.work_per_row = (
            _WORK_PER_STEP * len(trees.roots) * math.log2(1 + len(trees.end) / len(trees.roots))
        )

    def decide(self, points: Array) -> Array:
        return self.trees.decisions(self.trees.totals(points), self.threshold)[:, None]

    def logs(self, points: Array) -> Array:
        if self.trees.calibration is not None:
            return log(self.trees.probabilities(self.trees.totals(points)))
        totals = self.trees.totals(points).astype(float) / self.trees.divisor
        return log(totals) if self.trees.link == "mean" else totals

    def margins(self, points: Array, c: int, code: int) -> Array:
        totals, nearness = self.trees.totals(points), np.full(len(points), -1e300)
        for test in self.tests(code):
            nearness = np.maximum(nearness, test.gains(totals) / self.trees.divisor - test.lead)
        flips = self.trees.decisions(totals, self.threshold) != code
        return np.where(flips, nearness.clip(min=0), nearness.clip(max=-1e-300))

    def tests(self, code: int) -> list[ScoreTest]:
        """A point with another decision passes one of them."""
        threshold = self.threshold
        if self.trees.single_score and (threshold is not None or self.trees.calibration is not None):
            return self._tests_at_boundary(code)
        others = tuple(r for r in range(self.schema.sizes[-1]) if threshold is None or r != threshold.code)
        tests = [ScoreTest((r,), (code,)) for r in others if r != code]
        if threshold is None:
            return tests
        if self.trees.link == "mean":
            reach, miss = (
                ScoreTest((threshold.code,), (), threshold.level),
                [ScoreTest((), (code,), -threshold.level)],
            )
        else:
            # A probability rounds to 0 or 1 long before its log-odds are infinite.
            odds, margin = threshold.log_odds, 1.0 if abs(threshold.log_odds) > 10 else 1e-9
            rivals = [(r, *(other for other in others if other != r)) for r in others]
            reach = ScoreTest(
                (threshold.code,), next((x for x in rivals if x[0] == code), ()), min(odds, 30) - margin
            )
            miss = [
                ScoreTest(x, (code,), -min(max(odds, -700), 1e6) - margin - math.log(len(x))) for x in rivals
            ]
        return [reach, *tests] if code != threshold.code else miss if threshold.level else []

    def _tests_at_boundary(self, code: int) -> list[ScoreTest]:
        boundary, decision_below, decision_above = self._boundary
        tests = []
        if decision_below != code:
            tests.append(ScoreTest((), (1,), -boundary))
        elif decision_above != code:
            tests.append(ScoreTest((1,), (), boundary))
        return tests

    @cached_property
    def _boundary(self) -> tuple[float, int, int]:
        """Find, by bisection, the score at which the decision changes, and the decision on each side."""

        def decision(total: float) -> int:
            totals = np.array([[0, total]], self.trees.scores.dtype)
            return int(self.trees.decisions(totals, self.threshold)[0])

        low, high = (float(totals[1]) for totals in self.trees.extreme_totals())
        decision_below, decision_above = decision(low), decision(high)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            if decision(middle) == decision_below:
                low = middle
            else:
                high = middle
        return high / self.trees.divisor, decision_below, decision_above

    def counterexample(self, box: Box, c: int, code: int) -> Codes | None:
        flags = self.space.flags(box)
        for search in self._searches(code):
            for cell in search.boxes(flags):
                point = self.space.first_of(cell)
                if self.decide(point[None])[0, 0] != code:
                    return tuple(point.tolist())
        return None

    def counterexamples(self, c: int, code: int) -> Search:
        return _Counterexamples(self, c, code)

    def flips(self, totals: Array, code: int) -> bool:
        return bool(self.trees.decisions(totals[None], self.threshold)[0] != code)

    def _searches(self, code: int) -> list[TreeSearch]:
        if code not in self._known:
            self._known[code] = [
                TreeSearch(self.splits, test, lambda totals: self.flips(totals, code))
                for test in self.tests(code)
            ]
        return self._known[code]

    @cached_property
    def importance(self) -> Array:
        return self.trees.importance(self.schema.width)

    @cached_property
    def splits(self) -> Splits:
        return Splits(self.trees, self.space)

    @cached_property
    def _known(self) -> dict[int, list[TreeSearch]]:
        return {}


class _Counterexamples(Counterexamples):
    function: Ensemble
    costly = True

    def importance(self) -> Array:
        return self.function.importance

    def quick(self, box: Box) -> bool:
        return sum((box & field).bit_count() > 1 for field in self.function.space.fields) <= _FEW_FREE

    def guess(self, box: Box) -> Codes | None:
        space, random = self.function.space, np.random.default_rng(0)
        places = space.places(box)
        starts = places.searchsorted([*space.starts, space.length])
        points = space.codes[places[random.integers(starts[:-1], starts[1:], (_GUESSES, len(space.sizes)))]]
        margins = self.margins(points)
        return tuple(points[margins.argmax()].tolist()) if margins.max() >= 0 else None
