"""Reads claims from a TOML file, in which each is a table with the same arguments as in Python.

Whatever it does not understand is an error, since a claim that was passed over would let a bad model pass.
"""

from __future__ import annotations

import dataclasses
import re
import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

from aspx._claims.equivalent import Equivalent
from aspx._claims.implies import Implies
from aspx._claims.irrelevant import Irrelevant
from aspx._claims.monotone import Monotone
from aspx._claims.never import Never
from aspx._claims.problem import Claim
from aspx._classifiers.classifier import Classifier
from aspx._errors import AspxError, check_choice
from aspx._files.opening import as_path, decode, read_bytes, reading
from aspx._variables.labels import Label

_KINDS: dict[str, type[Claim]] = {
    kind.__name__.lower(): kind for kind in (Monotone, Irrelevant, Implies, Equivalent, Never)
}
_MAX_BYTES = 10_000_000
_MOST_QUOTED = 100
# A line such as `[[monotone]]`.
_HEADER = re.compile(r"""\s*\[\[\s*["']?(\w+)["']?\s*\]\]\s*(#.*)?""")
# ASP text has several lines, or ends with a full stop and perhaps a comment. A path does neither.
_ASP_TEXT = re.compile(r"\n|\.\s*(%.*)?$")


class _Table(NamedTuple):
    """The `arguments` of a claim of some `kind`, and its `place` in the file, in words."""

    kind: str
    arguments: dict[str, Any]
    place: str


def read_claims(
    path: str, observations: Iterable[Label], load_model: Callable[[str], Classifier]
) -> tuple[list[Claim], list[str]]:
    """Read a file's claims in its order, and say where each stands. `load_model` reads any `other`."""
    claims = []
    with reading(path) as file:
        tables = _tables(decode(read_bytes(file, _MAX_BYTES), "utf-8-sig", "save it as UTF-8"))
        reader = _ClaimReader(file.parent, observations, load_model)
        for table in tables:
            try:
                claims.append(reader.claim(table))
            except AspxError as error:
                raise AspxError(f"{table.place}: {error}") from None
    return claims, [f"{path}: {table.place}" for table in tables]


def _tables(text: str) -> list[_Table]:
    """Parse the file, and check that it has some tables of claims, and nothing else."""
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise AspxError(f"this is not valid TOML: {error}{_faulty_line(text, str(error))}") from None
    for kind, tables in document.items():
        if kind not in _KINDS and not isinstance(tables, list | dict):
            raise AspxError(f"{kind!r} is outside any claim; put it under a line such as [[monotone]]")
        check_choice("kind of claim", kind, _KINDS)
        if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
            raise AspxError(f"start each {kind} claim with the line [[{kind}]], in double brackets")
    if not any(document.values()):
        raise AspxError("it has no claims, so nothing would be proved; add one, such as [[monotone]]")
    return _in_order(document, text)


def _faulty_line(text: str, message: str) -> str:
    """Quote the line that the parser's message names. That shows a curly quote or a no-break space."""
    named = re.search(r"at line (\d+)", message)
    if named is None:
        return ""
    line = text.split("\n")[int(named[1]) - 1]
    return f", in {line[:_MOST_QUOTED]!r}"


def _in_order(document: dict[str, list[dict[str, Any]]], text: str) -> list[_Table]:
    """Put the tables in the order of their header lines. TOML itself keeps the order only within a kind.

    If those lines do not match the tables, as when some are written inline, the tables go kind by kind.
    """
    headers = []
    for number, line in enumerate(text.split("\n"), 1):
        header = _HEADER.fullmatch(line)
        if header:
            headers.append((header[1], number))
    kinds = [kind for kind, tables in document.items() for _ in tables]
    if sorted(kind for kind, _ in headers) == sorted(kinds):
        remaining = {kind: iter(tables) for kind, tables in document.items()}
        return [_Table(kind, next(remaining[kind]), f"[[{kind}]] at line {line}") for kind, line in headers]
    found = []
    for kind, tables in document.items():
        found += [_Table(kind, table, f"{kind} claim {number}") for number, table in enumerate(tables, 1)]
    return found


