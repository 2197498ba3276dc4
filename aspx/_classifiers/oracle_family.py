"""Finds witness pairs for any classifier that has no table, by asking its oracle.

A pivot (o, u, v) needs a *context*: values of the other observations with which the decision is v when o is
u, and another when o has some other value. Three searches look for one, each dearer than the last.

1. Walks along the decision boundary. A point there is a context for many pivots at once.
2. Hill climbing on the oracle's margins, toward one pivot that the walks missed.
3. An exhaustive search by clingo, with support/find_pivot.lp.

Only the third, or the backend's own `pivot_contexts`, can prove that a pivot has no pair. No search starts
from the instance, and each pivot keeps its first pair, so earlier calls change no witness.
"""

import contextlib
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array, Codes
from aspx._asp.facts import Compound, lines
from aspx._asp.solver import all_answers
from aspx._boxes import AnyPoint
from aspx._classifiers.backend import Backend
from aspx._classifiers.family import Family, Pivot, TimeSpent, WitnessPair, flat_pair
from aspx._clock import OutOfTime, seconds_left, tick, untimed
from aspx._tuning import TUNING

_WALK_STEPS = 8
# For a pivot that the walks miss, so many random points are scored, and the best few are climbed from.
_RANDOM_STARTS = 256
_CLIMBS = 4
_CLIMB_STEPS = 200
# With more values than this, an exhaustive search for one pivot would take long even to ground.
_MOST_VALUES_GROUND = 5_000

# Has find_pivot.lp seek any one of the pivots in _open/4, with an answer for each that has a pair.
_JOINT_SEARCH = """
{ _sought(A,V,B,W) : _open(A,V,B,W) } = 1.
#project _sought/4.
#show _sought/4.
#show (O,U) : allowed(2,O,U).
"""


class _SearchingFamily(Family):
    """A family with the three searches. A subclass says which pivots they are spent on."""

    def __init__(self, backend: Backend) -> None:
        super().__init__(backend.model, backend.facts.target)
        self._backend = backend
        self._found = _FoundPairs(backend)
        self._walks = _BoundaryWalks(backend, self._found)
        self._climbed: set[Pivot] = set()
        # The pivots that are proved to have no pair.
        self._refuted: set[Pivot] = set()
        self._time_spent = TimeSpent()

    def _pivots_of(self, evaluation: Codes) -> list[Pivot]:
        """List an evaluation's pivots, but for those of an observation that has no other value."""
        sizes = self.model.schema.sizes
        return [(o, evaluation[o], evaluation[-1]) for o in self.influencers if sizes[o] > 1]

    def _is_open(self, pivot: Pivot) -> bool:
        """Say whether the searches have found neither a pair for it nor a proof of none."""
        return pivot not in self._found and pivot not in self._refuted

    def _search_locally(self, wanted: Callable[[], list[Pivot]]) -> None:
        """Walk while some pivots are `wanted` and walks find new pairs, and then climb toward the rest."""
        while self._walks.fruitless < TUNING.fruitless_walks and wanted():
            tick()
            self._walks.walk()
        self._climb_toward(wanted())

    def _climb_toward(self, pivots: list[Pivot]) -> None:
        """Try each pivot once. Unless the backend refutes it, climb toward a pair for it."""
        for pivot in pivots:
            if pivot in self._climbed:
                continue
            suggestions = self._backend.pivot_contexts(*pivot)
            if suggestions is None:
                self._refuted.add(pivot)
            else:
                self._climb(pivot, suggestions)
            self._climbed.add(pivot)

    def _climb(self, pivot: Pivot, suggestions: list[Array]) -> None:
        """Climb from the backend's suggestions and then from random points, until the pivot has a pair."""
        climber = _Climber(self._backend, pivot)
        for start in [*suggestions, *climber.random_starts()]:
            self._found.add(climber.climb(start), only=pivot)
            if pivot in self._found:
                return

    def _search_exhaustively(self, decision: int, pivots: list[Pivot]) -> bool:
        """Search every context for these pivots of one class, and say whether that came to its end.

        They are sought all at once, so that what the solver learns of the classifier serves each.
        """
        facts = self._backend.facts
        terms = facts.terms
        outcome = terms.pair(facts.target, decision)
        rules = facts.variables + self._backend.library.rules("support/find_pivot") + _JOINT_SEARCH
        rules += lines(f"_open({terms.pair(o, code)},{outcome})" for o, code, _ in pivots)

        def read(atom: Compound) -> tuple[str, int, int]:
            observation, code = terms.setting(*atom.arguments[:2])
            return atom.name, observation, code

        found = all_answers(self._backend.forces([decision]).plus(rules), read, math.inf)
        for answer in found.answers:
            *settings, sought = sorted(answer)  # the settings have no name, so they come first
            context = np.array([code for _, _, code in settings])
            _, observation, code = sought
            with untimed():
                self._found.add(context, only=(observation, code, decision))
        return found.complete


