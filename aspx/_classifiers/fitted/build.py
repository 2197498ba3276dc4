"""Makes a classifier of a fitted scikit-learn, XGBoost or LightGBM model.

The model is taken apart (`estimators`), and what its last part needs of each column is traced back to the
user's features (`pipelines`), which become observations (`features`). Its trees or its terms are then
restated over their codes, and checked against its own predictions (`agreement`).
Any other model is tabulated.
"""

from __future__ import annotations

import contextlib
import functools
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array, slices
from aspx._classifiers.classifier import Classifier
from aspx._classifiers.column_needs import Need, Unsupported, is_sklearn
from aspx._classifiers.fitted import agreement
from aspx._classifiers.fitted.estimators import Estimator
from aspx._classifiers.fitted.features import Features
from aspx._classifiers.fitted.pipelines import ROUNDING_32, gives_sparse, traced, transformed
from aspx._classifiers.fitted.sample_rows import RejectedRows, SampleRows, names_of
from aspx._classifiers.naive_bayes import build as additive
from aspx._classifiers.naive_bayes.model import LogisticModel, NaiveBayesModel
from aspx._classifiers.network.weights import needs_weights
from aspx._classifiers.table.model import table_model
from aspx._classifiers.trees.dumps import Categories, Dump
from aspx._classifiers.trees.ensemble import Ensemble
from aspx._classifiers.trees.lightgbm_trees import is_lightgbm, read_lightgbm, rounds_to_float32
from aspx._classifiers.trees.model import EnsembleModel
from aspx._classifiers.trees.sklearn_trees import read_sklearn_trees
from aspx._classifiers.trees.xgboost_trees import is_xgboost, read_xgboost
from aspx._errors import AspxError
from aspx._lazy import pd
from aspx._model.model import Model
from aspx._model.table import Table
from aspx._variables.bins import NumberType, split_bins
from aspx._variables.domain import Domain
from aspx._variables.input_types import EXACT_IN_32_BITS, FORMS, InputTypes
from aspx._variables.labels import Label
from aspx._variables.schema import Schema, number_influences

_CODES_AT_ONCE = 4096


