"""Prepares the binned values of an audit for a reader: rows' own numbers, and ranges joined and spelt out."""

import enum
import functools
from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

from aspx._audit.results import Audit, Changes, own_figure, twins_by_row
from aspx._variables.labels import Label
from aspx._variables.ranges import Range
from aspx._variables.runs import Indices, Run, indices_of, joined, label_of
from aspx._wording import shown


class Way(enum.Enum):
    """Where a twin's value lies from its row's. A blank is neither above nor below anything."""

    LOWER = "a lower value"
    HIGHER = "a higher value"
    OTHER = "another value"

    def __str__(self) -> str:
        return self.value


def way_of(order: Mapping[Label, int], old: Label, new: Label) -> Way:
    if old not in order or new not in order or old == new:
        return Way.OTHER
    return Way.HIGHER if order[new] > order[old] else Way.LOWER


class TwinLine(NamedTuple):
    """Twins of the row at a `position` that are told together, and that all get one `decision`.

    Each observation that changes has its new values in `runs`. If just one of them is binned, the line has
    all its ranges that lie the same `way` from the row's. Otherwise each has a single run.
    """

    position: int
    runs: dict[Label, list[Run]]
    decision: Label
    way: Way | None

    @property
    def values(self) -> dict[Label, list[Label]]:
        """A label for each run."""
        return {name: [label_of(run) for run in runs] for name, runs in self.runs.items()}

    def has(self, twin: Mapping[Label, Label]) -> bool:
        """Say whether a twin has one of the new values of each observation."""
        return all(any(twin[name] in run for run in runs) for name, runs in self.runs.items())


def range_indices(audit: Audit) -> Indices:
    """Index the ranges of each binned observation whose labels spell them. Named ones are not joined."""
    return {name: indices_if_spelt(audit.domains[name]) for name in audit.binned}


@functools.lru_cache(maxsize=256)  # a forest's variable may have tens of thousands of ranges to parse
def indices_if_spelt(labels: tuple[Label, ...]) -> dict[Label, int]:
    """Index one observation's ranges, or none of them if any label is a name such as "young"."""
    ranges = [label for label in labels if label is not None]
    if any(Range.parse(label) is None for label in ranges):
        return {}
    return indices_of(ranges)


def twin_lines(audit: Audit) -> list[TwinLine]:
    """List the flipped rows' twins as the page and the CSV file tell them, row by row."""
    indices = range_indices(audit)
    found: list[TwinLine] = []
    for position, changes in twins_by_row(audit).items():
        found += _lines_of_row(position, audit.explanations[position].evaluation, changes, indices)
    return found


def _lines_of_row(
    position: int, row: Mapping[Label, Label], changes: list[Changes], indices: Indices
) -> Iterable[TwinLine]:
    lines: dict[Hashable, TwinLine] = {}
    for runs, decision, first in joined(changes, indices):
        line = TwinLine(position, {name: [run] for name, run in runs.items()}, decision, way=None)
        binned = [name for name, run in runs.items() if run[0] in indices.get(name, {})]
        if len(binned) != 1:
            lines[first] = line
            continue
        (name,) = binned
        way = way_of(indices[name], row[name], runs[name][0])
        others = frozenset(item for item in runs.items() if item[0] != name)
        key = name, way, others, decision
        if key in lines:
            lines[key].runs[name].append(runs[name])
        else:
            lines[key] = line._replace(way=way)
    return lines.values()


def own_value(audit: Audit, position: int, name: Label) -> str:
    """Write a row's value: its own number if it has one, and else its label."""
    figure = own_figure(audit, position, name)
    return figure or in_words(audit, name, audit.explanations[position].evaluation[name])


def in_words(audit: Audit, name: Label, *values: Label) -> str:
    """Write a value, or a choice of several, with ranges spelt out."""
    words = []
    for value in values:
        extent = Range.parse(value) if name in audit.binned else None
        words.append(shown(value) if extent is None else extent.in_words())
    return " or ".join(words)


def as_phrase(label: Label) -> str:
    """Write a range, or a run of them, to follow "a value": "from 18 to 24", or "of 61"."""
    extent = Range.parse(label)
    if extent is None:  # all the ranges together
        extent = Range(None, None)
    return f"of {extent}" if extent.is_point else extent.as_phrase()
