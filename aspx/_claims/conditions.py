"""The conditions in a claim's `given`: which inputs and rows meet them, and numbers that do."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from aspx._arrays import Array
from aspx._boxes import Box, Space
from aspx._errors import AspxError, a_type
from aspx._model.instances import given_number, value_for
from aspx._variables.bins import UNLIMITED, Bins
from aspx._variables.domain import Domain
from aspx._variables.labels import Label, number_or_flag, plain, several
from aspx._variables.ranges import shortest, spell
from aspx._variables.schema import Schema
from aspx._wording import either, shown

# A number of this size is given as a float, since a library may have no integer for it.
_LARGE = 2**53


class Choice(NamedTuple):
    """A value that an observation may take: its `code`, and for a range the `bounds` on its numbers.

    `cell` is the user's own number or word, if they gave one that is no label.
    """

    code: int
    bounds: tuple[float, float] = UNLIMITED
    cell: Any = None

    @property
    def stored(self) -> Any:
        """The `cell` as its column would hold it."""
        return self.cell if self.bounds == UNLIMITED else self.bounds[0]

    def admits(self, domain: Domain, cell: Any) -> bool:
        """Say whether a cell that has this code is also one of those that the user meant."""
        cell = plain(cell)
        number = number_or_flag(cell)
        if self.bounds == UNLIMITED:
            is_the_same_number = number is not None and number == number_or_flag(self.cell)
            return self.cell is None or cell == plain(self.cell) or is_the_same_number
        if number is None:  # the label of a range may stand for any of its numbers
            return not domain.is_unused
        return self.bounds[0] <= number <= self.bounds[1]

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
    if value in domain.labels:
        return Choice(code)
    number = given_number(domain, value)
    if number is not None:
        stored = _as_stored(domain, number)
        cell = value if isinstance(value, bool) else number
        stored_code = schema.code(o, stored)
        return Choice(stored_code, (stored, stored), cell if stored_code == code else stored)
    if domain.is_unused and value is None:
        return Choice(code, cell=math.nan)
    is_infinite = domain.bins is not None and isinstance(value, float)
    if is_infinite:
        return Choice(code, (value, value), value)
    return Choice(code, cell=value if domain.has_other or domain.is_unused else None)


def _as_stored(domain: Domain, number: float) -> float:
    """Round a number as its column would. In a column of float32, 0.1 means the float that is nearest."""
    if domain.bins is None or domain.bins.numbers.bits == 64:
        return number
    with np.errstate(over="ignore"):
        stored = float(np.array(number, f"float{domain.bins.numbers.bits}"))
    return stored if math.isfinite(stored) else number


def _typical_number(bins: Bins, code: int, bounds: tuple[float, float]) -> float:
    """Choose a short number of a range, away from its edges if that can be.

    If the range has only one end, it is the whole number nearest to that. Nothing says what lies far from it.
    """
    low, high = bins.part(code, bounds)
    if math.isinf(low):
        return math.floor(high) if abs(high) < _LARGE else 0
    if math.isinf(high):
        return math.ceil(low) if abs(low) < _LARGE else 0
    whole = round(low / 2 + high / 2)
    if low <= whole <= high and abs(whole) < _LARGE:
        return whole
    quarter = high / 4 - low / 4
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
        self._by_code = {o: _by_code(choices) for o, choices in self.choices.items()}

    def _read_values(self, o: int, wanted: Any) -> None:
        domain = self._schema.domains[o]
        values = listed_values(domain, wanted)
        if not values:
            raise AspxError(f"given lists no value of {domain.name!r}; give one, or leave it out")
        self.choices[o] = [choice_of(self._schema, o, value) for value in values]
        self._phrases.append(f"{shown(domain.name)} = {either(map(plain, values))}")

    def _read_range(self, o: int, *ends: Any) -> None:
        domain = self._schema.domains[o]
        written = _bounds(domain.name, ends)
        self._phrases.append(f"{shown(domain.name)} {_range_in_words(*written)}")
        low, high = (_as_stored(domain, end) for end in written)
        bounds = low, high
        self.choices[o] = []
        for code, (least, greatest) in (spans_of(domain) or {}).items():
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

    def choices_for(self, o: int, code: int) -> list[Choice]:
        """List the ways in which an observation can meet the conditions with this code."""
        return self._by_code[o][code] if o in self.choices else [Choice(code)]

    def met_by(self, points: Array, frame: Any) -> Array:
        """Say which complete rows meet the conditions. A row's own number counts, and not just its range."""
        met = np.ones(len(points), bool)
        for o, choices in self.choices.items():
            domain = self._schema.domains[o]
            met &= admitted(choices, domain, points[:, o], frame[domain.name])
        return met


