"""What `verify` finds: a verdict on each claim, and how that reads."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from html import escape
from typing import Any

from aspx._claims import junit
from aspx._claims.counterexamples import Counterexample, Outcome, input_as_data
from aspx._claims.reports import Report
from aspx._explanations.results import Listing, Qualified
from aspx._presentable import html_paragraphs, html_table
from aspx._variables.labels import Label
from aspx._wording import Style, counted, each, settings, shown

PROVED, VIOLATED, UNDECIDED = STATUSES = "proved", "violated", "undecided"

# Of the rows that take part in a violation, so many are named.
_MOST_ROWS = 5


@dataclass(frozen=True, repr=False)
class Verdict(Qualified):
    """What was found of one claim. Its `status` is "proved", "violated" or "undecided".

    `statement` is the claim in words. `name` is the claim's own name, or else its statement. The `notes` of
    a proof say what it covers.

    A `counterexample` has inputs that the classifier and the original model accept, and `outcomes` says how
    each is decided. `rows` has the labels of the data's rows that take part in some violation. If time ran
    out before all were found, `rows_complete` is false.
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
    # The kind of claim, as a claims file names it, such as "monotone"; and the classification verified.
    kind: str = ""
    target: Label = None
    seconds: float = dataclasses.field(default=0.0, compare=False)

    def to_dict(self) -> dict[str, Any]:
        data = super().to_dict()
        if self.counterexample is not None:
            data["counterexample"] = list(map(input_as_data, self.counterexample))
        return data

    @property
    def _heading(self) -> str:
        return f"{self.status.capitalize()}: {shown(self.name)}"

    @property
    def _inputs(self) -> Counterexample | None:
        return Counterexample(self.kind, self.target, self.outcomes, self.compared) if self.outcomes else None

    def _opening(self) -> Iterator[str]:
        """Say what is claimed, unless the heading does."""
        if self.name != self.statement:
            yield f"The claim: {shown(self.statement)}"
        if self.status == VIOLATED and not self.outcomes:
            yield "It has an answer."

    def _closing(self) -> Iterator[str]:
        """Say which rows take part in a violation, and give the notes."""
        if self.status == VIOLATED and self.outcomes and self.data_rows is not None:
            yield self._rows_in_words(self.data_rows)
        yield from map(shown, self.notes)

    def _rows_in_words(self, data_rows: int) -> str:
        if not self.rows and self.rows_complete:
            return "No row of the data takes part in a violation."
        if not self.rows:
            return "It is not known whether any row of the data takes part in a violation."
        count = len(self.rows)
        named = [*self.rows[:_MOST_ROWS], f"{count - _MOST_ROWS:,} more"] if count > _MOST_ROWS else self.rows
        share = f"{'' if self.rows_complete else 'At least '}{count:,} of {counted(data_rows, 'row')}"
        if count == 1:
            return f"{share} takes part in a violation: row {each(named)}."
        return f"{share} take part in a violation: rows {each(named)}."

    def _lines(self, style: Style) -> Iterator[str]:
        yield self._heading
        yield from self._details(style)

    def _details(self, style: Style) -> Iterator[str]:
        """Write the indented lines under the heading."""
        inputs = self._inputs
        details = [*self._opening(), *(inputs.lines(style) if inputs else ()), *self._closing()]
        yield from (f"  {line}" for line in details)

    def _closing_lines(self) -> Iterator[str]:
        yield from ()  # the notes are among its lines

    def _html(self) -> str:
        html = f"<p><b>{escape(self._heading)}</b></p>{html_paragraphs(self._opening())}"
        inputs = self._inputs
        if inputs:
            html += html_paragraphs([f"{inputs.lead}."])
            table = inputs.table()
            if table:
                html += html_table(table.header, [*table.differences, *table.results])
            if inputs.shared:
                html += html_paragraphs([f"{inputs.shared_lead} {settings(inputs.shared)}."])
        return html + html_paragraphs(self._closing())


@dataclass(frozen=True, repr=False)
class Verification(Report, Listing[Verdict]):
    """A sequence of verdicts, in the order of the claims, about the classification `target`.

    `about` says what was verified: the classifier, the data, the options and the date.
    """

    verdicts: tuple[Verdict, ...]

    _template = "verification.html"

    def _items(self) -> tuple[Verdict, ...]:
        return self.verdicts

    @property
    def passed(self) -> bool:
        """Whether every claim is proved."""
        return all(verdict.status == PROVED for verdict in self)

    def to_dict(self) -> dict[str, Any]:
        return {"passed": self.passed} | super().to_dict()

    @property
    def _summary(self) -> str:
        statuses = [verdict.status for verdict in self]
        counts = [f"{statuses.count(status):,} {status}" for status in STATUSES if status in statuses]
        return f"{counted(len(self), 'claim')} about {shown(self.target)}: {', '.join(counts)}"

    def _lines(self, style: Style) -> Iterator[str]:
        yield self._summary
        for verdict in self:
            yield ""
            yield from verdict._lines(style)

    def _html(self) -> str:
        return "<hr>".join([html_paragraphs([self._summary]), *(verdict._html() for verdict in self)])

    def _test_cases(self) -> Iterator[junit.Case]:
        faults = {VIOLATED: junit.FAILURE, UNDECIDED: junit.ERROR}
        for verdict in self:
            yield junit.Case(
                name=verdict.name,
                fault=faults.get(verdict.status),
                message=f"{verdict.status.capitalize()}: {verdict.statement}",
                lines=list(verdict._lines(Style(most=None))),
                seconds=verdict.seconds,
            )
