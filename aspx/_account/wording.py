"""Words an account for someone who is no logician. The text and the page both have just these sentences.

Whatever is said of the decision, or of what would change it, is read from the account's summary.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from aspx._account import sides
from aspx._account.summary import Change, Finding, Test
from aspx._explanations import numbers
from aspx._explanations.arrows import branches, foremost
from aspx._explanations.counterfactual.results import Counterfactual
from aspx._explanations.counterfactual.wording import mismatches, scope
from aspx._variables.labels import Label
from aspx._variables.runs import Run
from aspx._wording import MOST_VALUES, Style, chance, counted, each, either, setting, shown

if TYPE_CHECKING:
    from aspx._account.account import Account

# How many of the network's numbers are listed.
_MOST_ENTRIES = 4
# How many findings a sentence names.
_MOST_NAMES = 8

# What each kind's part is called.
TITLES = {
    "pros_and_cons": "What speaks for and against it",
    "contrastive": "What would change it",
    "prime_implicants": "What is enough",
    "next_tests": "What to test next",
    "surprise": "The least expected finding",
    "sensitivity": "Which of the model's numbers it hangs on",
    "counterfactual": "The graph of influences",
}
# What the words of that graph mean.
INFLUENCES = {
    "critical": "any change to it changes what it leads to, if the other influences on that stay as they are",
    "potential": "not critical, but some change to it changes what it leads to, in this case or another",
    "undecided": "not critical, and time ran out on whether it is potential",
}


class Section(NamedTuple):
    """One titled part of an account: a sentence, a list of points under it, and any closing remarks."""

    title: str
    sentence: str
    points: Sequence[str] = ()
    remarks: Sequence[str] = ()


def headline(account: Account) -> Iterator[str]:
    """Say how probable the decision is, and what alone could change it."""
    summary = account.summary
    if account.probability is not None:
        yield " ".join(account._probability_lines())
    flipping = [finding.name for finding in summary.findings if finding.flipping]
    if flipping:
        yield f"A change to {_some(flipping)} alone could change the decision."
    elif summary.findings:
        yield f"No change to one {sides.noun(account)} alone would change the decision."
    for finding in summary.uncertain:
        if finding.flipping:
            yield f"Settling {shown(finding.name)}, which is uncertain, could change the decision."
        else:
            yield f"Settling {shown(finding.name)}, which is uncertain, would not change the decision alone."
    yield from account._caveats


def _some(names: Sequence[Label]) -> str:
    """Join the first few findings' names with "or", and count the rest."""
    rest = len(names) - _MOST_NAMES
    return either([*names[:_MOST_NAMES], f"any of {rest} others"] if rest > 1 else names)


def warning(account: Account) -> Section | None:
    """Warn of the findings that are improbable enough to be slips, if there are any."""
    surprise = account.parts.get("surprise")
    if surprise is None or not surprise.suspect:
        return None
    least = next(iter(surprise.probability))
    points = [_rarity(account, name) for name in dict.fromkeys([least, *surprise.suspect])]
    order = "The least expected finding comes first." if points[1:] else "It is the least expected finding."
    sentence = f"What is recorded for {each(surprise.suspect)} is rare enough to be a slip. {order}"
    return Section("Check the record", sentence, points)


def _least_expected(account: Account) -> Section:
    """Name the least expected finding, where none is suspect."""
    least = next(iter(account.parts["surprise"].probability))
    among = counted(len(account.summary.findings), sides.noun(account))
    remark = f"In a case with {among}, that is not rare enough to suggest a slip in the record."
    return Section(TITLES["surprise"], _rarity(account, least), remarks=[remark])


def _rarity(account: Account, name: Label) -> str:
    """Say how probable the other findings make one of them, and whether the decision turns on it."""
    finding = _by_name(account)[name]
    probability = chance(account.parts["surprise"].probability[name])
    rarity = f"Given the other findings, the probability of {sides.named(account, finding)} is {probability}."
    if finding.flipping:
        return f"{rarity} The decision turns on it: another value could change the decision."
    return f"{rarity} The decision does not turn on it: it is the same with any other value."


