"""Traces what a model needs to know of its columns back through a pipeline, to the user's own features.

A tree that tests a scaled column against 0.5 needs to know only on which side of 0.5 it lies. Before the
scaler, that is the side of another cut. Each step that is understood turns the needs of its output into those
of its input in this way, from the last step to the first.
"""

import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from aspx._arrays import Array
from aspx._classifiers.column_needs import (
    Need,
    Needs,
    any_number,
    float32_cuts,
    is_sklearn,
    merged,
)
from aspx._lazy import pd
from aspx._variables.labels import Label, number, plain

_SCALERS = ("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler")
_ENCODERS = ("OrdinalEncoder", "OneHotEncoder", "TargetEncoder")
# No library takes a number that is larger.
LARGEST = 3e38
# The most that a few operations in 32 bits can move a number, as a share of the largest that they meet.
ROUNDING_32 = 4 * float(np.finfo(np.float32).eps)


def steps_of(estimator: Any) -> list[Any]:
    """List an estimator's steps, without the pipelines and the searches around them."""
    if is_sklearn(estimator, "Pipeline"):
        steps = []
        for _, step in estimator.steps:
            if step not in (None, "passthrough"):
                steps += steps_of(step)
        return steps
    if is_sklearn(estimator, "FrozenEstimator"):
        return steps_of(estimator.estimator)
    is_search = type(estimator).__module__.startswith("sklearn.") and hasattr(estimator, "best_estimator_")
    if is_search:
        return steps_of(estimator.best_estimator_)
    return [estimator]


def transformed(steps: Sequence[Any], inputs: Any) -> Any:
    """Pass the inputs through these steps. A word for a step, such as "passthrough", changes nothing."""
    for step in steps:
        if not isinstance(step, str):
            inputs = step.transform(inputs)
    return inputs


def traced(steps: Sequence[Any], needs: Needs, unread: list[str], sample: Any = None) -> Needs:
    """Find the needs of these steps' input from those of their output.

    A step that is not understood is named in `unread`, and every number of its input may then matter.

    A `sample` of the input shows in which type each step works. Without one, each works in 64 bits.
    """
    samples = [sample]
    for step in steps:
        samples.append(None if sample is None else transformed([step], samples[-1]))
    for at, step in reversed(list(enumerate(steps))):
        if is_sklearn(step, "ColumnTransformer") and not step.transformer_weights:
            needs = _by_part(step, needs, unread, samples[at])
        elif is_sklearn(step, *_SCALERS):
            needs = _unscaled(step, needs, samples[at + 1])
        elif is_sklearn(step, "Binarizer"):
            needs = _binarized(step, needs, samples[at + 1])
        elif is_sklearn(step, *_ENCODERS, "KBinsDiscretizer"):
            needs = _discrete(step, needs)
        elif is_sklearn(step, "SimpleImputer"):
            needs = _imputed(step, needs)
        elif type(step).__module__.startswith("sklearn.feature_selection"):
            kept = step.get_support(indices=True).tolist()
            needs = defaultdict(Need, {column: needs[output] for output, column in enumerate(kept)})
        elif not _changes_nothing(step):
            unread.append(f"the step {type(step).__name__}")
            needs = any_number()
    return needs


def _changes_nothing(step: Any) -> bool:
    return isinstance(step, str) or (is_sklearn(step, "FunctionTransformer") and step.func is None)


def gives_sparse(steps: Sequence[Any]) -> bool:
    """Say whether these steps turn dense input into a sparse matrix."""
    for step in reversed(steps):
        if is_sklearn(step, "ColumnTransformer", "OneHotEncoder", "KBinsDiscretizer"):
            flags = (getattr(step, name, False) for name in ("sparse_output_", "sparse_output"))
            return any(flags) or getattr(step, "encode", None) == "onehot"
    return False


def _by_part(step: Any, needs: Needs, unread: list[str], sample: Any) -> Needs:
    """Trace each part of a ColumnTransformer, and merge the uses of each input column."""
    from sklearn.utils import _safe_indexing

    uses = defaultdict[int, list[Need]](list)
    positions = pd.Series(range(step.n_features_in_), getattr(step, "feature_names_in_", None))
    for name, part, columns in step.transformers_:
        output = step.output_indices_[name]
        if output.start == output.stop:
            continue
        selected = _selected_positions(positions, columns)
        outputs = defaultdict(Need, enumerate(needs[at] for at in range(output.start, output.stop)))
        part_sample = None if sample is None else _safe_indexing(sample, columns, axis=1)
        inputs = traced(steps_of(part), outputs, unread, part_sample)
        for at, column in enumerate(selected):
            uses[column].append(inputs[at])
    return defaultdict(Need, {column: merged(each) for column, each in uses.items()})


