"""Grounds and solves programs. No clingo object leaves this package."""

import contextlib
import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, NamedTuple, TypeVar, cast

import clingo
from clingo import ast

from aspx._asp.facts import Compound, from_symbol, lines
from aspx._asp.grounding import Ground, Inspector, ground_once
from aspx._asp.likely import Likely
from aspx._asp.propagator import OnDemand, Propagator
from aspx._asp.syntax import Signature
from aspx._clock import (
    GRACE_SECONDS,
    Clock,
    OutOfTime,
    Steps,
    current_call,
    current_clock,
    overtime,
    seconds_left,
    stopped_by_ctrl_c,
    tick,
    within_steps,
)
from aspx._errors import AspxError

T = TypeVar("T")

_POLL_SECONDS = 0.05
# So many of the solver's conflicts count as one step of work, and it can be limited to no more than these.
_CONFLICTS_A_STEP, _MOST_CONFLICTS = 4, 1 << 31
# The look for one answer past a limit may take so many steps. A round of propagation is part of one.
_LOOK_STEPS, _STEPS_A_ROUND = 2_000, 0.2
# Optimise by unsatisfiable cores. Branch and bound stalls on a program with many priorities.
_BY_CORES = "--opt-strategy=usc,oll,stratify"


class Found(NamedTuple, Generic[T]):
    """What a search found: each answer set's shown atoms, whether there are surely no others, and any cost.

    `so_far` is an answer set that is not known to be minimal or optimal.
    """

    answers: list[list[T]]
    complete: bool
    cost: tuple[int, ...] = ()
    so_far: list[T] | None = None


@dataclass(frozen=True)
class Source:
    """Program text, any statements of a user's that have been parsed and checked, and any propagator.

    `current` has the arguments of current/2, but for the explanandum. If nothing else depends on the
    instance, the program may be `shared`: ground once for all. The solver first tries to do without the
    `unlikely` atoms. `on_answer` hears of each answer set.
    """

    text: str
    statements: Sequence[ast.AST] = ()
    on_demand: OnDemand | None = None
    likely: Likely | None = None
    inspector: Inspector = field(default_factory=Inspector)
    current: Sequence[str] = ()
    shared: bool = False
    unlikely: Sequence[str] = ()
    on_answer: Callable[[], None] | None = None

    def plus(self, text: str) -> "Source":
        return replace(self, text=self.text + text)

    def near(self, point: Sequence[int], unchanged: str | None = None) -> "Source":
        """Give the source hints for a propagator, as `OnDemand` describes them."""
        hinted = self.on_demand and replace(self.on_demand, anchor=tuple(point), steered=unchanged, caches={})
        return replace(self, on_demand=hinted)

    def load(self, control: clingo.Control) -> tuple[Ground, Propagator | None]:
        """Put the ground program and its propagators into a solver."""
        start, shared = time.monotonic(), None
        if self.shared and self.current:
            shared = ground_once(self.text, self.statements, self.on_demand is not None, self.inspector)
        if shared is None:
            ground = self._ground_alone(control)
        else:
            ground = shared
            shared.load(control, self.current)
            self.inspector.defer(lambda: self._ground_alone(clingo.Control(logger=self.inspector.note)))
        current_clock().grounding = time.monotonic() - start
        if self.unlikely:
            with control.backend() as backend:
                for literal in filter(None, map(ground.literal, self.unlikely)):
                    backend.add_heuristic(literal, clingo.HeuristicType.False_, 2, 1, [])
        propagator = None if self.on_demand is None else self.on_demand.attach(control, ground)
        if self.likely is not None:
            control.register_propagator(cast(clingo.Propagator, replace(self.likely, ground=ground)))
        return ground, propagator

    def _ground_alone(self, control: clingo.Control) -> Ground:
        text = self.text + lines(f"current({pair})" for pair in self.current)
        ground = Ground(control, text, self.statements, self.on_demand is not None)
        self.inspector.inspect(ground.atoms)
        return ground


class OneOf(NamedTuple):
    """A constraint that, in at least one row of positions, all of those `atoms` are true.

    It goes to the solver already ground, which takes a tenth of the time of a fact for each cell.
    """

    atoms: Sequence[str]
    rows: Iterable[Iterable[int]]


