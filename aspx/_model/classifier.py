"""The public face of a model, in the user's labels."""

from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any

import pandas as pd

from aspx._cached import Cached
from aspx._errors import AspxError, a_kind
from aspx._model.labels import Label
from aspx._model.model import Model
from aspx._model.pgmpy_bridge import to_pgmpy
from aspx._model.schema import Instance, labelled_frame
from aspx._presentable import Presentable


class Classifier(Presentable, Cached):
    """A discrete classifier. Make one with `fit` or one of the `from_...` functions.

    >>> import aspx
    >>> clf = aspx.examples.admissions()
    >>> clf.observations, clf.classifications
    (('work', 'first_time', 'exam', 'gpa'), ('admit',))
    """

    def __init__(self, model: Model) -> None:
        self._model, self._schema = model, model.schema

    @property
    def observations(self) -> tuple[Label, ...]:
        return self._schema.names[: self._schema.width]

    @property
    def classifications(self) -> tuple[Label, ...]:
        return self._schema.names[self._schema.width :]

    @property
    def target(self) -> Label | None:
        """The classification that is explained unless another is named."""
        return None if self._model.target is None else self._schema.names[self._model.target]

    @property
    def domains(self) -> Mapping[Label, tuple[Label, ...]]:
        return MappingProxyType({domain.name: domain.labels for domain in self._schema.domains})

    @property
    def influences(self) -> tuple[tuple[Label, Label], ...]:
        """Pairs of (influencer, classification)."""
        return tuple((self._schema.names[a], self._schema.names[b]) for a, b in self._model.edges)

    @property
    def tolerance(self) -> float:
        """Two values may count as tied only if their log-probabilities are closer than this."""
        return self._model.decider.tolerance

    @cached_property
    def network(self) -> Any:
        """The pgmpy network behind the classifier, or None. Changing it does not change the classifier."""
        return None if self._model.network is None else to_pgmpy(self._model.network)

    def evaluate(self, instance: Instance) -> dict[Label, Label]:
        """The value of every variable, given the observations.

        >>> import aspx
        >>> aspx.examples.admissions().evaluate({"work": "+", "first_time": "-", "exam": "-", "gpa": "+"})
        {'work': '+', 'first_time': '-', 'exam': '-', 'gpa': '+', 'admit': '+'}
        """
        return self._schema.labelled(self._model.evaluation(self._schema.point(instance)))

    def predict(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The classifications of each row, with the frame's index.

        >>> import aspx
        >>> clf = aspx.examples.admissions()
        >>> clf.predict(clf.table().tail(2))
           admit
        14     +
        15     +
        """
        evaluations, faults = self._model.evaluations(frame)
        if faults:
            raise AspxError(faults[min(faults)])
        width = self._schema.width
        return labelled_frame(self._schema.domains[width:], evaluations[:, width:]).set_axis(frame.index)

    def table(self) -> pd.DataFrame:
        """Every evaluation, a row each.

        >>> import aspx
        >>> aspx.examples.admissions().table().shape
        (16, 5)
        """
        return labelled_frame(self._schema.domains, self._model.table.every_evaluation())


def model_of(clf: Any) -> Model:
    """The way from the public face to what is behind it."""
    if not isinstance(clf, Classifier):
        raise AspxError(
            f"expected an aspx Classifier, not {a_kind(clf)}; make one with aspx.fit, "
            "aspx.from_network, aspx.from_sklearn, aspx.from_table or aspx.from_function"
        )
    return clf._model
