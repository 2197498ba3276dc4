"""Several classifiers as one. Each member's own backend answers for it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array, Codes
from aspx._asp.facts import Facts
from aspx._boxes import AnyPoint, Box, Oracle, Search, Space, box_of_flags
from aspx._classifiers.backend import Backend
from aspx._classifiers.combined.model import Combined, Member
from aspx._classifiers.filtered import Filtered
from aspx._classifiers.function.backend import OracleBackend
from aspx._pairs import Bounds
from aspx._tuning import TUNING


class CombinedBackend(OracleBackend):
    """The backend of a combined classifier whose table is not quick to build."""

    def serves(self) -> bool:
        return isinstance(self.model.decider, Combined)

    def suits(self) -> bool:
        return not self.model.can_tabulate(*TUNING.quick_table)

    def plain_oracle(self) -> Oracle:
        from aspx._classifiers.backends import choose_backend  # that lists this backend

        combined = cast(Combined, self.model.decider)
        backends = []
        for member in combined.members:
            facts = Facts(member.model, target=member.model.schema.width)
            backends.append(choose_backend(facts, self.library))
        return _CombinedOracle(combined, self.space, backends)

    def bounds(self) -> Bounds:
        return _CombinedBounds(cast(Combined, self.model.decider))


class _CombinedBounds(Bounds):
    """Knows two members that are the same classifier. No search could tell, since each point is a new sum."""

    def __init__(self, combined: Combined) -> None:
        self._combined = combined
        self._agreeing: dict[frozenset[int], bool] = {}

    def always_agree(self, c: int, d: int) -> bool:
        both = frozenset([c, d])
        if both not in self._agreeing:
            self._agreeing[both] = self._combined.member(c).decides_as(self._combined.member(d))
        return self._agreeing[both]


class _CombinedOracle(Oracle):
    """Passes each question to the member that it is about, and keeps to the inputs that all find possible."""

    def __init__(self, combined: Combined, space: Space, backends: Sequence[Backend]) -> None:
        self._combined = combined
        self._space = space
        self._backends = backends
        # A search for a possible input, of each member to which some are impossible.
        self._possible: list[Search] = []
        for member, backend in enumerate(backends):
            search = backend.oracle.evaluations()
            if not isinstance(search, AnyPoint):
                self._possible.append(self._lifted(member, search))

    def evaluations(self) -> Search:
        if not self._possible:
            return AnyPoint(self._space)
        return self._filtered(self._possible[0])

    def counterexamples(self, c: int, code: int) -> Search:
        member = self._member_deciding(c)
        backend = self._backends[member]
        search = backend.oracle.counterexamples(backend.facts.target, code)
        return self._filtered(self._lifted(member, search))

    def conditions(self, c: int, code: int) -> list[Search]:
        member = self._member_deciding(c)
        backend = self._backends[member]
        searches = backend.oracle.conditions(backend.facts.target, code)
        return [self._lifted(member, search) for search in searches]

    def _member_deciding(self, classification: int) -> int:
        return self._combined.shown[classification - self._combined.schema.width]

    def _lifted(self, member: int, search: Search) -> "_Lifted":
        return _Lifted(search, self._combined.members[member], self._backends[member].space, self._space)

    def _filtered(self, search: Search) -> Search:
        """Make a search pass over the points that some member finds impossible."""
        if not self._possible:
            return search
        return Filtered(search, self._impossible, self._split)

    def _impossible(self, points: Array) -> Array:
        return np.asarray(self._combined.decide(points)[:, 0] == IMPOSSIBLE)

    def _split(self, box: Box, point: Codes) -> Iterator[Box]:
        """Split a box in two, on the point's value of the first observation that may have another.

        A part is dropped if some member finds all of it impossible.
        """
        for observation, field in enumerate(self._space.fields):
            own = self._space.bit(observation, point[observation])
            others = box & field & ~own
            if not others:
                continue
            for part in (box & ~others, box & ~own):
                if all(search.find(part) is not None for search in self._possible):
                    yield part
            return


@dataclass
class _Lifted(Search):
    """A member's search, in the space of the whole."""

    search: Search
    member: Member
    own: Space
    whole: Space

    def __post_init__(self) -> None:
        self.costly = self.search.costly
        member = self.member
        # For each value of the whole, the member's index of it. If it has none, that is one past its last.
        self._own_index = np.full(self.whole.length, self.own.length)
        # The member's values for the observations that the whole lacks.
        self._fixed = 0
        for in_member, (in_whole, codes) in enumerate(zip(member.observations, member.codes, strict=True)):
            if in_whole is None:
                self._fixed |= self.own.bit(in_member, member.blanks[in_member])
            else:
                self._own_index[self.whole.owners == in_whole] = self.own.starts[in_member] + codes

    def margins(self, points: Array) -> Array:
        return self.search.margins(self.member.seen(points))

    def find(self, box: Box) -> Codes | None:
        return self._ask(self.search.find, box)

    def guess(self, box: Box) -> Codes | None:
        return self._ask(self.search.guess, box)

    def quick(self, box: Box) -> bool:
        return self.search.quick(self._own_box(box))

    def _own_box(self, box: Box) -> Box:
        """Translate a box of the whole into the member's space."""
        allowed = self._own_index[self.whole.flags(box)]
        counts = np.bincount(allowed, minlength=self.own.length)[: self.own.length]
        return box_of_flags(counts > 0) | self._fixed

    def _ask(self, find: Callable[[Box], Codes | None], box: Box) -> Codes | None:
        """Have the member search a box of the whole, and translate the point that it finds back."""
        point = find(self._own_box(box))
        if point is None:
            return None
        # The extra flag is for the observations that the member lacks, which may have any value in the box.
        chosen = np.append(self.own.flags(self.own.box_of(point)), True)
        matching = self.whole.flags(box) & chosen[self._own_index]
        return tuple(self.whole.first_of(matching).tolist())
