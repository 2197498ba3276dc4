"""What a network proves about pairs of points agrees with brute force, on the routes of large ones too."""

import random
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hidden_networks import hidden_network
from random_classifiers import pgmpy_network

import aspx
from aspx._asp.facts import Facts
from aspx._asp.library import Library
from aspx._classifiers.backends import choose_backend, named
from aspx._classifiers.classifier import model_of
from aspx._pairs import Pairs
from aspx.claims import Equivalent, Irrelevant, Monotone

# Settings of `aspx._tuning`.
LARGE_PARTS = {"tabulated_cells": 0}
HALVING = {"grid_cells": 24, "points_a_step": 0.001}
ROUTES = {
    "small parts": HALVING,
    "large parts": LARGE_PARTS,
    "small regions": LARGE_PARTS | HALVING | {"grown_cells": 150},
    "logarithms": LARGE_PARTS | HALVING | {"least_log": -2},
    "weights": HALVING | {"table_up_to": 0},
}
TOLERANCE = 1e-9


class BruteForce:
    """Every possible input of a case, with its decision and its exact probabilities."""

    def __init__(self, case, masses, excluded):
        rows = [row for row in case.sigma if not (excluded and excluded.items() <= row.items())]
        self.points = np.array([[row[o] for o in case.observations] for row in rows], int)
        self.points = self.points.reshape(len(rows), len(case.observations))
        self.decisions = np.array([row["c"] for row in rows], int)
        shares = [[Fraction(mass, sum(masses[at])) for mass in masses[at]] for at in map(tuple, self.points)]
        self.probabilities = np.array(shares, float).reshape(len(rows), masses.shape[-1])

    def sought(self, on, code, first, second, alike, tolerance=TOLERANCE):
        """The pairs, from two boxes of lists of codes, in which the value loses the decision, or falls."""
        ones, others = (self._inside(box) for box in (first, second))
        agree = (self.points[ones][:, None, alike] == self.points[others][:, alike]).all(axis=2)
        if on == "decision":
            loses = (self.decisions[ones] == code)[:, None] & (self.decisions[others] != code)
        else:
            loses = self.probabilities[ones, code][:, None] - self.probabilities[others, code] > tolerance
        found = zip(*np.nonzero(agree & loses), strict=True)
        return {(tuple(self.points[ones[a]]), tuple(self.points[others[b]])) for a, b in found}

    def _inside(self, box):
        allowed = [np.isin(self.points[:, o], codes) for o, codes in enumerate(box)]
        return np.flatnonzero(np.all(allowed, axis=0))


def random_boxes(rng, sizes):
    """Two boxes as lists of codes, and what is alike. Mostly, what differs only rises or only falls."""

    def some(size):
        return sorted(rng.sample(range(size), rng.choice([size, size, rng.randint(1, size)])))

    first = list(map(some, sizes))
    second = list(first)
    differing = rng.sample(range(len(sizes)), rng.choice([1, 1, 1, 2, 3]))
    for o in differing:
        if sizes[o] > 1 and rng.random() < 0.8:
            cut = rng.randrange(1, sizes[o])
            first[o], second[o] = list(range(cut)), list(range(cut, sizes[o]))
        else:
            second[o] = some(sizes[o])
    if rng.random() < 0.5:
        first, second = second, first
    return first, second, [o for o in range(len(sizes)) if o not in differing]


def as_pairs(space, first, second, alike):
    boxes = [
        sum(space.bit(o, code) for o, codes in enumerate(box) for code in codes) for box in (first, second)
    ]
    return Pairs(*boxes, frozenset(alike))


def pair_oracle(clf):
    model = model_of(clf)
    flat = model.flat(model.target)
    return choose_backend(Facts(flat, flat.target), Library.of(), "network").pairs


def check_network(seed, naive, proofs):
    """Check the bounds and the searches on random boxes, and count what they show.

    A bound counts only where the probability does move.
    """
    rng = random.Random(seed)
    case, masses = hidden_network(seed, 0 if naive else seed % 5, 5, rising=seed % 3 > 0, naive=naive)
    excluded = dict.fromkeys(rng.sample(case.observations, 2), 0) if seed % 4 == 0 else {}
    truth = BruteForce(case, masses, excluded)
    oracle = pair_oracle(case.clf.excluding([excluded]) if excluded else case.clf)
    c = len(case.observations)
    for _ in range(12):
        first, second, alike = random_boxes(rng, oracle.space.sizes)
        pairs = as_pairs(oracle.space, first, second, alike)
        code = rng.randrange(masses.shape[-1])
        rises = truth.sought("probability", code, second, first, alike)
        searches = {"probability": oracle.falls(c, code), "decision": oracle.leaves((c, code), (c, code))}
        for on, search in searches.items():
            sought = truth.sought(on, code, first, second, alike, oracle.tolerance)
            at_once = search.ruled_out(pairs)
            grown = search.ruled_out(pairs, grown=True)
            assert not (sought and (at_once or grown)), (seed, on, first, second)
            if rises and grown:
                proofs[on, "at once" if at_once else "grown"] += 1
            settled = search.settle(pairs, few=0)
            if settled is not None:
                assert settled.witness in (sought or [None]), (seed, on, first, second)
                proofs[on, "refuted" if sought else "settled"] += 1


@pytest.mark.parametrize("route", ROUTES)
def test_bounds_and_searches_agree_with_brute_force(route, tune):
    tune(**ROUTES[route])
    proofs = Counter()
    start = 100 * list(ROUTES).index(route)
    for seed in range(start, start + 15):
        check_network(seed, route == "weights", proofs)
    kinds = ["at once", "settled", "refuted"] + ["grown"] * (route in ("large parts", "small regions"))
    assert all(proofs[on, kind] for on in ("decision", "probability") for kind in kinds), proofs


