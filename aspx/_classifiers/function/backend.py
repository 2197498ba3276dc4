"""A function that comes with a search for counterexamples, grounded on demand."""

import contextlib
import math
from collections.abc import Callable, Collection
from typing import cast

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array, Codes
from aspx._asp.facts import lines
from aspx._asp.solver import Source, all_answers
from aspx._boxes import AnyPoint, Oracle, Space
from aspx._classifiers.backend import Backend
from aspx._classifiers.family import Family, Pair, Pivot, flat_pair
from aspx._classifiers.function.function import Function
from aspx._clock import OutOfTime, seconds_left, tick, untimed

# Up to so many inputs and seconds, pivots are read off the table. That settles them, and a search may not.
SMALL_TABLE = 1 << 20, 20
# The survey ends after this many walks in a row that find no new pivot. A walk has this many steps.
PATIENCE, _STEPS = 16, 8
# For a pivot that the walks miss, so many random points are tried, and the best few climbed from, for
# up to so many steps.
_STARTS, _CLIMBS, _CLIMB_STEPS = 256, 4, 200
# With more values than this, an exhaustive search for one pivot would take long even to ground.
_MOST_VALUES_GROUND = 5_000

_JOINT_SEARCH = """
{ _sought(A,V,B,W) : _open(A,V,B,W) } = 1.
#project _sought/4.
#show _sought/4.
#show (O,U) : allowed(2,O,U).
"""


class OracleBackend(Backend):
    """Answers about boxes by the function's own search."""

    def serves(self) -> bool:
        return isinstance(self.model.decider, Function)

    def forces(self, values: Collection[int] | None = None) -> Source:
        return self.on_demand()

    def plain_oracle(self) -> Oracle:
        return cast(Function, self.model.decider)

    def family(self, classification: int) -> Family:
        if self.model.direct and not self.model.can_tabulate(*SMALL_TABLE):
            return self.searching_family()
        return super().family(classification)

    def searching_family(self) -> Family:
        return OracleFamily(self)


class _Lines:
    """The pairs that have been found. A *line* is a context with each value of one observation put in.

    Each value on a line that has two decisions is a pivot. A pivot keeps the first line that shows it.
    """

    def __init__(self, space: Space, classes: int) -> None:
        self._space, self.count = space, 0
        # By class and value, the number of the context that shows that pivot, or -1.
        self._context_of = np.full((classes, space.length), -1, np.int32)
        # Each context, and on each of its lines, two codes with different decisions, and those.
        self._contexts: list[tuple[Codes, Array, Array]] = []

    def __contains__(self, pivot: Pivot) -> bool:
        o, u, v = pivot
        return bool(self._context_of[v, self._space.starts[o] + u] >= 0)

    def __getitem__(self, pivot: Pivot) -> Pair:
        o, u, v = pivot
        point, codes, decisions = self._contexts[self._context_of[v, self._space.starts[o] + u]]
        other = int(decisions[0, o] == v)
        return flat_pair((*point, v), o, u, int(codes[other, o]), int(decisions[other, o]))

    def get(self, pivot: Pivot) -> Pair | None:
        return self[pivot] if pivot in self else None  # noqa: SIM401

    def add(self, point: Array, decisions: Array, only: Pivot | None = None) -> dict[int, int]:
        """Keep the pivots on the lines through a point, given the decision at each value.

        Gives, for each observation that can flip the point's own decision, the first code that does.
        """
        space, starts = self._space, np.array(self._space.starts)
        own = decisions[starts[0] + point[0]]
        flipping = np.flatnonzero((decisions != own) & (decisions != IMPOSSIBLE))
        observations, firsts = np.unique(space.owners[flipping], return_index=True)
        codes = np.array([point, point])
        codes[1, observations] = space.codes[flipping[firsts]]
        shown = np.isin(space.owners, observations) & (decisions != IMPOSSIBLE)
        if only is not None:
            shown &= (space.owners == only[0]) & (space.codes == only[1]) & (decisions == only[2])
        values = np.flatnonzero(shown)
        values = values[self._context_of[decisions[values], values] < 0]
        if len(values):
            self._context_of[decisions[values], values] = len(self._contexts)
            self._contexts.append((tuple(point.tolist()), codes, decisions[starts + codes]))
            self.count += len(values)
        return dict(zip(observations.tolist(), codes[1, observations].tolist(), strict=True))


