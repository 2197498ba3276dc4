"""Audits a classifier on a data set: its findings, each row's reasons, and their statistics."""

from __future__ import annotations

import copy
import hashlib
import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from aspx._arrays import Array
from aspx._asp.library import FORCES
from aspx._audit import bounds
from aspx._audit.bounds import Deadline
from aspx._audit.reasons import Reasons
from aspx._audit.results import Audit, Changes, Statistic
from aspx._audit.rows import Rows
from aspx._audit.twins import any_input, joint_flips, single_flips
from aspx._build.typed_by_rows import typed_by_rows
from aspx._errors import AspxError, a_type, check_count
from aspx._explain.batch import check_jobs
from aspx._explain.explainer import Explainer, locate
from aspx._kinds.minimum_cardinality import non_binary
from aspx._kinds.question import checked_limit
from aspx._lazy import pd
from aspx._model.classifier import Classifier, model_of
from aspx._model.domain import Domain
from aspx._model.instances import prepared_rows
from aspx._model.labels import Label, plain
from aspx._model.saving import provenance
from aspx._read.files import FilePath
from aspx._results.base import Enumeration, Frozen
from aspx._results.counterfactual import Counterfactual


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

    The work is bounded by counts, so the result is the same on any machine, and every flipped row has a
    reason. A `timeout` caps the seconds of the whole audit, which then says what that cut. `encodings` is
    as in `Explainer`.

    >>> import aspx
    >>> clf = aspx.examples.admissions()
    >>> [flip.row for flip in aspx.audit(clf, clf.table(), protected=["exam"]).flips]
    [5, 7, 12, 14]
    """
    checked_limit(limit, timeout)
    check_jobs(n_jobs)
    deadline = Deadline(timeout)
    given = model_of(clf)
    model, frame = prepared_rows(typed_by_rows(given, frame), frame)
    model = model.unchecked()  # the rows' types have now been checked
    if model.posteriors is not None and not model.can_tabulate():
        # A copy has nothing cached, so earlier questions do not change how far some steps of work go.
        model = copy.deepcopy(model)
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
    if sample is not None:
        check_count("sample", sample, least=0)
    if not isinstance(settings, Mapping | None):
        raise AspxError(f"settings must be a mapping from names to values, not {a_type(settings)}")

    # The findings come in order of importance, so that a timeout cuts the least important.
    rows = Rows(why, frame, deadline, n_jobs)
    frame = frame.iloc[: len(rows.index)]
    flips = tuple(single_flips(rows, protected_numbers))
    joint, unsettled = joint_flips(rows, protected_numbers, {flip.position for flip in flips})
    beyond_the_data = tuple(any_input(rows, protected_numbers, flips, joint))
    flipped = {rows.alike[flip.position] for flip in flips}.union(joint)
    reasons = Reasons(rows, protected_numbers, flipped)
    if deadline.given:  # otherwise the counts come first, and spare most of these searches
        reasons.seek_for_flipped()
    chosen = _sample(rows, sample)
    smallest = _smallest_changes(rows, len(chosen) if sample is None else sample)
    kinds = ["prime_implicants"] if non_binary(explanandum) else ["prime_implicants", "minimum_cardinality"]
    count_steps = bounds.COUNT_STEPS if sample is None else math.inf
    counted = {kind: _count(rows, chosen, kind, limit, count_steps) for kind in kinds}
    implicants = counted["prime_implicants"]
    reasons.adopt(implicants)
    reasons.seek_for_flipped()
    reasons.seek_unprotected(implicants)
    unshortened = reasons.fill_in()

    statistics = list(_of_counterfactuals(rows.explanations))
    for kind, results in counted.items():
        if results:
            statistics.append(_of_enumerations(kind, results.values()))
    counts = {rows.alike[at]: (len(found), found.complete) for at, found in implicants.items()}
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
        tuple(statistics),
        str(description),
        joint=rows.spread({at: changes[0] for at, changes in joint.items()}),
        joint_twins=rows.spread({at: tuple(changes) for at, changes in joint.items()}),
        unsettled=rows.like(unsettled),
        any_input=beyond_the_data,
        enough=rows.spread(reasons.found),
        unshortened=rows.like(unshortened),
        timed_out=Frozen(deadline.cuts),
        smallest=rows.spread(smallest),
        shares=_shares(clf.observations, implicants.values()),
        domains=Frozen({domain.name: domain.labels for domain in schema.domains}),
        binned=tuple(domain.name for domain in schema.domains if domain.bins is not None),
        reasons=rows.spread(counts),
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


def _sample(rows: Rows, size: int | None) -> list[int]:
    """Choose evenly spaced rows, whose explanations are counted."""
    total = len(rows.index)
    if size is None and rows.flat.schema.width > bounds.MANY_OBSERVATIONS:
        size = bounds.WIDE_SAMPLE
    elif size is None:
        size = bounds.LONG_SAMPLE if total > bounds.MANY_ROWS else total
    return [round(place) for place in np.linspace(0, total - 1, min(size, total))]


def _count(rows: Rows, chosen: list[int], kind: str, limit: int | None, steps: float) -> dict[int, Any]:
    """Enumerate the chosen rows' explanations. If the steps or the time end, those reached are at random."""
    if not rows.one_by_one:
        return rows.explain(chosen, kind, limit=limit)
    row_steps = bounds.COUNT_ROW_STEPS if rows.costly else math.inf
    by_distinct: dict[int, Any] = {}
    found = {}
    for done, at in enumerate(np.random.default_rng(0).permutation(chosen).tolist()):
        if steps <= 0:
            break
        if rows.alike[at] not in by_distinct:
            searched = None if rows.deadline.passed() else rows.search(at, kind, row_steps, limit=limit)
            if searched is None or (searched.cut and rows.deadline.passed()):
                rows.deadline.record(kind, len(chosen) - done)
                break
            by_distinct[rows.alike[at]] = searched.result
            if rows.costly:
                steps -= searched.steps
        found[at] = by_distinct[rows.alike[at]]
    return found


