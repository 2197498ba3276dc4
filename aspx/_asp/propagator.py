"""Answers forces/3 and possible/1 while clingo solves, from a backend's oracle. See forces/network.lp.

Each external atom says that its box holds a point of some sort. The values that a box surely allows, and
those that it still may, bound it from within and without. A point within makes the atom true, and a proof
that there is none without makes it false. Either becomes a clause.
"""

import contextlib
import functools
import math
import threading
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

import clingo
import numpy as np

from aspx._arrays import Array, Codes
from aspx._asp.facts import Vocabulary, from_symbol
from aspx._asp.grounding import Ground
from aspx._boxes import Box, Oracle, Search, Space
from aspx._clock import Clock, OutOfTime, tick
from aspx._infer.plans import TooDense

_TRUE = 1  # the solver's literal for a fact
# So many points and empty boxes are remembered. The solver keeps older ones as clauses.
_RECENT = 64
_PINNED = """
{ _pin(N) : _pinned(N,_,_) } = 1.
_inside_pin(O,V) :- _pin(N), _pinned(N,O,V).
:- allowed(_,O,V), observation(O), not _inside_pin(O,V).
:- _inside_pin(O,V), box(Box), not allowed(Box,O,V).
"""


@dataclass(frozen=True)
class OnDemand:
    """Two hints change only the time that a search takes. Clauses are about points near the `anchor`.

    `steered` names the predicate, of observations that leave the anchor, that alone has a #heuristic.
    If the values are `merged`, the program knows two for each observation: the anchor's `own`, and `other`.
    """

    oracle: Oracle
    space: Space
    terms: Vocabulary
    anchor: Codes | None = None
    steered: str | None = None
    merged: bool = False
    caches: dict[tuple[int, ...], list["SearchCache"]] = field(default_factory=dict)

    def searches(self, key: tuple[int, ...]) -> list["SearchCache"]:
        """For a classification and its code, or for no key: what is sought, and then its conditions.

        They remember their findings from one solver to the next.
        """
        if key not in self.caches:
            oracle = self.oracle
            found = (
                [oracle.counterexamples(*key), *oracle.conditions(*key)] if key else [oracle.evaluations()]
            )
            self.caches[key] = [SearchCache(search, self.space, self.anchor) for search in found]
        return self.caches[key]

    @property
    def costly(self) -> bool:
        return any(searches[0].costly for searches in self.caches.values())

    def pinned(self, boxes: Iterable[Box]) -> str:
        """Rules that hold a program's one box to one of these."""
        owners, codes, text = self.space.owners.tolist(), self.space.codes.tolist(), list[str]()
        for number, box in enumerate(boxes):
            places = self.space.places(box).tolist()
            text += (f"_pinned({number},{self.terms.pair(owners[at], codes[at])}).\n" for at in places)
        return "".join(text) + _PINNED

    def attach(self, control: clingo.Control, ground: Ground) -> "Propagator":
        propagator = (Propagator if self.steered is None else _SteeringPropagator)(self, ground)
        if self.steered is not None:
            cast(Any, control.configuration.solver).restart_on_model = "1"
        control.register_propagator(cast(clingo.Propagator, propagator))
        return propagator


def allowed_literals(
    init: clingo.PropagateInit,
    ground: Ground,
    boxes: Collection[clingo.Symbol],
    space: Space,
    terms: Vocabulary,
) -> list[list[int]]:
    """For each box, find the solver's literal for its allowing each value."""

    def in_program() -> list[list[int]]:
        rows = [[0] * space.length for _ in boxes]
        pairs = list(map(terms.pair, space.owners.tolist(), space.codes.tolist()))
        places = {
            f"allowed({box},{pair})": (row, place)
            for box, row in zip(map(str, boxes), rows, strict=True)
            for place, pair in enumerate(pairs)
        }
        for atom in ground.atoms.by_signature("allowed", 3):
            if (found := places.get(str(atom.symbol))) is not None:
                found[0][found[1]] = atom.literal
        return rows

    rows, in_solver = ground.kept(("allowed", *boxes), in_program), init.solver_literal
    return [[in_solver(literal) if literal else -_TRUE for literal in row] for row in rows]


class _Asked(NamedTuple):
    """An external atom, its box, and any classification and code. Its truth matters if it is `read`."""

    literal: int
    read: bool
    box: clingo.Symbol
    key: tuple[int, ...]


