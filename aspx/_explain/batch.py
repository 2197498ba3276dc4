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

from aspx._arrays import IMPOSSIBLE, Codes, slices
from aspx._clock import OutOfTime, calling, watched, within
from aspx._errors import AspxError, Interrupted, held_warnings, warn
from aspx._explain.progress import QUIET_SECONDS
from aspx._kinds.explanandum import Case, Explanandum, Settings
from aspx._kinds.question import Question
from aspx._lazy import Cached, pd
from aspx._model.instances import Numbers, by_variant
from aspx._model.model import Model
from aspx._model.schema import row_name
from aspx._results.base import with_numbers

T = TypeVar("T")
Located = tuple[Codes, Case]

# Rows that share one enumeration. It is fixed, so that results do not depend on the number of workers.
CHUNK = 256


class Request(NamedTuple):
    """A kind and its options, before they are put to an explanandum."""

    question: type[Question[Any]]
    options: Mapping[str, Any]

    def about(self, explanandum: Explanandum) -> Question[Any]:
        return self.question(explanandum, **self.options)

    @property
    def reads_numbers(self) -> bool:
        return self.question.reads_numbers(self.options)


Requests = Mapping[str, Request]


class Chunk(NamedTuple):
    """Cases of one pattern and one decision."""

    pattern: Codes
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
        explanandum.flattened = self.model.hides_layers(explanandum.pattern)  # by an uncertain finding
        return explanandum

    def of(self, model: Model) -> Setup:
        """For the model as it is for some instance."""
        if model is not self.model and model not in self._latest:
            self._latest.clear()
            self._latest[model] = Setup(
                model, model.schema.index[self.model.schema.names[self.target]], self.settings
            )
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
    check_jobs(n_jobs)
    explanandum = setup.explanandum
    # A bad option is refused once, and not for each row.
    _questions(explanandum.restricted(()) if explanandum.model.partial else explanandum, requests)
    groups = [(setup.of(model), rows, part) for model, rows, part in by_variant(setup.model, frame)]
    frame = frame if len(groups) > 1 else groups[0][-1]  # an array is a frame by now
    columns, values = np.full((len(requests), len(frame)), None, object), np.full(len(frame), IMPOSSIBLE)
    faults, interrupted = dict[int, str](), False
    for variant, positions, part in groups:
        rows, refused = variant.explanandum.locate_rows(
            part, any(x.question.impossible for x in requests.values())
        )
        faults |= {positions[row]: fault for row, fault in refused.items()}
        if faults and not report:
            raise AspxError(faults[min(faults)])
        numbers = Numbers.of_rows(variant.model.schema, part)
        if any(request.reads_numbers for request in requests.values()):
            rows = {row: (pattern, case.knowing(numbers[row])) for row, (pattern, case) in rows.items()}
        solved: dict[Located, list[Any]] = {}
        if not interrupted:
            solved, interrupted = _solve_distinct(variant, requests, rows.values(), n_jobs, report)
        for row, located in rows.items():
            values[positions[row]] = located[1].value
            for at, result in enumerate(solved.get(located, ())):
                if isinstance(result, AspxError):
                    faults.setdefault(positions[row], f"{row_name(part, row)}: {result}")
                else:
                    columns[at, positions[row]] = with_numbers(result, numbers[row])
    if faults and not report and not interrupted:
        raise AspxError(faults[min(faults)])
    prediction = explanandum.schema.domains[explanandum.target].column(values)
    if IMPOSSIBLE in values:
        prediction = prediction.astype(object).where(values != IMPOSSIBLE, None)
    result = pd.DataFrame({"prediction": prediction} | dict(zip(requests, columns, strict=True)))
    if report:
        result["error"] = pd.Series([faults.get(row) for row in range(len(frame))], dtype=object)
    if interrupted:
        raise Interrupted(result.set_axis(frame.index))
    return result.set_axis(frame.index)


def public(results: pd.DataFrame, requests: Requests) -> pd.DataFrame:
    """With each result as its kind's method gives it."""
    for kind, request in requests.items():
        cells = (None if result is None else request.question.public(result) for result in results[kind])
        results[kind] = pd.Series(np.fromiter(cells, object, len(results))).infer_objects().array
    return results


