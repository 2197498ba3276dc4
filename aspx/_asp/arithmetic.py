"""Catches the arithmetic that clingo gets wrong without a word: on labels that are text, and past 32 bits.

Each place that could go wrong gets a *shadow*, a rule with the same conditions that derives the operands
if they look doubtful. Once all is ground, and before anything is solved, Python judges them.
"""

import contextlib
import math
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import clingo
from clingo import ast
from clingo.ast import AggregateFunction, ASTType, BinaryOperator, ComparisonOperator

from aspx._asp.syntax import LARGEST, Text
from aspx._asp.terms import MAX_DEPTH, Term, Vocabulary, from_symbol, write
from aspx._errors import warn
from aspx._model.domain import Domain
from aspx._model.labels import number

# Each operation that can overflow, and how far from 0 one of its operands must be for that.
_GROWING: dict[Any, tuple[Callable[[int, int], int], int]] = {
    BinaryOperator.Plus: (operator.add, 1 << 30),
    BinaryOperator.Minus: (operator.sub, 1 << 30),
    BinaryOperator.Multiplication: (operator.mul, math.isqrt(LARGEST)),
    BinaryOperator.Power: (lambda a, b: a ** min(max(b, 0), 64), 2),
}
_EQUALITIES = (ComparisonOperator.Equal, ComparisonOperator.NotEqual)
_REMEDY = "use its place in the domain, from position/3, or recourse's between= (--between)"


class _Shadow(NamedTuple):
    """`test` picks out the doubtful operands."""

    judge: Callable[[Any, Any], None]
    operands: tuple[Any, Any]
    test: str
    context: Sequence[ast.AST]


class Arithmetic:
    def __init__(
        self, statements: Iterable[tuple[Text, ast.AST]], domains: Sequence[Domain], words: Vocabulary
    ) -> None:
        self._amounts: dict[Term, float | None] = {}  # labels that hold a digit, with any number to sort by
        self._words: set[Term] = set()
        for x, domain in enumerate(domains):
            ends = [] if domain.bins is None else [*domain.bins.cuts, math.inf]
            for code, (term, label) in enumerate(zip(words.terms(x), domain.labels, strict=True)):
                if not isinstance(term, int):
                    self._words.add(term)
                    if re.search(r"\d", str(label)):
                        self._amounts[term] = ends[code] if code < len(ends) else number(label)
        self._judges: list[Callable[[Any, Any], None]] = []
        self._warnings: dict[str, str] = {}
        self.rules = ""
        for text, statement in statements:
            if re.search(r"[<>=+*/\\|#~]|(?<!:)-", str(statement)):
                for node, context in list(_places(statement, [], 0)):
                    self.rules += "".join(map(self._rule, self._shadows(text, node, context)))
        if self.rules:
            self.rules += "#defined _word/1. #defined _amount/1.\n"
            self.rules += "".join(f"_word({write(term)}).\n" for term in sorted(self._words, key=write))
            self.rules += "".join(f"_amount({write(term)}).\n" for term in self._amounts)

    def inspect(self, atoms: clingo.SymbolicAtoms) -> None:
        said = set(self._warnings)
        for atom in atoms.by_signature("_doubt", 3):
            at, *operands = atom.symbol.arguments
            self._judges[at.number](*map(from_symbol, operands))
        for place in sorted(self._warnings.keys() - said):
            warn(f"{place}{self._warnings[place]}")

    def _rule(self, shadow: _Shadow) -> str:
        """Nothing, if only the place itself binds one of its variables."""
        (a, b), body = shadow.operands, "; ".join([*map(str, shadow.context), shadow.test])
        rule = f"_doubt({len(self._judges)},{a},{b}) :- {body}.\n"
        with contextlib.suppress(RuntimeError):
            control = clingo.Control(logger=lambda code, message: None)
            control.add(rule)
            control.ground([])
            self._judges.append(shadow.judge)
            return rule
        return ""

    def _shadows(self, text: Text, node: ast.AST, context: list[ast.AST]) -> Iterator[_Shadow]:
        # Text fails any sum and passes any lower bound, so the tests beside it must not hide it.
        loose = [literal for literal in context if not _orders(literal)]

        def refuse_text(term: Any, _: Any) -> None:
            raise text.error_at(
                node, f"{write(term)} is text to clingo, which cannot reckon with it; {_REMEDY}"
            )

        def refuse_size(*_: Any) -> None:
            raise text.error_at(
                node, "this overflows clingo's integers, which have 32 bits; scale the numbers down"
            )

        for term, condition in _numbers(node) if self._amounts else ():
            if term.ast_type in (ASTType.Variable, ASTType.SymbolicTerm):
                yield _Shadow(refuse_text, (term, 0), f"_amount({term})", [*loose, *condition])
        if node.ast_type == ASTType.Literal and node.atom.ast_type == ASTType.Comparison and self._words:
            terms = [node.atom.term, *(guard.term for guard in node.atom.guards)]
            for a, b, guard in zip(terms, terms[1:], node.atom.guards, strict=False):
                yield from self._comparisons(text, node, (a, b), guard.comparison in _EQUALITIES, loose)
        if node.ast_type == ASTType.BinaryOperation and BinaryOperator(node.operator_type) in _GROWING:
            apply, far = _GROWING[BinaryOperator(node.operator_type)]

            def judge(a: Any, b: Any) -> None:
                if isinstance(a, int) and isinstance(b, int) and abs(apply(a, b)) > LARGEST:
                    refuse_size()

            for side in (node.left, node.right):
                test = f"not (-{far},) < ({side},) < ({far},); {_is_number(side)}"
                yield _Shadow(judge, (node.left, node.right), test, context)
        if node.ast_type == ASTType.Literal and _assigns_a_sum(node.atom):
            weighed = [
                (e.terms[0], ",".join(map(str, e.terms)), e.condition) for e in node.atom.elements if e.terms
            ]
            for sign in "+-" if weighed else "":
                parts = (
                    f"(0{sign}{w})/256,{key} : {', '.join([f'(0{sign}{w},) > (0,)', *map(str, own)])}"
                    for w, key, own in weighed
                )
                yield _Shadow(
                    refuse_size, (0, 0), f"#sum{{ {'; '.join(parts)} }} > {LARGEST // 256 - 256}", context
                )

    def _comparisons(
        self,
        text: Text,
        node: ast.AST,
        sides: tuple[ast.AST, ast.AST],
        equality: bool,
        context: list[ast.AST],
    ) -> Iterator[_Shadow]:
        place = str(text.error_at(node, ""))

        def against_number(label: Any, amount: Any) -> None:
            if equality and number(label) == amount:
                raise text.error_at(
                    node,
                    f"{write(label)} is text to clingo, and never equals {amount}; put it in quotes as shown",
                )
            cause = f"{write(label)} is no number to clingo, which puts it above them all; {_REMEDY}"
            if not equality and label in self._amounts:
                raise text.error_at(node, cause)
            if not equality:
                self._warnings.setdefault(place, cause)

        def against_label(a: Any, b: Any) -> None:
            low, high = self._amounts[a], self._amounts[b]
            if low is not None and high is not None and low != high and (low < high) != (str(a) < str(b)):
                self._warnings.setdefault(
                    place, f"clingo orders {write(a)} and {write(b)} as text, and not by size; {_REMEDY}"
                )

        for a, b in (sides, sides[::-1]) if self._amounts or not equality else ():
            test = f"{'_amount' if equality else '_word'}({a}); {_is_number(b)}"
            yield _Shadow(against_number, (a, b), test, context)
        if self._amounts and not equality:
            yield _Shadow(against_label, sides, f"_amount({sides[0]}); _amount({sides[1]})", context)


