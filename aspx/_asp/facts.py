"""A classifier and its instances, written as facts."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from aspx._asp.library import encoding
from aspx._asp.terms import Vocabulary
from aspx._errors import AspxError
from aspx._model.arrays import Array, Codes
from aspx._model.classifier import Classifier
from aspx._model.diagram import build_diagram
from aspx._model.table import spell_count
from aspx._model.weights import ZERO, Weights

# The most holds/3 facts that are written as a whole table.
MAX_CELLS = 250_000
# Up to this many evaluations, forces/3 reads the literal table.
LITERAL_UP_TO = 64


def lines(facts: Iterable[str]) -> str:
    return "".join(f"{fact}.\n" for fact in facts)


class Facts:
    """The facts of one classifier and explanandum."""

    def __init__(self, classifier: Classifier, target: int) -> None:
        self.classifier, self.schema, self.target = classifier, classifier._schema, target
        self.words = Vocabulary(self.schema.domains)
        self._diagrams: dict[int, str] = {}
        self._settings = [(x, code) for x, size in enumerate(self.schema.sizes) for code in range(size)]
        names = self.words.names
        self.variables = (
            self.unary("observation", self.schema.observations)
            + self.unary("classification", self.schema.classifications)
            + self.binary("domain", self._settings)
            + self.unary("explanandum", [target])
        )
        self.influences = lines(f"influence({names[a]},{names[b]})" for a, b in classifier._edges)

    def unary(self, predicate: str, variables: Iterable[int]) -> str:
        return lines(f"{predicate}({self.words.names[x]})" for x in variables)

    def binary(self, predicate: str, settings: Iterable[tuple[int, int]]) -> str:
        return lines(f"{predicate}({self.words.pair(x, code)})" for x, code in settings)

    def positions(self) -> str:
        return lines(f"position({self.words.pair(x, code)},{code})" for x, code in self._settings)

    def current(self, evaluation: Codes) -> str:
        return self.binary("current", enumerate(evaluation))

    def rows(self, rows: Array, variables: Sequence[int] | None = None, first: int = 0) -> str:
        """Rows of codes, numbered from `first`, with a column for each of these variables or for all."""
        columns = range(rows.shape[1]) if variables is None else variables
        pairs = [[self.words.pair(x, code) for code in range(self.schema.sizes[x])] for x in columns]
        return lines(
            f"holds({number},{own[code]})"
            for number, row in enumerate(rows.tolist(), start=first)
            for own, code in zip(pairs, row, strict=True)
        )

    def table_fits(self) -> bool:
        return self.classifier._size * len(self.schema.names) <= MAX_CELLS

    def table(self) -> str:
        if not self.table_fits():
            raise AspxError(
                f"holds/3 would list {spell_count(self.classifier._size)} evaluations of "
                f"{len(self.schema.names)} variables, over the limit of {MAX_CELLS:,} facts; "
                "ask the classifier through forces/3, which works at any size"
            )
        return self.rows(self.classifier._table.every_evaluation())

    def representation(self) -> str:
        """The name of the file in `encodings/forces` that answers for this classifier."""
        if isinstance(self.classifier._decider, Weights):
            return "weights"
        return "table" if self.classifier._size <= LITERAL_UP_TO else "diagram"

    def forces(self, values: Iterable[int] | None = None) -> str:
        """Rules and facts for forces/3: on these values of the explanandum, or else on everything."""
        rules = encoding("forces", f"forces/{self.representation()}")
        return rules + (self.table() if self.representation() == "table" else self.compressed(values))

    def compressed(self, values: Iterable[int] | None = None) -> str:
        decider = self.classifier._decider
        if isinstance(decider, Weights):
            return self._weights(decider, values)
        asked = self.schema.classifications if values is None else [self.target]
        return "".join(map(self._diagram, asked))

    def _diagram(self, c: int) -> str:
        if c not in self._diagrams:
            diagram = build_diagram(self.classifier._table, c)
            count, pair = len(self.schema.classifications), self.words.pair

            def node(number: int) -> int:  # apart from the nodes of the other classifications
                return number * count + c - self.schema.width

            self._diagrams[c] = lines(
                itertools.chain(
                    [f"_root({node(diagram.root)})"],
                    (f"_leaf({node(code + 1)},{pair(c, code)})" for code in range(self.schema.sizes[c])),
                    (f"_edge({node(n)},{pair(o, u)},{node(m)})" for n, o, u, m in diagram.edges.tolist()),
                )
            )
        return self._diagrams[c]

    def _weights(self, weights: Weights, asked: Iterable[int] | None) -> str:
        classes = self.words.values[self.target]
        pairs = [self.words.pair(o, u) for o, u in self.classifier._values.T.tolist()]
        rows, columns = np.nonzero(weights.weights != ZERO)
        cells = zip(rows.tolist(), columns.tolist(), weights.weights[rows, columns].tolist(), strict=True)
        unasked = [] if asked is None else sorted(set(range(len(classes))).difference(asked))
        return lines(
            itertools.chain(
                (
                    f"_prior({v},{p})"
                    for v, p in zip(classes, weights.prior.tolist(), strict=True)
                    if p != ZERO
                ),
                (f"_earlier({r},{v})" for r, v in itertools.combinations(classes, 2)),
                (f"_weight({classes[v]},{pairs[row]},{weight})" for row, v, weight in cells),
                (f"_unasked({classes[v]})" for v in unasked),
            )
        )
