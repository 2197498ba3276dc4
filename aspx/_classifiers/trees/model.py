"""The model that decides by a tree ensemble."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from aspx._arrays import Array
from aspx._classifiers.saved_parts import (
    write_layout,
)
from aspx._classifiers.trees.ensemble import Ensemble
from aspx._classifiers.trees.saved_form import read_trees, write_trees
from aspx._model.decision import Threshold
from aspx._model.model import Model, Outline
from aspx._tuning import TUNING
from aspx._variables.domain import Domain
from aspx._variables.schema import Schema


@dataclass(frozen=True, eq=False)
class EnsembleModel(Model):
    """A model with one classification, whose observations are the ranges between its trees' cuts."""

    has_own_cuts = True

    decider: Ensemble

    @property
    def description(self) -> str:
        return "a tree ensemble"

    def saved_parts(self) -> dict[str, Any]:
        return {"trees": write_trees(self.decider.trees), **write_layout(self.layout)}

    @classmethod
    def from_saved(cls, outline: Outline, data: dict[str, Any]) -> Model:
        schema = outline.schema
        ensemble = Ensemble(schema, read_trees(schema, data["trees"]), outline.threshold)
        return cls(schema, ensemble, outline.edges, outline.target)

    @property
    def costly(self) -> bool:
        """Whether its trees are searched, as they are unless its table is quick to build."""
        return not self.can_tabulate(*TUNING.quick_table)

    @property
    def has_probabilities(self) -> bool:
        return True

    def _logs(self, points: Array, x: int) -> Array:
        return self.decider.logs(points)

    def threshold_of(self, c: int) -> Threshold | None:
        return self.decider.threshold

    def _with_threshold(self, threshold: Threshold | None) -> Model:
        return replace(self, decider=Ensemble(self.schema, self.decider.trees, threshold))

    def can_gain_blank(self, o: int) -> bool:
        """Say whether each of the observation's columns has a rank for a blank, after those of its values."""
        trees = self.decider.trees
        columns = np.flatnonzero(trees.owners == o)
        return all(len(trees.ranks[column]) > self.schema.sizes[o] for column in columns)

    def _decider_with_blanks(self, schema: Schema) -> Ensemble:
        return Ensemble(schema, self.decider.trees, self.decider.threshold)

    def recoded(self, domains: Sequence[Domain], old_codes: Sequence[Array]) -> Model:
        trees = self.decider.trees
        ranks = []
        for o, old_ranks in zip(trees.owners, trees.ranks, strict=True):
            for_a_blank = old_ranks[self.schema.sizes[o] :]
            ranks.append(np.append(old_ranks[old_codes[o]], for_a_blank))
        schema = Schema(domains, self.schema.domains[-1:])
        decider = Ensemble(schema, replace(trees, ranks=ranks), self.decider.threshold)
        return replace(self, schema=schema, decider=decider)
