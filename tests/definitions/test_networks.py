"""The network backend agrees with brute force on each route that only large networks take unforced."""

import itertools
import random
from fractions import Fraction

import checks
import clingo
import numpy as np
import oracle
import pytest
from hidden_networks import hidden_network

import aspx
from aspx._classifiers.backends import named
from aspx._classifiers.network.search.exhaustive import Exhaustive
from aspx._classifiers.network.search.messages import SIDE, extreme_rays
from aspx._classifiers.network.search.oracle import NetworkOracle
from aspx._inference.contraction import absorbed
from aspx._inference.tensors import Tensor, log

# Settings of `aspx._tuning`.
UNSUMMED = {"tabulated_cells": 0, "quick_work": 0}
UNGUESSED = UNSUMMED | {
    "climbs_to_guess": False,
    "climbs_before_proof": False,
    "local_search_steps": 0,
    "surveyed_points": 0,
    "whole_box": 4,
    "tabulates_first_box": False,
}
UNMERGED = UNGUESSED | {"short_message": 0, "try_all_seconds": 0, "leaf_nodes": 0}
ROUTES = {
    "local search": UNSUMMED | {"surveyed_points": 1},
    "small parts": UNGUESSED | {"tabulated_cells": 8, "quick_work": 1e5},
    "hulls": UNGUESSED | {"short_message": 64},
    "slices": UNMERGED | {"set_cells": 0, "slice_cells": 64},
    "branching": UNMERGED | {"set_cells": 48, "fallback_seconds": 0},
    "leaves": UNMERGED | {"set_cells": 32, "leaf_nodes": 0.001, "fallback_seconds": 0},
    "logarithms": UNMERGED | {"set_cells": 24, "fallback_seconds": 0, "least_log": -2},
}


def seeds(count):
    """Each seed takes the next route."""
    pairs = list(zip(itertools.cycle(ROUTES), range(count), strict=False))
    return pytest.mark.parametrize("seed", pairs, indirect=True, ids="{0[0]}-{0[1]}".format)


@pytest.fixture
def seed(request, tune):
    route, seed = request.param
    tune(**ROUTES[route])
    with named("network"):
        yield seed


@pytest.mark.slow
@seeds(14)
def test_every_kind_agrees_with_brute_force(seed):
    case, _ = hidden_network(seed, hidden=seed % 4, observed=5)
    why = aspx.Explainer(case.clf)
    checks.check_boxes(why, case)
    for e in case.instances(2):
        checks.check_counterfactual(why, case, e, layered=False)
        checks.check_prime_implicants(why, case, e)
        checks.check_contrastive(why, case, e)
        if all(len(case.clf.domains[x]) <= 2 for x in (*case.observations, "c")):
            checks.check_minimum_cardinality(why, case, e)


@seeds(21)
def test_a_search_finds_a_point_in_just_the_boxes_that_hold_one(seed):
    """A box grows by each value that lets no point in, so that those that hold any hold few."""
    (case, _), rng = hidden_network(seed, hidden=seed % 5, observed=8), random.Random(seed)
    model = checks.explanandum_of(aspx.Explainer(case.clf)).flat.model
    networks = NetworkOracle(model)
    space, points = networks.space, np.array([[row[o] for o in case.observations] for row in case.sigma])
    decisions = np.array([row["c"] for row in case.sigma])
    searches = [(networks.counterexamples(model.target, v), decisions != v) for v in case.clf.domains["c"]]
    for search, sought in [*searches, (networks.evaluations(), decisions >= 0)]:
        others = [list(map(rng.randrange, space.sizes)), *points[~sought].tolist()]
        box = space.box_of(rng.choice(others))
        for index in rng.sample(range(space.length), space.length):
            box |= 1 << index
            held = points[sought & space.flags(box)[points + space.starts].all(axis=1)].tolist()
            found = search.find(box)
            if held:
                assert list(found) in held
                box &= ~(1 << index) if space.inhabited(box & ~(1 << index)) else box
            else:
                assert found is None


@seeds(28)
def test_a_box_forces_a_value_at_its_least_probability_and_not_above(seed):
    """Only the box's worst points are counterexamples, so a bound that is at all too low is caught."""
    (case, masses), rng = hidden_network(seed, hidden=2 + seed % 3, observed=9), random.Random(seed)
    for value in case.clf.domains["c"][:2]:
        e = rng.choice(case.sigma)
        codes = [
            [u for u in case.clf.domains[o] if u == e[o] or rng.random() < 0.9] for o in case.observations
        ]
        rows = {point: masses[point] for point in itertools.product(*codes)}
        chances = {point: Fraction(row[value], sum(row)) for point, row in rows.items() if any(row)}
        least, second, *_ = [*sorted(set(chances.values())), 1]
        for level in (least, min(second, least * (1 + (1 - least) / 10**6))) if 0 < least < 1 - 1e-6 else ():
            model = checks.explanandum_of(aspx.Explainer(case.clf.with_threshold(value, level))).flat.model
            networks = NetworkOracle(model)
            box = sum(networks.space.bit(o, u) for o, allowed in enumerate(codes) for u in allowed)
            found = networks.counterexamples(model.target, value).find(box)
            assert found is None if level == least else chances[found] == least


