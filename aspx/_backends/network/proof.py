"""Settles whether some choice of messages passes an odds test: by trying them all, or by branch and bound.

For a bound, take a central message for each set, and let q be the posterior of the hidden variables under
them, in the denominator. By Jensen's inequality, the denominator's logarithm under any choice is at least a
sum of one term for each set: the mean under q of its message's logarithm. Divide each message's numerator by
the exponential of its term, and replace each set by its cell-wise maximum. The product bounds the odds.
"""

import functools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from aspx._arrays import Array
from aspx._backends.network.exhaustive import Exhaustive
from aspx._backends.network.messages import DENOMINATOR, NUMERATOR, SIDE, Messages
from aspx._clock import tick
from aspx._infer.contraction import Contraction, plan_for
from aspx._infer.plans import WORK_PER_SECOND, WORK_PER_STEP, Plan, TooDense
from aspx._infer.tensors import ONE, Tensor, log

# First, only those sets are multiplied whose hulls can be had. For branching, all are, up to a size.
_SHORT = 8
_SET_CELLS = 200_000
# All choices are tried if that is so little work. Above much work, there is no falling back on that.
_LITTLE_WORK = WORK_PER_SECOND / 5
_MUCH_WORK = WORK_PER_SECOND * 20
# Below this work, improving the plan would often take longer than branch and bound does.
_WORTH_ANNEALING = WORK_PER_SECOND * 2
# Every choice in a node is tried if that is no more work than bounding this many nodes, and no step of it
# holds more than this many cells.
_LEAF_NODES, _LEAF_CELLS = 8, 1 << 21
_LEAST_WORK_PER_CHOICE = 40
_ROUNDING = 1e-12

# A node of the branch and bound has, for each set, the places of the messages that are still in play.
Node: TypeAlias = list[Array]


def passing_choice(messages: Messages, bound: float) -> dict[int, int] | None:
    """Codes for the observations under which the odds reach the bound. None proves that there are none."""
    messages = messages.merged(_SHORT, _SET_CELLS)
    work = _work_of_all(messages, bound, runs=0)
    if work > _WORTH_ANNEALING:
        work = _work_of_all(messages, bound, runs=1)
    if work <= _LITTLE_WORK:
        return _try_all(messages, bound)
    sets = messages.merged(math.inf, _SET_CELLS)
    if not sets.choices:
        return _try_all(sets, bound)
    uses = Counter(x for tensor in sets.tensors for x in tensor.axes if x in sets.choices)
    ((axis, holders),) = uses.most_common(1)
    if holders == 1:
        try:
            places = _BranchAndBound(sets.tensors, list(sets.choices), bound).search(work)
            return None if places is None else sets.decoded(places)
        except _GaveUp:
            pass
        except TooDense:  # multiplying the sets can widen a network
            if work > _MUCH_WORK:
                raise
    elif work > _MUCH_WORK:
        # The bound needs each choice in just one tensor, so branch on a shared one.
        for place in range(len(sets.choices[axis].codes)):
            if (codes := passing_choice(sets.given({axis: place}), bound)) is not None:
                return codes
        return None
    return _try_all(messages, bound)


def _work_of_all(messages: Messages, bound: float, runs: int) -> float:
    """The work of trying every choice, by a plan that is improved as much as pays over these runs."""
    count = math.prod(len(choices.codes) for choices in messages.choices.values())
    if count >= _MUCH_WORK / _LEAST_WORK_PER_CHOICE:
        return math.inf
    return Exhaustive(messages.tensors, list(messages.choices), bound).plan({}, runs).work


def _try_all(messages: Messages, bound: float) -> dict[int, int] | None:
    exhaustive = Exhaustive(messages.tensors, list(messages.choices), bound)
    places = exhaustive.passing({}, exhaustive.plan({}))
    return None if places is None else messages.decoded(places)


class _GaveUp(Exception):
    """It would be quicker to try every choice."""


