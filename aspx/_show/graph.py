"""A counterfactual explanation as a graph."""

import importlib.util

from aspx._errors import AspxError
from aspx._read.files import FilePath
from aspx._results.counterfactual import Counterfactual
from aspx._show.files import file_format, write
from aspx._words import shown

FORMATS = ("svg", "png", "pdf", "dot")

# The colours stay apart for colour-blind readers, and the lines do without colour.
_EDGES = {
    "critical": 'color="#c2410c", style=solid, penwidth=2.2',
    "potential": 'color="#2563eb", style=dashed, penwidth=1.1, arrowhead=empty',
}
_TARGET = 'style="rounded,filled,bold", fillcolor="#fde68a", color="#1f2937", peripheries=2'
_INTERMEDIATE = 'fillcolor="#e5e7eb"'


def dot(explanation: Counterfactual, *, legend: bool = True) -> str:
    ids = {name: f"n{at}" for at, name in enumerate(explanation.relevant)}
    edges = {"critical": explanation.critical, "potential": explanation.potential}
    influenced = {edge.target for own in edges.values() for edge in own}
    lines = [
        'graph [rankdir=LR, nodesep=0.18, ranksep=0.7, pad=0.15, fontname="Helvetica", fontsize=10]',
        'node [shape=box, style="rounded,filled", fillcolor=white, color="#6b7280", fontname="Helvetica", '
        'fontsize=11, margin="0.16,0.06"]',
        "edge [arrowsize=0.8]",
    ]
    if legend:
        lines += _legend()
    for name, node in ids.items():
        look = (
            _TARGET
            if name == explanation.target
            else _INTERMEDIATE
            if name in influenced
            else "fillcolor=white"
        )
        value = shown(explanation.evaluation[name])
        label = f"{_quoted(shown(name))}\\n{'' if value.startswith(('<', '>')) else '= '}{_quoted(value)}"
        lines.append(f'{node} [label="{label}", {look}]')
    lines += [
        f"{ids[e.source]} -> {ids[e.target]} [{_EDGES[kind]}]" for kind, own in edges.items() for e in own
    ]
    return "digraph explanation {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def _legend() -> list[str]:
    samples = "; ".join(
        f'{kind} [label="{kind}", shape=plaintext, style="", height=0.2, fontsize=10]; '
        f"{kind}_end [shape=point, style=invis]; {kind} -> {kind}_end [{look}]"
        for kind, look in reversed(_EDGES.items())
    )
    return [f'subgraph cluster_legend {{ label="Legend"; color="#d1d5db"; style=rounded; {samples} }}']


def _quoted(text: str) -> str:
    """Graphviz gives a meaning to backslashes, quotes and entities."""
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


def can_draw() -> bool:
    try:
        return importlib.util.find_spec("pygraphviz") is not None
    except (ImportError, ValueError):  # an import hook that hides it
        return False


def check_can_save(path: FilePath) -> str:
    """The path's format, if that can be written here."""
    kind = file_format(path, FORMATS)
    if kind != "dot" and not can_draw():
        raise AspxError(
            'drawing needs the plot extra: run `pip install ".[plot]"` in the aspx checkout, '
            "or write a .dot file"
        )
    return kind


def svg(explanation: Counterfactual, *, legend: bool = True) -> str:
    """An <svg> element, to stand inside a page."""
    drawing = _draw(dot(explanation, legend=legend), "svg").decode()
    return drawing[drawing.index("<svg") :]


def save(explanation: Counterfactual, path: FilePath) -> None:
    kind = check_can_save(path)
    write(path, dot(explanation) if kind == "dot" else _draw(dot(explanation), kind))


def _draw(source: str, kind: str) -> bytes:
    import pygraphviz

    graph = pygraphviz.AGraph(string=source)
    if kind == "png":
        graph.graph_attr["dpi"] = "144"
    return bytes(graph.draw(format=kind, prog="dot"))