def _by_name(account: Account) -> dict[Label, Finding]:
    return {finding.name: finding for finding in account.summary.findings}


def sections(account: Account) -> Iterator[Section]:
    """Write the parts that follow the chart. One that is unfinished says why it is missing."""
    summary = account.summary
    parts = account.parts
    yield _advice(account)
    if "prime_implicants" in parts and summary.findings:
        yield _enough(account)
    if summary.tests:
        yield _tests(account)
    if "surprise" in parts and summary.findings and warning(account) is None:
        yield _least_expected(account)
    if "sensitivity" in parts:
        yield _entries(account)
    for kind, reason in account.unfinished.items():
        if kind != "contrastive":  # the advice speaks for that
            yield Section(TITLES[kind], f"This part is missing: {reason}.")


def _advice(account: Account) -> Section:
    """List the smallest changes that flip the decision, and the ways of settling a finding that do."""
    summary = account.summary
    changes = summary.advice.changes
    is_single = bool(changes) and len(changes[0].values) == 1
    points = _single_changes(account) if is_single else [_change(account, change) for change in changes]

    remarks = []
    held = [x.name for x in summary.findings if x.flipping and x.name in summary.frozen]
    if held:
        remarks.append(
            f"A change to {either(held)} alone could change the decision, but is left out as asked."
        )
    for finding in summary.uncertain:
        decisions = {other.value: other.decision for other in finding.flipping}
        for decision, values in _by_decision(decisions).items():
            outcome = _would_be(account, decision)
            remarks.append(f"If {shown(finding.name)} proved to be {either(values)}, {outcome}.")
    return Section(TITLES["contrastive"], " ".join(_about_the_changes(account)), points, remarks)


def _about_the_changes(account: Account) -> Iterator[str]:
    """Say what is kept fixed, how many findings must change, and how much of that is proved."""
    summary = account.summary
    advice = summary.advice
    finding = sides.noun(account)
    if not summary.findings:
        yield f"No {finding} is recorded, so there is none to change."
        return
    if summary.frozen:
        yield f"As asked, no change to {either(summary.frozen)} is considered."
        finding = f"other {finding}"
    if not advice.changes:
        if advice.complete:
            yield f"No change to the {finding}s would change the decision."
        elif "contrastive" in account.unfinished:
            yield f"This part is missing: {account.unfinished['contrastive']}."
        else:
            yield f"It would take changes to at least 2 {finding}s. Time ran out before any were found."
        return

    size = len(advice.changes[0].values)
    if not advice.smallest:
        yield f"Changes to these {size} findings would do. Time ran out on whether fewer would."
    elif size == 1:
        yield "One change is enough, and each such change is listed."
    elif advice.complete:
        yield f"It takes {size} changes together, and no fewer. Each set of {size} that would do is listed."
    else:
        others = "There are more such sets than these." if advice.more else "There may be other such sets."
        yield f"It takes {size} changes together, and no fewer. {others}"


def _by_decision(decisions: Mapping[Label, Label]) -> dict[Label, list[Label]]:
    """Group values by the decision that each leads to."""
    grouped: dict[Label, list[Label]] = {}
    for value, decision in decisions.items():
        grouped.setdefault(decision, []).append(value)
    return grouped


def _would_be(account: Account, decision: Label) -> str:
    return f"the decision would be {setting(account.target, decision)}"


def _single_changes(account: Account) -> list[str]:
    """Write a line for each finding and new decision, with the new values that give it, the nearest first."""
    by_name: dict[Label, dict[Label, Label]] = {}
    for change in account.summary.advice.changes:
        ((name, value),) = change.values.items()
        by_name.setdefault(name, {})[value] = change.decision

    points = []
    for name, decisions in by_name.items():
        for decision, values in _by_decision(decisions).items():
            points.append(f"With {_options(account, name, values)}, {_would_be(account, decision)}.")
    return points


