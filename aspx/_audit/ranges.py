"""Prepares the binned values of an audit for a reader, by joining neighbouring ranges and spelling them."""

import functools

from aspx._audit.results import Audit, Changes, twins_by_row
from aspx._variables.labels import Label
from aspx._variables.ranges import Range
from aspx._variables.runs import Indices, indices_of, joined, label_of
from aspx._wording import shown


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


def joined_twins(audit: Audit) -> dict[int, list[Changes]]:
    """List each flipped row's twins as they are printed, by position."""
    indices = range_indices(audit)
    return {position: _joined_changes(changes, indices) for position, changes in twins_by_row(audit).items()}


def _joined_changes(changes: list[Changes], indices: Indices) -> list[Changes]:
    """Join one row's changes that differ only in neighbouring ranges and get the same decision."""
    found = []
    for runs, decision, _ in joined(changes, indices):
        values = {name: label_of(run) for name, run in runs.items()}
        found.append(Changes(values, decision))
    return found


def in_words(audit: Audit, name: Label, value: Label) -> str:
    """Write a value, with a range spelt out."""
    extent = Range.parse(value) if name in audit.binned else None
    if extent is None:
        return shown(value)
    return extent.in_words()
