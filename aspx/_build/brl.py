"""Bayesian Rule Learning's search for a target's parents (Gopalakrishnan et al. 2010)."""

import bisect
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from aspx._arrays import Array, Codes, group_ids

BEAM_WIDTH = 1000
Score: TypeAlias = Callable[[Codes], float]


def k2_score(codes: Array, target: int, values: int) -> Score:
    """The log K2 score of a set of columns as the parents of `target`, which has this many values.

    Each joint parent state contributes (r-1)! / (N+r-1)! times the factorial of each value's count.
    One that is never seen contributes 1.
    """
    rows = len(codes)
    log_factorial = np.concatenate([[0.0], np.log(np.arange(1, rows + values)).cumsum()])
    columns = np.ascontiguousarray(codes.T)

    def score(parents: Codes) -> float:
        states = group_ids([columns[parent] for parent in parents], rows)
        totals, counts = np.bincount(states), np.bincount(states * values + columns[target])
        totals = totals[totals > 0]
        per_state = log_factorial[values - 1] - log_factorial[totals + values - 1]
        return float(per_state.sum() + log_factorial[counts[counts > 1]].sum())

    return score


def best_parents(candidates: Sequence[int], score: Score, max_parents: int) -> Codes:
    """Beam search: grow the best parent set while that improves it.

    A set that cannot be improved is final, and its members are not offered to other sets.
    Of equal scores, the set with the earlier columns wins.
    """

    def ranked(parents: Codes) -> tuple[float, Codes]:
        return -round(score(parents), 6), parents  # rounded, so that the order of a sum cannot break a tie

    beam = [ranked(())]
    known: dict[Codes, tuple[float, Codes]] = {}
    queued: set[Codes] = set()
    finals: list[tuple[float, Codes]] = []
    spent: set[int] = set()
    while beam and not (finals and spent.issuperset(candidates)):
        cost, parents = beam.pop(0)
        additions = [
            x for x in candidates if x not in spent and x not in parents and len(parents) < max_parents
        ]
        grown = [tuple(sorted((*parents, x))) for x in additions]
        known |= {larger: ranked(larger) for larger in grown if larger not in known}
        better = [larger for larger in grown if known[larger][0] < cost]
        for larger in better:
            if larger not in queued:
                queued.add(larger)
                bisect.insort(beam, known[larger])
        del beam[BEAM_WIDTH:]
        if not better:
            finals.append((cost, parents))
            spent.update(parents)
    return min(finals)[1]
