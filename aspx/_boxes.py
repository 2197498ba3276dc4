"""Boxes of points as bitmasks, and the questions that a classifier answers about them."""

import functools
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np

from aspx._arrays import Array, Codes
from aspx._clock import tick

# A bit for each value of each observation: whether the box allows it.
Box: TypeAlias = int
# For an observation with no more values than this, the codes of each set of them are cached.
_FEW_VALUES = 64


class Space:
    """All the points of some observations.

    A *value index* is a value's position among all their values, and so its bit in a box. `owners` and
    `codes` have each index's observation and code. `fields` has, for each observation, its values' bits.
    """

    def __init__(self, sizes: Sequence[int]) -> None:
        self.sizes = tuple(sizes)
        *self.starts, self.length = [0, *itertools.accumulate(sizes)]
        self.fields = [((1 << size) - 1) << start for size, start in zip(sizes, self.starts, strict=True)]
        self.full = (1 << self.length) - 1
        self.owners = np.repeat(np.arange(len(sizes)), sizes)
        self.codes = np.arange(self.length) - np.array(self.starts, int)[self.owners]

    def bit(self, o: int, code: int) -> Box:
        return 1 << self.starts[o] + code

    def box_of(self, point: Iterable[int]) -> Box:
        return sum(1 << start + code for start, code in zip(self.starts, point, strict=True))

    def narrowed(self, box: Box, o: int, codes: Iterable[int]) -> Box:
        """Give the box with just these codes for this observation."""
        flags = np.zeros(self.sizes[o], bool)
        flags[np.fromiter(codes, int)] = True
        return box & ~self.fields[o] | box_of_flags(flags) << self.starts[o]

    def allowed(self, box: Box, o: int) -> Array:
        """List the codes that the box allows this observation."""
        bits = (box & self.fields[o]) >> self.starts[o]
        return _ones(bits) if self.sizes[o] <= _FEW_VALUES else np.flatnonzero(_flags(bits, self.sizes[o]))

    def value_indices(self, box: Box) -> Array:
        """List the indices of the values that the box allows."""
        return np.flatnonzero(self.flags(box))

    def flags(self, box: Box) -> Array:
        """Say, for each value index, whether the box allows it."""
        return _flags(box, self.length)

    def inhabited(self, box: Box) -> bool:
        return all(map(box.__and__, self.fields))

    def volume(self, box: Box, among: Iterable[int]) -> int:
        return math.prod((box & self.fields[o]).bit_count() for o in among)

    def first(self, box: Box) -> Array:
        return self.inside(box, [0] * len(self.sizes))

    def first_of(self, flags: Array) -> Array:
        indices = np.flatnonzero(flags)
        return np.asarray(self.codes[indices[indices.searchsorted(self.starts)]])

    def inside(self, box: Box, point: Sequence[int] | Array) -> Array:
        """Move a point into the box, by giving it the box's first value for each that is not allowed."""
        moved = np.array(point, int)
        for o in np.flatnonzero(~self.flags(box)[moved + self.starts] if self.sizes else ()).tolist():
            moved[o] = self.allowed(box, o)[0]
        return moved

    def changes(self, point: Array, indices: Array) -> Array:
        """Make a copy of the point for each of these values, with that value put in."""
        points = np.repeat(point[None], len(indices), axis=0)
        points[np.arange(len(indices)), self.owners[indices]] = self.codes[indices]
        return points

    def neighbourhood(self, point: Array, indices: Array) -> tuple[Array, Array]:
        """List those of these values that the point lacks; and the point, then its change to each."""
        moves = indices[self.codes[indices] != point[self.owners[indices]]]
        return moves, np.vstack([point, self.changes(point, moves)])

    def accumulated(self, point: Array, indices: Array) -> Array:
        """Make a copy for each value, with it and all earlier ones put in. No two share an observation."""
        points, observations = np.repeat(point[None], len(indices), axis=0), self.owners[indices]
        points[:, observations] = np.where(np.tri(len(indices)), self.codes[indices], point[observations])
        return points


