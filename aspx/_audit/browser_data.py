"""Packs an audit's rows as the JSON that the report's scripts read.

To keep the page small, labels appear once. A variable is its index in `names`, where the target is last. A
value is its index in that variable's `values`, or -1 if it is not recorded. Rows that are alike share one of
the `cases`, and `rows` has the index of each row's case. Alike rows may differ in their own numbers,
so `figures` has those for each binned variable, row by row.
"""

from collections import defaultdict
from typing import Any

from aspx._audit.about import in_one_cell
from aspx._audit.ranges import TwinLine, as_phrase, in_words, range_indices
from aspx._audit.results import Audit, Changes, distinct_explanations, roles
from aspx._explanations.counterfactual.results import Counterfactual
from aspx._variables.labels import Label
from aspx._variables.runs import Indices, indices_of, label_of, runs_of
from aspx._wording import shown

_NOT_RECORDED = -1
# The letter for an observation's influence in a case. explain.js has the same.
_MARKS = {"critical": "c", "potential": "p", "undecided": "u"}


def browser_data(audit: Audit, twins: list[TwinLine]) -> dict[str, Any]:
    """Pack the rows and the lines of their twins."""
    packer = _Packer(audit)
    first_positions, case_indices = distinct_explanations(audit)
    cases = [packer.case(position) for position in first_positions]
    packed_twins = [packer.twin_line(line) for line in twins]

    # Only now are the values all known, since packing a change may add a joined range.
    values = []
    for name in packer.names:
        values.append([in_words(audit, name, value) for value in packer.codes[name]])
    recorded = []
    if not audit.every_input:
        recorded = [packer.codes[audit.target].get(value, _NOT_RECORDED) for value in audit.recorded]
    return {
        "id": "row" if audit.index_name is None else shown(audit.index_name),
        "names": [shown(name) for name in packer.names],
        "values": values,
        "phrases": [packer.phrases(name) for name in packer.names],
        "figures": [audit._figures.get(name) for name in packer.names],
        "cases": cases,
        "labels": [shown(label) for label in audit.index],
        "numbered": audit.index_name is None and all(isinstance(label, int) for label in audit.index),
        "excluded": [shown(label) for label in audit.excluded],
        "unsettled": audit.unsettled,
        "about": in_one_cell(audit),
        "rows": case_indices,
        "recorded": recorded,
        "protected": [packer.numbers[name] for name in audit.protected],
        "layered": any(len(explanation.inferred) > 1 for explanation in audit.explanations),
        "twins": packed_twins,
    }


class _Packer:
    """The `numbers` of the variables and the `codes` of their values. Joined ranges get further codes."""

    def __init__(self, audit: Audit) -> None:
        self.names = (*audit.observations, audit.target)
        self.numbers = {name: number for number, name in enumerate(self.names)}
        self.codes = {name: indices_of(audit.domains[name]) for name in self.names}
        self._audit = audit
        self._range_indices = range_indices(audit)
        self._unshortened = set(audit.unshortened)

    def change(self, change: Changes) -> list[Any]:
        """Pack a change as its pairs of a variable and a new value, and then its decision."""
        settings = [[self.numbers[name], self._code(name, value)] for name, value in change.values.items()]
        return [settings, self._code(self._audit.target, change.decision)]

    def twin_line(self, line: TwinLine) -> list[Any]:
        """Pack a line as its row, its pairs of a variable and new values, its decision, and any way."""
        settings = []
        for name, labels in line.values.items():
            settings.append([self.numbers[name], [self._code(name, label) for label in labels]])
        way = None if line.way is None else str(line.way)
        return [line.position, settings, self._code(self._audit.target, line.decision), way]

    def phrases(self, name: Label) -> list[str | None] | None:
        """Word each of a variable's ranges to follow "a value", if it has ranges."""
        if not self._range_indices.get(name):
            return None
        return [None if label is None else as_phrase(label) for label in self.codes[name]]

    def _code(self, name: Label, value: Label) -> int:
        codes = self.codes[name]
        return codes.setdefault(value, len(codes))

    def case(self, position: int) -> dict[str, Any]:
        """Pack a row's values and all that explains it."""
        audit = self._audit
        explanation = audit.explanations[position]
        enough = audit.enough.get(position)
        changes = [self.change(single) for single in _single_changes(explanation, self._range_indices)]
        if position in audit.smallest:
            changes = [self.change(audit.smallest[position])]
        case = {
            "values": self._values(explanation),
            "marks": self._marks(explanation),
            "p": None if explanation.probability is None else round(explanation.probability, 5),
            "enough": None if enough is None else [self.numbers[name] for name in enough],
            "reasons": audit.reasons.get(position),
            "changes": changes,
            "decisive": [self.numbers[name] for name in explanation.decisive],
        }
        if position in self._unshortened:
            case["unshortened"] = True
        return case

    def _values(self, explanation: Counterfactual) -> list[int]:
        row = explanation.evaluation
        return [self.codes[name][row[name]] if name in row else _NOT_RECORDED for name in self.names]

    def _marks(self, explanation: Counterfactual) -> str:
        """Give a letter for each observation's influence, or a dash if it has none."""
        names_by_role = roles(self._audit, explanation)
        marks = dict.fromkeys(self._audit.observations, "-")
        for role, mark in _MARKS.items():
            for name in names_by_role[role]:
                marks[name] = mark
        return "".join(marks.values())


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
