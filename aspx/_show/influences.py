"""A graph of influences in words: which edges to show, their tree, and what would flip the decision."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from aspx._kinds.pros_and_cons import ProsAndCons
from aspx._model.labels import Label
from aspx._results.counterfactual import Change, Counterfactual
from aspx._show import numbers
from aspx._wording import Style, counted, either, setting, settings, shown

Layers: TypeAlias = Counterfactual | ProsAndCons

# Of the values that flip a decision, a sentence names this many; and of variables, this many.
_MOST_VALUES, _MOST_NAMES = 4, 8
# A tree or a picture has this many edges, unless all are asked for.
MOST_EDGES = 20

FLAT = "This is the flat explanation: all but the observations and the decision is summed out."


class Arrow(NamedTuple):
    kind: str
    source: Label
    target: Label
    depth: int | None = None
    strength: float | None = None


def arrows(explanation: Layers) -> list[Arrow]:
    if isinstance(explanation, ProsAndCons):
        return [
            Arrow("supports" if edge.supports else "attacks", edge.source, edge.target, None, edge.strength)
            for edge in explanation.edges
        ]
    strengths = {} if explanation._strengths is None else explanation._strengths.value
    found = [Arrow("critical", e.source, e.target, e.depth) for e in explanation.critical]
    found += [Arrow("potential", e.source, e.target, e.depth) for e in explanation.potential]
    found += [Arrow("undecided", *edge) for edge in explanation.undecided]
    return [arrow._replace(strength=strengths.get((arrow.source, arrow.target))) for arrow in found]


def foremost(explanation: Layers, everything: bool) -> tuple[list[Arrow], str | None]:
    """The nearest and strongest arrows, each with a path to the target; and a count of any others.

    A path is as near as its deepest arrow, and as strong as the product of their strengths.
    """
    waiting, chosen = arrows(explanation), list[Arrow]()
    total, paths = len(waiting), {explanation.target: (0, -1.0)}

    def path(arrow: Arrow) -> tuple[int, float]:
        depth, weakness = paths[arrow.target]
        return max(depth, arrow.depth or 0), weakness * (1 if arrow.strength is None else arrow.strength)

    while (joined := [arrow for arrow in waiting if arrow.target in paths]) and (
        everything or len(chosen) < MOST_EDGES
    ):
        joined.sort(key=lambda arrow: (arrow.kind == "undecided", *path(arrow)))
        for best in joined if all(arrow.target == explanation.target for arrow in waiting) else joined[:1]:
            paths.setdefault(best.source, path(best))
            chosen.append(best)
            waiting.remove(best)
    chosen = chosen if everything else chosen[:MOST_EDGES]
    left_out = counted(total - len(chosen), "influence")
    return chosen, None if len(chosen) == total else f"Left out: {left_out}, weaker or further away."


def tree(explanation: Layers, style: Style) -> Iterator[str]:
    edges, left_out = foremost(explanation, style.most is None)
    seen, influenced = {explanation.target}, {arrow.target for arrow in edges}

    def branches(name: Label, indent: str) -> Iterator[str]:
        incoming = [arrow for arrow in edges if arrow.target == name]
        fresh = {arrow.source for arrow in incoming} - seen
        seen.update(fresh)
        for at, (kind, source, _, depth, strength) in enumerate(incoming, start=1):
            twig, stem = ("└── ", "    ") if at == len(incoming) else ("├── ", "│   ")
            role = f"{kind}, {size(strength or 0)}" if kind in ("supports", "attacks") else style.paint(kind)
            figure = numbers.own_figure(explanation._numbers, source)
            remarks = {
                f"here {figure}": figure is not None,
                "inferred": source in explanation.inferred,
                f"{depth} changes away": (depth or 0) > 1,
                "explained elsewhere": source in influenced - fresh,
            }
            line = f"{indent}{twig}{setting(source, own_value(explanation, source))} ({role})"
            yield ", ".join([line, *filter(remarks.get, remarks)])
            if source in fresh & influenced:
                yield from branches(source, indent + stem)

    yield setting(explanation.target, explanation.value)
    yield from branches(explanation.target, "")
    if left_out:
        yield left_out


def own_value(explanation: Layers, name: Label) -> Label:
    """A variable's value in the explanation, as it is printed."""
    return numbers.label(explanation._numbers, name, (explanation.evaluation[name],))


def size(strength: float) -> str:
    return "under 0.01" if strength < 0.005 else f"{strength:.2f}"


