"""The Bayesian Interchange Format, as bnlearn, pgmpy, aGrUM and JavaBayes write it."""

import itertools
import re
from typing import Any

import numpy as np

from aspx._arrays import Array
from aspx._errors import AspxError, listing
from aspx._model.network import Network
from aspx._read import declarations
from aspx._read.declarations import FULL_TABLES, QUOTED, Declarations, at_line, fill, matched, unquoted

COMMENT = r"\/\/[^\n]*+|\/\*(?:[^*]|\*(?!\/))*+(?:\*\/)?"

# Writers quote nothing, so a list of names is one token, and is split by what has been declared.
_GRAMMAR = rf"""
start: (network | variable | probability | ";")*
network: "network" NAMES? "{{" PROPERTY* "}}"
variable: "variable" NAMES "{{" PROPERTY* "type" WORD "[" COUNT "]" "{{" NAMES "}}" ";"? PROPERTY* "}}"
probability: "probability" NAMES "{{" (PROPERTY | table | default | row)* "}}"
table: "table" NUMBERS ";"
default: "default" NUMBERS ";"
row: STATES NUMBERS ";"

NAMES: /(?!\s|{COMMENT})(?:{QUOTED}|{COMMENT}|[^{{}};"])++/
STATES: /\((?>{QUOTED}|{COMMENT}|[^{{}};"])*\)/
NUMBERS: /(?!\s|{COMMENT})(?:{COMMENT}|[^{{}}();"])++/
PROPERTY: /property\b(?:(?:{QUOTED}|[^;"])*+;|[^;]*+;)/
WORD: /\w+/
COUNT: /[0-9]{{1,9}}/
COMMENT: /{COMMENT}/
SPACE: /\s+/
%ignore COMMENT
%ignore SPACE
"""
_PHRASES = {
    "NAMES": "a name",
    "STATES": "the parents' states in brackets",
    "NUMBERS": "probabilities",
    "PROPERTY": "a property",
    "WORD": "'discrete'",
    "COUNT": "the number of states",
}


def read_bif(text: str) -> Network:
    found, blocks = Declarations(), declarations.parse(_GRAMMAR, text, _PHRASES)
    for block in blocks.find_data("variable"):
        name, kind, count, states = (part for part in block.children if part.type != "PROPERTY")
        with at_line(name):
            own = unquoted(_plain(name))
            if kind != "discrete":
                raise AspxError(f"{own!r} is a {kind} variable; only discrete ones are read")
            found.declare(own, _states(own, _plain(states), int(count)))
    for block in blocks.find_data("probability"):
        _read_table(found, *block.children)
    return found.network()


def _plain(text: str) -> str:
    return declarations.without_comments(text, COMMENT) if "/" in text else text


def _states(name: str, text: str, count: int) -> list[str]:
    """States are parted by commas, which an interval may also hold, or else by spaces."""
    piece = rf'{QUOTED}|[^,"]'
    for state in (
        rf"(?:{piece})+",
        rf"(?:[(\[\]][^,()\[\]]*,[^,()\[\]]*[)\]\[]|{piece})+",
        rf'{QUOTED}|[^\s,"]+',
    ):
        if len(states := [unquoted(s) for s in re.findall(state, text) if s.strip()]) == count:
            return states
    raise AspxError(f"{name!r} declares {count} states but lists another number; correct it")


def _read_table(found: Declarations, head: Any, *entries: Any) -> None:
    with at_line(head):
        name, *parents = _family(found, _plain(head).strip())
        table = found.new_table(name, parents)
    given, default = np.zeros(table.shape[:-1], bool), None
    places = [{state: code for code, state in enumerate(found.domains[x].labels)} for x in parents]
    for entry in entries:
        with at_line(entry if isinstance(entry, str) else entry.children[0]):
            if isinstance(entry, str):
                if function := re.match(r"property\s+function\s+(\w+)", entry):
                    raise AspxError(f"noisy-{function[1].upper()} tables are not read; {FULL_TABLES}")
                continue
            numbers = _plain(entry.children[-1]).replace(",", " ").split()
            if entry.data == "default":
                fill(default := np.empty(table.shape[-1]), numbers, name)
                continue
            row = _row(name, _plain(entry.children[0]), places) if entry.data == "row" else ()
            if given[row].any():
                raise AspxError(f"the table of {name!r} has two rows for the same parent states; keep one")
            given[row] = True
            fill(
                np.moveaxis(table[row], -1, 0), numbers, name
            )  # in a whole table, the variable varies slowest
    with at_line(head):
        _complete(found, name, parents, table, given, default)


def _family(found: Declarations, head: str) -> list[str]:
    """The variable and then its parents, with or without a bar between."""
    if not (head.startswith("(") and head.endswith(")")):
        raise AspxError(
            f"expected a variable and its parents in brackets, but found {head[:40]!r}; correct it"
        )
    names = re.sub(rf"({QUOTED})|\|", lambda part: part[1] or ",", head[1:-1])
    listed = [unquoted(name) for name in re.findall(rf'(?:{QUOTED}|[^,"])+', names) if name.strip()]
    if not found.domains.keys() >= set(listed):
        listed = matched(names, itertools.repeat(found.domains)) or listed
    return listed or [""]


def _row(name: str, label: str, places: list[dict[str, int]]) -> tuple[int, ...]:
    states: list[str] | None = [state.strip() for state in label[1:-1].split(",")]
    if states is not None and (len(states) != len(places) or not all(map(dict.__contains__, places, states))):
        states = matched(label[1:-1], places)
    if states is None or len(states) != len(places):
        expected = "; ".join(listing(own, 6) for own in places) or "no parent"
        raise AspxError(
            f"the table of {name!r} is malformed: {label[:60]!r} is not one state each of {expected}"
        )
    return tuple(map(dict.__getitem__, places, states))


def _complete(
    found: Declarations, name: str, parents: list[str], table: Array, given: Array, default: Array | None
) -> None:
    if default is not None:
        table[~given] = default
    elif not given.all():
        codes = np.unravel_index(given.argmin(), given.shape)
        states = ", ".join(
            f"{x}={found.domains[x].labels[code]}" for x, code in zip(parents, codes, strict=True)
        )
        raise AspxError(f"there are no probabilities of {name!r}{' given ' * bool(states)}{states}; add them")
