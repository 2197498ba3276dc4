"""Stands between the propagator and a backend's search, and turns each finding into a strong clause.

A point gives a stronger clause the fewer of its values differ from the instance's. An empty box gives a
stronger one the larger it is.
"""

import contextlib
import math
from collections import deque
from collections.abc import Sequence

import numpy as np

from aspx._arrays import Array, Codes
from aspx._boxes import Box, Search, Space
from aspx._clock import OutOfTime, tick
from aspx._inference.plans import TooDense

# So many points and empty boxes are remembered. The solver keeps older ones as clauses.
_RECENT = 64
# So many of the cheapest points are offered as likely answers.
_CHEAPEST = 3


class SearchCache:
    """A search, with the points that it has found and the boxes that it has proved *empty* of such points.

    The `anchor` is the instance, if there is one.
    """

    def __init__(self, search: Search, space: Space, anchor: Codes | None) -> None:
        self._search = search
        self._space = space
        self._anchor = None if anchor is None else np.array(anchor, int)
        self._prefers_anchor = self._anchor is not None and search.prefer(self._anchor)
        self._points: deque[tuple[Box, Codes]] = deque(maxlen=_RECENT)
        self._empties: deque[Box] = deque(maxlen=_RECENT)
        self._guessed: Box | None = None
        self._grown: Box | None = None
        self.costly = search.costly

    def cheapest(self, prices: Array) -> list[Box]:
        """List the few points found so far whose values cost least, given a price for each value."""
        costs = {box: prices[self._space.value_indices(box)].sum() for box, _ in self._points}
        affordable = [box for box, cost in costs.items() if cost < math.inf]
        return sorted(affordable, key=costs.__getitem__)[:_CHEAPEST]

    def remember(self, point: Codes) -> None:
        self._points.appendleft((self._space.box_of(point), point))

    def known_in(self, box: Box) -> Codes | None:
        """Find a remembered point in this box."""
        outside = ~box
        return next((point for bits, point in self._points if not bits & outside), None)

    def point_in(self, box: Box, *, prove: bool, for_clause: bool = True) -> Codes | None:
        """Find a point in this box. With `prove`, None is a proof that there is none.

        A point `for_clause` is moved as near to the anchor as it can be.
        """
        if self._known_around(box) is not None:
            return None
        point = self.known_in(box)
        if point is not None:
            return point
        point = self._searched(box, prove)
        if point is None:
            return None
        if for_clause or not self._prefers_anchor:
            point = self._nearer_anchor(point, box)
        self.remember(point)
        return point

    def _searched(self, box: Box, prove: bool) -> Codes | None:
        """Guess at a point, and then search to the end if that is quick or a proof is wanted."""
        tick()
        quick = self._search.quick(box)
        if not quick and box != self._guessed:
            point = self._search.guess(box)
            self._guessed = box
            if point is not None:
                return point
        if not (quick or prove):
            return None
        point = self._search.find(box)
        if point is None:
            self._empties.appendleft(box)
        return point

    def empty_around(self, box: Box, *, prove: bool) -> Box | None:
        """Find a box around this one that is proved to be empty. Without `prove`, None says nothing."""
        for values in self._space.fields:
            if not box & values:
                return self._space.full & ~values
        known = self._known_around(box)
        if known is not None:
            return known
        if self.point_in(box, prove=prove) is not None or self._known_around(box) is None:
            return None
        self._empties[0] = self._widened(box)
        return self._empties[0]

    def grown(self, point: Codes, first: Sequence[int]) -> Box:
        """Grow as large an empty box around a point that is not sought as can be proved in the time left.

        Those observations are freed `first`, and then those that bring it least near to what is sought.
        Several are tried at once: more after a success, and fewer after a failure.
        """
        if self._grown is not None:
            return self._grown
        self._grown = self._space.box_of(point)
        with contextlib.suppress(OutOfTime):
            order = self._order_of_freeing(point, first)
            done, step = 0, 1
            while done < len(order):
                wider = self._grown | sum(self._space.fields[o] for o in order[done : done + step])
                if self._proved_empty(wider):
                    self._grown = wider
                    quarter = (len(order) - done) // 4 + 1
                    done += step
                    step = min(2 * step, quarter)
                elif step == 1:
                    done += 1
                else:
                    step //= 2
        return self._grown

    def _order_of_freeing(self, point: Codes, first: Sequence[int]) -> list[int]:
        """Order the observations by how little they matter. Leave out any that is known to be needed."""
        importance = self._search.importance()
        nearness = self._nearness(point) if importance is None else importance - importance.max() - 1
        nearness[list(first)] = -np.inf
        order = np.argsort(nearness, kind="stable")
        return [o for o in order.tolist() if nearness[o] < 0]

    def _nearness(self, point: Codes) -> Array:
        """Find the best margin that a change to each observation gives, and remember any that is sought."""
        space = self._space
        neighbours = space.changes(np.array(point), np.arange(space.length))
        margins = self._search.margins(neighbours)
        one_for_each = {space.owners[at]: at for at in np.flatnonzero(margins >= 0)}
        for at in one_for_each.values():
            self.remember(tuple(neighbours[at].tolist()))
        return np.asarray(np.maximum.reduceat(margins, space.starts))

    def _proved_empty(self, box: Box) -> bool:
        with contextlib.suppress(TooDense):
            return self.point_in(box, prove=True, for_clause=False) is None
        return False

    def _widened(self, box: Box) -> Box:
        """Free one observation after another. After each failure, near misses foretell most of the rest."""
        needed: set[int] = set()
        checked = None
        for o, values in enumerate(self._space.fields):
            wider = box | values
            if wider == box or o in needed or self.known_in(wider) is not None:
                continue
            if not self._search.quick(wider):
                continue
            tick()
            if self._search.find(wider) is None:
                box = wider
            elif checked != box:
                needed |= self._one_change_away(box)
                checked = box
        return box

    def _one_change_away(self, box: Box) -> set[int]:
        """Find some observations for which one more value would let a point into this empty box."""
        space = self._space
        outside = space.value_indices(space.full & ~box)
        found = set()
        for point in self._search.near_misses(box):
            sought = self._search.margins(space.changes(point, outside)) >= 0
            found.update(space.owners[outside[sought]].tolist())
        return found

    def _known_around(self, box: Box) -> Box | None:
        """Find a remembered empty box that holds this one."""
        return next((empty for empty in self._empties if box & empty == box), None)

    def _nearer_anchor(self, point: Codes, box: Box) -> Codes:
        """Give as many observations as can be the anchor's values, those that matter least first."""
        if self._anchor is None or not len(self._anchor):
            return point
        space = self._space
        moved = np.array(point, int)
        anchors_values = self._anchor + space.starts
        moves = anchors_values[(moved != self._anchor) & space.flags(box)[anchors_values]]
        while len(moves):
            margins = self._search.margins(space.changes(moved, moves))
            harmless = np.count_nonzero(margins >= 0)
            if not harmless:
                break
            # Each of these is harmless alone. Make as many as are harmless together.
            moves = moves[np.argsort(-margins, kind="stable")[:harmless]]
            points = space.accumulated(moved, moves)
            last = 0
            if harmless > 1:
                last = int(np.flatnonzero(self._search.margins(points) >= 0).max(initial=0))
            moved = points[last]
            moves = moves[last + 1 :]
        return tuple(moved.tolist())
