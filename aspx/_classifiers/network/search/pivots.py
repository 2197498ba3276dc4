"""Pivot pairs of a network that has no table. Each pivot is witnessed, ruled out, or left undecided.

A pivot (o, u, v) needs a *context*: values of the other observations with which the decision is v when o is
u, and another when it is not. Contexts lie near the decision boundary, where local search looks for them. An
exhaustive search by boxes takes turns with it, and alone can rule a pivot out.
"""

import contextlib
import functools
import itertools
import math
import time
from collections.abc import Callable, Sequence

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array, Codes
from aspx._boxes import Box, Search
from aspx._classifiers.family import Family, Pair, Pivot, flat_pair
from aspx._classifiers.network.search.oracle import NetworkOracle, OddsSearch, OddsTest
from aspx._clock import OutOfTime, current_clock, seconds_left, tick, untimed, within
from aspx._inference.tensors import Tensor
from aspx._model.model import Model
from aspx._model.table import MAX_EVALUATIONS

# Points near each class's boundary whose neighbours are all looked at, and the steps taken to find each.
_SURVEYED, _SURVEY_STEPS = 6, 30
# Local search has this many steps in the first round, and an exhaustive one this many boxes. Both double.
_STEPS, _BOXES = 24, 16
# The exhaustive search stops if it needs so many times as long as is left, judged by its progress in a trial.
# That takes these seconds, or this share of those left. Local search then goes on until this round.
_HOPELESS, _TRIAL_SECONDS, _TRIAL_SHARE, _PATIENT_ROUNDS = 100, 0.1, 0.002, 4
# Local search starts afresh after this many steps, and tries pairs of changes from a sample of this size.
_RESTART_AFTER, _PAIRED_MOVES = 12, 64
# Margins are clipped to this, so that certainty is merely far away. An impossible point is further.
_FAR = 1000.0
# A box of no more points than this is looked at whole. So is the first, if a table could hold it.
_WHOLE = 1 << 16
# A change that moves the log-odds by less is no change.
_ROUNDING = 1e-12
# An infinite change counts as this, so that two of them can be subtracted.
_VAST = 1e12


