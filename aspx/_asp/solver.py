"""Grounds and solves programs. No clingo object leaves this package."""

import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, NamedTuple, Self, TypeVar, cast

import clingo
from clingo import ast

from aspx._asp.terms import Compound, from_symbol
from aspx._errors import check_amount, check_count

T = TypeVar("T")

_POLL_SECONDS = 0.05
# Optimise by unsatisfiable cores. Branch and bound stalls on a program with many priorities.
_BY_CORES = "--opt-strategy=usc,oll,stratify"


@dataclass(frozen=True)
class Budget:
    """How many answers a search may return, and the clock time at which it must stop."""

    limit: float = math.inf
    deadline: float = math.inf

    @classmethod
    def starting_now(cls, limit: int | None, timeout: float | None) -> Self:
        if limit is not None:
            check_count("limit", limit)
        if timeout is not None:
            check_amount("timeout", timeout)
        return cls(limit or math.inf, math.inf if timeout is None else time.monotonic() + timeout)

    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()


class Found(NamedTuple, Generic[T]):
    """The shown atoms of each answer set, and whether there are certainly no others."""

    answers: list[list[T]]
    complete: bool


@dataclass(frozen=True)
class Source:
    """Program text, and any statements of a user's that have been parsed and checked."""

    text: str
    statements: Sequence[ast.AST] = ()
    on_message: Callable[[clingo.MessageCode, str], None] = field(default=lambda code, message: None)
    on_ground: Callable[[clingo.SymbolicAtoms], None] = field(default=lambda atoms: None)

    def plus(self, text: str) -> "Source":
        return replace(self, text=self.text + text)


class OneOf(NamedTuple):
    """A constraint that, in at least one row of positions, all of those `atoms` are true.

    It goes to the solver already ground, which takes a tenth of the time of a fact for each cell.
    """

    atoms: Sequence[str]
    rows: Iterable[Iterable[int]]


def all_answers(source: Source, read: Callable[[Compound], T], budget: Budget) -> Found[T]:
    """Every answer set, whatever the program minimises."""
    return _enumerate(_ground(source, "--opt-mode=ignore"), read, budget)


def first_answer(source: Source, read: Callable[[Compound], T], budget: Budget) -> Found[T]:
    """Any one answer set. With none, `complete` says that there is none."""
    answers: list[list[T]] = []

    def on_model(model: clingo.Model) -> bool:
        answers.append(_Decoder(read).shown(model))
        return False

    return Found(answers, _solve(_ground(source, "--opt-mode=ignore"), on_model, budget))


def minimal_answers(
    source: Source,
    read: Callable[[Compound], T],
    budget: Budget,
    of: Iterable[tuple[str, int]] = (),
    given: OneOf | None = None,
) -> Found[T]:
    """An answer set for each subset-minimal set of the atoms with a #heuristic, or `of` a predicate."""
    control = _ground(source, "--heuristic=Domain", "--enum-mode=domRec")
    signatures = [(name.lstrip("-"), arity, not name.startswith("-")) for name, arity in of]
    atoms = [atom.literal for own in signatures for atom in control.symbolic_atoms.by_signature(*own)]
    with control.backend() as backend:
        for atom in filter(None, atoms):
            backend.add_heuristic(atom, clingo.HeuristicType.False_, 1, 1, [])
        if given is not None:
            literals, met = _literals(control, given.atoms), backend.add_atom()
            for row in given.rows:
                backend.add_rule([met], [literals[at] for at in row])
            backend.add_rule([], [-met])
    return _enumerate(control, read, budget)


