"""The backends that read a table: as facts, as a decision diagram, or scanned on demand.

A diagram is the table as a tree that tests the observations in order, with equal subtrees merged and needless
tests dropped: a reduced ordered decision diagram, with an edge for each value.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array, Codes, group_ids
from aspx._asp.facts import lines
from aspx._asp.solver import Source
from aspx._boxes import Box, Oracle, Search, Space
from aspx._classifiers.backend import Backend
from aspx._classifiers.family import Family, TableFamily
from aspx._classifiers.sorts import backend_type
from aspx._clock import tick
from aspx._model.table import Table
from aspx._pairs import PairOracle
from aspx._tuning import TUNING

# Up to this many evaluations, forces/3 reads the literal table.
LITERAL_UP_TO = 64
# Past this many edges, diagrams take longer to ground than the table does to scan.
MOST_EDGES = 20_000
# The longest that a table may be reckoned to take, where nothing else will serve.
SLOW_TABLE_SECONDS = 60
# If this many of a long table's first rows already need too many edges, the rest are not looked at.
_FIRST_ROWS = 1 << 18
# The node of a diagram to which an impossible input leads.
_NOWHERE = 0


class _Tabulated(Backend):
    """A backend for any model whose table can be built."""

    def serves(self) -> bool:
        return self.model.can_tabulate()

    def plain_oracle(self) -> Oracle:
        return Scanner(self.model.table)

    @cached_property
    def pairs(self) -> PairOracle:
        """That of the model's own backend, if it has one, since a table knows nothing of probabilities."""
        for name in self.model.decider.backends:
            backend = backend_type(name)(self.facts, self.library)
            if not isinstance(backend, _Tabulated) and backend.serves():
                return backend.pairs
        return super().pairs


class TableBackend(_Tabulated):
    """Gives clingo every row, as holds/3."""

    representation = "table"

    def suits(self) -> bool:
        return self.model.inputs <= LITERAL_UP_TO and self.model.can_tabulate(*TUNING.quick_table)

    def forces(self, values: Collection[int] | None = None) -> Source:
        return Source(self.library.rules("forces", "forces/table") + self.facts.table())


class DiagramBackend(_Tabulated):
    """Gives clingo a decision diagram for each classification."""

    representation = "diagram"

    def suits(self) -> bool:
        at_hand = isinstance(self.model.decider, Table) or self.model.can_tabulate(*TUNING.quick_table)
        return at_hand and self._small_diagrams is not None

    def forces(self, values: Collection[int] | None = None) -> Source:
        return Source(self.library.rules("forces", "forces/diagram") + self._diagram_facts)

    def compressed(self) -> tuple[str, str] | None:
        if not self.model.can_tabulate(seconds=SLOW_TABLE_SECONDS):
            return None
        return "diagram", self._diagram_facts

    @cached_property
    def _small_diagrams(self) -> list[Diagram] | None:
        return self._diagrams(MOST_EDGES)

    def _diagrams(self, most_edges: float) -> list[Diagram] | None:
        """Build each classification's diagram, unless they would have more than these edges in all."""
        diagrams = []
        for classification in self.model.schema.classifications:
            diagram = build_diagram(self.model.table, classification, most_edges)
            if diagram is None:
                return None
            diagrams.append(diagram)
            most_edges -= len(diagram.edges)
        return diagrams

    @cached_property
    def _diagram_facts(self) -> str:
        """The input of forces/diagram.lp, however large the diagrams are."""
        diagrams = self._small_diagrams or self._diagrams(math.inf) or []
        return "".join(map(self._facts_of, self.model.schema.classifications, diagrams))

    def _facts_of(self, classification: int, diagram: Diagram) -> str:
        """Write the root, leaves and edges of one classification's diagram."""
        schema = self.model.schema
        pair = self.facts.terms.pair

        def node(number: int) -> int:
            """Number a node apart from those of the other classifications."""
            return number * len(schema.classifications) + classification - schema.width

        codes = range(schema.sizes[classification])
        leaves = lines(f"_leaf({node(code + 1)},{pair(classification, code)})" for code in codes)
        edges = lines(
            f"_edge({node(parent)},{pair(observation, code)},{node(child)})"
            for parent, observation, code, child in diagram.edges.tolist()
        )
        return f"_root({node(diagram.root)}).\n{leaves}{edges}"


class ScanBackend(_Tabulated):
    """Scans the table while clingo solves. Nothing of it is grounded, not even a small family."""

    def forces(self, values: Collection[int] | None = None) -> Source:
        return self.on_demand()

    def family(self, classification: int) -> Family:
        return TableFamily(self.model, classification, whole_up_to=0)


@dataclass(frozen=True)
class Diagram:
    """A decision diagram of one classification.

    Node `code + 1` is the leaf for that code. An edge is (node, observation, code, next node).
    """

    root: int
    edges: Array


