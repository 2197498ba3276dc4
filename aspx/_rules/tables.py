"""Writes rules for other programs: as rows of plain cells, and as facts."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from aspx._asp.arithmetic import LARGEST
from aspx._asp.facts import Vocabulary, lines
from aspx._variables.domain import Domain
from aspx._variables.labels import Label
from aspx._wording import settings, shown

if TYPE_CHECKING:
    from aspx._rules.results import RuleSet

_FACTS_HEADER = """\
% Rules. Probabilities and certainty factors are in thousandths, and an infinite factor is #sup.
#defined rule/3. #defined condition/3. #defined certainty/2. #defined support/2. #defined prior/3.
"""


def rule_rows(rules: RuleSet) -> list[list[Any]]:
    """Make a header, and a row for each rule."""
    columns = ["probability", "cf", "support", "true_positives", "false_positives", "p_value"]
    columns += ["indeterminate", "infinite"]
    rows: list[list[Any]] = [["conditions", "variable", "value", *columns]]
    for rule in rules:
        figures = [getattr(rule, column) for column in columns]
        rows.append([settings(rule.conditions, " ^ "), shown(rule.variable), shown(rule.value), *figures])
    return rows


def rule_facts(rules: RuleSet) -> str:
    """Write the rules and the priors as ASP facts. The rules are numbered from 0."""
    terms = Vocabulary(Domain(name, labels) for name, labels in rules.domains.items())
    numbers = {name: variable for variable, name in enumerate(rules.domains)}

    def pair(name: Label, value: Label) -> str:
        return terms.pair(numbers[name], rules.domains[name].index(value))

    def facts() -> Iterator[str]:
        for prior in rules.priors:
            yield f"prior({pair(prior.variable, prior.value)},{round(1000 * prior.probability)})"
        for index, rule in enumerate(rules):
            yield f"rule({index},{pair(rule.variable, rule.value)})"
            for name, value in rule.conditions.items():
                yield f"condition({index},{pair(name, value)})"
            certainty = "#sup" if rule.infinite else min(round(1000 * rule.cf), LARGEST)
            yield f"certainty({index},{certainty})"
            if rule.support is not None:
                yield f"support({index},{rule.support})"

    return _FACTS_HEADER + lines(facts())
