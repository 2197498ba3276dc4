"""A definition of an explanation: a program, and which of its answer sets count."""

import copy
import os
import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any, TypeAlias

from aspx._asp.syntax import Text, load_texts
from aspx._errors import AspxError, a_type, check_choice

ProgramText: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

# The comments at the top of a file, and in them a line such as `% Options: --maximal=allows`.
_HEADER = re.compile(r"(?:\s*%.*)*")
_OPTIONS = re.compile(r"^\s*%\s*Options:(.*)", re.MULTILINE)
# The key and the value of one option, as in `--minimal=keep`, `--minimal keep` or `minimal="keep"`.
_OPTION = re.compile(
    r"""(?:--(?=\w+ )|\b(?=[\w-]+=))(minimal|maximal|consequences|enum-mode)[= ]["']?([-\w/]+)"""
)


class Definition:
    """An ASP program with its options, for `query` and `explain_all`.

    The `program` is text, a Path, or a list of those and of other definitions. Files are read now. The
    `name` heads its column in `explain_all`, and is by default the stem of the first file, or "query".

    `minimal` or `maximal` names a predicate whose extreme sets are wanted. They are the extreme ones among
    the answer sets that meet the program's constraints. `consequences` makes one answer of them all: what
    some show ("brave"), or what all do ("cautious").

    A file may state these in the comments at its top, as `% Options: --minimal=commit`. What is given here
    overrides that.

    >>> import aspx
    >>> decisive = aspx.Definition("decisive(A) :- critical(A,_).", name="decisive")
    >>> why.explain_all(why.classifier.table().iloc[[8]], [decisive])["decisive"].item()
    1 answer
      decisive(gpa)
    """

    def __init__(
        self,
        program: "ProgramText | Definition | Sequence[ProgramText | Definition]",
        *,
        name: str | None = None,
        minimal: str | None = None,
        maximal: str | None = None,
        consequences: str | None = None,
    ) -> None:
        if not isinstance(name, str | None):
            raise AspxError(f"a definition's name is text, not {a_type(name)}")
        parts = _as_definitions(program)
        if parts:
            self._texts: list[Text] = [text for part in parts for text in part._texts]
            stated = [option for part in parts for option in part._options.items()]
            names = [part._name for part in parts]
        else:
            self._texts = load_texts(program, "<program>")
            stated = [option for text in self._texts for option in _header_options(text)]
            names = [PurePath(text.name).stem for text in self._texts if text.name != "<program>"]
        default_name = next(filter(None, names), None)
        self._name: str | None = name or default_name
        given = {"minimal": minimal, "maximal": maximal, "consequences": consequences}
        chosen = {key: value for key, value in given.items() if value is not None}
        self._options: dict[str, str] = _merged(stated, chosen)

    @property
    def name(self) -> str:
        return self._name or "query"

    @property
    def minimal(self) -> str | None:
        return self._options.get("minimal")

    @property
    def maximal(self) -> str | None:
        return self._options.get("maximal")

    @property
    def consequences(self) -> str | None:
        return self._options.get("consequences")

    def __repr__(self) -> str:
        return f"<Definition {self.name!r}>"


def _as_definitions(program: Any) -> list[Definition]:
    """List the definitions that a program is made of. Plain text or a path is made of none."""
    if isinstance(program, list | tuple):
        return [Definition(part) for part in program]
    if isinstance(program, Definition):
        return [program]
    return []


def texts_of(definition: Definition) -> list[Text]:
    return definition._texts


def without_options(definition: Definition) -> Definition:
    """Copy a definition, so that every answer set of its program counts."""
    bare = copy.copy(definition)
    bare._options = {}
    return bare


def follows_heuristic(definition: Definition) -> bool:
    """Say whether its header asks for minimal sets in clingo's own way, as the shipped encodings do."""
    return "enum-mode" in definition._options


def _header_options(text: Text) -> list[tuple[str, str]]:
    """Read the options that the comments at the top of a text state.

    Any other flag is for stock clingo, and is passed over.
    """
    header = _HEADER.match(text.content)
    assert header is not None  # it may be empty
    options = []
    for line in _OPTIONS.findall(header[0]):
        for key, value in _OPTION.findall(line):
            if key != "enum-mode" or value == "domRec":
                options.append((key, value))
    return options


def _merged(stated: list[tuple[str, str]], given: dict[str, str]) -> dict[str, str]:
    """Merge the options that the parts state with those that the caller gave, which overrule them."""
    overruled = set(given)
    # These are three ways to ask for extreme sets, so giving one overrules them all.
    extremes = {"minimal", "maximal", "enum-mode"}
    if overruled & extremes:
        overruled |= extremes
    options = dict(given)
    for key, value in stated:
        if key in overruled:
            continue
        options.setdefault(key, value)
        if options[key] != value:
            raise AspxError(f"the program's parts state {key}= as {options[key]!r} and {value!r}; keep one")
    if "minimal" in options and "maximal" in options:
        raise AspxError("minimal= and maximal= exclude each other; give one")
    check_choice("kind of consequences", options.get("consequences"), (None, "brave", "cautious"))
    return options
