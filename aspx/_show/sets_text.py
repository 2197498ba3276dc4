"""Writes the results that are sequences of answers: a heading, and then a line for each answer."""

import functools
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeAlias

from aspx._explanations.contrastive import Contrastive
from aspx._explanations.fit_of_findings import Clashes
from aspx._explanations.minimum_cardinality import MinimumCardinality
from aspx._explanations.pending import Defeaters
from aspx._explanations.prime_implicants import PrimeImplicants
from aspx._explanations.probable_reasons import ProbableReasons
from aspx._explanations.query import Answers
from aspx._explanations.recourse import Recourse
from aspx._explanations.results import Enumeration
from aspx._show import numbers
from aspx._show.runs import Joined, joined
from aspx._wording import INCOMPLETE, counted, either, setting, settings, shown

_Answer: TypeAlias = Mapping[Any, Any]

# A cost with more levels than this is an ordering, and no figure to read.
_MOST_LEVELS = 3


class Printout(NamedTuple):
    """The text of some answers: a `heading`, their first `lines`, and the `total` number of lines."""

    heading: list[str]
    lines: list[str]
    total: int


def printout(result: Enumeration, most: int | None) -> Printout:
    """Give each answer a line, but let tied recourse in neighbouring ranges share one."""
    heading = list(_heading(result))
    if not isinstance(result, Recourse):
        lines = [_describe(result, index) for index in range(len(result))[:most]]
        return Printout(heading, lines, len(result))
    changes = joined(zip(result, result.outcomes, strict=True), numbers.indices(result._numbers))
    if len(changes) < len(result):
        heading.append(f"With neighbouring ranges joined, they come to {len(changes):,}:")
    lines = [_joined_change(result, change) for change in changes[:most]]
    return Printout(heading, lines, len(changes))


def _joined_change(result: Recourse, change: Joined) -> str:
    steps = [numbers.change(result._numbers, name, run) for name, run in change.runs.items()]
    return f"{', '.join(steps)}  ->  {setting(result.target, change.outcome)}"


def _heading(result: Enumeration) -> Iterator[str]:
    """Say what was found, and whether the search was cut short."""
    if result.complete:
        yield from _summary(result)
    elif result:
        yield from _summary(result)
        yield INCOMPLETE
    else:
        yield from _stopped_early(result)


def _stopped_early(result: Enumeration) -> Iterator[str]:
    """Say that no answer was proved in time, and give any answer so far."""
    about = "" if isinstance(result, Answers | Clashes) else f" about {_decision(result)}"
    yield f"Incomplete: the search{about} was stopped before it had proved an answer. There may be some."
    if result.so_far is not None:
        best = {Recourse: "cheapest", Answers: "best"}.get(type(result), "minimal")
        yield f"So far, {_validity(result)}, but is not yet proved {best}:"
        yield f"  {_describe(result, None)}"


def _decision(result: Any) -> str:
    return setting(result.target, result.value)


def _validity(result: Enumeration) -> str:
    """Say what is known of an answer that is not yet proved the best."""
    match result:
        case Contrastive() | Recourse() | Defeaters():
            return "this flips the decision"
        case Answers() | ProbableReasons() | Clashes():
            return "this is an answer"
    return "this is enough for the decision"


@functools.singledispatch
def _summary(result: Enumeration) -> Iterator[str]:
    """Say how many answers there are, and to what. Each kind registers its own words."""
    if not result:
        yield "No answer: there is provably none."
    elif isinstance(result, Answers) and 0 < len(result.cost) <= _MOST_LEVELS:
        yield f"{counted(len(result), 'answer')}, at a cost of {', '.join(map(str, result.cost))}"
    else:
        yield counted(len(result), "answer")


@_summary.register
def _implicants(result: PrimeImplicants) -> Iterator[str]:
    without = f" without {either(result.excluded)}" if result.excluded else ""
    noun = "smallest prime implicant" if result.smallest else "prime implicant"
    if result.widened:
        noun = f"widened {noun}"
    yield f"{counted(len(result), noun)} of {_decision(result)}{without}"


@_summary.register
def _clashes(result: Clashes) -> Iterator[str]:
    if result:
        yield f"{counted(len(result), 'minimal set')} of findings cannot occur together"
    else:
        yield "No clash: the findings can occur together."


@_summary.register
def _probable(result: ProbableReasons) -> Iterator[str]:
    reasons = counted(len(result), "smallest probable reason" if result.smallest else "probable reason")
    yield f"{reasons} for {_decision(result)}, at a precision of {result.level:g}"