@pytest.mark.parametrize("seed", range(3))
def test_a_forecast_that_rules_out_every_box_changes_no_answer(seed, tune, monkeypatch):
    tune(**ROUTES["local search"])
    monkeypatch.setattr("aspx._classifiers.network.search.oracle._Forecast.rules_out", lambda *_: True)
    case, _ = hidden_network(seed, hidden=2, observed=5)
    with named("network"):
        why = aspx.Explainer(case.clf)
        for e in case.instances(2):
            checks.check_prime_implicants(why, case, e)
            checks.check_contrastive(why, case, e)


@pytest.mark.parametrize("most_cells", [0, 8, 64, 4096])
@pytest.mark.parametrize("seed", range(5))
def test_absorbed_tensors_have_the_same_product(seed, most_cells):
    rng, width, kept = np.random.default_rng(seed), 4, 4
    scopes = [[x, *rng.choice(range(width, 9), rng.integers(3), replace=False).tolist()] for x in range(9)]
    scopes = [list(dict.fromkeys(scope)) for scope in scopes]
    tensors = [Tensor.of(scope, rng.random([2 + x % 2 for x in scope])) for scope in scopes]

    def product(factors):
        operands = [part for tensor in factors for part in (tensor.values, list(tensor.axes))]
        return np.einsum(*operands, [*range(width), kept])

    fewer = absorbed(tensors, width, [kept], most_cells)
    assert product(fewer) == pytest.approx(product(tensors), rel=1e-12)
    assert (len(fewer) < len(tensors)) == (most_cells > 0)


@pytest.mark.parametrize("spread", [1, 10, 60])
@pytest.mark.parametrize("seed", range(10))
def test_single_precision_never_hides_a_choice_that_barely_passes(seed, spread):
    """The widest spread of logarithms underflows in single precision."""
    rng, sizes = np.random.default_rng(seed), {0: 5, 1: 6, 2: 7, 3: 4, 4: 9, SIDE: 2}
    scopes = [(0, 3), (1, 3, 4), (2, 4, SIDE), (3, SIDE)]
    tables = [np.exp(-spread * rng.random([sizes[x] for x in scope])) for scope in scopes]
    sides = np.einsum("ax,bxy,cys,xs->abcs", *tables)
    odds = np.log(sides[..., 1] / sides[..., 0])
    tables[-1][:, 1] /= np.exp(odds.max())
    tensors = list(map(Tensor.of, scopes, tables))
    for bound in (-1e-11, 1e-11, 0.1):
        exhaustive = Exhaustive(tensors, [0, 1, 2], bound)
        found = exhaustive.passing({}, exhaustive.plan({}))
        if bound > 0:
            assert found is None
        else:
            assert odds[found[0], found[1], found[2]] == pytest.approx(odds.max(), abs=1e-10)


@pytest.mark.parametrize("dimension", range(2, 7))
@pytest.mark.parametrize("zeros", [0, 0.1])
@pytest.mark.slow
def test_the_extreme_rays_keep_the_best_row_for_any_odds(dimension, zeros):
    rng = np.random.default_rng(dimension)
    rows = rng.dirichlet([3] * dimension, 200) * (rng.random((200, dimension)) >= zeros)
    rows = rows[rows.any(axis=1)]
    kept = extreme_rays(log(rows))
    numerators, denominators = rng.random((2, dimension, 20_000))
    odds = (rows @ numerators) / (rows @ denominators)
    assert len(kept) < len(rows) and odds[kept].max(axis=0) == pytest.approx(odds.max(axis=0), rel=1e-12)


def test_a_search_for_the_smallest_ends_when_only_a_late_proof_shows_that_there_is_none(tune):
    tune(**ROUTES["hulls"])
    case, _ = hidden_network(1, hidden=1, observed=5)
    with named("network"):
        why = aspx.Explainer(case.clf)
    e = case.instances()[0]
    implicants = oracle.prime_implicants(case.sigma, case.observations, e, "c")
    found = why.prime_implicants(e, smallest=True, exclude={min(kept) for kept in implicants}, timeout=20)
    assert (list(found), found.complete) == ([], True)


def test_only_the_needed_external_atoms_are_grounded():
    facts = "observation(o). domain(o,(0;1)). classification(c). domain(c,(x;y;z)). box(b)."
    for more, expected in (("", 0), ("_on_demand.", 1 + 3)):
        control = clingo.Control()
        control.add(facts + more)
        control.load(str(aspx.encodings_path() / "forces.lp"))
        control.ground([("base", [])])
        assert sum(atom.is_external for atom in control.symbolic_atoms) == expected
