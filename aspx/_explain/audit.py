"""Audits a classifier on a data set."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np

from aspx._errors import AspxError, a_kind, check_count
from aspx._explain.auditing import reasons, statistics
from aspx._explain.auditing.any_input import any_input
from aspx._explain.auditing.rows import Rows
from aspx._explain.auditing.twins import joint_flips, single_flips
from aspx._explain.explainer import Explainer, locate
from aspx._kinds.minimum_cardinality import non_binary
from aspx._kinds.question import checked_limit
from aspx._model.classifier import Classifier
from aspx._model.labels import Label, plain
from aspx._pandas import pd
from aspx._results.audit import Audit
from aspx._results.base import Frozen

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
    settings: Mapping[str, object] | None = None,
    timeout: float | None = None,
) -> Audit:
    """Explain every row, and find those whose decision `protected` observations can flip.

    Prime implicants and minimum-cardinality explanations are counted, up to `limit` a row, on `sample`
    evenly spaced rows: by default all of them, or 500 of over 2,000, or 50 if there are over 20
    observations. The report shows the `description` and a table of `settings`, to say what was audited.

    `timeout` bounds each search, and the audit says what that left open. By default it is 20 seconds, and
    bounds influences and counts only on a network with no table.

    >>> import aspx
    >>> clf = aspx.examples.admissions()
    >>> [flip.row for flip in aspx.audit(clf, clf.table(), protected=["exam"]).flips]
    [5, 7, 12, 14]
    """
    why = Explainer(clf, target)
    subject, _ = locate(why, None)
    guarded, schema = subject.observations(protected), subject.flat.schema
    checked_limit(limit, timeout)
    if sample is not None:
        check_count("sample", sample, least=0)
    if not isinstance(settings, Mapping | None):
        raise AspxError(f"settings must be a mapping from names to values, not {a_kind(settings)}")
    rows = Rows(why, frame, timeout, n_jobs)
    if sample is None:
        sample = LONG_SAMPLE if len(frame) > MANY_ROWS else len(frame)
        sample = WIDE_SAMPLE if len(clf.observations) > MANY_OBSERVATIONS else sample
    chosen = np.linspace(0, len(frame) - 1, min(sample, len(frame))).round().astype(int)
    kinds = ["prime_implicants", *["minimum_cardinality"] * (not non_binary(subject))]
    counted = {kind: dict(rows.explain(chosen, kind, timed=rows.timed, limit=limit)) for kind in kinds}
    flips = tuple(single_flips(rows, guarded))
    joint, unsettled = joint_flips(rows, guarded, {flip.position for flip in flips})
    implicants = counted["prime_implicants"]
    enough, smallest = reasons.enough(rows, implicants), reasons.smallest_changes(rows, sample)
    return Audit(
        why.target,
        clf.domains[why.target],
        clf.observations,
        tuple(clf.observations[o] for o in guarded),
        rows.index,
        rows.explanations,
        flips,
        (
            *statistics.of_counterfactuals(rows.explanations),
            *(statistics.of_enumerations(kind, own.values()) for kind, own in counted.items() if own),
        ),
        str(description),
        joint=rows.spread(joint),
        unsettled=tuple(at for at, first in enumerate(rows.alike) if first in unsettled),
        any_input=tuple(any_input(rows, guarded, flips, joint)),
        enough=rows.spread(enough),
        smallest=rows.spread(smallest),
        shares=statistics.shares(clf.observations, implicants.values()),
        domains=Frozen({domain.name: domain.labels for domain in schema.domains}),
        binned=tuple(domain.name for domain in schema.domains if domain.bins is not None),
        index_name=plain(frame.index.name),
        settings=Frozen({str(name): str(value) for name, value in (settings or {}).items()}),
    )
