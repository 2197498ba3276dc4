"""Refuses arithmetic that goes past 32 bits, which clingo would wrap without a word."""

import math
import operator
from collections.abc import Callable, Iterator
from typing import Any

from clingo.ast import AggregateFunction, ASTType, BinaryOperator

from aspx._asp.shadows import Place, Shadow, assigns, is_number
from aspx._asp.syntax import LARGEST

# Each operation that can overflow, and how far from 0 one of its operands must be for that.
_GROWING: dict[BinaryOperator, tuple[Callable[[int, int], int], int]] = {
    BinaryOperator.Plus: (operator.add, 1 << 30),
    BinaryOperator.Minus: (operator.sub, 1 << 30),
    BinaryOperator.Multiplication: (operator.mul, math.isqrt(LARGEST)),
    BinaryOperator.Power: (lambda a, b: a ** min(max(b, 0), 64), 2),
}


def overflows(place: Place) -> Iterator[Shadow]:
    text, node, kind, context = place

    def refuse(*_: Any) -> None:
        raise text.error_at(
            node, "this overflows clingo's integers, which have 32 bits; scale the numbers down"
        )

    if kind == ASTType.BinaryOperation and (operation := BinaryOperator(node.operator_type)) in _GROWING:
        (apply, far), sides = _GROWING[operation], (str(node.left), str(node.right))

        def judge(a: Any, b: Any) -> None:
            if isinstance(a, int) and isinstance(b, int) and abs(apply(a, b)) > LARGEST:
                refuse()

        for side in (side for side in sides if not (side.isdigit() and int(side) < far)):
            yield Shadow(judge, sides, f"not (-{far},) < ({side},) < ({far},); {is_number(side)}", context)
    aggregate = node.atom if kind == ASTType.Literal and node.atom.ast_type == ASTType.BodyAggregate else None
    if (
        aggregate is not None
        and aggregate.function in (AggregateFunction.Sum, AggregateFunction.SumPlus)
        and assigns(aggregate)
    ):
        weighed = [
            (e.terms[0], ",".join(map(str, e.terms)), e.condition) for e in aggregate.elements if e.terms
        ]
        for sign in "+-":
            parts = (
                f"0{sign}{w},{key} : {', '.join([f'(0{sign}{w},) > (0,)', *map(str, own)])}"
                for w, key, own in weighed
            )
            yield Shadow(refuse, (0, 0), f"#sum{{ {'; '.join(['-1', *parts])} }} >= {LARGEST}", context)
