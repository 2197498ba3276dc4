"""Pairs of points that share some values, and the questions that a classifier answers about them.

A search for a pair first asks the classifier's `Bounds`, which may rule out all the pairs at once. If the
pairs are few, it tries each. Otherwise it can only guess, by hill climbing, and the solver splits the boxes.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from aspx._arrays import Array, Codes, grid, slices
from aspx._boxes import AnyPoint, Box, Oracle, Space
from aspx._clock import tick

if TYPE_CHECKING:
    from numpy.random import Generator

Pair: TypeAlias = tuple[Codes, Codes]
# Says, for each row of first points and of second points, whether the two may be a pair.
PairFilter: TypeAlias = Callable[[Array, Array], Array]

# Log-odds are clipped here, where a probability is 0 or 1 to any precision.
_CERTAIN = 700.0
# This is more than the logarithm of any ratio of floats.
_NO_MOVE = 2000.0
# A guess scores this many random pairs, and climbs from the best few.
_RANDOM_PAIRS = 512
_CLIMBS = 3
# A climb takes at most so many steps, and tries at most so many changes for each.
_CLIMB_STEPS = 60
_CHANGES_A_STEP = 512
# To tune a pair, a climb combines so many of the changes that matter least.
_SLIGHT_CHANGES = 32
# Points are scored in batches of this many, between which the clock is consulted.
_BATCH = 4096


class Pairs(NamedTuple):
    """The pairs of a point in the `first` box and a point in the `second` that agree on what is `alike`.

    Both boxes allow the same values of those observations, and some value of every observation.
    """

    first: Box
    second: Box
    alike: frozenset[int]

    def holds(self, pair: Pair, space: Space) -> bool:
        """Say whether a pair is one of these."""
        first, second = pair
        inside = not space.box_of(first) & ~self.first and not space.box_of(second) & ~self.second
        return inside and all(first[o] == second[o] for o in self.alike)


class Settled(NamedTuple):
    """The end of a complete search. No `witness` is a proof that no pair is sought."""

    witness: Pair | None


class Bounds:
    """What a classifier can prove about many pairs at once. True is a proof, and False says nothing.

    A bound need know nothing of exclusions, since what holds of all pairs holds of fewer. This one has no
    knowledge of the classifier, and proves nothing.
    """

    def never_falls(self, pairs: Pairs, c: int, code: int) -> bool:
        """Prove that this value of `c` is never more probable at the first point than at the second.

        A difference within the classifier's tolerance does not count.
        """
        return False

    def never_leaves(self, pairs: Pairs, c: int, code: int) -> bool:
        """Prove that wherever the first point gives `c` this value, so does the second."""
        return False

    def always_agree(self, c: int, d: int) -> bool:
        """Prove that two classifications have values of the same label, at every possible point."""
        return False


class PairSearch(ABC):
    """Looks for a pair of possible points of some sort.

    Each point of a pair has a score of its own. A pair is sought if its `margins`, which rise with both
    scores, are above 0. An impossible point scores minus infinity.
    """

    def __init__(self, space: Space) -> None:
        self.space = space

    @abstractmethod
    def first_scores(self, points: Array) -> Array:
        """Score each point as the first of a pair."""

    @abstractmethod
    def second_scores(self, points: Array) -> Array:
        """Score each point as the second of a pair."""

    @abstractmethod
    def margins(self, first_scores: Array, second_scores: Array) -> Array:
        """Combine the scores of each pair's points."""

    def ruled_out(self, pairs: Pairs) -> bool:
        """Prove by a bound that none of these pairs is sought. False says nothing."""
        return False

    def needs_tuning(self, margin: float) -> bool:
        """Say whether a pair with this margin would be sought, if only it lay closer to a boundary."""
        return False

    def random_points(self, box: Box, count: int, random: Generator) -> Array:
        """Draw points of a box from which to climb, as the firsts of pairs."""
        choices = [self.space.allowed(box, o) for o in range(len(self.space.sizes))]
        return np.column_stack([random.choice(codes, count) for codes in choices])

    def accepts(self, pair: Pair) -> bool:
        """Say whether one pair is sought."""
        first, second = np.array(pair, int)
        return bool(self.margins(self.first_scores(first[None]), self.second_scores(second[None]))[0] > 0)

    def settle(self, pairs: Pairs, few: int) -> Settled | None:
        """Search these pairs to the end, unless that is too much work: here, scoring over a `few` points."""
        return Settled(self.find(pairs)) if self.count(pairs) <= few else None

    def count(self, pairs: Pairs) -> int:
        """Count the points that `find` would score."""
        differing = self._differing(pairs)
        choices = self.space.volume(pairs.first, differing) + self.space.volume(pairs.second, differing)
        return self.space.volume(pairs.first, pairs.alike) * choices

    def find(self, pairs: Pairs) -> Pair | None:
        """Find a sought pair by trying all. None is a proof that there is none.

        For each choice of the shared values, only the best first point and the best second one matter.
        """
        firsts, first_scores = self._best_points(pairs, pairs.first, self.first_scores)
        seconds, second_scores = self._best_points(pairs, pairs.second, self.second_scores)
        margins = self.margins(first_scores, second_scores)
        best = int(margins.argmax())
        return _as_pair(firsts[best], seconds[best]) if margins[best] > 0 else None

    def _best_points(self, pairs: Pairs, box: Box, score: Callable[[Array], Array]) -> tuple[Array, Array]:
        """For each choice of the shared values, find the best point of a box, and its score."""
        differing = self._differing(pairs)
        points = points_of(self.space, box, [*sorted(pairs.alike), *differing])
        choices = self.space.volume(box, differing)
        scores = in_batches(score, points).reshape(-1, choices)
        best = np.arange(len(scores)) * choices + scores.argmax(axis=1)
        return points[best], scores.max(axis=1)

    def _differing(self, pairs: Pairs) -> list[int]:
        return [o for o in range(len(self.space.sizes)) if o not in pairs.alike]

    def guess(self, pairs: Pairs, seed: int = 0, admits: PairFilter | None = None) -> Pair | None:
        """Look for a sought pair among random ones, and then by climbing from the best. None proves nothing.

        `admits` may narrow the pairs further.
        """
        pair, margin = _Climb(self, pairs, np.random.default_rng(seed), admits).run(_CLIMBS)
        return pair if margin > 0 else None

    def climb(self, pairs: Pairs) -> Pair:
        """Climb once, to a pair that is sought or else to one that the climb can bring no nearer to that."""
        pair, _ = _Climb(self, pairs, np.random.default_rng(0), None).run(climbs=1)
        return pair


