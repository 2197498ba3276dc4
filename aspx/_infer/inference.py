"""A Bayesian network in which some variables are observed."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from aspx._arrays import Array
from aspx._cached import Cached
from aspx._infer.contraction import sizes_of
from aspx._infer.elimination import TooDense
from aspx._infer.joint import Joint
from aspx._infer.rows import RowContraction
from aspx._infer.tensors import Tensor


class Inference(Cached):
    """`tables[x]` has an axis for each parent of x and then for x. The first `width` variables are observed.

    A question reads only the ancestors of the variables in it. The others would sum to one, but for the
    rounding in published tables, which so cannot reach an answer.
    """

    def __init__(self, tables: Sequence[Tensor], width: int) -> None:
        self.tables, self.width = tuple(tables), width
        self.sizes = tuple(table.values.shape[-1] for table in tables)

    def ancestors(self, variables: Iterable[int]) -> list[int]:
        """These variables too."""
        found, waiting = set(), list(variables)
        while waiting:
            if (x := waiting.pop()) not in found:
                found.add(x)
                waiting += self.tables[x].axes[:-1]
        return sorted(found)

    def joint(self, variable: int) -> Joint:
        if variable not in self._joints:
            tables = [self.tables[x] for x in self.ancestors([*range(self.width), variable])]
            self._joints[variable] = Joint(tables, self.sizes[: self.width], variable)
        return self._joints[variable]

    def marginals(self, points: Array, variables: tuple[int, ...]) -> Iterator[tuple[slice, int, Array]]:
        """What `joint(x).logs` gives, for many variables in one pass there and back, by chunks of rows."""
        for contraction, children in self._passes(variables):
            if contraction is None:
                yield from ((slice(None), x, self.joint(x).logs(points)) for x in children)
            else:
                yield from contraction.marginals(points, children)

    def work_per_row(self, variables: tuple[int, ...]) -> float:
        return sum(
            sum(self.joint(x).work_per_row for x in children) if rows is None else 4 * rows.work_per_row
            for rows, children in self._passes(variables)
        )

    @cached_property
    def rounded(self) -> set[int]:
        """The variables whose probabilities do not sum to one."""
        sums = (np.logaddexp.reduce(table.logs(), axis=-1) for table in self.tables)
        return {x for x, own in enumerate(sums) if np.abs(own).max() > 1e-13}

    def _passes(self, variables: tuple[int, ...]) -> list[tuple[RowContraction | None, dict[int, int]]]:
        """Variables share a pass if they have the same rounded tables among their ancestors."""
        if variables not in self._shared:
            spare = self.rounded.difference(self.ancestors(range(self.width)))
            groups: dict[frozenset[int], list[int]] = {}
            for x in variables:
                groups.setdefault(frozenset(spare and spare.intersection(self.ancestors([x]))), []).append(x)
            self._shared[variables] = [self._pass(group) for group in groups.values()]
        return self._shared[variables]

    def _pass(self, variables: list[int]) -> tuple[RowContraction | None, dict[int, int]]:
        members = self.ancestors([*range(self.width), *variables])
        children = {x: members.index(x) for x in variables}
        constants = {x: 0 for x, size in sizes_of(self.tables).items() if size == 1}
        tables = [self.tables[x].narrowed(constants) for x in members]
        try:
            rows = RowContraction(tables, self.width, (), children.values()) if len(variables) > 1 else None
        except TooDense:  # each variable alone may need far less
            rows = None
        return rows, children

    @cached_property
    def _joints(self) -> dict[int, Joint]:
        return {}

    @cached_property
    def _shared(self) -> dict[tuple[int, ...], list[tuple[RowContraction | None, dict[int, int]]]]:
        return {}
