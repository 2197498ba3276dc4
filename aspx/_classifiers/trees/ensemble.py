"""A tree ensemble as a classifier over the ranges between its split points."""

from __future__ import annotations

import importlib
import math
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from aspx._arrays import Array, Codes
from aspx._boxes import Box, Search, Space
from aspx._classifiers.function.function import Counterexamples, Function
from aspx._classifiers.trees.trees import ScoreTest, Trees
from aspx._clock import excused
from aspx._inference.tensors import log
from aspx._model.decider import Decider
from aspx._model.decision import Threshold
from aspx._variables.schema import Schema

if TYPE_CHECKING:
    from aspx._classifiers.trees.search import CompiledTrees

# A step down one tree takes as long as this much work.
_WORK_PER_STEP = 150
# A box is quick to search if it leaves no more than so many observations free.
_FEW_FREE = 3
# Enough to reach the precision of a float.
_BISECTIONS = 64


class Ensemble(Function):
    """Decides by the totals of some trees, and searches boxes for another decision."""

    backends = ("ensemble", *Decider.backends)

    def __init__(self, schema: Schema, trees: Trees, threshold: Threshold | None = None) -> None:
        super().__init__(schema)
        self.trees, self.threshold = trees, threshold

    @property
    def work_per_row(self) -> float:
        trees = len(self.trees.roots)
        depth = math.log2(1 + len(self.trees.end) / trees)
        return _WORK_PER_STEP * trees * depth

    @cached_property
    def compiled(self) -> CompiledTrees:
        return self.compile(self.trees)

    def compile(self, trees: Trees) -> CompiledTrees:
        """Lay out some trees over these observations for the compiled loops."""
        compiled: CompiledTrees = _tree_search().CompiledTrees(trees, self.space)
        return compiled

    def decide(self, points: Array) -> Array:
        return self.trees.decisions(self.compiled.totals(points), self.threshold)[:, None]

    def decide_around(self, point: Array) -> Array:
        return self.trees.decisions(self.compiled.totals_around(point), self.threshold)[:, None]

    def logs(self, points: Array) -> Array:
        totals = self.compiled.totals(points)
        if self.trees.calibration is not None:
            return log(self.trees.probabilities(totals))
        scaled = totals.astype(float) / self.trees.divisor
        return log(scaled) if self.trees.link == "mean" else scaled

    def margins(self, points: Array, c: int, code: int) -> Array:
        return self.margins_of(self.compiled.totals(points), code)

    def margins_of(self, totals: Array, code: int) -> Array:
        """Measure how near totals come to another decision than this. It is at least 0 if they have one."""
        nearness = np.full(len(totals), -1e300)
        for test in self.tests(code):
            nearness = np.maximum(nearness, test.gains(totals) / self.trees.divisor - test.lead)
        flips = self.trees.decisions(totals, self.threshold) != code
        return np.asarray(np.where(flips, np.maximum(nearness, 0), np.minimum(nearness, -1e-300)))

    def tests(self, code: int) -> list[ScoreTest]:
        """List some tests, of which any point with another decision than this passes one."""
        threshold = self.threshold
        if self.trees.single_score and (threshold is not None or self.trees.calibration is not None):
            return self._tests_at_boundary(code)
        others = tuple(r for r in range(self.schema.sizes[-1]) if threshold is None or r != threshold.code)
        rivals_win = [ScoreTest((r,), (code,), ties_pass=r < code) for r in others if r != code]
        if threshold is None:
            return rivals_win
        if code != threshold.code:
            return [self._reaching(threshold, code, others), *rivals_win]
        return self._missing(threshold, others) if threshold.level else []

    def _reaching(self, threshold: Threshold, code: int, others: tuple[int, ...]) -> ScoreTest:
        """Make the test that the threshold is reached, where this other class is decided now."""
        if self.trees.link == "mean":
            return ScoreTest((threshold.code,), (), threshold.level, ties_pass=True)
        lead = min(threshold.log_odds, 30) - _odds_margin(threshold)
        return ScoreTest((threshold.code,), _led_by(code, others), lead)

    def _missing(self, threshold: Threshold, others: tuple[int, ...]) -> list[ScoreTest]:
        """List tests that the threshold is missed. Then the best of the others has its share of the odds."""
        if self.trees.link == "mean":
            return [ScoreTest((), (threshold.code,), -threshold.level, ties_pass=False)]
        lead = -min(max(threshold.log_odds, -700), 1e6) - _odds_margin(threshold) - math.log(len(others))
        return [ScoreTest(_led_by(r, others), (threshold.code,), lead) for r in others]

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
        return self.counterexamples(c, code).find(box)

    def counterexamples(self, c: int, code: int) -> Search:
        return _Counterexamples(self, c, code)

    def compiled_test(self, test: ScoreTest, every_tree: bool = False) -> Any:
        if (test, every_tree) not in self._compiled_tests:
            self._compiled_tests[test, every_tree] = self.compiled.test(test, every_tree)
        return self._compiled_tests[test, every_tree]

    @cached_property
    def _compiled_tests(self) -> dict[tuple[ScoreTest, bool], Any]:
        return {}

    @cached_property
    def importance(self) -> Array:
        return self.trees.importance(self.schema.width)


