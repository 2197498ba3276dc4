"""A model in which each classification takes its most probable value, or the target obeys a threshold.

Networks, naive Bayes and logistic regression all build on it.
"""

from __future__ import annotations

import copy
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from aspx._arrays import Array
from aspx._classifiers.network.comparison import same_weights
from aspx._classifiers.network.posteriors import Posteriors
from aspx._classifiers.network.weights import Weights, fits_weights, needs_weights
from aspx._model.decider import Decider
from aspx._model.decision import Threshold
from aspx._model.model import Model, Reading
from aspx._variables.schema import Schema


@dataclass(frozen=True, eq=False)
class PosteriorModel(Model):
    """A model whose probabilities and threshold are in its `posteriors`.

    Those are usually its decider too. Integer weights or a table may decide in their place.
    """

    posteriors: Posteriors

    def deciding_by(self, posteriors: Posteriors) -> Self:
        """Make the model that decides by these posteriors, or by integer weights if it is wide naive Bayes.

        Nothing is inferred yet.
        """
        layered = len(posteriors.variables) > 1
        influencers: Collection[int] = ()
        if layered or len(self.edges) != self.schema.width:
            influencers = {influencer for influencer, _ in self.edges}
        decider = replace(posteriors, influencers=influencers)
        model = replace(self, decider=decider, posteriors=decider)
        if self.target is None:
            return model

        rule = decider.rule(self.target)
        rule.joint.check_width()
        # A table decides in floating point, so weights are kept for where it is slow or cannot be had.
        if not fits_weights(rule) or not needs_weights(self.schema):
            return model
        if not model.direct and model.can_tabulate():
            return model
        weights = Weights(model.flat(self.target).schema, rule)
        if layered:
            return replace(model, decider=replace(decider, weights=weights))
        return replace(model, decider=weights)

    def decides_as(self, other: Model, ours: Reading, theirs: Reading) -> bool:
        """Compare integer weights as they are, since how they were rounded depends on all of a model."""
        if isinstance(self.decider, Weights) and isinstance(other.decider, Weights):
            return self.chooses_as(other) and same_weights(self.decider, other.decider, ours, theirs)
        return type(self.decider) is type(other.decider) and self._infers_as(other, ours, theirs)

    def _infers_as(self, other: Model, ours: Reading, theirs: Reading) -> bool:
        """Do the work of `decides_as`, where neither decides by weights."""
        return super().decides_as(other, ours, theirs)

    @property
    def has_probabilities(self) -> bool:
        return True

    def _logs(self, points: Array, x: int) -> Array:
        return self.posteriors.exact_rule(x).joint.logs(points)

    def threshold_of(self, c: int) -> Threshold | None:
        return self.posteriors.threshold_of(c)

    def _with_threshold(self, threshold: Threshold | None) -> Model:
        return self.deciding_by(replace(self.posteriors, threshold=threshold, weights=None))

    @property
    def unrounded(self) -> Decider | None:
        is_fitted = bool(self.layout.columns)
        if is_fitted and isinstance(self.decider, Weights) and not self.partial:
            return self.posteriors
        return None

    def uncached(self) -> Self:
        """Copy a model that has no table, since inference caches its plans and a copy leaves them out."""
        return self if self.can_tabulate() else copy.deepcopy(self)

    @property
    def tractable(self) -> bool:
        is_a_plain_sum = isinstance(self.decider, Weights) and not self.exclusions
        return self.can_tabulate() or is_a_plain_sum

    def can_show_layers(self, seconds: float) -> bool:
        if self.direct and self.decider is self.posteriors:
            return self.can_tabulate()
        return super().can_show_layers(seconds)

    @property
    def work_per_row(self) -> float:
        return max(self.posteriors.inference.work_per_row(tuple(self.posteriors.numbers)), 1)

    @cached_property
    def _table_decider(self) -> Decider:
        if self.exclusions and isinstance(self.decider, Posteriors):
            with_columns = {*self.decider.influencers, *self.exclusions.observations}
            return replace(self.decider, influencers=with_columns)
        return self.decider

    def _flattened(self, schema: Schema, c: int) -> Self:
        return replace(super()._flattened(schema, c), posteriors=self.posteriors.flat(schema, c))

    @property
    def _relevant_observations(self) -> Collection[int]:
        return self.posteriors.rule(self.schema.width).joint.relevant
