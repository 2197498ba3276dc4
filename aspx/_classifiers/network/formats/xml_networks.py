"""Reads the two XML formats of networks: XMLBIF, and GeNIe's XDSL."""

import functools
import io
import itertools
import re
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.parsers.expat import errors

import numpy as np

from aspx._arrays import Array
from aspx._classifiers.network.formats.declarations import (
    FULL_TABLES,
    MAX_DEPTH,
    Declarations,
    check_agrum_order,
    fill,
)
from aspx._classifiers.network.network import Network
from aspx._errors import AspxError
from aspx._variables.labels import number

_NODE_PARTS = ("state", "parents", "probabilities", "resultingstates", "strengths", "parameters", "property")
_CUT_SHORT = (errors.XML_ERROR_NO_ELEMENTS, errors.XML_ERROR_UNCLOSED_TOKEN, errors.XML_ERROR_PARTIAL_CHAR)


def read_xml(data: bytes) -> Network:
    """Read XMLBIF or XDSL, whichever the root element shows."""
    # JavaBayes wrote its declaration in capitals, which XML forbids.
    data = re.sub(rb"\A\W*<\?XML[^>]*", lambda start: start[0].lower(), data.lstrip())
    root = _parse(data)
    if root.tag not in ("BIF", "smile"):
        raise AspxError(f"the XML root is <{root.tag}>; save the network as XMLBIF (<BIF>) or XDSL (<smile>)")
    return _read_xmlbif(root) if root.tag == "BIF" else _read_xdsl(root)


def _parse(data: bytes) -> Element:
    """Parse the XML and return its root, with no namespaces, and no spaces around any text."""
    depth = 0
    element: Element
    try:
        for event, element in ElementTree.iterparse(io.BytesIO(data), ("start", "end")):
            depth += 1 if event == "start" else -1
            if depth > MAX_DEPTH:
                raise AspxError(f"its elements are nested over the limit of {MAX_DEPTH} deep")
            if event == "end":
                element.tag = element.tag.rpartition("}")[2]
                element.text = (element.text or "").strip()
    except ElementTree.ParseError as error:
        remedy = "the file may be cut short" if errors.messages[error.code] in _CUT_SHORT else "correct it"
        raise AspxError(f"this is not well-formed XML ({error}); {remedy}") from None
    except (ValueError, LookupError):
        declared = re.search(rb"encoding\s*=\s*.([\w.-]*)", data)
        name = declared[1].decode() if declared else ""
        raise AspxError(f"XML in the encoding {name} is not read; save it as UTF-8") from None
    return element


def _texts(element: Element, *tags: str) -> list[str]:
    """List the text of each child that has one of these tags."""
    return [child.text or "" for child in element if child.tag in tags]


def _words(element: Element, tag: str) -> list[str]:
    """List the words in all the children that have this tag."""
    return " ".join(_texts(element, tag)).split()


def _read_xmlbif(root: Element) -> Network:
    found = Declarations()
    for variable in root.iterfind("NETWORK/VARIABLE"):
        name = variable.findtext("NAME", "")
        _check_kind(name, variable.get("TYPE", "nature"), "nature")
        _check_kind(name, variable.findtext("TYPE", "discrete"), "discrete")
        found.declare(name, _texts(variable, "OUTCOME", "VALUE"))
    for definition in (*root.iterfind("NETWORK/DEFINITION"), *root.iterfind("NETWORK/PROBABILITY")):
        name = definition.findtext("FOR", "")
        if _texts(definition, "ENTRY", "DEFAULT"):
            raise AspxError(f"the table of {name!r} has single entries, which are not read; {FULL_TABLES}")
        table = found.new_table(name, _texts(definition, "GIVEN"))
        # Version 0.2 calls a definition a probability, and varies the variable itself slowest.
        version = root.get("VERSION", "0.2" if definition.tag == "PROBABILITY" else "0.3")
        if version == "0.2":
            table = np.moveaxis(table, -1, 0)
        fill(table, _words(definition, "TABLE"), name)
    return found.network()


