"""A model that decides by probabilities, and so can do without some of its observations.

A row's *observed set* is the observations that it records. Each such set has a submodel, in which the other
observations are summed out, and that submodel defines the row's decision. Rows of many observed sets are
inferred together for speed, and only those near a tie then go to their submodels.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from aspx._arrays import UNOBSERVED, Array, Codes, group_ids
from aspx._classifiers.network.posterior_model import PosteriorModel
from aspx._classifiers.network.posteriors import Posteriors
from aspx._classifiers.network.weights import Weights, widest_tolerance
from aspx._inference.contraction import Grid
from aspx._inference.inference import Inference
from aspx._inference.plans import TooDense
from aspx._inference.unobserved import AnyFindings, observing
from aspx._lazy import pd
from aspx._model.decision import choose
from aspx._model.model import Model, normalised
from aspx._variables.exclusions import eliminated
from aspx._variables.labels import Label
from aspx._variables.likelihood import Likelihood, by_code
from aspx._variables.schema import Edges, Schema, number_influences
from aspx._wording import shown

# The submodels of this many observed sets are cached.
CACHED_SUBMODELS = 64
# Rows of up to this many observed sets are inferred a set at a time, and rows of more all at once.
_FEW_OBSERVED_SETS = 3


@dataclass(frozen=True, eq=False)
class ProbableModel(PosteriorModel):
    """A model that has the probabilities of its observations too, as a network and naive Bayes do.

    With uncertain findings, `weighed` is the model that has them in its probabilities, and still has their
    variables as observations. This one is that, restricted to the others.
    """

    has_distribution = True

    weighed: ProbableModel | None = field(default=None, kw_only=True)

    def restricted(self, observed: Codes) -> ProbableModel:
        """Give the submodel with just these observations. The rest are summed out, and not in its schema."""
        return self if len(observed) == self.schema.width else self._cached_submodel(observed)

    def given(self, findings: tuple[tuple[Label, Likelihood], ...]) -> Model:
        if findings not in self._variants:
            schema = self.schema
            weights = {name: by_code(finding, schema, schema.find(name)) for name, finding in findings}
            weighed = self._weighing(weights)
            others = tuple(o for o in schema.observations if schema.names[o] not in weights)
            model = weighed._submodel(others)
            notes = [f"Uncertain, with these likelihoods: {shown(name)} ({x})." for name, x in findings]
            self._variants.clear()
            self._variants[findings] = replace(
                model,
                partial=self.partial,
                notes=(*self.notes, *notes),
                uncertain=weights,
                certain=self,
                weighed=weighed,
            )
        return self._variants[findings]

    @property
    def _inference_numbers(self) -> list[int]:
        """The inference's number for each variable of the schema."""
        return [*self.schema.observations, *self.posteriors.numbers]

    def _weighing(self, weights: Mapping[Label, Array]) -> ProbableModel:
        """Multiply some variables' probabilities by weights, and restate the exclusions without them."""
        schema = self.schema
        numbers = self._inference_numbers
        by_number = {numbers[schema.index[name]]: weights[name] for name in weights}
        inference = self.posteriors.inference.weighing(by_number)
        posteriors = replace(self.posteriors, inference=inference, weights=None)
        excluded = list(self.excluded)
        for name, likelihoods in weights.items():
            labels = schema.domains[schema.index[name]].labels
            possible = [labels[code] for code in np.flatnonzero(likelihoods)]
            excluded = eliminated(excluded, name, possible)
        return replace(self, decider=posteriors, posteriors=posteriors, excluded=tuple(excluded))

    def _in_weighed(self, observed: Codes) -> Codes:
        """Renumber some observations as the `weighed` model numbers them."""
        index = cast(ProbableModel, self.weighed).schema.index
        return tuple(index[self.schema.names[o]] for o in observed)

    def hides_layers(self, observed: Codes) -> bool:
        """Say whether an observation that is left out has children, so that influences pass through it."""
        if self.weighed is not None:
            return self.weighed.hides_layers(self._in_weighed(observed))
        return not self._observations_with_children.issubset(observed)

    def layered(self, observed: Codes) -> ProbableModel:
        """Make the submodel, with one more classification for each unobserved ancestor of a finding."""
        if self.weighed is not None:
            return self.weighed.layered(self._in_weighed(observed))
        submodel = self.restricted(observed)
        inferred = self._unobserved_ancestors(observed)
        observations = submodel.schema.domains[: len(observed)]
        classifications = submodel.schema.domains[len(observed) :]
        schema = Schema(observations, [*classifications, *(self.schema.domains[o] for o in inferred)])

        asked = [*self.posteriors.numbers, *inferred]
        inference, numbers = observing(self.posteriors.inference, observed, asked)
        target = submodel.target
        posteriors = Posteriors(schema, inference, numbers, target, self.posteriors.threshold)
        edges = number_influences(schema, self.influences_among(schema))

        # The target is decided just as the submodel decides it, even within the rounding of weights.
        target_decider = None if target is None else submodel.flat(target).decider
        weights = target_decider if isinstance(target_decider, Weights) else None
        influencers = {influencer for influencer, _ in edges}
        decider = replace(posteriors, influencers=influencers, weights=weights)
        return replace(self._of_same_sort(decider, edges), excluded=self.excluded)

    def _unobserved_ancestors(self, observed: Codes) -> list[int]:
        """Find the observations outside the observed set that have a descendant in it."""
        unweighed = Inference(self.posteriors.inference.tables, self.schema.width)
        ancestors = {x for x in unweighed.ancestors(observed) if x < self.schema.width}
        return sorted(ancestors.difference(observed))

    def outcomes(self, points: Array) -> Array:
        """Find each point's codes for the classifications, as its observed set's submodel decides them."""
        partial = (points == UNOBSERVED).any(axis=1)
        if not partial.any():
            return super().outcomes(points)
        outcomes = np.empty((len(points), len(self.schema.classifications)), int)
        needs_submodel = np.ones(len(points), bool)
        if len(_rows_by_observed_set(points)) > _FEW_OBSERVED_SETS:
            with contextlib.suppress(TooDense):  # each submodel may need far less
                decided = [
                    self.decide_roughly(self._any_findings(c).logs(points[partial]), c)
                    for c in self.schema.classifications
                ]
                outcomes[partial] = np.stack([codes for codes, _ in decided], axis=1)
                needs_submodel[partial] = np.any([near_tie for _, near_tie in decided], axis=0)
        remaining = np.flatnonzero(needs_submodel)
        for observed, positions in _rows_by_observed_set(points[remaining]).items():
            rows = remaining[positions]
            outcomes[rows] = self.restricted(observed).outcomes(points[rows][:, observed])
        return self._without_excluded(points, outcomes)

    def _logs(self, points: Array, x: int) -> Array:
        """Find log-probabilities as `Joint.logs` does, but for partial points and for any variable."""
        width = self.schema.width
        if x < width:
            return self._any_findings(x).logs(points)
        observed_sets = _rows_by_observed_set(points)
        if len(observed_sets) > _FEW_OBSERVED_SETS:
            with contextlib.suppress(TooDense):
                return self._any_findings(x).logs(points)
        logs = np.empty((len(points), self.schema.sizes[x]))
        for observed, rows in observed_sets.items():
            in_submodel = x - width + len(observed)
            joint = self.restricted(observed).posteriors.exact_rule(in_submodel).joint
            logs[rows] = joint.logs(points[rows][:, observed])
        return logs

    def input_logs(self) -> Array:
        inference = self.posteriors.inference
        observations = self.schema.observations
        target = self.posteriors.numbers[0]
        constants = {x: 0 for x, size in enumerate(inference.sizes) if size == 1 and x != target}
        tables = [
            inference.tables[x].narrowed(constants) for x in inference.ancestors([*observations, target])
        ]
        joint = Grid(tables, [o for o in observations if o not in constants], target)
        logs = np.empty(joint.shape)
        for index, piece in joint.pieces():
            logs[index] = np.logaddexp.reduce(piece, axis=-1)
        return logs

    @cached_property
    def priors(self) -> list[Array]:
        """Each variable's probabilities before anything is observed."""
        inference, numbers = observing(self.posteriors.inference, [], self._inference_numbers)
        no_findings = np.empty((1, 0), int)
        found = {x: logs for _, x, logs in inference.marginals(no_findings, tuple(numbers))}
        return [normalised(found[x])[0] for x in numbers]

    def decide_roughly(self, logs: Array, c: int) -> tuple[Array, Array]:
        """Decide `c` from log-probabilities, and mark the rows in which a submodel's weights might differ."""
        threshold = self.posteriors.threshold_of(c)
        codes = choose(logs, threshold)
        classes = logs.shape[1]
        nudges = np.eye(classes) * self.widest_tolerance * classes
        near_tie = np.any([choose(logs + nudge, threshold) != codes for nudge in nudges], axis=0)
        return codes, near_tie

    @cached_property
    def widest_tolerance(self) -> float:
        """How far the integer weights of any restricted model can move the log-odds, for each class."""
        return widest_tolerance(self.posteriors.inference.tables)

    def _submodel(self, observed: Codes) -> ProbableModel:
        """Build the model that has just these observations, with the others summed out."""
        whole = self.schema
        schema = Schema([whole.domains[o] for o in observed], whole.domains[whole.width :])
        inference, numbers = observing(self.posteriors.inference, observed, self.posteriors.numbers)
        target = None if self.target is None else self.target - whole.width + schema.width
        influences = None if self.hides_layers(observed) else self.influences_among(schema)
        posteriors = Posteriors(schema, inference, numbers, target, self.posteriors.threshold)
        model = self._of_same_sort(posteriors, number_influences(schema, influences))
        return replace(model.deciding_by(posteriors), excluded=self.excluded)

    def _of_same_sort(self, posteriors: Posteriors, edges: Edges) -> ProbableModel:
        """Make a model of these posteriors, which are drawn from this one's. It has none of its settings."""
        return type(self)(posteriors.schema, posteriors, edges, posteriors.target, posteriors)

    def influences_among(self, schema: Schema) -> list[tuple[Any, Any]]:
        """List the influences among the variables of a submodel's schema, as pairs of names."""
        if self.weighed is not None:
            return self.weighed.influences_among(schema)
        pairs = self._influences_for(schema)
        return [(a, b) for a, b in pairs if a in schema.index and b in schema.index]

    def _influences_for(self, schema: Schema) -> set[tuple[Label, Label]]:
        """Find the influences that a submodel keeps, if it has both their ends."""
        names = self.schema.names
        return {(names[a], names[b]) for a, b in self.edges}

    @cached_property
    def _observations_with_children(self) -> set[int]:
        parents = {x for table in self.posteriors.inference.tables for x in table.axes[:-1]}
        return {x for x in parents if x < self.schema.width}

    @cached_property
    def _cached_submodel(self) -> Callable[[Codes], ProbableModel]:
        return functools.lru_cache(CACHED_SUBMODELS)(self._submodel)

    @cached_property
    def _any_findings(self) -> Callable[[int], AnyFindings]:
        """A cached function from a variable to the plan that infers it, whatever each row records."""
        inference = self.posteriors.inference
        numbers = self._inference_numbers
        return functools.cache(lambda x: AnyFindings(inference, numbers[x]))


def probable(model: Model) -> ProbableModel:
    """Return the model if it has the probabilities of its observations, or else raise."""
    if not isinstance(model, ProbableModel):
        raise model.lack_of_distribution()
    return model


def _rows_by_observed_set(points: Array) -> dict[Codes, Array]:
    """Group the positions of the points by which observations they record."""
    if not len(points):
        return {}
    recorded = points != UNOBSERVED
    if recorded.all():
        return {tuple(range(points.shape[1])): np.arange(len(points))}
    ids = group_ids(list(recorded.T), len(points))
    groups = {}
    for rows in pd.Series(ids).groupby(ids).indices.values():
        observed = tuple(np.flatnonzero(recorded[rows[0]]).tolist())
        groups[observed] = np.asarray(rows)
    return groups
