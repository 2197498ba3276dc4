"""Reads network files, and checks whatever the readers return."""

import math
import re
from typing import Any

import numpy as np

from aspx._errors import AspxError, listing
from aspx._model.domain import Domain
from aspx._model.labels import repeated
from aspx._model.network import Network
from aspx._model.pgmpy_bridge import Parsed, from_pgmpy, to_pgmpy
from aspx._read.dialects import read_bif, read_net, read_xml
from aspx._read.files import FilePath, decode, read_bytes, reading

NETWORK_SUFFIXES = (".bif", ".net", ".xml", ".xmlbif", ".bifxml", ".xbif", ".xdsl", ".uai")
_FORMATS = "save it as BIF, Hugin NET, XMLBIF or XDSL"


def read_network(path: FilePath, *, encoding: str = "utf-8-sig") -> Any:
    """Read a BIF, Hugin NET, XMLBIF or XDSL file, gzipped or not, as a checked pgmpy network.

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
        data = read_bytes(file)
        try:
            return _assemble(_parse(data, encoding))
        except AspxError:
            raise
        except Exception as error:  # pgmpy's readers fail on a bad file with any exception at all
            raise AspxError(
                f"the network is malformed ({type(error).__name__}: {error}); "
                "check that each table is whole, and names only declared variables and states"
            ) from error


def _parse(data: bytes, encoding: str) -> Parsed:
    if re.match(rb"[\s\0\xef\xbb\xbf\xff\xfe]*<", data):
        return read_xml(data)
    text = decode(data, encoding, "name its encoding with encoding= (--encoding)")
    if not text.strip():
        raise AspxError("the file is empty; give one that holds a network")
    if re.match(r"\s*(BAYES|MARKOV)\b", text):
        raise AspxError(f"UAI files are not read, because pgmpy scrambles their tables; {_FORMATS}")
    if re.search(r"\btype\s+\w+\s*\[", text):
        return read_bif(text)
    if re.search(r"\bnode\s+\S+\s*\{", text):
        return read_net(text)
    raise AspxError(f"this is not a network in a known format, or it is cut short; {_FORMATS}")


def _assemble(parsed: Parsed) -> Network:
    if twice := repeated(parsed.variables):
        raise AspxError(f"{listing(twice)} is declared more than once; keep one declaration")
    domains = {name: Domain(name, parsed.states[name]) for name in parsed.variables}
    if bare := [name for name in domains if name not in parsed.tables]:
        raise AspxError(f"no probability table for {listing(bare)}; the file may be cut short")
    parents = {name: tuple(parsed.parents[name]) for name in domains}
    tables = {}
    for name, domain in domains.items():
        shape = [*(len(domains[parent]) for parent in parents[name]), len(domain)]
        table = np.asarray(parsed.tables[name], dtype=float).T
        if table.size != math.prod(shape):
            raise AspxError(
                f"the table of {name!r} has {table.size} numbers, not {math.prod(shape)}; correct it"
            )
        tables[name] = table.reshape(shape)
    return Network(domains, parents, tables)
