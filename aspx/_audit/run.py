"""Audits a classifier on a data set, by calling each search in turn and gathering what they find.

- `rows`: each row's counterfactual, and which rows are alike.
- `twins`: the rows, and any other inputs, that protected observations flip.
- `reasons`: one sufficient reason for each flipped row, and for others where that costs little.
- `smallest`: a smallest change for the rows that no single change flips.
- `counts`: all the explanations of a sample of rows, and their statistics.

They run in order of importance, so that a timeout cuts the least important. `bounds` has their limits.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from aspx._arrays import Array
from aspx._audit import about, bounds, counts, twins
from aspx._audit.bounds import Deadline
from aspx._audit.reasons import Reasons
from aspx._audit.results import Audit, Flip
from aspx._audit.rows import Rows
from aspx._audit.smallest import smallest_changes
from aspx._classifiers.classifier import Classifier, model_of
from aspx._classifiers.fitted.typed_by_rows import typed_by_rows
from aspx._errors import AspxError, a_type, check_count
from aspx._explainer.asking import locate
from aspx._explainer.batch import check_jobs
from aspx._explainer.explainer import Explainer
from aspx._explanations.question import checked_limit
from aspx._explanations.results import Frozen
from aspx._files.opening import FilePath
from aspx._lazy import pd
from aspx._model.instances import named_rows, prepared_rows
from aspx._model.model import Model
from aspx._variables.domain import Domain
from aspx._variables.labels import Label, plain
from aspx._variables.subgroups import Subgroups, broad_groups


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

    Prime implicants and minimum-cardinality explanations are counted on `sample` evenly spaced rows, up to
    `limit` for each. By default that is every row. It is 500 rows if there are over 2,000, and 50 if there
    are over 20 observations.

    The report shows the `description` and a table of `settings`, to say what was audited.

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
    given_model = model_of(clf)
    given_rows = frame
    model, frame = _prepare(given_model, frame)
    frame, excluded_labels = _drop_excluded(model, frame)
    why = Explainer(Classifier(model), target, encodings=encodings)
    explanandum, _ = locate(why, None)
    protected_numbers = explanandum.observations(protected)
    if sample is not None:
        check_count("sample", sample, least=0)
    if not isinstance(settings, Mapping | None):
        raise AspxError(f"settings must be a mapping from names to values, not {a_type(settings)}")

    rows = Rows(why, frame, deadline, n_jobs)
    frame = frame.iloc[: len(rows.index)]  # a timeout may have left out the last rows

    flips = twins.single_flips(rows, protected_numbers)
    joint_twins, unsettled = twins.joint_flips(rows, protected_numbers, flips)
    any_input = twins.any_input(rows, protected_numbers, flips, joint_twins)
    flipped = {rows.first_alike[flip.position] for flip in flips}.union(joint_twins)

    reasons = Reasons(rows, protected_numbers, flipped)
    if deadline.given:  # otherwise the counts come first, and spare most of these searches
        reasons.seek_for_flipped()

    sampled = counts.choose_sample(rows, sample)
    smallest = smallest_changes(rows, searches=len(sampled) if sample is None else sample)
    # A sample that the caller asked for is counted to its end.
    count_steps = bounds.COUNT_STEPS if sample is None else math.inf
    enumerations = counts.enumerate_kinds(rows, sampled, limit, count_steps)
    implicants = enumerations["prime_implicants"]

    reasons.adopt(implicants)
    reasons.seek_for_flipped()
    reasons.seek_unprotected(implicants)
    unshortened = reasons.fill_in()

    observations = why.classifier.observations
    domains = explanandum.flat.schema.domains
    options = {
        "sample": len(sampled),
        "limit": limit,
        "timeout": timeout,
        "missing": "unobserved" if model.partial else None,
        "exclusions": len(model.excluded) or None,
        "encodings": ", ".join(sorted(explanandum.library.edited)) or None,
    }
    described = about.of_model(given_model) | about.of_data(named_rows(given_model, given_rows))
    described |= about.of_audit(options, excluded=len(excluded_labels), unreached=deadline.cuts["rows"])

    joint_subgroups = None
    if joint_twins:
        joint_subgroups = _subgroups(rows, rows.all_like(joint_twins), without=protected_numbers)

    binned = [number for number, domain in enumerate(domains[:-1]) if domain.bins is not None]
    return Audit(
        target=why.target,
        classes=why.classifier.domains[why.target],
        observations=observations,
        protected=tuple(observations[number] for number in protected_numbers),
        index=rows.index,
        explanations=rows.explanations,
        flips=flips,
        statistics=counts.statistics(rows.explanations, enumerations),
        description=str(description),
        joint_twins=rows.spread({row: tuple(changes) for row, changes in joint_twins.items()}),
        unsettled=rows.all_like(unsettled),
        any_input=any_input,
        enough=rows.spread(reasons.found),
        unshortened=rows.all_like(unshortened),
        timed_out=Frozen(deadline.cuts),
        smallest=rows.spread(smallest),
        shares=counts.mean_shares(observations, implicants.values()),
        domains=Frozen({domain.name: domain.labels for domain in domains}),
        binned=tuple(domain.name for domain in domains if domain.bins is not None),
        reasons=counts.numbers_by_row(rows, implicants),
        recorded=_recorded_decisions(domains[-1], frame),
        every_input=rows.are_every_input(),
        about=Frozen(described),
        excluded=excluded_labels,
        notes=model.caveats,
        index_name=plain(frame.index.name),
        settings=Frozen({str(name): str(value) for name, value in (settings or {}).items()}),
        ordered=tuple(domain.name for domain in domains[:-1] if _rises(domain)),
        subgroups=_subgroups_by_observation(rows, protected_numbers, flips),
        joint_subgroups=joint_subgroups,
        _figures=Frozen({observations[number]: rows.figures(number) for number in binned}),
    )


def _prepare(given: Model, frame: pd.DataFrame) -> tuple[Model, pd.DataFrame]:
    """Check the rows' types against the model, and give both in the form that the searches use."""
    model, frame = prepared_rows(typed_by_rows(given, frame), frame)
    model = model.unchecked()  # the rows' types have now been checked
    # Earlier questions must not change how far some steps of work go.
    return model.uncached(), frame


