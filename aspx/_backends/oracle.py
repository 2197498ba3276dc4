"""A function that comes with a search for counterexamples, grounded on demand."""

import contextlib
import math
from collections.abc import Callable, Collection
from typing import cast

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array, Codes
from aspx._asp.facts import lines
from aspx._asp.solver import Source, all_answers
from aspx._backends.base import Backend
from aspx._backends.family import Family, Pair, Pivot, flat_pair
from aspx._boxes import Oracle
from aspx._clock import OutOfTime, seconds_left, tick, untimed
from aspx._model.ensemble import Ensemble
from aspx._model.function import Function

# Up to so many inputs and seconds, pivots are read off the table. That settles them, and a search may not.
SMALL_TABLE = 1 << 20, 20
# The survey ends after this many walks in a row that find no new pivot. A walk has this many steps.
PATIENCE, _STEPS = 16, 8
# For a pivot that the walks miss, so many random points are tried, and the best few climbed from.
_STARTS, _CLIMBS = 256, 4

_JOINT_SEARCH = """
{ _sought(A,V,B,W) : _open(A,V,B,W) } = 1.
#project _sought/4.
#show _sought/4.
#show (O,U) : allowed(2,O,U).
"""


class OracleBackend(Backend):
    def serves(self) -> bool:
        return isinstance(self.model.decider, Function)

    def suits(self) -> bool:
        return not isinstance(self.model.decider, Ensemble)

    def forces(self, values: Collection[int] | None = None) -> Source:
        return self.on_demand()

    def plain_oracle(self) -> Oracle:
        return cast(Function, self.model.decider)

    def family(self, classification: int) -> Family:
        if self.model.direct and not self.model.can_tabulate(*SMALL_TABLE):
            return OracleFamily(self)
        return super().family(classification)


class OracleFamily(Family):
    """Walks along the decision boundary, then climbs, find most pivots. One search a class settles the rest.

    None looks at the instance, and each pivot keeps its first pair, so earlier calls change no witness.
    """

    def __init__(self, backend: Backend) -> None:
        super().__init__(backend.model, backend.facts.target)
        self._backend = backend
        self._pairs: dict[Pivot, Pair] = {}
        self._refuted: dict[Pivot, bool] = {}
        self._random = np.random.default_rng(0)
        self._fruitless = 0
        # How often a change to each observation has been seen to flip a decision.
        self._flips = np.zeros(self.model.schema.width, int)
        # By class: the pivots that the walks left open, and the seconds that their search was allowed.
        self._sought: dict[int, list[Pivot]] = {}
        self._allowed: dict[int, float] = {}
        self._settled: set[int] = set()

    def pairs(self, evaluation: Codes) -> dict[Pivot, Pair]:
        """A class that has had this long before gets no more time, so that a data set pays for it once."""
        v, allowed = evaluation[-1], seconds_left()
        with contextlib.suppress(OutOfTime):
            self._survey(lambda: [(o, evaluation[o], v) for o in self.undecided(evaluation)])
            if self.undecided(evaluation) and self._allowed.get(v, -math.inf) < 0.9 * allowed:
                self._allowed[v] = allowed
                self._seek(self._open(v))  # or what is left to the search would depend on earlier calls
                if self._search(v, self._sought.setdefault(v, self._open(v))):
                    self._settled.add(v)
        return self._pairs

    def _survey(self, wanted: Callable[[], list[Pivot]]) -> None:
        """Walk while some pivots are `wanted` and walks find new ones, and then climb toward the rest."""
        while self._fruitless < PATIENCE and wanted():
            tick()
            known = len(self._pairs)
            with untimed():  # half a walk would make the later ones depend on the clock
                self._walk()
            self._fruitless = 0 if len(self._pairs) > known else self._fruitless + 1
        self._seek(wanted())

    def undecided(self, evaluation: Codes) -> list[int]:
        v, sizes = evaluation[-1], self.model.schema.sizes
        varying = [] if v in self._settled else [o for o in self.influencers if sizes[o] > 1]
        pivots = ((o, evaluation[o], v) for o in varying)
        return [pivot[0] for pivot in pivots if pivot not in self._pairs and not self._refuted.get(pivot)]

    def _open(self, v: int) -> list[Pivot]:
        pivots = ((o, u, v) for o, u in self.model.schema.values.T.tolist())
        return [pivot for pivot in pivots if pivot not in self._pairs and not self._refuted.get(pivot)]

    def _seek(self, pivots: list[Pivot]) -> None:
        """Each is tried once: refuted by the backend, or else climbed toward."""
        for pivot in pivots:
            if pivot not in self._refuted:
                contexts = self._backend.pivot_contexts(*pivot)
                self._refuted[pivot] = contexts is None
                if contexts is not None:
                    self._climb(pivot, contexts)

    def _climb(self, pivot: Pivot, contexts: list[Array]) -> None:
        """From those and from random points, toward one whose class is the pivot's only with its value."""
        (o, u, v), space, c = pivot, self._backend.space, self.classification
        search, random = self._backend.oracle.counterexamples(c, v), np.random.default_rng(pivot)

        def scores(points: Array) -> Array:
            both = np.vstack([points, np.where(np.arange(len(space.sizes)) == o, u, points)])
            ours, theirs = search.margins(both).reshape(2, -1)
            possible = (self.model.decide(both, c) != IMPOSSIBLE).reshape(2, -1).all(axis=0)
            return np.where(possible & (ours > theirs), np.minimum(ours, -theirs), -np.inf)

        starts = random.integers(space.sizes, size=(_STARTS, len(space.sizes)))
        for point in [*contexts, *starts[np.argsort(-scores(starts))[:_CLIMBS]]]:
            while True:
                tick()
                found = scores(points := space.neighbourhood(point, np.arange(space.length))[1])
                if found[0] >= 0 or not found.argmax():
                    break
                point = points[found.argmax()]
            self._harvest(point, only=pivot)
            if pivot in self._pairs:
                return

    def _walk(self) -> None:
        """Cross the boundary back and forth, each time by the observation that has flipped it least often.

        That is likely a weak one, so the walk nears the boundary, where still weaker ones can flip it.
        """
        point, crossed = self._boundary_point(), np.zeros(len(self._flips), bool)
        for _ in range(_STEPS):
            if point is None or not (flips := self._harvest(point)):
                return
            o = min(flips, key=lambda o: (crossed[o], self._flips[o]))
            point[o], crossed[o] = flips[o], True

    def _boundary_point(self) -> Array | None:
        """Where the decision first changes, on the way from a random point to a counterexample."""
        oracle, space, c, random = (
            self._backend.oracle,
            self._backend.space,
            self.classification,
            self._random,
        )
        start = random.integers(space.sizes)
        if (v := int(self.model.decide(start[None], c)[0])) == IMPOSSIBLE:
            return None
        search = oracle.counterexamples(c, v)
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

    def _harvest(self, point: Array, only: Pivot | None = None) -> dict[int, int]:
        """Keep the pairs that have this point for their context. Gives a flipping code, by observation."""
        if (evaluation := tuple(self.model.complete(point[None])[0].tolist()))[-1] == IMPOSSIBLE:
            return {}
        changed, codes, outcomes = self.model.neighbours(evaluation)
        cases = list(zip(changed.tolist(), codes.tolist(), outcomes[:, 0].tolist(), strict=True))
        v = evaluation[-1]
        flips = {o: (u, w) for o, u, w in cases if w != v}
        for o, u, w in cases + [(o, evaluation[o], v) for o in flips]:
            if o in flips and (o, u, w) not in self._pairs and only in (None, (o, u, w)):
                other = flips[o] if w == v else (evaluation[o], v)
                self._pairs[o, u, w] = flat_pair((*evaluation[:-1], w), o, u, *other)
        self._flips[list(flips)] += only is None
        return {o: u for o, (u, _) in flips.items()}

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
            point = tuple(code for _, _, code in settings)
            with untimed():
                outcome = self.model.evaluation(point)[-1]
            self._pairs.setdefault((o, u, v), flat_pair((*point, v), o, u, point[o], outcome))
        return found.complete


