"""The sentences that introduce a query's answers, and that state each."""

from typing import Any

from aspx._results.enumerations import Enumeration
from aspx._words import INCOMPLETE, counted, shown


def heading(result: Enumeration) -> list[str]:
    if not result.complete:
        return [counted(len(result), "answer"), INCOMPLETE]
    return [counted(len(result), "answer") if result else "No answer: there is provably none."]


def describe(result: Enumeration, at: int) -> str:
    atoms = [_atom(name, arguments) for name, tuples in result[at].items() for arguments in tuples]
    return "  ".join(atoms) or "(nothing shown)"


def _atom(name: str, arguments: tuple[Any, ...]) -> str:
    return f"{name}({', '.join(map(shown, arguments))})" if arguments else name
