"""Tables of non-negative numbers with named axes, whose products cannot underflow.

A product is computed as a stack of matrix products. Each tensor carries a lower bound on its positive
entries, and a product that might be too small for a float is computed in logarithms instead.
"""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from aspx._arrays import Array
from aspx._tuning import TUNING

Axes: TypeAlias = tuple[int, ...]

# Up to this many multiplications apiece, a stack of matrix products is quicker without BLAS.
_TINY = 128


def log(values: Array) -> Array:
    """Take logarithms, with no warning for a zero."""
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(values))


class Tensor:
    """A table of non-negative numbers, whose axes are named by the numbers of variables.

    `floor` is at most the logarithm of the least positive entry. If it is None, `values` are logarithms. So a
    zero is always a true zero, and a rare case never passes for an impossible one.
    """

    __slots__ = ("axes", "floor", "values")

    def __init__(self, axes: Axes, values: Array, floor: float | None) -> None:
        self.axes, self.values, self.floor = axes, values, floor

    @classmethod
    def of(cls, axes: Sequence[int], values: Array) -> "Tensor":
        """Make a tensor from plain numbers."""
        return cls(tuple(axes), values, _floor(values))

    @classmethod
    def of_logs(cls, axes: Sequence[int], logs: Array) -> "Tensor":
        """Make a tensor from logarithms. It holds plain numbers unless some are too small for that."""
        floor = float(logs.min(where=logs > -np.inf, initial=0))
        if floor < TUNING.least_log:
            return cls(tuple(axes), logs, None)
        return cls(tuple(axes), np.exp(logs), floor)

    @property
    def sizes(self) -> dict[int, int]:
        return dict(zip(self.axes, self.values.shape, strict=True))

    def logs(self) -> Array:
        return self.values if self.floor is None else log(self.values)

    def arranged(self, axes: Sequence[int]) -> "Tensor":
        """Give the tensor with these axes, in this order. Those that it lacks get the length 1."""
        sizes = self.sizes
        values = self.values.transpose([self.axes.index(axis) for axis in axes if axis in sizes])
        return Tensor(tuple(axes), values.reshape([sizes.get(axis, 1) for axis in axes]), self.floor)

    def renamed(self, numbers: Mapping[int, int]) -> "Tensor":
        """Give the tensor with new numbers for some of its axes."""
        return Tensor(tuple(numbers.get(axis, axis) for axis in self.axes), self.values, self.floor)

    def narrowed(self, choices: Mapping[int, Any]) -> "Tensor":
        """Cut each chosen axis down to a code, which removes the axis, or to a slice or an array of codes."""
        if choices.keys().isdisjoint(self.axes):
            return self
        axes = list(self.axes)
        values = self.values
        for at in reversed(range(len(axes))):
            choice = choices.get(axes[at])
            if choice is not None:
                values = np.asarray(values[(*[slice(None)] * at, choice)])
                if isinstance(choice, int):
                    del axes[at]
        return Tensor(tuple(axes), values, self.floor)


ONE = Tensor((), np.ones(()), 0.0)


def _floor(values: Array) -> float:
    """Find the logarithm of the least positive entry, or a lower bound on it if some entries are zero."""
    least = values.min()
    return math.log(least if least > 0 else values.min(where=values > 0, initial=1))


def multiply(a: Tensor, b: Tensor, keep: frozenset[int]) -> Tensor:
    """Multiply two tensors, and sum over every axis that is not in `keep`."""
    if a.values.size > b.values.size:
        a, b = b, a
    recipe = _recipe(a.axes, a.values.shape, b.axes, b.values.shape, keep)
    if a.floor is not None and b.floor is not None and a.floor + b.floor < TUNING.least_log:
        # Bounds grow loose over many products, so tighten them before resorting to logarithms.
        a.floor, b.floor = _floor(a.values), _floor(b.values)
    if a.floor is None or b.floor is None or a.floor + b.floor < TUNING.least_log:
        x = recipe.left.apply(a.logs(), np.logaddexp)
        y = recipe.right.apply(b.logs(), np.logaddexp)
        return Tensor(recipe.axes, _log_product(x, y, recipe.stack_last).reshape(recipe.shape), None)
    x = recipe.left.apply(a.values, np.add)
    y = recipe.right.apply(b.values, np.add)
    if recipe.stack_last:
        product = x * y if x.shape[1] == 1 else np.einsum("mks,kns->mns", x, y)
    else:
        product = x * y if x.shape[2] == 1 else x @ y
    return Tensor(recipe.axes, product.reshape(recipe.shape), a.floor + b.floor)


def _log_product(x: Array, y: Array, stack_last: bool) -> Array:
    """Multiply two stacks of matrices that hold logarithms, and give logarithms."""
    if stack_last:
        terms = (x[:, k, None] + y[k] for k in range(len(y)))
    else:
        terms = (x[:, :, k, None] + y[:, None, k] for k in range(y.shape[1]))
    return np.asarray(functools.reduce(np.logaddexp, terms))


class _Layout(NamedTuple):
    """How to make a stack of matrices of a tensor."""

    summed: Axes
    order: Axes
    shape: tuple[int, ...]

    def apply(self, values: Array, add: np.ufunc) -> Array:
        """Sum out the `summed` axes with `add`, and arrange the rest as a stack of matrices."""
        if self.summed:
            values = add.reduce(values, axis=self.summed)
        return values.transpose(self.order).reshape(self.shape)


class _Recipe(NamedTuple):
    """How to multiply two tensors as stacks of matrices, and the axes and shape of the result."""

    left: _Layout
    right: _Layout
    stack_last: bool
    axes: Axes
    shape: tuple[int, ...]


@functools.lru_cache(maxsize=1 << 13)
def _recipe(a: Axes, a_shape: Axes, b: Axes, b_shape: Axes, keep: frozenset[int]) -> _Recipe:
    """Work out how to multiply tensors with these axes and shapes as stacks of matrices.

    An axis that both have runs along the stack if it is kept, and is otherwise summed by the matrix product.
    An axis that just one has gives rows or columns if it is kept, and is otherwise summed out beforehand.
    """
    sizes = dict(zip(a + b, a_shape + b_shape, strict=True))
    stack = [x for x in b if x in a and x in keep]
    inner = [x for x in b if x in a and x not in keep]
    left = [x for x in a if x not in b and x in keep]
    right = [x for x in b if x not in a and x in keep]

    def size(axes: list[int]) -> int:
        return math.prod(sizes[x] for x in axes)

    def layout(axes: Axes, *groups: list[int]) -> _Layout:
        wanted = [x for group in groups for x in group]
        remaining = [x for x in axes if x in wanted]
        summed = tuple(at for at, x in enumerate(axes) if x not in wanted)
        return _Layout(summed, tuple(map(remaining.index, wanted)), tuple(map(size, groups)))

    stack_last = size(left + inner + right) <= _TINY and size(stack) >= 16
    if stack_last:
        axes = left + right + stack
        layouts = (layout(a, left, inner, stack), layout(b, inner, right, stack))
    else:
        axes = stack + left + right
        layouts = (layout(a, stack, left, inner), layout(b, stack, inner, right))
    return _Recipe(*layouts, stack_last, tuple(axes), tuple(sizes[x] for x in axes))