class _Climb:
    """Hill climbing on a pair's margin.

    A pair is a row of *coordinates*: a code for each observation of the first point, and then one for each in
    which the second may differ.
    """

    def __init__(
        self, search: PairSearch, pairs: Pairs, random: Generator, admits: PairFilter | None
    ) -> None:
        self._search = search
        self._first = pairs.first
        self._random = random
        self._admits = admits
        space = search.space
        self._width = len(space.sizes)
        self._differing = [o for o in range(self._width) if o not in pairs.alike]
        self._choices = [space.allowed(pairs.first, o) for o in range(self._width)]
        self._choices += [space.allowed(pairs.second, o) for o in self._differing]
        # Every change that a step can make: a coordinate, and its new code.
        counts = np.array([len(codes) for codes in self._choices])
        self._coordinates = np.repeat(np.arange(len(counts)), counts)
        self._codes = np.concatenate(self._choices)
        # If only some changes are tried, each coordinate gets the same share of them.
        self._chances = 1 / (len(counts) * counts[self._coordinates])

    def run(self, climbs: int) -> tuple[Pair, float]:
        """Climb from the best of some random pairs. Give the end of the last climb, and its margin."""
        firsts = self._search.random_points(self._first, _RANDOM_PAIRS, self._random)
        changed = [self._random.choice(codes, _RANDOM_PAIRS) for codes in self._choices[self._width :]]
        starts = np.column_stack([firsts, *changed])
        margins = self._margins(starts)
        for start in np.argsort(-margins, kind="stable")[:climbs]:
            top, margin = self._climb(starts[start], margins[start])
            if margin > 0:
                break
        firsts, seconds = self._points(top[None])
        return _as_pair(firsts[0], seconds[0]), margin

    def _climb(self, here: Array, margin: float) -> tuple[Array, float]:
        """Make the best single change, or else tune the pair, until it is sought or neither helps."""
        for _ in range(_CLIMB_STEPS):
            if margin > 0:
                break
            changes = np.arange(len(self._codes))
            if len(changes) > _CHANGES_A_STEP:
                changes = self._random.choice(changes, _CHANGES_A_STEP, p=self._chances)
            around = np.repeat(here[None], len(changes), axis=0)
            around[np.arange(len(changes)), self._coordinates[changes]] = self._codes[changes]
            margins = self._margins(around)
            if margins.max() <= margin and self._search.needs_tuning(margin):
                slightest_first = np.argsort(-margins, kind="stable")[np.count_nonzero(margins == margin) :]
                around = self._combinations(here, changes[slightest_first[:_SLIGHT_CHANGES]])
                margins = self._margins(around)
            best = int(margins.argmax())
            if margins[best] <= margin:
                break
            here = around[best]
            margin = margins[best]
        return here, margin

    def _combinations(self, here: Array, changes: Array) -> Array:
        """Make random sets of these changes, each drawn from the first few. Some will almost cancel out."""
        around = np.repeat(here[None], _CHANGES_A_STEP, axis=0)
        drawn_from = self._random.integers(len(changes) + 1, size=len(around))
        for at, change in enumerate(changes):
            is_made = (at < drawn_from) & (self._random.random(len(around)) < 0.5)
            around[is_made, self._coordinates[change]] = self._codes[change]
        return around

    def _points(self, coordinates: Array) -> tuple[Array, Array]:
        firsts = coordinates[:, : self._width]
        seconds = firsts.copy()
        seconds[:, self._differing] = coordinates[:, self._width :]
        return firsts, seconds

    def _margins(self, coordinates: Array) -> Array:
        tick()
        firsts, seconds = self._points(coordinates)
        admitted = np.ones(len(firsts), bool) if self._admits is None else self._admits(firsts, seconds)
        margins = np.full(len(firsts), -np.inf)
        if admitted.any():
            first_scores = self._search.first_scores(firsts[admitted])
            second_scores = self._search.second_scores(seconds[admitted])
            margins[admitted] = self._search.margins(first_scores, second_scores)
        return margins


