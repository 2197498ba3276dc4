"""Catches labels that are misspelt or unquoted in the user's own predicates, and in comparisons.

Those may hold any term, so a term is suspect only if it is spelt like a label, or stands where labels do.
Two arguments hold the same sort of term if some statement has one variable in both.
"""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Set
from typing import NamedTuple

from clingo import ast
from clingo.ast import ASTType, ComparisonOperator

from aspx._asp.arithmetic import nodes_under
from aspx._asp.checks.constants import Constants
from aspx._asp.checks.labels import OPTIONAL_VALUES, Labelled, Labels
from aspx._asp.checks.places import Statements
from aspx._asp.facts import Compound, Term, write
from aspx._asp.syntax import Signature, Text, atoms_in

# The sorts of term. In one of aspx's predicates, the slot of a label is its sort.
NAME, VALUE, BOX = SORTS = ("name", "value", "box")
_BOX_SLOT = (("box", 1), 0)
_EQUALITIES = (ComparisonOperator.Equal, ComparisonOperator.NotEqual)


class Suspicion(NamedTuple):
    """What may be a slip, and so is an error if the program has no answer. If it has one, it may `warn`."""

    message: str
    warns: bool = True


class _Occurrence(NamedTuple):
    """A variable or a constant. Its `slot` is an argument, or the variable that it is compared with."""

    text: Text
    statement: int
    node: ast.AST
    slot: Hashable