def _options(account: Account, name: Label, values: list[Label]) -> str:
    """Write a choice of new values for one finding. For a number, each has the nearest that will do."""
    runs = _nearest_first(account, name, values)
    rest = [f"{len(runs) - MOST_VALUES} other values"] if len(runs) > MOST_VALUES + 1 else []
    named = runs[:MOST_VALUES] if rest else runs
    if numbers.own_figure(account._numbers, name) is not None:
        return " or ".join([*(numbers.change(account._numbers, name, run) for run in named), *rest])
    labels = [numbers.label(account._numbers, name, run) for run in named]
    return f"{shown(name)} = {either([*labels, *rest])}{_now(account, name)}"


def _nearest_first(account: Account, name: Label, values: list[Label]) -> list[Run]:
    """Join a finding's new values where they are neighbouring ranges, and sort those by distance."""
    runs = numbers.runs(account._numbers, name, dict.fromkeys(values))
    indices = numbers.indices(account._numbers).get(name, {})
    own = indices.get(account.findings[name])
    if own is None:
        return runs
    return sorted(runs, key=lambda run: min(abs(indices.get(x, 2 * len(indices)) - own) for x in run))


def _change(account: Account, change: Change) -> str:
    """Write new values for several findings, and the decision that follows."""
    steps = []
    for name, value in change.values.items():
        steps.append(numbers.change(account._numbers, name, (value,)) + _now(account, name))
    return f"With {each(steps)}, {_would_be(account, change.decision)}."


def _now(account: Account, name: Label) -> str:
    """Write a finding's present value as an aside. A change from a number has that in it already."""
    if numbers.own_figure(account._numbers, name) is not None:
        return ""
    return f" (now {shown(account.findings[name])})"


def _enough(account: Account) -> Section:
    """Tell which findings are enough for the decision, and what could still overturn it."""
    summary = account.summary
    title = TITLES["prime_implicants"]
    reason = summary.enough
    if reason is None:
        return Section(title, "Time ran out before any findings were proved to be enough.")

    findings = f"{sides.noun(account)}s"
    proviso = ", so long as nothing new is learnt" if summary.uncertain or account._is_partial else ""
    if reason.findings:
        stands = f"{account._decision} stands whatever the other {findings} are{proviso}"
        doubt = "Other such sets may exist." if reason.minimal else "Time ran out on whether all are needed."
        sentence = f"With the findings below, {stands}. {doubt}"
    else:
        sentence = f"Nothing is needed: {account._decision} stands whatever the {findings} are{proviso}."

    remarks = []
    unsettled = [finding.name for finding in summary.uncertain if finding.flipping]
    if unsettled:
        remarks.append(f"Settling {either(unsettled)} could still change the decision.")
    if any(test.results for test in summary.tests):
        remarks.append("A new test result could still change the decision.")
    by_name = _by_name(account)
    return Section(
        title, sentence, [sides.named(account, by_name[name]) for name in reason.findings], remarks
    )


def _tests(account: Account) -> Section:
    """List every test whose result alone could change the decision, the likeliest to do so first."""
    tests = account.summary.tests
    points = [_test(account, test) for test in tests if test.results]
    considered = f"{counted(len(tests), 'test')} considered"
    if points:
        sentence = (
            f"Of the {considered}, {len(points):,} could change the decision alone, the likeliest first."
        )
    else:
        sentence = f"Of the {considered}, none could change the decision alone."
    return Section(TITLES["next_tests"], sentence, points)


def _test(account: Account, test: Test) -> str:
    """Say how likely a test is to change the decision, and with which results."""
    ways = []
    for decision, results in _by_decision(test.results).items():
        runs = numbers.runs(account._numbers, test.name, dict.fromkeys(results))
        values = [numbers.label(account._numbers, test.name, run) for run in runs]
        ways.append(f"to {setting(account.target, decision)} if the result is {either(values)}")
    return f"{shown(test.name)}: {chance(test.flip_probability)} likely to change it, {', or '.join(ways)}"


