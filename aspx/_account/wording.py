"""Writes an account for someone who is no logician: as text, and as a page with the same parts."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from aspx._account.account import Account
from aspx._explanations import numbers
from aspx._explanations.arrows import tree
from aspx._explanations.counterfactual.wording import verdict
from aspx._explanations.results import with_numbers
from aspx._files.opening import FilePath
from aspx._files.writing import file_format, write
from aspx._pages import templating
from aspx._pages.templating import percent
from aspx._variables.labels import Label
from aspx._wording import Style, counted, setting, shown

# How many findings, tests or entries a part lists.
_MOST = 4


class Section(NamedTuple):
    """One titled part of an account: a sentence, and a list of points under it."""

    title: str
    sentence: str
    points: list[str]


def decision(account: Account) -> Iterator[str]:
    """Write the decision's probability, runner-up and threshold, and the account's notes."""
    if account.probability is not None:
        sentence = f"Its probability is {percent(account.probability)}."
        if account.runner_up is not None:
            runner_up, probability = account.runner_up
            sentence += f" The runner-up is {shown(runner_up)}, at {percent(probability)}."
        yield sentence
    if account.threshold is not None:
        value, level = account.threshold
        yield f"The rule is to decide {shown(value)} whenever its probability is {percent(level)} or more."
    yield from account.notes


def warning(account: Account) -> str | None:
    """Word a warning if the findings conflict, and name the least expected of them."""
    surprise = account.parts.get("surprise")
    if surprise is None or surprise.conflict <= 0:
        return None
    name, chance = next(iter(surprise.probability.items()))
    ratio = 2 ** min(surprise.conflict, 1000)
    rarer = f"{ratio:,.1f} times as rare as" if ratio > 1.1 else "a little rarer than"
    return (
        f"The findings conflict: together they are {rarer} if they were unrelated. The least expected is "
        f"{setting(name, account.findings[name])}, which the others give a probability of {percent(chance)}. "
        "Check the record for a slip."
    )


def _sides(account: Account, found: Any) -> Iterator[Section]:
    """Tell which findings speak for the decision, and which against it."""
    yield _side(account, found, supporting=True)
    yield _side(account, found, supporting=False)


def _side(account: Account, found: Any, supporting: bool) -> Section:
    """List the findings on one side, by how far another value would move the decision's probability."""
    title = "What speaks for it" if supporting else "What speaks against it"
    findings = found.supports if supporting else found.attacks
    if not findings:
        return Section(title, "No finding always points this way.", [])

    extreme = min if supporting else max
    furthest_value = {}
    shift = {}
    for name in findings:
        value, probability = extreme(found.otherwise[name].items(), key=lambda other: other[1])
        furthest_value[name] = value
        shift[name] = abs(probability - found.probability)
    ranked = sorted(findings, key=lambda name: -shift[name])

    points = []
    for name in ranked[:_MOST]:
        finding = numbers.finding(account._numbers, name, findings[name])
        otherwise = _if_it_were(account, name, furthest_value[name], found.otherwise[name])
        points.append(f"{finding}: {otherwise}")
    way = "fall" if supporting else "rise"
    sentence = f"The probability of {percent(found.probability)} would {way} with any other value."
    if len(ranked) > _MOST:
        sentence += f" These are the strongest of {len(ranked)}."
    return Section(title, sentence, points)


def _if_it_were(account: Account, name: Label, value: Label, probabilities: Mapping[Label, float]) -> str:
    """Write the probability at another value, which is joined with any neighbours that print the same."""
    percents = {other: percent(probability) for other, probability in probabilities.items()}
    run = next(run for run in numbers.runs(account._numbers, name, percents) if value in run)
    return f"{percents[value]} if it were {shown(numbers.label(account._numbers, name, run))}"


def _reason(account: Account, found: Any) -> Iterator[Section]:
    """Tell which findings are enough for the decision: the first prime implicant, or the set so far."""
    reason = found[0] if found else found.so_far
    points = []
    if reason is None:
        sentence = "Time ran out before a reason was proved."
    elif not reason:
        sentence = "Nothing is needed: the decision is the same whatever these findings are."
    else:
        sentence = "With these findings, the decision stands whatever the other recorded ones are. "
        sentence += "Other such sets may exist." if found else "Time ran out on whether all are needed."
        points = [numbers.finding(account._numbers, name, value) for name, value in reason.items()]
    yield Section("What is enough", sentence, points)