def _tree_search() -> Any:
    """Import the compiled search, which no other classifier waits for. That counts against no timeout."""
    with excused():
        return importlib.import_module("aspx._classifiers.trees.search")


def _odds_margin(threshold: Threshold) -> float:
    """Allow for rounding. A probability rounds to 0 or 1 long before its log-odds are infinite."""
    return 1.0 if abs(threshold.log_odds) > 10 else 1e-9


def _led_by(first: int, classes: tuple[int, ...]) -> tuple[int, ...]:
    return first, *(other for other in classes if other != first)


class _Counterexamples(Counterexamples):
    """The compiled search for points with another decision. A guess is its first few milliseconds."""

    function: Ensemble
    costly = True
    _anchor: Array | None = None
    _guessed: tuple[Box, Iterator[Codes | None]] | None = None

    @cached_property
    def _tests(self) -> list[Any]:
        return [self.function.compiled_test(test) for test in self.function.tests(self.code)]

    @cached_property
    def _room(self) -> Any:
        return self.function.compiled.room()

    def prefer(self, anchor: Array) -> bool:
        self._anchor = np.array(anchor, np.int64)
        return True

    def importance(self) -> Array:
        return self.function.importance

    def quick(self, box: Box) -> bool:
        return sum((box & field).bit_count() > 1 for field in self.function.space.fields) <= _FEW_FREE

    def margins_around(self, point: Array, space: Space) -> Array:
        return self.function.margins_of(self.function.compiled.totals_around(point), self.code)

    def find(self, box: Box) -> Codes | None:
        """Search to the end. If the latest guess was in this box, go on from where that stopped."""
        guessed, self._guessed = self._guessed, None
        search = guessed[1] if guessed is not None and guessed[0] == box else self._search(box)
        return next((point for point in search if point is not None), None)

    def guess(self, box: Box) -> Codes | None:
        self._guessed, search = None, self._search(box)
        if (point := next(search, None)) is None:
            self._guessed = box, search
        return point

    def _search(self, box: Box) -> Iterator[Codes | None]:
        """Give each candidate that the library's own arithmetic confirms, and None at each pause."""
        ensemble = self.function
        allowed = ensemble.space.flags(box)
        anchor = np.zeros(ensemble.schema.width, np.int64) if self._anchor is None else self._anchor
        for test in self._tests:
            for point in ensemble.compiled.search(test, allowed, anchor, room=self._room).stretches():
                if point is None:
                    yield None
                elif ensemble.decide(point[None])[0, 0] != self.code:
                    self.latest = tuple(point.tolist())
                    yield self.latest
