"""The table that lists a classifier's evaluations. A classifier of any sort can make one, if it is small."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array, code_type, grid, slices
from aspx._clock import tick
from aspx._errors import AspxError, spell_count
from aspx._model.decider import Decider
from aspx._variables.schema import Schema

MAX_EVALUATIONS = 5_000_000
_CHUNK = 1 << 16


class Table(Decider):
    """A `Decider` that lists Σ, the possible evaluations, as rows in lexicographic order.

    An *inert* observation affects neither a classification nor what else is possible. It has no column, only
    a list of its possible codes; the others are *active*. The `stored` variables are those with a column.
    """

    def __init__(
        self, schema: Schema, points: Array, outcomes: Array, inert: Mapping[int, Array] | None = None
    ) -> None:
        self.schema = schema
        self.inert = dict(inert or {})
        self.active = [o for o in schema.observations if o not in self.inert]
        self.stored = [*self.active, *schema.classifications]
        possible = outcomes[:, 0] != IMPOSSIBLE
        shape = (int(possible.sum()), len(self.stored))
        self.rows = np.empty(shape, code_type(schema.sizes), order="F")
        for at, column in enumerate([*points.T, *outcomes.T]):
            tick()
            self.rows[:, at] = column if len(self.rows) == len(column) else column[possible]

    @classmethod
    def of(
        cls, schema: Schema, decide: Callable[[Array], Array], inert: Mapping[int, Array] | None = None
    ) -> "Table":
        """Build the table of a decision function, by asking it about every point."""
        inert = inert or {}
        active = [o for o in schema.observations if o not in inert]
        points = checked_grid([schema.sizes[o] for o in active])
        parts = [decide(_widen(points[part], active, inert)) for part in slices(len(points), _CHUNK)]
        return cls(schema, points, np.concatenate(parts), inert)

    @property
    def size(self) -> int:
        """The number of evaluations in Σ."""
        return len(self.rows) * math.prod(len(codes) for codes in self.inert.values())

    @property
    def count(self) -> int:
        return len(self.rows)

    @property
    def work(self) -> float:
        return 0.0

    def tabulate(self) -> "Table":
        return self

    def only(self, schema: Schema, c: int) -> "Table":
        if len(self.schema.classifications) == 1:
            return self
        return Table(schema, self.rows[:, : len(self.active)], self.column(c)[:, None], self.inert)

    def decide(self, points: Array) -> Array:
        """Look each point up: by its position if every point has a row, or else by binary search."""
        if self._strides is not None and points.min(initial=0) >= 0:
            width = self.schema.width
            positions = points[:, :width] @ self._strides
            return self.rows[positions, width:].astype(int)
        keys = self._pack(points[:, self.active])
        positions = np.searchsorted(self._keys, keys).clip(max=len(self.rows) - 1)
        possible = self._keys[positions] == keys
        for observation, codes in self.inert.items():
            possible &= np.isin(points[:, observation], codes)
        return np.where(possible[:, None], self.rows[positions, len(self.active) :], IMPOSSIBLE)

    def column(self, variable: int) -> Array:
        """Give a stored variable's code in each row."""
        return self.rows[:, self.stored.index(variable)]

    def evaluations(self, rows: Array) -> Array:
        """Give these rows as evaluations, with some possible value for each inert observation."""
        return _widen(self.rows[rows], self.stored, self.inert)

    def every_evaluation(self) -> Array:
        """List all of Σ in order: each row with every choice of the inert observations' values."""
        check_size(self.size)
        choices = grid([len(codes) for codes in self.inert.values()])
        evaluations = self.evaluations(np.arange(len(self.rows)).repeat(len(choices)))
        for at, (observation, codes) in enumerate(self.inert.items()):
            evaluations[:, observation] = np.tile(codes[choices[:, at]], len(self.rows))
        if not self.inert:
            return evaluations
        return evaluations[np.lexsort(evaluations.T[::-1])]

    @cached_property
    def _keys(self) -> Array:
        """Each row's point as a byte string, in rising order."""
        return self._pack(self.rows[:, : len(self.active)])

    @cached_property
    def _strides(self) -> Array | None:
        """If every point has a row, how many rows apart each observation's values lie."""
        sizes = self.schema.sizes[: self.schema.width]
        if self.inert or len(self.rows) < math.prod(sizes):
            return None
        return np.array([math.prod(sizes[o + 1 :]) for o in range(len(sizes))], int)

    def _pack(self, points: Array) -> Array:
        """Turn each point into a byte string, which sorts as the point does however wide it is."""
        big_endian = self.rows.dtype.newbyteorder(">")
        # A leading zero keeps the string from being empty when no observation is active.
        packed = np.zeros((len(points), points.shape[1] + 1), big_endian)
        packed[:, 1:] = points
        return packed.view(f"S{packed.shape[1] * packed.itemsize}")[:, 0]


def _widen(rows: Array, variables: Sequence[int], inert: Mapping[int, Array]) -> Array:
    """Add a column for each inert observation to rows of these variables, with its first possible code."""
    wide = np.empty((len(rows), len(variables) + len(inert)), np.int32 if inert else rows.dtype)
    wide[:, variables] = rows
    wide[:, list(inert)] = [codes[0] for codes in inert.values()]
    return wide


def check_size(evaluations: int) -> None:
    """Raise if a table of this many evaluations is over the limit."""
    if evaluations > MAX_EVALUATIONS:
        raise AspxError(
            f"the table would have {spell_count(evaluations)} evaluations, over the limit of "
            f"{MAX_EVALUATIONS:,}; use fewer observations or fewer values, or a Bayesian network, "
            "which is explained without a table"
        )


def checked_grid(sizes: Sequence[int]) -> Array:
    """List every point for these domain sizes, or raise if they are too many for a table."""
    check_size(math.prod(sizes))
    return grid(sizes)