@_summary.register
def _cardinality(result: MinimumCardinality) -> Iterator[str]:
    explanations = counted(len(result), "minimum-cardinality explanation")
    yield f"{explanations} of {_decision(result)}, in the scope of the {result.scope}"
    values = set(map(shown, result.counted.values()))
    siding = f"every observation = {values.pop()}" if len(values) == 1 else settings(result.counted)
    yield f"Counted as siding with it: {siding}"


@_summary.register(Contrastive)
@_summary.register(Recourse)
def _changes(result: Contrastive | Recourse) -> Iterator[str]:
    flip = _decision(result)
    if result.to is not None:
        flip += f" to {shown(result.to)}"
    change = "permitted change" if result.restricted else "change"
    if not result:
        yield f"Proved impossible: no {change} flips {flip}."
    elif isinstance(result, Contrastive):
        noun = f"{'smallest' if result.smallest else 'minimal'} {change}"
        yield f"{counted(len(result), noun)} would flip {flip}"
    else:
        changes = counted(len(result), f"cheapest {change}")
        yield f"{changes} would flip {flip}, at a cost of {result.cost:,.12g}"
        if result.rounding:
            yield f"The costs were rounded, so another change may be cheaper by up to {result.rounding:.2g}."


@_summary.register
def _defeaters(result: Defeaters) -> Iterator[str]:
    decision = _decision(result)
    if not result:
        yield f"Proved firm: no pending results can overturn {decision}."
    else:
        yield f"{counted(len(result), 'minimal set')} of pending results would overturn {decision}"


def _describe(result: Enumeration, index: int | None) -> str:
    """Write the answer at this index, or for None the answer so far."""
    if index is None:
        answer = result.so_far or {}
    else:
        answer = result[index]
    match result:
        case PrimeImplicants():
            return _describe_implicant(result, answer)
        case Clashes():
            return settings(answer) or "(the empty set: nothing at all is possible)"
        case ProbableReasons():
            return _describe_probable_reason(result, answer, index)
        case MinimumCardinality():
            return _describe_siding(result, answer)
        case Contrastive() | Recourse() | Defeaters():
            return _describe_change(result, answer, index)
    return _describe_atoms(answer)


def _describe_implicant(result: PrimeImplicants, answer: _Answer) -> str:
    write = numbers.widened if result.widened else numbers.finding
    findings = [write(result._numbers, name, value) for name, value in answer.items()]
    return ", ".join(findings) or "(the empty set: the decision never changes)"


def _describe_probable_reason(result: ProbableReasons, answer: _Answer, index: int | None) -> str:
    """Write a reason, with its precision and coverage unless it is only the answer so far."""
    findings = [numbers.finding(result._numbers, name, value) for name, value in answer.items()]
    reason = ", ".join(findings) or "(the empty set)"
    if index is None:
        return reason
    coverage = result.coverage[index]
    if result.rows is None:
        agreeing = f"{100 * coverage:.3g}% who agree"
    else:
        agreeing = counted(round(coverage * result.rows), "agreeing row")
    # Rounded down, so that a reason with exceptions does not read as 100%.
    percentage = math.floor(result.precision[index] * 1000 + 1e-6) / 10
    return f"{reason}: the same decision for {percentage:g}% of the {agreeing}"


def _describe_siding(result: MinimumCardinality, answer: _Answer) -> str:
    """Write those of an answer's values that count as siding with the decision."""
    siding = {name: value for name, value in answer.items() if (name, value) in result.counted.items()}
    return settings(siding) or "(no observation needs to side with it)"


def _describe_change(result: Contrastive | Recourse | Defeaters, answer: _Answer, index: int | None) -> str:
    """Write the new values, and the decision that follows unless they are only the answer so far."""
    steps = [numbers.change(result._numbers, name, (value,)) for name, value in answer.items()]
    outcome = "" if index is None else f"  ->  {setting(result.target, result.outcomes[index])}"
    return ", ".join(steps) + outcome


def _describe_atoms(answer: _Answer) -> str:
    """Write the atoms that a user's program shows."""
    atoms = []
    for predicate, tuples in answer.items():
        for arguments in tuples:
            inside = ", ".join(map(shown, arguments))
            atoms.append(f"{predicate}({inside})" if arguments else predicate)
    return "  ".join(atoms) or "(nothing shown)"
