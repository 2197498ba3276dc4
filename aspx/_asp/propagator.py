"""Answers about boxes while clingo solves, from a backend's oracle. See forces/network.lp and avoids.lp.

Each external atom says that its box holds a point of some sort. The values that a box surely allows, and
those that it still may, bound it from within and without. A point within makes the atom true, and a proof
that there is none without makes it false. Either becomes a clause.
"""

import contextlib
import functools
import math
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

import clingo

from aspx._arrays import Codes
from aspx._asp.facts import Vocabulary, from_symbol
from aspx._asp.grounding import Ground
from aspx._asp.search_cache import SearchCache
from aspx._boxes import Attaining, Box, Oracle, Search, Space
from aspx._clock import Clock, OutOfTime

TRUE = 1  # the solver's literal for a fact
# Ends the key of a search for points that have a decision, and not for counterexamples to it.
_ATTAINED = 1
# The name of the box that stands for a point.
_AT = "_at"
_PINNED = """
{ _pin(N) : _pinned(N,_,_) } = 1.
_inside_pin(O,V) :- _pin(N), _pinned(N,O,V).
:- allowed(_,O,V), observation(O), not _inside_pin(O,V).
:- _inside_pin(O,V), box(Box), not allowed(Box,O,V).
"""


@dataclass(frozen=True)
class OnDemand:
    """What a propagator needs in order to answer about boxes from an `oracle`.

    Two hints change only the time that a search takes. Clauses are about points near the `anchor`.
    `steered` names the predicate, of observations that leave the anchor, that alone has a #heuristic.
    If the values are `merged`, the program knows two for each observation: the anchor's `own`, and `other`.
    """

    oracle: Oracle
    space: Space
    terms: Vocabulary
    anchor: Codes | None = None
    steered: str | None = None
    merged: bool = False
    caches: dict[tuple[int, ...], list[SearchCache]] = field(default_factory=dict)

    def searches(self, key: tuple[int, ...]) -> list[SearchCache]:
        """List the search for counterexamples to a classification's code, then those for its conditions.

        With no key, list the search for any evaluation; and with `_ATTAINED` after the code, the search for a
        point that has it. They keep their findings from solver to solver.
        """
        if key not in self.caches:
            if key[2:]:
                found: list[Search] = [Attaining(self.oracle, self.space, *key[:2])]
            elif key:
                found = [self.oracle.counterexamples(*key), *self.oracle.conditions(*key)]
            else:
                found = [self.oracle.evaluations()]
            self.caches[key] = [SearchCache(search, self.space, self.anchor) for search in found]
        return self.caches[key]

    @property
    def costly(self) -> bool:
        return any(searches[0].costly for searches in self.caches.values())

    def fallback(self) -> "tuple[float, OnDemand] | None":
        """Give another way to answer, if there is one, and after how many steps of work to turn to it."""
        return None

    def pinned(self, boxes: Iterable[Box]) -> str:
        """Write rules that hold a program's one box to one of these."""
        owners, codes = self.space.owners.tolist(), self.space.codes.tolist()
        text: list[str] = []
        for number, box in enumerate(boxes):
            indices = self.space.value_indices(box).tolist()
            text += (f"_pinned({number},{self.terms.pair(owners[at], codes[at])}).\n" for at in indices)
        return "".join(text) + _PINNED

    def attach(self, control: clingo.Control, ground: Ground) -> "Propagator":
        propagator = (Propagator if self.steered is None else _SteeringPropagator)(self, ground)
        if self.steered is not None:
            cast(Any, control.configuration.solver).restart_on_model = "1"
        control.register_propagator(cast(clingo.Propagator, propagator))
        return propagator


def box_at(point: clingo.Symbol) -> clingo.Symbol:
    """Name the box that stands for a point."""
    return clingo.Function(_AT, [point])


def _point_of(box: clingo.Symbol) -> clingo.Symbol | None:
    """Give the point that a box stands for, if it stands for one."""
    return box.arguments[0] if box.match(_AT, 1) else None


def allowed_literals(
    init: clingo.PropagateInit,
    ground: Ground,
    boxes: Collection[clingo.Symbol],
    space: Space,
    terms: Vocabulary,
) -> list[list[int]]:
    """For each box, find the solver's literal for its allowing each value."""

    def in_program() -> list[list[int]]:
        pairs = list(map(terms.pair, space.owners.tolist(), space.codes.tolist()))
        atoms = [*ground.atoms.by_signature("allowed", 3), *ground.atoms.by_signature("value", 3)]
        literals = {str(atom.symbol): atom.literal for atom in atoms}
        rows = []
        for box in boxes:
            point = _point_of(box)
            start = f"allowed({box}" if point is None else f"value({point}"
            rows.append([literals.get(f"{start},{pair})", 0) for pair in pairs])
        return rows

    rows, in_solver = ground.cached(("allowed", *boxes), in_program), init.solver_literal
    return [[in_solver(literal) if literal else -TRUE for literal in row] for row in rows]


