"""A Bayesian network in which some variables are observed, and what it says of each of the others."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from aspx._arrays import Array, slices
from aspx._clock import tick
from aspx._inference.contraction import Cells, Contraction, Grid, RowContraction, absorbed, plan_for, sizes_of
from aspx._inference.plans import WORK_PER_SECOND, TooDense
from aspx._inference.tensors import Tensor, log
from aspx._lazy import Cached
from aspx._tuning import TUNING

_WORTH_A_PASS = WORK_PER_SECOND / 50

# One contraction for some variables, or None if each goes alone; and the position of each one's table in it.
_Pass: TypeAlias = tuple[RowContraction | None, dict[int, int]]


class Inference(Cached):
    """A Bayesian network on numbered variables, of which the first `width` are observed.

    `tables[x]` has an axis for each parent of x and then for x.

    A question reads only the ancestors of the variables in it. The others would sum to one, but for the
    rounding in published tables, which so cannot reach an answer. The `weighed` variables' tables have a
    likelihood in them, so they are in every question.
    """

    def __init__(self, tables: Sequence[Tensor], width: int, weighed: Sequence[int] = ()) -> None:
        self.tables = tuple(tables)
        self.width = width
        self.weighed = weighed
        self.sizes = tuple(table.values.shape[-1] for table in tables)

    def having(self, tables: Sequence[Tensor], width: int = 0) -> "Inference":
        """Make a network with these tables, for the same variables and any more."""
        return Inference(tables, width, self.weighed)

    def weighing(self, likelihoods: Mapping[int, Array]) -> "Inference":
        """Make a network with Pearl's virtual evidence on these variables."""
        tables = list(self.tables)
        for x, weights in likelihoods.items():
            tables[x] = Tensor.of_logs(tables[x].axes, tables[x].logs() + log(weights / weights.max()))
        return Inference(tables, self.width, [*self.weighed, *likelihoods])

    def ancestors(self, variables: Iterable[int]) -> list[int]:
        """List these variables, the weighed ones, and the ancestors of both, in order of number."""
        found = set()
        waiting = [*variables, *self.weighed]
        while waiting:
            x = waiting.pop()
            if x not in found:
                found.add(x)
                waiting += self.tables[x].axes[:-1]
        return sorted(found)

    def joint(self, variable: int) -> "Joint":
        """Give the joint distribution of the observations and a variable, which is cached."""
        if variable not in self._joints:
            tables = [self.tables[x] for x in self.ancestors([*range(self.width), variable])]
            self._joints[variable] = Joint(tables, self.sizes[: self.width], variable)
        return self._joints[variable]

    def marginals(self, points: Array, variables: tuple[int, ...]) -> Iterator[tuple[slice, int, Array]]:
        """Yield what `joint(x).logs` gives for each variable x, as a slice of rows, x and the logarithms.

        Variables share one pass there and back where they can.
        """
        for contraction, children in self._passes(variables):
            if contraction is None:
                yield from ((slice(None), x, self.joint(x).logs(points)) for x in children)
            else:
                yield from contraction.marginals(points, children)

    def work_per_row(self, variables: tuple[int, ...]) -> float:
        """Estimate the multiplications that `marginals` takes for each row."""
        return sum(self._pass_work(*shared) for shared in self._passes(variables))

    def _pass_work(self, contraction: RowContraction | None, children: Iterable[int]) -> float:
        if contraction is None:
            return sum(self.joint(x).work_per_row for x in children)
        return 4 * contraction.work_per_row

    @cached_property
    def rounded(self) -> set[int]:
        """The variables whose probabilities do not sum to one."""
        sums = (np.logaddexp.reduce(table.logs(), axis=-1) for table in self.tables)
        return {x for x, logs in enumerate(sums) if np.abs(logs).max() > 1e-13}

    def sharing_a_pass(self, needed: Iterable[int], variables: Iterable[int]) -> list[list[int]]:
        """Group the variables that add the same rounded tables to the ancestors of the `needed` ones.

        A group can share a pass, since what one member adds cannot change the answer for another.
        """
        spare = self.rounded.difference(self.ancestors(needed))
        groups: dict[frozenset[int], list[int]] = {}
        for x in variables:
            added = spare.intersection(self.ancestors([x])) if spare else set()
            groups.setdefault(frozenset(added), []).append(x)
        return list(groups.values())

    def _passes(self, variables: tuple[int, ...]) -> list[_Pass]:
        """Plan a pass for each group of these variables that can share one. The plans are cached."""
        if variables not in self._shared:
            self._shared[variables] = list(map(self._pass, self.sharing_a_pass(range(self.width), variables)))
        return self._shared[variables]

    def _pass(self, variables: list[int]) -> _Pass:
        """Plan one contraction for the marginals of these variables, unless each is better alone."""
        members = self.ancestors([*range(self.width), *variables])
        children = {x: members.index(x) for x in variables}
        constants = {x: 0 for x, size in sizes_of(self.tables).items() if size == 1}
        tables = [self.tables[x].narrowed(constants) for x in members]
        if len(variables) <= 1:
            return None, children
        try:
            return RowContraction(tables, self.width, (), children.values()), children
        except TooDense:  # each variable alone may need far less
            return None, children

    @cached_property
    def _joints(self) -> dict[int, "Joint"]:
        return {}

    @cached_property
    def _shared(self) -> dict[tuple[int, ...], list[_Pass]]:
        return {}


