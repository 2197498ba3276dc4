"""Pivot pairs of a network that has no table. Each is witnessed, ruled out, or left undecided."""

import contextlib
import itertools
import math
import time

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array, Codes
from aspx._backends.family import Family, Pair, Pivot, flat_pair
from aspx._backends.network.boundary import Boundary
from aspx._backends.network.oracle import NetworkOracle
from aspx._backends.network.pivot_proof import PivotProof
from aspx._clock import OutOfTime, seconds_left, untimed, within
from aspx._model.model import Model

# Points near each class's boundary whose neighbours are all looked at.
_SURVEYED = 6
# Local search has this many steps in the first round, and an exhaustive one this many boxes. Both double.
_STEPS, _BOXES = 24, 16
# The exhaustive search stops if it needs so many times as long as is left, judged by its progress in a trial.
# That takes these seconds, or this share of those left. Local search then goes on until this round.
_HOPELESS, _TRIAL_SECONDS, _TRIAL_SHARE, _PATIENT_ROUNDS = 100, 0.1, 0.002, 4


class _Inquiry:
    """The two searches for one pivot, which take turns."""

    def __init__(self, boundary: Boundary, proof: PivotProof, pivot: Pivot) -> None:
        self._boundary, self._proof, self._pivot = boundary, proof, pivot
        self._rounds, self._seconds = 0, 0.0
        self.point: Array | None = None

    @property
    def settled(self) -> bool:
        return self.point is not None or self._proof.finished

    def hopeless(self) -> bool:
        return self._rounds >= _PATIENT_ROUNDS and self._out_of_reach()

    def _out_of_reach(self) -> bool:
        needed = self._seconds / self._proof.progress if self._proof.progress else math.inf
        left = seconds_left()
        return self._seconds > max(_TRIAL_SECONDS, _TRIAL_SHARE * left) and needed > _HOPELESS * left

    def advance(self) -> None:
        o, u, _ = self._pivot
        if others := self._proof.rivals:
            dice = np.random.default_rng([*self._pivot, self._rounds])
            self.point = self._boundary.pursue(o, u, others, _STEPS << self._rounds, dice)
        if self.point is None and not self._out_of_reach():
            start = time.monotonic()
            self.point = self._proof.advance(_BOXES << self._rounds)
            self._seconds += time.monotonic() - start
        self._rounds += 1


class NetworkFamily(Family):
    def __init__(self, model: Model, oracle: NetworkOracle) -> None:
        super().__init__(model, model.schema.width)
        self._oracle, self._joint = oracle, model.rule(self.classification).joint
        self._relevant = [o for o in self.influencers if o in self._joint.relevant]
        self._boundaries: dict[int, Boundary] = {}
        self._pairs: dict[Pivot, Pair] = {}
        self._inquiries: dict[Pivot, _Inquiry] = {}
        self._ruled_out: set[Pivot] = set()
        self._allowed: dict[Pivot, float] = {}

    def pairs(self, evaluation: Codes) -> dict[Pivot, Pair]:
        """A pivot that has had this long before gets no more time, so that a data set pays for it once."""
        allowed = seconds_left()
        pivots = [p for p in self._open(evaluation) if self._allowed.get(p, -math.inf) < 0.9 * allowed]
        try:
            if pivots and evaluation[-1] not in self._boundaries:
                self._survey(evaluation[-1])
            self._inquire([pivot for pivot in self._open(evaluation) if pivot in pivots])
        except OutOfTime:
            pass
        self._allowed |= dict.fromkeys(pivots, allowed)
        if self._open(evaluation):
            self._harvest(np.array(evaluation[:-1]), evaluation[-1])
        return self._pairs

    def undecided(self, evaluation: Codes) -> list[int]:
        return [o for o, _, _ in self._open(evaluation)]

    def _open(self, evaluation: Codes) -> list[Pivot]:
        pivots = ((o, evaluation[o], evaluation[-1]) for o in self._relevant)
        return [pivot for pivot in pivots if pivot not in self._pairs and pivot not in self._ruled_out]

    def _survey(self, v: int) -> None:
        escapes, space = self._oracle.escapes(self.classification, v), self._oracle.space
        boundary = Boundary(escapes, space, self._relevant)
        for point in boundary.survey(self._oracle.evaluations(), _SURVEYED, np.random.default_rng(v)):
            self._harvest(point, v)
        self._boundaries[v] = boundary
        if not any(pivot[2] == v for pivot in self._pairs):  # the decision may be the same everywhere
            with within(seconds_left() / 3), contextlib.suppress(OutOfTime):
                if escapes.guess(space.full) is None and escapes.find(space.full) is None:
                    self._ruled_out.update((o, u, v) for o in self._relevant for u in range(space.sizes[o]))

    def _inquire(self, pivots: list[Pivot]) -> None:
        for pivot in pivots:
            if pivot not in self._inquiries:
                proof = PivotProof(self.model, self._oracle, pivot)
                self._inquiries[pivot] = _Inquiry(self._boundaries[pivot[2]], proof, pivot)
        for turn in itertools.count():
            pivots = [p for p in pivots if p in self._inquiries and not self._inquiries[p].hopeless()]
            if not pivots or (turn and seconds_left() <= 0):
                return
            for pivot in pivots:
                (inquiry := self._inquiries[pivot]).advance()
                if inquiry.point is not None:
                    self._harvest(inquiry.point, pivot[2], only=pivot[:2])
                if pivot not in self._pairs and inquiry.point is None and inquiry.settled:
                    self._ruled_out.add(pivot)
                if pivot in self._pairs or pivot in self._ruled_out:
                    del self._inquiries[pivot]

    def _harvest(self, point: Array, v: int, only: tuple[int, int] | None = None) -> None:
        """Keep the pairs that have this point for their context. The classifier itself judges them."""
        space = self._oracle.space
        places = space.places(space.full if only is None else space.fields[only[0]])
        with untimed():
            outcomes = self.model.decide(space.changes(point, places), self.classification)
        base, owners, codes = (
            (*point.tolist(), v),
            space.owners[places].tolist(),
            space.codes[places].tolist(),
        )
        cases = list(zip(owners, codes, outcomes.tolist(), strict=True))
        flips = {o: (code, w) for o, code, w in reversed(cases) if w not in (v, IMPOSSIBLE)}
        for o, u, w in cases:
            if w == v and o in flips and only in (None, (o, u)):
                self._pairs.setdefault((o, u, v), flat_pair(base, o, u, *flips[o]))
