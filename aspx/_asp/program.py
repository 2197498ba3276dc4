"""A user's program: what it mentions, whether that makes sense, and its names kept apart from ours."""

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
    functions_in,
    with_constants,
)
from aspx._errors import suggestion
from aspx._model.labels import repeated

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
    ("box", 1): Labelled(),
    ("allowed", 3): Labelled(names=(1,), values=(2,)),
    ("forces", 3): Labelled(names=(1,), values=(2,)),
    ("possible", 1): Labelled(),
    ("likely", 4): Labelled(names=(1,), values=(2,)),
    ("arc", 2): Labelled(names=(0, 1)),
    ("marginal", 3): Labelled(names=(0,), values=(1,)),
    ("posterior", 3): Labelled(names=(0,), values=(1,)),
    ("posterior_if", 4): Labelled(names=(0,), values=(1, 2)),
    ("unobserved", 1): Labelled(names=(0,)),
    ("excerpt", 0): Labelled(),
}
BOXES = {("box", 1), ("allowed", 3)}
# A program that defines one of these takes the name for itself.
REDEFINABLE = {("keep", 1), ("change", 2), ("possible", 1), ("position", 3)}
# Likewise, even if it only declares one with #defined.
REDECLARABLE = {
    ("likely", 4),
    ("arc", 2),
    ("marginal", 3),
    ("posterior", 3),
    ("posterior_if", 4),
    ("unobserved", 1),
    ("excerpt", 0),
}

_DIRECTIVES = {
    ASTType.Minimize: "#minimize",
    ASTType.Heuristic: "#heuristic",
    ASTType.ProjectAtom: "#project",
    ASTType.ProjectSignature: "#project",
    ASTType.ShowSignature: "#show",
    ASTType.ShowTerm: "#show",
}


# A #heuristic that makes clingo's domRec give the minimal, or the maximal, sets of a whole predicate.
_PLAIN_HEURISTIC = re.compile(r"#heuristic -?[\w']+(?:\(([A-Z]\w*(?:,[A-Z]\w*)*)\))?\. \[1@0,(false|true)\]")


