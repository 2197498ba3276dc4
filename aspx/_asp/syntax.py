"""Parses a user's program, so that every fault becomes an error with its place, and finds its atoms."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import clingo
from clingo import ast
from clingo.ast import ASTType

from aspx._asp.arithmetic import LARGEST, guarded, nodes_under
from aspx._asp.facts import MAX_DEPTH, Vocabulary
from aspx._errors import AspxError, a_type, suggestion
from aspx._read.files import decode, read_bytes, reading

# clingo cuts a stray character in half when it reports it, and that kills the interpreter. So the text is
# first parsed with this mark for each such character: harmless in a string or a comment, an error elsewhere.
_MARK = "`"
_REFUSED = {
    "#script": "#script is not allowed; compute in Python, and pass the results as facts",
    "#include": "#include is not allowed; pass the files together, as a list",
}
# Strings, comments and names, which are passed over; then integers, and what opens and closes a term.
_TOKEN = re.compile(
    r""""(?:\\.|[^"\\\n])*"|%\*[\s\S]*?\*%|%.*|[A-Za-z_'][\w']*|(0x[0-9a-fA-F]+|0o[0-7]+|0b[01]+|[0-9]+)|([(])|([)])"""
)
_PLACE = re.compile(r"<string>:(\d+):(\d+)(?:-\d+(?::\d+)?)?:")


@dataclass(frozen=True)
class Text:
    name: str
    content: str

    def error(self, line: int, column: int, cause: str) -> AspxError:
        return AspxError(f"{self.name}:{line}:{column}: {cause}")

    def error_at(self, node: ast.AST, cause: str) -> AspxError:
        begin = node.location.begin
        before = self._line(begin.line).encode()[: begin.column - 1]  # clingo counts bytes
        return self.error(begin.line, len(before.decode(errors="ignore")) + 1, cause)

    def too_long(self) -> AspxError:
        return AspxError(f"{self.name}: a term has too many operations in a row; split it")

    def parse(self) -> list[ast.AST]:
        self.check_sizes()
        masked = re.sub(r"[^\t\n -~]", _MARK, self.content)
        masked = re.sub("#(?=script|include)", _MARK, masked)
        messages: list[str] = []

        def log(code: clingo.MessageCode, message: str) -> None:
            if code == clingo.MessageCode.RuntimeError:
                messages.append(message)

        try:
            trial: list[ast.AST] = []
            ast.parse_string(masked, trial.append, logger=log)
            control = clingo.Control(logger=log)
            with ast.ProgramBuilder(control) as builder:
                for statement in trial:
                    builder.add(guarded(statement))
            control.ground([])  # checks that variables are safe, and grounds nothing
        except RecursionError:
            raise self.too_long() from None
        except RuntimeError as error:
            raise self._explain(messages[0] if messages else str(error)) from None
        statements: list[ast.AST] = []
        ast.parse_string(self.content, statements.append)
        self.refuse_calls(statements)
        return statements

    def refuse_calls(self, statements: Iterable[ast.AST]) -> None:
        """clingo would drop each rule that calls a function which no script defines."""
        for statement in statements if "@" in self.content else ():
            for node in nodes_under(statement) if "@" in str(statement) else ():
                if node.ast_type == ASTType.Function and node.external:
                    cause = f"@{node.name} calls a script, and there is none"
                    raise self.error_at(node, f"{cause}; compute in Python, and pass the results as facts")

    def check_sizes(self) -> None:
        """clingo's parser would wrap a large integer without a word."""
        depth = 0
        for token in _TOKEN.finditer(self.content):
            depth += bool(token[2]) - bool(token[3])
            digits = token[1] or "0"
            least = self.content.endswith("-", 0, token.start())
            large = len(digits) > 40 or int(digits, 10 if digits.isdigit() else 0) > LARGEST + least
            if large or depth > MAX_DEPTH:
                before = self.content[: token.start()].split("\n")
                cause = f"{digits[:20]} overflows clingo's integers, which end at {LARGEST}; scale it down"
                deep = f"this term is nested over the limit of {MAX_DEPTH} deep; flatten it"
                raise self.error(len(before), len(before[-1]) + 1, cause if large else deep)

    def _explain(self, message: str) -> AspxError:
        place = _PLACE.match(message)
        if place is None:
            return AspxError(f"{self.name}: {message.strip()}")
        line, column = int(place[1]), int(place[2])
        rest = self._line(line)[column - 1 :]
        cause = " ".join(_PLACE.sub("", message).replace("error: ", "", 1).split())
        if unsafe := re.findall(r"note: '(.*)' is unsafe", message):
            names = ", ".join("_" if name.startswith("#") else name for name in unsafe)
            cause = f"unsafe variable {names}; bind it with a positive atom in the rule's body"
        elif "lexer error" in message and (stray := re.match(r"#script|#include|[^\t -~]", rest)):
            hint = f'unexpected character {stray[0]!r}; put labels between plain double quotes, as "label"'
            cause = _REFUSED.get(stray[0], hint)
        elif re.search(r"\d\.\d", self._line(line)[max(column - 3, 0) : column + 2]):
            cause = "syntax error: clingo has only whole numbers; for a decimal label, use position/3"
        elif "unexpected EOF" in message:
            lines = self.content.rstrip().split("\n")
            line, column = len(lines), len(lines[-1]) + 1
            cause = "syntax error: the program ends in mid-statement; end each with a full stop"
        return self.error(line, column, cause)

    def _line(self, number: int) -> str:
        return "".join(self.content.split("\n")[number - 1 : number])


