"""XMLBIF, and GeNIe's XDSL."""

import io
import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from aspx._arrays import Array
from aspx._errors import AspxError, unknown
from aspx._model.network import Network
from aspx._read.declarations import FULL_TABLES, Declarations, fill

MAX_DEPTH = 100


def read_xml(data: bytes) -> Network:
    root = _tree(data.lstrip())
    if root.tag not in ("BIF", "smile"):
        raise AspxError(f"the XML root is <{root.tag}>; expected <BIF> for XMLBIF, or <smile> for XDSL")
    return _xmlbif(root) if root.tag == "BIF" else _xdsl(root)


def _tree(data: bytes) -> Element:
    """With no namespaces, and no spaces around any text."""
    depth = 0
    try:
        for event, element in ElementTree.iterparse(io.BytesIO(data), ("start", "end")):
            depth += 1 if event == "start" else -1
            if depth > MAX_DEPTH:
                raise AspxError(f"its elements are nested over the limit of {MAX_DEPTH} deep")
            if event == "end":
                element.tag, element.text = element.tag.rpartition("}")[2], (element.text or "").strip()
    except ElementTree.ParseError as error:
        raise AspxError(f"this is not well-formed XML ({error}); the file may be cut short") from None
    except (ValueError, LookupError):
        declared = re.search(rb"encoding\s*=\s*.([\w.-]*)", data)
        name = declared[1].decode() if declared else ""
        raise AspxError(f"XML in the encoding {name} is not read; save it as UTF-8") from None
    return element


def _texts(element: Element, *tags: str) -> list[str]:
    return [child.text or "" for child in element if child.tag in tags]


def _words(element: Element, tag: str) -> list[str]:
    return " ".join(_texts(element, tag)).split()


def _xmlbif(root: Element) -> Network:
    found = Declarations()
    for variable in root.iterfind("NETWORK/VARIABLE"):
        name = variable.findtext("NAME", "")
        _check_kind(name, variable.get("TYPE", "nature"), "nature")
        found.declare(name, _texts(variable, "OUTCOME", "VALUE"))
    for definition in (*root.iterfind("NETWORK/DEFINITION"), *root.iterfind("NETWORK/PROBABILITY")):
        name = definition.findtext("FOR", "")
        fill(found.new_table(name, _texts(definition, "GIVEN")), _words(definition, "TABLE"), name)
    return found.network()


def _xdsl(root: Element) -> Network:
    if root.find("dynamic") is not None:
        raise AspxError(
            "this is a dynamic network, with a <dynamic> section; unroll it in GeNIe, and save that"
        )
    found, nodes = Declarations(), root.findall("nodes/*")
    by_agrum = any(genie.get("app", "").startswith("aGrUM") for genie in root.iterfind("extensions/genie"))
    for node in nodes:
        _check_kind(node.get("id", ""), node.tag, "cpt", "deterministic")
        found.declare(node.get("id", ""), [state.get("id", "") for state in node.iterfind("state")])
    for node in nodes:
        name = node.get("id", "")
        table, states = found.new_table(name, _words(node, "parents")), found.domains[name].labels
        if node.tag == "cpt":
            fill(table, _words(node, "probabilities"), name)
        else:
            for stray in set(results := _words(node, "resultingstates")).difference(states):
                raise unknown(f"resulting state of {name!r},", stray, states)
            fill(table[..., 0], [str(states.index(result)) for result in results], name)
            table[...] = table[..., :1] == np.arange(len(states))
        if by_agrum and _order_matters(table):
            raise AspxError(
                f"aGrUM wrote this XDSL, and orders the rows of {name!r} opposite to GeNIe, so they could be "
                "read either way; save the network as BIF"
            )
    return found.network()


def _order_matters(table: Array) -> bool:
    """Whether the table would differ if its first parent varied fastest."""
    *parents, child = range(table.ndim)
    return not np.array_equal(table.transpose([*parents[::-1], child]).ravel(), table.ravel())


def _check_kind(name: str, kind: str, *read: str) -> None:
    if kind not in read:
        raise AspxError(f"{name!r} is a {kind} node, and only chance nodes are read; {FULL_TABLES}")
