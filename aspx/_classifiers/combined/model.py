"""Several classifiers as one, which has a classification for each.

The *whole* has the observations of all its *members*. Each member translates the whole's points into its own
codes, and decides them as it would alone.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from aspx._arrays import IMPOSSIBLE, UNOBSERVED, Array, Codes
from aspx._errors import AspxError
from aspx._model.decider import Decider
from aspx._model.decision import Threshold
from aspx._model.model import Model, Reading
from aspx._model.table import Table
from aspx._variables.domain import Domain
from aspx._variables.labels import Label
from aspx._variables.schema import Schema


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
        """Translate points of the whole into the member's own."""
        own = np.empty((len(points), len(self.codes)), int)
        for at, (o, codes, blank) in enumerate(zip(self.observations, self.codes, self.blanks, strict=True)):
            if o is None:
                own[:, at] = blank
            else:
                # `UNOBSERVED` is -2 and `IMPOSSIBLE` is -1, so they index the two entries at the end.
                translation = np.append(codes, [blank, IMPOSSIBLE])
                own[:, at] = translation[points[:, o]]
        return own

    def outcomes(self, points: Array) -> Array:
        """Decide points of the whole. One that lacks a value which the member needs is `IMPOSSIBLE`."""
        own = self.seen(points)
        refused = own == IMPOSSIBLE
        outcomes = self.model.outcomes(np.where(refused, 0, own))
        return np.where(refused.any(axis=1, keepdims=True), IMPOSSIBLE, outcomes)

    def decides_as(self, other: Member) -> bool:
        """Prove that two members give the same label, at any point of the whole that both accept."""
        ours, our_reading = self._deciding()
        theirs, their_reading = other._deciding()
        return ours.decides_as(theirs, our_reading, their_reading)

    def _deciding(self) -> tuple[Model, Reading]:
        """Find the model that decides, within any that are combined, and how it reads the whole's values."""
        reading = {}
        for at, name in enumerate(self.model.schema.names[:-1]):
            is_lacking = self.observations[at] is None
            reading[name] = np.array([self.blanks[at]]) if is_lacking else self.codes[at]
        if not isinstance(self.model, CombinedModel):
            return self.model, reading
        inner, within = self.model.decider.member(self.model.schema.width)._deciding()
        return inner, {x: codes[reading[x]] if x in reading else codes for x, codes in within.items()}

    def restricted(self, observed: Codes) -> Member:
        """Make the member for a whole that has just these of its observations."""
        renumbered = [observed.index(o) if o in observed else None for o in self.observations]
        if not self.model.partial:
            return self._replace(observations=renumbered)
        recorded = tuple(at for at, o in enumerate(renumbered) if o is not None)
        return Member(
            self.model.restricted(recorded),
            observations=[renumbered[at] for at in recorded],
            codes=[self.codes[at] for at in recorded],
            blanks=[self.blanks[at] for at in recorded],
        )


def member_of(model: Model, whole: Schema, partial: bool) -> Member:
    """Match a model's observations to those of the whole, in which blanks may be unobserved.

    It gains the missing value for each observation that may be blank in the whole.
    """
    gained = (x for x in model.layout.blanks if partial or None in whole.domains[whole.index[x]].labels)
    model = model.with_blanks(tuple(gained))
    member = Member(model, [], [], [])
    for own in model.schema.domains[:-1]:
        o = whole.index[own.name]
        member.observations.append(o)
        member.codes.append(_codes(whole.domains[o], own))
        if model.partial:
            member.blanks.append(UNOBSERVED)
        elif own.takes_missing:
            member.blanks.append(own.code(None))
        else:
            member.blanks.append(IMPOSSIBLE)
    return member


