"""Audits a classifier on a data set: its findings, each row's reasons, and their statistics."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from aspx._asp.library import FORCES
from aspx._build.typed_by_rows import typed_by_rows
from aspx._clock import Clock
from aspx._errors import AspxError, a_type, check_count
from aspx._explain.audit_reasons import sufficient_reasons
from aspx._explain.audit_rows import ONE_ROW, Rows
from aspx._explain.explainer import Explainer, locate
from aspx._explain.twins import any_input, joint_flips, single_flips
from aspx._kinds.minimum_cardinality import non_binary
from aspx._kinds.question import checked_limit
from aspx._lazy import pd
from aspx._model.classifier import Classifier, model_of
from aspx._model.domain import Domain
from aspx._model.instances import prepared_rows
from aspx._model.labels import Label, plain
from aspx._model.saving import provenance
from aspx._read.files import FilePath
from aspx._results.audit import Audit, Changes, Statistic
from aspx._results.base import Enumeration, Frozen
from aspx._results.counterfactual import Counterfactual

# A row may have thousands of prime implicants, and millions if it is wide. Past this many rows or
# observations, they are counted on a sample of this size.
MANY_ROWS, LONG_SAMPLE = 2_000, 500
MANY_OBSERVATIONS, WIDE_SAMPLE = 20, 50
# The most searches for a smallest change.
_MOST_SEARCHES = 200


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
    encodings: FilePath | None = None,
) -> Audit:
    """Explain every row, and find those whose decision `protected` observations can flip.

    Prime implicants and minimum-cardinality explanations are counted, up to `limit` a row, on `sample`
    evenly spaced rows: by default all of them, or 500 of over 2,000, or 50 if there are over 20
    observations. The report shows the `description` and a table of `settings`, to say what was audited.

    `timeout` bounds each search, and the audit says what that left open. By default it is 20 seconds, and
    bounds influences and counts only on a network with no table. `encodings` is as in `Explainer`.

    >>> import aspx
    >>> clf = aspx.examples.admissions()
    >>> [flip.row for flip in aspx.audit(clf, clf.table(), protected=["exam"]).flips]
    [5, 7, 12, 14]
    """
    given = model_of(clf)
    model, frame = prepared_rows(typed_by_rows(given, frame), frame)
    model = model.unchecked()  # the rows' types have now been checked
    excluded = np.zeros(len(frame), bool)
    if model.exclusions:
        points, faults = model.reader.points(frame)
        excluded = model.exclusions.cover(points) & ~np.isin(range(len(frame)), list(faults))
    if len(frame) and excluded.all():
        raise AspxError("every row has a combination that is excluded; give at least one other to audit")
    left_out, frame = tuple(map(plain, frame.index[excluded])), frame[~excluded]
    why = Explainer(clf := Classifier(model), target, encodings=encodings)
    explanandum, _ = locate(why, None)
    protected_numbers, schema = explanandum.observations(protected), explanandum.flat.schema
    checked_limit(limit, timeout)
    if sample is not None:
        check_count("sample", sample, least=0)
    if not isinstance(settings, Mapping | None):
        raise AspxError(f"settings must be a mapping from names to values, not {a_type(settings)}")
    rows = Rows(why, frame, timeout, n_jobs)
    if sample is None:
        sample = LONG_SAMPLE if len(frame) > MANY_ROWS else len(frame)
        sample = WIDE_SAMPLE if len(clf.observations) > MANY_OBSERVATIONS else sample
    chosen = np.linspace(0, len(frame) - 1, min(sample, len(frame))).round().astype(int)
    kinds = ["prime_implicants"] if non_binary(explanandum) else ["prime_implicants", "minimum_cardinality"]
    counted = {kind: dict(rows.explain(chosen, kind, timed=rows.timed, limit=limit)) for kind in kinds}
    flips = tuple(single_flips(rows, protected_numbers))
    joint, unsettled = joint_flips(rows, protected_numbers, {flip.position for flip in flips})
    implicants = counted["prime_implicants"]
    flipped = {rows.alike[flip.position] for flip in flips}.union(joint)
    enough = sufficient_reasons(rows, implicants, protected_numbers, flipped, sample > 0)
    smallest, counts = _smallest_changes(rows, sample), {rows.alike[at]: x for at, x in implicants.items()}
    options = {
        "sample": len(chosen),
        "limit": limit,
        "timeout": timeout,
        "encodings": ", ".join(sorted(explanandum.library.edited)) or None,
    }
    return Audit(
        why.target,
        clf.domains[why.target],
        clf.observations,
        tuple(clf.observations[o] for o in protected_numbers),
        rows.index,
        rows.explanations,
        flips,
        (
            *_of_counterfactuals(rows.explanations),
            *(_of_enumerations(kind, results.values()) for kind, results in counted.items() if results),
        ),
        str(description),
        joint=rows.spread({at: changes[0] for at, changes in joint.items()}),
        joint_twins=rows.spread({at: tuple(changes) for at, changes in joint.items()}),
        unsettled=tuple(at for at, first in enumerate(rows.alike) if first in unsettled),
        any_input=tuple(any_input(rows, protected_numbers, flips, joint)),
        enough=rows.spread(enough),
        smallest=rows.spread(smallest),
        shares=_shares(clf.observations, implicants.values()),
        domains=Frozen({domain.name: domain.labels for domain in schema.domains}),
        binned=tuple(domain.name for domain in schema.domains if domain.bins is not None),
        reasons=rows.spread({at: (len(found), found.complete) for at, found in counts.items()}),
        recorded=_recorded(schema.domains[-1], frame),
        every_input=len(rows.distinct) == len(frame) == explanandum.flat.facts.size
        and rows.recorded.all().item(),
        about=Frozen(provenance(given) | _about(rows, options)),
        excluded=left_out,
        notes=model.caveats,
        index_name=plain(frame.index.name),
        settings=Frozen({str(name): str(value) for name, value in (settings or {}).items()}),
    )


def _recorded(target: Domain, frame: pd.DataFrame) -> tuple[Label, ...]:
    """The data's own column for the target, if it has one, with None for what is no value of it."""
    if list(frame).count(target.name) != 1:
        return ()
    return tuple(None if code < 0 else target.labels[code] for code in target.codes(frame[target.name], True))