def _change(account: Account, found: Any) -> Iterator[Section]:
    """Tell what would change the decision: the first smallest change, or the change so far."""
    change = found[0] if found else found.so_far
    if found:
        outcome = shown(found.outcomes[0])
        sentence = f"With {counted(len(change), 'change')}, and no fewer, the decision would be {outcome}."
    elif change is not None:
        sentence = "This would change the decision. Time ran out on whether less would."
    elif found.complete:
        sentence = "No change to the findings would."
    else:
        sentence = "Time ran out before one was found."
    points = []
    for name, new in (change or {}).items():
        old = numbers.label(account._numbers, name, (account.findings[name],))
        points.append(f"{numbers.change(account._numbers, name, (new,))}, in place of {shown(old)}")
    yield Section("What would change it", sentence, points)


def _tests(account: Account, found: Any) -> Iterator[Section]:
    """Tell which pending results would give the most information."""
    informative = [name for name, test in found.tests.items() if test["information"] > 0]
    points = []
    for name in informative[:_MOST]:
        flip_probability = found.tests[name]["flip_probability"]
        if flip_probability:
            points.append(f"{shown(name)}: {percent(flip_probability)} likely to change the decision")
        else:
            points.append(f"{shown(name)}: cannot change the decision alone")
    if points:
        sentence = "These would tell the most, the best first."
    else:
        sentence = "No pending result would tell any more."
    yield Section("What to test next", sentence, points)


def _entries(account: Account, found: Any) -> Iterator[Section]:
    """Tell which numbers in the network's tables are nearest to flipping the decision."""
    # The two entries of a row of two are one number, so only the first entry of each row is listed.
    first_by_row = {(cell.variable, cell.given): cell for cell in reversed(found.entries)}
    nearest = sorted(first_by_row.values(), key=lambda cell: cell.log_odds)
    if nearest:
        sentence = (
            "These numbers in the network would have to move the least, each alone, to change the decision."
        )
    else:
        sentence = "No one number in the network could change the decision alone."
    yield Section("Which numbers it hangs on", sentence, [str(cell) for cell in nearest[:_MOST]])


# By kind: what it is called if it is unfinished, and its sections.
_PARTS: dict[str, tuple[str, Callable[[Account, Any], Iterator[Section]] | None]] = {
    "surprise": ("Whether the findings fit together", None),
    "counterfactual": ("How the findings lead to it", None),
    "pros_and_cons": ("What speaks for and against it", _sides),
    "prime_implicants": ("What is enough", _reason),
    "contrastive": ("What would change it", _change),
    "next_tests": ("What to test next", _tests),
    "sensitivity": ("Which numbers it hangs on", _entries),
}


def sections(account: Account) -> Iterator[Section]:
    """Write the sections of each part in order. An unfinished part says why it is missing."""
    for kind, (title, tell) in _PARTS.items():
        if kind in account.unfinished:
            yield Section(title, f"This part is missing: {account.unfinished[kind]}.", [])
        elif kind in account.parts and tell is not None:
            yield from tell(account, account.parts[kind])


def lines(account: Account, style: Style) -> Iterator[str]:
    """Write the account as plain text."""
    if account.title is not None:
        yield shown(account.title)
    yield f"The decision is {setting(account.target, account.value)}."
    yield from filter(None, [*decision(account), warning(account)])
    graph = with_numbers(account.parts.get("counterfactual"), account._numbers)
    if graph is not None:
        title, _ = _PARTS["counterfactual"]
        yield ""
        yield title
        for line in (*tree(graph, style), *verdict(graph)):
            yield f"  {line}"
    for section in sections(account):
        yield ""
        yield section.title
        yield f"  {section.sentence}"
        for point in section.points:
            yield f"  - {point}"
    yield ""
    for name, text in account.about.items():
        yield f"{name}: {shown(text)}"


def page(account: Account) -> str:
    """Write the account as an HTML page."""
    graph = account.parts.get("counterfactual")
    drawing = None
    if graph is not None:
        drawing = templating.figure(dataclasses.replace(graph, _numbers=account._numbers), everything=False)
    findings = [numbers.finding(account._numbers, name, value) for name, value in account.findings.items()]
    return templating.render(
        "account.html",
        package="aspx._account",
        account=account,
        decision=list(decision(account)),
        warning=warning(account),
        drawing=drawing,
        sections=list(sections(account)),
        findings=findings,
    )


def save(account: Account, path: FilePath) -> None:
    """Write the account's page to an .html file."""
    file_format(path, ["html"])
    write(path, page(account))
