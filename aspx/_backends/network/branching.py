"""Branch and bound over a few sets of messages.

Let q be the posterior of the hidden variables under the best choice so far, on the holders' side. By Jensen's
inequality, the holders' log-probability under any choice is at least a sum of one term for each set: the
mean under q of its message's logarithm. Divide each message's rival half by the exponential of its term, and
replace each set by its cell-wise maximum. The product bounds the odds from above.
"""

import math
from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np

from aspx._arrays import Array
from aspx._backends.network.duels import log_odds
from aspx._backends.network.messages import SIDE
from aspx._clock import tick
from aspx._infer.contraction import Contraction, plan_for
from aspx._infer.plans import WORK_PER_SECOND
from aspx._infer.tensors import Tensor, log

# For each set, the places of the messages that are still in play, and the place of a good one.
Node: TypeAlias = tuple[list[Array], list[int]]

_ASCENTS = 2
_ROUNDING = 1e-12


class GaveUp(Exception):
    """It would be quicker to try every choice."""


class _Set:
    """`logs` and `values` have an axis for the messages, one for the sides, and one for all other cells."""

    def __init__(self, tensor: Tensor, axis: int) -> None:
        self.axes = (SIDE, *(x for x in tensor.axes if x not in (axis, SIDE)))
        logs = tensor.arranged((axis, *self.axes)).logs()
        self.shape = (2, *logs.shape[2:])
        self.logs = np.broadcast_to(
            logs.reshape(*logs.shape[:2], -1), (len(logs), 2, math.prod(self.shape[1:]))
        )
        self.values = np.exp(self.logs)
        self.floor = tensor.floor
        self.finite = np.where(self.logs > -np.inf, self.logs, 0)
        self.zeros = None if np.isfinite(self.logs[:, 0]).all() else np.isneginf(self.logs[:, 0])

    def message(self, place: int) -> Tensor:
        values = self.logs if self.floor is None else self.values
        return Tensor(self.axes, values[place].reshape(self.shape), self.floor)

    def products(self, rows: Array, side: int, around: Array) -> Array:
        """The logarithm of each message's product with these logarithms."""
        top = max(float(around.max()), -1e300)
        if (
            self.floor is not None
            and self.floor + around.min(where=around > -np.inf, initial=top) - top > -700
        ):
            return log(self.values[rows, side] @ np.exp(around - top)) + top
        return np.asarray(np.logaddexp.reduce(self.logs[rows, side] + around, axis=1))

    def means(self, rows: Array, q: Array, held: Array) -> Array:
        """The mean logarithm on the holders' side, under a posterior that is positive where it is `held`."""
        means = self.finite[rows, 0] @ q
        return means if self.zeros is None else np.where(self.zeros[rows] @ held, -np.inf, means)

    def halves(self, rows: Array, weights: Array) -> tuple[Array, Array]:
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


