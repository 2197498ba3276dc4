"""Finds and renames the atoms in a parsed statement."""

from collections.abc import Collection, Iterator
from typing import TypeAlias

from clingo import ast
from clingo.ast import ASTType

# A predicate's name, with a minus sign if it is classically negated, and its number of arguments.
Signature: TypeAlias = tuple[str, int]

# The prefix of a user's own predicates. No encoding has a name with a prime in it.
OWN = "own'"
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
    def __init__(self, own: Collection[Signature]) -> None:
        self._own = own

    def visit(self, node: ast.AST, *, in_atom: bool = False) -> ast.AST:
        kind = node.ast_type
        if kind in BY_SIGNATURE or (in_atom and kind == ASTType.Function):
            arity = node.arity if kind in BY_SIGNATURE else len(node.arguments)
            return node.update(name=OWN + node.name) if (node.name, arity) in self._own else node
        return node.update(**self.visit_children(node, in_atom=in_atom or kind == ASTType.SymbolicAtom))
