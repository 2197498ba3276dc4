"""A rule set as ASP facts."""

from collections.abc import Iterator

from aspx._asp.facts import lines
from aspx._asp.syntax import LARGEST
from aspx._asp.terms import Vocabulary
from aspx._model.domain import Domain
from aspx._model.labels import Label
from aspx._results.rules import RuleSet

_HEADER = """\
% Rules. Probabilities and certainty factors are in thousandths, and an infinite factor is #sup.
#defined rule/3. #defined condition/3. #defined certainty/2. #defined support/2. #defined prior/3.
"""


def rule_facts(rules: RuleSet) -> str:
    words = Vocabulary(Domain(name, labels) for name, labels in rules.domains.items())
    numbers = {name: variable for variable, name in enumerate(rules.domains)}

    def pair(name: Label, value: Label) -> str:
        return words.pair(numbers[name], rules.domains[name].index(value))

    def facts() -> Iterator[str]:
        for prior in rules.priors:
            yield f"prior({pair(prior.variable, prior.value)},{round(1000 * prior.probability)})"
        for at, rule in enumerate(rules):
            yield f"rule({at},{pair(rule.variable, rule.value)})"
            yield from (f"condition({at},{pair(*condition)})" for condition in rule.conditions.items())
            yield f"certainty({at},{'#sup' if rule.infinite else min(round(1000 * rule.cf), LARGEST)})"
            if rule.support is not None:
                yield f"support({at},{rule.support})"

    return _HEADER + lines(facts())
