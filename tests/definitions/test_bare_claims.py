"""The encodings of points and claims, on facts that are written here, against brute force."""

import itertools
import math
import random
from collections import Counter

import oracle
import pytest
from test_bare_encodings import Table, answer_sets
from test_encodings import ground

seeds = pytest.mark.parametrize("seed", range(3))


class Ranked(Table):
    """Each row also has a rank for each value of each classification. A gap of one rank is a tie."""

    def __init__(self, seed):
        super().__init__(seed)
        self.random = rng = random.Random(seed)
        for number, row in enumerate(self.rows):
            for c, v in itertools.product("yz", "01"):
                row[c, v] = rank = number if number < 4 else rng.randrange(4)
                self.facts += f"_rank({number},{c},{v},{rank},{rank - 2})."
        outside = rng.choice("abc"), rng.choice("01")
        self.facts += "outside({},{}).".format(*outside)
        self.sigma = [row for row in self.rows if row[outside[0]] != outside[1]]


def likelier(row, other, value):
    return row["y", value] - other["y", value] > 1


def as_atoms(points, rows):
    return frozenset((point, o, row[o]) for point, row in zip(points, rows, strict=True) for o in "abc")


def check_violations(facts, claim, points, violations):
    found = [frozenset(answer["value/3"]) for answer in answer_sets(facts, f"claims/{claim}.lp")]
    assert Counter(found) == Counter(as_atoms(points, violation) for violation in violations)


@seeds
def test_the_answers_of_monotone_are_its_violations(seed):
    table = Ranked(seed)
    order = table.random.sample(["0", "1", "missing"], 2 + seed % 2)
    facts = table.facts + "raised(b). toward(1)." + "".join(f"rank({v},{n})." for n, v in enumerate(order))
    tests = {
        "decision": lambda r, s: r["y"] == "1" != s["y"],
        "probability": lambda r, s: likelier(r, s, "1"),
    }
    for on, loses in tests.items():
        violations = oracle.monotone_violations(table.sigma, "abc", "b", order, loses)
        check_violations(f"{facts} on({on}).", "monotone", ["earlier", "later"], violations)


@seeds
def test_the_answers_of_irrelevant_are_its_violations(seed):
    table = Ranked(seed)
    tests = {
        "decision": lambda r, s: r["y"] != s["y"],
        "probability": lambda r, s: likelier(r, s, "0") or likelier(r, s, "1"),
    }
    for on, differ in tests.items():
        violations = oracle.irrelevance_violations(table.sigma, "abc", "ac", differ)
        check_violations(f"{table.facts} changed(a;c). on({on}).", "irrelevant", ["one", "other"], violations)


@seeds
def test_the_answers_of_implies_are_its_violations(seed):
    table = Ranked(seed)
    violations = oracle.implication_violations(table.sigma, "y", ["1"])
    check_violations(table.facts + "then(1).", "implies", ["input"], violations)


@seeds
def test_the_answers_of_equivalent_are_its_violations(seed):
    """The two classifications have opposite names for their classes."""
    table = Ranked(seed)
    theirs = [row | {"y": "10"[int(row["z"])]} for row in table.rows]
    violations = oracle.equivalence_violations(table.sigma, theirs, "abc", "y")
    check_violations(table.facts + "same(y,0,z,1). same(y,1,z,0).", "equivalent", ["input"], violations)


@seeds
def test_points_are_rows_and_alike_binds_both_ways(seed):
    table = Table(seed)
    instance = table.instance + "point(e). :- value(e,O,V), not current(O,V)."
    found = answer_sets(table.facts + instance + "{ point(p;q) }. alike(p,q,a). alike(q,p,b).", "points.lp")
    chosen = [{}, *({point: row} for point in "pq" for row in table.rows)]
    chosen += [{"p": r, "q": s} for r, s in oracle.pairs_alike(table.rows, "ab")]
    chosen = [rows | {"e": table.e} for rows in chosen]
    expected = [
        (as_atoms(rows, rows.values()), frozenset((p, c, rows[p][c]) for p in rows for c in "yz"))
        for rows in chosen
    ]
    atoms = [tuple(frozenset(answer.get(name, ())) for name in ("value/3", "decides/3")) for answer in found]
    assert Counter(atoms) == Counter(expected)


