"""Verifies claims about a classifier: it checks them all, and then settles each."""

from __future__ import annotations

import dataclasses
import pickle
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

from aspx._audit.about import of_data
from aspx._claims.problem import Claim, Problem, Subject
from aspx._claims.reports import About
from aspx._claims.settling import settle
from aspx._claims.verdicts import UNDECIDED, Verdict, Verification
from aspx._classifiers.classifier import Classifier, model_of
from aspx._clock import OutOfTime, within
from aspx._errors import AspxError, Interrupted, a_type, check_number, held_warnings, listing, warn
from aspx._explainer.batch import check_jobs
from aspx._explainer.explainer import Explainer
from aspx._explainer.progress import progress_line
from aspx._files.opening import FilePath
from aspx._model.instances import named_rows
from aspx._variables.labels import Label
from aspx._wording import counted, shown

# The check that some input meets a claim's conditions gets this long, whatever the timeout.
_POSSIBILITY_SECONDS = 60
_INTERRUPTED = "The run was interrupted before this claim was settled."


def verify(
    clf: Classifier,
    claims: Iterable[Claim] | Claim,
    *,
    target: Label | None = None,
    data: Any = None,
    timeout: float | None = 60,
    n_jobs: int | None = None,
    encodings: FilePath | None = None,
) -> Verification:
    """Prove or refute each of some claims about every input of a classifier. See `aspx.claims`.

    With `data`, a counterexample has one of its rows if any has, and the verdict lists the rows that take
    part in a violation. The `timeout` is in seconds, for each claim. `n_jobs` spreads the claims over
    processes, and `encodings` is as in `Explainer`. Ctrl-C raises `Interrupted`, whose `partial` has the
    verdicts so far, with the other claims undecided.

    >>> import aspx
    >>> from aspx.claims import Irrelevant, Monotone
    >>> claims = [Monotone("gpa", toward="+", order=["-", "+"]), Irrelevant(["exam"])]
    >>> report = aspx.verify(aspx.examples.admissions(), claims)
    >>> report.passed, [verdict.status for verdict in report]
    (False, ['proved', 'violated'])
    """
    subject = make_subject(clf, target, data, encodings)
    return Verifier(subject, claims, timeout, n_jobs).run()


def make_subject(clf: Classifier, target: Label | None, data: Any, encodings: FilePath | None) -> Subject:
    """Check what is to be verified."""
    model = model_of(clf)
    variable = model.target if target is None else model.schema.find(target, "classification")
    if variable is None:
        raise AspxError(f"name the target to verify, one of {listing(clf.classifications)}")
    setup = Explainer(clf, model.schema.names[variable], encodings=encodings)._setup
    return Subject(model, variable, setup.settings, data)


