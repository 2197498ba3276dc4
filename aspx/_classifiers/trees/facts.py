"""Writes an ensemble as the facts of points/trees.lp, which says what each one means.

Scores are scaled and rounded to integers. Each bound on a sum gives way by all that this rounding, and the
library's own, could explain. So the facts never rule out what the model does.
"""

import math
from collections.abc import Iterator

import numpy as np

from aspx._arrays import Array
from aspx._asp.facts import Facts, lines
from aspx._classifiers.trees.contests import Contest, Contests
from aspx._classifiers.trees.ensemble import Ensemble
from aspx._classifiers.trees.trees import LEAF
from aspx._clock import tick

# The steps of all the trees add up to about this. Twice as much and a bound must fit in clingo's integers.
_WHOLE_RANGE = 1 << 27
# No sum can reach this.
_OUT_OF_REACH = 2 * _WHOLE_RANGE


class TreeFacts:
    """The facts of one ensemble. A node, a column and a class's total are known by their numbers."""

    def __init__(self, facts: Facts, ensemble: Ensemble, contests: Contests) -> None:
        self._facts = facts
        self._ensemble = ensemble
        self._trees = ensemble.trees
        self._contests = contests
        # For each class and tree, the lowest score of a leaf, and how far the highest is above that.
        extremes = np.array([ensemble.compiled.extremes(code) for code in contests.classes])
        self._lowest = extremes[:, 1, self._trees.roots]
        self._ranges = extremes[:, 0, self._trees.roots] - self._lowest
        self._scale = _WHOLE_RANGE / max(float(self._ranges.sum()), contests.rounding.max())

    def text(self) -> str:
        """Write all the facts."""
        numbers: dict[Contest, int] = {}
        parts = [self._exclusions(), self._columns(), self._splits(), self._classes(numbers)]
        text = "".join(map(lines, parts)) + lines(self._sides_and_falls(numbers))
        for code in sorted({code for contest in numbers for code, _ in contest.sides}):
            text += lines(self._scores(code)) + lines(self._may_beat(code))
        return text

    def _exclusions(self) -> Iterator[str]:
        for number, combination in enumerate(self._facts.model.exclusions.codes):
            if all(combination.values()):
                for o, codes in combination.items():
                    yield from (f"_excludes({number},{self._facts.terms.pair(o, code)})" for code in codes)

    def _columns(self) -> Iterator[str]:
        trees = self._trees
        terms = self._facts.terms
        inner = trees.column != LEAF
        highest_limits = np.full(len(trees.owners), -1)
        np.maximum.at(highest_limits, trees.column[inner], trees.limit[inner])
        for column in np.flatnonzero(highest_limits >= 0).tolist():
            o = trees.owners[column]
            yield f"_column({column},{terms.names[o]},{highest_limits[column]})"
            # The ranks may end with one for a blank that is no value.
            for value, rank in zip(terms.values[o], trees.ranks[column].tolist(), strict=False):
                yield f"_ranked({column},{value},{rank})"

    def _splits(self) -> Iterator[str]:
        trees = self._trees
        yield from (f"_tree({root})" for root in trees.roots.tolist())
        nodes = np.flatnonzero(trees.column != LEAF)
        left = nodes + 1
        yield from _atoms("_split", nodes, trees.column[nodes], trees.limit[nodes], left, trees.end[left])

    def _scores(self, code: int) -> Iterator[str]:
        """Write _score/4 and _stair/4. Scores that differ at all are on different steps, if only of 0."""
        trees = self._trees
        for root in trees.roots[self._ranges[code] > 0].tolist():
            tick()
            leaves = root + np.flatnonzero(trees.column[root : trees.end[root]] == LEAF)
            scores, steps = np.unique(trees.scores[leaves, code].astype(float), return_inverse=True)
            heights = np.rint((scores - scores[0]) * self._scale).astype(int)
            yield from _atoms("_score", code, root, leaves, steps)
            yield from _atoms("_stair", code, root, np.arange(1, len(scores)), np.diff(heights))

    def _may_beat(self, code: int) -> Iterator[str]:
        trees = self._trees
        highest, lowest = self._ensemble.compiled.extremes(code)
        nodes = np.flatnonzero(trees.column != LEAF)
        roots = trees.roots[trees.roots.searchsorted(nodes, side="right") - 1]
        left = nodes + 1
        right = trees.end[left]
        for one, other in ((left, right), (right, left)):
            beats = highest[one] > lowest[other]
            columns = trees.column[nodes[beats]]
            yield from _atoms("_may_beat", code, roots[beats], columns, one[beats], other[beats])

    def _classes(self, numbers: dict[Contest, int]) -> Iterator[str]:
        """Say which contests bear on each class, and number them."""
        contests = self._contests
        for code, value in enumerate(self._facts.terms.values[-1]):
            for contest, lead in contests.needed(code):
                number = numbers.setdefault(contest, len(numbers))
                yield f"_needs({value},{number},{self._least_sum(contest, lead)})"
            for contest in contests.for_decision(code):
                yield f"_holds_by({value},{numbers.setdefault(contest, len(numbers))})"
            for contest in contests.for_probability(code):
                yield f"_grows_by({value},{numbers.setdefault(contest, len(numbers))})"

    def _least_sum(self, contest: Contest, lead: float) -> int:
        """Find the least that a contest's steps can add up to, at a point where it reaches this lead."""
        for code, sign in contest.sides:
            lead -= sign * (float(self._trees.base[code]) + self._lowest[code].sum())
        least = lead * self._scale - self._error(contest)
        return math.floor(min(max(least, -_OUT_OF_REACH), _OUT_OF_REACH))

    def _sides_and_falls(self, numbers: dict[Contest, int]) -> Iterator[str]:
        for contest, number in numbers.items():
            yield from (f"_side({number},{code},{sign})" for code, sign in contest.sides)
            error = math.ceil(min(2 * self._error(contest), _OUT_OF_REACH))
            telling = self._contests.telling_fall * self._scale + error
            yield f"_falls_by({number},{-error},{math.ceil(telling) if telling < _OUT_OF_REACH else '#sup'})"

    def _error(self, contest: Contest) -> float:
        """Bound how far a contest's rounded sum at one point lies from the library's, scaled."""
        error = 1.0
        for code, _ in contest.sides:
            error += self._contests.rounding[code] * self._scale + np.count_nonzero(self._ranges[code]) / 2
        return error


def _atoms(predicate: str, *arguments: Array | int) -> Iterator[str]:
    """Write an atom for each row of some columns of integers. A single integer stands in every row."""
    rows = np.column_stack(np.broadcast_arrays(*arguments)).tolist()
    return (f"{predicate}({','.join(map(str, row))})" for row in rows)