@seeds
def test_one_of_the_points_is_one_of_the_rows(seed):
    table = Table(seed)
    data = random.Random(seed).sample(table.rows, 3)
    cells = "".join(f"_cell({number},{o},{row[o]})." for number, row in enumerate(data) for o in "abc")
    facts = table.facts + cells + "point(p). { point(q) }. alike(p,q,(a;b))."
    found = answer_sets(facts, "points.lp", "support/one_of_the_rows.lp")
    chosen = [{"p": row} for row in table.rows]
    chosen += [{"p": r, "q": s} for r, s in oracle.pairs_alike(table.rows, "ab")]
    expected = {
        (str(data.index(row)), as_atoms(rows, rows.values()))
        for rows in chosen
        for row in rows.values()
        if row in data
    }
    assert {
        (row, frozenset(answer["value/3"])) for answer in found for (row,) in answer["_row/1"]
    } == expected


def small_weights(seed, classes):
    """Facts for two observations, and each possible input with its classes' scores."""
    rng = random.Random(seed)
    cells = [(v, o, u) for v in range(classes) for o, size in (("a", 5), ("b", 2)) for u in range(size)]
    weights = {cell: rng.randrange(-4, 1) for cell in cells if rng.random() < 0.85}
    priors = {v: rng.randrange(-2, 1) for v in range(classes) if v != seed - 2}
    facts = f"observation(a;b). classification(y). domain(a,0..4;b,0..1). domain(y,0..{classes - 1})."
    facts += "".join(f"_earlier({r},{v})." for r, v in itertools.combinations(range(classes), 2))
    facts += "".join(f"_prior({v},{prior})." for v, prior in priors.items())
    facts += "".join(f"_weight({v},{o},{u},{w})." for (v, o, u), w in weights.items())
    scores = {}
    for a, b in itertools.product(range(5), range(2)):
        alive = [v for v in priors if {(v, "a", a), (v, "b", b)} <= weights.keys()]
        if alive:
            scores[a, b] = {v: priors[v] + weights[v, "a", a] + weights[v, "b", b] for v in alive}
    return facts, scores


def inputs_in(answer):
    """Give the input at each point of an answer set."""
    values = {(point, o): int(value) for point, o, value in answer.get("value/3", ())}
    return {point: (values[point, "a"], values[point, "b"]) for point, _ in values}


@seeds
def test_points_over_small_weights_with_ties_and_zeros(seed):
    facts, scores = small_weights(seed, classes=3)
    found = answer_sets(facts + "{ point(p;q) }.", "points.lp")
    assert len(found) == (len(scores) + 1) ** 2
    for answer in found:
        decisions = {
            (point, "y", str(max(scores[x], key=scores[x].get))) for point, x in inputs_in(answer).items()
        }
        assert answer.get("decides/3", set()) == decisions


@seeds
def test_weights_allow_likelier_just_where_the_odds_are_better(seed):
    facts, scores = small_weights(seed, classes=2)

    def log_odds(x, v):
        return scores[x].get(v, -math.inf) - scores[x].get(1 - v, -math.inf)

    expected = set()
    for x, other in itertools.product(scores, repeat=2):
        inputs = {"p": x, "q": other}
        better = [
            (p, q, "y", str(v))
            for p, q in ("pq", "qp")
            for v in (0, 1)
            if log_odds(inputs[p], v) > log_odds(inputs[q], v)
        ]
        expected |= {(x, other, atoms) for atoms in oracle.subsets(better)}
    found = answer_sets(facts + "_by_log_odds. point(p;q).", "likelier.lp")
    assert {(*map(inputs_in(x).get, "pq"), frozenset(x.get("likelier/4", ()))) for x in found} == expected


def test_no_point_is_likelier_than_one_that_does_not_exist():
    facts = "observation(a). classification(y). domain((a;y),0). holds(0,(a;y),0). { point(p;q) }."
    found = answer_sets(facts, "likelier.lp")
    assert {len(answer.get("point/1", ())) for answer in found if "likelier/4" in answer} == {2}


def test_only_what_the_facts_leave_open_is_external():
    facts = "observation(a). classification(y). domain(a,5..6). box(b). point(p;q). { allowed(b,a,5) }."
    for classifier, expected in {
        "domain(y,0..2).": {"_likelier": 6},
        "domain(y,0..1). _prior(0..1,0).": {"_likelier": 4},
        "domain(y,0..2). _prior(0..2,0).": {"_likelier": 6, "_attained": 3},
        "domain(y,0..1). _on_demand.": {"_likelier": 4, "_attained": 2, "_evaluation": 3, "_escape": 6},
    }.items():
        control = ground(facts + classifier, "likelier.lp", "avoids.lp")
        assert Counter(atom.symbol.name for atom in control.symbolic_atoms if atom.is_external) == expected
