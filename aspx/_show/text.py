"""Results as short plain text."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from aspx._model.classifier import Classifier
from aspx._results.audit import Audit, Flip, Statistic
from aspx._results.counterfactual import Counterfactual, Influence
from aspx._results.enumerations import Enumeration
from aspx._results.rules import Rule, RuleSet
from aspx._results.walk import Step, Walk
from aspx._show.answers import describe, summary
from aspx._show.words import counted, either, setting, settings, shown

_REASONS = {
    "critical": "a critical influence",
    "potential": "a potential influence",
    "random": "picked at random",
}


class Style(NamedTuple):
    """How many answers to list, or None for all; and how to mark the words "critical" and "potential"."""

    most: int | None = 10
    paint: Callable[[str], str] = str


def text(result: Any, style: Style | None = None) -> str:
    return "\n".join(_lines(result, style or Style()))


@functools.singledispatch
def _lines(result: Any, style: Style) -> Iterator[str]:
    raise TypeError(f"no text for a {type(result).__name__}")


@_lines.register
def _classifier(clf: Classifier, style: Style) -> Iterator[str]:
    yield (
        f"Classifier with {counted(len(clf.observations), 'observation')}, "
        f"{counted(len(clf.classifications), 'classification')} "
        f"and {counted(len(clf.influences), 'influence')}"
    )
    for title, names in (("Observations", clf.observations), ("Classifications", clf.classifications)):
        yield f"{title}:"
        domains = clf.domains
        yield from (f"  {shown(x)}: {', '.join(map(shown, domains[x]))}" for x in names[: style.most])
        yield from _rest(len(names), style)


@_lines.register
def _counterfactual(explanation: Counterfactual, style: Style) -> Iterator[str]:
    edges = [("critical", edge) for edge in explanation.critical]
    edges += [("potential", edge) for edge in explanation.potential]
    seen = {explanation.target}

    def branches(name: Any, indent: str) -> Iterator[str]:
        own = [(kind, edge.source) for kind, edge in edges if edge.target == name]
        fresh = {source for _, source in own} - seen
        seen.update(fresh)
        for at, (kind, source) in enumerate(own, start=1):
            twig, stem = ("└── ", "    ") if at == len(own) else ("├── ", "│   ")
            elsewhere = source not in fresh and any(edge.target == source for _, edge in edges)
            line = f"{setting(source, explanation.evaluation[source])} ({style.paint(kind)})"
            yield indent + twig + line + (", explained elsewhere" if elsewhere else "")
            if source in fresh:
                yield from branches(source, indent + stem)

    yield setting(explanation.target, explanation.value)
    yield from branches(explanation.target, "")
    yield from verdict(explanation)


def verdict(explanation: Counterfactual) -> Iterator[str]:
    """What would flip the decision now, and what could."""
    critical, potential = (
        [edge.source for edge in edges if edge.target == explanation.target]
        for edges in (explanation.critical, explanation.potential)
    )
    if critical:
        yield f"Any change to {either(critical)} alone would flip the decision now."
    elif potential:
        yield "There is no influencer whose every change would flip the decision now."
    else:
        yield "Nothing has a critical or a potential influence on the decision."
    if potential:
        yield f"A change to {either(potential)} could flip it in some cases."


@_lines.register
def _influence(edge: Influence, style: Style) -> Iterator[str]:
    before, after = edge.witness
    source, target = (
        f"{shown(x)} from {shown(before[x])} to {shown(after[x])}" for x in (edge.source, edge.target)
    )
    yield f"<Influence: changing {source} takes {target}>"


@_lines.register
def _enumeration(result: Enumeration, style: Style) -> Iterator[str]:
    yield from summary(result)
    yield from (f"  {describe(result, at)}" for at in range(len(result))[: style.most])
    yield from _rest(len(result), style)


def _rest(count: int, style: Style) -> Iterator[str]:
    if style.most is not None and count > style.most:
        yield f"  ... and {count - style.most:,} more"


@_lines.register
def _step(step: Step, style: Style) -> Iterator[str]:
    change = f"{shown(step.observation)} from {shown(step.old)} to {shown(step.new)}"
    yield f"Change {change}, {_REASONS[step.reason]}."


@_lines.register
def _walk(walk: Walk, style: Style) -> Iterator[str]:
    yield f"A {'guided' if walk.guided else 'random'} walk from {setting(walk.target, walk.value)}:"
    most = None if style.most is None else 3 * style.most
    yield from (f"  {at}. {text(step)}" for at, step in enumerate(walk.steps[:most], start=1))
    yield from _rest(len(walk.steps), Style(most))
    taken = counted(len(walk.steps), "step")
    if walk.flipped:
        yield f"After {taken}, the decision flips to {shown(walk.steps[-1].evaluation[walk.target])}."
    else:
        yield f"After {taken}, the walk stops and the decision has not flipped."


@_lines.register
def _rule(rule: Rule, style: Style) -> Iterator[str]:
    if not rule.conditions:
        yield f"P( {setting(rule.variable, rule.value)} ) = {rule.probability:.2f}"
        return
    yield f"IF ({settings(rule.conditions, ' ^ ')}) THEN ({setting(rule.variable, rule.value)})"
    notes = ["indeterminate evidence"] * rule.indeterminate + ["infinite confidence"] * rule.infinite
    if rule.support is not None:
        notes.append(f"support = {rule.support}, TP = {rule.true_positives}, FP = {rule.false_positives}")
        notes.append(f"p = {rule.p_value:.2g}" if rule.p_value else "p < 1e-300")
    yield f"    CF = {rule.cf:.2f}" + (f"  ({', '.join(notes)})" if notes else "")


@_lines.register
def _rule_set(rules: RuleSet, style: Style) -> Iterator[str]:
    if rules.priors:
        yield "Probabilities:"
        for name in dict.fromkeys(prior.variable for prior in rules.priors):
            yield f"- {shown(name)}"
            yield from (f"    {text(prior)}" for prior in rules.priors if prior.variable == name)
        yield ""
    yield from map(text, rules)
    if not rules:
        hint = ' A variable has them only if it has parents, as the structure "brl" gives the target.'
        yield "No rules." + hint * bool(rules.priors)


@_lines.register
def _flip(flip: Flip, style: Style) -> Iterator[str]:
    before, after = shown(flip.evaluation[flip.observation]), shown(flip.twin[flip.observation])
    yield f"<Flip: row {shown(flip.row)}, {shown(flip.observation)} from {before} to {after}>"


@_lines.register
def _statistic(statistic: Statistic, style: Style) -> Iterator[str]:
    if statistic.kind in ("critical", "potential"):
        yield f"{statistic.kind} influences: {statistic.mean_length:.1f} a row"
        return
    bound = f"at least {statistic.mean_count:,.1f}" if statistic.cut_short else f"{statistic.mean_count:,.1f}"
    yield (
        f"{statistic.kind.replace('_', ' ')}: {bound} a row, of mean length {statistic.mean_length:.1f}, "
        f"over {counted(statistic.rows, 'row')}"
        + (f", {statistic.cut_short:,} of them cut short by the limit" if statistic.cut_short else "")
    )


@_lines.register
def _audit(audit: Audit, style: Style) -> Iterator[str]:
    yield f"Audit of {shown(audit.target)} on {counted(len(audit.index), 'row')}"
    for name in audit.protected:
        flips = [flip for flip in audit.flips if flip.observation == name]
        critical = sum(flip.critical for flip in flips)
        yield f"{shown(name)} alone flips {counted(len(flips), 'row')}, and is critical in {critical:,}."
    totals = audit.influence().groupby("observation", sort=False)[["critical", "potential"]].sum()
    yield "Rows in which each observation is an influence:"
    ranked = list(totals.sort_values("critical", ascending=False, kind="stable").itertuples())
    listed = ranked[: style.most]
    listed += [row for row in ranked[len(listed) :] if row[0] in audit.protected]
    yield from (f"  {shown(name)}: {c:,} critical, {p:,} potential" for name, c, p in listed)
    yield from _rest(len(ranked), Style(len(listed)))
    yield "Explanations:"
    yield from (f"  {text(s)}" for s in audit.statistics if s.kind not in ("critical", "potential"))
