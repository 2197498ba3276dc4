"""What the report's script pages through, in numbers. Each text is stored once, and each distinct row too."""

from collections.abc import Mapping
from typing import Any

from aspx._model.labels import Label
from aspx._results.audit import Audit, Changes, roles
from aspx._show.findings import in_words
from aspx._words import shown


def twins(audit: Audit) -> list[tuple[int, Changes]]:
    """Each flip by protected observations, with its row's position."""
    singles = [
        (flip.position, Changes({flip.observation: twin[flip.observation]}, twin[audit.target]))
        for flip in audit.flips
        for twin in flip.twins
    ]
    return sorted([*singles, *audit.joint.items()], key=lambda twin: twin[0])


def browser_data(audit: Audit) -> dict[str, Any]:
    """Variables are numbered, the target last. A value is its place in `values`, or -1 if not recorded."""
    names = (*audit.observations, audit.target)
    numbers = {name: at for at, name in enumerate(names)}
    codes = {name: {value: code for code, value in enumerate(audit.domains[name])} for name in names}

    def change(values: Mapping[Label, Label], decision: Label) -> list[Any]:
        return [[[numbers[x], codes[x][value]] for x, value in values.items()], codes[audit.target][decision]]

    def case(at: int) -> dict[str, Any]:
        explanation, enough = audit.explanations[at], audit.enough.get(at)
        marks = {
            name: kind[0]
            for kind, own in roles(audit, explanation).items()
            if kind != "flips"
            for name in own
        }
        changes = [change({name: value}, decision) for name, value, decision in explanation.flips]
        return {
            "values": [
                codes[x][explanation.evaluation[x]] if x in explanation.evaluation else -1 for x in names
            ],
            "marks": "".join(marks.get(name, "-") for name in audit.observations),
            "p": None if explanation.probability is None else round(explanation.probability, 5),
            "enough": None if enough is None else [numbers[name] for name in enough],
            "changes": [change(*audit.smallest[at])] if at in audit.smallest else changes,
            "decisive": [numbers[name] for name in explanation.decisive],
        }

    firsts: dict[int, int] = {}
    alike = [firsts.setdefault(id(explanation), at) for at, explanation in enumerate(audit.explanations)]
    places = {at: place for place, at in enumerate(firsts.values())}
    return {
        "id": "row" if audit.index_name is None else shown(audit.index_name),
        "names": [shown(name) for name in names],
        "values": [[in_words(audit, name, value) for value in audit.domains[name]] for name in names],
        "cases": [case(at) for at in places],
        "labels": [shown(row) for row in audit.index],
        "rows": [places[at] for at in alike],
        "twins": [[at, *change(*own)] for at, own in twins(audit)],
    }