class OracleFamily(_SearchingFamily):
    """A family with one exhaustive search for each class, which settles all of its pivots."""

    def __init__(self, backend: Backend) -> None:
        super().__init__(backend)
        # By class, the pivots that local search left open. A search that is made again seeks the same ones.
        self._sought: dict[int, list[Pivot]] = {}
        self._settled_classes: set[int] = set()

    def pairs(self, evaluation: Codes) -> dict[Pivot, WitnessPair]:
        """Find the pairs for an evaluation's pivots, as far as time allows."""
        decision = evaluation[-1]
        seconds = seconds_left()
        with contextlib.suppress(OutOfTime):
            self._search_locally(lambda: self._open_pivots(evaluation))
            if self._open_pivots(evaluation) and self._time_spent.worth_trying(decision, seconds):
                self._time_spent.record(decision, seconds)
                self._settle(decision)
        return {
            pivot: self._found.pair(pivot) for pivot in self._pivots_of(evaluation) if pivot in self._found
        }

    def undecided(self, evaluation: Codes) -> list[int]:
        return [observation for observation, _, _ in self._open_pivots(evaluation)]

    def _open_pivots(self, evaluation: Codes) -> list[Pivot]:
        if evaluation[-1] in self._settled_classes:
            return []
        return [pivot for pivot in self._pivots_of(evaluation) if self._is_open(pivot)]

    def _settle(self, decision: int) -> None:
        """Search for every open pivot of a class."""
        values = self.model.schema.values.T.tolist()
        pivots = [(observation, code, decision) for observation, code in values]
        # All are climbed toward first, or what is left to the solver would depend on earlier calls.
        self._climb_toward(list(filter(self._is_open, pivots)))
        if decision not in self._sought:
            self._sought[decision] = list(filter(self._is_open, pivots))
        if self._search_exhaustively(decision, self._sought[decision]):
            self._settled_classes.add(decision)


class PivotByPivotFamily(_SearchingFamily):
    """A family with an exhaustive search for just each pivot that an instance needs.

    That suits a classifier with very many values. It also suits one with exclusions, given the `plain` family
    of the same one without them. That has every pivot that there can be, and most of its pairs are not
    excluded.
    """

    def __init__(self, backend: Backend, plain: Family | None = None) -> None:
        super().__init__(backend)
        self._plain = plain
        # Each pivot that is settled, with its pair, or None if it has none.
        self._settled: dict[Pivot, WitnessPair | None] = {}

    def pairs(self, evaluation: Codes) -> dict[Pivot, WitnessPair]:
        """Find the pairs for an evaluation's pivots, as far as time allows."""
        seconds = seconds_left()
        with contextlib.suppress(OutOfTime):
            self._search(evaluation, seconds)
        pairs = {}
        for pivot in self._pivots_of(evaluation):
            if pivot not in self._settled and not self._is_open(pivot):
                self._settled[pivot] = self._found.pair(pivot) if pivot in self._found else None
            pair = self._settled.get(pivot)
            if pair is not None:
                pairs[pivot] = pair
        return pairs

    def undecided(self, evaluation: Codes) -> list[int]:
        return [observation for observation, _, _ in self._unsettled(evaluation)]

    def _unsettled(self, evaluation: Codes) -> list[Pivot]:
        return [pivot for pivot in self._pivots_of(evaluation) if pivot not in self._settled]

    def _search(self, evaluation: Codes, seconds: float) -> None:
        """Ask the plain family, then search locally, and then exhaustively for each pivot that is left."""
        if self._plain is not None:
            self._adopt(self._plain, evaluation)
        unsettled = self._unsettled(evaluation)
        self._search_locally(lambda: list(filter(self._is_open, unsettled)))
        if self._backend.space.length > _MOST_VALUES_GROUND:
            return
        for pivot in unsettled:
            if self._is_open(pivot) and self._time_spent.worth_trying(pivot, seconds):
                self._time_spent.record(pivot, seconds)
                exhausted = self._search_exhaustively(evaluation[-1], [pivot])
                if exhausted and pivot not in self._found:
                    self._refuted.add(pivot)

    def _adopt(self, plain: Family, evaluation: Codes) -> None:
        """Take each pair of the plain family that is not excluded, and each proof that there is none."""
        pairs = plain.pairs(evaluation)
        undecided = plain.undecided(evaluation)
        for pivot in self._unsettled(evaluation):
            observation, _, _ = pivot
            if pivot in pairs:
                rows = np.array([row.codes() for row in pairs[pivot]])
                if not self.model.exclusions.cover(rows).any():
                    self._settled[pivot] = pairs[pivot]
            elif observation not in undecided:
                self._settled[pivot] = None


