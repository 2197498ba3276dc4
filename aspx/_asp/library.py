"""Finds and loads the encodings: those that are shipped, or a user's copy."""

import functools
import hashlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from clingo.ast import ASTType

from aspx._asp.digests import DIGESTS
from aspx._asp.solver import Selection
from aspx._asp.syntax import Text, load_texts
from aspx._errors import AspxError, listing, suggestion, warn
from aspx._read.files import FilePath, as_path, reading

# An #include is never left to clingo, which would look in the working directory first.
_INCLUDE = re.compile(r'^[ \t]*#include\s*"([^"\n]*encodings/)?([^"\n]*)\.lp"\s*\.', re.MULTILINE)
# A comment, which is passed over; or a string, a word, two dots or any other mark.
_TOKEN = re.compile(r"""%\*[\s\S]*?\*%|%.*|("(?:\\.|[^"\\\n])*"|[#\w']+|\.\.|\S)""")
# The files that answer forces/3.
FORCES = ("forces", "forces/table", "forces/diagram", "forces/weights", "forces/network")
# What `_shipped_rules` has found, by the name and the content of the file.
_SEEN: dict[tuple[str, bytes], str | None] = {}


def encodings_path() -> Path:
    """The folder that holds the encodings, for use in stock clingo.

    >>> import aspx
    >>> (aspx.encodings_path() / "critical.lp").is_file()
    True
    """
    package = Path(__file__).resolve().parents[1]
    installed = package / "encodings"
    return installed if installed.is_dir() else package.parent / "encodings"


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
        paths |= {} if folder is None else _copies(folder)
        texts, edited = {}, set()
        for name, path in paths.items():
            if (rules := _shipped_rules(name, path)) is None:
                (file,) = load_texts(path, "")
                rules = _statements(file)
                edited.add(name)
            texts[name] = rules
        return cls(texts, frozenset(edited))

    def unedited(self, *names: str) -> bool:
        """Whether an accelerator that assumes these encodings may run. Comments and layout are no edit."""
        return self.edited.isdisjoint(names)

    def rules(self, *names: str) -> str:
        """The rules of these files. The caller says what to show."""
        return "".join(self.texts[name] for name in names)

    def selection(self, name: str) -> Selection:
        """Which answer sets of an encoding count, as its own #heuristic or #minimize says."""
        rules = self.rules(name)
        return Selection(heuristic="#heuristic" in rules, optimal="#minimize" in rules or ":~" in rules)

    def included(self, texts: Iterable[Text]) -> list[Text]:
        """A user's texts, and after them the rules of the encodings that they #include.

        forces/3 comes from the backend in any case. Any other encoding is known by the `encodings/` before
        its name, so that it is never taken for a file of the user's.
        """
        names: list[str] = []

        def dropped(include: re.Match[str]) -> str:
            if include[2] not in (DIGESTS if include[1] else FORCES):
                return include[0]
            names.append(include[2])
            return ""

        kept = [Text(text.name, _INCLUDE.sub(dropped, text.content)) for text in texts]
        for name in names:  # the list grows by what those include in turn
            names += (nested for _, nested in _INCLUDE.findall(_text(name)))
        wanted = [name for name in dict.fromkeys(names) if name not in FORCES]
        return kept + [Text(f"{name}.lp", self.rules(name)) for name in wanted]


def _shipped_rules(name: str, path: Path) -> str | None:
    """Give the rules in an encoding's file, unless they differ from those that are shipped."""
    with reading(path):
        data = path.read_bytes()
    if (name, data) not in _SEEN:
        (file,) = load_texts(path, "")
        _SEEN[name, data] = _rules(file.content) if digest(file.content) == DIGESTS[name] else None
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
        if near := suggestion(name, DIGESTS.keys() - files, 0.8):
            warn(f"{files[name]} is not run, since no encoding has its name{near}")
    return {name: path for name, path in files.items() if name in DIGESTS}


def _text(name: str) -> str:
    return (encodings_path() / f"{name}.lp").read_text(encoding="utf-8")


@functools.lru_cache(maxsize=256)
def digest(text: str) -> str:
    """Hash an encoding's rules, so that its comments, its layout and its #show make no difference."""
    tokens = filter(None, _TOKEN.findall(_without_includes(text)))
    statements = re.split(r"(?<= \.) ", " ".join(tokens))
    rules = [statement for statement in statements if not statement.startswith("#show")]
    return hashlib.sha256(" ".join(rules).encode()).hexdigest()[:16]


def _without_includes(text: str) -> str:
    """Whoever runs an encoding names the others that it includes."""
    return _INCLUDE.sub(lambda found: "" if found[2] in DIGESTS else found[0], text)


@functools.lru_cache(maxsize=256)
def _rules(text: str) -> str:
    """The rules of an encoding that is not edited, which need no check."""
    uncommented = _TOKEN.sub(lambda token: token[1] or "", _without_includes(text))
    return re.sub(r"#show\b(?:\.\.|[^.])*\.", "", uncommented) + "\n"


def _statements(file: Text) -> str:
    """The rules of an edited encoding, checked, and spelt in clingo's one way."""
    text = Text(file.name, _without_includes(file.content))
    hidden = (ASTType.ShowSignature, ASTType.ShowTerm, ASTType.Comment)
    kept = [node for node in text.parse() if node.ast_type not in hidden]
    if any(node.ast_type == ASTType.Heuristic for node in kept):
        for node in (node for node in kept if node.ast_type == ASTType.Minimize):
            raise text.error_at(
                node, "#minimize would make the #heuristic's answers wrong; use one or the other"
            )
    return "".join(f"{node}\n" for node in kept) + "#program base.\n"