def _read_xdsl(root: Element) -> Network:
    if root.find("dynamic") is not None:
        raise AspxError(
            "this is a dynamic network, with a <dynamic> section; unroll it in GeNIe, and save that"
        )
    found = Declarations()
    nodes = root.findall("nodes/*")
    by_agrum = any(genie.get("app", "").startswith("aGrUM") for genie in root.iterfind("extensions/genie"))
    for node in nodes:
        name = node.get("id", "")
        _check_kind(name, node.tag, "cpt", "deterministic", "noisymax")
        _declare(found, name, node)
    for node in nodes:
        name = node.get("id", "")
        table = found.new_table(name, found.names(node.findtext("parents", "")))
        if node.tag == "cpt":
            fill(table, _words(node, "probabilities"), name)
        elif node.tag == "noisymax":
            table[...] = _noisy_max(name, node, table.shape)
        elif all(state.get("id") for state in node.iterfind("state")):
            found.determine(name, table, _words(node, "resultingstates"))
        else:  # a number could be a state's position or its value
            raise AspxError(f"{name!r} is deterministic, and its states have no ids; {FULL_TABLES}")
        if by_agrum:
            check_agrum_order(table, name, "aGrUM wrote this XDSL file")
    return found.network()


def _declare(found: Declarations, name: str, node: Element) -> None:
    """Declare an XDSL node's variable.

    States with no ids are intervals, or else the numbers in the node's one other list.
    """
    ids = [state.get("id", "") for state in node.iterfind("state")]
    edges = _words(node, "intervals")
    if edges:
        found.declare_intervals(name, ids, edges)
        return
    if ids and all(ids):
        found.declare(name, ids)
        return
    other_lists = [(part.text or "").split() for part in node if part.tag not in _NODE_PARTS]
    if len(other_lists) == 1:
        points = other_lists[0]
        if len(ids) in (0, len(points)) and None not in map(number, points):
            found.declare(name, points)
            return
    raise AspxError(f"the states of {name!r} have no ids, intervals or numbers; give them ids")


def _noisy_max(name: str, node: Element, shape: tuple[int, ...]) -> Array:
    """Expand a noisy-MAX node into its full table (Díez 1993).

    Each parent and the leak cause a state, and the variable has the first of those, which is the strongest.
    The parameters have a row for each state of each parent, in the order of `strengths`, and then the leak's.
    """
    *parent_sizes, size = shape
    parent_states = sum(parent_sizes)
    rows = np.empty((parent_states + 1, size))
    fill(rows, _words(node, "parameters"), name)
    if not ((rows >= 0) & (rows <= 1)).all():
        raise AspxError(f"the parameters of {name!r} are not all from 0 to 1; correct them")
    strengths = _words(node, "strengths")
    if not strengths:
        strengths = [str(code) for parent_size in parent_sizes for code in range(parent_size)]
    causes = [rows[-1]]
    for start, end in itertools.pairwise([0, *itertools.accumulate(parent_sizes)]):
        codes = [str(code) for code in range(end - start)]
        row_of = {code: row for row, code in enumerate(strengths[start:end], start)}
        if len(strengths) != parent_states or row_of.keys() != set(codes):
            raise AspxError(f"the strengths of {name!r} do not list each parent's states once; correct them")
        causes.append(rows[[row_of[code] for code in codes]])
    return functools.reduce(_stronger, causes)


def _stronger(table: Array, cause: Array) -> Array:
    """Add an axis for a parent: find the distribution of the stronger of the table's state and the cause's.

    Nothing is subtracted, so a zero stays exact and a tiny probability keeps its digits.
    """
    table = table[..., None, :]
    return np.asarray(table * (cause + _weaker(cause)) + _weaker(table) * cause)


def _weaker(table: Array) -> Array:
    """Sum, for each state, the probabilities of the states after it."""
    after = np.zeros_like(table)
    after[..., -2::-1] = table[..., :0:-1].cumsum(axis=-1)
    return after


def _check_kind(name: str, kind: str, *read: str) -> None:
    """Refuse a node whose kind is none of those that are `read`."""
    if kind not in read:
        raise AspxError(f"{name!r} is a node of the type {kind[:40]!r}, which is not read; {FULL_TABLES}")