def _drop_excluded(model: Model, frame: pd.DataFrame) -> tuple[pd.DataFrame, tuple[Label, ...]]:
    """Drop the rows that have an excluded combination. Give the rest, and the labels of those dropped."""
    excluded: Array = np.zeros(len(frame), bool)
    if model.exclusions:
        points, faults = model.reader.points(frame)
        # A row that cannot be read stays, so that its fault is reported.
        faulty = np.isin(range(len(frame)), list(faults))
        excluded = model.exclusions.cover(points) & ~faulty
    if len(frame) and excluded.all():
        raise AspxError("every row has a combination that is excluded; give at least one other to audit")
    labels = tuple(map(plain, frame.index[excluded]))
    return frame[~excluded], labels


def _recorded_decisions(target: Domain, frame: pd.DataFrame) -> tuple[Label, ...]:
    """Read the data's own column for the target, if it has one, with None for what is no value of it."""
    if list(frame).count(target.name) != 1:
        return ()
    codes = target.codes(frame[target.name], True)
    return tuple(None if code < 0 else target.labels[code] for code in codes)


def _subgroups_by_observation(rows: Rows, protected: list[int], flips: Collection[Flip]) -> Frozen:
    """Find, for each protected observation, broad groups in the other columns that hold the rows it flips."""
    found = {}
    for number in protected:
        name = rows.flat.schema.names[number]
        positions = [flip.position for flip in flips if flip.observation == name]
        found[name] = _subgroups(rows, positions, without=[number])
    return Frozen(found)


def _subgroups(rows: Rows, positions: Collection[int], without: list[int]) -> Subgroups:
    """Find broad groups that hold the rows at these positions."""
    flags = np.zeros(len(rows.index), bool)
    flags[list(positions)] = True
    return broad_groups(rows.points, rows.flat.schema, flags, without)


def _rises(domain: Domain) -> bool:
    """Say whether to speak of higher and lower values. Two categories are better told by their names."""
    categories = [label for label in domain.labels if label is not None]
    return domain.bins is not None or (domain.ranked and len(categories) > 2)
