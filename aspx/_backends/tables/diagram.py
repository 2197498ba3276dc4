"""Compresses a table into a reduced, ordered decision diagram."""

import math
from dataclasses import dataclass

import numpy as np

from aspx._arrays import Array, group_ids
from aspx._clock import tick
from aspx._model.table import Table

_NOWHERE = 0  # where an impossible input leads
# If this many of a long table's first rows already need too many edges, the rest are not looked at.
_GLANCE = 1 << 18


@dataclass(frozen=True)
class Diagram:
    """Node `code + 1` is the leaf for that code. An edge is (node, observation, code, next node)."""

    root: int
    edges: Array


def build_diagram(table: Table, classification: int, most_edges: float = math.inf) -> Diagram | None:
    """Merge equal subtrees, one observation at a time from the last. None if that takes too many edges."""
    sizes = table.schema.sizes
    if most_edges < math.inf and len(table.rows) > 2 * _GLANCE:
        points, outcomes = np.hsplit(table.rows[:_GLANCE], [len(table.active)])
        if (
            build_diagram(Table(table.schema, points, outcomes, table.inert), classification, most_edges)
            is None
        ):
            return None
    nodes = table.column(classification).astype(np.int64) + 1
    leaders = np.arange(len(nodes))  # the first row under each node
    branches_at = _first_differences(table)
    fresh = sizes[classification] + 1
    edges = [np.empty((0, 4), np.int64)]
    for level, observation in reversed(list(enumerate(table.active))):
        tick()
        opens = branches_at[leaders] < level
        children = np.full((opens.sum(), sizes[observation]), _NOWHERE)
        children[opens.cumsum() - 1, table.rows[leaders, level]] = nodes
        nodes, tests = _merge(children, fresh)
        edges.append(_edges(tests, observation, fresh))
        if sum(map(len, edges)) > most_edges:
            return None
        leaders, fresh = leaders[opens], fresh + len(tests)
    root = int(nodes[0])
    for observation, codes in table.inert.items():
        if len(codes) < sizes[observation]:
            tests = np.where(np.isin(np.arange(sizes[observation]), codes), root, _NOWHERE)[None]
            edges.append(_edges(tests, observation, fresh))
            root, fresh = fresh, fresh + 1
    return Diagram(root, np.concatenate(edges))


def _first_differences(table: Table) -> Array:
    """The first level at which each row differs from the one before."""
    levels = np.full(len(table.rows), -1, np.int32)
    for level in reversed(range(len(table.active))):
        column = table.rows[:, level]
        levels[1:][column[1:] != column[:-1]] = level
    return levels


def _merge(children: Array, fresh: int) -> tuple[Array, Array]:
    """A node for each row of children, and the distinct rows that needed a new one."""
    nodes = children[:, 0].copy()
    matters = (children != nodes[:, None]).any(axis=1)
    tests = children[matters]
    _, first, which = np.unique(group_ids(list(tests.T), len(tests)), return_index=True, return_inverse=True)
    nodes[matters] = fresh + which
    return nodes, tests[first]


def _edges(tests: Array, observation: int, fresh: int) -> Array:
    node, code = np.nonzero(tests != _NOWHERE)
    return np.stack([fresh + node, np.full(len(node), observation), code, tests[node, code]], axis=1)
