"""Netica's DNET-1 format, as Netica and GeNIe write it."""

import re

from aspx._errors import AspxError, listing, warn
from aspx._model.domain import Domain
from aspx._model.labels import number
from aspx._model.network import Network
from aspx._read import declarations
from aspx._read.declarations import (
    C_COMMENT,
    MAX_DEPTH,
    QUOTED,
    Declarations,
    at_line,
    fill,
    unquoted,
    without_comments,
)

# As in NET, a value is one token however it is nested. A setting, such as a font, has a block for a value.
_GRAMMAR = rf"""
start: "bnet" NAMES? _body ";"?
_body: "{{" (node | other | attribute | setting | ";")* "}}"
node: _NODE NAMES _body
other: WORD NAMES? _body
attribute: KEY VALUE ";"
setting: KEY (VALUE? _body | ";")

KEY.3: /\w+\s*=/
_NODE.2: /node\b/
WORD: /\w+/
NAMES: /(?!\s|{C_COMMENT})(?:{C_COMMENT}|[^{{}};="])++/
VALUE: /(?!\s|{C_COMMENT})(?:[^{{}};="\/]++|{QUOTED}|{C_COMMENT}|\/)++/
{declarations.ignoring(C_COMMENT)}"""
_PHRASES = {
    "KEY": "an attribute and '='",
    "_NODE": "'node'",
    "WORD": "another block",
    "NAMES": "a name",
    "VALUE": "a value",
}


def read_dne(text: str) -> Network:
    _check_depth(text)
    found, variables = Declarations(), []
    for head, *parts in declarations.blocks(declarations.parse(_GRAMMAR, text, _PHRASES), "node"):
        name, values = without_comments(head), declarations.attributes(parts)
        if values.get("kind") not in ("CONSTANT", "ASSUME"):  # a title is a constant too
            variables.append((head, name, values))
            with at_line(head):
                _check_kind(name, values)
                _declare(found, name, values)
    for head, name, values in variables:
        with at_line(head):
            _read_table(found, name, values)
    network = found.network()
    without_table = [name for _, name, values in variables if not _has_table(values)]
    if without_table:
        warn(f"no table for {listing(without_table)}; as in Netica, all states are taken as equally likely")
    return network


def _check_depth(text: str) -> None:
    depth = 0
    for mark in re.finditer(rf"{QUOTED}|{C_COMMENT}|[{{}}]|\"(?s:.*)", text):
        depth += {"{": 1, "}": -1}.get(mark[0], 0)
        if depth > MAX_DEPTH:
            raise AspxError(f"its blocks are nested over the limit of {MAX_DEPTH} deep")


def _check_kind(name: str, values: dict[str, str]) -> None:
    if (kind := values.get("kind", "NATURE")) != "NATURE":
        raise AspxError(f"{name!r} is a {kind[:40].lower()} node, and only nature nodes are read; remove it")
    if "(" in name:
        raise AspxError(f"{name!r} inherits its attributes, which is not read; write them out in the node")
    if re.search("[1-9]", values.get("delays", "")):
        raise AspxError(f"{name!r} has a time delay, so this is a dynamic network; expand its time in Netica")
    if "equation" in values and not _has_table(values):
        raise AspxError(
            f"{name!r} has an equation and no table; choose Table > Equation to Table in Netica, and save it"
        )


def _has_table(values: dict[str, str]) -> bool:
    return "probs" in values or "functable" in values


def _items(text: str) -> list[str]:
    """An empty item keeps its place. Netica breaks a long string with a backslash."""
    items = re.findall(rf'((?:{QUOTED}|[^,"])*+),', re.sub(r"\\\n\s*", "", text) + ",")
    return list(map(unquoted, items)) if text.strip() else []


def _declare(found: Declarations, name: str, values: dict[str, str]) -> None:
    """A state with no name is named by its title, its interval, its level, or else its position."""
    states, titles, levels = (_items(values.get(key, "")) for key in ("states", "statetitles", "levels"))
    if values.get("discrete") == "FALSE":
        if not levels:
            raise AspxError(f"{name!r} is a continuous node with no intervals; discretise it in Netica")
        found.declare_intervals(name, states or titles, levels)
        return
    count = len(states or titles or levels) or _count(name, values)
    choices = [names for names in (states, titles, levels) if len(names) == count]
    found.declare(
        name, [next(filter(None, names)) for names in zip(*choices, map(str, range(count)), strict=True)]
    )


def _count(name: str, values: dict[str, str]) -> int:
    if not re.fullmatch("[0-9]{1,5}", count := values.get("numstates", "")):
        raise AspxError(f"{name!r} lists no states; add them")
    return int(count)


def _read_table(found: Declarations, name: str, values: dict[str, str]) -> None:
    table = found.new_table(name, _items(values.get("parents", "")))
    words = re.sub("[(),]", " ", values.get("probs", values.get("functable", ""))).split()
    if "probs" in values:
        fill(table, words, name)
    elif "functable" in values:
        found.determine(name, table, [_result(found.domains[name], word) for word in words])
    else:
        table[...] = 1 / table.shape[-1]


def _result(domain: Domain, word: str) -> str:
    """A continuous node's result may be a number in one of its intervals."""
    return word if domain.bins is None or number(word) is None else str(domain.labels[domain.code(word)])
