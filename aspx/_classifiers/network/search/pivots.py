"""Finds witness pairs for a network that has no table. Each pivot is witnessed, ruled out, or left undecided.

A pivot (o, u, v) needs a *context*: values of the other observations with which the decision is v when o is
u, and another when it is not. Contexts lie near the decision boundary. So each class is first surveyed: a few
nearly tied points are found, and each is the context of many pivots.

For each pivot that is left, two searches take turns, with twice the effort in each round. `Boundary` searches
locally from the surveyed points. `PivotProof` searches exhaustively, and alone can rule a pivot out.
"""

import contextlib
import functools
import math
import time
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array, Codes
from aspx._boxes import Box, Search, box_of_flags
from aspx._classifiers.family import Family, Pivot, TimeSpent, WitnessPair, flat_pair
from aspx._classifiers.network.search.oracle import NetworkOracle, OddsSearch, OddsTest
from aspx._clock import OutOfTime, current_clock, seconds_left, tick, untimed, within
from aspx._inference.tensors import Tensor
from aspx._model.model import Model
from aspx._model.table import MAX_EVALUATIONS
from aspx._tuning import TUNING

# A class's survey finds each point near its boundary in up to so many steps.
_SURVEY_STEPS = 30
# In the first round, the exhaustive search looks at so many boxes.
_BOXES = 16
# The exhaustive search stops if it needs so many times as long as is left, judged by its progress in a trial.
_HOPELESS = 100
# That trial takes these seconds, or this share of those left if that is longer.
_TRIAL_SECONDS = 0.1
_TRIAL_SHARE = 0.002
# Local search then goes on alone until this round.
_PATIENT_ROUNDS = 4
# Local search starts afresh after this many steps. Every other start has this share of its values redrawn.
_RESTART_AFTER = 12
_REDRAWN_SHARE = 0.3
# Unless one change cuts the cost to this share, pairs of changes are tried, from a sample of this size.
_GOOD_STEP = 0.7
_PAIRED_MOVES = 64
# An impossible start gives way to a possible point in a random box, which has this share of the values.
_BOX_SHARE = 0.8
# Margins are clipped to this, so that certainty is merely far away. An impossible point is further.
_FAR = 1000.0
# A change that moves the log-odds by less is no change.
_ROUNDING = 1e-12
# An infinite change counts as this, so that two of them can be subtracted.
_VAST = 1e12

# Some observations' codes, which are put into every point that local search tries.
_Override: TypeAlias = dict[int, int]
# What local search lowers. It takes margins by override, odds test and point, and gives a cost by point.
_Cost: TypeAlias = Callable[[Array], Array]


