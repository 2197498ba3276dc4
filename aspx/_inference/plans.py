"""Chooses the order in which to eliminate variables, and from it the order in which to multiply tensors.

A plan is a binary tree of products. Weighted min-fill orders the variables, and Dechter's bucket elimination
turns that order into a first tree. Simulated annealing then improves the tree, if the plan is costly enough
to repay the search. A tensor's *scope* is its axes.
"""

import heapq
import itertools
import math
import random
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from aspx._clock import seconds_left, tick
from aspx._errors import AspxError, spell_count
from aspx._inference.tensors import Axes

# The most numbers that a step of inference may hold at once: 256 MB.
MAX_INTERMEDIATE = 1 << 25
# A variable with more neighbours waits its turn without a count of its fill.
_HUB = 32
# Work is counted in multiplications, of which a core does about this many in a second.
WORK_PER_SECOND = 1e10
# So many count as one of the steps that `tick` is given.
WORK_PER_STEP = WORK_PER_SECOND / 10_000
# A cell that is written, rearranged and read again takes as long as this many.
_WORK_PER_CELL = 100
# A move of simulated annealing takes as long as this many. A sweep is a move at each node of the tree.
_WORK_PER_MOVE = 15_000
_MOST_SWEEPS = 1500


class TooDense(AspxError):
    """The error for a network on which a step of inference would not fit in memory."""

    def __init__(self, variables: int, cells: int) -> None:
        super().__init__(variables, cells)

    def __str__(self) -> str:
        variables, cells = self.args
        return (
            f"the network is too dense for exact inference: its width is {variables - 1}, so a step would "
            f"hold {spell_count(cells)} numbers at once, over the limit of {MAX_INTERMEDIATE:,}; "
            "use a less densely connected network"
        )


class Step(NamedTuple):
    """One product of two tensors, summed over every axis that is not in `keep`.

    Tensors are numbered as given, and then as the steps make them.
    """

    first: int
    second: int
    keep: frozenset[int]


class Plan(NamedTuple):
    """The steps of a contraction, their cost in multiplications, and the most cells that a step makes."""

    steps: tuple[Step, ...]
    work: float
    largest: int


