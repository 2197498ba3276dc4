"""Several classifiers as one. Each member's own backend answers for it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array, Codes
from aspx._asp.facts import Facts
from aspx._backends.base import Backend
from aspx._backends.filtered import Filtered
from aspx._backends.oracle import OracleBackend
from aspx._backends.table import QUICK_TABLE
from aspx._boxes import AnyPoint, Box, Oracle, Search, Space, box_of_flags
from aspx._model.combined import Combined, Member


class CombinedBackend(OracleBackend):
    def serves(self) -> bool:
        return isinstance(self.model.decider, Combined)

    def suits(self) -> bool:
        return not self.model.can_tabulate(*QUICK_TABLE)

    def plain_oracle(self) -> Oracle:
        from aspx._backends import choose_backend  # that lists this backend

        combined = cast(Combined, self.model.decider)
        facts = (Facts(member.model, member.model.schema.width) for member in combined.members)
        return _CombinedOracle(combined, self.space, [choose_backend(x, self.library) for x in facts])


class _CombinedOracle(Oracle):
    def __init__(self, combined: Combined, space: Space, backends: Sequence[Backend]) -> None:
        self._combined, self._space, self._backends = combined, space, backends
        # Of the members to which some inputs are impossible.
        searches = (self._lifted(at, backend.oracle.evaluations()) for at, backend in enumerate(backends))
        self._possible = [search for search in searches if not isinstance(search.search, AnyPoint)]

    def evaluations(self) -> Search:
        return self._filtered(self._possible[0]) if self._possible else AnyPoint(self._space)

    def counterexamples(self, c: int, code: int) -> Search:
        backend = self._backends[at := self._combined.shown[c - self._combined.schema.width]]
        return self._filtered(self._lifted(at, backend.oracle.counterexamples(backend.facts.target, code)))

    def conditions(self, c: int, code: int) -> list[Search]:
        backend = self._backends[at := self._combined.shown[c - self._combined.schema.width]]
        return [self._lifted(at, search) for search in backend.oracle.conditions(backend.facts.target, code)]

    def _lifted(self, at: int, search: Search) -> "_Lifted":
        return _Lifted(search, self._combined.members[at], self._backends[at].space, self._space)

    def _filtered(self, search: Search) -> Search:
        if not self._possible:
            return search
        return Filtered(search, lambda points: self._combined.decide(points)[:, 0] == IMPOSSIBLE, self._split)

    def _split(self, box: Box, point: Codes) -> Iterator[Box]:
        """On one of the point's values. A part is dropped if some member finds all of it impossible."""
        for o, field in enumerate(self._space.fields):
            if others := box & field & ~(own := self._space.bit(o, point[o])):
                parts = box & ~others, box & ~own
                yield from (x for x in parts if all(search.find(x) is not None for search in self._possible))
                return


@dataclass
class _Lifted(Search):
    """A member's search, in the space of the whole."""

    search: Search
    member: Member
    own: Space
    whole: Space

    def __post_init__(self) -> None:
        self.costly, member = self.search.costly, self.member
        # For each of the whole's places, the member's, or else one past those.
        self._places = np.full(self.whole.length, self.own.length)
        # The member's values for the observations that the whole lacks.
        self._fixed = 0
        for at, (o, codes) in enumerate(zip(member.observations, member.codes, strict=True)):
            if o is None:
                self._fixed |= self.own.bit(at, member.blanks[at])
            else:
                self._places[self.whole.owners == o] = self.own.starts[at] + codes

    def margins(self, points: Array) -> Array:
        return self.search.margins(self.member.seen(points))

    def find(self, box: Box) -> Codes | None:
        return self._asked(self.search.find, box)

    def guess(self, box: Box) -> Codes | None:
        return self._asked(self.search.guess, box)

    def quick(self, box: Box) -> bool:
        return self.search.quick(self._seen(box))

    def _seen(self, box: Box) -> Box:
        flags = np.bincount(self._places[self.whole.flags(box)], minlength=self.own.length)[: self.own.length]
        return box_of_flags(flags > 0) | self._fixed

    def _asked(self, find: Callable[[Box], Codes | None], box: Box) -> Codes | None:
        if (point := find(self._seen(box))) is None:
            return None
        chosen = np.append(self.own.flags(self.own.box_of(point)), True)
        return tuple(self.whole.first_of(self.whole.flags(box) & chosen[self._places]).tolist())
