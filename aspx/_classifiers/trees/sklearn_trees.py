"""Reads the trees of scikit-learn's classifiers, each by the rules of its own `predict`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from aspx._arrays import Array
from aspx._classifiers.column_needs import Unsupported, float32_cuts, is_sklearn
from aspx._classifiers.trees.dumps import Categories, Dump, Tree, boosted
from aspx._classifiers.trees.trees import LEAF

_TREES = ("DecisionTreeClassifier", "ExtraTreeClassifier")
# Gradient boosting gives the second class a score of exactly zero.
_BELOW_ZERO = -1e-300


def read_sklearn_trees(model: Any) -> Dump | None:
    """Read the trees, or give None if it is no tree model of scikit-learn's."""
    if is_sklearn(model, *_TREES):
        return _forest([model])
    if is_sklearn(model, "RandomForestClassifier", "ExtraTreesClassifier"):
        return _forest(model.estimators_)
    if is_sklearn(model, "BaggingClassifier"):
        return _bagging(model)
    if is_sklearn(model, "AdaBoostClassifier"):
        return _adaboost(model)
    if is_sklearn(model, "GradientBoostingClassifier"):
        return _gradient_boosting(model)
    if is_sklearn(model, "HistGradientBoostingClassifier"):
        return _histogram_boosting(model)
    return None


def _tree(tree: Any, scores: Array, of: int | None = None) -> Tree:
    """Read one tree, which compares in 32 bits.

    Where it has seen no missing value, it sends one the way of most rows.
    """
    left, right = tree.children_left, tree.children_right
    rows = tree.n_node_samples
    missing_left = tree.missing_go_to_left.astype(bool)
    cuts = float32_cuts(tree.threshold)
    learnt = (missing_left != (rows[left] > rows[right])) | np.isinf(cuts)
    return Tree(left, right, tree.feature, cuts, missing_left, learnt, scores, of)


def _forest(members: Sequence[Any]) -> Dump:
    """Read a forest, which averages probabilities and does not count votes."""
    trees = [_tree(member.tree_, member.tree_.value[:, 0]) for member in members]
    return Dump(trees, np.zeros(trees[0].scores.shape[1]), "mean", len(trees))


def _bagging(model: Any) -> Dump:
    """Read bagged trees. Each may have been fitted on only some of the columns and some of the classes."""
    _check_members(model)
    trees = []
    for member, columns in zip(model.estimators_, model.estimators_features_, strict=True):
        scores = np.zeros((member.tree_.node_count, model.n_classes_))
        scores[:, member.classes_.astype(int)] = member.tree_.value[:, 0]
        tree = _tree(member.tree_, scores)
        trees.append(tree._replace(column=columns[tree.column.clip(min=0)]))
    return Dump(trees, np.zeros(model.n_classes_), "mean", len(trees))


def _adaboost(model: Any) -> Dump:
    """Read SAMME: a tree gives its weight to the class that it predicts, and takes it from the others."""
    _check_members(model)
    rivals = max(model.n_classes_ - 1, 1)
    trees = []
    for member, weight in zip(model.estimators_, model.estimator_weights_, strict=False):
        predicted = member.classes_[member.tree_.value[:, 0].argmax(axis=1)]
        scores = np.where(predicted[:, None] == model.classes_, weight, -1 / rivals * weight)
        trees.append(_tree(member.tree_, scores))
    total = float(model.estimator_weights_.sum())
    return Dump(trees, np.zeros(model.n_classes_), "softmax", total * rivals, score_divisor=total)


def _check_members(model: Any) -> None:
    """Refuse an ensemble whose members are not trees."""
    member = model.estimators_[0]
    if not is_sklearn(member, *_TREES):
        raise Unsupported(f"{type(model).__name__} of {type(member).__name__}")


def _gradient_boosting(model: Any) -> Dump:
    """Read gradient boosting, in which each tree adds to one class's score."""
    if model.init not in (None, "zero"):
        raise Unsupported(f"gradient boosting that starts from {type(model.init).__name__}")
    trees = []
    for stage in model.estimators_:
        for of, member in enumerate(stage):
            scores = model.learning_rate * member.tree_.value[:, 0, 0]
            trees.append(_tree(member.tree_, scores, of))
    base = model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32))[0]
    return boosted(trees, base, _BELOW_ZERO, divisor=0.5 if model.loss == "exponential" else 1.0)


def _histogram_boosting(model: Any) -> Dump:
    """Read histogram boosting, which compares in 64 bits and numbers its categorical columns first."""
    is_categorical = model.is_categorical_
    if is_categorical is None:
        is_categorical = np.zeros(model.n_features_in_, bool)
    columns = np.argsort(~is_categorical, kind="stable")
    trees = []
    for stage in model._predictors:
        trees += [_histogram_tree(member, columns, of) for of, member in enumerate(stage)]
    categories = {}
    if is_categorical.any():
        known = model._preprocessor.named_transformers_["encoder"].categories_
        for column, values in zip(columns.tolist(), known, strict=False):
            categories[column] = Categories(list(values))
    return boosted(trees, model._baseline_prediction[0], 0.0, categories=categories)


def _histogram_tree(member: Any, columns: Array, of: int) -> Tree:
    """Read one tree, for the class `of`. `columns` maps the tree's numbers for columns to the model's."""
    nodes = member.nodes
    left = np.where(nodes["is_leaf"], LEAF, nodes["left"].astype(int))
    right = np.where(nodes["is_leaf"], LEAF, nodes["right"].astype(int))
    missing_left = nodes["missing_go_to_left"].astype(bool)
    cuts = nodes["num_threshold"]
    learnt = (missing_left != (nodes["count"][left] > nodes["count"][right])) | (cuts == np.inf)
    bitsets = member.raw_left_cat_bitsets.astype("<u4").view(np.uint8)
    sets = {}
    for at in np.flatnonzero(nodes["is_categorical"]).tolist():
        bits = np.unpackbits(bitsets[nodes["bitset_idx"][at]], bitorder="little")
        sets[at] = np.flatnonzero(bits).tolist()
    return Tree(
        left, right, columns[nodes["feature_idx"]], cuts, missing_left, learnt, nodes["value"], of, sets
    )
