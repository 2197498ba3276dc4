"""Words what speaks for a decision and what against it: the chart with which an account leads.

Every finding is in it once. The strongest have a row, and the rest are only named.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from aspx._account import values
from aspx._account.summary import Alternative, Finding, Side
from aspx._explanations import numbers
from aspx._wording import chance, setting, shown

if TYPE_CHECKING:
    from aspx._account.account import Account

# So many findings of a side have a row. So has any other that can flip the decision.
_MOST_ROWS = 5


class Outcome(NamedTuple):
    """What one other value would do, in words, and whether that `flips` the decision."""

    text: str
    flips: bool


class Row(NamedTuple):
    """A finding, with the most by which it speaks `for_it` and `against_it`, as probabilities."""

    finding: str
    outcomes: list[Outcome]
    for_it: float = 0.0
    against_it: float = 0.0

    @property
    def flips(self) -> bool:
        return any(outcome.flips for outcome in self.outcomes)


class Group(NamedTuple):
    """The findings of one side. Those with no row are named in the `rest`, which is a sentence or empty."""

    title: str
    sentence: str
    rows: list[Row]
    rest: str = ""


def groups(account: Account) -> Iterator[Group]:
    """Sort all the findings into groups."""
    findings = [finding for finding in account.summary.findings if finding.alternatives]
    if any(finding.side is not None for finding in findings):
        yield from _by_side(account, findings)
    elif findings:
        yield from _by_flips(account, findings)
    bound = [finding for finding in account.summary.findings if not finding.alternatives]
    if bound:
        sentence = "With the other findings as they are, these can have no other value."
        yield Group("What cannot change alone", sentence, [], _names(account, bound))
    if account.summary.uncertain:
        subject = setting(account.target, account.summary.subject)
        sentence = f"The probability of {subject} is {account._chance} while this is unsettled."
        if any(map(_is_weighted, account.summary.uncertain)):
            sentence += (
                " The weights are the examination's own: how well what was seen fits each value."
                " They are not the chances that the finding has those values."
            )
        rows = [_uncertain_row(account, finding) for finding in account.summary.uncertain]
        yield Group("What is uncertain", sentence, rows)


def _by_side(account: Account, findings: Sequence[Finding]) -> Iterator[Group]:
    """Group the findings by the way in which they move the probability."""
    summary = account.summary
    decision = account._decision
    probability = f"probability of {setting(account.target, summary.subject)}"
    now = account._chance
    if summary.subject == account.value:
        for_it, against_it = f"for {decision}", f"against {decision}"
        weaken, strengthen = "lower", "raise"
    else:  # a threshold is not reached
        subject = shown(summary.subject)
        for_it, against_it = (
            f"for {decision}, and against {subject}",
            f"against {decision}, and for {subject}",
        )
        weaken, strengthen = "raise", "lower"
    headings: dict[Side, tuple[str, str]] = {
        "for": (f"What speaks {for_it}", f"Another value could {weaken} the {probability} from {now}."),
        "against": (
            f"What speaks {against_it}",
            f"Another value could {strengthen} the {probability} from {now}.",
        ),
        "both": (
            f"What speaks both for and against {decision}",
            f"The {probability} is {now}. Another value could weaken the decision or strengthen it.",
        ),
    }
    mixed = any(finding.side == "both" for finding in findings)
    for side, (title, sentence) in headings.items():
        members = [finding for finding in findings if finding.side == side]
        if members:
            yield _group(account, title, sentence, members)
        elif side != "both" and mixed:
            none = f"No {noun(account)} speaks only this way. What speaks both ways is listed below."
            yield Group(title, none, [])
        elif side != "both":
            yield Group(title, f"No {noun(account)} does.", [])

    idle = [finding for finding in findings if finding.side == "neither"]
    if idle:
        sentence = "Changed alone, none of these would change the decision or visibly move the probability."
        yield Group("What makes no difference alone", sentence, [], _names(account, idle))


def _group(account: Account, title: str, sentence: str, findings: Sequence[Finding]) -> Group:
    """Give rows to the first of these findings and to any that flips the decision, and name the others."""
    rows = []
    weaker = []
    for rank, finding in enumerate(findings):
        if rank < _MOST_ROWS or finding.flipping:
            rows.append(_row(account, finding))
        else:
            weaker.append(finding)
    return Group(title, sentence, rows, f"More weakly: {_names(account, weaker)}" if weaker else "")


def _by_flips(account: Account, findings: Sequence[Finding]) -> Iterator[Group]:
    """Group findings that have no probabilities, by whether they can flip the decision."""
    rows = [_row(account, finding) for finding in findings if finding.flipping]
    if rows:
        yield Group(f"What {account._decision} turns on", "Another value could change the decision.", rows)
    idle = [finding for finding in findings if not finding.flipping]
    if idle:
        sentence = "Changed alone, none of these would change the decision."
        yield Group("What makes no difference alone", sentence, [], _names(account, idle))


def noun(account: Account) -> str:
    """Give the word for a finding that can be changed, which an uncertain one cannot."""
    return "certain finding" if account.summary.uncertain else "finding"


def _names(account: Account, findings: Sequence[Finding]) -> str:
    return "; ".join(values.named(account, finding.name) for finding in findings)


def _row(account: Account, finding: Finding) -> Row:
    """Tell a finding's most telling alternatives: the farthest each way, and one that flips the decision."""
    worst = max(finding.alternatives, key=lambda other: other.loss)
    best = min(finding.alternatives, key=lambda other: other.loss)
    told = [worst] if worst.loss > 0 else []
    if best.loss < 0:
        told.append(best)
    if finding.flipping and not any(other.flips for other in told):
        told.insert(0, finding.flipping[0])

    outcomes = []
    for other in told:
        outcome = _outcome(account, other, f"if it were {_with_neighbours(account, finding, other)}")
        if other.flips and other.loss and other in (worst, best) and flips_by_degrees(account, finding):
            extreme = "lowest" if _falls(account, other) else "highest"
            text = f"{outcome.text}, the {extreme} that {shown(finding.name)} can make it"
            outcome = outcome._replace(text=text)
        outcomes.append(outcome)
    return Row(values.named(account, finding.name), outcomes, max(worst.loss, 0), max(-best.loss, 0))


