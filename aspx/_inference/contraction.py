"""Carries out plans: whole, in slices, there and back, or on many rows of observations at once.

To *contract* tensors is to multiply them and sum out the axes that are not kept. A tensor's *environment* is
the contraction of all the others. One pass up the plan's tree and one back down give every environment, as
reverse-mode differentiation gives every derivative.
"""

import heapq
import itertools
import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np

from aspx._arrays import Array, slices
from aspx._clock import tick
from aspx._inference.plans import WORK_PER_STEP, Plan, make_plan
from aspx._inference.tensors import ONE, Tensor, multiply
from aspx._tuning import TUNING

# The axis along which rows of observations lie, and the length that plans assume it has.
_ROW, _USUAL_ROWS = -1, 32


def sizes_of(tensors: Iterable[Tensor]) -> dict[int, int]:
    """Map each axis of these tensors to its length."""
    return {axis: size for tensor in tensors for axis, size in tensor.sizes.items()}


def plan_for(tensors: Sequence[Tensor], keep: Collection[int], runs: int = 1) -> Plan:
    """Plan the contraction of these tensors to the axes in `keep`, to be run about `runs` times."""
    return make_plan([tensor.axes for tensor in tensors], sizes_of(tensors), keep, runs)


def log_marginal(environment: Tensor, tensor: Tensor, axes: Sequence[int]) -> Array:
    """Multiply a tensor by its environment, and give the logarithms over just these axes, in order."""
    return multiply(environment, tensor, frozenset(axes)).arranged(axes).logs()


class Contraction:
    """A plan that is run many times, on new tensors at the `varying` positions. The rest is done once."""

    def __init__(
        self, tensors: Sequence[Tensor], keep: Collection[int], plan: Plan, varying: Collection[int] = ()
    ) -> None:
        self._keep = frozenset(keep)
        self._root = len(tensors) + len(plan.steps) - 1
        self._fixed = {at: tensor for at, tensor in enumerate(tensors) if at not in varying}
        self._steps = []
        for number, (first, second, axes) in enumerate(plan.steps, start=len(tensors)):
            if first in self._fixed and second in self._fixed:
                tick()
                self._fixed[number] = multiply(self._fixed.pop(first), self._fixed.pop(second), axes)
            else:
                self._steps.append((number, first, second, axes))

    def result(self, varying: Mapping[int, Tensor]) -> Tensor:
        """Contract the tensors, with these at the varying positions."""
        held = {**self._fixed, **varying}
        for number, first, second, keep in self._steps:
            held[number] = multiply(held.pop(first), held.pop(second), keep)
        product = held[self._root]
        return product if self._keep.issuperset(product.axes) else multiply(product, ONE, self._keep)

    def environments(self, varying: Mapping[int, Tensor]) -> dict[int, Tensor]:
        """Find for each varying tensor the product of all the others, over its axes and the kept ones."""
        held = {**self._fixed, **varying}
        for number, first, second, keep in self._steps:
            held[number] = multiply(held[first], held[second], keep)
        # On the way back, a factor's environment is that of its product, times the other factor.
        around = {self._root: ONE}
        for number, first, second, _ in reversed(self._steps):
            outer = around.pop(number)
            for one, other in ((first, second), (second, first)):
                if one not in self._fixed:
                    around[one] = multiply(outer, held[other], self._keep.union(held[one].axes))
            del held[first], held[second]
        return around


class Grid:
    """A variable's joint probabilities at every assignment to the axes `over`. `plan` has the cost."""

    def __init__(
        self, tensors: Sequence[Tensor], over: Sequence[int], variable: int, plan: Plan | None = None
    ) -> None:
        self._tensors = tensors
        self._over = over
        self._keep = [*over, variable]
        self._sizes = sizes_of(tensors)
        self.shape = tuple(self._sizes[axis] for axis in over)
        self.plan = plan or plan_for(tensors, self._keep)

    def tensors(self) -> Iterator[tuple[tuple[slice, ...], Tensor]]:
        """Yield the grid in pieces that fit in memory, each after the slices that say where it lies.

        A piece has a last axis for the variable.
        """
        tensors, sizes = self._tensors, self._sizes
        lengths = _slice_lengths(self.plan, sizes, self._over)
        cut = [axis for axis in self._over if lengths[axis] < sizes[axis]]
        varying = [at for at, tensor in enumerate(tensors) if not set(cut).isdisjoint(tensor.axes)]
        contraction = Contraction(tensors, self._keep, self.plan, varying)
        share = math.prod(lengths[axis] / sizes[axis] for axis in cut)
        for parts in itertools.product(*(slices(sizes[axis], lengths[axis]) for axis in cut)):
            tick(1 + share * self.plan.work / WORK_PER_STEP)
            choices = dict(zip(cut, parts, strict=True))
            piece = contraction.result({at: tensors[at].narrowed(choices) for at in varying})
            region = tuple(choices.get(axis, slice(None)) for axis in self._over)
            yield region, piece.arranged(self._keep)

    def pieces(self) -> Iterator[tuple[tuple[slice, ...], Array]]:
        """Yield what `tensors` does, as logarithms."""
        return ((region, piece.logs()) for region, piece in self.tensors())