class OracleFamily(Family):
    """Finds a pair of witnesses for each pivot, or proves that there is none.

    Walks along the decision boundary find most, and climbs find more. One search for each class settles the
    rest. None looks at the instance, and each pivot keeps its first pair, so earlier calls change no witness.
    """

    def __init__(self, backend: Backend) -> None:
        super().__init__(backend.model, backend.facts.target)
        self._backend = backend
        self._pairs = _Lines(backend.space, self.model.schema.sizes[-1])
        self._refuted: dict[Pivot, bool] = {}
        # The walks so far, those in a row that found nothing new, and the pivots known after the latest.
        self._walks = self._fruitless = self._known = 0
        # How often a change to each observation has been seen to flip a decision.
        self._flips = np.zeros(self.model.schema.width, int)
        # By class: the pivots that the walks left open, and the seconds that their search was allowed.
        self._sought: dict[int, list[Pivot]] = {}
        self._allowed: dict[int, float] = {}
        self._settled: set[int] = set()

    def pairs(self, evaluation: Codes) -> dict[Pivot, Pair]:
        """Find the pairs for an evaluation's pivots, as far as time allows.

        A class that has had this long before gets no more time, so that a data set pays for it once.
        """
        v, allowed = evaluation[-1], seconds_left()
        with contextlib.suppress(OutOfTime):
            self._survey(lambda: [(o, evaluation[o], v) for o in self.undecided(evaluation)])
            if self.undecided(evaluation) and self._allowed.get(v, -math.inf) < 0.9 * allowed:
                self._allowed[v] = allowed
                self._seek(self._open(v))  # or what is left to the search would depend on earlier calls
                if self._search(v, self._sought.setdefault(v, self._open(v))):
                    self._settled.add(v)
        pivots = ((o, evaluation[o], v) for o in self.influencers)
        return {pivot: self._pairs[pivot] for pivot in pivots if pivot in self._pairs}

    def _survey(self, wanted: Callable[[], list[Pivot]]) -> None:
        """Walk while some pivots are `wanted` and walks find new ones, and then climb toward the rest."""
        while self._fruitless < PATIENCE and wanted():
            tick()
            self._walk()
            self._fruitless = 0 if self._pairs.count > self._known else self._fruitless + 1
            self._known = self._pairs.count
        self._seek(wanted())

    def undecided(self, evaluation: Codes) -> list[int]:
        v, sizes = evaluation[-1], self.model.schema.sizes
        varying = [] if v in self._settled else [o for o in self.influencers if sizes[o] > 1]
        pivots = ((o, evaluation[o], v) for o in varying)
        return [pivot[0] for pivot in pivots if pivot not in self._pairs and not self._refuted.get(pivot)]

    def _open(self, v: int) -> list[Pivot]:
        """List the pivots of a class that have neither a pair nor a proof of none."""
        pivots = ((o, u, v) for o, u in self.model.schema.values.T.tolist())
        return [pivot for pivot in pivots if pivot not in self._pairs and not self._refuted.get(pivot)]

    def _seek(self, pivots: list[Pivot]) -> None:
        """Try each pivot once. Unless the backend refutes it, climb toward a pair for it."""
        for pivot in pivots:
            if pivot not in self._refuted:
                contexts = self._backend.pivot_contexts(*pivot)
                if contexts is not None:
                    self._climb(pivot, contexts)
                self._refuted[pivot] = contexts is None

    def _climb(self, pivot: Pivot, contexts: list[Array]) -> None:
        """Climb from these and from random points, to one that has the pivot's class only by its value."""
        (o, u, v), space, c = pivot, self._backend.space, self.classification
        search, random = self._backend.oracle.counterexamples(c, v), np.random.default_rng(pivot)
        is_pivots = np.arange(len(space.sizes)) == o

        def scores(margins: Array, with_value: Array, possible: Array) -> Array:
            return np.where(possible & (margins > with_value), np.minimum(margins, -with_value), -np.inf)

        def scores_around(point: Array) -> Array:
            twin, on_its_line = np.where(is_pivots, u, point), space.owners == o
            with_value, possible = search.margins_around(twin, space), self._possible_around(twin)
            with_value[on_its_line] = with_value[space.starts[o] + u]
            possible[on_its_line] = possible[space.starts[o] + u]
            return scores(
                search.margins_around(point, space), with_value, possible & self._possible_around(point)
            )

        starts = random.integers(space.sizes, size=(_STARTS, len(space.sizes)))
        both = np.vstack([starts, np.where(is_pivots, u, starts)])
        possible = (self.model.decide(both, c) != IMPOSSIBLE).reshape(2, -1).all(axis=0)
        margins, with_value = search.margins(both).reshape(2, -1)
        best_first = np.argsort(-scores(margins, with_value, possible))
        for point in [*contexts, *starts[best_first[:_CLIMBS]]]:
            for _ in range(_CLIMB_STEPS):
                tick()
                around = scores_around(point)
                here = around[point[0]]
                if here >= 0 or around.max() <= here:
                    break
                point = space.changes(point, np.array([around.argmax()]))[0]
            self._pairs.add(point, self._decisions_around(point), only=pivot)
            if pivot in self._pairs:
                return

    def _possible_around(self, point: Array) -> Array:
        """Say, for each value, whether the point is a possible input with that value put in."""
        if isinstance(self._backend.oracle.evaluations(), AnyPoint):
            return np.ones(self._backend.space.length, bool)
        return np.asarray(self.model.outcomes_around(point)[:, 0] != IMPOSSIBLE)

    def _decisions_around(self, point: Array) -> Array:
        """Find the decision with each value put in. All are impossible if the point itself is."""
        decisions = self.model.outcomes_around(point)[:, 0]
        return np.full_like(decisions, IMPOSSIBLE) if decisions[point[0]] == IMPOSSIBLE else decisions

    def _walk(self) -> None:
        """Cross the boundary back and forth, each time by the observation that has flipped it least often.

        That is likely a weak one, so the walk nears the boundary, where still weaker ones can flip it.
        A walk that is cut short is later made again from its start, so no later one depends on the clock.
        """
        point = self._boundary_point(np.random.default_rng(self._walks))
        counts, crossed = self._flips.copy(), np.zeros(len(self._flips), bool)
        for _ in range(_STEPS):
            if point is None:
                break
            flips = self._pairs.add(point, self._decisions_around(point))
            if not flips:
                break
            counts[list(flips)] += 1
            o = min(flips, key=lambda o: (crossed[o], counts[o]))
            point[o], crossed[o] = flips[o], True
        self._walks, self._flips = self._walks + 1, counts

    def _boundary_point(self, random: np.random.Generator) -> Array | None:
        """Find where the decision first changes, on the way from a random point to a counterexample."""
        space, c = self._backend.space, self.classification
        start = random.integers(space.sizes)
        if (v := int(self.model.decide(start[None], c)[0])) == IMPOSSIBLE:
            return None
        search = self._backend.oracle.counterexamples(c, v)
        search.prefer(start)
        # Asked about the same box, the function would likely give the same counterexample each time.
        order, end = random.permutation(len(start)).tolist(), None
        fixed = len(order)
        while end is None and fixed:
            fixed //= 2
            box = space.box_of(start.tolist()) | sum(space.fields[o] for o in order[fixed:])
            end = search.guess(box) or (None if fixed else search.find(box))
        if end is None:
            return None
        path = space.accumulated(start, np.array([space.starts[o] + end[o] for o in order]))
        return np.array(path[np.isin(self.model.decide(path, c), (v, IMPOSSIBLE)).argmin()])

    def _search(self, v: int, sought: list[Pivot]) -> bool:
        """Search for these pivots of one class exhaustively, and say whether that came to its end.

        They are sought all at once, so that what the solver learns of the function serves each.
        """
        facts, terms = self._backend.facts, self._backend.facts.terms
        text = facts.variables + self._backend.library.rules("support/find_pivot") + _JOINT_SEARCH
        text += lines(f"_open({terms.pair(o, u)},{terms.pair(facts.target, v)})" for o, u, _ in sought)
        found = all_answers(
            self._backend.forces([v]).plus(text),
            lambda atom: (atom.name, *terms.setting(*atom.arguments[:2])),
            math.inf,
        )
        for answer in found.answers:
            *settings, (_, o, u) = sorted(answer)  # the tuples have no name, so they come first
            point = np.array([code for _, _, code in settings])
            with untimed():
                self._pairs.add(point, self._decisions_around(point), only=(o, u, v))
        return found.complete


