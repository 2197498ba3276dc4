"""Catches boxes that do not say what their author means: empty ones, and those that name no observation."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator

import clingo

from aspx._asp.checks.box_uses import ALLOWED, BOX_QUESTIONS, BoxUses, level_fault
from aspx._asp.checks.labels import Labels
from aspx._asp.checks.near_misses import Suspicion
from aspx._asp.checks.places import Statements
from aspx._asp.facts import from_symbol
from aspx._asp.syntax import Signature
from aspx._errors import AspxError

_RULES = """
#defined box/1. #defined allowed/3.
_allows_some(Box,O) :- allowed(Box,O,V), domain(O,V).
_allows_all(Box,O) :- _used(_,(Box,O,_)), allowed(Box,O,V) : domain(O,V).
_allows_none(Box,O) :- box(Box), observation(O), not _allows_some(Box,O).
_some_box_is_empty :- _allows_none(_,_).
_some_box_names_another_variable :- allowed(_,X,_), not observation(X).
"""
_COPIES_ROWS = re.compile(r"(?<![\w'])allowed\(.*(?<![\w'])holds\(")
_POSSIBLE = re.compile(r"(?<![\w'])possible[(/]")
_SOME_BOX_IS_EMPTY = clingo.Function("_some_box_is_empty")


class BoxChecks:
    """`rules` are ground with a program that `asks` some questions about boxes or points."""

    def __init__(
        self,
        statements: Statements,
        public: Collection[Signature],
        asks: Collection[Signature],
        labels: Labels,
    ) -> None:
        self._labels = labels
        # A program that asks only about points may have its own use for box/1 and allowed/3.
        asks_about_boxes = any(question in asks for question in BOX_QUESTIONS)
        self._uses = BoxUses(statements, public if asks_about_boxes else set(public) - {ALLOWED}, labels)
        self.rules = (_RULES if asks_about_boxes else "") + self._uses.rules
        # Whether an empty box would pass one of its questions.
        self._vacuous = ("forces", 3) in asks or ("avoids", 3) in asks
        spellings = [str(statement) for _, statement in statements]
        # A row of the table has classifications too, which follow from its observations.
        self._copies_rows = any(_COPIES_ROWS.search(spelling) for spelling in spellings)
        self._expects_empty_boxes = any(_POSSIBLE.search(spelling) for spelling in spellings)
        # Whether this run has told of an empty box.
        self.has_told = False

    def when_ground(self, atoms: clingo.SymbolicAtoms) -> list[Suspicion]:
        """Raise at a slip, and list what may be one."""
        for atom in atoms.by_signature("_level", 1):
            if (cause := level_fault(atom.symbol.arguments[0])) is not None:
                raise AspxError(cause)
        self._uses.inspect(atoms)
        if atoms[clingo.Function("_some_box_names_another_variable")] is not None:
            self._check_other_variables(atoms)
        empty = atoms[_SOME_BOX_IS_EMPTY]
        return self._check_empty_boxes(atoms) if empty is not None and empty.is_fact else []

    def in_answer(self, model: clingo.Model, atoms: clingo.SymbolicAtoms) -> Iterator[str]:
        """Yield a warning for the first answer that chooses an empty box."""
        if self.has_told or not self._vacuous or not _holds(atoms[_SOME_BOX_IS_EMPTY], model):
            return
        atom = next(atom for atom in atoms.by_signature("_allows_none", 2) if _holds(atom, model))
        yield f"in some answer, {_empty(atom.symbol)}"
        self.has_told = True

    def _check_empty_boxes(self, atoms: clingo.SymbolicAtoms) -> list[Suspicion]:
        """Refuse a box that is empty in every answer, unless the program asks whether boxes are possible."""
        for atom in atoms.by_signature("_allows_none", 2):
            domain = self._labels.domains[from_symbol(atom.symbol.arguments[1])]
            # To ask for another value of an observation that has only one is no slip.
            if atom.is_fact and len(domain) > 1:
                if not self._expects_empty_boxes:
                    raise AspxError(_empty(atom.symbol))
                self.has_told = True
                return [Suspicion(_empty(atom.symbol), self._vacuous)]
        return []

    def _check_other_variables(self, atoms: clingo.SymbolicAtoms) -> None:
        """Refuse a box that restricts anything but an observation, since that would have no effect."""
        labels = self._labels
        domains, current = _last_arguments(atoms, "domain", 2), _last_arguments(atoms, "current", 2)
        for (box, x), allowed in _last_arguments(atoms, *ALLOWED).items():
            name = from_symbol(x)
            if name in labels.unobserved:
                raise AspxError(
                    f"the box {box} names {x}, which is unobserved in this instance, and so no part of its "
                    "classifier; add it to pending= (--pending)"
                )
            is_copied = self._copies_rows and name in labels.classifications
            if not (name in labels.observations or is_copied or allowed in (domains[x,], current[x,])):
                raise AspxError(
                    f"the box {box} names {x}, which is no observation, so that would have no effect; "
                    "test a classification with forces/3"
                )


def _last_arguments(
    atoms: clingo.SymbolicAtoms, name: str, arity: int
) -> dict[tuple[clingo.Symbol, ...], set[clingo.Symbol]]:
    """Group the last arguments of a predicate's atoms by their other ones."""
    found = defaultdict(set)
    for atom in atoms.by_signature(name, arity):
        *key, value = atom.symbol.arguments
        found[tuple(key)].add(value)
    return found


def _empty(atom: clingo.Symbol) -> str:
    box, o = atom.arguments
    return (
        f"the box {box} allows {o} no value, so it is empty and forces everything; "
        "to leave an observation free, allow it every value"
    )


def _holds(atom: clingo.SymbolicAtom | None, model: clingo.Model) -> bool:
    return atom is not None and (atom.is_fact or (atom.literal != 0 and model.is_true(atom.literal)))
