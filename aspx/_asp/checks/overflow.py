"""Catches arithmetic that goes past clingo's integers, which have 32 bits and wrap without a word."""

import math
import operator
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NoReturn

import clingo
from clingo import ast
from clingo.ast import AggregateFunction, ASTType, BinaryOperator, UnaryOperator

from aspx._asp.arithmetic import LARGEST, LEAST, integer, is_guard, variables_in
from aspx._asp.checks.operands import OperandCheck, is_number
from aspx._asp.checks.places import Place, assigns, atoms_of, guards, places_in, safe_body

_OVERFLOW = "this overflows clingo's integers, which have 32 bits; scale the numbers down"
# Each operation that can overflow, and how far from 0 one of its operands must be for that.
_GROWING: dict[BinaryOperator, tuple[Callable[[int, int], int], int]] = {
    BinaryOperator.Plus: (operator.add, 1 << 30),
    BinaryOperator.Minus: (operator.sub, 1 << 30),
    BinaryOperator.Multiplication: (operator.mul, math.isqrt(LARGEST)),
    BinaryOperator.Power: (lambda a, b: a ** min(max(b, 0), 64), 2),
}


def overflows(place: Place) -> Iterator[OperandCheck]:
    """Yield the checks of an operation, of an assigned sum, or of a literal that binds by arithmetic."""
    node = place.node
    if place.kind == ASTType.BinaryOperation:
        if abs(_slope(node) or 0) > LARGEST:
            _refuse(place)
        if is_guard(node):
            yield _not_least(place, node.left)
        elif (operation := BinaryOperator(node.operator_type)) in _GROWING:
            yield from _operation(place, operation, node.left, node.right)
    elif place.kind == ASTType.UnaryOperation:
        is_literal = node.argument.ast_type == ASTType.Function or integer(node.argument) is not None
        if node.operator_type != UnaryOperator.Negation and not is_literal:
            yield _not_least(place, node.argument)
    elif place.kind == ASTType.Literal:
        yield from _sums(place)
        yield from _bindings(place)


def _refuse(place: Place, *_: Any) -> NoReturn:
    raise place.text.error_at(place.node, _OVERFLOW)


def _not_least(place: Place, operand: ast.AST) -> OperandCheck:
    """Check an operand whose sign may change: the least integer has no opposite."""
    return OperandCheck(partial(_refuse, place), (operand, 0), f"({operand},) <= ({LEAST},)", place.context)


def _operation(
    place: Place, operation: BinaryOperator, left: ast.AST, right: ast.AST
) -> Iterator[OperandCheck]:
    apply, far = _GROWING[operation]

    def judge(a: Any, b: Any) -> None:
        if isinstance(a, int) and isinstance(b, int) and abs(apply(a, b)) > LARGEST:
            _refuse(place)

    for side in (str(left), str(right)):
        if not (side.isdigit() and int(side) < far):
            test = f"not (-{far},) < ({side},) < ({far},); {is_number(side)}"
            yield OperandCheck(judge, (left, right), test, place.context)


def _bindings(place: Place) -> Iterator[OperandCheck]:
    """Check each term m*X+n that gives X its value. clingo subtracts n from what the term matches."""
    for term in _matched_operations(place.node):
        variables = variables_in(term)
        if len(variables) != 1 or safe_body(variables, place.context) is not None:
            continue
        matched = ast.Variable(term.location, "Matched'")
        offset = _Replacer(variables[0], ast.SymbolicTerm(term.location, clingo.Number(0))).visit(term)
        context = [*place.context, _Replacer(term, matched).visit(place.node)]
        yield from _operation(
            place._replace(node=term, context=context), BinaryOperator.Minus, matched, offset
        )
        for part in places_in(place.text, offset, context):
            yield from overflows(part)


def _slope(term: ast.AST) -> int | None:
    """Find m, if the term is m*X+n for its one variable X, and m is spelt in digits."""
    if term.ast_type == ASTType.Variable:
        return 1
    if term.ast_type != ASTType.BinaryOperation or len(variables_in(term)) != 1:
        return None
    on_the_left = bool(variables_in(term.left))
    varying, fixed = (term.left, term.right) if on_the_left else (term.right, term.left)
    if term.operator_type == BinaryOperator.Plus:
        factor: int | None = 1
    elif term.operator_type == BinaryOperator.Minus:
        factor = 1 if on_the_left else -1
    elif term.operator_type == BinaryOperator.Multiplication:
        factor = integer(fixed)
    else:
        return None
    inner = _slope(varying)
    if factor is None or inner is None:
        return None
    return factor * inner


def _matched_operations(literal: ast.AST) -> Iterator[ast.AST]:
    """Yield the outermost operations in a literal's arguments, in its two sides, or in its bounds."""
    atom = literal.atom
    if atom.ast_type == ASTType.Comparison:
        terms = [atom.term, *(guard.term for guard in atom.guards)]
    elif atom.ast_type in (ASTType.Aggregate, ASTType.BodyAggregate):
        terms = [guard.term for guard in guards(atom)]
    else:
        terms = [function for _, function in atoms_of(literal)]
    for term in terms:  # the list grows by the arguments
        if term.ast_type in (ASTType.Function, ASTType.Pool):
            terms += term.arguments
        elif term.ast_type in (ASTType.BinaryOperation, ASTType.UnaryOperation):
            yield term


class _Replacer(ast.Transformer):
    def __init__(self, old: ast.AST, new: ast.AST) -> None:
        self._old, self._new = old, new

    def visit(self, node: ast.AST) -> ast.AST:
        if node == self._old:
            return self._new
        return node.update(**self.visit_children(node))


def _sums(place: Place) -> Iterator[OperandCheck]:
    """Check a sum that is assigned to a variable, once for its weights of each sign."""
    atom = place.node.atom
    if atom.ast_type != ASTType.BodyAggregate or not assigns(atom):
        return
    if atom.function in (AggregateFunction.Sum, AggregateFunction.SumPlus):
        for sign in "+-":
            elements = (_signed(element, sign) for element in atom.elements if element.terms)
            test = f"#sum{{ {'; '.join(['-1', *elements])} }} >= {LARGEST}"
            yield OperandCheck(partial(_refuse, place), (0, 0), test, place.context)


def _signed(element: ast.AST, sign: str) -> str:
    """The element of a sum, where its weight has this sign, and with the size of that for its weight."""
    weight, key = f"0{sign}{element.terms[0]}", ",".join(map(str, element.terms))
    return f"{weight},{key} : {', '.join([f'({weight},) > (0,)', *map(str, element.condition)])}"
