"""Reads Hugin's NET language, as Hugin, SamIam, GeNIe, bnlearn, pgmpy and aGrUM write it."""

import re
from typing import Any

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
from aspx._errors import AspxError

COMMENT = rf"%[^\n]*+|{C_COMMENT}"

# A value is one token however it is nested, since a table's brackets say nothing that its sizes do not.
_GRAMMAR = rf"""
start: _item* | "class" NAMES "{{" (attribute | _item)* "}}"
_item: net | node | potential | REMARK
net: "net" NAMES? _body
node: KIND NAMES _body
potential: "potential" NAMES _body
_body: "{{" attribute* "}}" ";"?
attribute: KEY VALUE ";"

KIND.2: /(?:(?:temporal|discrete|continuous|function)\s+)*(?:node|decision|utility|function|instance)\b/
KEY.3: /[\w.-]+\s*=/
NAMES: /(?!\s|{COMMENT})(?:{QUOTED}|{COMMENT}|[^{{}};"])++/
VALUE: /(?!\s|{COMMENT})(?:[^{{}};"%\/]++|{QUOTED}|{COMMENT}|\/)++/
REMARK: /#[^\n]*/
{declarations.ignoring(COMMENT)}"""
_PHRASES = {"KIND": "'node'", "KEY": "an attribute and '='", "NAMES": "a name", "VALUE": "a value"}


def read_net(text: str) -> Network:
    tree = declarations.parse(_GRAMMAR, text, _PHRASES)
    found = Declarations()
    for kind, head, *parts in declarations.blocks(tree, "node"):
        with at_line(kind):
            name = unquoted(without_comments(head, COMMENT))
            for word in kind.split():
                if word not in ("discrete", "node"):
                    raise AspxError(f"{name!r} is a {word} node; only discrete chance nodes are read")
            _declare(found, name, declarations.attributes(parts, COMMENT))
    for head, *parts in declarations.blocks(tree, "potential"):
        with at_line(head):
            _read_table(found, head, parts)
    return found.network()


def _read_table(found: Declarations, head: str, parts: list[Any]) -> None:
    """Read a `potential` block."""
    child, parents = declarations.halves(without_comments(head, COMMENT))
    name = unquoted(child)
    table = found.new_table(name, found.names(parents))
    data = declarations.attributes(parts, COMMENT).get("data")
    if data is None:
        raise AspxError(f"the potential of {name!r} has no data; {FULL_TABLES}")
    fill(table, re.sub("[(),]", " ", data).split(), name)


def _declare(found: Declarations, name: str, values: dict[str, str]) -> None:
    """Declare a node's variable from its attributes.

    A state with an empty label is named by its interval, its truth value, its number, or else its position.
    """
    if "states" not in values:
        raise AspxError(f"{name!r} lists no states; add them")
    labels = _items(values["states"])
    numbers = _items(values.get("state_values", ""))
    subtype = values.get("subtype")
    if subtype == "interval" and numbers:
        found.declare_intervals(name, labels, numbers)
        return
    fallbacks = ["false", "true"] if subtype == "boolean" else numbers
    if len(fallbacks) != len(labels):
        fallbacks = [str(position) for position in range(len(labels))]
    found.declare(name, [label or fallback for label, fallback in zip(labels, fallbacks, strict=True)])


def _items(text: str) -> list[str]:
    """Split a list at the spaces and commas that are outside quotes and brackets."""
    return [unquoted(word) for word in re.findall(rf'{QUOTED}|(?:{BRACKETED}|[^\s,"])++', text)]