def _selected_positions(positions: Any, columns: Any) -> list[int]:
    """List the input columns that a part selects. `positions` is a Series of them all, by their names."""
    if isinstance(columns, slice):
        by_name = isinstance(columns.start, str) or isinstance(columns.stop, str)
    else:
        columns = np.atleast_1d(columns)
        by_name = any(isinstance(key, str) for key in columns)
    selected = positions.loc[columns] if by_name else positions.iloc[columns]
    return list(selected)


def _discrete(step: Any, needs: Needs) -> Needs:
    """Trace an encoder or bins. Nothing that follows can tell apart what this step does not."""
    found = defaultdict[int, Need](Need)
    first_output = 0
    for at in range(step.n_features_in_):
        if is_sklearn(step, *_ENCODERS):
            values = list(step.categories_[at])
            blank = None if any(value is None for value in values) else math.nan
            open_ended = getattr(step, "handle_unknown", None) != "error"
            need = Need(values=values, takes_blanks=False, blank=blank, open_ended=open_ended)
            width = _encoded_width(step, at)
        else:  # an edge belongs to the bin above it
            cuts = np.nextafter(step.bin_edges_[at][1:-1].astype(float), -np.inf)
            need = Need(cuts=float32_cuts(cuts) if step.dtype == np.float32 else cuts, takes_blanks=False)
            width = 1 if step.encode == "ordinal" else step.n_bins_[at]
        outputs = [needs[output] for output in range(first_output, first_output + width)]
        found[at] = need._replace(columns=merged(outputs).columns)
        first_output += width
    return found


def _binarized(step: Any, needs: Needs, output: Any) -> Needs:
    """Trace a Binarizer, which rounds its threshold to the type of its input."""
    threshold = float(step.threshold)
    cuts = _inverse(step, np.zeros((1, step.n_features_in_)), output)
    slack = 0.0 if float(np.float32(threshold)) == threshold else ROUNDING_32 * abs(threshold)
    found = defaultdict[int, Need](Need)
    for at in range(step.n_features_in_):
        found[at] = Need(needs[at].columns, cuts[:, at], takes_blanks=False, slack=slack)
    return found


def _encoded_width(step: Any, at: int) -> int:
    """Count the columns that an encoder makes of this one."""
    if not is_sklearn(step, "OneHotEncoder"):
        return len(step.classes_) if getattr(step, "target_type_", None) == "multiclass" else 1
    width = len(step.categories_[at])
    infrequent = getattr(step, "infrequent_categories_", None)
    if infrequent is not None and infrequent[at] is not None:
        width -= len(infrequent[at]) - 1  # they share one column
    if step.drop_idx_ is not None and step.drop_idx_[at] is not None:
        width -= 1
    return width


def _imputed(step: Any, needs: Needs) -> Needs:
    """Trace a SimpleImputer, which drops the columns that were empty and may add one to mark each blank."""
    # An empty column's fill is NaN, which is unequal to itself.
    kept = [at for at, fill in enumerate(step.statistics_) if step.keep_empty_features or fill == fill]
    found = defaultdict(Need, {column: needs[at] for at, column in enumerate(kept)})
    if step.add_indicator:
        for at, column in enumerate(step.indicator_.features_, start=len(kept)):
            found[column] = merged([found[column], Need(needs[at].columns)])
    for column, need in found.items():
        found[column] = _with_imputed_blank(step, need, plain(step.statistics_[column]))
    return found


def _with_imputed_blank(step: Any, need: Need, fill: Label) -> Need:
    """Add to a column's need what the imputer takes for a blank, and replaces by `fill`.

    If it marks blanks by a value such as -1, that value must be told apart from all others.
    """
    marker = plain(step.missing_values)
    if need.values is not None and step.strategy == "constant" and isinstance(fill, str):
        if fill not in need.values and not need.open_ended:  # the encoder after it would refuse the word
            return need
        if step.fill_value is None:  # its own word for a blank is no input
            need = need._replace(values=[value for value in need.values if value != fill])
        need = need._replace(fill=fill)
    doubtful = need.values is None and need.cuts is not None and _rounding_matters(need, fill)
    if marker is None:
        blank = None if step.missing_values is None else math.nan
        return need._replace(takes_blanks=True, expects_blanks=True, blank=blank, doubtful_blank=doubtful)
    if need.values is not None:
        return need._replace(values=[*need.values, marker])
    if need.cuts is None or number(marker) is None:
        return need
    cuts = np.union1d(need.cuts, [math.nextafter(marker, -math.inf), marker])
    exact = float(np.float32(marker)) == marker and not doubtful
    slack = need.slack if exact else max(need.slack, ROUNDING_32 * max(abs(marker), 1))
    return need._replace(cuts=cuts, slack=slack)


