"""An audit and its parts as short plain text."""

import functools
from collections.abc import Iterator
from typing import Any

from aspx._results.audit import Audit, Flip, Statistic
from aspx._words import Style, counted, shown


@functools.singledispatch
def lines(result: Any, style: Style) -> Iterator[str]:
    raise TypeError(f"no text for a {type(result).__name__}")


@lines.register
def _flip(flip: Flip, style: Style) -> Iterator[str]:
    before, after = shown(flip.evaluation[flip.observation]), shown(flip.twin[flip.observation])
    yield f"<Flip: row {shown(flip.row)}, {shown(flip.observation)} from {before} to {after}>"


@lines.register
def _statistic(statistic: Statistic, style: Style) -> Iterator[str]:
    if statistic.kind in ("critical", "potential"):
        yield f"{statistic.kind} influences: {statistic.mean_length:.1f} a row"
        return
    bound = f"at least {statistic.mean_count:,.1f}" if statistic.cut_short else f"{statistic.mean_count:,.1f}"
    yield (
        f"{statistic.kind.replace('_', ' ')}: {bound} a row, of mean length {statistic.mean_length:.1f}, "
        f"over {counted(statistic.rows, 'row')}"
        + (f", {statistic.cut_short:,} of them cut short by the limit" if statistic.cut_short else "")
    )


@lines.register
def _audit(audit: Audit, style: Style) -> Iterator[str]:
    yield f"Audit of {shown(audit.target)} on {counted(len(audit.index), 'row')}"
    for name in audit.protected:
        flips = [flip for flip in audit.flips if flip.observation == name]
        critical = sum(flip.critical for flip in flips)
        yield f"{shown(name)} alone flips {counted(len(flips), 'row')}, and is critical in {critical:,}."
    totals = audit.influence().groupby("observation", sort=False)[["critical", "potential"]].sum()
    yield "Rows in which each observation is an influence:"
    ranked = list(totals.sort_values("critical", ascending=False, kind="stable").itertuples())
    listed = ranked[: style.most]
    listed += [row for row in ranked[len(listed) :] if row[0] in audit.protected]
    yield from (f"  {shown(name)}: {c:,} critical, {p:,} potential" for name, c, p in listed)
    yield from Style(len(listed)).rest(len(ranked))
    yield "Explanations:"
    yield from (
        f"  {next(lines(s, style))}" for s in audit.statistics if s.kind not in ("critical", "potential")
    )