def flips_by_degrees(account: Account, finding: Finding) -> bool:
    """Say whether a number flips the decision in several ranges, which differ in probability.

    The one that moves the probability most then need not be the nearest.
    """
    losses = {other.loss for other in finding.flipping}
    return values.is_binned(account, finding.name) and finding.value is not None and len(losses) > 1


def _falls(account: Account, alternative: Alternative) -> bool:
    """Say whether an alternative that moves the subject's probability lowers it."""
    if account.summary.subject == account.value:
        return alternative.loss > 0
    return alternative.loss < 0


def _with_neighbours(account: Account, finding: Finding, alternative: Alternative) -> str:
    """Write an alternative's value, joined with any neighbouring ranges of which the same would be said."""
    said = {other.value: _outcome(account, other, "") for other in finding.alternatives}
    run = next(run for run in numbers.runs(account._numbers, finding.name, said) if alternative.value in run)
    return values.of_run(account, finding.name, run)


def _outcome(account: Account, alternative: Alternative, condition: str) -> Outcome:
    """Say what would follow on some condition: any new decision, and then whose probability would be what."""
    decision = f"the decision would be {setting(account.target, alternative.decision)}"
    if alternative.probability is None:
        return Outcome(f"{condition}, {decision}", alternative.flips)
    beside = [account._level]
    if alternative.flips:  # however small the move, it must show
        beside.append(account._subject[1])
    verb = "be"
    if alternative.loss:
        verb = "fall to" if _falls(account, alternative) else "rise to"
    figure = chance(alternative.probability, *beside)
    move = f"the probability of {setting(account.target, account.summary.subject)} would {verb} {figure}"
    if alternative.flips:
        return Outcome(f"{condition}, {decision}, and {move}", flips=True)
    return Outcome(f"{condition}, {move}", flips=False)


def _is_weighted(finding: Finding) -> bool:
    """Say whether an uncertain finding weighs some of its values more than others."""
    return len(set((finding.likelihood or {}).values())) > 1


def _uncertain_row(account: Account, finding: Finding) -> Row:
    """Tell how an uncertain finding is weighted, and what each way of settling it would do."""
    name = finding.name
    likelihood = finding.likelihood or {}
    words = {value: values.in_words(account, name, value) for value in likelihood}
    text = setting(name, values.any_of(account, name, words.values()))
    if _is_weighted(finding):
        least = min(likelihood.values())
        text += ", weighted " + " to ".join(f"{weight / least:.4g}" for weight in likelihood.values())
    outcomes = []
    for other in finding.alternatives:
        outcomes.append(_outcome(account, other, f"if it proved to be {words[other.value]}"))
    possible = {other.value for other in finding.alternatives}
    impossible = [words[value] for value in likelihood if value not in possible]
    if impossible:
        ruled_out = values.any_of(account, name, impossible)
        outcomes.append(Outcome(f"with the other findings, it cannot be {ruled_out}", flips=False))
    return Row(text, outcomes)
