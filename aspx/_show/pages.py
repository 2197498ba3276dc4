"""What the HTML pages share: their templates, and a graph as a figure."""

import re
from typing import Any

from aspx._results.counterfactual import Counterfactual
from aspx._show import graph
from aspx._show.influences import foremost, tree, verdict
from aspx._wording import Style, counted, shown

# A graph with more boxes is too tall to read.
_MOST_BOXES = 30


def render(template: str, *, package: str = "aspx._show", **values: Any) -> str:
    import jinja2

    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(package), jinja2.PackageLoader("aspx._show")])
    templates = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    templates.filters.update(shown=shown, counted=counted, percent=percent, number="{:,}".format)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates.get_template(template).render(graph=graph, **values)


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.001 else ">99.9%" if 0.999 < share < 1 else f"{share:.1%}"


def figure(explanation: Counterfactual, everything: bool) -> dict[str, Any]:
    """What the macro of this name takes."""
    boxes, found = graph.boxes(explanation, everything), dict[str, Any](verdict=list(verdict(explanation)))
    if not graph.can_draw():
        return found | {"text": "\n".join([*tree(explanation, Style()), *found["verdict"]])}
    if len(boxes) > _MOST_BOXES:
        return found
    # A title would show the node's number as a tooltip, and ids would repeat from graph to graph.
    svg = re.sub(
        r'<title>[^<]*</title>|(?<=<g) id="\w+"',
        "",
        graph.svg(explanation, legend=False, everything=everything),
    )
    found |= {"svg": svg, "width": int(re.findall(r'width="(\d+)pt"', svg)[0]), "boxes": boxes.values()}
    return found | {
        "arrows": foremost(explanation, everything)[0],
        "notes": list(graph.notes(explanation, everything)),
    }
