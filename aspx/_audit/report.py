"""An audit as one self-contained page, or as data."""

import dataclasses
import functools
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any

from aspx._audit import wording
from aspx._audit.results import Audit, Changes, records, roles, tally
from aspx._audit.wording import in_words, joined_twins, range_indices
from aspx._model.labels import Label
from aspx._read.files import FilePath
from aspx._results.base import Frozen
from aspx._results.counterfactual import Change, Counterfactual
from aspx._show import pages
from aspx._show.files import csv_text, file_format, json_text, write
from aspx._show.influences import by_observation, with_value
from aspx._show.runs import Indices, indices_of, label_of, runs_of
from aspx._wording import settings, shown

FORMATS = ("html", "csv", "json")
_COMMON_GRAPHS = 4


def save(audit: Audit, path: FilePath) -> None:
    write(path, render(audit, file_format(path, FORMATS)))


def render(audit: Audit, kind: str) -> str:
    if kind == "html":
        return report(audit)
    return csv_text(audit_rows(audit)) if kind == "csv" else json_text(audit.to_dict())


def audit_rows(audit: Audit) -> list[list[Any]]:
    def cell(key: str, value: Any) -> Any:
        if key in ("row", "prediction", "recorded"):
            return shown(value)
        if key in ("twins", "smallest"):
            return "; ".join(f"{settings(x['values'], ' & ')} -> {shown(x['decision'])}" for x in value)
        if key == "enough" and value is not None:
            return settings(value, " & ") or "(nothing is needed)"
        return "; ".join(map(shown, value)) if isinstance(value, list) else value

    table = records(audit)
    for at, twins in joined_twins(audit).items():
        table[at]["twins"] = [twin._asdict() for twin in twins]
    return [list(table[0]), *([cell(*item) for item in record.items()] for record in table)]


def report(audit: Audit) -> str:
    protected = [_protected(audit, name) for name in audit.protected]
    changes = [(at, change) for at, found in joined_twins(audit).items() for change in found]
    return pages.render(
        "report.html",
        package="aspx._audit",
        in_words=functools.partial(in_words, audit),
        findings=wording,
        audit=audit,
        total=len(audit.index),
        numbered=audit.index == tuple(range(len(audit.index))),
        decisions=Counter(x.value for x in audit.explanations).most_common(),
        protected=sorted(protected, key=lambda finding: -len(finding["flips"])),
        twins=changes,
        ranking=audit.ranking().to_dict("records"),
        tally=tally(audit),
        implicants=next((s for s in audit.statistics if s.kind == "prime_implicants"), None),
        common=_common(audit),
        data=_browser_data(audit, changes),
    )


def _protected(audit: Audit, name: Label) -> dict[str, Any]:
    """The example is of the largest group, and its commonest twin."""
    flips, groups = [flip for flip in audit.flips if flip.observation == name], wording.groups(audit, name)
    unrecorded = sum(name not in explanation.evaluation for explanation in audit.explanations)
    found = {"name": name, "flips": flips, "groups": groups, "unrecorded": unrecorded}
    if groups:
        found["example"] = flip, twin = groups[0].example
        found["changed"] = [x for x in audit.observations if twin.get(x) != flip.evaluation.get(x)]
    return found


def _figure(audit: Audit, position: int) -> dict[str, Any]:
    explanation = audit.explanations[position]
    flips = _joined_flips(audit, explanation)

    def spelt_out(name: Label, value: Label, form: str = "{}") -> Label:
        return form.format(in_words(audit, name, value)) if name in audit.binned else value

    explanation = dataclasses.replace(
        explanation,
        evaluation=Frozen({name: spelt_out(name, value) for name, value in explanation.evaluation.items()}),
        flips=tuple(with_value(x, spelt_out(x.observation, x.value, "“{}”")) for x in flips),
        layered=True,  # the page says once that explanations are flat
    )
    return pages.figure(explanation, everything=True) | {"row": audit.index[position]}


