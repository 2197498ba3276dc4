"""Results as Jupyter shows them."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from aspx._classifiers.classifier import Classifier
from aspx._explanations.counterfactual_results import Counterfactual
from aspx._explanations.pros_and_cons import ProsAndCons
from aspx._explanations.results import Enumeration
from aspx._rules.results import RuleSet
from aspx._show import graph
from aspx._show.influences import verdict
from aspx._show.sets_text import printout
from aspx._show.tables import rule_rows
from aspx._show.text import firmness, listed, text
from aspx._wording import counted, shown

_MOST_ANSWERS = 10
_MOST_ROWS = 30


def bundle(result: Any) -> dict[str, str]:
    """Write a result by MIME type: as text always, and as HTML where that is clearer."""
    html = _html(result)
    formats = {"text/plain": text(result)}
    if html:
        # The class keeps MathJax from reading a label's dollar signs as mathematics.
        formats["text/html"] = f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'
    return formats


def _html(result: Any) -> str | None:
    """Write a result as a graph or a table, or give None if it has neither."""
    if isinstance(result, Counterfactual) and graph.can_draw():
        return graph.svg(result, everything=False) + _paragraphs([*verdict(result), *firmness(result)])
    if isinstance(result, ProsAndCons) and result.layered and graph.can_draw():
        return graph.svg(result, everything=False) + _paragraphs(firmness(result))
    if isinstance(result, Enumeration):
        return _answers_html(result)
    if isinstance(result, RuleSet):
        return _rules_html(result)
    if isinstance(result, Classifier):
        return _classifier_html(result)
    return None


def _answers_html(result: Enumeration) -> str:
    heading, lines, total = printout(result, _MOST_ANSWERS)
    rows = [[line] for line in lines]
    return _paragraphs(heading) + _table([], rows, total) + _paragraphs(firmness(result))


def _rules_html(rules: RuleSet) -> str:
    header, *rows = rule_rows(rules)
    cells = [[_rule_cell(value) for value in row] for row in rows[:_MOST_ROWS]]
    return _paragraphs([counted(len(rules), "rule")]) + _table(header, cells, len(rows))


def _rule_cell(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:.3g}"
    return "" if value is None else value


def _classifier_html(clf: Classifier) -> str:
    rows = []
    for name, labels in list(clf.domains.items())[:_MOST_ROWS]:
        role = "classification" if name in clf.classifications else "observation"
        rows.append([shown(name), role, listed(labels)])
    heading = text(clf).splitlines()[:1]
    return _paragraphs(heading) + _table(["variable", "role", "values"], rows, len(clf.domains))


def _paragraphs(lines: Iterable[str]) -> str:
    return "".join(f"<p>{escape(line)}</p>" for line in lines)


def _table(header: Sequence[str], rows: Sequence[Sequence[Any]], total: int) -> str:
    """Write a table of these rows, and say how many more of the `total` there are."""
    body = "".join(_table_row("td", row) for row in rows)
    table = f"<table>{_table_row('th', header)}{body}</table>"
    if total > len(rows):
        table += _paragraphs([f"... and {total - len(rows):,} more"])
    return table


def _table_row(tag: str, cells: Sequence[Any]) -> str:
    inside = "".join(f'<{tag} style="text-align:left">{escape(str(cell))}</{tag}>' for cell in cells)
    return f"<tr>{inside}</tr>"
