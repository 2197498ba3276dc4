"""Reads naive Bayes and logistic regression, in which a class's score has a term for each observation."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from aspx._arrays import Array
from aspx._classifiers.column_needs import Needs, any_number, is_sklearn
from aspx._classifiers.network.posteriors import Posteriors
from aspx._errors import AspxError
from aspx._inference.tensors import log
from aspx._model.calibration import Calibration
from aspx._variables.schema import Schema


def is_naive_bayes(model: Any) -> bool:
    return is_sklearn(model, "CategoricalNB", "BernoulliNB")


def is_additive(model: Any, calibration: Calibration | None) -> bool:
    """Say whether the log-odds are a sum. Calibration keeps logistic regression's so, unless isotonic."""
    if is_sklearn(model, "LogisticRegression", "LogisticRegressionCV"):
        return calibration is None or calibration.method != "isotonic"
    return is_naive_bayes(model) and calibration is None


def column_needs(model: Any) -> Needs:
    """Find what matters of each column to a model that has no trees."""
    needs = any_number()
    for at in range(getattr(model, "n_features_in_", 0)):
        values: Sequence[int] | None = None
        if is_sklearn(model, "CategoricalNB"):
            values = range(model.n_categories_[at])
        elif is_sklearn(model, "BernoulliNB") and 0 <= (model.binarize or 0) < 1:
            values = 0, 1
        needs[at] = needs[at]._replace(columns=frozenset([at]), values=values)
    return needs


def read_additive(
    model: Any, calibration: Calibration | None, schema: Schema, columns: Mapping[int, tuple[int, Array]]
) -> Posteriors:
    """Sum the model's terms by observation, to give a table of scores by code and class for each.

    `columns` has each column's observation, and the column's number at each of that observation's codes.
    """
    tables = [np.zeros((size, schema.sizes[-1])) for size in schema.sizes[:-1]]
    if is_naive_bayes(model):
        for column, (observation, numbers) in columns.items():
            tables[observation] += _naive_terms(model, column, numbers)
        prior = np.array(model.class_log_prior_, float)
        return Posteriors.naive(schema, prior, [table.T for table in tables])
    slope, shift = _linear_calibration(calibration)
    for column, (observation, numbers) in columns.items():
        weights = _by_class(slope * model.coef_[:, column])
        tables[observation] += np.outer(numbers, weights)
    prior = np.array(_by_class(slope * model.intercept_ + shift), float)
    # Only the differences matter, and logarithms of probabilities are at most 0.
    tables = [table - table.max(axis=1, keepdims=True) for table in tables]
    return Posteriors.naive(schema, prior - prior.max(), [table.T for table in tables])


def _linear_calibration(calibration: Calibration | None) -> tuple[float, float]:
    """Find the slope and the shift that turn the decision function into the log-odds."""
    if calibration is None:
        return 1.0, 0.0
    if calibration.method == "temperature":
        return 2 * calibration.parameters[0], 0.0
    return -calibration.parameters[0], -calibration.parameters[1]


def _by_class(numbers: Array) -> Array:
    """Give each class a number. A lone number stands for the second of two classes, and the first gets 0."""
    return np.append(0, numbers) if len(numbers) == 1 else numbers


def _naive_terms(model: Any, column: int, numbers: Array) -> Array:
    """Look up the log-probability of each of these numbers in the column, by class."""
    if is_sklearn(model, "CategoricalNB"):
        logs = model.feature_log_prob_[column].T
    else:
        present = model.feature_log_prob_[:, column]
        if not (np.isfinite(present) & (present < 0)).all():
            raise AspxError(
                "BernoulliNB predicts wrongly from probabilities of 0 or 1; fit it with alpha above 0"
            )
        logs = np.stack([log(1 - np.exp(present)), present])
        binary = numbers if model.binarize is None else numbers > model.binarize
        valid = np.isin(binary, (0, 1)) & ~np.isnan(numbers)
        numbers = np.where(valid, binary, -1)
    if not ((numbers >= 0) & (numbers < len(logs))).all():
        raise AspxError(
            "the estimator rejects the values in domains (one is outside its categories); "
            "give only values it was fitted on"
        )
    return np.asarray(logs[numbers.astype(int)])