class _Context(NamedTuple):
    """A point that is the context of some pivots.

    `codes` has two rows: the point's own code for each observation, and the first that flips its decision,
    if any does. `decisions` has the decision with each of those put in.
    """

    point: Codes
    codes: Array
    decisions: Array


class _FoundPairs:
    """The witness pairs that have been found. One point serves many pivots, so just the points are stored."""

    def __init__(self, backend: Backend) -> None:
        self._model = backend.model
        self._space = backend.space
        self.count = 0
        self._contexts: list[_Context] = []
        # By class and value index, the number of that pivot's context, or -1.
        classes = self._model.schema.sizes[-1]
        self._context_of = np.full((classes, self._space.length), -1, np.int32)

    def __contains__(self, pivot: Pivot) -> bool:
        return self._context_number(pivot) >= 0

    def _context_number(self, pivot: Pivot) -> int:
        observation, code, decision = pivot
        return int(self._context_of[decision, self._space.starts[observation] + code])

    def pair(self, pivot: Pivot) -> WitnessPair:
        """Make the pair of a pivot that has been found."""
        observation, code, decision = pivot
        point, codes, decisions = self._contexts[self._context_number(pivot)]
        # The two rows have different decisions, so at least one is not the pivot's.
        row = 1 if decisions[0, observation] == decision else 0
        other_code = int(codes[row, observation])
        other_decision = int(decisions[row, observation])
        return flat_pair((*point, decision), observation, code, other_code, other_decision)

    def add(self, point: Array, only: Pivot | None = None) -> dict[int, int]:
        """Record each new pivot that has this point for a context, or `only` that one.

        If an observation can flip the point's decision, each of its possible values is such a pivot.
        Return, for each of those observations, the first code that flips it.
        """
        space = self._space
        decisions = self._model.outcomes_around(point)[:, 0]
        own_decision = decisions[point[0]]
        if own_decision == IMPOSSIBLE:
            return {}
        possible = decisions != IMPOSSIBLE
        flipping = np.flatnonzero(possible & (decisions != own_decision))
        observations, firsts = np.unique(space.owners[flipping], return_index=True)
        flipping_codes = space.codes[flipping[firsts]]

        is_pivot = possible & np.isin(space.owners, observations)
        if only is not None:
            observation, code, decision = only
            is_pivot &= (space.owners == observation) & (space.codes == code) & (decisions == decision)
        indices = np.flatnonzero(is_pivot)
        new = indices[self._context_of[decisions[indices], indices] < 0]
        if len(new):
            codes = np.array([point, point])
            codes[1, observations] = flipping_codes
            self._context_of[decisions[new], new] = len(self._contexts)
            self._contexts.append(_Context(tuple(point.tolist()), codes, decisions[codes + space.starts]))
            self.count += len(new)
        return dict(zip(observations.tolist(), flipping_codes.tolist(), strict=True))


class _BoundaryWalks:
    """Seeded walks along the decision boundary, which add the pairs that they pass to those `found`."""

    def __init__(self, backend: Backend, found: _FoundPairs) -> None:
        self._backend = backend
        self._found = found
        self._finished = 0
        # How many of the latest walks found nothing new, and how many pairs there were after the last one.
        self.fruitless = 0
        self._known = 0
        # How often a change to each observation has been seen to flip a decision.
        self._flip_counts = np.zeros(backend.model.schema.width, int)

    def walk(self) -> None:
        """Take the next walk.

        One that runs out of time is later made again from its start, so no walk depends on the clock.
        """
        start = self._boundary_point(np.random.default_rng(self._finished))
        if start is not None:
            self._flip_counts = self._cross_repeatedly(start)
        self._finished += 1
        self.fruitless = 0 if self._found.count > self._known else self.fruitless + 1
        self._known = self._found.count

    def _cross_repeatedly(self, point: Array) -> Array:
        """Cross the boundary back and forth, and return the counts of flips with this walk's added.

        Each step changes the observation that has flipped a decision least often, and a new one if it can.
        That is likely a weak one, so the walk nears the boundary, where still weaker ones can flip it.
        """
        counts = self._flip_counts.copy()
        changed: set[int] = set()
        for _ in range(_WALK_STEPS):
            flips = self._found.add(point)
            if not flips:
                break
            counts[list(flips)] += 1
            weakest = min(flips, key=lambda o: (o in changed, counts[o]))
            point[weakest] = flips[weakest]
            changed.add(weakest)
        return counts

    def _boundary_point(self, random: np.random.Generator) -> Array | None:
        """Find where the decision first changes, on the way from a random point to a counterexample."""
        model = self._backend.model
        space = self._backend.space
        target = self._backend.facts.target
        start = random.integers(space.sizes)
        decision = int(model.decide(start[None], target)[0])
        if decision == IMPOSSIBLE:
            return None
        order = random.permutation(len(start)).tolist()
        end = self._counterexample(start, decision, order)
        if end is None:
            return None
        changes = np.array([space.starts[o] + end[o] for o in order])
        path = space.accumulated(start, changes)
        has_flipped = ~np.isin(model.decide(path, target), (decision, IMPOSSIBLE))
        return np.array(path[has_flipped.argmax()])

    def _counterexample(self, start: Array, decision: int, order: list[int]) -> Codes | None:
        """Find a point with another decision, which keeps the start's values early in the order if it can.

        Half are fixed at first, then a quarter, and so on. Were none ever fixed, every walk would ask about
        the same box, and would likely be given the same point.
        """
        space = self._backend.space
        search = self._backend.oracle.counterexamples(self._backend.facts.target, decision)
        search.prefer(start)
        fixed = len(order)
        while fixed:
            fixed //= 2
            free_values = sum(space.fields[o] for o in order[fixed:])
            point = search.guess(space.box_of(start.tolist()) | free_values)
            if point is not None:
                return point
        return search.find(space.full)


