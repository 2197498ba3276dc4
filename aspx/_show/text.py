"""Writes results as short plain text.

`text` is the way in. It calls `lines`, for which each type of result registers a function.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

from aspx._account import wording as account_text
from aspx._account.account import Account
from aspx._classifiers.classifier import Classifier
from aspx._diagnostics.sensitivity import Entry, Sensitivity
from aspx._explainer.from_data import Comparison
from aspx._explanations.counterfactual_results import Counterfactual, Influence, Step, Walk
from aspx._explanations.fit_of_findings import Surprise
from aspx._explanations.pending import NextTests, SameDecision
from aspx._explanations.prime_implicants import Attribution
from aspx._explanations.pros_and_cons import ProsAndCons, SignedInfluence
from aspx._explanations.results import Enumeration, Explanation, Qualified
from aspx._rules.results import Rule, RuleSet
from aspx._show import numbers
from aspx._show.influences import Layers, size, tree, verdict
from aspx._show.numbers import finding
from aspx._show.sets_text import printout
from aspx._variables.labels import Label
from aspx._wording import Style, chance, counted, setting, settings, shown

# Of more values than this, only the first and the last are printed.
_MOST_VALUES = 20
_REASONS = {
    "critical": "a critical influence",
    "potential": "a potential influence",
    "random": "picked at random",
}


def text(result: Any, style: Style | None = None) -> str:
    """Write any result, and then how firm its decision is."""
    return "\n".join([*lines(result, style or Style()), *firmness(result)])


def firmness(result: Any) -> Iterator[str]:
    """Write the decision's probability, runner-up and threshold, and the result's notes."""
    if isinstance(result, Account):  # it says all this in its own words
        return
    if isinstance(result, Explanation) and result.probability is not None and result:
        yield from _probabilities(result)
    if isinstance(result, Qualified):
        yield from result.notes


def _probabilities(result: Any) -> Iterator[str]:
    yield f"The probability of {setting(result.target, result.value)} is {chance(result.probability)}."
    if isinstance(result, Layers) and result.runner_up is not None:
        runner_up, probability = result.runner_up
        yield f"The runner-up is {shown(runner_up)}, at {chance(probability)}."
    if result.threshold is not None:
        value, level = result.threshold
        yield f"The threshold is {level:g}: at that probability or more, the decision is {shown(value)}."


@functools.singledispatch
def lines(result: Any, style: Style) -> Iterator[str]:
    """Write a result's own lines. Each type of result registers its writer."""
    raise TypeError(f"no text for a {type(result).__name__}")


@lines.register
def _classifier(clf: Classifier, style: Style) -> Iterator[str]:
    yield (
        f"Classifier with {counted(len(clf.observations), 'observation')}, "
        f"{counted(len(clf.classifications), 'classification')} "
        f"and {counted(len(clf.influences), 'influence')}"
    )
    for title, names in (("Observations", clf.observations), ("Classifications", clf.classifications)):
        yield f"{title}:"
        domains = clf.domains
        for name in names[: style.most]:
            yield f"  {shown(name)}: {listed(domains[name])}"
        yield from style.rest(len(names))


def listed(labels: Sequence[Any]) -> str:
    """List a variable's values, or only the first two and the last if there are many."""
    if len(labels) <= _MOST_VALUES:
        return ", ".join(map(shown, labels))
    return f"{shown(labels[0])}, {shown(labels[1])}, ... {shown(labels[-1])} ({len(labels):,} values)"


@lines.register
def _counterfactual(result: Counterfactual, style: Style) -> Iterator[str]:
    yield from tree(result, style)
    yield from verdict(result)


@lines.register
def _influence(edge: Influence, style: Style) -> Iterator[str]:
    if not edge.witness:
        yield f"<Influence of {shown(edge.source)} on {shown(edge.target)}>"
        return
    before, after = edge.witness

    def change(name: Label) -> str:
        return f"{shown(name)} from {shown(before[name])} to {shown(after[name])}"

    yield f"<Influence: changing {change(edge.source)} takes {change(edge.target)}>"


