"""Several classifiers as one, which has a classification for each."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from aspx._arrays import IMPOSSIBLE, UNOBSERVED, Array, Codes
from aspx._errors import AspxError
from aspx._model.decision import Threshold
from aspx._model.model import Model
from aspx._model.schema import Schema
from aspx._model.table import Table


class Member(NamedTuple):
    """A model with one classification. Its observations are these of the whole, and `codes` has its own."""

    model: Model
    observations: list[int]
    codes: list[Array]

    def seen(self, points: Array) -> Array:
        """Points of the whole, as its own."""
        own = np.empty((len(points), len(self.codes)), int)
        for at, (o, codes) in enumerate(zip(self.observations, self.codes, strict=True)):
            own[:, at] = np.append(codes, [UNOBSERVED, IMPOSSIBLE])[points[:, o]]
        return own

    def restricted(self, pattern: Codes) -> Member:
        kept = tuple(at for at, o in enumerate(self.observations) if o in pattern)
        places = [pattern.index(self.observations[at]) for at in kept]
        return Member(self.model.restricted(kept), places, [self.codes[at] for at in kept])


@dataclass(frozen=True, eq=False)
class Combined:
    """A `Decider`. An input must be possible for all the `members`, of which those `shown` are asked."""

    schema: Schema
    members: Sequence[Member]
    shown: Sequence[int]

    @property
    def tolerance(self) -> float:
        return max(member.model.decider.tolerance for member in self.members)

    @property
    def count(self) -> int:
        return math.prod(self.schema.sizes[: self.schema.width])

    @property
    def work(self) -> float:
        return min(self.count, 1 << 100) * sum(member.model.work_per_row for member in self.members)

    def decide(self, points: Array) -> Array:
        outcomes = np.hstack([member.model.outcomes(member.seen(points)) for member in self.members])
        return np.where(
            (outcomes == IMPOSSIBLE).any(axis=1, keepdims=True), IMPOSSIBLE, outcomes[:, self.shown]
        )

    def tabulate(self) -> Table:
        return Table.of(self.schema, self.decide)

    def only(self, schema: Schema, c: int) -> Combined:
        return Combined(schema, self.members, [self.shown[c - schema.width]])

    def rule(self, c: int) -> None:
        return None

    def member(self, c: int) -> Member:
        return self.members[self.shown[c - self.schema.width]]


@dataclass(frozen=True, eq=False)
class CombinedModel(Model):
    decider: Combined = field()

    @property
    def has_probabilities(self) -> bool:
        return all(member.model.has_probabilities for member in self.decider.members)

    @property
    def fitted_parts(self) -> list[Model]:
        return [part for member in self.decider.members for part in member.model.fitted_parts]

    def unchecked(self) -> Model:
        members = [member._replace(model=member.model.unchecked()) for member in self.decider.members]
        return replace(self, decider=replace(self.decider, members=members))

    def _logs(self, points: Array, x: int) -> Array:
        if x < self.schema.width:
            return super()._logs(points, x)
        member = self.decider.member(x)
        logs = member.model.logs(member.seen(points), member.model.schema.width)
        return np.where(self.decider.decide(points)[:, :1] == IMPOSSIBLE, -np.inf, logs)

    def threshold_of(self, c: int) -> Threshold | None:
        model = self.decider.member(c).model
        return model.threshold_of(model.schema.width)

    def with_threshold(self, given: Any) -> Model:
        raise AspxError(
            "a combined classifier takes no threshold; give its members theirs, and combine those"
        )

    def impossibility(self, codes: Array, thorough: bool = True) -> str:
        for member in self.decider.members:
            if member.model.outcomes(point := member.seen(codes[None]))[0, 0] == IMPOSSIBLE:
                return member.model.impossibility(point[0], thorough)
        return super().impossibility(codes)

    def restricted(self, pattern: Codes) -> Model:
        whole, fewer = self.schema, self.schema.width - len(pattern)
        schema = Schema([whole.domains[o] for o in pattern], whole.domains[whole.width :])
        decider = Combined(
            schema, [member.restricted(pattern) for member in self.decider.members], self.decider.shown
        )
        edges = tuple((pattern.index(a), b - fewer) for a, b in self.edges if a in pattern)
        return replace(self, schema=schema, decider=decider, edges=edges, target=schema.width, partial=False)
