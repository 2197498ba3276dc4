"""A model that decides by probabilities, and so can do without some of its observations."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from aspx._arrays import UNOBSERVED, Array, Codes, group_ids
from aspx._clock import OutOfTime
from aspx._errors import AspxError
from aspx._infer.inference import Inference
from aspx._infer.plans import TooDense
from aspx._infer.unobserved import AnyFindings, observing
from aspx._lazy import pd
from aspx._model.decision import Threshold, choose
from aspx._model.exclusions import eliminated
from aspx._model.labels import Label
from aspx._model.likelihood import Likelihood, by_code
from aspx._model.model import NO_DISTRIBUTION, NO_PROBABILITIES, Model, normalised
from aspx._model.network import Network
from aspx._model.posteriors import Posteriors
from aspx._model.schema import Edges, Schema, number_influences
from aspx._model.weights import Weights, widest_tolerance
from aspx._wording import setting, shown

# A *pattern* is the observations that a row records. This many of their models are kept.
KEPT_PATTERNS = 64
# Rows of up to this many patterns are inferred a pattern at a time, and rows of more all at once.
_FEW_PATTERNS = 3


@dataclass(frozen=True, eq=False)
class ProbableModel(Model):
    """With uncertain findings, `weighed` is the model that has them in its probabilities, and still has their
    variables as observations. This one is that, restricted to the others.
    """

    posteriors: Posteriors = field()
    weighed: ProbableModel | None = field(default=None, kw_only=True)

    def restricted(self, pattern: Codes) -> ProbableModel:
        """The classifier whose observations are these. The others are summed out, and not in its schema."""
        return self if len(pattern) == self.schema.width else self._restricted(pattern)

    def given(self, findings: tuple[tuple[Label, Likelihood], ...]) -> Model:
        """The classifier with these uncertain findings in its probabilities, and not as observations."""
        if findings not in self._variants:
            schema = self.schema
            weights = {name: by_code(finding, schema, schema.find(name)) for name, finding in findings}
            weighed = self._weighing(weights)
            model = weighed._restrict(tuple(o for o in schema.observations if schema.names[o] not in weights))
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

    def _weighing(self, weights: Mapping[Label, Array]) -> ProbableModel:
        """Multiply some variables' probabilities by weights, and restate the exclusions without them."""
        schema, numbers = self.schema, [*self.schema.observations, *self.posteriors.numbers]
        inference = self.posteriors.inference.weighing(
            {numbers[schema.index[x]]: weights[x] for x in weights}
        )
        posteriors = replace(self.posteriors, inference=inference, weights=None)
        excluded = list(self.excluded)
        for name, own in weights.items():
            labels = schema.domains[schema.index[name]].labels
            excluded = eliminated(excluded, name, [labels[code] for code in np.flatnonzero(own)])
        return replace(self, decider=posteriors, posteriors=posteriors, excluded=tuple(excluded))

    def _in_weighed(self, pattern: Codes) -> Codes:
        """Some observations, as the `weighed` model numbers them."""
        index = cast(ProbableModel, self.weighed).schema.index
        return tuple(index[self.schema.names[o]] for o in pattern)

    def _clash(self, point: Array) -> str:
        point = point.copy()
        with contextlib.suppress(TooDense, OutOfTime):
            joint = self._any_findings(self.schema.width)
            for o in np.flatnonzero(point != UNOBSERVED)[::-1]:
                code, point[o] = point[o], UNOBSERVED
                point[o] = code if joint.logs(point[None]).max() > -np.inf else UNOBSERVED
            clash = [setting(*finding) for finding in self.schema.labelled(point).items()]
            clash += ["the uncertain findings"] if self.uncertain else []
            return f", since {' and '.join(clash)} cannot occur{' together' if clash[1:] else ''}"
        return ""

    def hides_layers(self, pattern: Codes) -> bool:
        """Whether an observation that is left out has children, so that influences would pass through it."""
        if self.weighed is not None:
            return self.weighed.hides_layers(self._in_weighed(pattern))
        return not self._inner.issubset(pattern)

    def layered(self, pattern: Codes) -> ProbableModel:
        """As `restricted`, with one more classification for each unobserved ancestor of a finding."""
        if self.weighed is not None:
            return self.weighed.layered(self._in_weighed(pattern))
        whole, flat = self.schema, self.restricted(pattern)
        unweighed = Inference(self.posteriors.inference.tables, whole.width)
        inner = [x for x in unweighed.ancestors(pattern) if x < whole.width]
        inferred = sorted(set(inner).difference(pattern))
        domains = flat.schema.domains
        schema = Schema(
            domains[: len(pattern)], [*domains[len(pattern) :], *(whole.domains[o] for o in inferred)]
        )
        asked = [*self.posteriors.numbers, *inferred]
        inference, numbers = observing(self.posteriors.inference, pattern, asked)
        posteriors = Posteriors(schema, inference, numbers, flat.target, self.posteriors.threshold)
        edges = number_influences(schema, self.influences_among(schema))
        # The target is decided just as the restricted model decides it, even within the rounding of weights.
        target = None if flat.target is None else flat.flat(flat.target).decider
        weights = target if isinstance(target, Weights) else None
        decider = replace(posteriors, influencers={a for a, _ in edges}, weights=weights)
        return ProbableModel(
            schema, decider, edges, flat.target, decider, self.network, excluded=self.excluded
        )

    def outcomes(self, points: Array) -> Array:
        """As the restricted model decides each row."""
        if not (partial := (points == UNOBSERVED).any(axis=1)).any():
            return super().outcomes(points)
        outcomes = np.empty((len(points), len(self.schema.classifications)), int)
        alone = np.ones(len(points), bool)
        if len(_patterns(points)) > _FEW_PATTERNS:
            with contextlib.suppress(TooDense):  # each pattern may need far less
                decided = [
                    self.decide_roughly(self._any_findings(c).logs(points[partial]), c)
                    for c in self.schema.classifications
                ]
                outcomes[partial] = np.stack([codes for codes, _ in decided], axis=1)
                alone[partial] = np.any([close for _, close in decided], axis=0)
        places = np.flatnonzero(alone)
        for pattern, rows in _patterns(points[places]).items():
            outcomes[places[rows]] = self.restricted(pattern).outcomes(points[places[rows]][:, pattern])
        return self._without_excluded(points, outcomes)

    def _logs(self, points: Array, x: int) -> Array:
        """As `Joint.logs`, for partial points and any variable."""
        if x < (width := self.schema.width):
            return self._any_findings(x).logs(points)
        if len(patterns := _patterns(points)) > _FEW_PATTERNS:
            with contextlib.suppress(TooDense):
                return self._any_findings(x).logs(points)
        logs = np.empty((len(points), self.schema.sizes[x]))
        for pattern, rows in patterns.items():
            joint = self.restricted(pattern).posteriors.exact_rule(x - width + len(pattern)).joint
            logs[rows] = joint.logs(points[rows][:, pattern])
        return logs

    @cached_property
    def priors(self) -> list[Array]:
        """Each variable's probabilities before anything is observed."""
        asked = [*self.schema.observations, *self.posteriors.numbers]
        inference, numbers = observing(self.posteriors.inference, [], asked)
        found = {x: logs for _, x, logs in inference.marginals(np.empty((1, 0), int), tuple(numbers))}
        return [normalised(found[x])[0] for x in numbers]

    def decide_roughly(self, logs: Array, c: int) -> tuple[Array, Array]:
        """The decisions, and which are so near a tie that a restricted model's weights might differ."""
        threshold = self.posteriors.threshold_of(c)
        codes = choose(logs, threshold)
        nudges = np.eye(logs.shape[1]) * self.widest_tolerance * logs.shape[1]
        return codes, np.any([choose(logs + nudge, threshold) != codes for nudge in nudges], axis=0)

    @cached_property
    def widest_tolerance(self) -> float:
        """How far the integer weights of any restricted model can move the log-odds, for each class."""
        return widest_tolerance(self.posteriors.inference.tables)

    def _restrict(self, pattern: Codes) -> ProbableModel:
        whole = self.schema
        schema = Schema([whole.domains[o] for o in pattern], whole.domains[whole.width :])
        inference, variables = observing(self.posteriors.inference, pattern, self.posteriors.numbers)
        target = None if self.target is None else self.target - whole.width + schema.width
        pairs = None if self.hides_layers(pattern) else self.influences_among(schema)
        posteriors = Posteriors(schema, inference, variables, target, self.posteriors.threshold)
        return replace(
            probable_model(posteriors, number_influences(schema, pairs), self.network), excluded=self.excluded
        )

    def influences_among(self, schema: Schema) -> list[tuple[Any, Any]]:
        """The default ones are made anew, since a leaf that is gone no longer links its parents.

        An observation that is now a classification has the default ones in any case.
        """
        if self.weighed is not None:
            return self.weighed.influences_among(schema)
        names, width = self.schema.names, self.schema.width
        pairs = {(names[a], names[b]) for a, b in self.edges}
        if self.network is not None:
            default = self.network.influences(schema.names[: schema.width], among=schema.index)
            custom = pairs != self.network.influences(names[:width])
            pairs = pairs | {(a, b) for a, b in default if b in names[:width]} if custom else default
        return [(a, b) for a, b in pairs if a in schema.index and b in schema.index]

    @cached_property
    def _inner(self) -> set[int]:
        return {
            x for table in self.posteriors.inference.tables for x in table.axes[:-1] if x < self.schema.width
        }

    @cached_property
    def _restricted(self) -> Callable[[Codes], ProbableModel]:
        return functools.lru_cache(KEPT_PATTERNS)(self._restrict)

    @cached_property
    def _any_findings(self) -> Callable[[int], AnyFindings]:
        inference, numbers = self.posteriors.inference, [*self.schema.observations, *self.posteriors.numbers]
        return functools.cache(lambda x: AnyFindings(inference, numbers[x]))