def verdict(explanation: Counterfactual) -> Iterator[str]:
    """What would flip the decision now, what could, and what was searched."""
    direct = [arrow for arrow in foremost(explanation, True)[0] if arrow.target == explanation.target]
    critical, potential, undecided = (
        [arrow.source for arrow in direct if arrow.kind == kind and arrow.source not in explanation.decisive]
        for kind in ("critical", "potential", "undecided")
    )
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
    if explanation._cut_short:
        findings = len(explanation.evaluation) - len(explanation.inferred)
        yield f"Searched: every case that differs in at most {explanation.within} of the {findings} findings."
        yield "Larger changes may show more influences, or make a critical one potential."
    if not explanation.layered:
        yield FLAT
        if explanation._has_layers:
            yield "For the graph through what is inferred, ask with layered=True (--layered)."


def _some(names: Sequence[Label], explanation: Counterfactual) -> str:
    marked = [f"{shown(name)} (inferred)" if name in explanation.inferred else name for name in names]
    return _first(marked, _MOST_NAMES, "others")


def _first(labels: Sequence[Label], most: int, others: str) -> str:
    rest = len(labels) - most
    return either([*labels[:most], f"{rest} {others}"] if rest > 1 else labels)


def why_empty(explanation: Counterfactual) -> str:
    if explanation.flips or explanation.nearest or explanation._blanking:
        flip = "flip found" if explanation._cut_short else "flip"
        return (
            f"The graph is empty: an influence acts with the others held fixed, and no {flip} is like that."
        )
    if explanation._cut_short:
        return "The graph is empty, since the decision is the same in every case searched."
    return "Nothing has a critical or a potential influence on the decision."


def no_flip(explanation: Counterfactual, examples: bool = True) -> Iterator[str]:
    """How far the nearest flip is, if that is more than one change."""
    if explanation._blanking and not explanation.flips:
        yield f"It would differ only if {_some(explanation._blanking, explanation)} had not been recorded."
    elif explanation.nearest:
        example = f", such as {settings(explanation.nearest)}" if examples else ""
        yield f"The nearest flip takes {len(explanation.nearest)} changes{example}."
    elif explanation._cut_short and not explanation.flips:
        yield f"A flip would take more than {counted(explanation.within or 0, 'change')}."


def _single_changes(explanation: Counterfactual) -> Iterator[str]:
    if not explanation.flips:
        yield "No change to one observation alone would flip the decision now."
        yield from no_flip(explanation)
    if explanation.decisive:
        yield f"Any change to {_some(explanation.decisive, explanation)} alone would flip the decision now."
    partly = list(
        by_observation(c for c in explanation.flips if c.observation not in explanation.decisive).items()
    )
    for at, (name, changes) in enumerate(partly[:_MOST_NAMES]):
        decisions = {change.value: change.decision for change in changes}
        runs = numbers.runs(explanation._numbers, name, decisions)
        values = [numbers.new_value(explanation._numbers, name, run) for run in runs]
        to = _first(values, _MOST_VALUES, "other values")
        yield (
            f"So would changing {shown(name)} to {to}."
            if at
            else f"Changing {shown(name)} alone to {to} would flip the decision now."
        )
    if rest := [name for name, _ in partly[_MOST_NAMES:]]:
        yield f"So would some changes to {_some(rest, explanation)}."
    for change in routes(explanation):
        yield (
            f"With {setting(change.observation, change.value)}, the classifier would infer "
            f"{', '.join(moved(change))}, and decide {shown(change.decision)}."
        )


def by_observation(changes: Iterable[Change]) -> dict[Label, list[Change]]:
    grouped: dict[Label, list[Change]] = {}
    for change in changes:
        grouped.setdefault(change.observation, []).append(change)
    return grouped


def routes(explanation: Counterfactual) -> list[Change]:
    """For observations that flip the decision and are not in the graph, the flip that moves the least.

    Its value is joined with any neighbouring ranges that move the same.
    """
    outside = by_observation(c for c in explanation.flips if c.observation not in explanation.relevant)
    found = []
    for name, changes in outside.items():
        least = min(changes, key=lambda change: len(change.through) or math.inf)
        if not least.through:
            continue
        outcomes = {change.value: (change.decision, *change.through.items()) for change in changes}
        run = next(run for run in numbers.runs(explanation._numbers, name, outcomes) if least.value in run)
        found.append(with_value(least, numbers.label(explanation._numbers, name, run)))
    return found[:_MOST_NAMES]


def with_value(change: Change, value: Label) -> Change:
    """Copy a change with another value. `_replace` would lose what it goes through."""
    copy = Change(change.observation, value, change.decision)
    copy.through = change.through
    return copy


def moved(change: Change) -> list[str]:
    values = [setting(name, value) for name, value in change.through.items()]
    rest = len(values) - _MOST_VALUES
    return [*values[:_MOST_VALUES], f"and {rest} more"] if rest > 1 else values