@lines.register
def _enumeration(result: Enumeration, style: Style) -> Iterator[str]:
    heading, answers, total = printout(result, style.most)
    yield from heading
    yield from (f"  {answer}" for answer in answers)
    yield from style.rest(total)


@lines.register
def _attribution(result: Attribution, style: Style) -> Iterator[str]:
    decision = setting(result.target, result.value)
    implicants = counted(result.count, "prime implicant")
    if result.complete:
        yield f"Each observation's share of the {implicants} of {decision}"
        ranked = sorted(result.relevant, key=lambda name: -result.share[name])
    else:
        yield f"Incomplete: {decision} may have more than the {implicants} found."
        yield "Those are no fair sample, so no share is printed, and more may be relevant than these:"
        ranked = sorted(result.relevant, key=lambda name: name not in result.necessary)
    for name in ranked[: style.most]:
        share = f"{result.share[name]:.1%}" if result.complete else "relevant"
        yield f"  {shown(name)}: {'necessary' if name in result.necessary else share}"
    yield from style.rest(len(ranked))


@lines.register
def _pros_and_cons(result: ProsAndCons, style: Style) -> Iterator[str]:
    if result.layered:
        yield from _layered_pros_and_cons(result, style)
    else:
        yield from _flat_pros_and_cons(result, style)


def _layered_pros_and_cons(result: ProsAndCons, style: Style) -> Iterator[str]:
    """Write the tree of influences, and then the findings for and against that are in no influence."""
    yield from tree(result, style)
    if result.edges:
        yield "Each number is the most that another value would move the probability one step up."
    drawn = {edge.source for edge in result.edges}
    for title, side in (("For", result.supports), ("Against", result.attacks)):
        undrawn = [name for name in side if name not in drawn]
        if not undrawn:
            continue
        yield f"{title} it too, though by no path of influences:"
        for name in undrawn[: style.most]:
            yield f"  {finding(result._numbers, name, side[name])}"
        yield from style.rest(len(undrawn))


def _flat_pros_and_cons(result: ProsAndCons, style: Style) -> Iterator[str]:
    yield f"Pros and cons of {setting(result.target, result.value)}, with its probability at other values"
    for title, side in (("For", result.supports), ("Against", result.attacks)):
        yield f"{title}:" if side else f"{title}: nothing"
        for name in list(side)[: style.most]:
            yield f"  {finding(result._numbers, name, side[name])} ({_otherwise(result, name)})"
        yield from style.rest(len(side))


def _otherwise(result: ProsAndCons, name: Label) -> str:
    """Write the decision's probability at an observation's other values."""
    probabilities = result.otherwise[name]
    chances = {value: chance(probability) for value, probability in probabilities.items()}
    runs = numbers.runs(result._numbers, name, chances)
    if len(runs) > _MOST_VALUES:
        return f"{chance(min(probabilities.values()))} to {chance(max(probabilities.values()))} otherwise"
    cases = [f"{chances[run[0]]} if {shown(numbers.label(result._numbers, name, run))}" for run in runs]
    return ", ".join(cases)


@lines.register
def _signed_influence(edge: SignedInfluence, style: Style) -> Iterator[str]:
    verb = "supports" if edge.supports else "attacks"
    yield f"<{shown(edge.source)} {verb} {shown(edge.target)}, by {size(edge.strength)}>"


@lines.register
def _same_decision(result: SameDecision, style: Style) -> Iterator[str]:
    decision = setting(result.target, result.value)
    results = counted(len(result.pending), "pending result")
    yield f"With {results} in, the probability that {decision} stands is {chance(result.same_decision)}."


@lines.register
def _next_tests(result: NextTests, style: Style) -> Iterator[str]:
    decision = setting(result.target, result.value)
    yield f"Next tests for {decision}, the most informative first" if result.tests else "Nothing is pending."
    for name in list(result.tests)[: style.most]:
        flip, information = result.tests[name].values()
        yield f"  {shown(name)}: {information:.3f} bits, and flips it with probability {chance(flip)}"
    yield from style.rest(len(result.tests))


