"""Settles one claim: it tries the data, climbs, runs the encoding, and checks what it finds."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from aspx._arrays import Array
from aspx._claims.inputs import Inputs
from aspx._claims.problem import Points, Problem
from aspx._claims.tidying import is_at_a_tie, off_ties, without_blanks
from aspx._claims.verdicts import PROVED, UNDECIDED, VIOLATED, Verdict
from aspx._clock import OutOfTime, now, overtime, seconds_left, untimed, within
from aspx._errors import AspxError
from aspx._inference.plans import TooDense

# Before the solver starts, the first rows of the data are tried, until they come to so many points.
_FIRST_LOOK = 20_000
# If rows are left to try, the solver gets this share of the time.
_SOLVER_SHARE = 0.8
# With more points than this for each row, the solver finds the rows that take part.
_MOST_POINTS_A_ROW = 1 << 16
# The counterexample is chosen among those of so many rows.
_CANDIDATES = 100
# The encoding gets this long to reject a counterexample that it did not find itself.
_CHECK_SECONDS = 1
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
    statement = problem.sentence
    frame = problem.subject.frame
    data_rows = None if frame is None else len(frame)
    return Verdict(name or statement, statement, **findings, data_rows=data_rows, seconds=now() - start)


class _Search:
    """The work on one claim, and what it has found so far."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._proposer = problem.proposer
        self._positions = problem.eligible_rows
        self._rows, self._firsts, self._distinct_row = _distinct(problem.row_points[self._positions])
        # So many of the distinct rows have been tried, and those that take part in a violation.
        self._tried = 0
        self._violating: dict[int, Points] = {}
        # Counterexamples that need have no row: one that was guessed, and one that is an answer set.
        self._guessed: Points | None = None
        self._answer: Points | None = None
        self._proved = False
        self._obstacle = _TIME_RAN_OUT

    def run(self) -> None:
        """Look for a counterexample or a proof. After a counterexample, find every row that is in one."""
        with self._giving_up():
            self._propose()
        if self._guessed is None and not self._violating:
            rows_are_left = self._tried < len(self._rows)
            with self._giving_up(), within(_SOLVER_SHARE * seconds_left() if rows_are_left else None):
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
            self._guessed = proposer.guess()

    def _solve(self) -> None:
        found = self._problem.solve()
        if found.answers:
            ((self._answer,),) = found.answers
        else:
            self._proved = found.complete

    def _try_rows(self, count: int) -> None:
        """Find which of the first distinct rows take part in a violation, from where that last stopped."""
        start = self._tried
        rows = self._rows[start:count]
        if not len(rows):
            return
        if self._proposer is not None and self._proposer.points_per_row <= _MOST_POINTS_A_ROW:
            violations = self._proposer.violations(rows)
        else:
            violations = self._problem.solve_rows(rows)
        for row, points in violations:
            self._violating[start + row] = points
        self._tried = start + len(rows)

    def findings(self) -> dict[str, Any]:
        """Give the fields of the verdict that say what was found."""
        problem = self._problem
        if self._proved:
            return {"status": PROVED, "notes": ("It holds for every possible input.", *problem.coverage())}
        points, position = self._counterexample()
        if points is None:
            return {"status": UNDECIDED, "notes": (self._obstacle,)}
        try:
            self._check(points)
            inputs = Inputs(problem, points, position)
            counterexample = inputs.checked()
        except AspxError as error:
            return {"status": UNDECIDED, "notes": (f"A counterexample was found, but {error}.",)}

        frame = problem.subject.frame
        violating = self._positions[np.isin(self._distinct_row, list(self._violating))]
        return {
            "status": VIOLATED,
            "counterexample": counterexample,
            "outcomes": inputs.outcomes,
            "rows": () if frame is None else tuple(frame.index[violating].tolist()),
            "rows_complete": self._tried == len(self._rows),
            "compared": inputs.compared(),
            "notes": problem.remarks(points),
        }

    def _counterexample(self) -> tuple[Points | None, int | None]:
        """Choose a counterexample, and if it can, one with a row. Give that row's position in the data."""
        if not self._violating:
            return self._tidied(self._guessed or self._answer), None
        rows = sorted(self._violating)[:_CANDIDATES]
        rows.insert(0, rows.pop(self._problem.clearest([self._violating[row] for row in rows])))
        row = next((row for row in rows if not is_at_a_tie(self._problem, self._violating[row])), rows[0])
        return self._violating[row], int(self._positions[self._firsts[row]])

    def _tidied(self, points: Points | None) -> Points | None:
        """Do without needless blanks and ties, if that is quick. Only a proposer knows what will do."""
        if points is not None and self._proposer is not None:
            with self._giving_up(), overtime(_CHECK_SECONDS):
                points = without_blanks(self._problem, points)
                points = off_ties(self._problem, points)
        return points

    def _check(self, points: Points) -> None:
        """Raise if the classifier does not bear a counterexample out, or if the encoding rejects it."""
        if not self._problem.is_refuted_by(points):
            raise AspxError("the classifier does not bear it out")
        if self._proposer is None or points == self._answer:
            return
        accepted = True
        with self._giving_up(), overtime(_CHECK_SECONDS):
            accepted = self._proposer.accepts(points)
        if not accepted:
            raise AspxError("the encoding does not accept it")


def _distinct(points: Array) -> tuple[Array, Array, Array]:
    """List the distinct points as they first occur, where each does, and which of them every point is."""
    _, firsts, which = np.unique(points, axis=0, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    return points[firsts[order]], firsts[order], np.argsort(order)[which.reshape(-1)]