class Selection(NamedTuple):
    """Which answer sets count. Shipped encodings and users' definitions are both solved by `answers`.

    They are those with a minimal, or `maximal`, set of the `extreme` predicates' atoms, or of the atoms with
    a `heuristic`; or else the `optimal` ones, or else all. `consequences` makes one answer of them.
    """

    extreme: Sequence[Signature] = ()
    maximal: bool = False
    heuristic: bool = False
    optimal: bool = False
    consequences: str | None = None

    def answers(self, source: Source, read: Callable[[Compound], T], limit: float) -> Found[T]:
        """Solve a program for the answer sets that count, and `read` each shown atom."""
        return _with_fallback(source, lambda each: self._answers(each, read, limit))

    def _answers(self, source: Source, read: Callable[[Compound], T], limit: float) -> Found[T]:
        if self.extreme or self.heuristic:
            return self._extreme_answers(source, read, limit)
        if self.consequences:
            return _consequences(source, read, self.consequences, None)
        if self.optimal:
            return optimal_answers(source, read, limit)
        return all_answers(source, read, limit)

    def _extreme_answers(self, source: Source, read: Callable[[Compound], T], limit: float) -> Found[T]:
        projected = source.plus(lines(f"#project {name}/{arity}" for name, arity in self.extreme))
        if not self.consequences:
            return minimal_answers(projected, read, limit, self.extreme, maximal=self.maximal)
        projected = projected.plus(lines(f"#show {name}/{arity}" for name, arity in self.extreme))
        sets = minimal_answers(projected, lambda atom: atom, limit, self.extreme, maximal=self.maximal)
        if not sets.answers:
            return Found([], sets.complete)
        among = self.extreme, [set(answer) for answer in sets.answers]
        found = _consequences(source, read, self.consequences, among)
        return Found(found.answers, found.complete and sets.complete)


def _with_fallback(source: Source, solve: Callable[[Source], Found[T]]) -> Found[T]:
    """Solve a program. If it goes long without an answer, start again with any fallback of its propagator."""
    fallback = None if source.on_demand is None else source.on_demand.fallback()
    if fallback is None or current_clock().budgets:  # a search that is limited in steps has none to spare
        return solve(source)
    patience, demand = fallback
    found = Found[T]([], False)
    with within_steps(patience), contextlib.suppress(OutOfTime):
        (steps,) = current_clock().budgets

        def renew() -> None:
            steps.left = patience

        found = solve(replace(source, on_answer=renew))
    has_stalled = not found.complete and steps.left <= 0
    if has_stalled and seconds_left() > 0:
        with contextlib.suppress(OutOfTime):
            again = solve(replace(source, on_demand=demand, shared=False))
            if again.complete or len(again.answers) >= len(found.answers):
                return again
    return found


def all_answers(source: Source, read: Callable[[Compound], T], limit: float) -> Found[T]:
    """Find every answer set, whatever the program minimises."""
    return _Solver(source, "--opt-mode=ignore").enumerate(read, limit)


def first_answer(source: Source, read: Callable[[Compound], T], *options: str) -> Found[T]:
    """Find any one answer set. With none, `complete` says that there is none."""
    return _with_fallback(source, lambda each: _first_answer(each, read, *options))


def _first_answer(source: Source, read: Callable[[Compound], T], *options: str) -> Found[T]:
    answers: list[list[T]] = []

    def on_model(model: clingo.Model) -> bool:
        answers.append(_Decoder(read).shown(model))
        return False

    return Found(answers, _Solver(source, "--opt-mode=ignore", *options).solve(on_model))


def answer_for_each(source: Source, predicate: Signature) -> Found[Compound]:
    """Find an answer set for each atom of a predicate that some answer set has. Each must show just one."""
    solver = _Solver(source, "--enum-mode=record", "--opt-mode=ignore", "--heuristic=Domain", project=False)
    literals = {from_symbol(symbol): literal for symbol, literal in _atoms(solver.ground, [predicate])}
    with solver.control.backend() as backend:  # the atoms are tried in turn, each before all else
        for literal in literals.values():
            backend.add_heuristic(literal, clingo.HeuristicType.True_, 2, 1, [])
    decoder = _Decoder[Compound](lambda atom: atom)
    answers: list[list[Compound]] = []

    def on_model(model: clingo.Model) -> bool:
        answers.append(decoder.shown(model))
        model.context.add_clause([-literals[atom] for atom in answers[-1] if atom in literals])
        return True

    return Found(answers, solver.solve(on_model))


