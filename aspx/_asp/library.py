"""Finds and loads the encodings: those that are shipped, or a user's copy."""

import hashlib
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from clingo.ast import ASTType

from aspx._asp.digests import DIGESTS
from aspx._asp.solver import Selection, Source
from aspx._asp.syntax import Signature, Text, load_texts
from aspx._errors import AspxError, listing, suggestion, warn
from aspx._files.opening import FilePath, as_path, reading

# An #include is never left to clingo, which would look in the working directory first.
_INCLUDE = re.compile(r'^[ \t]*#include\s*"([^"\n]*encodings/)?(?:\.\./)?([^"\n]*)\.lp"\s*\.', re.MULTILINE)
# A comment, which is passed over; or a string, a word, two dots or any other mark.
_TOKEN = re.compile(r"""%\*[\s\S]*?\*%|%.*|("(?:\\.|[^"\\\n])*"|[#\w']+|\.\.|\S)""")
# The files that answer forces/3.
FORCES = ("forces", "forces/table", "forces/diagram", "forces/weights", "forces/network")
# Those, and the files that answer the other questions about a classifier. A backend chooses among them.
QUESTIONS = (
    *FORCES,
    "avoids",
    "likelier",
    "points",
    *(name for name in DIGESTS if name.startswith("points/")),
)
# What `_shipped_rules` has found, by the name and the content of the file.
_SEEN: dict[tuple[str, bytes], str | None] = {}


def encodings_for(needs: Callable[[Signature], bool]) -> list[str]:
    """List the encodings that define what a program `needs` to know about boxes and points."""
    defining = {
        "forces": [("forces", 3), ("possible", 1)],
        "avoids": [("avoids", 3)],
        "points": [("value", 3), ("decides", 3), ("likelier", 4)],
        "likelier": [("likelier", 4)],
    }
    return [name for name, predicates in defining.items() if any(map(needs, predicates))]


def encodings_path() -> Path:
    """The folder that holds the encodings, for use in stock clingo.

    >>> import aspx
    >>> (aspx.encodings_path() / "critical.lp").is_file()
    True
    """
    package = Path(__file__).resolve().parents[1]
    installed = package / "encodings"
    return installed if installed.is_dir() else package.parent / "encodings"


class Encoding(NamedTuple):
    """The `rules` of one encoding, which the runner takes as it does a user's `Program`.

    Its predicates keep their names, so that a kind can add rules about them, and it is not checked for slips.
    """

    name: str
    rules: str

    @property
    def selection(self) -> Selection:
        """Which answer sets count.

        The header's options say the same, but a comment is no edit. So it goes by the rules' own directives.
        """
        optimal = "#minimize" in self.rules or ":~" in self.rules
        return Selection(heuristic="#heuristic" in self.rules, optimal=optimal)

    def needs(self, *signatures: Signature) -> bool:
        """Say whether it reads any of these predicates. Its kind's own rules may always read current/2."""
        return any(name == "current" or re.search(rf"\b{name}\s*\(", self.rules) for name, _ in signatures)

    def joined(self, source: Source) -> Source:
        """Add its rules to a source."""
        return source.plus(self.rules)

    def running(self) -> AbstractContextManager[None]:
        """Give the context in which to solve it, which has nothing to report."""
        return nullcontext()


@dataclass(frozen=True)
class Library:
    """The rules of each encoding, by name. The `edited` ones differ from what the accelerators assume."""

    texts: Mapping[str, str]
    edited: frozenset[str]

    @classmethod
    def of(cls, folder: FilePath | None = None) -> "Library":
        """Load the installed encodings, with any copies in a user's folder in the place of theirs."""
        installed = encodings_path()
        paths = {name: installed / f"{name}.lp" for name in DIGESTS}
        if folder is not None:
            paths |= _copies(folder)
        texts = {}
        edited = set()
        for name, path in paths.items():
            rules = _shipped_rules(name, path)
            if rules is None:
                (file,) = load_texts(path, "")
                rules = _statements(file)
                edited.add(name)
            texts[name] = rules
        return cls(texts, frozenset(edited))

    def rules(self, *names: str) -> str:
        """Join the rules of these encodings. They have no #show: the caller says what to show."""
        return "".join(self.texts[name] for name in names)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle just the edited encodings, since the others are installed wherever it is loaded."""
        return _with_edits, ({name: self.texts[name] for name in self.edited},)

    def encoding(self, name: str) -> Encoding:
        """Give one encoding, as the runner takes it."""
        return Encoding(name, self.texts[name])

    def included(self, texts: Iterable[Text]) -> list[Text]:
        """Take each #include of an encoding out of a user's texts, and add that encoding's rules after them.

        Boxes and points come from the backend in any case. Any other encoding is known by the `encodings/`
        before its name, so that it is never taken for a file of the user's.
        """
        names: list[str] = []

        def take_out(include: re.Match[str]) -> str:
            folder, name = include.groups()
            known = DIGESTS if folder else QUESTIONS
            if name not in known:
                return include[0]
            names.append(name)
            return ""

        stripped = [Text(text.name, _INCLUDE.sub(take_out, text.content)) for text in texts]
        for name in names:  # the list grows by what those include in turn
            names += (nested for _, nested in _INCLUDE.findall(_text(name)))
        wanted = [name for name in dict.fromkeys(names) if name not in QUESTIONS]
        return stripped + [Text(f"{name}.lp", self.rules(name), shipped=True) for name in wanted]


def _with_edits(edits: Mapping[str, str]) -> Library:
    """Load the installed encodings, with these rules in the place of some."""
    installed = Library.of()
    return Library({**installed.texts, **edits}, installed.edited.union(edits))


def _shipped_rules(name: str, path: Path) -> str | None:
    """Give the rules in an encoding's file, unless they differ from those that are shipped."""
    with reading(path):
        data = path.read_bytes()
    if (name, data) not in _SEEN:
        (file,) = load_texts(path, "")
        is_unedited = digest(file.content) == DIGESTS[name]
        _SEEN[name, data] = _rules(file.content) if is_unedited else None
    return _SEEN[name, data]


