"""Words a counterfactual explanation: what would flip the decision, and what was searched."""

from __future__ import annotations

import enum
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from aspx._explanations import numbers
from aspx._explanations.arrows import foremost
from aspx._variables.labels import Label
from aspx._wording import counted, either, setting, settings, shown

if TYPE_CHECKING:
    from aspx._explanations.counterfactual.results import Change, Counterfactual

# A sentence names this many of the values that flip a decision.
_MOST_VALUES = 4
# A sentence names this many variables.
_MOST_NAMES = 8

FLAT = "This is the flat explanation: all but the findings and the decision is summed out."

_ONLY_IF = 'The graph calls a finding "critical" to the decision only if'


class Mismatch(enum.Enum):
    """Why a finding flips the decision alone and is not critical, or for `OFFSET`, the reverse.

    Each is a sentence with a gap for the findings' names.
    """

    SOME_VALUES = _ONLY_IF + " every other value flips it, other things equal, and for {} only some do."
    BLANK = _ONLY_IF + " a blank flips it too, other things equal, and for {} only a recorded value does."
    INDIRECT = _ONLY_IF + " it is linked straight to it, and {} can flip it only indirectly."
    OTHER_CASES = _ONLY_IF + " its flip holds when findings further off change, and for {} it may not."
    MOVES_OTHERS = (
        _ONLY_IF + " it flips it with the other direct influences held still, "
        "and a change to {} moves some of those as it flips it."
    )
    OFFSET = (
        'The graph calls {} "critical" to the decision with the other direct influences held still, '
        "but a real change can move those too, and then need not flip it."
    )


def verdict(explanation: Counterfactual) -> Iterator[str]:
    """Say what would flip the decision now, what could, and what was searched."""
    edges, _ = foremost(explanation, everything=True)
    direct = [arrow for arrow in edges if arrow.target == explanation.target]
    # The decisive observations have a sentence of their own.
    others = [arrow for arrow in direct if arrow.source not in explanation.decisive]
    critical = [arrow.source for arrow in others if arrow.kind == "critical"]
    flipping = {change.observation for change in explanation.flips}
    potential = [
        arrow.source for arrow in others if arrow.kind == "potential" and arrow.source not in flipping
    ]
    undecided = [arrow.source for arrow in others if arrow.kind == "undecided"]
    yield from _single_changes(explanation)
    yield from mismatches(explanation, among=flipping)
    if critical:
        names = _some(critical, explanation)
        yield f"With the decision's other influences held fixed, any change to {names} would flip it."
    if potential:
        yield f"A change to {_some(potential, explanation)} could flip it in some cases."
    if not direct:
        yield why_empty(explanation)
    if undecided:
        yield f"Incomplete: it is undecided whether a change to {_some(undecided, explanation)} ever could."
    yield from scope(explanation)


def mismatches(explanation: Counterfactual, among: Collection[Label]) -> Iterator[str]:
    """Say of these findings why any flips the decision alone and is not critical, or the reverse."""
    for reason in Mismatch:
        names = [name for name, own in explanation._mismatches.items() if own is reason and name in among]
        if names:
            yield reason.value.format(_first(names, _MOST_NAMES, "others"))


def scope(explanation: Counterfactual) -> Iterator[str]:
    """Say where the explanation is limited: to the cases within some changes, or to the flat graph."""
    if explanation._cut_short:
        findings = len(explanation.evaluation) - len(explanation.inferred)
        yield f"Searched: every case that differs in at most {explanation.within} of the {findings} findings."
        yield "Larger changes may show more influences, or make a critical one potential."
    if not explanation.layered:
        yield FLAT
        if explanation._has_layers:
            yield "For the graph through what is inferred, ask with layered=True (--layered)."


def _some(names: Sequence[Label], explanation: Counterfactual) -> str:
    """Name the first few of these variables, and mark those that are inferred."""
    marked = [f"{shown(name)} (inferred)" if name in explanation.inferred else name for name in names]
    return _first(marked, _MOST_NAMES, "others")


def _first(labels: Sequence[Label], most: int, others: str) -> str:
    """Join the first labels with "or", and count the rest. A single one left over is named instead."""
    rest = len(labels) - most
    if rest > 1:
        return either([*labels[:most], f"{rest} {others}"])
    return either(labels)


