"""Runs the compiled loops on a tree ensemble: for its totals, inputs that pass a test, and bounds on pairs.

It lays the trees out as those loops need, and comes back from them often enough for a timeout and Ctrl-C.
This is the one way to numba, and is imported when an ensemble is first asked something.
"""

from __future__ import annotations

import functools
import itertools
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any, cast

import numpy as np
from numba.core import event

from aspx._arrays import Array, slices
from aspx._boxes import Space
from aspx._classifiers.trees.compiled import forest as descent
from aspx._classifiers.trees.compiled import pairs as together
from aspx._classifiers.trees.compiled import search as loops
from aspx._classifiers.trees.trees import LEAF, ScoreTest, Trees
from aspx._clock import FROM_COMMAND_LINE, tick, untimed, watched
from aspx._pairs import Pairs
from aspx._tuning import TUNING

# The compiled loops visit about so many nodes in one step of work, and return after so many steps.
_NODES_A_STEP, _STEPS_AT_ONCE = 8_000, 25
# The steps that it takes just to call them.
_STEPS_A_CALL = 0.5
# Two points may try so many pairs of a tree's nodes, for each node. A pair takes as long as a few nodes.
_PAIRS_A_NODE, _NODES_A_PAIR = 16, 2
# Points that differ in one observation alone are added up together, if they come in long runs that have at
# least this share of its values.
_LEAST_SHARE = 0.1
_UNLIMITED_RANK = np.iinfo(np.int32).max
_NOTHING = np.empty(0)
_NO_PRICES = loops.Prices(_NOTHING, _NOTHING, _NOTHING, 0.0, 0, np.empty((0, 1), np.int32))


