"""Audits a classifier on a data set."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd

from aspx._arrays import IMPOSSIBLE
from aspx._errors import AspxError, check_count
from aspx._explain.explainer import Explainer, locate
from aspx._kinds.counterfactual import CounterfactualQuestion
from aspx._kinds.minimum_cardinality import non_binary
from aspx._kinds.subject import Subject
from aspx._model.classifier import Classifier
from aspx._model.labels import Label, plain
from aspx._results.audit import Audit, Flip, Statistic
from aspx._results.base import Frozen
from aspx._results.counterfactual import Counterfactual

# A row may have thousands of prime implicants, and millions if it is wide. Past this many rows or
# observations, they are counted on a sample of this size.
MANY_ROWS, LONG_SAMPLE = 2_000, 500
MANY_OBSERVATIONS, WIDE_SAMPLE = 20, 50


def audit(
    clf: Classifier,
    frame: pd.DataFrame,
    *,
    target: Label | None = None,
    protected: Iterable[Label] = (),
    sample: int | None = None,
    limit: int | None = 10_000,
    n_jobs: int | None = None,
    description: str = "",
) -> Audit:
    """Explain every row, and find those whose decision a `protected` observation alone can flip.

    Prime implicants and minimum-cardinality explanations are counted, up to `limit` a row, on `sample`
    evenly spaced rows: by default all of them, or 500 of over 2,000, or 50 if there are over 20
    observations. The report opens with the `description`, which may say what was audited.

    >>> import aspx
    >>> clf = aspx.examples.admissions()
    >>> [flip.row for flip in aspx.audit(clf, clf.table(), protected=["exam"]).flips]
    [5, 7, 12, 14]
    """
    why = Explainer(clf, target)
    subject, _ = locate(why, None)
    guarded, view = subject.observations(protected), CounterfactualQuestion(subject).view
    if sample is not None:
        check_count("sample", sample, least=0)
    explanations = tuple(why.explain_all(frame, limit=limit, n_jobs=n_jobs)["counterfactual"])
    if not explanations:
        raise AspxError("the data has no rows; give at least one to audit")
    if sample is None:
        sample = LONG_SAMPLE if len(frame) > MANY_ROWS else len(frame)
        sample = WIDE_SAMPLE if len(clf.observations) > MANY_OBSERVATIONS else sample
    chosen = frame.iloc[np.linspace(0, len(frame) - 1, min(sample, len(frame))).round().astype(int)]
    index = tuple(map(plain, frame.index))
    flips = [flip for o in guarded for flip in _flips(view, frame, o, index, explanations)]
    return Audit(
        why.target,
        clf.domains[why.target],
        clf.observations,
        tuple(clf.observations[o] for o in guarded),
        index,
        explanations,
        tuple(sorted(flips, key=lambda flip: flip.position)),
        (*_counterfactual_statistics(explanations), *_enumeration_statistics(why, chosen, limit, n_jobs)),
        str(description),
    )


def _flips(
    subject: Subject,
    frame: pd.DataFrame,
    o: int,
    index: Sequence[Label],
    explanations: Sequence[Counterfactual],
) -> Iterator[Flip]:
    """The rows that another value of `o` flips, each with the twin of the first such value."""
    schema, target = subject.schema, subject.target
    evaluations, _ = subject.model.evaluations(frame)
    points, twins = evaluations[:, : schema.width].copy(), evaluations.copy()
    for code in reversed(range(schema.sizes[o])):
        points[:, o] = code
        changed = subject.model.complete(points)
        flipped = (changed[:, target] != IMPOSSIBLE) & (changed[:, target] != evaluations[:, target])
        twins[flipped] = changed[flipped]
    edge = (schema.names[o], subject.name)
    for at in np.flatnonzero(twins[:, target] != evaluations[:, target]).tolist():
        critical = any(
            (influence.source, influence.target) == edge for influence in explanations[at].critical
        )
        yield Flip(
            index[at], at, edge[0], critical, explanations[at].evaluation, Frozen(schema.labelled(twins[at]))
        )


def _counterfactual_statistics(explanations: Sequence[Counterfactual]) -> Iterator[Statistic]:
    """There is one to a row. Its length is its number of influences."""
    critical = fmean(len(explanation.critical) for explanation in explanations)
    potential = fmean(len(explanation.potential) for explanation in explanations)
    lengths = {"counterfactual": critical + potential, "critical": critical, "potential": potential}
    return (Statistic(kind, len(explanations), 1.0, 1.0, length, 0) for kind, length in lengths.items())


def _enumeration_statistics(
    why: Explainer, frame: pd.DataFrame, limit: int | None, n_jobs: int | None
) -> Iterator[Statistic]:
    binary = not non_binary(locate(why, None)[0])
    for kind in ["prime_implicants", *["minimum_cardinality"] * binary] if len(frame) else ():
        results: list[Any] = why.explain_all(frame, kind, limit=limit, n_jobs=n_jobs)[kind].tolist()
        counts = [len(result) for result in results]
        literals = sum(sum(map(len, result)) for result in results)
        single = fmean(len(result) == 1 and result.complete for result in results)
        cut_short = sum(not result.complete for result in results)
        yield Statistic(kind, len(results), fmean(counts), single, literals / sum(counts), cut_short)