def _slice_lengths(plan: Plan, sizes: Mapping[int, int], over: Sequence[int]) -> dict[int, int]:
    """Choose how long a slice of each axis is, so that steps stay within `slice_cells` where they can.

    Whichever axis of `over` most of the oversized cells lie along is halved, until none is left to halve.
    """
    lengths = dict(sizes)
    while True:
        excess = dict.fromkeys(over, 0)
        for step in plan.steps:
            cells = math.prod(lengths[axis] for axis in step.keep)
            if cells > TUNING.slice_cells:
                for axis in step.keep & excess.keys():
                    if lengths[axis] > 1:
                        excess[axis] += cells
        if not any(excess.values()):
            return lengths
        axis = max(excess, key=excess.__getitem__)
        lengths[axis] = (lengths[axis] + 1) // 2


class Cells:
    """A numbering of the cells of some tensors' observed axes, which are those below `width`.

    With it, one gather looks up all rows in all the tensors.
    """

    def __init__(self, tensors: Sequence[Tensor], width: int) -> None:
        self.scopes = [[x for x in tensor.axes if x < width] for tensor in tensors]
        shape = len(tensors), max(map(len, self.scopes), default=0)
        self._columns, self._strides = np.zeros(shape, int), np.zeros(shape, int)
        for at, (tensor, scope) in enumerate(zip(tensors, self.scopes, strict=True)):
            lengths = [tensor.sizes[x] for x in scope]
            self._columns[at, : len(scope)] = scope
            self._strides[at, : len(scope)] = [math.prod(lengths[k + 1 :]) for k in range(len(scope))]

    def of(self, points: Array) -> Array:
        """Find the cell that each point falls in, with a row for each tensor and a column for each point."""
        return np.asarray(np.einsum("tap,ta->tp", points.T[self._columns], self._strides))


def absorbed(tensors: Sequence[Tensor], width: int, keep: Collection[int], most_cells: int) -> list[Tensor]:
    """Multiply tensors into their neighbours ahead of time, so that a row's inference takes fewer steps.

    The first `width` axes are observed, and the others hidden. A tensor's host must have each of its hidden
    axes that is to be kept or that another tensor has, so no host gains one. A hidden axis that only the two
    have is summed out. Those with the fewest hidden cells go first, and no product has over `most_cells`.
    """
    sizes = sizes_of(tensors)
    held = dict(enumerate(tensors))
    # The tensors that have each hidden axis.
    holders: dict[int, set[int]] = {x: set() for x in sizes if x >= width}
    for number, tensor in held.items():
        for x in holders.keys() & tensor.axes:
            holders[x].add(number)

    def cells(axes: Iterable[int]) -> int:
        return math.prod(sizes[x] for x in axes)

    def hidden_cells(number: int) -> int:
        return cells(holders.keys() & held[number].axes)

    waiting = sorted((hidden_cells(number), number) for number in held)
    while waiting:
        _, number = heapq.heappop(waiting)
        if number not in held:
            continue
        tensor = held[number]
        hidden = holders.keys() & tensor.axes
        shared = [holders[x] for x in hidden if x in keep or len(holders[x]) > 1]
        hosts = set.intersection(*shared) - {number} if shared else set()
        for host in sorted(hosts, key=lambda host: (hidden_cells(host), host)):
            axes = {*tensor.axes, *held[host].axes}
            summed = {x for x in holders.keys() & axes if x not in keep and holders[x] <= {number, host}}
            if cells(axes - summed) > most_cells:
                continue
            tick()
            held[host] = multiply(held.pop(number), held[host], frozenset(axes - summed))
            for x in hidden:
                holders[x].remove(number)
            heapq.heappush(waiting, (hidden_cells(host), host))
            break
    return list(held.values())


