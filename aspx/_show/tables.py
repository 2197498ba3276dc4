"""Results as rows of plain cells, the first being the header."""

from typing import Any

from aspx._results.audit import Audit, records
from aspx._results.rules import RuleSet
from aspx._words import settings, shown


def rule_rows(rules: RuleSet) -> list[list[Any]]:
    columns = ["probability", "cf", "support", "true_positives", "false_positives", "p_value"]
    columns += ["indeterminate", "infinite"]
    return [["conditions", "variable", "value", *columns]] + [
        [settings(rule.conditions, " ^ "), shown(rule.variable), shown(rule.value)]
        + [getattr(rule, column) for column in columns]
        for rule in rules
    ]


def audit_rows(audit: Audit) -> list[list[Any]]:
    lists = ["critical", "potential", "flips"]
    return [["row", "prediction", *lists]] + [
        [shown(record["row"]), shown(record["prediction"])]
        + ["; ".join(map(shown, record[key])) for key in lists]
        for record in records(audit)
    ]