def optimal_answers(source: Source, read: Callable[[Compound], T], budget: Budget) -> Found[T]:
    """Every answer set of least cost.

    The optimum is proved first, without projection: with it, a cheaper answer can hide behind a dearer one.
    """
    control = _ground(source, "--opt-mode=opt", _BY_CORES, project=False)
    costs: list[list[int]] = []

    def on_model(model: clingo.Model) -> bool:
        costs.append(model.cost)
        return bool(model.cost)  # with nothing to minimise, every answer is optimal

    settled = _solve(control, on_model, budget) or costs == [[]]
    if not settled or not costs:
        return Found([], settled)
    mode = ",".join(["optN", *map(str, costs[-1])])
    control = _ground(source, f"--opt-mode={mode}", _BY_CORES)
    return _enumerate(control, read, budget, proven_only=bool(costs[-1]))


class Evaluator(Generic[T]):
    """A program, grounded once, that has exactly one answer set for each choice of its inputs."""

    def __init__(self, program: str, read: Callable[[Compound], T]) -> None:
        self._control = _ground(Source(program), "--heuristic=None", project=False)
        self._decoder = _Decoder(read)

    def inputs(self, atoms: Iterable[str]) -> list[int]:
        """The number by which to assume each of these atoms true, or negated, false."""
        return _literals(self._control, atoms)

    def answer(self, assumptions: Sequence[int]) -> list[T]:
        with self._control.solve(assumptions, yield_=True) as models:
            return self._decoder.shown(next(iter(models)))


class _Decoder(dict[int, T]):
    """Reads each distinct symbol once, and knows it again by the number that clingo stores it under."""

    def __init__(self, read: Callable[[Compound], T]) -> None:
        self._read = read

    def __missing__(self, number: int) -> T:
        term = from_symbol(clingo.Symbol(number))  # type: ignore[no-untyped-call]
        self[number] = self._read(term if isinstance(term, Compound) else Compound("", (term,)))
        return self[number]

    def shown(self, model: clingo.Model) -> list[T]:
        # The numbers are private to clingo 5.8. Hashing a Symbol for each atom costs as much as the search.
        return [self[number] for number in cast(Any, model.symbols(shown=True))._p_symbols]


def _ground(source: Source, *options: str, project: bool = True) -> clingo.Control:
    arguments = ["--models=0", *options, *(["--project"] if project else [])]
    control = clingo.Control(arguments, logger=source.on_message, message_limit=100)
    control.add(source.text)
    with ast.ProgramBuilder(control) as builder:
        for statement in source.statements:
            builder.add(statement)
    control.ground([("base", [])])
    source.on_ground(control.symbolic_atoms)
    return control


def _literals(control: clingo.Control, atoms: Iterable[str]) -> list[int]:
    found = (control.symbolic_atoms[clingo.parse_term(atom)] for atom in atoms)
    return [cast(clingo.SymbolicAtom, atom).literal for atom in found]


def _enumerate(
    control: clingo.Control, read: Callable[[Compound], T], budget: Budget, *, proven_only: bool = False
) -> Found[T]:
    """One answer past the limit is sought, so that exactly `limit` answers can still be complete.

    clingo repeats the answers that it meets while proving an optimum, so those can be passed over.
    """
    decoder = _Decoder(read)
    answers: list[list[T]] = []

    def on_model(model: clingo.Model) -> bool:
        if not proven_only or model.optimality_proven:
            answers.append(decoder.shown(model))
        return len(answers) <= budget.limit

    exhausted = _solve(control, on_model, budget)
    if len(answers) > budget.limit:
        return Found(answers[:-1], False)
    return Found(answers, exhausted)


def _solve(control: clingo.Control, on_model: Callable[[clingo.Model], bool], budget: Budget) -> bool:
    """Whether the search was exhausted. It runs in clingo's thread, so that Ctrl-C can reach this one."""
    if budget.seconds_left() <= 0:
        return False
    with control.solve(on_model=on_model, async_=True) as handle:
        try:
            while not handle.wait(min(_POLL_SECONDS, max(budget.seconds_left(), 0))):
                if budget.seconds_left() <= 0:
                    break
        finally:
            handle.cancel()
        result = handle.get()
    return bool(result.exhausted)