def box_of_flags(flags: Array) -> Box:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def _flags(bits: int, count: int) -> Array:
    packed = np.frombuffer(bits.to_bytes(count // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, count=count, bitorder="little").view(bool)


@functools.lru_cache(maxsize=1 << 12)
def _ones(bits: int) -> Array:
    return np.array([at for at in range(bits.bit_length()) if bits >> at & 1], int)


class Search(ABC):
    """Looks for an evaluation of some sort in boxes that allow each observation a value."""

    # Whether a box that is chosen without care may take very long.
    costly = False

    @abstractmethod
    def margins(self, points: Array) -> Array:
        """Score each point: at least 0 for just those that are sought, and more the more clearly."""

    @abstractmethod
    def find(self, box: Box) -> Codes | None:
        """Find a sought point in the box. None is a proof that there is none."""

    def margins_around(self, point: Array, space: Space) -> Array:
        """Find the margin of the point with each value of each observation put in."""
        return self.margins(space.changes(point, np.arange(space.length)))

    def prefer(self, anchor: Array) -> bool:
        """Ask for points that keep this one's values where they can, and say whether it will give such."""
        return False

    def quick(self, box: Box) -> bool:
        """Say whether `find` takes no longer than a guess would."""
        return True

    def guess(self, box: Box) -> Codes | None:
        """Look briefly for a sought point in the box. None proves nothing."""
        return self.find(box)

    def importance(self) -> Array | None:
        """Say how much each observation matters, if known. Proofs are easier with those that do fixed."""
        return None

    def near_misses(self, box: Box) -> Sequence[Array]:
        """List any points that come close, in a box in which there is none to find."""
        return ()


class AnyPoint(Search):
    """The search for an evaluation, where every point is one."""

    def __init__(self, space: Space) -> None:
        self._space = space

    def margins(self, points: Array) -> Array:
        return np.zeros(len(points))

    def find(self, box: Box) -> Codes:
        return tuple(self._space.first(box).tolist())


class Oracle(ABC):
    """What a backend must answer for forces/3 to be grounded on demand. Each call gives a fresh search."""

    @abstractmethod
    def evaluations(self) -> Search:
        """Give a search for any evaluation."""

    @abstractmethod
    def counterexamples(self, c: int, code: int) -> Search:
        """Give a search for an evaluation that gives `c` a value other than this."""

    @abstractmethod
    def conditions(self, c: int, code: int) -> Sequence[Search]:
        """Give searches for things that an evaluation needs for `c` to have this value. There may be more."""


class Attaining(Search):
    """The search for an evaluation that gives a classification some value.

    Such a point meets each of the oracle's conditions. A box in which one cannot be met is dropped. One in
    which each is met, but by no point that has the value, is halved.
    """

    def __init__(self, oracle: Oracle, space: Space, c: int, code: int) -> None:
        self._space = space
        self._evaluations = oracle.evaluations()
        self._counterexamples = oracle.counterexamples(c, code)
        self._conditions = [*oracle.conditions(c, code), self._evaluations]
        self.costly = self._counterexamples.costly

    def margins(self, points: Array) -> Array:
        against = self._counterexamples.margins(points)
        attained = (against < 0) & (self._evaluations.margins(points) >= 0)
        return np.where(attained, -against, -1 - np.abs(against))

    def quick(self, box: Box) -> bool:
        # With several conditions, a search may have to halve the box many times.
        return len(self._conditions) <= 2 and all(condition.quick(box) for condition in self._conditions)

    def guess(self, box: Box) -> Codes | None:
        guesses = (condition.guess(box) for condition in self._conditions)
        return next((point for point in guesses if point is not None and self._attains(point)), None)

    def find(self, box: Box) -> Codes | None:
        pending = [box]
        while pending:
            tick()
            part = pending.pop()
            near_misses = []
            for condition in self._conditions:
                point = condition.find(part)
                if point is None:
                    break
                if self._attains(point):
                    return point
                near_misses.append(point)
            else:
                pending += self._halves(part, near_misses)
        return None

    def _attains(self, point: Codes) -> bool:
        return bool(self.margins(np.array([point], int))[0] >= 0)

    def _halves(self, box: Box, points: Sequence[Codes]) -> list[Box]:
        """Split a box in two, if possible on an observation on which these points disagree."""
        space = self._space
        free = [o for o, field in enumerate(space.fields) if (box & field).bit_count() > 1]
        if not free:
            return []
        o = max(free, key=lambda o: len({point[o] for point in points}))
        return [space.narrowed(box, o, half) for half in np.array_split(space.allowed(box, o), 2)]