def _smallest_changes(rows: Rows, searches: int) -> dict[int, Changes]:
    """By distinct row, where no single change flips it.

    There, any two that do are the fewest, so an accelerator tries one row's two on the other rows.
    """
    shared = rows.flat.library.unedited("contrastive", *FORCES)
    one_will_do = [bool(x.flips or x._blanking) for x in rows.explanations]
    rest = np.array([at for at in rows.distinct.tolist() if not one_will_do[at]], int)
    steps_left: float = bounds.SMALLEST_STEPS
    found: dict[int, Changes] = {}
    for _ in range(min(searches, bounds.SMALLEST_SEARCHES)):
        if not len(rest) or steps_left <= 0:
            break
        at, searched = int(rest[0]), None
        if not rows.deadline.passed():
            searched = rows.search(at, "contrastive", bounds.SMALLEST_ROW_STEPS, smallest=True, limit=1)
        if searched is None or (searched.cut and rows.deadline.passed()):
            rows.deadline.record("smallest", len(rows.like(set(rest.tolist()))))
            break
        rest = rest[1:]
        steps_left -= searched.steps
        # After a cut, whether a change to a blank gives way to a real value is a matter of timing.
        if not searched.result or (searched.cut and None in searched.result[0].values()):
            continue
        found[at] = Changes(searched.result[0], searched.result.outcomes[0])
        if shared and len(found[at].values) == 2 and len(rest):
            others = _flipped_by(rows, rest, found[at].values)
            found |= others
            rest = rest[~np.isin(rest, list(others))]
    return found


def _flipped_by(rows: Rows, positions: Array, values: Mapping[Label, Label]) -> dict[int, Changes]:
    """Try new values on these rows, and give the changes to those that they flip."""
    schema = rows.flat.schema
    observations = [schema.index[name] for name in values]
    codes = np.array(list(map(schema.code, observations, values.values())))
    twins, flipped = rows.tried(positions, observations, codes)
    pairs = zip(positions[flipped].tolist(), twins[flipped], strict=True)
    return {at: rows.changes(at, twin) for at, twin in pairs}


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
