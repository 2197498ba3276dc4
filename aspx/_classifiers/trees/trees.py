"""Decision trees over codes, whose leaves' scores add up to a decision."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from aspx._arrays import Array
from aspx._clock import tick
from aspx._errors import AspxError
from aspx._lazy import Cached
from aspx._model.calibration import Calibration, sigmoid, softmax
from aspx._model.decision import Threshold

# The column of a node that tests none.
LEAF = -1
LINKS = ("mean", "softmax")
_MOST_GRAFTED, _GRAFTS_A_STEP = 200_000, 50


class ScoreTest(NamedTuple):
    """To pass it, the first `favoured` class's total must exceed the first `opposed` one's by the `lead`.

    A side with no class counts as zero. The other classes on a side help or hinder too. If the lead is exact,
    `ties_pass` says whether to reach it is enough.
    """

    favoured: tuple[int, ...]
    opposed: tuple[int, ...]
    lead: float = 0.0
    ties_pass: bool | None = None

    @property
    def pooled(self) -> bool:
        return len(self.favoured) + len(self.opposed) > 2

    def gains(self, totals: Array) -> Array:
        ours = totals[:, self.favoured[0]].astype(float) if self.favoured else 0
        theirs = totals[:, self.opposed[0]].astype(float) if self.opposed else 0
        return np.asarray(ours - theirs)


@dataclass(frozen=True, eq=False)
class Trees(Cached):
    """A *column* gives each code of its `owner`, an observation, a rank. After the last may come a blank's.

    Nodes are in preorder, and a subtree stops before its node's `end`. A point goes on to the next node if
    its rank in the node's `column` is at most the `limit`, and otherwise past that one's subtree. Its leaves'
    `scores` are added to the `base` in order and in their own type, as the model's library does. The totals
    over the `divisor` are probabilities, or with the `link` "softmax" their logarithms but for a constant.
    With a `calibration`, the probabilities are its curve's, at the second class's total.
    """

    owners: Array
    ranks: list[Array]
    column: Array
    limit: Array
    end: Array
    scores: Array
    base: Array
    link: str
    divisor: float
    calibration: Calibration | None = None

    @cached_property
    def roots(self) -> Array:
        roots = [0]
        while self.end[roots[-1]] < len(self.end):
            roots.append(int(self.end[roots[-1]]))
        return np.array(roots)

    def importance(self, width: int) -> Array:
        """Measure how much of the spread of the leaves' scores each observation's splits account for."""
        leaf = self.column == LEAF
        # Before each node, the number of leaves and the sum of their scores.
        counts_and_scores = np.column_stack([leaf, self.scores * leaf[:, None]])
        before = np.cumsum(np.pad(counts_and_scores, ((1, 0), (0, 0))), axis=0)
        left = np.flatnonzero(~leaf) + 1
        one, other = (before[self.end[child]] - before[child] for child in (left, self.end[left]))
        gaps = ((one[:, 1:] / one[:, :1] - other[:, 1:] / other[:, :1]) ** 2).sum(axis=1)
        explained = gaps / (1 / one[:, 0] + 1 / other[:, 0])
        return np.bincount(self.owners[self.column[left - 1]], explained, width)

    def change_from(self, o: int, code: int) -> "Trees | None":
        """Make trees whose totals are these ones' at a point, less theirs with this code for an observation.

        Where the two part ways, the rest of one way is grafted on each leaf of the other. None if too large.
        """
        # Python reads one number from a buffer much faster than from an array.
        columns, limits, ends = (np.array(x, np.int32).data for x in (self.column, self.limit, self.end))
        ranks = {at: int(self.ranks[at][code]) for at in np.flatnonzero(self.owners == o).tolist()}
        tests_before = np.cumsum(np.isin(np.append(LEAF, self.column), list(ranks))).data
        # For each new node: its column, its limit, its end, and the two nodes that it stands for.
        rows: list[list[int]] = []

        def way_of_code(node: int) -> int:
            return node + 1 if ranks[columns[node]] <= limits[node] else ends[node + 1]

        def grow(ours: int, theirs: int) -> None:
            if len(rows) >= _MOST_GRAFTED:
                raise RecursionError
            while ours != theirs and columns[theirs] in ranks:
                theirs = way_of_code(theirs)
            node = theirs if columns[ours] == LEAF else ours
            never_part = ours == theirs and tests_before[ends[node]] == tests_before[node]
            row = [LEAF if never_part else columns[node], limits[node], 0, ours, theirs]
            rows.append(row)
            for child in () if row[0] == LEAF else (node + 1, ends[node + 1]):
                if node != ours:
                    grow(ours, child)
                elif ours == theirs and (columns[node] not in ranks or way_of_code(node) == child):
                    grow(child, child)
                else:
                    grow(child, theirs)
            row[2] = len(rows)

        try:
            for root in self.roots.tolist():
                before = len(rows)
                grow(root, root)
                tick((len(rows) - before) / _GRAFTS_A_STEP)
        except RecursionError:
            return None
        column, limit, end, ours, theirs = np.array(rows, np.int32).T
        scores, base = self.scores[ours].astype(float) - self.scores[theirs], np.zeros(len(self.base))
        return replace(self, column=column, limit=limit, end=end, scores=scores, base=base)

    def added(self, scores: Array) -> Array:
        """The base and these scores, whose first axis is for the trees. They are overwritten."""
        scores[0] += self.base
        return np.asarray(np.add.reduce(scores, axis=0))

    @cached_property
    def single_score(self) -> bool:
        """Whether there are two classes, and their probabilities follow from the second's total alone."""
        boosted = self.link == "softmax" and len(self.base) == 2 and not self.scores[:, 0].any()
        return boosted or self.calibration is not None

    def probabilities(self, totals: Array) -> Array:
        if not self.single_score:
            scaled = totals.astype(float) / self.divisor
            return scaled if self.link == "mean" else softmax(scaled)
        response = totals[:, 1] / totals.dtype.type(self.divisor)
        if self.link == "softmax" and (self.calibration is None or self.calibration.of_probability):
            response = sigmoid(response)
        if self.calibration is not None:
            return self.calibration.probabilities(response)
        return np.column_stack([1 - response, response]).astype(float)

    def decisions(self, totals: Array, threshold: Threshold | None) -> Array:
        """Decide as the library does. The first class wins a tie."""
        if self.calibration is None:
            merits = totals.astype(float) / self.divisor
        else:
            merits = self.probabilities(totals)
        if threshold is not None:
            reached = self.probabilities(totals)[:, threshold.code] >= threshold.level
            merits[:, threshold.code] = np.where(reached, np.inf, -np.inf)
        return np.asarray(merits.argmax(axis=1))

    def extreme_totals(self) -> tuple[Array, Array]:
        """For each class, totals that no point falls below, and that none exceeds."""
        leaf = (self.column == LEAF)[:, None]
        least = np.minimum.reduceat(np.where(leaf, self.scores, np.inf), self.roots)
        greatest = np.maximum.reduceat(np.where(leaf, self.scores, -np.inf), self.roots)
        return self.added(least), self.added(greatest)


