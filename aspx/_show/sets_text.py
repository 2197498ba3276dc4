"""The words for results that are sequences of answers: what introduces them, and each answer."""

import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from aspx._kinds.contrastive import Contrastive
from aspx._kinds.fit_of_findings import Clashes
from aspx._kinds.minimum_cardinality import MinimumCardinality
from aspx._kinds.pending import Defeaters
from aspx._kinds.prime_implicants import PrimeImplicants
from aspx._kinds.probable_reasons import ProbableReasons
from aspx._kinds.query import Answers
from aspx._kinds.recourse import Recourse
from aspx._results.base import Enumeration
from aspx._show import numbers
from aspx._show.runs import Joined, joined
from aspx._wording import INCOMPLETE, counted, either, setting, settings, shown

# A cost with more levels than this is an ordering, and no figure to read.
_MOST_LEVELS = 3


class Printout(NamedTuple):
    """The `heading` of some answers, their first `lines`, and the `total` of lines that they come to."""

    heading: list[str]
    lines: list[str]
    total: int


def printout(result: Enumeration, most: int | None) -> Printout:
    """Give each answer a line, but let tied recourse in neighbouring ranges share one."""
    heading = list(_heading(result))
    if not isinstance(result, Recourse):
        lines = [_describe(result, at) for at in range(len(result))[:most]]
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
    if result or result.complete:
        yield from _summary(result)
        yield from () if result.complete else [INCOMPLETE]
        return
    about = "" if isinstance(result, Answers | Clashes) else f" about {setting(*_decision(result))}"
    yield f"Incomplete: the search{about} was stopped before it had proved an answer. There may be some."
    if result.so_far is not None:
        best = {Recourse: "cheapest", Answers: "best"}.get(type(result), "minimal")
        yield f"So far, {_validity(result)}, but is not yet proved {best}:"
        yield f"  {_describe(result, None)}"


def _decision(result: Any) -> tuple[Any, Any]:
    return result.target, result.value


def _validity(result: Enumeration) -> str:
    match result:
        case Contrastive() | Recourse() | Defeaters():
            return "this flips the decision"
        case Answers() | ProbableReasons() | Clashes():
            return "this is an answer"
    return "this is enough for the decision"


@functools.singledispatch
def _summary(result: Enumeration) -> Iterator[str]:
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
    noun = f"widened {noun}" if result.widened else noun
    yield f"{counted(len(result), noun)} of {setting(result.target, result.value)}{without}"


@_summary.register
def _clashes(result: Clashes) -> Iterator[str]:
    sets = counted(len(result), "minimal set")
    yield (
        f"{sets} of findings cannot occur together"
        if result
        else "No clash: the findings can occur together."
    )


@_summary.register
def _probable(result: ProbableReasons) -> Iterator[str]:
    reasons = counted(len(result), "smallest probable reason" if result.smallest else "probable reason")
    yield f"{reasons} for {setting(result.target, result.value)}, at a precision of {result.level:g}"


@_summary.register
def _cardinality(result: MinimumCardinality) -> Iterator[str]:
    noun, decision = "minimum-cardinality explanation", setting(result.target, result.value)
    yield f"{counted(len(result), noun)} of {decision}, in the scope of the {result.scope}"
    values = set(map(shown, result.counted.values()))
    siding = f"every observation = {values.pop()}" if len(values) == 1 else settings(result.counted)
    yield f"Counted as siding with it: {siding}"


@_summary.register(Contrastive)
@_summary.register(Recourse)
def _changes(result: Contrastive | Recourse) -> Iterator[str]:
    flip = setting(result.target, result.value) + ("" if result.to is None else f" to {shown(result.to)}")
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
    decision = setting(result.target, result.value)
    if not result:
        yield f"Proved firm: no pending results can overturn {decision}."
    else:
        yield f"{counted(len(result), 'minimal set')} of pending results would overturn {decision}"


def _describe(result: Enumeration, at: int | None) -> str:
    """One answer, or for None the answer so far."""
    answer = (result.so_far or {}) if at is None else result[at]
    match result:
        case PrimeImplicants():
            words = numbers.widened if result.widened else numbers.finding
            kept = ", ".join(words(result._numbers, *item) for item in answer.items())
            return kept or "(the empty set: the decision never changes)"
        case Clashes():
            return settings(answer) or "(the empty set: nothing at all is possible)"
        case ProbableReasons():
            kept = (
                ", ".join(numbers.finding(result._numbers, *item) for item in answer.items())
                or "(the empty set)"
            )
            if at is None:
                return kept
            precision, coverage = result.precision[at], result.coverage[at]
            rows = counted(round(coverage * (result.rows or 0)), "agreeing row")
            who = f"{100 * coverage:.3g}% who agree" if result.rows is None else rows
            return f"{kept}: the same decision for {math.floor(precision * 1000 + 1e-6) / 10:g}% of the {who}"
        case MinimumCardinality():
            siding = {
                name: value for name, value in answer.items() if (name, value) in result.counted.items()
            }
            return settings(siding) or "(no observation needs to side with it)"
        case Contrastive() | Recourse() | Defeaters():
            outcome = "" if at is None else f"  ->  {setting(result.target, result.outcomes[at])}"
            steps = [numbers.change(result._numbers, name, (value,)) for name, value in answer.items()]
            return ", ".join(steps) + outcome
    atoms = (
        f"{name}({', '.join(map(shown, arguments))})" if arguments else name
        for name, tuples in answer.items()
        for arguments in tuples
    )
    return "  ".join(atoms) or "(nothing shown)"
