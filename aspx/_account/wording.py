"""Words an account for someone who is no logician. The text and the page both have just these sentences.

Whatever is said of the decision, or of what would change it, is read from the account's summary.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from aspx._account import sides, values
from aspx._account.summary import Change, Finding, Test
from aspx._diagnostics.sensitivity import Entry
from aspx._explanations import numbers
from aspx._explanations.arrows import branches, foremost
from aspx._explanations.counterfactual.results import Counterfactual
from aspx._explanations.counterfactual.wording import mismatches, scope
from aspx._explanations.results import Frozen
from aspx._model.instances import Numbers
from aspx._variables.labels import Label
from aspx._wording import Style, chance, counted, each, either, exact_chance, setting, shown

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
    "sensitivity": "Which of the model's numbers it hangs on (for the model's maintainer)",
    "counterfactual": "The graph of influences (for the model's maintainer)",
}
_ABOUT_THE_GRAPH = (
    'This graph uses "critical" as a narrow technical term, which does not mean "important". '
    "It does not show whether a finding speaks for the decision or against it."
)
# What the words of that graph mean: if the findings lead straight to the decision, and if there are steps.
_UNDECIDED = "not critical, and time ran out on whether it is potential"
_KEY = {
    "critical": "every other possible value of this finding would change the decision",
    "potential": (
        "not critical, but some other value would change the decision, "
        "either in this case or if the other findings were different"
    ),
    "undecided": _UNDECIDED,
}
_KEY_WITH_STEPS = {
    "critical": (
        "every other possible value would change the next step, "
        "if all else that feeds into that step stayed the same"
    ),
    "potential": (
        "not critical, but some other value would change the next step, "
        "either in this case or if the findings were different"
    ),
    "undecided": _UNDECIDED,
}


class Section(NamedTuple):
    """One titled part of an account: a sentence, a list of points under it, and any closing remarks."""

    title: str
    sentence: str
    points: Sequence[str] = ()
    remarks: Sequence[str] = ()


def likelier(account: Account) -> str | None:
    """Say why a likelier value is not the decision, where a threshold has that effect."""
    if account.threshold is None:
        return None
    probabilities = account._probabilities
    likeliest = max(probabilities, key=probabilities.__getitem__)
    if probabilities[likeliest] <= probabilities[account.value]:
        return None
    level = exact_chance(account._level)
    if account.summary.subject == account.value:
        return f"{shown(likeliest)} is likelier, but {shown(account.value)} needs only {level}"
    if likeliest != account.summary.subject:  # it is ahead by so little that the classifier sees a tie
        return None
    side = "is below" if probabilities[likeliest] < account._level else "counts as below"
    return f"{shown(likeliest)} is likelier, but {side} the {level} needed"


def headline(account: Account) -> Iterator[str]:
    """Say how probable the decision is, and what alone could change it."""
    summary = account.summary
    if account.probability is not None:
        yield " ".join(account._probability_lines())
    flipping = [finding.name for finding in summary.findings if finding.flipping]
    if flipping:
        yield f"A change to {_some(flipping)} alone could change the decision."
    elif summary.findings:
        yield _no_single_change(account)
    for finding in summary.uncertain:
        if finding.flipping:
            yield f"Settling {shown(finding.name)}, which is uncertain, could change the decision."
        else:
            yield f"Settling {shown(finding.name)}, which is uncertain, would not change the decision alone."
    yield from account._caveats


def _no_single_change(account: Account) -> str:
    """Say that no one finding can change the decision, and whether several can, if that is known."""
    summary = account.summary
    finding = sides.noun(account)
    reason = summary.enough
    none_alone = f"No change to one {finding} alone would change the decision"
    if summary.advice.changes or (reason is not None and reason.minimal and reason.findings):
        return f"{none_alone}, but changes to several together could."
    if (reason is not None and not reason.findings) or (summary.advice.complete and not summary.frozen):
        return _no_change(finding)
    return f"{none_alone}."


def _no_change(finding: str) -> str:
    return f"No change to the {finding}s, alone or together, would change the decision."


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
    rarity = (
        f"Given the other findings, the probability of {values.as_range(account, name)} is {probability}."
    )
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
    by_degrees = [x.name for x in summary.findings if sides.flips_by_degrees(account, x)]
    listed = [name for name in by_degrees if name not in summary.frozen]
    if listed:
        remarks.append(
            f"For {each(listed)}, an earlier section gives the value that moves the probability most. "
            "This list starts from the nearest value that changes the decision."
        )
    held = [x.name for x in summary.findings if x.flipping and x.name in summary.frozen]
    if held:
        remarks.append(f"As shown earlier, a change to {either(held)} alone could change the decision.")
    for finding in summary.uncertain:
        decisions = {other.value: other.decision for other in finding.flipping}
        for decision, labels in _by_decision(decisions).items():
            words = [values.in_words(account, finding.name, label) for label in labels]
            proved = values.any_of(account, finding.name, words)
            remarks.append(f"If {shown(finding.name)} proved to be {proved}, {_would_be(account, decision)}.")
    return Section(TITLES["contrastive"], " ".join(_about_the_changes(account)), points, remarks)


def _about_the_frozen(account: Account) -> str:
    """Say that the frozen findings still go into the decision. "Use" is said only where the page shows it."""
    frozen = account.summary.frozen
    by_name = _by_name(account)
    are_used = all(any(x.flips or x.loss for x in by_name[name].alternatives) for name in frozen)
    model = f"The model {'does use' if are_used else 'is still given'} {each(frozen)}."
    if len(frozen) == 1:
        return f"{model} As asked, it is just not offered here as something to change."
    return f"{model} As asked, they are just not offered here as things to change."


def _about_the_changes(account: Account) -> Iterator[str]:
    """Say what is kept fixed, how many findings must change, and how much of that is proved."""
    summary = account.summary
    advice = summary.advice
    finding = sides.noun(account)
    if not summary.findings:
        yield f"No {finding} is recorded, so there is none to change."
        return
    if summary.frozen:
        yield _about_the_frozen(account)
        finding = f"other {finding}"
    if not advice.changes:
        if advice.complete:
            yield _no_change(finding)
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
        runs = numbers.runs(account._numbers, name, decisions)
        runs.sort(key=functools.partial(values.distance, account, name))
        for decision in dict.fromkeys(decisions[run[0]] for run in runs):
            its_runs = [run for run in runs if decisions[run[0]] == decision]
            points.append(f"With {values.change(account, name, its_runs)}, {_would_be(account, decision)}.")
    return points


def _change(account: Account, change: Change) -> str:
    """Write new values for several findings, and the decision that follows."""
    steps = [values.change(account, name, [(value,)]) for name, value in change.values.items()]
    return f"With {each(steps)}, {_would_be(account, change.decision)}."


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
        doubt = "A different choice of findings might be enough too."
        if not reason.minimal:
            doubt = "Time ran out on whether all are needed."
        sentence = f"With the findings below, {stands}. {doubt}"
    else:
        sentence = f"No other values of these {findings} would change the decision{proviso}."
        if account.threshold is not None:
            way = "down below" if summary.subject == account.value else "up to"
            level = f"the {exact_chance(account._level)} needed"
            sentence += f" None would bring the probability of {shown(summary.subject)} {way} {level}."

    remarks = []
    unsettled = [finding.name for finding in summary.uncertain if finding.flipping]
    if unsettled:
        remarks.append(f"Settling {either(unsettled)} could still change the decision.")
    if any(test.results for test in summary.tests):
        remarks.append("A new test result could still change the decision.")
    return Section(title, sentence, [values.named(account, name) for name in reason.findings], remarks)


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
        words = [values.of_run(account, test.name, run) for run in runs]
        result = values.any_of(account, test.name, words)
        ways.append(f"{setting(account.target, decision)} if the result is {result}")
    likelihood = f"{chance(test.flip_probability)} likely to change the decision"
    return f"{shown(test.name)}: {likelihood}. It would be {'; or '.join(ways)}."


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
    return Section(title, sentence, [_entry(account, entry) for entry in nearest[:_MOST_ENTRIES]])


def _entry(account: Account, entry: Entry) -> str:
    """Write one of the network's numbers, with ranges in words."""
    given = Frozen((name, values.in_words(account, name, value)) for name, value in entry.given.items())
    return str(replace(entry, value=values.in_words(account, entry.variable, entry.value), given=given))


