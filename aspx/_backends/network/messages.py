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
from aspx._infer.tensors import ONE, Tensor, multiply

# The axis of an odds test's two sides, and their places on it. The axes of sets are numbered down from it.
SIDE = -2
DENOMINATOR, NUMERATOR = 0, 1
# The log-odds of something against nothing. It is finite so that -inf, the odds of nothing, outweighs it.
CERTAIN = 1e15

# The most messages that are given to Qhull, by the dimension of their hull.
_MOST_FOR_A_HULL = {2: 200_000, 3: 50_000, 4: 5_000, 5: 500}
# Qhull's rounding is relative to the largest entry, so a set's logarithms must lie within this span.
_HULL_SPAN = 14.0


def log_odds(numerator: Array, denominator: Array) -> Array:
    return np.asarray(numerator - np.maximum(denominator, -CERTAIN))


class Choices(NamedTuple):
    """What each place along an axis stands for: a row of codes for some observations."""

    observations: tuple[int, ...]
    codes: Array


@dataclass(frozen=True)
class Messages:
    """The product of the `tensors` is summed over every axis but `SIDE` and those that have `choices`.

    `fixed` has the codes of the observations for which no choice is left.
    """

    tensors: list[Tensor]
    choices: dict[int, Choices]
    fixed: dict[int, int]

    @classmethod
    def within(cls, tensors: Sequence[Tensor], allowed: Mapping[int, Array]) -> "Messages":
        choices = {o: Choices((o,), codes[:, None]) for o, codes in allowed.items()}
        narrowed = cls([tensor.narrowed(allowed) for tensor in tensors], choices, {})
        return narrowed.given({o: 0 for o, codes in allowed.items() if len(codes) == 1})

    def given(self, places: Mapping[int, int]) -> "Messages":
        choices = {axis: rows for axis, rows in self.choices.items() if axis not in places}
        return Messages([tensor.narrowed(places) for tensor in self.tensors], choices, self.decoded(places))

    def decoded(self, places: Mapping[int, int]) -> dict[int, int]:
        """The observations' codes, where these axes have these places."""
        codes = dict(self.fixed)
        for axis, place in places.items():
            observations, rows = self.choices[axis]
            codes.update(zip(observations, rows[place].tolist(), strict=True))
        return codes

    def merged(self, dimension: float, cells: int) -> "Messages":
        """Multiply while messages have at most this `dimension`, and their set these `cells`."""
        return _Merger(self, dimension, cells).run()


class _Shape(NamedTuple):
    """A tensor as a set: the `dimension` of each message, and the number of `messages`."""

    dimension: int
    messages: int


