"""Explains every row of a frame: each distinct row once, in chunks that may run in parallel."""

from __future__ import annotations

import contextlib
import pickle
import sys
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array, Codes, slices
from aspx._clock import OutOfTime, calling, watched, within
from aspx._errors import AspxError, Interrupted, held_warnings, warn
from aspx._explanations.explanandum import Case, Explanandum, Settings
from aspx._explanations.question import Question
from aspx._explanations.results import with_numbers
from aspx._lazy import Cached, pd
from aspx._model.instances import Numbers, by_variant
from aspx._model.model import Model
from aspx._tuning import TUNING
from aspx._variables.schema import row_name

T = TypeVar("T")
# A row as it is solved: the observations that it records, and its case.
Located = tuple[Codes, Case]

# Rows that share one enumeration. It is fixed, so that results do not depend on the number of workers.
CHUNK = 256


class Request(NamedTuple):
    """A kind and its options, before they are put to an explanandum."""

    question: type[Question[Any]]
    options: Mapping[str, Any]

    def about(self, explanandum: Explanandum) -> Question[Any]:
        """Make the question, which checks the options."""
        return self.question.about(explanandum, self.options)

    @property
    def reads_numbers(self) -> bool:
        """Whether two instances in the same bins may have different results."""
        return self.question.reads_numbers(self.options)


Requests = Mapping[str, Request]


class Chunk(NamedTuple):
    """Cases that record the same observations and have the same decision."""

    observed: Codes
    cases: list[Case]


@dataclass(frozen=True, eq=False)
class Setup(Cached):
    """All that an Explainer is, apart from its work so far. This is what travels to a worker."""

    model: Model
    target: int
    settings: Settings
    token: uuid.UUID = field(default_factory=uuid.uuid4)

    @cached_property
    def explanandum(self) -> Explanandum:
        explanandum = Explanandum(self.model, self.target, self.settings)
        explanandum.flattened = self.model.hides_layers(explanandum.observed)  # by an uncertain finding
        return explanandum

    def of(self, model: Model) -> Setup:
        """Give the setup for a variant of the model, as some instance needs it. The latest is cached."""
        if model is self.model:
            return self
        if model not in self._latest:
            target_name = self.model.schema.names[self.target]
            self._latest.clear()
            self._latest[model] = Setup(model, model.schema.index[target_name], self.settings)
        return self._latest.get(model, self)

    @cached_property
    def _latest(self) -> dict[Model, Setup]:
        return {}


def check_jobs(n_jobs: Any) -> None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise AspxError(f"n_jobs must be a number of workers, or -1 for all, not {n_jobs!r}")


def explain_rows(
    setup: Setup, frame: pd.DataFrame, requests: Requests, n_jobs: Any, report: bool
) -> pd.DataFrame:
    """Make a frame of each row's prediction and results.

    With `report`, a bad row gets its message in a column "error". Otherwise it raises. Ctrl-C raises
    `Interrupted`, with the frame as far as it is filled.
    """
    check_jobs(n_jobs)
    explanandum = setup.explanandum
    # A bad option is refused once, and not for each row.
    _questions(explanandum.restricted(()) if explanandum.model.partial else explanandum, requests)

    # Blanks and uncertain findings can give rows different variants of the model.
    groups = [(setup.of(model), positions, part) for model, positions, part in by_variant(setup.model, frame)]
    if len(groups) == 1:
        _, _, frame = groups[0]  # an array is a frame by now
    batch = _Batch(requests, len(frame), n_jobs, report)
    for variant, positions, part in groups:
        batch.explain(variant, part, positions)
    if not batch.interrupted:
        batch.raise_first_fault()

    result = batch.as_frame(explanandum).set_axis(frame.index)
    if batch.interrupted:
        raise Interrupted(result)
    return result