def _asked(ground: Ground, terms: Vocabulary) -> list[_Asked]:
    found = []
    for name, arity, public in (("_evaluation", 1, "possible"), ("_escape", 3, "forces")):
        for atom in ground.atoms.by_signature(name, arity):
            box, *about = arguments = atom.symbol.arguments
            reader = ground.atoms[clingo.Function(public, arguments)]
            read = reader is not None and reader.literal in ground.read
            key = terms.setting(*map(from_symbol, about)) if about and read else ()
            found.append(_Asked(atom.literal, read, box, key))
    return found


@dataclass
class _External:
    """`literal` says that the box holds what `sought` looks for. If not, it meets the `conditions`."""

    box: int
    literal: int
    sought: "SearchCache"
    conditions: Sequence["SearchCache"]


@dataclass
class _Bounds:
    """One solver thread's values that each box surely allows, and surely does not."""

    allowed: list[Box]
    barred: list[Box]
    settled: dict[int, tuple[Any, ...]] = field(default_factory=dict)


class Propagator:
    def __init__(self, demand: OnDemand, ground: Ground) -> None:
        self.clock = Clock(math.inf)
        # Whether to raise through clingo, where no caller can correct its report of an exhausted search.
        self.strict = False
        self._demand, self._space, self._ground = demand, demand.space, ground
        self._failure: BaseException | None = None
        self._lock = threading.Lock()
        self._externals: list[_External] = []
        self._literals: list[list[int]] = []
        self._effects: dict[int, list[tuple[bool, int, Box]]] = defaultdict(list)
        self._threads: list[_Bounds] = []

    def finished(self) -> bool:
        """Whether it had the time to answer every question. If not, the end of the search proves nothing."""
        if self._failure is not None and not isinstance(self._failure, OutOfTime):
            raise self._failure
        return self._failure is None

    def init(self, init: clingo.PropagateInit) -> None:
        init.check_mode = clingo.PropagatorCheckMode.Both
        with self._guarded():
            boxes = self._find_externals(init)
            self._watch_values(init, boxes)

    def _find_externals(self, init: clingo.PropagateInit) -> dict[clingo.Symbol, int]:
        boxes, ground = dict[clingo.Symbol, int](), self._ground
        for asked in ground.kept("asked", lambda: _asked(ground, self._demand.terms)):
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
        if self._demand.merged:
            self._find_merged_values(init, boxes)
        else:
            self._find_values(init, boxes)
        self._threads = [_Bounds([0] * len(boxes), [0] * len(boxes)) for _ in range(init.number_of_threads)]
        for literal in self._effects:
            if init.assignment.is_true(literal):
                for bounds in self._threads:
                    self._apply(bounds, [literal], int.__or__)
            elif not init.assignment.is_false(literal):
                init.add_watch(literal)

    def _find_values(self, init: clingo.PropagateInit, boxes: Collection[clingo.Symbol]) -> None:
        self._literals = allowed_literals(init, self._ground, boxes, self._space, self._demand.terms)
        for number, literals in enumerate(self._literals):
            bits: dict[int, Box] = defaultdict(int)
            for place, literal in enumerate(literals):
                bits[literal] |= 1 << place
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

    def _apply(self, bounds: _Bounds, literals: Sequence[int], change: Callable[[Box, Box], Box]) -> None:
        for literal in literals:
            for allows, box, bits in self._effects[literal]:
                side = bounds.allowed if allows else bounds.barred
                side[box] = change(side[box], bits)

    def check(self, control: clingo.PropagateControl) -> None:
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
        if (root := assignment.root_level) > 1 and all(assignment.level(literal) <= 1 for literal in clause):
            # Optimisation by cores would come back for ever from a conflict that no assumption has a part in.
            clause.append(-assignment.decision(root))
        if control.add_clause(clause):
            control.propagate()

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        """clingo would keep no more of an exception than its text."""
        try:
            with self._lock, self.clock.running():
                yield
        except Exception as error:
            self._failure = error

    def _next_clause(self, bounds: _Bounds, assignment: clingo.Assignment) -> list[int] | None:
        values = [(external, assignment.value(external.literal)) for external in self._externals]
        nonempty = {external.box: external.literal for external, value in values if value}
        total = assignment.is_total
        for at, (external, value) in enumerate(values):
            inner, outer = bounds.allowed[external.box], self._space.full & ~bounds.barred[external.box]
            state = inner, outer, value, total, nonempty.get(external.box)
            if bounds.settled.get(at) != state:
                if (clause := self._clause(external, *state)) is not None:
                    return clause
                bounds.settled[at] = state
        return None

    def _clause(
        self,
        external: _External,
        inner: Box,
        outer: Box,
        value: bool | None,
        total: bool,
        nonempty: int | None,
    ) -> list[int] | None:
        """A clause that the assignment breaks or that extends it. A costly proof waits until it is needed.

        `value` is the atom's so far, and `nonempty` a true literal, if any, that puts a point in its box.
        """
        space, literals = self._space, self._literals[external.box]

        def beyond(box: Box) -> list[int]:
            return [literals[place] for place in space.places(space.full & ~box).tolist()]

        if not value and space.inhabited(inner):
            if (point := external.sought.point_in(inner, prove=total)) is not None:
                places = map(sum, zip(space.starts, point, strict=True))
                return [external.literal, *(-literals[place] for place in places)]
        elif value is False and nonempty is not None:
            for condition in external.conditions:
                if (empty := condition.empty_around(outer, prove=False)) is not None:
                    return [external.literal, -nonempty, *beyond(empty)]
        if (
            value is not False
            and (empty := external.sought.empty_around(outer, prove=bool(value))) is not None
        ):
            return [-external.literal, *beyond(empty)]
        return None