def why_empty(explanation: Counterfactual) -> str:
    """Say why the graph has no influence on the decision."""
    if explanation.flips or explanation.nearest or explanation._blanking:
        none = "none was found to flip" if explanation._cut_short else "none flips"
        return f"The graph is empty: it tries each direct influence by itself, and {none} the decision."
    if explanation._cut_short:
        return "The graph is empty, since the decision is the same in every case searched."
    return "Nothing has a critical or a potential influence on the decision."


def no_flip(explanation: Counterfactual, examples: bool = True) -> Iterator[str]:
    """Say how far the nearest flip is, if that is more than one change."""
    if explanation._blanking and not explanation.flips:
        yield f"It would differ only if {_some(explanation._blanking, explanation)} had not been recorded."
    elif explanation.nearest:
        example = f", such as {settings(explanation.nearest)}" if examples else ""
        yield f"The nearest flip takes {len(explanation.nearest)} changes{example}."
    elif explanation._cut_short and not explanation.flips:
        yield f"A flip would take more than {counted(explanation.within or 0, 'change')}."


def _single_changes(explanation: Counterfactual) -> Iterator[str]:
    """Say which changes to one observation flip the decision now."""
    if not explanation.flips:
        yield "No change to one finding alone would flip the decision now."
        yield from no_flip(explanation)
    if explanation.decisive:
        yield f"Any change to {_some(explanation.decisive, explanation)} alone would flip the decision now."
    yield from _flipping_values(explanation)
    for change in routes(explanation):
        yield (
            f"With {setting(change.observation, change.value)}, the classifier would infer "
            f"{', '.join(moved(change))}, and decide {shown(change.decision)}."
        )


def _flipping_values(explanation: Counterfactual) -> Iterator[str]:
    """Name the values that flip the decision, for each observation that is not decisive."""
    flips = by_observation(flip for flip in explanation.flips if flip.observation not in explanation.decisive)
    names = list(flips)
    for position, name in enumerate(names[:_MOST_NAMES]):
        decisions = {change.value: change.decision for change in flips[name]}
        runs = numbers.runs(explanation._numbers, name, decisions)
        values = [numbers.new_value(explanation._numbers, name, run) for run in runs]
        choices = _first(values, _MOST_VALUES, "other values")
        if position == 0:
            yield f"Changing {shown(name)} alone to {choices} would flip the decision now."
        else:
            yield f"So would changing {shown(name)} to {choices}."
    if len(names) > _MOST_NAMES:
        yield f"So would some changes to {_some(names[_MOST_NAMES:], explanation)}."


def by_observation(changes: Iterable[Change]) -> dict[Label, list[Change]]:
    """Group changes by the observation that they change."""
    grouped: dict[Label, list[Change]] = {}
    for change in changes:
        grouped.setdefault(change.observation, []).append(change)
    return grouped


def routes(explanation: Counterfactual) -> list[Change]:
    """Find, for each observation outside the graph, its flip through the fewest classifications.

    A flip through none does not count. The value is joined with any neighbouring ranges that move the same.
    """
    outside = by_observation(
        flip for flip in explanation.flips if flip.observation not in explanation.relevant
    )
    found = []
    for name, changes in outside.items():
        indirect = [change for change in changes if change.through]
        if not indirect:
            continue
        shortest = min(indirect, key=lambda change: len(change.through))
        outcomes = {change.value: (change.decision, *change.through.items()) for change in changes}
        runs = numbers.runs(explanation._numbers, name, outcomes)
        run = next(run for run in runs if shortest.value in run)
        found.append(with_value(shortest, numbers.label(explanation._numbers, name, run)))
    return found[:_MOST_NAMES]


def with_value(change: Change, value: Label) -> Change:
    """Copy a change with another value. `_replace` alone would lose what it goes through."""
    copy = change._replace(value=value)
    copy.through = change.through
    return copy


def moved(change: Change) -> list[str]:
    """Write the first few new values of the classifications that a change goes through."""
    values = [setting(name, value) for name, value in change.through.items()]
    rest = len(values) - _MOST_VALUES
    return [*values[:_MOST_VALUES], f"and {rest} more"] if rest > 1 else values
