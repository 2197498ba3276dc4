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
from aspx._model.domain import Domain
from aspx._model.labels import Label
from aspx._model.model import Model
from aspx._model.schema import Schema
from aspx._model.table import Table


class Member(NamedTuple):
    """A model with one classification. Its observations are these of the whole, and `codes` has its own.

    `blanks` has its code for each one that is unobserved: `UNOBSERVED`, its missing value, or `IMPOSSIBLE`.
    An observation that the whole lacks is None, and is always such a blank.
    """

    model: Model
    observations: list[int | None]
    codes: list[Array]
    blanks: list[int]

    def seen(self, points: Array) -> Array:
        """Points of the whole, as its own."""
        own = np.empty((len(points), len(self.codes)), int)
        for at, (o, codes, blank) in enumerate(zip(self.observations, self.codes, self.blanks, strict=True)):
            own[:, at] = blank if o is None else np.append(codes, [blank, IMPOSSIBLE])[points[:, o]]
        return own

    def outcomes(self, points: Array) -> Array:
        own = self.seen(points)
        refused = own == IMPOSSIBLE
        outcomes = self.model.outcomes(np.where(refused, 0, own))
        return np.where(refused.any(axis=1, keepdims=True), IMPOSSIBLE, outcomes)

    def restricted(self, pattern: Codes) -> Member:
        places = [pattern.index(o) if o in pattern else None for o in self.observations]
        if not self.model.partial:
            return self._replace(observations=places)
        kept = tuple(at for at, place in enumerate(places) if place is not None)
        codes, blanks = [self.codes[at] for at in kept], [self.blanks[at] for at in kept]
        return Member(self.model.restricted(kept), [places[at] for at in kept], codes, blanks)


def member_of(model: Model, whole: Schema, partial: bool) -> Member:
    """Match a model's observations to those of the whole, in which blanks may be unobserved.

    It gains the missing value for each observation that may be blank in the whole.
    """
    gained = (x for x in model.layout.blanks if partial or None in whole.domains[whole.index[x]].labels)
    model = model.with_blanks(tuple(gained))
    member = Member(model, [], [], [])
    for own in model.schema.domains[:-1]:
        member.observations.append(o := whole.index[own.name])
        member.codes.append(_codes(whole.domains[o], own))
        if model.partial:
            member.blanks.append(UNOBSERVED)
        else:
            member.blanks.append(own.code(None) if own.takes_missing else IMPOSSIBLE)
    return member


def _codes(common: Domain, own: Domain) -> Array:
    """A member's code for each of the whole's values."""
    values: list[Label] = list(common.labels)
    if common.bins is not None:
        for code in range(len(common.bins.labels)):
            values[code] = min(common.bins.span(code, code)[1], 1e308)
    try:
        return np.array([own.code(value) for value in values])
    except AspxError as error:
        raise AspxError(f"the classifiers do not agree on the values of {own.name!r}: {error}") from None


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
        outcomes = np.hstack([member.outcomes(points) for member in self.members])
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
        own = member.seen(points)
        logs = member.model.logs(np.where(own == IMPOSSIBLE, 0, own), member.model.schema.width)
        return np.where(self.decider.decide(points)[:, :1] == IMPOSSIBLE, -np.inf, logs)

    def with_blanks(self, names: tuple[Label, ...]) -> Model:
        if names and names not in self._variants:
            domains = [x.with_missing() if x.name in names else x for x in self.schema.domains]
            schema = Schema(domains[: self.schema.width], domains[self.schema.width :])
            members = [member_of(member.model, schema, self.partial) for member in self.decider.members]
            layout = self.layout._replace(blanks=tuple(x for x in self.layout.blanks if x not in names))
            decider = Combined(schema, members, self.decider.shown)
            self._variants.clear()
            self._variants[names] = replace(self, schema=schema, decider=decider, layout=layout)
        return self._variants.get(names, self)

    def threshold_of(self, c: int) -> Threshold | None:
        model = self.decider.member(c).model
        return model.threshold_of(model.schema.width)

    def with_threshold(self, given: Any) -> Model:
        raise AspxError(
            "a combined classifier takes no threshold; give its members theirs, and combine those"
        )

    def impossibility(self, codes: Array, thorough: bool = True) -> str:
        for member in self.decider.members:
            (point,) = member.seen(codes[None])
            if (point == IMPOSSIBLE).any():
                name = member.model.schema.names[point.tolist().index(IMPOSSIBLE)]
                return f"no value for {name!r}, which one of the classifiers needs; give one"
            if member.outcomes(codes[None])[0, 0] == IMPOSSIBLE:
                return member.model.impossibility(point, thorough)
        return super().impossibility(codes)

    def restricted(self, pattern: Codes) -> Model:
        whole, fewer = self.schema, self.schema.width - len(pattern)
        schema = Schema([whole.domains[o] for o in pattern], whole.domains[whole.width :])
        decider = Combined(
            schema, [member.restricted(pattern) for member in self.decider.members], self.decider.shown
        )
        edges = tuple((pattern.index(a), b - fewer) for a, b in self.edges if a in pattern)
        return replace(self, schema=schema, decider=decider, edges=edges, target=schema.width, partial=False)