def preorder(roots: Array, left: Array, right: Array) -> tuple[Array, Array]:
    """List the nodes that these roots lead to in preorder, and where each one's subtree ends in that order.

    A leaf has a negative number for each child.
    """
    reached, inner_by_depth = _descend(roots, left, right)
    sizes = np.ones(len(left), np.int32)
    for nodes in reversed(inner_by_depth):
        sizes[nodes] += sizes[left[nodes]] + sizes[right[nodes]]
    positions = np.zeros(len(left), np.int32)
    positions[roots] = sizes[roots].cumsum() - sizes[roots]
    for nodes in inner_by_depth:
        positions[left[nodes]] = positions[nodes] + 1
        positions[right[nodes]] = positions[nodes] + 1 + sizes[left[nodes]]
    order = np.empty(len(reached), np.int32)
    order[positions[reached]] = reached
    return order, (positions + sizes)[order]


def _descend(roots: Array, left: Array, right: Array) -> tuple[Array, list[Array]]:
    """List all the nodes that these roots lead to, and at each depth, those that are no leaves."""
    levels, inner_by_depth = [roots], []
    count = len(roots)
    while len(levels[-1]) and count <= len(left):
        inner = levels[-1][left[levels[-1]] >= 0]
        inner_by_depth.append(inner)
        levels.append(np.concatenate([left[inner], right[inner]]))
        count += len(levels[-1])
    reached = np.concatenate(levels)
    is_reached = np.zeros(len(left), bool)
    is_reached[reached] = True
    if is_reached.sum() < count:  # some node is reached twice
        raise AspxError("its nodes are not trees")
    return reached, inner_by_depth
