"""Words a graph of influences: which edges to show, their tree, and what would flip the decision."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from aspx._explanations.counterfactual_results import Change, Counterfactual
from aspx._explanations.pros_and_cons import ProsAndCons
from aspx._show import numbers
from aspx._variables.labels import Label
from aspx._wording import Style, counted, either, setting, settings, shown

Layers: TypeAlias = Counterfactual | ProsAndCons

# A sentence names this many of the values that flip a decision.
_MOST_VALUES = 4
# A sentence names this many variables.
_MOST_NAMES = 8
# A tree or a picture has this many edges, unless all are asked for.
MOST_EDGES = 20

FLAT = "This is the flat explanation: all but the observations and the decision is summed out."


class Arrow(NamedTuple):
    """An influence as it is shown. Its `kind` is critical, potential, undecided, supports or attacks."""

    kind: str
    source: Label
    target: Label
    depth: int | None = None
    strength: float | None = None


def arrows(explanation: Layers) -> list[Arrow]:
    """List all of an explanation's influences as arrows."""
    if isinstance(explanation, ProsAndCons):
        return [
            Arrow("supports" if edge.supports else "attacks", edge.source, edge.target, None, edge.strength)
            for edge in explanation.edges
        ]
    strengths = {} if explanation._strengths is None else explanation._strengths.value
    found = []
    for kind, edges in (("critical", explanation.critical), ("potential", explanation.potential)):
        for edge in edges:
            strength = strengths.get((edge.source, edge.target))
            found.append(Arrow(kind, edge.source, edge.target, edge.depth, strength))
    for source, target in explanation.undecided:
        found.append(Arrow("undecided", source, target, None, strengths.get((source, target))))
    return found


def foremost(explanation: Layers, everything: bool) -> tuple[list[Arrow], str | None]:
    """Choose the nearest and strongest arrows, and word a count of any that are left out.

    The choice grows outwards from the target, best path first, so that each arrow has a path to it.
    A path is as near as its deepest arrow, and as strong as the product of their strengths.
    """
    pending = arrows(explanation)
    total = len(pending)
    chosen: list[Arrow] = []
    # The depth and the strength of each reached variable's path. The strength is negated, to sort first.
    paths = {explanation.target: (0, -1.0)}

    def path_from(arrow: Arrow) -> tuple[int, float]:
        depth, negated_strength = paths[arrow.target]
        if arrow.strength is not None:
            negated_strength *= arrow.strength
        return max(depth, arrow.depth or 0), negated_strength

    while everything or len(chosen) < MOST_EDGES:
        candidates = [arrow for arrow in pending if arrow.target in paths]
        if not candidates:
            break
        candidates.sort(key=lambda arrow: (arrow.kind == "undecided", *path_from(arrow)))
        # If only arrows into the target are left, no choice opens up another, so all are taken at once.
        only_direct = all(arrow.target == explanation.target for arrow in pending)
        taken = candidates if only_direct else candidates[:1]
        for arrow in taken:
            paths.setdefault(arrow.source, path_from(arrow))
            chosen.append(arrow)
            pending.remove(arrow)
    if not everything:
        chosen = chosen[:MOST_EDGES]
    if len(chosen) == total:
        return chosen, None
    return chosen, f"Left out: {counted(total - len(chosen), 'influence')}, weaker or further away."


def tree(explanation: Layers, style: Style) -> Iterator[str]:
    """Draw the influences as a tree of text, from the decision down. A variable is expanded only once."""
    edges, left_out = foremost(explanation, style.most is None)
    influenced = {arrow.target for arrow in edges}
    seen = {explanation.target}

    def branches(name: Label, indent: str) -> Iterator[str]:
        incoming = [arrow for arrow in edges if arrow.target == name]
        unseen = {arrow.source for arrow in incoming} - seen
        seen.update(unseen)
        for position, arrow in enumerate(incoming, start=1):
            is_last = position == len(incoming)
            twig = "└── " if is_last else "├── "
            stem = "    " if is_last else "│   "
            has_branches = arrow.source in influenced
            elsewhere = has_branches and arrow.source not in unseen
            yield indent + twig + _branch_text(explanation, arrow, style, elsewhere)
            if has_branches and not elsewhere:
                yield from branches(arrow.source, indent + stem)

    yield setting(explanation.target, explanation.value)
    yield from branches(explanation.target, "")
    if left_out:
        yield left_out


def _branch_text(explanation: Layers, arrow: Arrow, style: Style, explained_elsewhere: bool) -> str:
    """Write an arrow's source with its value, the kind of influence, and any remarks."""
    if arrow.kind in ("supports", "attacks"):
        role = f"{arrow.kind}, {size(arrow.strength or 0)}"
    else:
        role = style.paint(arrow.kind)
    parts = [f"{setting(arrow.source, own_value(explanation, arrow.source))} ({role})"]
    figure = numbers.own_figure(explanation._numbers, arrow.source)
    if figure is not None:
        parts.append(f"here {figure}")
    if arrow.source in explanation.inferred:
        parts.append("inferred")
    if (arrow.depth or 0) > 1:
        parts.append(f"{arrow.depth} changes away")
    if explained_elsewhere:
        parts.append("explained elsewhere")
    return ", ".join(parts)


def own_value(explanation: Layers, name: Label) -> Label:
    """Give a variable's value in the explanation, as it is printed."""
    return numbers.label(explanation._numbers, name, (explanation.evaluation[name],))


def size(strength: float) -> str:
    """Write a strength to two places, but never as zero."""
    return "under 0.01" if strength < 0.005 else f"{strength:.2f}"


def verdict(explanation: Counterfactual) -> Iterator[str]:
    """Say what would flip the decision now, what could, and what was searched."""
    edges, _ = foremost(explanation, everything=True)
    direct = [arrow for arrow in edges if arrow.target == explanation.target]
    # The decisive observations have a sentence of their own.
    others = [arrow for arrow in direct if arrow.source not in explanation.decisive]
    critical = [arrow.source for arrow in others if arrow.kind == "critical"]
    potential = [arrow.source for arrow in others if arrow.kind == "potential"]
    undecided = [arrow.source for arrow in others if arrow.kind == "undecided"]
    yield from _single_changes(explanation)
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
        flip = "flip found" if explanation._cut_short else "flip"
        return (
            f"The graph is empty: an influence acts with the others held fixed, and no {flip} is like that."
        )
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
        yield "No change to one observation alone would flip the decision now."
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
    """Copy a change with another value. `_replace` would lose what it goes through."""
    copy = Change(change.observation, value, change.decision)
    copy.through = change.through
    return copy


def moved(change: Change) -> list[str]:
    """Write the first few new values of the classifications that a change goes through."""
    values = [setting(name, value) for name, value in change.through.items()]
    rest = len(values) - _MOST_VALUES
    return [*values[:_MOST_VALUES], f"and {rest} more"] if rest > 1 else values