class Influences(NamedTuple):
    """The paper's `graph`, unless it is empty, with its `opening`, `key` and closing `remarks`."""

    opening: str
    graph: Counterfactual | None
    key: dict[str, str]
    remarks: list[str]


def influences(account: Account, everything: bool = False) -> Influences | None:
    """Take the paper's graph without its own word on flips and probabilities, which is the summary's."""
    found = account.parts.get("counterfactual")
    if found is None:
        return None
    binned = {name: values.own(account, name) for name in account.findings if values.is_binned(account, name)}
    evaluation = Frozen({**found.evaluation, **binned})
    graph = replace(found, evaluation=evaluation, flips=(), probability=None, _numbers=Numbers())
    arrows, left_out = foremost(graph, everything)
    drawn = {arrow.source for arrow in arrows}
    flipping = {finding.name for finding in account.summary.findings if finding.flipping}

    remarks = []
    if arrows and not drawn.issuperset(account.findings):
        remarks.append("A finding that is not in this graph may still speak for the decision, or against it.")
    remarks += mismatches(graph, among=drawn | flipping)
    if any(binned[name] != numbers.own_figure(account._numbers, name) for name in drawn.intersection(binned)):
        remarks.append("Numbers that the model puts in the same range count as one value.")
    if drawn.intersection(graph.inferred):
        remarks.append("What is inferred is the model's own best guess. It is not a finding, or a cause.")
    if any((arrow.depth or 0) > 1 for arrow in arrows):
        remarks.append("A number with an influence is how many findings must change before it shows.")
    if left_out:
        remarks.append(left_out)
    remarks += scope(graph)
    if not arrows:
        return Influences(_why_empty(graph), None, {}, remarks)
    has_steps = any(name != graph.target for name in graph.inferred)
    meanings = _KEY_WITH_STEPS if has_steps else _KEY
    key = {kind: text for kind, text in meanings.items() if any(arrow.kind == kind for arrow in arrows)}
    return Influences(_ABOUT_THE_GRAPH, graph, key, remarks)


def _why_empty(graph: Counterfactual) -> str:
    """Say why the graph has no arrow, and that this does not make the findings idle."""
    searched = " in the cases searched" if graph._cut_short else ""
    return (
        "The graph is empty, which does not mean that the model ignores the findings. "
        "The graph makes a narrow test: it changes each thing that feeds straight into the decision, "
        "one at a time. "
        f"None of those changes the decision by itself{searched}."
    )


def lines(account: Account, style: Style) -> Iterator[str]:
    """Write the account as plain text."""
    if account.title:
        yield shown(account.title)
    why = likelier(account)
    yield f"The decision is {account._decision}{f': {why}' if why else ''}."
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
        key = [f"{kind.capitalize()}: {meaning}." for kind, meaning in found.key.items()]
        for line in (found.opening, *drawing, *key, *found.remarks):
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