class _Merger:
    """Multiplies tensors two at a time, and prunes each set of messages that a product completes."""

    def __init__(self, messages: Messages, dimension: float, cells: int) -> None:
        self._dimension, self._cells = dimension, cells
        self._choices, self._fixed = dict(messages.choices), dict(messages.fixed)
        self._tensors: dict[int, Tensor] = {}
        self._numbers = itertools.count()
        self._fresh_axes = itertools.count(min([SIDE, *self._choices]) - 1, -1)
        self._tensors_with: dict[int, set[int]] = {SIDE: set()}
        self._sizes: dict[int, int] = {}
        self._shapes: dict[int, _Shape] = {}
        # Sets from which no message could be dropped, with their axes of choice. Those are joined at the end.
        self._unjoined: dict[int, list[int]] = {}
        self._queue: list[tuple[int, int, int, int]] = []
        for tensor in messages.tensors:
            self._add(tensor)

    def run(self) -> Messages:
        for number, tensor in list(self._tensors.items()):
            if any(x >= 0 and len(self._tensors_with[x]) == 1 for x in tensor.axes):
                self._replace([number], multiply(tensor, ONE, self._kept([number])))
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
        tensors = []
        for number, tensor in self._tensors.items():
            if number in self._unjoined:
                tensor = self._pruned(tensor, self._unjoined[number])
            tensors.append(tensor)
        return Messages(tensors, self._choices, self._fixed)

    def _add(self, tensor: Tensor) -> int:
        self._tensors[number := next(self._numbers)] = tensor
        self._sizes.update(tensor.sizes)
        for x in tensor.axes:
            self._tensors_with.setdefault(x, set()).add(number)
        return number

    def _kept(self, numbers: list[int]) -> frozenset[int]:
        """The axes that the product of these tensors cannot sum out."""
        axes = {x for number in numbers for x in self._tensors[number].axes}
        return frozenset(
            x for x in axes if x == SIDE or x in self._choices or self._tensors_with[x].difference(numbers)
        )

    def _shape(self, number: int) -> _Shape:
        dimension = count = 1
        for x in self._tensors[number].axes:
            if x in self._choices and len(self._tensors_with[x]) == 1:
                count *= self._sizes[x]
            else:
                dimension *= self._sizes[x]
        return _Shape(dimension, count)

    def _product_shape(self, first: int, second: int) -> _Shape:
        """From the shapes of two tensors and the axes that they share. Neither has any other to sum out."""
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
        """Queue its products with its earlier neighbours, those with the shortest messages first."""
        axes = set(self._tensors[number].axes) - {SIDE}
        others = {other for x in axes for other in self._tensors_with[x] if other < number}
        if not axes:  # mere odds, which go with any other such tensor
            alike = (k for k, tensor in self._tensors.items() if k != number and set(tensor.axes) <= {SIDE})
            others = set(itertools.islice(alike, 1))
        length = self._shapes[number].dimension
        for other in others:
            dimension, count = self._product_shape(number, other)
            absorbed = count == 1 and dimension <= max(length, self._shapes[other].dimension)
            if absorbed or (dimension <= self._dimension and dimension * count <= self._cells):
                heapq.heappush(self._queue, (dimension, count, other, number))

    def _replace(self, numbers: list[int], tensor: Tensor) -> int:
        for number in numbers:
            for x in self._tensors.pop(number).axes:
                self._tensors_with[x].discard(number)
        private = [x for x in tensor.axes if x in self._choices and not self._tensors_with[x]]
        if not private:
            return self._add(tensor)
        count = math.prod(self._sizes[x] for x in private)
        zeros = tensor.floor is None or not tensor.values.all()
        if zeros or _has_hull(count, tensor.values.size // count):
            return self._add(self._pruned(tensor, private))
        number = self._add(tensor)
        self._unjoined[number] = private
        return number

    def _pruned(self, tensor: Tensor, private: list[int]) -> Tensor:
        """Join the axes of choice that no other tensor has into one, and keep the extreme messages."""
        rest = tuple(x for x in tensor.axes if x not in private)
        logs = tensor.arranged([*private, *rest]).logs()
        counts, shape = logs.shape[: len(private)], logs.shape[len(private) :]
        logs = logs.reshape(math.prod(counts), -1)
        logs = logs - logs.max(axis=1, keepdims=True).clip(min=-1e300)
        if rest == (SIDE,):  # no hidden variable is left, so only the greatest odds matter
            kept = np.array([log_odds(logs[:, NUMERATOR], logs[:, DENOMINATOR]).argmax()])
        else:
            kept = extreme_rays(logs)
        parts, places = [self._choices.pop(x) for x in private], np.unravel_index(kept, counts)
        observations = tuple(o for part in parts for o in part.observations)
        codes = np.hstack([part.codes[at] for part, at in zip(parts, places, strict=True)])
        if len(kept) == 1:
            self._fixed.update(zip(observations, codes[0].tolist(), strict=True))
            return Tensor.of_logs(rest, logs[kept].reshape(shape))
        self._choices[axis := next(self._fresh_axes)] = Choices(observations, codes)
        return Tensor.of_logs((axis, *rest), logs[kept].reshape(-1, *shape))


def extreme_rays(logs: Array) -> Array:
    """The places of one or more rows, of which every other is a non-negative combination."""
    support = logs > -np.inf
    if support.all():
        return _extreme(logs)
    patterns = group_ids(list(support.T), len(logs))
    groups = [
        np.flatnonzero(patterns == patterns[first]) for first in firsts(patterns) if support[first].any()
    ]
    return np.concatenate(
        [rows[_extreme(logs[rows][:, support[rows[0]]])] for rows in groups] or [np.zeros(1, int)]
    )


def _has_hull(count: int, dimension: int) -> bool:
    """Whether it is worth looking for the extreme rays of so many messages of this dimension."""
    return dimension <= 2 or (count > 4 and dimension <= 32)


def _extreme(logs: Array) -> Array:
    """Likewise, where no entry is zero."""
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
    if (rank := points.shape[1]) <= 1:
        return np.unique([points.argmin(), points.argmax()] if rank else [0])
    if not 2 * rank + 2 < count <= _MOST_FOR_A_HULL.get(rank, 0):
        return np.arange(count)
    from scipy.spatial import ConvexHull, QhullError

    try:
        return np.sort(ConvexHull(points).vertices)
    except QhullError:  # too flat for it to be sure
        return np.arange(count)