class CompiledTrees:
    """Some trees, over the values in a `space`."""

    def __init__(self, trees: Trees, space: Space) -> None:
        self.trees, self.space = trees, space
        self.forest = _laid_out(trees, space)
        self._nodes_a_point = len(trees.roots) * np.log2(1 + len(trees.end) / len(trees.roots))
        self._extremes: dict[tuple[int, int], tuple[Array, Array]] = {}

    def totals(self, points: Array) -> Array:
        """Add up each class's scores at each point, as the model's library does."""
        points = np.array(points, np.int64, order="C")
        runs = self._runs(points)
        if runs is not None:
            return self._totals_by_runs(points, *runs)
        totals = np.empty((len(points), len(self.forest.base)))
        for part in slices(len(points), int(_STEPS_AT_ONCE * _NODES_A_STEP / self._nodes_a_point)):
            tick(len(points[part]) * self._nodes_a_point / _NODES_A_STEP)
            descent.find_totals(self.forest, points[part], totals[part])
        return totals.astype(self.trees.scores.dtype, copy=False)

    def _runs(self, points: Array) -> tuple[int, Array] | None:
        """If the points come in long runs that vary one observation, find it, and where each run starts."""
        if len(points) < TUNING.least_run**2:
            return None
        changes = points[1:] != points[:-1]
        o = int(np.count_nonzero(changes, axis=0).argmax())
        changes[:, o] = False
        starts = np.flatnonzero(np.append(True, changes.any(axis=1)))
        least = max(TUNING.least_run, _LEAST_SHARE * self.space.sizes[o])
        return (o, starts) if len(points) >= least * len(starts) else None

    def _totals_by_runs(self, points: Array, o: int, starts: Array) -> Array:
        """Find the totals at the start of each run with every value of `o`, and pick out the run's own."""
        size = self.space.sizes[o]
        positions = self._rank_order[self.space.starts[o] + points[:, o]] - self.space.starts[o]
        ranked = np.empty((size, len(self.forest.base)))
        totals = np.empty((len(points), len(self.forest.base)), self.trees.scores.dtype)
        for start, stop in itertools.pairwise([*starts.tolist(), len(points)]):
            self._fill_along(points[start], o, ranked)
            totals[start:stop] = ranked[positions[start:stop]]
        return totals

    def _fill_along(self, point: Array, o: int, ranked: Array) -> None:
        """Fill in the totals at the point with each value of one observation, in the order of `by_rank`."""
        tick((self._nodes_a_point + len(ranked) * len(self.forest.roots) / 4) / _NODES_A_STEP)
        descent.find_totals_along(self.forest, point, o, ranked)

    def totals_around(self, point: Array) -> Array:
        """Find the totals at the point with each value of each observation put in."""
        point, space = np.array(point, np.int64), self.space
        ranked = np.empty((space.length, len(self.forest.base)))
        for o, (start, size) in enumerate(zip(space.starts, space.sizes, strict=True)):
            self._fill_along(point, o, ranked[start : start + size])
        return ranked.take(self._rank_order, axis=0).astype(self.trees.scores.dtype, copy=False)

    @functools.cached_property
    def _rank_order(self) -> Array:
        """For each value, its position in `by_rank`."""
        return np.argsort(self.forest.first_value[self.space.owners] + self.forest.by_rank)

    def extremes(self, code: int, sign: int = 1) -> tuple[Array, Array]:
        """Find the highest and the lowest of a class's scores, times the sign, under each node."""
        if (code, sign) not in self._extremes:
            highest, lowest = np.empty((2, len(self.forest.nodes)))
            together.find_extremes(self.forest, sign * self.forest.scores[:, code], highest, lowest)
            self._extremes[code, sign] = highest, lowest
        return self._extremes[code, sign]

    def greatest_falls(self, pairs: Pairs, code: int, sign: int) -> Array:
        """Bound how far each tree's score for a class, times the sign, can fall within one of these pairs."""
        forest = self.forest
        highest, lowest = self.extremes(code, sign)
        both = self._descent(pairs)
        falls = np.empty(len(forest.roots))
        pairs_a_tree = _PAIRS_A_NODE * len(forest.nodes) / len(forest.roots)
        for part in slices(len(falls), int(_STEPS_AT_ONCE * _NODES_A_STEP / pairs_a_tree)):
            roots = forest.roots[part]
            work = together.find_falls(forest, both, highest, lowest, roots, _PAIRS_A_NODE, falls[part])
            tick(_STEPS_A_CALL + work * _NODES_A_PAIR / _NODES_A_STEP)
        return falls

    def _descent(self, pairs: Pairs) -> together.Descent:
        """Restate some pairs of points for the compiled loops, with a slot for each point and observation."""
        forest, space = self.forest, self.space
        width = len(space.sizes)
        slots = np.arange(2 * width).reshape(2, width)
        slots[1, list(pairs.alike)] = list(pairs.alike)
        by_rank = forest.first_value[space.owners] + forest.by_rank
        allowed = np.flatnonzero(
            np.append(space.flags(pairs.first)[by_rank], space.flags(pairs.second)[by_rank])
        )
        starts = allowed.searchsorted(np.append(forest.first_value, forest.first_value[1:] + space.length))
        # No tree is deeper than it has leaves. Three pairs may be left waiting at each depth.
        depth = int(np.diff(forest.roots, append=len(forest.nodes)).max()) // 2 + 1
        return together.Descent(
            slots=slots,
            starts=starts,
            codes=forest.by_rank[allowed % space.length],
            witnesses=starts.copy(),
            path=np.empty((2 * depth, 2), np.int64),
            waiting=np.empty((3 * depth + 1, 5), np.int64),
        )

    def test(self, test: ScoreTest, every_tree: bool = False) -> loops.Test:
        """Restate a test for the compiled search. Trees that add nothing to it count only if `every_tree`."""
        trees = self.trees
        sides = np.zeros(len(trees.base), np.int64)
        sides[list(test.favoured)], sides[list(test.opposed)] = 1, -1
        sizes = sum(np.abs(trees.scores[:, c]) for c in np.flatnonzero(sides))
        sizes = np.maximum.reduceat(np.where(trees.column == LEAF, sizes, 0), trees.roots)
        roots = self.forest.roots if every_tree or not sizes.any() else self.forest.roots[sizes > 0]
        reach = (sizes.sum() + np.abs(trees.base).sum()) / trees.divisor + 1
        rounding = (np.finfo(trees.scores.dtype).eps + 1e-14) * (len(roots) + 2) * reach
        return loops.Test(
            favoured=int(test.favoured[0]) if test.favoured else -1,
            opposed=int(test.opposed[0]) if test.opposed else -1,
            lead=float(test.lead),
            roots=roots,
            divisor=float(trees.divisor),
            rounding=float(rounding),
            exact=test.ties_pass is not None,
            ties_pass=bool(test.ties_pass),
            pooled=test.pooled,
            sides=sides,
        )

    def room(self) -> loops.State:
        """Make room for one search after another."""
        return loops.new_state(self.forest)

    def search(
        self,
        test: loops.Test,
        allowed: Array,
        anchor: Array,
        prices: loops.Prices = _NO_PRICES,
        room: loops.State | None = None,
    ) -> TreeSearch:
        """Begin a search of the values that are `allowed`, for points that pass and are near the `anchor`."""
        state = room or self.room()
        state.allowed[:], state.anchor[:] = allowed, anchor
        return TreeSearch(self.forest, test, prices, state)

    def prices(self, price: Array, most: int) -> loops.Prices:
        """Restate each value's price for the compiled search. The budget is still to be set."""
        forest, space = self.forest, self.space
        below, above = np.full((2, len(forest.rank_starts)), np.inf)
        for column, o in enumerate(forest.owner.tolist()):
            levels = slice(forest.first_level[column], forest.first_level[column + 1])
            ranks = forest.ranks[forest.first_rank[column] :][: space.sizes[o]]
            least = np.full(levels.stop - levels.start, np.inf)
            np.minimum.at(least, ranks, price[space.starts[o] :][: space.sizes[o]])
            below[levels] = np.minimum.accumulate(least)
            above[levels] = np.minimum.accumulate(least[::-1])[::-1]
        return _NO_PRICES._replace(price=np.array(price, float), below=below, above=above, most=int(most))


