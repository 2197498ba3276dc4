"""What `verify` finds: a verdict on each claim, and how that reads."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from aspx._explanations.results import Listing, Qualified, Result
from aspx._variables.labels import Label, plain
from aspx._wording import Style, counted, setting, settings, shown

PROVED, VIOLATED, UNDECIDED = STATUSES = "proved", "violated", "undecided"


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


@dataclass(frozen=True, repr=False)
class Verdict(Qualified):
    """What was found of one claim. Its `status` is "proved", "violated" or "undecided".

    `statement` is the claim in words, and `name` the claim's own name, or else that. The `notes` of a proof
    say what it covers. A `counterexample` has inputs that the classifier and the original model accept, and
    `outcomes` says how each is decided. `rows` has the labels of the data's rows that take part in some
    violation. They are all of those, unless time ran out and they are not `rows_complete`.
    """

    name: str
    statement: str
    status: str
    counterexample: tuple[Mapping[Label, Any], ...] | None = None
    outcomes: tuple[Outcome, ...] = ()
    rows: tuple[Any, ...] = ()
    rows_complete: bool = True
    # The number of rows in the data, if any was given.
    data_rows: int | None = None
    # The target's values whose probabilities the claim compares.
    compared: tuple[Label, ...] = ()
    seconds: float = dataclasses.field(default=0.0, compare=False)

    @property
    def differing(self) -> list[Label]:
        """The observations on which the counterexample's inputs differ."""
        first = self.outcomes[0].cells if self.outcomes else {}
        return [name for name in first if len({plain(x.cells[name]) for x in self.outcomes}) > 1]

    def _lines(self, style: Style) -> Iterator[str]:
        yield f"{self.status.capitalize()}: {shown(self.name)}"
        yield from (f"  {line}" for line in self._details())

    def _closing_lines(self) -> Iterator[str]:
        return (f"  {note}" for note in self.notes)

    def _details(self) -> Iterator[str]:
        """Write the claim in words, any counterexample, and the count of rows."""
        if self.name != self.statement:
            yield self.statement
        differing = self.differing
        for outcome in self.outcomes:
            own = settings({name: plain(outcome.cells[name]) for name in differing})
            where = f" (row {shown(outcome.row)})" if outcome.is_row else ""
            yield f"{f'With {own}' if own else 'For this input'}{where}: {self._decided(outcome)}."
        if self.outcomes:
            cells = self.outcomes[0].cells
            shared = settings({name: plain(cell) for name, cell in cells.items() if name not in differing})
            if shared:
                yield f"{'The rest is' if differing else 'It is'} {shared}."
        if self.status == VIOLATED and self.data_rows is not None:
            count = f"{'' if self.rows_complete else 'At least '}{len(self.rows):,}"
            verb = "takes" if len(self.rows) == 1 else "take"
            yield f"{count} of {counted(self.data_rows, 'row')} {verb} part in a violation."

    def _decided(self, outcome: Outcome) -> str:
        """Say what an input gets: its decisions, or the probabilities that the claim compares."""
        if not self.compared:
            return settings(outcome.decisions)
        (target,) = outcome.decisions
        digits = self._digits()
        return ", ".join(
            f"{setting(target, value)} has probability {outcome.probabilities[value]:.{digits}%}"
            for value in self.compared
        )

    def _digits(self) -> int:
        """Find how many decimals of a percentage tell the compared probabilities apart."""
        for digits in range(1, 12):
            printed = {
                tuple(f"{x.probabilities[v]:.{digits}%}" for v in self.compared) for x in self.outcomes
            }
            if len(printed) == len(self.outcomes):
                break
        return digits


@dataclass(frozen=True, repr=False)
class Verification(Result, Listing[Verdict]):
    """A sequence of verdicts, in the order of the claims, about the classification `target`."""

    target: Label
    verdicts: tuple[Verdict, ...]

    def _items(self) -> tuple[Verdict, ...]:
        return self.verdicts

    @property
    def passed(self) -> bool:
        """Whether every claim is proved."""
        return all(verdict.status == PROVED for verdict in self)

    def _lines(self, style: Style) -> Iterator[str]:
        statuses = [verdict.status for verdict in self]
        counts = [f"{statuses.count(status)} {status}" for status in STATUSES if status in statuses]
        yield f"{counted(len(self), 'claim')} about {shown(self.target)}: {', '.join(counts)}"
        for verdict in self:
            yield from verdict._lines(style)
            yield from verdict._closing_lines()