def _by_code(choices: Iterable[Choice]) -> defaultdict[int, list[Choice]]:
    grouped = defaultdict(list)
    for choice in choices:
        grouped[choice.code].append(choice)
    return grouped


def admitted(choices: Iterable[Choice], domain: Domain, codes: Array, cells: Iterable[Any]) -> Array:
    """Say of each cell, given its code, whether one of these choices admits it."""
    by_code = _by_code(choices)
    found = np.zeros(len(codes), bool)
    for row, (code, cell) in enumerate(zip(codes.tolist(), cells, strict=True)):
        found[row] = any(choice.admits(domain, cell) for choice in by_code[code])
    return found


def spans_of(domain: Domain) -> dict[int, tuple[float, float]] | None:
    """Find the least and greatest number of each code, with 0 and 1 for booleans. None if they are words."""
    if domain.has_other:  # its numbers are the codes of categories
        return None
    spans = domain.spans
    if spans is not None:
        return spans
    spans = {}
    for code, label in enumerate(domain.labels):
        flag = number_or_flag(label)
        if flag is not None:
            spans[code] = flag, flag
        elif label is not None:
            return None
    return spans


def listed_values(domain: Domain, wanted: Any) -> list[Any]:
    """Make a list of what may be one value of a variable, or several."""
    is_label = isinstance(wanted, tuple) and wanted in domain.labels
    if isinstance(wanted, Mapping):
        raise AspxError(f"expected a value of {domain.name!r}, or a list of them, not {wanted!r}")
    if is_label or isinstance(wanted, str | bytes) or not isinstance(wanted, Iterable):
        return [wanted]
    return several(wanted)


def _is_range(domain: Domain, wanted: Any) -> bool:
    """Say whether a condition is a tuple (low, high). Raise at any other tuple that is no label."""
    if not isinstance(wanted, tuple) or wanted in domain.labels:
        return False
    if spans_of(domain) is None:
        raise AspxError(
            f"the values of {domain.name!r} are no numbers, so it has no range {wanted!r}; "
            "put its values in a list"
        )
    if len(wanted) != 2:
        raise AspxError(f"a range of {domain.name!r} is (low, high), not {wanted!r}; values go in a list")
    return True


def _bounds(name: Label, ends: tuple[Any, ...]) -> tuple[float, float]:
    """Read the two ends of a range, with infinity for one that is None."""
    low, high = (
        open_end if end is None else number_or_flag(plain(end))
        for end, open_end in zip(ends, UNLIMITED, strict=True)
    )
    if low is None or high is None or math.isnan(low) or math.isnan(high):
        raise AspxError(f"a range of {name!r} is two numbers, not {ends!r}; values go in a list")
    if low > high:
        raise AspxError(f"no input has {name!r} {_range_in_words(low, high)}; put the lower end first")
    return low, high


def _range_in_words(low: float, high: float) -> str:
    if math.isinf(low) and math.isinf(high):
        return "at any number"
    if math.isinf(low):
        return f"at most {spell(high)}"
    if math.isinf(high):
        return f"at least {spell(low)}"
    return f"from {spell(low)} to {spell(high)}"