def with_so_far(found: Found[T], attempts: Iterable[Source], read: Callable[[Compound], T]) -> Found[T]:
    """If time ran out before any answer, take a moment more for an answer set of one of these, in turn."""
    clock = current_clock()
    cannot_go_on = clock.grounding > 2 * GRACE_SECONDS or clock.steps_left() < 0
    if found.answers or found.complete or cannot_go_on:
        return found
    with overtime(GRACE_SECONDS), contextlib.suppress(OutOfTime):
        for source in attempts:
            if answers := first_answer(source, read, "--heuristic=Domain").answers:
                return found._replace(so_far=answers[0])
            if seconds_left() <= 0:
                break
    return found


def minimal_answers(
    source: Source,
    read: Callable[[Compound], T],
    limit: float,
    of: Iterable[Signature] = (),
    given: OneOf | None = None,
    maximal: bool = False,
) -> Found[T]:
    """Find an answer set for each minimal set of the atoms with a #heuristic, or `of` some predicates."""
    solver = _Solver(source, "--heuristic=Domain", "--enum-mode=domRec")
    sign = clingo.HeuristicType.True_ if maximal else clingo.HeuristicType.False_
    atoms = _atoms(solver.ground, of)
    with solver.control.backend() as backend:
        for _, literal in atoms:
            backend.add_heuristic(literal, sign, 1, 1, [])
    if given is not None:
        literals = list(map(solver.ground.literal, given.atoms))
        _require_one_of(solver.control, ([literals[at] for at in row] for row in given.rows))
    return solver.enumerate(read, limit)


def _require_one_of(control: clingo.Control, bodies: Iterable[Sequence[int]]) -> None:
    """Add the constraint that all the literals of some body are true."""
    with control.backend() as backend:
        met = backend.add_atom()
        for body in bodies:
            backend.add_rule([met], body)
        backend.add_rule([], [-met])


def optimal_answers(source: Source, read: Callable[[Compound], T], limit: float) -> Found[T]:
    """Find every answer set of least cost."""
    optimum = _optimum(source)
    if not optimum.answers:
        return Found([], optimum.complete)
    (cost,) = optimum.answers
    solver = _Solver(source, f"--opt-mode={','.join(['optN', *map(str, cost)])}", _BY_CORES)
    return solver.enumerate(read, limit, proven_only=bool(cost))._replace(cost=tuple(cost))


def _optimum(source: Source) -> Found[int]:
    """Find the least cost. It does not project, since a cheaper answer could hide behind a dearer one."""
    objective, costs = _Objective(), list[list[int]]()

    def on_model(model: clingo.Model) -> bool:
        costs.append(objective.cost(model))
        return bool(costs[-1])  # with nothing to minimise, every answer is optimal

    solver = _Solver(source, "--opt-mode=opt", _BY_CORES, project=False, observer=objective)
    settled = solver.solve(on_model) or costs == [[]]
    return Found(costs[-1:] if settled else [], settled)


class _Objective:
    """Adds up a model's cost, since clingo's own figure wraps at 32 bits."""

    def __init__(self) -> None:
        self._levels: dict[int, list[tuple[int, int]]] = {}

    def minimize(self, priority: int, literals: Sequence[tuple[int, int]]) -> None:
        self._levels.setdefault(priority, []).extend(literals)

    def cost(self, model: clingo.Model) -> list[int]:
        return [sum(w for literal, w in self._levels[p] if model.is_true(literal)) for p in model.priority]


