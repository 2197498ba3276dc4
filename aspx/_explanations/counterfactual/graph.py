"""Draws a counterfactual explanation, or layered pros and cons.

`dot` writes the graph in Graphviz's language. `svg` and `save` have pygraphviz lay that out.
"""

import html
import importlib.util
import os
import textwrap
import threading
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress

from aspx._errors import AspxError
from aspx._explanations.arrows import Arrow, Drawable, foremost, own_value, size
from aspx._explanations.counterfactual.results import Change, Counterfactual
from aspx._explanations.counterfactual.wording import mismatches, moved, no_flip, routes, scope, why_empty
from aspx._files.opening import FilePath
from aspx._files.writing import file_format, write
from aspx._variables.labels import Label
from aspx._wording import exact_chance, shown

FORMATS = ("svg", "png", "pdf", "dot")

# The colours stay apart for colour-blind readers, and the lines do without colour.
_LINES = {
    "critical": ("#c2410c", "solid", "penwidth=2.2"),
    "potential": ("#2563eb", "dashed", "penwidth=1.1, arrowhead=empty"),
    "undecided": ("#6b7280", "dotted", "penwidth=1.4, arrowhead=odot"),
    "supports": ("#2563eb", "solid", "arrowhead=normal"),
    "attacks": ("#c2410c", "dashed", "arrowhead=tee"),
}
_FILLS = {
    "observed": "#ffffff",
    "inferred": "#e5e7eb",
    "flips": "#ffedd5",
    "route": "#f5f3ff",
    "decision": "#fde68a",
}
_BORDERS = {
    "flips": ', color="#c2410c", penwidth=1.6',
    "route": ", shape=note, style=filled, fontsize=9",
    "decision": ', style="rounded,filled,bold", color="#1f2937", peripheries=2',
}

# What each kind of box and arrow means.
BOXES = {
    "observed": "a finding",
    "flips": "a finding that can flip the decision alone",
    "inferred": "inferred by the classifier",
    "route": "what the classifier would infer instead, on the way to another decision",
    "decision": "the decision",
}
ARROWS = {
    "critical": "every other value in the first box changes the second, if its other influences stay fixed",
    "potential": "not critical, but some other value in the first box changes the second, in some case",
    "undecided": "not critical, and whether it is potential was not settled in time",
    "supports": "with another value in the first box, the second would be less probable, by up to the number",
    "attacks": "with another value in the first box, the second would be more probable, by up to the number",
}

_DEFAULTS = (
    'graph [rankdir=LR, nodesep=0.12, ranksep=0.6, pad=0.15, fontname="Helvetica", fontsize=9]',
    'node [shape=box, style="rounded,filled", color="#6b7280", fontname="Helvetica", fontsize=11, '
    'margin="0.14,0.06", height=0.3]',
    'edge [arrowsize=0.8, fontname="Helvetica", fontsize=9]',
)

# With more boxes than this above one another, each label takes one line, so that the graph stays short.
_MOST_TALL = 9
# A remark in the legend is wrapped at so many characters.
_LEGEND_WIDTH = 130
_STDERR = threading.Lock()


def boxes(explanation: Drawable, everything: bool = True) -> dict[Label, str]:
    """Find the variables that are drawn, each with its kind of box."""
    edges, _ = foremost(explanation, everything)
    sources = {arrow.source for arrow in edges}
    kinds = {}
    for name in explanation.evaluation:
        if name in sources:
            kinds[name] = "inferred" if name in explanation.inferred else "observed"
    if isinstance(explanation, Counterfactual):
        left_out = set(explanation.relevant) - sources
        for change in explanation.flips:
            if change.observation not in left_out:
                kinds[change.observation] = "flips"
    kinds[explanation.target] = "decision"
    return kinds


