"""Hugin's NET language, as Hugin, SamIam, GeNIe, bnlearn, pgmpy and aGrUM write it."""

import itertools
import re
from typing import Any

from aspx._errors import AspxError
from aspx._model.network import Network
from aspx._read import bif, declarations
from aspx._read.declarations import FULL_TABLES, QUOTED, Declarations, at_line, fill, matched, unquoted

COMMENT = rf"%[^\n]*+|{bif.COMMENT}"

# A value is one token however it is nested, since a table's brackets say nothing that its sizes do not.
_GRAMMAR = rf"""
start: _item* | "class" NAMES "{{" (attribute | _item)* "}}"
_item: net | node | potential
net: "net" NAMES? _body
node: KIND NAMES _body
potential: "potential" NAMES _body
_body: "{{" attribute* "}}" ";"?
attribute: KEY VALUE ";"

KIND.2: /(?:(?:temporal|discrete|continuous|function)\s+)*(?:node|decision|utility|function|instance)\b/
KEY.3: /[\w.-]+\s*=/
NAMES: /(?!\s|{COMMENT})(?:{QUOTED}|{COMMENT}|[^{{}};"])++/
VALUE: /(?!\s|{COMMENT})(?:[^{{}};"%\/]++|{QUOTED}|{COMMENT}|\/)++/
COMMENT: /{COMMENT}/
SPACE: /\s+/
%ignore COMMENT
%ignore SPACE
"""
_PHRASES = {"KIND": "'node'", "KEY": "an attribute and '='", "NAMES": "a name", "VALUE": "a value"}


def read_net(text: str) -> Network:
    found, items = Declarations(), declarations.parse(_GRAMMAR, text, _PHRASES)
    for kind, head, *attributes in (node.children for node in items.find_data("node")):
        with at_line(kind):
            name = unquoted(_plain(head))
            for word in set(kind.split()) - {"discrete", "node"}:
                raise AspxError(f"{name!r} is a {word} node; only discrete chance nodes are read")
            found.declare(name, _states(name, _values(attributes)))
    for head, *attributes in (potential.children for potential in items.find_data("potential")):
        with at_line(head):
            names = _plain(head).strip().removeprefix("(").removesuffix(")").replace("|", " ")
            name, *parents = matched(names, itertools.repeat(found.domains)) or names.split() or [""]
            table, data = found.new_table(name, parents), _values(attributes).get("data")
            if data is None:
                raise AspxError(f"the potential of {name!r} has no data; {FULL_TABLES}")
            fill(table, re.sub("[(),]", " ", data).split(), name)
    return found.network()


def _plain(text: str) -> str:
    return declarations.without_comments(text, COMMENT)


def _values(attributes: list[Any]) -> dict[str, str]:
    return {
        key.rstrip("=").strip(): _plain(value).strip() for key, value in (own.children for own in attributes)
    }


def _states(name: str, values: dict[str, str]) -> list[str]:
    """A state with an empty label is named by its number, its interval, or else its position."""
    if "states" not in values:
        raise AspxError(f"{name!r} lists no states; add them")
    labels, numbers = (
        [unquoted(word) for word in re.findall(rf'{QUOTED}|[^\s(),"]+', values.get(key, ""))]
        for key in ("states", "state_values")
    )
    stand_ins = {"boolean": ["false", "true"], "interval": list(map(" - ".join, itertools.pairwise(numbers)))}
    others = stand_ins.get(values.get("subtype", ""), numbers)
    others = others if len(others) == len(labels) else list(map(str, range(len(labels))))
    return [label or other for label, other in zip(labels, others, strict=True)]
