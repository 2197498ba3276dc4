"""An account in the words of someone who is no logician: as text, and as a page with the same parts."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from aspx._kinds.account import Account
from aspx._kinds.sensitivity import Entry
from aspx._model.labels import Label
from aspx._read.files import FilePath
from aspx._results.base import with_numbers
from aspx._show import numbers, pages
from aspx._show.files import file_format, write
from aspx._show.influences import tree, verdict
from aspx._show.pages import percent
from aspx._wording import Style, counted, setting, shown

# How many findings, tests or entries a part lists.
_MOST = 4


class Section(NamedTuple):
    title: str
    sentence: str
    points: list[str]


def decision(account: Account) -> Iterator[str]:
    if account.probability is not None:
        second = account.runner_up
        runner_up = (
            "" if second is None else f" The runner-up is {shown(second[0])}, at {percent(second[1])}."
        )
        yield f"Its probability is {percent(account.probability)}.{runner_up}"
    if account.threshold is not None:
        value, level = account.threshold
        yield f"The rule is to decide {shown(value)} whenever its probability is {percent(level)} or more."
    yield from account.notes


def warning(account: Account) -> str | None:
    if (surprise := account.parts.get("surprise")) is None or surprise.conflict <= 0:
        return None
    name, chance = next(iter(surprise.probability.items()))
    ratio = 2 ** min(surprise.conflict, 1000)
    rarer = f"{ratio:,.1f} times as rare as" if ratio > 1.1 else "a little rarer than"
    return (
        f"The findings conflict: together they are {rarer} if they were unrelated. The least expected is "
        f"{setting(name, account.findings[name])}, which the others give a probability of {percent(chance)}. "
        "Check the record for a slip."
    )


def entry(entry: Entry) -> str:
    given = (
        f", given {' and '.join(setting(*parent) for parent in entry.given.items())}," if entry.given else ""
    )
    figures = entry.probability, entry.flips_at, 1
    digits = next((n for n in range(3, 12) if len({f"{x:.{n}g}" for x in figures}) == 3), 12)
    now, then, _ = (f"{x:.{digits}g}" for x in figures)
    side = "Above" if entry.flips_at > entry.probability else "Below"
    return (
        f"The probability of {setting(entry.variable, entry.value)}{given} is {now}. "
        f"{side} {then}, the decision would be {shown(entry.decision)}."
    )


def _sides(account: Account, found: Any) -> Iterator[Section]:
    def side(title: str, findings: Mapping[Any, Any], extreme: Callable[..., Any]) -> Section:
        others = {
            name: extreme(found.otherwise[name].items(), key=lambda other: other[1]) for name in findings
        }
        ranked = sorted(others, key=lambda name: -abs(others[name][1] - found.probability))
        points = [
            f"{numbers.finding(account._numbers, name, findings[name])}: "
            f"{_if_it_were(account, name, others[name][0], found.otherwise[name])}"
            for name in ranked[:_MOST]
        ]
        rest = f" These are the strongest of {len(ranked)}." if ranked[_MOST:] else ""
        way = "fall" if extreme is min else "rise"
        sentence = f"The probability of {percent(found.probability)} would {way} with any other value.{rest}"
        return Section(title, sentence if ranked else "No finding always points this way.", points)

    yield side("What speaks for it", found.supports, min)
    yield side("What speaks against it", found.attacks, max)


def _if_it_were(account: Account, name: Label, value: Label, probabilities: Mapping[Label, float]) -> str:
    """Write the probability at another value, which is joined with any neighbours that print the same."""
    percents = {other: percent(probability) for other, probability in probabilities.items()}
    run = next(run for run in numbers.runs(account._numbers, name, percents) if value in run)
    return f"{percents[value]} if it were {shown(numbers.label(account._numbers, name, run))}"


def _reason(account: Account, found: Any) -> Iterator[Section]:
    if (kept := found[0] if found else found.so_far) is None:
        sentence = "Time ran out before a reason was proved."
    elif not kept:
        sentence = "Nothing is needed: the decision is the same whatever these findings are."
    else:
        sentence = "With these findings, the decision stands whatever the other recorded ones are. "
        sentence += "Other such sets may exist." if found else "Time ran out on whether all are needed."
    yield Section(
        "What is enough", sentence, [numbers.finding(account._numbers, *x) for x in (kept or {}).items()]
    )


def _change(account: Account, found: Any) -> Iterator[Section]:
    if found:
        change = found[0]
        outcome = shown(found.outcomes[0])
        sentence = f"With {counted(len(change), 'change')}, and no fewer, the decision would be {outcome}."
    elif (change := found.so_far) is not None:
        sentence = "This would change the decision. Time ran out on whether less would."
    else:
        sentence = (
            "No change to the findings would." if found.complete else "Time ran out before one was found."
        )
    points = []
    for name, new in (change or {}).items():
        old = numbers.label(account._numbers, name, (account.findings[name],))
        points.append(f"{numbers.change(account._numbers, name, (new,))}, in place of {shown(old)}")
    yield Section("What would change it", sentence, points)


def _tests(account: Account, found: Any) -> Iterator[Section]:
    useful = [
        (name, test["flip_probability"]) for name, test in found.tests.items() if test["information"] > 0
    ]
    points = [
        f"{shown(name)}: "
        + (f"{percent(flips)} likely to change the decision" if flips else "cannot change the decision alone")
        for name, flips in useful[:_MOST]
    ]
    sentence = (
        "These would tell the most, the best first." if points else "No pending result would tell any more."
    )
    yield Section("What to test next", sentence, points)


def _entries(account: Account, found: Any) -> Iterator[Section]:
    # The two entries of a row of two are one number.
    rows = list({(x.variable, x.given): x for x in reversed(found.entries)}.values())
    rows.sort(key=lambda x: x.log_odds)
    sentence = (
        "These numbers in the network would have to move the least, each alone, to change the decision."
    )
    none = "No one number in the network could change the decision alone."
    yield Section("Which numbers it hangs on", sentence if rows else none, list(map(entry, rows[:_MOST])))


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
    for kind, (title, tell) in _PARTS.items():
        if kind in account.unfinished:
            yield Section(title, f"This part is missing: {account.unfinished[kind]}.", [])
        elif kind in account.parts and tell is not None:
            yield from tell(account, account.parts[kind])


def lines(account: Account, style: Style) -> Iterator[str]:
    yield f"The decision is {setting(account.target, account.value)}."
    yield from filter(None, [*decision(account), warning(account)])
    if (graph := with_numbers(account.parts.get("counterfactual"), account._numbers)) is not None:
        yield from (
            "",
            _PARTS["counterfactual"][0],
            *(f"  {x}" for x in (*tree(graph, style), *verdict(graph))),
        )
    for title, sentence, points in sections(account):
        yield from ("", title, f"  {sentence}", *(f"  - {point}" for point in points))
    yield from ("", *(f"{name}: {shown(text)}" for name, text in account.about.items()))


def page(account: Account) -> str:
    graph = account.parts.get("counterfactual")
    return pages.render(
        "account.html",
        account=account,
        decision=list(decision(account)),
        warning=warning(account),
        drawing=graph
        and pages.figure(dataclasses.replace(graph, _numbers=account._numbers), everything=False),
        sections=list(sections(account)),
        findings=[numbers.finding(account._numbers, *finding) for finding in account.findings.items()],
    )


def save(account: Account, path: FilePath) -> None:
    file_format(path, ["html"])
    write(path, page(account))
