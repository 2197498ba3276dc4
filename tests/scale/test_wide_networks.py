"""Networks far too wide for a table, checked against a reference that reads only their probabilities."""

import itertools
import math
import subprocess
import sys
import time
from types import SimpleNamespace

import checks
import numpy as np
import pytest
from random_classifiers import pgmpy_network

import aspx
from aspx import AspxError
from aspx._classifiers.network.search.oracle import NetworkOracle, OddsSearch
from benchmarks import datasets
from benchmarks.networks import confirmed
from benchmarks.reference import Reference


@pytest.fixture(scope="module")
def hepar(data):
    return aspx.read_network(data / "hepar2.bif")


@pytest.fixture(scope="module")
def patients(hepar):
    return datasets.patients(hepar, 3, 0)[hepar.get_leaves()]


@pytest.fixture(scope="module")
def tan(mushroom):
    return aspx.Explainer(aspx.fit(mushroom, "class", structure="tan"))


def reference_of(clf):
    return Reference(clf.network, clf.target, clf.observations)


def check_each_kind(clf, x, limit):
    why, reference = aspx.Explainer(clf), reference_of(clf)
    assert checks.backend_of(why) == "network"
    for found in (why.prime_implicants(x, limit=limit), why.contrastive(x, limit=limit)):
        assert confirmed(clf, reference, x, found)
    found = why.counterfactual(x)
    assert confirmed(clf, reference, x, found) and found.complete and found.potential


def coin_network(parents, seed=0):
    rng = np.random.default_rng(seed)
    tables = {
        name: {
            state: dict(enumerate(rng.dirichlet([2, 2])))
            for state in itertools.product(*[(0, 1)] * len(given))
        }
        for name, given in parents.items()
    }
    return pgmpy_network(dict.fromkeys(parents, (0, 1)), parents, tables)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["adult", "mushroom", "splice"])
def test_tan_passes_an_independent_check(request, data, name):
    if name == "adult":
        clf = aspx.fit(frame := datasets.adult_numeric(data), "Income", structure="tan", bins=4)
    else:
        clf = aspx.fit(frame := request.getfixturevalue(name), "class", structure="tan")
    check_each_kind(clf, clf.evaluate(frame.iloc[1000]), limit=3)


@pytest.mark.slow
def test_hepar_passes_an_independent_check(hepar, patients):
    check_each_kind(aspx.from_network(hepar, target="Cirrhosis"), patients.iloc[0].to_dict(), limit=1)


def test_the_reference_refuses_answers_that_are_too_short_or_too_long(tan, mushroom):
    clf, x = tan.classifier, mushroom.iloc[0].drop("class").to_dict()
    (kept,), (change,) = tan.prime_implicants(x, limit=1), tan.contrastive(x, limit=1)
    reference, spare = reference_of(clf), next(o for o in x if o not in kept | change and clf.domains[o][1:])
    for wrong in (dict(list(kept.items())[1:]), kept | {spare: x[spare]}):
        assert not confirmed(clf, reference, x, [wrong])
    other = next(value for value in clf.domains[spare] if value != x[spare])
    for wrong in (dict(list(change.items())[1:]), change | {spare: other}):
        assert not reference.confirms_change(x, wrong)


