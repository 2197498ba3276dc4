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
    def cell(key: str, value: Any) -> Any:
        if key in ("row", "prediction"):
            return shown(value)
        if key in ("twins", "smallest"):
            return "; ".join(f"{settings(own['values'], ' & ')} -> {shown(own['decision'])}" for own in value)
        if key == "enough" and value is not None:
            return settings(value, " & ") or "(nothing is needed)"
        return "; ".join(map(shown, value)) if isinstance(value, list) else value

    table = records(audit)
    return [list(table[0]), *([cell(*item) for item in record.items()] for record in table)]
