"""What the readers of networks share: quotes, comments and lists, and the variables and tables found."""

import functools
import itertools
import math
import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import lark
import numpy as np

from aspx._arrays import Array
from aspx._classifiers.network.network import Network
from aspx._errors import AspxError, listing, spell_count, suggestion, unknown
from aspx._variables.bins import Bins
from aspx._variables.domain import Domain
from aspx._variables.labels import number, repeated, unescaped

MAX_CELLS = 10_000_000
MAX_PARENTS = 30
MAX_DEPTH = 100
FULL_TABLES = "save the network with a full probability table for every variable"

QUOTED = r'(?<!\\)"(?:[^"\\]++|\\[\s\S])*+"'
C_COMMENT = r"\/\/[^\n]*+|\/\*(?:[^*]++|\*(?!\/))*+(?:\*\/)?"
# As in `(1, 2]`, `]1,2[` and `f(a, b)`, whose commas part no states.
BRACKETED = r"(?:[(\[]|\](?=[-+\d]))[^()\[\]]*+[)\]\[]"

_WORD = re.compile(rf'{QUOTED}|[^\s,"]+')
_MOST_WORDS_IN_A_NAME = 20
_INFINITY = re.compile(r"[+-]?inf(inity)?", re.IGNORECASE)


def parse(grammar: str, text: str, phrases: Mapping[str, str]) -> list[Any]:
    """Parse the text, and return its outermost parts.

    For errors, `phrases` says what each terminal is that is not literal text.
    """
    parser = _parser(grammar)
    try:
        return parser.parse(text).children
    except (lark.UnexpectedToken, lark.UnexpectedCharacters) as error:
        terminals = error.expected if isinstance(error, lark.UnexpectedToken) else error.allowed
        expected = _describe_terminals(parser, terminals, phrases)
        if isinstance(error, lark.UnexpectedToken) and error.token.type == "$END":
            line = text.rstrip().count("\n") + 1
            raise AspxError(
                f"line {line}: expected {expected}, but the file ends; it may be cut short"
            ) from None
        found = text[error.pos_in_stream :][:30].split("\n")[0]
        raise AspxError(f"line {error.line}: expected {expected}, but found {found!r}; correct it") from None


def _describe_terminals(parser: lark.Lark, terminals: set[str], phrases: Mapping[str, str]) -> str:
    """Put into words what the parser would have accepted."""
    options = set()
    for name in terminals - {"$END", "<END-OF-FILE>", "COMMENT", "REMARK", "SPACE"}:
        options.add(phrases.get(name) or repr(parser.get_terminal(name).pattern.value))
    return " or ".join(sorted(options)) or "the end of the file"


@functools.cache
def _parser(grammar: str) -> lark.Lark:
    return lark.Lark(grammar, parser="lalr")


def ignoring(comment: str) -> str:
    """Write the last lines of a grammar, which make it skip these comments, and spaces."""
    return f"COMMENT: /{comment}/\nSPACE: /\\s+/\n%ignore COMMENT\n%ignore SPACE\n"


def blocks(parts: Iterable[Any], rule: str) -> Iterator[list[Any]]:
    """Yield the parts of each block that this rule of the grammar matched, in the file's order."""
    return (block.children for block in parts if getattr(block, "data", None) == rule)


def attributes(parts: Iterable[Any], comment: str = C_COMMENT) -> dict[str, str]:
    """Collect a block's `key = value` parts, each value without its outer brackets."""
    values = {}
    for key, value in blocks(parts, "attribute"):
        name = key.rstrip("=").strip()
        values[name] = without_comments(value, comment).removeprefix("(").removesuffix(")")
    return values


@contextmanager
def at_line(token: lark.Token) -> Iterator[None]:
    """Put this token's line number before the message of any AspxError that is raised inside."""
    try:
        yield
    except AspxError as error:
        raise AspxError(f"line {token.line}: {error}") from None


def without_comments(text: str, comment: str = C_COMMENT) -> str:
    """Replace each comment outside quotes by a space, and strip the ends."""
    return re.sub(f"({QUOTED})|{comment}", lambda found: found[1] or " ", text).strip()