class _SteeringPropagator(Propagator):
    """The heuristic may rule changes out in any order. First go those that a known counterexample lacks.

    What is left is then a small box, and so are all the boxes that must be proved empty. A counterexample
    that makes all the changes of an earlier answer leads nowhere, so one of those is ruled out first.
    """

    def __init__(self, demand: OnDemand, ground: Ground) -> None:
        super().__init__(demand, ground)
        self._answers: list[frozenset[int]] = []
        self._order = functools.lru_cache(maxsize=256)(self._make_order)

    def _next_clause(self, bounds: _Bounds, assignment: clingo.Assignment) -> list[int] | None:
        clause = super()._next_clause(bounds, assignment)
        if clause is None and assignment.is_total:
            self._answers.append(frozenset(o for o, x in self._changes.items() if assignment.is_true(x)))
        return clause

    def _make_order(self, point: Codes, answers: int) -> list[int]:
        """The changes to rule out, for this counterexample and after so many answers."""
        changed = {o for o, code in enumerate(cast(Codes, self._demand.anchor)) if point[o] != code}
        repeated = next(filter(changed.issuperset, reversed(self._answers[:answers])), ())
        return [*sorted(repeated), *(o for o in self._changes if o not in changed)]

    def _watch_values(self, init: clingo.PropagateInit, boxes: dict[clingo.Symbol, int]) -> None:
        super()._watch_values(init, boxes)
        atoms = self._ground.atoms.by_signature(cast(str, self._demand.steered), 1)
        literals = {from_symbol(atom.symbol.arguments[0]): atom.literal for atom in atoms if atom.literal}
        self._changes = {self._demand.terms.variable(o): init.solver_literal(x) for o, x in literals.items()}

    def decide(self, thread_id: int, assignment: clingo.Assignment, fallback: int) -> int:
        external = next(
            (external for external in self._externals if assignment.is_true(external.literal)), None
        )
        if external is None or self._failure is not None:
            return fallback
        space, changes = self._space, self._changes
        outer = space.full & ~self._threads[thread_id].barred[external.box]
        if (point := external.sought.known_in(outer)) is None:
            return fallback
        for o in self._order(point, len(self._answers)):
            if (outer & space.fields[o]).bit_count() > 1 and assignment.is_free(changes[o]):
                return -changes[o]
        if any(map(assignment.is_free, changes.values())):
            return fallback
        values = (self._literals[external.box][space.starts[o] + code] for o, code in enumerate(point))
        return next(filter(assignment.is_free, values), fallback)


