"""Decision trees over codes, whose leaves' scores add up to a decision."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from aspx._arrays import Array, slices
from aspx._clock import tick
from aspx._errors import AspxError
from aspx._lazy import Cached
from aspx._model.calibration import Calibration, sigmoid, softmax
from aspx._model.decision import Threshold

# The column of a node that tests none.
LEAF = -1
LINKS = ("mean", "softmax")
_PAIRS_AT_ONCE, _MOST_GRAFTED = 1 << 17, 200_000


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

    @cached_property
    def _steps(self) -> tuple[Array, Array, Array, Array]:
        """All the ranks in one row; and by node, where its column's begin, its owner, and its right child."""
        starts = np.cumsum([0, *map(len, self.ranks)], dtype=np.int32)[self.column]
        ranks, owners = np.concatenate([*self.ranks, [0]]), np.append(self.owners, 0)[self.column]
        return ranks.astype(np.int32), starts, owners.astype(np.int32), np.roll(self.end, -1)

    def importance(self, width: int) -> Array:
        """For each observation, how much of the spread of the leaves' scores its splits account for."""
        leaf, end = self.column == LEAF, self.end
        before = np.cumsum(
            np.pad(np.column_stack([leaf, self.scores * leaf[:, None]]), ((1, 0), (0, 0))), axis=0
        )
        left = np.flatnonzero(~leaf) + 1
        one, other = (before[end[child]] - before[child] for child in (left, end[left]))
        gaps = ((one[:, 1:] / one[:, :1] - other[:, 1:] / other[:, :1]) ** 2).sum(axis=1)
        return np.bincount(
            self.owners[self.column[left - 1]], gaps / (1 / one[:, 0] + 1 / other[:, 0]), width
        )

    def change_from(self, o: int, code: int) -> "Trees | None":
        """Trees whose totals are these ones' at a point, less theirs with this code for this observation.

        Where the two part ways, the rest of one way is grafted on each leaf of the other. None if too large.
        """
        columns, limits, ends = self.column.tolist(), self.limit.tolist(), self.end.tolist()
        ranks = {at: int(self.ranks[at][code]) for at in np.flatnonzero(self.owners == o).tolist()}
        rows: list[list[int]] = []

        def grow(ours: int, theirs: int) -> None:
            while ours != theirs and columns[theirs] in ranks:
                theirs = theirs + 1 if ranks[columns[theirs]] <= limits[theirs] else ends[theirs + 1]
            node = theirs if columns[ours] == LEAF else ours
            rows.append(row := [columns[node], limits[node], 0, ours, theirs])
            for child in (
                (node + 1, ends[node + 1]) if columns[node] != LEAF and len(rows) < _MOST_GRAFTED else ()
            ):
                shared = ours == theirs and (
                    columns[node] not in ranks
                    or (ranks[columns[node]] <= limits[node]) == (child == node + 1)
                )
                grow(child if node == ours else ours, child if shared or node != ours else theirs)
            row[2] = len(rows)

        try:
            for root in self.roots.tolist():
                grow(root, root)
        except RecursionError:
            return None
        column, limit, end, ours, theirs = np.array(rows, np.int32).T
        scores, base = self.scores[ours].astype(float) - self.scores[theirs], np.zeros(len(self.base))
        grafted = replace(self, column=column, limit=limit, end=end, scores=scores, base=base)
        return grafted if len(rows) < _MOST_GRAFTED else None

    def descend(self, points: Array, rows: Array, nodes: Array) -> Array:
        """The leaf that each of these rows of the points reaches from its node."""
        ranks, starts, owners, right = self._steps
        cells, leaves, places = points.ravel(), nodes.copy(), np.arange(len(nodes))
        rows = rows * points.shape[1]
        while len(going := np.flatnonzero(self.column.take(nodes) != LEAF)):
            if len(going) < len(nodes):
                leaves[places] = nodes
                nodes, rows, places = nodes.take(going), rows.take(going), places.take(going)
            rank = ranks.take(starts.take(nodes) + cells.take(rows + owners.take(nodes)))
            nodes = np.where(rank <= self.limit.take(nodes), nodes + 1, right.take(nodes))
        leaves[places] = nodes
        return np.asarray(leaves)

    def totals(self, points: Array) -> Array:
        totals, count = np.empty((len(points), len(self.base)), self.scores.dtype), len(self.roots)
        for part in slices(len(points), _PAIRS_AT_ONCE // count):
            tick()
            rows = np.arange(len(points[part]))
            leaves = self.descend(points[part], np.tile(rows, count), self.roots.repeat(len(rows)))
            totals[part] = self.added(self.scores.take(leaves.reshape(count, -1), axis=0))
        return totals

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
    """The nodes that these roots lead to, in preorder, and where each one's subtree ends in that order.

    A leaf has a negative number for each child.
    """
    levels, inner, count = [roots], [], len(roots)
    while len(levels[-1]):
        inner.append(levels[-1][left[levels[-1]] >= 0])
        levels.append(np.concatenate([left[inner[-1]], right[inner[-1]]]))
        if (count := count + len(levels[-1])) > len(left):
            raise AspxError("its nodes are not trees")
    sizes, places = np.ones(len(left), np.int32), np.zeros(len(left), np.int32)
    for nodes in reversed(inner):
        sizes[nodes] += sizes[left[nodes]] + sizes[right[nodes]]
    places[roots] = sizes[roots].cumsum() - sizes[roots]
    for nodes in inner:
        places[left[nodes]], places[right[nodes]] = places[nodes] + 1, places[nodes] + 1 + sizes[left[nodes]]
    order, reached = np.empty(count, np.int32), np.concatenate(levels)
    order[places[reached]] = reached
    return order, (places + sizes)[order]
