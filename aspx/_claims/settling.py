"""Settles one claim: it tries the data, climbs, runs the encoding, and words what it finds."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from aspx._arrays import Array, Codes
from aspx._claims.problem import Points, Problem, Violation
from aspx._claims.verdicts import PROVED, UNDECIDED, VIOLATED, Outcome, Verdict
from aspx._clock import OutOfTime, now, overtime, seconds_left, untimed, within
from aspx._errors import AspxError
from aspx._explanations.results import Frozen
from aspx._inference.plans import TooDense
from aspx._model.instances import given_number, prepared
from aspx._variables.labels import Label, plain

# Before the solver starts, the first rows of the data are tried, until they come to so many points.
_FIRST_LOOK = 20_000
# With more points than this for each row, the solver finds the rows that take part.
_MOST_POINTS_A_ROW = 1 << 20
# A counterexample that was found in time gets this long to be checked.
_CHECK_SECONDS = 30
_TIME_RAN_OUT = (
    "Time ran out with neither a proof nor a counterexample. Allow longer with timeout= (--timeout)."
)


def settle(problem: Problem, name: str | None, timeout: float | None) -> Verdict:
    """Prove or refute a claim within the timeout, or else leave it undecided."""
    start = now()
    search = _Search(problem)
    with within(timeout):
        search.run()
    with untimed():
        findings = search.findings()
    condition = problem.conditions.in_words
    statement = f"{problem.statement}{f', given {condition}' if condition else ''}."
    frame = problem.subject.frame
    data_rows = None if frame is None else len(frame)
    return Verdict(name or statement, statement, **findings, data_rows=data_rows, seconds=now() - start)


class _Search:
    """The work on one claim, and what it has found so far."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._proposer = problem.proposer
        self._positions = problem.eligible_rows()
        self._rows, self._firsts, self._distinct_row = _distinct(problem.row_points[self._positions])
        # So many of the distinct rows have been tried, and those that take part in a violation.
        self._tried = 0
        self._violating: dict[int, Points | None] = {}
        self._counterexample: Points | None = None
        self._proved = False
        self._obstacle = _TIME_RAN_OUT

    def run(self) -> None:
        """Look for a counterexample or a proof. After a counterexample, find every row that is in one."""
        with self._giving_up():
            self._propose()
        if self._counterexample is None and not self._violating:
            rows_are_left = self._tried < len(self._rows)
            with self._giving_up(), within(seconds_left() / 2 if rows_are_left else None):
                self._solve()
        if not self._proved:
            with self._giving_up():
                self._try_rows(len(self._rows))

    @contextlib.contextmanager
    def _giving_up(self) -> Iterator[None]:
        """End a block, and not the search, if time runs out or a proof would be too large."""
        try:
            yield
        except OutOfTime:
            pass
        except TooDense as error:
            self._obstacle = f"The search was stopped, since for one of its proofs {error}."

    def _propose(self) -> None:
        """Have any proposer look for a counterexample: in the first rows, and then by climbing."""
        proposer = self._proposer
        if proposer is None:
            return
        if proposer.points_per_row <= _FIRST_LOOK:
            self._try_rows(int(_FIRST_LOOK / proposer.points_per_row))
        if not self._violating:
            self._counterexample = proposer.guess()

    def _solve(self) -> None:
        found = self._problem.solve()
        if found.answers:
            ((self._counterexample,),) = found.answers
        else:
            self._proved = found.complete

    def _try_rows(self, count: int) -> None:
        """Find which of the first distinct rows take part in a violation, from where that last stopped."""
        start = self._tried
        rows = self._rows[start:count]
        if not len(rows):
            return
        violations: Iterator[Violation]
        complete = True
        if self._proposer is not None and self._proposer.points_per_row <= _MOST_POINTS_A_ROW:
            violations = self._proposer.violations(rows)
        else:
            found = self._problem.solve_rows(rows)
            violations = (violation for (violation,) in found.answers)
            complete = found.complete
        for row, points in violations:
            self._violating[start + row] = points
        if complete:
            self._tried = start + len(rows)

    def findings(self) -> dict[str, Any]:
        """Give the fields of the verdict that say what was found."""
        problem = self._problem
        if self._proved:
            return {"status": PROVED, "notes": ("It holds for every possible input.", *problem.coverage())}
        row = min(self._violating, default=None)
        points = None if row is None else self._violating[row]
        if points is None:
            row = None
            points = self._counterexample
        if points is None:
            return {"status": UNDECIDED, "notes": (self._obstacle,)}

        position = None if row is None else int(self._positions[self._firsts[row]])
        outcomes = _outcomes(problem, points, position)
        try:
            inputs = self._checked_inputs(points, outcomes)
        except AspxError as error:
            return {"status": UNDECIDED, "notes": (f"A counterexample was found, but {error}.",)}
        frame = problem.subject.frame
        violating = self._positions[np.isin(self._distinct_row, list(self._violating))]
        return {
            "status": VIOLATED,
            "counterexample": inputs,
            "outcomes": outcomes,
            "rows": () if frame is None else tuple(frame.index[violating].tolist()),
            "rows_complete": self._tried == len(self._rows),
            "compared": _compared(problem, outcomes),
            "notes": problem.remarks(),
        }

    def _checked_inputs(self, points: Points, outcomes: tuple[Outcome, ...]) -> tuple[Frozen, ...]:
        """Make the inputs of a counterexample. Raise unless the encoding and the classifier both agree."""
        problem = self._problem
        with overtime(_CHECK_SECONDS):
            if self._proposer is not None and not self._proposer.accepts(points):
                raise AspxError("the encoding does not accept it")
        if not problem.is_refuted_by(points):
            raise AspxError("the classifier does not bear it out")
        inputs = tuple(Frozen(problem.as_input(dict(outcome.cells))) for outcome in outcomes)
        for given, point in zip(inputs, points, strict=True):
            model, instance = prepared(problem.model, given)
            if model.reader.point(instance) != point:
                raise AspxError("no numbers could be chosen for it")
        return inputs