class Verifier:
    """One run over some claims, which can report at any time what it has settled.

    An error names a claim by its entry in `places`, if those are given. The `settings` go into the report.
    """

    def __init__(
        self,
        subject: Subject,
        claims: Any,
        timeout: float | None,
        n_jobs: int | None,
        places: Sequence[str] | None = None,
        settings: Mapping[str, str] | None = None,
    ) -> None:
        check_jobs(n_jobs)
        if timeout is not None:
            check_number("timeout", timeout)
        self._subject = subject
        self._claims = _listed(claims)
        self._timeout = timeout
        self._n_jobs = n_jobs
        self._places = places or [_place(claim, number) for number, claim in enumerate(self._claims, 1)]
        self._settings = settings or {}
        self._problems: list[Problem] = []
        self._verdicts: dict[int, Verdict] = {}

    def run(self) -> Verification:
        """Settle every claim. A bad one raises before any is settled."""
        try:
            with progress_line(self._progress):
                for claim, place in zip(self._claims, self._places, strict=True):
                    with _naming(place):
                        self._problems.append(_problem(claim, self._subject))
                is_serial = self._n_jobs in (None, 1) or len(self._claims) == 1
                for position, verdict in self._in_turn() if is_serial else self._in_workers():
                    self._verdicts[position] = verdict
        except KeyboardInterrupt:
            raise Interrupted(self.so_far(_INTERRUPTED)) from None
        return self._report(self._verdicts)

    def so_far(self, excuse: str) -> Verification | None:
        """Report with this excuse for each claim that is not settled, or give None if not all are checked."""
        if len(self._problems) < len(self._claims):
            return None
        unsettled = {}
        for position, problem in enumerate(self._problems):
            name = self._claims[position].name or problem.sentence
            unsettled[position] = Verdict(name, problem.sentence, UNDECIDED, notes=(excuse,))
        return self._report(unsettled | self._verdicts)

    def _progress(self) -> str:
        return f"Verifying: {len(self._verdicts):,} of {counted(len(self._claims), 'claim')} done,"

    def _in_turn(self) -> Iterator[tuple[int, Verdict]]:
        for position, problem in enumerate(self._problems):
            with _naming(self._places[position]):
                verdict = settle(problem, self._claims[position].name, self._timeout)
            yield position, verdict

    def _in_workers(self) -> Iterator[tuple[int, Verdict]]:
        """Yield each claim's position and verdict as soon as it is settled, so that Ctrl-C loses none."""
        import joblib

        tasks = (
            joblib.delayed(_work)(position, claim, self._places[position], self._subject, self._timeout)
            for position, claim in enumerate(self._claims)
        )
        workers = joblib.Parallel(self._n_jobs, return_as="generator_unordered", batch_size=1)
        try:
            for position, verdict, warnings in workers(tasks):
                for message in warnings:
                    warn(message)
                yield position, verdict
        except pickle.PicklingError as error:
            raise AspxError(
                "the classifier's functions cannot be pickled, so they cannot reach other processes; "
                "use n_jobs=1"
            ) from error

    def _report(self, verdicts: Mapping[int, Verdict]) -> Verification:
        target = self._subject.explanandum.name
        in_order = []
        for position, claim in enumerate(self._claims):
            kind = type(claim).__name__.lower()
            in_order.append(dataclasses.replace(verdicts[position], kind=kind, target=target))
        return Verification(target, tuple(in_order), about=self._about())

    def _about(self) -> About:
        """Say what was verified, with which options, and when."""
        subject = self._subject
        entries = {**self._settings, "Target": shown(subject.explanandum.name)}
        if subject.data is not None:
            entries |= of_data(named_rows(subject.given_model, subject.data))
        edited = subject.explanandum.library.edited
        if edited:
            entries["Edited encodings"] = ", ".join(sorted(edited))
        entries["Time limit"] = "none" if self._timeout is None else f"{self._timeout:g} s for each claim"
        entries["Date"] = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
        return About(subject.given_model, entries)


def _listed(claims: Any) -> Sequence[Claim]:
    """Check that there are some claims, and nothing else."""
    is_several = isinstance(claims, Iterable) and not isinstance(claims, str)
    listed = list(claims) if is_several else [claims]
    for claim in listed:
        if not isinstance(claim, Claim):
            raise AspxError(f"expected a claim from aspx.claims, such as Monotone(...), not {a_type(claim)}")
        if not isinstance(claim.name, str | None):
            raise AspxError(f"a claim's name is text, not {a_type(claim.name)}")
    if not listed:
        raise AspxError("there are no claims, so nothing would be proved; give one or more")
    return listed


def _place(claim: Claim, number: int) -> str:
    return f"claim {number}" if claim.name is None else f"the claim {claim.name!r}"


@contextmanager
def _naming(place: str) -> Iterator[None]:
    """Make any error in this block say which claim it is about."""
    try:
        yield
    except AspxError as error:
        raise AspxError(f"{place}: {error}") from error.__cause__


def _problem(claim: Claim, subject: Subject) -> Problem:
    """Put a claim to the classifier, or raise if it makes no sense there."""
    try:
        with within(_POSSIBILITY_SECONDS):
            problem = claim._about(subject)
            problem.check_possible()
    except OutOfTime:
        raise AspxError("could not find in time any input that it is about") from None
    _ = problem.eligible_rows  # raises at a row that cannot be read
    return problem


def _work(
    position: int, claim: Claim, place: str, subject: Subject, timeout: float | None
) -> tuple[int, Verdict, list[str]]:
    """Settle a claim in a worker. Give its position, its verdict, and any warnings for the caller.

    Its problem is made again here, since a backend's searches cannot be pickled.
    """
    with held_warnings() as warnings, _naming(place):
        return position, settle(claim._about(subject), claim.name, timeout), warnings
