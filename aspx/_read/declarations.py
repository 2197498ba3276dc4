"""What every format's reader does with the variables and tables that it finds."""

import math
from collections.abc import Sequence

import numpy as np

from aspx._arrays import Array
from aspx._errors import AspxError, listing, spell_count, suggestion
from aspx._model.domain import Domain
from aspx._model.labels import number, repeated, unescaped
from aspx._model.network import Network
from aspx._read.syntax import readings, words

MAX_CELLS = 10_000_000
MAX_PARENTS = 30
FULL_TABLES = "save the network with a full probability table for every variable"


class Declarations:
    def __init__(self) -> None:
        self.domains: dict[str, Domain] = {}
        self._parents: dict[str, tuple[str, ...]] = {}
        self._tables: dict[str, Array] = {}
        self._cells = 0

    def declare(self, name: str, states: Sequence[str]) -> None:
        if not name:
            raise AspxError("a variable has no name; give it one")
        if name in self.domains:
            raise AspxError(f"{name!r} is declared more than once; keep one declaration")
        self.domains[name] = Domain(name, [unescaped(state) for state in states])

    def names(self, text: str) -> list[str]:
        """The variables in a list that may have nothing but spaces between them."""
        found = readings(text, [self.domains] * (MAX_PARENTS + 1))
        if len(found) > 1:
            raise AspxError(
                f"a list of variables could be {listing(found[0])}, or else {listing(found[1])}; "
                "rename those whose names hold a space"
            )
        return found[0] if found else words(text)

    def new_table(self, name: str, parents: Sequence[str]) -> Array:
        """To be filled in. It has an axis for each parent, and then one for the variable."""
        for x in (name, *parents):
            if x not in self.domains:
                raise AspxError(f"a table is about {x!r}, which is not declared{suggestion(x, self.domains)}")
        if name in self._tables:
            raise AspxError(f"{name!r} has more than one probability table; keep one")
        if len(parents) > MAX_PARENTS:
            raise AspxError(f"{name!r} has {len(parents):,} parents, over the limit of {MAX_PARENTS}")
        if twice := repeated([name, *parents]):
            raise AspxError(f"the table of {name!r} names {listing(twice)} twice; name each variable once")
        shape = [len(self.domains[x]) for x in (*parents, name)]
        self._cells += math.prod(shape)
        if self._cells > MAX_CELLS:
            raise AspxError(
                f"with that of {name!r}, the tables would have {spell_count(self._cells)} cells, "
                f"over the limit of {MAX_CELLS:,}; give it fewer parents"
            )
        self._parents[name], self._tables[name] = tuple(parents), np.empty(shape)
        return self._tables[name]

    def network(self) -> Network:
        if bare := [name for name in self.domains if name not in self._tables]:
            raise AspxError(f"no probability table for {listing(bare)}; the file may be cut short")
        parents = {name: self._parents[name] for name in self.domains}
        return Network(self.domains, parents, {name: self._tables[name] for name in self.domains})


def fill(table: Array, numbers: Sequence[str], name: str) -> None:
    """Put these numbers into the table, or a part of it, with its last axis varying fastest."""
    if len(numbers) != table.size:
        raise AspxError(f"the table of {name!r} has {len(numbers):,} numbers, not {table.size:,}; correct it")
    try:
        table[...] = np.array(numbers, float).reshape(table.shape)
    except ValueError:
        stray = next(word for word in numbers if number(word) is None)[:40]
        raise AspxError(f"the table of {name!r} has {stray!r}, which is not a number; correct it") from None


def check_agrum_order(table: Array, name: str, sign: str) -> None:
    """aGrUM varies the first parent fastest, in formats where other programs vary the last."""
    *parents, child = range(table.ndim)
    if not np.array_equal(table.transpose([*parents[::-1], child]).ravel(), table.ravel(), equal_nan=True):
        raise AspxError(
            f"{sign}, and aGrUM orders the rows of {name!r} opposite to other programs, so they could be "
            "read either way; save the network as BIF"
        )
