"""Carries out plans: whole, in slices, or there and back."""

import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from aspx._arrays import slices
from aspx._clock import tick
from aspx._infer.plans import Plan, make_plan
from aspx._infer.tensors import ONE, Tensor, multiply

# Work is cut into slices whose tensors have about this many cells at most.
SLICE_CELLS = 1 << 21


def sizes_of(tensors: Iterable[Tensor]) -> dict[int, int]:
    return {axis: size for tensor in tensors for axis, size in tensor.sizes.items()}


def plan_for(tensors: Sequence[Tensor], keep: Collection[int], runs: int = 1) -> Plan:
    return make_plan([tensor.axes for tensor in tensors], sizes_of(tensors), keep, runs)


class Contraction:
    """A plan that is run many times, on new tensors in the `varying` places. The rest is done once."""

    def __init__(
        self, tensors: Sequence[Tensor], keep: Collection[int], plan: Plan, varying: Collection[int] = ()
    ) -> None:
        self._keep = frozenset(keep)
        self._root = len(tensors) + len(plan.steps) - 1
        self._fixed = {at: tensor for at, tensor in enumerate(tensors) if at not in varying}
        self._steps = []
        for number, step in enumerate(plan.steps, start=len(tensors)):
            if step.first in self._fixed and step.second in self._fixed:
                tick()
                self._fixed[number] = multiply(
                    self._fixed.pop(step.first), self._fixed.pop(step.second), step.keep
                )
            else:
                self._steps.append((number, *step))

    def result(self, varying: Mapping[int, Tensor]) -> Tensor:
        held = {**self._fixed, **varying}
        for number, first, second, keep in self._steps:
            held[number] = multiply(held.pop(first), held.pop(second), keep)
        return self._summed(held[self._root])

    def surroundings(self, varying: Mapping[int, Tensor]) -> dict[int, Tensor]:
        """For each varying tensor, the product of all the others, over its own axes and the kept ones."""
        held = {**self._fixed, **varying}
        for number, first, second, keep in self._steps:
            held[number] = multiply(held[first], held[second], keep)
        around = {self._root: ONE}
        for number, first, second, _ in reversed(self._steps):
            outer = around.pop(number)
            for own, other in ((first, second), (second, first)):
                if own not in self._fixed:
                    around[own] = multiply(outer, held[other], self._keep.union(held[own].axes))
            del held[first], held[second]
        return around

    def _summed(self, tensor: Tensor) -> Tensor:
        return tensor if self._keep.issuperset(tensor.axes) else multiply(tensor, ONE, self._keep)


def sweep(
    tensors: Sequence[Tensor], over: Sequence[int], last: int, plan: Plan
) -> Iterator[tuple[tuple[slice, ...], Tensor]]:
    """The product over these axes and then `last`, in pieces that fit in memory, each with its place."""
    sizes = sizes_of(tensors)
    lengths = _slice_lengths(plan, sizes, over)
    cut = [axis for axis in over if lengths[axis] < sizes[axis]]
    varying = [at for at, tensor in enumerate(tensors) if not set(cut).isdisjoint(tensor.axes)]
    contraction = Contraction(tensors, [*over, last], plan, varying)
    for parts in itertools.product(*(slices(sizes[axis], lengths[axis]) for axis in cut)):
        tick()
        choices = dict(zip(cut, parts, strict=True))
        piece = contraction.result({at: tensors[at].narrowed(choices) for at in varying})
        yield tuple(choices.get(axis, slice(None)) for axis in over), piece.arranged([*over, last])


def _slice_lengths(plan: Plan, sizes: Mapping[int, int], over: Sequence[int]) -> dict[int, int]:
    """Halve whichever axis most of the oversized cells lie along, until none is left."""
    lengths = dict(sizes)
    while True:
        excess = dict.fromkeys(over, 0)
        for step in plan.steps:
            if (cells := math.prod(lengths[axis] for axis in step.keep)) > SLICE_CELLS:
                for axis in step.keep & excess.keys():
                    excess[axis] += cells * (lengths[axis] > 1)
        if not any(excess.values()):
            return lengths
        axis = max(excess, key=excess.__getitem__)
        lengths[axis] = (lengths[axis] + 1) // 2
