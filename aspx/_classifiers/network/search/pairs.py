"""Settles questions about pairs of a network's points: whether a probability falls, or a decision is left.

The bound of `falls` proves most claims that are true for a reason, and climbing refutes most that are false.
What is left is searched to the end, by halving the boxes until `grids` has every point of each. A pair that
leaves a decision has a point on each side of its boundary, so the boxes that lie on one side are dropped.
"""

from __future__ import annotations

import itertools
import threading
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array, Codes
from aspx._boxes import Box, Oracle, Search
from aspx._classifiers.network.posterior_model import PosteriorModel
from aspx._classifiers.network.search.falls import NetworkBounds
from aspx._classifiers.network.search.grids import Grids
from aspx._classifiers.network.search.sampling import sampled_points
from aspx._clock import OutOfTime, tick, within_steps
from aspx._inference.plans import TooDense
from aspx._inference.tensors import Tensor
from aspx._pairs import Pair, PairFilter, PairOracle, Pairs, PairSearch, Settled
from aspx._tuning import TUNING

if TYPE_CHECKING:
    from numpy.random import Generator

T = TypeVar("T")

# A box is searched with no attempt at a shortcut if so many halvings give it a grid.
_FEW_HALVINGS = 3
# With more points than this, a complete search may well fail, so guesses come first.
_MANY_POINTS = 1 << 30
# After so many steps, a search leaves the halving to the solver, whose program may rule much out.
_MOST_STEPS = 400_000
# A proof that a box lies on one side of a boundary gets at most so many steps.
_MOST_PROOF_STEPS = 20_000


@dataclass(frozen=True)
class NetworkPairs(PairOracle):
    """Gives searches on the `model`'s grids. Each is cached, with all that it has found.

    So threads share them, and only that which has the `lock` may search.
    """

    bounds: NetworkBounds
    model: PosteriorModel
    lock: threading.Lock = field(default_factory=threading.Lock)

    def falls(self, c: int, code: int) -> PairSearch:
        if (c, code) not in self._fall_searches:
            grids = Grids(self.model.posteriors.exact_rule(c), self.space, self.model.exclusions)
            self._fall_searches[c, code] = _FallSearch(super().falls(c, code), self, grids, c, code)
        return self._fall_searches[c, code]

    def leaves(self, first: tuple[int, int], second: tuple[int, int]) -> PairSearch:
        if first != second:
            return super().leaves(first, second)
        c, code = first
        if c not in self._decision_grids:
            self._decision_grids[c] = Grids(self.model.rule(c), self.space, self.model.exclusions)
        if (c, code) not in self._leaving_searches:
            plain = super().leaves(first, second)
            self._leaving_searches[c, code] = _LeavingSearch(plain, self, self._decision_grids[c], c, code)
        return self._leaving_searches[c, code]

    @cached_property
    def _decision_grids(self) -> dict[int, Grids]:
        return {}

    @cached_property
    def _fall_searches(self) -> dict[tuple[int, int], PairSearch]:
        return {}

    @cached_property
    def _leaving_searches(self) -> dict[tuple[int, int], PairSearch]:
        return {}