class NetworkFamily(Family):
    """The family of a network's only classification."""

    def __init__(self, model: Model, oracle: NetworkOracle) -> None:
        super().__init__(model, model.schema.width)
        self.oracle = oracle
        self.rule = model.rule(self.classification)
        self._relevant = [o for o in self.influencers if o in self.rule.joint.relevant]
        # By class, once it has been surveyed.
        self._boundaries: dict[int, Boundary] = {}
        self._pairs: dict[Pivot, WitnessPair] = {}
        self._ruled_out: set[Pivot] = set()
        # The searches that have begun and not ended. A later call goes on with them.
        self._searches: dict[Pivot, _PivotSearch] = {}
        self._time_spent = TimeSpent()
        # Every proof begins with the same box, so the latest box's decisions are cached.
        self.decisions = functools.lru_cache(maxsize=1)(self._decisions)

    def pairs(self, evaluation: Codes) -> dict[Pivot, WitnessPair]:
        """Find the pairs for an evaluation's pivots, as far as time allows."""
        decision = evaluation[-1]
        seconds = seconds_left()
        tried = [pivot for pivot in self._open(evaluation) if self._time_spent.worth_trying(pivot, seconds)]
        with contextlib.suppress(OutOfTime):
            if tried and decision not in self._boundaries:
                self._survey(decision)
            self._search([pivot for pivot in self._open(evaluation) if pivot in tried])
        for pivot in tried:
            self._time_spent.record(pivot, seconds)
        if self._open(evaluation):  # as a last resort, the instance itself may be a context
            self._keep_pairs(np.array(evaluation[:-1]), decision)
        return self._pairs

    def undecided(self, evaluation: Codes) -> list[int]:
        return [observation for observation, _, _ in self._open(evaluation)]

    def _open(self, evaluation: Codes) -> list[Pivot]:
        """List the evaluation's pivots that have neither a pair nor a proof of none."""
        pivots = [(o, evaluation[o], evaluation[-1]) for o in self._relevant]
        return [pivot for pivot in pivots if not self._is_settled(pivot)]

    def _is_settled(self, pivot: Pivot) -> bool:
        return pivot in self._pairs or pivot in self._ruled_out

    def _survey(self, decision: int) -> None:
        """Find the pairs that come easily, near the boundary of this class."""
        search = self.oracle.counterexamples(self.classification, decision)
        boundary = Boundary(search, self.oracle, self._relevant, np.random.default_rng(decision))
        for point in boundary.starts:
            self._keep_pairs(point, decision)
        self._boundaries[decision] = boundary
        if not any(own == decision for _, _, own in self._pairs):
            with within(seconds_left() / 3), contextlib.suppress(OutOfTime):
                self._rule_out_if_constant(search, decision)

    def _rule_out_if_constant(self, counterexamples: Search, decision: int) -> None:
        """Rule out all of a class's pivots, if no point has another decision."""
        space = self.oracle.space
        if counterexamples.guess(space.full) is None and counterexamples.find(space.full) is None:
            for observation in self._relevant:
                codes = range(space.sizes[observation])
                self._ruled_out.update((observation, code, decision) for code in codes)

    def _search(self, pivots: list[Pivot]) -> None:
        """Give each pivot a round in turn, until each is settled or hopeless, or time is up."""
        for pivot in pivots:
            if pivot not in self._searches:
                _, _, decision = pivot
                self._searches[pivot] = _PivotSearch(self._boundaries[decision], PivotProof(self, pivot))
        pivots = self._hopeful(pivots)
        while pivots:
            for pivot in pivots:
                self._take_round(pivot)
            pivots = self._hopeful(pivots)
            if seconds_left() <= 0:
                return

    def _hopeful(self, pivots: list[Pivot]) -> list[Pivot]:
        """Keep the pivots whose searches have neither ended nor been given up."""
        return [pivot for pivot in pivots if pivot in self._searches and not self._searches[pivot].hopeless()]

    def _take_round(self, pivot: Pivot) -> None:
        """Advance a pivot's searches by one round, and end them if that settles it."""
        observation, code, decision = pivot
        search = self._searches[pivot]
        context = search.advance()
        if context is not None:
            self._keep_pairs(context, decision, only=(observation, code))
        elif search.proof.finished:
            self._ruled_out.add(pivot)
        if self._is_settled(pivot):
            del self._searches[pivot]

    def _keep_pairs(self, point: Array, decision: int, only: tuple[int, int] | None = None) -> None:
        """Keep a class's new pairs that have this point for their context, or `only` that of one value.

        The classifier itself judges them.
        """
        space = self.oracle.space
        values = space.full if only is None else space.fields[only[0]]
        indices = space.value_indices(values)
        with untimed():
            outcomes = self.model.decide(space.changes(point, indices), self.classification)
        changes = np.column_stack([space.owners[indices], space.codes[indices], outcomes]).tolist()

        # For each observation that can give another decision, the first code that does, and that decision.
        flips: dict[int, tuple[int, int]] = {}
        for observation, code, outcome in changes:
            if outcome not in (decision, IMPOSSIBLE):
                flips.setdefault(observation, (code, outcome))

        evaluation = (*point.tolist(), decision)
        for observation, code, outcome in changes:
            is_wanted = only is None or only == (observation, code)
            if is_wanted and outcome == decision and observation in flips:
                pair = flat_pair(evaluation, observation, code, *flips[observation])
                self._pairs.setdefault((observation, code, decision), pair)

    def _decisions(self, box: Box) -> Array:
        """Decide every point of the box, with an axis for each relevant observation."""
        allowed = {o: self.oracle.space.allowed(box, o) for o in self.rule.joint.relevant}
        return self.rule.decide_grid(self.rule.joint.plan_grid(allowed))

    @functools.cached_property
    def by_strength(self) -> list[int]:
        """The relevant observations, first those that move the odds most at one point."""
        joint = self.rule.joint
        space = self.oracle.space
        single_changes = space.changes(space.first(space.full), np.arange(space.length))
        logs = joint.logs(single_changes).clip(min=-_FAR)
        logs -= logs.mean(axis=1, keepdims=True)
        spreads = np.maximum.reduceat(logs, space.starts) - np.minimum.reduceat(logs, space.starts)
        return sorted(joint.relevant, key=lambda o: -spreads[o].max())


