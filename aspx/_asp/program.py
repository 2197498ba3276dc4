"""Reads a user's program, checks what it mentions, and keeps its predicates apart from aspx's.

The program is ground together with encodings of aspx's, and the two meet only in the `PUBLIC` predicates.
Any other predicate that it defines is given a prefix, so that it cannot clash with an encoding's.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property
from typing import Any

from clingo import ast
from clingo.ast import ASTType

from aspx._asp.arithmetic import guarded
from aspx._asp.checks import Checks
from aspx._asp.checks.dependence import Dependence
from aspx._asp.checks.labels import Labelled
from aspx._asp.facts import Facts, lines
from aspx._asp.solver import Source
from aspx._asp.syntax import (
    BY_SIGNATURE,
    USERS,
    Renamer,
    Signature,
    Text,
    atoms_in,
    derived_in,
    functions_in,
    mentioned_in,
    with_constants,
)
from aspx._errors import suggestion
from aspx._model.model import NO_PROBABILITIES
from aspx._variables.labels import repeated

# Each public predicate, with the positions of its arguments that are labels.
PUBLIC: dict[Signature, Labelled] = {
    ("observation", 1): Labelled(names=(0,)),
    ("classification", 1): Labelled(names=(0,)),
    ("domain", 2): Labelled(names=(0,), values=(1,)),
    ("position", 3): Labelled(names=(0,), values=(1,)),
    ("influence", 2): Labelled(names=(0, 1)),
    ("holds", 3): Labelled(names=(1,), values=(2,)),
    ("explanandum", 1): Labelled(names=(0,)),
    ("current", 2): Labelled(names=(0,), values=(1,)),
    ("critical", 2): Labelled(names=(0, 1)),
    ("potential", 2): Labelled(names=(0, 1)),
    ("relevant", 1): Labelled(names=(0,)),
    ("keep", 1): Labelled(names=(0,)),
    ("change", 2): Labelled(names=(0,), values=(1,)),
    ("box", 1): Labelled(boxes=(0,)),
    ("allowed", 3): Labelled(names=(1,), values=(2,), boxes=(0,)),
    ("forces", 3): Labelled(names=(1,), values=(2,), boxes=(0,)),
    ("possible", 1): Labelled(boxes=(0,)),
    ("likely", 4): Labelled(names=(1,), values=(2,), boxes=(0,)),
    ("avoids", 3): Labelled(names=(1,), values=(2,), boxes=(0,)),
    ("point", 1): Labelled(boxes=(0,)),
    ("alike", 3): Labelled(names=(2,), boxes=(0, 1)),
    ("value", 3): Labelled(names=(1,), values=(2,), boxes=(0,)),
    ("decides", 3): Labelled(names=(1,), values=(2,), boxes=(0,)),
    ("likelier", 4): Labelled(names=(2,), values=(3,), boxes=(0, 1)),
    ("arc", 2): Labelled(names=(0, 1)),
    ("marginal", 3): Labelled(names=(0,), values=(1,)),
    ("posterior", 3): Labelled(names=(0,), values=(1,)),
    ("posterior_if", 4): Labelled(names=(0,), values=(1, 2)),
    ("unobserved", 1): Labelled(names=(0,)),
    ("excerpt", 0): Labelled(),
}
BOXES = {("box", 1), ("allowed", 3)}
# These are the program's own, unless it reads one of those that are about points.
POINTS = {("point", 1), ("alike", 3)}
ABOUT_POINTS = (("value", 3), ("decides", 3), ("likelier", 4))
_OF_POINTS = {*POINTS, *ABOUT_POINTS}
# A program that defines one of these takes the name for itself.
REDEFINABLE = {("keep", 1), ("change", 2), ("possible", 1), ("position", 3)}
# Likewise, even if it only declares one with #defined.
REDECLARABLE = {
    ("likely", 4),
    ("avoids", 3),
    *ABOUT_POINTS,
    ("arc", 2),
    ("marginal", 3),
    ("posterior", 3),
    ("posterior_if", 4),
    ("unobserved", 1),
    ("excerpt", 0),
}

# No program may derive one of these.
_RESERVED = PUBLIC.keys() - BOXES - POINTS - REDEFINABLE - REDECLARABLE

_DIRECTIVES = {
    ASTType.Minimize: "#minimize",
    ASTType.Heuristic: "#heuristic",
    ASTType.ProjectAtom: "#project",
    ASTType.ProjectSignature: "#project",
    ASTType.ShowSignature: "#show",
    ASTType.ShowTerm: "#show",
}


# A #heuristic that makes clingo's domRec give the minimal, or the maximal, sets of a whole predicate.
_PLAIN_HEURISTIC = re.compile(
    r"#heuristic -?[\w']+(?:\((?P<variables>[A-Z]\w*(?:,[A-Z]\w*)*)\))?\. \[1@0,(?P<sign>false|true)\]"
)


class Program:
    """A user's program, parsed and checked.

    `statements` is what the solver runs. `defined` has the predicates that the program derives, and `shown`
    the names that its #show statements give.
    """

    def __init__(
        self, texts: Sequence[Text], facts: Facts, constants: Mapping[str, Any] | None = None
    ) -> None:
        self._facts = facts
        try:
            statements = [(text, node) for text in texts for node in text.parse()]
            self._statements = with_constants(statements, constants, facts.terms) if constants else statements
            self._read()
        except RecursionError:
            raise texts[0].too_long() from None

    def _read(self) -> None:
        """Note what the statements mention, check that, and rename the user's own predicates."""
        # Where each predicate or directive is first mentioned.
        self._mentions: dict[Signature | str, tuple[Text, ast.AST]] = {}
        self.defined: set[Signature] = set()
        self._declared: set[Signature] = set()
        self.shown: list[str] = []
        for text, statement in self._statements:
            _refuse_unsupported(text, statement)
            self._note_directive(text, statement)
            self._note_atoms(text, statement)
        self._own = self._own_predicates()
        # In an encoding that the program includes, the predicates about points are aspx's in any case.
        self._lent = mentioned_in(node for text, node in self._statements if text.shipped) & _OF_POINTS
        self._check_predicates()
        self._labelled = {
            signature: positions for signature, positions in PUBLIC.items() if signature not in self._own
        }
        self._renamed = []
        for text, statement in self._statements:
            renamer = Renamer(self._own - self._lent if text.shipped else self._own)
            self._renamed.append((text, guarded(renamer(statement))))
        self.statements = [statement for _, statement in self._renamed]
        self._checks = Checks(self._statements, self._renamed, self._labelled, self._facts, self.needs)

    def _own_predicates(self) -> set[Signature]:
        """Find the user's own predicates: new ones, and the public ones that the program takes over."""
        introduced = self.defined | self._declared
        unsigned = {(name.lstrip("-"), arity) for name, arity in introduced}
        new = unsigned - PUBLIC.keys()
        users = [node for text, node in self._statements if not text.shipped]
        taken_over = (self.defined & REDEFINABLE) | names_taken_over(users)
        # -p/1 goes with p/1, so that the two still contradict each other.
        return {(sign + name, arity) for name, arity in new | taken_over for sign in ("", "-")}

    def needs(self, *signatures: Signature) -> bool:
        """Say whether the program reads any of these public predicates."""
        if not self._lent.isdisjoint(signatures):
            return True
        return any(signature in self._mentions and signature not in self._own for signature in signatures)

    def check_questions(self) -> None:
        """Raise if it asks about boxes or points that it does not define, or for absent probabilities."""
        about_boxes = list(filter(self.needs, [("forces", 3), ("possible", 1), ("avoids", 3)]))
        about_points = list(filter(self.needs, ABOUT_POINTS))
        for signature in sorted(BOXES - self.defined):
            self.refuse(about_boxes, f"is about boxes; define {_spell(signature)}")
        if ("point", 1) not in self.defined:
            self.refuse(about_points, "is about points; define point/1")
        if not self._facts.model.has_probabilities:
            compares = filter(self.needs, [("likelier", 4)])
            self.refuse(list(compares), f"compares probabilities, and {NO_PROBABILITIES}")

    def has(self, directive: str) -> bool:
        """Say whether the program uses a directive, such as "#show"."""
        return directive in self._mentions

    def refuse(self, mentions: Collection[Signature | str], cause: str) -> None:
        """Raise at the first of these predicates or directives that the program has."""
        for mention in mentions:
            if mention in self._mentions:
                text, node = self._mentions[mention]
                name = mention if isinstance(mention, str) else _spell(mention)
                raise text.error_at(node, f"{name} {cause}")

    def refuse_choosing_by(
        self,
        source: Signature,
        names: Collection[str],
        chosen: Collection[Signature],
        shown: bool,
        cause: str,
    ) -> None:
        """Raise if the values that `source` gives these variables bear on which answers are kept.

        They do so through a constraint, an objective, the `chosen` predicates, or if asked, what is `shown`.
        """

        def matters(atom: ast.AST) -> bool:
            """Say whether an atom is about one of these variables, or might be once it is ground."""
            name = str(atom.arguments[0])
            return name in names or name not in self._facts.terms.names

        if not (names and self.needs(source)):
            return
        nodes = [node for _, node in self._statements]
        dependence = Dependence(nodes, source, matters)
        choosers = list(dependence.choosers())
        deciding = set(chosen)
        if shown:
            readers = sorted(dependence.readers)
            choosers += [index for index in readers if nodes[index].ast_type == ASTType.ShowTerm]
            deciding |= {(node.name, node.arity) for _, node in self._of_type(ASTType.ShowSignature)}
        if choosers:
            text, node = self._statements[choosers[0]]
            raise text.error_at(node, f"{_spell(source)} {cause}")
        dependent = dependence.tainted | dependence.carriers.keys()
        if dependent & deciding:
            self.refuse([source], cause)

    def heuristic_sets(self) -> tuple[list[Signature], bool]:
        """Find the predicates whose extreme sets its #heuristic asks for, and whether those are maximal."""
        self.refuse(["#minimize"], "would make the #heuristic's answers wrong; use one or the other")
        signatures: list[Signature] = []
        signs: set[str | None] = set()
        for text, node in self._of_type(ASTType.Heuristic):
            sign = _plain_heuristic_sign(node)
            signs.add(sign)
            if sign is None or len(signs) > 1:
                raise text.error_at(
                    node,
                    "with domRec, write each #heuristic as `#heuristic p(X,Y). [1,false]`; or use minimal=",
                )
            signatures += (signature for signature, _ in atoms_in(node))
        return signatures, signs == {"true"}

    def _of_type(self, kind: ASTType) -> list[tuple[Text, ast.AST]]:
        return [(text, node) for text, node in self._statements if node.ast_type == kind]

    @cached_property
    def _levels(self) -> str:
        """Write a #minimize of nothing at each level that the program names.

        A cost then has a place for each level, even one that grounds empty.
        """
        priorities = [node.priority for _, node in self._of_type(ASTType.Minimize)]
        levels = [priority for priority in priorities if priority.ast_type == ASTType.SymbolicTerm]
        return lines(f"#minimize{{ 0@{level} }}" for level in levels)

    def signatures(self) -> list[Signature]:
        """List the predicates that the program mentions."""
        return [mention for mention in self._mentions if not isinstance(mention, str)]

    def solver_name(self, signature: Signature) -> str:
        """Give the name that a predicate has in the solver. The user's own have a prefix, after any minus."""
        name = signature[0]
        return re.sub("^-?", rf"\g<0>{USERS}", name) if signature in self._own else name

    @staticmethod
    def user_name(name: str) -> str:
        """Give the name that the user wrote, for a name from the solver."""
        return re.sub(f"^(-?){USERS}", r"\1", name)

    def joined(self, source: Source) -> Source:
        """Add the program to a source of aspx's, with the facts that only a user's program reads."""
        text = source.text + self._facts.influences + self._levels
        if self.needs(("position", 3)):
            text += self._facts.positions()
        return self._checks.added_to(replace(source, text=text, statements=self.statements))

    def running(self) -> AbstractContextManager[None]:
        """Give the context in which to solve the program, which reports the slips that only a run shows."""
        return self._checks.running(self._labelled.keys() - REDECLARABLE)

    def _note_directive(self, text: Text, statement: ast.AST) -> None:
        """Note a statement that is a directive, and what it declares or shows."""
        kind = statement.ast_type
        if kind in _DIRECTIVES:
            self._mentions.setdefault(_DIRECTIVES[kind], (text, statement))
        if kind in BY_SIGNATURE and statement.name:
            name = statement.name if statement.positive else f"-{statement.name}"
            signature = (name, statement.arity)
            if kind == ASTType.Defined:
                self._declared.add(signature)
            else:
                self._mentions.setdefault(signature, (text, statement))
            if kind == ASTType.ShowSignature:
                self.shown.append(name)
        if kind == ASTType.ShowTerm:
            self.shown += [name for (name, _), _ in functions_in(statement.term)]

    def _note_atoms(self, text: Text, statement: ast.AST) -> None:
        """Note the predicates that a statement mentions and derives. Raise if it derives a reserved one."""
        for signature, function in atoms_in(statement):
            self._mentions.setdefault(signature, (text, function))
        for signature, function in derived_in(statement):
            if signature in _RESERVED:
                raise text.error_at(
                    function, f"{_spell(signature)} is aspx's to define; name yours differently"
                )
            self.defined.add(signature)

    def _check_predicates(self) -> None:
        """Raise at a predicate that is mentioned, but is neither public, nor defined, nor declared."""
        known = [*PUBLIC, *sorted(self.defined | self._declared)]
        for signature in self.signatures():
            if signature not in known:
                near = suggestion(_spell(signature), map(_spell, known))
                self.refuse([signature], f"is never defined{near}; define it, or declare it with #defined")