def notes(explanation: Drawable, everything: bool = True) -> Iterator[str]:
    """Warn of what a reader of the graph might get wrong. No user's text is in these sentences."""
    edges, left_out = foremost(explanation, everything)
    if any(arrow.source in explanation.inferred for arrow in edges):
        yield "An arrow from an inferred box relates the classifier's conclusions. It is not a cause."
    if any((arrow.depth or 0) > 1 for arrow in edges):
        yield "A number on an arrow is how many findings must change before that influence shows."
    if any(arrow.strength is not None for arrow in edges):
        yield "The thicker an arrow, the more a change to its first box moves the second's probability."
    if left_out:
        yield left_out
    if isinstance(explanation, Counterfactual):
        drawn = {*explanation.relevant, *(change.observation for change in routes(explanation))}
        if any(change.observation not in drawn for change in explanation.flips):
            yield "A box with no arrow can flip the decision, though no chain of influences leads from it."
        if not edges:
            yield why_empty(explanation)
            yield from no_flip(explanation, examples=False)
        yield from scope(explanation)


def dot(explanation: Drawable, *, legend: bool = True, everything: bool = True) -> str:
    """Write the graph in Graphviz's DOT language."""
    kinds = boxes(explanation, everything)
    edges, _ = foremost(explanation, everything)
    changes = routes(explanation) if isinstance(explanation, Counterfactual) else []
    ids = {name: f"n{number}" for number, name in enumerate(kinds)}
    gap = " " if _height(explanation, kinds, edges) > _MOST_TALL else "\\n"

    lines: list[str] = list(_DEFAULTS)
    for name, kind in kinds.items():
        lines.append(_box(ids[name], kind, _label(explanation, name, kind, gap)))
    for arrow in edges:
        lines.append(f"{ids[arrow.source]} -> {ids[arrow.target]} [{_arrow_attributes(arrow)}]")
    for number, change in enumerate(changes):
        lines.append(_box(f"r{number}", "route", _route_label(change)))
        lines.append(f'{ids[change.observation]} -> r{number} -> {ids[explanation.target]} [color="#6b7280"]')
    if legend:
        used = set(kinds.values()) | {arrow.kind for arrow in edges}
        if changes:
            used.add("route")
        remarks = list(notes(explanation, everything))
        if isinstance(explanation, Counterfactual):
            remarks += mismatches(explanation, among=kinds)
        lines.append(_legend(used, remarks))
    body = "".join(f"  {line};\n" for line in lines)
    return "digraph explanation {\n" + body + "}\n"


def _height(explanation: Drawable, kinds: dict[Label, str], edges: list[Arrow]) -> int:
    """Estimate how many boxes stand above one another."""
    if "inferred" in kinds.values():
        return sum(arrow.target == explanation.target for arrow in edges)
    return len(kinds)


def _route_label(change: Change) -> str:
    """Write what a change makes the classifier infer and decide, in lines that are aligned left."""
    lines = [f"if {shown(change.value)}:", *moved(change), f"and so {shown(change.decision)}"]
    return "".join(f"{_quoted(line)}\\l" for line in lines)


def _box(node: str, kind: str, label: str) -> str:
    return f'{node} [label="{label}", fillcolor="{_FILLS[kind]}"{_BORDERS.get(kind, "")}]'


def _label(explanation: Drawable, name: Label, kind: str, gap: str) -> str:
    """Write the text in a variable's box, with `gap` between its name and its value."""
    value = shown(own_value(explanation, name))
    equals = "" if value.startswith(("<", ">")) else "= "
    label = f"{_quoted(shown(name))}{gap}{equals}{_quoted(value)}"
    if kind == "flips":
        label += f"{gap}(can flip it alone)"
    if kind == "decision" and explanation.probability is not None:
        for line in _probability_lines(explanation):
            label += f"\\n{_quoted(line)}"
    return label


def _probability_lines(explanation: Drawable) -> Iterator[str]:
    """Write the probability in the decision's box, with the threshold or else the runner-up."""
    subject, _ = explanation._subject
    whose = "" if subject == explanation.value else f" of {shown(subject)}:"
    yield f"probability{whose} {explanation._chance}"
    runner_up = explanation._runner_up_in_words()
    if explanation.threshold is not None:
        yield f"{exact_chance(explanation._level)} needed"
    elif runner_up is not None:
        yield f"runner-up: {runner_up}"