def _distinct(points: Array) -> tuple[Array, Array, Array]:
    """List the distinct points as they first occur, where each does, and which of them every point is."""
    _, firsts, which = np.unique(points, axis=0, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    return points[firsts[order]], firsts[order], np.argsort(order)[which.reshape(-1)]


def _outcomes(problem: Problem, points: Points, position: int | None) -> tuple[Outcome, ...]:
    """Put a counterexample into the user's numbers and words, with those of any row that is part of it."""
    model = problem.model
    schema = problem.schema
    frame: Any = problem.subject.frame
    row_point = None if position is None else tuple(problem.row_points[position].tolist())
    own_cells = {} if position is None else {x: frame[x].iloc[position] for x in schema.names[: schema.width]}
    outcomes = []
    for role, point in enumerate(points):
        evaluation = schema.labelled(model.evaluation(point))
        decisions = {name: evaluation[name] for name in schema.names[schema.width :]}
        probabilities = {}
        if model.has_probabilities and len(decisions) == 1:
            shares = model.probabilities(np.array([point], int), schema.width)[0].tolist()
            probabilities = dict(zip(schema.domains[-1].labels, shares, strict=True))
        cells = _cells(problem, role, point, row_point, own_cells)
        is_row = point == row_point
        label = plain(frame.index[position]) if is_row else None
        outcomes.append(
            Outcome(
                problem.roles[role], Frozen(cells), Frozen(decisions), Frozen(probabilities), is_row, label
            )
        )
    return tuple(outcomes)


def _cells(
    problem: Problem, role: int, point: Codes, row_point: Codes | None, own_cells: dict[Label, Any]
) -> dict[Label, Any]:
    """Choose a cell for each of a point's codes: the row's own where it has that code, or one near it."""
    cells = {}
    for o, code in enumerate(point):
        domain = problem.schema.domains[o]
        own = plain(own_cells.get(domain.name))
        number = None if own in domain.labels else given_number(domain, own)
        stands_for_others = (domain.has_other or domain.is_unused) and own is not None
        if row_point is not None and row_point[o] == code and (number is not None or stands_for_others):
            cells[domain.name] = number if isinstance(own, str) and number is not None else own
        else:
            cells[domain.name] = problem.choice(role, o, code).as_cell(domain, number)
    return cells


def _compared(problem: Problem, outcomes: tuple[Outcome, ...]) -> tuple[Label, ...]:
    """List the target's values whose probabilities show the violation, if the claim is about those."""
    if not problem.compared:
        return ()
    first, second = (outcome.probabilities for outcome in outcomes)
    at_stake = map(problem.explanandum.label, problem.compared)
    return (max(at_stake, key=lambda value: first[value] - second[value]),)