class NetworkFamily(Family):
    def __init__(self, model: Model, oracle: NetworkOracle) -> None:
        super().__init__(model, model.schema.width)
        self.oracle, self.rule = oracle, model.rule(self.classification)
        self._relevant = [o for o in self.influencers if o in self.rule.joint.relevant]
        self._boundaries: dict[int, Boundary] = {}
        self._pairs: dict[Pivot, Pair] = {}
        self._searches: dict[Pivot, _PivotSearch] = {}
        self._ruled_out: set[Pivot] = set()
        self._seconds_given: dict[Pivot, float] = {}
        self.decisions = functools.lru_cache(maxsize=1)(self._decisions)

    def pairs(self, evaluation: Codes) -> dict[Pivot, Pair]:
        """A pivot that has had this long before gets no more time, so that a data set pays for it once."""
        seconds = seconds_left()
        pivots = [p for p in self._open(evaluation) if self._seconds_given.get(p, -math.inf) < 0.9 * seconds]
        with contextlib.suppress(OutOfTime):
            if pivots and evaluation[-1] not in self._boundaries:
                self._survey(evaluation[-1])
            self._search([pivot for pivot in self._open(evaluation) if pivot in pivots])
        self._seconds_given |= dict.fromkeys(pivots, seconds)
        if self._open(evaluation):
            self._keep_pairs(np.array(evaluation[:-1]), evaluation[-1])
        return self._pairs

    def undecided(self, evaluation: Codes) -> list[int]:
        return [o for o, _, _ in self._open(evaluation)]

    def _open(self, evaluation: Codes) -> list[Pivot]:
        pivots = ((o, evaluation[o], evaluation[-1]) for o in self._relevant)
        return [pivot for pivot in pivots if pivot not in self._pairs and pivot not in self._ruled_out]

    def _survey(self, v: int) -> None:
        """Find the pairs that come easily, near the boundary of this class."""
        search, space = self.oracle.counterexamples(self.classification, v), self.oracle.space
        boundary = Boundary(search, self.oracle, self._relevant, np.random.default_rng(v))
        for point in boundary.starts:
            self._keep_pairs(point, v)
        self._boundaries[v] = boundary
        if not any(pivot[2] == v for pivot in self._pairs):  # the decision may be the same everywhere
            with within(seconds_left() / 3), contextlib.suppress(OutOfTime):
                if search.guess(space.full) is None and search.find(space.full) is None:
                    self._ruled_out.update((o, u, v) for o in self._relevant for u in range(space.sizes[o]))

    def _search(self, pivots: list[Pivot]) -> None:
        for pivot in pivots:
            if pivot not in self._searches:
                proof = PivotProof(self, pivot)
                self._searches[pivot] = _PivotSearch(self._boundaries[pivot[2]], proof)
        for turn in itertools.count():
            pivots = [p for p in pivots if p in self._searches and not self._searches[p].hopeless()]
            if not pivots or (turn and seconds_left() <= 0):
                return
            for pivot in pivots:
                if (context := self._searches[pivot].advance()) is not None:
                    self._keep_pairs(context, pivot[2], only=pivot[:2])
                elif self._searches[pivot].proof.finished:
                    self._ruled_out.add(pivot)
                if pivot in self._pairs or pivot in self._ruled_out:
                    del self._searches[pivot]

    def _keep_pairs(self, point: Array, v: int, only: tuple[int, int] | None = None) -> None:
        """Keep the pairs that have this point for their context. The classifier itself judges them."""
        space = self.oracle.space
        places = space.places(space.full if only is None else space.fields[only[0]])
        with untimed():
            outcomes = self.model.decide(space.changes(point, places), self.classification)
        cases = np.column_stack([space.owners[places], space.codes[places], outcomes]).tolist()
        flips = {o: (code, w) for o, code, w in reversed(cases) if w not in (v, IMPOSSIBLE)}
        for o, u, w in cases:
            if w == v and o in flips and only in (None, (o, u)):
                self._pairs.setdefault((o, u, v), flat_pair((*point.tolist(), v), o, u, *flips[o]))

    def _decisions(self, box: Box) -> Array:
        """At every point of the box, with an axis for each relevant observation."""
        allowed = {o: self.oracle.space.allowed(box, o) for o in self.rule.joint.relevant}
        return self.rule.decide_grid(self.rule.joint.plan_grid(allowed))

    @functools.cached_property
    def by_strength(self) -> list[int]:
        """The relevant observations, first those that move the odds most at one point."""
        joint, space = self.rule.joint, self.oracle.space
        logs = joint.logs(space.changes(space.first(space.full), space.places(space.full))).clip(min=-1e3)
        logs -= logs.mean(axis=1, keepdims=True)
        spreads = np.maximum.reduceat(logs, space.starts) - np.minimum.reduceat(logs, space.starts)
        return sorted(joint.relevant, key=lambda o: -spreads[o].max())


class _PivotSearch:
    """The two searches for one pivot's context, which take turns."""

    def __init__(self, boundary: "Boundary", proof: "PivotProof") -> None:
        self._boundary, self.proof = boundary, proof
        self._rounds, self._seconds = 0, 0.0

    def advance(self) -> Array | None:
        """Take one more round, and give a context if one turns up."""
        pivot, context = self.proof.pivot, None
        if others := self.proof.alternatives:
            rng = np.random.default_rng([*pivot, self._rounds])
            context = self._boundary.pursue(pivot, others, _STEPS << self._rounds, rng)
        if context is None and not self._out_of_reach():
            start = time.monotonic()
            context = self.proof.advance(_BOXES << self._rounds)
            self._seconds += time.monotonic() - start
        self._rounds += 1
        return context

    def hopeless(self) -> bool:
        return self._rounds >= _PATIENT_ROUNDS and self._out_of_reach()

    def _out_of_reach(self) -> bool:
        """Say whether the proof, at its pace so far, would take far longer than the time that is left."""
        if current_clock().steps_left() < 0:  # a search that steps have ended must not depend on the time
            return False
        needed = self._seconds / self.proof.progress if self.proof.progress else math.inf
        left = seconds_left()
        return self._seconds > max(_TRIAL_SECONDS, _TRIAL_SHARE * left) and needed > _HOPELESS * left


