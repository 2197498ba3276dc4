"""Looks for pivot pairs of naive Bayes near its decision boundaries.

Finding one is subset sum in a narrow window, which stalls clingo but yields quickly to local search.
A failed search proves nothing. Only a lack of goals that are within reach does.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aspx._arrays import Array
from aspx._clock import tick
from aspx._model.decision import TOLERANCE
from aspx._model.weights import ZERO, Weights

_PAIRED_MOVES = 96
_KICK = 3
_MOST_SUMS = 100_000


class Contest:
    """Class `v` against the rival `r`, as one sum for each class, all of which must reach zero.

    The sum for `v` says that `r` beats `v` with the other value. Each other says that `v` beats that class.
    """

    def __init__(self, weights: Weights, v: int, r: int) -> None:
        tick()
        self.weights, self.v, self.r = weights, v, r
        self.usable = (weights.weights[:, [v, r]] != ZERO).all(axis=1)
        self.gains = self._margins(weights.weights)
        classes = np.arange(len(weights.prior))
        self.start = self._margins(weights.prior[None])[0] - np.where(classes == v, v < r, classes < v)
        self._best = np.maximum.reduceat(np.where(self.usable[:, None], self.gains, -np.inf), weights.starts)
        self._barren = set(np.flatnonzero(np.isinf(self._best[:, 0])).tolist())
        self._total: Array = np.delete(self._best, list(self._barren), axis=0).sum(axis=0)

    def _margins(self, weights: Array) -> Array:
        margins = (weights[:, [self.v]] - weights).astype(float)
        margins[:, self.v] = -margins[:, self.r]
        return margins

    def _reach(self, o: int) -> Array | float:
        """The most that the observations but this one can add to each sum."""
        return -np.inf if self._barren - {o} else self._total - (0 if o in self._barren else self._best[o])

    @cached_property
    def first_guess(self) -> Array:
        """For each observation, the row of the value that most favours the two over all other classes."""
        merit = np.where(self.usable, self.weights.weights[:, [self.v, self.r]].min(axis=1), 2 * ZERO)
        starts = self.weights.starts
        return np.asarray(starts + [part.argmax() for part in np.split(merit, starts[1:])])

    def goal(self, o: int, u: int) -> "Goal | None":
        """What it takes for `v` to win with `o` = `u` and lose to `r` without; None if that cannot be."""
        weights, v, r = self.weights, self.v, self.r
        own, logs = weights.weights[weights.rows(o)], weights.logs[weights.rows(o)]
        if ZERO in (own[u, v], weights.prior[v], weights.prior[r]):
            return None
        margins = np.where(own[:, r] == ZERO, np.inf, own[:, v] - own[:, r])
        other = int(margins.argmin())
        window = margins[u] - margins[other]
        # Rounding can part two values that the probabilities do not.
        if not window > 0 or logs[u, v] - logs[u, r] - (logs[other, v] - logs[other, r]) <= TOLERANCE:
            return None
        gains = self.gains[weights.rows(o)]
        start = self.start + np.where(np.arange(len(self.start)) == v, gains[other], gains[u])
        if (start + self._reach(o) < 0).any():
            return None
        # Aim clear of the boundary, so that the pair flips in floating point too.
        return Goal(self, o, other, start - min(weights.tolerance * weights.scale, window / 4))


@dataclass(frozen=True)
class Goal:
    contest: Contest
    observation: int
    other: int
    start: Array

    def pursue(self, guess: Array, steps: int, random: np.random.Generator) -> Array | None:
        """A row of the weights for each observation, such that the others' rows meet the goal."""
        gains, owner = self.contest.gains, self.contest.weights.owner
        moves = np.flatnonzero(self.contest.usable & (owner != self.observation))
        rows = np.where(self.contest.usable[guess], guess, self.contest.first_guess)
        for _ in range(steps):
            tick()
            sums = self.start + np.delete(gains[rows], self.observation, axis=0).sum(axis=0)
            if (sums >= 0).all():
                return rows
            if not len(moves):
                break
            deltas = gains[moves] - gains[rows[owner[moves]]]
            chosen = moves[_improvement(sums, deltas, owner[moves], random)]
            rows[owner[chosen]] = chosen
        return None

    def out_of_reach(self) -> bool:
        """Whether the others' margins certainly miss the window. Repeated weights have few sums to list."""
        contest, weights = self.contest, self.contest.weights
        sums = np.zeros(1)
        for rows in (weights.rows(o) for o in weights.schema.observations if o != self.observation):
            tick()
            before, sums = sums, np.empty(0)
            for gain in contest.gains[rows, contest.r][contest.usable[rows]]:
                sums = np.union1d(sums, before + gain)
                if len(sums) > _MOST_SUMS:
                    return False
        low, high = self.start[[contest.r, contest.v]] + weights.tolerance * weights.scale + 1
        return not ((-low <= sums) & (sums <= high)).any()


def _improvement(sums: Array, deltas: Array, owners: Array, random: np.random.Generator) -> Array:
    """The best single move; failing that, the best two of a sample; failing that, a few at random."""
    now = _shortfall(sums)
    singles = _shortfall(sums + deltas)
    if singles.min() < now:
        return np.array([singles.argmin()])
    sample = random.permutation(len(deltas))[:_PAIRED_MOVES]
    pairs = _shortfall(sums + deltas[sample, None] + deltas[sample])
    pairs[owners[sample, None] == owners[sample]] = np.inf
    if pairs.min() < now:
        return sample[list(np.unravel_index(pairs.argmin(), pairs.shape))]
    return sample[:_KICK]


def _shortfall(sums: Array) -> Array:
    return np.asarray(-np.minimum(sums, 0) @ np.ones(sums.shape[-1]))