def make_plan(
    scopes: Sequence[Axes], sizes: Mapping[int, int], keep: Collection[int], runs: float = 1
) -> Plan:
    """Plan how to multiply tensors with these scopes, and sum out every axis that is not in `keep`.

    An elimination order gives a first tree, which is improved for as long as that pays over the `runs`.
    """
    summed = [[x for x in scope if x not in keep] for scope in scopes]
    pairs = _bucket_pairs(scopes, sizes, elimination_order(summed, sizes))
    plan = _plan(scopes, sizes, keep, pairs)
    # Each round of annealing may spend a larger share of the work that is at stake.
    for seed, share in enumerate((0.02, 0.1, 0.2)):
        worth = min(runs * plan.work, max(seconds_left(), 0) * WORK_PER_SECOND)
        affordable = int(share * worth / _WORK_PER_MOVE / len(scopes))
        useful = len(scopes) ** 2  # a few tensors have only a few trees
        sweeps = min(affordable, useful, _MOST_SWEEPS // (3 - seed) ** 2)
        if sweeps >= 4 and len(scopes) > 2:
            annealed = _Tree(scopes, sizes, plan.steps).annealed(sweeps, random.Random(seed))
            candidate = _plan(scopes, sizes, keep, annealed)
            if candidate.work < plan.work:
                plan = candidate
    return plan


def elimination_order(
    scopes: Iterable[Iterable[int]], sizes: Mapping[int, int], keep: Collection[int] = ()
) -> list[int]:
    """Order the variables that are not in `keep` for elimination, by weighted min-fill.

    Eliminating a variable links all its neighbours. Its *fill* is the sum, over the new links, of the product
    of the sizes at their ends. The least fill goes first, then roughly the smallest table, and of equals,
    that which has waited longest. Raises `TooDense` if a table would be too large.
    """
    neighbours: dict[int, set[int]] = {}
    for scope in map(set, scopes):
        for x in scope:
            neighbours.setdefault(x, set()).update(scope - {x})
    turns = itertools.count()

    def rank(x: int) -> tuple[float, int, int, int]:
        around = neighbours[x]
        if len(around) > _HUB:
            return math.inf, len(around), next(turns), x
        fill = sum(sizes[y] * sizes[z] for y in around for z in around - neighbours[y] if z > y)
        cells = math.prod(sizes[y] for y in around)
        cost = fill if cells <= MAX_INTERMEDIATE else math.inf
        return cost, cells.bit_length(), next(turns), x

    ranks = {x: rank(x) for x in sorted(neighbours) if x not in keep}
    heap = sorted(ranks.values())
    order = []
    while heap:
        entry = heapq.heappop(heap)
        x = entry[-1]
        if ranks.get(x) != entry:  # it has been eliminated or ranked again since
            continue
        del ranks[x]
        order.append(x)
        around = neighbours.pop(x)
        cells = math.prod(sizes[y] for y in around)
        if cells > MAX_INTERMEDIATE:
            raise TooDense(len(around) + 1, cells)
        stale = _link_neighbours(neighbours, x, around)
        for y in sorted(stale & ranks.keys()):
            ranks[y] = rank(y)
            heapq.heappush(heap, ranks[y])
    return order


def _link_neighbours(neighbours: dict[int, set[int]], eliminated: int, around: set[int]) -> set[int]:
    """Link the variables `around` an eliminated one to each other, and return those to be ranked again."""
    stale = set(around)
    for y in around:
        neighbours[y].discard(eliminated)
        for z in around - neighbours[y] - {y}:
            stale |= neighbours[y] & neighbours[z]
            neighbours[y].add(z)
    return stale


def _bucket_pairs(
    scopes: Sequence[Axes], sizes: Mapping[int, int], order: list[int]
) -> list[tuple[int, int]]:
    """List the pairs of tensors that bucket elimination multiplies, in turn.

    A tensor waits in the bucket of the first of its axes to be eliminated, or in a last bucket if there is
    none. The smallest two of a bucket are multiplied first, and the whole product moves on to a later one.
    """
    position = {x: at for at, x in enumerate(order)}
    # Each bucket is a heap of tensors, as their cells, number and scope.
    buckets: list[list[tuple[int, int, set[int]]]] = [[] for _ in range(len(order) + 1)]
    pairs: list[tuple[int, int]] = []

    def put(number: int, scope: set[int]) -> None:
        earliest = min((position[x] for x in scope if x in position), default=len(order))
        heapq.heappush(buckets[earliest], (math.prod(sizes[x] for x in scope), number, scope))

    for number, scope in enumerate(scopes):
        put(number, set(scope))
    for at, bucket in enumerate(buckets):
        while len(bucket) > 1:
            _, first, first_scope = heapq.heappop(bucket)
            _, second, second_scope = heapq.heappop(bucket)
            product = len(scopes) + len(pairs)
            pairs.append((first, second))
            joint = first_scope | second_scope
            heapq.heappush(bucket, (math.prod(sizes[x] for x in joint), product, joint))
        if at < len(order):
            _, number, remaining = bucket[0]
            put(number, remaining - {order[at]})
    return pairs


def _plan(
    scopes: Sequence[Axes], sizes: Mapping[int, int], keep: Collection[int], pairs: Iterable[tuple[int, int]]
) -> Plan:
    """Make a plan of these products, which sums out each axis as soon as nothing else needs it."""
    axes = list(map(frozenset, scopes))
    uses = Counter(x for scope in (*scopes, keep) for x in scope)
    steps = []
    work = 0
    largest = 1
    for first, second in pairs:
        joint = axes[first] | axes[second]
        uses.subtract(axes[first] & axes[second])
        axes.append(frozenset(x for x in joint if uses[x] > 1))
        steps.append(Step(first, second, axes[-1]))
        cells = math.prod(sizes[x] for x in axes[-1])
        work += math.prod(sizes[x] for x in joint) + _WORK_PER_CELL * cells
        largest = max(largest, cells)
    return Plan(tuple(steps), float(min(work, 1 << 1000)), largest)


class _Tree:
    """A tree of products, improved by simulated annealing over its rotations.

    A set of axes is a bitmask in which each axis has two bits for each doubling of its length.
    """

    def __init__(self, scopes: Sequence[Axes], sizes: Mapping[int, int], steps: Sequence[Step]) -> None:
        masks = {}
        bits = 0
        for x in dict.fromkeys(x for scope in scopes for x in scope):
            width = round(2 * math.log2(sizes[x]))
            masks[x] = ((1 << width) - 1) << bits
            bits += width
        self._leaves = len(scopes)
        self._axes = [sum(masks[x] for x in axes) for axes in (*scopes, *(step.keep for step in steps))]
        self._children = [(-1, -1)] * len(scopes) + [(step.first, step.second) for step in steps]
        # About how many cells a tensor has, by the number of bits in its mask.
        self._cells = [2 ** min(count / 2, 900) for count in range(bits + 1)]

    def annealed(self, sweeps: int, rng: random.Random) -> list[tuple[int, int]]:
        """Improve the tree in place, and return its products as pairs of tensors.

        A move at a node turns `(stays * moves) * other` into `(stays * other) * moves`. It is always made if
        it adds no work, and otherwise with a chance that falls as the temperature does.
        """
        axes, children, cells, leaves = self._axes, self._children, self._cells, self._leaves
        for sweep in range(sweeps):
            tick(leaves * _WORK_PER_MOVE / WORK_PER_STEP)
            temperature = 0.6 * (1 - sweep / sweeps) ** 2 + 0.02
            for node in range(leaves, len(axes)):
                # One coin picks the child to rotate, which must be a product, and one the factor that moves.
                coins = rng.getrandbits(2)
                child, other = children[node]
                if child < leaves or (coins & 1 and other >= leaves):
                    child, other = other, child
                    if child < leaves:
                        continue
                if coins & 2:
                    stays, moves = children[child]
                else:
                    moves, stays = children[child]
                a, b, c = axes[stays], axes[moves], axes[other]
                # The axes of the inner product, before the move and after it.
                old = axes[child]
                new = (a | c) & (b | axes[node])
                before = cells[(a | b).bit_count()] + cells[(old | c).bit_count()]
                after = cells[(a | c).bit_count()] + cells[(new | b).bit_count()]
                before += _WORK_PER_CELL * cells[old.bit_count()]
                after += _WORK_PER_CELL * cells[new.bit_count()]
                if after * rng.random() ** temperature <= before:
                    children[child] = (stays, other)
                    children[node] = (child, moves)
                    axes[child] = new
        return self._in_order()

    def _in_order(self) -> list[tuple[int, int]]:
        """List the products with each after its factors, and renumber them in that order."""
        nodes = []
        waiting = [len(self._axes) - 1]
        while waiting:
            node = waiting.pop()
            if node >= self._leaves:
                nodes.append(node)
                waiting += self._children[node]
        numbers = {node: number for number, node in enumerate(reversed(nodes), start=self._leaves)}
        ordered = (self._children[node] for node in reversed(nodes))
        return [(numbers.get(first, first), numbers.get(second, second)) for first, second in ordered]
