"""An audit's findings in words: the sentences that the report shares, and then each result's plain text."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from aspx._audit.findings import Extreme, Finding, Lean, findings
from aspx._audit.groups import Group
from aspx._audit.ranges import in_words, indices_if_spelt
from aspx._audit.results import AnyInput, Audit, Flip, Statistic
from aspx._variables.labels import Label, number_or_flag
from aspx._variables.runs import label_of, runs_of
from aspx._wording import Style, counted, each, either, listed, shown

# A sentence names this many values that are tied.
_MOST_TIED = 3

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


class Value(NamedTuple):
    """A variable's value within a sentence. The page marks it, and spells out a range."""

    name: Label
    label: Label


Sentence: TypeAlias = list[str | Value]


def naming(audit: Audit, name: Label) -> str:
    """Give what goes before a variable's value in a sentence, as in "male = 1" or "age over 50".

    A number, a boolean or a range says nothing without its name. A word does, and so gets nothing.
    """
    labels = audit.domains.get(name, ())
    if name in audit.binned and indices_if_spelt(labels):
        return f"{shown(name)} "
    if any(number_or_flag(label) is not None for label in labels):
        return f"{shown(name)} = "
    return ""


def before_twins(audit: Audit, finding: Finding) -> str:
    """Give the words that lead to a group's new values: "as" for words, and otherwise as in "with male ="."""
    if finding.banded:
        return "with"
    name = naming(audit, finding.observation)
    return f"with {name}".rstrip() if name else "as"


def _decision(audit: Audit, label: Label) -> str:
    return naming(audit, audit.target) + in_words(audit, audit.target, label)


def direction(audit: Audit, finding: Finding) -> Iterator[Sentence]:
    """Say whom a protected observation favours, if anything can be said of all its flips together."""
    name = finding.observation
    if finding.lean is not None:
        yield from _lean_sentences(audit, finding, finding.lean)
    elif finding.one_way and finding.rows > 1:
        (value, decision), (other_value, other_decision) = finding.one_way
        named = naming(audit, name)
        one: Sentence = [named, Value(name, value), " gets ", Value(audit.target, decision)]
        other: Sentence = [named, Value(name, other_value), " gets ", Value(audit.target, other_decision)]
        yield ["In every one of these flips, ", *one, " and ", *other, "."]


def _lean_sentences(audit: Audit, finding: Finding, lean: Lean) -> Iterator[Sentence]:
    name = shown(finding.observation)
    higher = f"A higher {name} favours "
    if list(lean.higher_gets.values()) == [finding.rows]:
        where = "this row" if finding.rows == 1 else "every one of these rows"
        yield [higher, Value(audit.target, lean.decision), f" in {where}."]
        return

    parts: list[Sentence] = []
    for decision, rows in lean.higher_gets.items():
        parts.append([Value(audit.target, decision), f" in {rows:,}{'' if parts else ' of these rows'}"])
    if parts:
        yield [higher, *_listed(parts, "and"), "."]
    if lean.mixed and len(audit.classes) == 2:
        yield [f"It goes both ways in {counted(lean.mixed, 'row')}."]
    elif lean.mixed:
        yield [f"In {counted(lean.mixed, 'row')}, what it favours depends on how far it changes."]
    if lean.blank:
        yield [f"It is missing in {counted(lean.blank, 'flipped row')}."]
    if lean.best.rows > lean.worst.rows:
        # Under exclusions, which come with a note, some rows cannot take some values.
        proviso = " as far as it can" if finding.unrecorded or audit.notes else ""
        yield [
            f"If every row had the same {name}{proviso}, the most would get ",
            Value(audit.target, lean.decision),
            f" with {name} ",
            *_extreme_values(finding.observation, lean.best),
            f" ({counted(lean.best.rows, 'row')}), and the fewest with {name} ",
            *_extreme_values(finding.observation, lean.worst),
            f" ({lean.worst.rows:,}).",
        ]


def _extreme_values(name: Label, extreme: Extreme) -> Sentence:
    parts: list[Sentence] = [[Value(name, label)] for label in extreme.values[:_MOST_TIED]]
    if len(extreme.values) > _MOST_TIED:
        parts.append([counted(len(extreme.values) - _MOST_TIED, "other value")])
    return _listed(parts, "or")


def _listed(parts: list[Sentence], conjunction: str) -> Sentence:
    """Join parts of a sentence as in "a, b or c"."""
    found = list(parts[0])
    for number, part in enumerate(parts[1:], start=2):
        found.append(f" {conjunction} " if number == len(parts) else ", ")
        found += part
    return found


def of_the_rows(audit: Audit) -> Iterator[str]:
    """Say what the rows and their decisions are, where a reader might take them for something else."""
    if audit.every_input:
        yield "These rows are every possible input, once each, and not people. No share is of a population."
        return
    if audit.recorded:
        yield from _agreement(audit)