def with_progress(rows: Iterable[T], count: int) -> contextlib.AbstractContextManager[Iterable[T]]:
    """Show a bar while these rows are gone through, if that takes long and someone is watching."""
    from tqdm import tqdm

    bar = tqdm(rows, "explaining", count, leave=False, delay=QUIET_SECONDS, disable=not watched())
    return cast(contextlib.AbstractContextManager[Iterable[T]], bar)


def _solve_distinct(
    setup: Setup, requests: Requests, cases: Iterable[Located], n_jobs: Any, report: bool
) -> tuple[dict[Located, list[Any]], bool]:
    """The results, and whether Ctrl-C has cut them short."""
    groups: dict[tuple[Codes, int], list[Case]] = {}
    for pattern, case in sorted(set(cases)):  # sorted rows are alike, and share the most
        groups.setdefault((pattern, case.value), []).append(case)
    chunks = [
        Chunk(key[0], alike[part]) for key, alike in groups.items() for part in slices(len(alike), CHUNK)
    ]
    distinct = [(chunk.pattern, case) for chunk in chunks for case in chunk.cases]
    results = (row for done in _run(setup, requests, chunks, n_jobs) for row in done)
    solved = {}
    with calling() as call, with_progress(results, len(distinct)) as bar:
        try:
            for located, row in zip(distinct, bar, strict=True):
                solved[located] = row
                if call.interrupted or (not report and any(isinstance(result, AspxError) for result in row)):
                    break
        except KeyboardInterrupt:
            call.interrupted = True
    return solved, call.interrupted


def _run(
    setup: Setup, requests: Requests, chunks: list[Chunk], n_jobs: int | None
) -> Iterable[Iterable[list[Any]]]:
    if n_jobs != 1 and (n_jobs is not None or "joblib" in sys.modules):  # else nothing can have configured it
        import joblib

        if (workers := joblib.Parallel(n_jobs)).n_jobs != 1:
            with contextlib.suppress(ValueError):  # the multiprocessing backend gives only whole lists
                workers = joblib.Parallel(n_jobs, return_as="generator")
            try:
                for rows, said in workers(joblib.delayed(_work)(setup, requests, c) for c in chunks):
                    for message in said:
                        warn(message)
                    yield rows
            except (pickle.PicklingError, AttributeError) as error:
                if "pickle" not in f"{type(error)} {error}" and "local object" not in str(error):
                    raise
                raise AspxError(
                    "the classifier's functions or the options cannot be pickled, so they cannot reach "
                    "other processes; use n_jobs=1"
                ) from error
            return
    yield from (_solve(setup.explanandum, requests, chunk) for chunk in chunks)


_last_setup: dict[uuid.UUID, Setup] = {}


def _work(setup: Setup, requests: Requests, chunk: Chunk) -> tuple[list[list[Any]], list[str]]:
    """A worker keeps its work from one chunk to the next, and leaves its warnings to the caller."""
    if setup.token not in _last_setup:
        _last_setup.clear()
    with held_warnings() as said:
        return list(_solve(_last_setup.setdefault(setup.token, setup).explanandum, requests, chunk)), said


def _questions(explanandum: Explanandum, requests: Requests) -> list[Question[Any]]:
    return [request.about(explanandum) for request in requests.values()]


def _solve(explanandum: Explanandum, requests: Requests, chunk: Chunk) -> Iterator[list[Any]]:
    """Each case's results, with an error in the place of any that could not be settled."""
    cases = chunk.cases
    try:
        questions = _questions(explanandum.restricted(chunk.pattern), requests)
    except AspxError as error:  # the options do not suit this pattern
        yield from ([error] for _ in cases)
        return
    shared = [
        _together(question, cases) if len(cases) > 1 and cases[0].value != IMPOSSIBLE else {}
        for question in questions
    ]
    for case in cases:
        yield [
            q.finished(done[case], case) if case in done else _attempt(q, case)
            for q, done in zip(questions, shared, strict=True)
        ]


def _together(question: Question[Any], cases: Sequence[Case]) -> Mapping[Case, Any]:
    try:
        with within(question.timeout):
            return question.answer_together(cases)
    except OutOfTime:
        return {}


def _attempt(question: Question[Any], case: Case) -> Any:
    try:
        return question.ask(case)
    except AspxError as error:
        return error