class _Asked(NamedTuple):
    """An external atom, its box, and any classification and code. Its truth matters if it is `read`."""

    literal: int
    read: bool
    box: clingo.Symbol
    key: tuple[int, ...]


def _asked(ground: Ground, terms: Vocabulary) -> list[_Asked]:
    """List the external atoms."""
    found = []
    for atom in ground.atoms.by_signature("_evaluation", 1):
        (box,) = atom.symbol.arguments
        read = _point_of(box) is not None or ground.reads("possible", [box])
        found.append(_Asked(atom.literal, read, box, ()))
    # A point has just one value of a classification, so all of them matter if one is read.
    decided = {
        tuple(atom.symbol.arguments[:2])
        for atom in ground.atoms.by_signature("decides", 3)
        if atom.literal in ground.read
    }
    for name, public, ending in (("_escape", "forces", ()), ("_attained", "avoids", (_ATTAINED,))):
        for atom in ground.atoms.by_signature(name, 3):
            box, *about = arguments = atom.symbol.arguments
            point = _point_of(box)
            read = ground.reads(public, arguments) if point is None else (point, about[0]) in decided
            key = (*terms.setting(*map(from_symbol, about)), *ending) if read else ()
            found.append(_Asked(atom.literal, read, box, key))
    return found


@dataclass
class _External:
    """An atom whose `literal` says that a box holds what `sought` looks for.

    If it does not, every point of the box meets the `conditions`.
    """

    box: int
    literal: int
    sought: SearchCache
    conditions: Sequence[SearchCache]


class _State(NamedTuple):
    """What the solver has decided about an external atom so far.

    Its box surely allows the `inner` values, and at most the `outer` ones. `value` is the atom's own, and
    `total` says that all is decided. `nonempty` is a true literal, if any, that puts a point in the box.
    """

    inner: Box
    outer: Box
    value: bool | None
    total: bool
    nonempty: int | None


@dataclass
class Assigned:
    """One solver thread's values that each box surely allows, and surely does not.

    `settled` has, for each external atom, the latest state in which it gave no clause.
    """

    allowed: list[Box]
    barred: list[Box]
    settled: dict[int, _State] = field(default_factory=dict)


