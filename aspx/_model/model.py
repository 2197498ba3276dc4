"""The classifier (Definition 1) as the rest of the package knows it: in numbers and codes.

A `Model` joins a schema, which names the variables, to a decider, which gives each point its classifications.
It takes excluded inputs out of Σ, the set of evaluations, and says why an input has no evaluation.
`ProbableModel` and `CombinedModel` extend it.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from aspx._arrays import IMPOSSIBLE, UNOBSERVED, Array, Codes, changed
from aspx._classifiers.function.function import ROW_WORK, Function
from aspx._classifiers.naive_bayes.weights import Weights, fits_weights, needs_weights
from aspx._classifiers.network.network import Network
from aspx._classifiers.network.posteriors import Posteriors
from aspx._classifiers.trees.ensemble import Ensemble
from aspx._errors import AspxError, listing, warn
from aspx._inference.plans import WORK_PER_SECOND
from aspx._lazy import Cached, pd
from aspx._model.decision import DecisionRule, Threshold, make_threshold
from aspx._model.table import MAX_EVALUATIONS, Decider, Table
from aspx._variables.exclusions import Combination, Exclusions, in_words
from aspx._variables.labels import Label
from aspx._variables.layout import Layout
from aspx._variables.schema import Edges, Instance, InstanceReader, Schema, number_influences, row_name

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
    """A classifier: its variables, its decision function, and the influences that are its `edges`.

    The `schema` has the labels and bins, and `posteriors` any probabilities and threshold. If it is
    `partial`, an instance may leave observations out. That needs a `ProbableModel`, or a combination with
    one. Its `notes` are sentences that go with every result.

    With `uncertain` findings in it, it was made from the `certain` one. If it was read from a fitted model
    without data, its `source` can read that again.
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
        """The sentences that go with every result: the notes, and what is excluded."""
        excluded = (self.certain or self).excluded
        if not excluded:
            return self.notes
        if len(excluded) == 1:
            which = in_words(excluded[0])
        else:
            which = f"any of {len(excluded):,} combinations of values"
        return *self.notes, f"Inputs that have {which} are excluded."

    @property
    def reader(self) -> InstanceReader:
        """What turns a user's instances and frames into this model's points."""
        variables = () if self.network is None else self.network.domains
        remedy = _NEW_VALUE if self.layout.columns else ""
        return InstanceReader(self.schema, self.partial, variables, remedy)

    @property
    def fitted_parts(self) -> list[Model]:
        """The models from `from_sklearn` that decide for this one."""
        return [self] if self.layout.columns else []

    def unchecked(self) -> Model:
        """Make a model that takes any input to have the types of its data, as text and checked rows do."""
        if not self.layout.columns:
            return self
        types = self.layout.types._replace(checked=False)
        return replace(self, layout=self.layout._replace(types=types))

    @cached_property
    def table(self) -> Table:
        """Every evaluation that is possible and not excluded."""
        table = self._table_decider.tabulate()
        if not self.exclusions:
            return table
        points = table.rows[:, : len(table.active)]
        outcomes = table.rows[:, len(table.active) :]
        evaluations = table.evaluations(np.arange(len(table.rows)))
        return Table(self.schema, points, self._without_excluded(evaluations, outcomes), table.inert)

    @cached_property
    def _table_decider(self) -> Decider:
        """The decider to tabulate. Its table has a column for each observation that an exclusion names."""
        if self.exclusions and isinstance(self.decider, Posteriors):
            with_columns = {*self.decider.influencers, *self.exclusions.observations}
            return replace(self.decider, influencers=with_columns)
        return self.decider

    def _without_excluded(self, points: Array, values: Array, blank: float = IMPOSSIBLE) -> Array:
        """Put `blank` throughout the row of `values` of each point that is excluded."""
        if not self.exclusions:
            return values
        excluded = self.exclusions.cover(points)
        return np.where(excluded[:, None], blank, values).astype(values.dtype)

    def can_tabulate(self, rows: int = MAX_EVALUATIONS, seconds: float = math.inf) -> bool:
        """Say whether the table has at most these rows, and is reckoned to take at most this long."""
        if self._table_decider.count > rows:
            return False
        return seconds == math.inf or self._table_decider.work <= seconds * WORK_PER_SECOND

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
        """Give the model in which `c` is the only classification, and every observation influences it."""
        width = self.schema.width
        if len(self.schema.classifications) == 1 and len(self.edges) == width:
            return self
        if c not in self._flat_models:
            schema = Schema(self.schema.domains[:width], [self.schema.domains[c]])
            posteriors = None if self.posteriors is None else self.posteriors.flat(schema, c)
            edges = number_influences(schema, None)
            decider = self.decider.only(schema, c)
            self._flat_models[c] = replace(
                self, schema=schema, decider=decider, edges=edges, target=width, posteriors=posteriors
            )
        return self._flat_models[c]

    @cached_property
    def direct(self) -> bool:
        """Whether there is one classification, and all that bears on it is among its influencers."""
        if len(self.schema.classifications) > 1:
            return False
        relevant: Collection[int]
        if self.posteriors is None:
            relevant = self.schema.observations
        else:
            relevant = self.posteriors.rule(self.schema.width).joint.relevant
        influencers = {influencer for influencer, _ in self.edges}
        return influencers.issuperset([*relevant, *self.exclusions.observations])

    def restricted(self, pattern: Codes) -> Model:
        """Give the classifier that has just these observations. Only a `partial` model can."""
        raise AspxError(NO_DISTRIBUTION)

    def hides_layers(self, pattern: Codes) -> bool:
        """Say whether influences would pass through an observation that is not among these."""
        return False

    def rule(self, c: int) -> DecisionRule:
        """Give the probabilities and threshold that decide `c`, in a model that is decided so."""
        return cast(DecisionRule, self.decider.rule(c))

    def decide(self, points: Array, c: int) -> Array:
        """Find each point's code for one classification, which may take far less work than all."""
        return self.flat(c).outcomes(points)[:, 0]

    def outcomes(self, points: Array) -> Array:
        """Find each point's codes for the classifications, all `IMPOSSIBLE` if it is not in Σ."""
        table_is_built = "table" in vars(self)
        use_table = table_is_built and len(self.schema.classifications) > 1
        decider = self.table if use_table else self.decider
        return self._without_excluded(points, decider.decide(points))

    @property
    def has_probabilities(self) -> bool:
        return self.posteriors is not None or isinstance(self.decider, Ensemble)

    def logs(self, points: Array, x: int) -> Array:
        """Find the log-probability of each value of variable `x` at each point, but for a constant a row."""
        if not self.has_probabilities:
            raise AspxError(NO_PROBABILITIES)
        return self._without_excluded(points, self._logs(points, x), -np.inf)

    def _logs(self, points: Array, x: int) -> Array:
        """Do the work of `logs`, without regard to exclusions."""
        if x < self.schema.width:
            raise AspxError(NO_DISTRIBUTION)
        if self.posteriors is None:
            return cast(Ensemble, self.decider).logs(points)
        return self.posteriors.exact_rule(x).joint.logs(points)

    def probabilities(self, points: Array, x: int) -> Array:
        """Find the probability of each value of variable `x` at each point, or NaN at an impossible one."""
        return normalised(self.logs(points, x))

    def threshold_of(self, c: int) -> Threshold | None:
        if isinstance(self.decider, Ensemble):
            return self.decider.threshold
        return None if self.posteriors is None else self.posteriors.threshold_of(c)

    def with_threshold(self, given: Any) -> Model:
        """Make the model whose target is decided by a user's (value, probability) pair."""
        if not self.has_probabilities:
            raise AspxError(NO_PROBABILITIES)
        threshold = make_threshold(self.schema, self.target, given)
        if self.posteriors is None:
            trees = cast(Ensemble, self.decider).trees
            return replace(self, decider=Ensemble(self.schema, trees, threshold))
        return self.deciding_by(replace(self.posteriors, threshold=threshold, weights=None))

    def deciding_by(self, posteriors: Posteriors) -> Model:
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

    def with_blanks(self, names: tuple[Label, ...]) -> Model:
        """Give the model in which these observations have the missing value too. The latest is cached."""
        if names and names not in self._variants:
            domains = [x.with_missing() if x.name in names else x for x in self.schema.domains]
            schema = Schema(domains[: self.schema.width], domains[self.schema.width :])
            other_blanks = tuple(name for name in self.layout.blanks if name not in names)
            layout = self.layout._replace(blanks=other_blanks)
            decider = self._decider_with_blanks(schema)
            self._variants.clear()
            self._variants[names] = replace(self, schema=schema, decider=decider, layout=layout)
        return self._variants.get(names, self)

    def _decider_with_blanks(self, schema: Schema) -> Decider:
        """Make the same decider for a schema with more missing values, which only trees can take."""
        ensemble = cast(Ensemble, self.decider)
        return Ensemble(schema, ensemble.trees, ensemble.threshold)

    def complete(self, points: Array) -> Array:
        """Extend each point to its evaluation, by adding its classifications."""
        return np.hstack([points, self.outcomes(points)])

    def evaluation(self, point: Codes) -> Codes:
        """Extend one point to its evaluation, or raise an error that says why it has none."""
        evaluation = self.complete(np.array([point], int))[0]
        if evaluation[-1] == IMPOSSIBLE:
            raise AspxError(self.impossibility(evaluation))
        return tuple(evaluation.tolist())

    def evaluations(self, frame: pd.DataFrame, lenient: bool = False) -> tuple[Array, dict[int, str]]:
        """Find an evaluation for each row, and a message for the position of each row that has none."""
        points, faults = self.reader.points(frame, lenient)
        evaluations = self.complete(points)
        impossible = evaluations[:, -1] == IMPOSSIBLE
        return evaluations, self.with_impossible(faults, frame, points, impossible)

    def with_impossible(
        self, faults: dict[int, str], frame: pd.DataFrame, points: Array, impossible: Array
    ) -> dict[int, str]:
        """Add a message to the faults for each `impossible` row that has none yet."""
        rows = [row for row in np.flatnonzero(impossible).tolist() if row not in faults]
        messages = dict(faults)
        for count, row in enumerate(rows):
            cause = self.impossibility(points[row], thorough=count < _MOST_CLASHES)
            messages[row] = f"{row_name(frame, row)}: {cause}"
        return messages

    def outcomes_around(self, point: Array) -> Array:
        """Find the classifications at the point with each value of each observation put in."""
        observations, codes = self.schema.values
        if UNOBSERVED in point or not isinstance(self.decider, Weights | Ensemble):
            batches = changed(point, observations, codes)
            return np.concatenate([self.outcomes(batch) for batch in batches])
        outcomes = self.decider.decide_around(point)
        if self.exclusions:
            batches = changed(point, observations, codes)
            excluded = np.concatenate([self.exclusions.cover(batch) for batch in batches])
            outcomes[excluded] = IMPOSSIBLE
        return outcomes

    def neighbours(self, evaluation: Codes) -> tuple[Array, Array, Array]:
        """List the possible changes of one observation: which it is, its new code, and the outcomes."""
        point = np.array(evaluation[: self.schema.width], int)
        observations, codes = self.schema.values
        outcomes = self.outcomes_around(point)
        current = point[observations]
        possible = (codes != current) & (current != UNOBSERVED) & (outcomes[:, 0] != IMPOSSIBLE)
        return observations[possible], codes[possible], outcomes[possible]

    def impossibility(self, codes: Array, thorough: bool = True) -> str:
        """Say why these observations have no evaluation. If `thorough`, search for findings that clash."""
        exclusion = self.exclusions.first(codes.tolist())
        if exclusion is not None:
            combination = self.exclusions.combinations[exclusion]
            causes = [in_words(combination)] if combination else []
            if combination not in (self.certain or self).excluded:
                causes.append("uncertain findings whose every value is then excluded")
            return f"the instance is excluded, since it has {' with '.join(causes)}; check its values"
        if self.network is None:
            cause = "it is absent from the partial table, or has probability zero; check its values"
        else:
            cause = self._cause_of_zero(self.network, codes, thorough)
        return f"the instance is impossible: {cause}"

    def _cause_of_zero(self, network: Network, codes: Array, thorough: bool) -> str:
        """Say why a network gives these observations probability zero, and what to do about it."""
        fitted = network.counts is not None
        clash = self._clash(codes[: self.schema.width]) if thorough else ""
        for o in reversed(self.schema.observations):
            name = self.schema.names[o]
            is_observed_root = codes[o] != UNOBSERVED and not network.parents[name]
            if is_observed_root and not network.tables[name][codes[o]]:
                cause = f"{name!r} = {self.schema.label(o, codes[o])!r} has probability zero; check the value"
                if fitted:
                    cause += ", or fit to bins that all hold data, since alpha does not smooth a root"
                return cause
        cause = f"it has probability zero{clash}; check its values"
        if fitted:
            cause += ", or fit with alpha above 0"
        return cause

    def _clash(self, point: Array) -> str:
        """Write a clause that names some findings which are enough to make the point impossible."""
        return ""

    @cached_property
    def _flat_models(self) -> dict[int, Model]:
        """The cache of `flat`, by classification."""
        return {}

    @cached_property
    def _variants(self) -> dict[Any, Model]:
        """The cache of the latest model that was made from this one, for blanks or uncertain findings."""
        return {}


