"""Variable elimination over sets of messages, one for each choice of the free observations beneath.

The odds are a ratio of two sums that are linear in each message. So a message's scale does not matter, and
of a set only the extreme rays do: two for any number of observations under one binary variable.
"""

import heapq
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from aspx._arrays import Array, firsts, group_ids
from aspx._clock import tick
from aspx._inference.tensors import ONE, Tensor, multiply

# The axis of an odds test's two sides, and their indices on it. The axes of sets are numbered down from it.
SIDE = -2
DENOMINATOR, NUMERATOR = 0, 1
# The log-odds of something against nothing. It is finite so that -inf, the odds of nothing, outweighs it.
CERTAIN = 1e15

# The most messages that are given to Qhull, by the dimension of their hull.
_MOST_FOR_A_HULL = {2: 200_000, 3: 50_000, 4: 5_000, 5: 500}
# Qhull's rounding is relative to the largest entry, so a set's logarithms must lie within this span.
_HULL_SPAN = 14.0


def log_odds(numerator: Array, denominator: Array) -> Array:
    """Subtract log-probabilities, with a zero denominator counted as `-CERTAIN` so that no NaN arises."""
    return np.asarray(numerator - np.maximum(denominator, -CERTAIN))


class Choices(NamedTuple):
    """What each index along an axis stands for: a row of codes for some observations."""

    observations: tuple[int, ...]
    codes: Array


@dataclass(frozen=True)
class Messages:
    """The two sides of an odds test, for each choice of values that is still open.

    The product of the `tensors` is summed over every axis but `SIDE` and those that have `choices`. `fixed`
    has the codes of the observations for which no choice is left.
    """

    tensors: list[Tensor]
    choices: dict[int, Choices]
    fixed: dict[int, int]

    @classmethod
    def within(cls, tensors: Sequence[Tensor], allowed: Mapping[int, Array]) -> "Messages":
        """Make each observation a choice among its `allowed` codes, or fix it if it has just one."""
        choices = {o: Choices((o,), codes[:, None]) for o, codes in allowed.items()}
        narrowed = cls([tensor.narrowed(allowed) for tensor in tensors], choices, {})
        return narrowed.given({o: 0 for o, codes in allowed.items() if len(codes) == 1})

    def given(self, indices: Mapping[int, int]) -> "Messages":
        """Fix some axes of choice at these indices."""
        choices = {axis: rows for axis, rows in self.choices.items() if axis not in indices}
        return Messages([tensor.narrowed(indices) for tensor in self.tensors], choices, self.decoded(indices))

    def decoded(self, indices: Mapping[int, int]) -> dict[int, int]:
        """Give the codes of the fixed observations, and of those that these indices choose."""
        codes = dict(self.fixed)
        for axis, index in indices.items():
            observations, rows = self.choices[axis]
            codes.update(zip(observations, rows[index].tolist(), strict=True))
        return codes

    def merged(self, dimension: float, cells: int) -> "Messages":
        """Multiply tensors while messages have at most this `dimension`, and their set these `cells`."""
        return _Merger(self, dimension, cells).run()


class _Shape(NamedTuple):
    """The size of a tensor as a set: the `dimension` of each message, and the number of `messages`."""

    dimension: int
    messages: int


