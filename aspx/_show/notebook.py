"""Results as Jupyter shows them."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from aspx._kinds.pros_and_cons import ProsAndCons
from aspx._model.classifier import Classifier
from aspx._results.base import Enumeration
from aspx._results.counterfactual import Counterfactual
from aspx._results.rules import RuleSet
from aspx._show import graph
from aspx._show.influences import verdict
from aspx._show.sets_text import printout
from aspx._show.tables import rule_rows
from aspx._show.text import firmness, listed, text
from aspx._wording import counted, shown

_MOST_ANSWERS = 10
_MOST_ROWS = 30


def bundle(result: Any) -> dict[str, str]:
    """Text always, and HTML where that is clearer."""
    html = _html(result)
    # The class keeps MathJax from reading a label's dollar signs as mathematics.
    rich = {"text/html": f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'} if html else {}
    return {"text/plain": text(result), **rich}


def _html(result: Any) -> str | None:
    if isinstance(result, Counterfactual) and graph.can_draw():
        return graph.svg(result, everything=False) + _paragraphs([*verdict(result), *firmness(result)])
    if isinstance(result, ProsAndCons) and result.layered and graph.can_draw():
        return graph.svg(result, everything=False) + _paragraphs(firmness(result))
    if isinstance(result, Enumeration):
        heading, lines, total = printout(result, _MOST_ANSWERS)
        rows = [[line] for line in lines]
        return _paragraphs(heading) + _table([], rows, total) + _paragraphs(firmness(result))
    if isinstance(result, RuleSet):
        header, *rules = rule_rows(result)
        cells = [
            [f"{x:.3g}" if isinstance(x, float) else "" if x is None else x for x in row]
            for row in rules[:_MOST_ROWS]
        ]
        return _paragraphs([counted(len(result), "rule")]) + _table(header, cells, len(rules))
    if isinstance(result, Classifier):
        rows = [
            [
                shown(name),
                "classification" if name in result.classifications else "observation",
                listed(labels),
            ]
            for name, labels in list(result.domains.items())[:_MOST_ROWS]
        ]
        return _paragraphs(text(result).splitlines()[:1]) + _table(
            ["variable", "role", "values"], rows, len(result.domains)
        )
    return None


def _paragraphs(lines: Iterable[str]) -> str:
    return "".join(f"<p>{escape(line)}</p>" for line in lines)


def _table(header: Sequence[str], rows: Sequence[Sequence[Any]], total: int) -> str:
    def line(tag: str, cells: Sequence[Any]) -> str:
        return (
            "<tr>"
            + "".join(f'<{tag} style="text-align:left">{escape(str(c))}</{tag}>' for c in cells)
            + "</tr>"
        )

    rest = [f"... and {total - len(rows):,} more"] if total > len(rows) else []
    return f"<table>{line('th', header)}{''.join(line('td', row) for row in rows)}</table>{_paragraphs(rest)}"
