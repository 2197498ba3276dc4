"""Draws programs about points and about avoids/3, each with its answers by brute force.

An answer is a set of atoms, and an atom a tuple of its predicate and its arguments.
"""

import itertools
import json
from typing import NamedTuple

import clingo
import oracle
import pandas as pd

import aspx

# The programs keep to a box of at most so many inputs.
MOST_INPUTS = 9


class Drawn(NamedTuple):
    program: str
    answers: set


class Scene:
    """Part of a world. `rules` keep every point to its `box`, whose rows are `sigma`."""

    def __init__(self, world, rng):
        self.world, self.rng = world, rng
        self.box = {o: list(world.domains[o]) for o in world.observations}
        kept = rng.choice(world.sigma)
        self.rules = ""
        while len(oracle.assignments(self.box)) > MOST_INPUTS:
            o, value = rng.choice([(o, v) for o in self.box for v in self.box[o] if v != kept[o]])
            self.box[o].remove(value)
            self.rules += f":- value(_,{term(o)},{term(value)}).\n"
        self.sigma = oracle.meeting(world.sigma, self.box)

    def alike(self, first, second):
        """Draw the observations that two points share, and write those as facts."""
        observations = self.world.observations
        shared = self.rng.sample(observations, max(len(observations) - self.rng.choice([1, 1, 2]), 0))
        return shared, "".join(f"alike({first},{second},{term(o)}).\n" for o in shared)

    def condition(self, first, second):
        """Draw constraints on two points, and the same as a test of two rows."""
        world, rng = self.world, self.rng
        name = rng.choice(world.probable or world.classifications)
        value = rng.choice(world.domains[name])
        c, v = term(name), term(value)
        options = [
            (f":- decides({first},{c},V), decides({second},{c},V).", lambda r, s: r[name] != s[name]),
            (
                f":- not decides({first},{c},{v}). :- decides({second},{c},{v}).",
                lambda r, s: r[name] == value != s[name],
            ),
        ]
        if world.probable:
            options += [
                (
                    f":- not likelier({first},{second},{c},{v}).",
                    lambda r, s: world.likelier(r, s, name, value),
                ),
                (
                    f":- likelier({first},{second},{c},{v}). {options[0][0]}",
                    lambda r, s: not world.likelier(r, s, name, value) and r[name] != s[name],
                ),
                (
                    f":- not likelier({second},{first},{c},{v}). :- likelier({first},{second},{c},{v}).",
                    lambda r, s: world.likelier(s, r, name, value),
                ),
            ]
        return rng.choice(options)

    def values(self, point, row):
        return {("value", point, o, row[o]) for o in self.world.observations}

    def decisions(self, point, row):
        return {("decides", point, c, row[c]) for c in self.world.classifications}

    def comparisons(self, points):
        """The likelier/4 atoms among some named rows, and a #show of those that the world can know."""
        world = self.world
        return {
            ("likelier", p, q, c, v)
            for p, q in itertools.permutations(points, 2)
            for c in world.probable
            for v in world.domains[c]
            if world.likelier(points[p], points[q], c, v)
        }

    @property
    def show_all(self):
        shows = [f"#show likelier(P,Q,{term(c)},V) : likelier(P,Q,{term(c)},V)." for c in self.world.probable]
        return " ".join(["#show value/3. #show decides/3.", *shows])

    def everything(self, points):
        """What `show_all` shows of some named rows."""
        atoms = self.comparisons(points)
        for point, row in points.items():
            atoms |= self.values(point, row) | self.decisions(point, row)
        return frozenset(atoms)


def term(label):
    return json.dumps(label)


def one_point(scene):
    answers = {scene.everything({"p": row}) for row in scene.sigma}
    return Drawn(f"point(p). {scene.rules} {scene.show_all}", answers)


def two_points(scene):
    shared, alike = scene.alike("p", "q")
    answers = {scene.everything({"p": r, "q": s}) for r, s in oracle.pairs_alike(scene.sigma, shared)}
    return Drawn(f"point(p;q). {alike} {scene.rules} {scene.show_all}", answers)


def points_that_may_not_exist(scene):
    shared, alike = scene.alike("p", "q")
    chosen = [{}, *({point: row} for point in "pq" for row in scene.sigma)]
    chosen += [{"p": r, "q": s} for r, s in oracle.pairs_alike(scene.sigma, shared)]
    program = f"{{ point(p;q) }}. {alike} {scene.rules} {scene.show_all}"
    return Drawn(program, set(map(scene.everything, chosen)))


def alike_as_a_choice(scene):
    constraints, passes = scene.condition("p", "q")
    observations = scene.world.observations
    agreements = {
        frozenset(o for o in observations if r[o] == s[o])
        for r, s in itertools.product(scene.sigma, repeat=2)
        if passes(r, s)
    }
    answers = {
        frozenset(("alike", "p", "q", o) for o in shared)
        for agreement in agreements
        for shared in oracle.subsets(agreement)
    }
    program = f"point(p;q). {{ alike(p,q,O) }} :- observation(O). {constraints} {scene.rules} #show alike/3."
    return Drawn(program, answers)


