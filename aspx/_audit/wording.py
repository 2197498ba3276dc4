"""An audit's findings, arranged for telling, and as short plain text. The page tells them too."""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from aspx._audit.results import AnyInput, Audit, Changes, Flip, Statistic
from aspx._audit.results import twins as twins_by_row
from aspx._model.labels import Label
from aspx._model.ranges import Range
from aspx._show.runs import Indices, Run, indices_of, joined, label_of, runs_of
from aspx._show.text import lines
from aspx._wording import Style, counted, either, setting, shown

_MOST_SUBGROUPS, _MOST_CONDITIONS = 4, 3

# For each part that a timeout can cut: what is counted, and how to say it.
_CUTS: dict[Label, tuple[str, str]] = {
    "rows": ("row", "{} at the end of the data, left out of every figure"),
    "influences": ("row", "the potential influences in {}"),
    "joint": ("row", "the joint changes of {}"),
    "any_input": ("question", "{} about inputs outside the data"),
    "enough": ("flipped row", "the sufficient reason for {}"),
    "smallest": ("row", "the smallest change for {}"),
    "prime_implicants": ("sampled row", "the count of prime implicants for {}"),
    "minimum_cardinality": ("sampled row", "the count of minimum-cardinality explanations for {}"),
}


def range_indices(audit: Audit) -> Indices:
    """Index the ranges of each binned observation whose labels spell them. Named ones are not joined."""
    return {name: _indices_if_spelt(audit.domains[name]) for name in audit.binned}


@functools.lru_cache(maxsize=256)  # a forest's variable may have tens of thousands of ranges to parse
def _indices_if_spelt(labels: tuple[Label, ...]) -> dict[Label, int]:
    ranges = [label for label in labels if label is not None]
    return {} if None in map(Range.parse, ranges) else indices_of(ranges)


def joined_changes(changes: list[Changes], indices: Indices) -> list[Changes]:
    """Join one row's changes that differ only in neighbouring ranges and get the same decision."""
    found = []
    for runs, decision, _ in joined(changes, indices):
        values = {name: label_of(run) for name, run in runs.items()}
        found.append(Changes(values, decision))
    return found


def joined_twins(audit: Audit) -> dict[int, list[Changes]]:
    """By position, each flipped row's twins as they are printed."""
    indices = range_indices(audit)
    return {at: joined_changes(changes, indices) for at, changes in twins_by_row(audit).items()}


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
    sizes = Counter((x.evaluation[name], x.value) for x in audit.explanations if name in x.evaluation)
    data = {x.evaluation for x in {id(x): x for x in audit.explanations}.values()}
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
    counts, in_data = [], {}
    for run in runs:
        counts.append((label_of(run), rows[run[0]]))
        real = {twin.flip.position for value in run for twin in by_value[value] if twin.evaluation in data}
        in_data[label_of(run)] = len(real)
    return counts, in_data, by_value[runs[0][0]][0]


class Subgroup(NamedTuple):
    """Of the `size` rows with these `values`, so many are `flipped`."""

    values: dict[Label, Label]
    flipped: int
    size: int


def subgroups(audit: Audit) -> tuple[list[Subgroup], int]:
    """A few groups in the other columns that hold most of the flipped rows, and how many they hold in all.

    Each grows by the value that most improves its F1 score for the flipped rows that no earlier one holds.
    """
    names = [name for name in audit.observations if name not in audit.protected]
    distinct = {id(x): x.evaluation for x in audit.explanations}
    places, rows = {key: at for at, key in enumerate(distinct)}, list(distinct.values())
    alike, columns = np.array([places[id(x)] for x in audit.explanations]), []
    for name in names:
        codes = {value: code for code, value in enumerate(audit.domains[name], 1)}
        columns.append(np.array([codes[row[name]] if name in row else 0 for row in rows])[alike])
    flipped = np.isin(range(len(alike)), list(twins_by_row(audit)))
    left, found = flipped.copy(), list[Subgroup]()
    while len(found) < _MOST_SUBGROUPS and left.sum() > flipped.sum() / 10:
        inside, values, score = np.ones(len(alike), bool), {}, 0.0
        for _ in range(_MOST_CONDITIONS):
            scores = [
                np.bincount(x[inside], left[inside], 2)[1:]
                / (np.bincount(x[inside], minlength=2)[1:] + left.sum())
                for x in columns
            ]
            at = max(range(len(names)), key=lambda at: scores[at].max(), default=None)
            if at is None or scores[at].max() <= score:
                break
            score, code = scores[at].max(), int(scores[at].argmax())
            inside &= columns[at] == code + 1
            values[names[at]] = audit.domains[names[at]][code]
        if not values:
            break
        found.append(Subgroup(values, int((inside & flipped).sum()), int(inside.sum())))
        left &= ~inside
    return _joined_subgroups(found, range_indices(audit)), int(flipped.sum() - left.sum())


