"""A counterexample as people read it: first what differs, and what that does, and then the rest."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from aspx._explanations.results import Result, as_data
from aspx._variables.labels import Label, plain
from aspx._wording import Style, chance, counted, each, setting, settings, shown

# A list of values is wrapped at this many characters.
_WIDTH = 100
# Text has at most so many of an input's values, unless everything is asked for.
_MOST_VALUES = 48
# Inputs that differ in more observations than this do not fit on a line each.
_FEW_DIFFERENCES = 3
# Of more classifications than this, as in a network with layers, only the target is told.
_FEW_DECISIONS = 3


@dataclass(frozen=True, repr=False)
class Outcome(Result):
    """One input of a counterexample: its `role`, a cell for each observation, and what the classifier says.

    `decisions` has a value for each classification that the claim is about. `probabilities` has those of the
    target's values, if there are any. `row` is its label in the data, if it `is_row`.
    """

    role: str
    cells: Mapping[Label, Any]
    decisions: Mapping[Label, Label]
    probabilities: Mapping[Label, float]
    is_row: bool = False
    row: Any = None

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"cells": input_as_data(self.cells)}

    def _lines(self, style: Style) -> Iterator[str]:
        yield f"{settings(self.decisions)}, for"
        yield from _wrapped("", self.cells, style)


def input_as_data(cells: Mapping[Label, Any]) -> Any:
    """Convert an input for JSON, with numpy's numbers as numbers, and a blank as null."""
    return as_data({name: plain(cell) for name, cell in cells.items()})


class Table(NamedTuple):
    """A column for each input. The rows are the values that differ, and then the `results`."""

    header: list[str]
    differences: list[list[str]]
    results: list[list[str]]


class Counterexample:
    """Words the `outcomes` that refute a claim of some `kind` about the `target`.

    If the claim is about probabilities, `compared` has the values of the target that show the violation.
    """

    def __init__(
        self, kind: str, target: Label, outcomes: Sequence[Outcome], compared: Sequence[Label]
    ) -> None:
        if len(outcomes[0].decisions) > _FEW_DECISIONS:
            outcomes = [replace(x, decisions={target: x.decisions[target]}) for x in outcomes]
        self._kind = kind
        self._outcomes = outcomes
        self._compared = compared
        self.differing: list[Label] = []
        self.shared: dict[Label, Any] = {}
        for name, cell in outcomes[0].cells.items():
            if all(plain(outcome.cells[name]) == plain(cell) for outcome in outcomes):
                self.shared[name] = plain(cell)
            else:
                self.differing.append(name)

    @property
    def lead(self) -> str:
        """The sentence that introduces the inputs."""
        if len(self._outcomes) == 1:
            (outcome,) = self._outcomes
            which = f"row {shown(outcome.row)} of the data" if outcome.is_row else "this input"
            if self._kind == "equivalent":
                decided = (f"{name} decides {shown(value)}" for name, value in outcome.decisions.items())
                return f"For {which}, {each(decided)}"
            return f"For {which}, the decision is {settings(outcome.decisions)}"
        inputs = "These two inputs" if len(self._outcomes) == 2 else f"These {len(self._outcomes)} inputs"
        if not self.differing:
            return f"{inputs} are the same"
        if len(self.differing) > _FEW_DIFFERENCES:
            return f"{inputs} differ in {counted(len(self.differing), 'observation')}"
        return f"{inputs} differ {'only ' if self.shared else ''}in {each(self.differing)}"

    @property
    def shared_lead(self) -> str:
        """The words that introduce the values which all the inputs have."""
        return {1: "It has", 2: "Both have"}.get(len(self._outcomes), "All have")

    def lines(self, style: Style) -> Iterator[str]:
        yield f"{self.lead}:"
        if len(self._outcomes) == 1:
            yield from _wrapped("", self.shared, style)
            return
        if self._kind != "never" and len(self.differing) <= _FEW_DIFFERENCES:
            yield from self._a_line_each()
        else:
            yield from self._a_paragraph_each(style)
        if self.shared:
            yield from _wrapped(f"{self.shared_lead} ", self.shared, style)

    def _a_line_each(self) -> Iterator[str]:
        changes = [settings(self._own_values(outcome)) for outcome in self._outcomes]
        width = max(map(len, changes))
        for outcome, change in zip(self._outcomes, changes, strict=True):
            yield f"  {change.ljust(width)}  ->  {self._result(outcome)}"

    def _a_paragraph_each(self, style: Style) -> Iterator[str]:
        for outcome, heading in zip(self._outcomes, self._headings(), strict=True):
            yield f"  {heading}: {self._result(outcome)}"
            yield from (f"  {line}" for line in _wrapped("", self._own_values(outcome), style))

    def _headings(self) -> list[str]:
        """Name each input. Those of a user's definition have the names of its points."""
        if self._kind == "never":
            return [f"Point {shown(outcome.role)}" for outcome in self._outcomes]
        if self._kind == "monotone":
            return ["Before", "After"]
        return ["One input", "The other"]

    def _own_values(self, outcome: Outcome) -> dict[Label, Any]:
        return {name: plain(outcome.cells[name]) for name in self.differing}

    def _result(self, outcome: Outcome) -> str:
        """Say what an input gets: its decisions, or else the probabilities that the claim compares."""
        result = settings(outcome.decisions)
        if self._compared:
            (target,) = outcome.decisions
            result = ", ".join(
                f"the probability of {setting(target, value)} is {self._chance(outcome, value)}"
                for value in self._compared
            )
        return f"{result} (row {shown(outcome.row)} of the data)" if outcome.is_row else result

    def _chance(self, outcome: Outcome, value: Label) -> str:
        """Write a probability, with enough digits to tell it from those of the other inputs."""
        others = (other.probabilities[value] for other in self._outcomes)
        return chance(outcome.probabilities[value], *others)

    def table(self) -> Table | None:
        """Set several inputs side by side. For a single one, the `lead` says it all."""
        outcomes = self._outcomes
        if len(outcomes) == 1:
            return None
        header = [""]
        for outcome, heading in zip(outcomes, self._headings(), strict=True):
            header.append(f"{heading} (row {shown(outcome.row)})" if outcome.is_row else heading)
        differences = []
        for name in self.differing:
            differences.append([shown(name), *(shown(plain(x.cells[name])) for x in outcomes)])
        results = []
        for name in outcomes[0].decisions:
            results.append([f"Decision on {shown(name)}", *(shown(x.decisions[name]) for x in outcomes)])
        if outcomes[0].probabilities:
            for value in self._compared or outcomes[0].decisions.values():
                results.append(
                    [f"Probability of {shown(value)}", *(self._chance(x, value) for x in outcomes)]
                )
        return Table(header, differences, results)


def _wrapped(start: str, values: Mapping[Label, Any], style: Style) -> Iterator[str]:
    """Write indented lines of values, which break only between two of them. A long list is cut."""
    parts = [setting(name, plain(value)) for name, value in values.items()]
    if style.most is not None and len(parts) > _MOST_VALUES + 1:
        parts[_MOST_VALUES:] = [f"and {len(parts) - _MOST_VALUES:,} more, which a saved report has"]
    if not parts:
        return
    line = f"  {start}{parts[0]}"
    for part in parts[1:]:
        if len(f"{line}, {part},") > _WIDTH:
            yield f"{line},"
            line = f"  {part}"
        else:
            line += f", {part}"
    yield line
