"""Makes a classifier of any function over finite domains: by its table, or by asking for counterexamples."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cached_property, lru_cache
from typing import Any, TypeAlias

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array, Codes, slices
from aspx._boxes import Box
from aspx._classifiers.classifier import Classifier
from aspx._classifiers.function.function import Function
from aspx._classifiers.table.model import TableModel, table_model
from aspx._clock import tick
from aspx._errors import AspxError, a_type, listing, unknown
from aspx._lazy import pd
from aspx._model.model import Model
from aspx._model.table import MAX_EVALUATIONS, Table, checked_grid
from aspx._tuning import TUNING
from aspx._variables.domain import Domain
from aspx._variables.labels import Label, plain, several
from aspx._variables.schema import Instance, InstanceReader, Pairs, Schema, labelled_frame, number_influences

# How many counterexamples' decisions are remembered, since searches give the same ones again and again.
_REMEMBERED = 1 << 12

Predict: TypeAlias = "Callable[[pd.DataFrame], Any]"
Counterexample: TypeAlias = "Callable[[dict[Any, list[Any]], Any], Instance | None]"


def from_function(
    predict: Predict,
    domains: Mapping[Label, Iterable[Label]],
    target: Label,
    *,
    classifications: Iterable[Label] = (),
    influences: Pairs | None = None,
) -> Classifier:
    """Make a classifier from a function that gives a label for each row of a frame.

    It is called on every assignment to `domains`, in batches. The target's values are those that it
    returns, sorted, unless `domains` lists them too.

    With other `classifications`, it gives a frame with a column for each and for the target, and `domains`
    lists the values of all. It may then be of any width, since it is called only on the rows that are needed.

    >>> import aspx
    >>> clf = aspx.from_function(lambda rows: rows.a + rows.b > 2, {"a": [0, 1, 2], "b": [0, 1]}, "high")
    >>> clf.evaluate({"a": 2, "b": 1})
    {'a': 2, 'b': 1, 'high': True}
    """
    observations = observation_domains(domains, target)
    _check_predict(predict)
    others = [name for name in several(classifications) if name != target]
    if others:
        model = _on_demand_model(predict, domains, [*others, target], None, influences)
        if model.can_tabulate(TUNING.function_batch):
            model = TableModel(model.schema, model.table, model.edges, model.target)
        return Classifier(model)
    points = checked_grid([len(domain) for domain in observations])
    labels = _predict_all(predict, observations, points)
    if target in domains:
        output = Domain(target, domains[target])
    else:
        output = Domain.of_column(target, labels)
    schema = Schema(observations, [output])
    codes = output.codes(labels)
    if (codes == IMPOSSIBLE).any():
        schema.code(schema.width, labels.iloc[codes.argmin()])  # raises, naming the label
    table = Table(schema, points, codes[:, None])
    return Classifier(table_model(table, number_influences(schema, influences)))


def _predict_all(predict: Predict, observations: list[Domain], points: Array) -> pd.Series:
    """Call `predict` on these points in batches, and check that each gets a label."""
    parts = slices(len(points), TUNING.function_batch)
    batches = (labelled_frame(observations, points[part]) for part in parts)
    labels: pd.Series = pd.concat(
        [_labels(predict(batch), len(batch)) for batch in batches], ignore_index=True
    )
    unlabelled = labels.isna().to_numpy()
    if unlabelled.any():
        row = labelled_frame(observations, points[unlabelled][:1]).to_dict("records")[0]
        raise AspxError(f"predict gave no label for {row}; make it return one for every row")
    return labels


def from_oracle(
    predict: Predict, domains: Mapping[Label, Iterable[Label]], target: Label, counterexample: Counterexample
) -> Classifier:
    """Make a classifier of any width, from a function and a search for its counterexamples.

    `predict` is as in `from_function`, and `domains` has the target's values too. In `counterexample(box,
    value)`, the box maps each observation to a list of values. It returns an input in the box whose decision
    is not `value`, which aspx checks; or None, which aspx takes as proof that there is none.

    >>> import aspx
    >>> def counterexample(box, value):
    ...     x = {name: min(values) if value else max(values) for name, values in box.items()}
    ...     return x if (sum(x.values()) > 2) != value else None
    >>> domains = {"a": [0, 1, 2], "b": [0, 1], "high": [False, True]}
    >>> clf = aspx.from_oracle(lambda rows: rows.a + rows.b > 2, domains, "high", counterexample)
    >>> list(aspx.Explainer(clf).prime_implicants({"a": 1, "b": 1}))
    [{'a': 1}]
    """
    observation_domains(domains, target)
    _check_predict(predict)
    if not callable(counterexample):
        raise AspxError(
            f"counterexample must be a function of a box and a value, not {a_type(counterexample)}"
        )
    return Classifier(_on_demand_model(predict, domains, [target], counterexample, None))


def _on_demand_model(
    predict: Predict,
    domains: Mapping[Label, Iterable[Label]],
    outputs: list[Label],
    counterexample: Counterexample | None,
    influences: Pairs | None,
) -> Model:
    """Make a model that calls `predict` only when it needs to. The target is the last of the `outputs`."""
    for name in outputs:
        if name not in domains:
            role = "target" if name == outputs[-1] else "classification"
            raise AspxError(f"domains must list the values of the {role} {name!r} too; add them")
    observations = [Domain(name, labels) for name, labels in domains.items() if name not in outputs]
    classifications = [Domain(name, domains[name]) for name in dict.fromkeys(outputs)]
    schema = Schema(observations, classifications).checked()
    function = _UserFunction(schema, predict, counterexample)
    target = len(schema.names) - 1
    return FunctionModel(schema, function, number_influences(schema, influences), target)


class FunctionModel(Model):
    """A model that calls the user's code whenever it needs a decision."""

    @property
    def description(self) -> str:
        return "a function"

    def saved_parts(self) -> dict[str, Any]:
        raise AspxError(
            "a classifier from a wide function or from_oracle cannot be saved, since it is Python code; keep "
            "the code that makes it, or save aspx.from_table(clf.table(), clf.target) if the table is small"
        )

    def _is_copy_of(self, other: Model) -> bool:
        """Say whether the other calls the same function, with the very same labels."""
        ours, theirs = self.decider, other.decider
        return isinstance(ours, _UserFunction) and isinstance(theirs, _UserFunction) and ours.calls_as(theirs)


class _UserFunction(Function):
    """The user's functions, with their labels translated to codes and all that they return checked."""

    def __init__(self, schema: Schema, predict: Predict, counterexample: Counterexample | None) -> None:
        super().__init__(schema)
        self._predict = predict
        self._counterexample = counterexample
        self._observations = schema.domains[: schema.width]
        self._outputs = schema.domains[schema.width :]

    def only(self, schema: Schema, c: int) -> _UserFunction:
        return _UserFunction(schema, self._predict, self._counterexample)

    def calls_as(self, other: _UserFunction) -> bool:
        # To Python 1 equals True, but a function may tell them apart.
        ours, theirs = ([(x.name, repr(x.labels)) for x in each.schema.domains] for each in (self, other))
        return self._predict == other._predict and ours == theirs

    def decide(self, points: Array) -> Array:
        if not len(points):  # scikit-learn's models, for one, refuse an empty frame
            return np.empty((0, len(self._outputs)), int)
        returned = self._predict(self._frame(points))
        in_columns = self._counterexample is None  # the `predict` of an oracle gives bare labels
        columns = []
        for output in self._outputs:
            if in_columns and not (isinstance(returned, pd.DataFrame) and output.name in returned):
                raise AspxError(f"predict must return a DataFrame with a column for {output.name!r}")
            labels = _labels(returned[output.name] if in_columns else returned, len(points))
            codes = output.codes(labels)
            at = codes.argmin()
            if codes[at] == IMPOSSIBLE:
                raise AspxError(
                    f"predict gave {plain(labels.iloc[at])!r}, which is no value of {output.name!r}; "
                    f"expected one of {listing(output.labels)}. "
                    f"The input was {self.schema.labelled(points[at])}"
                )
            columns.append(codes)
        return np.column_stack(columns)

    def counterexample(self, box: Box, c: int, code: int) -> Codes | None:
        """Find a point in the box with another decision. One from the user's search is checked."""
        if self._counterexample is None:
            return self._scan(box, c, code)
        value = self.schema.label(c, code)
        found = self._counterexample(self._labelled_box(box), value)
        if found is None:
            return None
        point = self._point(found)
        self._check_inside(point, box)
        if self._decision(point) == code:
            raise AspxError(
                f"the counterexample does not flip the decision: predict gives it {value!r} too; return an "
                f"input with another decision, or None. The input was {self.schema.labelled(point)}"
            )
        return point

    def _labelled_box(self, box: Box) -> dict[Label, list[Label]]:
        """Map each observation's name to the labels that the box allows."""
        flags = iter(self.space.flags(box).tolist())  # one for each label of each observation, in order
        return {
            domain.name: [label for label in domain.labels if next(flags)] for domain in self._observations
        }

    def _check_inside(self, point: Codes, box: Box) -> None:
        """Refuse a counterexample that is outside the box, and name the first observation at fault."""
        outside = self.space.value_indices(self.space.box_of(point) & ~box).tolist()
        if not outside:
            return
        observation = self.space.owners[outside[0]]
        name = self.schema.names[observation]
        labels = self.schema.domains[observation].labels
        allowed = [labels[code] for code in self.space.allowed(box, observation)]
        raise AspxError(
            f"the counterexample is outside its box: {name!r} is {labels[point[observation]]!r}, and the "
            f"box allows only {listing(allowed)}; choose each value from the box"
        )

    def _scan(self, box: Box, c: int, code: int) -> Codes | None:
        """Find a counterexample by trying each point of the box, in batches that double in size."""
        observations = self.schema.observations
        allowed = [self.space.allowed(box, observation) for observation in observations]
        points = itertools.product(*allowed)
        tried = 0
        while batch := list(itertools.islice(points, min(tried + 1, TUNING.function_batch))):
            tick()
            flips = self.margins(np.array(batch), c, code) >= 0
            if flips.any():
                return tuple(map(int, batch[flips.argmax()]))
            tried += len(batch)
            if tried > TUNING.function_batch and self.space.volume(box, observations) > MAX_EVALUATIONS:
                raise AspxError(
                    f"this needs a proof about over {MAX_EVALUATIONS:,} inputs of a function; ask for "
                    "counterfactual(x, within=k), or give from_oracle a search for counterexamples"
                )
        return None

    def _point(self, found: Any) -> Codes:
        """Turn what the user's search returned into codes, if it is an input."""
        if not isinstance(found, Mapping | pd.Series):
            raise AspxError(
                "counterexample must return a mapping from observations to values, or None, "
                f"not {a_type(found)}"
            )
        try:
            for name in dict(found):
                if name not in self.schema.index:
                    raise unknown("observation", name, self.schema.names[:-1])
            return InstanceReader(self.schema, False, ()).point(found)
        except AspxError as error:
            raise AspxError(f"the counterexample is not an input: {error}") from None

    @cached_property
    def _frame(self) -> Callable[[Array], pd.DataFrame]:
        """A function from points to a frame of their labels.

        It gives what `labelled_frame` does, which takes far longer than most predictions.
        """
        columns = [domain.column(np.arange(len(domain))) for domain in self._observations]
        names = self.schema.names[: self.schema.width]
        one_type = len({column.dtype for column in columns}) == 1
        if one_type and columns[0].dtype.kind in "biuf":  # then one look-up serves all the columns
            labels = np.concatenate(columns)
            starts = np.array(self.space.starts)
            index = pd.Index(names)
            return lambda points: pd.DataFrame(labels[starts + points], columns=index, copy=False)

        def take(column: pd.Series, codes: Array) -> Any:
            cells = column.array.take(codes)  # pandas would infer another type for bare objects
            return pd.Series(cells, dtype=object) if column.dtype == object else cells

        def frame(points: Array) -> pd.DataFrame:
            cells = map(take, columns, points.T)
            return pd.DataFrame(dict(zip(names, cells, strict=True)))

        return frame

    @cached_property
    def _decision(self) -> Callable[[Codes], int]:
        """A function from one point to the code of its decision, which caches its latest results."""

        @lru_cache(_REMEMBERED)
        def decision(point: Codes) -> int:
            return int(self.decide(np.array([point]))[0, 0])

        return decision


def _check_predict(predict: Any) -> None:
    if not callable(predict):
        raise AspxError(f"predict must be a function from a DataFrame to labels, not {a_type(predict)}")


def observation_domains(domains: Mapping[Label, Iterable[Label]], target: Label) -> list[Domain]:
    """Check the user's `domains`, and make a domain of each entry but the target's."""
    if not isinstance(target, Hashable):
        raise AspxError(f"the target must be one name, not {a_type(target)}")
    if not isinstance(domains, Mapping) or not domains.keys() - {target}:
        raise AspxError(f"domains must map each observation to a list of its values, not {domains!r}")
    return [Domain(name, labels) for name, labels in domains.items() if name != target]


def _labels(returned: Any, rows: int) -> pd.Series:
    """Turn what `predict` returned into a Series with one label for each row, in the rows' order."""
    if isinstance(returned, pd.DataFrame | np.ndarray) and returned.shape == (rows, 1):
        returned = pd.DataFrame(returned).iloc[:, 0]
    one_each = isinstance(returned, Iterable) and getattr(returned, "ndim", 1) == 1
    labels = pd.Series(returned) if one_each and not isinstance(returned, str | set) else None
    if labels is None or len(labels) != rows:
        raise AspxError(f"predict must return one label for each of the {rows:,} rows that it is given")
    # A Series that comes back sorted or grouped still says which row each label is for.
    if labels.index.sort_values().equals(pd.RangeIndex(rows)):
        return labels.sort_index()
    return labels