class _ClaimReader:
    """Turns tables into claims about some `observations`. Paths are relative to the `folder`."""

    def __init__(
        self, folder: Path, observations: Iterable[Label], load_model: Callable[[str], Classifier]
    ) -> None:
        self._folder = folder
        self._load_model = load_model
        # A key in TOML is text, and an observation's name may be a number.
        self._names = {str(name): name for name in observations}

    def claim(self, table: _Table) -> Claim:
        kind = _KINDS[table.kind]
        fields = dataclasses.fields(kind)
        for key in table.arguments:
            check_choice("key", key, [field.name for field in fields])
        for field in fields:
            if field.default is dataclasses.MISSING and field.name not in table.arguments:
                raise AspxError(f"the key {field.name!r} is missing; add it")
        arguments = {key: self._argument(key, value) for key, value in table.arguments.items()}
        if kind is Equivalent:  # its statement cannot say which the other is
            arguments.setdefault("name", f"The same decisions as {table.arguments['other']}")
        return kind(**arguments)

    def _argument(self, key: str, value: Any) -> Any:
        """Check the value of a key, and turn it into what the claim takes in Python."""
        match key:
            case "observation":
                return self._observation(_single(key, value))
            case "observations":
                return [self._observation(name) for name in _several(key, value)]
            case "toward":
                return _single(key, value)
            case "then":
                return _several(key, value)
            case "order":
                return value if isinstance(value, str) else _several(key, value)
            case "given":
                return self._conditions(value)
            case "other":
                return self._other(_text(key, value))
            case "definition":
                return [self._program(_text(key, part)) for part in _several(key, value)]
        return _text(key, value)

    def _observation(self, name: Any) -> Label:
        return self._names.get(str(name), name)

    def _conditions(self, given: Any) -> dict[Label, Any]:
        if not isinstance(given, dict):
            raise AspxError(f"'given' takes a table, such as {{ age = 30 }}, not {given!r}")
        conditions = {}
        for name, wanted in given.items():
            is_range = isinstance(wanted, dict)
            conditions[self._observation(name)] = _range(name, wanted) if is_range else _several(name, wanted)
        return conditions

    def _other(self, model: str) -> Classifier:
        return self._load_model(model if model.startswith("example:") else str(self._folder / as_path(model)))

    def _program(self, given: str) -> str | Path:
        return given if _ASP_TEXT.search(given) else self._folder / as_path(given)


def _text(key: str, value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise AspxError(f"{key!r} takes some text in quotes, not {value!r}")
    return value


def _single(key: str, value: Any) -> Any:
    if isinstance(value, list | dict):
        raise AspxError(f"{key!r} takes one word or number here, not {value!r}")
    return value


def _several(key: str, value: Any) -> list[Any]:
    """Read one value, or a list of one or more."""
    if value == []:
        raise AspxError(f"the list for {key!r} is empty; give one or more")
    return [_single(key, item) for item in (value if isinstance(value, list) else [value])]


def _range(name: str, ends: dict[str, Any]) -> tuple[float | None, float | None]:
    """Read `{ from = 30, to = 50 }`, in which either end may be left out."""
    for key, end in ends.items():
        if key not in ("from", "to"):
            raise AspxError(
                f"the range of {name!r} has the unknown key {key!r}; write it as {{ from = 30, to = 50 }}, "
                "and put a name that has a dot in quotes"
            )
        if isinstance(end, bool) or not isinstance(end, int | float):
            raise AspxError(f"the range of {name!r} takes numbers, not {end!r}; other values go in a list")
    if not ends:
        raise AspxError(f"the range of {name!r} has no end; give 'from', 'to' or both")
    return ends.get("from"), ends.get("to")