class PivotByPivotFamily(OracleFamily):
    """A family with an exhaustive search for just each pivot that an instance needs.

    That suits a classifier with very many values. It also suits one with exclusions, given the `plain` family
    of the same one without them. That has every pivot that there can be, and most of its pairs are not
    excluded. Which pair a pivot gets does not depend on what was asked before.
    """

    def __init__(self, backend: Backend, plain: Family | None = None) -> None:
        super().__init__(backend)
        self._plain = plain
        # Each pivot that is settled, with its pair, or None if it has none.
        self._chosen: dict[Pivot, Pair | None] = {}
        # The seconds that the search for a pivot was allowed.
        self._searched: dict[Pivot, float] = {}

    def pairs(self, evaluation: Codes) -> dict[Pivot, Pair]:
        allowed = seconds_left()
        with contextlib.suppress(OutOfTime):
            if self._plain is not None:
                self._adopt(self._plain, evaluation)
            self._survey(lambda: [x for x in self._waiting(evaluation) if not self._is_known(x)])
            if self._backend.space.length <= _MOST_VALUES_GROUND:
                for pivot in self._waiting(evaluation):
                    self._search_for(pivot, allowed)
        for pivot in filter(self._is_known, self._waiting(evaluation)):
            self._chosen[pivot] = self._pairs.get(pivot)
        pivots = ((o, evaluation[o], evaluation[-1]) for o in self.influencers)
        return {pivot: pair for pivot in pivots if (pair := self._chosen.get(pivot)) is not None}

    def undecided(self, evaluation: Codes) -> list[int]:
        return [o for o, _, _ in self._waiting(evaluation)]

    def _search_for(self, pivot: Pivot, seconds: float) -> None:
        """Search exhaustively for one pivot, unless it is known or has had about so many seconds before."""
        if self._is_known(pivot) or self._searched.get(pivot, -math.inf) >= 0.9 * seconds:
            return
        self._searched[pivot] = seconds
        exhausted = self._search(pivot[-1], [pivot])
        self._refuted[pivot] = exhausted and pivot not in self._pairs

    def _waiting(self, evaluation: Codes) -> list[Pivot]:
        """List the evaluation's pivots that are not settled."""
        varying = (o for o in self.influencers if self.model.schema.sizes[o] > 1)
        pivots = ((o, evaluation[o], evaluation[-1]) for o in varying)
        return [pivot for pivot in pivots if pivot not in self._chosen]

    def _is_known(self, pivot: Pivot) -> bool:
        return pivot in self._pairs or self._refuted.get(pivot, False)

    def _adopt(self, plain: Family, evaluation: Codes) -> None:
        """Take each pair of the plain family that is not excluded, and each proof that there is none."""
        pairs, undecided = plain.pairs(evaluation), plain.undecided(evaluation)
        for pivot in self._waiting(evaluation):
            if pivot in pairs:
                rows = np.array([row.codes() for row in pairs[pivot]])
                if not self.model.exclusions.cover(rows).any():
                    self._chosen[pivot] = pairs[pivot]
            elif pivot[0] not in undecided:
                self._chosen[pivot] = None
