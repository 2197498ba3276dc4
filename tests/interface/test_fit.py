"""Fitting: columns, bins, missing cells and structures."""

import random

import checks
import numpy as np
import oracle
import pandas as pd
import pytest
from random_classifiers import Case
from sklearn.naive_bayes import CategoricalNB
from sklearn.preprocessing import OrdinalEncoder

import aspx
from aspx import AspxError, AspxWarning
from aspx._classifiers.network.structure import k2_score


@pytest.fixture
def people():
    ages = np.linspace(20, 60, 41)
    return pd.DataFrame({"age": ages + 0.25, "pet": ["cat", "dog"] * 20 + ["cat"], "old": ages > 40})


def parents(clf, name):
    return set(clf.network.get_parents(name))


def test_naive_bayes_predicts_as_scikit_learn_does(adult):
    features = OrdinalEncoder().fit_transform(adult.drop(columns="Income"))
    expected = CategoricalNB(alpha=0.5).fit(features, adult["Income"]).predict(features)
    assert aspx.fit(adult, "Income", alpha=0.5).predict(adult)["Income"].tolist() == expected.tolist()


def test_domains_are_sorted_or_in_a_categoricals_order():
    sizes = pd.Categorical(["s", "l", "l"], ["s", "m", "l"])
    clf = aspx.fit(pd.DataFrame({"size": sizes, "n": [10, 9, 10], "c": ["y", "x", "y"]}), "c")
    assert dict(clf.domains) == {"size": ("s", "m", "l"), "n": (9, 10), "c": ("x", "y")}


def test_bins_are_those_of_pd_cut_and_take_raw_values_of_any_size(people):
    clf = aspx.fit(people, "old", bins=4)
    labels = ("<=30.25", "(30.25, 40.25]", "(40.25, 50.25]", ">50.25")
    assert clf.domains["age"] == labels
    assert [labels.index(clf.evaluate(row)["age"]) for _, row in people.iterrows()] == list(
        pd.cut(people.age, 4, labels=False)
    )
    found = [clf.evaluate({"age": age, "pet": "cat"})["age"] for age in (-5, "35", labels[2], 1e9)]
    assert found == list(labels)
    assert aspx.fit(people, "old", bins={"age": [0, 30, 100]}).domains["age"] == ("<=30", ">30")
    with pytest.raises(AspxError, match="'young' is not a number"):
        clf.evaluate({"age": "young", "pet": "cat"})


@pytest.mark.parametrize(
    ("bins", "message"),
    [
        (None, "column 'age' looks continuous.*bins="),
        ({"agee": 3}, "did you mean 'age'"),
        ({"age": [3, 1]}, "rising edges"),
        ({"age": 3, "pet": 2}, "row 0, column 'pet': 'cat' is not a number"),
        (0, "at least 1"),
        (2.5, "whole number"),
        ({"age": 10**9}, "over the limit"),
    ],
)
def test_bad_bins_are_refused(people, bins, message):
    with pytest.raises(AspxError, match=message):
        aspx.fit(people, "old", bins=bins)


def test_one_stray_word_in_a_numeric_column_is_found(people):
    people["age"] = people["age"].astype(object).where(people.index != 7, "n/a")
    with pytest.raises(AspxError, match="row 7, column 'age': 'n/a' is not a number"):
        aspx.fit(people, "old", bins=3)


def test_identifiers_and_measurements_are_refused_by_name(people, data):
    with pytest.raises(AspxError, match="column 'name' looks like an identifier"):
        aspx.fit(people.assign(name=[f"p{i}" for i in people.index]), "old", bins=3)
    with pytest.raises(AspxError, match="column 'Instance_name' looks like an identifier"):
        aspx.fit(aspx.read_data(data / "splice.arff"), "Class")
    with pytest.raises(AspxError, match=r"column 'age' looks continuous.*302"):
        aspx.fit(aspx.read_data(data / "parole.csv"), "violator")
    assert len(aspx.fit(people.astype({"age": "category"}), "old").domains["age"]) == 41


def test_missing_is_a_value_of_its_own_in_every_call():
    frame = pd.DataFrame({"a": ["x", None, np.nan, "x"], "n": [1.0, np.nan, np.nan, 9.0], "c": list("pqqp")})
    clf = aspx.fit(frame, "c", bins={"n": 2})
    assert (clf.domains["a"], clf.domains["n"]) == (("x", None), ("<=5", ">5", None))
    assert clf.predict(frame)["c"].tolist() == list("pqqp")
    assert clf.network.check_model()
    for blank in (None, np.nan, pd.NA, ""):
        assert clf.evaluate({"a": blank, "n": blank}) == {"a": None, "n": None, "c": "q"}
    assert 'current("a",missing).' in aspx.Explainer(clf).facts(frame.iloc[1])