def _codes(common: Domain, own: Domain) -> Array:
    """Find a member's code for each of the whole's values. A bin's greatest number stands for it."""
    values: list[Label] = list(common.labels)
    if common.bins is not None:
        for code in range(len(common.bins.labels)):
            _, greatest = common.bins.span(code, code)
            values[code] = min(greatest, 1e308)
    try:
        return np.array([own.code(value) for value in values])
    except AspxError as error:
        raise AspxError(f"the classifiers do not agree on the values of {own.name!r}: {error}") from None


@dataclass(frozen=True, eq=False)
class Combined(Decider):
    """A `Decider` that gives the decisions of the members that are `shown`.

    An input must be possible for all the `members`, shown or not.
    """

    backends = ("combined", *Decider.backends)

    schema: Schema
    members: Sequence[Member]
    shown: Sequence[int]

    @property
    def tolerance(self) -> float:
        return max(member.model.decider.tolerance for member in self.members)

    @property
    def work(self) -> float:
        return min(self.count, 1 << 100) * sum(member.model.work_per_row for member in self.members)

    def decide(self, points: Array) -> Array:
        outcomes = np.hstack([member.outcomes(points) for member in self.members])
        impossible = (outcomes == IMPOSSIBLE).any(axis=1, keepdims=True)
        return np.where(impossible, IMPOSSIBLE, outcomes[:, self.shown])

    def tabulate(self) -> Table:
        return Table.of(self.schema, self.decide)

    def only(self, schema: Schema, c: int) -> Combined:
        return Combined(schema, self.members, [self.shown[c - schema.width]])

    def member(self, c: int) -> Member:
        """Give the member that decides classification `c`."""
        return self.members[self.shown[c - self.schema.width]]


@dataclass(frozen=True, eq=False)
class CombinedModel(Model):
    """A model that passes each question about a classification to the member that decides it."""

    decider: Combined

    @property
    def description(self) -> str:
        return "several classifiers combined"

    def saved_parts(self) -> dict[str, Any]:
        raise AspxError("a combined classifier cannot be saved; save its members, and combine them again")

    @property
    def members(self) -> dict[Label, Model]:
        return {self.schema.names[c]: self.decider.member(c).model for c in self.schema.classifications}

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
        member = self.decider.member(x)
        own = member.seen(points)
        logs = member.model.logs(np.where(own == IMPOSSIBLE, 0, own), member.model.schema.width)
        impossible = self.decider.decide(points)[:, :1] == IMPOSSIBLE
        return np.where(impossible, -np.inf, logs)

    def _decider_with_blanks(self, schema: Schema) -> Combined:
        members = [member_of(member.model, schema, self.partial) for member in self.decider.members]
        return Combined(schema, members, self.decider.shown)

    def threshold_of(self, c: int) -> Threshold | None:
        model = self.decider.member(c).model
        return model.threshold_of(model.schema.width)

    def with_threshold(self, given: Any) -> Model:
        raise AspxError(
            "a combined classifier takes no threshold; give its members theirs, and combine those"
        )

    def impossibility(self, codes: Array, thorough: bool = True) -> str:
        """Say why these observations have no evaluation, by the first member that refuses them, if any."""
        for member in self.decider.members:
            (point,) = member.seen(codes[None])
            if (point == IMPOSSIBLE).any():
                name = member.model.schema.names[point.tolist().index(IMPOSSIBLE)]
                return f"no value for {name!r}, which one of the classifiers needs; give one"
            if member.outcomes(codes[None])[0, 0] == IMPOSSIBLE:
                return member.model.impossibility(point, thorough)
        return super().impossibility(codes)

    def restricted(self, observed: Codes) -> Model:
        whole = self.schema
        schema = Schema([whole.domains[o] for o in observed], whole.domains[whole.width :])
        members = [member.restricted(observed) for member in self.decider.members]
        decider = Combined(schema, members, self.decider.shown)
        dropped = whole.width - len(observed)
        edges = tuple((observed.index(o), c - dropped) for o, c in self.edges if o in observed)
        return replace(self, schema=schema, decider=decider, edges=edges, target=schema.width, partial=False)