class _Batch:
    """The decisions, results and faults of a frame's rows, by position, as they are filled in."""

    def __init__(self, requests: Requests, length: int, n_jobs: Any, report: bool) -> None:
        self._requests = requests
        self._n_jobs = n_jobs
        self._report = report
        self._decisions = np.full(length, IMPOSSIBLE)
        self._columns = np.full((len(requests), length), None, object)
        self._faults: dict[int, str] = {}
        self.interrupted = False

    def explain(self, setup: Setup, part: pd.DataFrame, positions: Array) -> None:
        """Fill in the rows of one variant of the model. After Ctrl-C, they get only their decisions."""
        requests = self._requests.values()
        takes_impossible = any(request.question.impossible for request in requests)
        rows, refused = setup.explanandum.locate_rows(part, takes_impossible)
        for row, fault in refused.items():
            self._faults[positions[row]] = fault
        self.raise_first_fault()

        numbers = Numbers.of_rows(setup.model.schema, part)
        if any(request.reads_numbers for request in requests):
            rows = {row: (observed, case.knowing(numbers[row])) for row, (observed, case) in rows.items()}
        solved: dict[Located, list[Any]] = {}
        if not self.interrupted:
            solved, self.interrupted = _solve_distinct(
                setup, self._requests, rows.values(), self._n_jobs, self._report
            )

        for row, located in rows.items():
            position = positions[row]
            _, case = located
            self._decisions[position] = case.value
            for column, result in enumerate(solved.get(located, ())):
                if isinstance(result, AspxError):
                    self._faults.setdefault(position, f"{row_name(part, row)}: {result}")
                else:
                    self._columns[column, position] = with_numbers(result, numbers[row])

    def raise_first_fault(self) -> None:
        """Raise the earliest row's fault, if there is one and faults are not to be reported."""
        if self._faults and not self._report:
            raise AspxError(self._faults[min(self._faults)])

    def as_frame(self, explanandum: Explanandum) -> pd.DataFrame:
        decisions = self._decisions
        prediction = explanandum.schema.domains[explanandum.target].column(decisions)
        if IMPOSSIBLE in decisions:
            prediction = prediction.astype(object).where(decisions != IMPOSSIBLE, None)
        results = dict(zip(self._requests, self._columns, strict=True))
        frame = pd.DataFrame({"prediction": prediction} | results)
        if self._report:
            frame["error"] = pd.Series([self._faults.get(row) for row in range(len(decisions))], dtype=object)
        return frame


def public(results: pd.DataFrame, requests: Requests) -> pd.DataFrame:
    """Replace each result in the frame with what its kind's method gives."""
    for kind, request in requests.items():
        cells = (None if result is None else request.question.public(result) for result in results[kind])
        column = np.fromiter(cells, object, len(results))  # np.array would unpack results that are sequences
        results[kind] = pd.Series(column).infer_objects().array
    return results


def with_progress(rows: Iterable[T], count: int) -> contextlib.AbstractContextManager[Iterable[T]]:
    """Show a bar while these rows are gone through, if that takes long and someone is watching."""
    from tqdm import tqdm

    bar = tqdm(rows, "explaining", count, leave=False, delay=TUNING.quiet_seconds, disable=not watched())
    return cast(contextlib.AbstractContextManager[Iterable[T]], bar)


def _solve_distinct(
    setup: Setup, requests: Requests, cases: Iterable[Located], n_jobs: Any, report: bool
) -> tuple[dict[Located, list[Any]], bool]:
    """Solve each distinct case once. Give the results, and whether Ctrl-C has cut them short.

    Unless errors are to be reported, the first case that has one is the last to be solved.
    """
    chunks = _in_chunks(cases)
    distinct = [(chunk.observed, case) for chunk in chunks for case in chunk.cases]
    results = (row for done in _run(setup, requests, chunks, n_jobs) for row in done)
    solved = {}
    with calling() as call, with_progress(results, len(distinct)) as bar:
        try:
            for located, row in zip(distinct, bar, strict=True):
                solved[located] = row
                if call.interrupted:
                    break
                if not report and any(isinstance(result, AspxError) for result in row):
                    break
        except KeyboardInterrupt:
            call.interrupted = True
    return solved, call.interrupted


