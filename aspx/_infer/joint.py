"""What the observations say of one variable."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from aspx._arrays import Array, slices
from aspx._cached import Cached
from aspx._clock import tick
from aspx._infer.contraction import Contraction, plan_for, sizes_of, sweep
from aspx._infer.plans import Plan
from aspx._infer.rows import Cells, RowContraction
from aspx._infer.tensors import Tensor

# A part is summed out once and for all if that leaves no more cells than this.
TABULATED_CELLS = 1 << 12


class Joint(Cached):
    """The probability of each value of `variable` and a point, but for a factor that all the values share.

    It is zero exactly where the true one is. `sizes` are those of the observed variables, which come first.
    Given them and `variable`, the other variables fall into independent *parts*. The `small` parts are
    tables over some observations and `variable`, and the `large` ones stay as the tensors they were.
    """

    def __init__(self, tensors: Sequence[Tensor], sizes: Sequence[int], variable: int) -> None:
        self.sizes, self.width, self.variable = tuple(sizes), len(sizes), variable
        lengths = sizes_of(tensors)
        self.classes = lengths[variable]
        constants = {x: 0 for x, size in lengths.items() if size == 1 and x != variable}
        self.can_be_zero = any(map(self._rules_out, tensors))
        self._parts: list[list[Tensor]] = []
        self.large: list[Tensor] = []
        for part in parts(tensors, [x for x in lengths if x >= self.width and x != variable]):
            if any(variable in tensor.axes or self._rules_out(tensor) for tensor in part):
                part = [tensor.narrowed(constants) for tensor in part]
                cells = math.prod(size for x, size in sizes_of(part).items() if x < self.width)
                if len(part) == 1 or cells <= TABULATED_CELLS:
                    self._parts.append(part)
                else:
                    self.large += part

    def _rules_out(self, tensor: Tensor) -> bool:
        """A tensor's last axis is its child, and only a zero for an observed child can rule a point out."""
        return tensor.axes[-1] < self.width and bool(np.isneginf(tensor.logs()).any())

    @cached_property
    def small(self) -> list[Tensor]:
        """Each has the axes of its observations and then `variable`, of length 1 if that plays no part."""
        tables = []
        for part in self._parts:
            keep = [*sorted(x for x in sizes_of(part) if x < self.width), self.variable]
            tables.append(Contraction(part, keep, plan_for(part, keep)).result({}).arranged(keep))
        return tables

    @cached_property
    def telling(self) -> list[Tensor]:
        """The tensors of those large parts that hold the variable. The others only rule points out."""
        hidden = [x for x in sizes_of(self.large) if x >= self.width and x != self.variable]
        return [
            tensor for part in parts(self.large, hidden) if self.variable in sizes_of(part) for tensor in part
        ]

    @cached_property
    def relevant(self) -> list[int]:
        """The observations that bear on the variable, or on which values of another are possible."""
        linked = [self.large, *(part for part in self._parts if len(sizes_of(part)) > 1)]
        return sorted({x for part in linked for x in sizes_of(part) if x < self.width})

    @cached_property
    def inert(self) -> dict[int, Array]:
        """The possible codes of each other observation."""
        codes = {
            o: np.arange(self.sizes[o]) for o in sorted(set(range(self.width)).difference(self.relevant))
        }
        for tensor in (t for part in self._parts for t in part if len(t.axes) == 1 and t.axes[0] in codes):
            codes[tensor.axes[0]] = np.intersect1d(
                codes[tensor.axes[0]], np.flatnonzero(tensor.logs() > -np.inf)
            )
        return codes

    @property
    def naive(self) -> bool:
        """Whether the observations are independent, given the variable."""
        return not self.large and all(sum(x < self.width for x in sizes_of(p)) <= 1 for p in self._parts)

    def check_width(self) -> None:
        """Refuse a network that is too dense, before anything is worked out."""
        hidden = [[t.narrowed(dict.fromkeys(range(self.width), 0)) for t in p] for p in self._parts if p[1:]]
        for part in filter(
            None, [*hidden, [t.narrowed(dict.fromkeys(range(self.width), 0)) for t in self.large]]
        ):
            plan_for(part, [self.variable], runs=0)

    @property
    def work_per_row(self) -> float:
        return 100 * len(self._parts) * self.classes + (self._rows.work_per_row if self.large else 0)

    def logs(self, points: Array) -> Array:
        """A row for each point, and a column for each value."""
        cells, starts, table = self._lookup
        logs = np.empty((len(points), self.classes))
        for part in slices(len(points), (1 << 18) // (len(starts) * self.classes + 1)):
            tick()
            logs[part] = table.take(cells.of(points[part]) + starts[:, None], axis=0).sum(axis=0)
        for part, more in self._rows.logs(points) if self.large else ():
            logs[part] += more
        return logs

    def plan_grid(self, codes: Mapping[int, Any]) -> "Grid":
        """Every point in which the `relevant` observations have these codes, or else any."""
        tensors = [
            t for part in self._parts for t in part if not (len(t.axes) == 1 and t.axes[0] in self.inert)
        ]
        return Grid([t.narrowed(codes) for t in tensors + self.large], self.relevant, self.variable)

    @cached_property
    def _lookup(self) -> tuple[Cells, Array, Array]:
        tables = [tensor.logs().reshape(-1, tensor.values.shape[-1]) for tensor in self.small]
        tables = [np.broadcast_to(table, (len(table), self.classes)) for table in tables]
        starts = np.cumsum([0, *map(len, tables)])[:-1]
        return Cells(self.small, self.width), starts, np.concatenate([*tables, np.empty((0, self.classes))])

    @cached_property
    def _rows(self) -> RowContraction:
        return RowContraction(self.large, self.width, [self.variable])


class Grid:
    """A variable's joint probabilities at every assignment to some observations. `plan` has the cost."""

    def __init__(self, tensors: Sequence[Tensor], over: Sequence[int], variable: int) -> None:
        self._tensors, self._over, self._variable = tensors, over, variable
        sizes = sizes_of(tensors)
        self.shape = tuple(sizes[o] for o in over)
        self.plan: Plan = plan_for(tensors, [*over, variable])

    def pieces(self) -> Iterator[tuple[tuple[slice, ...], Array]]:
        """Each piece's place in the grid, and its logarithms, with a last axis for the variable."""
        for place, piece in sweep(self._tensors, self._over, self._variable, self.plan):
            yield place, piece.logs()


def parts(tensors: Sequence[Tensor], linking: Collection[int]) -> list[list[Tensor]]:
    """The tensors in groups, such that no two groups share a linking axis."""
    holders: dict[int, list[int]] = {x: [] for x in linking}
    for at, tensor in enumerate(tensors):
        for x in holders.keys() & tensor.axes:
            holders[x].append(at)
    groups, seen = [], set()
    for start in range(len(tensors)):
        if start not in seen:
            seen.add(start)
            group = [start]
            for at in group:
                fresh = {other for x in tensors[at].axes for other in holders.pop(x, ())} - seen
                seen |= fresh
                group += sorted(fresh)
            groups.append([tensors[at] for at in group])
    return groups
