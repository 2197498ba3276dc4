"""What a data set says of a classifier: the pairs of values that it lacks."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from aspx._arrays import UNOBSERVED, Array
from aspx._classifiers.classifier import Classifier, model_of
from aspx._errors import AspxError, check_number
from aspx._lazy import pd
from aspx._model.instances import prepared_rows
from aspx._model.model import Model
from aspx._variables.labels import Label


def read_points(clf: Classifier, data: pd.DataFrame) -> tuple[Model, Array]:
    """Read the rows as points, with the model that decides them. Raise at the first faulty row."""
    model, frame = prepared_rows(model_of(clf), data)
    return model, model.reader.checked_points(frame)


def rare_pairs(clf: Classifier, data: pd.DataFrame, *, ratio: float = 0.01) -> list[dict[Label, Label]]:
    """Find pairs of values that the data all but lacks. Read them before you pass them to `excluding`.

    Suppose that chance would put a pair in n rows. It is rare if the data has it in at most `ratio` times
    n, and n is at least 1 / `ratio`. The pairs with the largest n come first.

    >>> import aspx
    >>> clf = aspx.examples.admissions()
    >>> data = clf.table().query("exam == '-' or gpa == '+'").sample(2000, replace=True, random_state=0)
    >>> aspx.rare_pairs(clf, data)
    [{'exam': '+', 'gpa': '-'}]
    """
    check_number("ratio", ratio)
    if not 0 < ratio < 1:
        raise AspxError(f"ratio must be above 0 and below 1, not {ratio!r}")
    _, points = read_points(clf, data)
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