class _PivotSearch:
    """The two searches for one pivot's context, which take turns."""

    def __init__(self, boundary: "Boundary", proof: "PivotProof") -> None:
        self._boundary = boundary
        self.proof = proof
        self._rounds = 0
        self._proof_seconds = 0.0

    def advance(self) -> Array | None:
        """Take one more round, and give a context if one turns up."""
        proof = self.proof
        effort = 2**self._rounds
        context = None
        if proof.alternatives:
            random = np.random.default_rng([*proof.pivot, self._rounds])
            steps = TUNING.local_search_steps * effort
            context = self._boundary.pursue(proof.pivot, proof.alternatives, steps, random)
        if context is None and not self._out_of_reach():
            start = time.monotonic()
            context = proof.advance(_BOXES * effort)
            self._proof_seconds += time.monotonic() - start
        self._rounds += 1
        return context

    def hopeless(self) -> bool:
        """Say whether local search has had its rounds, and the proof cannot end in time."""
        return self._rounds >= _PATIENT_ROUNDS and self._out_of_reach()

    def _out_of_reach(self) -> bool:
        """Say whether the proof, at its pace so far, would take far longer than the time that is left."""
        if current_clock().steps_left() < 0:  # a search that steps have ended must not depend on the time
            return False
        left = seconds_left()
        if self._proof_seconds <= max(_TRIAL_SECONDS, _TRIAL_SHARE * left):
            return False
        progress = self.proof.progress
        needed = self._proof_seconds / progress if progress else math.inf
        return needed > _HOPELESS * left