class NearMisses:
    def __init__(
        self, statements: Statements, labelled: Mapping[Signature, Labelled], labels: Labels
    ) -> None:
        self._statements, self._labelled, self._labels = statements, labelled, labels
        self._constants = Constants(statements)
        # A union-find forest of the slots and the variables, and the sorts that aspx's predicates give them.
        self._parents: dict[Hashable, Hashable] = {}
        self._marks: list[tuple[Hashable, Hashable]] = []
        self._box_slots: set[Hashable] = {_BOX_SLOT}
        self._occurrences: list[_Occurrence] = []
        self._atoms: list[tuple[Text, int, Signature, ast.AST]] = []
        for number, (text, statement) in enumerate(statements):
            for signature, atom in atoms_in(statement):
                self._atoms.append((text, number, signature, atom))
                self._read_atom(text, number, signature, atom)
            if "=" in str(statement):
                self._read_comparisons(text, number, statement)
        self._marks += [(slot, BOX) for slot in self._box_slots]
        self._sorts: dict[Hashable, set[Hashable]] = defaultdict(set)
        for member, sort in self._marks:
            self._sorts[self._root(member)].add(sort)

    def suspicions(self) -> Iterator[Suspicion]:
        for text, number, node, slot in self._occurrences:
            sorts = {slot} if slot in SORTS else self._sorts[self._root(slot)]
            if node.ast_type == ASTType.Variable:
                found = self._as_variable(node.name, self._statements[number][1], sorts)
            elif slot not in SORTS and (term := self._constants.value(node)) is not None:
                found = self._as_constant(term, sorts)
            else:
                continue
            if found is not None:
                yield found._replace(message=str(text.error_at(node, found.message)))
        yield from self._values_of_other_variables()

    def _read_atom(self, text: Text, number: int, signature: Signature, atom: ast.AST) -> None:
        positions = self._labelled.get(signature)
        for at, argument in enumerate(atom.arguments):
            slot: Hashable = (signature, at)
            if positions is not None and at in positions.names + positions.values:
                slot = NAME if at in positions.names else VALUE
            elif positions is not None and at in positions.boxes:
                slot = _BOX_SLOT
            self._read_term(text, number, argument, slot)

    def _read_term(self, text: Text, number: int, term: ast.AST, slot: Hashable) -> None:
        kind = term.ast_type
        if kind == ASTType.Pool:
            for alternative in term.arguments:
                self._read_term(text, number, alternative, slot)
        elif kind == ASTType.Function:
            for at, argument in enumerate(term.arguments):
                inner = (slot, term.name, at)
                if slot in self._box_slots:
                    self._box_slots.add(inner)
                self._read_term(text, number, argument, inner)
        elif kind == ASTType.SymbolicTerm:
            self._occurrences.append(_Occurrence(text, number, term, slot))
        elif kind == ASTType.Variable and term.name != "_":
            self._occurrences.append(_Occurrence(text, number, term, slot))
            if slot in SORTS:
                self._marks.append(((number, term.name), slot))
            else:
                self._parents[self._root((number, term.name))] = self._root(slot)

    def _read_comparisons(self, text: Text, number: int, statement: ast.AST) -> None:
        for node in nodes_under(statement):
            if node.ast_type == ASTType.Comparison and node.guards[0].comparison in _EQUALITIES:
                for one, other in itertools.permutations([node.term, node.guards[0].term]):
                    if one.ast_type == ASTType.Variable:
                        self._read_term(text, number, other, (number, one.name))

    def _root(self, member: Hashable) -> Hashable:
        while (parent := self._parents.get(member, member)) != member:
            self._parents[member] = self._parents.get(parent, parent)
            member = parent
        return member

    def _options(self, sorts: Set[Hashable]) -> list[Term]:
        """List the labels of these sorts."""
        labels = self._labels
        names = [term for term in labels.known if NAME in sorts and labels.is_name(term)]
        values = [term for term in labels.known if VALUE in sorts and labels.is_value(term)]
        return names + values

    def _as_variable(self, name: str, statement: ast.AST, sorts: Set[Hashable]) -> Suspicion | None:
        """`Age` and `'Age'` are ASP variables. One used again, or as short as `A`, is meant as one."""
        spelling = name.strip("'")
        if len(spelling) <= 2 or spelling not in self._options(sorts):
            return None
        if Counter(re.findall(r"[\w']+", str(statement)))[name] > 1:
            return None
        return Suspicion(f"{name} is an ASP variable, and matches anything (did you mean {write(spelling)}?)")

    def _as_constant(self, term: Term, sorts: Set[Hashable]) -> Suspicion | None:
        labels = self._labels
        if term in labels.known or term in OPTIONAL_VALUES or isinstance(term, int) or sorts == {BOX}:
            return None
        if isinstance(term, Compound):
            near = labels.nearest(term, self._options(sorts) if sorts else self._names_spelt(term.name))
        else:
            near = labels.nearest(term, labels.known)
        cause = f"{write(term)} is no variable or value{near}"
        if near:
            return Suspicion(cause)
        # A program for several classifiers may list labels that this one lacks, so this is no warning.
        stands_for_a_label = isinstance(term, str) and bool(sorts) and BOX not in sorts
        return Suspicion(cause, warns=False) if stands_for_a_label else None

    def _names_spelt(self, word: str) -> list[Term]:
        """List the variables that a word would name in quotes. One as short as `a` is taken as meant."""
        names = self._options({NAME}) if len(word) > 2 else []
        return [name for name in names if isinstance(name, str) and name.casefold() == word.casefold()]

    def _values_of_other_variables(self) -> Iterator[Suspicion]:
        """Suspect each atom that spells out a variable, and as its value, a number or another's label."""
        labels, settings = self._labels, self._settings()
        for text, _, signature, atom in self._atoms:
            for name_at, value_at in settings[signature] if signature not in self._labelled else ():
                name = self._constants.value(atom.arguments[name_at])
                if name is None or name not in labels.domains:
                    continue
                for node, value in self._constants.values(atom.arguments[value_at]):
                    suspect = (
                        not labels.has_integers(name) if isinstance(value, int) else value in labels.known
                    )
                    if suspect and not labels.is_value(value, name):
                        yield Suspicion(str(text.error_at(node, labels.no_value(value, name))))

    def _settings(self) -> dict[Signature, set[tuple[int, int]]]:
        """Find each predicate's pairs of arguments that hold a variable and one of its values."""
        settings: dict[Signature, set[tuple[int, int]]] = defaultdict(set)
        for signature, positions in self._labelled.items():
            if positions.values:
                settings[signature].add((positions.names[0], positions.values[0]))
        # For each two variables of a statement, the pairs of arguments in which they stand together.
        uses = defaultdict(list)
        for _, number, signature, atom in self._atoms:
            arguments = enumerate(atom.arguments)
            variables = [
                (at, x.name) for at, x in arguments if x.ast_type == ASTType.Variable and x.name != "_"
            ]
            for (first, name), (second, value) in itertools.permutations(variables, 2):
                uses[number, name, value].append((signature, (first, second)))
        growing = True
        while growing:
            growing = False
            for together in uses.values():
                known = [pair in settings[signature] for signature, pair in together]
                if any(known) and not all(known):
                    growing = True
                    for signature, pair in together:
                        settings[signature].add(pair)
        return settings
