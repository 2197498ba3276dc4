"""Trees to and from their part of a saved classifier."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from aspx._classifiers.saved_parts import (
    require,
)
from aspx._classifiers.trees.trees import LEAF, LINKS, Trees, preorder
from aspx._model.calibration import METHODS, Calibration
from aspx._variables.schema import Schema


def write_trees(trees: Trees) -> dict[str, Any]:
    """Write the nodes in preorder: a column, a limit and a right child for each inner one, or else scores."""
    inner = trees.column != LEAF
    # A node's left child comes next, and its right child where that one's subtree ends.
    right = np.roll(trees.end, -1)
    calibration = {} if trees.calibration is None else {"calibration": trees.calibration._asdict()}
    return calibration | {
        "link": trees.link,
        "divisor": trees.divisor,
        "bits": 8 * trees.base.itemsize,
        "base": trees.base.tolist(),
        "owners": trees.owners.tolist(),
        "ranks": [ranks.tolist() for ranks in trees.ranks],
        "roots": trees.roots.tolist(),
        "column": trees.column.tolist(),
        "limit": trees.limit[inner].tolist(),
        "right": right[inner].tolist(),
        "scores": trees.scores[~inner].T.tolist(),
    }


def read_trees(schema: Schema, data: dict[str, Any]) -> Trees:
    """Read the trees, and check their indices, since the compiled search does not."""
    owners = np.array(data["owners"], np.int32)
    column = np.array(data["column"], np.int32)
    roots = np.array(data["roots"], np.int32)
    ranks = [np.array(by_code, np.int32) for by_code in data["ranks"]]
    base = np.array(data["base"], {32: np.float32, 64: float}[data["bits"]])

    nodes = np.arange(len(column))
    inner = column != LEAF
    limit = np.zeros(len(nodes), np.int32)
    right = np.zeros(len(nodes), np.int32)
    scores = np.zeros((len(nodes), len(base)), base.dtype)
    limit[inner] = data["limit"]
    right[inner] = data["right"]
    scores[~inner] = np.transpose(data["scores"])
    left = np.where(inner, nodes + 1, LEAF)
    order, end = preorder(roots, left, right)
    require(len(roots) and np.array_equal(order, nodes), "its nodes are out of order")

    highest_rank = max([limit.max(), *(by_code.max(initial=0) for by_code in ranks)])
    splits_fit = column.min() >= LEAF and column.max() < len(ranks) and limit.min() >= 0
    splits_fit = splits_fit and highest_rank <= 2 * len(nodes) + sum(schema.sizes)
    ranks_fit = all(
        0 <= o < schema.width and by_code.ndim == 1 and len(by_code) >= schema.sizes[o] and by_code.min() >= 0
        for o, by_code in zip(owners, ranks, strict=True)
    )
    scores_fit = (
        schema.sizes[schema.width :] == base.shape and np.isfinite(scores).all() and np.isfinite(base).all()
    )
    link_fits = data["link"] in LINKS and 0 < data["divisor"] < math.inf
    require(splits_fit and ranks_fit and scores_fit and link_fits, "its trees do not fit its variables")
    calibration = _read_calibration(data["calibration"], len(base)) if "calibration" in data else None
    return Trees(owners, ranks, column, limit, end, scores, base, data["link"], data["divisor"], calibration)


def _read_calibration(data: dict[str, Any], classes: int) -> Calibration:
    calibration = Calibration(data["method"], tuple(map(float, data["parameters"])), data["of_probability"])
    require(calibration.method in METHODS and classes == 2, "its calibration does not fit its classes")
    require(np.isfinite(calibration.probabilities(np.array([0.5]))).all(), "its calibration is no curve")
    return calibration