class SearchCache:
    """Remembers what a search has found, and makes each finding give as strong a clause as it can."""

    def __init__(self, search: Search, space: Space, anchor: Codes | None) -> None:
        self._search, self._space = search, space
        self._anchor = None if anchor is None else np.array(anchor, int)
        self._prefers_anchor = self._anchor is not None and search.prefer(self._anchor)
        self._points: deque[tuple[Box, Codes]] = deque(maxlen=_RECENT)
        self._empties: deque[Box] = deque(maxlen=_RECENT)
        self._guessed: Box | None = None
        self._grown: Box | None = None
        self.costly = search.costly

    def cheapest(self, prices: Array) -> list[Box]:
        """The few points found so far whose values cost least, at these prices by place."""
        costs = {box: prices[self._space.places(box)].sum() for box, _ in self._points}
        return sorted((box for box in costs if costs[box] < math.inf), key=costs.__getitem__)[:3]

    def remember(self, point: Codes) -> None:
        self._points.appendleft((self._space.box_of(point), point))

    def known_in(self, box: Box) -> Codes | None:
        outside = ~box
        return next((point for bits, point in self._points if not bits & outside), None)

    def point_in(self, box: Box, *, prove: bool, for_clause: bool = True) -> Codes | None:
        """Find a point. With `prove`, None is a proof that there is none.

        A point `for_clause` is moved as near to the anchor as it can be.
        """
        if self._known_around(box) is not None:
            return None
        if (point := self.known_in(box)) is not None:
            return point
        tick()
        quick = self._search.quick(box)
        if not quick and box != self._guessed:
            point, self._guessed = self._search.guess(box), box
        if point is None and (quick or prove) and (point := self._search.find(box)) is None:
            self._empties.appendleft(box)
        if point is not None and (for_clause or not self._prefers_anchor):
            point = self._nearer_anchor(point, box)
        if point is not None:
            self.remember(point)
        return point

    def empty_around(self, box: Box, *, prove: bool) -> Box | None:
        """A box around this one that is proved to hold no point. Without `prove`, None says nothing."""
        for values in self._space.fields:
            if not box & values:
                return self._space.full & ~values
        if (known := self._known_around(box)) is not None:
            return known
        if self.point_in(box, prove=prove) is not None or self._known_around(box) is None:
            return None
        self._empties[0] = self._widened(box)
        return self._empties[0]

    def grown(self, point: Codes, first: Sequence[int]) -> Box:
        """As large an empty box around this point, which is not sought, as can be proved in the time left.

        Those observations are freed `first`, and then those that bring it least near to what is sought.
        """
        space = self._space
        if self._grown is not None:
            return self._grown
        self._grown = space.box_of(point)
        with contextlib.suppress(OutOfTime):
            if (importance := self._search.importance()) is not None:
                nearness = importance - importance.max() - 1
            else:
                margins = self._search.margins(
                    around := space.changes(np.array(point), np.arange(space.length))
                )
                for place in {space.owners[at]: at for at in np.flatnonzero(margins >= 0)}.values():
                    self.remember(tuple(around[place].tolist()))
                nearness = np.maximum.reduceat(margins, space.starts)
            nearness[list(first)] = -np.inf
            order = np.argsort(nearness, kind="stable")[: np.count_nonzero(nearness < 0)].tolist()
            done, step = 0, 1
            while done < len(order):
                wider = self._grown | sum(space.fields[o] for o in order[done : done + step])
                if self._proved_empty(wider):
                    self._grown, done, step = wider, done + step, min(2 * step, (len(order) - done) // 4 + 1)
                else:
                    done, step = done + (step == 1), max(step // 2, 1)
        return self._grown

    def _proved_empty(self, box: Box) -> bool:
        with contextlib.suppress(TooDense):
            return self.point_in(box, prove=True, for_clause=False) is None
        return False

    def _widened(self, box: Box) -> Box:
        """Free one observation after another. After each failure, near misses foretell most of the rest."""
        needed, checked = set[int](), None
        for o, values in enumerate(self._space.fields):
            wider = box | values
            if wider == box or o in needed or self.known_in(wider) is not None:
                continue
            if self._search.quick(wider):
                tick()
                if self._search.find(wider) is None:
                    box = wider
                elif checked != box:
                    needed, checked = needed | self._one_change_away(box), box
        return box

    def _one_change_away(self, box: Box) -> set[int]:
        """Some observations for which one more value would let a point into this empty box."""
        space, found = self._space, set()
        places = space.places(space.full & ~box)
        for point in self._search.near_misses(box):
            sought = self._search.margins(space.changes(point, places)) >= 0
            found.update(space.owners[places[sought]].tolist())
        return found

    def _known_around(self, box: Box) -> Box | None:
        return next((empty for empty in self._empties if box & empty == box), None)

    def _nearer_anchor(self, point: Codes, box: Box) -> Codes:
        """Give as many observations as can be the anchor's values, those that matter least first."""
        if self._anchor is None:
            return point
        space, moved = self._space, np.array(point, int)
        anchored = self._anchor + space.starts
        places = anchored[(moved != self._anchor) & space.flags(box)[anchored]] if len(anchored) else anchored
        while len(places):
            margins = self._search.margins(space.changes(moved, places))
            places = places[np.argsort(-margins, kind="stable")[: np.count_nonzero(margins >= 0)]]
            if len(places):
                points, last = space.accumulated(moved, places), 0
                if len(places) > 1:
                    last = int(np.flatnonzero(self._search.margins(points) >= 0).max(initial=0))
                moved, places = points[last], places[last + 1 :]
        return tuple(moved.tolist())
