"""What a data set says of classifiers: the pairs of values that it lacks, and where two of them differ."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from aspx._arrays import IMPOSSIBLE, UNOBSERVED, Array
from aspx._asp.definition import Definition
from aspx._asp.library import encodings_path
from aspx._classifiers.classifier import Classifier, model_of
from aspx._classifiers.combined.build import combine
from aspx._clock import Clock
from aspx._errors import AspxError, check_number, listing
from aspx._explainer.explainer import Explainer
from aspx._lazy import pd
from aspx._model.instances import prepared_rows
from aspx._model.model import Model
from aspx._variables.labels import Label
from aspx._wording import counted, settings, shown

# The most reasons that are sought for one row.
_REASONS_A_ROW = 10
# The names of the two decisions, once the classifiers that are compared have been combined.
_DECISIONS = ("old decision", "new decision")


def _points(clf: Classifier, data: pd.DataFrame) -> tuple[Model, Array]:
    """Read the rows as points, with the model that decides them. Raise at the first faulty row."""
    model, frame = prepared_rows(model_of(clf), data)
    points, faults = model.reader.points(frame)
    if faults:
        raise AspxError(faults[min(faults)])
    return model, points


def rare_pairs(clf: Classifier, data: pd.DataFrame, *, ratio: float = 0.01) -> list[dict[Label, Label]]:
    """Find pairs of values that the data all but lacks. Read them before you pass them to `excluding`.

    Independence would put each in some n rows, at least 1 / `ratio`, and the data has it in at most
    `ratio` times n. Those with the largest n come first.

    >>> import aspx
    >>> clf = aspx.examples.admissions()
    >>> data = clf.table().query("exam == '-' or gpa == '+'").sample(2000, replace=True, random_state=0)
    >>> aspx.rare_pairs(clf, data)
    [{'exam': '+', 'gpa': '-'}]
    """
    check_number("ratio", ratio)
    if not 0 < ratio < 1:
        raise AspxError(f"ratio must be above 0 and below 1, not {ratio!r}")
    _, points = _points(clf, data)
    schema = model_of(clf).schema
    exact_ratio = Fraction(ratio).limit_denominator(10**9)
    found = []
    for first, second in itertools.combinations(schema.observations, 2):
        counts = _contingency_table(points[:, [first, second]], schema.sizes[first], schema.sizes[second])
        for first_code, second_code, expected in _rare_cells(counts, ratio, exact_ratio):
            pair = {
                schema.names[first]: schema.label(first, first_code),
                schema.names[second]: schema.label(second, second_code),
            }
            found.append((expected, pair))
    found.sort(key=lambda item: -item[0])
    return [pair for _, pair in found]


def _contingency_table(columns: Array, first_size: int, second_size: int) -> Array:
    """Count each pair of codes in two columns, over the rows in which both are observed.

    The last row and the last column of the table are for a variant's blank.
    """
    counts = np.zeros((first_size + 1, second_size + 1), int)
    observed = columns[(columns != UNOBSERVED).all(axis=1)]
    np.add.at(counts, tuple(observed.T), 1)
    return counts


def _rare_cells(counts: Array, ratio: float, exact_ratio: Fraction) -> Iterator[tuple[int, int, float]]:
    """Find the rare cells of a contingency table, each with the count that independence would give it.

    Floats pick the candidates with room to spare, and whole numbers then decide, so rounding plays no part.
    """
    total = int(counts.sum())
    margin_products = np.outer(counts.sum(axis=1), counts.sum(axis=0))
    candidates = margin_products[:-1, :-1] * ratio * 2 > np.maximum(counts[:-1, :-1], 1) * total
    numerator, denominator = exact_ratio.as_integer_ratio()
    for row, column in np.argwhere(candidates).tolist():
        count = max(int(counts[row, column]), 1)
        if count * total * denominator <= int(margin_products[row, column]) * numerator:
            yield row, column, margin_products[row, column] / total


class Reason(NamedTuple):
    """A reason why two classifiers differ.

    Any input with these `values` gets these two `decisions`, and so many `rows` have them.
    """

    values: Mapping[Label, Label]
    decisions: tuple[Label, Label]
    rows: int


class Comparison(NamedTuple):
    """How two classifiers differ on a data set.

    Of so many `rows`, some are `impossible` for a classifier, and some `differ`. The `reasons` are those that
    were found, the widest first, and leave some rows `unexplained`.
    """

    rows: int
    impossible: int
    differ: int
    reasons: list[Reason]
    unexplained: int

    def lines(self, most: int) -> Iterator[str]:
        """Write how many rows two classifiers differ on, and up to `most` of the reasons."""
        yield f"The two classifiers differ on {self.differ:,} of {counted(self.rows, 'row')}."
        if self.impossible:
            yield f"For one of them, {counted(self.impossible, 'row')} cannot occur."
        if self.reasons:
            yield f"The widest of the {counted(len(self.reasons), 'reason')} self, each enough for both:"
        for values, (old, new), rows in self.reasons[:most]:
            reason = settings(values) or "(any input)"
            yield f"  {counted(rows, 'row')}, from {shown(old)} to {shown(new)}: {reason}"
        if self.unexplained:
            yield f"Incomplete: time ran out with no reason for {counted(self.unexplained, 'row')}."


def compare(old: Classifier, new: Classifier, data: pd.DataFrame, seconds: float) -> Comparison:
    """Find the rows on which two classifiers differ, and as many reasons for that as time allows."""
    both = combine(dict(zip(_DECISIONS, (old, new), strict=True)))
    clock = Clock(seconds)
    new_codes = _new_codes_of_old_classes(both)
    model, points = _points(both, data)
    outcomes = model.outcomes(points)
    old_decisions, new_decisions = outcomes[:, 0], outcomes[:, 1]
    possible = old_decisions != IMPOSSIBLE
    differ = possible & (new_codes[old_decisions] != new_decisions)
    reasons, unexplained = _cover(both, model, points[differ], clock)
    return Comparison(
        rows=len(points),
        impossible=int((~possible).sum()),
        differ=int(differ.sum()),
        reasons=sorted(reasons, key=lambda reason: (-reason.rows, len(reason.values))),
        unexplained=unexplained,
    )


def _new_codes_of_old_classes(both: Classifier) -> Array:
    """Find the new classifier's code for each class of the old. Raise unless they have the same classes."""
    old, new = (both.domains[name] for name in _DECISIONS)
    unshared = [label for label in (*old, *new) if (label in old) != (label in new)]
    if unshared:
        raise AspxError(
            f"only one of the classifiers can decide {listing(unshared)}; give them the same classes"
        )
    return np.array([new.index(label) for label in old])


