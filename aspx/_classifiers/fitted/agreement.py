"""Holds aspx's reading of a fitted model to the model's own predictions, so that none differs in silence."""

from __future__ import annotations

import warnings
from typing import Any

import numpy as np

from aspx._arrays import Array
from aspx._classifiers.fitted.estimators import Estimator
from aspx._classifiers.fitted.features import Features
from aspx._classifiers.fitted.sample_rows import RejectedRows, SampleRows
from aspx._errors import AspxError
from aspx._model.instances import prepared_rows
from aspx._model.model import Model
from aspx._variables.labels import plain
from aspx._variables.schema import row_name

# How many inputs are tried: enough for both ends of every range, within these limits.
_FEWEST_PROBES, _MOST_PROBES = 200, 2000


def predictions(estimator: Estimator, data: SampleRows) -> Array:
    """Ask the model for its own decisions on the data."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of the columns' names
            return np.ravel(estimator.whole.predict(data.inputs))
    except Exception as error:  # each library has its own
        cause = str(error).strip().partition("\n")[0]
        raise RejectedRows(
            f"the model rejects the data ({cause}); give rows that its predict takes"
        ) from error


def check_rows(model: Model, data: SampleRows, predicted: Array) -> None:
    """Refuse a model that aspx decides otherwise on any row of the data."""
    variant, frame = prepared_rows(model, data.inputs)
    evaluations, faults = variant.evaluations(frame)
    target = model.schema.domains[-1]
    differs = evaluations[:, -1] != target.codes(predicted)
    differs[list(faults)] = False  # `domains=` may leave some of the data's values out
    if differs.any():
        row = int(differs.argmax())
        raise AspxError(
            f"aspx's reading of the model differs from it on {differs.sum():,} of {len(differs):,} rows: it "
            f"gives {row_name(frame, row)} {target.labels[evaluations[row, -1]]!r}, and the model gives it "
            f"{plain(predicted[row])!r}. If a column has two sorts of blank, such as None and NaN, write "
            "them alike; or else wrap the model with aspx.from_function"
        )


def check_beside_cuts(model: Model, estimator: Estimator, features: Features, decisions: bool) -> None:
    """Compare the probabilities, and if asked the `decisions`, at random inputs on the ends of their ranges.

    So a version of a library whose rules have changed cannot be misread in silence.
    """
    sizes = model.schema.sizes[:-1]
    random = np.random.default_rng(0)
    count = min(max(2 * max(sizes), _FEWEST_PROBES), _MOST_PROBES)
    # An end is twice a code, plus 1 for the upper end of that code's range.
    ends = np.column_stack([random.permutation(max(count, 2 * size))[:count] % (2 * size) for size in sizes])
    points, upper = np.divmod(ends, 2)
    ours = model.probabilities(points, model.schema.width)
    theirs = features.call(estimator.whole.predict_proba, points, upper)
    if ours.shape != theirs.shape or not np.allclose(ours, theirs, atol=1e-4):
        raise misread(estimator.last)
    if decisions:
        predicted = np.ravel(features.call(estimator.whole.predict, points, upper))
        if (model.outcomes(points)[:, 0] != model.schema.domains[-1].codes(predicted)).any():
            raise misread(estimator.last)


def misread(last: Any) -> AspxError:
    """Make the error for a model whose predictions aspx does not reproduce."""
    return AspxError(
        f"aspx's reading of this {type(last).__name__} does not give its predictions at and beside its cuts, "
        "so one of its settings, or this version of its library, is not supported; pass the rows that it was "
        "fitted on in data=, or wrap it with aspx.from_function"
    )