class _Merger:
    """A greedy elimination, which multiplies tensors two at a time and prunes the sets that result.

    Tensors are numbered as they are made. An axis of choice is *private* once only one tensor has it. That
    tensor is then a set of messages, one for each choice along its private axes.
    """

    def __init__(self, messages: Messages, dimension: float, cells: int) -> None:
        self._dimension = dimension
        self._cells = cells
        self._choices = dict(messages.choices)
        self._fixed = dict(messages.fixed)
        self._tensors: dict[int, Tensor] = {}
        self._numbers = itertools.count()
        self._fresh_axes = itertools.count(min([SIDE, *self._choices]) - 1, -1)
        self._tensors_with: dict[int, set[int]] = {SIDE: set()}
        self._sizes: dict[int, int] = {}
        self._shapes: dict[int, _Shape] = {}
        # Sets from which no message could be dropped, with their axes of choice. Those are joined at the end.
        self._unjoined: dict[int, list[int]] = {}
        # A heap of products to take: the dimension, the count of messages, and the two tensors' numbers.
        self._queue: list[tuple[int, int, int, int]] = []
        for tensor in messages.tensors:
            self._add(tensor)

    def run(self) -> Messages:
        """Take every product that is within the limits, and give what is left."""
        self._reduce_each()
        self._multiply_pairs()
        return self._result()

    def _reduce_each(self) -> None:
        """Sum out the hidden variables that only one tensor has, and prune any sets that this leaves."""
        for number, tensor in list(self._tensors.items()):
            if any(x >= 0 and len(self._tensors_with[x]) == 1 for x in tensor.axes):
                self._replace([number], multiply(tensor, ONE, self._kept([number])))

    def _multiply_pairs(self) -> None:
        """Multiply neighbouring tensors, those with the shortest product messages first."""
        for number in self._tensors:
            self._shapes[number] = self._shape(number)
        for number in self._tensors:
            self._offer(number)
        while self._queue:
            *_, first, second = heapq.heappop(self._queue)
            if first in self._tensors and second in self._tensors:
                tick()
                product = multiply(self._tensors[first], self._tensors[second], self._kept([first, second]))
                number = self._replace([first, second], product)
                self._shapes[number] = self._shape(number)
                self._offer(number)

    def _result(self) -> Messages:
        """Collect the tensors, and join the private axes of those for which that was put off."""
        tensors = []
        for number, tensor in self._tensors.items():
            if number in self._unjoined:
                tensor = self._pruned(tensor, self._unjoined[number])
            tensors.append(tensor)
        return Messages(tensors, self._choices, self._fixed)

    def _add(self, tensor: Tensor) -> int:
        """Record a tensor, and give its number."""
        number = next(self._numbers)
        self._tensors[number] = tensor
        self._sizes.update(tensor.sizes)
        for x in tensor.axes:
            self._tensors_with.setdefault(x, set()).add(number)
        return number

    def _kept(self, numbers: list[int]) -> frozenset[int]:
        """Find the axes that the product of these tensors cannot sum out."""
        axes = {x for number in numbers for x in self._tensors[number].axes}
        return frozenset(
            x for x in axes if x == SIDE or x in self._choices or self._tensors_with[x].difference(numbers)
        )

    def _shape(self, number: int) -> _Shape:
        """Measure a tensor as a set: its private axes count messages, and the others their dimension."""
        dimension = count = 1
        for x in self._tensors[number].axes:
            if x in self._choices and len(self._tensors_with[x]) == 1:
                count *= self._sizes[x]
            else:
                dimension *= self._sizes[x]
        return _Shape(dimension, count)

    def _product_shape(self, first: int, second: int) -> _Shape:
        """Predict the shape of a product, from those of the two tensors and the axes that they share.

        Neither has any other axis to sum out.
        """
        dimension = self._shapes[first].dimension * self._shapes[second].dimension
        count = self._shapes[first].messages * self._shapes[second].messages
        for x in self._tensors[first].axes:
            holders = self._tensors_with[x]
            if second not in holders:
                continue
            dimension //= self._sizes[x]
            if len(holders) == 2 and x != SIDE:
                dimension //= self._sizes[x]
                if x in self._choices:
                    count *= self._sizes[x]
        return _Shape(dimension, count)

    def _offer(self, number: int) -> None:
        """Queue a tensor's products with its earlier neighbours, where they are within the limits.

        A product that is a single message, no longer than the longer of its factors, is always queued.
        """
        axes = set(self._tensors[number].axes) - {SIDE}
        others = {other for x in axes for other in self._tensors_with[x] if other < number}
        if not axes:  # mere odds, which go with any other such tensor
            alike = (k for k, tensor in self._tensors.items() if k != number and set(tensor.axes) <= {SIDE})
            others = set(itertools.islice(alike, 1))
        length = self._shapes[number].dimension
        for other in others:
            dimension, count = self._product_shape(number, other)
            absorbed = count == 1 and dimension <= max(length, self._shapes[other].dimension)
            within_limits = dimension <= self._dimension and dimension * count <= self._cells
            if absorbed or within_limits:
                heapq.heappush(self._queue, (dimension, count, other, number))

    def _replace(self, numbers: list[int], tensor: Tensor) -> int:
        """Put a tensor in the place of these, pruned if that may drop messages, and give its number."""
        for number in numbers:
            for x in self._tensors.pop(number).axes:
                self._tensors_with[x].discard(number)
        private = [x for x in tensor.axes if x in self._choices and not self._tensors_with[x]]
        if not private:
            return self._add(tensor)
        count = math.prod(self._sizes[x] for x in private)
        may_have_zeros = tensor.floor is None or not tensor.values.all()
        if may_have_zeros or _has_hull(count, tensor.values.size // count):
            return self._add(self._pruned(tensor, private))
        number = self._add(tensor)
        self._unjoined[number] = private
        return number

    def _pruned(self, tensor: Tensor, private: list[int]) -> Tensor:
        """Join the axes of choice that no other tensor has into one, and keep the extreme messages."""
        rest = tuple(x for x in tensor.axes if x not in private)
        logs = tensor.arranged([*private, *rest]).logs()
        counts = logs.shape[: len(private)]
        shape = logs.shape[len(private) :]
        logs = logs.reshape(math.prod(counts), -1)
        logs = logs - logs.max(axis=1, keepdims=True).clip(min=-1e300)
        if rest == (SIDE,):  # no hidden variable is left, so only the greatest odds matter
            kept = np.array([log_odds(logs[:, NUMERATOR], logs[:, DENOMINATOR]).argmax()])
        else:
            kept = extreme_rays(logs)
        parts = [self._choices.pop(x) for x in private]
        indices = np.unravel_index(kept, counts)
        observations = tuple(o for part in parts for o in part.observations)
        codes = np.hstack([part.codes[at] for part, at in zip(parts, indices, strict=True)])
        if len(kept) == 1:
            self._fixed.update(zip(observations, codes[0].tolist(), strict=True))
            return Tensor.of_logs(rest, logs[kept].reshape(shape))
        axis = next(self._fresh_axes)
        self._choices[axis] = Choices(observations, codes)
        return Tensor.of_logs((axis, *rest), logs[kept].reshape(-1, *shape))


def extreme_rays(logs: Array) -> Array:
    """Find the indices of one or more rows, of which every other is a non-negative combination.

    The rows are given as logarithms. Those that have their zeros in the same cells are pruned together.
    """
    support = logs > -np.inf
    if support.all():
        return _extreme(logs)
    support_ids = group_ids(list(support.T), len(logs))
    kept = []
    for first in firsts(support_ids):
        if support[first].any():
            rows = np.flatnonzero(support_ids == support_ids[first])
            nonzero = logs[rows][:, support[first]]
            kept.append(rows[_extreme(nonzero)])
    if not kept:  # every row is zero, so any one will do
        return np.zeros(1, int)
    return np.concatenate(kept)


def _has_hull(count: int, dimension: int) -> bool:
    """Say whether it is worth looking for the extreme rays of so many messages of this dimension."""
    return dimension <= 2 or (count > 4 and dimension <= 32)


def _extreme(logs: Array) -> Array:
    """Find the extreme rays among rows in which no entry is zero.

    Scaled to sum to 1, they are the vertices of a convex hull, which Qhull finds in the subspace that the
    points span. Where that would be slow or unsure, every row is kept, which is always safe.
    """
    count, dimension = logs.shape
    if dimension <= 2:
        odds = logs[:, 0] - logs[:, -1]
        return np.unique([odds.argmin(), odds.argmax()])
    if not _has_hull(count, dimension):
        return np.arange(count)
    logs = logs - (logs.max(axis=0) + logs.min(axis=0)) / 2
    logs -= logs.max(axis=1, keepdims=True)
    if logs.min() < -_HULL_SPAN:
        return np.arange(count)
    points = np.exp(logs)
    points /= points.sum(axis=1, keepdims=True)
    points, lengths, _ = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    points = points[:, lengths > 1e-15 * math.sqrt(count * dimension)]
    rank = points.shape[1]
    if rank == 0:
        return np.array([0])
    if rank == 1:
        return np.unique([points.argmin(), points.argmax()])
    if not 2 * rank + 2 < count <= _MOST_FOR_A_HULL.get(rank, 0):
        return np.arange(count)
    from scipy.spatial import ConvexHull, QhullError

    try:
        return np.sort(ConvexHull(points).vertices)
    except QhullError:  # too flat for it to be sure
        return np.arange(count)