@pytest.mark.parametrize("branching", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_a_box_of_hepar_forces_just_up_to_its_worst_case(hepar, patients, seed, branching, tune):
    """Only the proof is asked, with no climb before it."""
    tune(climbs_before_proof=False)
    if branching:
        tune(fallback_seconds=0, leaf_nodes=0.5)
    x, rng = patients.iloc[seed % 3].to_dict(), np.random.default_rng(seed)
    target = ["PBC", "Cirrhosis"][seed % 2]
    clf, free = aspx.from_network(hepar, target=target), []
    for o in sorted(x, key=lambda o: rng.random() / hepar.in_degree(o) ** 2):
        if math.prod(len(clf.domains[name]) for name in [*free, o]) <= 1 << 18:
            free.append(o)
    masses = reference_of(clf).masses(x, free)
    for code in (0, -1):
        value, worst = clf.domains[target][code], (masses[..., code] / masses.sum(axis=-1)).min()
        for factor in (1 - 1e-6, 1 + 1e-6):
            level = worst * factor / (worst * factor + 1 - worst)
            model = checks.explanandum_of(aspx.Explainer(clf.with_threshold(value, level))).flat.model
            networks, point = NetworkOracle(model), model.reader.point(x)
            space = networks.space
            box = space.box_of(point) | sum(space.fields[clf.observations.index(o)] for o in free)
            search = networks.counterexamples(model.target, clf.domains[target].index(value))
            assert not search.quick(box)
            found = search.find(box)
            assert (found is not None) == (factor > 1)
            if found is not None:
                row = masses[tuple(found[clf.observations.index(o)] for o in free)]
                assert row[code] / row.sum() < level and space.box_of(found) & ~box == 0


def test_a_network_that_is_too_dense_is_refused_by_its_width_before_any_inference(monkeypatch):
    """Each pair of 40 hidden variables has an observed child, so that they form one clique."""
    causes = [f"h{i}" for i in range(40)]
    parents = {h: [] for h in causes} | {a + b: [a, b] for a, b in itertools.combinations(causes, 2)}
    network = coin_network(parents)
    monkeypatch.setattr("aspx._inference.contraction.multiply", None)
    with pytest.raises(AspxError, match=r"too dense for exact inference: its width is 3[89]"):
        aspx.from_network(network, target="h0")


def test_nothing_is_inferred_until_it_is_asked_for(data, hepar, monkeypatch):
    monkeypatch.setattr("aspx._inference.contraction.multiply", None)
    for clf in (
        aspx.from_network(hepar, target="PBC"),
        aspx.from_network(data / "child.bif", target="Disease"),
    ):
        why = aspx.Explainer(clf)
        with pytest.raises(TypeError, match="not callable"):
            why.contrastive({o: clf.domains[o][0] for o in clf.observations})


@pytest.fixture(scope="module")
def thirty():
    return coin_network({"c": []} | {f"f{i}": ["c"] for i in range(30)})


def test_wide_naive_bayes_is_explained_with_a_feature_hidden(thirty):
    x = {f"f{i}": i % 2 for i in range(29)}
    clf = aspx.from_network(thirty, target="c", observations=list(x))
    why = aspx.Explainer(clf)
    for found in (why.prime_implicants(x, limit=3), why.contrastive(x, limit=3), why.counterfactual(x)):
        assert confirmed(clf, reference_of(clf), x, found)
    assert why.counterfactual(x).potential


def test_wide_naive_bayes_is_explained_with_a_subset_for_influences(thirty):
    x = {f"f{i}": i % 2 for i in range(30)}
    clf = aspx.from_network(thirty, target="c", influences=[("f0", "c"), ("f1", "c")])
    why = aspx.Explainer(clf)
    for found in (why.prime_implicants(x, limit=3), why.contrastive(x, limit=3), why.counterfactual(x)):
        assert confirmed(clf, reference_of(clf), x, found)
    assert not why.counterfactual(x).layered


def test_past_the_table_the_default_is_flat_and_says_so(hepar, patients):
    why, x = aspx.Explainer(aspx.from_network(hepar, target="Cirrhosis")), patients.iloc[0]
    found = why.counterfactual(x)
    assert not found.layered and "This is the flat explanation" in str(found)
    assert found.evaluation.keys() == {*x.keys(), "Cirrhosis"}
    assert "ask with layered=True" in str(found)
    graph = why.counterfactual(x, layered=True)
    assert (graph.layered, graph.within, graph.complete) == (True, 3, False)
    assert "every case that differs in at most 3 of the 41 findings" in str(graph)


def test_what_is_neither_witnessed_nor_ruled_out_is_undecided(hepar, patients, tune):
    tune(local_search_steps=0, surveyed_points=0)
    clf, x = aspx.from_network(hepar, target="PBC"), patients.iloc[0].to_dict()
    found = aspx.Explainer(clf).counterfactual(x, timeout=0)
    assert ("itching", "PBC") in found.undecided and not found.complete
    assert checks.edges(found.critical + found.potential).isdisjoint(found.undecided)
    assert "itching = absent (undecided)" in str(found) and "Incomplete: it is undecided" in str(found)
    assert confirmed(clf, reference_of(clf), x, found)


@pytest.mark.parametrize("kind", ["prime_implicants", "contrastive"])
@pytest.mark.parametrize("smallest", [False, True])
@pytest.mark.slow
def test_a_timeout_ends_a_proof_that_would_never_end(hepar, patients, kind, smallest, tune, monkeypatch):
    """Without the timeout this test hangs. With it, no candidate passes for an answer."""

    def endless(*_):
        while True:
            time.sleep(0.01)
            aspx._clock.tick()

    monkeypatch.setattr(OddsSearch, "find", endless)
    tune(climbs_to_guess=False)
    why = aspx.Explainer(aspx.from_network(hepar, target="PBC"))
    found = getattr(why, kind)(patients.iloc[0], smallest=smallest, timeout=0.2)
    assert (list(found), found.complete) == ([], False)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["prime_implicants", "contrastive"])
