"""The conditions in a claim's `given`: which inputs and rows meet them, and numbers that do."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from aspx._arrays import Array
from aspx._boxes import Box, Space
from aspx._errors import AspxError, a_type
from aspx._model.instances import given_number, value_for
from aspx._variables.bins import UNLIMITED, Bins
from aspx._variables.domain import Domain
from aspx._variables.labels import Label, number_or_flag, plain
from aspx._variables.ranges import shortest, spell
from aspx._variables.schema import Schema
from aspx._wording import either, shown


class Choice(NamedTuple):
    """A value that an observation may take: its `code`, and for a range the `bounds` on its numbers.

    `cell` is the user's own number or word, if they gave one that is no label.
    """

    code: int
    bounds: tuple[float, float] = UNLIMITED
    cell: Any = None

    def admits(self, number: float | None) -> bool:
        """Say whether a number of this code is within the bounds. A label has no number, and always is."""
        return number is None or self.bounds[0] <= number <= self.bounds[1]

    def as_cell(self, domain: Domain, near: float | None = None) -> Any:
        """Give a cell that the original model takes for this value, as `near` to some number as may be."""
        if self.cell is not None:
            return self.cell
        if near is None and domain.bins is not None and domain.labels[self.code] is not None:
            near = _typical_number(domain.bins, self.code, self.bounds)
        return value_for(domain, self.code, near, self.bounds)


def choice_of(schema: Schema, o: int, value: Any) -> Choice:
    """Read one of a user's values."""
    domain = schema.domains[o]
    code = schema.code(o, value)
    value = plain(value)
    number = None if value in domain.labels else given_number(domain, value)
    if number is not None:
        return Choice(code, (number, number), value if isinstance(value, bool) else number)
    stands_for_others = domain.has_other or domain.is_unused
    return Choice(code, cell=value if stands_for_others and value not in domain.labels else None)


def _typical_number(bins: Bins, code: int, bounds: tuple[float, float]) -> float:
    """Choose a short number of a range, away from its edges if that can be."""
    low, high = bins.part(code, bounds)
    if math.isinf(low) or math.isinf(high):
        return 0
    whole = round(low / 2 + high / 2)
    if low <= whole <= high:
        return whole
    quarter = (high - low) / 4
    return shortest(low + quarter, high - quarter)


class Conditions:
    """What a user's `given` allows. `choices` has the values of each observation that it names."""

    def __init__(self, schema: Schema, given: Any) -> None:
        if not isinstance(given, Mapping | None):
            raise AspxError(f"given must map observations to values, as {{'age': 30}}, not {a_type(given)}")
        self._schema = schema
        self.choices: dict[int, list[Choice]] = {}
        self._phrases: list[str] = []
        for name, wanted in (given or {}).items():
            o = schema.find(name, "observation")
            if _is_range(schema.domains[o], wanted):
                self._read_range(o, *wanted)
            else:
                self._read_values(o, wanted)
            if not self.choices[o]:
                raise AspxError(f"no input has {self._phrases[-1]}; correct what is given")

    def _read_values(self, o: int, wanted: Any) -> None:
        domain = self._schema.domains[o]
        is_label = isinstance(wanted, tuple) and wanted in domain.labels
        is_several = isinstance(wanted, list | tuple | set | frozenset | range | np.ndarray) and not is_label
        values = list(wanted) if is_several else [wanted]
        if not values:
            raise AspxError(f"given lists no value of {domain.name!r}; give one, or leave it out")
        self.choices[o] = [choice_of(self._schema, o, value) for value in values]
        self._phrases.append(f"{shown(domain.name)} = {either(map(plain, values))}")

    def _read_range(self, o: int, *ends: Any) -> None:
        domain = self._schema.domains[o]
        low, high = bounds = _bounds(domain.name, ends)
        self._phrases.append(f"{shown(domain.name)} {_range_in_words(low, high)}")
        self.choices[o] = []
        for code, (least, greatest) in (domain.spans or {}).items():
            if domain.bins is None:
                overlaps = least <= high and low <= greatest
            else:
                least, greatest = domain.bins.part(code, bounds)
                overlaps = least <= greatest
            if overlaps:
                self.choices[o].append(Choice(code, bounds))

    @property
    def in_words(self) -> str:
        """The conditions as a phrase, such as "job = yes and age from 30 to 50". It is empty if none."""
        return " and ".join(self._phrases)

    def box(self, space: Space) -> Box:
        """Give the box of the points that can meet the conditions."""
        box = space.full
        for o, choices in self.choices.items():
            box = space.narrowed(box, o, (choice.code for choice in choices))
        return box

    def choice(self, o: int, code: int, number: float | None = None) -> Choice | None:
        """Find how an observation can meet the conditions with this code, and with any such number."""
        if o not in self.choices:
            return Choice(code)
        return next((x for x in self.choices[o] if x.code == code and x.admits(number)), None)

    def met_by(self, points: Array, frame: Any) -> Array:
        """Say which rows meet the conditions. A row's own number counts, and not just its range."""
        met = np.ones(len(points), bool)
        for o in self.choices:
            domain = self._schema.domains[o]
            numbers = [given_number(domain, cell) for cell in frame[domain.name]]
            cells = zip(points[:, o].tolist(), numbers, strict=True)
            met &= np.array([self.choice(o, code, number) is not None for code, number in cells], bool)
        return met


def _is_range(domain: Domain, wanted: Any) -> bool:
    """Say whether a condition is a tuple (low, high). Raise if it is one, and the values are no numbers."""
    if not isinstance(wanted, tuple) or wanted in domain.labels:
        return False
    if domain.spans is not None and not domain.has_other:
        if len(wanted) != 2:
            raise AspxError(f"a range of {domain.name!r} is (low, high), not {wanted!r}; values go in a list")
        return True
    if len(wanted) == 2 and not all(isinstance(end, str | bool) for end in wanted):
        raise AspxError(f"the values of {domain.name!r} are no numbers, so it has no range; list its values")
    return False


def _bounds(name: Label, ends: tuple[Any, ...]) -> tuple[float, float]:
    """Read the two ends of a range, with infinity for one that is None."""
    low, high = (
        open_end if end is None else number_or_flag(plain(end))
        for end, open_end in zip(ends, UNLIMITED, strict=True)
    )
    if low is None or high is None or math.isnan(low) or math.isnan(high):
        raise AspxError(f"a range of {name!r} is two numbers, not {ends!r}; values go in a list")
    return low, high


def _range_in_words(low: float, high: float) -> str:
    if math.isinf(low) and math.isinf(high):
        return "at any number"
    if math.isinf(low):
        return f"at most {spell(high)}"
    if math.isinf(high):
        return f"at least {spell(low)}"
    return f"from {spell(low)} to {spell(high)}"