class TreeSearch:
    """One search. Its `prices` may be changed while it runs, to a smaller budget or more known sets."""

    def __init__(
        self, forest: descent.Forest, test: loops.Test, prices: loops.Prices, state: loops.State
    ) -> None:
        self.prices, self._forest, self._test, self._state = prices, forest, test, state
        loops.begin(forest, test, prices, state)

    def candidates(self) -> Iterator[Array]:
        """Give points that are likely to pass. If none of them does, none at all does."""
        return (point for point in self.stretches() if point is not None)

    def stretches(self) -> Iterator[Array | None]:
        """Give each candidate, and None after each few milliseconds' work that finds none."""
        work = _NODES_A_STEP * _STEPS_AT_ONCE
        while True:
            status = loops.advance(self._forest, self._test, self.prices, self._state, work)
            tick(_STEPS_A_CALL + self._state.counts[loops.WORK] / _NODES_A_STEP)
            if status == loops.EXHAUSTED:
                return
            yield self._state.point if status == loops.FOUND else None

    def pass_over(self, observations: Array) -> None:
        """From now on, leave out each box that changes all these observations."""
        known = self.prices.known
        more = np.full((len(known) + 1, max(known.shape[1], len(observations) + 1)), -1, np.int32)
        more[:-1, : known.shape[1]], more[-1, : len(observations)] = known, observations
        self.prices = self.prices._replace(known=more)

    def cheapest_values(self) -> Array:
        """With prices, list the cheapest values in the latest candidate's box, which is decided alike."""
        flags = np.zeros(len(self.prices.price), bool)
        loops.flag_cheapest_values(self._forest, self.prices, self._state, flags)
        return np.flatnonzero(flags)


