"""Reads Netica's DNET-1 format, as Netica and GeNIe write it."""

import re

from aspx._classifiers.network.formats import declarations
from aspx._classifiers.network.formats.declarations import (
    C_COMMENT,
    MAX_DEPTH,
    QUOTED,
    Declarations,
    at_line,
    fill,
    unquoted,
    without_comments,
)
from aspx._classifiers.network.network import Network
from aspx._errors import AspxError, listing, warn
from aspx._variables.domain import Domain
from aspx._variables.labels import number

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
    tree = declarations.parse(_GRAMMAR, text, _PHRASES)
    found = Declarations()
    variables = []
    for head, *parts in declarations.blocks(tree, "node"):
        name = without_comments(head)
        values = declarations.attributes(parts)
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
    """Refuse blocks that are nested too deep. Braces in quotes and comments do not count."""
    depth = 0
    for mark in re.finditer(rf"{QUOTED}|{C_COMMENT}|[{{}}]|\"(?s:.*)", text):
        depth += {"{": 1, "}": -1}.get(mark[0], 0)
        if depth > MAX_DEPTH:
            raise AspxError(f"its blocks are nested over the limit of {MAX_DEPTH} deep")


def _check_kind(name: str, values: dict[str, str]) -> None:
    """Refuse a node that is not a plain chance variable, or that has an equation in place of a table."""
    kind = values.get("kind", "NATURE")
    if kind != "NATURE":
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
    """Split a list at the commas outside quotes. An empty item keeps its place."""
    if not text.strip():
        return []
    unbroken = re.sub(r"\\\n\s*", "", text)  # Netica breaks a long string with a backslash
    items = re.findall(rf'((?:{QUOTED}|[^,"])*+),', unbroken + ",")
    return [unquoted(item) for item in items]


def _declare(found: Declarations, name: str, values: dict[str, str]) -> None:
    """Declare a node's variable from its attributes.

    A state with no name is named by its title, its interval, its level, or else its position.
    """
    states = _items(values.get("states", ""))
    titles = _items(values.get("statetitles", ""))
    levels = _items(values.get("levels", ""))
    if values.get("discrete") == "FALSE":
        if not levels:
            raise AspxError(f"{name!r} is a continuous node with no intervals; discretise it in Netica")
        found.declare_intervals(name, states or titles, levels)
        return
    count = len(states or titles or levels) or _stated_count(name, values)
    full_lists = [names for names in (states, titles, levels) if len(names) == count]
    labels = []
    for position in range(count):
        given = [names[position] for names in full_lists if names[position]]
        labels.append(given[0] if given else str(position))
    found.declare(name, labels)


def _stated_count(name: str, values: dict[str, str]) -> int:
    """Read the number of states of a node that does not list them."""
    count = values.get("numstates", "")
    if not re.fullmatch("[0-9]{1,5}", count):
        raise AspxError(f"{name!r} lists no states; add them")
    return int(count)


def _read_table(found: Declarations, name: str, values: dict[str, str]) -> None:
    """Fill a node's table from its probabilities, or from each row's resulting state, or else uniformly."""
    table = found.new_table(name, _items(values.get("parents", "")))
    words = re.sub("[(),]", " ", values.get("probs", values.get("functable", ""))).split()
    if "probs" in values:
        fill(table, words, name)
    elif "functable" in values:
        found.determine(name, table, [_result(found.domains[name], word) for word in words])
    else:
        table[...] = 1 / table.shape[-1]


def _result(domain: Domain, word: str) -> str:
    """Name the state that an entry of a `functable` means. A continuous node's may be given by a number."""
    if domain.bins is None or number(word) is None:
        return word
    return str(domain.labels[domain.code(word)])
