"""Reads XGBoost's trees, from the JSON that it dumps.

XGBoost works in 32 bits. A number goes left if it is below the cut, and a category if it is not listed.
"""

from __future__ import annotations

import itertools
import json
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from aspx._arrays import Array
from aspx._classifiers.column_needs import Unsupported, float32_cuts
from aspx._classifiers.trees.dumps import Categories, Dump, Tree, boosted
from aspx._errors import AspxError
from aspx._lazy import pd
from aspx._variables.labels import Label

OBJECTIVES = ("binary:logistic", "multi:softprob", "multi:softmax")
# The greatest score whose sigmoid still rounds to one half.
_HALF = 1.5 * 2.0**-24


def is_xgboost(model: Any) -> bool:
    name = f"{type(model).__module__}.{type(model).__name__}"
    return name in ("xgboost.sklearn.XGBClassifier", "xgboost.sklearn.XGBRFClassifier")


def as_classifier(booster: Any, stops_early: bool = False) -> Any:
    """Wrap a native Booster in an XGBClassifier that predicts as it does.

    A Booster uses all its trees. Only one that `stops_early` leaves out those after its best round.
    """
    import xgboost

    objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
    if objective not in OBJECTIVES:
        raise AspxError(
            f"this XGBoost model has the objective {objective}, so it is no classifier that aspx reads; "
            f"give one with {', '.join(OBJECTIVES[:-1])} or {OBJECTIVES[-1]}"
        )
    if not stops_early:
        booster = booster.copy()
        booster.set_attr(best_iteration=None)
    classifier = xgboost.XGBClassifier(enable_categorical=True)
    classifier.load_model(booster.save_raw())
    return classifier


def read_xgboost(model: Any, sample: Any, sparse: bool) -> Dump:
    """Read the trees. The `sample` has some rows of the data as they reach the model, if there is any data.

    If its input is `sparse`, the zeros are left out of it, and so are missing.
    """
    booster = model.get_booster()
    learner = json.loads(booster.save_raw("json"))["learner"]
    dump = learner["gradient_booster"]
    objective = learner["objective"]["name"]
    if dump["name"] == "gblinear":
        raise Unsupported("XGBoost with gblinear")
    if objective not in OBJECTIVES:
        raise Unsupported(f"XGBoost with the objective {objective}")
    weights = dump.get("weight_drop", itertools.repeat(1))
    dump = dump.get("gbtree", dump)["model"]
    if any(int(tree["tree_param"]["size_leaf_vector"]) > 1 for tree in dump["trees"]):
        raise Unsupported("XGBoost with multi_output_tree")
    if int(learner["learner_model_param"].get("num_target", 1)) > 1:
        raise AspxError("this XGBoost model has several outputs; fit one for the output to explain")
    best_round = booster.attr("best_iteration")
    round_starts = dump["iteration_indptr"]
    count = round_starts[int(best_round) + 1] if best_round else round_starts[-1]
    trees = list(map(_tree, dump["trees"][:count], dump["tree_info"], weights))
    gap = _gap(model, sparse)
    if gap is None and sample is None:  # else the data says which columns have blanks
        trees = _with_learnt_blanks(trees, _usual_direction(model, trees, dump["trees"][0]))
    categories = {}
    for column, kind in enumerate(learner["feature_types"]):
        if kind == "c":
            categories[column] = _categories(dump, column, sample)
    base = np.array(json.loads(learner["learner_model_param"]["base_score"]), np.float32).ravel()
    if objective == "binary:logistic":
        base = -np.log(1 / base - 1)
    else:
        base = np.resize(base, model.n_classes_)
    gaps = {} if gap is None else dict.fromkeys(range(model.n_features_in_), gap)
    return boosted(trees, base, _HALF, categories=categories, gaps=gaps, sets_go_right=True)


def _tree(tree: Any, of: int, weight: float) -> Tree:
    """Read one tree, for the class `of`, with its scores multiplied by the `weight`."""
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    numbers = np.array(tree["split_conditions"], np.float32)  # a node's cut, or a leaf's score
    cuts = float32_cuts(np.nextafter(numbers, np.float32(-np.inf)))
    runs = zip(tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True)
    sets = {at: tree["categories"][start : start + size] for at, start, size in runs}
    column = np.array(tree["split_indices"])
    missing_left = np.array(tree["default_left"], bool)
    learnt = np.zeros(len(left), bool)
    return Tree(left, right, column, cuts, missing_left, learnt, numbers * np.float32(weight), of, sets)


