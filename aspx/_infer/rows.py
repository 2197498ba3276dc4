"""Inference on many rows of observations at once. The observed variables are those numbered below `width`."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np

from aspx._arrays import Array, slices
from aspx._clock import tick
from aspx._infer.contraction import SLICE_CELLS, Contraction, sizes_of
from aspx._infer.plans import make_plan
from aspx._infer.tensors import Tensor, multiply

# The axis along which the rows lie, and the length that plans assume it has.
_ROW, _USUAL_ROWS = -1, 32


class Cells:
    """Numbers the cells of some tensors' observed axes, so that one gather looks up all rows in them all."""

    def __init__(self, tensors: Sequence[Tensor], width: int) -> None:
        self.scopes = [[x for x in tensor.axes if x < width] for tensor in tensors]
        shape = len(tensors), max(map(len, self.scopes), default=0)
        self._columns, self._strides = np.zeros(shape, int), np.zeros(shape, int)
        for at, (tensor, scope) in enumerate(zip(tensors, self.scopes, strict=True)):
            lengths = [tensor.sizes[x] for x in scope]
            self._columns[at, : len(scope)] = scope
            self._strides[at, : len(scope)] = [math.prod(lengths[k + 1 :]) for k in range(len(scope))]

    def of(self, points: Array) -> Array:
        """A row for each tensor, and a column for each point."""
        cells = np.zeros((len(self.scopes), len(points)), int)
        for columns, strides in zip(self._columns.T, self._strides.T, strict=True):
            cells += points.T[columns] * strides[:, None]
        return cells


class RowContraction:
    """The product of some tensors at each row. `watched` tensors can be asked for their child's marginal."""

    def __init__(
        self, tensors: Sequence[Tensor], width: int, keep: Collection[int], watched: Collection[int] = ()
    ) -> None:
        places = [at for at, tensor in enumerate(tensors) if min(tensor.axes, default=width) < width]
        self._cells = Cells([tensors[at] for at in places], width)
        self._watched = {at: tensors[at] for at in watched}
        self._observed: dict[int, Tensor] = {}
        for at, scope in zip(places, self._cells.scopes, strict=True):
            hidden = [x for x in tensors[at].axes if x >= width]
            values = tensors[at].arranged(hidden + scope).values
            flat = np.ascontiguousarray(values.reshape(*values.shape[: len(hidden)], -1))
            self._observed[at] = Tensor((*hidden, _ROW), flat, tensors[at].floor)
        scopes = [self._observed.get(at, tensor).axes for at, tensor in enumerate(tensors)]
        self._keep = (_ROW, *keep)
        plan = make_plan(scopes, sizes_of(tensors) | {_ROW: _USUAL_ROWS}, self._keep, runs=10)
        self.work_per_row = plan.work / _USUAL_ROWS
        self._chunk = SLICE_CELLS // 4 * _USUAL_ROWS // max(plan.largest, _USUAL_ROWS * len(tensors))
        self._contraction = Contraction(tensors, self._keep, plan, {*places, *watched})

    def logs(self, points: Array) -> Iterator[tuple[slice, Array]]:
        """For each chunk of rows, the product's logarithm over the rows and the kept axes."""
        for part, evidence in self._chunks(points):
            yield part, self._contraction.result(evidence).arranged(self._keep).logs()

    def marginals(self, points: Array, children: Mapping[int, int]) -> Iterator[tuple[slice, int, Array]]:
        """For each chunk and each variable, which `children` maps to its tensor, its log joint."""
        for part, evidence in self._chunks(points):
            varying = self._watched | evidence
            around = self._contraction.surroundings(varying)
            for x, at in children.items():
                yield (
                    part,
                    x,
                    multiply(around[at], varying[at], frozenset((_ROW, x))).arranged((_ROW, x)).logs(),
                )

    def _chunks(self, points: Array) -> Iterator[tuple[slice, dict[int, Tensor]]]:
        for part in slices(len(points), self._chunk):
            tick()
            pairs = zip(self._observed.items(), self._cells.of(points[part]), strict=True)
            yield part, {at: Tensor(t.axes, t.values.take(cells, -1), t.floor) for (at, t), cells in pairs}