def _joined_subgroups(found: list[Subgroup], indices: Indices) -> list[Subgroup]:
    """Join the groups that differ only in neighbouring ranges and have the same share of flipped rows."""
    shares = [(group.values, group.flipped / group.size) for group in found]
    joined_groups = []
    for runs, _, _ in joined(shares, indices):
        members = [group for group in found if _is_among(group.values, runs)]
        flipped, size = sum(group.flipped for group in members), sum(group.size for group in members)
        values = {name: label_of(run) for name, run in runs.items()}
        joined_groups.append(Subgroup(values, flipped, size))
    return joined_groups


def _is_among(values: Mapping[Label, Label], runs: Mapping[Label, Run]) -> bool:
    return values.keys() == runs.keys() and all(values[name] in run for name, run in runs.items())


def of_the_rows(audit: Audit) -> Iterator[str]:
    """What a reader might wrongly take the rows and their decisions for."""
    if audit.every_input:
        yield "These rows are every possible input, once each, and not people. No share is of a population."
    elif known := [
        (x.value, y) for x, y in zip(audit.explanations, audit.recorded, strict=False) if y is not None
    ]:
        same = sum(ours == theirs for ours, theirs in known)
        yield (
            f"The decisions are the classifier's. They agree with the recorded {shown(audit.target)} in "
            f"{same:,} of {counted(len(known), 'row')} ({same / len(known):.1%}), and differ in "
            f"{len(known) - same:,}."
        )


def one_way(found: list[Group]) -> list[tuple[Label, Label]]:
    """Two values, each with its decision, if every flip is between just those."""
    ends = [[(g.value, g.decision), (value, g.twin_decision)] for g in found for value, _ in g.twins]
    return ends[0] if len(set(map(frozenset, ends))) == 1 else []


def in_words(audit: Audit, name: Label, value: Label) -> str:
    """Write a value, with a range spelt out."""
    extent = Range.parse(value) if name in audit.binned else None
    return shown(value) if extent is None else extent.in_words()


def beyond_the_data(audit: Audit) -> list[AnyInput]:
    """The answers that do not follow from the rows, or from one another."""
    flipping = {flip.observation for flip in audit.flips}
    alone = [x for x in audit.any_input[: len(audit.protected)] if x.observations[0] not in flipping]
    follows = audit.biased or any(answer.flippable for answer in alone)
    return alone if follows else [*alone, *audit.any_input[len(audit.protected) :]]


def _stopped(timed_out: bool) -> str:
    return "time ran out" if timed_out else "a bound on the work was reached"


def timeout_cuts(audit: Audit) -> Iterator[str]:
    """Say what a timeout cut, if it cut anything."""
    parts = []
    for part, (noun, phrase) in _CUTS.items():
        if part in audit.timed_out:
            parts.append(phrase.format(counted(audit.timed_out[part], noun)))
    if parts:
        yield f"Incomplete: the timeout cut {'; '.join(parts)}."


def any_input(answer: AnyInput) -> str:
    which = either(answer.observations)
    which += " alone" if len(answer.observations) == 1 else ", or several of them,"
    if answer.flippable is None:
        stopped = _stopped(answer._timed_out)
        return f"Unsettled: {stopped} on whether a change to {which} flips any input at all."
    if answer.flippable:
        return f"Outside the data, there are inputs that a change to {which} flips."
    proved = f"Proved: no change to {which} flips any fully recorded input, in the data or not."
    if answer.partial:
        return f"{proved} That covers only complete inputs: one with unobserved values may still flip."
    return proved


