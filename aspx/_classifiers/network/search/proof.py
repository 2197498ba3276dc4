"""Settles whether some choice of messages passes an odds test: by trying them all, or by branch and bound.

For a bound, take a central message for each set, and let q be the posterior of the hidden variables under
them, in the denominator. By Jensen's inequality, the denominator's logarithm under any choice is at least a
sum of one term for each set: the mean under q of its message's logarithm. Divide each message's numerator by
the exponential of its term, and replace each set by its cell-wise maximum. The product bounds the odds.

The search drops each message whose bound falls short, and splits the set that loosens the bound most. Once
few choices are left in a node, it tries them all.
"""

import functools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from aspx._arrays import Array
from aspx._classifiers.network.search.exhaustive import Exhaustive
from aspx._classifiers.network.search.messages import DENOMINATOR, NUMERATOR, SIDE, Messages
from aspx._clock import tick
from aspx._inference.contraction import Contraction, plan_for
from aspx._inference.plans import WORK_PER_SECOND, WORK_PER_STEP, Plan, TooDense
from aspx._inference.tensors import ONE, Tensor, log
from aspx._tuning import TUNING

# Below this work, improving the plan would often take longer than branch and bound does.
_WORTH_ANNEALING = WORK_PER_SECOND * 2
# Every choice in a node is tried only if no step of that holds more than this many cells.
_LEAF_CELLS = 1 << 21
_LEAST_WORK_PER_CHOICE = 40
_ROUNDING = 1e-12

# A node of the branch and bound has, for each set, the indices of the messages that are still in play.
Node: TypeAlias = list[Array]


def passing_choice(messages: Messages, bound: float) -> dict[int, int] | None:
    """Find codes for the observations under which the odds reach the bound.

    None proves that there are none.
    """
    # First, only those sets are multiplied whose hulls can be had. For branching, all are, up to a size.
    messages = messages.merged(TUNING.short_message, TUNING.set_cells)
    work = _work_of_all(messages, bound, runs=0)
    if work > _WORTH_ANNEALING:
        work = _work_of_all(messages, bound, runs=1)
    if work <= TUNING.try_all_seconds * WORK_PER_SECOND:
        return _try_all(messages, bound)
    sets = messages.merged(math.inf, TUNING.set_cells)
    if not sets.choices:
        return _try_all(sets, bound)
    can_try_all = work <= TUNING.fallback_seconds * WORK_PER_SECOND
    uses = Counter(x for tensor in sets.tensors for x in tensor.axes if x in sets.choices)
    axis, holders = uses.most_common(1)[0]
    if holders == 1:
        try:
            choice = _BranchAndBound(sets.tensors, list(sets.choices), bound).search(work)
            return None if choice is None else sets.decoded(choice)
        except _GaveUp:
            pass
        except TooDense:  # multiplying the sets can widen a network
            if not can_try_all:
                raise
    elif not can_try_all:
        # The bound needs each choice in just one tensor, so branch on a shared one.
        for index in range(len(sets.choices[axis].codes)):
            codes = passing_choice(sets.given({axis: index}), bound)
            if codes is not None:
                return codes
        return None
    return _try_all(messages, bound)


def _work_of_all(messages: Messages, bound: float, runs: int) -> float:
    """Estimate the work of trying every choice, by a plan improved as much as pays over these runs."""
    count = math.prod(len(choices.codes) for choices in messages.choices.values())
    if count >= TUNING.fallback_seconds * WORK_PER_SECOND / _LEAST_WORK_PER_CHOICE:
        return math.inf
    return Exhaustive(messages.tensors, list(messages.choices), bound).plan({}, runs).work


def _try_all(messages: Messages, bound: float) -> dict[int, int] | None:
    """Try every choice, and give the observations' codes for one that passes."""
    exhaustive = Exhaustive(messages.tensors, list(messages.choices), bound)
    indices = exhaustive.passing({}, exhaustive.plan({}))
    return None if indices is None else messages.decoded(indices)


class _GaveUp(Exception):
    """Raised by branch and bound when it would be quicker to try every choice."""


