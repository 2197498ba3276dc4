"""Explains every row of a frame: each distinct row once, in chunks that may run in parallel."""

import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from aspx._asp.facts import Facts
from aspx._errors import AspxError
from aspx._model.arrays import Codes, slices
from aspx._model.schema import row_name

# For each evaluation, a result or an error for each kind.
Solve: TypeAlias = Callable[[Sequence[Codes]], Iterable[list[Any]]]

# Rows that share one enumeration. It is fixed, so that results do not depend on the number of workers.
CHUNK = 256
_QUIET_SECONDS = 2


def explain_rows(
    facts: Facts, solve: Solve, frame: pd.DataFrame, kinds: Sequence[str], n_jobs: int, report: bool
) -> pd.DataFrame:
    codes, faults = facts.classifier._evaluations(frame)
    if faults and not report:
        raise AspxError(faults[min(faults)])
    rows = {row: tuple(evaluation) for row, evaluation in enumerate(codes.tolist()) if row not in faults}
    solved = _solve_distinct(solve, rows.values(), facts.target, n_jobs, report)
    columns = np.full((len(kinds), len(frame)), None, object)
    for row, evaluation in rows.items():
        for at, result in enumerate(solved.get(evaluation, ())):
            if isinstance(result, AspxError):
                faults.setdefault(row, f"{row_name(frame, row)}: {result}")
            else:
                columns[at, row] = result
    if faults and not report:
        raise AspxError(faults[min(faults)])
    prediction = facts.schema.domains[facts.target].column(codes[:, facts.target])
    if len(rows) < len(frame):
        prediction = prediction.astype(object).where(prediction.index.isin(rows), None)
    result = pd.DataFrame({"prediction": prediction} | dict(zip(kinds, columns, strict=True)))
    if report:
        result["error"] = pd.Series([faults.get(row) for row in range(len(frame))], dtype=object)
    return result.set_axis(frame.index)


def _solve_distinct(
    solve: Solve, evaluations: Iterable[Codes], target: int, n_jobs: int, report: bool
) -> dict[Codes, list[Any]]:
    from tqdm import tqdm

    by_decision: dict[int, list[Codes]] = {}
    for evaluation in sorted(set(evaluations)):  # sorted rows are alike, and share the most
        by_decision.setdefault(evaluation[target], []).append(evaluation)
    chunks = [alike[part] for alike in by_decision.values() for part in slices(len(alike), CHUNK)]
    distinct = [evaluation for chunk in chunks for evaluation in chunk]
    results = (row for done in _run(solve, chunks, n_jobs) for row in done)
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    watched = in_notebook or (sys.stderr is not None and sys.stderr.isatty())
    solved = {}
    with tqdm(
        results, "explaining", len(distinct), leave=False, delay=_QUIET_SECONDS, disable=not watched
    ) as bar:
        for evaluation, row in zip(distinct, bar, strict=True):
            solved[evaluation] = row
            if not report and any(isinstance(result, AspxError) for result in row):
                break
    return solved


def _run(solve: Solve, chunks: list[list[Codes]], n_jobs: int) -> Iterable[Iterable[list[Any]]]:
    if n_jobs == 1:
        return map(solve, chunks)
    import joblib

    done: Iterable[list[list[Any]]] = joblib.Parallel(n_jobs, return_as="generator")(
        joblib.delayed(_finish)(solve, chunk) for chunk in chunks
    )
    return done


def _finish(solve: Solve, chunk: list[Codes]) -> list[list[Any]]:
    return list(solve(chunk))