class Boundary:
    """Local search near the decision boundary of one class. It `starts` from points that are nearly tied."""

    def __init__(
        self, search: OddsSearch, oracle: NetworkOracle, relevant: Sequence[int], random: np.random.Generator
    ) -> None:
        self._counterexamples = search
        self._space = oracle.space
        # The value indices of the relevant observations. A move puts one of them into a point.
        self._moves = np.flatnonzero(np.isin(self._space.owners, relevant))
        evaluations = oracle.evaluations()
        self.starts = [self._near_tie(evaluations, random) for _ in range(TUNING.surveyed_points)]

    def _near_tie(self, evaluations: Search, random: np.random.Generator) -> Array:
        """Descend toward the boundary from a random point, which is a possible one if there is any."""
        space = self._space
        point = random.integers(space.sizes)
        is_impossible = evaluations.margins(point[None])[0] < 0
        if is_impossible:
            box = box_of_flags(random.random(space.length) < _BOX_SHARE) | space.box_of(point.tolist())
            point = np.array(evaluations.find(box) or evaluations.find(space.full) or point)
        nearest, _ = self._descend(point, self._moves, [{}], _distance, _SURVEY_STEPS, random)
        return nearest

    def pursue(
        self, pivot: Pivot, others: Sequence[int], steps: int, random: np.random.Generator
    ) -> Array | None:
        """Seek a context that keeps the decision with the pivot's value, and loses it with one of the others.

        Each of those is tried twice in turn: from a surveyed point, and from one that is partly redrawn.
        """
        observation, code, _ = pivot
        moves = self._moves[self._space.owners[self._moves] != observation]
        for attempt in range(steps // _RESTART_AFTER):
            point = self.starts[random.integers(len(self.starts))]
            if attempt % 2:
                redrawn = random.random(len(point)) < _REDRAWN_SHARE
                point = np.where(redrawn, random.integers(self._space.sizes), point)
            other = others[attempt // 2 % len(others)]
            overrides = [{observation: code}, {observation: other}]
            point, shortfall = self._descend(point, moves, overrides, _shortfall, _RESTART_AFTER, random)
            if shortfall < 0:
                return point
        return None

    def _descend(
        self,
        point: Array,
        moves: Array,
        overrides: list[_Override],
        cost: _Cost,
        steps: int,
        random: np.random.Generator,
    ) -> tuple[Array, float]:
        """Lower a point's cost by these moves, until it is below 0. Give the best point seen, and its cost.

        Each step takes the best single move. If that gains little, it takes the best two of a sample instead,
        should they promise more. If nothing gains at all, it takes two at random.
        """
        space = self._space
        best = point
        least = math.inf
        for _ in range(steps):
            # The first of the points is the present one, and the rest follow the changes.
            changes, points = space.neighbourhood(point, moves)
            margins = self._margins(points, overrides)
            costs = cost(margins)
            present_cost = costs[0]
            single = points[costs.argmin()]
            single_cost = float(costs.min())
            if single_cost < least:
                best = single
                least = single_cost
            if least < 0 or not len(changes):
                break
            if single_cost < _GOOD_STEP * present_cost:
                point = single
                continue

            sample = random.permutation(len(changes))[:_PAIRED_MOVES]
            paired_costs = _paired_costs(margins, sample, space.owners[changes[sample]], cost)
            if single_cost < min(present_cost, paired_costs.min()):
                point = single
                continue
            if paired_costs.min() < present_cost:
                first, second = divmod(int(paired_costs.argmin()), len(sample))
            else:
                first, second = 0, -1
            chosen = changes[sample[[first, second]]]
            point = point.copy()
            point[space.owners[chosen]] = space.codes[chosen]
        return best, least

    def _margins(self, points: Array, overrides: list[_Override]) -> Array:
        """Find the margins by override, odds test and point.

        The first override should keep the decision and any other lose it. An impossible point fails both.
        """
        stacked = np.repeat(points[None], len(overrides), axis=0)
        for copies, override in zip(stacked, overrides, strict=True):
            copies[:, list(override)] = list(override.values())
        logs = self._counterexamples.joint.logs(stacked.reshape(-1, points.shape[1]))

        shape = len(overrides), len(points)
        margins = self._counterexamples.margins_by_test(logs).clip(-_FAR, _FAR).reshape(*shape, -1)
        impossible = np.asarray(np.isneginf(logs).all(axis=1)).reshape(shape)
        margins[0, impossible[0]] = 3 * _FAR
        margins[1:][impossible[1:]] = -3 * _FAR
        return np.ascontiguousarray(margins.transpose(0, 2, 1))


def _paired_costs(margins: Array, sample: Array, observations: Array, cost: _Cost) -> Array:
    """Estimate the cost after each two of a sample of changes, as if their effects added up.

    The margins are of the present point, and then of each change. Two changes to one of the sample's
    `observations` cannot both be made.
    """
    present = margins[:, :, :1]
    effects = margins[:, :, 1 + sample] - present
    costs = cost(present[..., None] + effects[:, :, None, :] + effects[:, :, :, None])
    costs[observations[:, None] == observations] = np.inf
    return costs


def _distance(margins: Array) -> Array:
    """Measure how far each point is from the boundary, on either side."""
    return np.asarray(np.abs(margins[0].max(axis=0, initial=-_FAR)))


def _shortfall(margins: Array) -> Array:
    """Measure how far each point is from being a context. Below 0, just the second override passes a test.

    A point costs more if the first override comes nearer to passing than the second.
    """
    with_pivot, with_other = margins.max(axis=1, initial=-_FAR)
    wrong_order = (with_pivot - with_other).clip(min=0)
    return np.asarray(np.maximum(with_pivot, -with_other) + 4 * wrong_order)


class PivotProof:
    """The exhaustive search for a pivot's context. It halves boxes, and drops those that can hold none.

    `progress` is the share of all contexts that it has ruled out, and `alternatives` the values worth trying.
    """

    def __init__(self, family: NetworkFamily, pivot: Pivot) -> None:
        self.pivot = pivot
        self._observation, self._code, self._decision = pivot
        self._family = family
        self._space = family.oracle.space
        self._joint = joint = family.rule.joint
        self._counterexamples = family.oracle.counterexamples(family.classification, self._decision)
        self._conditions = family.oracle.conditions(family.classification, self._decision)
        # The tables through which the pivot's observation acts.
        self._factors = [
            each for each in (*joint.small, *joint.informative) if self._observation in each.axes
        ]
        self._split_order = self._other_observations()
        self._contexts = self._space.volume(self._space.full, self._split_order)
        # A stack of the boxes that are still to be looked at.
        self._boxes = [self._space.full]
        self.progress = 0.0
        self.alternatives = self._alternatives(self._space.full)

    def _other_observations(self) -> list[int]:
        """Order a context's observations: those that share a table with the pivot's, then by strength."""
        width = len(self._space.sizes)
        neighbours = [x for tensor in self._factors for x in tensor.axes if x < width]
        ordered = dict.fromkeys([*neighbours, *self._family.by_strength])
        return [x for x in ordered if x != self._observation]

    @property
    def finished(self) -> bool:
        return not self._boxes

    def advance(self, boxes: int) -> Array | None:
        """Look at some more boxes, and give the context of a pair if one turns up.

        A box leaves the stack only once it is dealt with, since time may run out on the way.
        """
        for _ in range(boxes):
            if self.finished:
                break
            tick()
            box = self._boxes[-1]
            volume = self._space.volume(box, self._split_order)
            if self._may_hold_a_pair(box):
                if not self._is_small(box, volume):
                    self._boxes[-1:] = self._halves(box)
                    continue
                context = self._first_context(box)
                if context is not None:
                    return context
            self._boxes.pop()
            self.progress += volume / self._contexts
        return None

    def _is_small(self, box: Box, volume: int) -> bool:
        """Say whether to decide every point of a box with so many contexts, and not to split it."""
        if volume <= TUNING.whole_box:
            return True
        points = volume * self._space.sizes[self._observation]
        return TUNING.tabulates_first_box and box == self._space.full and points <= MAX_EVALUATIONS

    def _halves(self, box: Box) -> list[Box]:
        """Split a box on the first observation that has a choice of values."""
        space = self._space
        observation = next(x for x in self._split_order if len(space.allowed(box, x)) > 1)
        halves = np.array_split(space.allowed(box, observation), 2)
        return [space.narrowed(box, observation, codes.tolist()) for codes in halves]

    def _may_hold_a_pair(self, box: Box) -> bool:
        """Say whether a box passes the quick checks that any with a context must.

        Some other value must be able to lose the decision, and the pivot's own must be able to have it.
        """
        others = self._alternatives(box)
        if not others:
            return False
        with_other = self._space.narrowed(box, self._observation, others)
        if _is_quickly_refuted(self._counterexamples, with_other):
            return False
        with_pivot = self._space.narrowed(box, self._observation, [self._code])
        return not any(_is_quickly_refuted(condition, with_pivot) for condition in self._conditions)

    def _first_context(self, box: Box) -> Array | None:
        """Decide every point of the box, and find the first that is a context."""
        relevant = self._joint.relevant
        by_code = np.moveaxis(self._family.decisions(box), relevant.index(self._observation), 0)
        flips = (by_code != self._decision) & (by_code != IMPOSSIBLE)
        is_context = (by_code[self._code] == self._decision) & flips.any(axis=0)
        if not is_context.any():
            return None

        point = np.zeros(len(self._space.sizes), int)
        for x, possible in self._joint.inert.items():
            point[x] = possible[0]
        others = [x for x in relevant if x != self._observation]
        positions = np.unravel_index(is_context.argmax(), is_context.shape)
        for x, position in zip(others, positions, strict=True):
            point[x] = self._space.allowed(box, x)[position]
        return point

    def _alternatives(self, box: Box) -> list[int]:
        """List the values that could raise a test's odds somewhere in the box, the most promising first."""
        gains = np.full(self._space.sizes[self._observation], -np.inf)
        for test in self._counterexamples.tests:
            total = sum(self._gains(tensor, test, box) for tensor in self._factors)
            gains = np.maximum(gains, total)
        best_first = np.argsort(-gains, kind="stable").tolist()
        return [code for code in best_first if gains[code] > _ROUNDING]

    def _gains(self, tensor: Tensor, test: OddsTest, box: Box) -> Array:
        """Bound, for each value, how far this table can raise the test's log-odds over the pivot's value.

        Each side is a sum, which grows by no more than its fastest term, and by no less than its slowest.
        """
        joint = self._joint
        observed = [x for x in tensor.axes if x < joint.width and x != self._observation]
        hidden = [x for x in tensor.axes if x >= joint.width and x != joint.variable]
        tensor = tensor.narrowed({x: self._space.allowed(box, x) for x in observed})
        logs = tensor.arranged([self._observation, *observed, *hidden, joint.variable]).logs()
        logs = np.broadcast_to(logs, (*logs.shape[:-1], joint.classes))
        with np.errstate(invalid="ignore"):
            growth = logs - logs[self._code]

        # A side's terms run over the hidden variables and its classes.
        summed_axes = tuple(range(1 + len(observed), logs.ndim))
        fastest = np.fmax.reduce(growth[..., list(test.numerator)], summed_axes, initial=-np.inf)
        slowest = np.fmin.reduce(growth[..., list(test.denominator)], summed_axes, initial=np.inf)
        gains = fastest.clip(-_VAST, _VAST) - slowest.clip(-_VAST, _VAST)
        gains[(fastest == -np.inf) | (slowest == np.inf)] = -np.inf
        return np.asarray(gains.reshape(len(gains), -1).max(axis=1))


def _is_quickly_refuted(search: Search, box: Box) -> bool:
    """Say whether a quick search proves that the box holds nothing that it seeks."""
    return search.quick(box) and search.find(box) is None
