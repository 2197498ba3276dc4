"""Catches labels that are taken for numbers. To clingo, a decimal is text."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn

from clingo import ast
from clingo.ast import AggregateFunction, ASTType, ComparisonOperator

from aspx._asp.checks.operands import OperandCheck, is_number
from aspx._asp.checks.places import Place, assigns, conditions, guards
from aspx._asp.facts import Term, Vocabulary, write
from aspx._errors import AspxError
from aspx._variables.domain import Domain
from aspx._variables.labels import number

_EQUALITIES = (ComparisonOperator.Equal, ComparisonOperator.NotEqual)
_EXTREMES = (AggregateFunction.Min, AggregateFunction.Max)
_REMEDY = "use its place in the domain, from position/3, or recourse's between= (--between)"


class NumericLabels:
    """Checks that no text is reckoned with, or ordered, as if it were a number.

    A *text label* is a value that is no integer. A *numeric label* is one that spells a number or a range.
    `suspect` is told of a comparison that may be meant as it stands.
    """

    def __init__(
        self, domains: Sequence[Domain], vocabulary: Vocabulary, program: str, suspect: Callable[[str], None]
    ) -> None:
        self._suspect, self._names = suspect, set(vocabulary.names)
        quoted = re.findall(r'"([-+.\deE]+)"', program)
        self._numeric: dict[Term, float | None] = {q: number(q) for q in quoted if number(q) is not None}
        self._text: set[Term] = set()
        for x, domain in enumerate(domains):
            ends = [] if domain.bins is None else [*domain.bins.cuts, math.inf]
            for code, (term, label) in enumerate(zip(vocabulary.value_terms(x), domain.labels, strict=True)):
                if not isinstance(term, int):
                    self._text.add(term)
                    if number(label) is not None or _spells_a_range(str(label)):
                        self._numeric[term] = ends[code] if code < len(ends) else number(label)
        if self._text.isdisjoint(self._numeric):
            self._numeric = {}
        self._suspected: dict[ast.Location, str] = {}

    def facts(self) -> str:
        facts = [f"_text({write(label)})." for label in self._text]
        facts += [f"_numeric({write(label)})." for label in self._numeric]
        return "\n".join(["#defined _text/1. #defined _numeric/1.", *sorted(facts), ""])

    def checks(self, place: Place) -> Iterator[OperandCheck]:
        node, kind = place.node, place.kind
        if kind in (ASTType.BinaryOperation, ASTType.Interval):
            yield from self._numbers(place, [node.left, node.right])
        elif kind in (ASTType.UnaryOperation, ASTType.Minimize):
            yield from self._numbers(place, [node.weight if kind == ASTType.Minimize else node.argument])
        elif kind in (ASTType.Literal, ASTType.Rule) and self._text:
            atom = node.atom if kind == ASTType.Literal else node.head
            if atom.ast_type == ASTType.Comparison:
                terms = [atom.term, *(guard.term for guard in atom.guards)]
                for a, b, guard in zip(terms, terms[1:], atom.guards, strict=False):
                    yield from self._comparison(place, a, b, guard.comparison)
            elif atom.ast_type in (ASTType.Aggregate, ASTType.BodyAggregate, ASTType.HeadAggregate):
                yield from self._aggregate(place, atom)

    def _numbers(self, place: Place, terms: list[ast.AST]) -> Iterator[OperandCheck]:
        def refuse(term: Any, _: Any) -> None:
            _refuse(place, f"{write(term)} is text to clingo, which cannot reckon with it")

        for term in terms if self._numeric else ():
            if term.ast_type in (ASTType.Variable, ASTType.SymbolicTerm) and not str(term).isdigit():
                yield OperandCheck(refuse, (term, 0), f"_numeric({term})", _without_order(place.context))

    def _aggregate(self, place: Place, aggregate: ast.AST) -> Iterator[OperandCheck]:
        function = AggregateFunction.Count if aggregate.ast_type == ASTType.Aggregate else aggregate.function
        if function not in _EXTREMES:
            yield from self._numbers(place, [guard.term for guard in guards(aggregate)])
        for element in () if function == AggregateFunction.Count else aggregate.elements:
            inner = place._replace(context=place.context + conditions(element))
            for weight in list(element.terms)[:1]:
                if function not in _EXTREMES:
                    yield from self._numbers(inner, [weight])
                    continue
                for guard in guards(aggregate):
                    yield from self._comparison(inner, weight, guard.term, guard.comparison)
                if assigns(aggregate) and self._numeric:
                    yield OperandCheck(
                        self._ranking(place), (weight, 0), f"_numeric({weight})", inner.context
                    )

    def _ranking(self, place: Place) -> Callable[[Term, Any], None]:
        """A judge for the weights of a #min or #max, which orders each against all the others."""
        seen: set[Term] = set()

        def judge(term: Term, _: Any) -> None:
            for other in sorted(seen, key=write):
                self._check_order(place, term, other)
            seen.add(term)

        return judge

    def _comparison(self, place: Place, a: ast.AST, b: ast.AST, operator: int) -> Iterator[OperandCheck]:
        if a.ast_type == b.ast_type == ASTType.Function:
            for one, other in zip(a.arguments, b.arguments, strict=False):
                yield from self._comparison(place, one, other, operator)
            return
        equality = operator in _EQUALITIES and ASTType.Interval not in (a.ast_type, b.ast_type)
        left, right = (str(side.left if side.ast_type == ASTType.Interval else side) for side in (a, b))

        def against_number(label: Any, integer: Any) -> None:
            if not equality and label in self._numeric:
                _refuse(place, _above_numbers(label))
            elif not equality:
                message = str(_error(place, _above_numbers(label)))
                self._suspect(self._suspected.setdefault(place.node.location, message))
            elif number(label) == integer:
                cause = f"{write(label)} is text to clingo, and never equals {integer}"
                raise place.text.error_at(place.node, f"{cause}; put it in quotes as shown")

        def passes_as_number(label: Any, _: Any) -> None:
            _refuse(place, _above_numbers(label))

        def against_label(one: Any, other: Any) -> None:
            self._check_order(place, one, other)

        for label, other in ((left, right), (right, left)) if self._numeric or not equality else ():
            if not label.isdigit():
                test = f"{'_numeric' if equality else '_text'}({label}); {is_number(other)}"
                yield OperandCheck(against_number, (label, other), test, _without_order(place.context))
                if not equality and place.kind == ASTType.Literal:
                    yield OperandCheck(passes_as_number, (label, other), test, [*place.context, place.node])
        if self._numeric and not (equality or left.isdigit() or right.isdigit()):
            test = f"_numeric({left}); _numeric({right})"
            yield OperandCheck(against_label, (left, right), test, _without_order(place.context))

    def _check_order(self, place: Place, a: Term, b: Term) -> None:
        """Refuse two numeric labels whose order as text is not by size. Any order will do for two names."""
        low, high = self._numeric[a], self._numeric[b]
        if low is None or high is None or low == high or {write(a), write(b)} <= self._names:
            return
        if (low < high) != (str(a) < str(b)):
            _refuse(place, f"{write(a)} and {write(b)} are text to clingo, which does not order them by size")


def _above_numbers(label: Term) -> str:
    return f"{write(label)} is no number to clingo, which puts it above them all"


def _error(place: Place, cause: str) -> AspxError:
    return place.text.error_at(place.node, f"{cause}; {_REMEDY}")


def _refuse(place: Place, cause: str) -> NoReturn:
    raise _error(place, cause)


def _spells_a_range(label: str) -> bool:
    spelling = label.replace("inf", "")
    return bool(re.search(r"\d", spelling)) and not any(map(str.isalpha, spelling))


def _without_order(context: list[ast.AST]) -> list[ast.AST]:
    """Without the tests of order, which text would fail unseen. `V < a` tests the type, and stays."""

    def orders(literal: ast.AST) -> bool:
        if literal.ast_type != ASTType.Literal or (atom := literal.atom).ast_type != ASTType.Comparison:
            return False
        ordered = any(guard.comparison not in _EQUALITIES for guard in atom.guards)
        return ordered and not re.fullmatch(r'[A-Z]\w* <=? (?:[a-z]|""|\(\))', str(literal))

    return [literal for literal in context if not orders(literal)]
