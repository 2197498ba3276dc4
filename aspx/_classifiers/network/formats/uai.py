"""Reads the BAYES files of the UAI competitions, which are nothing but counts and numbers."""

import itertools
import re

import numpy as np

from aspx._arrays import Array
from aspx._classifiers.network.formats.declarations import MAX_CELLS, Declarations, check_agrum_order, fill
from aspx._classifiers.network.network import Network
from aspx._errors import AspxError

# The format has no comments, but aGrUM names the variable in one after each scope.
_AGRUM_COMMENT = re.compile(r"(?m)^[\d \t]++#")
# After an empty line and the table's length, aGrUM puts two spaces before each row, and one after it.
_AGRUM_TABLE = re.compile(r"\n\n\d++\n  (?:\S++ )++(?=\n)")


class _Words:
    """The words of a file outside its comments, which are read once each, in order."""

    def __init__(self, text: str) -> None:
        lines = (line.partition("#")[0].split() for line in text.split("\n"))
        self._rest = ((number, word) for number, line in enumerate(lines, start=1) for word in line)

    def read(self) -> tuple[int, str]:
        """Read the next word, with its line's number. At the end of the file, the word is empty."""
        return next(self._rest, (0, ""))

    def read_several(self, count: int) -> list[str]:
        """Read this many words, or as many as are left."""
        return [word for _, word in itertools.islice(self._rest, count)]

    def read_integer(self, what: str) -> int:
        """Read a count or an index. For errors, `what` says what it is."""
        line, word = self.read()
        if not word:
            raise AspxError(f"expected {what}, but the file ends; it may be cut short")
        if not (word.isascii() and word.isdigit() and len(word) < 10):
            raise AspxError(f"line {line}: expected {what}, but found {word[:30]!r}; correct it")
        return int(word)


def read_uai(text: str) -> Network:
    """Read the numbers of states, then each table's scope, and then the tables.

    Variable N is `var_N`. The last variable of a table's scope is its child, and varies fastest.
    """
    words = _Words(text)
    _, kind = words.read()
    if kind != "BAYES":
        raise AspxError(
            f"this UAI file begins with {kind[:30]!r}, and only a BAYES one is a Bayesian network"
        )
    found = _read_variables(words, len(text))
    table_count = words.read_integer("the number of tables")
    scopes = [_read_scope(words) for _ in range(table_count)]
    agrum_sign = _sign_of_agrum(text, table_count)
    for *parents, name in scopes:
        table = found.new_table(name, parents)
        length = words.read_integer("the length of a table")
        fill(table, words.read_several(length), name)
        if _is_transposed(table):
            raise AspxError(
                f"the table of {name!r} is transposed, as pgmpy writes UAI; save the network as BIF"
            )
        if agrum_sign is not None:
            check_agrum_order(table, name, agrum_sign)
    line, extra = words.read()
    if extra:
        raise AspxError(f"line {line}: expected the end of the file, but found {extra[:30]!r}; correct it")
    return found.network()


def _read_variables(words: _Words, file_length: int) -> Declarations:
    """Declare each variable, with its states numbered from 0."""
    count = words.read_integer("the number of variables")
    sizes = [words.read_integer("a number of states") for _ in range(count)]
    if sum(sizes) > min(file_length, MAX_CELLS):
        raise AspxError(
            f"it declares {sum(sizes):,} states, and cannot hold their tables; it may be cut short"
        )
    found = Declarations()
    for index, size in enumerate(sizes):
        found.declare(f"var_{index}", [str(state) for state in range(size)])
    return found


def _read_scope(words: _Words) -> list[str]:
    """Read the names of a table's variables. An empty scope gets one empty name, which is refused later."""
    length = words.read_integer("the length of a scope")
    indices = [words.read_integer("a variable") for _ in range(length)]
    return [f"var_{index}" for index in indices] or [""]


def _sign_of_agrum(text: str, tables: int) -> str | None:
    """Say what shows that aGrUM wrote the file, if anything does."""
    if len(_AGRUM_COMMENT.findall(text)) >= tables:
        return "this UAI file has the comments that aGrUM writes"
    if len(_AGRUM_TABLE.findall(text)) >= tables:
        return "this UAI file has its tables laid out as aGrUM writes them"
    return None


def _is_transposed(table: Array) -> bool:
    """Say whether the table sums to 1 only with the child varying slowest."""
    size = table.shape[-1]
    return np.allclose(table.reshape(size, -1).sum(0), 1) and not np.allclose(table.sum(-1), 1, atol=0.01)