def _rounding_matters(need: Need, fill: Label) -> bool:
    """Say whether an imputed value may lie on another side of a cut in 32 bits than in 64."""
    if need.cuts is None or number(fill) is None:
        return False
    low, high = sorted([float(fill), float(np.float32(fill))])
    lowest_bin = np.searchsorted(need.cuts, low - need.slack)
    highest_bin = np.searchsorted(need.cuts, high + need.slack)
    return bool(lowest_bin != highest_bin)


def _unscaled(step: Any, needs: Needs, output: Any) -> Needs:
    """Trace a scaler. It is asked itself where each cut lies, so that its rounding is the real one."""
    outputs = [needs[at] for at in range(step.n_features_in_)]
    cuts = [np.empty(0) if need.cuts is None else need.cuts for need in outputs]
    # Each column's cuts, padded with zeros to one length, so that all are inverted at once.
    goals = np.zeros((max(map(len, cuts)) or 1, len(cuts)))
    for column, listed in zip(goals.T, cuts, strict=True):
        column[: len(listed)] = listed
    found = _inverse(step, goals, output)
    # The inputs that become 0 and 1 show each column's shift and scale.
    zero_and_one = np.array([[0.0], [1.0]]).repeat(len(cuts), axis=1)
    origins, ones = np.asarray(step.inverse_transform(zero_and_one))
    for at, need in enumerate(outputs):
        inputs = np.unique(found[: len(cuts[at]), at])
        inputs = inputs[abs(inputs) < LARGEST]
        largest = np.abs(inputs).max(initial=0) + abs(origins[at])
        scale = abs(ones[at] - origins[at])
        slack = need.slack * scale + ROUNDING_32 * largest
        continuous = need.cuts is None or need.values is not None
        outputs[at] = need._replace(
            cuts=None if continuous else inputs,
            values=None,
            open_ended=False,
            slack=float(slack) if len(inputs) else 0.0,
        )
    return defaultdict(Need, enumerate(outputs))


def _inverse(step: Any, goals: Array, output: Any) -> Array:
    """Find, for each goal, the greatest number that a rising step turns into no more than that.

    The step works in the type of its sample `output`, and on a sparse matrix if that is one.
    """
    from scipy.sparse import csr_matrix

    sparse = hasattr(output, "tocoo")
    dtype: np.dtype[Any] = np.dtype(float)
    if output is not None:
        dtype = output.dtype if sparse else np.asarray(output).dtype
    dtype = dtype if dtype.kind == "f" else np.dtype(float)
    largest = float(np.finfo(dtype).max)

    def at_most_goal(numbers: Array) -> Array:
        inputs = numbers.clip(-largest, largest).astype(dtype)
        outputs = step.transform(csr_matrix(inputs)).toarray() if sparse else step.transform(inputs)
        return np.asarray(np.asarray(outputs) <= goals)

    with warnings.catch_warnings(action="ignore"):  # of the columns' names, and of overflow
        return _greatest(at_most_goal, goals.shape)


def _greatest(holds: Callable[[Array], Array], shape: tuple[int, ...]) -> Array:
    """Find, for each cell, the greatest number of which `holds` is true, by bisection on all the floats.

    The bits of a positive float, read as an integer, are its rank among them. A negative one has minus that.
    """

    def numbers(ranks: Array) -> Array:
        return np.asarray(np.copysign(np.abs(ranks).view(float), ranks))

    high = np.full(shape, np.array(LARGEST).view(np.int64) + 1)
    low = -high
    while (high > low + 1).any():
        middle = (low >> 1) + (high >> 1) + (low & high & 1)  # their mean, which cannot overflow
        passed = holds(numbers(middle))
        low = np.where(passed, middle, low)
        high = np.where(passed, high, middle)
    return numbers(low)
