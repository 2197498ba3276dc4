"""Catches labels in aspx's predicates that the classifier does not have where they stand."""

from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from clingo import ast
from clingo.ast import ASTType

from aspx._asp.checks.constants import Constants
from aspx._asp.checks.places import Statements, atoms_of, conditions
from aspx._asp.facts import Compound, Facts, Term, Vocabulary, write
from aspx._asp.syntax import Signature, atoms_in
from aspx._errors import suggestion, warn

# A program for any classifier may mention these values, which only some variables have.
OPTIONAL_VALUES = (Compound("missing"), Compound("unobserved"))
_OF_OBSERVATIONS = {("keep", 1), ("change", 2), ("allowed", 3), ("value", 3), ("alike", 3)}
_MOST_LISTED = 20


class Labelled(NamedTuple):
    """The positions of a predicate's arguments that name variables, and of those that are values.

    Any first value is one of the first variable. `boxes` has the positions that name boxes or points.
    """

    names: tuple[int, ...] = ()
    values: tuple[int, ...] = ()
    boxes: tuple[int, ...] = ()


class Labels:
    """The classifier's labels, as terms. `known` includes those of variables that an instance leaves out."""

    def __init__(self, facts: Facts) -> None:
        terms, schema = facts.terms, facts.schema
        by_spelling = {write(term): term for term in terms.labels}
        names = [by_spelling[name] for name in terms.names]
        self.domains = {name: terms.value_terms(x) for x, name in enumerate(names)}
        self.observations, self.classifications = names[: schema.width], names[schema.width :]
        self.target = names[facts.target]
        self.unobserved = {by_spelling[name] for name in facts.unobserved}
        self.known = terms.labels
        certain = facts.certain
        if certain is not None:  # an uncertain finding takes its variable out of the schema
            wider = Vocabulary(certain.schema.domains, terms)
            self.known = wider.labels
            left_out = set(wider.names[: certain.schema.width]) - set(terms.names)
            self.unobserved |= {term for term in wider.labels if write(term) in left_out}
        self.values = dict.fromkeys(value for domain in self.domains.values() for value in domain)

    def is_name(self, term: Term) -> bool:
        left_out = term in self.unobserved or (term in self.known and term not in self.values)
        return term in self.domains or left_out

    def is_value(self, term: Term, name: Term | None = None) -> bool:
        """Whether the variable of this name may have the value; or with no name, whether any may."""
        if term in OPTIONAL_VALUES:
            return True
        if name in self.domains:
            return term in self.domains[name]
        return term in self.values or (term in self.known and term not in self.domains)

    def has_integers(self, name: Term) -> bool:
        return any(isinstance(value, int) for value in self.domains[name])

    def nearest(self, term: Term, options: Collection[Term]) -> str:
        """Give a clause that offers the option which is spelt most like the term, or nothing."""
        spellings = {str(self.known[option]): write(option) for option in options}
        spelling = term.name if isinstance(term, Compound) else term
        return suggestion(spelling, spellings, 0.8, spell=spellings.__getitem__)

    def no_label(self, term: Term) -> str:
        return f"{write(term)} is no variable or value{self.nearest(term, self.known)}"

    def no_name(self, term: Term) -> str:
        cause = f"{write(term)} is a value, and no variable" if term in self.known else self.no_label(term)
        return f"{cause}; expected one of {listed(self.domains)}"

    def no_value(self, term: Term, name: Term | None) -> str:
        if name not in self.domains:
            return f"{write(term)} is a variable, and no value" if term in self.known else self.no_label(term)
        domain = self.domains[name]
        near = "" if isinstance(term, int) else self.nearest(term, domain)
        return f"{write(term)} is no value of {write(name)}{near}; expected one of {listed(domain)}"


def listed(terms: Collection[Term]) -> str:
    shown = ", ".join(map(write, list(terms)[:_MOST_LISTED]))
    return shown if len(terms) <= _MOST_LISTED else f"{shown} and {len(terms) - _MOST_LISTED:,} more"


def check_labels(statements: Statements, labelled: Mapping[Signature, Labelled], labels: Labels) -> None:
    """Raise at the first label that is spelt out in one of aspx's predicates, and cannot stand there."""
    constants = Constants(statements)
    for text, statement in statements:
        for signature, atom in atoms_in(statement):
            if signature in labelled:
                for node, cause in _slips(statement, signature, atom, labelled[signature], constants, labels):
                    raise text.error_at(node, cause)


def _slips(
    statement: ast.AST,
    signature: Signature,
    atom: ast.AST,
    positions: Labelled,
    constants: Constants,
    labels: Labels,
) -> Iterator[tuple[ast.AST, str]]:
    for at in positions.names:
        for node, name in constants.values(atom.arguments[at]):
            if not labels.is_name(name):
                yield node, labels.no_name(name)
            elif signature in _OF_OBSERVATIONS and name in labels.classifications:
                yield node, f"{write(name)} is a classification, and {atom.name} is about observations"
    for at in positions.values:
        owner = None
        if at == positions.values[0]:
            argument = atom.arguments[positions.names[0]]
            owner = labels.target if _is_explanandum(argument, statement) else constants.value(argument)
        for node, value in constants.values(atom.arguments[at]):
            if not labels.is_value(value, owner):
                yield node, labels.no_value(value, owner)


def _is_explanandum(argument: ast.AST, statement: ast.AST) -> bool:
    """Whether the statement's body says that of this variable."""
    if argument.ast_type != ASTType.Variable or argument.name == "_":
        return False
    plain = (literal for literal in conditions(statement) if atoms_of(literal))
    return f"explanandum({argument})" in map(str, plain)


def check_observed(statements: Statements, predicates: Collection[Signature], labels: Labels) -> None:
    """Warn of each variable that is unobserved, in predicates that never mention one."""
    unobserved = set(map(write, labels.unobserved))
    for text, statement in statements if unobserved else ():
        for signature, function in atoms_in(statement):
            for argument in function.arguments[:2] if signature in predicates else ():
                if str(argument) in unobserved:
                    cause = f"{argument} is unobserved in this instance, and so no part of its classifier"
                    warn(str(text.error_at(argument, f"{cause}; posterior_if/4 and defeaters speak of it")))