def load_texts(program: Any, name: str) -> list[Text]:
    """The parts of a program that is given as text, a path, or a list of those."""
    if isinstance(program, list | tuple):
        return [text for part in program for text in load_texts(part, name)]
    if isinstance(program, os.PathLike):
        with reading(program) as path:
            return [Text(str(program), decode(read_bytes(path), "utf-8-sig", "save it as UTF-8"))]
    if not isinstance(program, str):
        raise AspxError(f"a program is text or a Path, not {a_type(program)}")
    if re.fullmatch(r"[^\n%]*\.(lp|asp)", program):
        return load_texts(Path(program), name)  # no program ends without a full stop
    data = program.encode(errors="backslashreplace").replace(b"\0", b"\\0")
    return [Text(name, decode(data, "utf-8-sig", "give plain text"))]


# A predicate's name, with a minus sign if it is classically negated, and its number of arguments.
Signature: TypeAlias = tuple[str, int]

# The prefix of the user's predicates. No encoding has a name with a prime in it.
USERS = "user'"
BY_SIGNATURE = (ASTType.ShowSignature, ASTType.ProjectSignature, ASTType.Defined)


def atoms_in(node: ast.AST, *, derived_only: bool = False) -> Iterator[tuple[Signature, ast.AST]]:
    """The atoms under a node; or of a head, only those that it can derive."""
    if node.ast_type == ASTType.SymbolicAtom:
        yield from functions_in(node.symbol)
    elif not (derived_only and node.ast_type == ASTType.Literal and node.sign != ast.Sign.NoSign):
        for key in (
            ["literal"] if derived_only and node.ast_type == ASTType.ConditionalLiteral else node.child_keys
        ):
            child = getattr(node, key)
            for part in [child] if isinstance(child, ast.AST) else child or ():
                yield from atoms_in(part, derived_only=derived_only)


def functions_in(term: ast.AST, sign: str = "") -> Iterator[tuple[Signature, ast.AST]]:
    if term.ast_type == ASTType.Function:
        yield (sign + term.name, len(term.arguments)), term
    elif term.ast_type == ASTType.UnaryOperation:
        yield from functions_in(term.argument, "" if sign else "-")
    elif term.ast_type == ASTType.Pool:
        for alternative in term.arguments:
            yield from functions_in(alternative, sign)


class Renamer(ast.Transformer):
    """Gives these predicates the user's prefix."""

    def __init__(self, signatures: Collection[Signature]) -> None:
        self._signatures = signatures

    def visit(self, node: ast.AST, *, in_atom: bool = False) -> ast.AST:
        kind = node.ast_type
        if kind in BY_SIGNATURE or (in_atom and kind == ASTType.Function):
            arity = node.arity if kind in BY_SIGNATURE else len(node.arguments)
            return node.update(name=USERS + node.name) if (node.name, arity) in self._signatures else node
        return node.update(**self.visit_children(node, in_atom=in_atom or kind == ASTType.SymbolicAtom))


class _Substituter(ast.Transformer):
    """Puts values in the place of constants, and notes every term that it `met`."""

    def __init__(self, values: Mapping[str, clingo.Symbol]) -> None:
        self._values, self.met = values, set[str]()

    def visit(self, node: ast.AST) -> ast.AST:
        if node.ast_type != ASTType.SymbolicTerm:
            return node.update(**self.visit_children(node))
        self.met.add(str(node))
        return node.update(symbol=self._values.get(str(node), node.symbol))


def with_given_constants(statements: Iterable[ast.AST], control: clingo.Control) -> list[ast.AST]:
    """Put the values that clingo's own -c gives in the place of their constants."""
    survey, statements = _Substituter({}), list(statements)
    for node in statements:
        survey(node)
    values = {name: value for name in survey.met if (value := control.get_const(name)) is not None}
    return list(map(_Substituter(values), statements)) if values else statements


def with_constants(
    statements: list[tuple[Text, ast.AST]], constants: Mapping[str, Any], terms: Vocabulary
) -> list[tuple[Text, ast.AST]]:
    """As clingo's -c, but for these statements alone, so that no constant of aspx's is touched."""
    survey = _Substituter({})
    for _, node in statements:
        survey(node)
    declared = {node.name for _, node in statements if node.ast_type == ASTType.Definition}
    names = {name for name in survey.met | declared if re.fullmatch(r"_*[a-z][\w']*", name)}
    for name in constants.keys() - names:
        raise AspxError(f"the program has no constant {name!r}{suggestion(name, names)}; leave it out")
    # Text is a label, unless the program spells it bare, as in `scope = class`.
    spelt = {
        name: value
        if isinstance(value, str) and value in names
        else terms.spelling(value, f"constant {name!r}")
        for name, value in constants.items()
    }
    substitute = _Substituter({name: clingo.parse_term(term) for name, term in spelt.items()})
    return [
        (text, substitute(node))
        for text, node in statements
        if node.ast_type != ASTType.Definition or node.name not in constants
    ]