def unquoted(text: str) -> str:
    """Take the quotes off a name. In one that has none, make each run of white space a single space."""
    text = text.strip()
    if re.fullmatch(QUOTED, text):
        return text[1:-1].replace('\\"', '"')
    return " ".join(text.split())


def halves(head: str) -> tuple[str, str]:
    """Split `(variable | parents)` into what stands before the bar and what stands after it."""
    found = re.fullmatch(rf"\(((?:{QUOTED}|[^|](?!\Z))*+)\|?(.*)\)", head, re.DOTALL)
    if not found:
        raise AspxError(
            f"expected a variable and its parents in brackets, but found {head[:40]!r}; correct it"
        )
    return found[1], found[2]


def readings(text: str, options: Iterable[Container[str]]) -> list[list[str]]:
    """Find ways to read the whole text as a name from each of the options in turn.

    Writers leave names with spaces and commas unquoted, so only what was declared can tell where one ends.
    A reading may stop before the last option. At most two of each length are kept, which shows ambiguity.
    """
    spans = [word.span() for word in _WORD.finditer(text)]
    # The readings of the text's beginning, by the number of words that they take up.
    prefixes: dict[int, list[list[str]]] = {0: [[]]}
    complete = prefixes.get(len(spans), [])
    for known in options:
        longer: dict[int, list[list[str]]] = {}
        for start, ways in prefixes.items():
            next_words = spans[start : start + _MOST_WORDS_IN_A_NAME]
            for end, last_word in enumerate(next_words, start + 1):
                name = unescaped(unquoted(text[spans[start][0] : last_word[1]]))
                if name in known:
                    extended = [[*way, name] for way in ways]
                    longer[end] = (longer.get(end, []) + extended)[:2]
        prefixes = longer
        complete = complete + prefixes.get(len(spans), [])
    return complete