class Propagator:
    """Gives the external atoms their truth. clingo calls `init`, `propagate`, `undo` and `check`."""

    def __init__(self, demand: OnDemand, ground: Ground) -> None:
        self.clock = Clock(math.inf)
        # Whether to raise through clingo, where no caller can correct its report of an exhausted search.
        self.strict = False
        self._demand, self._space, self._ground = demand, demand.space, ground
        self._failure: BaseException | None = None
        self._lock = threading.Lock()
        self._externals: list[_External] = []
        # For each box, the literal for its allowing each value.
        self._literals: list[list[int]] = []
        # For each literal: whether it allows or bars some values, in which box, and which values.
        self._effects: dict[int, list[tuple[bool, int, Box]]] = defaultdict(list)
        self._threads: list[Assigned] = []

    def finished(self) -> bool:
        """Say whether it had the time to answer every question. If not, the search has proved nothing."""
        if self._failure is not None and not isinstance(self._failure, OutOfTime):
            raise self._failure
        return self._failure is None

    def init(self, init: clingo.PropagateInit) -> None:
        init.check_mode = clingo.PropagatorCheckMode.Both
        with self._guarded():
            boxes = self._find_externals(init)
            self._watch_values(init, boxes)

    def _find_externals(self, init: clingo.PropagateInit) -> dict[clingo.Symbol, int]:
        """Note each external atom that the program reads, make the others false, and number the boxes."""
        ground = self._ground
        boxes: dict[clingo.Symbol, int] = {}
        for asked in ground.cached("asked", lambda: _asked(ground, self._demand.terms)):
            literal = init.solver_literal(asked.literal)
            if not asked.read:
                init.add_clause([-literal])
                continue
            init.freeze_literal(literal)
            sought, *conditions = self._demand.searches(asked.key)
            box = boxes.setdefault(asked.box, len(boxes))
            self._externals.append(_External(box, literal, sought, conditions))
        return boxes

    def _watch_values(self, init: clingo.PropagateInit, boxes: dict[clingo.Symbol, int]) -> None:
        """Have clingo report whenever a box gains or loses a value."""
        if self._demand.merged:
            self._find_merged_values(init, boxes)
        else:
            self._find_values(init, boxes)
        self._threads = [Assigned([0] * len(boxes), [0] * len(boxes)) for _ in range(init.number_of_threads)]
        for literal in self._effects:
            if init.assignment.is_true(literal):
                for assigned in self._threads:
                    self._apply(assigned, [literal], int.__or__)
            elif not init.assignment.is_false(literal):
                init.add_watch(literal)

    def _find_values(self, init: clingo.PropagateInit, boxes: Collection[clingo.Symbol]) -> None:
        self._literals = allowed_literals(init, self._ground, boxes, self._space, self._demand.terms)
        for number, literals in enumerate(self._literals):
            bits: dict[int, Box] = defaultdict(int)
            for index, literal in enumerate(literals):
                bits[literal] |= 1 << index
            for literal, values in bits.items():
                self._note_effects(literal, number, values)

    def _find_merged_values(self, init: clingo.PropagateInit, boxes: Collection[clingo.Symbol]) -> None:
        space, names = self._space, self._demand.terms.names
        for number, box in enumerate(map(str, boxes)):
            literals: list[int] = []
            for o, code in enumerate(cast(Codes, self._demand.anchor)):
                own = init.solver_literal(self._ground.literal(f"allowed({box},{names[o]},own)"))
                other = init.solver_literal(self._ground.literal(f"allowed({box},{names[o]},other)"))
                literals += [other] * code + [own] + [other] * (space.sizes[o] - code - 1)
                self._note_effects(own, number, space.bit(o, code))
                self._note_effects(other, number, space.fields[o] & ~space.bit(o, code))
            self._literals.append(literals)

    def _note_effects(self, literal: int, box: int, values: Box) -> None:
        """Note that a box allows these values just when this literal is true."""
        self._effects[literal].append((True, box, values))
        self._effects[-literal].append((False, box, values))

    def propagate(self, control: clingo.PropagateControl, changes: Sequence[int]) -> None:
        self._apply(self._threads[control.thread_id], changes, int.__or__)

    def undo(self, thread_id: int, assignment: clingo.Assignment, changes: Sequence[int]) -> None:
        self._apply(self._threads[thread_id], changes, lambda box, bits: box & ~bits)

    def _apply(self, assigned: Assigned, literals: Sequence[int], change: Callable[[Box, Box], Box]) -> None:
        for literal in literals:
            for allows, box, bits in self._effects[literal]:
                side = assigned.allowed if allows else assigned.barred
                side[box] = change(side[box], bits)

    def check(self, control: clingo.PropagateControl) -> None:
        """Add a clause, if the oracle has one for this assignment. After a failure, end the search."""
        assignment = control.assignment
        if self._failure is None:
            with self._guarded():
                clause = self._next_clause(self._threads[control.thread_id], assignment)
        if self._failure is not None:
            if self.strict:
                raise self._failure
            clause = []
        if clause is None:
            return
        clause = list(dict.fromkeys(clause))
        root = assignment.root_level
        if root > 1 and all(assignment.level(literal) <= 1 for literal in clause):
            # Optimisation by cores would come back for ever from a conflict that no assumption has a part in.
            clause.append(-assignment.decision(root))
        if control.add_clause(clause):
            control.propagate()

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        """Run a block by the clock, and keep any exception. clingo would keep no more than its text."""
        try:
            with self._lock, self.clock.running():
                yield
        except Exception as error:
            self._failure = error

    def _next_clause(self, assigned: Assigned, assignment: clingo.Assignment) -> list[int] | None:
        """Find a clause for some external atom. One that gave none is not asked again in the same state."""
        values = [(external, assignment.value(external.literal)) for external in self._externals]
        nonempty = {external.box: external.literal for external, value in values if value}
        total = assignment.is_total
        for at, (external, value) in enumerate(values):
            inner = assigned.allowed[external.box]
            outer = self._space.full & ~assigned.barred[external.box]
            state = _State(inner, outer, value, total, nonempty.get(external.box))
            if assigned.settled.get(at) == state:
                continue
            clause = self._clause(external, state)
            if clause is not None:
                return clause
            assigned.settled[at] = state
        return None

    def _clause(self, external: _External, state: _State) -> list[int] | None:
        """Find a clause that the assignment breaks or that extends it. A costly proof waits till needed."""
        clause = None
        if not state.value and self._space.inhabited(state.inner):
            clause = self._true_by_a_point(external, state)
        elif state.value is False and state.nonempty is not None:
            clause = self._true_by_a_condition(external, state.outer, state.nonempty)
        if clause is None and state.value is not False:
            clause = self._false_by_a_proof(external, state)
        return clause

    def _true_by_a_point(self, external: _External, state: _State) -> list[int] | None:
        """If the box surely holds a sought point, say that the atom is true of any box that holds it."""
        point = external.sought.point_in(state.inner, prove=state.total)
        if point is None:
            return None
        return [external.literal, *(-literal for literal in self._allowing(external.box, point))]

    def _allowing(self, box: int, point: Codes) -> list[int]:
        """List the literals by which a program's box allows each of a point's values."""
        literals = self._literals[box]
        return [literals[start + code] for start, code in zip(self._space.starts, point, strict=True)]

    def _true_by_a_condition(self, external: _External, outer: Box, nonempty: int) -> list[int] | None:
        """If no point of the box meets a condition for the value, say that any is a counterexample."""
        for condition in external.conditions:
            empty = condition.empty_around(outer, prove=False)
            if empty is not None:
                return [external.literal, -nonempty, *self._reaching_beyond(external.box, empty)]
        return None

    def _false_by_a_proof(self, external: _External, state: _State) -> list[int] | None:
        """If the box lies within one that has no such point, say that the atom is false while it does."""
        empty = external.sought.empty_around(state.outer, prove=bool(state.value))
        if empty is None:
            return None
        return [-external.literal, *self._reaching_beyond(external.box, empty)]

    def _reaching_beyond(self, box: int, limit: Box) -> list[int]:
        """List the literals by which a program's box would allow some value outside this limit."""
        literals = self._literals[box]
        return [literals[at] for at in self._space.value_indices(self._space.full & ~limit).tolist()]


