"""Turns a counterexample's codes into the user's own numbers and words, and checks the result.

Where a row of the data is one of its points, that row keeps its cells. The other points share them if they
can, and else have the nearest numbers that their own ranges and the claim's conditions allow.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from aspx._arrays import Codes
from aspx._claims.counterexamples import Outcome
from aspx._claims.problem import Points, Problem
from aspx._errors import AspxError
from aspx._explanations.results import Frozen
from aspx._model.instances import given_number, prepared
from aspx._variables.domain import Domain
from aspx._variables.labels import Label, plain


class Inputs:
    """The `outcomes` of a counterexample's points. One may be the row of the data at some `position`."""

    def __init__(self, problem: Problem, points: Points, position: int | None) -> None:
        self._problem = problem
        self._points = points
        # The row's point, its label, and its cell for each observation.
        self._row: Codes | None = None
        self._label = None
        self._row_cells: list[Any] = [None] * problem.schema.width
        if position is not None:
            frame: Any = problem.subject.frame
            names = problem.schema.names[: problem.schema.width]
            self._row = tuple(problem.row_points[position].tolist())
            self._label = plain(frame.index[position])
            self._row_cells = [plain(frame[name].iloc[position]) for name in names]
        roles = problem.roles_of(points)
        self.outcomes = tuple(self._outcome(role, name) for role, name in enumerate(roles))

    def _outcome(self, role: int, name: str) -> Outcome:
        """Give one point its cells, and say what the classifier makes of it."""
        model = self._problem.model
        schema = model.schema
        point = self._points[role]
        cells = {schema.names[o]: self._cell(role, o) for o in schema.observations}

        evaluation = model.evaluation(point)
        decisions = {schema.names[c]: schema.label(c, evaluation[c]) for c in schema.classifications}
        probabilities = {}
        if model.has_probabilities and len(decisions) == 1:
            shares = model.probabilities(np.array([point], int), schema.width)[0].tolist()
            probabilities = dict(zip(schema.domains[-1].labels, shares, strict=True))

        is_row = all(self._has_the_rows_value(role, o) for o in schema.observations)
        label = self._label if is_row else None
        return Outcome(name, Frozen(cells), Frozen(decisions), Frozen(probabilities), is_row, label)

    def _has_the_rows_value(self, role: int, o: int) -> bool:
        if self._row is None or self._row[o] != self._points[role][o]:
            return False
        domain = self._problem.schema.domains[o]
        choices = self._problem.choices(self._points, role, o)
        return any(choice.admits(domain, self._row_cells[o]) for choice in choices)

    def _cell(self, role: int, o: int) -> Any:
        """Choose one cell: the row's own if that will do, or else one near it."""
        domain = self._problem.schema.domains[o]
        own = self._row_cells[o]
        number = None if own in domain.labels else given_number(domain, own)
        if self._has_the_rows_value(role, o) and _says_more_than_its_label(domain, own):
            return number if isinstance(own, str) and number is not None else own
        return self._problem.choices(self._points, role, o)[0].as_cell(domain, number)

    def checked(self) -> tuple[Frozen, ...]:
        """Make the inputs that the original model takes. Raise unless they read back as the same points."""
        problem = self._problem
        inputs = tuple(Frozen(problem.as_input(dict(outcome.cells))) for outcome in self.outcomes)
        for given, point in zip(inputs, self._points, strict=True):
            model, instance = prepared(problem.model, given)
            if model.reader.point(instance) != point:
                raise AspxError("no numbers could be chosen for it")
        return inputs

    def compared(self) -> tuple[Label, ...]:
        """List the target's values whose probabilities show the violation, if the claim is about those."""
        problem = self._problem
        if not problem.compared:
            return ()
        first, second = (outcome.probabilities for outcome in self.outcomes)
        at_stake = map(problem.explanandum.label, problem.compared)
        return (max(at_stake, key=lambda value: first[value] - second[value]),)


def _says_more_than_its_label(domain: Domain, cell: Any) -> bool:
    """Say whether a cell is one of the many that its code stands for, as a number is of its range."""
    if cell in domain.labels:
        return False
    return domain.has_other or domain.is_unused or given_number(domain, cell) is not None
