"""Works out what an audit has found about each protected observation.

The summary, the page and the JSON file all tell these `Finding`s and count nothing about them, so they agree.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from aspx._audit.groups import Group, groups, is_banded, one_way
from aspx._audit.ranges import Way, range_indices, way_of
from aspx._audit.results import Audit, Flip
from aspx._variables.labels import Label
from aspx._variables.runs import indices_of, label_of, runs_of
from aspx._variables.subgroups import Subgroups


class Extreme(NamedTuple):
    """So many `rows` would get some decision if all were given any one of these `values`."""

    values: list[Label]
    rows: int


class Lean(NamedTuple):
    """Which way an ordered observation leans, in the rows that it flips.

    Of a row and its twin, one has the higher value. `higher_gets` counts, by decision and most first, the
    rows in which that one always gets the decision. In the `mixed` rows, it depends on the twin. The
    `blank` rows have no value to compare.

    `best` and `worst` have the values with which the most and the fewest rows get the `decision`.
    """

    higher_gets: dict[Label, int]
    mixed: int
    blank: int
    decision: Label
    best: Extreme
    worst: Extreme


class Finding(NamedTuple):
    """An `observation` alone flips so many `rows`, is `critical` in some, and `unrecorded` in others.

    If it is `banded`, its `groups` are of broad bands, and each twin is told only as higher or lower. An
    ordered one has a `lean`. Any other has `one_way`, if all its flips are between the same two values.
    """

    observation: Label
    rows: int
    critical: int
    unrecorded: int
    banded: bool
    groups: list[Group]
    lean: Lean | None
    one_way: list[tuple[Label, Label]]
    subgroups: Subgroups


def findings(audit: Audit) -> list[Finding]:
    """Give a finding for each protected observation. Those that flip the most rows come first."""
    found = [_finding(audit, name) for name in audit.protected]
    return sorted(found, key=lambda finding: -finding.rows)


def _finding(audit: Audit, name: Label) -> Finding:
    flips = [flip for flip in audit.flips if flip.observation == name]
    its_groups = groups(audit, name)
    banded = is_banded(audit, name)
    lean = _lean(audit, name, flips) if name in audit.ordered else None
    return Finding(
        observation=name,
        rows=len(flips),
        critical=sum(flip.critical for flip in flips),
        unrecorded=sum(name not in explanation.evaluation for explanation in audit.explanations),
        banded=banded,
        groups=its_groups,
        lean=lean,
        one_way=[] if lean or banded else one_way(its_groups),
        subgroups=audit.subgroups[name],
    )


def _lean(audit: Audit, name: Label, flips: list[Flip]) -> Lean | None:
    """Find which way an observation leans, or None if no twin's value is above or below its row's."""
    order = indices_of(value for value in audit.domains[name] if value is not None)
    always = Counter[Label]()
    mixed = 0
    for flip in flips:
        decisions = _decisions_of_the_higher(flip, order, audit.target)
        if len(decisions) > 1:
            mixed += 1
        else:
            always.update(decisions)
    if not always and not mixed:
        return None

    higher_gets = dict(always.most_common())
    decision = next(iter(higher_gets), flips[0].evaluation[audit.target])
    rows = _rows_by_value(audit, flips, order, decision)
    indices = range_indices(audit).get(name, {})
    best = _extreme(rows, max(rows.values()), indices)
    worst = _extreme(rows, min(rows.values()), indices)
    blank = sum(flip.evaluation[name] is None for flip in flips)
    return Lean(higher_gets, mixed, blank, decision, best, worst)


def _decisions_of_the_higher(flip: Flip, order: Mapping[Label, int], target: Label) -> set[Label]:
    """Pair a row with each of its twins, and collect the decisions of whichever has the higher value."""
    decisions = set()
    for twin in flip.twins:
        way = way_of(order, flip.evaluation[flip.observation], twin[flip.observation])
        if way is Way.HIGHER:
            decisions.add(twin[target])
        elif way is Way.LOWER:
            decisions.add(flip.evaluation[target])
    return decisions


def _rows_by_value(
    audit: Audit, flips: list[Flip], order: Mapping[Label, int], decision: Label
) -> dict[Label, int]:
    """Count, for each value, the rows that would get the decision if all that can take the value had it.

    A row keeps its decision unless it has a twin with that value, so the twins say all.
    """
    gained = defaultdict(set)
    lost = defaultdict(set)
    for flip in flips:
        for twin in flip.twins:
            if twin[audit.target] == decision:
                gained[twin[flip.observation]].add(flip.position)
            elif flip.evaluation[audit.target] == decision:
                lost[twin[flip.observation]].add(flip.position)
    now = sum(explanation.value == decision for explanation in audit.explanations)
    return {value: now + len(gained[value]) - len(lost[value]) for value in order}


def _extreme(rows: Mapping[Label, int], count: int, indices: Mapping[Label, int]) -> Extreme:
    tied = {value: count for value in rows if rows[value] == count}
    return Extreme([label_of(run) for run in runs_of(tied, indices)], count)


def as_record(finding: Finding) -> dict[str, Any]:
    """Give a finding's parts their names, for the JSON file."""
    record = finding._asdict()
    record["groups"] = [_group_record(group) for group in finding.groups]
    record["subgroups"] = subgroups_record(finding.subgroups)
    if finding.lean is not None:
        extremes = {"best": finding.lean.best._asdict(), "worst": finding.lean.worst._asdict()}
        higher_gets = [{"decision": value, "rows": rows} for value, rows in finding.lean.higher_gets.items()]
        record["lean"] = finding.lean._asdict() | extremes | {"higher_gets": higher_gets}
    return record


def _group_record(group: Group) -> dict[str, Any]:
    record = group._asdict()
    in_data = record.pop("in_data")
    del record["example"]
    record["twins"] = [{"value": new, "rows": rows, "in_data": in_data[new]} for new, rows in group.twins]
    return record


def subgroups_record(found: Subgroups) -> dict[str, Any]:
    """Give the parts of some subgroups their names, for the JSON file."""
    records = []
    for group in found.groups:
        records.append({"conditions": dict(group.conditions), "flipped": group.flagged, "size": group.size})
    return {"groups": records, "held": found.held, "flipped": found.flagged}
