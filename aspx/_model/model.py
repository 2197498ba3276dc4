"""The classifier (Definition 1) as the rest of the package knows it: in numbers and codes."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
import pandas as pd

from aspx._arrays import IMPOSSIBLE, Array, Codes, slices
from aspx._cached import Cached
from aspx._errors import AspxError
from aspx._infer.plans import WORK_PER_SECOND
from aspx._model.decision import DecisionRule
from aspx._model.influences import Edges, number_influences
from aspx._model.network import Network
from aspx._model.posteriors import Posteriors
from aspx._model.schema import Schema, row_name
from aspx._model.table import MAX_EVALUATIONS, Decider, Table


@dataclass(frozen=True, eq=False)
class Model(Cached):
    """The `schema` has the labels and bins, and `posteriors` any probabilities and threshold."""

    schema: Schema
    decider: Decider
    edges: Edges
    target: int | None
    posteriors: Posteriors | None = None
    network: Network | None = None

    @cached_property
    def table(self) -> Table:
        return self.decider.tabulate()

    def can_tabulate(self, rows: int = MAX_EVALUATIONS, seconds: float = math.inf) -> bool:
        """Whether the table has at most these rows, and is reckoned to take at most this long."""
        fits = self.decider.count <= rows
        return fits and (seconds == math.inf or self.decider.work <= seconds * WORK_PER_SECOND)

    @property
    def inputs(self) -> int:
        """The number of evaluations, or a bound on it that needs no inference."""
        everything = math.prod(self.schema.sizes[: self.schema.width])
        return self.decider.size if isinstance(self.decider, Table) else everything

    def flat(self, c: int) -> "Model":
        """The model in which `c` is the only classification, and every observation influences it."""
        width = self.schema.width
        if len(self.schema.classifications) == 1 and len(self.edges) == width:
            return self
        if c not in self._flat:
            schema = Schema(self.schema.domains[:width], [self.schema.domains[c]])
            posteriors = None if self.posteriors is None else self.posteriors.flat(schema, c)
            edges = number_influences(schema, None)
            self._flat[c] = Model(
                schema, self.decider.only(schema, c), edges, width, posteriors, self.network
            )
        return self._flat[c]

    @cached_property
    def direct(self) -> bool:
        """Whether there is one classification, and all that bears on it is among its influencers."""
        if len(self.schema.classifications) > 1:
            return False
        c = self.schema.width
        bearing = (
            self.schema.observations if self.posteriors is None else self.posteriors.rule(c).joint.relevant
        )
        return {a for a, _ in self.edges}.issuperset(bearing)

    def rule(self, c: int) -> DecisionRule:
        """For a model that is decided from probabilities."""
        return cast(DecisionRule, self.decider.rule(c))

    def decide(self, points: Array, c: int) -> Array:
        """One classification alone, which may take far less work than all."""
        return self.flat(c).decider.decide(points)[:, 0]

    def complete(self, points: Array) -> Array:
        """The evaluation of each point."""
        decider = (
            self.table if "table" in vars(self) and len(self.schema.classifications) > 1 else self.decider
        )
        return np.hstack([points, decider.decide(points)])

    def evaluation(self, point: Codes) -> Codes:
        evaluation = self.complete(np.array([point], int))[0]
        if evaluation[-1] == IMPOSSIBLE:
            raise AspxError(self._impossibility(evaluation))
        return tuple(evaluation.tolist())

    def evaluations(self, frame: pd.DataFrame) -> tuple[Array, dict[int, str]]:
        """An evaluation for each row, and a message for the position of each row that has none."""
        points, faults = self.schema.points(frame)
        evaluations = self.complete(points.clip(min=0))
        for row in np.flatnonzero(evaluations[:, -1] == IMPOSSIBLE).tolist():
            faults.setdefault(row, f"{row_name(frame, row)}: {self._impossibility(evaluations[row])}")
        return evaluations, faults

    def neighbours(self, evaluation: Codes) -> tuple[Array, Array, Array]:
        """Each possible change of one observation: the observation, its new code, and the classifications."""
        point = np.array(evaluation[: self.schema.width], int)
        observations, codes = self.schema.values[:, self.schema.values[1] != point[self.schema.values[0]]]
        outcomes = np.empty((len(codes), len(self.schema.classifications)), int)
        for part in slices(len(codes), (1 << 20) // (len(point) + 1)):
            points = np.tile(point, (len(codes[part]), 1))
            points[np.arange(len(points)), observations[part]] = codes[part]
            outcomes[part] = self.complete(points)[:, len(point) :]
        possible = outcomes[:, 0] != IMPOSSIBLE
        return observations[possible], codes[possible], outcomes[possible]

    def _impossibility(self, codes: Array) -> str:
        """Why these observations have no evaluation."""
        if self.network is None:
            cause = "it is absent from the partial table, or has probability zero; check its values"
            return f"the instance is impossible: {cause}"
        cause = "it has probability zero; check its values, or fit with alpha above 0"
        for o, name in enumerate(self.schema.names[: self.schema.width]):
            if not self.network.parents[name] and not self.network.tables[name][codes[o]]:
                cause = (
                    f"{name!r} = {self.schema.label(o, codes[o])!r} has probability zero; check the "
                    "value, or fit to bins that all hold data, since alpha does not smooth a root"
                )
        return f"the instance is impossible: {cause}"

    @cached_property
    def _flat(self) -> dict[int, "Model"]:
        return {}


def table_model(table: Table, edges: Edges | None = None, posteriors: Posteriors | None = None) -> Model:
    schema = table.schema
    edges = number_influences(schema, None) if edges is None else edges
    return Model(schema, table, edges, schema.default_target(None), posteriors)
