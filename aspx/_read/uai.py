"""The BAYES files of the UAI competitions, which are nothing but counts and numbers."""

import itertools
import re

import numpy as np

from aspx._arrays import Array
from aspx._errors import AspxError
from aspx._model.network import Network
from aspx._read.declarations import MAX_CELLS, Declarations, check_agrum_order, fill

# The format has no comments, but aGrUM names the variable in one after each scope.
_AGRUM_COMMENT = re.compile(r"(?m)^[\d \t]++#")
# After an empty line and the table's length, aGrUM puts two spaces before each row, and one after it.
_AGRUM_TABLE = re.compile(r"\n\n\d++\n  (?:\S++ )++(?=\n)")


def read_uai(text: str) -> Network:
    """Variable N is `var_N`. The last variable of a table's scope is its child, and varies fastest."""
    lines = (line.partition("#")[0].split() for line in text.split("\n"))
    words = ((number, word) for number, line in enumerate(lines, start=1) for word in line)

    def count(what: str) -> int:
        line, word = next(words, (0, ""))
        if not word:
            raise AspxError(f"expected {what}, but the file ends; it may be cut short")
        if not (word.isascii() and word.isdigit() and len(word) < 10):
            raise AspxError(f"line {line}: expected {what}, but found {word[:30]!r}; correct it")
        return int(word)

    if (kind := next(words, (0, ""))[1]) != "BAYES":
        raise AspxError(
            f"this UAI file begins with {kind[:30]!r}, and only a BAYES one is a Bayesian network"
        )
    found = Declarations()
    sizes = [count("a number of states") for _ in range(count("the number of variables"))]
    if sum(sizes) > min(len(text), MAX_CELLS):
        raise AspxError(
            f"it declares {sum(sizes):,} states, and cannot hold their tables; it may be cut short"
        )
    for x, size in enumerate(sizes):
        found.declare(f"var_{x}", list(map(str, range(size))))
    scopes = [
        [f"var_{count('a variable')}" for _ in range(count("the length of a scope"))] or [""]
        for _ in range(count("the number of tables"))
    ]
    agrum_sign = _sign_of_agrum(text, len(scopes))
    for *parents, name in scopes:
        table = found.new_table(name, parents)
        fill(table, [word for _, word in itertools.islice(words, count("the length of a table"))], name)
        if _is_transposed(table):
            raise AspxError(
                f"the table of {name!r} is transposed, as pgmpy writes UAI; save the network as BIF"
            )
        if agrum_sign is not None:
            check_agrum_order(table, name, agrum_sign)
    for line, word in words:
        raise AspxError(f"line {line}: expected the end of the file, but found {word[:30]!r}; correct it")
    return found.network()


def _sign_of_agrum(text: str, tables: int) -> str | None:
    """Say what shows that aGrUM wrote the file, if anything does."""
    if len(_AGRUM_COMMENT.findall(text)) >= tables:
        return "this UAI file has the comments that aGrUM writes"
    if len(_AGRUM_TABLE.findall(text)) >= tables:
        return "this UAI file has its tables laid out as aGrUM writes them"
    return None


def _is_transposed(table: Array) -> bool:
    """Whether it sums to 1 only with the child varying slowest."""
    size = table.shape[-1]
    return np.allclose(table.reshape(size, -1).sum(0), 1) and not np.allclose(table.sum(-1), 1, atol=0.01)
