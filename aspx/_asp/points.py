"""The propagator for a program with points: it answers likelier/4, and reasons about two points at once.

A *question* asks for a pair of points of some sort, such as one in which a probability falls. It is open
while its literals are true. If the classifier shows that the values still allowed hold no such pair, that
becomes a clause. If it finds one, the solver is led to those values. See likelier.lp and `aspx._pairs`.

That is quick where a bound or a climb succeeds, but the solver learns little from it. So a classifier may
also have rules that narrow the solver's choice. If the search stalls, it starts again with those, and the
propagator only checks each assignment that is total.
"""

import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, cast

import clingo

from aspx._asp.facts import from_symbol, lines
from aspx._asp.grounding import Ground
from aspx._asp.propagator import TRUE, Assigned, OnDemand, Propagator, box_at
from aspx._boxes import Box
from aspx._clock import seconds_left
from aspx._pairs import Pair, PairOracle, Pairs, PairSearch
from aspx._tuning import TUNING

# Before it turns to a narrowing, a search gets the steps that two points take to ground, or at least these.
_LEAST_PATIENCE = 3_000
# Grounding cannot be interrupted. So it may take only so many steps for each second left.
_GROUNDING_A_SECOND = 3_000


class Narrowing(NamedTuple):
    """Some `rules`, with their facts, that rule out decisions and comparisons. See points/trees.lp.

    To ground them takes about so many `steps` of work for each point, and as many for each two that meet.
    """

    rules: Callable[[], str]
    steps: float


@dataclass(frozen=True, kw_only=True)
class PointsOnDemand(OnDemand):
    """What a propagator needs in order to answer about `pairs` of points, as well as about boxes.

    Any `narrowing` is ground once a search `has_stalled`, if there is time.
    """

    pairs: PairOracle
    narrowing: Narrowing | None = None
    has_stalled: bool = False

    def fallback(self) -> tuple[float, OnDemand] | None:
        if self.narrowing is None or self.has_stalled or not _can_ground(3 * self.narrowing.steps):
            return None
        patience = 0 if TUNING.narrows_at_once else max(3 * self.narrowing.steps, _LEAST_PATIENCE)
        return patience, replace(self, has_stalled=True)

    def attach(self, control: clingo.Control, ground: Ground) -> Propagator:
        propagator: Propagator
        if self.has_stalled and self._narrow(ground):
            propagator = _Checker(self, ground)
        else:
            # Minimal sets come of the order in which a #heuristic decides, so nothing may change that.
            heuristic = cast(Any, control.configuration.solver).heuristic
            leads = not heuristic.lower().startswith("domain")
            propagator = (_Leader if leads else _PointPropagator)(self, ground)
        control.register_propagator(cast(clingo.Propagator, propagator))
        return propagator

    def _narrow(self, ground: Ground) -> bool:
        """Add the narrowing to a ground program, and say whether there was time for its points."""
        points = [atom.symbol.arguments[0] for atom in ground.atoms.by_signature("point", 1)]
        comparisons = [atom.symbol.arguments for atom in ground.atoms.by_signature("_likelier", 4)]
        meetings = [atom.symbol.arguments for atom in ground.atoms.by_signature("alike", 3)]
        unread = []
        for arguments in comparisons:
            first, second, _, value = arguments
            if ground.reads("likelier", arguments):
                meetings.append(arguments)
            else:
                unread.append(f"_unread({first},{second},{value})")
        decisions = ground.atoms.by_signature("decides", 3)
        decided = {atom.symbol.arguments[0] for atom in decisions if atom.literal in ground.read}
        unread += (f"_unread({point})" for point in points if point not in decided)

        copies = len(points) + len({frozenset([arguments[0], arguments[1]]) for arguments in meetings})
        if self.narrowing is None or not _can_ground(copies * self.narrowing.steps):
            return False
        ground.add(self.narrowing.rules() + lines(unread))
        return True


