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
from aspx._files.opening import decode, read_bytes, reading

# clingo cuts a stray character in half when it reports it, and that kills the interpreter. So the text is
# first parsed with this mark for each such character: harmless in a string or a comment, an error elsewhere.
_MARK = "`"
_REFUSED = {
    "#script": "#script is not allowed; compute in Python, and pass the results as facts",
    "#include": "#include is not allowed; pass the files together, as a list",
}
# Strings, comments and names, which are passed over; then integers, and what opens and closes a term.
_TOKEN = re.compile(
    r'"(?:\\.|[^"\\\n])*"'
    r"|%\*[\s\S]*?\*%|%.*"
    r"|[A-Za-z_'][\w']*"
    r"|(?P<integer>0x[0-9a-fA-F]+|0o[0-7]+|0b[01]+|[0-9]+)"
    r"|(?P<opening>[(])|(?P<closing>[)])"
)
# The line and the column in one of clingo's messages.
_LOCATION = re.compile(r"<string>:(\d+):(\d+)(?:-\d+(?::\d+)?)?:")


@dataclass(frozen=True)
class Text:
    """The `content` of one part of a program, and the `name` by which errors refer to it.

    It is `shipped` if it is an encoding that the program includes.
    """

    name: str
    content: str
    shipped: bool = False

    def error(self, line: int, column: int, cause: str) -> AspxError:
        return AspxError(f"{self.name}:{line}:{column}: {cause}")

    def error_at(self, node: ast.AST, cause: str) -> AspxError:
        """Make an error that gives the line and the column at which a node begins."""
        begin = node.location.begin
        before = self._line(begin.line).encode()[: begin.column - 1]  # clingo counts bytes
        return self.error(begin.line, len(before.decode(errors="ignore")) + 1, cause)

    def too_long(self) -> AspxError:
        """Make the error for a term whose tree is too deep for Python to walk."""
        return AspxError(f"{self.name}: a term has too many operations in a row; split it")

    def parse(self) -> list[ast.AST]:
        """Parse the text into statements, or raise at its first fault."""
        self.check_sizes()
        self._check_syntax()
        statements: list[ast.AST] = []
        ast.parse_string(self.content, statements.append)
        self.refuse_calls(statements)
        return statements

    def _check_syntax(self) -> None:
        """Have clingo read a copy in which stray characters, #script and #include are masked."""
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

    def refuse_calls(self, statements: Iterable[ast.AST]) -> None:
        """Raise at a call of an @function. With no script to define it, clingo would drop the rule."""
        if "@" not in self.content:
            return
        for statement in statements:
            if "@" not in str(statement):
                continue
            for node in nodes_under(statement):
                if node.ast_type == ASTType.Function and node.external:
                    cause = f"@{node.name} calls a script, and there is none"
                    raise self.error_at(node, f"{cause}; compute in Python, and pass the results as facts")

    def check_sizes(self) -> None:
        """Raise at a term that is nested too deep, or at an integer that is too large.

        clingo's parser would wrap such an integer without a word.
        """
        depth = 0
        for token in _TOKEN.finditer(self.content):
            if token["opening"]:
                depth += 1
                if depth > MAX_DEPTH:
                    cause = f"this term is nested over the limit of {MAX_DEPTH} deep; flatten it"
                    raise self._error_at_offset(token.start(), cause)
            elif token["closing"]:
                depth -= 1
            elif token["integer"]:
                digits = token["integer"]
                negative = self.content.endswith("-", 0, token.start())
                if _overflows(digits, negative):
                    cause = (
                        f"{digits[:20]} overflows clingo's integers, which end at {LARGEST}; scale it down"
                    )
                    raise self._error_at_offset(token.start(), cause)

    def _error_at_offset(self, offset: int, cause: str) -> AspxError:
        lines_so_far = self.content[:offset].split("\n")
        return self.error(len(lines_so_far), len(lines_so_far[-1]) + 1, cause)

    def _explain(self, message: str) -> AspxError:
        """Turn a message of clingo's into an error, with a remedy if the slip is a common one."""
        location = _LOCATION.match(message)
        if location is None:
            return AspxError(f"{self.name}: {message.strip()}")
        line, column = int(location[1]), int(location[2])
        source_line = self._line(line)
        unsafe = re.findall(r"note: '(.*)' is unsafe", message)
        stray = re.match(r"#script|#include|[^\t -~]", source_line[column - 1 :])
        nearby = source_line[max(column - 3, 0) : column + 2]
        if unsafe:
            names = ", ".join("_" if name.startswith("#") else name for name in unsafe)
            cause = f"unsafe variable {names}; bind it with a positive atom in the rule's body"
        elif "lexer error" in message and stray:
            hint = f'unexpected character {stray[0]!r}; put labels between plain double quotes, as "label"'
            cause = _REFUSED.get(stray[0], hint)
        elif re.search(r"\d\.\d", nearby):
            cause = "syntax error: clingo has only whole numbers; for a decimal label, use position/3"
        elif "unexpected EOF" in message:
            cause = "syntax error: the program ends in mid-statement; end each with a full stop"
            return self._error_at_offset(len(self.content.rstrip()), cause)
        else:
            bare = _LOCATION.sub("", message).replace("error: ", "", 1)
            cause = " ".join(bare.split())
        return self.error(line, column, cause)

    def _line(self, number: int) -> str:
        """Give the line with this number, counted from 1, or nothing if there is none."""
        return "".join(self.content.split("\n")[number - 1 : number])