def _agreement(audit: Audit) -> Iterator[str]:
    """Say how often the classifier gives the recorded decision, and how often a constant decision would."""
    known = Counter[Label]()
    same = 0
    for explanation, recorded in zip(audit.explanations, audit.recorded, strict=False):
        if recorded is not None:
            known[recorded] += 1
            same += explanation.value == recorded
    target = shown(audit.target)
    if not known:
        yield (
            f"Agreement with the recorded {target} is not reported, since that column has none of the "
            f"classifier's classes: {listed(audit.classes)}. Rewrite the column in those, and audit again."
        )
        return

    rows = known.total()
    yield (
        f"The decisions are the classifier's. They agree with the recorded {target} in "
        f"{same:,} of {counted(rows, 'row')} ({same / rows:.1%}), and differ in {rows - same:,}."
    )
    ((commonest, most),) = known.most_common(1)
    yield f"Always deciding {_decision(audit, commonest)} would agree in {most:,} ({most / rows:.1%})."
    if rows < len(audit.index):
        others = counted(len(audit.index) - rows, "row")
        yield f"That leaves out {others} whose {target} is blank, or is none of the classifier's classes."


def beyond_the_data(audit: Audit) -> list[AnyInput]:
    """Choose the answers about any input that do not follow from the rows, or from one another."""
    for_each = audit.any_input[: len(audit.protected)]
    for_all_together = audit.any_input[len(audit.protected) :]
    flipping = {flip.observation for flip in audit.flips}
    news = [answer for answer in for_each if answer.observations[0] not in flipping]
    if audit.biased or any(answer.flippable for answer in news):
        return news
    return [*news, *for_all_together]


def part_of(group: Group, rows: int) -> str:
    """Say how many of a group's flipped rows one new value flips, so that nobody adds such counts up."""
    if len(group.twins) == 1 or group.rows == 1:
        return ""
    if rows < group.rows:
        return f"({rows:,} of those {group.rows:,})"
    return "(both)" if rows == 2 else f"(all {rows:,})"


def flipped_together(audit: Audit) -> str:
    """Say how many rows the protected observations flip in all."""
    bound = "at least " if audit.unsettled else ""
    rows = counted(len(audit.biased), "row")
    return f"Changing {either(audit.protected)}, alone or together, flips {bound}{rows}."


def how_it_adds_up(audit: Audit) -> str:
    """Show how that total comes from each protected observation's own count, unless it is 0."""
    if not audit.biased:
        return ""
    alone = Counter(flip.observation for flip in audit.flips)
    names = sorted(audit.protected, key=lambda name: -alone[name])
    terms = [f"{alone[name]:,} for {shown(name)}" for name in names]
    is_pair = len(names) == 2
    if audit.joint_twins:
        terms.append(f"{len(audit.joint_twins):,} only when {'both' if is_pair else 'several'} change")
    repeats = len(audit.flips) - len({flip.position for flip in audit.flips})
    if not repeats:
        return f"That is {each(terms)}."
    if is_pair:
        return f"That is {each(terms)}, less {repeats:,} counted twice, under both {each(names)}."
    return f"That is {each(terms)}, less {counted(repeats, 'repeat')} of rows counted under more than one."


def _why_stopped(timed_out: bool) -> str:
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
    """Say whether a change to the answer's observations flips any input at all."""
    which = either(answer.observations)
    which += " alone" if len(answer.observations) == 1 else ", or several of them,"
    if answer.flippable is None:
        stopped = _why_stopped(answer._timed_out)
        return f"Unsettled: {stopped} on whether a change to {which} flips any input at all."
    if answer.flippable:
        return f"Outside the data, there are inputs that a change to {which} flips."
    proved = f"Proved: no change to {which} flips any fully recorded input, in the data or not."
    if answer.partial:
        return f"{proved} That covers only complete inputs: one with unobserved values may still flip."
    return proved


def caveats(audit: Audit) -> Iterator[str]:
    """Say what the audit holds for, and what it left out or left open."""
    yield from audit.notes
    if audit.excluded:
        yield f"Left out: {counted(len(audit.excluded), 'row')} with an excluded combination."
    if audit.unsettled:
        stopped = _why_stopped("joint" in audit.timed_out)
        yield (
            f"Incomplete: for {counted(len(audit.unsettled), 'row')}, {stopped} on whether changes to "
            f"{each(audit.protected)} flip the decision together."
        )
    undecided = sum(not explanation.complete for explanation in audit.explanations)
    if undecided:
        stopped = _why_stopped("influences" in audit.timed_out)
        yield (
            f"Incomplete: in {counted(undecided, 'row')}, it is undecided whether some influences are "
            f"potential, since {stopped}. Single changes and critical influences are exact."
        )
    if audit.unshortened:
        yield (
            f"For {counted(len(audit.unshortened), 'flipped row')}, a bound on the work was reached before a "
            "prime implicant was found. The reason given is all of the row's values."
        )
    flat = sum(not explanation.layered for explanation in audit.explanations)
    if flat:
        which = "The explanations"
        if flat < len(audit.index):
            which += f" of {counted(flat, 'row')}"
        yield f"{which} are flat: they link observations straight to the decision, with nothing in between."


