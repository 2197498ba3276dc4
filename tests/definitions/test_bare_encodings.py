"""Encodings on facts that are written here, against brute force.

These facts have what fitted classifiers seldom do: equal weights, and variables that are built alike.
"""

import itertools
import random
from collections import Counter

import oracle
import pytest
from test_encodings import MINIMAL, ground

seeds = pytest.mark.parametrize("seed", range(15))


def answer_sets(facts, *files):
    """Each as a dict from predicate and arity to a set of arguments, as text."""
    control = ground(facts, *files)
    control.configuration.solve.models = "0"
    with control.solve(yield_=True) as models:
        return [by_predicate(model.symbols(atoms=True)) for model in models]


def by_predicate(symbols):
    found = {}
    for symbol in symbols:
        found.setdefault(f"{symbol.name}/{len(symbol.arguments)}", set()).add(
            tuple(map(str, symbol.arguments))
        )
    return found


class Table:
    """Two classifications with as many influencers, and the same values. Some inputs are impossible."""

    def __init__(self, seed):
        rng = random.Random(seed)
        domains = {"a": ["0", "1", "missing"], "b": ["0", "1", "missing"], "c": ["0", "1"]}
        inputs = [x for x in oracle.assignments(domains) if rng.random() < 0.8]
        self.rows = [x | {"y": rng.choice("01"), "z": rng.choice("01")} for x in inputs]
        self.e = rng.choice(self.rows)
        self.facts = "observation(a;b;c). classification(y;z). explanandum(y). domain((y;z),0..1)."
        self.facts += "".join(f"domain({o},{v})." for o, values in domains.items() for v in values)
        self.facts += "".join(f"holds({r},{x},{row[x]})." for r, row in enumerate(self.rows) for x in row)
        self.facts += "influence((a;b),y). influence((a;c),z)."
        self.instance = "".join(f"current({x},{v})." for x, v in self.e.items())

    def flips(self, o):
        """The pairs of rows that differ in this observation alone, and in the explanandum."""
        pairs = itertools.product(self.rows, repeat=2)
        return [(r, s) for r, s in pairs if oracle.agree(r, s, set("abc") - {o}) and r["y"] != s["y"]]


@seeds
def test_necessary_observations_are_those_whose_change_flips_the_explanandum(seed):
    table = Table(seed)
    found = answer_sets(table.facts + table.instance, "forces.lp", "necessary.lp")
    expected = [o for o in "abc" if any(row == table.e for row, _ in table.flips(o))]
    assert sorted(o for answer in found for (o,) in answer["necessary/1"]) == expected


@seeds
def test_twins_are_possible_and_never_move_to_missing(seed):
    table = Table(seed)
    expected = [
        {(box, o, row[o]) for box, row in zip("12", pair, strict=True) for o in "abc"}
        for pair in table.flips("a")
        if pair[1]["a"] != "missing"
    ]
    found = answer_sets(table.facts + "protected(a).", "protected_flip.lp")
    assert sorted(sorted(answer["twin/3"]) for answer in found) == sorted(map(sorted, expected))
    (answer,) = answer_sets(table.facts + "protected(a). misnamed(d).", "protected_flip.lp")
    assert "twin/3" not in answer


@seeds
def test_a_pivot_is_sought_among_possible_inputs(seed):
    table = Table(seed)
    found = answer_sets(table.facts + "_sought(a,0,y,1).", "forces.lp", "support/find_pivot.lp")
    expected = [other for row, other in table.flips("a") if (row["a"], row["y"]) == ("0", "1")]
    seconds = [sorted((o, v) for box, o, v in answer["allowed/3"] if box == "2") for answer in found]
    assert sorted(seconds) == sorted([(o, row[o]) for o in "abc"] for row in expected)


@seeds
def test_each_influence_has_witnesses_of_its_own_kind(seed):
    table = Table(seed)
    (answer,) = answer_sets(
        table.facts + table.instance, "critical.lp", "potential.lp", "support/witnesses.lp"
    )
    assert {(a, b) for a, b, _ in answer.get("_witness/3", ())} == answer.get("_critical/2", set())
    expected = set()
    for a, b in answer.get("_potential/2", ()):
        opposed = [
            (str(r), str(s))
            for (r, one), (s, other) in itertools.product(enumerate(table.rows), repeat=2)
            if oracle.agree(one, other, {"y": {"a", "b"}, "z": {"a", "c"}}[b] - {a})
            and all(table.e[x] == one[x] != other[x] for x in (a, b))
        ]
        expected.add((a, b, *opposed[0]))
    assert answer.get("_witness/4", set()) == expected


