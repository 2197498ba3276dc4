"""Reads LightGBM's trees, from the model that it dumps.

LightGBM compares in 64 bits. A missing number is zero to a split that has seen none. A category goes left if
it is listed, so a blank, a negative code and a code that it never saw all go right.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from aspx._arrays import Array
from aspx._classifiers.column_needs import Unsupported, float32_cuts
from aspx._classifiers.trees.dumps import Categories, Dump, Tree, boosted
from aspx._classifiers.trees.trees import LEAF
from aspx._errors import AspxError
from aspx._lazy import pd
from aspx._variables.labels import Label

OBJECTIVES = ("binary", "multiclass")
# It takes any number of up to this size for zero.
_ZERO = float(np.float32(1e-35))
_BELOW_ZERO = math.nextafter(-_ZERO, -math.inf)
# Its dump writes infinity as this.
_INFINITY = 1e300
# The greatest score whose sigmoid still rounds to one half.
_HALF = 1.5 * 2.0**-53


class BoosterClassifier:
    """A native Booster, with the methods of a classifier. Its classes are 0, 1 and so on."""

    def __init__(self, booster: Any) -> None:
        dump = booster.dump_model(num_iteration=1)
        objective = dump.get("objective", "of your own")
        if objective.split()[0] not in OBJECTIVES:
            raise AspxError(
                f"this LightGBM model has the objective {objective}, so it is no classifier that aspx reads; "
                f"give one with {' or '.join(OBJECTIVES)}"
            )
        self.booster_ = booster
        self.classes_ = np.arange(max(dump["num_class"], 2))
        self.feature_names_in_ = booster.feature_name()
        self.n_features_in_ = booster.num_feature()

    def predict_proba(self, inputs: Any) -> Array:
        probabilities = np.asarray(self.booster_.predict(inputs))
        if probabilities.ndim == 1:
            return np.column_stack([1 - probabilities, probabilities])
        return probabilities

    def predict(self, inputs: Any) -> Array:
        return np.asarray(self.predict_proba(inputs).argmax(axis=1))


def is_lightgbm(model: Any) -> bool:
    name = f"{type(model).__module__}.{type(model).__name__}"
    return name == "lightgbm.sklearn.LGBMClassifier" or isinstance(model, BoosterClassifier)


def rounds_to_float32(inputs: Any) -> bool:
    """Say whether LightGBM rounds these inputs to 32 bits, as it does an array of integers."""
    return not isinstance(inputs, pd.DataFrame) and inputs.dtype.kind in "biu"


def read_lightgbm(model: Any, sample: Any) -> Dump:
    """Read the trees. The `sample` has some rows of the data as they reach the model, if there are any."""
    booster = model.booster_
    dump = booster.dump_model()
    objective, *settings = dump.get("objective", "of your own").split()
    if objective not in OBJECTIVES or booster.params.get("linear_tree"):
        raise Unsupported(
            f"LightGBM with linear trees, or with the objective {dump.get('objective', 'of your own')}"
        )
    classes = dump["num_tree_per_iteration"]
    gaps: dict[int, Sequence[float]] = {}
    trees = [_tree(tree["tree_structure"], at % classes, gaps) for at, tree in enumerate(dump["tree_info"])]
    if sample is not None and rounds_to_float32(sample):
        trees = [tree._replace(cut=_rounded(tree.cut)) for tree in trees]
    options = dict(setting.split(":") for setting in settings)
    steepness = float(options.get("sigmoid", 1))
    averaged_rounds = len(trees) // classes if dump["average_output"] else 1
    divisor = averaged_rounds / steepness
    categories = _categories(booster, dump, trees, sample)
    return boosted(
        trees, np.zeros(classes), _HALF * divisor, divisor=divisor, categories=categories, gaps=gaps
    )


def _rounded(cuts: Array) -> Array:
    """Move the cuts to where they lie for integers that are first rounded to 32 bits."""
    return np.where(np.abs(cuts) > 1, float32_cuts(cuts), cuts)


def _tree(root: Any, of: int, gaps: dict[int, Sequence[float]]) -> Tree:
    """Read one tree, and add to the `gaps` each column in which it takes zero for a blank."""
    nodes = [root]
    rows: list[tuple[Any, ...]] = []  # for each node, its entry in each of a `Tree`'s arrays
    sets: dict[int, Sequence[int]] = {}
    for at, node in enumerate(nodes):  # the list grows by each node's children
        if "leaf_value" in node:
            rows.append((LEAF, LEAF, LEAF, 0.0, False, False, node["leaf_value"]))
            continue
        column = node["split_feature"]
        missing_type = node["missing_type"]
        if node["decision_type"] == "==":
            sets[at] = list(map(int, str(node["threshold"]).split("||")))
            cut = math.inf
            missing_left = False
        else:
            cut = _cut(node["threshold"])
            missing_left = cut >= 0 if missing_type == "None" else node["default_left"]
            if missing_type == "Zero":
                gaps[column] = _BELOW_ZERO, _ZERO
        rows.append((len(nodes), len(nodes) + 1, column, cut, missing_left, missing_type == "NaN", 0.0))
        nodes += node["left_child"], node["right_child"]
    arrays = [np.array(entries) for entries in zip(*rows, strict=True)]
    return Tree._make([*arrays, of, sets])


def _cut(threshold: float) -> float:
    """Turn a dumped threshold into a cut, allowing for how LightGBM writes infinity and rounds to zero."""
    if abs(threshold) >= _INFINITY:
        return math.copysign(math.inf, threshold)
    return _BELOW_ZERO if threshold == -_ZERO else threshold


def _declared(booster: Any) -> list[int]:
    """List the columns that the model splits by sets of codes. A reloaded one has them under another key."""
    return list(booster.params.get("categorical_column") or booster.params.get("categorical_feature") or [])


def _categories(booster: Any, dump: Any, trees: list[Tree], sample: Any) -> dict[int, Categories]:
    """Find the categorical columns: those of integer codes, and those of pandas's type.

    The model lists the categories of all the second sort, but not which columns they are of. An ordered one
    is split as a number, so it is not declared, and only the data can say which it is.
    """
    categories = {}
    for column, name in enumerate(dump["feature_names"]):
        codes = dump["feature_infos"].get(name, {}).get("values")
        if codes:
            pooled = any(tree.learnt[tree.column == column].any() for tree in trees)
            known = sorted(code for code in codes if code >= 0)
            categories[column] = Categories(known, coded=False, others=pooled)
    named = dump.get("pandas_categorical") or []
    if sample is None:
        columns = _declared(booster)
    else:
        dtypes = list(sample.dtypes) if isinstance(sample, pd.DataFrame) else []
        columns = [at for at, dtype in enumerate(dtypes) if isinstance(dtype, pd.CategoricalDtype)]
    if sample is None and named and len(named) != len(columns):
        raise Unsupported("which of LightGBM's columns have pandas's categories without data=")
    for column, labels in zip(columns, named, strict=False):
        categories[column] = Categories(labels, pandas=True)
    return categories


def pandas_categories(model: Any, frame: pd.DataFrame) -> dict[Label, list[Label]]:
    """Find the columns of a text file that the model was fitted on as pandas's categories, and those."""
    named = model.booster_.pandas_categorical or []
    declared = [frame.columns[at] for at in _declared(model.booster_)]
    text = [name for name in frame if not pd.api.types.is_numeric_dtype(frame[name])]
    for columns in (text, [name for name in frame if name in text or name in declared]):
        if len(columns) == len(named):
            return dict(zip(columns, named, strict=True))
    return {}
