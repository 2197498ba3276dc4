"""Opens a network file in any format that is read. Only that format's reader is imported."""

import pkgutil
import re
from typing import Any

from aspx._classifiers.network.formats.declarations import C_COMMENT
from aspx._classifiers.network.network import Network
from aspx._classifiers.network.pgmpy_bridge import from_pgmpy, to_pgmpy
from aspx._errors import AspxError
from aspx._files.opening import FilePath, decode, read_bytes, reading, suffix

MAX_BYTES = 100_000_000

# Any white space and comments.
_GAP = rf"(?:\s++|#[^\n]*+|%[^\n]*+|{C_COMMENT})*+"
_IN_GENIE = "open it in GeNIe, and save it as XDSL or Hugin NET"
_IN_PGMPY = "copy its tables into a pgmpy network, and give that to aspx.from_network"
# Formats that are not read, by suffix: what each is, and the way to one that is read.
_FOREIGN = {
    ".neta": ("a binary Netica file", "open it in Netica, and save it as .dne"),
    ".cmpx": ("an AgenaRisk model", f"open it with the pyagena package, {_IN_PGMPY}"),
    ".cmp": ("a binary AgenaRisk model", f"open it in AgenaRisk, {_IN_PGMPY}"),
    ".pgmx": ("an OpenMarkov file", f"open it in OpenMarkov, and save it as XMLBIF or {_IN_PGMPY}"),
    ".dsc": ("an MSBN file", _IN_GENIE),
    ".dsl": ("GeNIe's older DSL format", _IN_GENIE),
    ".hkb": ("a Hugin knowledge base", "save it as NET in Hugin"),
}
_FOREIGN_BEGINNINGS = {
    ".cmpx": r'(?s)\s*\{\s*"model"\s*:\s*\{.*"(?:networks|dataSets|settings)"\s*:',
    ".pgmx": r"(?s)\s*<(?:\?.*<)?ProbModelXML\b",
    ".dsc": rf"{_GAP}belief\s+network\b",
    ".dsl": rf"{_GAP}net\s+\w+\s*\{{{_GAP}(?:HEADER\s*=|node\s+\w)",
}
_XML_SUFFIXES = (".xml", ".xmlbif", ".bifxml", ".xbif", ".xdsl", ".xbn")
NETWORK_SUFFIXES = (".bif", ".net", ".oobn", ".dne", ".dnet", ".uai", *_XML_SUFFIXES, *_FOREIGN)
# The first pattern that is found chooses the reader.
# The last three find a file that begins wrongly, so that its grammar can say what was expected.
_SIGNS = {
    rf"\A{_GAP}(?:BAYES|MARKOV)\b": "uai:read_uai",
    rf"\A{_GAP}bnet\b": "dne:read_dne",
    rf"\A{_GAP}(?:network|variable|probability)\b": "bif:read_bif",
    rf"\A{_GAP}(?:net|class|node|discrete|continuous|decision|utility|potential)\b": "net:read_net",
    r"\[DNET-1\]|\bbnet\s+\w+\s*\{": "dne:read_dne",
    r"\btype\s+discrete\s*\[": "bif:read_bif",
    r"\bstates\s*=\s*\(": "net:read_net",
}


def read_network(path: FilePath, *, encoding: str = "utf-8-sig") -> Any:
    """Read a BIF, Hugin NET, Netica DNE, XMLBIF, XDSL or UAI file, gzipped or not, as a pgmpy network.

    The content tells the format. An XML file states its own encoding.

    >>> import aspx, pathlib
    >>> _ = pathlib.Path("coin.bif").write_text(
    ...     "variable coin { type discrete [2] { heads, tails }; }"
    ...     "probability (coin) { table 0.5, 0.5; }"
    ... )
    >>> aspx.read_network("coin.bif").states
    {'coin': ['heads', 'tails']}
    """
    return to_pgmpy(load_network(path, encoding))


def as_network(source: Any) -> Network:
    """Make a network of a path or a pgmpy object."""
    if isinstance(source, Network):
        return source
    is_path = isinstance(source, str) or hasattr(source, "__fspath__")
    return load_network(source) if is_path else from_pgmpy(source)


def load_network(path: FilePath, encoding: str = "utf-8-sig") -> Network:
    """Read a network file, in the format that its content shows."""
    with reading(path) as file:
        data = read_bytes(file, MAX_BYTES)
        is_xml = re.match(rb"[\s\0\xef\xbb\xbf\xff\xfe]*<", data)
        _refuse_foreign(data, "" if is_xml else suffix(file))
        if is_xml:
            return _read_with("xml_networks:read_xml", data)
        text = decode(data, encoding, "name its encoding with encoding= (--encoding)")
        if not text.strip():
            raise AspxError("the file is empty; give one that holds a network")
        for sign, reader in _SIGNS.items():
            if re.search(sign, text):
                return _read_with(reader, text)
        raise AspxError(
            "this is not a network in a known format; save it as BIF, Hugin NET, DNE, XMLBIF, XDSL or UAI"
        )


def _read_with(reader: str, content: str | bytes) -> Network:
    """Read a file's content with a function in `formats`, which is written as "module:function"."""
    read = pkgutil.resolve_name(f"aspx._classifiers.network.formats.{reader}")
    network: Network = read(content)
    return network


def _refuse_foreign(data: bytes, ending: str) -> None:
    """Refuse a format that is not read, as told by the file's beginning, or else by its name's `ending`."""
    start = data[:10_000].decode("utf-8-sig", "replace")
    for usual_ending, sign in _FOREIGN_BEGINNINGS.items():
        if re.match(sign, start):
            ending = usual_ending
            break
    if ending in _FOREIGN:
        description, remedy = _FOREIGN[ending]
        raise AspxError(f"this is {description}, which is not read; {remedy}")
