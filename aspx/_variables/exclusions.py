"""Combinations of values that cannot occur, and so are not in Σ."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from aspx._arrays import UNOBSERVED, Array
from aspx._clock import tick
from aspx._errors import AspxError, a_type
from aspx._variables.labels import Label
from aspx._variables.schema import Schema
from aspx._wording import either, shown

# An input is excluded if it gives each of these observations one of its values.
Combination: TypeAlias = Mapping[Label, tuple[Label, ...]]


def read_combinations(schema: Schema, given: Any) -> tuple[Combination, ...]:
    """Check a user's list of combinations, and put each into the schema's own labels."""
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise AspxError(f"give a list of combinations, such as [{{'a': 1, 'b': 2}}], not {a_type(given)}")
    return tuple(_read_combination(schema, entry) for entry in given)


def _read_combination(schema: Schema, entry: Any) -> Combination:
    if not isinstance(entry, Mapping) or not entry:
        raise AspxError(f"a combination maps one or more observations to their values, unlike {entry!r}")
    combination = {}
    for name, given in entry.items():
        o = schema.find(name, "observation")
        values = given if _lists_values(given, schema.domains[o].labels) else [given]
        codes = {schema.code(o, value) for value in values}
        if not codes:
            raise AspxError(f"a combination lists no value of {name!r}; give one, or leave it out")
        combination[schema.names[o]] = tuple(schema.label(o, code) for code in sorted(codes))
    return combination


def _lists_values(given: Any, labels: Sequence[Label]) -> bool:
    """Say whether this is a collection of values. A tuple that is a label itself is one value."""
    if isinstance(given, tuple):
        return given not in labels
    return isinstance(given, list | set | frozenset | range | np.ndarray)


def in_words(combination: Combination) -> str:
    """Write a combination to stand in a sentence, with "with" between its observations."""
    return " with ".join(f"{shown(name)} = {either(values)}" for name, values in combination.items())


def eliminated(
    combinations: Iterable[Combination], name: Label, values: Sequence[Label]
) -> list[Combination]:
    """Restate some combinations without an observation that is only known to have one of these values.

    An input is then excluded if it would be with each of those values. This is resolution.
    """
    combinations = list(combinations)
    about = [combination for combination in combinations if name in combination]
    # What the other observations must be like, for each of the values so far to be excluded.
    conditions: list[Combination] = [{}]
    for value in values:
        tick()
        rests = [_without(combination, name) for combination in about if value in combination[name]]
        joined = (_both(condition, rest) for condition in conditions for rest in rests)
        conditions = _most_general([condition for condition in joined if all(condition.values())])
    return [combination for combination in combinations if name not in combination] + conditions


def _without(combination: Combination, name: Label) -> Combination:
    return {other: values for other, values in combination.items() if other != name}


def _both(one: Combination, other: Combination) -> Combination:
    """Make the combination of the inputs that have both. With none, it leaves some observation no value."""
    shared = {name: tuple(x for x in one[name] if x in other[name]) for name in one if name in other}
    return {**one, **other, **shared}


def _most_general(combinations: list[Combination]) -> list[Combination]:
    """Drop each combination whose inputs all have another of them."""
    kept: list[Combination] = []
    for combination in sorted(combinations, key=len):
        if not any(_both(combination, other) == combination for other in kept):
            kept.append(combination)
    return kept


def _codes_of(schema: Schema, combination: Combination) -> dict[int, list[int]]:
    """Turn a combination's names into the numbers of observations, and its labels into codes."""
    codes = {}
    for name, values in combination.items():
        o = schema.index[name]
        codes[o] = [code for code, label in enumerate(schema.domains[o].labels) if label in values]
    return codes


class Exclusions:
    """A quick test of which points are excluded.

    It has those `combinations` that name only a schema's observations, and each one's `codes` by observation.
    Each value has a bit for each combination that allows it, so a point has the combinations whose bits are
    set for all its values.
    """

    def __init__(self, schema: Schema, combinations: Iterable[Combination]) -> None:
        names = set(schema.names[: schema.width])
        self.combinations = [combination for combination in combinations if names.issuperset(combination)]
        self.codes = [_codes_of(schema, combination) for combination in self.combinations]
        self.observations = sorted({o for codes in self.codes for o in codes})
        self._bits = [self._allowing(o, schema.sizes[o]) for o in self.observations]

    def _allowing(self, observation: int, size: int) -> Array:
        """Pack a row of bits for each code of an observation, with one for each combination that allows it.

        The negative codes index extra rows at the end. No combination that names the observation allows them.
        """
        rows = size + abs(UNOBSERVED)
        allows = np.ones((rows, len(self.codes)), bool)
        for at, codes in enumerate(self.codes):
            if observation in codes:
                allows[:, at] = np.isin(range(rows), codes[observation])
        return np.packbits(allows, axis=1)

    def __bool__(self) -> bool:
        return bool(self.codes)

    def _met(self, points: Array) -> Array:
        """Find each point's packed bits, with one set for each combination that it has."""
        met = np.full((len(points), (len(self.codes) + 7) // 8), 255, np.uint8)
        for o, bits in zip(self.observations, self._bits, strict=True):
            met &= bits[points[:, o]]
        return met

    def cover(self, points: Array) -> Array:
        """Say of each point whether it is excluded."""
        return np.asarray(self._met(points).any(axis=1))

    def first(self, point: Iterable[int]) -> int | None:
        """Find the number of the first combination that the point has, if it has any."""
        met = np.unpackbits(self._met(np.array([point], int))[0])
        return int(met.argmax()) if met.any() else None
