"""The compiled loops that take two points down each tree together, for the most that its score can fall.

They search depth first through pairs of nodes, and pass over a pair whose leaves cannot beat the greatest
fall so far. Each point keeps a *witness* for each observation: an allowed value that meets every guard on the
way down. A node can be entered if the witness meets its guard too, or else another can be found.
"""

from typing import NamedTuple

import numpy as np

from aspx._arrays import Array
from aspx._classifiers.trees.compiled.forest import COLUMN, END, HIGH, LOW, Forest, compiled, inner


class Descent(NamedTuple):
    """What two points may be like, and room to follow them.

    Each observation of each point has a *slot*, `slots[point, observation]`. Where the two are alike, they
    share one. A slot's allowed codes are `codes[starts[slot] : starts[slot + 1]]`, by rank, and its witness
    is at a position among those.

    `path` has a node and a slot for each guard on the way down. `waiting` has the pairs of nodes that are yet
    to be tried, each with the length of the path above it, and whether each point is entering its node.
    """

    slots: Array
    starts: Array
    codes: Array
    witnesses: Array
    path: Array
    waiting: Array


@compiled
def find_extremes(forest: Forest, scores: Array, highest: Array, lowest: Array) -> None:
    """Fill in the highest and the lowest score of the leaves under each node."""
    for node in range(len(scores) - 1, -1, -1):
        if _is_leaf(forest.nodes, node):
            highest[node] = scores[node]
            lowest[node] = scores[node]
        else:
            left = node + 1
            right = forest.nodes[left, END]
            highest[node] = max(highest[left], highest[right])
            lowest[node] = min(lowest[left], lowest[right])


@compiled
def find_falls(
    forest: Forest, descent: Descent, highest: Array, lowest: Array, roots: Array, effort: int, falls: Array
) -> int:
    """Fill in a bound on each of these trees' falls, and count the work.

    The bound is exact, unless a tree takes more work than the `effort` for each of its nodes.
    """
    nodes, waiting = forest.nodes, descent.waiting
    all_work = 0
    for tree, root in enumerate(roots):
        greatest = -np.inf
        work = 0
        count = _wait(waiting, 0, root, root, 0, 0, 0)
        while count:
            count -= 1
            first, second, length = waiting[count, 0], waiting[count, 1], waiting[count, 2]
            work += 1
            if highest[first] - lowest[second] <= greatest:
                continue
            if waiting[count, 3]:
                length = _enter(forest, descent, 0, first, length)
            if waiting[count, 4] and length >= 0:
                length = _enter(forest, descent, 1, second, length)
            if length < 0:
                continue
            is_settled = highest[first] == lowest[first] and highest[second] == lowest[second]
            if is_settled or work > effort * (nodes[root, END] - root):
                greatest = highest[first] - lowest[second]
            else:
                count = _go_down(forest, descent, count, first, second, length)
        falls[tree] = greatest
        all_work += work
    return all_work


@inner
def _is_leaf(nodes: Array, node: int) -> bool:
    return bool(nodes[node, END] == node + 1)


@inner
def _wait(waiting: Array, count: int, first: int, second: int, length: int, one: int, other: int) -> int:
    """Add a pair of nodes to those that wait, and count them."""
    waiting[count, 0] = first
    waiting[count, 1] = second
    waiting[count, 2] = length
    waiting[count, 3] = one
    waiting[count, 4] = other
    return count + 1


@inner
def _go_down(forest: Forest, descent: Descent, count: int, first: int, second: int, length: int) -> int:
    """Have each next pair of nodes wait. Points that have parted go down one after the other."""
    nodes, waiting = forest.nodes, descent.waiting
    left = second + 1 if _is_leaf(nodes, first) else first + 1
    right = nodes[left, END]
    if first == second:
        o = forest.owner[nodes[left, COLUMN]]
        may_differ = int(descent.slots[0, o] != descent.slots[1, o])
        if may_differ:
            count = _wait(waiting, count, left, right, length, 1, 1)
            count = _wait(waiting, count, right, left, length, 1, 1)
        count = _wait(waiting, count, left, left, length, 1, may_differ)
        return _wait(waiting, count, right, right, length, 1, may_differ)
    if _is_leaf(nodes, first):
        count = _wait(waiting, count, first, left, length, 0, 1)
        return _wait(waiting, count, first, right, length, 0, 1)
    count = _wait(waiting, count, left, second, length, 1, 0)
    return _wait(waiting, count, right, second, length, 1, 0)


@inner
def _enter(forest: Forest, descent: Descent, point: int, node: int, length: int) -> int:
    """Add a node's guard to a path of this length. Give the new length, or -1 if no value meets them all."""
    slot = descent.slots[point, forest.owner[forest.nodes[node, COLUMN]]]
    descent.path[length, 0] = node
    descent.path[length, 1] = slot
    start, stop = descent.starts[slot], descent.starts[slot + 1]
    at = descent.witnesses[slot]
    if _meets(forest, node, descent.codes[at]):
        return length + 1
    # The nearest value on the guard's side is the likeliest to meet the earlier guards.
    direction = 1 if forest.nodes[node, LOW] > 0 else -1
    for _ in range(stop - start - 1):
        at += direction
        if at == stop:
            at = start
        elif at < start:
            at = stop - 1
        code = descent.codes[at]
        if _meets(forest, node, code) and _meets_path(forest, descent.path, length, slot, code):
            descent.witnesses[slot] = at
            return length + 1
    return -1


@inner
def _meets(forest: Forest, node: int, code: int) -> bool:
    rank = forest.ranks[forest.first_rank[forest.nodes[node, COLUMN]] + code]
    return bool(forest.nodes[node, LOW] <= rank <= forest.nodes[node, HIGH])


@inner
def _meets_path(forest: Forest, path: Array, length: int, slot: int, code: int) -> bool:
    at = length - 1
    while at >= 0 and (path[at, 1] != slot or _meets(forest, path[at, 0], code)):
        at -= 1
    return at < 0
