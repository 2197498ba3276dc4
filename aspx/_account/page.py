"""Lays out an account as one HTML page. The sentences are those of `wording` and `sides`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from aspx._account import sides, wording
from aspx._explanations.arrows import branches, foremost
from aspx._explanations.counterfactual import graph
from aspx._explanations.counterfactual.results import Counterfactual
from aspx._pages import templating
from aspx._wording import Style

if TYPE_CHECKING:
    from aspx._account.account import Account

# The longest bar of the chart stands for at least this move, so that a slight one looks slight.
_LEAST_SCALE = 0.25
# A drawing is given this many pixels for each of its points, or else gives way to a list. Its names then
# print at 9 pt.
_LEAST_PIXELS = 1.1


def page(account: Account) -> str:
    """Write the account as an HTML page."""
    groups = list(sides.groups(account))
    rows = [row for group in groups for row in group.rows]
    longest = max((max(row.for_it, row.against_it) for row in rows), default=0)
    influences = wording.influences(account)
    return templating.render(
        "account.html",
        package="aspx._account",
        account=account,
        wording=wording,
        likelier=wording.likelier(account),
        headline=list(wording.headline(account)),
        warning=wording.warning(account),
        groups=groups,
        has_bars=longest > 0,
        has_flips=any(row.flips for row in rows),
        scale=max(longest, _LEAST_SCALE),
        sections=list(wording.sections(account)),
        influences=influences,
        drawing=None if influences is None or influences.graph is None else _drawing(influences.graph),
    )


def _drawing(explanation: Counterfactual) -> dict[str, Any]:
    """Gather the paper's graph as an indented list, and as a picture too if one can be drawn here."""
    drawing: dict[str, Any] = {"branches": [(len(twigs), x) for twigs, x in branches(explanation, Style())]}
    if not graph.can_draw():
        return drawing
    svg, width = templating.picture(explanation, everything=False)
    arrows, _ = foremost(explanation, everything=False)
    return drawing | {
        "svg": svg,
        "least_width": round(width * _LEAST_PIXELS),
        "arrows": arrows,
        "boxes": set(graph.boxes(explanation, everything=False).values()),
    }
