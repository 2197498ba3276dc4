"""A tree ensemble as flat arrays, and the compiled loops that find its totals at given points."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable

from aspx._arrays import Array

F = TypeVar("F", bound=Callable[..., Any])

# The columns of `Forest.nodes`. A point enters a node only if its rank in COLUMN is from LOW to HIGH: that is
# the node's *guard*. Its subtree stops before END, so a leaf's END is the next node.
COLUMN, LOW, HIGH, END = range(4)


def compiled(function: F) -> F:
    """Compile a function that Python calls, and keep the result on disk if there is any place to write it.

    No compiled function makes an array. So numba need not count references, which is slow.
    """
    try:
        return cast(F, numba.njit(cache=True, nogil=True, _nrt=False)(function))
    except RuntimeError:
        return cast(F, numba.njit(nogil=True, _nrt=False)(function))


def inner(function: F) -> F:
    """Let compiled functions call this one. It is compiled with them."""
    return cast(F, register_jitable(_nrt=False)(function))


class Forest(NamedTuple):
    """The `nodes` are in preorder. Leaves' `scores` are added to the `base` in order, in 32 bits if `narrow`.

    A *column* gives each code of its `owner`, an observation, a rank: `ranks[first_rank[column] + code]`.
    Each observation has a run of columns from its `first_column`, and of values from its `first_value`.

    `by_rank` lists each observation's codes in the order of its first column. Those of rank r begin at
    `by_rank[rank_starts[first_level[column] + r]]`.
    """

    nodes: Array
    roots: Array
    scores: Array
    base: Array
    narrow: bool
    owner: Array
    ranks: Array
    first_rank: Array
    first_column: Array
    first_value: Array
    by_rank: Array
    rank_starts: Array
    first_level: Array


@inner
def add(total: float, score: float, narrow: bool) -> float:
    """Add as the model's library does."""
    return np.float64(np.float32(total + score)) if narrow else total + score


@compiled
def find_totals(forest: Forest, points: Array, totals: Array) -> None:
    """Fill in each point's total for each class. One tree at a time stays in the processor's cache."""
    nodes, ranks, first_rank, owner = forest.nodes, forest.ranks, forest.first_rank, forest.owner
    scores, classes = forest.scores, len(forest.base)
    for row in range(len(points)):
        for c in range(classes):
            totals[row, c] = forest.base[c]
    for root in forest.roots:
        for row in range(len(points)):
            node = root
            while nodes[node, END] > node + 1:
                left = node + 1
                column = nodes[left, COLUMN]
                rank = ranks[first_rank[column] + points[row, owner[column]]]
                node = left if rank <= nodes[left, HIGH] else nodes[left, END]
            for c in range(classes):
                totals[row, c] = add(totals[row, c], scores[node, c], forest.narrow)


@compiled
def find_totals_along(forest: Forest, point: Array, observation: int, totals: Array) -> None:
    """Fill in the totals at the point with each code of one observation, in the order of `by_rank`.

    Neighbouring codes mostly reach the same leaf, so a tree is descended once for each run of them.
    """
    nodes, ranks, first_rank, owner = forest.nodes, forest.ranks, forest.first_rank, forest.owner
    first, size = forest.first_value[observation], len(totals)
    codes = forest.by_rank[first : first + size]
    ordering = forest.first_column[observation]
    for at in range(size):
        for c in range(len(forest.base)):
            totals[at, c] = forest.base[c]
    for root in forest.roots:
        start = 0
        while start < size:
            node, stop = root, size
            while nodes[node, END] > node + 1:
                left = node + 1
                column = nodes[left, COLUMN]
                varies = owner[column] == observation
                code = codes[start] if varies else point[owner[column]]
                goes_left = ranks[first_rank[column] + code] <= nodes[left, HIGH]
                if column == ordering and goes_left:
                    level = forest.first_level[column] + nodes[left, HIGH] + 1
                    stop = min(stop, forest.rank_starts[level] - first)
                elif varies and column != ordering:
                    stop = _run_end(ranks[first_rank[column] :], codes, start, stop, nodes[left, HIGH])
                node = left if goes_left else nodes[left, END]
            for c in range(len(forest.base)):
                score = forest.scores[node, c]
                if score == 0:  # as it is for all classes but one, in a boosted tree
                    continue
                for at in range(start, stop):
                    totals[at, c] = add(totals[at, c], score, forest.narrow)
            start = stop


@inner
def _run_end(ranks: Array, codes: Array, start: int, stop: int, limit: int) -> int:
    """Find where the codes first fall on the other side of a limit than the one at the start."""
    side = ranks[codes[start]] <= limit
    at = start + 1
    while at < stop and (ranks[codes[at]] <= limit) == side:
        at += 1
    return at
