"""Chooses the arcs of a network from data."""

import functools
import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from aspx._arrays import UNOBSERVED, Array, group_ids
from aspx._build.brl import best_parents, k2_score
from aspx._errors import AspxError, check_choice, check_count
from aspx._model.domain import Domain
from aspx._model.influences import checked_pairs
from aspx._model.labels import Label
from aspx._model.network import check_acyclic
from aspx._model.pgmpy_bridge import hill_climb

STRUCTURES = ("naive", "tan", "brl", "search")


def choose_parents(
    codes: Array,
    domains: Mapping[Label, Domain],
    target: Label,
    structure: Any,
    forbidden: Any,
    max_parents: int,
) -> dict[Label, tuple[Label, ...]]:
    """Each column's parents, in the order of the columns."""
    check_count("max_parents", max_parents)
    names = list(domains)
    c = names.index(target)
    features = [x for x in range(len(names)) if x != c]
    banned = _numbered(forbidden, "forbidden", names)
    # The searches compare scores over all the rows, so to them a missing cell is a value of its own.
    filled = np.where(codes == UNOBSERVED, [len(domain) for domain in domains.values()], codes)
    if not isinstance(structure, str):
        arcs = _numbered(structure, "structure", names)
    elif structure == "brl":
        score = k2_score(filled, c, len(domains[target]))
        arcs = {
            (x, c) for x in best_parents([x for x in features if (x, c) not in banned], score, max_parents)
        }
    elif structure == "search":
        arcs = set(hill_climb(filled, sorted(banned), max_parents))
    else:
        check_choice("structure", structure, STRUCTURES)
        arcs = {(c, x) for x in features} | (
            _tree(codes, c, features, banned) if structure == "tan" else set()
        )
    for parent, child in sorted(arcs & banned):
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
    pairs = checked_pairs(() if arcs is None else arcs, what, "(parent, child)")
    for name in itertools.chain.from_iterable(pairs):
        check_choice(f"column in {what}", name, names)
    return {(names.index(parent), names.index(child)) for parent, child in pairs}


def _tree(codes: Array, c: int, features: list[int], banned: set[tuple[int, int]]) -> set[tuple[int, int]]:
    """The Chow-Liu tree under mutual information given the class (Friedman et al. 1997).

    It is rooted at the first feature. Two features are not joined if either arc between them is forbidden.
    """
    import networkx as nx

    gaps = {x: codes[:, x] == UNOBSERVED for x in features if UNOBSERVED in codes[:, x]}

    @functools.cache
    def entropy(columns: tuple[int, ...], gapped: tuple[int, ...]) -> float:
        """With the class, over the rows that have the `gapped` columns."""
        rows = ~np.any([gaps[x] for x in gapped], axis=0) if gapped else slice(None)
        cells = [codes[rows, x] for x in (c, *columns)]
        counts = np.bincount(group_ids(cells, len(cells[0])))
        shares = counts[counts > 0] / len(cells[0])
        return float(-(shares * np.log(shares)).sum())

    graph = nx.empty_graph(features)
    for x, y in itertools.combinations(features, 2):
        if (x, y) not in banned and (y, x) not in banned:
            gapped = tuple(z for z in (x, y) if z in gaps)
            first, second, both, neither = (entropy(own, gapped) for own in ((x,), (y,), (x, y), ()))
            graph.add_edge(x, y, weight=round(first + second - both - neither, 12))
    forest = nx.maximum_spanning_tree(graph)
    return {arc for tree in nx.connected_components(forest) for arc in nx.bfs_edges(forest, min(tree))}
