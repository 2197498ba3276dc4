"""Catches atoms that can never hold, since their box, point, level, classification or value does not exist.

Each such argument gets a rule with the conditions of its atom, which derives the terms that it takes.
Python judges those once all is ground.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

import clingo
from clingo import ast
from clingo.ast import ASTType

from aspx._asp.arithmetic import nodes_under, variables_in
from aspx._asp.checks.labels import OPTIONAL_VALUES, Labels, listed
from aspx._asp.checks.places import Statements, atoms_of, places_in, safe_body
from aspx._asp.facts import Compound, Term, from_symbol, write
from aspx._asp.syntax import Signature, Text, derived_in
from aspx._errors import suggestion
from aspx._model.population import SCALE

ALLOWED = ("allowed", 3)
ALIKE = ("alike", 3)
VALUE = ("value", 3)
BOX_QUESTIONS = (("forces", 3), ("avoids", 3), ("possible", 1), ("likely", 4))
POINT_QUESTIONS = (VALUE, ("decides", 3), ("likelier", 4))
QUESTIONS = (*BOX_QUESTIONS, *POINT_QUESTIONS)
# To search a statement's text is much quicker than to walk its tree.
_ABOUT_BOXES = re.compile(r"(box|allowed|forces|avoids|possible|likely|point|alike|value|decides|likelier)\(")


class Use(NamedTuple):
    """An atom about a box or a point, with the literals under which it is ground.

    It is `derived` if it stands in a head. It is `required` if it stands under `not` or before a colon, where
    every instance counts. Elsewhere it may serve to pick out the instances that make sense.
    """

    text: Text
    signature: Signature
    atom: ast.AST
    context: list[ast.AST]
    derived: bool
    required: bool

    @property
    def subject(self) -> str:
        """The predicate that declares what it is about."""
        return "point" if self.signature in (ALIKE, *POINT_QUESTIONS) else "box"

    def variables(self, labels: Labels) -> list[Term]:
        """List the variables that it can be about."""
        return labels.observations if self.signature in (ALIKE, VALUE) else labels.classifications


# From a use, the arguments of each instance and the ground program, to what is wrong, if anything is.
Judge = Callable[[Use, list[list[clingo.Symbol]], clingo.SymbolicAtoms], str | None]


class BoxUses:
    """`rules` are ground with the program. Of the predicates about boxes, the `public` ones are aspx's."""

    def __init__(self, statements: Statements, public: Collection[Signature], labels: Labels) -> None:
        self._labels, self._public = labels, public
        self._checks: list[tuple[Use, ast.AST, Judge]] = []
        self._rules = ["#defined _used/2.\n"]
        for text, statement in statements:
            if not _ABOUT_BOXES.search(str(statement)):
                continue
            derived = derived_in(statement)
            for signature, atom in derived:
                if signature in (("box", 1), ("point", 1)):
                    self._note_declaration(signature[0], atom.arguments[0])
            for use in self._uses(text, statement, [atom.location for _, atom in derived]):
                self._watch_arguments(use)
        self.rules = "".join(self._rules)

    def inspect(self, atoms: clingo.SymbolicAtoms) -> None:
        """Raise at the first use that is a slip."""
        instances = defaultdict(list)
        for atom in atoms.by_signature("_used", 2):
            number, arguments = atom.symbol.arguments
            instances[number.number].append(arguments.arguments)
        for at in sorted(instances):
            use, argument, judge = self._checks[at]
            if (cause := judge(use, sorted(instances[at]), atoms)) is not None:
                raise use.text.error_at(argument, cause)

    def _is_about_a_box(self, signature: Signature) -> bool:
        return signature in (ALLOWED, ALIKE, *QUESTIONS) and signature in self._public

    def _note_declaration(self, subject: str, box: ast.AST) -> None:
        """Derive the boxes or points that a head stands for, even if its rule does not apply here."""
        if not variables_in(box):
            self._rules.append(f"_spelt_{subject}({box}).\n")
        elif (body := safe_body([box], ["_used(_,(Box',))", f"Box' = {box}"])) is not None:
            self._rules.append(f"_shaped_like_a_{subject}(Box') :- {body}.\n")

    def _uses(self, text: Text, statement: ast.AST, heads: list[ast.Location]) -> Iterator[Use]:
        body = statement.body if "body" in statement.child_keys else ()
        before_a_colon = [part.literal for part in body if part.ast_type == ASTType.ConditionalLiteral]
        for place in places_in(text, statement, []):
            for signature, atom in atoms_of(place.node):
                derived = atom.location in heads
                if self._is_about_a_box(signature) and (signature in (ALLOWED, ALIKE) or not derived):
                    required = place.node.sign != ast.Sign.NoSign or place.node in before_a_colon
                    yield Use(text, signature, atom, place.context, derived, required and not derived)

    def _watch_arguments(self, use: Use) -> None:
        """Watch each argument, unless a literal beside it makes sure of it."""
        beside = set(map(str, use.context))
        arguments = list(use.atom.arguments)
        count = 2 if use.signature in (ALIKE, ("likelier", 4)) else 1
        boxes, others = arguments[:count], arguments[count:]
        for box in boxes:
            if f"{use.subject}({box})" not in beside:
                self._watch(use, [box], functools.partial(self._undeclared_box, box), unless=use.subject)
        if use.signature == ALIKE and f"observation({others[0]})" not in beside:
            self._watch(use, others, self._wrong_variable)
        if len(others) < 2:
            return
        box = boxes[0]
        name, value = others[:2]
        is_setting = not beside.isdisjoint([f"domain({name},{value})", f"current({name},{value})"])
        if use.signature == ALLOWED:
            if use.derived and not is_setting:
                self._watch(use, [box, name, value], self._stray_value, unless="domain", place=value)
            return
        roles = ["observation"] if use.signature == VALUE else ["explanandum", "classification"]
        if beside.isdisjoint(f"{role}({name})" for role in roles):
            self._watch(use, [name], self._wrong_variable)
        if not is_setting:
            self._watch(use, [name, value], self._wrong_value, place=value)
        if use.signature == ("likely", 4):
            self._watch(use, others[2:], self._undeclared_level)

    def _watch(
        self, use: Use, terms: Sequence[ast.AST], judge: Judge, unless: str = "", place: ast.AST | None = None
    ) -> None:
        """Add a rule that derives the terms, but not where the predicate `unless` holds of the last ones."""
        body = None
        if not (use.required or use.derived):
            # Two atoms with the same slip would each leave the other no instance.
            body = safe_body(terms, [literal for literal in use.context if not self._asks(literal)])
        body = body or safe_body(terms, use.context)
        if body is None:
            return
        # A variable for each term, so that an interval or a pool has one value throughout the rule.
        names = [f"Term'{at}" for at in range(len(terms))]
        body += "".join(f"; {name} = {term}" for name, term in zip(names, terms, strict=True))
        if unless:
            body += f"; not {unless}({','.join(names[-2:])})"
        self._rules.append(f"_used({len(self._checks)},({','.join(names)},)) :- {body}.\n")
        self._checks.append((use, terms[0] if place is None else place, judge))

    def _asks(self, literal: ast.AST) -> bool:
        return any(self._is_about_a_box(signature) for signature, _ in atoms_of(literal))

    def _undeclared_box(
        self, written: ast.AST, use: Use, instances: list[list[clingo.Symbol]], atoms: clingo.SymbolicAtoms
    ) -> str | None:
        subject = use.subject
        for (box,) in instances:
            if _may_hold(atoms, subject, box):
                continue
            if not use.required and self._is_spare(subject, written, box, atoms):
                continue
            declared = [str(atom.symbol.arguments[0]) for atom in atoms.by_signature(subject, 1)]
            near = suggestion(box, declared, spell=str)
            remedy = f"declare it with {subject}({box}), or correct its name"
            return f"the {subject} {box} is never declared{near}; {remedy}"
        return None

    def _is_spare(
        self, subject: str, written: ast.AST, box: clingo.Symbol, atoms: clingo.SymbolicAtoms
    ) -> bool:
        """Whether the program may mean to pass over this box, as when only some observations have one."""
        if _may_hold(atoms, f"_spelt_{subject}", box):
            return True
        if not variables_in(written):
            return False
        if any(node.ast_type == ASTType.BinaryOperation for node in nodes_under(written)):
            return True  # such as the box after the last
        has_its_shape = _may_hold(atoms, f"_shaped_like_a_{subject}", box)
        return has_its_shape and self._names_a_variable(from_symbol(box))

    def _names_a_variable(self, term: Term) -> bool:
        parts = term.arguments if isinstance(term, Compound) else ()
        return self._labels.is_name(term) or any(map(self._names_a_variable, parts))

    def _undeclared_level(
        self, use: Use, instances: list[list[clingo.Symbol]], atoms: clingo.SymbolicAtoms
    ) -> str | None:
        for (level,) in instances:
            if not _may_hold(atoms, "_level", level):
                return level_fault(level) or f"the level {level} is never declared; add level({level})"
        return None

    def _wrong_variable(self, use: Use, instances: list[list[clingo.Symbol]], _: Any) -> str | None:
        """Find an observation where a classification must stand, or the reverse."""
        labels = self._labels
        expected = use.variables(labels)
        names = [from_symbol(name) for (name,) in instances]
        wrong = [name for name in names if name not in expected]
        if not wrong or (len(wrong) < len(names) and not (use.required or use.derived)):
            return None
        name = wrong[0]
        if expected is labels.classifications:
            is_observation = name in labels.observations or name in labels.unobserved
            what = "an observation" if is_observation else "no classification of this classifier"
        elif name in labels.unobserved:
            return (
                f"{write(name)} is unobserved in this instance, and so no part of its classifier; "
                "add it to pending= (--pending)"
            )
        else:
            what = "a classification" if name in labels.classifications else "no observation"
        effect = "has no effect on" if use.derived else "never holds of"
        return f"{write(name)} is {what}, so {use.atom.name} {effect} it; expected one of {listed(expected)}"

    def _wrong_value(self, use: Use, instances: list[list[clingo.Symbol]], _: Any) -> str | None:
        """A value may be tried on several variables, so it is enough that one has it."""
        labels = self._labels
        variables = set(use.variables(labels))
        settings = [(from_symbol(name), from_symbol(value)) for name, value in instances]
        settings = [(name, value) for name, value in settings if name in variables]
        domains = {name: set(labels.domains[name]) for name in {name for name, _ in settings}}
        existing = {value for name, value in settings if value in domains[name]}
        for name, value in settings:
            if value in existing or (use.signature == VALUE and self._may_lack(name, value, bool(existing))):
                continue
            if use.required or not existing or value not in labels.known:
                return labels.no_value(value, name)
        return None

    def _may_lack(self, name: Term, value: Term, has_others: bool) -> bool:
        """Say whether a value is one that only some observations have, or of a range that passes a domain."""
        is_in_a_range = has_others and isinstance(value, int) and self._labels.has_integers(name)
        return value in OPTIONAL_VALUES or is_in_a_range

    def _stray_value(
        self, use: Use, instances: list[list[clingo.Symbol]], atoms: clingo.SymbolicAtoms
    ) -> str | None:
        """Find an allowed value that its observation lacks. A range of integers may pass the domain."""
        labels = self._labels
        for box, variable, symbol in instances:
            name, value = from_symbol(variable), from_symbol(symbol)
            if not labels.is_name(name):
                return labels.no_name(name)
            if name not in labels.observations or not _may_hold(atoms, "box", box):
                continue
            if not _may_hold(atoms, "_allows_some", box, variable):
                return f"the box {box} is empty, since {labels.no_value(value, name)}"
            if value in OPTIONAL_VALUES or (isinstance(value, int) and labels.has_integers(name)):
                continue
            # What is allowed beside a whole domain changes nothing.
            is_surplus = value in labels.known and _is_fact(atoms, "_allows_all", box, variable)
            if not is_surplus:
                return labels.no_value(value, name)
        return None


def level_fault(level: clingo.Symbol) -> str | None:
    """Say what is wrong with a level, unless it is a share."""
    if level.type == clingo.SymbolType.Number and 0 <= level.number <= SCALE:
        return None
    return f"the level {level} is no share; give a whole number of millionths, from 0 to {SCALE}"


def _may_hold(atoms: clingo.SymbolicAtoms, predicate: str, *arguments: clingo.Symbol) -> bool:
    return atoms[clingo.Function(predicate, arguments)] is not None


def _is_fact(atoms: clingo.SymbolicAtoms, predicate: str, *arguments: clingo.Symbol) -> bool:
    atom = atoms[clingo.Function(predicate, arguments)]
    return atom is not None and atom.is_fact