class _Climber:
    """Hill climbing toward a point that lacks the pivot's class, and has it once the pivot's value is put in.

    A point's score is at least 0 when it has got there.
    """

    def __init__(self, backend: Backend, pivot: Pivot) -> None:
        self._pivot = pivot
        self._observation, self._code, decision = pivot
        self._model = backend.model
        self._space = backend.space
        self._target = backend.facts.target
        self._search = backend.oracle.counterexamples(self._target, decision)
        self._all_are_possible = isinstance(backend.oracle.evaluations(), AnyPoint)

    def random_starts(self) -> Array:
        """Draw some points, seeded by the pivot, and give the few that score best."""
        random = np.random.default_rng(self._pivot)
        points = random.integers(self._space.sizes, size=(_RANDOM_STARTS, len(self._space.sizes)))
        both = np.vstack([points, self._with_pivot(points)])
        possible = self._model.decide(both, self._target) != IMPOSSIBLE
        both_possible = possible.reshape(2, -1).all(axis=0)
        margins, pivot_margins = self._search.margins(both).reshape(2, -1)
        best_first = np.argsort(-_scores(margins, pivot_margins, both_possible))
        return points[best_first[:_CLIMBS]]

    def climb(self, point: Array) -> Array:
        """Make the best single change, until the point has got there or no change helps."""
        for _ in range(_CLIMB_STEPS):
            tick()
            scores = self._scores_around(point)
            own_score = scores[point[0]]
            if own_score >= 0 or scores.max() <= own_score:
                break
            (point,) = self._space.changes(point, np.array([scores.argmax()]))
        return point

    def _with_pivot(self, points: Array) -> Array:
        """Copy a point, or some points, with the pivot's value put in."""
        copies = points.copy()
        copies[..., self._observation] = self._code
        return copies

    def _scores_around(self, point: Array) -> Array:
        """Score the point with each value of each observation put in."""
        space = self._space
        twin = self._with_pivot(point)
        pivot_margins = self._search.margins_around(twin, space)
        possible = self._possible_around(twin)
        # A change to the pivot's own observation leaves the twin as it is.
        own_values = space.owners == self._observation
        pivot_index = space.starts[self._observation] + self._code
        pivot_margins[own_values] = pivot_margins[pivot_index]
        possible[own_values] = possible[pivot_index]

        margins = self._search.margins_around(point, space)
        return _scores(margins, pivot_margins, possible & self._possible_around(point))

    def _possible_around(self, point: Array) -> Array:
        """Say, for each value, whether the point is a possible input with that value put in."""
        if self._all_are_possible:
            return np.ones(self._space.length, bool)
        return np.asarray(self._model.outcomes_around(point)[:, 0] != IMPOSSIBLE)


def _scores(margins: Array, pivot_margins: Array, possible: Array) -> Array:
    """Score points by their margins as counterexamples, as they are and with the pivot's value put in.

    The first must reach 0 and the second stay below it, so the worse of the two counts. A point is hopeless
    if the pivot's value does not even move it the right way.
    """
    hopeful = possible & (margins > pivot_margins)
    return np.where(hopeful, np.minimum(margins, -pivot_margins), -np.inf)
