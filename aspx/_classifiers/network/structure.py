"""Chooses the arcs of a network from data.

A column is known by its position, and an arc is a pair of positions: the parent's, and the child's.
"""

import bisect
import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np

from aspx._arrays import UNOBSERVED, Array, Codes, group_ids
from aspx._classifiers.network.network import check_acyclic
from aspx._classifiers.network.pgmpy_bridge import hill_climb
from aspx._errors import AspxError, check_choice, check_count
from aspx._variables.domain import Domain
from aspx._variables.labels import Label
from aspx._variables.schema import checked_pairs

STRUCTURES = ("naive", "tan", "brl", "search")
BEAM_WIDTH = 1000

Score: TypeAlias = Callable[[Codes], float]


def choose_parents(
    codes: Array,
    domains: Mapping[Label, Domain],
    target: Label,
    structure: Any,
    forbidden: Any,
    max_parents: int,
) -> dict[Label, tuple[Label, ...]]:
    """Find each column's parents, in the order of the columns.

    "naive" makes the target the parent of every feature, and "tan" adds a tree among the features.
    "brl" chooses the target's parents by their K2 score, and "search" is hill climbing over all arcs.
    """
    check_count("max_parents", max_parents)
    names = list(domains)
    target_column = names.index(target)
    features = [column for column in range(len(names)) if column != target_column]
    banned = _numbered(forbidden, "forbidden", names)
    # The searches compare scores over all the rows, so to them a missing cell is a value of its own.
    filled = np.where(codes == UNOBSERVED, [len(domain) for domain in domains.values()], codes)
    if not isinstance(structure, str):
        arcs = _numbered(structure, "structure", names)
    elif structure == "brl":
        score = k2_score(filled, target_column, len(domains[target]))
        candidates = [feature for feature in features if (feature, target_column) not in banned]
        arcs = {(parent, target_column) for parent in best_parents(candidates, score, max_parents)}
    elif structure == "search":
        arcs = set(hill_climb(filled, sorted(banned), max_parents))
    else:
        check_choice("structure", structure, STRUCTURES)
        arcs = {(target_column, feature) for feature in features}
        if structure == "tan":
            arcs |= _chow_liu(codes, target_column, features, banned)
    if arcs & banned:
        parent, child = min(arcs & banned)
        raise AspxError(
            f"the structure needs the forbidden arc {names[parent]!r} -> {names[child]!r}; "
            "allow it, or use structure='search'"
        )
    parents: dict[Label, tuple[Label, ...]] = dict.fromkeys(names, ())
    for parent, child in sorted(arcs):
        parents[names[child]] += (names[parent],)
    check_acyclic(parents)
    return parents


def _numbered(arcs: Any, what: str, names: list[Label]) -> set[tuple[int, int]]:
    """Check the user's arcs between named columns, and turn them into pairs of positions."""
    pairs = checked_pairs(() if arcs is None else arcs, what, "(parent, child)")
    for name in itertools.chain.from_iterable(pairs):
        check_choice(f"column in {what}", name, names)
    return {(names.index(parent), names.index(child)) for parent, child in pairs}


def _chow_liu(
    codes: Array, target: int, features: list[int], banned: set[tuple[int, int]]
) -> set[tuple[int, int]]:
    """Find the arcs of the Chow-Liu tree under mutual information given the class (Friedman et al. 1997).

    It is rooted at the first feature. Two features are not joined if either arc between them is forbidden.
    """
    import networkx as nx

    unobserved = {x: codes[:, x] == UNOBSERVED for x in features if UNOBSERVED in codes[:, x]}

    @functools.cache
    def entropy(columns: tuple[int, ...], incomplete: tuple[int, ...]) -> float:
        """Find the joint entropy of the class and `columns`, over the rows that have all of `incomplete`."""
        rows = ~np.any([unobserved[x] for x in incomplete], axis=0) if incomplete else slice(None)
        cells = [codes[rows, x] for x in (target, *columns)]
        row_count = len(cells[0])
        counts = np.bincount(group_ids(cells, row_count))
        shares = counts[counts > 0] / row_count
        return float(-(shares * np.log(shares)).sum())

    def mutual_information(x: int, y: int) -> float:
        """Find I(x; y | class), over the rows that have both features."""
        incomplete = tuple(feature for feature in (x, y) if feature in unobserved)
        first = entropy((x,), incomplete)
        second = entropy((y,), incomplete)
        both = entropy((x, y), incomplete)
        neither = entropy((), incomplete)
        return first + second - both - neither

    graph = nx.empty_graph(features)
    for x, y in itertools.combinations(features, 2):
        if (x, y) not in banned and (y, x) not in banned:
            graph.add_edge(x, y, weight=round(mutual_information(x, y), 12))
    forest = nx.maximum_spanning_tree(graph)
    arcs: set[tuple[int, int]] = set()
    for tree in nx.connected_components(forest):
        arcs.update(nx.bfs_edges(forest, min(tree)))
    return arcs


def k2_score(codes: Array, target: int, values: int) -> Score:
    """Make the function that gives the log K2 score of a set of columns as the parents of `target`.

    The target has r `values`. A joint parent state with N rows contributes (r-1)! / (N+r-1)! times the
    factorial of each value's count. One that is never seen contributes 1.
    """
    rows = len(codes)
    log_factorial = np.concatenate([[0.0], np.log(np.arange(1, rows + values)).cumsum()])
    columns = np.ascontiguousarray(codes.T)

    def score(parents: Codes) -> float:
        states = group_ids([columns[parent] for parent in parents], rows)
        counts = np.bincount(states * values + columns[target])
        totals = np.bincount(states)
        totals = totals[totals > 0]
        per_state = log_factorial[values - 1] - log_factorial[totals + values - 1]
        return float(per_state.sum() + log_factorial[counts[counts > 1]].sum())

    return score


def best_parents(candidates: Sequence[int], score: Score, max_parents: int) -> Codes:
    """Find a good set of parents by beam search, which grows the best set while that improves its score.

    A set that cannot be improved is final, and its members are not offered to other sets.
    Of equal scores, the set with the earlier columns wins.
    """

    def ranked(parents: Codes) -> tuple[float, Codes]:
        """Pair a set with its cost, so that the best sorts first."""
        return -round(score(parents), 6), parents  # rounded, so that the order of a sum cannot break a tie

    beam = [ranked(())]
    known: dict[Codes, tuple[float, Codes]] = {}
    queued: set[Codes] = set()
    finals: list[tuple[float, Codes]] = []
    used: set[int] = set()
    while beam and not (finals and used.issuperset(candidates)):
        cost, parents = beam.pop(0)
        additions = []
        if len(parents) < max_parents:
            additions = [column for column in candidates if column not in used and column not in parents]
        improved = False
        for column in additions:
            larger = tuple(sorted((*parents, column)))
            if larger not in known:
                known[larger] = ranked(larger)
            if known[larger][0] < cost:
                improved = True
                if larger not in queued:
                    queued.add(larger)
                    bisect.insort(beam, known[larger])
        del beam[BEAM_WIDTH:]
        if not improved:
            finals.append((cost, parents))
            used.update(parents)
    return min(finals)[1]
