"""Finds each place in a statement, with the conditions under which clingo grounds it."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

import clingo
from clingo import ast
from clingo.ast import ASTType, ComparisonOperator

from aspx._asp.facts import MAX_DEPTH
from aspx._asp.syntax import Signature, Text, functions_in

Statements: TypeAlias = Sequence[tuple[Text, ast.AST]]


class Place(NamedTuple):
    """A node, with the literals under which it is ground."""

    text: Text
    node: ast.AST
    kind: ASTType
    context: list[ast.AST]


def places_in(text: Text, node: ast.AST, context: list[ast.AST], depth: int = 0) -> Iterator[Place]:
    """Yield a node and all under it, but for variables and constants."""
    if depth > 2 * MAX_DEPTH:
        raise RecursionError
    kind = node.ast_type
    if kind in (ASTType.Variable, ASTType.SymbolicTerm):
        return
    literals = conditions(node)
    yield Place(text, node, kind, context + literals)
    for key in node.child_keys:
        child = getattr(node, key)
        if isinstance(child, ast.AST):
            yield from places_in(
                text, child, context if key == "condition" else context + literals, depth + 1
            )
            continue
        for at, part in enumerate(child or ()):
            others = literals[:at] + literals[at + 1 :] if key in ("body", "condition") else literals
            yield from places_in(text, part, context + others, depth + 1)


def conditions(node: ast.AST) -> list[ast.AST]:
    """List the literals of a statement's body, or of an element's condition."""
    for key in ("body", "condition"):
        if key in node.child_keys:
            found = getattr(node, key)
            return conditions(found) if isinstance(found, ast.AST) else list(found)
    return []


def atoms_of(literal: ast.AST) -> list[tuple[Signature, ast.AST]]:
    """List the atom of a plain literal, or each alternative of its pool. Any other node has none."""
    if literal.ast_type != ASTType.Literal or literal.atom.ast_type != ASTType.SymbolicAtom:
        return []
    return list(functions_in(literal.atom.symbol))


def guards(aggregate: ast.AST) -> list[ast.AST]:
    return [guard for guard in (aggregate.left_guard, aggregate.right_guard) if guard is not None]


def assigns(aggregate: ast.AST) -> bool:
    return any(
        g.comparison == ComparisonOperator.Equal and g.term.ast_type == ASTType.Variable
        for g in guards(aggregate)
    )


def safe_body(terms: Iterable[object], context: Iterable[object]) -> str | None:
    """Write a rule's body that binds these terms, or give None if the context does not bind them.

    A place's own literal is no part of its context. So any literal that needs it to be safe is left out.
    """
    head = f"_bound({','.join(map(str, terms))})"
    literals = list(map(str, context))
    if not _is_safe(f"{head} :- {_body(literals)}."):
        literals = _safe_part(literals)
    body = _body(literals)
    return body if _is_safe(f"{head} :- {body}.") else None


def _safe_part(literals: list[str]) -> list[str]:
    """Take each literal as soon as those taken before make it safe."""
    taken: list[str] = []
    waiting = list(literals)
    while True:
        ready = [literal for literal in waiting if _is_safe(f":- {_body([*taken, literal])}.")]
        if not ready:
            return taken
        taken.append(ready[0])
        waiting.remove(ready[0])


def _body(literals: list[str]) -> str:
    return "; ".join([*literals, "#true"])


@functools.lru_cache(4096)
def _is_safe(rule: str) -> bool:
    control = clingo.Control(logger=lambda code, message: None)
    try:
        control.add(rule)
        control.ground([])  # checks that variables are safe, and grounds nothing
    except RuntimeError:
        return False
    return True