def _in_chunks(cases: Iterable[Located]) -> list[Chunk]:
    """Group the distinct cases by observed set and decision, and cut each group into chunks."""
    groups: dict[tuple[Codes, int], list[Case]] = {}
    for observed, case in sorted(set(cases)):  # sorted rows are alike, and share the most
        groups.setdefault((observed, case.value), []).append(case)
    chunks = []
    for (observed, _), alike in groups.items():
        for part in slices(len(alike), CHUNK):
            chunks.append(Chunk(observed, alike[part]))
    return chunks


def _run(
    setup: Setup, requests: Requests, chunks: list[Chunk], n_jobs: int | None
) -> Iterable[Iterable[list[Any]]]:
    """Yield each chunk's results in order, from workers or from this process."""
    workers = _workers(n_jobs)
    if workers is None:
        for chunk in chunks:
            yield _solve(setup.explanandum, requests, chunk)
    else:
        yield from _run_in_workers(workers, setup, requests, chunks)


def _workers(n_jobs: int | None) -> Any:
    """Make joblib's pool of workers, or give None if there would be only one."""
    if n_jobs == 1:
        return None
    if n_jobs is None and "joblib" not in sys.modules:  # then nothing can have configured it
        return None
    import joblib

    workers = joblib.Parallel(n_jobs)
    if workers.n_jobs == 1:
        return None
    with contextlib.suppress(ValueError):  # the multiprocessing backend gives only whole lists
        workers = joblib.Parallel(n_jobs, return_as="generator")
    return workers


def _run_in_workers(
    workers: Any, setup: Setup, requests: Requests, chunks: list[Chunk]
) -> Iterator[list[list[Any]]]:
    """Yield each chunk's results from joblib's workers, in order, and give their warnings here."""
    import joblib

    try:
        for rows, warnings in workers(joblib.delayed(_work)(setup, requests, chunk) for chunk in chunks):
            for message in warnings:
                warn(message)
            yield rows
    except (pickle.PicklingError, AttributeError) as error:  # the second is for a local function
        from_pickling = "pickle" in f"{type(error)} {error}" or "local object" in str(error)
        if not from_pickling:
            raise
        raise AspxError(
            "the classifier's functions or the options cannot be pickled, so they cannot reach "
            "other processes; use n_jobs=1"
        ) from error


# In a worker, the setup that it was last sent, with all that this has cached since.
_last_setup: dict[uuid.UUID, Setup] = {}


def _work(setup: Setup, requests: Requests, chunk: Chunk) -> tuple[list[list[Any]], list[str]]:
    """Solve a chunk in a worker. Give its results, and the warnings for the caller to issue."""
    if setup.token not in _last_setup:
        _last_setup.clear()
    setup = _last_setup.setdefault(setup.token, setup)
    with held_warnings() as warnings:
        return list(_solve(setup.explanandum, requests, chunk)), warnings


def _questions(explanandum: Explanandum, requests: Requests) -> list[Question[Any]]:
    return [request.about(explanandum) for request in requests.values()]


def _solve(explanandum: Explanandum, requests: Requests, chunk: Chunk) -> Iterator[list[Any]]:
    """Yield each case's results, with an error in the place of any that could not be settled."""
    cases = chunk.cases
    try:
        questions = _questions(explanandum.restricted(chunk.observed), requests)
    except AspxError as error:  # the options do not suit this observed set
        yield from ([error] for _ in cases)
        return
    can_share = len(cases) > 1 and cases[0].value != IMPOSSIBLE
    shared = [_together(question, cases) if can_share else {} for question in questions]
    for case in cases:
        results = []
        for question, answered in zip(questions, shared, strict=True):
            if case in answered:
                results.append(question.finished(answered[case], case))
            else:
                results.append(_attempt(question, case))
        yield results


def _together(question: Question[Any], cases: Sequence[Case]) -> Mapping[Case, Any]:
    """Answer those cases that are quicker to answer at once, or none if time runs out."""
    try:
        with within(question.timeout):
            return question.answer_together(cases)
    except OutOfTime:
        return {}


def _attempt(question: Question[Any], case: Case) -> Any:
    """Answer one case, or give the error that it raises."""
    try:
        return question.ask(case)
    except AspxError as error:
        return error