class _MessageSet:
    """`logs` and `values` have an axis for the messages, one for the sides, and one for all other cells."""

    def __init__(self, tensor: Tensor, axis: int) -> None:
        self.axes = tuple(x for x in tensor.axes if x not in (axis, SIDE))
        logs = tensor.arranged((axis, SIDE, *self.axes)).logs()
        self.shape = logs.shape[2:]
        self.logs = np.broadcast_to(logs.reshape(*logs.shape[:2], -1), (len(logs), 2, math.prod(self.shape)))
        self.values, self.floor = np.exp(self.logs), tensor.floor
        self._zeros = np.isneginf(self.logs[:, DENOMINATOR])
        self._finite = np.where(self._zeros, 0, self.logs[:, DENOMINATOR])

    def centre(self, rows: Array) -> Array:
        """The logarithms of a denominator that is like these messages', and zero where all are."""
        return np.where(self._zeros[rows].all(axis=0), -np.inf, self._finite[rows].mean(axis=0))

    def products(self, rows: Array, side: int, around: Array) -> Array:
        """The logarithm of each message's product with these logarithms."""
        top = max(float(around.max()), -1e300)
        least = around.min(where=around > -np.inf, initial=top)
        if self.floor is not None and self.floor + least - top > -700:  # nothing can underflow
            return log(self.values[rows, side] @ np.exp(around - top)) + top
        return np.asarray(np.logaddexp.reduce(self.logs[rows, side] + around, axis=1))

    def terms(self, rows: Array, centre: Array, posterior: Array) -> Array:
        """The mean, under these log-probabilities, of the logarithm of each denominator over the centre."""
        q = np.exp(posterior)
        means = self._finite[rows] @ q - np.where(centre > -np.inf, centre, 0) @ q
        return np.where(self._zeros[rows] @ (posterior > -np.inf), -np.inf, means)

    def bisected(self, rows: Array, weights: Array) -> tuple[Array, Array]:
        """Split along the direction in which the logarithms, so weighted, vary most."""
        sample = self.logs[rows[:: len(rows) // 64 + 1]].clip(min=-50).reshape(-1, weights.size)
        share = weights.ravel() / weights.sum()
        scaled = (sample - (sample @ share)[:, None]) * np.sqrt(share)
        scaled -= scaled.mean(axis=0)
        direction = scaled[np.einsum("ij,ij->i", scaled, scaled).argmax()]
        for _ in range(2):
            direction = direction @ scaled.T @ scaled
        direction *= np.sqrt(share)
        along = self.logs[rows].clip(min=-50).reshape(len(rows), -1) @ (direction - direction.sum() * share)
        low = along < (along.min() + along.max()) / 2
        low = low if low.any() else np.arange(len(rows)) % 2 == 0
        return rows[low], rows[~low]


class _BranchAndBound:
    """Each of the `axes` is a set of messages, and belongs to one tensor."""

    def __init__(self, tensors: Sequence[Tensor], axes: Sequence[int], bound: float) -> None:
        self._axes, self._bound = axes, bound
        self._exhaustive = Exhaustive(tensors, axes, bound)
        set_tensors = [next(tensor for tensor in tensors if axis in tensor.axes) for axis in axes]
        others = [tensor for tensor in tensors if set(tensor.axes).isdisjoint(axes)]
        self._sets = [_MessageSet(tensor, axis) for tensor, axis in zip(set_tensors, axes, strict=True)]
        blanks = [Tensor(messages.axes, np.ones(messages.shape), 0.0) for messages in self._sets]
        sides = [[*blanks, ONE, *(t.narrowed({SIDE: side}) for t in others)] for side in range(2)]
        plan = plan_for(sides[0], [], runs=1000)
        self._contractions = [Contraction(parts, [], plan, range(len(axes))) for parts in sides]
        self._work_per_node = 6 * plan.work + WORK_PER_SECOND / 2000 * len(axes)
        self._leaf_plan = functools.cache(self._plan_leaf)

    def search(self, work: float) -> Mapping[int, int] | None:
        """A choice that passes, as a place along each axis, or None. Trying them all takes this `work`."""
        nodes, spent = [[np.arange(len(messages.logs)) for messages in self._sets]], 0.0
        whole = _volume(nodes[0])
        while nodes:
            if spent > work * (0.25 + 1 - sum(map(_volume, nodes)) / whole):
                raise _GaveUp
            rows = nodes.pop()
            plan = self._leaf_plan(tuple((len(places) - 1).bit_length() for places in rows))
            spent += self._work_per_node if plan is None else plan.work / 3
            if plan is None:
                tick(self._work_per_node / WORK_PER_STEP)
                nodes += self._branches(rows)
            elif (choice := self._try_leaf(rows, plan)) is not None:
                return choice
        return None

    def _plan_leaf(self, bits: tuple[int, ...]) -> Plan | None:
        """For trying all choices from sets of up to two to these powers, unless that is too much work."""
        most = _LEAF_NODES * self._work_per_node if any(bits) else math.inf
        lengths = {axis: round(0.75 * 2**n) for axis, n in zip(self._axes, bits, strict=True)}
        if math.prod(lengths.values()) > most / _LEAST_WORK_PER_CHOICE:
            return None
        plan = self._exhaustive.plan(lengths)
        return plan if plan.work <= most and (plan.largest <= _LEAF_CELLS or not any(bits)) else None

    def _try_leaf(self, rows: Node, plan: Plan) -> dict[int, int] | None:
        places = dict(zip(self._axes, rows, strict=True))
        found = self._exhaustive.passing(places, plan)
        return None if found is None else {x: int(places[x][at]) for x, at in found.items()}

    def _environments(self, logs: Sequence[Array], side: int) -> list[Array]:
        """Given one message of each set on one side: for each, the product of all else. All in logarithms."""
        tops = [max(float(message.max()), -1e300) for message in logs]
        tensors = {
            at: Tensor.of_logs(messages.axes, (logs[at] - tops[at]).reshape(messages.shape))
            for at, messages in enumerate(self._sets)
        }
        around = self._contractions[side].environments(tensors)
        return [
            np.broadcast_to(around[at].arranged(messages.axes).logs(), messages.shape).ravel()
            + math.fsum(tops[:at] + tops[at + 1 :])
            for at, messages in enumerate(self._sets)
        ]

    def _branches(self, rows: Node) -> list[Node]:
        rows, slack, weights = self._pruned(rows)
        if _volume(rows) <= 1:
            return [rows] if _volume(rows) else []
        at = max(range(len(rows)), key=lambda at: (len(rows[at]) > 1, slack[at]))
        halves = self._sets[at].bisected(rows[at], weights[at])
        return [[*rows[:at], half, *rows[at + 1 :]] for half in halves]

    def _pruned(self, rows: Node) -> tuple[Node, list[float], list[Array]]:
        """The messages that could still pass, how much each set loosens the bound, and which cells matter."""
        centres = [messages.centre(places) for messages, places in zip(self._sets, rows, strict=True)]
        around_denominator = self._environments(centres, DENOMINATOR)
        denominator = float(np.logaddexp.reduce(centres[0] + around_denominator[0]))
        even = [np.ones(messages.logs.shape[1:]) for messages in self._sets]
        if denominator == -np.inf:
            return self._possible(rows), [float(len(places)) for places in rows], even
        posteriors = [
            centre + logs - denominator for centre, logs in zip(centres, around_denominator, strict=True)
        ]
        terms = list(map(_MessageSet.terms, self._sets, rows, centres, posteriors))
        if not all(np.isfinite(term).all() for term in terms):
            return self._possible(rows), [float(np.isinf(term).sum()) for term in terms], even
        maxima, around_numerator = self._relaxed(rows, terms)
        numerator = float(np.logaddexp.reduce(maxima[0] + around_numerator[0]))
        if numerator - denominator < self._bound - _ROUNDING:
            return [places[:0] for places in rows], [], []
        kept, slack, weights = [], [], []
        for at, (messages, places) in enumerate(zip(self._sets, rows, strict=True)):
            numerators = messages.products(places, NUMERATOR, around_numerator[at])
            kept.append(places[numerators - terms[at] - denominator >= self._bound - _ROUNDING])
            best = float((numerators - messages.products(places, DENOMINATOR, around_denominator[at])).max())
            slack.append(numerator - denominator - best)
            weights.append(np.exp([posteriors[at], maxima[at] + around_numerator[at] - numerator]) + 1e-9)
        return kept, slack, weights

    def _relaxed(self, rows: Node, terms: list[Array]) -> tuple[list[Array], list[Array]]:
        """Each set's cell-wise maximum in the numerator, and the product of the others', as logarithms."""
        maxima = [
            (messages.logs[r, NUMERATOR] - t[:, None]).max(axis=0)
            for messages, r, t in zip(self._sets, rows, terms, strict=True)
        ]
        return maxima, self._environments(maxima, NUMERATOR)

    def _possible(self, rows: Node) -> Node:
        """Without a bound on the odds, drop the messages under which the numerator must be zero."""
        _, around = self._relaxed(rows, [np.zeros(len(places)) for places in rows])
        return [
            places[messages.products(places, NUMERATOR, logs) > -np.inf]
            for messages, places, logs in zip(self._sets, rows, around, strict=True)
        ]


def _volume(rows: Node) -> int:
    return math.prod(map(len, rows))