def names_taken_over(statements: Sequence[ast.AST]) -> set[Signature]:
    """Find which of `REDECLARABLE` and `POINTS` a user's statements introduce for a purpose of their own."""
    introduced = {signature for node in statements for signature, _ in derived_in(node)}
    declarations = (node for node in statements if node.ast_type == ASTType.Defined and node.positive)
    introduced.update((node.name, node.arity) for node in declarations)
    taken_over = introduced & REDECLARABLE
    if introduced & POINTS and mentioned_in(statements).isdisjoint(set(ABOUT_POINTS) - taken_over):
        taken_over |= introduced & POINTS
    return taken_over


def _refuse_unsupported(text: Text, statement: ast.AST) -> None:
    """Raise at a #theory, or at a #program other than the base."""
    if statement.ast_type == ASTType.Program and (statement.name != "base" or statement.parameters):
        raise text.error_at(statement, "only the base program is run; remove this #program line")
    if statement.ast_type == ASTType.TheoryDefinition:
        raise text.error_at(statement, "theory atoms have no meaning here; remove #theory")


def _plain_heuristic_sign(heuristic: ast.AST) -> str | None:
    """Give the "true" or "false" of a #heuristic over a whole predicate, or None for any other."""
    plain = _PLAIN_HEURISTIC.fullmatch(str(heuristic))
    if plain is None:
        return None
    variables = (plain["variables"] or "").split(",")
    return None if repeated(variables) else plain["sign"]


def _spell(signature: Signature) -> str:
    name, arity = signature
    return f"{name}/{arity}"
