"""Finds where a program's answers turn on which values an atom has."""

import re
from collections.abc import Callable, Iterator, Sequence

from clingo import ast
from clingo.ast import ASTType

from aspx._asp.atoms import Signature, atoms_in
from aspx._asp.syntax import Text


def dependents(
    statements: Sequence[tuple[Text, ast.AST]], source: Signature, matters: Callable[[ast.AST], bool]
) -> tuple[set[Signature], list[tuple[Text, ast.AST]]]:
    """The predicates that depend on the last argument of the atoms that matter, and the statements that
    choose among answers by it.
    """
    direct = [
        any(matters(atom) and _reads_value(atom, node) for own, atom in atoms_in(node) if own == source)
        for _, node in statements
    ]
    mentioned = [{signature for signature, _ in atoms_in(node)} for _, node in statements]
    tainted: set[Signature] = set()
    while True:
        reached = [
            pair
            for pair, reads, own in zip(statements, direct, mentioned, strict=True)
            if reads or own & tainted
        ]
        heads = {signature for _, node in reached for signature in _derived(node)}
        if heads == tainted:
            return tainted, [(text, node) for text, node in reached if _chooses(node)]
        tainted = heads


def _reads_value(atom: ast.AST, statement: ast.AST) -> bool:
    value = atom.arguments[-1]
    free = value.ast_type == ASTType.Variable and re.findall(r"[\w']+", str(statement)).count(value.name) == 1
    return not (free or str(value) == "_")


def _derived(node: ast.AST) -> Iterator[Signature]:
    return (
        signature
        for signature, _ in (atoms_in(node.head, derived_only=True) if node.ast_type == ASTType.Rule else ())
    )


def _chooses(node: ast.AST) -> bool:
    """Whether it is an objective, a constraint, or a rule that can act as one."""
    if node.ast_type != ASTType.Rule:
        return node.ast_type in (ASTType.Minimize, ASTType.Edge)
    derived = set(_derived(node))
    bounded = any(getattr(node.head, side, None) for side in ("left_guard", "right_guard"))
    denied = {
        s for own in node.body if getattr(own, "sign", 0) == ast.Sign.Negation for s, _ in atoms_in(own)
    }
    return not derived or bounded or bool(derived & denied)
