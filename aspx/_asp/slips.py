"""Spots what is valid ASP but can hardly be meant, and would give a wrong answer without a word."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence

import clingo
from clingo import ast
from clingo.ast import ASTType

from aspx._asp.atoms import Signature, atoms_in
from aspx._asp.syntax import Text
from aspx._asp.terms import Compound, Vocabulary, from_symbol, write
from aspx._errors import suggestion, warn


def check_labels(
    statements: Sequence[tuple[Text, ast.AST]], labelled: Mapping[Signature, Sequence[int]], words: Vocabulary
) -> None:
    """Warn of a misspelt or unquoted label. `labelled` has the arguments that are known to be labels."""
    constants = {Compound(node.name) for _, node in statements if node.ast_type == ASTType.Definition}
    spellings = {str(label): write(term) for term, label in words.labels.items()}
    for text, statement in statements:
        for signature, function in atoms_in(statement):
            for at, argument in enumerate(function.arguments):
                sure = at in labelled.get(signature, ())
                for node in argument.arguments if argument.ast_type == ASTType.Pool else [argument]:
                    slip = None
                    if node.ast_type == ASTType.Variable and sure:
                        slip = _unquoted(node.name, statement, spellings)
                    elif node.ast_type == ASTType.SymbolicTerm:
                        term = from_symbol(node.symbol)
                        if term not in words.labels and term not in constants:
                            slip = _misspelt(term, sure, spellings)
                    if slip:
                        warn(str(text.error_at(node, slip)))


def check_observed(
    statements: Sequence[tuple[Text, ast.AST]], predicates: Collection[Signature], unobserved: Collection[str]
) -> None:
    for text, statement in statements if unobserved else ():
        for signature, function in atoms_in(statement):
            for argument in function.arguments[:2] if signature in predicates else ():
                if str(argument) in unobserved:
                    cause = f"{argument} is unobserved in this instance, and so no part of its classifier"
                    warn(str(text.error_at(argument, f"{cause}; posterior_if/4 and defeaters speak of it")))


def _unquoted(name: str, statement: ast.AST, spellings: Mapping[str, str]) -> str | None:
    """`Age` and `'Age'` are ASP variables. One that is used again, or is as short as `A`, is meant as one."""
    word = name.strip("'")
    if len(word) > 2 and word in spellings and re.findall(r"[\w']+", str(statement)).count(name) == 1:
        return f"{name} is an ASP variable, and matches anything (did you mean {spellings[word]}?)"
    return None


def _misspelt(term: int | str | Compound, sure: bool, spellings: Mapping[str, str]) -> str | None:
    if not (sure or isinstance(term, str)):
        return None
    word = term.name if isinstance(term, Compound) else term
    near = suggestion(word, spellings, 0.8, spell=spellings.__getitem__)
    return f"{write(term)} is no variable or value{near}" if sure or near else None


def hollow_boxes(atoms: clingo.SymbolicAtoms) -> Iterator[str]:
    """A warning if some box can never allow a value to some observation."""

    def arguments(name: str, arity: int) -> list[list[clingo.Symbol]]:
        return [atom.symbol.arguments for atom in atoms.by_signature(name, arity)]

    allowed = {(box, o) for box, o, _ in arguments("allowed", 3)}
    observations = arguments("observation", 1)
    hollow = [(box, o) for (box,) in arguments("box", 1) for (o,) in observations if (box, o) not in allowed]
    for box, o in hollow[:1]:
        yield (
            f"the box {box} allows {o} no value, so it is empty and forces everything; "
            "to leave an observation free, allow it every value"
        )