class _Boundary:
    """Proves that a box lies on one side of a decision's boundary, if that is less work than its grids."""

    def __init__(self, oracle: Oracle, c: int, code: int) -> None:
        self._counterexamples = oracle.counterexamples(c, code)
        self._conditions = oracle.conditions(c, code)
        self._proved: dict[tuple[int, Box], bool] = {}

    def all_have_it(self, box: Box, volume: int) -> bool:
        return self._finds_none(self._counterexamples, box, volume)

    def none_has_it(self, box: Box, volume: int) -> bool:
        return any(self._finds_none(condition, box, volume) for condition in self._conditions)

    def _finds_none(self, search: Search, box: Box, volume: int) -> bool:
        key = id(search), box
        if key not in self._proved:
            steps = min(volume // TUNING.points_a_step, _MOST_PROOF_STEPS)
            is_worth_a_proof = search.quick(box) or search.guess(box) is None
            self._proved[key] = is_worth_a_proof and bool(
                _unless_costly(steps, lambda: search.find(box) is None)
            )
        return self._proved[key]


def _unless_costly(steps: int, work: Callable[[], T]) -> T | None:
    """Do some work, or give None if it takes more than these steps, or too much memory."""
    try:
        with within_steps(steps):
            return work()
    except (OutOfTime, TooDense):
        tick(0)  # it may be an outer limit that has been passed
        return None


class _Node(NamedTuple):
    """Some `pairs`, and for each of their points a box of the halving that holds all its values."""

    pairs: Pairs
    first: Box
    second: Box


class _HalvingSearch(PairSearch):
    """A search that scores points as a `plain` one does, and can settle far more pairs."""

    def __init__(self, plain: PairSearch, oracle: NetworkPairs, grids: Grids, c: int, code: int) -> None:
        super().__init__(plain.space)
        self._plain = plain
        self._oracle = oracle
        self._grids = grids
        self._c = c
        self._code = code
        self._settled: dict[Pairs, Settled | None] = {}
        self._given_up: list[Pairs] = []

    def first_scores(self, points: Array) -> Array:
        return self._plain.first_scores(points)

    def second_scores(self, points: Array) -> Array:
        return self._plain.second_scores(points)

    def margins(self, first_scores: Array, second_scores: Array) -> Array:
        return self._plain.margins(first_scores, second_scores)

    def needs_tuning(self, margin: float) -> bool:
        return self._plain.needs_tuning(margin)

    def random_points(self, box: Box, count: int, random: Generator) -> Array:
        """Draw from the network if it has zeros, and half of the time given the value that is at stake."""
        posteriors = self._oracle.model.posteriors
        if not posteriors.exact_rule(self._c).joint.can_be_zero:
            return super().random_points(box, count, random)
        allowed = {o: self.space.allowed(box, o) for o in range(len(self.space.sizes))}
        given_value = allowed | {posteriors.variables[self._c]: np.array([self._code])}
        some = sampled_points(posteriors.inference, given_value, count // 2, random)
        return np.vstack([some, sampled_points(posteriors.inference, allowed, count - len(some), random)])

    @abstractmethod
    def ruled_out(self, pairs: Pairs, grown: bool = False) -> bool:
        """Prove by the bound of `falls` that none of these pairs is sought."""

    @abstractmethod
    def _grid(self, box: Box) -> Tensor:
        """Give what is compared, at each point of a small box."""

    @abstractmethod
    def _merits(self, values: Array, is_first: bool) -> Array:
        """Turn a grid's values into merits. The greater a point's, the better it serves in its role."""

    @abstractmethod
    def _margins_of_merits(self, first: Array, second: Array) -> Array:
        """Combine the merits of each pair's points. The result is above 0 if the pair is sought."""

    def _lies_aside(self, node: _Node) -> bool:
        """Prove that one of a node's boxes has no point that can serve."""
        return False

    def guess(self, pairs: Pairs, seed: int = 0, admits: PairFilter | None = None) -> Pair | None:
        """Climb only among very many points. Among fewer, a complete search is quicker as well as surer."""
        are_many = self._grids.volume(pairs.first | pairs.second) > _MANY_POINTS
        if admits is None:
            return super().guess(pairs, seed) if are_many else None  # `settle` has the rest
        for part in itertools.filterfalse(self.ruled_out, self._admitted(pairs, admits)):
            if are_many:
                return super().guess(pairs, seed, admits)
            settled = self.settle(part, few=0)
            if settled is not None and settled.witness is not None:
                first, second = np.array(settled.witness, int)
                if admits(first[None], second[None])[0]:
                    return settled.witness
        return None

    def _admitted(self, pairs: Pairs, admits: PairFilter) -> Iterator[Pairs]:
        """Where one observation differs, split the pairs by its first value, and keep those admitted."""
        space = self.space
        differing = self._differing(pairs)
        if len(differing) != 1:
            yield pairs
            return
        (o,) = differing
        indices = space.value_indices(pairs.second & space.fields[o])
        seconds = space.changes(space.first(pairs.second), indices)
        for code in space.allowed(pairs.first, o).tolist():
            firsts = seconds.copy()
            firsts[:, o] = code
            codes = seconds[admits(firsts, seconds), o]
            if len(codes):
                first = space.narrowed(pairs.first, o, [code])
                yield Pairs(first, space.narrowed(pairs.second, o, codes), pairs.alike)

    def settle(self, pairs: Pairs, few: int) -> Settled | None:
        if pairs not in self._settled:
            if self.count(pairs) <= few:
                return super().settle(pairs, few)
            with self._oracle.lock:
                self._settled[pairs] = self._settle_many(pairs)
        return self._settled[pairs]

    def _settle_many(self, pairs: Pairs) -> Settled | None:
        """Do the work of `settle`, where the pairs are too many to score row by row."""
        possible = self._grids.possible
        pairs = Pairs(pairs.first & possible, pairs.second & possible, pairs.alike)
        if not (self.space.inhabited(pairs.first) and self.space.inhabited(pairs.second)):
            return Settled(None)

        box = pairs.first | pairs.second
        differing = self._differing(pairs)
        is_premature = False
        if len(differing) == 1:
            box |= self.space.fields[differing[0]] & possible  # so that other questions share the grids
            # Until the first point has its value, the bound cannot know which way the observation moves.
            is_premature = self.space.volume(pairs.first, differing) > 1
        root = _Node(pairs, box, box)
        if self._grids.is_small(box):
            return Settled(self._among_grids(root))
        if is_premature or any(_lie_within(pairs, others) for others in self._given_up):
            return None
        settled = _unless_costly(_MOST_STEPS, lambda: Settled(self._search(root)))
        if settled is None:
            self._given_up.append(pairs)
        return settled

    def _search(self, root: _Node) -> Pair | None:
        """Find a sought pair, depth first and from where a climb ends. None is a proof that there is none."""
        start = None
        if not self._has_few_grids(root.first):
            start = self.climb(root.pairs)
            if self.accepts(start):
                return start
            if self.ruled_out(root.pairs, grown=True):
                return None
        pending = [root]
        while pending:
            tick()
            node = pending.pop()
            if self.ruled_out(node.pairs):
                continue
            if self._grids.is_small(node.first) and self._grids.is_small(node.second):
                found = self._among_grids(node)
                if found is not None:
                    return found
            elif not self._lies_aside(node):
                halves = list(self._halves(node))
                if start is not None:
                    halves.sort(key=lambda half: self._values_shared(half.pairs, start))
                pending += halves
        return None

    def _has_few_grids(self, box: Box) -> bool:
        for _ in range(_FEW_HALVINGS):
            if not self._grids.is_small(box):
                box = self._grids.halves(box, self._grids.next_to_halve(box))[0]
        return self._grids.is_small(box)

    def _values_shared(self, pairs: Pairs, pair: Pair) -> int:
        """Count the values of a pair that these pairs allow."""
        first, second = map(self.space.box_of, pair)
        return (first & pairs.first).bit_count() + (second & pairs.second).bit_count()

    def _halves(self, node: _Node) -> Iterator[_Node]:
        """Split a node on one observation. If the points are alike in it, they go to the same half."""
        first, second, alike = node.pairs
        o = self._grids.next_to_halve(node.first, node.second)
        firsts = self._grids.halves(node.first, o)
        seconds = self._grids.halves(node.second, o)
        combinations = zip(firsts, seconds, strict=True) if o in alike else itertools.product(firsts, seconds)
        for first_half, second_half in combinations:
            pairs = Pairs(first & first_half, second & second_half, alike)
            if pairs.first & self.space.fields[o] and pairs.second & self.space.fields[o]:
                yield _Node(pairs, first_half, second_half)

    def _among_grids(self, node: _Node) -> Pair | None:
        """Try every pair of a node with small boxes. For any shared values, only the best points count."""
        pairs = node.pairs
        first = self._within(self._grid(node.first), node.first, pairs.first)
        second = self._within(self._grid(node.second), node.second, pairs.second)
        first.values = self._merits(first.values, is_first=True)
        second.values = self._merits(second.values, is_first=False)
        shared = [o for o in first.axes if o in pairs.alike]
        margins = self._margins_of_merits(_best(first, shared), _best(second, shared))
        cell = np.unravel_index(margins.argmax(), margins.shape)
        if not margins[cell] > 0:
            return None
        chosen = dict(zip(shared, map(int, cell), strict=True))
        return self._best_point(first, pairs.first, chosen), self._best_point(second, pairs.second, chosen)

    def _within(self, grid: Tensor, whole: Box, box: Box) -> Tensor:
        """Cut the grid of a `whole` box down to a box within it."""
        choices: dict[int, int | Array] = {}
        for o in grid.axes:
            if (whole ^ box) & self.space.fields[o]:
                indices = self.space.allowed(whole, o).searchsorted(self.space.allowed(box, o))
                choices[o] = int(indices[0]) if len(indices) == 1 else indices
        cut = grid.narrowed(choices)
        return Tensor(cut.axes, cut.values, None)

    def _best_point(self, merits: Tensor, box: Box, chosen: dict[int, int]) -> Codes:
        """Find the best point of a box, among those that have the `chosen` index on some axes."""
        rest = merits.narrowed(chosen)
        best = np.unravel_index(rest.values.argmax(), rest.values.shape)
        point = self.space.first(box)
        indices = chosen | dict(zip(rest.axes, map(int, best), strict=True))
        for o, index in indices.items():
            point[o] = self.space.allowed(box, o)[index]
        return tuple(point.tolist())


def _lie_within(pairs: Pairs, others: Pairs) -> bool:
    return pairs.alike >= others.alike and not (pairs.first & ~others.first or pairs.second & ~others.second)


def _best(merits: Tensor, shared: list[int]) -> Array:
    """Take the greatest merit for each choice of the shared values."""
    others = [o for o in merits.axes if o not in shared]
    values = merits.arranged([*others, *shared]).values
    return np.asarray(values.max(axis=tuple(range(len(others))))) if others else values


class _FallSearch(_HalvingSearch):
    """A first point's merit is the value's probability, and a second point's is minus that."""

    def ruled_out(self, pairs: Pairs, grown: bool = False) -> bool:
        return self._oracle.bounds.never_falls(pairs, self._c, self._code, grown)

    def _grid(self, box: Box) -> Tensor:
        return self._grids.probabilities(box, self._code)

    def _merits(self, values: Array, is_first: bool) -> Array:
        return np.asarray(np.fmax(values if is_first else -values, -np.inf))  # NaN is an impossible point

    def _margins_of_merits(self, first: Array, second: Array) -> Array:
        return np.asarray(first + second - self._oracle.tolerance)


class _LeavingSearch(_HalvingSearch):
    """A first point's merit is that it has the decision, and a second point's that it has another."""

    def ruled_out(self, pairs: Pairs, grown: bool = False) -> bool:
        return self._oracle.bounds.never_leaves(pairs, self._c, self._code, grown)

    def _grid(self, box: Box) -> Tensor:
        return self._grids.decisions(box)

    def _merits(self, values: Array, is_first: bool) -> Array:
        has_it = np.asarray(values == self._code)
        return has_it if is_first else np.asarray(~has_it & (values != IMPOSSIBLE))

    def _margins_of_merits(self, first: Array, second: Array) -> Array:
        return np.asarray(first & second)

    def _lies_aside(self, node: _Node) -> bool:
        if self._boundary.all_have_it(node.second, self._grids.volume(node.second)):
            return True
        return self._boundary.none_has_it(node.first, self._grids.volume(node.first))

    @cached_property
    def _boundary(self) -> _Boundary:
        return _Boundary(self._oracle.oracle, self._c, self._code)