# Each result's plain text.


def flip_lines(flip: Flip, style: Style) -> Iterator[str]:
    name = flip.observation
    # Neighbouring ranges are joined if their twins agree on everything else.
    outcomes = {}
    for twin in flip.twins:
        outcomes[twin[name]] = tuple(value for variable, value in twin.items() if variable != name)
    runs = runs_of(outcomes, indices_if_spelt(flip._ranges))
    after = either(map(label_of, runs))
    yield f"<Flip: row {shown(flip.row)}, {shown(name)} from {shown(flip.evaluation[name])} to {after}>"


def any_input_lines(answer: AnyInput, style: Style) -> Iterator[str]:
    yield any_input(answer)


def statistic_lines(statistic: Statistic, style: Style) -> Iterator[str]:
    yield _statistic_sentence(statistic)


def _statistic_sentence(statistic: Statistic) -> str:
    kind = statistic.kind.replace("_", " ")
    if kind in ("critical", "potential"):
        return f"{kind} influences: {statistic.mean_length:.1f} a row"
    rows = counted(statistic.rows, "row")
    if not statistic.mean_count:
        return f"{kind}: none found within a bound on the work, over {rows}"
    means = f"{statistic.mean_count:,.1f} a row, of mean length {statistic.mean_length:.1f}, over {rows}"
    if statistic.cut_short:
        cut_short = f"{statistic.cut_short:,} of them cut short by the limit or a bound on the work"
        return f"{kind}: at least {means}, {cut_short}"
    return f"{kind}: {means}"


def audit_lines(audit: Audit, style: Style) -> Iterator[str]:
    yield f"Audit of {shown(audit.target)} on {counted(len(audit.index), 'row')}"
    yield from timeout_cuts(audit)
    for finding in findings(audit):
        yield from _flipped_alone(audit, finding, style)
    if len(audit.protected) > 1:
        yield f"{flipped_together(audit)} {how_it_adds_up(audit)}".rstrip()
    for answer in beyond_the_data(audit):
        yield any_input(answer)
    yield from _ranking_lines(audit, style)
    yield "Explanations:"
    for statistic in audit.statistics:
        if statistic.kind not in ("critical", "potential"):
            yield f"  {_statistic_sentence(statistic)}"
    yield from caveats(audit)
    yield from of_the_rows(audit)


def _flipped_alone(audit: Audit, finding: Finding, style: Style) -> Iterator[str]:
    """Say how many rows one protected observation flips and which way, and list their largest groups."""
    rows = counted(finding.rows, "row")
    yield f"{shown(finding.observation)} alone flips {rows}, and is critical in {finding.critical:,}."
    for sentence in direction(audit, finding):
        yield "  " + "".join(_as_text(audit, part) for part in sentence)
    for group in finding.groups[: style.most]:
        yield f"  {_group_sentence(audit, finding, group)}"
    yield from style.rest(len(finding.groups))


def _as_text(audit: Audit, part: str | Value) -> str:
    if isinstance(part, str):
        return part
    if part.name == audit.target:
        return _decision(audit, part.label)
    return in_words(audit, part.name, part.label)


def _group_sentence(audit: Audit, finding: Finding, group: Group) -> str:
    name = finding.observation
    named = naming(audit, name) or f"{shown(name)} = "
    who = f"with {named}{in_words(audit, name, group.value)} that get {_decision(audit, group.decision)}"
    new_values = []
    for value, rows in group.twins:
        new_values.append(f"{in_words(audit, name, value)} {part_of(group, rows)}".rstrip())
    how = f"{before_twins(audit, finding)} {either(new_values)}"
    return f"Of {group.size:,} {who}, {group.rows:,} would get {_decision(audit, group.twin_decision)} {how}."


def _ranking_lines(audit: Audit, style: Style) -> Iterator[str]:
    """List the observations at the top of the ranking, and any protected ones further down."""
    yield "Rows in which each observation is an influence, and in which it alone flips the decision:"
    ranked = audit.ranking().to_dict("records")
    top = ranked[: style.most]
    lower_protected = [record for record in ranked[len(top) :] if record["observation"] in audit.protected]
    chosen = top + lower_protected
    for record in chosen:
        counts = f"{record['critical']:,} critical, {record['potential']:,} potential"
        if record["undecided"]:
            counts += f", {record['undecided']:,} undecided"
        yield f"  {shown(record['observation'])}: {counts}; flips {record['flips']:,}"
    yield from Style(len(chosen)).rest(len(ranked))
