"""An audit and its parts as short plain text."""

import functools
from collections.abc import Iterator
from typing import Any

from aspx._results.audit import AnyInput, Audit, Flip, Statistic
from aspx._show import findings
from aspx._words import Style, counted, either, setting, shown


@functools.singledispatch
def lines(result: Any, style: Style) -> Iterator[str]:
    raise TypeError(f"no text for a {type(result).__name__}")


@lines.register
def _flip(flip: Flip, style: Style) -> Iterator[str]:
    name = flip.observation
    after = either(twin[name] for twin in flip.twins or [flip.twin])
    yield f"<Flip: row {shown(flip.row)}, {shown(name)} from {shown(flip.evaluation[name])} to {after}>"


@lines.register
def _any_input(answer: AnyInput, style: Style) -> Iterator[str]:
    yield findings.any_input(answer)


@lines.register
def _statistic(statistic: Statistic, style: Style) -> Iterator[str]:
    if statistic.kind in ("critical", "potential"):
        yield f"{statistic.kind} influences: {statistic.mean_length:.1f} a row"
        return
    if not statistic.mean_count:
        yield f"{statistic.kind.replace('_', ' ')}: none found in time, over {counted(statistic.rows, 'row')}"
        return
    bound = f"at least {statistic.mean_count:,.1f}" if statistic.cut_short else f"{statistic.mean_count:,.1f}"
    yield (
        f"{statistic.kind.replace('_', ' ')}: {bound} a row, of mean length {statistic.mean_length:.1f}, "
        f"over {counted(statistic.rows, 'row')}"
        + (
            f", {statistic.cut_short:,} of them cut short by the limit or the timeout"
            if statistic.cut_short
            else ""
        )
    )


@lines.register
def _audit(audit: Audit, style: Style) -> Iterator[str]:
    yield f"Audit of {shown(audit.target)} on {counted(len(audit.index), 'row')}"
    for name in audit.protected:
        flips = [flip for flip in audit.flips if flip.observation == name]
        critical = sum(flip.critical for flip in flips)
        yield f"{shown(name)} alone flips {counted(len(flips), 'row')}, and is critical in {critical:,}."
        groups = findings.groups(audit, name)
        yield from (f"  {_group(name, group)}" for group in groups[: style.most])
        yield from style.rest(len(groups))
    if len(audit.protected) > 1:
        flipped = "at least " * bool(audit.unsettled) + counted(len(audit.biased), "row")
        only = f", {len(audit.joint):,} of them only together" * bool(audit.joint)
        yield f"Alone or together they flip {flipped}{only}."
    yield from map(findings.any_input, findings.beyond_the_data(audit))
    yield "Rows in which each observation is an influence, and in which it alone flips the decision:"
    ranked = audit.ranking().to_dict("records")
    listed = ranked[: style.most]
    listed += [row for row in ranked[len(listed) :] if row["observation"] in audit.protected]
    for row in listed:
        counts = f"{row['critical']:,} critical, {row['potential']:,} potential"
        counts += f", {row['undecided']:,} undecided" * bool(row["undecided"])
        yield f"  {shown(row['observation'])}: {counts}; flips {row['flips']:,}"
    yield from Style(len(listed)).rest(len(ranked))
    yield "Explanations:"
    yield from (
        f"  {next(lines(s, style))}" for s in audit.statistics if s.kind not in ("critical", "potential")
    )
    yield from findings.caveats(audit)


def _group(name: Any, group: findings.Group) -> str:
    twins = [shown(value) + f" ({rows:,})" * (len(group.twins) > 1) for value, rows in group.twins]
    who = f"{group.size:,} with {setting(name, group.value)} that get {shown(group.decision)}"
    return f"Of {who}, {group.rows:,} would get {shown(group.twin_decision)} as {either(twins)}."
