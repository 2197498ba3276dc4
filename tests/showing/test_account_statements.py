"""Every statement on a case's page is true of the classifier, and so no two of them disagree."""

import graphlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from case_pages import GRAPH, Page, World
from sklearn.ensemble import RandomForestClassifier

import aspx

LOANS = Path(__file__).resolve().parents[2] / "examples/loans.csv"
SIGNS = ["edema", "spiders", "jaundice", "alcoholism", "albumin"]
READINGS = ["CVP", "PCWP", "BP", "HISTORY"]


def sampled(network, count, seed):
    """Cases drawn from a network's own tables."""
    rng, codes, cases = np.random.default_rng(seed), {}, {}
    for name in graphlib.TopologicalSorter({x: network.get_parents(x) for x in network}).static_order():
        table = network.get_cpds(name)
        shares = table.values[:, *(codes[parent] for parent in table.variables[1:])]
        bounds = shares.reshape(len(shares), -1).cumsum(axis=0)[:-1]
        codes[name] = (rng.random(count) > bounds).sum(axis=0)
        cases[name] = np.array(table.state_names[name], object)[codes[name]]
    return pd.DataFrame(cases)


def check_pages(world, count, seed, tests=()):
    """Check random cases' pages, a third with frozen findings, and that their text says the same."""
    rng = np.random.default_rng(seed)
    for at in range(count):
        x = {name: values[rng.integers(len(values))] for name, values in world.values.items()}
        frozen = [] if at % 3 else rng.choice(list(x), 2, replace=False).tolist()
        account = world.why.account(x | world.uncertain, frozen=frozen, timeout=None)
        page = Page(account.to_html(), world, x, frozen, tests)
        page.check()
        text = str(account)
        assert page.why_not_the_likeliest().strip(" ()") in text.splitlines()[0]
        for title in page.sections.keys() - {"", "The model", GRAPH}:
            assert all(line in text for line in [title, *page.take(title)])


def with_threshold(clf, threshold):
    return clf if threshold is None else clf.with_threshold(*threshold)


def check_network(clf, names, uncertain, threshold, count):
    values = {name: clf.domains[name] for name in names}
    uncertain = {name: aspx.Likelihood(weights) for name, weights in uncertain.items()}
    world = World(with_threshold(clf, threshold), values, uncertain, threshold)
    leaves = set(world.network.get_leaves()).difference(names, uncertain)
    check_pages(world, count, seed=len(str(threshold)) + len(uncertain), tests=sorted(leaves))


@pytest.fixture(scope="module")
def hepar():
    return aspx.examples.hepar()


@pytest.fixture(scope="module")
def alarm(data):
    return aspx.from_network(data / "alarm.bif", target="HYPOVOLEMIA", missing="unobserved")


@pytest.mark.slow
@pytest.mark.parametrize("threshold", [None, ("decompensate", 0.3)])
@pytest.mark.parametrize("uncertain", [{}, {"spleen": {"present": 0.8, "absent": 0.2}}])
def test_what_a_page_says_of_hepar_is_true(hepar, uncertain, threshold):
    check_network(hepar, SIGNS, uncertain, threshold, count=6)


@pytest.mark.slow
@pytest.mark.parametrize("threshold", [None, ("TRUE", 0.15)])
@pytest.mark.parametrize("uncertain", [{}, {"HRBP": {"LOW": 1, "NORMAL": 2, "HIGH": 5}}])
def test_what_a_page_says_of_alarm_is_true(alarm, uncertain, threshold):
    check_network(alarm, READINGS, uncertain, threshold, count=7)


@pytest.mark.slow
@pytest.mark.parametrize("threshold", [None, ("granted", 0.8)])
@pytest.mark.parametrize("uncertain", [{}, {"debts": aspx.Likelihood({"no": 3, "yes": 1})}])
def test_what_a_page_says_of_loans_is_true(uncertain, threshold):
    clf = aspx.fit(aspx.read_data(LOANS), "loan", bins=3, missing="unobserved")
    values = {name: clf.domains[name] for name in clf.observations if name not in uncertain}
    values["age"] = range(19, 69)
    check_pages(World(with_threshold(clf, threshold), values, uncertain, threshold), count=20, seed=0)


@pytest.mark.slow
@pytest.mark.parametrize("threshold", [None, ("high", 0.25)])
def test_what_a_page_says_of_a_forest_is_true(threshold):
    rng = np.random.default_rng(0)
    values = {"age": range(20, 40), "pay": range(6), "job": range(2), "kids": range(3)}
    rows = pd.DataFrame({name: rng.choice(numbers, 300) for name, numbers in values.items()})
    score = (rows.age - 30).abs() / 4 + rows.pay / 2 + rows.job + rng.normal(0, 0.7, 300)
    tier = pd.cut(score, [-9, 2.3, 3.6, 99], labels=["low", "middle", "high"]).astype(str).rename("tier")
    forest = RandomForestClassifier(9, max_depth=4, random_state=0).fit(rows, tier)
    clf = with_threshold(aspx.from_sklearn(forest, data=rows), threshold)
    check_pages(World(clf, values, None, threshold), count=35, seed=0)


@pytest.mark.slow
@pytest.mark.parametrize("findings", [2, 8, None])
@pytest.mark.parametrize("name", ["hepar", "alarm"])
def test_at_most_one_in_twenty_of_a_networks_own_cases_is_warned_of(name, findings, request):
    clf = request.getfixturevalue(name)
    network = clf.network
    names = sorted(network.get_leaves())[:findings]
    cases = sampled(network, 100 if findings is None else 300, seed=0)[names]
    surprises = aspx.Explainer(clf).explain_all(cases, "surprise")["surprise"]
    assert np.mean([bool(surprise.suspect) for surprise in surprises]) <= 0.05


@pytest.mark.parametrize("seed", range(5))
def test_the_exact_share_of_cases_that_are_warned_of_is_at_most_one_in_twenty(seed):
    rng = np.random.default_rng(seed)
    cause = rng.integers(2, size=2000)
    rows = {"y": cause}
    for name in "abc":
        shares = rng.dirichlet([0.3] * 3, size=2)
        rows[name] = (rng.random((2000, 1)) > shares.cumsum(axis=1)[cause, :-1]).sum(axis=1)
    clf = aspx.fit(pd.DataFrame(rows).astype(str), "y")
    tables = {name: clf.network.get_cpds(name) for name in rows}
    why, share = aspx.Explainer(clf), 0
    for x in clf.table().drop(columns="y").to_dict("records"):
        if why.surprise(x).suspect:
            likelihoods = [tables[name].values[tables[name].state_names[name].index(x[name])] for name in x]
            share += tables["y"].values @ np.prod(likelihoods, axis=0)
    assert 0 < share <= 0.05


@pytest.mark.slow
def test_a_finding_with_a_chance_of_one_in_five_hundred_is_warned_of_among_forty_one(hepar):
    leaves = hepar.network.get_leaves()
    signs = ["edema", "spleen", "spiders", "edge", "irregular_liver", "palms", "carcinoma", "alcohol"]
    x = {name: hepar.domains[name][-1] for name in leaves} | dict.fromkeys(signs, "present")
    found = aspx.Explainer(hepar).surprise(x)
    assert found.suspect == ("albumin",) and found.conflict < 0
    assert found.probability["albumin"] == pytest.approx(0.002, abs=1e-4)
    assert "Check the record of albumin for a slip." in str(found)
