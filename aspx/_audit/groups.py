"""Sorts an audit's flipped rows into groups, for the summary and the report to tell.

A `Group` goes by a protected value, and says who is flipped and which way. A `Subgroup` goes by the other
columns, and says where in the data the flipped rows are.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from aspx._arrays import Array
from aspx._audit.ranges import range_indices
from aspx._audit.results import Audit, Flip, distinct_explanations, twins_by_row
from aspx._variables.labels import Label
from aspx._variables.runs import Indices, Run, joined, label_of, runs_of

_MOST_SUBGROUPS = 4
_MOST_CONDITIONS = 3


class Twin(NamedTuple):
    """A `flip`, and the `evaluation` of one of its twins."""

    flip: Flip
    evaluation: Mapping[Label, Label]


class Group(NamedTuple):
    """Of the `size` rows with a `value` and a `decision`, so many `rows` have twins with `twin_decision`.

    `twins` has each value that does it, with its number of rows, most first. `in_data` counts, by that
    value, the rows whose twin is itself in the data. The `example` is a twin with the first of them.
    Any of these values may be several ranges that were joined.
    """

    value: Label
    decision: Label
    twin_decision: Label
    rows: int
    size: int
    twins: list[tuple[Label, int]]
    in_data: dict[Label, int]
    example: Twin


def groups(audit: Audit, name: Label) -> list[Group]:
    """Find who is flipped by one protected observation, and which way. The most come first.

    Neighbouring ranges make one group if the same new values take them between the same two decisions.
    """
    indices = range_indices(audit).get(name, {})
    sizes = Counter((row.evaluation[name], row.value) for row in audit.explanations if name in row.evaluation)
    first_positions, _ = distinct_explanations(audit)
    data = {audit.explanations[position].evaluation for position in first_positions}
    found = []
    for (decision, twin_decision), by_value in _twins_by_decisions(audit, name).items():
        new_values = {}
        for value, twins in by_value.items():
            new_values[value] = frozenset(twin.evaluation[name] for twin in twins)
        for run in runs_of(new_values, indices):
            twins = [twin for value in run for twin in by_value[value]]
            rows = len({twin.flip.position for twin in twins})
            size = sum(sizes[value, decision] for value in run)
            counts, in_data, example = _by_new_value(twins, indices, data)
            found.append(Group(label_of(run), decision, twin_decision, rows, size, counts, in_data, example))
    return sorted(found, key=lambda group: (-group.rows, group.example.flip.position))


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
    twins: list[Twin], indices: Mapping[Label, int], data: set[Mapping[Label, Label]]
) -> tuple[list[tuple[Label, int]], dict[Label, int], Twin]:
    """Work out a group's `twins`, `in_data` and `example`. Neighbours that flip as many rows are joined."""
    by_value: dict[Label, list[Twin]] = defaultdict(list)
    for twin in twins:
        by_value[twin.evaluation[twin.flip.observation]].append(twin)
    rows = {value: len(alike) for value, alike in by_value.items()}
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


class Subgroup(NamedTuple):
    """Of the `size` rows with these `values`, so many are `flipped`."""

    values: dict[Label, Label]
    flipped: int
    size: int


def subgroups(audit: Audit) -> tuple[list[Subgroup], int]:
    """Find a few groups in the other columns that hold most of the flipped rows, and how many they hold.

    This is sequential covering: each group is grown for the flipped rows that no earlier one holds, until at
    most a tenth of them are left.
    """
    columns = _unprotected_columns(audit)
    flipped = np.isin(range(len(audit.explanations)), list(twins_by_row(audit)))
    uncovered = flipped.copy()
    found: list[Subgroup] = []
    while len(found) < _MOST_SUBGROUPS and uncovered.sum() > flipped.sum() / 10:
        codes, inside = _grow_subgroup(columns, uncovered)
        if not codes:
            break
        values = {name: audit.domains[name][code] for name, code in codes.items()}
        found.append(Subgroup(values, flipped=int((inside & flipped).sum()), size=int(inside.sum())))
        uncovered &= ~inside
    covered = int(flipped.sum() - uncovered.sum())
    return _joined_subgroups(found, range_indices(audit)), covered


def _unprotected_columns(audit: Audit) -> dict[Label, Array]:
    """Give each unprotected observation's column: a row's code plus one, or 0 if it is not recorded."""
    first_positions, indices = distinct_explanations(audit)
    distinct_rows = [audit.explanations[position].evaluation for position in first_positions]
    to_all_rows = np.array(indices)
    columns = {}
    for name in audit.observations:
        if name in audit.protected:
            continue
        numbers = {value: number for number, value in enumerate(audit.domains[name], 1)}
        column = np.array([numbers[row[name]] if name in row else 0 for row in distinct_rows])
        columns[name] = column[to_all_rows]
    return columns


def _grow_subgroup(columns: Mapping[Label, Array], wanted: Array) -> tuple[dict[Label, int], Array]:
    """Grow a group by the value that most improves its F1 score for the wanted rows, while any does.

    Give the codes of its values, and which rows have them all.
    """
    codes: dict[Label, int] = {}
    inside = np.ones(len(wanted), bool)
    score = 0.0
    if not columns:
        return codes, inside
    for _ in range(_MOST_CONDITIONS):
        scores = {name: _scores(column, inside, wanted) for name, column in columns.items()}
        best_scores = {name: by_code.max() for name, by_code in scores.items()}
        best = max(best_scores, key=best_scores.__getitem__)
        if best_scores[best] <= score:
            break
        score = best_scores[best]
        codes[best] = int(scores[best].argmax())
        inside &= columns[best] == codes[best] + 1
    return codes, inside


def _scores(column: Array, inside: Array, wanted: Array) -> Array:
    """Give, by code, half the F1 score of the group that is left when that value is required too."""
    hits = np.bincount(column[inside], weights=wanted[inside], minlength=2)[1:]
    sizes = np.bincount(column[inside], minlength=2)[1:]
    return np.asarray(hits / (sizes + wanted.sum()))


def _joined_subgroups(found: list[Subgroup], indices: Indices) -> list[Subgroup]:
    """Join the groups that differ only in neighbouring ranges and have the same share of flipped rows."""
    shares = [(group.values, group.flipped / group.size) for group in found]
    joined_groups = []
    for runs, _, _ in joined(shares, indices):
        members = [group for group in found if _is_among(group.values, runs)]
        flipped = sum(group.flipped for group in members)
        size = sum(group.size for group in members)
        values = {name: label_of(run) for name, run in runs.items()}
        joined_groups.append(Subgroup(values, flipped, size))
    return joined_groups


def _is_among(values: Mapping[Label, Label], runs: Mapping[Label, Run]) -> bool:
    """Say whether these values are of just the runs' observations, and each lies in its run."""
    return values.keys() == runs.keys() and all(values[name] in run for name, run in runs.items())