class Declarations:
    """The variables and tables that a file has declared so far."""

    def __init__(self) -> None:
        self.domains: dict[str, Domain] = {}
        self._parents: dict[str, tuple[str, ...]] = {}
        self._tables: dict[str, Array] = {}
        self._cells = 0
        self._falling: set[str] = set()  # the variables whose bins the file lists from the highest down

    def declare(self, name: str, states: Sequence[str], bins: Bins | None = None) -> None:
        """Add a variable with these states."""
        if not name:
            raise AspxError("a variable has no name; give it one")
        if name in self.domains:
            raise AspxError(f"{name!r} is declared more than once; keep one declaration")
        self.domains[name] = Domain(name, [unescaped(state) for state in states], bins)

    def declare_intervals(self, name: str, states: Sequence[str], edges: Sequence[str]) -> None:
        """Add a variable whose states are the intervals between these edges.

        Bins always rise, so falling edges are reversed. A state with no name is named by its edges.
        """
        if len(edges) < 2 or len(states) not in (0, len(edges) - 1):
            raise AspxError(
                f"{name!r} has {len(states)} states and {len(edges)} edges of intervals; "
                "give it one edge more than states"
            )
        numbers = [_read_edge(name, edge) for edge in edges]
        if numbers[0] > numbers[-1]:
            self._falling.add(name)
            states, edges, numbers = states[::-1], edges[::-1], numbers[::-1]
        spans = [f"{low} - {high}" for low, high in itertools.pairwise(edges)]
        labels = tuple(
            unescaped(state) or span for state, span in itertools.zip_longest(states, spans, fillvalue="")
        )
        bins = Bins(_cuts(name, numbers), labels, (numbers[0], numbers[-1]))
        # Where a number names a state, a finding could mean either, and the name wins.
        named_by_numbers = any(number(label) is not None for label in labels)
        self.declare(name, labels, None if named_by_numbers else bins)

    def names(self, text: str) -> list[str]:
        """Split a list of variables that may have nothing but spaces between them."""
        found = readings(text, [self.domains] * (MAX_PARENTS + 1))
        if len(found) > 1:
            raise AspxError(
                f"a list of variables could be {listing(found[0])}, or else {listing(found[1])}; "
                "rename those whose names hold a space"
            )
        if found:
            return found[0]
        return [unquoted(word) for word in _WORD.findall(text)]

    def new_table(self, name: str, parents: Sequence[str]) -> Array:
        """Make a variable's table, and return a view of it, whose every cell the reader must fill in.

        The view has an axis for each parent and then one for the variable, with states in the file's order.
        """
        self._check_family(name, parents)
        family = (*parents, name)
        shape = [len(self.domains[variable]) for variable in family]
        self._cells += math.prod(shape)
        if self._cells > MAX_CELLS:
            raise AspxError(
                f"with that of {name!r}, the tables would have {spell_count(self._cells)} cells, "
                f"over the limit of {MAX_CELLS:,}; give it fewer parents"
            )
        self._parents[name] = tuple(parents)
        self._tables[name] = np.empty(shape)
        falling_axes = tuple(axis for axis, variable in enumerate(family) if variable in self._falling)
        return np.flip(self._tables[name], falling_axes)

    def _check_family(self, name: str, parents: Sequence[str]) -> None:
        """Refuse a second table, too many parents, and a variable that is undeclared or repeated."""
        for variable in (name, *parents):
            if variable not in self.domains:
                hint = suggestion(variable, self.domains)
                raise AspxError(f"a table is about {variable!r}, which is not declared{hint}")
        if name in self._tables:
            raise AspxError(f"{name!r} has more than one probability table; keep one")
        if len(parents) > MAX_PARENTS:
            raise AspxError(f"{name!r} has {len(parents):,} parents, over the limit of {MAX_PARENTS}")
        if twice := repeated([name, *parents]):
            raise AspxError(f"the table of {name!r} names {listing(twice)} twice; name each variable once")

    def determine(self, name: str, table: Array, results: Sequence[str]) -> None:
        """Make one state certain in each row. It is given by name, or as `#0`, `#1` and so on."""
        states = self.domains[name].labels
        if name in self._falling:
            states = states[::-1]
        codes = {}
        for code, state in enumerate(states):
            codes[f"#{code}"] = codes[state] = str(code)
        for result in results:
            if result not in codes:
                raise unknown(f"resulting state of {name!r},", result[:40], states)
        # The first column holds each row's code for a moment, so that `fill` checks their number.
        fill(table[..., 0], [codes[result] for result in results], name)
        table[...] = table[..., :1] == np.arange(len(states))

    def network(self) -> Network:
        """Make the network, in which every variable must have its table."""
        without_table = [name for name in self.domains if name not in self._tables]
        if without_table:
            raise AspxError(f"no probability table for {listing(without_table)}; the file may be cut short")
        parents = {name: self._parents[name] for name in self.domains}
        tables = {name: self._tables[name] for name in self.domains}
        return Network(self.domains, parents, tables)


def _read_edge(name: str, edge: str) -> float:
    """Read the edge of an interval, which may be infinite."""
    value = float(edge) if _INFINITY.fullmatch(edge) else number(edge)
    if value is None:
        raise AspxError(f"{name!r} has the edge {edge[:40]!r}; correct it to a number")
    return value


def _cuts(name: str, edges: Sequence[float]) -> tuple[float, ...]:
    """Turn the rising edges of a file's intervals into the cuts between bins.

    An interval holds its lower edge and not its upper one. An edge that stands twice is a state.

    A bin is closed on the right, so it ends at the last float below an edge.
    """
    steps = itertools.pairwise(edges[:-1])
    cuts = [edge if edge == before else math.nextafter(edge, -math.inf) for before, edge in steps]
    if list(edges) != sorted(edges) or repeated(cuts):
        raise AspxError(f"the intervals of {name!r} overlap, with the edges {listing(edges)}; sort them")
    return tuple(cuts)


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
    """Refuse a table whose meaning depends on the order of its rows. `sign` says what points to aGrUM.

    aGrUM varies the first parent fastest, in formats where other programs vary the last.
    """
    *parents, child = range(table.ndim)
    reordered = table.transpose([*parents[::-1], child])
    if not np.array_equal(reordered.ravel(), table.ravel(), equal_nan=True):
        raise AspxError(
            f"{sign}, and aGrUM orders the rows of {name!r} opposite to other programs, so they could be "
            "read either way; save the network as BIF"
        )