def _consequences(
    source: Source,
    read: Callable[[Compound], T],
    mode: str,
    among: tuple[Sequence[Signature], Sequence[Collection[Compound]]] | None,
) -> Found[T]:
    """Make one answer of what some, or all, of the optimal answer sets show; or none, if there are none.

    `among` keeps to those in which some predicates have exactly one of some sets of atoms.
    """
    optimum = _optimum(source) if among is None else Found[int]([[]], True)
    if not optimum.answers:
        return Found([], optimum.complete)
    (cost,) = optimum.answers
    bound = ",".join(["enum", *map(str, cost)]) if cost else "ignore"
    shown = _Shown(_Decoder(read))
    solver = _Solver(source, "--enum-mode=record", f"--opt-mode={bound}", project=False, observer=shown)
    literals = shown.literals(solver.control)
    if among is not None:
        predicates, sets = among
        atoms = {from_symbol(symbol): literal for symbol, literal in _atoms(solver.ground, predicates)}
        bodies = ([atom if term in chosen else -atom for term, atom in atoms.items()] for chosen in sets)
        _require_one_of(solver.control, bodies)
    brave = mode == "brave"
    so_far: set[T] | None = None

    def on_model(model: clingo.Model) -> bool:
        """Take in an answer set. The next must show something new, or if cautious, lack what all have had."""
        nonlocal so_far
        now = {symbol for symbol, literal in literals.items() if model.is_true(literal)}
        if brave:
            so_far = now if so_far is None else so_far | now
            clause = [literal for symbol, literal in literals.items() if symbol not in so_far]
        else:
            so_far = now if so_far is None else so_far & now
            clause = [-literal for symbol, literal in literals.items() if symbol in so_far]
        model.context.add_clause(clause)
        return True

    complete = solver.solve(on_model)
    return Found([] if so_far is None else [list(so_far)], complete, tuple(cost))


class _Shown(Generic[T]):
    """Collects all that may be shown, and when. clingo would take two ways to show it for two things."""

    def __init__(self, decoder: "_Decoder[T]") -> None:
        self._decoder, self._outputs = decoder, list[tuple[clingo.Symbol, list[int]]]()

    def output_atom(self, symbol: clingo.Symbol, atom: int) -> None:
        self.output_term(symbol, [atom] if atom else [])

    def output_term(self, symbol: clingo.Symbol, condition: Sequence[int]) -> None:
        self._outputs.append((symbol, list(condition)))

    def literals(self, control: clingo.Control) -> dict[T, int]:
        with control.backend() as backend:
            literals = defaultdict[T, int](backend.add_atom)
            for symbol, condition in self._outputs:
                backend.add_rule([literals[self._decoder[symbol]]], condition)
        return dict(literals)


class Evaluator(Generic[T]):
    """A program, grounded once, that has exactly one answer set for each choice of its inputs."""

    def __init__(self, program: str, read: Callable[[Compound], T]) -> None:
        solver = _Solver(Source(program), "--heuristic=None", project=False)
        self._control, self._ground = solver.control, solver.ground
        self._decoder, self._lock = _Decoder(read), threading.Lock()

    def inputs(self, atoms: Iterable[str]) -> list[int]:
        """Give the number by which to assume each of these atoms true, or negated, false."""
        return list(map(self._ground.literal, atoms))

    def answer(self, assumptions: Sequence[int]) -> list[T]:
        with self._lock, self._control.solve(assumptions, yield_=True) as models:
            return self._decoder.shown(next(iter(models)))


class _Decoder(dict[clingo.Symbol, T]):
    """Reads each distinct symbol once."""

    def __init__(self, read: Callable[[Compound], T]) -> None:
        self._read = read

    def __missing__(self, symbol: clingo.Symbol) -> T:
        term = from_symbol(symbol)
        try:
            self[symbol] = self._read(term if isinstance(term, Compound) else Compound("", (term,)))
        except KeyError:
            raise AspxError(
                f"an encoding derived {symbol}, which names no variable or value; correct it"
            ) from None
        return self[symbol]

    def shown(self, model: clingo.Model) -> list[T]:
        return list(map(self.__getitem__, model.symbols(shown=True)))


def _atoms(ground: Ground, signatures: Iterable[Signature]) -> list[tuple[clingo.Symbol, int]]:
    """List the atoms of these predicates that may be true, each with its literal."""
    signed = tuple((name.lstrip("-"), arity, not name.startswith("-")) for name, arity in signatures)
    atoms = (atom for signature in signed for atom in ground.atoms.by_signature(*signature))
    return ground.cached(
        signed, lambda: [(atom.symbol, literal) for atom in atoms if (literal := atom.literal)]
    )