class Program:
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
        self._places: dict[Signature | str, tuple[Text, ast.AST]] = {}
        self.defined: set[Signature] = set()
        self._declared: set[Signature] = set()
        self.shown: list[str] = []
        for text, statement in self._statements:
            self._survey(text, statement)
        introduced = self.defined | self._declared
        unsigned = {(name.lstrip("-"), arity) for name, arity in introduced}
        users = unsigned - PUBLIC.keys() | (self.defined & REDEFINABLE) | (introduced & REDECLARABLE)
        # -p/1 goes with p/1, so that the two still contradict each other.
        self._users = {(sign + name, arity) for name, arity in users for sign in ("", "-")}
        self._check_predicates()
        self._labelled = {signature: at for signature, at in PUBLIC.items() if signature not in self._users}
        renamer = Renamer(self._users)
        self._renamed = [(text, guarded(renamer(statement))) for text, statement in self._statements]
        self.statements = [statement for _, statement in self._renamed]
        self._checks = Checks(self._statements, self._renamed, self._labelled, self._facts, self.needs)

    def needs(self, *signatures: Signature) -> bool:
        """Whether it reads any of these public predicates."""
        return any(signature in self._places and signature not in self._users for signature in signatures)

    def has(self, directive: str) -> bool:
        return directive in self._places

    def refuse(self, mentions: Collection[Signature | str], cause: str) -> None:
        """Raise at the first of these predicates or directives that the program has."""
        for mention in mentions:
            if mention in self._places:
                text, node = self._places[mention]
                raise text.error_at(
                    node, f"{mention if isinstance(mention, str) else _spell(mention)} {cause}"
                )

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
            return (name := str(atom.arguments[0])) in names or name not in self._facts.terms.names

        if not (names and self.needs(source)):
            return
        nodes = [node for _, node in self._statements]
        found = Dependence(nodes, source, matters)
        terms = [at for at in sorted(found.readers) if shown and nodes[at].ast_type == ASTType.ShowTerm]
        for at in [*found.choosers(), *terms]:
            raise self._statements[at][0].error_at(nodes[at], f"{_spell(source)} {cause}")
        signatures = {
            (node.name, node.arity) for node in nodes if shown and node.ast_type == ASTType.ShowSignature
        }
        if (found.tainted | found.carriers.keys()) & {*chosen, *signatures}:
            self.refuse([source], cause)

    def heuristic_sets(self) -> tuple[list[Signature], bool]:
        """The predicates whose extreme sets its #heuristic asks for, and whether those are maximal."""
        self.refuse(["#minimize"], "would make the #heuristic's answers wrong; use one or the other")
        signatures, signs = list[Signature](), set()
        for text, node in self._of_type(ASTType.Heuristic):
            plain = _PLAIN_HEURISTIC.fullmatch(str(node))
            signs.add(plain and plain[2])
            if not plain or repeated((plain[1] or "").split(",")) or len(signs) > 1:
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
        """So that a cost has a place for each level that the program names, even one that grounds empty."""
        levels = (node.priority for _, node in self._of_type(ASTType.Minimize))
        return lines(f"#minimize{{ 0@{p} }}" for p in levels if p.ast_type == ASTType.SymbolicTerm)

    def signatures(self) -> list[Signature]:
        return [mention for mention in self._places if not isinstance(mention, str)]

    def solver_name(self, signature: Signature) -> str:
        name = signature[0]
        return re.sub("^-?", rf"\g<0>{USERS}", name) if signature in self._users else name

    @staticmethod
    def user_name(name: str) -> str:
        return re.sub(f"^(-?){USERS}", r"\1", name)

    def joined(self, source: Source) -> Source:
        """The program with this of ours, and the facts that only a user's program reads."""
        text = source.text + self._facts.influences + self._levels
        if self.needs(("position", 3)):
            text += self._facts.positions()
        return self._checks.added_to(replace(source, text=text, statements=self.statements))

    def running(self) -> AbstractContextManager[None]:
        return self._checks.running(self._labelled.keys() - REDECLARABLE)

    def _survey(self, text: Text, statement: ast.AST) -> None:
        kind = statement.ast_type
        if kind == ASTType.Program and (statement.name != "base" or statement.parameters):
            raise text.error_at(statement, "only the base program is run; remove this #program line")
        if kind == ASTType.TheoryDefinition:
            raise text.error_at(statement, "theory atoms have no meaning here; remove #theory")
        if kind in _DIRECTIVES:
            self._places.setdefault(_DIRECTIVES[kind], (text, statement))
        if kind in BY_SIGNATURE and statement.name:
            signature = (statement.name if statement.positive else f"-{statement.name}", statement.arity)
            if kind == ASTType.Defined:
                self._declared.add(signature)
            else:
                self._places.setdefault(signature, (text, statement))
            if kind == ASTType.ShowSignature:
                self.shown.append(signature[0])
        if kind == ASTType.ShowTerm:
            self.shown += [name for (name, _), _ in functions_in(statement.term)]
        for signature, function in atoms_in(statement):
            self._places.setdefault(signature, (text, function))
        head = (
            statement.head if kind == ASTType.Rule else statement.atom if kind == ASTType.External else None
        )
        for signature, function in atoms_in(head, derived_only=True) if head is not None else ():
            if signature in PUBLIC.keys() - BOXES - REDEFINABLE - REDECLARABLE:
                raise text.error_at(
                    function, f"{_spell(signature)} is aspx's to define; name yours differently"
                )
            self.defined.add(signature)

    def _check_predicates(self) -> None:
        known = [*PUBLIC, *sorted(self.defined | self._declared)]
        for signature in self.signatures():
            if signature not in known:
                near = suggestion(_spell(signature), map(_spell, known))
                self.refuse([signature], f"is never defined{near}; define it, or declare it with #defined")


def _spell(signature: Signature) -> str:
    return f"{signature[0]}/{signature[1]}"