def normalised(logs: Array) -> Array:
    """Turn logarithms into probabilities along the last axis, or into NaN where all are zero."""
    with np.errstate(invalid="ignore"):
        shares = np.exp(logs - logs.max(axis=-1, keepdims=True))
        return np.asarray(shares / shares.sum(axis=-1, keepdims=True))


def table_model(table: Table, edges: Edges | None = None) -> Model:
    """Make the model that looks its decisions up in a table."""
    schema = table.schema
    edges = number_influences(schema, None) if edges is None else edges
    return Model(schema, table, edges, schema.default_target(None))


def warn_of_ignored(
    model: Model, given: Instance | pd.DataFrame, points: Array, targets: Collection[int | None]
) -> None:
    """Warn if the user gave a network's classification, other than a target, a value that is not inferred."""
    schema = model.schema
    names = list(given.keys())
    stated = [c for c in schema.classifications if c not in targets and names.count(schema.names[c]) == 1]
    if model.network is None or not stated:
        return
    inferred = model.outcomes(points)
    differing = []
    for c in stated:
        cells = given[schema.names[c]]
        column = cells if isinstance(given, pd.DataFrame) else pd.Series([cells])
        codes = schema.domains[c].codes(column, partial=True)
        decided = inferred[:, c - schema.width]
        if np.any((codes != decided) & (codes != UNOBSERVED) & (decided != IMPOSSIBLE)):
            differing.append(schema.names[c])
    if differing:
        warn(
            f"ignored what is given for {listing(differing)}, which differs from what was inferred: only "
            "observations count as findings; add them to observations= (--observations)"
        )
