"""Reads the Bayesian Interchange Format, as bnlearn, pgmpy, aGrUM and JavaBayes write it."""

import re
from typing import Any

import numpy as np

from aspx._arrays import Array
from aspx._classifiers.network.formats import declarations
from aspx._classifiers.network.formats.declarations import (
    BRACKETED,
    C_COMMENT,
    FULL_TABLES,
    QUOTED,
    Declarations,
    at_line,
    fill,
    unquoted,
    without_comments,
)
from aspx._classifiers.network.network import Network
from aspx._errors import AspxError, listing

# Writers quote nothing, so a list of names is one token, and is split by what has been declared.
_GRAMMAR = rf"""
start: (network | variable | probability | ";" | REMARK)*
network: "network" NAMES? "{{" _PROPERTY* "}}"
variable: "variable" NAMES "{{" _PROPERTY* "type" WORD "[" COUNT "]" "{{" NAMES "}}" ";"? _PROPERTY* "}}"
probability: "probability" NAMES "{{" (_PROPERTY | noisy | table | default | row)* "}}"
noisy: FUNCTION WORD ";"
table: "table" NUMBERS ";"
default: "default" NUMBERS ";"
row: STATES NUMBERS ";"

NAMES: /(?!\s|{C_COMMENT})(?:{QUOTED}|{C_COMMENT}|[^{{}};"])++/
STATES: /\((?>{QUOTED}|{C_COMMENT}|[^{{}};"])*\)/
NUMBERS: /(?!\s|{C_COMMENT})(?:[^{{}}();"\/]++|{C_COMMENT}|\/)++/
FUNCTION.2: /property\s+function\b(?=\s+\w+\s*;)/
_PROPERTY: /property\b(?:(?:{QUOTED}|[^;"])*+;|[^;]*+;)/
WORD: /\w+/
COUNT: /[0-9]{{1,9}}/
REMARK: /[#%][^\n]*/
{declarations.ignoring(C_COMMENT)}"""
_PHRASES = {
    "NAMES": "a name",
    "STATES": "the parents' states in brackets",
    "NUMBERS": "probabilities",
    "FUNCTION": "a property",
    "_PROPERTY": "a property",
    "WORD": "'discrete'",
    "COUNT": "the number of states",
}
# States are parted by commas, or by the commas outside brackets, or by spaces. Their number tells which.
_ITEM = rf'(?:{QUOTED}|[^,"])++'
_STATES = (_ITEM, rf'(?:{QUOTED}|{BRACKETED}|[^,"])++', rf'{QUOTED}|(?:{BRACKETED}|[^\s,"])++')


def read_bif(text: str) -> Network:
    tree = declarations.parse(_GRAMMAR, text, _PHRASES)
    found = Declarations()
    for head, kind, count, listed in declarations.blocks(tree, "variable"):
        with at_line(head):
            name = unquoted(without_comments(head))
            if kind != "discrete":
                raise AspxError(f"{name!r} is a {kind} variable; only discrete ones are read")
            found.declare(name, _states(name, without_comments(listed), int(count)))
    for head, *entries in declarations.blocks(tree, "probability"):
        _read_table(found, head, entries)
    return found.network()


def _split(pattern: str, text: str) -> list[str]:
    """List the pattern's matches that are not blank, without their quotes."""
    return [unquoted(item) for item in re.findall(pattern, text) if item.strip()]


def _states(name: str, text: str, count: int) -> list[str]:
    """Split a list of states in the first way that gives the declared count."""
    for pattern in _STATES:
        states = _split(pattern, text)
        if len(states) == count:
            return states
    raise AspxError(
        f"{name!r} declares {count} states but lists {len(_split(_ITEM, text))}; "
        "correct it, and quote any state that holds a comma"
    )


def _names(found: Declarations, text: str) -> list[str]:
    """Split a list of variables at its commas, or else by what has been declared."""
    names = _split(_ITEM, text)
    if all(name in found.domains for name in names):
        return names
    return found.names(text)


def _read_table(found: Declarations, head: Any, entries: list[Any]) -> None:
    """Read a `probability` block. Each entry is one row, the whole table, or a default for the other rows."""
    with at_line(head):
        before_bar, after_bar = declarations.halves(without_comments(head))
        family = _names(found, before_bar) + _names(found, after_bar)
        name, *parents = family or [""]
        table = found.new_table(name, parents)
    given = np.zeros(table.shape[:-1], bool)
    default = None
    codes = [_state_codes(found, parent) for parent in parents]
    for entry in entries:
        first, last = entry.children[0], entry.children[-1]
        with at_line(first):
            if entry.data == "noisy":
                raise AspxError(
                    f"{name!r} has a noisy-{last.upper()} table, which is not read; {FULL_TABLES}"
                )
            numbers = without_comments(last).replace(",", " ").split()
            row = _row(name, without_comments(first), codes) if entry.data == "row" else ()
            already_given = default is not None if entry.data == "default" else given[row].any()
            if already_given:
                raise AspxError(f"the table of {name!r} has two rows for the same parent states; keep one")
            if entry.data == "default":
                default = np.empty(table.shape[-1])
                fill(default, numbers, name)
            else:
                # In a whole table, the variable itself varies slowest.
                cells = table[row] if row else np.moveaxis(table, -1, 0)
                fill(cells, numbers, name)
                given[row] = True
    if default is not None:
        np.copyto(table, default, where=~given[..., None])
    elif not given.all():
        condition = _first_missing_row(found, parents, given)
        raise AspxError(f"line {head.line}: no probabilities of {name!r}{condition}; add them")


def _state_codes(found: Declarations, name: str) -> dict[str, int]:
    return {state: code for code, state in enumerate(found.domains[name].labels)}


def _first_missing_row(found: Declarations, parents: list[str], given: Array) -> str:
    """Describe the first row that was not given, as " given a=yes, b=no". With no parents, say nothing."""
    row = np.unravel_index(given.argmin(), given.shape)
    states = [
        f"{parent}={found.domains[parent].labels[code]}" for parent, code in zip(parents, row, strict=True)
    ]
    return f" given {', '.join(states)}" if states else ""


def _row(name: str, label: str, codes: list[dict[str, int]]) -> tuple[int, ...]:
    """Turn a row's label, such as `(yes, no)`, into the code of each parent's state.

    If its commas do not part one state of each, there must be just one other way to read it.
    """
    states = [state.strip() for state in label[1:-1].split(",")]
    if len(states) != len(codes) or not all(map(dict.__contains__, codes, states)):
        ways = [way for way in declarations.readings(label[1:-1], codes) if len(way) == len(codes)]
        if len(ways) != 1:
            expected = "; ".join(listing(known, 6) for known in codes) or "no parent"
            raise AspxError(
                f"the table of {name!r} is malformed: {label[:60]!r} is not one state each of {expected}"
            )
        states = ways[0]
    return tuple(map(dict.__getitem__, codes, states))