def _about(rows: Rows, options: Mapping[str, Any]) -> dict[str, str]:
    """The data's fingerprint is of the observations' values, in order."""
    fingerprint = hashlib.sha256(rows.points.astype("<i4").tobytes(order="C")).hexdigest()[:16]
    given = (f"{name} {x}" for name, x in options.items() if x is not None)
    return {"Rows": f"{len(rows.index):,}, with the fingerprint {fingerprint}", "Options": "; ".join(given)}


def _smallest_changes(rows: Rows, searches: int) -> dict[int, Changes]:
    """By distinct row, where no single change flips it.

    There, any two that do are the fewest, so an accelerator tries one row's two on the other rows.
    """
    shared = rows.flat.library.unedited("contrastive", *FORCES)
    schema, clock = rows.flat.schema, Clock(rows.seconds / 8)
    one_will_do = [bool(x.flips or x._blanking) for x in rows.explanations]
    rest = np.array([at for at in rows.distinct.tolist() if not one_will_do[at]], int)
    found: dict[int, Changes] = {}
    for _ in range(min(searches, _MOST_SEARCHES)):
        if not len(rest) or clock.left() <= 0:
            break
        at, rest = int(rest[0]), rest[1:]
        if result := rows.why.contrastive(
            rows.instance(at), smallest=True, limit=1, timeout=ONE_ROW * rows.seconds
        ):
            found[at] = Changes(result[0], result.outcomes[0])
        if shared and result and len(result[0]) == 2 and len(rest):
            observations = [schema.index[name] for name in result[0]]
            codes = np.array(list(map(schema.code, observations, result[0].values())))
            twins, flipped = rows.tried(rest, observations, codes)
            found |= {
                x: rows.changes(x, twin)
                for x, twin in zip(rest[flipped].tolist(), twins[flipped], strict=True)
            }
            rest = rest[~flipped]
    return found


def _of_counterfactuals(explanations: Sequence[Counterfactual]) -> Iterator[Statistic]:
    """There is one to a row. Its length is its number of influences."""
    critical = fmean(len(explanation.critical) for explanation in explanations)
    potential = fmean(len(explanation.potential) for explanation in explanations)
    lengths = {"counterfactual": critical + potential, "critical": critical, "potential": potential}
    return (Statistic(kind, len(explanations), 1.0, 1.0, length, 0) for kind, length in lengths.items())


def _of_enumerations(kind: str, results: Collection[Enumeration]) -> Statistic:
    counts = [len(result) for result in results]
    literals = sum(sum(map(len, result)) for result in results)
    single = fmean(len(result) == 1 and result.complete for result in results)
    cut_short = sum(not result.complete for result in results)
    return Statistic(kind, len(results), fmean(counts), single, literals / max(sum(counts), 1), cut_short)


def _shares(observations: Sequence[Label], implicants: Collection[Enumeration]) -> Frozen:
    """The mean attribution over rows whose implicants are all known, since some are no fair sample."""
    whole = [result for result in implicants if result.complete]
    counts = [(Counter(name for kept in result for name in kept), len(result) or 1) for result in whole]
    return Frozen({x: fmean(held[x] / total for held, total in counts) for x in observations if whole})
