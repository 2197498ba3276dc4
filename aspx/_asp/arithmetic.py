"""Rewrites each division that could be of the least integer by -1, since that kills the process.

The rewritten program lives to the end of its grounding, where `checks/overflow.py` refuses it.
"""

import re

import clingo
from clingo import ast
from clingo.ast import ASTType, BinaryOperator

LARGEST = (1 << 31) - 1
LEAST = -LARGEST - 1

_MAY_DIVIDE = re.compile(r"[/\\]")
_DIVISIONS = (BinaryOperator.Division, BinaryOperator.Modulo)
_GUARDED_DIVIDEND = re.compile(rf"\((.+?)\+\(\1/{LEAST}\)\)")


def guarded(statement: ast.AST) -> ast.AST:
    """Rewrite a statement so that no division in it is fatal. It means the same, unless it overflows."""
    if not _MAY_DIVIDE.search(str(statement)):
        return statement
    return _Guard().visit(statement)


def without_guards(message: str) -> str:
    """Spell the dividends in one of clingo's messages as the program did."""
    return _GUARDED_DIVIDEND.sub(r"\1", message)


def is_guard(operation: ast.AST) -> bool:
    """Whether this is the division by which `guarded` tests a dividend."""
    divisor = operation.right
    is_least = divisor.ast_type == ASTType.SymbolicTerm and divisor.symbol == clingo.Number(LEAST)
    return bool(is_least and operation.operator_type == BinaryOperator.Division)


def nodes_under(root: ast.AST) -> list[ast.AST]:
    """List a node and all that it holds."""
    found = [root]
    for node in found:
        for key in node.child_keys:
            child = getattr(node, key)
            if isinstance(child, ast.AST):
                found.append(child)
            elif child is not None:
                found += child
    return found


def variables_in(root: ast.AST) -> list[ast.AST]:
    """List each occurrence of a variable under a node."""
    return [node for node in nodes_under(root) if node.ast_type == ASTType.Variable]


def integer(term: ast.AST) -> int | None:
    """Read a term that is spelt in digits."""
    spelling = str(term)
    return int(spelling) if re.fullmatch(r"-?[0-9]+", spelling) else None


class _Guard(ast.Transformer):
    def visit(self, node: ast.AST) -> ast.AST:
        node = node.update(**self.visit_children(node))
        return node.update(left=_above_least(node.left)) if _may_be_fatal(node) else node


def _may_be_fatal(term: ast.AST) -> bool:
    is_division = term.ast_type == ASTType.BinaryOperation and term.operator_type in _DIVISIONS
    return is_division and integer(term.right) in (None, -1)


def _above_least(dividend: ast.AST) -> ast.AST:
    """Build A + A/LEAST, which is A for every integer but the least."""
    if _may_be_fatal(dividend):
        return dividend  # its own dividend is above the least
    location = dividend.location
    least = ast.SymbolicTerm(location, clingo.Number(LEAST))
    is_least = ast.BinaryOperation(location, BinaryOperator.Division, dividend, least)
    return ast.BinaryOperation(location, BinaryOperator.Plus, dividend, is_least)
