"""Sorts the rows that one protected observation flips into groups, which say who is flipped and which way.

A tree ensemble may cut an age into sixty ranges, and a group for each would hold a few rows. So an
observation with many ranges is *banded*: its rows go into a few broad bands, and its twins count only as
higher or lower.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from aspx._audit.ranges import range_indices, way_of
from aspx._audit.results import Audit, Flip, distinct_explanations
from aspx._variables.labels import Label
from aspx._variables.runs import Run, label_of, runs_of

# An observation with more ranges than this is banded, into at most so many bands.
_MOST_RANGES = 6
_BANDS = 4


class Twin(NamedTuple):
    """A `flip`, and the `evaluation` of one of its twins."""

    flip: Flip
    evaluation: Mapping[Label, Label]


class Group(NamedTuple):
    """Of the `size` rows with a `value` and a `decision`, so many `rows` have twins with `twin_decision`.

    `twins` has each value that does it, with its number of rows, most first. `in_data` counts, by that
    value, the rows whose twin is itself in the data. The `example` is a twin with the first of them.
    Any of these values may be several ranges that were joined. If banded, a twin's value is a `Way`.
    """

    value: Label
    decision: Label
    twin_decision: Label
    rows: int
    size: int
    twins: list[tuple[Label, int]]
    in_data: dict[Label, int]
    example: Twin


def is_banded(audit: Audit, name: Label) -> bool:
    return len(range_indices(audit).get(name, {})) > _MOST_RANGES


def groups(audit: Audit, name: Label) -> list[Group]:
    """Find who is flipped by one protected observation, and which way. The most come first."""
    indices = range_indices(audit).get(name, {})
    banded = is_banded(audit, name)
    sizes = Counter((row.evaluation[name], row.value) for row in audit.explanations if name in row.evaluation)
    first_positions, _ = distinct_explanations(audit)
    data = {audit.explanations[position].evaluation for position in first_positions}
    found = []
    for (decision, twin_decision), by_value in _twins_by_decisions(audit, name).items():
        runs = _bands(sizes, indices) if banded else _runs_with_the_same_twins(name, by_value, indices)
        for run in runs:
            twins = [twin for value in run for twin in by_value[value]]
            if not twins:
                continue
            rows = len({twin.flip.position for twin in twins})
            size = sum(sizes[value, decision] for value in run)
            counts, in_data, example = _by_new_value(twins, indices, banded, data)
            found.append(Group(label_of(run), decision, twin_decision, rows, size, counts, in_data, example))
    return sorted(found, key=lambda group: (-group.rows, group.example.flip.position))


def _bands(sizes: Mapping[tuple[Label, Label], int], indices: Mapping[Label, int]) -> list[Run]:
    """Divide the ranges into bands with about as many rows each. The missing value is a band of its own.

    `sizes` counts the rows by value and decision. A band starts and ends with a range that has rows.
    """
    rows = Counter[Label]()
    for (value, _), size in sizes.items():
        rows[value] += size
    ranges = list(indices)
    total = sum(rows[value] for value in ranges)
    members = defaultdict(list)
    rows_below = 0
    for index, value in enumerate(ranges):
        if rows[value]:
            members[_BANDS * rows_below // total].append(index)
            rows_below += rows[value]
    bands = [tuple(ranges[band[0] : band[-1] + 1]) for band in members.values()]
    return [*bands, (None,)]


def _runs_with_the_same_twins(
    name: Label, by_value: Mapping[Label, list[Twin]], indices: Mapping[Label, int]
) -> list[Run]:
    """Join the neighbouring ranges whose rows are flipped by the same new values."""
    new_values = {}
    for value, twins in by_value.items():
        new_values[value] = frozenset(twin.evaluation[name] for twin in twins)
    return runs_of(new_values, indices)


def _twins_by_decisions(audit: Audit, name: Label) -> dict[tuple[Label, Label], dict[Label, list[Twin]]]:
    """Sort one observation's twins by the row's decision and the twin's, and then by the row's value."""
    found: dict[tuple[Label, Label], dict[Label, list[Twin]]] = defaultdict(lambda: defaultdict(list))
    for flip in audit.flips:
        if flip.observation != name:
            continue
        for twin in flip.twins:
            decisions = flip.evaluation[audit.target], twin[audit.target]
            found[decisions][flip.evaluation[name]].append(Twin(flip, twin))
    return found


def _by_new_value(
    twins: list[Twin], indices: Mapping[Label, int], banded: bool, data: set[Mapping[Label, Label]]
) -> tuple[list[tuple[Label, int]], dict[Label, int], Twin]:
    """Work out a group's `twins`, `in_data` and `example`. Neighbours that flip as many rows are joined."""
    by_value: dict[Label, list[Twin]] = defaultdict(list)
    for twin in twins:
        name = twin.flip.observation
        new_value = twin.evaluation[name]
        if banded:
            new_value = way_of(indices, twin.flip.evaluation[name], new_value)
        by_value[new_value].append(twin)
    rows = {value: len({twin.flip.position for twin in alike}) for value, alike in by_value.items()}
    runs = sorted(runs_of(rows, indices), key=lambda run: -rows[run[0]])

    counts = []
    in_data = {}
    for run in runs:
        label = label_of(run)
        counts.append((label, rows[run[0]]))
        twins_of_run = [twin for value in run for twin in by_value[value]]
        in_data[label] = len({twin.flip.position for twin in twins_of_run if twin.evaluation in data})
    commonest_value = runs[0][0]
    return counts, in_data, by_value[commonest_value][0]


def one_way(found: list[Group]) -> list[tuple[Label, Label]]:
    """Give two values, each with its decision, if every flip is between just those. Otherwise give none."""
    ends = []
    for group in found:
        for new_value, _ in group.twins:
            ends.append([(group.value, group.decision), (new_value, group.twin_decision)])
    if len({frozenset(pair) for pair in ends}) == 1:
        return ends[0]
    return []
