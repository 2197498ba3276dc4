"""Grounds programs. One that serves many instances is ground once, and loaded into a new solver for each.

In such a program current/2 is external, but for the explanandum, and an instance makes its own atoms facts.
A new solver keeps nothing of an earlier instance, so no answer depends on what was asked before.
"""

import contextlib
import os
import tempfile
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import Any, TypeVar, cast

import clingo
from clingo import ast

from aspx._clock import uninterruptible

T = TypeVar("T")

_ANY_INSTANCE = "#external current(X,V) : domain(X,V), not explanandum(X).\n"
# Two statements of clingo's format for ground programs, aspif, each about one atom.
_FACT, _EXTERNAL = b"1 0 1 %d 0 0", b"5 %d 2"
# So many programs are kept ground, the latest used.
_KEPT = 8
# For any instance, a user's program may have this many rules, and one more for so many characters of facts.
_MOST_RULES, _CHARACTERS_A_RULE = 20_000, 4


class Inspector:
    """Watches a program being ground and solved. This one finds fault with nothing."""

    def note(self, code: clingo.MessageCode, message: str) -> None:
        """Hear one of clingo's messages."""

    def inspect(self, atoms: clingo.SymbolicAtoms) -> None:
        """Look at the atoms of the program as ground for one instance."""

    def accepts(self, atoms: clingo.SymbolicAtoms) -> bool:
        """Say whether the program as ground for any instance shows nothing that `inspect` should see."""
        return True

    def defer(self, inspection: Callable[[], object]) -> None:
        """Take a way to have the instance's own program ground and inspected, if the answers call for it."""

    def see_answer(self, model: clingo.Model, atoms: clingo.SymbolicAtoms) -> None:
        """Look at an answer set."""


class Ground:
    """A program that has been ground into a `control`. Its `atoms` know their literals.

    If it is asked to be `tracked`, `read` has the literal of each atom that the program reads or shows.
    """

    def __init__(
        self, control: clingo.Control, text: str, statements: Sequence[ast.AST], tracked: bool
    ) -> None:
        self._control = control  # the atoms live only as long as it does
        self._cache: dict[Hashable, Any] = {}
        reader = _ReadAtoms()
        if tracked:
            control.register_observer(cast(clingo.Observer, reader))
        control.add(text)
        with ast.ProgramBuilder(control) as builder:
            for statement in statements:
                builder.add(statement)
        with uninterruptible() if statements else contextlib.nullcontext():
            control.ground([("base", [])])
        self.atoms = control.symbolic_atoms
        self.read = reader.atoms
        self._reader = reader

    def add(self, text: str) -> None:
        """Ground some more rules, which derive none of the atoms so far. What they read is not tracked."""
        self._reader.atoms = set()
        self._control.add("more", [], text)
        self._control.ground([("more", [])])

    def cached(self, key: Hashable, make: Callable[[], T]) -> T:
        """Give what `make` finds out about the atoms, which is made only once for this key."""
        if key not in self._cache:
            self._cache[key] = make()
        return cast(T, self._cache[key])

    def reads(self, predicate: str, arguments: Sequence[clingo.Symbol]) -> bool:
        """Say whether the program reads or shows this atom. It must be `tracked`."""
        atom = self.atoms[clingo.Function(predicate, arguments)]
        return atom is not None and atom.literal in self.read

    def literal(self, atom: str) -> int:
        """Find the literal of an atom as it is spelt, or 0 if no answer set can have it."""

        def look_up() -> int:
            found = self.atoms[clingo.parse_term(atom)]
            return 0 if found is None else found.literal

        return self.cached(atom, look_up)