def _copies(folder: FilePath) -> dict[str, Path]:
    """Find the encodings in a user's folder, by name."""
    root = as_path(folder)
    if not root.is_dir():
        raise AspxError(f"there is no folder {folder}; copy {encodings_path()} there, and edit the copy")
    paths = sorted([*root.glob("*.lp"), *root.glob("*/*.lp")])
    files = {path.relative_to(root).with_suffix("").as_posix(): path for path in paths}
    if DIGESTS.keys().isdisjoint(files):
        names = [f"{name}.lp" for name in DIGESTS if "/" not in name]
        raise AspxError(f"{folder} holds no encoding; expected one or more of {listing(names)}")
    for name in sorted(files.keys() - DIGESTS):
        near = suggestion(name, DIGESTS.keys() - files, cutoff=0.8)
        if near:
            warn(f"{files[name]} is not run, since no encoding has its name{near}")
    return {name: path for name, path in files.items() if name in DIGESTS}


def _text(name: str) -> str:
    """Read an installed encoding."""
    return (encodings_path() / f"{name}.lp").read_text(encoding="utf-8")


def digest(text: str) -> str:
    """Hash an encoding's rules, so that its comments, its layout and its #show make no difference."""
    statements = _spaced_statements(_without_includes(text))
    rules = [statement for statement in statements if not statement.startswith("#show")]
    return hashlib.sha256(" ".join(rules).encode()).hexdigest()[:16]


def is_copy(text: str, name: str, shown: Signature) -> bool:
    """Say whether a text has just the rules of a shipped encoding, and shows just this predicate."""
    directives = [each for each in _spaced_statements(text) if each.startswith(("#show", "#include"))]
    return directives == [f"#show {shown[0]} / {shown[1]} ."] and digest(text) == DIGESTS[name]


def _spaced_statements(text: str) -> list[str]:
    """Split a text into statements with no comments, and one space between each two tokens."""
    tokens = filter(None, _TOKEN.findall(text))
    return re.split(r"(?<= \.) ", " ".join(tokens))


def _without_includes(text: str) -> str:
    """Remove each #include of an encoding. Whoever runs one names the others that it includes."""
    return _INCLUDE.sub(lambda found: "" if found[2] in DIGESTS else found[0], text)


def _rules(text: str) -> str:
    """Strip an unedited encoding of its comments, #include and #show. It needs no check."""
    uncommented = _TOKEN.sub(lambda token: token[1] or "", _without_includes(text))
    return re.sub(r"#show\b(?:\.\.|[^.])*\.", "", uncommented) + "\n"


def _statements(file: Text) -> str:
    """Check an edited encoding, and spell its rules in clingo's one way."""
    text = Text(file.name, _without_includes(file.content))
    hidden = (ASTType.ShowSignature, ASTType.ShowTerm, ASTType.Comment)
    statements = [node for node in text.parse() if node.ast_type not in hidden]
    has_heuristic = any(node.ast_type == ASTType.Heuristic for node in statements)
    objectives = [node for node in statements if node.ast_type == ASTType.Minimize]
    if has_heuristic and objectives:
        raise text.error_at(
            objectives[0], "#minimize would make the #heuristic's answers wrong; use one or the other"
        )
    return "".join(f"{node}\n" for node in statements) + "#program base.\n"
