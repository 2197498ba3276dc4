"""The classifier (Definition 1): variables, influences and a decision function."""

import math
from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd

from aspx._errors import AspxError
from aspx._model.arrays import IMPOSSIBLE, Array, Codes
from aspx._model.influences import Edges
from aspx._model.labels import Label
from aspx._model.network import Network
from aspx._model.pgmpy_bridge import to_pgmpy
from aspx._model.schema import Instance, Schema, labelled_frame, row_name
from aspx._model.table import Decider, Table
from aspx._model.weights import Weights
from aspx._presentable import Presentable


class Classifier(Presentable):
    """A discrete classifier. Make one with `fit` or one of the `from_...` functions.

    >>> import aspx
    >>> clf = aspx.examples.admissions()
    >>> clf.observations, clf.classifications
    (('work', 'first_time', 'exam', 'gpa'), ('admit',))
    """

    def __init__(
        self,
        schema: Schema,
        decider: Decider,
        edges: Edges,
        target: int | None = None,
        network: Network | None = None,
    ) -> None:
        self._schema, self._decider, self._edges, self._network = schema, decider, edges, network
        self._target = schema.default_target(None) if target is None else target

    @property
    def observations(self) -> tuple[Label, ...]:
        return self._schema.names[: self._schema.width]

    @property
    def classifications(self) -> tuple[Label, ...]:
        return self._schema.names[self._schema.width :]

    @property
    def target(self) -> Label | None:
        """The classification that is explained unless another is named."""
        return None if self._target is None else self._schema.names[self._target]

    @property
    def domains(self) -> Mapping[Label, tuple[Label, ...]]:
        return MappingProxyType({domain.name: domain.labels for domain in self._schema.domains})

    @property
    def influences(self) -> tuple[tuple[Label, Label], ...]:
        """Pairs of (influencer, classification)."""
        return tuple((self._schema.names[a], self._schema.names[b]) for a, b in self._edges)

    @property
    def tolerance(self) -> float:
        """Two values may count as tied only if their log-probabilities are closer than this."""
        return self._decider.tolerance

    @cached_property
    def network(self) -> Any:
        """The pgmpy network behind the classifier, or None. Changing it does not change the classifier."""
        return None if self._network is None else to_pgmpy(self._network)

    def evaluate(self, instance: Instance) -> dict[Label, Label]:
        """The value of every variable, given the observations.

        >>> import aspx
        >>> aspx.examples.admissions().evaluate({"work": "+", "first_time": "-", "exam": "-", "gpa": "+"})
        {'work': '+', 'first_time': '-', 'exam': '-', 'gpa': '+', 'admit': '+'}
        """
        return self._schema.labelled(self._evaluation(instance))

    def predict(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The classifications of each row, with the frame's index.

        >>> import aspx
        >>> clf = aspx.examples.admissions()
        >>> clf.predict(clf.table().tail(2))
           admit
        14     +
        15     +
        """
        evaluations, faults = self._evaluations(frame)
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
        return labelled_frame(self._schema.domains, self._table.every_evaluation())

    @cached_property
    def _table(self) -> Table:
        return self._decider.tabulate()

    @cached_property
    def _size(self) -> int:
        """The number of evaluations. For weights, the impossible inputs are counted too."""
        if isinstance(self._decider, Weights):
            return math.prod(self._schema.sizes[: self._schema.width])
        return self._table.size

    def _evaluation(self, instance: Instance) -> Codes:
        evaluation = self._complete(np.array([self._schema.point(instance)]))[0]
        if evaluation[-1] == IMPOSSIBLE:
            raise AspxError(self._impossibility(evaluation))
        return tuple(evaluation.tolist())

    def _evaluations(self, frame: pd.DataFrame) -> tuple[Array, dict[int, str]]:
        """An evaluation for each row, and a message for the position of each row that has none."""
        points, faults = self._schema.points(frame)
        evaluations = self._complete(points.clip(min=0))
        for row in np.flatnonzero(evaluations[:, -1] == IMPOSSIBLE).tolist():
            faults.setdefault(row, f"{row_name(frame, row)}: {self._impossibility(evaluations[row])}")
        return evaluations, faults

    def _impossibility(self, codes: Array) -> str:
        """Why these observations have no evaluation."""
        if self._network is None:
            cause = "it is absent from the partial table, or has probability zero; check its values"
            return f"the instance is impossible: {cause}"
        cause = "it has probability zero; check its values, or fit with alpha above 0"
        for o, name in enumerate(self.observations):
            if not self._network.parents[name] and not self._network.tables[name][codes[o]]:
                cause = (
                    f"{name!r} = {self._schema.label(o, codes[o])!r} has probability zero; check the "
                    "value, or fit to bins that all hold data, since alpha does not smooth a root"
                )
        return f"the instance is impossible: {cause}"

    def _complete(self, points: Array) -> Array:
        return np.hstack([points, self._decider.decide(points)])

    def _neighbours(self, evaluation: Codes | Array) -> tuple[Array, Array]:
        """The evaluations that differ from this one in one observation, and that observation for each."""
        point = np.asarray(evaluation[: self._schema.width])
        observations, codes = self._values
        other = codes != point[observations]
        observations = observations[other]
        points = np.tile(point, (len(observations), 1))
        points[np.arange(len(points)), observations] = codes[other]
        evaluations = self._complete(points)
        possible = evaluations[:, -1] != IMPOSSIBLE
        return evaluations[possible], observations[possible]

    @cached_property
    def _values(self) -> Array:
        """Each value of each observation, as a row of observations above a row of codes."""
        return np.array([(o, u) for o in self._schema.observations for u in range(self._schema.sizes[o])]).T

    def __getstate__(self) -> dict[str, Any]:
        # Left out, the pgmpy object costs a worker process no import.
        return {name: value for name, value in vars(self).items() if name != "network"}