def _can_ground(steps: float) -> bool:
    return steps <= min(TUNING.most_narrowing_steps, _GROUNDING_A_SECOND * seconds_left())


@dataclass
class _Question:
    """While all the `literals` are true, the points of the two boxes must be a pair that `search` accepts.

    `alike` has, for some observations, the literal that makes the two points agree on it.
    """

    literals: list[int]
    search: PairSearch
    first: int
    second: int
    alike: dict[int, int]
    witness: Pair | None = None
    # The latest pairs that nothing was learnt of, and what the bound said of some wider ones.
    unsettled: Pairs | None = None
    ruled_out: dict[Pairs, bool] = field(default_factory=dict)
    # The wider pairs within which a guess has failed.
    guessed: set[Pairs] = field(default_factory=set)
    # By what is alike, how often a guess has been called for since the latest answer set.
    calls: Counter[frozenset[int]] = field(default_factory=Counter)


class _PointPropagator(Propagator):
    """A propagator that also asks a backend about pairs of points."""

    def __init__(self, demand: PointsOnDemand, ground: Ground) -> None:
        super().__init__(demand, ground)
        self._pairs = demand.pairs
        self._questions: list[_Question] = []
        # The number of each point's box, and the values that it allows before the search begins.
        self._boxes: dict[clingo.Symbol, int] = {}
        self._widest: dict[int, Box] = {}
        # For each point's box, the literal of its point/1.
        self._exists: dict[int, int] = {}
        self._alike: dict[frozenset[int], dict[int, int]] = defaultdict(dict)

    def _watch_values(self, init: clingo.PropagateInit, boxes: dict[clingo.Symbol, int]) -> None:
        """Watch the values of every point as well, and list the questions about them."""
        for atom in self._ground.atoms.by_signature("point", 1):
            (point,) = atom.symbol.arguments
            box = boxes.setdefault(box_at(point), len(boxes))
            self._boxes[point] = box
            self._exists[box] = _frozen(init, atom.literal)
        super()._watch_values(init, boxes)
        self._widest = {box: self._outer(self._threads[0], box) for box in self._boxes.values()}
        self._find_alike(init)
        self._ask_about_probabilities(init)
        self._ask_about_decisions(self._decision_literals(init))

    def _find_alike(self, init: clingo.PropagateInit) -> None:
        terms = self._demand.terms
        observations = set(terms.names[: len(self._space.sizes)])
        for atom in self._ground.atoms.by_signature("alike", 3):
            first, second, name = atom.symbol.arguments
            if first in self._boxes and second in self._boxes and str(name) in observations:
                between = frozenset([self._boxes[first], self._boxes[second]])
                self._alike[between][terms.variable(from_symbol(name))] = _frozen(init, atom.literal)

    def _ask_about_probabilities(self, init: clingo.PropagateInit) -> None:
        """Ask a question of each likelier/4 that is read, and another of its negation."""
        for atom in self._ground.atoms.by_signature("_likelier", 4):
            literal = _frozen(init, atom.literal)
            if not self._ground.reads("likelier", atom.symbol.arguments):
                init.add_clause([-literal])
                continue
            first, second, name, value = atom.symbol.arguments
            c, code = self._demand.terms.setting(from_symbol(name), from_symbol(value))
            boxes = self._boxes[first], self._boxes[second]
            self._ask([literal], self._pairs.falls(c, code), *boxes)
            self._ask([-literal], self._pairs.holds_up(c, code), *boxes)

    def _decision_literals(self, init: clingo.PropagateInit) -> dict[tuple[int, int], list[int]]:
        """For each point's box and each classification that is read there, list the literal of each value.

        The solver is told that a point has just one, which it would otherwise learn point by point.
        """
        terms = self._demand.terms
        found = {}
        for point, box in self._boxes.items():
            for c in range(len(self._space.sizes), len(terms.names)):
                atoms = [f"decides({point},{terms.names[c]},{value})" for value in terms.values[c]]
                in_program = list(map(self._ground.literal, atoms))
                if self._ground.read.isdisjoint(in_program):
                    continue
                literals = [_frozen(init, literal) for literal in in_program]
                init.add_clause([-self._exists[box], *literals])
                for one, other in itertools.combinations(literals, 2):
                    init.add_clause([-one, -other])
                found[box, c] = literals
        return found

    def _ask_about_decisions(self, literals: dict[tuple[int, int], list[int]]) -> None:
        """Ask where two points that are alike differ, and where a point's two classifications do."""
        values = self._demand.terms.values
        for (first, c), (second, d) in itertools.permutations(literals, 2):
            if first == second:
                related = sum(box == first for box, _ in literals) == 2
            elif len(values[c]) == 2 and first > second:
                related = False  # the question about the other value, asked the other way round, is the same
            else:
                related = c == d and bool(self._alike[frozenset([first, second])])
            if not related:
                continue
            for code, value in enumerate(values[c]):
                if value in values[d]:
                    same = values[d].index(value)
                    differ = [literals[first, c][code], -literals[second, d][same]]
                    self._ask(differ, self._pairs.leaves((c, code), (d, same)), first, second)

    def _ask(self, literals: list[int], search: PairSearch, first: int, second: int) -> None:
        if first == second:
            alike = dict.fromkeys(range(len(self._space.sizes)), TRUE)
        else:
            alike = self._alike[frozenset([first, second])]
        literals = [*literals, self._exists[first], self._exists[second]]
        self._questions.append(_Question(literals, search, first, second, alike))

    def _next_clause(self, assigned: Assigned, assignment: clingo.Assignment) -> list[int] | None:
        for question in self._open(assignment):
            pairs = self._pairs_left(question, assigned, assignment)
            none_among = None if pairs is None else self._settle(question, pairs)
            if none_among is not None:
                return self._pair_clause(question, none_among)
        clause = super()._next_clause(assigned, assignment)
        if clause is None and assignment.is_total:
            for question in self._questions:
                question.calls.clear()
        return clause

    def _open(self, assignment: clingo.Assignment) -> Iterator[_Question]:
        return (question for question in self._questions if all(map(assignment.is_true, question.literals)))

    def _outer(self, assigned: Assigned, box: int) -> Box:
        return self._space.full & ~assigned.barred[box]

    def _pairs_left(
        self, question: _Question, assigned: Assigned, assignment: clingo.Assignment
    ) -> Pairs | None:
        """Give the pairs that the solver may still choose, if there are any."""
        first = self._outer(assigned, question.first)
        second = self._outer(assigned, question.second)
        if not (self._space.inhabited(first) and self._space.inhabited(second)):
            return None
        alike = frozenset(o for o, literal in question.alike.items() if assignment.is_true(literal))
        return Pairs(first, second, alike)

    def _settle(self, question: _Question, pairs: Pairs) -> Pairs | None:
        """Find some pairs around these that hold no witness. Failing that, look for a witness among these."""
        search = question.search
        has_witness = question.witness is not None and pairs.holds(question.witness, self._space)
        if has_witness or pairs == question.unsettled:
            return None

        wider = self._with_shared_values_free(question, pairs)
        if wider not in question.ruled_out:
            question.ruled_out[wider] = search.ruled_out(wider)
        if question.ruled_out[wider]:
            return wider
        if pairs != wider and search.ruled_out(pairs):
            return pairs

        settled = search.settle(pairs, self._pairs.few)
        if settled is not None:
            question.witness = settled.witness
            return pairs if question.witness is None else None
        if wider not in question.guessed:
            self._guess(question, pairs, wider)
        question.unsettled = pairs
        return None

    def _guess(self, question: _Question, pairs: Pairs, wider: Pairs) -> None:
        """Look briefly for a witness, if the solver could be led to one."""

    def _with_shared_values_free(self, question: _Question, pairs: Pairs) -> Pairs:
        """Undo the solver's choices of the values that the two points share. That gives a stronger clause."""
        shared = sum(self._space.fields[o] for o in pairs.alike)
        free = shared & self._widest[question.first] & self._widest[question.second]
        return Pairs(pairs.first | free, pairs.second | free, pairs.alike)

    def _pair_clause(self, question: _Question, pairs: Pairs) -> list[int]:
        """Say that the question is not open while the two points are among these pairs."""
        premises = [*question.literals, *(question.alike[o] for o in pairs.alike)]
        first_beyond = self._reaching_beyond(question.first, pairs.first)
        second_beyond = self._reaching_beyond(question.second, pairs.second)
        return [*(-literal for literal in premises), *first_beyond, *second_beyond]