class Boundary:
    """Local search near the decision boundary of one class. It `starts` from points that are nearly tied."""

    def __init__(
        self, search: OddsSearch, oracle: NetworkOracle, relevant: Sequence[int], rng: np.random.Generator
    ) -> None:
        self._counterexamples, self._space = search, oracle.space
        self._places = self._space.places(sum(self._space.fields[o] for o in relevant))
        evaluations = oracle.evaluations()
        self.starts = [self._near_tie(evaluations, rng) for _ in range(_SURVEYED)]

    def _near_tie(self, evaluations: Search, rng: np.random.Generator) -> Array:
        space, point = self._space, rng.integers(self._space.sizes)
        if evaluations.margins(point[None])[0] < 0:  # impossible, so look in a random box around it
            some = np.flatnonzero(rng.random(space.length) < 0.8).tolist()
            box = sum(1 << place for place in some) | space.box_of(point.tolist())
            point = np.array(evaluations.find(box) or evaluations.find(space.full) or point)
        return self._descend(point, self._places, [{}], _distance, _SURVEY_STEPS, rng)[0]

    def pursue(
        self, pivot: Pivot, others: Sequence[int], steps: int, rng: np.random.Generator
    ) -> Array | None:
        """A context that keeps the decision with the pivot's value, and loses it with one of the others."""
        o, u, _ = pivot
        places = self._places[self._space.owners[self._places] != o]
        for turn in range(steps // _RESTART_AFTER):
            point = self.starts[rng.integers(len(self.starts))]
            if turn % 2:
                point = np.where(rng.random(len(point)) < 0.3, rng.integers(self._space.sizes), point)
            settings = [{o: u}, {o: others[turn // 2 % len(others)]}]
            point, cost = self._descend(point, places, settings, _shortfall, _RESTART_AFTER, rng)
            if cost < 0:
                return point
        return None

    def _descend(
        self,
        point: Array,
        places: Array,
        settings: list[dict[int, int]],
        cost: Callable[[Array], Array],
        steps: int,
        rng: np.random.Generator,
    ) -> tuple[Array, float]:
        """Take the best single change; failing that, the two of a sample whose effects add up best."""
        space, best, least = self._space, point, np.inf
        for _ in range(steps):
            moves, points = space.neighbourhood(point, places)
            margins = self._margins(points, settings)
            costs = cost(margins)
            if costs.min() < least:
                best, least = points[costs.argmin()], float(costs.min())
            if least < 0 or not len(moves):
                break
            if costs.min() < 0.7 * costs[0]:
                point = points[costs.argmin()]
                continue
            sample = rng.permutation(len(moves))[:_PAIRED_MOVES]
            effects = margins[:, :, 1 + sample] - margins[:, :, :1]
            paired = cost(margins[:, :, :1, None] + effects[:, :, None] + effects[..., None])
            paired[space.owners[moves[sample], None] == space.owners[moves[sample]]] = np.inf
            if costs.min() < min(costs[0], paired.min()):
                point = points[costs.argmin()]
            else:
                both = np.unravel_index(paired.argmin(), paired.shape) if paired.min() < costs[0] else (0, -1)
                point, chosen = point.copy(), moves[sample[np.array(both)]]
                point[space.owners[chosen]] = space.codes[chosen]
        return best, least

    def _margins(self, points: Array, settings: list[dict[int, int]]) -> Array:
        """By setting, odds test and point. A setting is some codes that are put into every point."""
        stacked = np.repeat(points[None], len(settings), axis=0)
        for copies, setting in zip(stacked, settings, strict=True):
            copies[:, list(setting)] = list(setting.values())
        logs = self._counterexamples.joint.logs(stacked.reshape(-1, points.shape[1]))
        shape = len(settings), len(points)
        margins = self._counterexamples.margins_by_test(logs).clip(-_FAR, _FAR).reshape(*shape, -1)
        impossible = np.asarray(np.isneginf(logs).all(axis=1)).reshape(shape)
        margins[0, impossible[0]], margins[1:][impossible[1:]] = 3 * _FAR, -3 * _FAR
        return np.ascontiguousarray(margins.transpose(0, 2, 1))


def _distance(margins: Array) -> Array:
    return np.asarray(np.abs(margins[0].max(axis=0, initial=-_FAR)))


def _shortfall(margins: Array) -> Array:
    """Below zero just when only the second setting passes a test. The wrong order costs most."""
    kept, lost = margins.max(axis=1, initial=-_FAR)
    return np.asarray(np.maximum(kept, -lost) + 4 * (kept - lost).clip(min=0))


class PivotProof:
    """The exhaustive search for a pivot's context. It halves boxes, and drops those that can hold none.

    `progress` is the share of all contexts that it has ruled out, and `alternatives` the values worth trying.
    """

    def __init__(self, family: NetworkFamily, pivot: Pivot) -> None:
        self._o, self._u, self._v = self.pivot = pivot
        oracle, c = family.oracle, family.classification
        self._family, self._space, self._joint = family, oracle.space, family.rule.joint
        self._counterexamples = oracle.counterexamples(c, self._v)
        self._conditions = oracle.conditions(c, self._v)
        self._factors = [t for t in (*self._joint.small, *self._joint.informative) if self._o in t.axes]
        blanket = [x for tensor in self._factors for x in tensor.axes if x < c]
        self._order = [x for x in dict.fromkeys([*blanket, *family.by_strength]) if x != self._o]
        self._contexts = self._space.volume(self._space.full, self._order)
        self._boxes = [self._space.full]
        self.progress = 0.0
        self.alternatives = self._alternatives(self._space.full)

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
                    halves = [space.narrowed(box, x, part.tolist()) for part in parts]
                elif (point := self._first_context(box)) is not None:
                    return point
            self._boxes[-1:] = halves
            self.progress += 0 if halves else volume / self._contexts
        return None

    def _may_hold_a_pair(self, box: Box) -> bool:
        if not (others := self._alternatives(box)):
            return False
        kept, changed = (self._space.narrowed(box, self._o, codes) for codes in ([self._u], others))
        needs = [(self._counterexamples, changed), *((condition, kept) for condition in self._conditions)]
        return not any(search.quick(part) and search.find(part) is None for search, part in needs)

    def _first_context(self, box: Box) -> Array | None:
        relevant = self._joint.relevant
        decisions = np.moveaxis(self._family.decisions(box), relevant.index(self._o), 0)
        flips = (decisions != self._v) & (decisions != IMPOSSIBLE)
        pairs = (decisions[self._u] == self._v) & flips.any(axis=0)
        if not pairs.any():
            return None
        point = np.zeros(len(self._space.sizes), int)
        for x, possible in self._joint.inert.items():
            point[x] = possible[0]
        others = [x for x in relevant if x != self._o]
        for x, at in zip(others, np.unravel_index(pairs.argmax(), pairs.shape), strict=True):
            point[x] = self._space.allowed(box, x)[at]
        return point

    def _alternatives(self, box: Box) -> list[int]:
        """The values that could raise a test's odds somewhere in the box, the likeliest first."""
        gains = np.full(self._space.sizes[self._o], -np.inf)
        for test in self._counterexamples.tests:
            gains = np.maximum(gains, sum(self._gains(tensor, test, box) for tensor in self._factors))
        return [other for other in np.argsort(-gains, kind="stable").tolist() if gains[other] > _ROUNDING]

    def _gains(self, tensor: Tensor, test: OddsTest, box: Box) -> Array:
        """For each value, the most that this factor can raise the test's log-odds over the pivot's value.

        Each side is a sum, which grows by no more than its fastest term, and by no less than its slowest.
        """
        joint = self._joint
        seen = [x for x in tensor.axes if x < joint.width and x != self._o]
        hidden = [x for x in tensor.axes if x >= joint.width and x != joint.variable]
        tensor = tensor.narrowed({x: self._space.allowed(box, x) for x in seen})
        logs = tensor.arranged([self._o, *seen, *hidden, joint.variable]).logs()
        logs = np.broadcast_to(logs, (*logs.shape[:-1], joint.classes))
        with np.errstate(invalid="ignore"):
            growth = logs - logs[self._u]
        summed = tuple(range(1 + len(seen), logs.ndim))
        most = np.fmax.reduce(growth[..., list(test.numerator)], summed, initial=-np.inf)
        least = np.fmin.reduce(growth[..., list(test.denominator)], summed, initial=np.inf)
        gains = most.clip(-_VAST, _VAST) - least.clip(-_VAST, _VAST)
        gains[(most == -np.inf) | (least == np.inf)] = -np.inf
        return np.asarray(gains.reshape(len(gains), -1).max(axis=1))
