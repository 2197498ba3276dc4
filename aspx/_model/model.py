"""The classifier (Definition 1) as the rest of the package knows it: in numbers and codes."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from aspx._arrays import IMPOSSIBLE, UNOBSERVED, Array, Codes, changed
from aspx._errors import AspxError, listing, warn
from aspx._infer.plans import WORK_PER_SECOND
from aspx._lazy import Cached, pd
from aspx._model.decision import DecisionRule, Threshold, make_threshold
from aspx._model.ensemble import Ensemble
from aspx._model.exclusions import Combination, Exclusions, in_words
from aspx._model.function import ROW_WORK, Function
from aspx._model.labels import Label
from aspx._model.layout import Layout
from aspx._model.network import Network
from aspx._model.posteriors import Posteriors
from aspx._model.schema import Edges, Instance, InstanceReader, Schema, number_influences, row_name
from aspx._model.table import MAX_EVALUATIONS, Decider, Table
from aspx._model.weights import Weights, fits_weights, needs_weights

NO_PROBABILITIES = (
    "this classifier has no probabilities; those from a network, from fit, and from scikit-learn's "
    "naive Bayes, logistic regression and tree ensembles have them"
)
NO_DISTRIBUTION = (
    "this needs the probabilities of observations, and the classifier has only its target's; those from a "
    "network, from fit, and from scikit-learn's CategoricalNB or BernoulliNB have them"
)
_NEW_VALUE = ". If the model takes it, read the model with such a row in data=, or the value in domains="
# Of a frame's impossible rows, so many are told which of their findings clash.
_MOST_CLASHES = 20


@dataclass(frozen=True, eq=False)
class Model(Cached):
    """The `schema` has the labels and bins, and `posteriors` any probabilities and threshold.

    If it is `partial`, an instance may leave observations out. Only a `ProbableModel` can be. Its `notes`
    are sentences that go with every result. With `uncertain` findings in it, it was made from the `certain`
    one. If it was read from a fitted model without data, its `source` can read that again.
    """

    schema: Schema
    decider: Decider
    edges: Edges
    target: int | None
    posteriors: Posteriors | None = None
    network: Network | None = None
    partial: bool = False
    layout: Layout = field(default=Layout(), kw_only=True)
    notes: tuple[str, ...] = field(default=(), kw_only=True)
    excluded: tuple[Combination, ...] = field(default=(), kw_only=True)
    uncertain: Mapping[Label, Array] = field(default_factory=dict, kw_only=True)
    certain: Model | None = field(default=None, kw_only=True)
    source: Any = field(default=None, kw_only=True)

    @cached_property
    def exclusions(self) -> Exclusions:
        return Exclusions(self.schema, self.excluded)

    @property
    def caveats(self) -> tuple[str, ...]:
        """The notes, and what is excluded."""
        excluded = (self.certain or self).excluded
        if not (count := len(excluded)):
            return self.notes
        which = in_words(excluded[0]) if count == 1 else f"any of {count:,} combinations of values"
        return *self.notes, f"Inputs that have {which} are excluded."

    @property
    def reader(self) -> InstanceReader:
        variables = () if self.network is None else self.network.domains
        return InstanceReader(self.schema, self.partial, variables, _NEW_VALUE if self.layout.columns else "")

    @property
    def fitted_parts(self) -> list[Model]:
        """The models from `from_sklearn` that decide for this one."""
        return [self] if self.layout.columns else []

    def unchecked(self) -> Model:
        """The model that takes any input to have the types of its data, as text and checked rows do."""
        if not self.layout.columns:
            return self
        return replace(self, layout=self.layout._replace(types=self.layout.types._replace(checked=False)))

    @cached_property
    def table(self) -> Table:
        table = self._tabulated.tabulate()
        if not self.exclusions:
            return table
        outcomes = self._without_excluded(
            table.evaluations(np.arange(len(table.rows))), table.rows[:, len(table.active) :]
        )
        return Table(self.schema, table.rows[:, : len(table.active)], outcomes, table.inert)

    @cached_property
    def _tabulated(self) -> Decider:
        """Its table has a column for each observation that an exclusion names."""
        if self.exclusions and isinstance(decider := self.decider, Posteriors):
            return replace(decider, influencers={*decider.influencers, *self.exclusions.observations})
        return self.decider

    def _without_excluded(self, points: Array, values: Array, blank: float = IMPOSSIBLE) -> Array:
        return (
            np.where(self.exclusions.cover(points)[:, None], blank, values).astype(values.dtype)
            if self.exclusions
            else values
        )

    def can_tabulate(self, rows: int = MAX_EVALUATIONS, seconds: float = math.inf) -> bool:
        """Whether the table has at most these rows, and is reckoned to take at most this long."""
        fits = self._tabulated.count <= rows
        return fits and (seconds == math.inf or self._tabulated.work <= seconds * WORK_PER_SECOND)

    @property
    def work_per_row(self) -> float:
        """Roughly what one evaluation takes, in the units of `WORK_PER_SECOND`."""
        if self.posteriors is None:
            return self.decider.work_per_row if isinstance(self.decider, Function) else ROW_WORK
        return max(self.posteriors.inference.work_per_row(tuple(self.posteriors.numbers)), 1)

    @property
    def inputs(self) -> int:
        """The number of evaluations, or a bound on it that needs no inference."""
        everything = math.prod(self.schema.sizes[: self.schema.width])
        return self.decider.size if isinstance(self.decider, Table) else everything

    def flat(self, c: int) -> Model:
        """The model in which `c` is the only classification, and every observation influences it."""
        width = self.schema.width
        if len(self.schema.classifications) == 1 and len(self.edges) == width:
            return self
        if c not in self._flat:
            schema = Schema(self.schema.domains[:width], [self.schema.domains[c]])
            posteriors = None if self.posteriors is None else self.posteriors.flat(schema, c)
            edges = number_influences(schema, None)
            decider = self.decider.only(schema, c)
            self._flat[c] = replace(
                self, schema=schema, decider=decider, edges=edges, target=width, posteriors=posteriors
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
        return {a for a, _ in self.edges}.issuperset([*bearing, *self.exclusions.observations])

    def restricted(self, pattern: Codes) -> Model:
        """For a `partial` one: the classifier whose observations are these."""
        raise AspxError(NO_DISTRIBUTION)

    def hides_layers(self, pattern: Codes) -> bool:
        return False

    def rule(self, c: int) -> DecisionRule:
        """For a model that is decided from probabilities."""
        return cast(DecisionRule, self.decider.rule(c))

    def decide(self, points: Array, c: int) -> Array:
        """One classification alone, which may take far less work than all."""
        return self.flat(c).outcomes(points)[:, 0]

    def outcomes(self, points: Array) -> Array:
        at_hand = "table" in vars(self) and len(self.schema.classifications) > 1
        return self._without_excluded(points, (self.table if at_hand else self.decider).decide(points))

    @property
    def has_probabilities(self) -> bool:
        return self.posteriors is not None or isinstance(self.decider, Ensemble)

    def logs(self, points: Array, x: int) -> Array:
        """The logarithm of the probability of each of a variable's values, but for a constant in each row."""
        if not self.has_probabilities:
            raise AspxError(NO_PROBABILITIES)
        return self._without_excluded(points, self._logs(points, x), -np.inf)

    def _logs(self, points: Array, x: int) -> Array:
        if x < self.schema.width:
            raise AspxError(NO_DISTRIBUTION)
        if self.posteriors is None:
            return cast(Ensemble, self.decider).logs(points)
        return self.posteriors.exact_rule(x).joint.logs(points)

    def probabilities(self, points: Array, x: int) -> Array:
        return normalised(self.logs(points, x))

    def threshold_of(self, c: int) -> Threshold | None:
        if isinstance(self.decider, Ensemble):
            return self.decider.threshold
        return None if self.posteriors is None else self.posteriors.threshold_of(c)

    def with_threshold(self, given: Any) -> Model:
        if not self.has_probabilities:
            raise AspxError(NO_PROBABILITIES)
        threshold = make_threshold(self.schema, self.target, given)
        if self.posteriors is None:
            return replace(self, decider=Ensemble(self.schema, cast(Ensemble, self.decider).trees, threshold))
        return self.deciding_by(replace(self.posteriors, threshold=threshold, weights=None))

    def deciding_by(self, posteriors: Posteriors) -> Model:
        """Nothing is inferred yet."""
        schema, target, layered = self.schema, self.target, len(posteriors.variables) > 1
        influencers = {a for a, _ in self.edges} if len(self.edges) != schema.width or layered else ()
        decider = replace(posteriors, influencers=influencers)
        model = replace(self, decider=decider, posteriors=decider)
        if target is None:
            return model
        rule = decider.rule(target)
        rule.joint.check_width()
        # A table decides in floating point, so weights are kept for where it is slow or cannot be had.
        if not (fits_weights(rule) and needs_weights(schema) and (model.direct or not model.can_tabulate())):
            return model
        weights = Weights(model.flat(target).schema, rule)
        return replace(model, decider=replace(decider, weights=weights) if layered else weights)

    def with_blanks(self, names: tuple[Label, ...]) -> Model:
        """The ensemble in which these observations have the missing value too."""
        if names and names not in self._variants:
            domains = [x.with_missing() if x.name in names else x for x in self.schema.domains]
            schema, ensemble = Schema(domains[:-1], domains[-1:]), cast(Ensemble, self.decider)
            layout = self.layout._replace(blanks=tuple(x for x in self.layout.blanks if x not in names))
            decider = Ensemble(schema, ensemble.trees, ensemble.threshold)
            self._variants.clear()
            self._variants[names] = replace(self, schema=schema, decider=decider, layout=layout)
        return self._variants.get(names, self)

    def complete(self, points: Array) -> Array:
        """The evaluation of each point."""
        return np.hstack([points, self.outcomes(points)])

    def evaluation(self, point: Codes) -> Codes:
        evaluation = self.complete(np.array([point], int))[0]
        if evaluation[-1] == IMPOSSIBLE:
            raise AspxError(self.impossibility(evaluation))
        return tuple(evaluation.tolist())

    def evaluations(self, frame: pd.DataFrame, lenient: bool = False) -> tuple[Array, dict[int, str]]:
        """An evaluation for each row, and a message for the position of each row that has none."""
        points, faults = self.reader.points(frame, lenient)
        evaluations = self.complete(points)
        return evaluations, self.with_impossible(faults, frame, points, evaluations[:, -1] == IMPOSSIBLE)

    def with_impossible(
        self, faults: dict[int, str], frame: pd.DataFrame, points: Array, impossible: Array
    ) -> dict[int, str]:
        """The faults, and one for each other row that is impossible."""
        rows = enumerate(row for row in np.flatnonzero(impossible).tolist() if row not in faults)
        return faults | {
            row: f"{row_name(frame, row)}: {self.impossibility(points[row], at < _MOST_CLASHES)}"
            for at, row in rows
        }

    def outcomes_around(self, point: Array) -> Array:
        """Find the classifications at the point with each value of each observation put in."""
        observations, codes = self.schema.values
        if UNOBSERVED in point or not isinstance(self.decider, Weights | Ensemble):
            return np.concatenate(list(map(self.outcomes, changed(point, observations, codes))))
        outcomes = self.decider.decide_around(point)
        if self.exclusions:
            excluded = np.concatenate(list(map(self.exclusions.cover, changed(point, observations, codes))))
            outcomes[excluded] = IMPOSSIBLE
        return outcomes

    def neighbours(self, evaluation: Codes) -> tuple[Array, Array, Array]:
        """Each possible change of one observation: the observation, its new code, and the classifications."""
        point, (observations, codes) = np.array(evaluation[: self.schema.width], int), self.schema.values
        outcomes = self.outcomes_around(point)
        own = point[observations]
        possible = (codes != own) & (own != UNOBSERVED) & (outcomes[:, 0] != IMPOSSIBLE)
        return observations[possible], codes[possible], outcomes[possible]

    def impossibility(self, codes: Array, thorough: bool = True) -> str:
        """Why these observations have no evaluation."""
        if (at := self.exclusions.first(codes.tolist())) is not None:
            combination = self.exclusions.combinations[at]
            causes = [in_words(combination)] if combination else []
            if combination not in (self.certain or self).excluded:
                causes.append("uncertain findings whose every value is then excluded")
            return f"the instance is excluded, since it has {' with '.join(causes)}; check its values"
        if self.network is None:
            cause = "it is absent from the partial table, or has probability zero; check its values"
            return f"the instance is impossible: {cause}"
        fitted = self.network.counts is not None
        clash = self._clash(codes[: self.schema.width]) if thorough else ""
        cause = f"it has probability zero{clash}; check its values"
        cause += ", or fit with alpha above 0" if fitted else ""
        for o, name in enumerate(self.schema.names[: self.schema.width]):
            if (
                codes[o] != UNOBSERVED
                and not self.network.parents[name]
                and not self.network.tables[name][codes[o]]
            ):
                cause = f"{name!r} = {self.schema.label(o, codes[o])!r} has probability zero; check the value"
                cause += (
                    ", or fit to bins that all hold data, since alpha does not smooth a root"
                    if fitted
                    else ""
                )
        return f"the instance is impossible: {cause}"

    def _clash(self, point: Array) -> str:
        """A clause that names some findings which are enough to make the point impossible."""
        return ""

    @cached_property
    def _flat(self) -> dict[int, Model]:
        return {}

    @cached_property
    def _variants(self) -> dict[Any, Model]:
        return {}


