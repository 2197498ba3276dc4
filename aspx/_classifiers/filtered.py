"""An oracle for which some points do not count. When one of those is found, the box is split around it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from aspx._arrays import Array, Codes
from aspx._boxes import Box, Oracle, Search, Space
from aspx._clock import tick
from aspx._variables.exclusions import Exclusions

# The greatest margin of a point that does not count: just short of those that are sought.
_BARRED_MARGIN = -1e-9


@dataclass
class Filtered(Search):
    """A search that passes over the points that are `barred`.

    Given a box and a barred point in it, `split` gives smaller boxes that hold all of its points that count.
    """

    search: Search
    barred: Callable[[Array], Array]
    split: Callable[[Box, Codes], Iterable[Box]]

    def __post_init__(self) -> None:
        self.costly = self.search.costly

    def margins(self, points: Array) -> Array:
        margins = self.search.margins(points)
        return np.where(self.barred(points), np.minimum(margins, _BARRED_MARGIN), margins)

    def margins_around(self, point: Array, space: Space) -> Array:
        margins = self.search.margins_around(point, space)
        barred = self.barred(space.changes(point, np.arange(space.length)))
        return np.where(barred, np.minimum(margins, _BARRED_MARGIN), margins)

    def prefer(self, anchor: Array) -> bool:
        return self.search.prefer(anchor)

    def find(self, box: Box) -> Codes | None:
        return self._first(box, self.search.find)

    def guess(self, box: Box) -> Codes | None:
        return self._first(box, self.search.guess)

    def quick(self, box: Box) -> bool:
        return self.search.quick(box)

    def importance(self) -> Array | None:
        return self.search.importance()

    def _first(self, box: Box, find: Callable[[Box], Codes | None]) -> Codes | None:
        """Find a point that is not barred, by splitting the box around each one that is."""
        pending = [box]
        while pending:
            tick()
            part = pending.pop()
            point = find(part)
            if point is None:
                continue
            if not self.barred(np.array([point], int))[0]:
                return point
            pending += self.split(part, point)
        return None


@dataclass
class Excluding(Oracle):
    """An oracle whose searches find no point with an excluded combination."""

    oracle: Oracle
    space: Space
    exclusions: Exclusions

    def evaluations(self) -> Search:
        return self.filtered(self.oracle.evaluations())

    def counterexamples(self, c: int, code: int) -> Search:
        return self.filtered(self.oracle.counterexamples(c, code))

    def conditions(self, c: int, code: int) -> list[Search]:
        return list(map(self.filtered, self.oracle.conditions(c, code)))

    def filtered(self, search: Search) -> Search:
        """Make a search pass over the points with an excluded combination."""
        return Filtered(search, self.exclusions.cover, self._split)

    def _split(self, box: Box, point: Codes) -> Iterator[Box]:
        """Split a box into parts that avoid an excluded combination that the point has.

        Each part lacks the combination's values of one observation, and has those of the earlier ones.
        """
        combination = self.exclusions.codes[self.exclusions.first(point) or 0]
        for observation, codes in combination.items():
            matching = self.space.narrowed(self.space.full, observation, codes)
            if box & ~matching:
                excluded_values = matching & self.space.fields[observation]
                yield box & ~excluded_values
            box &= matching