class _LastLook:
    """A propagator that gives up the search for one more answer than is `wanted`, after some steps.

    It watches nothing until the last answer is at hand, so it does not slow the search for those.
    """

    def __init__(self, wanted: Callable[[], float], propagator: Propagator | None) -> None:
        self._wanted, self._propagator, self._steps = wanted, propagator, Steps(_LOOK_STEPS)
        self._watching = self._counting = self.given_up = False

    def check(self, control: clingo.PropagateControl) -> None:
        """At the last answer, watch its literals. Any other answer must make one of them false."""
        if self._wanted() <= 1 and not self._watching:
            self._watching, assignment = True, control.assignment
            trail = assignment.trail
            for at in range(trail.end(0), len(trail)):
                control.add_watch(-trail[at])

    def propagate(self, control: clingo.PropagateControl, changes: Sequence[int]) -> None:
        if self._wanted() > 0:
            return
        if self._propagator is not None and not self._counting:
            self._propagator.clock.budgets += (self._steps,)
        self._counting = True
        self._steps.left -= _STEPS_A_ROUND
        if self._steps.left < 0:
            self.given_up = True
            control.add_clause([])


class _Solver:
    """One clingo solver, with a source loaded."""

    def __init__(self, source: Source, *options: str, project: bool = True, observer: object = None) -> None:
        tick()
        arguments = ["--models=0", *options, *(["--project"] if project else [])]
        self.control = clingo.Control(arguments, logger=source.inspector.note, message_limit=100)
        if observer is not None:
            self.control.register_observer(cast(clingo.Observer, observer))
        self._source = source
        self.ground, self._propagator = source.load(self.control)

    def enumerate(
        self, read: Callable[[Compound], T], limit: float, *, proven_only: bool = False
    ) -> Found[T]:
        """Find up to `limit` answers. A short look for one more lets exactly that many be complete.

        A costly search does without. clingo repeats the answers that it meets while proving an optimum, so
        those can be passed over.
        """
        decoder, call, demand = _Decoder(read), current_call(), self._source.on_demand
        answers: list[list[T]] = []
        looks_on = limit < math.inf and not (demand is not None and demand.costly)
        look = _LastLook(lambda: limit - len(answers), self._propagator)
        if looks_on:
            self.control.register_propagator(cast(clingo.Propagator, look))

        def on_model(model: clingo.Model) -> bool:
            if not proven_only or model.optimality_proven:
                answers.append(decoder.shown(model))
                if call is not None:
                    call.answers = len(answers)
            return len(answers) <= limit if looks_on else len(answers) < limit

        exhausted = self.solve(on_model) and not look.given_up
        if len(answers) > limit:
            return Found(answers[:-1], False)
        return Found(answers, exhausted)

    def solve(self, on_model: Callable[[clingo.Model], bool]) -> bool:
        """Search, and say whether it was exhausted. It has its own thread, so Ctrl-C can reach this one."""
        clock, propagator = Clock(seconds_left(), budgets=current_clock().budgets), self._propagator
        if clock.left() <= 0:
            return False
        if propagator is not None:
            propagator.clock = clock
        if clock.budgets:
            conflicts = min(int(clock.steps_left() * _CONFLICTS_A_STEP) + 1, _MOST_CONFLICTS)
            cast(Any, self.control.configuration.solve).solve_limit = str(conflicts)
        failures: list[AspxError] = []

        def guarded(model: clingo.Model) -> bool:  # clingo would keep no more of an error than its text
            if self._source.on_answer is not None:
                self._source.on_answer()
            try:
                self._source.inspector.see_answer(model, self.ground.atoms)
                return on_model(model)
            except AspxError as error:
                failures.append(error)
                return False

        with stopped_by_ctrl_c(clock), self.control.solve(on_model=guarded, async_=True) as handle:
            try:
                while clock.left() > 0 and not handle.wait(min(_POLL_SECONDS, max(clock.left(), 0))):
                    pass
            finally:
                clock.stop()
                handle.cancel()
            exhausted = bool(handle.get().exhausted)
        if failures:
            raise failures[0]
        if clock.budgets:
            clock.spend(self.control.statistics["solving"]["solvers"]["conflicts"] / _CONFLICTS_A_STEP)
        return exhausted if propagator is None else propagator.finished() and exhausted