@dataclass(frozen=True)
class PairOracle:
    """What a backend offers for questions about pairs. Each method gives a search.

    `logs` finds the log-probabilities of a classification's values at some points, but for a constant a row.
    A search tries every pair where that takes scoring no more than a `few` points.
    """

    space: Space
    oracle: Oracle
    logs: Callable[[Array, int], Array]
    tolerance: float
    bounds: Bounds
    few: int

    def falls(self, c: int, code: int) -> PairSearch:
        """Search for pairs in which this value is more probable at the first point than at the second."""
        return _Falls(self, c, code)

    def holds_up(self, c: int, code: int) -> PairSearch:
        """Search for the other pairs: those in which it is no more probable at the first point."""
        return _HoldsUp(self, c, code)

    def leaves(self, first: tuple[int, int], second: tuple[int, int]) -> PairSearch:
        """Search for pairs in which the first point has one decision, and the second lacks another.

        Each decision is a classification and a code.
        """
        return _Leaves(self, first, second)


class _Falls(PairSearch):
    """A point's score is the log-odds of the value, which guide a climb even where it is improbable."""

    def __init__(self, pairs: PairOracle, c: int, code: int) -> None:
        super().__init__(pairs.space)
        self._pairs = pairs
        self._c = c
        self._code = code

    def first_scores(self, points: Array) -> Array:
        return self._log_odds(points, sign=1)

    def second_scores(self, points: Array) -> Array:
        return self._log_odds(points, sign=-1)

    def margins(self, first_scores: Array, second_scores: Array) -> Array:
        fall_in_log_odds = first_scores + second_scores
        fall = _probability(first_scores) - _probability(-second_scores)
        return np.where(fall_in_log_odds > 0, fall, fall_in_log_odds) - self._pairs.tolerance

    def ruled_out(self, pairs: Pairs) -> bool:
        return self._pairs.bounds.never_falls(pairs, self._c, self._code)

    def _log_odds(self, points: Array, sign: int) -> Array:
        """Find the value's log-odds at each point, times the sign; or minus infinity if it is impossible."""
        logs = self._pairs.logs(points, self._c)
        others = np.logaddexp.reduce(np.delete(logs, self._code, axis=1), axis=1, initial=-np.inf)
        with np.errstate(invalid="ignore"):
            log_odds = np.clip(logs[:, self._code] - others, -_CERTAIN, _CERTAIN)
        return np.where(np.isnan(log_odds), -np.inf, sign * log_odds)