class SharedGround(Ground):
    """A program that has been ground for any instance, and recorded."""

    def __init__(self, text: str, statements: Sequence[ast.AST], tracked: bool) -> None:
        self.messages: list[clingo.MessageCode] = []
        control = clingo.Control(logger=lambda code, _: self.messages.append(code))
        control.enable_cleanup = False
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            path = Path(folder, "ground.aspif")
            control.register_backend(clingo.BackendType.Aspif, str(path), replace=True)
            if statements:
                limit = _RuleLimit(_MOST_RULES + len(text) // _CHARACTERS_A_RULE)
                control.register_observer(cast(clingo.Observer, limit))
            super().__init__(control, text + _ANY_INSTANCE, statements, tracked)
            control.solve()  # there is nothing to solve, but this ends the record
            self._heading, *lines = path.read_bytes().split(b"\n")
        # The solver would keep an external atom open. One that is merely no fact, it simplifies away.
        externals = {_EXTERNAL % atom.literal for atom in self.atoms.by_signature("current", 2)}
        self._record = b"\n".join(line for line in lines if line not in externals)

    def load(self, control: clingo.Control, current: Sequence[str]) -> None:
        """Load the program, with current/2 true for these pairs of a variable and a value."""
        facts = [_FACT % self.literal(f"current({pair})") for pair in current]
        descriptor, path = tempfile.mkstemp(".aspif")
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(b"\n".join([self._heading, *facts, self._record]))
            control.load_aspif([path])
        finally:
            Path(path).unlink()


_SHARED: OrderedDict[Hashable, SharedGround | None] = OrderedDict()
_LOCK = threading.Lock()


def ground_once(
    text: str, statements: Sequence[ast.AST], tracked: bool, inspector: Inspector
) -> SharedGround | None:
    """Find the program as ground for any instance. None if that is too large, or may hide a slip."""
    key = text, tuple(map(str, statements)), tracked
    with _LOCK:
        if key not in _SHARED:
            _SHARED[key] = _attempt(text, statements, tracked, inspector)
        _SHARED.move_to_end(key)
        if len(_SHARED) > _KEPT:
            _SHARED.popitem(last=False)
        return _SHARED[key]


def grounds_for_any_instance(statements: Sequence[ast.AST]) -> bool:
    """Say whether a user's statements may be ground with the instance unknown.

    A #sum that binds a variable would have a value for each subset of its terms, before any rule came out.
    A cost has a place for each level that is ground, so the levels must not depend on the instance.
    """
    for statement in statements:
        if statement.ast_type == ast.ASTType.Minimize and not _is_number(statement.priority):
            return False
        if "body" in statement.child_keys and any(map(_assigns_a_sum, statement.body)):
            return False
    return True


def _is_number(term: ast.AST) -> bool:
    return str(term).lstrip("-").isdigit()


def _assigns_a_sum(literal: ast.AST) -> bool:
    if literal.ast_type != ast.ASTType.Literal or literal.atom.ast_type != ast.ASTType.BodyAggregate:
        return False
    guards = filter(None, (literal.atom.left_guard, literal.atom.right_guard))
    assigns = any(g.comparison == ast.ComparisonOperator.Equal and not _is_number(g.term) for g in guards)
    return assigns and literal.atom.function in (ast.AggregateFunction.Sum, ast.AggregateFunction.SumPlus)


def _attempt(
    text: str, statements: Sequence[ast.AST], tracked: bool, inspector: Inspector
) -> SharedGround | None:
    """Ground a program for any instance, or give None if anything goes wrong.

    The same may not go wrong for the instance at hand, and is reported then if it does.
    """
    try:
        ground = SharedGround(text, statements, tracked)
    except (RuntimeError, OSError):
        return None
    undefined = clingo.MessageCode.OperationUndefined in ground.messages
    if statements and undefined:
        return None
    return ground if inspector.accepts(ground.atoms) else None


class _RuleLimit:
    """Stops a grounding that comes to more than so many rules."""

    def __init__(self, most: int) -> None:
        self._left = most

    def rule(self, *_: Any) -> None:
        self._left -= 1
        if self._left < 0:
            raise RuntimeError("too many rules")


class _ReadAtoms:
    """Collects the atoms that the ground program reads or shows."""

    def __init__(self) -> None:
        self.atoms: set[int] = set()

    def _note(self, *arguments: Any) -> None:
        self.atoms.update(map(abs, arguments[-1]))

    rule = output_term = project = acyc_edge = assume = _note

    def _note_weighted(self, *arguments: Any) -> None:
        self._note([literal for literal, _ in arguments[-1]])

    weight_rule = minimize = _note_weighted

    def output_atom(self, symbol: clingo.Symbol, atom: int) -> None:
        self.atoms.add(atom)

    def heuristic(self, atom: int, *arguments: Any) -> None:
        self._note([atom, *arguments[-1]])
