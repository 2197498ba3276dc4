"""A classifier's variables, instances and evaluations, written as facts."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from aspx._arrays import Array, Codes
from aspx._asp.terms import Vocabulary
from aspx._errors import AspxError, spell_count
from aspx._model.model import Model

# The most holds/3 facts that are written as a whole table.
MAX_CELLS = 250_000


def lines(facts: Iterable[str]) -> str:
    return "".join(f"{fact}.\n" for fact in facts)


class Facts:
    """The facts of one model and explanandum. A part of a model keeps the terms of the `whole`."""

    def __init__(self, model: Model, target: int, whole: "Facts | None" = None) -> None:
        self.model, self.schema, self.target = model, model.schema, target
        self.words: Vocabulary = Vocabulary(self.schema.domains, None if whole is None else whole.words)
        # The names of the whole's observations that this part leaves out.
        self.unobserved: set[str] = (
            set() if whole is None else set(whole.words.names[: whole.schema.width]) - set(self.words.names)
        )
        self.settings = [(x, code) for x, size in enumerate(self.schema.sizes) for code in range(size)]

    @cached_property
    def variables(self) -> str:
        return (
            self.unary("observation", self.schema.observations)
            + self.unary("classification", self.schema.classifications)
            + self.binary("domain", self.settings)
            + self.unary("explanandum", [self.target])
        )

    @cached_property
    def influences(self) -> str:
        return lines(f"influence({self.words.names[a]},{self.words.names[b]})" for a, b in self.model.edges)

    def unary(self, predicate: str, variables: Iterable[int]) -> str:
        return lines(f"{predicate}({self.words.names[x]})" for x in variables)

    def binary(self, predicate: str, settings: Iterable[tuple[int, int]]) -> str:
        return lines(f"{predicate}({self.words.pair(x, code)})" for x, code in settings)

    def positions(self) -> str:
        return lines(f"position({self.words.pair(x, code)},{code})" for x, code in self.settings)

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

    @cached_property
    def size(self) -> int:
        """The number of evaluations. If they are far too many to list, impossible inputs may be counted."""
        return self.model.table.size if self.model.can_tabulate(seconds=2) else self.model.inputs

    def table_fits(self) -> bool:
        return self.size * len(self.schema.names) <= MAX_CELLS

    def every_evaluation(
        self, remedy: str = "ask the classifier through forces/3, which works at any size"
    ) -> Array:
        if not self.table_fits():
            raise AspxError(
                f"holds/3 would list {spell_count(self.size)} evaluations of "
                f"{len(self.schema.names)} variables, over the limit of {MAX_CELLS:,} facts; {remedy}"
            )
        return self.model.table.every_evaluation()

    def table(self) -> str:
        return self.rows(self.every_evaluation())
