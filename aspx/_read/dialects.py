"""Rewrites each network format into the plain form that pgmpy's reader gets right.

What it would misread without a word, and cannot be rewritten, is refused.
"""

import re
from xml.etree import ElementTree

from aspx._errors import AspxError
from aspx._model.labels import repeated
from aspx._model.pgmpy_bridge import Parsed, parse_bif, parse_net, parse_xml

_FULL_TABLES = "save the network with a full probability table for every variable"
_C_COMMENT = r"/\*.*?\*/|//[^\n]*"


class _Quotes:
    """Stands a plain word in for each quoted string, which the readers would split or search."""

    def __init__(self) -> None:
        self._words: dict[str, str] = {}

    def hide(self, text: str, comment: str) -> str:
        """The text without comments or quoted strings."""
        return re.sub(rf'"((?:[^"\\]|\\.)*)"|{comment}', self._word, text, flags=re.DOTALL)

    def _word(self, match: re.Match[str]) -> str:
        if match[1] is None:
            return " "
        if re.fullmatch(r"\w+", match[1], re.ASCII) and not re.search(
            "node|data|variable|probability", match[1]
        ):
            return f" {match[1]} "
        return f" {self._words.setdefault(match[1], f'quoted-string-{len(self._words)}')} "

    def restore(self, parsed: Parsed) -> Parsed:
        strings = {word: string.replace('\\"', '"') for string, word in self._words.items()}

        def real(word: str) -> str:
            return strings.get(word, word)

        return Parsed(
            [real(name) for name in parsed.variables],
            {real(name): [real(state) for state in states] for name, states in parsed.states.items()},
            {real(name): [real(parent) for parent in parents] for name, parents in parsed.parents.items()},
            {real(name): table for name, table in parsed.tables.items()},
        )


def read_bif(text: str) -> Parsed:
    quotes = _Quotes()
    text = quotes.hide(text, _C_COMMENT)
    _check_whole(text)
    if function := re.search(r"\bproperty\s+function\s+(\w+)", text):
        raise AspxError(f"noisy-{function[1].upper()} tables are not read; {_FULL_TABLES}")
    if re.search(r"[{;]\s*default\s+[\d.]", text):
        raise AspxError(f"'default' rows are not read; {_FULL_TABLES}")
    text = re.sub(r"(?<=[{;])\s*property\s[^;]*;", "", text)
    # One block to a line. The reader drops a block whose closing brace does not end its line.
    blocks = re.findall(
        r"\b(?:variable\s[^{}]*\{[^{}]*\{[^{}]*\}[^{}]*|probability\s*\([^{}]*\{[^{}]*)\}", text
    )
    _check_once(re.findall(r"\bprobability\s*\(\s*([^\s|)]+)", text))
    parsed = parse_bif("".join(" ".join(block.split()) + "\n" for block in blocks))
    restored = quotes.restore(parsed)
    named = dict(zip(parsed.variables, restored.variables, strict=True))
    for name, count in re.findall(r"\bvariable\s+([^\s{]+)\s*\{\s*type\s+\w+\s*\[\s*(\d+)", text):
        if len(parsed.states[name]) != int(count):
            raise AspxError(f"{named[name]!r} declares {count} states but lists another number; correct it")
    for name, table in re.findall(r"\bprobability\s*\(\s*([^\s|)]+)[^{}]*\{([^{}]*)", text):
        if repeated("".join(row.split()) for row in re.findall(r"(?:^|;)\s*(\([^;]*\))", table)):
            raise AspxError(f"the table of {named[name]!r} has two rows for the same parent states; keep one")
    return restored


def read_net(text: str) -> Parsed:
    quotes = _Quotes()
    text = quotes.hide(text, rf"%[^\n]*|{_C_COMMENT}")
    _check_whole(text)
    for kind, name in re.findall(
        r"\b(continuous|decision|utility|function)\s+(?:node\s+)?([\w-]+)\s*\{", text
    ):
        raise AspxError(f"{name!r} is a {kind} node; only discrete chance nodes are read")
    text = re.sub(r"(?<=[{;])\s*(?!(?:states|data)\s*=)[\w.-]+\s*=[^;]*;", "", text)
    _check_once(re.findall(r"\bpotential\s*\(\s*([^\s|)]+)", text))
    if bare := re.search(r"\bpotential\s*\(\s*([^\s|)]+)[^{]*\{\s*\}", text):
        raise AspxError(f"the potential of {bare[1]!r} has no data; {_FULL_TABLES}")
    return quotes.restore(parse_net(" ".join(text.split())))


def read_xml(data: bytes) -> Parsed:
    try:
        root = ElementTree.fromstring(data.lstrip())
    except ElementTree.ParseError as error:
        raise AspxError(f"this is not well-formed XML ({error}); the file may be cut short") from None
    for element in root.iter():
        element.text = element.text and element.text.strip()
        if element.tag in ("probabilities", "parents"):
            element.text = " ".join((element.text or "").split())
    if root.tag == "smile":
        kinds = {node.get("id"): node.tag for node in root.findall("nodes/*") if node.tag != "cpt"}
    elif root.tag == "BIF":
        for network in root.findall("NETWORK"):
            ElementTree.SubElement(network, "NAME")  # optional in practice, but not to the reader
        variables = root.findall("NETWORK/VARIABLE[@TYPE]")
        kinds = {v.findtext("NAME"): v.attrib["TYPE"] for v in variables if v.get("TYPE") != "nature"}
        _check_once([name.text or "" for name in root.findall("NETWORK/DEFINITION/FOR")])
    else:
        raise AspxError(f"the XML root is <{root.tag}>; expected <BIF> for XMLBIF, or <smile> for XDSL")
    for name, kind in kinds.items():
        raise AspxError(f"{name!r} is a {kind} node, and only chance nodes are read; {_FULL_TABLES}")
    return parse_xml(ElementTree.tostring(root), xdsl=root.tag == "smile")


def _check_whole(text: str) -> None:
    if text.count("{") != text.count("}"):
        raise AspxError("its braces do not pair up; the file may be cut short")


def _check_once(tabled: list[str]) -> None:
    for name in tabled:
        if tabled.count(name) > 1:
            raise AspxError(f"{name!r} has more than one probability table; keep one")