def binary_network(parents, chances, **options):
    """A classifier of "c", given each variable's chance of being 1 for each state of its parent."""
    tables = {name: dict(enumerate([1 - p, p] for p in chances[name])) for name in parents}
    network = pgmpy_network({name: [0, 1] for name in parents}, parents, tables)
    return aspx.from_network(network, target="c", **options)


def statuses(clf, *claims):
    return [verdict.status for verdict in aspx.verify(clf, claims)]


@pytest.mark.parametrize("on", ["decision", "probability"])
def test_signs_multiply_along_a_chain_of_hidden_variables(on):
    rng = random.Random(0)
    parents = {"c": [], "h1": ["c"], "h2": ["h1"], "h3": ["h2"]}
    chances = {"c": [0.5], "h1": [0.2, 0.7], "h2": [0.9, 0.3], "h3": [0.6, 0.1]}
    for at in range(60):
        parents[f"o{at}"] = [f"h{at % 3 + 1}"]
        chances[f"o{at}"] = [rng.uniform(0.3, 0.45), rng.uniform(0.55, 0.7)]
    clf = binary_network(parents, chances)
    claims = [Monotone(f"o{at}", toward, on=on) for at in range(3) for toward in (1, 0)]
    assert statuses(clf, *claims) == ["proved", "violated", "violated", "proved", "proved", "violated"]


@pytest.mark.parametrize("under_c", [3, 40], ids=["with a table", "with none"])
@pytest.mark.parametrize("on", ["decision", "probability"])
def test_findings_that_are_d_separated_are_irrelevant(on, under_c):
    parents = {"c": [], "h": ["c"], "gate": ["h"], "beyond": ["gate"]}
    parents |= {f"near{at}": ["h"] for at in range(under_c)} | {f"far{at}": ["beyond"] for at in range(40)}
    chances = dict.fromkeys(parents, (0.25, 0.8)) | {"c": [0.5]}
    far = [name for name in parents if name.startswith("far")]
    clf = binary_network(parents, chances, observations=sorted(parents.keys() - {"c", "h", "beyond"}))
    assert statuses(clf, Irrelevant(far, on=on), Irrelevant("gate", on=on)) == ["proved", "violated"]


def test_a_climb_starts_from_possible_points_however_rare():
    parents = {"c": [], "x": ["c"], "h": ["c"]} | {f"o{at}": ["h"] for at in range(40)}
    # Every finding under "h" is a copy of it.
    chances = dict.fromkeys(parents, (0, 1)) | {"c": [0.5], "x": [0.9, 0.1], "h": [0.4, 0.6]}
    oracle = pair_oracle(binary_network(parents, chances))
    anything = [[0, 1]] * 40
    pairs = as_pairs(oracle.space, [[0], *anything], [[1], *anything], range(1, 41))
    first, second = oracle.leaves((41, 1), (41, 1)).guess(pairs)
    assert (first[0], second[0], len({*first[1:], *second[1:]})) == (0, 1, 1)

    last_is_1 = oracle.space.narrowed(oracle.space.full, 40, [1])
    assert oracle.oracle.evaluations().guess(last_is_1)[1:] == (1,) * 40


def test_a_slight_change_to_one_table_is_found():
    rng = random.Random(3)
    parents = {"c": [], "h": ["c"]} | {f"o{at}": ["ch"[at % 2]] for at in range(50)}
    chances = {name: [0.5, 0.5 + 0.4 * rng.random() ** 3] for name in parents} | {"c": [0.5]}
    old, new = (binary_network(parents, chances | {"c": [prior]}) for prior in (0.5, 0.500005))
    (verdict,) = aspx.verify(old, [Equivalent(new)], timeout=20)
    (x,) = verdict.counterexample
    assert (old.evaluate(x)["c"], new.evaluate(x)["c"]) == (0, 1)


def wide_naive_bayes(likelihoods):
    """Three classes. `likelihoods` has the chances that "x" is 1, and the other findings are random."""
    rng = random.Random(1)
    chances = {f"o{at}": [rng.uniform(0.3, 0.7) for _ in range(3)] for at in range(60)} | {"x": likelihoods}
    tables = {name: dict(enumerate([1 - p, p] for p in row)) for name, row in chances.items()}
    domains = {name: [0, 1] for name in chances} | {"c": [0, 1, 2]}
    parents = {name: ["c"] for name in chances} | {"c": []}
    return aspx.from_network(
        pgmpy_network(domains, parents, tables | {"c": {(): [0.3, 0.3, 0.4]}}), target="c"
    )


def test_wide_naive_bayes_is_monotone_toward_the_class_of_greatest_likelihood_ratio():
    clf = wide_naive_bayes([0.2, 0.5, 0.6])
    claims = [Monotone("x", toward, on=on) for on in ("decision", "probability") for toward in (2, 1)]
    assert statuses(clf, *claims) == ["proved", "violated", "proved", "violated"]


def test_a_class_can_gain_probability_and_lose_the_decision():
    # With x the classes go from 40, 30 and 30 per cent to 45, 54 and 1.
    joint = {0: [0.2, 0.15, 0.15], 1: [0.225, 0.27, 0.005]}
    prior = np.add(joint[0], joint[1])
    tables = {"c": {(): prior}, "x": {c: [joint[x][c] / prior[c] for x in (0, 1)] for c in range(3)}}
    network = pgmpy_network({"c": [0, 1, 2], "x": [0, 1]}, {"c": [], "x": ["c"]}, tables)
    with named("network"):
        clf = aspx.from_network(network, target="c")
        assert statuses(clf, Monotone("x", 0, on="probability"), Monotone("x", 0)) == ["proved", "violated"]