def _entries(account: Account) -> Section:
    """Tell which numbers in the network's tables are nearest to flipping the decision."""
    title = TITLES["sensitivity"]
    # The two entries of a row of two are one number, so only the first entry of each row is listed.
    entries = account.parts["sensitivity"].entries
    first_by_row = {(entry.variable, entry.given): entry for entry in reversed(entries)}
    nearest = sorted(first_by_row.values(), key=lambda entry: entry.log_odds)
    if not nearest:
        return Section(title, "No one number in the model could change the decision alone.")
    sentence = (
        "These rates are built into the model, and are not probabilities for this case. "
        "Of all its rates, they are the nearest to changing the decision."
    )
    return Section(title, sentence, [str(entry) for entry in nearest[:_MOST_ENTRIES]])


class Influences(NamedTuple):
    """The paper's `graph`, unless it is empty, with the `kinds` of arrow in it and some `remarks`."""

    graph: Counterfactual | None
    kinds: list[str]
    remarks: list[str]


def influences(account: Account, everything: bool = False) -> Influences | None:
    """Take the paper's graph without its own word on flips and probabilities, which is the summary's."""
    found = account.parts.get("counterfactual")
    if found is None:
        return None
    graph = replace(found, flips=(), probability=None, _numbers=account._numbers)
    arrows, left_out = foremost(graph, everything)
    drawn = {arrow.source for arrow in arrows}
    flipping = {finding.name for finding in account.summary.findings if finding.flipping}

    remarks = []
    if not arrows:
        remarks.append(
            "The graph is empty: nothing that is linked directly to the decision could change it, "
            "while all else that is so linked stays as it is."
        )
    elif not drawn.issuperset(account.findings):
        remarks.append("A finding that is not in this graph may still speak for the decision, or against it.")
    remarks += mismatches(graph, among=drawn | flipping)
    if drawn.intersection(graph.inferred):
        remarks.append("What is inferred is the model's own best guess. It is not a finding, or a cause.")
    if any((arrow.depth or 0) > 1 for arrow in arrows):
        remarks.append("A number with an influence is how many findings must change before it shows.")
    if left_out:
        remarks.append(left_out)
    remarks += scope(graph)
    kinds = [kind for kind in INFLUENCES if any(arrow.kind == kind for arrow in arrows)]
    return Influences(graph if arrows else None, kinds, remarks)


def lines(account: Account, style: Style) -> Iterator[str]:
    """Write the account as plain text."""
    if account.title:
        yield shown(account.title)
    yield f"The decision is {account._decision}."
    yield from headline(account)
    for section in filter(None, [warning(account), *map(_as_section, sides.groups(account))]):
        yield from _section_lines(section)
    for section in sections(account):
        yield from _section_lines(section)

    found = influences(account, everything=style.most is None)
    if found is not None:
        yield ""
        yield TITLES["counterfactual"]
        twigs = [] if found.graph is None else branches(found.graph, style)
        drawing = ["".join(twig) + text for twig, text in twigs]
        key = [f"{kind.capitalize()}: {INFLUENCES[kind]}." for kind in found.kinds]
        for line in (*drawing, *key, *found.remarks):
            yield f"  {line}"
    yield ""
    for name, text in account.about.items():
        yield f"{name}: {shown(text)}"


def _as_section(group: sides.Group) -> Section:
    """Turn a group of the chart into a list."""
    points = [f"{row.finding}: {'; '.join(outcome.text for outcome in row.outcomes)}" for row in group.rows]
    return Section(group.title, group.sentence, points, [group.rest] if group.rest else [])


def _section_lines(section: Section) -> Iterator[str]:
    yield ""
    yield section.title
    yield f"  {section.sentence}"
    for point in section.points:
        yield f"  - {point}"
    for remark in section.remarks:
        yield f"  {remark}"
