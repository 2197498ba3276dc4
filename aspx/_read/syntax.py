"""What the text formats of networks share: quotes, comments, lists of names, and errors with a line."""

import functools
import re
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import lark

from aspx._errors import AspxError
from aspx._model.labels import unescaped

QUOTED = r'(?<!\\)"(?:[^"\\]++|\\[\s\S])*+"'
C_COMMENT = r"\/\/[^\n]*+|\/\*(?:[^*]++|\*(?!\/))*+(?:\*\/)?"
# As in `(1, 2]`, `]1,2[` and `f(a, b)`, whose commas part no states.
BRACKETED = r"(?:[(\[]|\](?=[-+\d]))[^()\[\]]*+[)\]\[]"

_WORD = re.compile(rf'{QUOTED}|[^\s,"]+')
_MOST_WORDS_IN_A_NAME = 20


def parse(grammar: str, text: str, phrases: Mapping[str, str]) -> lark.Tree[Any]:
    """`phrases` says what each terminal is that is not literal text."""
    parser = _parser(grammar)
    try:
        return parser.parse(text)
    except (lark.UnexpectedToken, lark.UnexpectedCharacters) as error:
        names = error.expected if isinstance(error, lark.UnexpectedToken) else error.allowed
        options = {
            phrases.get(name) or repr(parser.get_terminal(name).pattern.value)
            for name in names - {"$END", "<END-OF-FILE>", "COMMENT", "REMARK", "SPACE"}
        }
        expected = " or ".join(sorted(options)) or "the end of the file"
        if isinstance(error, lark.UnexpectedToken) and error.token.type == "$END":
            line = text.rstrip().count("\n") + 1
            raise AspxError(
                f"line {line}: expected {expected}, but the file ends; it may be cut short"
            ) from None
        found = text[error.pos_in_stream :][:30].split("\n")[0]
        raise AspxError(f"line {error.line}: expected {expected}, but found {found!r}; correct it") from None


@functools.cache
def _parser(grammar: str) -> lark.Lark:
    return lark.Lark(grammar, parser="lalr")


def blocks(tree: lark.Tree[Any], rule: str) -> Iterator[list[Any]]:
    """The parts of each block of this kind, in the file's order."""
    return (block.children for block in tree.children if getattr(block, "data", None) == rule)


@contextmanager
def at_line(token: lark.Token) -> Iterator[None]:
    try:
        yield
    except AspxError as error:
        raise AspxError(f"line {token.line}: {error}") from None


def without_comments(text: str, comment: str = C_COMMENT) -> str:
    return re.sub(f"({QUOTED})|{comment}", lambda found: found[1] or " ", text).strip()


def unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1].replace('\\"', '"') if re.fullmatch(QUOTED, text) else " ".join(text.split())


def words(text: str) -> list[str]:
    return [unquoted(word) for word in _WORD.findall(text)]


def halves(head: str) -> tuple[str, str]:
    """What stands before and after the bar in `(variable | parents)`."""
    if not (found := re.fullmatch(rf"\(((?:{QUOTED}|[^|](?!\Z))*+)\|?(.*)\)", head, re.DOTALL)):
        raise AspxError(
            f"expected a variable and its parents in brackets, but found {head[:40]!r}; correct it"
        )
    return found[1], found[2]


def readings(text: str, options: Iterable[Container[str]]) -> list[list[str]]:
    """Ways to read the text as a name from each of the options in turn: at most two of each length.

    Writers leave names with spaces and commas unquoted, so only what was declared can tell where one ends.
    """
    spans = [word.span() for word in _WORD.finditer(text)]
    heads: dict[int, list[list[str]]] = {0: [[]]}  # by the number of words that they take up
    whole = heads.get(len(spans), [])
    for known in options:
        longer: dict[int, list[list[str]]] = {}
        for start, own in heads.items():
            for end, span in enumerate(spans[start : start + _MOST_WORDS_IN_A_NAME], start + 1):
                if (name := unescaped(unquoted(text[spans[start][0] : span[1]]))) in known:
                    longer[end] = [*longer.get(end, ()), *([*head, name] for head in own)][:2]
        heads = longer
        whole = whole + heads.get(len(spans), [])
    return whole