def test_rows_with_no_target_are_left_out_and_counted():
    frame = pd.DataFrame({"a": list("xyzz"), "c": ["p", "q", None, None]})
    with pytest.warns(AspxWarning, match="left out 2 of 4 rows") as caught:
        assert dict(aspx.fit(frame, "c").domains) == {"a": ("x", "y"), "c": ("p", "q")}
    assert caught[0].filename == __file__


def test_labels_that_differ_in_case_draw_a_warning():
    with pytest.warns(AspxWarning, match="both 'Yes' and 'yes'"):
        aspx.fit(pd.DataFrame({"a": ["Yes", "yes"], "c": [0, 1]}), "c")


def test_interval_labels_are_unchanged_everywhere():
    frame = pd.DataFrame({"n": pd.cut([1, 7], [0, 5, 10]), "c": ["low", "high"]})
    why = aspx.Explainer(aspx.fit(frame, "c"))
    found = why.prime_implicants(frame.iloc[0])
    assert list(found) == [{"n": pd.Interval(0, 5)}]
    assert "n = (0, 5]" in str(found)
    assert found.to_dict()["answers"] == [{"n": "(0, 5]"}]
    assert 'current("n","(0, 5]").' in why.facts({"n": "(0, 5]"})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"structure": [("pet", "old"), ("old", "pet")]}, "cycle, .*'pet' -> 'old'"),
        ({"structure": [("pet", "pet")]}, "cycle"),
        ({"structure": [("pets", "old")]}, "unknown column in structure 'pets'"),
        ({"structure": "tree"}, "unknown structure 'tree'"),
        ({"structure": ["pet", "old"]}, "pairs"),
        ({"forbidden": [("old", "pet")]}, "forbidden arc 'old' -> 'pet'"),
        ({"alpha": -1}, "alpha must be"),
        ({"max_parents": 0}, "max_parents must be"),
    ],
)
def test_bad_options_are_refused(people, options, message):
    with pytest.raises(AspxError, match=message):
        aspx.fit(people, "old", bins=3, **options)


def test_bad_targets_are_refused(people):
    with pytest.raises(AspxError, match="unknown target 'Old'"):
        aspx.fit(people, "Old")
    with pytest.raises(AspxError, match="'old' has only one value, True"):
        aspx.fit(people.assign(old=True), "old", bins=3)


def test_a_conditional_table_too_large_to_hold_is_refused(wide):
    with pytest.raises(AspxError, match=r"conditional table of 'class' would have .* cells, over the limit"):
        aspx.fit(wide, "class", structure=[(f"f{i}", "class") for i in range(60)])


def score(frame, target, names):
    codes = frame.apply(lambda column: pd.factorize(column)[0]).to_numpy()
    columns = list(frame.columns)
    return k2_score(codes, columns.index(target), frame[target].nunique())(tuple(map(columns.index, names)))


def test_k2_follows_the_formula_with_three_classes_and_unseen_parent_states():
    rng = random.Random(0)
    rows = [{"a": rng.randrange(4), "b": rng.randrange(5), "c": rng.randrange(3)} for _ in range(15)]
    assert len({(row["a"], row["b"]) for row in rows}) < 20
    for names in ([], ["a"], ["a", "b"]):
        assert score(pd.DataFrame(rows), "c", names) == pytest.approx(oracle.k2(rows, "c", names))


def test_brl_finds_the_published_parents(adult, tennis):
    found = parents(aspx.fit(adult, "Income", structure="brl"), "Income")
    assert found == {"Education", "Relationship"}
    assert score(adult, "Income", found) == pytest.approx(-11957.5433, abs=1e-4)
    found = parents(aspx.fit(tennis, "PlayTennis", structure="brl"), "PlayTennis")
    assert len(found) == 2
    assert oracle.k2(tennis.to_dict("records"), "PlayTennis", list(found)) == pytest.approx(-8.9588, abs=1e-4)


def test_searches_keep_to_forbidden_arcs_and_the_most_parents(adult):
    clf = aspx.fit(adult, "Income", structure="brl", forbidden=[("Relationship", "Income")], max_parents=1)
    assert parents(clf, "Income") == {"MaritalStatus"}
    clf = aspx.fit(
        adult, "Income", structure="search", forbidden=[("Income", x) for x in adult], max_parents=2
    )
    assert clf.network.check_model()
    assert not clf.network.get_children("Income")
    assert max(len(parents(clf, name)) for name in adult) == len(parents(clf, "Income")) == 2