def _overflows(digits: str, negative: bool) -> bool:
    """Say whether an integer, in any base that clingo reads, is beyond its 32 bits."""
    if len(digits) > 40:
        return True
    base = 10 if digits.isdigit() else 0  # with 0, Python reads the base from the prefix
    limit = LARGEST + 1 if negative else LARGEST
    return int(digits, base) > limit


def load_texts(program: Any, name: str) -> list[Text]:
    """Load the parts of a program that is given as text, a path, or a list of those.

    A part that is no file is called `name`.
    """
    if isinstance(program, list | tuple):
        return [text for part in program for text in load_texts(part, name)]
    if isinstance(program, os.PathLike):
        with reading(program) as path:
            content = decode(read_bytes(path), "utf-8-sig", "save it as UTF-8")
            return [Text(str(program), content)]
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
# The statements that name a predicate as name/arity.
BY_SIGNATURE = (ASTType.ShowSignature, ASTType.ProjectSignature, ASTType.Defined)


def atoms_in(node: ast.AST, *, derived_only: bool = False) -> Iterator[tuple[Signature, ast.AST]]:
    """Find the atoms under a node, each with its signature.

    With `derived_only`, the node is a head, and atoms that are negated or in a condition are passed over.
    """
    kind = node.ast_type
    if kind == ASTType.SymbolicAtom:
        yield from functions_in(node.symbol)
        return
    if derived_only and kind == ASTType.Literal and node.sign != ast.Sign.NoSign:
        return
    keys = ["literal"] if derived_only and kind == ASTType.ConditionalLiteral else node.child_keys
    for key in keys:
        child = getattr(node, key)  # a node, a sequence of nodes, or None
        if isinstance(child, ast.AST):
            yield from atoms_in(child, derived_only=derived_only)
        elif child is not None:
            for part in child:
                yield from atoms_in(part, derived_only=derived_only)


def mentioned_in(statements: Iterable[ast.AST]) -> set[Signature]:
    """Find the predicates that some statements have in an atom, or show or project by name."""
    found: set[Signature] = set()
    for node in statements:
        found.update(signature for signature, _ in atoms_in(node))
        if node.ast_type in (ASTType.ShowSignature, ASTType.ProjectSignature):
            found.add((node.name, node.arity))
    return found