def _arrow_attributes(arrow: Arrow) -> str:
    """Style an arrow by its kind, thicken it by its strength, and label it with a strength or a depth."""
    colour, line, attributes = _LINES[arrow.kind]
    if arrow.kind in ("supports", "attacks"):
        strength = arrow.strength or 0
        attributes += f', penwidth={0.7 + 3.5 * strength:.1f}, label="{size(strength)}"'
    elif arrow.strength is not None:
        attributes += f", penwidth={0.6 + 4 * arrow.strength:.1f}"
    if (arrow.depth or 0) > 1:
        attributes += f', label="{arrow.depth}"'
    return f'color="{colour}", style={line}, {attributes}'


def _legend(kinds: Collection[str], remarks: list[str]) -> str:
    """Write the table under the graph, which explains these kinds of boxes and arrows."""
    rows = ['<td colspan="2" align="left"><b>Legend</b></td>']
    for kind, meaning in BOXES.items():
        if kind in kinds:
            sample = f'<td align="left" border="1" style="rounded" bgcolor="{_FILLS[kind]}"></td>'
            rows.append(f'{sample}<td align="left">{meaning}</td>')
    for kind, (colour, line, _) in _LINES.items():
        if kind in kinds:
            sample = f'<td align="left" ><font color="{colour}">{line} arrow</font></td>'
            rows.append(f'{sample}<td align="left">{kind}: {ARROWS[kind]}</td>')
    for remark in remarks:
        for line in textwrap.wrap(remark, _LEGEND_WIDTH, subsequent_indent="    "):
            text = html.escape(line.replace("\\", "\\\\"), quote=False)
            rows.append(f'<td colspan="2" align="left">{text}</td>')
    table = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'label=<<table border="0" color="#6b7280" cellspacing="3" cellpadding="1">{table}</table>>'


def _quoted(text: str) -> str:
    """Escape backslashes, quotes and entities, to which Graphviz gives a meaning."""
    return text.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


def can_draw() -> bool:
    """Say whether pygraphviz is installed, without importing it."""
    try:
        return importlib.util.find_spec("pygraphviz") is not None
    except (ImportError, ValueError):  # an import hook that hides it
        return False


def check_can_save(path: FilePath) -> str:
    """Find the path's format, and raise unless that can be written here."""
    kind = file_format(path, FORMATS)
    if kind != "dot" and not can_draw():
        raise AspxError(
            'drawing needs the plot extra: run `pip install ".[plot]"` in the aspx checkout, '
            "or write a .dot file"
        )
    return kind


def svg(explanation: Drawable, *, legend: bool = True, everything: bool = True) -> str:
    """Draw the graph as an <svg> element, to stand inside a page."""
    source = dot(explanation, legend=legend, everything=everything)
    drawing = _draw(source, "svg").decode()
    return drawing[drawing.index("<svg") :]


def save(explanation: Drawable, path: FilePath, *, everything: bool) -> None:
    """Write the graph to a file, in the format that its extension names."""
    kind = check_can_save(path)
    source = dot(explanation, everything=everything)
    content = source if kind == "dot" else _draw(source, kind)
    write(path, content)


def _draw(source: str, kind: str) -> bytes:
    """Lay out a graph that is written in DOT, and render it in this kind of format."""
    import pygraphviz

    try:
        graph = pygraphviz.AGraph(string=source)
    except (OSError, pygraphviz.DotError) as error:  # Graphviz reads it from a temporary file
        raise AspxError(
            f"cannot draw the graph, which needs a temporary file: {error}; "
            "free some space, or set TMPDIR to another folder"
        ) from None
    if kind == "png":
        graph.graph_attr["dpi"] = "144"
    with _quiet():
        return bytes(graph.draw(format=kind, prog="dot"))


@contextmanager
def _quiet() -> Iterator[None]:
    """Discard all that is written to standard error.

    The Fontconfig in pygraphviz's wheels warns of a newer system's settings, straight to descriptor 2.
    """
    with _STDERR, ExitStack() as stack:
        with suppress(OSError):  # there may be no such descriptor
            original = os.dup(2)
            stack.callback(os.close, original)
            sink = os.open(os.devnull, os.O_WRONLY)
            stack.callback(os.close, sink)
            stack.callback(os.dup2, original, 2)
            os.dup2(sink, 2)
        yield
