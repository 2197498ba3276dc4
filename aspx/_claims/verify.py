"""Verifies claims about a classifier: it checks them all, and then settles each."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from aspx._claims.problem import Claim, Problem, Subject
from aspx._claims.settling import settle
from aspx._claims.verdicts import Verdict, Verification
from aspx._classifiers.classifier import Classifier, model_of
from aspx._clock import OutOfTime, within
from aspx._errors import AspxError, a_type, check_number, listing
from aspx._explainer.batch import check_jobs
from aspx._explainer.explainer import Explainer
from aspx._files.opening import FilePath
from aspx._variables.labels import Label

# The check that some input meets a claim's conditions gets this long, whatever the timeout.
_POSSIBILITY_SECONDS = 60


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
    processes, and `encodings` is as in `Explainer`.

    >>> import aspx
    >>> from aspx.claims import Irrelevant, Monotone
    >>> claims = [Monotone("gpa", toward="+", order=["-", "+"]), Irrelevant(["exam"])]
    >>> report = aspx.verify(aspx.examples.admissions(), claims)
    >>> report.passed, [verdict.status for verdict in report]
    (False, ['proved', 'violated'])
    """
    subject = make_subject(clf, target, data, encodings)
    verdicts = tuple(verdicts_on(subject, claims, timeout, n_jobs))
    return Verification(subject.explanandum.name, verdicts)


def make_subject(clf: Classifier, target: Label | None, data: Any, encodings: FilePath | None) -> Subject:
    """Check what is to be verified."""
    model = model_of(clf)
    variable = model.target if target is None else model.schema.find(target, "classification")
    if variable is None:
        raise AspxError(f"name the target to verify, one of {listing(clf.classifications)}")
    setup = Explainer(clf, model.schema.names[variable], encodings=encodings)._setup
    return Subject(model, variable, setup.settings, data)


def verdicts_on(
    subject: Subject, claims: Any, timeout: float | None, n_jobs: int | None
) -> Iterator[Verdict]:
    """Yield a verdict on each claim in turn. A bad claim raises before any is settled."""
    check_jobs(n_jobs)
    if timeout is not None:
        check_number("timeout", timeout)
    listed = _listed(claims)
    problems = [_problem(claim, number, subject) for number, claim in enumerate(listed, 1)]
    if n_jobs in (None, 1) or len(listed) == 1:
        for claim, problem in zip(listed, problems, strict=True):
            yield settle(problem, claim.name, timeout)
        return

    import joblib

    tasks = (joblib.delayed(_settle_in_worker)(claim, subject, timeout) for claim in listed)
    yield from joblib.Parallel(n_jobs, return_as="generator")(tasks)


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


def _problem(claim: Claim, number: int, subject: Subject) -> Problem:
    """Put a claim to the classifier. An error says which claim it is about."""
    which = f"claim {number}" if claim.name is None else f"the claim {claim.name!r}"
    try:
        with within(_POSSIBILITY_SECONDS):
            problem = claim._about(subject)
            problem.check_possible()
        problem.eligible_rows()  # raises at a row that cannot be read
    except OutOfTime:
        raise AspxError(f"{which}: could not find in time any input that it is about") from None
    except AspxError as error:
        raise AspxError(f"{which}: {error}") from None
    return problem


def _settle_in_worker(claim: Claim, subject: Subject, timeout: float | None) -> Verdict:
    return settle(claim._about(subject), claim.name, timeout)