def from_sklearn(
    estimator: Any,
    domains: Mapping[Label, Iterable[Label]] | None = None,
    target: Label = "class",
    *,
    data: Any = None,
    one_hot: Mapping[Label, Iterable[Label]] | None = None,
) -> Classifier:
    """Make a classifier that predicts as a fitted scikit-learn, XGBoost or LightGBM model does.

    The model may be a native Booster, or be in a Pipeline, a search, a calibrator or a threshold's wrapper.
    Tree ensembles, naive Bayes and logistic regression are explained at any width, and others by their table.

    `data` has rows like those that it was fitted on. They show each column's type, and which columns hold
    flags or whole numbers, and aspx checks its decisions against the model's on them.

    `domains` lists the values of a feature. That is needed only if no tree, encoder or bins make them
    finitely many. `one_hot` makes one observation of some dummy columns. `target` names the decision.

    >>> import aspx, pandas as pd
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> rows = pd.DataFrame({"age": [20, 50]})
    >>> model = DecisionTreeClassifier().fit(rows, ["young", "old"])
    >>> aspx.from_sklearn(model, data=rows).evaluate({"age": 41})
    {'age': '>=36', 'class': 'old'}
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X (has|does not have valid) feature names")
        return Classifier(_Reader(estimator, domains, target, one_hot, data).model())


@dataclass(frozen=True)
class Source:
    """The arguments of a call to `from_sklearn` without data, by which an audit reads the model again.

    A pickle leaves them out, as a saved file does.
    """

    estimator: Any
    domains: Mapping[Label, Iterable[Label]]
    target: Label
    one_hot: Mapping[Label, Iterable[Label]]

    def read(self, data: Any, columns: Sequence[Label]) -> Classifier:
        """Read the model with this data, whose `columns` keep the names that they had without it."""
        if isinstance(data, pd.DataFrame):
            if not set(columns) <= set(data) or data.columns.has_duplicates:
                raise RejectedRows("the data lacks some of the model's columns")
            data = data[list(columns)]
        domains = self.domains or None
        return from_sklearn(self.estimator, domains, self.target, data=data, one_hot=self.one_hot)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()


class _Reader:
    """The reading of one model.

    `dump` has its trees, if it has any that can be read. With data, `head` is its first rows, `sample` is
    those as they reach the last model, and `predicted` is the model's decision on every row.
    """

    def __init__(self, model: Any, domains: Any, target: Label, one_hot: Any, data: Any) -> None:
        self.estimator = estimator = Estimator.of(model)
        self.given = [name for name in domains if name != target] if isinstance(domains, Mapping) else []
        self.data = self.head = self.predicted = self.sample = None
        if data is not None:
            self.data = SampleRows.of(data, estimator.first, target, self.given)
            self.predicted = agreement.predictions(estimator, self.data)
            self.head = self.data.head
            self.sample = transformed(estimator.steps, self.head)
        self.dump = self._trees()
        if self.dump is None:
            needs = additive.column_needs(estimator.last)
        else:
            takes_blanks = not is_sklearn(estimator.last, "GradientBoostingClassifier")
            needs = defaultdict(Need, self.dump.needs(takes_blanks))
        self.column_needs = dict(needs)
        needs = traced(estimator.steps, needs, estimator.unread, self.head)
        self.features = Features(
            estimator.first, needs, self.data, domains, one_hot, target, estimator.unread
        )
        self.schema = Schema(self.features.observations, [Domain(target, estimator.classes)])

    def _trees(self) -> Dump | None:
        """Read the last model's trees, if any. One that is neither trees nor a sum is noted as unread."""
        estimator = self.estimator
        last = estimator.last
        if estimator.unread:
            return None
        try:
            if is_xgboost(last):
                sparse = gives_sparse(estimator.steps) if self.data is None else hasattr(self.sample, "tocoo")
                return read_xgboost(last, self.sample, sparse)
            dump = read_lightgbm(last, self.sample) if is_lightgbm(last) else read_sklearn_trees(last)
            if dump is None and not additive.is_additive(last, estimator.calibration):
                name = type(last).__name__
                if estimator.calibration is not None:
                    name = f"{estimator.calibration.method}-calibrated {name}"
                raise Unsupported(name)
        except Unsupported as part:
            estimator.unread.append(str(part))
            return None
        return dump

    def model(self) -> Model:
        """Build the model, as a table, a sum or an ensemble, and check it on any data."""
        layout = self.features.layout._replace(types=self._input_types())
        if self.estimator.unread:
            model = self._tabulated()
        elif self.dump is None:
            model = self._additive()
        else:
            model = self._ensemble(self.dump)
        if not model.has_own_cuts:
            layout = layout._replace(blanks=())
        model = replace(model, layout=layout, notes=self.features.notes)
        if self.data is not None and self.predicted is not None:
            agreement.check_rows(model, self.data, self.predicted)
            return model
        return model if self.estimator.unread else replace(model, source=self._source())

    def _source(self) -> Source:
        """Record the arguments by which the model can be read again, with data."""
        domains = {x.name: x.labels for x in self.features.observations if x.name in self.given}
        return Source(self.estimator.snapshot(), domains, self.schema.names[-1], self.features.layout.one_hot)

    def _tabulated(self) -> Model:
        """Make a model of the estimator's own decisions on every input."""
        return table_model(Table.of(self.schema, self._predict))

    def _predict(self, points: Array) -> Array:
        """Ask the estimator for its decisions at these points, as a column of codes."""
        labels = np.ravel(self.features.call(self.estimator.whole.predict, points))
        codes = self.schema.domains[-1].codes(labels)
        if codes.min() == IMPOSSIBLE:
            self.schema.code(self.schema.width, labels[codes.argmin()])  # raises, naming the label
        return codes[:, None]

    def _ensemble(self, dump: Dump) -> Model:
        """Restate the trees over the observations' codes, and check them against the estimator."""
        schema = self.schema
        calibration = self.estimator.calibration
        threshold = self.estimator.threshold(dump.score_divisor / dump.divisor, bits=8 * dump.base.itemsize)
        if calibration is not None and not calibration.of_probability:
            dump = dump.with_single_score()
        absent = np.nan if dump.gaps else 0
        columns = self._columns(dump.categories, absent, upper=True)
        if self.estimator.steps:
            self._check_ranges(columns, self._columns(dump.categories, absent, upper=False))
        trees = replace(dump.over_codes(columns), calibration=calibration)
        ensemble = Ensemble(schema, trees, threshold)
        model = EnsembleModel(schema, ensemble, number_influences(schema, None), schema.width)
        agreement.check_beside_cuts(model, self.estimator, self.features, decisions=True)
        return model

    def _check_ranges(
        self, uppers: Mapping[int, tuple[int, Array]], lowers: Mapping[int, tuple[int, Array]]
    ) -> None:
        """Check that the steps send both ends of each range to the same side of every cut."""
        for column, (_, upper) in uppers.items():
            cuts = self.column_needs[column].cuts
            _, lower = lowers[column]
            if cuts is not None and (np.searchsorted(cuts, upper) != np.searchsorted(cuts, lower)).any():
                raise agreement.misread(self.estimator.last)

    def _additive(self) -> Model:
        """Read a sum. A narrow one is decided by the table that the estimator itself gives."""
        schema = self.schema
        estimator = self.estimator
        wide = needs_weights(schema)
        threshold = estimator.threshold(score_scale=1.0, bits=64)
        by_table = not wide and threshold is None
        posteriors = None
        try:
            self.features.call(estimator.whole.predict, np.zeros((1, schema.width), int))
            columns = self._columns({}, 0, upper=True)
            posteriors = additive.read_additive(estimator.last, estimator.calibration, schema, columns)
        except AspxError:
            if not by_table:  # a table does without the terms
                raise
        if posteriors is None:
            return self._tabulated()
        posteriors = replace(posteriors, threshold=threshold)
        edges = number_influences(schema, None)
        model: NaiveBayesModel | LogisticModel
        if additive.is_naive_bayes(estimator.last):
            model = NaiveBayesModel(schema, posteriors, edges, schema.width, posteriors)
        else:
            model = LogisticModel(schema, posteriors, edges, schema.width, posteriors)
            agreement.check_beside_cuts(model, estimator, self.features, decisions=False)
        if by_table:
            return replace(model, decider=self._tabulated().decider)
        return model.deciding_by(posteriors)

    def _columns(
        self, categories: Mapping[int, Categories], absent: float, upper: bool
    ) -> dict[int, tuple[int, Array]]:
        """Find the observation of each of the last model's columns, and its number at each of its codes.

        Each depends on one observation alone, so all can run through their codes at once. A number that a
        sparse matrix leaves out is `absent`.
        """
        features = self.features
        transform = functools.partial(transformed, self.estimator.steps)
        sizes = np.array(self.schema.sizes[:-1])
        owners = {column: o for o, need in enumerate(features.needs.values()) for column in need.columns}
        found: dict[int, list[Array]] = {column: [] for column in owners}
        for part in slices(sizes.max(), _CODES_AT_ONCE):
            codes = np.arange(sizes.max())[part]
            seen = features.call(transform, np.minimum(codes[:, None], sizes - 1), upper)
            if hasattr(seen, "tocoo"):
                stored = seen.tocoo()
                seen = np.full(seen.shape, absent, float)
                seen[stored.row, stored.col] = stored.data
            for column, o in owners.items():
                cells = _column_of(seen, column)[codes < sizes[o]]
                if column in categories:
                    cells = categories[column].codes(cells)
                found[column].append(cells if cells.dtype.kind == "f" else cells.astype(float))
        for column, o in owners.items():
            if self.schema.names[o] in features.layout.blanks:
                found[column].append(np.array([np.nan]))
        return {column: (o, np.concatenate(found[column])) for column, o in owners.items()}

    def _input_types(self) -> InputTypes:
        """Note each way in which an input's types could change the model's decision."""
        features = self.features
        estimator = self.estimator
        needs = features.needs
        first = estimator.first
        slack: dict[Label, float] = {}
        for domain in features.observations:
            reach = max(needs[domain.name].slack, _width_of_dropped_ranges(domain, needs[domain.name]))
            if reach and len(domain) > 1:
                slack |= dict.fromkeys(features.layout.one_hot.get(domain.name, [domain.name]), reach)
        open_ended = {}
        for domain in features.observations:
            is_column = domain.name in features.layout.columns
            if needs[domain.name].open_ended and is_column and not domain.has_other:
                open_ended[domain.name] = self._own_blank(domain)
        has_names = bool(names_of(first)) and not is_lightgbm(first)
        return features.types._replace(
            form=features.form,
            any_sparsity=not is_xgboost(estimator.last) and not estimator.unread,
            slack=slack,
            doubtful_blanks=tuple(name for name, need in needs.items() if need.doubtful_blank),
            rounds_integers=self._forms_with_rounded_integers(),
            open_ended=open_ended,
            categorical=self._categorical_columns(),
            unnamed=tuple(name for name, need in needs.items() if need.unnamed),
            by_position=not has_names and (features.form == "frame" or is_lightgbm(first)),
        )

    def _own_blank(self, domain: Domain) -> str:
        """Say which of None and NaN an encoder takes for its blank, where the other is a new category."""
        need = self.features.needs[domain.name]
        is_text = any(isinstance(label, str) for label in domain.labels)
        if None not in domain.labels or need.pandas or not is_text or not self.estimator.steps:
            return "any"
        return "None" if need.blank is None else "NaN"

    def _first_input(self) -> Any:
        return self.features.inputs(np.zeros((1, self.schema.width), int))

    def _categorical_columns(self) -> tuple[Label, ...] | None:
        """Name the columns of pandas's categories, if the last model would read such by their codes."""
        last = self.estimator.last
        if self.dump is None or not (is_lightgbm(last) or is_xgboost(last)):
            return None
        names = tuple(name for name, need in self.features.needs.items() if need.pandas)
        bare_lightgbm = not self.estimator.steps and is_lightgbm(last)
        return names if names or bare_lightgbm else None

    def _forms_with_rounded_integers(self) -> tuple[str, ...]:
        """Name the forms in which large integers would reach LightGBM as an array, which it rounds."""
        cuts = [x.bins.cuts for x in self.features.observations if x.bins is not None and x.bins.cuts]
        large = any(max(-each[0], each[-1]) >= EXACT_IN_32_BITS for each in cuts)
        if not large or not is_lightgbm(self.estimator.last):
            return ()
        if not self.estimator.steps:
            return "array", "sparse"
        inputs = self._first_input()
        with contextlib.suppress(ValueError, TypeError):
            if isinstance(inputs, pd.DataFrame):
                inputs = inputs.astype(dict.fromkeys(inputs.select_dtypes("number"), int))
            else:
                inputs = inputs.astype(int)
            if rounds_to_float32(transformed(self.estimator.steps, inputs)):
                return FORMS
        return ()


def _column_of(matrix: Any, column: int) -> Array:
    """Take one column of an array or a frame. In one of pandas's own types, each blank becomes NaN."""
    if not isinstance(matrix, pd.DataFrame):
        return np.asarray(matrix[:, column])
    cells = matrix.iloc[:, column]
    if isinstance(cells.dtype, np.dtype):
        return np.asarray(cells)
    return np.asarray(cells.astype(object).where(cells.notna(), np.nan))


def _width_of_dropped_ranges(domain: Domain, need: Need) -> float:
    """Bound the width of any range that was dropped because it holds no float of the data's type."""
    bins = domain.bins
    if bins is None or bins.numbers.bits == 64 or need.cuts is None or not len(need.cuts):
        return 0.0
    every = split_bins(need.cuts.tolist(), NumberType(bins.numbers.whole), bins.limits)
    return 0.0 if every.cuts == bins.cuts else ROUNDING_32 * float(np.abs(need.cuts).max())