def probable(model: Model) -> ProbableModel:
    if not isinstance(model, ProbableModel):
        raise AspxError(NO_DISTRIBUTION if model.has_probabilities else NO_PROBABILITIES)
    return model


def network_of(model: Model) -> Network:
    if model.network is None:
        raise AspxError("this needs a Bayesian network; classifiers from from_network and fit have one")
    return model.network


def network_model(
    network: Network,
    schema: Schema,
    edges: Edges,
    target: int | None,
    threshold: Threshold | None,
    partial: bool,
) -> ProbableModel:
    inference, numbers = network.inference(schema.names[: schema.width])
    variables = [numbers[name] for name in schema.names[schema.width :]]
    return probable_model(
        Posteriors(schema, inference, variables, target, threshold), edges, network, partial
    )


def probable_model(
    posteriors: Posteriors, edges: Edges, network: Network | None = None, partial: bool = False
) -> ProbableModel:
    """A variable that the schema lacks is summed out."""
    model = ProbableModel(
        posteriors.schema, posteriors, edges, posteriors.target, posteriors, network, partial
    )
    return probable(model.deciding_by(posteriors))


def _patterns(points: Array) -> dict[Codes, Array]:
    """The rows of each pattern."""
    recorded = points != UNOBSERVED
    if recorded.all():
        return {tuple(range(points.shape[1])): np.arange(len(points))} if len(points) else {}
    groups = pd.Series(ids := group_ids(list(recorded.T), len(points))).groupby(ids).indices
    return {tuple(np.flatnonzero(recorded[rows[0]]).tolist()): np.asarray(rows) for rows in groups.values()}