class ExcludingFamily(OracleFamily):
    """For a classifier with exclusions, given the family of the same one without them.

    That `plain` family has every pivot that there can be, and most of its pairs are not excluded. Only for
    the others is there a search. Which pair a pivot gets does not depend on what was asked before.
    """

    def __init__(self, backend: Backend, plain: Family) -> None:
        super().__init__(backend)
        self._plain = plain
        # Each pivot that is settled, with its pair, or None if it has none.
        self._chosen: dict[Pivot, Pair | None] = {}
        # The seconds that the search for a pivot was allowed.
        self._searched: dict[Pivot, float] = {}

    def pairs(self, evaluation: Codes) -> dict[Pivot, Pair]:
        allowed = seconds_left()
        with contextlib.suppress(OutOfTime):
            self._adopt(evaluation)
            self._survey(lambda: [x for x in self._waiting(evaluation) if not self._is_known(x)])
            for pivot in self._waiting(evaluation):
                if not self._is_known(pivot) and self._searched.get(pivot, -math.inf) < 0.9 * allowed:
                    self._searched[pivot] = allowed
                    self._refuted[pivot] = self._search(evaluation[-1], [pivot]) and pivot not in self._pairs
        for pivot in filter(self._is_known, self._waiting(evaluation)):
            self._chosen[pivot] = self._pairs.get(pivot)
        return {pivot: pair for pivot, pair in self._chosen.items() if pair is not None}

    def undecided(self, evaluation: Codes) -> list[int]:
        return [o for o, _, _ in self._waiting(evaluation)]

    def _waiting(self, evaluation: Codes) -> list[Pivot]:
        varying = (o for o in self.influencers if self.model.schema.sizes[o] > 1)
        pivots = ((o, evaluation[o], evaluation[-1]) for o in varying)
        return [pivot for pivot in pivots if pivot not in self._chosen]

    def _is_known(self, pivot: Pivot) -> bool:
        return pivot in self._pairs or self._refuted.get(pivot, False)

    def _adopt(self, evaluation: Codes) -> None:
        """Take each pair of the plain family that is not excluded, and each proof that there is none."""
        pairs, undecided = self._plain.pairs(evaluation), self._plain.undecided(evaluation)
        for pivot in self._waiting(evaluation):
            if pivot in pairs:
                rows = np.array([row.codes() for row in pairs[pivot]])
                if not self.model.exclusions.cover(rows).any():
                    self._chosen[pivot] = pairs[pivot]
            elif pivot[0] not in undecided:
                self._chosen[pivot] = None