class _SteeringPropagator(Propagator):
    """A propagator that also chooses which change the solver rules out next, as a branching heuristic.

    First go those that a known counterexample lacks. What is left is then a small box, and so are all the
    boxes that must be proved empty. A counterexample that makes all the changes of an earlier answer leads
    nowhere, so one of those is ruled out first.
    """

    def __init__(self, demand: OnDemand, ground: Ground) -> None:
        super().__init__(demand, ground)
        self._answers: list[frozenset[int]] = []
        self._order = functools.lru_cache(maxsize=256)(self._make_order)

    def _next_clause(self, assigned: Assigned, assignment: clingo.Assignment) -> list[int] | None:
        clause = super()._next_clause(assigned, assignment)
        if clause is None and assignment.is_total:
            self._answers.append(frozenset(o for o, x in self._changes.items() if assignment.is_true(x)))
        return clause

    def _make_order(self, point: Codes, answers: int) -> list[int]:
        """List the changes to rule out, for this counterexample and after so many answers."""
        changed = {o for o, code in enumerate(cast(Codes, self._demand.anchor)) if point[o] != code}
        repeated = next(filter(changed.issuperset, reversed(self._answers[:answers])), ())
        return [*sorted(repeated), *(o for o in self._changes if o not in changed)]

    def _watch_values(self, init: clingo.PropagateInit, boxes: dict[clingo.Symbol, int]) -> None:
        super()._watch_values(init, boxes)
        atoms = self._ground.atoms.by_signature(cast(str, self._demand.steered), 1)
        literals = {from_symbol(atom.symbol.arguments[0]): atom.literal for atom in atoms if atom.literal}
        self._changes = {self._demand.terms.variable(o): init.solver_literal(x) for o, x in literals.items()}

    def decide(self, thread_id: int, assignment: clingo.Assignment, fallback: int) -> int:
        """Choose the solver's next literal, so that the box closes in on a known counterexample."""
        external = next((x for x in self._externals if assignment.is_true(x.literal)), None)
        if external is None or self._failure is not None:
            return fallback
        space, changes = self._space, self._changes
        outer = space.full & ~self._threads[thread_id].barred[external.box]
        point = external.sought.known_in(outer)
        if point is None:
            return fallback
        for o in self._order(point, len(self._answers)):
            if (outer & space.fields[o]).bit_count() > 1 and assignment.is_free(changes[o]):
                return -changes[o]
        if any(map(assignment.is_free, changes.values())):
            return fallback
        return next(filter(assignment.is_free, self._allowing(external.box, point)), fallback)