def build_diagram(table: Table, classification: int, most_edges: float = math.inf) -> Diagram | None:
    """Build a classification's diagram, or give None if that takes too many edges.

    Equal subtrees are merged, one observation at a time from the last. The table's rows are in order, so the
    rows under each node of the tree are consecutive.
    """
    if _beginning_is_too_large(table, classification, most_edges):
        return None
    sizes = table.schema.sizes
    branches_at = _first_differences(table)
    # The nodes of the level below, which are at first the leaves, and the first row under each.
    nodes = table.column(classification).astype(np.int64) + 1
    first_rows = np.arange(len(nodes))
    next_node = sizes[classification] + 1
    edges = [np.empty((0, 4), np.int64)]
    for level, observation in reversed(list(enumerate(table.active))):
        tick()
        is_first_child = branches_at[first_rows] < level
        parents = is_first_child.cumsum() - 1
        children = np.full((is_first_child.sum(), sizes[observation]), _NOWHERE)
        children[parents, table.rows[first_rows, level]] = nodes
        nodes, tests = _merge(children, next_node)
        edges.append(_edges(tests, observation, next_node))
        if sum(map(len, edges)) > most_edges:
            return None
        first_rows = first_rows[is_first_child]
        next_node += len(tests)

    # An inert observation has no column. It needs a test, above the root, only if some value is impossible.
    root = int(nodes[0])
    for observation, codes in table.inert.items():
        if len(codes) < sizes[observation]:
            possible = np.isin(np.arange(sizes[observation]), codes)
            test = np.where(possible, root, _NOWHERE)
            edges.append(_edges(test[None], observation, next_node))
            root = next_node
            next_node += 1
    return Diagram(root, np.concatenate(edges))


def _beginning_is_too_large(table: Table, classification: int, most_edges: float) -> bool:
    """Say whether the first rows of a long table already need too many edges."""
    if most_edges == math.inf or len(table.rows) <= 2 * _FIRST_ROWS:
        return False
    points, outcomes = np.hsplit(table.rows[:_FIRST_ROWS], [len(table.active)])
    beginning = Table(table.schema, points, outcomes, table.inert)
    return build_diagram(beginning, classification, most_edges) is None


def _first_differences(table: Table) -> Array:
    """Find the first level at which each row differs from the one before. For the first row, that is -1."""
    levels = np.full(len(table.rows), -1, np.int32)
    for level in reversed(range(len(table.active))):
        column = table.rows[:, level]
        levels[1:][column[1:] != column[:-1]] = level
    return levels


def _merge(children: Array, next_node: int) -> tuple[Array, Array]:
    """Find a node for each row of children, and list the distinct rows that needed a new one.

    Children that are all the same need no test, so that child serves as their node.
    """
    nodes = children[:, 0].copy()
    needs_test = (children != nodes[:, None]).any(axis=1)
    tests = children[needs_test]
    ids = group_ids(list(tests.T), len(tests))
    _, first, which = np.unique(ids, return_index=True, return_inverse=True)
    nodes[needs_test] = next_node + which
    return nodes, tests[first]


def _edges(tests: Array, observation: int, first_node: int) -> Array:
    """List the edges of consecutive nodes that test an observation. Each has a row of children in `tests`."""
    node, code = np.nonzero(tests != _NOWHERE)
    return np.stack([first_node + node, np.full(len(node), observation), code, tests[node, code]], axis=1)


class Scanner(Oracle):
    """An oracle that searches a table by intersecting sets of rows, which are packed as bits."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.space = Space(table.schema.sizes[: table.schema.width])
        self.rows_within = lru_cache(maxsize=256)(self._rows_within)

    def evaluations(self) -> Search:
        return _Scan(self, self.table.schema.width, lambda codes: codes != IMPOSSIBLE)

    def counterexamples(self, c: int, code: int) -> Search:
        return _Scan(self, c, lambda codes: (codes != code) & (codes != IMPOSSIBLE))

    def conditions(self, c: int, code: int) -> list[Search]:
        return [_Scan(self, c, lambda codes: codes == code)]

    def _rows_within(self, observation: int, values: Box) -> Array:
        """Find the set of rows in which an observation has one of these values."""
        allowed = self.space.flags(values)[self.space.starts[observation] :]
        return np.packbits(allowed.take(self.table.column(observation)))


class _Scan(Search):
    """A search for the rows whose code for a classification is `wanted`."""

    def __init__(self, scanner: Scanner, classification: int, wanted: Callable[[Array], Array]) -> None:
        self._scanner = scanner
        self._classification = classification
        self._wanted = wanted

    @cached_property
    def _wanted_rows(self) -> Array:
        return np.packbits(self._wanted(self._scanner.table.column(self._classification)))

    def margins(self, points: Array) -> Array:
        table = self._scanner.table
        codes = table.decide(points)[:, self._classification - table.schema.width]
        return np.where(self._wanted(codes), 1.0, -1.0)

    def find(self, box: Box) -> Codes | None:
        """Find the first wanted row in the box, with a value from the box for each inert observation."""
        table = self._scanner.table
        space = self._scanner.space
        rows = self._wanted_rows.copy()
        for observation in table.active:
            field = space.fields[observation]
            if field & ~box:
                rows &= self._scanner.rows_within(observation, box & field)
        row = _first_bit(rows)
        if row is None:
            return None

        point = table.evaluations(np.array([row]))[0].tolist()
        for observation, possible in table.inert.items():
            codes = np.intersect1d(possible, space.allowed(box, observation))
            if not len(codes):
                return None
            point[observation] = int(codes[0])
        return tuple(point[: table.schema.width])


def _first_bit(packed: Array) -> int | None:
    """Find the position of the first bit that is set. Each byte begins with its highest bit."""
    at = int(packed.astype(bool).argmax())
    byte = int(packed[at])
    if not byte:
        return None
    return 8 * at + 8 - byte.bit_length()