def _gap(model: Any, sparse: bool) -> Sequence[float] | None:
    """Find the numbers that the model takes for a blank, as (low, high], if any."""
    missing = np.float32(math.nan if model.missing is None else model.missing)
    if sparse and missing != 0 and not np.isnan(missing):
        raise Unsupported(f"XGBoost with missing={model.missing} on sparse input")
    if np.isnan(missing):
        return [-math.ulp(0), 0] if sparse else None
    below = np.nextafter(missing, np.float32(-np.inf))
    return list(float32_cuts(np.array([below, missing])).tolist())


def _numeric_splits(tree: Tree) -> Array:
    """Mark the nodes that compare a number with a cut."""
    numeric = tree.left >= 0
    numeric[list(tree.sets)] = False
    return numeric


def _usual_direction(model: Any, trees: list[Tree], first: Any) -> bool:
    """Say whether the model sends a blank left where it has seen none, as the method "exact" does.

    A saved file does not say which method it was. But that one alone stores its leaves' weights before the
    learning rate, and then most splits send a blank left.
    """
    if model.tree_method is not None:
        return bool(model.tree_method == "exact")
    leaves = np.array(first["left_children"]) < 0
    weights, scores = np.array([first["base_weights"], first["split_conditions"]])[:, leaves]
    unscaled = not np.allclose(weights, scores)
    directions = np.concatenate([tree.missing_left[_numeric_splits(tree)] for tree in trees])
    return unscaled and 2 * int(directions.sum()) > len(directions)


def _with_learnt_blanks(trees: list[Tree], usual: bool) -> list[Tree]:
    """Mark as `learnt` each numeric split that does not send a blank the `usual` way."""
    return [tree._replace(learnt=_numeric_splits(tree) & (tree.missing_left != usual)) for tree in trees]


def _categories(dump: Any, column: int, sample: Any) -> Categories:
    """Find a column's categories, from the dump or else from the data.

    The dump cuts short any names that are not ASCII, and before version 3.1 has none. Nor does it say which
    integer codes exist, since a split also lists those that it never saw.
    """
    entries = dump.get("cats", {}).get("enc", [])
    entry = entries[column] if column < len(entries) else {}
    names = _names(entry)
    if names is not None:
        return Categories(names, pandas=True)
    if sample is None:
        raise Unsupported("XGBoost's categories, whose names its dump lacks, without data=")
    given = sample.dtypes.iloc[column] if isinstance(sample, pd.DataFrame) else None
    if not isinstance(given, pd.CategoricalDtype):
        return Categories([], coded=False)
    names = list(given.categories)
    stored = bytes(value % 256 for value in entry.get("values", []))
    if not "".join(map(str, names)).encode().startswith(stored):
        raise AspxError(
            f"column {sample.columns[column]!r} of the data has other categories than the model was fitted "
            "on, or another order; give it the same type as in training"
        )
    return Categories(names, pandas=True, unnamed=True)


def _names(entry: Any) -> list[Label] | None:
    """Read the categories that the dump lists for a column, if it has them whole."""
    values = entry.get("values")
    if not values:
        return None
    if "offsets" not in entry:
        return list(values)
    if min(values) < 0:
        return None
    return [bytes(values[start:end]).decode() for start, end in itertools.pairwise(entry["offsets"])]


def pandas_categories(model: Any, frame: pd.DataFrame) -> dict[Label, list[Label]]:
    """Find the columns of a text file that the model was fitted on as pandas's categories, and those."""
    dump = json.loads(model.get_booster().save_raw("json"))["learner"]["gradient_booster"]
    entries = dump.get("gbtree", dump)["model"].get("cats", {}).get("enc", [])
    categories = {}
    for name, entry in zip(frame, entries, strict=False):
        if entry.get("values"):
            categories[name] = _names(entry) or _names_in_rows(entry, frame[name])
    return categories


def _names_in_rows(entry: Any, column: pd.Series) -> list[Label]:
    """Take the categories from a file's column, since the dump has their number but not their names."""
    names = sorted(column.dropna().unique())
    count = len(entry["offsets"]) - 1
    if len(names) != count:
        raise AspxError(
            f"column {column.name!r} has {len(names)} categories, and the model has {count}. XGBoost does "
            "not save names that are not ASCII; give --data a row with each of the model's, and no other"
        )
    return names
