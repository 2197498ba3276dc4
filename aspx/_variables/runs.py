"""Joins neighbouring ranges that have the same outcome, so that they print as one.

A *run* is one or more neighbouring ranges of a binned variable, in rising order. Any other value is a run
of its own.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

from aspx._variables.labels import Label
from aspx._variables.ranges import Range

# Neighbouring ranges in rising order, or else a single value.
Run: TypeAlias = tuple[Label, ...]
# For each binned variable, the index of each of its ranges.
Indices: TypeAlias = Mapping[Label, Mapping[Label, int]]


class Joined(NamedTuple):
    """Changes with one `outcome`: every choice of a value from each of the `runs`.

    `first` is the position of the earliest of them.
    """

    runs: dict[Label, Run]
    outcome: Any
    first: int


def indices_of(ranges: Iterable[Label]) -> dict[Label, int]:
    return {label: index for index, label in enumerate(ranges)}


def runs_of(outcomes: Mapping[Label, Hashable], indices: Mapping[Label, int]) -> list[Run]:
    """Group one variable's values into runs that each have one outcome. The ranges come first, rising."""
    ranges = [label for label in outcomes if label in indices]

    def follows(label: Label, previous: Label) -> bool:
        return indices[previous] + 1 == indices[label] and outcomes[previous] == outcomes[label]

    runs: list[list[Label]] = []
    for label in sorted(ranges, key=indices.__getitem__):
        if runs and follows(label, runs[-1][-1]):
            runs[-1].append(label)
        else:
            runs.append([label])
    others = [(label,) for label in outcomes if label not in indices]
    return [*map(tuple, runs), *others]


def joined(changes: Iterable[tuple[Mapping[Label, Label], Hashable]], indices: Indices) -> list[Joined]:
    """Join the changes that differ only in neighbouring ranges and have the same outcome, in their order."""
    by_names: dict[frozenset[Label], list[Joined]] = defaultdict(list)
    for position, (values, outcome) in enumerate(changes):
        runs: dict[Label, Run] = {name: (label,) for name, label in values.items()}
        by_names[frozenset(values)].append(Joined(runs, outcome, position))
    found = []
    for alike in by_names.values():
        binned = [name for name in alike[0].runs if name in indices]
        for name in binned:
            alike = _joined_along(name, alike, indices[name])
        found += alike
    return sorted(found, key=lambda change: change.first)


def _joined_along(name: Label, changes: list[Joined], indices: Mapping[Label, int]) -> list[Joined]:
    """Join changes along one variable, of which each has a single value so far."""
    by_others: dict[Hashable, dict[Label, Joined]] = defaultdict(dict)
    for change in changes:
        others = frozenset(item for item in change.runs.items() if item[0] != name)
        (label,) = change.runs[name]
        by_others[others, change.outcome].setdefault(label, change)
    found = []
    for by_label in by_others.values():
        for run in runs_of(dict.fromkeys(by_label), indices):
            lowest = by_label[run[0]]
            first = min(by_label[label].first for label in run)
            found.append(Joined(lowest.runs | {name: run}, lowest.outcome, first))
    return found


def labelled_range(run: Run) -> Range | None:
    """Read the range that a run's labels spell together, or give None if they are names."""
    first, last = Range.parse(run[0]), Range.parse(run[-1])
    if first is None or last is None:
        return None
    return first.through(last) if len(run) > 1 else first


def label_of(run: Run) -> Label:
    """Give a run one label. If it has several, they must spell their ranges."""
    return run[0] if len(run) == 1 else str(labelled_range(run))
