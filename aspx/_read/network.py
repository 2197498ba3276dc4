"""Reads network files, whose content tells their format."""

import re
from typing import Any

from aspx._errors import AspxError
from aspx._model.network import Network
from aspx._model.pgmpy_bridge import from_pgmpy, to_pgmpy
from aspx._read.bif import read_bif
from aspx._read.files import FilePath, decode, read_bytes, reading, suffix
from aspx._read.net import COMMENT, read_net
from aspx._read.uai import read_uai
from aspx._read.xml_networks import read_xml

MAX_BYTES = 100_000_000

_IN_GENIE = "open it in GeNIe, and save it as XDSL or Hugin NET"
# Formats that are not read: their suffix, how they begin, and the refusal.
_FOREIGN = {
    ".dne": (
        rb"(?://[^\n]*DNET|(?:\s|//[^\n]*+)*+bnet\b)",
        f"this is a Netica file, which is not read; {_IN_GENIE}",
    ),
    ".neta": (rb"(?!)", "this is a binary Netica file, which is not read; save it as .dne, " + _IN_GENIE),
    ".dsc": (
        rb"(?:\s|//[^\n]*+)*+belief\s+network\b",
        f"this is an MSBN file, which is not read; {_IN_GENIE}",
    ),
    ".dsl": (
        rb"\s*net\s+\w+\s*\{\s*(?:HEADER\s*=|node\s)",
        f"this is GeNIe's older DSL format, which is not read; {_IN_GENIE}",
    ),
}
NETWORK_SUFFIXES = (
    ".bif",
    ".net",
    ".oobn",
    ".xml",
    ".xmlbif",
    ".bifxml",
    ".xbif",
    ".xdsl",
    ".uai",
    *_FOREIGN,
)
_BEGINNINGS = {
    "BAYES|MARKOV": read_uai,
    "network|variable|probability": read_bif,
    "net|class|node|discrete|continuous|decision|utility|potential": read_net,
}


def read_network(path: FilePath, *, encoding: str = "utf-8-sig") -> Any:
    """Read a BIF, Hugin NET, XMLBIF, XDSL or UAI file, gzipped or not, as a checked pgmpy network.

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
    """A network from a path or a pgmpy object."""
    if isinstance(source, Network):
        return source
    return (
        load_network(source)
        if isinstance(source, str) or hasattr(source, "__fspath__")
        else from_pgmpy(source)
    )


def load_network(path: FilePath, encoding: str = "utf-8-sig") -> Network:
    with reading(path) as file:
        data = read_bytes(file, MAX_BYTES)
        if re.match(rb"[\s\0\xef\xbb\xbf\xff\xfe]*<", data):
            return read_xml(data)
        for ending, (beginning, refusal) in _FOREIGN.items():
            if re.match(rb"(?:\xef\xbb\xbf)?" + beginning, data) or suffix(file) == ending:
                raise AspxError(refusal)
        text = decode(data, encoding, "name its encoding with encoding= (--encoding)")
        if not text.strip():
            raise AspxError("the file is empty; give one that holds a network")
        for words, read in _BEGINNINGS.items():
            if re.match(rf"(?:\s|#[^\n]*+|{COMMENT})*+(?:{words})\b", text):
                return read(text)
        raise AspxError(
            "this is not a network in a known format; save it as BIF, Hugin NET, XMLBIF, XDSL or UAI"
        )