@lines.register
def _surprise(result: Surprise, style: Style) -> Iterator[str]:
    fit = "worse than" if result.conflict > 0 else "at least as well as"
    yield f"The conflict is {result.conflict:.2f} bits: the findings fit together {fit} by chance."
    yield "Each finding's probability, given the others:"
    ranked = list(result.probability.items())
    for name, probability in ranked[: style.most]:
        yield f"  {setting(name, result.findings[name])}: {chance(probability)}"
    yield from style.rest(len(ranked))


@lines.register
def _sensitivity(result: Sensitivity, style: Style) -> Iterator[str]:
    decision = setting(result.target, result.value)
    yield f"{counted(len(result.entries), 'number')} in the network's tables could flip {decision} alone"
    yield from (f"  {entry}" for entry in result.entries[: style.most])
    yield from style.rest(len(result.entries))


@lines.register
def _entry(entry: Entry, style: Style) -> Iterator[str]:
    yield account_text.entry(entry)


@lines.register
def _account(account: Account, style: Style) -> Iterator[str]:
    yield from account_text.lines(account, style)


@lines.register
def _walk(result: Walk, style: Style) -> Iterator[str]:
    yield f"A {'guided' if result.guided else 'random'} walk from {setting(result.target, result.value)}:"
    longer = Style(None if style.most is None else 3 * style.most)
    for number, step in enumerate(result.steps[: longer.most], start=1):
        yield f"  {number}. {step}"
    yield from longer.rest(len(result.steps))
    taken = counted(len(result.steps), "step")
    if result.flipped:
        yield f"After {taken}, the decision flips to {shown(result.steps[-1].evaluation[result.target])}."
    else:
        yield f"After {taken}, the walk stops and the decision has not flipped."


@lines.register
def _step(step: Step, style: Style) -> Iterator[str]:
    change = f"{shown(step.observation)} from {shown(step.old)} to {shown(step.new)}"
    yield f"Change {change}, {_REASONS[step.reason]}."


@lines.register
def _rule(rule: Rule, style: Style) -> Iterator[str]:
    if not rule.conditions:
        yield f"P( {setting(rule.variable, rule.value)} ) = {rule.probability:.2f}"
        return
    yield f"IF ({settings(rule.conditions, ' ^ ')}) THEN ({setting(rule.variable, rule.value)})"
    notes = []
    if rule.indeterminate:
        notes.append("indeterminate evidence")
    if rule.infinite:
        notes.append("infinite confidence")
    if rule.support is not None:
        notes.append(f"support = {rule.support}, TP = {rule.true_positives}, FP = {rule.false_positives}")
        notes.append(f"p = {rule.p_value:.2g}" if rule.p_value else "p < 1e-300")
    aside = f"  ({', '.join(notes)})" if notes else ""
    yield f"    CF = {rule.cf:.2f}{aside}"


@lines.register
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
        yield f"No rules.{hint}" if rules.priors else "No rules."


def comparison(found: Comparison, most: int) -> Iterator[str]:
    """Write how many rows two classifiers differ on, and up to `most` of the reasons."""
    yield f"The two classifiers differ on {found.differ:,} of {counted(found.rows, 'row')}."
    if found.impossible:
        yield f"For one of them, {counted(found.impossible, 'row')} cannot occur."
    if found.reasons:
        yield f"The widest of the {counted(len(found.reasons), 'reason')} found, each enough for both:"
    for values, (old, new), rows in found.reasons[:most]:
        reason = settings(values) or "(any input)"
        yield f"  {counted(rows, 'row')}, from {shown(old)} to {shown(new)}: {reason}"
    if found.unexplained:
        yield f"Incomplete: time ran out with no reason for {counted(found.unexplained, 'row')}."
