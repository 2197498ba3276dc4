"""Reads the terms that a program spells out, directly or through a #const."""

from collections.abc import Iterator

from clingo import ast
from clingo.ast import ASTType

from aspx._asp.checks.places import Statements
from aspx._asp.facts import Term, from_symbol


class Constants:
    def __init__(self, statements: Statements) -> None:
        self._defined: dict[str, ast.AST] = {}
        for _, node in statements:
            if node.ast_type == ASTType.Definition and not (node.is_default and node.name in self._defined):
                self._defined[node.name] = node.value

    def expand(self, node: ast.AST) -> ast.AST:
        """Put each constant's definition in its place, as clingo will."""
        return _Expander(self._defined).visit(node) if self._defined else node

    def value(self, node: ast.AST) -> Term | None:
        """Give the constant, number or string that a node stands for, or None if it is any other term."""
        node = self.expand(node)
        return from_symbol(node.symbol) if node.ast_type == ASTType.SymbolicTerm else None

    def values(self, argument: ast.AST) -> Iterator[tuple[ast.AST, Term]]:
        """Yield that of an argument, or of each alternative in its pool."""
        for node in argument.arguments if argument.ast_type == ASTType.Pool else [argument]:
            if (term := self.value(node)) is not None:
                yield node, term


class _Expander(ast.Transformer):
    def __init__(self, defined: dict[str, ast.AST]) -> None:
        self._defined = defined

    def visit(self, node: ast.AST) -> ast.AST:
        if node.ast_type != ASTType.SymbolicTerm:
            return node.update(**self.visit_children(node))
        if str(node) not in self._defined:
            return node
        others = dict(self._defined)
        definition = others.pop(str(node))  # so that a cycle ends
        return _Expander(others).visit(definition).update(location=node.location)