def three_points(scene):
    (before, alike_before), (after, alike_after) = scene.alike("p", "q"), scene.alike("r", "q")
    (first, passes_first), (second, passes_second) = scene.condition("p", "q"), scene.condition("q", "r")
    reached = [q for p, q in oracle.pairs_alike(scene.sigma, before) if passes_first(p, q)]
    middles = [q for q, r in oracle.pairs_alike(scene.sigma, after) if q in reached and passes_second(q, r)]
    program = f"point(p;q;r). {alike_before} {alike_after} {first} {second} {scene.rules}"
    program += "#show. #show value(q,O,V) : value(q,O,V)."
    return Drawn(program, {frozenset(scene.values("q", row)) for row in middles})


def boxes_that_avoid(scene):
    """One box is fixed, and in the other two observations may have any set of their values."""
    world, rng = scene.world, scene.rng
    free = rng.sample(world.observations, min(2, len(world.observations)))
    fixed = {o: rng.sample(values, rng.randint(1, len(values))) for o, values in scene.box.items()}
    program = "box(fixed;free). #show. #show avoids/3. #show allowed(free,O,V) : allowed(free,O,V).\n"
    program += "".join(f"allowed(fixed,{term(o)},{term(v)})." for o in fixed for v in fixed[o])
    options = {}
    for o, values in scene.box.items():
        atoms = [f"allowed(free,{term(o)},{term(v)})" for v in values]
        program += f"1 {{ {'; '.join(atoms)} }}." if o in free else ". ".join(atoms) + "."
        options[o] = [list(subset) for subset in oracle.subsets(values) if subset] if o in free else [values]

    def atoms_of(name, box):
        pairs = ((c, oracle.avoided(world.sigma, box, c, world.domains[c])) for c in world.classifications)
        return {("avoids", name, c, value) for c, values in pairs for value in values}

    answers = set()
    for box in oracle.assignments(options):
        allowed = {("allowed", "free", o, value) for o in box for value in box[o]}
        answers.add(frozenset(allowed | atoms_of("free", box) | atoms_of("fixed", fixed)))
    return Drawn(program, answers)


PROGRAMS = (
    one_point,
    two_points,
    points_that_may_not_exist,
    alike_as_a_choice,
    three_points,
    boxes_that_avoid,
)


def atoms_in(answers):
    """Turn the result of a query into a set of answers."""
    assert answers.complete
    return {
        frozenset((name, *arguments) for name in answer for arguments in answer[name]) for answer in answers
    }


def atom_of(symbol):
    def plain(term):
        if term.type == clingo.SymbolType.Function:
            return term.name
        return term.number if term.type == clingo.SymbolType.Number else term.string

    return symbol.name, *map(plain, symbol.arguments)


def in_stock_clingo(facts, program):
    """Find the answers with no aspx code. The facts and the encodings must draw no warning."""
    messages = []
    control = clingo.Control(["0", "--project"], logger=lambda code, message: messages.append(message))
    control.add(facts + program)
    for name in ("points", "likelier", "avoids"):
        if name in program or name == "points":
            control.load(str(aspx.encodings_path() / f"{name}.lp"))
    control.ground([("base", [])])
    assert messages == [], messages
    with control.solve(yield_=True) as models:
        return {frozenset(map(atom_of, model.symbols(shown=True))) for model in models}


def check_programs(why, world, rng, programs=PROGRAMS):
    for draw in programs:
        program, answers = draw(Scene(world, rng))
        assert atoms_in(why.query(program, limit=None)) == answers, program


def check_in_stock_clingo(world, rng, programs=PROGRAMS):
    facts = aspx.Explainer(world.clf, world.target).facts(points=True)
    for draw in programs:
        program, answers = draw(Scene(world, rng))
        assert in_stock_clingo(facts, program) == answers, program


def check_with_an_instance(why, world, rng):
    """The observations in which some point differs from the instance, under each way to select answers."""
    scene = Scene(world, rng)
    constraints, passes = scene.condition("here", "there")
    program = f"""
        point(here;there). {constraints} {scene.rules}
        :- observation(O), current(O,V), not value(here,O,V).
        {{ changed(O) }} :- observation(O).
        alike(here,there,O) :- observation(O), not changed(O).
        :- changed(O), current(O,V), value(there,O,V).
        #show changed/1.
    """

    def changes(e):
        sets = oracle.difference_sets(scene.sigma, world.observations, e, lambda row: passes(e, row))
        return {frozenset(("changed", o) for o in changed) for changed in sets}

    rows = rng.choices(scene.sigma, k=3)
    x = {o: rows[0][o] for o in world.observations}
    every = changes(rows[0])
    cheapest = why.query([program, "#minimize{ 1,O : changed(O) }."], x, limit=None)
    assert atoms_in(cheapest) == oracle.smallest(every), program
    for mode, join in (("brave", frozenset.union), ("cautious", frozenset.intersection)):
        expected = {join(*every)} if every else set()
        assert atoms_in(why.query(program, x, consequences=mode)) == expected, program

    definition = aspx.Definition(program, minimal="changed", name="mine")
    found = why.explain_all(pd.DataFrame(rows)[world.observations], [definition], limit=None)["mine"]
    assert list(map(atoms_in, found)) == [oracle.minimal(changes(e)) for e in rows], program