class _MessageSet:
    """The messages along one axis of choice of a tensor.

    `logs` and `values` have an axis for the messages, one for the sides, and one for all other cells. The
    `rows` that a method takes are the indices of some messages.
    """

    def __init__(self, tensor: Tensor, axis: int) -> None:
        self.axes = tuple(x for x in tensor.axes if x not in (axis, SIDE))
        logs = tensor.arranged((axis, SIDE, *self.axes)).logs()
        self.shape = logs.shape[2:]
        self.logs = np.broadcast_to(logs.reshape(*logs.shape[:2], -1), (len(logs), 2, math.prod(self.shape)))
        self.values = np.exp(self.logs)
        self.floor = tensor.floor
        self._zeros = np.isneginf(self.logs[:, DENOMINATOR])
        self._finite = np.where(self._zeros, 0, self.logs[:, DENOMINATOR])

    def centre(self, rows: Array) -> Array:
        """Give the logarithms of a denominator that is like these messages', and zero where all are."""
        return np.where(self._zeros[rows].all(axis=0), -np.inf, self._finite[rows].mean(axis=0))

    def products(self, rows: Array, side: int, around: Array) -> Array:
        """Find the logarithm of each message's inner product, on one side, with the logarithms `around`."""
        top = max(float(around.max()), -1e300)
        least = around.min(where=around > -np.inf, initial=top)
        if self.floor is not None and self.floor + least - top > -700:  # nothing can underflow
            return log(self.values[rows, side] @ np.exp(around - top)) + top
        return np.asarray(np.logaddexp.reduce(self.logs[rows, side] + around, axis=1))

    def terms(self, rows: Array, centre: Array, posterior: Array) -> Array:
        """Find each message's term in Jensen's inequality.

        It is the mean, under the `posterior` log-probabilities, of the logarithm of the message's denominator
        over the centre.
        """
        q = np.exp(posterior)
        means = self._finite[rows] @ q - np.where(centre > -np.inf, centre, 0) @ q
        zero_where_possible = self._zeros[rows] @ (posterior > -np.inf)
        return np.where(zero_where_possible, -np.inf, means)

    def bisected(self, rows: Array, weights: Array) -> tuple[Array, Array]:
        """Split these messages in two, along the direction in which their weighted logarithms vary most.

        That is their first principal component, estimated from a sample by two steps of power iteration.
        """
        stride = len(rows) // 64 + 1
        sample = self.logs[rows[::stride]].clip(min=-50).reshape(-1, weights.size)
        share = weights.ravel() / weights.sum()
        scaled = (sample - (sample @ share)[:, None]) * np.sqrt(share)
        scaled -= scaled.mean(axis=0)
        direction = scaled[np.einsum("ij,ij->i", scaled, scaled).argmax()]
        for _ in range(2):
            direction = direction @ scaled.T @ scaled
        direction *= np.sqrt(share)
        along = self.logs[rows].clip(min=-50).reshape(len(rows), -1) @ (direction - direction.sum() * share)
        low = along < (along.min() + along.max()) / 2
        if not low.any():
            low = np.arange(len(rows)) % 2 == 0
        return rows[low], rows[~low]


