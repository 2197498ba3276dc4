"""An audit as one self-contained page, or as data."""

from collections import Counter
from typing import Any

import jinja2

from aspx._kinds.counterfactual import verdict
from aspx._read.files import FilePath
from aspx._results.audit import Audit, sources
from aspx._results.counterfactual import Counterfactual
from aspx._show import graph
from aspx._show.files import csv_text, file_format, json_text, write
from aspx._show.tables import audit_rows
from aspx._show.text import text
from aspx._words import counted, shown

FORMATS = ("html", "csv", "json")
_COMMON_GRAPHS = 4


def save(audit: Audit, path: FilePath) -> None:
    write(path, render(audit, file_format(path, FORMATS)))


def render(audit: Audit, kind: str) -> str:
    if kind == "html":
        return report(audit)
    return csv_text(audit_rows(audit)) if kind == "csv" else json_text(audit.to_dict())


def report(audit: Audit) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("aspx._show"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    templates.filters.update(shown=shown, counted=counted, percent=_percent)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    influence = audit.influence().to_dict("records")
    protected = [
        (name, [flip for flip in audit.flips if flip.observation == name]) for name in audit.protected
    ]
    return templates.get_template("report.html").render(
        audit=audit,
        total=len(audit.index),
        with_critical=sum(any(e.target == audit.target for e in x.critical) for x in audit.explanations),
        protected=protected,
        examples=[_figure(audit, flips[0].position) | {"flip": flips[0]} for _, flips in protected if flips],
        classes=[own for value in audit.classes if (own := _ranked(influence, value))],
        common=_common(audit),
        drawn=graph.can_draw(),
        data=_browser_data(audit),
    )


def _percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"


def _ranked(influence: list[dict[Any, Any]], value: Any) -> list[dict[Any, Any]]:
    own = [record for record in influence if record["class"] == value]
    return sorted(own, key=lambda record: (-record["critical"], -record["potential"]))


def _figure(audit: Audit, position: int) -> dict[str, Any]:
    explanation = audit.explanations[position]
    return {
        "row": audit.index[position],
        "svg": graph.svg(explanation, legend=False) if graph.can_draw() else None,
        "text": text(explanation),
        "verdict": next(verdict(explanation)),
    }


def _common(audit: Audit) -> list[dict[str, Any]]:
    """The commonest shapes of explanation, each drawn for the first row that has it."""

    def shape(x: Counterfactual) -> tuple[Any, ...]:
        return x.value, *(tuple((e.source, e.target) for e in edges) for edges in (x.critical, x.potential))

    shapes = [shape(explanation) for explanation in audit.explanations]
    commonest = Counter(shapes).most_common(_COMMON_GRAPHS)
    return [_figure(audit, shapes.index(key)) | {"count": count} for key, count in commonest]


def _browser_data(audit: Audit) -> dict[str, Any]:
    """What the page's tables page through. Each text is stored once, and each distinct case too."""
    texts: dict[str, int] = {}
    cases: dict[int, int] = {}
    table: list[Any] = []

    def number(label: Any) -> int:
        return texts.setdefault(shown(label), len(texts))

    for explanation in audit.explanations:
        if cases.setdefault(id(explanation), len(table)) == len(table):
            found = sources(audit, explanation)
            marks = dict.fromkeys(found["critical"], "c") | dict.fromkeys(found["potential"], "p")
            values = [number(explanation.evaluation[name]) for name in (audit.target, *audit.observations)]
            table.append([values, "".join(marks.get(name, "-") for name in audit.observations)])
    flips = [
        [
            f.position,
            audit.observations.index(f.observation),
            number(f.twin[f.observation]),
            number(f.twin[audit.target]),
        ]
        for f in audit.flips
    ]
    return {
        "names": [shown(name) for name in (audit.target, *audit.observations)],
        "texts": list(texts),
        "cases": table,
        "rows": [[shown(row), cases[id(x)]] for row, x in zip(audit.index, audit.explanations, strict=True)],
        "flips": flips,
    }
