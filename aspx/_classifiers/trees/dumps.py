"""A fitted model's trees, over its own columns, in one form for all the libraries."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from aspx._arrays import Array
from aspx._classifiers.column_needs import Need
from aspx._classifiers.trees.trees import LEAF, Trees, preorder
from aspx._variables.labels import Label


class Tree(NamedTuple):
    """One tree, as arrays with an entry for each node.

    A number goes left if it is at most the `cut`. A node with one of the `sets` tests a category's code.
    A leaf has a negative number for each child. Its `scores` are for the class `of`, or else one for each.
    `learnt` marks the nodes that show that the training data had missing values.
    """

    left: Array
    right: Array
    column: Array
    cut: Array
    missing_left: Array
    learnt: Array
    scores: Array
    of: int | None = None
    sets: Mapping[int, Sequence[int]] = {}


class Categories(NamedTuple):
    """The values of a categorical column. If they are `coded`, the trees know each by its position.

    Otherwise they are the codes themselves, and there may be `others`. A `pandas` column must be of that
    library's categorical type, and if it is `unnamed`, its categories must be these, in this order.
    """

    values: list[Label]
    coded: bool = True
    pandas: bool = False
    unnamed: bool = False
    others: bool = False

    def codes(self, cells: Array) -> Array:
        """Turn cells into the codes that the trees test. If they are `coded`, an unknown value is NaN."""
        if not self.coded:
            return cells.astype(float)
        positions = {label: code for code, label in enumerate(self.values) if label == label}
        return np.array([positions.get(cell, np.nan) for cell in cells], float)


@dataclass
class Dump:
    """A model's trees, and the rest as in `Trees`.

    Numbers in a column's `gap`, (low, high], are missing too. A code in a node's set goes left, unless
    `sets_go_right`. The model's decision function is the second class's total over the `score_divisor`.
    """

    trees: list[Tree]
    base: Array
    link: str
    divisor: float = 1.0
    categories: dict[int, Categories] = field(default_factory=dict)
    gaps: dict[int, Sequence[float]] = field(default_factory=dict)
    sets_go_right: bool = False
    score_divisor: float = 1.0

    def needs(self, takes_blanks: bool) -> dict[int, Need]:
        """Find, for each column that matters, what tells its values apart."""
        cuts = self._joined("cut")
        learnt = self._joined("learnt")
        needs = {}
        coded = {column for column, categories in self.categories.items() if categories.coded}
        for column in {*self._nodes, *coded}:
            nodes = self._nodes.get(column, np.empty(0, int))
            own_cuts = np.append(cuts[nodes], self.gaps.get(column, []))
            needs[column] = Need(
                columns=frozenset([column]),
                cuts=np.unique(own_cuts[own_cuts < np.inf]),
                takes_blanks=takes_blanks,
                expects_blanks=takes_blanks and bool(learnt[nodes].any()),
            )
            categories = self.categories.get(column)
            if categories is not None:
                needs[column] = needs[column]._replace(
                    values=categories.values,
                    open_ended=True,
                    others=categories.others,
                    pandas=categories.pandas,
                    unnamed=categories.unnamed,
                )
        return needs

    def with_single_score(self) -> Dump:
        """Restate a two-class model so that its decision function is the second class's total."""
        trees = []
        for tree in self.trees:
            if tree.of is None:
                tree = tree._replace(scores=tree.scores[:, 1] - tree.scores[:, 0], of=1)
            trees.append(tree)
        return replace(self, trees=trees, divisor=self.score_divisor)

    def over_codes(self, columns: Mapping[int, tuple[int, Array]]) -> Trees:
        """Restate the trees over the observations' codes.

        `columns` has each one's observation, and its number or code for each of that one's codes.
        """
        left, right = self._joined("left"), self._joined("right")
        owners, ranks, ranked, limit = self._ranked(columns)
        scores = np.zeros((len(left), len(self.base)), self.base.dtype)
        for root, tree in zip(self._roots, self.trees, strict=True):
            classes = slice(None) if tree.of is None else tree.of
            scores[root : root + len(tree.left), classes] = tree.scores
        # Each tree numbers its nodes from 0, so a child's number among all the nodes counts from its root.
        offsets = self._roots.repeat([len(tree.left) for tree in self.trees])
        order, end = preorder(self._roots, np.where(left < 0, LEAF, left + offsets), right + offsets)
        nodes = ranked[order], limit[order], end, scores[order]
        return Trees(np.array(owners, int), ranks, *nodes, self.base, self.link, self.divisor)

    def _ranked(
        self, columns: Mapping[int, tuple[int, Array]]
    ) -> tuple[list[int], list[Array], Array, Array]:
        """Restate each node's test as a ranking of an observation's codes, and a limit on the rank.

        A code goes left if its rank is at most the limit. The result has the `owners` and `ranks` of `Trees`,
        and for each node, the index of its ranking and its limit.
        """
        cuts = self._joined("cut")
        missing_left = self._joined("missing_left")
        ranked = np.full(len(cuts), LEAF, np.int32)
        limit = np.zeros(len(cuts), np.int32)
        indices: dict[tuple[int, bytes], int] = {}
        owners: list[int] = []
        ranks: list[Array] = []

        def index_of(observation: int, rank: Array) -> int:
            """Find this ranking among the `ranks`, and add it if it is new."""
            rank = rank.astype(np.int32)
            key = observation, rank.tobytes()
            if key not in indices:
                indices[key] = len(ranks)
                owners.append(observation)
                ranks.append(rank)
            return indices[key]

        sets = {}
        for root, tree in zip(self._roots, self.trees, strict=True):
            sets.update({root + at: codes for at, codes in tree.sets.items()})
        for column, nodes in self._nodes.items():
            observation, values = columns[column]
            low, high = self.gaps.get(column, (0, 0))
            missing = np.isnan(values) | ((low < values) & (values <= high))
            if column in self.categories:
                # A test of a set ranks the codes that go left 0, and the others 1.
                for node in nodes.tolist():
                    if node in sets:
                        goes_left = np.isin(values, sets[node]) != self.sets_go_right
                        goes_right = ~np.where(missing, missing_left[node], goes_left)
                        ranked[node] = index_of(observation, goes_right)
            # A number's rank is the count of cuts below it. A blank ranks first or last, as the node has it.
            numeric = nodes[ranked[nodes] == LEAF]
            own_cuts, limit[numeric] = np.unique(cuts[numeric], return_inverse=True)
            for blank_goes_left in np.unique(missing_left[numeric]):
                blank_rank = 0 if blank_goes_left else len(own_cuts)
                rank = np.where(missing, blank_rank, np.searchsorted(own_cuts, values))
                alike = numeric[missing_left[numeric] == blank_goes_left]
                ranked[alike] = index_of(observation, rank)
        return owners, ranks, ranked, limit

    def _joined(self, part: str) -> Array:
        """Concatenate this field of all the trees."""
        return np.concatenate([getattr(tree, part) for tree in self.trees])

    @cached_property
    def _roots(self) -> Array:
        """The position of each tree's root among the nodes of all the trees."""
        return np.cumsum([0, *(len(tree.left) for tree in self.trees)])[:-1]

    @cached_property
    def _nodes(self) -> dict[int, Array]:
        """By column, the nodes that test it."""
        tested = np.where(self._joined("left") < 0, LEAF, self._joined("column"))
        order = np.argsort(tested, kind="stable")
        columns, starts = np.unique(tested[order], return_index=True)
        nodes = dict(zip(columns.tolist(), np.split(order, starts[1:]), strict=True))
        del nodes[LEAF]
        return nodes


def boosted(trees: list[Tree], base: Array, tie: float, **more: Any) -> Dump:
    """Make the dump of a boosted model. One score stands for the second of two classes.

    That class wins if its score is above the `tie`.
    """
    if len(base) == 1:
        trees = [tree._replace(of=1) for tree in trees]
        base = np.array([tie, base[0]], base.dtype)
    return Dump(trees, base, "softmax", **more)