class _BranchAndBound:
    """A depth-first search for a choice that passes, with the bound that this module describes.

    Each of the `axes` is a set of messages, and belongs to one tensor.
    """

    def __init__(self, tensors: Sequence[Tensor], axes: Sequence[int], bound: float) -> None:
        self._axes = axes
        self._bound = bound
        self._exhaustive = Exhaustive(tensors, axes, bound)
        set_tensors = [next(tensor for tensor in tensors if axis in tensor.axes) for axis in axes]
        others = [tensor for tensor in tensors if set(tensor.axes).isdisjoint(axes)]
        self._sets = [_MessageSet(tensor, axis) for tensor, axis in zip(set_tensors, axes, strict=True)]
        blanks = [Tensor(messages.axes, np.ones(messages.shape), 0.0) for messages in self._sets]
        sides = []
        for side in (DENOMINATOR, NUMERATOR):
            narrowed = [tensor.narrowed({SIDE: side}) for tensor in others]
            sides.append([*blanks, ONE, *narrowed])
        plan = plan_for(sides[0], [], runs=1000)
        self._contractions = [Contraction(parts, [], plan, range(len(axes))) for parts in sides]
        self._work_per_node = 6 * plan.work + WORK_PER_SECOND / 2000 * len(axes)
        self._leaf_plan = functools.cache(self._plan_leaf)

    def search(self, work: float) -> Mapping[int, int] | None:
        """Find a choice that passes, as an index along each axis, or None if there is none.

        Trying them all takes this `work`. The search may spend a quarter of that, plus the share of it that
        matches the choices settled so far. Past that, it raises `_GaveUp`.
        """
        root = [np.arange(len(messages.logs)) for messages in self._sets]
        whole = _volume(root)
        nodes = [root]
        spent = 0.0
        while nodes:
            share_left = sum(map(_volume, nodes)) / whole
            if spent > work * (0.25 + 1 - share_left):
                raise _GaveUp
            rows = nodes.pop()
            bits = tuple((len(indices) - 1).bit_length() for indices in rows)
            plan = self._leaf_plan(bits)
            if plan is None:
                spent += self._work_per_node
                tick(self._work_per_node / WORK_PER_STEP)
                nodes += self._branches(rows)
            else:
                spent += plan.work / 3
                choice = self._try_leaf(rows, plan)
                if choice is not None:
                    return choice
        return None

    def _plan_leaf(self, bits: tuple[int, ...]) -> Plan | None:
        """Plan to try all choices from sets of up to two to these powers, unless that is too much work.

        A node with a single choice cannot be split, so it always gets a plan.
        """
        single_choice = not any(bits)
        most = math.inf if single_choice else TUNING.leaf_nodes * self._work_per_node
        lengths = {axis: round(0.75 * 2**n) for axis, n in zip(self._axes, bits, strict=True)}
        if math.prod(lengths.values()) > most / _LEAST_WORK_PER_CHOICE:
            return None
        plan = self._exhaustive.plan(lengths)
        if plan.work <= most and (plan.largest <= _LEAF_CELLS or single_choice):
            return plan
        return None

    def _try_leaf(self, rows: Node, plan: Plan) -> dict[int, int] | None:
        """Try every choice in a node, and give one that passes, as an index into each whole set."""
        indices = dict(zip(self._axes, rows, strict=True))
        found = self._exhaustive.passing(indices, plan)
        if found is None:
            return None
        return {axis: int(indices[axis][at]) for axis, at in found.items()}

    def _environments(self, logs: Sequence[Array], side: int) -> list[Array]:
        """Find, for each set, the product of everything else, given one message of each on one side.

        The messages and the products are logarithms.
        """
        tops = [max(float(message.max()), -1e300) for message in logs]
        tensors = {
            at: Tensor.of_logs(messages.axes, (logs[at] - tops[at]).reshape(messages.shape))
            for at, messages in enumerate(self._sets)
        }
        around = self._contractions[side].environments(tensors)
        environments = []
        for at, messages in enumerate(self._sets):
            scaled = np.broadcast_to(around[at].arranged(messages.axes).logs(), messages.shape).ravel()
            scale_of_others = math.fsum(tops[:at] + tops[at + 1 :])
            environments.append(scaled + scale_of_others)
        return environments

    def _branches(self, rows: Node) -> list[Node]:
        """Prune a node, and split what is left of it at the set that loosens the bound most."""
        rows, slack, weights = self._pruned(rows)
        volume = _volume(rows)
        if volume == 0:
            return []
        if volume == 1:
            return [rows]
        at = max(range(len(rows)), key=lambda at: (len(rows[at]) > 1, slack[at]))
        halves = self._sets[at].bisected(rows[at], weights[at])
        return [[*rows[:at], half, *rows[at + 1 :]] for half in halves]

    def _pruned(self, rows: Node) -> tuple[Node, list[float], list[Array]]:
        """Drop the messages whose bound on the odds falls short.

        Give those that could still pass, how much each set loosens the bound, and weights that say which of
        its cells matter.
        """
        centres = [messages.centre(indices) for messages, indices in zip(self._sets, rows, strict=True)]
        around_denominator = self._environments(centres, DENOMINATOR)
        denominator = float(np.logaddexp.reduce(centres[0] + around_denominator[0]))
        even = [np.ones(messages.logs.shape[1:]) for messages in self._sets]
        if denominator == -np.inf:
            return self._possible(rows), [float(len(indices)) for indices in rows], even
        posteriors = [
            centre + logs - denominator for centre, logs in zip(centres, around_denominator, strict=True)
        ]
        terms = list(map(_MessageSet.terms, self._sets, rows, centres, posteriors))
        if not all(np.isfinite(term).all() for term in terms):
            return self._possible(rows), [float(np.isinf(term).sum()) for term in terms], even
        maxima, around_numerator = self._relaxed(rows, terms)
        numerator = float(np.logaddexp.reduce(maxima[0] + around_numerator[0]))
        if numerator - denominator < self._bound - _ROUNDING:
            return [indices[:0] for indices in rows], [], []
        kept, slack, weights = [], [], []
        for at, (messages, indices) in enumerate(zip(self._sets, rows, strict=True)):
            numerators = messages.products(indices, NUMERATOR, around_numerator[at])
            upper_bounds = numerators - terms[at] - denominator
            kept.append(indices[upper_bounds >= self._bound - _ROUNDING])
            denominators = messages.products(indices, DENOMINATOR, around_denominator[at])
            best = float((numerators - denominators).max())
            slack.append(numerator - denominator - best)
            numerator_posterior = maxima[at] + around_numerator[at] - numerator
            weights.append(np.exp([posteriors[at], numerator_posterior]) + 1e-9)
        return kept, slack, weights

    def _relaxed(self, rows: Node, terms: list[Array]) -> tuple[list[Array], list[Array]]:
        """Find each set's cell-wise maximum in the numerator, and the product of everything else.

        Each message is first divided by the exponential of its term. Both results are logarithms.
        """
        maxima = [
            (messages.logs[indices, NUMERATOR] - term[:, None]).max(axis=0)
            for messages, indices, term in zip(self._sets, rows, terms, strict=True)
        ]
        return maxima, self._environments(maxima, NUMERATOR)

    def _possible(self, rows: Node) -> Node:
        """Drop the messages under which the numerator must be zero. This needs no bound on the odds."""
        _, around = self._relaxed(rows, [np.zeros(len(indices)) for indices in rows])
        return [
            indices[messages.products(indices, NUMERATOR, logs) > -np.inf]
            for messages, indices, logs in zip(self._sets, rows, around, strict=True)
        ]


def _volume(rows: Node) -> int:
    """Count the choices in a node."""
    return math.prod(map(len, rows))
