"""Explanations that come many at a time."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from aspx._model.labels import Label
from aspx._results.base import Listing, Result


@dataclass(frozen=True, repr=False)
class Enumeration(Result, Listing[Mapping[Label, Any]]):
    """A sequence of read-only mappings. It is `complete` unless a limit or a timeout cut it short."""

    answers: tuple[Mapping[Label, Any], ...]
    complete: bool

    def _items(self) -> tuple[Mapping[Label, Any], ...]:
        return self.answers


@dataclass(frozen=True, repr=False)
class PrimeImplicants(Enumeration):
    """Each answer maps the kept observations to their values. None holds an `excluded` observation."""

    target: Label
    value: Label
    smallest: bool
    excluded: tuple[Label, ...]


@dataclass(frozen=True, repr=False)
class MinimumCardinality(Enumeration):
    """Each answer maps every observation to a value. `counted` has the values that side with the decision."""

    target: Label
    value: Label
    scope: str
    counted: Mapping[Label, Label]


@dataclass(frozen=True, repr=False)
class Contrastive(Enumeration):
    """Each answer maps the changed observations to new values.

    `outcomes` has the target's value after each. They are `restricted` if anything was frozen or constrained.
    """

    target: Label
    value: Label
    smallest: bool
    to: Label | None
    restricted: bool
    outcomes: tuple[Label, ...]