def normalised(logs: Array) -> Array:
    """Probabilities along the last axis, or NaN where all are zero."""
    with np.errstate(invalid="ignore"):
        shares = np.exp(logs - logs.max(axis=-1, keepdims=True))
        return np.asarray(shares / shares.sum(axis=-1, keepdims=True))


def table_model(table: Table, edges: Edges | None = None) -> Model:
    schema = table.schema
    edges = number_influences(schema, None) if edges is None else edges
    return Model(schema, table, edges, schema.default_target(None))


def warn_of_ignored(
    model: Model, given: Instance | pd.DataFrame, points: Array, targets: Collection[int | None]
) -> None:
    """Of a network's classifications, but the targets, that are given otherwise than they are inferred."""
    schema, names = model.schema, list(given.keys())
    stated = [c for c in schema.classifications if c not in targets and names.count(schema.names[c]) == 1]
    if model.network is None or not stated:
        return
    inferred, differing = model.outcomes(points), []
    for c in stated:
        cells = given[schema.names[c]]
        codes = schema.domains[c].codes(
            cells if isinstance(given, pd.DataFrame) else pd.Series([cells]), True
        )
        decided = inferred[:, c - schema.width]
        if np.any((codes != decided) & (codes != UNOBSERVED) & (decided != IMPOSSIBLE)):
            differing.append(schema.names[c])
    if differing:
        warn(
            f"ignored what is given for {listing(differing)}, which differs from what was inferred: only "
            "observations count as findings; add them to observations= (--observations)"
        )
