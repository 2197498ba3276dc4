"""What the HTML pages share: their templates, and a graph as a figure."""

from __future__ import annotations

import functools
import re
from typing import TYPE_CHECKING, Any

from aspx._explanations.arrows import foremost, tree
from aspx._explanations.counterfactual import graph
from aspx._explanations.counterfactual.results import Counterfactual
from aspx._explanations.counterfactual.wording import verdict
from aspx._wording import Style, counted, shown

if TYPE_CHECKING:
    import jinja2

# A graph with more boxes is too tall to read.
_MOST_BOXES = 30


def render(template: str, *, package: str = "aspx._pages", **values: Any) -> str:
    """Fill in one of a package's HTML templates. The values are escaped."""
    return _templates(package).get_template(template).render(graph=graph, **values)


@functools.cache
def _templates(package: str) -> jinja2.Environment:
    """Load a package's templates and the shared ones. Compiling one takes longer than filling it in."""
    import jinja2

    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(package), jinja2.PackageLoader("aspx._pages")])
    templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    templates.filters.update(shown=shown, counted=counted, percent=percent, number="{:,}".format)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates


def percent(share: float) -> str:
    """Write a share as a percentage, which is never rounded to none or all."""
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.1%}"


def picture(explanation: Counterfactual, everything: bool) -> tuple[str, int]:
    """Draw a graph as an <svg> element with no legend, and give its width in points too."""
    svg = graph.svg(explanation, legend=False, everything=everything)
    # A title would show the node's number as a tooltip, and ids would repeat from graph to graph.
    svg = re.sub(r'<title>[^<]*</title>|(?<=<g) id="\w+"', "", svg)
    return svg, int(re.findall(r'width="(\d+)pt"', svg)[0])


def figure(explanation: Counterfactual, everything: bool) -> dict[str, Any]:
    """Gather what the templates' `figure` macro takes: the verdict, and the graph.

    The graph is a tree of text if nothing can be drawn here, and is left out if it is too tall.
    """
    boxes = graph.boxes(explanation, everything)
    sentences = list(verdict(explanation))
    if not graph.can_draw():
        return {"verdict": sentences, "text": "\n".join([*tree(explanation, Style()), *sentences])}
    if len(boxes) > _MOST_BOXES:
        return {"verdict": sentences}
    svg, width = picture(explanation, everything)
    arrows, _ = foremost(explanation, everything)
    return {
        "verdict": sentences,
        "svg": svg,
        "width": width,
        "boxes": boxes.values(),
        "arrows": arrows,
        "notes": list(graph.notes(explanation, everything)),
    }
