"""Finds a few broad groups of rows that hold most of those with a flag, such as "job no, age over 50".

This is sequential covering, as in Clark and Niblett's CN2. A group is grown one condition at a time, to suit
the flagged rows that no earlier group holds. The search is greedy, so there may be better groups. Their
counts are exact.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from aspx._arrays import UNOBSERVED, Array
from aspx._variables.domain import Domain
from aspx._variables.labels import Label
from aspx._variables.ranges import Range
from aspx._variables.schema import Schema
from aspx._wording import shown

_MOST_GROUPS = 4
_MOST_CONDITIONS = 3
# A group must add this many flagged rows to those of the earlier groups.
_LEAST_ADDED = 3
# The search ends when no more than this share of the flagged rows is in no group.
_SHARE_LEFT = 0.1
# A group's score is hits / (size + _BREADTH * wanted rows), which is a fifth of its F2 score. That prefers a
# broad group with most of the wanted rows to a pure one with a few.
_BREADTH = 4


class Subgroup(NamedTuple):
    """Of the `size` rows that meet all the `conditions`, so many are `flagged`.

    A condition is an observation with a value or a range, in words: `("job", "no")` or `("age", "over 50")`.
    """

    conditions: tuple[tuple[Label, str], ...]
    flagged: int
    size: int


class Subgroups(NamedTuple):
    """Some `groups`, which may overlap. Together they have `held` of all the `flagged` rows."""

    groups: tuple[Subgroup, ...]
    held: int
    flagged: int


class _Condition(NamedTuple):
    """An `observation` has a code from `first` to `last`."""

    observation: int
    first: int
    last: int

    def met_by(self, points: Array) -> Array:
        column = points[:, self.observation]
        return np.asarray((self.first <= column) & (column <= self.last))


def broad_groups(points: Array, schema: Schema, flags: Array, without: Collection[int] = ()) -> Subgroups:
    """Find a few groups that hold most of the flagged rows, and few others.

    `points` has a line of codes for each row, and `flags` a boolean. No condition is on the observations
    whose numbers are in `without`, and a row meets none on an observation that it leaves unobserved.
    """
    ranges = {o: _spelt_ranges(schema.domains[o]) for o in schema.observations if o not in without}
    flagged = int(flags.sum())
    uncovered = flags.copy()
    groups: list[Subgroup] = []
    while len(groups) < _MOST_GROUPS and uncovered.sum() > _SHARE_LEFT * flagged:
        conditions, inside = _grow(points, ranges, uncovered)
        if not conditions or (inside & uncovered).sum() < _LEAST_ADDED:
            break
        words = []
        for o, condition in conditions.items():
            words.append((schema.names[o], _in_words(condition, schema.domains[o], ranges[o])))
        groups.append(Subgroup(tuple(words), flagged=int((inside & flags).sum()), size=int(inside.sum())))
        uncovered &= ~inside
    return Subgroups(tuple(groups), held=flagged - int(uncovered.sum()), flagged=flagged)


def _spelt_ranges(domain: Domain) -> list[Range]:
    """Read a binned observation's ranges, by code. There are none if any has a name, such as "young"."""
    ranges = []
    for label in () if domain.bins is None else domain.bins.labels:
        extent = Range.parse(label)
        if extent is None:
            return []
        ranges.append(extent)
    return ranges


def _grow(
    points: Array, ranges: dict[int, list[Range]], wanted: Array
) -> tuple[dict[int, _Condition], Array]:
    """Add the condition that most improves the group's score for the wanted rows, while any does.

    Give the conditions by observation, and which rows meet them all. A second condition on an observation
    narrows the first.
    """
    conditions: dict[int, _Condition] = {}
    inside = np.ones(len(points), bool)
    offset = _BREADTH * int(wanted.sum())
    best_score = wanted.sum() / (len(points) + offset)
    while True:
        best = None
        members = points[inside]
        wanted_members = wanted[inside]
        for o in ranges if len(conditions) < _MOST_CONDITIONS else conditions:
            for score, condition in _candidates(o, members[:, o], len(ranges[o]), wanted_members, offset):
                if score > best_score:
                    best_score = score
                    best = condition
        if best is None:
            return conditions, inside
        earlier = conditions.get(best.observation, best)
        narrowed = best._replace(first=max(best.first, earlier.first), last=min(best.last, earlier.last))
        conditions[best.observation] = narrowed
        inside &= best.met_by(points)


def _candidates(
    observation: int, column: Array, range_count: int, wanted: Array, offset: int
) -> Iterator[tuple[float, _Condition]]:
    """Give an observation's best run of ranges and its best single value, each with its score."""
    recorded = column != UNOBSERVED
    sizes = np.bincount(column[recorded], minlength=range_count + 1)
    hits = np.bincount(column[recorded & wanted], minlength=len(sizes))
    if range_count:
        score, first, last = _best_run(hits[:range_count], sizes[:range_count], offset)
        yield score, _Condition(observation, first, last)
    scores = hits / (sizes + offset)
    code = int(scores.argmax())
    yield scores[code], _Condition(observation, code, code)


def _best_run(hits: Array, sizes: Array, offset: int) -> tuple[float, int, int]:
    """Find the neighbouring ranges with the greatest hits / (size + offset): that score, the first, the last.

    This is Dinkelbach's method. If any run beats a score, so does the one with the greatest sum of
    hits - score * size. An end that leaves out no row is dropped.
    """
    score = 0.0
    first = last = 0
    while True:
        sums = np.append(0, np.cumsum(hits - score * sizes))
        stop = 1 + int(np.argmax(sums[1:] - np.minimum.accumulate(sums[:-1])))
        start = stop - 1 - int(np.argmin(sums[stop - 1 :: -1]))
        new_score = hits[start:stop].sum() / (sizes[start:stop].sum() + offset)
        if new_score <= score:
            break
        score, first, last = new_score, start, stop - 1
    if not sizes[:first].any():
        first = 0
    if not sizes[last + 1 :].any():
        last = len(sizes) - 1
    return score, first, last


def _in_words(condition: _Condition, domain: Domain, ranges: list[Range]) -> str:
    if condition.first >= len(ranges):
        return shown(domain.labels[condition.first])
    extent = ranges[condition.first]
    if condition.last > condition.first:
        extent = extent.through(ranges[condition.last])
    return extent.in_words()