def _laid_out(trees: Trees, space: Space) -> descent.Forest:
    """Lay the trees out in flat arrays. Their columns are sorted by observation, and equal ones are one."""
    numbers, owners, ranks = _distinct_columns(trees, space)
    inner = np.flatnonzero(trees.column != LEAF)
    left, right = inner + 1, trees.end[inner + 1]
    columns, limits = numbers[trees.column[inner]], trees.limit[inner]
    nodes = np.zeros((len(trees.end), 4), np.int32)
    nodes[:, descent.END], nodes[:, descent.HIGH] = trees.end, _UNLIMITED_RANK
    nodes[left, descent.COLUMN] = nodes[right, descent.COLUMN] = columns
    nodes[left, descent.HIGH], nodes[right, descent.LOW] = limits, limits + 1
    # A column has a level for each rank that a value or a guard names, and one to end them.
    highest = np.array([column.max() for column in ranks])
    np.maximum.at(highest, columns, limits)
    first_column = np.searchsorted(owners, np.arange(len(space.sizes) + 1))
    by_rank = [np.argsort(ranks[column], kind="stable") for column in first_column[:-1]]
    rank_starts = []
    for column, o in enumerate(owners):
        starts = np.searchsorted(np.sort(ranks[column]), np.arange(highest[column] + 2))
        rank_starts.append(space.starts[o] + starts)
    return descent.Forest(
        nodes=nodes,
        roots=_integers(trees.roots),
        scores=np.require(trees.scores, float, ["C_CONTIGUOUS", "WRITEABLE", "ENSUREARRAY"]),
        base=np.array(trees.base, float),
        narrow=bool(trees.scores.dtype == np.float32),
        owner=_integers(owners),
        ranks=_integers(np.concatenate(ranks)),
        first_rank=_integers(np.cumsum([0, *map(len, ranks)])),
        first_column=_integers(first_column),
        first_value=_integers([*space.starts, space.length]),
        by_rank=_integers(np.concatenate(by_rank)),
        rank_starts=_integers(np.concatenate(rank_starts)),
        first_level=_integers(np.cumsum([0, *map(len, rank_starts)])),
    )


def _distinct_columns(trees: Trees, space: Space) -> tuple[Array, list[int], list[Array]]:
    """Find each column's new number, and each new one's owner and ranks. Every observation gets one."""
    numbers = np.zeros(len(trees.owners), np.int32)
    owners, ranks = list[int](), list[Array]()
    for o, size in enumerate(space.sizes):
        known: dict[bytes, int] = {}
        for column in np.flatnonzero(trees.owners == o):
            own = trees.ranks[column][:size]
            numbers[column] = known.setdefault(own.tobytes(), len(ranks))
            if numbers[column] == len(ranks):
                owners.append(o)
                ranks.append(own)
        if not known:
            owners.append(o)
            ranks.append(np.zeros(size, np.int32))
    return numbers, owners, ranks


def _integers(values: Any) -> Array:
    return np.array(values, np.int32)


class _Notice(event.Listener):  # type: ignore[misc]
    """Says once, on a terminal, in a notebook or from the command line, that the wait is for compilation."""

    told = False

    def on_start(self, event: Any) -> None:
        if not self.told and (watched() or FROM_COMMAND_LINE.get()):
            print("Compiling the search for tree ensembles. This is done only once.", file=sys.stderr)
        self.told = True

    def on_end(self, event: Any) -> None:
        pass


def announced() -> AbstractContextManager[None]:
    """Tell of any compilation in this block."""
    return cast(AbstractContextManager[None], event.install_listener("numba:compile", _Notice()))


def _compile() -> None:
    """Run each loop on one small tree, so that it is compiled or loaded now and never inside a search."""
    column, end = np.array([0, LEAF, LEAF]), np.array([3, 2, 3])
    scores = np.array([[0.0, 0.0], [1.0, 0.0], [0.0, 1.0]])
    stump = Trees(
        np.array([0]), [np.array([0, 1])], column, np.zeros(3, int), end, scores, np.zeros(2), "mean", 1
    )
    trees, point = CompiledTrees(stump, Space([2])), np.array([0], np.int64)
    with untimed(), announced():
        trees.totals(point[None])
        trees.totals_around(point)
        trees.greatest_falls(Pairs(trees.space.full, trees.space.full, frozenset()), 1, 1)
        prices = trees.prices(np.array([0.0, 1.0]), 1)._replace(budget=1.0)
        small = trees.search(trees.test(ScoreTest((1,), (0,))), np.ones(2, bool), point, prices)
        next(small.candidates())
        small.cheapest_values()


_compile()