def test_tan_joins_the_features_that_depend_on_each_other():
    rng = np.random.default_rng(0)
    first = rng.integers(0, 2, 500)
    second = first ^ (rng.random(500) < 0.1)
    frame = pd.DataFrame(
        {"a": first, "z": second ^ (rng.random(500) < 0.1), "b": second, "c": rng.integers(0, 2, 500)}
    )
    arcs = set(aspx.fit(frame, "c", structure="tan").network.edges)
    assert arcs == {("c", "a"), ("c", "b"), ("c", "z"), ("a", "b"), ("b", "z")}


def test_fitting_predicting_and_rules_work_past_the_table_limit(mushroom):
    clf = aspx.fit(mushroom, "class", structure="tan")
    assert (clf.predict(mushroom)["class"] == mushroom["class"]).mean() > 0.99
    assert len(aspx.extract_rules(clf)) > 100
    with pytest.raises(AspxError, match="over the limit"):
        clf.table()


def test_observations_that_affect_nothing_do_not_count_toward_the_limit(mushroom):
    clf = aspx.fit(mushroom, "class", structure="brl")
    why, x = aspx.Explainer(clf), mushroom.iloc[0]
    assert set(why.counterfactual(x).relevant) <= parents(clf, "class") | {"class"}
    assert {name for kept in why.prime_implicants(x) for name in kept} <= parents(clf, "class")


@pytest.mark.parametrize("structure", ["tan", "brl"])
@pytest.mark.slow
def test_learnt_voting_classifiers_agree_with_the_oracle(votes, structure):
    clf = aspx.fit(votes, "party", structure=structure)
    domains, observations = {x: sorted(set(votes[x])) for x in votes}, list(votes.columns[1:])
    arcs = {name: sorted(parents(clf, name)) for name in votes}
    exact = oracle.fitted_tables(votes.to_dict("records"), domains, arcs, alpha=1)
    tables = {x: {s: {v: float(p) for v, p in c.items()} for s, c in own.items()} for x, own in exact.items()}
    sigma = oracle.network_sigma(domains, arcs, tables, observations)
    assert clf.table()["party"].tolist() == [row["party"] for row in sigma]
    why = aspx.Explainer(clf)
    for e in (clf.evaluate(votes.iloc[row]) for row in (0, 7)):
        checks.check_counterfactual(why, Case(clf, sigma, observations, clf.influences, "party"), e)
        flips = oracle.difference_sets(sigma, observations, e, lambda row, e=e: row["party"] != e["party"])
        contrastive = oracle.minimal(flips)
        assert checks.name_sets(why.contrastive(e)) == contrastive
        assert checks.name_sets(why.prime_implicants(e)) == oracle.hitting_sets(contrastive, observations)
        checks.check_minimum_cardinality(why, Case(clf, sigma, observations, (), "party"), e)


def test_a_cut_just_under_a_value_has_a_short_label_that_is_still_true():
    frame = pd.DataFrame({"hue": [0.48, 0.89, 1.2, 1.71], "c": list("aabb")})
    assert pd.cut(frame["hue"], 3, labels=False).tolist() == [0, 1, 1, 2]
    assert aspx.fit(frame, "c", bins=3).domains["hue"] == ("<=0.8899", "(0.8899, 1.3]", ">1.3")


def test_an_empty_bin_of_a_root_is_named_as_impossible():
    data = pd.DataFrame({"x": [1, 2, 3, 4, 28, 29, 30, 31] * 3, "y": list("aaaabbbb") * 3})
    with pytest.raises(AspxError, match=r"impossible: 'x' = '\(11, 21\]' has probability zero"):
        aspx.fit(data, "y", structure="brl", bins=3).evaluate({"x": 15})


def test_a_column_in_the_place_of_the_targets_name_is_an_error():
    data = pd.DataFrame({"x": [0, 1], "y": [0, 1]})
    with pytest.raises(AspxError, match="the target must be one of 'x', 'y', not a Series"):
        aspx.fit(data, data["y"])


@pytest.mark.parametrize(("edges", "bins"), [([0, 50], "'any'"), ([2, 3, 30], "'<=3', '>3'")])
def test_cuts_that_are_taken_for_the_ends_draw_a_warning(edges, bins):
    data = pd.DataFrame({"x": [1, 2, 30, 31], "y": list("aabb")})
    with pytest.warns(aspx.AspxWarning, match=f"column 'x' gets the bins {bins}, .*-inf and inf"):
        aspx.fit(data, "y", bins={"x": edges})
    assert len(aspx.fit(data, "y", bins={"x": [-np.inf, *edges, np.inf]}).domains["x"]) == len(edges) + 1