class _HoldsUp(_Falls):
    def first_scores(self, points: Array) -> Array:
        return self._log_odds(points, sign=-1)

    def second_scores(self, points: Array) -> Array:
        return self._log_odds(points, sign=1)

    def margins(self, first_scores: Array, second_scores: Array) -> Array:
        fall = _probability(-first_scores) - _probability(second_scores)
        room = np.nextafter(self._pairs.tolerance - fall, np.inf)  # a fall of just the tolerance is none
        return np.where(np.isfinite(first_scores + second_scores), room, -np.inf)

    def ruled_out(self, pairs: Pairs) -> bool:
        return False


class _Leaves(PairSearch):
    """A point's score is how far it lies on its own side of the decision's boundary."""

    def __init__(self, pairs: PairOracle, first: tuple[int, int], second: tuple[int, int]) -> None:
        super().__init__(pairs.space)
        self._bounds = pairs.bounds
        self._first = first
        self._second = second
        self._evaluations = pairs.oracle.evaluations()
        self._against_first = pairs.oracle.counterexamples(*first)
        self._against_second = pairs.oracle.counterexamples(*second)

    def first_scores(self, points: Array) -> Array:
        return self._if_possible(points, -self._against_first.margins(points))

    def second_scores(self, points: Array) -> Array:
        margins = self._against_second.margins(points)
        # A margin of 0 is a counterexample.
        return self._if_possible(points, np.where(margins == 0, math.ulp(0), margins))

    def margins(self, first_scores: Array, second_scores: Array) -> Array:
        """Lead a climb first to pairs that move towards the other side, and then to the boundary.

        A pair crosses once it is nearer to the boundary than its move is long, so that ratio counts.
        """
        nearer = np.minimum(first_scores, second_scores)
        with np.errstate(all="ignore"):
            move = first_scores + second_scores
            short = np.where(move > 0, -np.log1p(-nearer / move), move - _NO_MOVE)
        return np.asarray(np.where(nearer > 0, nearer, np.fmax(short, -np.inf)))

    def needs_tuning(self, margin: float) -> bool:
        return margin > -_NO_MOVE

    def ruled_out(self, pairs: Pairs) -> bool:
        if self._first == self._second:
            return self._bounds.never_leaves(pairs, *self._first)
        one_point = len(pairs.alike) == len(self.space.sizes)
        return one_point and self._bounds.always_agree(self._first[0], self._second[0])

    def _if_possible(self, points: Array, scores: Array) -> Array:
        if isinstance(self._evaluations, AnyPoint):
            return scores
        return np.where(self._evaluations.margins(points) >= 0, scores, -np.inf)


def points_of(space: Space, box: Box, observations: Sequence[int]) -> Array:
    """List a box's choices for these observations, the last varying fastest. The others' codes are 0."""
    choices = [space.allowed(box, o) for o in observations]
    positions = grid([len(codes) for codes in choices])
    points = np.zeros((len(positions), len(space.sizes)), int)
    for column, (o, codes) in enumerate(zip(observations, choices, strict=True)):
        points[:, o] = codes[positions[:, column]]
    return points


def in_batches(score: Callable[[Array], Array], points: Array) -> Array:
    """Score some points, and give up between batches if time is up."""
    scores = np.empty(len(points))
    for part in slices(len(points), _BATCH):
        tick()
        scores[part] = score(points[part])
    return scores


def _probability(log_odds: Array) -> Array:
    return np.asarray(np.exp(-np.logaddexp(0, -log_odds)))


def _as_pair(first: Array, second: Array) -> Pair:
    return tuple(first.tolist()), tuple(second.tolist())
