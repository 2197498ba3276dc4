"""A classifier that is known only by asking it: what it decides, and whether a box holds a counterexample."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np

from aspx._arrays import Array, Codes
from aspx._boxes import AnyPoint, Box, Oracle, Search, Space
from aspx._model.decider import Decider
from aspx._model.table import Table
from aspx._variables.schema import Schema


class Function(Decider, Oracle):
    """A `Decider` that is also an `Oracle`. A subclass gives `decide` and `counterexample`.

    One with scores can also give `margins`, which guide the searches. One with impossible inputs must give
    `evaluations`, and one with several classifications must give `only`.
    """

    backends = ("oracle", *Decider.backends)

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.space = Space(schema.sizes[: schema.width])

    @abstractmethod
    def counterexample(self, box: Box, c: int, code: int) -> Codes | None:
        """Find a point of the box that gives `c` another value. None is a proof that there is none."""

    def margins(self, points: Array, c: int, code: int) -> Array:
        """Score the points, so that just those that give `c` another value score at least 0."""
        return np.where(self.decide(points)[:, c - self.schema.width] != code, 1.0, -1.0)

    def tabulate(self) -> Table:
        return Table.of(self.schema, self.decide)

    def only(self, schema: Schema, c: int) -> Self:
        return self

    def evaluations(self) -> Search:
        """Make the search for a possible point. Here every point is."""
        return AnyPoint(self.space)

    def counterexamples(self, c: int, code: int) -> Search:
        """Make the search for points that give `c` another value than this."""
        return Counterexamples(self, c, code)

    def conditions(self, c: int, code: int) -> list[Search]:
        """List searches that must all accept a point, if it is to give `c` this value.

        Such a point is a counterexample to each of the other values. With three values or more, a box may
        have a counterexample to each and no such point, and the solver splits the boxes that have a mixture.
        """
        return [self.counterexamples(c, other) for other in range(self.schema.sizes[c]) if other != code]


@dataclass
class Counterexamples(Search):
    """A search that asks a function for its counterexamples, and remembers the `latest`."""

    function: Function
    c: int
    code: int
    latest: Codes | None = None

    def margins(self, points: Array) -> Array:
        return self.function.margins(points, self.c, self.code)

    def find(self, box: Box) -> Codes | None:
        point = self.function.counterexample(box, self.c, self.code)
        self.latest = point or self.latest
        return point

    def near_misses(self, box: Box) -> list[Array]:
        """Move the latest counterexample into the box, since it was found just outside."""
        return [] if self.latest is None else [self.function.space.inside(box, self.latest)]