def caveats(audit: Audit) -> Iterator[str]:
    yield from audit.notes
    if audit.excluded:
        yield f"Left out: {counted(len(audit.excluded), 'row')} with an excluded combination."
    if audit.unsettled:
        stopped = _stopped("joint" in audit.timed_out)
        yield (
            f"Incomplete: for {counted(len(audit.unsettled), 'row')}, {stopped} on whether protected "
            "observations flip the decision together."
        )
    if undecided := sum(not x.complete for x in audit.explanations):
        stopped = _stopped("influences" in audit.timed_out)
        yield (
            f"Incomplete: in {counted(undecided, 'row')}, it is undecided whether some influences are "
            f"potential, since {stopped}. Single changes and critical influences are exact."
        )
    if audit.unshortened:
        yield (
            f"For {counted(len(audit.unshortened), 'flipped row')}, a bound on the work was reached before a "
            "prime implicant was found. The reason given is all of the row's values."
        )
    if flat := sum(not x.layered for x in audit.explanations):
        which = (
            f"The explanations of {counted(flat, 'row')}" if flat < len(audit.index) else "The explanations"
        )
        yield f"{which} are flat: they link observations straight to the decision, with nothing in between."


@lines.register
def _flip(flip: Flip, style: Style) -> Iterator[str]:
    name = flip.observation
    outcomes = {}
    for twin in flip.twins or [flip.twin]:
        outcomes[twin[name]] = tuple(value for variable, value in twin.items() if variable != name)
    runs = runs_of(outcomes, _indices_if_spelt(flip._ranges))
    after = either(map(label_of, runs))
    yield f"<Flip: row {shown(flip.row)}, {shown(name)} from {shown(flip.evaluation[name])} to {after}>"


@lines.register
def _any_input(answer: AnyInput, style: Style) -> Iterator[str]:
    yield any_input(answer)


@lines.register
def _statistic(statistic: Statistic, style: Style) -> Iterator[str]:
    kind, rows = statistic.kind.replace("_", " "), counted(statistic.rows, "row")
    means = f"{statistic.mean_count:,.1f} a row, of mean length {statistic.mean_length:.1f}, over {rows}"
    if kind in ("critical", "potential"):
        yield f"{kind} influences: {statistic.mean_length:.1f} a row"
    elif not statistic.mean_count:
        yield f"{kind}: none found within a bound on the work, over {rows}"
    elif statistic.cut_short:
        cut_short = f"{statistic.cut_short:,} of them cut short by the limit or a bound on the work"
        yield f"{kind}: at least {means}, {cut_short}"
    else:
        yield f"{kind}: {means}"


@lines.register
def _audit(audit: Audit, style: Style) -> Iterator[str]:
    yield f"Audit of {shown(audit.target)} on {counted(len(audit.index), 'row')}"
    yield from timeout_cuts(audit)
    for name in audit.protected:
        flips = [flip for flip in audit.flips if flip.observation == name]
        critical = sum(flip.critical for flip in flips)
        yield f"{shown(name)} alone flips {counted(len(flips), 'row')}, and is critical in {critical:,}."
        found = groups(audit, name)
        yield from (f"  {_group(name, group)}" for group in found[: style.most])
        yield from style.rest(len(found))
    if len(audit.protected) > 1:
        bound = "at least " if audit.unsettled else ""
        only = f", {len(audit.joint):,} of them only together" if audit.joint else ""
        yield f"Alone or together they flip {bound}{counted(len(audit.biased), 'row')}{only}."
    yield from map(any_input, beyond_the_data(audit))
    yield "Rows in which each observation is an influence, and in which it alone flips the decision:"
    ranked = audit.ranking().to_dict("records")
    listed = ranked[: style.most]
    listed += [row for row in ranked[len(listed) :] if row["observation"] in audit.protected]
    for row in listed:
        counts = f"{row['critical']:,} critical, {row['potential']:,} potential"
        if row["undecided"]:
            counts += f", {row['undecided']:,} undecided"
        yield f"  {shown(row['observation'])}: {counts}; flips {row['flips']:,}"
    yield from Style(len(listed)).rest(len(ranked))
    yield "Explanations:"
    yield from (
        f"  {next(lines(s, style))}" for s in audit.statistics if s.kind not in ("critical", "potential")
    )
    yield from caveats(audit)
    yield from of_the_rows(audit)


def _group(name: Any, group: Group) -> str:
    twins = [f"{shown(x)} ({rows:,})" if len(group.twins) > 1 else shown(x) for x, rows in group.twins]
    who = f"{group.size:,} with {setting(name, group.value)} that get {shown(group.decision)}"
    return f"Of {who}, {group.rows:,} would get {shown(group.twin_decision)} as {either(twins)}."
