"""A table as facts, as a decision diagram, or scanned on demand."""

import itertools
import math
from collections.abc import Collection
from functools import cached_property

from aspx._asp.facts import lines
from aspx._asp.solver import Source
from aspx._backends.base import Backend
from aspx._backends.family import Family
from aspx._backends.tables.diagram import Diagram, build_diagram
from aspx._backends.tables.family import TableFamily
from aspx._backends.tables.scan import Scanner
from aspx._model.table import Table

# Up to this many evaluations, forces/3 reads the literal table.
LITERAL_UP_TO = 64
# Past this many edges, diagrams take longer to ground than the table does to scan.
MOST_EDGES = 20_000
# A network's table is built for a diagram only if it has no more rows, and takes no more seconds, than this.
QUICK_TABLE = 300_000, 0.1
# The longest that a table may be reckoned to take, where nothing else will serve.
SLOW_TABLE_SECONDS = 60


class TableBackend(Backend):
    def serves(self) -> bool:
        return self.model.can_tabulate()

    def suits(self) -> bool:
        return self.model.inputs <= LITERAL_UP_TO and self.model.can_tabulate(*QUICK_TABLE)

    def forces(self, values: Collection[int] | None = None) -> Source:
        return Source(self.library.rules("forces", "forces/table") + self.facts.table())


class DiagramBackend(Backend):
    def serves(self) -> bool:
        return self.model.can_tabulate()

    def suits(self) -> bool:
        at_hand = isinstance(self.model.decider, Table) or self.model.can_tabulate(*QUICK_TABLE)
        return at_hand and self._small is not None

    def forces(self, values: Collection[int] | None = None) -> Source:
        return Source(self.library.rules("forces", "forces/diagram") + self._text)

    def compressed(self) -> tuple[str, str] | None:
        return ("diagram", self._text) if self.model.can_tabulate(seconds=SLOW_TABLE_SECONDS) else None

    @cached_property
    def _small(self) -> list[Diagram] | None:
        return self._diagrams(MOST_EDGES)

    def _diagrams(self, most_edges: float) -> list[Diagram] | None:
        diagrams = []
        for c in self.model.schema.classifications:
            if (diagram := build_diagram(self.model.table, c, most_edges)) is None:
                return None
            diagrams.append(diagram)
            most_edges -= len(diagram.edges)
        return diagrams

    @cached_property
    def _text(self) -> str:
        diagrams = self._small or self._diagrams(math.inf) or []
        return "".join(map(self._facts_of, self.model.schema.classifications, diagrams))

    def _facts_of(self, c: int, diagram: Diagram) -> str:
        schema, pair = self.model.schema, self.facts.words.pair

        def node(number: int) -> int:  # apart from the nodes of the other classifications
            return number * len(schema.classifications) + c - schema.width

        return lines(
            itertools.chain(
                [f"_root({node(diagram.root)})"],
                (f"_leaf({node(code + 1)},{pair(c, code)})" for code in range(schema.sizes[c])),
                (f"_edge({node(n)},{pair(o, u)},{node(m)})" for n, o, u, m in diagram.edges.tolist()),
            )
        )


class ScanBackend(Backend):
    """Nothing of the table is grounded, not even a small family."""

    def serves(self) -> bool:
        return self.model.can_tabulate()

    def forces(self, values: Collection[int] | None = None) -> Source:
        return self.on_demand(self._scanner)

    def family(self, classification: int) -> Family:
        return TableFamily(self.model, classification, whole_up_to=0)

    @cached_property
    def _scanner(self) -> Scanner:
        return Scanner(self.model.table)