class _Leader(_PointPropagator):
    """A propagator that also climbs to pairs of points, and leads the solver to what it has found."""

    def _guess(self, question: _Question, pairs: Pairs, wider: Pairs) -> None:
        """Climb to a witness. The program may refuse them all, so until it takes one, climb ever less."""
        question.calls[pairs.alike] += 1
        calls = question.calls[pairs.alike]
        is_power_of_two = calls.bit_count() == 1
        if is_power_of_two:
            question.witness = question.search.guess(pairs, seed=calls + len(question.guessed))
            if question.witness is None:
                question.guessed.add(wider)

    def decide(self, thread_id: int, assignment: clingo.Assignment, fallback: int) -> int:
        """Choose the solver's next literal, where there is reason to."""
        if self._failure is not None:
            return fallback
        wanted = self._wanted(self._threads[thread_id], assignment)
        return next(filter(assignment.is_free, wanted), fallback)

    def _wanted(self, assigned: Assigned, assignment: clingo.Assignment) -> Iterator[int]:
        """Yield literals in the order in which to make them true.

        First it is settled what is alike and which questions are open, as few as may be. Then come the values
        of each witness. Without one, the first point's own values come next, which is what a bound needs.
        """
        for literals in self._alike.values():
            yield from literals.values()
        for question in self._questions:
            yield from (-literal for literal in question.literals)
        for question in self._open(assignment):
            pairs = self._pairs_left(question, assigned, assignment)
            if pairs is None:
                continue
            if question.witness is not None and pairs.holds(question.witness, self._space):
                yield from self._allowing(question.first, question.witness[0])
                yield from self._allowing(question.second, question.witness[1])
            else:
                first_values = self._allowing(question.first, tuple(self._space.first(pairs.first).tolist()))
                yield from (literal for o, literal in enumerate(first_values) if o not in pairs.alike)
                return
        for external in self._externals:
            if external.box in self._widest and external.conditions and assignment.is_true(external.literal):
                point = external.sought.known_in(self._outer(assigned, external.box))
                yield from () if point is None else self._allowing(external.box, point)


class _Checker(_PointPropagator):
    """A propagator that leaves the search to the solver, and looks only at assignments that are total."""

    def init(self, init: clingo.PropagateInit) -> None:
        super().init(init)
        init.check_mode = clingo.PropagatorCheckMode.Total
        for literal in self._effects:
            init.remove_watch(literal)

    def _next_clause(self, assigned: Assigned, assignment: clingo.Assignment) -> list[int] | None:
        now = Assigned([0] * len(assigned.allowed), [0] * len(assigned.barred))
        self._apply(now, list(filter(assignment.is_true, self._effects)), int.__or__)
        return super()._next_clause(now, assignment)


def _frozen(init: clingo.PropagateInit, literal: int) -> int:
    """Give the solver's literal for a program's, and keep it from being simplified away. 0 is never true."""
    if not literal:
        return -TRUE
    in_solver = init.solver_literal(literal)
    init.freeze_literal(in_solver)
    return in_solver