def derived_in(statement: ast.AST) -> list[tuple[Signature, ast.AST]]:
    """List the atoms that a rule derives, or that an #external introduces."""
    if statement.ast_type == ASTType.External:
        return list(atoms_in(statement.atom))
    return list(atoms_in(statement.head, derived_only=True)) if statement.ast_type == ASTType.Rule else []


def functions_in(term: ast.AST, sign: str = "") -> Iterator[tuple[Signature, ast.AST]]:
    """Find the outermost functions of a term, through any pool or minus sign, each with its signature."""
    if term.ast_type == ASTType.Function:
        yield (sign + term.name, len(term.arguments)), term
    elif term.ast_type == ASTType.UnaryOperation:
        yield from functions_in(term.argument, "" if sign else "-")
    elif term.ast_type == ASTType.Pool:
        for alternative in term.arguments:
            yield from functions_in(alternative, sign)


class Renamer(ast.Transformer):
    """A transformer that gives these predicates the user's prefix."""

    def __init__(self, signatures: Collection[Signature]) -> None:
        self._signatures = signatures

    def visit(self, node: ast.AST, *, in_atom: bool = False) -> ast.AST:
        kind = node.ast_type
        if kind in BY_SIGNATURE or (in_atom and kind == ASTType.Function):
            arity = node.arity if kind in BY_SIGNATURE else len(node.arguments)
            if (node.name, arity) in self._signatures:
                return node.update(name=USERS + node.name)
            return node
        children = self.visit_children(node, in_atom=in_atom or kind == ASTType.SymbolicAtom)
        return node.update(**children)


class _Substituter(ast.Transformer):
    """A transformer that puts values in the place of constants, and notes each symbolic term it `met`."""

    def __init__(self, values: Mapping[str, clingo.Symbol]) -> None:
        self._values = values
        self.met: set[str] = set()

    def visit(self, node: ast.AST) -> ast.AST:
        if node.ast_type != ASTType.SymbolicTerm:
            return node.update(**self.visit_children(node))
        self.met.add(str(node))
        return node.update(symbol=self._values.get(str(node), node.symbol))


def _symbolic_terms(statements: Iterable[ast.AST]) -> set[str]:
    """Collect the text of each constant, number and string in these statements."""
    survey = _Substituter({})
    for node in statements:
        survey(node)
    return survey.met


def with_given_constants(statements: Iterable[ast.AST], control: clingo.Control) -> list[ast.AST]:
    """Put the values that clingo's own -c gives in the place of their constants."""
    statements = list(statements)
    values = {}
    for name in _symbolic_terms(statements):
        value = control.get_const(name)
        if value is not None:
            values[name] = value
    if not values:
        return statements
    substitute = _Substituter(values)
    return [substitute(node) for node in statements]


def with_constants(
    statements: list[tuple[Text, ast.AST]], constants: Mapping[str, Any], terms: Vocabulary
) -> list[tuple[Text, ast.AST]]:
    """Put these values in the place of their constants, and drop any #const that they overrule.

    This is clingo's -c, but for these statements alone, so that no constant of aspx's is touched.
    """
    used = _symbolic_terms(node for _, node in statements)
    declared = {node.name for _, node in statements if node.ast_type == ASTType.Definition}
    names = {name for name in used | declared if re.fullmatch(r"_*[a-z][\w']*", name)}
    for name in constants:
        if name not in names:
            raise AspxError(f"the program has no constant {name!r}{suggestion(name, names)}; leave it out")
    spellings = {}
    for name, value in constants.items():
        # Text is a label, unless the program spells it bare, as in `scope = class`.
        is_bare = isinstance(value, str) and value in names
        spellings[name] = value if is_bare else terms.spelling(value, f"constant {name!r}")
    substitute = _Substituter({name: clingo.parse_term(term) for name, term in spellings.items()})
    return [
        (text, substitute(node))
        for text, node in statements
        if node.ast_type != ASTType.Definition or node.name not in constants
    ]