@seeds
def test_boxes_over_small_weights_with_ties_and_zeros(seed):
    rng, classes, values = random.Random(seed), range(3), range(3)
    cells = itertools.product(classes, "ab", values)
    weights = {cell: rng.randrange(-4, 1) for cell in cells if rng.random() < 0.9}
    boxes = list(itertools.product(filter(None, oracle.subsets(values)), repeat=2))
    facts = "observation(a;b). classification(y). domain((a;b;y),0..2). _prior(0..2,0)."
    facts += "_earlier(0,1..2). _earlier(1,2)."
    facts += "".join(f"_weight({v},{o},{u},{w})." for (v, o, u), w in weights.items())
    expected = set()
    for at, (first, second) in enumerate(boxes):
        facts += f"box({at})." + "".join(f"allowed({at},a,{u})." for u in first)
        facts += "".join(f"allowed({at},b,{u})." for u in second)
        decisions = set()
        for a, b in itertools.product(first, second):
            alive = [v for v in classes if {(v, "a", a), (v, "b", b)} <= weights.keys()]
            scores = {v: weights[v, "a", a] + weights[v, "b", b] for v in alive}
            decisions |= {max(scores, key=scores.get)} if scores else set()
        expected |= {(str(at), "y", str(v)) for v in classes if decisions <= {v}}
    (answer,) = answer_sets(facts, "forces.lp")
    assert answer.get("forces/3", set()) == expected


def test_reduced_costs_count_under_their_own_key_alone():
    facts = "{ _member(a,1) }. _price(a,1,1). _budget(1)."
    facts += "_reduced_cost(1,a,5). _reduced_cost(2,b,5). _reduced_cost(2,a,1,9)."
    found = answer_sets(facts + "_spare(1..2,5).", "support/cost_bound.lp")
    assert sorted("_member/2" in answer for answer in found) == [False, True]


@seeds
@pytest.mark.parametrize("reading", ["monotonic", "stochastic"])
def test_pros_and_cons_follow_one_reading_and_keep_to_their_layer(seed, reading):
    rng, names = random.Random(seed), "abmny"
    pulls = {edge: rng.choices([-9, -1, -1, 0, 1, 1, 9], k=2) for edge in itertools.combinations(names, 2)}
    influences = [edge for edge in pulls if edge[1] != "b" and rng.random() < 0.7]
    facts = f"#const reading={reading}. [override] observation(a;b). explanandum(y)."
    facts += "".join(f"influence({a},{b})." for a, b in influences)
    for (a, b), moves in pulls.items():
        for v, pull in enumerate(moves):
            facts += f"_pull({a},{b},{v},{pull}). _shift({a},{b},{v},{(pull > 0) - (pull < 0)})."
    moves = pulls
    if reading == "stochastic":  # each of the two pulls may be off by one
        moves = {edge: [sum(pulls[edge]) - 2, sum(pulls[edge]) + 2] for edge in pulls}
    signed = {
        "supports": {edge for edge in moves if max(moves[edge]) < 0},
        "attacks": {edge for edge in moves if min(moves[edge]) > 0},
    }
    leading = {"y"}
    for name in reversed(names):
        edges = (signed["supports"] | signed["attacks"]).intersection(influences)
        leading |= {a for a, b in edges if b == name and b in leading}
    (flat,) = answer_sets(facts, "pros_and_cons.lp")
    (layered,) = answer_sets(facts + "#const layered=true. [override]", "pros_and_cons.lp")
    for name, edges in signed.items():
        assert flat.get(f"{name}/1", set()) == {(o,) for o in "ab" if (o, "y") in edges}
        assert f"{name}/2" not in flat
        assert layered.get(f"{name}/2", set()) == {e for e in influences if e in edges and e[1] in leading}


@seeds
def test_a_reason_for_disagreement_forces_every_classification(seed):
    table = Table(seed)
    control = ground(table.facts + table.instance, "forces.lp", "disagreement_reasons.lp", options=MINIMAL)
    with control.solve(yield_=True) as models:
        found = [frozenset(str(atom.arguments[0]) for atom in model.symbols(shown=True)) for model in models]
    paired = [row | {"both": row["y"] + row["z"]} for row in [table.e, *table.rows]]
    expected = (
        oracle.prime_implicants(paired, "abc", paired[0], "both") if table.e["y"] != table.e["z"] else ()
    )
    assert Counter(found) == Counter(expected)


@seeds
def test_widening_gives_every_maximal_box_that_forces_the_decision(seed):
    table, values = Table(seed), ["0", "1", "missing"]
    for kept in oracle.prime_implicants(table.rows, "abc", table.e, "y"):
        facts = table.facts + table.instance + "".join(f"keep({o})." for o in kept)
        control = ground(facts, "forces.lp", "widened.lp", options=MINIMAL)
        with control.solve(yield_=True) as models:
            found = [frozenset(tuple(map(str, x.arguments)) for x in m.symbols(shown=True)) for m in models]
        own = {(o, table.e[o]) for o in kept}
        others = [(o, v) for o in kept for v in values[: 2 if o == "c" else 3] if (o, v) not in own]
        boxes = [
            frozenset(own.union(more))
            for count in range(len(others) + 1)
            for more in itertools.combinations(others, count)
        ]
        forcing = [
            box
            for box in boxes
            if all(row["y"] == table.e["y"] for row in table.rows if all((o, row[o]) in box for o in kept))
        ]
        assert Counter(found) == Counter(box for box in forcing if not any(box < x for x in forcing))