class RowContraction:
    """The product of some tensors at each row of observations, which are the first `width` axes.

    A tensor's observed axes are replaced by one axis along the rows, so one contraction serves many rows.
    `watched` tensors can be asked for their child's marginal.
    """

    def __init__(
        self, tensors: Sequence[Tensor], width: int, keep: Collection[int], watched: Collection[int] = ()
    ) -> None:
        self._tensors = tensors
        self._watched = {at: tensors[at] for at in watched}
        positions = [at for at, tensor in enumerate(tensors) if min(tensor.axes, default=width) < width]
        self._cells = Cells([tensors[at] for at in positions], width)
        uses = Counter(x for scope in self._cells.scopes for x in scope)
        # The tensors that have an observed axis, by position.
        self._observed: dict[int, Tensor] = {}
        # Each observation that is in just one tensor, with that tensor's position.
        self._alone: dict[int, int] = {}
        for at, scope in zip(positions, self._cells.scopes, strict=True):
            self._observed[at] = _flattened(tensors[at], scope, width)
            self._alone |= {x: at for x in scope if uses[x] == 1}
        scopes = [self._observed.get(at, tensor).axes for at, tensor in enumerate(tensors)]
        self._keep = (_ROW, *keep)
        plan = make_plan(scopes, sizes_of(tensors) | {_ROW: _USUAL_ROWS}, self._keep, runs=10)
        self.work_per_row = plan.work / _USUAL_ROWS
        self._chunk = TUNING.slice_cells // 4 * _USUAL_ROWS // max(plan.largest, _USUAL_ROWS * len(tensors))
        self._contraction = Contraction(tensors, self._keep, plan, {*positions, *watched})

    def logs(self, points: Array) -> Iterator[tuple[slice, Array]]:
        """Yield each chunk of rows, with the product's logarithm over those rows and the kept axes."""
        for part, evidence in self._chunks(points):
            yield part, self._contraction.result(evidence).arranged(self._keep).logs()

    def logs_around(self, point: Array) -> dict[int, Array]:
        """Find the product's logarithm at the points that differ from this one in one observation.

        Each observation that is in just one tensor gets an array over its values and the kept axes. One pass
        there and back serves them all.
        """
        ((_, evidence),) = self._chunks(point[None])
        around = self._contraction.environments(self._watched | evidence)
        found = {}
        for o, at in self._alone.items():
            others = {x: int(point[x]) for x in self._tensors[at].axes if x != o and x < len(point)}
            environment = around[at].narrowed({_ROW: 0})
            found[o] = log_marginal(environment, self._tensors[at].narrowed(others), (o, *self._keep[1:]))
        return found

    def marginals(self, points: Array, children: Mapping[int, int]) -> Iterator[tuple[slice, int, Array]]:
        """Yield each chunk of rows with each variable, and the log joint of those rows and its values.

        `children` maps each variable to the position of its tensor, which must be watched.
        """
        for part, evidence in self._chunks(points):
            varying = self._watched | evidence
            around = self._contraction.environments(varying)
            for x, at in children.items():
                yield part, x, log_marginal(around[at], varying[at], (_ROW, x))

    def _chunks(self, points: Array) -> Iterator[tuple[slice, dict[int, Tensor]]]:
        """Yield the rows in chunks, each as its slice and the observed tensors' entries at those rows."""
        for part in slices(len(points), self._chunk):
            rows = points[part]
            tick(1 + len(rows) * self.work_per_row / WORK_PER_STEP)
            evidence = {}
            for (at, tensor), cells in zip(self._observed.items(), self._cells.of(rows), strict=True):
                evidence[at] = Tensor(tensor.axes, tensor.values.take(cells, -1), tensor.floor)
            yield part, evidence


def _flattened(tensor: Tensor, observed: list[int], width: int) -> Tensor:
    """Merge a tensor's observed axes into one last axis, whose cells are numbered as `Cells` does."""
    hidden = [x for x in tensor.axes if x >= width]
    values = tensor.arranged(hidden + observed).values
    flat = np.ascontiguousarray(values.reshape(*values.shape[: len(hidden)], -1))
    return Tensor((*hidden, _ROW), flat, tensor.floor)