def _is_number(term: ast.AST) -> str:
    """Here and in other tests, bounds are not plain numbers: clingo would ground the range between two."""
    return f"#inf < {term} < ()"


def _places(node: ast.AST, context: list[ast.AST], depth: int) -> Iterator[tuple[ast.AST, list[ast.AST]]]:
    """Each node, with the literals under which it is ground."""
    if depth > 2 * MAX_DEPTH:
        raise RecursionError
    own = _conditions(node)
    yield node, context + own
    for key in node.child_keys:
        child = getattr(node, key)
        if isinstance(child, ast.AST):
            yield from _places(child, context if key == "condition" else context + own, depth + 1)
        else:
            for at, part in enumerate(child or ()):
                others = own[:at] + own[at + 1 :] if key in ("body", "condition") else own
                yield from _places(part, context + others, depth + 1)


def _conditions(node: ast.AST) -> list[ast.AST]:
    own: Any = next((getattr(node, key) for key in ("body", "condition") if key in node.child_keys), [])
    return _conditions(own) if isinstance(own, ast.AST) else list(own)


def _numbers(node: ast.AST) -> list[tuple[ast.AST, list[ast.AST]]]:
    """The terms that this node takes for numbers, each with any conditions of its own."""
    kind = node.ast_type
    if kind in (ASTType.BinaryOperation, ASTType.Interval):
        return [(node.left, []), (node.right, [])]
    if kind in (ASTType.UnaryOperation, ASTType.Minimize):
        return [(node.weight if kind == ASTType.Minimize else node.argument, [])]
    if kind in (ASTType.BodyAggregate, ASTType.HeadAggregate) and node.function != AggregateFunction.Count:
        picks = node.function in (AggregateFunction.Min, AggregateFunction.Max) and _assigns(node)
        return [(e.terms[0], _conditions(e)) for e in node.elements if e.terms and not picks]
    return []


def _orders(literal: ast.AST) -> bool:
    comparison = literal.ast_type == ASTType.Literal and literal.atom.ast_type == ASTType.Comparison
    return comparison and any(guard.comparison not in _EQUALITIES for guard in literal.atom.guards)


def _assigns(aggregate: ast.AST) -> bool:
    guards = filter(None, (aggregate.left_guard, aggregate.right_guard))
    return any(
        g.comparison == ComparisonOperator.Equal and g.term.ast_type == ASTType.Variable for g in guards
    )


def _assigns_a_sum(atom: ast.AST) -> bool:
    sums = (AggregateFunction.Sum, AggregateFunction.SumPlus)
    return atom.ast_type == ASTType.BodyAggregate and atom.function in sums and _assigns(atom)