def test_a_timeout_ends_an_endless_enumeration_with_sound_answers(splice, kind, monkeypatch):
    """The clock counts searches for seconds, so that a slow machine finds as much as a quick one."""
    clf, x = aspx.fit(splice, "class", structure="tan"), splice.iloc[0]
    searches, find = [], OddsSearch.find
    with monkeypatch.context() as patch:
        patch.setattr(OddsSearch, "find", lambda search, box: searches.append(box) or find(search, box))
        patch.setattr("aspx._clock.time", SimpleNamespace(monotonic=lambda: len(searches)))
        found = getattr(aspx.Explainer(clf), kind)(x, limit=None, timeout=300)
    assert len(found) > 1 and not found.complete
    assert confirmed(clf, reference_of(clf), x, found)


def test_each_step_of_a_walk_has_the_reference_decision(tan, mushroom):
    reference, walk = reference_of(tan.classifier), tan.walk(mushroom.iloc[0], seed=0)
    decisions = [reference.decide(step.evaluation) for step in walk.steps]
    assert decisions == [step.evaluation["class"] for step in walk.steps]
    assert walk.flipped and set(decisions[:-1]) <= {walk.value} and decisions[-1] != walk.value


def test_a_users_boxes_are_answered_on_a_network_with_no_table(hepar, patients):
    """Which one finding, left free together with three others, could change the decision?"""
    clf, x = aspx.from_network(hepar, target="PBC"), patients.iloc[2].to_dict()
    program = """
        box(O) :- observation(O).
        allowed(B,O,V) :- box(B), current(O,V).
        allowed(B,O,V) :- box(B), domain(O,V), O = (B; "itching"; "skin"; "jaundice").
        safe(B) :- forces(B,E,V), explanandum(E), current(E,V).
        #show safe/1.
    """
    (answer,), reference = aspx.Explainer(clf).query(program, x), reference_of(clf)
    value = reference.decide(x)
    safe = {(o,) for o in x if reference.forces(x, sorted({o, "itching", "skin", "jaundice"}), value)}
    assert set(answer["safe"]) == safe and 0 < len(safe) < len(x)


def test_rows_are_explained_together_as_they_are_alone(tan, mushroom):
    rows, kinds = mushroom.iloc[[0, 1, 5000]], ["prime_implicants", "contrastive"]
    batch = tan.explain_all(rows, ["counterfactual", *kinds], limit=3)
    for at, x in rows.iterrows():
        alone = aspx.Explainer(tan.classifier)
        assert batch.loc[at, "counterfactual"] == alone.counterfactual(x)
        assert [batch.loc[at, kind] for kind in kinds] == [getattr(alone, kind)(x, limit=3) for kind in kinds]


def test_facts_refuses_what_it_cannot_hold_and_names_the_command_that_can(cli, data):
    done = cli("facts", data / "hepar2.bif", "--target", "PBC")
    assert done.exit_code and "plain facts cannot hold" in done.output and "`aspx clingo" in done.output


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's memory limits")
def test_hepar_is_explained_under_a_memory_cap_and_only_its_table_is_refused(data, patients):
    script = f"""
import os, resource
os.environ["OPENBLAS_NUM_THREADS"] = "1"
resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))
import aspx
clf, x = aspx.from_network({str(data / "hepar2.bif")!r}, target="Cirrhosis"), {patients.iloc[0].to_dict()}
why = aspx.Explainer(clf)
print(len(why.prime_implicants(x, limit=1)), len(why.contrastive(x, limit=1)), why.counterfactual(x).complete)
try:
    clf.table()
except aspx.AspxError as error:
    print(error)
"""
    counts, message = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert counts == "1 1 True"
    assert "evaluations, over the limit of 5,000,000; use fewer observations" in message


def test_observations_that_only_rule_each_other_out_are_no_influence():
    """Forty signs of a hidden cause cannot bear on the class, though some of their values are impossible."""
    signs = [f"s{i}" for i in range(40)]
    parents = {"c": [], "h": [], "test": ["c"]} | {sign: ["h"] for sign in signs}
    tables = {name: {(): {0: 0.5, 1: 0.5}} for name in "ch"} | {
        "test": {(0,): {0: 0.8, 1: 0.2}, (1,): {0: 0.3, 1: 0.7}}
    }
    tables |= {sign: {(0,): {0: 1, 1: 0}, (1,): {0: 0.4, 1: 0.6}} for sign in signs}
    clf = aspx.from_network(pgmpy_network(dict.fromkeys(parents, (0, 1)), parents, tables), target="c")
    found = aspx.Explainer(clf).counterfactual(dict.fromkeys(clf.observations, 0))
    assert (checks.edges(found.critical), found.potential, found.undecided) == ({("test", "c")}, (), ())


def test_a_decision_that_never_changes_has_nothing_undecided(hepar, patients):
    clf = aspx.from_network(hepar, target="Cirrhosis", threshold=("absent", 1e-30))
    found = aspx.Explainer(clf).counterfactual(patients.iloc[0])
    assert (found.critical, found.potential, found.undecided) == ((), (), ())
