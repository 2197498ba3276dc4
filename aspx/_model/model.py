"""The classifier (Definition 1) as the rest of the package knows it: in numbers and codes.

A `Model` joins a schema, which names the variables, to a decider, which gives each point its classifications.
It takes excluded inputs out of Σ, the set of evaluations, and says why an input has no evaluation.

Each sort of classifier extends it, in its own folder of `_classifiers`. Other code never asks which sort it
has. It asks what the model can do, and the answers here are those of a model that can only decide.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self, TypeAlias

import numpy as np

from aspx._arrays import IMPOSSIBLE, UNOBSERVED, Array, Codes, changed
from aspx._boxes import Oracle
from aspx._errors import AspxError, listing, warn
from aspx._inference.plans import WORK_PER_SECOND
from aspx._lazy import Cached, pd
from aspx._model.decider import Decider
from aspx._model.decision import DecisionRule, Threshold, make_threshold
from aspx._model.table import MAX_EVALUATIONS, Table
from aspx._variables.domain import Domain
from aspx._variables.exclusions import Combination, Exclusions, in_words
from aspx._variables.labels import Label
from aspx._variables.layout import Layout
from aspx._variables.likelihood import Likelihood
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

# How a model reads the inputs that it shares with another: by observation, its own code for each value.
Reading: TypeAlias = Mapping[Label, Array]


class Outline(NamedTuple):
    """What a saved classifier of any sort says of its model, apart from how that decides."""

    schema: Schema
    edges: Edges
    target: int | None
    threshold: Threshold | None
    partial: bool


class DifferingTables(NamedTuple):
    """Where two networks differ: the variables whose tables or parents have `changed`, and the unshared."""

    changed: tuple[Label, ...]
    only_ours: tuple[Label, ...]
    only_theirs: tuple[Label, ...]


@dataclass(frozen=True, eq=False)
class Model(Cached):
    """A classifier: its variables, its decision function, and the influences that are its `edges`.

    The `schema` has the labels and bins. If it is `partial`, an instance may leave observations out. That
    needs a model that has a distribution, or a combination with one. Its `notes` are sentences that go with
    every result.

    With `uncertain` findings in it, it was made from the `certain` one. If it was read from a fitted model
    without data, its `source` can read that again.
    """

    # Whether it has the probabilities of its observations too, so that any of them can be summed out.
    has_distribution: ClassVar[bool] = False
    # Whether those come from arcs and tables of probabilities, which a user may ask about.
    has_network: ClassVar[bool] = False
    # Whether its ranges lie between its own cuts of numbers. Then they are many, and it can be `recoded`.
    has_own_cuts: ClassVar[bool] = False

    schema: Schema
    decider: Decider
    edges: Edges
    target: int | None
    partial: bool = field(default=False, kw_only=True)
    layout: Layout = field(default=Layout(), kw_only=True)
    notes: tuple[str, ...] = field(default=(), kw_only=True)
    excluded: tuple[Combination, ...] = field(default=(), kw_only=True)
    uncertain: Mapping[Label, Array] = field(default_factory=dict, kw_only=True)
    certain: Model | None = field(default=None, kw_only=True)
    source: Any = field(default=None, kw_only=True)

    @property
    def description(self) -> str:
        """What it is, in a few words for the head of a report."""
        return "a classifier"

    def saved_parts(self) -> dict[str, Any]:
        """Write how it decides, as the members of a saved classifier's JSON that are its sort's own."""
        raise AspxError(f"{self.description} cannot be saved; keep the code that makes it")

    @classmethod
    def from_saved(cls, outline: Outline, data: dict[str, Any]) -> Model:
        """Read what `saved_parts` wrote, from the whole file's data. That may be damaged, so check it."""
        raise NotImplementedError

    def to_pgmpy(self) -> Any:
        """Copy its network into pgmpy's form, or give None if it has none."""
        return None

    def differing_tables(self, other: Model) -> DifferingTables | None:
        """Say where its network differs from another model's, or give None unless both have one."""
        return None

    def decides_as(self, other: Model, ours: Reading, theirs: Reading) -> bool:
        """Prove that another model gives the same label wherever both accept an input. False says nothing.

        Each has one classification. Here they must read their inputs alike, and be copies of each other.
        """
        reads_alike = list(ours) == list(theirs) and all(np.array_equal(ours[x], theirs[x]) for x in ours)
        return reads_alike and self.chooses_as(other) and self._is_copy_of(other)

    def chooses_as(self, other: Model) -> bool:
        """Say whether two models of one classification have the same threshold, and break ties alike."""
        same_classes = self.schema.domains[-1].labels == other.schema.domains[-1].labels
        return same_classes and self.threshold_of(self.schema.width) == other.threshold_of(other.schema.width)

    def _is_copy_of(self, other: Model) -> bool:
        """Say whether another model has the same decider, or would be saved with the same."""
        if self.decider is other.decider:
            return True
        if (type(self), type(self.decider)) != (type(other), type(other.decider)):
            return False
        try:
            return self.schema.sizes == other.schema.sizes and self.saved_parts() == other.saved_parts()
        except AspxError:  # it has no saved form
            return False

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
        remedy = _NEW_VALUE if self.layout.columns else ""
        return InstanceReader(self.schema, self.partial, self._known_variables, remedy)

    @property
    def _known_variables(self) -> Collection[Label]:
        """Any variables that an instance may name, though the schema may lack them."""
        return ()

    @property
    def members(self) -> dict[Label, Model]:
        """The models that were combined to make it, if any, by the classification that each decides."""
        return {}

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

    def uncached(self) -> Self:
        """Give the same model, without anything from earlier questions that would save steps of work."""
        return self

    @property
    def unrounded(self) -> Decider | None:
        """A fitted model's own decisions, if the decider rounds its numbers, and so may differ near a tie."""
        return None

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

    @property
    def _table_decider(self) -> Decider:
        """The decider to tabulate. Its table has a column for each observation that an exclusion names."""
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
    def tractable(self) -> bool:
        """Whether a table or plain arithmetic can answer any question about it, with no search."""
        return self.can_tabulate()

    @property
    def costly(self) -> bool:
        """Whether its answers do take a search, which may be of any length."""
        return not self.tractable

    def can_show_layers(self, seconds: float) -> bool:
        """Say whether the influences among all its variables can be found, given so long for a table."""
        needs_no_table = self.direct or isinstance(self.decider, Oracle)
        return needs_no_table or self.can_tabulate(seconds=seconds)

    @property
    def work_per_row(self) -> float:
        """Roughly what one evaluation takes, in the units of `WORK_PER_SECOND`."""
        return self.decider.work_per_row

    @property
    def inputs(self) -> int:
        """The number of evaluations, or a bound on it that needs no inference."""
        return self.decider.size

    def flat(self, c: int) -> Model:
        """Give the model in which `c` is the only classification, and every observation influences it."""
        width = self.schema.width
        if len(self.schema.classifications) == 1 and len(self.edges) == width:
            return self
        if c not in self._flat_models:
            schema = Schema(self.schema.domains[:width], [self.schema.domains[c]])
            self._flat_models[c] = self._flattened(schema, c)
        return self._flat_models[c]

    def _flattened(self, schema: Schema, c: int) -> Self:
        """Do the work of `flat`, given its schema."""
        edges = number_influences(schema, None)
        decider = self.decider.only(schema, c)
        return replace(self, schema=schema, decider=decider, edges=edges, target=schema.width)

    @cached_property
    def direct(self) -> bool:
        """Whether there is one classification, and all that bears on it is among its influencers."""
        if len(self.schema.classifications) > 1:
            return False
        influencers = {influencer for influencer, _ in self.edges}
        return influencers.issuperset([*self._relevant_observations, *self.exclusions.observations])

    @property
    def _relevant_observations(self) -> Collection[int]:
        """The observations that may bear on the first classification."""
        return self.schema.observations

    def lack_of_distribution(self) -> AspxError:
        """Make the error for a question that needs the distribution which this model does not have."""
        return AspxError(NO_DISTRIBUTION if self.has_probabilities else NO_PROBABILITIES)

    def input_logs(self) -> Array:
        """Find the log-probability of every point, with an axis for each observation of several values."""
        raise self.lack_of_distribution()

    def given(self, findings: tuple[tuple[Label, Likelihood], ...]) -> Model:
        """Give the classifier that has these uncertain findings in its probabilities, not as observations."""
        raise self.lack_of_distribution()

    def restricted(self, observed: Codes) -> Model:
        """Give the classifier that has just these observations. Only a `partial` model can."""
        raise AspxError(NO_DISTRIBUTION)

    def hides_layers(self, observed: Codes) -> bool:
        """Say whether influences would pass through an observation that is not among these."""
        return False

    def rule(self, c: int) -> DecisionRule:
        """Give the probabilities and threshold that decide `c`, in a model that is decided so."""
        rule = self.decider.rule(c)
        if rule is None:
            raise AspxError(NO_PROBABILITIES)
        return rule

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
        """Whether it has those of its classifications, at any point."""
        return False

    def logs(self, points: Array, x: int) -> Array:
        """Find the log-probability of each value of variable `x` at each point, but for a constant a row."""
        if not self.has_probabilities:
            raise AspxError(NO_PROBABILITIES)
        if x < self.schema.width and not self.has_distribution:
            raise AspxError(NO_DISTRIBUTION)
        return self._without_excluded(points, self._logs(points, x), -np.inf)

    def _logs(self, points: Array, x: int) -> Array:
        """Do the work of `logs`, without regard to exclusions."""
        raise NotImplementedError

    def probabilities(self, points: Array, x: int) -> Array:
        """Find the probability of each value of variable `x` at each point, or NaN at an impossible one."""
        return normalised(self.logs(points, x))

    def threshold_of(self, c: int) -> Threshold | None:
        """Give the threshold that decides `c`, or None if it takes its likeliest value."""
        return None

    def with_threshold(self, given: Any) -> Model:
        """Make the model whose target is decided by a user's (value, probability) pair."""
        if not self.has_probabilities:
            raise AspxError(NO_PROBABILITIES)
        return self._with_threshold(make_threshold(self.schema, self.target, given))

    def _with_threshold(self, threshold: Threshold | None) -> Model:
        """Do the work of `with_threshold`, once that is checked."""
        raise NotImplementedError

    def can_gain_blank(self, o: int) -> bool:
        """Say whether it could decide a blank for an observation that has no missing value."""
        return False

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
        """Make the same decider for a schema with more missing values, each of which it can gain."""
        raise NotImplementedError

    def recoded(self, domains: Sequence[Domain], old_codes: Sequence[Array]) -> Model:
        """Restate a model that has its own cuts over other domains, given the old code of each new value."""
        raise NotImplementedError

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
        outcomes = None if UNOBSERVED in point else self.decider.decide_around(point)
        if outcomes is None:
            batches = changed(point, observations, codes)
            return np.concatenate([self.outcomes(batch) for batch in batches])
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
        return f"the instance is impossible: {self._cause_of_zero(codes, thorough)}"

    def _cause_of_zero(self, codes: Array, thorough: bool) -> str:
        """Say why the decider finds these observations impossible, and what to do about it."""
        return "it is absent from the partial table, or has probability zero; check its values"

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


def warn_of_ignored(
    model: Model, given: Instance | pd.DataFrame, points: Array, targets: Collection[int | None]
) -> None:
    """Warn if the user gave a network's classification, other than a target, a value that is not inferred."""
    schema = model.schema
    names = list(given.keys())
    stated = [c for c in schema.classifications if c not in targets and names.count(schema.names[c]) == 1]
    if not model.has_network or not stated:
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