def _cover(both: Classifier, model: Model, points: Array, clock: Clock) -> tuple[list[Reason], int]:
    """Find reasons that cover these points, and count the points that are left without one.

    The commonest row that no reason covers yet is explained next.
    """
    rows, counts = np.unique(points, axis=0, return_counts=True)
    schema = model.schema
    why = Explainer(both)
    definition = Definition(encodings_path() / "disagreement_reasons.lp")
    reasons: dict[frozenset[tuple[Label, Label]], Reason] = {}
    uncovered = np.ones(len(rows), bool)
    for index in np.argsort(-counts, kind="stable").tolist():
        if not (uncovered[index] and clock.left() > 0):
            continue
        row = rows[index]
        instance = schema.labelled(row.tolist())
        evaluation = both.evaluate(instance)
        decisions = (evaluation[_DECISIONS[0]], evaluation[_DECISIONS[1]])
        same_observed_set = ((rows == UNOBSERVED) == (row == UNOBSERVED)).all(axis=1)
        for answer in why.query(definition, instance, limit=_REASONS_A_ROW, timeout=max(clock.left(), 0)):
            observations = sorted(schema.index[name] for name, _ in answer["reason"])
            covered = same_observed_set & (rows[:, observations] == row[observations]).all(axis=1)
            names = [schema.names[observation] for observation in observations]
            values = {name: evaluation[name] for name in names}
            reasons[frozenset(values.items())] = Reason(values, decisions, int(counts[covered].sum()))
            uncovered &= ~covered
    return list(reasons.values()), int(counts[uncovered].sum())