class Branching:
    def __init__(self, tensors: Sequence[Tensor], axes: Sequence[int], bound: float) -> None:
        self._axes, self._bound = axes, bound
        holders = [next(tensor for tensor in tensors if axis in tensor.axes) for axis in axes]
        self._sets = [_Set(tensor, axis) for tensor, axis in zip(holders, axes, strict=True)]
        parts = [
            *(own.message(0) for own in self._sets),
            *(t for t in tensors if set(t.axes).isdisjoint(axes)),
        ]
        plan = plan_for(parts, [SIDE], runs=1000)
        self._contraction = Contraction(parts, [SIDE], plan, range(len(axes)))
        self._work_per_node = 10 * plan.work + WORK_PER_SECOND / 2000 * len(axes)

    def search(self, work: float) -> Mapping[int, int] | None:
        """A place along each axis that wins, or None if there is none."""
        nodes: list[Node] = [([np.arange(len(own.logs)) for own in self._sets], [0] * len(self._sets))]
        if not nodes[0][0]:
            raise GaveUp
        while nodes:
            tick()
            if (work := work - self._work_per_node) < 0:
                raise GaveUp
            rows, best = nodes.pop()
            around, odds = self._ascend(rows, best)
            if odds >= self._bound:
                return dict(zip(self._axes, best, strict=True))
            nodes += self._branches(rows, best, around)
        return None

    def _around(self, messages: Sequence[Tensor]) -> list[Array]:
        """For each set, the logarithm of the product of all else, by side and cell."""
        around = self._contraction.surroundings(dict(enumerate(messages)))
        logs = (around[at].arranged(own.axes).logs() for at, own in enumerate(self._sets))
        return [np.broadcast_to(x, own.shape).reshape(2, -1) for x, own in zip(logs, self._sets, strict=True)]

    def _ascend(self, rows: list[Array], best: list[int]) -> tuple[list[Array], float]:
        """Improve `best` in place. If only one set has a choice, this finds the very best."""
        for turn in range(_ASCENTS + 1):
            around = self._around([own.message(place) for own, place in zip(self._sets, best, strict=True)])
            odds = [
                log_odds(own.products(places, 1, logs[1]), own.products(places, 0, logs[0]))
                for own, places, logs in zip(self._sets, rows, around, strict=True)
            ]
            now = float(odds[0][np.searchsorted(rows[0], best[0])])
            top = max(range(len(odds)), key=lambda at: odds[at].max())
            if odds[top].max() >= self._bound:
                best[top] = int(rows[top][odds[top].argmax()])
                return around, float(odds[top].max())
            if turn == _ASCENTS or not odds[top].max() > now + 0.01:
                break
            best[:] = [int(places[own.argmax()]) for places, own in zip(rows, odds, strict=True)]
        return around, now

    def _branches(self, rows: list[Array], best: list[int], around: list[Array]) -> list[Node]:
        if sum(len(places) > 1 for places in rows) <= 1:
            return []
        rows, slack, weights = self._pruned(rows, best, around)
        if not all(map(len, rows)):
            return []
        at = max(range(len(rows)), key=lambda at: (len(rows[at]) > 1, slack[at]))
        halves = self._sets[at].halves(rows[at], weights[at]) if len(rows[at]) > 1 else [rows[at]]
        nodes = [
            [*rows[:at], half, *rows[at + 1 :]] for half in sorted(halves, key=lambda half: best[at] in half)
        ]
        return [
            (node, [p if p in own else int(own[0]) for p, own in zip(best, node, strict=True)])
            for node in nodes
        ]

    def _pruned(
        self, rows: list[Array], best: list[int], around: list[Array]
    ) -> tuple[list[Array], list[float], list[Array]]:
        """The messages whose own bounds reach ours, each set's slack, and which cells matter."""
        joints = [
            own.logs[place, 0] + logs[0] for own, place, logs in zip(self._sets, best, around, strict=True)
        ]
        held = float(np.logaddexp.reduce(joints[0]))
        even = [np.ones(own.logs.shape[1:]) for own in self._sets]
        if held == -np.inf:
            return self._possible(rows), [float(len(places)) for places in rows], even
        qs, terms = [np.exp(joint - held) for joint in joints], []
        for own, places, place, q, joint in zip(self._sets, rows, best, qs, joints, strict=True):
            terms.append(own.means(places, q, joint > -np.inf) - own.finite[place, 0] @ q)
        if not all(np.isfinite(own).all() for own in terms):
            return self._possible(rows), [float(np.isinf(own).sum()) for own in terms], even
        maxima, around = self._relaxed(rows, terms)
        joints = [maximum + logs[1] for maximum, logs in zip(maxima, around, strict=True)]
        whole = float(np.logaddexp.reduce(joints[0]))
        if whole - held < self._bound - _ROUNDING:
            return [places[:0] for places in rows], [], []
        bounds = [
            own.products(places, 1, logs[1]) - term
            for own, places, logs, term in zip(self._sets, rows, around, terms, strict=True)
        ]
        kept = [
            places[own - held >= self._bound - _ROUNDING] for places, own in zip(rows, bounds, strict=True)
        ]
        weights = [np.stack([q, np.exp(joint - whole)]) + 1e-9 for q, joint in zip(qs, joints, strict=True)]
        return kept, [whole - float(own.max()) for own in bounds], weights

    def _relaxed(self, rows: list[Array], terms: list[Array]) -> tuple[list[Array], list[Array]]:
        """Each set's cell-wise maximum on the rivals' side, and the product of the others', as logarithms."""
        maxima = [
            (own.logs[r, 1] - t[:, None]).max(axis=0)
            for own, r, t in zip(self._sets, rows, terms, strict=True)
        ]
        tops = [max(float(maximum.max()), -1e300) for maximum in maxima]
        tensors = [
            Tensor.of_logs(own.axes, np.tile(maximum - top, 2).reshape(own.shape))
            for own, maximum, top in zip(self._sets, maxima, tops, strict=True)
        ]
        others = [math.fsum(tops[:at] + tops[at + 1 :]) for at in range(len(tops))]
        return maxima, [logs + rest for logs, rest in zip(self._around(tensors), others, strict=True)]

    def _possible(self, rows: list[Array]) -> list[Array]:
        """Without a bound on the odds, drop the messages under which the rivals must be impossible."""
        _, around = self._relaxed(rows, [np.zeros(len(places)) for places in rows])
        return [
            places[own.products(places, 1, logs[1]) > -np.inf]
            for own, places, logs in zip(self._sets, rows, around, strict=True)
        ]