def _joined_flips(audit: Audit, explanation: Counterfactual) -> list[Change]:
    """Join the single changes. Outside the graph, what they go through is told, so it must agree too."""
    indices, found = range_indices(audit), []
    for name, changes in by_observation(explanation.flips).items():
        by_value = {change.value: change for change in changes}
        outcomes = {}
        for change in changes:
            told = () if name in explanation.relevant else tuple(change.through.items())
            outcomes[change.value] = change.decision, told
        for run in runs_of(outcomes, indices.get(name, {})):
            found.append(with_value(by_value[run[0]], label_of(run)))
    return found


def _single_changes(explanation: Counterfactual, indices: Indices) -> list[Changes]:
    """List the single changes that flip a row, with neighbouring ranges of one decision joined."""
    decisions: dict[Label, dict[Label, Label]] = defaultdict(dict)
    for name, value, decision in explanation.flips:
        decisions[name][value] = decision
    found = []
    for name, by_value in decisions.items():
        for run in runs_of(by_value, indices.get(name, {})):
            found.append(Changes({name: label_of(run)}, by_value[run[0]]))
    return found


def _common(audit: Audit) -> list[dict[str, Any]]:
    """The commonest shapes of explanation, each drawn for the first row that has it."""

    def shape(x: Counterfactual) -> tuple[Any, ...]:
        critical = tuple((edge.source, edge.target) for edge in x.critical)
        potential = tuple((edge.source, edge.target) for edge in x.potential)
        flipping = frozenset(change.observation for change in x.flips)
        return x.value, critical, potential, x.undecided, x.decisive, flipping

    shapes = [shape(explanation) for explanation in audit.explanations]
    commonest = Counter(shapes).most_common(_COMMON_GRAPHS)
    return [_figure(audit, shapes.index(key)) | {"count": count} for key, count in commonest]


def _browser_data(audit: Audit, changes: list[tuple[int, Changes]]) -> dict[str, Any]:
    """Variables are numbered, the target last. A value is its place in `values`, or -1 if not recorded.

    Ranges that were joined come after a variable's own values.
    """
    names = (*audit.observations, audit.target)
    numbers = {name: at for at, name in enumerate(names)}
    codes = {name: indices_of(audit.domains[name]) for name in names}
    indices, unshortened = range_indices(audit), set(audit.unshortened)

    def change(values: Mapping[Label, Label], decision: Label) -> list[Any]:
        settings = []
        for name, value in values.items():
            code = codes[name].setdefault(value, len(codes[name]))
            settings.append([numbers[name], code])
        return [settings, codes[audit.target][decision]]

    def case(at: int) -> dict[str, Any]:
        explanation, enough = audit.explanations[at], audit.enough.get(at)
        found = roles(audit, explanation)
        marks = {name: role[0] for role in ("critical", "potential", "undecided") for name in found[role]}
        flips = [change(*single) for single in _single_changes(explanation, indices)]
        details = {
            "values": [
                codes[x][explanation.evaluation[x]] if x in explanation.evaluation else -1 for x in names
            ],
            "marks": "".join(marks.get(name, "-") for name in audit.observations),
            "p": None if explanation.probability is None else round(explanation.probability, 5),
            "enough": None if enough is None else [numbers[name] for name in enough],
            "reasons": audit.reasons.get(at),
            "changes": [change(*audit.smallest[at])] if at in audit.smallest else flips,
            "decisive": [numbers[name] for name in explanation.decisive],
        }
        if at in unshortened:
            details["unshortened"] = True
        return details

    firsts: dict[int, int] = {}
    alike = [firsts.setdefault(id(explanation), at) for at, explanation in enumerate(audit.explanations)]
    places = {at: place for place, at in enumerate(firsts.values())}
    cases = [case(at) for at in places]
    twins = [[at, *change(*twin)] for at, twin in changes]
    return {
        "id": "row" if audit.index_name is None else shown(audit.index_name),
        "names": [shown(name) for name in names],
        "values": [[in_words(audit, name, value) for value in codes[name]] for name in names],
        "cases": cases,
        "labels": [shown(row) for row in audit.index],
        "rows": [places[at] for at in alike],
        "recorded": [codes[audit.target].get(value, -1) for value in audit.recorded if not audit.every_input],
        "protected": [numbers[name] for name in audit.protected],
        "layered": any(x.inferred[1:] for x in audit.explanations),
        "twins": twins,
    }
