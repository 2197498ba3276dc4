"""Writes an audit as one self-contained page, or as CSV or JSON.

The page's findings are laid out by `templates/report.html`. Its tables of rows are drawn in the browser, by
the scripts beside it, from the data that `browser_data` packs.
"""

import dataclasses
import functools
from collections import Counter
from typing import Any

from aspx._audit import about, wording
from aspx._audit.browser_data import browser_data
from aspx._audit.findings import Finding, findings
from aspx._audit.ranges import TwinLine, as_phrase, in_words, own_value, range_indices, twin_lines
from aspx._audit.results import Audit, records, tally
from aspx._explanations.counterfactual.results import Change, Counterfactual
from aspx._explanations.counterfactual.wording import by_observation, with_value
from aspx._explanations.results import Frozen
from aspx._files.opening import FilePath
from aspx._files.writing import csv_text, file_format, json_text, write
from aspx._pages import templating
from aspx._variables.runs import label_of, runs_of
from aspx._wording import either, settings, shown

FORMATS = ("html", "csv", "json")
_COMMON_GRAPHS = 4


def save(audit: Audit, path: FilePath) -> None:
    """Write the audit to a file, in the format that its suffix names."""
    write(path, render(audit, file_format(path, FORMATS)))


def render(audit: Audit, kind: str) -> str:
    """Give the audit as text, in one of the `FORMATS`."""
    if kind == "html":
        return page(audit)
    if kind == "csv":
        return csv_text(_csv_rows(audit))
    return json_text(audit.to_dict())


def _csv_rows(audit: Audit) -> list[list[Any]]:
    """Give a header, and then each row's record as plain cells, with its twins as the page has them.

    A last column says what was audited, once. Lines above the header would stop programs reading the file.
    """
    table = records(audit)
    for record in table:
        record["twins"] = []
        record["about"] = ""
    for line in twin_lines(audit):
        values = {name: " or ".join(map(shown, labels)) for name, labels in line.values.items()}
        table[line.position]["twins"].append({"values": values, "decision": line.decision})
    table[0]["about"] = about.in_one_cell(audit)
    rows = [list(table[0])]
    for record in table:
        rows.append([_csv_cell(column, value) for column, value in record.items()])
    return rows


def _csv_cell(column: str, value: Any) -> Any:
    if column in ("row", "prediction", "recorded"):
        return shown(value)
    if column in ("twins", "smallest"):
        changes = [f"{settings(change['values'], ' & ')} -> {shown(change['decision'])}" for change in value]
        return "; ".join(changes)
    if column == "enough" and value is not None:
        return settings(value, " & ") or "(nothing is needed)"
    if column == "protected":
        return settings(value, " & ")
    if isinstance(value, list):
        return "; ".join(map(shown, value))
    return value


def page(audit: Audit) -> str:
    """Give the report as HTML."""
    found = findings(audit)
    twins = twin_lines(audit)
    statistics = {statistic.kind: statistic for statistic in audit.statistics}
    total = len(audit.index)
    return templating.render(
        "report.html",
        package="aspx._audit",
        in_words=functools.partial(in_words, audit),
        own_value=functools.partial(own_value, audit),
        as_phrase=as_phrase,
        wording=wording,
        any_protected=either(audit.protected) if audit.protected else "",
        about=about.entries(audit),
        audit=audit,
        total=total,
        numbered=audit.index == tuple(range(total)),
        decisions=Counter(explanation.value for explanation in audit.explanations).most_common(),
        protected=found,
        examples={finding.observation: _example(finding, twins) for finding in found if finding.groups},
        range_indices=range_indices(audit),
        twins=twins,
        ranking=audit.ranking().to_dict("records"),
        tally=tally(audit),
        implicants=statistics.get("prime_implicants"),
        common=_commonest_figures(audit),
        data=browser_data(audit, twins),
    )


def _example(finding: Finding, twins: list[TwinLine]) -> TwinLine:
    """Find the line that has the commonest twin of a finding's largest group."""
    group = finding.groups[0]
    flip, twin = group.example
    of_the_row = (line for line in twins if line.position == flip.position)
    return next(line for line in of_the_row if line.decision == group.twin_decision and line.has(twin))


def _commonest_figures(audit: Audit) -> list[dict[str, Any]]:
    """Draw the commonest shapes of explanation, each for the first row that has it."""
    shapes = [_shape(explanation) for explanation in audit.explanations]
    figures = []
    for shape, count in Counter(shapes).most_common(_COMMON_GRAPHS):
        figures.append(_figure(audit, shapes.index(shape)) | {"count": count})
    return figures


def _shape(explanation: Counterfactual) -> tuple[Any, ...]:
    """Reduce an explanation to its decision, its arrows and what flips it, without the row's values."""
    critical = tuple((edge.source, edge.target) for edge in explanation.critical)
    potential = tuple((edge.source, edge.target) for edge in explanation.potential)
    flipping = frozenset(change.observation for change in explanation.flips)
    return explanation.value, critical, potential, explanation.undecided, explanation.decisive, flipping


def _figure(audit: Audit, position: int) -> dict[str, Any]:
    """Draw one row's explanation, with its own numbers, and with ranges joined and spelt out."""
    explanation = audit.explanations[position]
    evaluation = dict(explanation.evaluation)
    for name in explanation.evaluation:
        if name in audit.binned:
            evaluation[name] = own_value(audit, position, name)
    flips = []
    for change in _joined_flips(audit, explanation):
        value = change.value
        if change.observation in audit.binned:
            value = f"“{in_words(audit, change.observation, value)}”"
        flips.append(with_value(change, value))

    spelt_out = dataclasses.replace(
        explanation,
        evaluation=Frozen(evaluation),
        flips=tuple(flips),
        layered=True,  # the page says once that explanations are flat
    )
    return templating.figure(spelt_out, everything=True) | {"row": audit.index[position]}


def _joined_flips(audit: Audit, explanation: Counterfactual) -> list[Change]:
    """Join the single changes to neighbouring ranges that get the same decision.

    For an observation outside the graph, what a change goes through is told, so that must agree too.
    """
    indices = range_indices(audit)
    found = []
    for name, changes in by_observation(explanation.flips).items():
        by_value = {change.value: change for change in changes}
        outcomes = {}
        for change in changes:
            told = () if name in explanation.relevant else tuple(change.through.items())
            outcomes[change.value] = change.decision, told
        for run in runs_of(outcomes, indices.get(name, {})):
            found.append(with_value(by_value[run[0]], label_of(run)))
    return found