class Joint(Cached):
    """The probability of each value of `variable` and a point, but for a factor that all the values share.

    It is zero exactly where the true one is. `sizes` are those of the observed variables, which come first.
    Given them and `variable`, the other variables fall into independent *parts*. The `small` parts are
    tables over some observations and `variable`, and the `large` ones stay as the tensors they were.
    """

    def __init__(self, tensors: Sequence[Tensor], sizes: Sequence[int], variable: int) -> None:
        self.sizes = tuple(sizes)
        self.width = len(sizes)
        self.variable = variable
        lengths = sizes_of(tensors)
        self.classes = lengths[variable]
        constants = {x: 0 for x, size in lengths.items() if size == 1 and x != variable}
        self.can_be_zero = any(map(self._rules_out, tensors))
        self._parts: list[list[Tensor]] = []
        self.large: list[Tensor] = []
        for part in self._independent(tensors):
            if any(variable in tensor.axes or self._rules_out(tensor) for tensor in part):
                part = [tensor.narrowed(constants) for tensor in part]
                cells = math.prod(size for x, size in sizes_of(part).items() if x < self.width)
                if len(part) == 1 or cells <= TUNING.tabulated_cells:
                    self._parts.append(part)
                else:
                    self.large += part

    def _independent(self, tensors: Sequence[Tensor]) -> list[list[Tensor]]:
        """Split tensors into parts that share no hidden variable other than `variable`."""
        return parts(tensors, [x for x in sizes_of(tensors) if x >= self.width and x != self.variable])

    def _rules_out(self, tensor: Tensor) -> bool:
        """Say whether a tensor has zeros that could make a point impossible.

        A tensor's last axis is its child. If that is hidden, only a row of zeros can rule a point out.
        """
        zeros = np.isneginf(tensor.logs())
        if tensor.axes[-1] < self.width:
            return bool(zeros.any())
        return bool(zeros.all(axis=-1).any())

    @cached_property
    def small(self) -> list[Tensor]:
        """The table of each small part, with its hidden variables summed out.

        Each has the axes of its observations and then `variable`, of length 1 if that plays no part.
        """
        tables = []
        for part in self._parts:
            keep = [*sorted(x for x in sizes_of(part) if x < self.width), self.variable]
            contraction = Contraction(part, keep, plan_for(part, keep))
            tables.append(contraction.result({}).arranged(keep))
        return tables

    @cached_property
    def informative(self) -> list[Tensor]:
        """The tensors of those large parts that hold the variable. The others only rule points out."""
        groups = self._independent(self.large)
        return [tensor for part in groups if self.variable in sizes_of(part) for tensor in part]

    @cached_property
    def relevant(self) -> list[int]:
        """The observations that bear on the variable, or on which values of another are possible."""
        linked = [self.large, *(part for part in self._parts if len(sizes_of(part)) > 1)]
        return sorted({x for part in linked for x in sizes_of(part) if x < self.width})

    @cached_property
    def inert(self) -> dict[int, Array]:
        """The possible codes of each observation that is not `relevant`."""
        relevant = set(self.relevant)
        codes = {o: np.arange(size) for o, size in enumerate(self.sizes) if o not in relevant}
        for tensor in (t for part in self._parts for t in part if len(t.axes) == 1):
            o = tensor.axes[0]
            if o in codes:
                codes[o] = np.intersect1d(codes[o], np.flatnonzero(tensor.logs() > -np.inf))
        return codes

    @property
    def naive(self) -> bool:
        """Whether the observations are independent, given the variable."""
        return not self.large and all(sum(x < self.width for x in sizes_of(p)) <= 1 for p in self._parts)

    def check_width(self) -> None:
        """Refuse a network that is too dense, before anything is worked out."""
        point = dict.fromkeys(range(self.width), 0)
        contracted = [part for part in self._parts if len(part) > 1]
        if self.large:
            contracted.append(self.large)
        for part in contracted:
            plan_for([tensor.narrowed(point) for tensor in part], [self.variable], runs=0)

    @property
    def work_per_row(self) -> float:
        """About how many multiplications `logs` takes for each point."""
        return 100 * len(self._parts) * self.classes + (self._rows.work_per_row if self.large else 0)

    def logs(self, points: Array) -> Array:
        """Compute the log-probabilities, with a row for each point and a column for each value."""
        cells, starts, table = self._lookup
        logs = np.empty((len(points), self.classes))
        for part in slices(len(points), (1 << 18) // (len(starts) * self.classes + 1)):
            tick()
            logs[part] = table.take(cells.of(points[part]) + starts[:, None], axis=0).sum(axis=0)
        return logs + self._large_logs(points) if self.large else logs

    def _large_logs(self, points: Array) -> Array:
        """Compute what the large parts add to `logs`.

        Points that are each one change from the same point, as a search's often are, share one pass.
        """
        logs = np.empty((len(points), self.classes))
        pending = np.ones(len(points), bool)
        if 4 < len(points) <= sum(self.sizes) + 1 and len(points) * self._rows.work_per_row > _WORTH_A_PASS:
            for row, found in self._logs_near_centre(points):
                logs[row] = found
                pending[row] = False
        rest = np.flatnonzero(pending)
        for part, found in self._rows.logs(points[rest]):
            logs[rest[part]] = found
        return logs

    def _logs_near_centre(self, points: Array) -> Iterator[tuple[int, Array]]:
        """Yield the rows that one pass around the median point answers, each with its large parts' logs.

        The pass is made only if most points are within one change of the median.
        """
        centre = np.median(points, axis=0).astype(int)
        changes = points != centre
        near = np.flatnonzero(changes.sum(axis=1) <= 1)
        if 2 * len(near) <= len(points):
            return
        around = self._rows.logs_around(centre)
        if not around:
            return
        for row in near.tolist():
            # The centre itself can be read from any observation's array.
            changed = int(changes[row].argmax()) if changes[row].any() else min(around)
            if changed in around:
                yield row, around[changed][points[row, changed]]

    def plan_grid(self, codes: Mapping[int, Any]) -> Grid:
        """Plan the grid of every point in which the `relevant` observations have these codes, or else any."""
        tensors = [t for part in self._parts for t in part if len(t.axes) != 1 or t.axes[0] not in self.inert]
        return Grid([t.narrowed(codes) for t in tensors + self.large], self.relevant, self.variable)

    @cached_property
    def _lookup(self) -> tuple[Cells, Array, Array]:
        """The small tables as one: the numbering of cells, the row where each starts, and the logarithms."""
        tables = [tensor.logs().reshape(-1, tensor.values.shape[-1]) for tensor in self.small]
        tables = [np.broadcast_to(table, (len(table), self.classes)) for table in tables]
        starts = np.cumsum([0, *map(len, tables)])[:-1]
        return Cells(self.small, self.width), starts, np.concatenate([*tables, np.empty((0, self.classes))])

    @cached_property
    def _rows(self) -> RowContraction:
        """The contraction of the large parts."""
        tensors = absorbed(self.large, self.width, [self.variable], TUNING.tabulated_cells)
        return RowContraction(tensors, self.width, [self.variable])


def parts(tensors: Sequence[Tensor], linking: Collection[int]) -> list[list[Tensor]]:
    """Split the tensors into connected components, such that no two share a `linking` axis."""
    tensors_with: dict[int, list[int]] = {x: [] for x in linking}
    for at, tensor in enumerate(tensors):
        for x in tensors_with.keys() & tensor.axes:
            tensors_with[x].append(at)
    groups = []
    seen = set()
    for start in range(len(tensors)):
        if start not in seen:
            seen.add(start)
            group = [start]
            for at in group:  # a breadth-first search: the group grows as it is read
                fresh = {other for x in tensors[at].axes for other in tensors_with.pop(x, ())} - seen
                seen |= fresh
                group += sorted(fresh)
            groups.append([tensors[at] for at in group])
    return groups
