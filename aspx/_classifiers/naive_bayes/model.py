"""The models of a fitted naive Bayes and logistic regression, and their saved form.

Each is a table of logarithms for each observation, and one for the prior. A narrow one keeps the table of the
estimator's own decisions too, and decides by that.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from aspx._arrays import Array
from aspx._classifiers.network.posterior_model import PosteriorModel
from aspx._classifiers.network.posteriors import Posteriors
from aspx._classifiers.network.probable import ProbableModel
from aspx._classifiers.saved_parts import (
    require,
)
from aspx._classifiers.table.model import read_table, write_table
from aspx._model.model import Model, Outline
from aspx._variables.schema import Schema


class _AdditiveModel(PosteriorModel):
    """A model in which a class's score has a term for each observation. A file has those under its `key`."""

    key: ClassVar[str]

    def saved_parts(self) -> dict[str, Any]:
        terms = [_write_logs(table.logs()) for table in self.posteriors.inference.tables]
        return {self.key: terms, **write_table(self.decider)}

    @classmethod
    def from_saved(cls, outline: Outline, data: dict[str, Any]) -> Model:
        schema, edges, target, threshold, partial = outline
        posteriors = replace(_read_terms(schema, data[cls.key]), threshold=threshold)
        model = cls(schema, posteriors, edges, target, posteriors, partial=partial)
        if "table" in data:
            return replace(model, decider=read_table(outline, data["table"]))
        return model.deciding_by(posteriors)


class NaiveBayesModel(ProbableModel, _AdditiveModel):
    """Naive Bayes. Its terms are the log-probabilities of the observations, so it has their distribution."""

    key = "naive_bayes"

    @property
    def description(self) -> str:
        return "naive Bayes"


class LogisticModel(_AdditiveModel):
    """Logistic regression. Its terms give the target's probabilities, and none of the observations'."""

    key = "logistic"

    @property
    def description(self) -> str:
        return "logistic regression"


def _write_logs(logs: Array) -> Any:
    """Write logarithms as lists, with null for that of zero, since JSON has no infinity."""
    return np.where(np.isinf(logs), np.array(None), logs).tolist()


def _read_terms(schema: Schema, data: Sequence[Any]) -> Posteriors:
    """Read a table of logarithms for each observation, and last the prior's."""
    with_nulls = [np.array(table, float) for table in data]
    logs = [np.where(np.isnan(table), -np.inf, table) for table in with_nulls]
    *sizes, classes = schema.sizes
    shapes = [(classes, size) for size in sizes] + [(classes,)]
    fits = [table.shape for table in logs] == shapes and len(sizes) == schema.width
    require(
        fits and all(table.max() < 1e-9 for table in logs), "its log-probabilities do not fit its variables"
    )
    return Posteriors.naive(schema, logs[-1], logs[:-1])
