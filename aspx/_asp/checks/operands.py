"""Checks the operands in a user's program, which are known only once it is ground.

Each place that could go wrong gets a check: a rule with the same conditions, which derives the operands
if they look doubtful. Once all is ground, and before anything is solved, Python judges them.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import clingo
from clingo import ast

from aspx._asp.checks.places import Place, Statements, places_in, safe_body
from aspx._asp.facts import from_symbol

# A statement without any of these has no arithmetic, comparison or aggregate.
_OPERATORS = re.compile(r"[<>=+*/\\|#~]|\.\.|(?<![:(,])-|-[A-Z(]")


class OperandCheck(NamedTuple):
    """`test` picks out the doubtful operands, and `judge` raises or warns if they are at fault."""

    judge: Callable[[Any, Any], None]
    operands: tuple[Any, Any]
    test: str
    context: Sequence[ast.AST]


class OperandChecks:
    """`rules` are ground with the program. Each of the `finders` gives the checks that a place needs."""

    def __init__(self, statements: Statements, *finders: Callable[[Place], Iterable[OperandCheck]]) -> None:
        self._checks: list[OperandCheck] = []
        for text, statement in statements:
            if _OPERATORS.search(str(statement)):
                for place in list(places_in(text, statement, [])):
                    for find in finders:
                        self._checks += find(place)
        self.rules = "".join(_rule(at, check) for at, check in enumerate(self._checks))

    def inspect(self, atoms: clingo.SymbolicAtoms) -> None:
        for atom in atoms.by_signature("_doubt", 3):
            at, *operands = atom.symbol.arguments
            self._checks[at.number].judge(*map(from_symbol, operands))


def is_number(term: Any) -> str:
    """Here and in other tests, bounds are not plain numbers: clingo would ground the range between two."""
    return f"#inf < {term} < ()"


def _rule(at: int, check: OperandCheck) -> str:
    """Write the check's rule, or nothing if only the place itself would bind an operand."""
    body = safe_body(check.operands, check.context)
    if body is None:
        return ""
    first, second = check.operands
    return f"_doubt({at},{first},{second}) :- {body}; {check.test}.\n"
