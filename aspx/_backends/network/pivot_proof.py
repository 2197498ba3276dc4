"""An exhaustive search for a pivot's pair, by splitting boxes of contexts until each is settled."""

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array
from aspx._backends.family import Pivot
from aspx._backends.network.duels import Duel
from aspx._backends.network.oracle import NetworkOracle
from aspx._boxes import Box, Search
from aspx._clock import tick
from aspx._infer.tensors import Tensor
from aspx._model.model import Model
from aspx._model.table import MAX_EVALUATIONS

# A box of no more points than this is looked at whole. So is the first, if a table could hold it.
_WHOLE = 1 << 16
# A change that moves the log-odds by less is no change.
_ROUNDING = 1e-12
_VAST = 1e12


class PivotProof:
    """`progress` is the share of all contexts that it has ruled out, and `rivals` the values worth trying."""

    def __init__(self, model: Model, oracle: NetworkOracle, pivot: Pivot) -> None:
        self._o, self._u, self._v = pivot
        self._oracle, self._space, c = oracle, oracle.space, model.schema.width
        self._rule = model.rule(c)
        self._escapes, self._conditions = oracle.escapes(c, self._v), oracle.conditions(c, self._v)
        joint = self._rule.joint
        self._touching = [tensor for tensor in (*joint.small, *joint.telling) if self._o in tensor.axes]
        blanket = [x for tensor in self._touching for x in tensor.axes if x < c]
        self._order = [x for x in dict.fromkeys([*blanket, *oracle.by_strength(c)]) if x != self._o]
        self._contexts = self._space.volume(self._space.full, self._order)
        self._boxes = [self._space.full]
        self.progress = 0.0
        self.rivals = self._rivals(self._space.full)

    @property
    def finished(self) -> bool:
        return not self._boxes

    def advance(self, boxes: int) -> Array | None:
        """Look at some more boxes, and give the context of a pair if one turns up."""
        space = self._space
        for _ in range(boxes):
            if self.finished:
                break
            tick()
            box = self._boxes[-1]
            volume, halves = space.volume(box, self._order), []
            if self._may_hold_a_pair(box):
                first = box == space.full and volume * space.sizes[self._o] <= MAX_EVALUATIONS
                if volume > _WHOLE and not first:
                    x = next(x for x in self._order if len(space.allowed(box, x)) > 1)
                    parts = np.array_split(space.allowed(box, x), 2)
                    halves = [
                        box & ~space.fields[x] | sum(space.bit(x, u) for u in part.tolist()) for part in parts
                    ]
                elif (point := self._look(box)) is not None:
                    return point
            self._boxes[-1:] = halves
            self.progress += 0 if halves else volume / self._contexts
        return None

    def _may_hold_a_pair(self, box: Box) -> bool:
        space, o = self._space, self._o
        if not (rivals := self._rivals(box)):
            return False
        changed = box & ~space.fields[o] | sum(space.bit(o, other) for other in rivals)
        needs: list[tuple[Search, Box]] = [(self._escapes, changed)]
        needs += [(condition, space.fixed(box, o, self._u)) for condition in self._conditions]
        return not any(search.quick(part) and search.find(part) is None for search, part in needs)

    def _look(self, box: Box) -> Array | None:
        relevant = self._rule.joint.relevant
        decisions = np.moveaxis(self._oracle.decisions(self._rule, box), relevant.index(self._o), 0)
        pairs = (decisions[self._u] == self._v) & ((decisions != self._v) & (decisions != IMPOSSIBLE)).any(
            axis=0
        )
        if not pairs.any():
            return None
        point = np.zeros(len(self._space.sizes), int)
        for x, possible in self._rule.joint.inert.items():
            point[x] = possible[0]
        others = [x for x in relevant if x != self._o]
        for x, at in zip(others, np.unravel_index(pairs.argmax(), pairs.shape), strict=True):
            point[x] = self._space.allowed(box, x)[at]
        return point

    def _rivals(self, box: Box) -> list[int]:
        """The values that could raise the odds of an escape somewhere in the box, the likeliest first."""
        gains = np.full(self._space.sizes[self._o], -np.inf)
        for duel in self._escapes.duels:
            gains = np.maximum(gains, sum(self._gains(tensor, duel, box) for tensor in self._touching))
        return [other for other in np.argsort(-gains, kind="stable").tolist() if gains[other] > _ROUNDING]

    def _gains(self, tensor: Tensor, duel: Duel, box: Box) -> Array:
        """For each value, the most that this factor can raise the duel's log-odds over the pivot's value.

        Each side is a sum, which grows by no more than its fastest term, and by no less than its slowest.
        """
        joint = self._rule.joint
        seen = [x for x in tensor.axes if x < joint.width and x != self._o]
        hidden = [x for x in tensor.axes if x >= joint.width and x != joint.variable]
        tensor = tensor.narrowed({x: self._space.allowed(box, x) for x in seen})
        logs = tensor.arranged([self._o, *seen, *hidden, joint.variable]).logs()
        logs = np.broadcast_to(logs, (*logs.shape[:-1], joint.classes))
        with np.errstate(invalid="ignore"):
            growth = logs - logs[self._u]
        summed = tuple(range(1 + len(seen), logs.ndim))
        most = np.fmax.reduce(growth[..., list(duel.rivals)], summed, initial=-np.inf)
        least = np.fmin.reduce(growth[..., list(duel.holders)], summed, initial=np.inf)
        gains = np.where(
            (most == -np.inf) | (least == np.inf),
            -np.inf,
            most.clip(-_VAST, _VAST) - least.clip(-_VAST, _VAST),
        )
        return np.asarray(gains.reshape(len(gains), -1).max(axis=1))
