"""What every format's reader does with the variables and tables that it finds."""

import functools
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import lark
import numpy as np

from aspx._arrays import Array
from aspx._errors import AspxError, listing, spell_count, suggestion
from aspx._model.domain import Domain
from aspx._model.labels import unescaped
from aspx._model.network import Network

MAX_CELLS = 10_000_000
MAX_PARENTS = 30
FULL_TABLES = "save the network with a full probability table for every variable"

QUOTED = r'"(?:[^"\\]|\\[\s\S])*+"'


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

    def new_table(self, name: str, parents: Sequence[str]) -> Array:
        """To be filled in. It has an axis for each parent, and then one for the variable."""
        for x in (name, *parents):
            if x not in self.domains:
                raise AspxError(f"a table is about {x!r}, which is not declared{suggestion(x, self.domains)}")
        if name in self._tables:
            raise AspxError(f"{name!r} has more than one probability table; keep one")
        if len(parents) > MAX_PARENTS:
            raise AspxError(f"{name!r} has {len(parents):,} parents, over the limit of {MAX_PARENTS}")
        shape = [len(self.domains[x]) for x in (*parents, name)]
        self._cells += math.prod(shape)
        if self._cells > MAX_CELLS:
            raise AspxError(
                f"with that of {name!r}, the tables would have {spell_count(self._cells)} cells, "
                f"over the limit of {MAX_CELLS:,}; give it fewer parents"
            )
        self._parents[name], self._tables[name] = tuple(parents), np.full(shape, np.nan)
        return self._tables[name]

    def network(self) -> Network:
        if bare := [name for name in self.domains if name not in self._tables]:
            raise AspxError(f"no probability table for {listing(bare)}; the file may be cut short")
        parents, tables = (
            {name: own[name] for name in self.domains} for own in (self._parents, self._tables)
        )
        return Network(self.domains, parents, tables)  # type: ignore[arg-type]


def fill(table: Array, words: Sequence[str], name: str) -> None:
    """Put these numbers into the table, or a part of it, with its last axis varying fastest."""
    if len(words) != table.size:
        raise AspxError(f"the table of {name!r} has {len(words):,} numbers, not {table.size:,}; correct it")
    try:
        table[...] = np.array(words, float).reshape(table.shape)
    except ValueError:
        stray = next(word for word in words if not _is_float(word))
        raise AspxError(
            f"the table of {name!r} has {stray[:40]!r}, which is not a number; correct it"
        ) from None


def _is_float(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True


def unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1].replace('\\"', '"') if re.fullmatch(QUOTED, text) else " ".join(text.split())


def without_comments(text: str, comment: str) -> str:
    return re.sub(f"({QUOTED})|{comment}", lambda found: found[1] or " ", text)


def matched(text: str, options: Iterable[Mapping[str, object]]) -> list[str] | None:
    """The one way to read the text as a name from each of the options in turn, for as long as it lasts.

    Names may hold spaces and commas without quotes, so only what was declared can tell where one ends.
    """
    pieces = list(re.finditer(rf'{QUOTED}|[^\s,"]+', text))
    if len(pieces) > 20 * MAX_PARENTS:
        return None
    readings: dict[int, list[list[str]]] = {0: [[]]}
    whole = [] if pieces else [list[str]()]
    for known, _ in zip(options, pieces, strict=False):
        longer: dict[int, list[list[str]]] = {}
        for start, heads in readings.items():
            for end in range(start + 1, min(start + 20, len(pieces)) + 1):
                if (
                    name := unescaped(unquoted(text[pieces[start].start() : pieces[end - 1].end()]))
                ) in known:
                    longer.setdefault(end, []).extend([*head, name] for head in heads[:2])
        readings = longer
        whole += readings.get(len(pieces), ())
    return whole[-1] if whole and all(len(other) < len(whole[-1]) for other in whole[:-1]) else None


@contextmanager
def at_line(token: lark.Token) -> Iterator[None]:
    try:
        yield
    except AspxError as error:
        raise AspxError(f"line {token.line}: {error}") from None


@functools.cache
def _parser(grammar: str) -> lark.Lark:
    return lark.Lark(grammar, parser="lalr")


def parse(grammar: str, text: str, phrases: Mapping[str, str]) -> lark.Tree[lark.Token]:
    """`phrases` says what each terminal is that is not literal text."""
    parser = _parser(grammar)
    try:
        return parser.parse(text)
    except (lark.UnexpectedToken, lark.UnexpectedCharacters) as error:
        names = error.expected if isinstance(error, lark.UnexpectedToken) else error.allowed
        words = {
            phrases.get(name) or repr(parser.get_terminal(name).pattern.value)
            for name in names - {"$END", "COMMENT", "SPACE"}
        }
        expected = " or ".join(sorted(words))
        if isinstance(error, lark.UnexpectedToken) and error.token.type == "$END":
            line = text.rstrip().count("\n") + 1
            raise AspxError(
                f"line {line}: expected {expected}, but the file ends; it may be cut short"
            ) from None
        found = text[error.pos_in_stream :][:30].split("\n")[0]
        raise AspxError(f"line {error.line}: expected {expected}, but found {found!r}; correct it") from None
