"""Orders variables for elimination, by least fill.

networkx's order ignores the sizes of domains, and opt_einsum's gives Andes tables four times too large.
"""

import heapq
import itertools
import math
from collections.abc import Collection, Iterable, Mapping

from aspx._errors import AspxError, spell_count

# The most numbers that a step of inference may hold at once: 256 MB.
MAX_INTERMEDIATE = 1 << 25
# A variable with more neighbours waits its turn without a count of its fill.
_HUB = 32


class TooDense(AspxError):
    def __init__(self, variables: int, cells: int) -> None:
        super().__init__(variables, cells)

    def __str__(self) -> str:
        variables, cells = self.args
        return (
            f"the network is too dense for exact inference: its width is {variables - 1}, so a step would "
            f"hold {spell_count(cells)} numbers at once, over the limit of {MAX_INTERMEDIATE:,}; "
            "use a less densely connected network"
        )


def elimination_order(
    scopes: Iterable[Iterable[int]], sizes: Mapping[int, int], spared: Collection[int] = ()
) -> list[int]:
    """Every variable that is not spared. Of equally good ones, that which has waited longest goes first."""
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
        return (fill if cells <= MAX_INTERMEDIATE else math.inf), cells.bit_length(), next(turns), x

    ranks = {x: rank(x) for x in sorted(neighbours) if x not in spared}
    heap, order = sorted(ranks.values()), []
    while heap:
        if ranks.get(x := heap[0][-1]) != heapq.heappop(heap):
            continue
        del ranks[x]
        order.append(x)
        around = neighbours.pop(x)
        if (cells := math.prod(sizes[y] for y in around)) > MAX_INTERMEDIATE:
            raise TooDense(len(around) + 1, cells)
        stale = set(around)
        for y in around:
            neighbours[y].discard(x)
            for z in around - neighbours[y] - {y}:
                stale |= neighbours[y] & neighbours[z]
                neighbours[y].add(z)
        for y in sorted(stale & ranks.keys()):
            ranks[y] = rank(y)
            heapq.heappush(heap, ranks[y])
    return order
