"""Building classifiers, deciding, and the errors on the way."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from random_classifiers import pgmpy_network

import aspx
from aspx import AspxError

ODD_LABELS = [
    "<7.5",
    "5-12",
    "None",
    "Asy/Patch",
    "größer",
    'a"b\\',
    "it's",
    "(0, 5]",
    "a\nb",
    "a\0b",
    "a\0c",
]
ODD_LABELS += [7, "7", -3, 2**40, True, 2.5, pd.Interval(0, 5), ") :- x. %"]


@pytest.fixture
def gate():
    return pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "both": [0, 0, 0, 1]})


@pytest.mark.parametrize("representation", ["table", "diagram", "scan"], indirect=True)
def test_labels_come_back_as_they_went_in(representation):
    frame = pd.DataFrame(
        {'größe "x"': pd.Series(ODD_LABELS, dtype=object), 3: pd.Series(ODD_LABELS[::-1], dtype=object)}
    )
    why = aspx.Explainer(aspx.from_table(frame, 3))
    for value, outcome in zip(ODD_LABELS, ODD_LABELS[::-1], strict=True):
        x = {'größe "x"': value}
        (answer,) = why.query("now(V) :- current(O,V), observation(O).", x)
        found = [why.prime_implicants(x)[0]['größe "x"'], answer["now"][0][0], why.counterfactual(x).value]
        assert [(type(label), label) for label in found] == [(type(v), v) for v in (value, value, outcome)]


@pytest.mark.parametrize(
    ("instance", "message"),
    [
        ({"a": 0}, "no value for 'b'"),
        ({"a": 0, "b": 5}, "variable 'b': unknown value 5; expected one of 0, 1"),
        ({"a": 0, "b": None}, "the value is missing"),
        ({"a": 0, "b": [1]}, r"unknown value \[1\]"),
        ([0, 1], "a mapping, a Series or a row of an array, not a list"),
    ],
)
def test_a_bad_instance_is_refused(gate, instance, message):
    with pytest.raises(AspxError, match=message):
        aspx.from_table(gate, "both").evaluate(instance)


def test_an_unseen_value_names_its_row_its_column_and_a_near_match():
    clf = aspx.fit(pd.DataFrame({"crime": ["no", "yes"], "party": ["d", "r"]}), "party")
    with pytest.raises(AspxError) as error:
        clf.predict(pd.DataFrame({"crime": ["no", "Yes"]}, index=[3, 12]))
    assert str(error.value) == (
        "row 12, column 'crime': unknown value 'Yes'; expected one of 'no', 'yes' (did you mean 'yes'?)"
    )


def by_label(*labels):
    """A classifier that decides the position of its one observation's label."""
    return aspx.from_table(pd.DataFrame({"x": labels, "position": range(len(labels))}), "position")


@pytest.mark.parametrize(("label", "given"), [("K\u00f6ln", "Ko\u0308ln"), ("Ko\u0308ln", "K\u00f6ln")])
def test_an_accent_matches_however_it_is_stored(label, given):
    assert by_label("Ulm", label).predict(pd.DataFrame({"x": [given, "Ulm"]}))["position"].tolist() == [1, 0]


def test_labels_that_differ_only_in_how_they_are_stored_must_be_given_exactly():
    letter, with_ring, angstrom_sign = "\u00c5", "A\u030a", "\u212b"
    with pytest.warns(aspx.AspxWarning, match="has both"):
        clf = by_label(letter, with_ring)
    assert clf.predict(pd.DataFrame({"x": [with_ring, letter]}))["position"].tolist() == [1, 0]
    with pytest.raises(AspxError, match="is ambiguous"):
        clf.evaluate({"x": angstrom_sign})


@pytest.mark.parametrize(
    ("label", "hint"),
    [("NA", "so does aspx.read_data in a column of numbers"), ("None", "aspx.read_data does not")],
)
def test_a_blank_says_which_reader_may_have_lost_its_label(label, hint):
    with pytest.raises(AspxError, match=f"pandas reads '{label}' as missing.*{hint}"):
        by_label("1", label).evaluate({"x": None})


def test_results_line_up_with_a_shuffled_frame_with_a_repeated_index_and_extra_columns(gate):
    clf = aspx.from_table(gate, "both")
    frame = pd.DataFrame({"note": list("wxyz"), "b": [1, 0, 1, 1], "a": [1, 1, 0, 1]}, index=[9, 2, 9, 0])
    explained = aspx.Explainer(clf).explain_all(frame)
    assert clf.predict(frame)["both"].tolist() == explained["prediction"].tolist() == [1, 0, 0, 1]
    assert clf.predict(frame).index.tolist() == explained.index.tolist() == [9, 2, 9, 0]
    assert [x.evaluation["a"] for x in explained["counterfactual"]] == [1, 1, 0, 1]
    assert clf.predict(frame.head(0)).shape == (0, 1)
    assert aspx.Explainer(clf).explain_all(frame.head(0)).shape == (0, 2)


def test_bad_tables_are_refused(gate):
    with pytest.raises(AspxError, match=r"3 of 4 evaluations, and none for \{'a': 0, 'b': 1\}.*partial=True"):
        aspx.from_table(gate.drop(1), "both")
    with pytest.raises(AspxError, match="row 3 and row 4 contradict"):
        aspx.from_table(pd.concat([gate, gate.tail(1).assign(both=0)], ignore_index=True), "both")
    with pytest.raises(AspxError, match=r"unknown classification 'bth'.*did you mean 'both'"):
        aspx.from_table(gate, "bth")
    with pytest.raises(AspxError, match="cannot influence itself"):
        aspx.from_table(gate, "both", influences=[("both", "both")])
    with pytest.raises(AspxError, match="'a' is not among the classifications"):
        aspx.from_table(gate, "both", influences=[("b", "a")])


def test_an_impossible_instance_is_an_error(gate):
    why = aspx.Explainer(aspx.from_table(gate.drop(1), "both", partial=True))
    with pytest.raises(AspxError, match="impossible"):
        why.counterfactual({"a": 0, "b": 1})


def test_a_partial_table_may_lie_in_a_vast_space():
    rows = pd.DataFrame(np.vstack([np.zeros(90, int), np.eye(90, dtype=int)])).assign(c=[0] + [1] * 89 + [0])
    why = aspx.Explainer(aspx.from_table(rows, "c", partial=True))
    assert [edge.source for edge in why.counterfactual(rows.iloc[0]).critical] == list(range(89))
    assert list(why.prime_implicants(rows.iloc[0])) == [dict.fromkeys(range(89), 0)]


def test_the_target_must_be_named_when_there_are_several(gate):
    clf = aspx.from_table(gate.assign(either=[0, 1, 1, 1]), ["both", "either"])
    with pytest.raises(AspxError, match="name the target"):
        aspx.Explainer(clf)
    with pytest.raises(AspxError, match="unknown classification 'neither'"):
        aspx.Explainer(clf, "neither")


def test_a_table_over_the_limit_is_refused_before_the_function_is_called():
    with pytest.raises(AspxError, match="8,388,608 evaluations, over the limit of 5,000,000"):
        aspx.from_function(pytest.fail, dict.fromkeys(range(23), (0, 1)), "c")


@pytest.mark.slow
def test_a_table_of_four_million_evaluations_is_explained():
    clf = aspx.from_function(lambda rows: rows[0] & rows[21], dict.fromkeys(range(22), (0, 1)), "c")
    assert list(aspx.Explainer(clf).prime_implicants(dict.fromkeys(range(22), 1))) == [{0: 1, 21: 1}]


@pytest.mark.parametrize("predict", [lambda rows: [0], lambda rows: 1, lambda rows: [None] * len(rows)])
def test_a_function_must_label_every_row(predict):
    with pytest.raises(AspxError, match=r"every row|each of the 2 rows"):
        aspx.from_function(predict, {"a": [0, 1]}, "c")


def test_each_classification_takes_its_own_likeliest_value_and_not_the_joint_one():
    domains = {"c": ["keep", "drop"], "hidden": [0, 1], "seen": [0, 1]}
    even = {0: 0.5, 1: 0.5}
    tables = {
        "c": {(): {"keep": 0.6, "drop": 0.4}},
        "hidden": {("keep",): even, ("drop",): {0: 1, 1: 0}},
        "seen": {("keep",): even, ("drop",): even},
    }
    network = pgmpy_network(domains, {"c": [], "hidden": ["c"], "seen": ["c"]}, tables)
    assert aspx.from_network(network, target="c", observations=["seen"]).evaluate({"seen": 0})["c"] == "keep"


def test_tiny_probabilities_do_not_pass_for_impossible():
    names = [f"o{i}" for i in range(4)]
    domains = dict.fromkeys(["c", "d", *names], (0, 1))
    rare = {(0,): {0: 1, 1: 1e-100}, (1,): {0: 1, 1: 2e-100}}
    tables = {"c": {(): {0: 0.5, 1: 0.5}}, "d": {(): {0: 0.5, 1: 0.5}}} | dict.fromkeys(names, rare)
    network = pgmpy_network(domains, {"c": [], "d": []} | {name: ["c"] for name in names}, tables)
    assert aspx.from_network(network, observations=names).evaluate(dict.fromkeys(names, 1))["c"] == 1


@pytest.mark.slow
def test_an_exact_tie_and_every_structure_are_the_same_under_every_hash_seed(data):
    script = f"""
import aspx
data = aspx.read_data({str(data / "tennis.csv")!r})
clf = aspx.fit(data, "PlayTennis", structure=[("Outlook", "PlayTennis"), ("Wind", "PlayTennis")], alpha=0)
print(clf.evaluate(dict(data.iloc[0], Outlook="sunny", Wind="strong"))["PlayTennis"])
for structure in ("naive", "tan", "brl", "search"):
    clf = aspx.fit(data, "PlayTennis", structure=structure)
    found = aspx.Explainer(clf).explain_all(data, ["counterfactual", "prime_implicants", "contrastive"])
    print(list(clf.network.edges), found.iloc[:, 1:].map(lambda result: result.to_dict()).to_numpy().tolist())
"""
    outputs = {
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "123"
    }
    assert [output.split()[0] for output in outputs] == [b"no"]


def test_a_threshold_moves_the_decision():
    """The applicant's odds are 0.3 x 0.96 x 0.3 x 0.6 x 0.03 to 0.7 x 0.1 x 0.8 x 0.85 x 0.89: 0.0354."""
    network, x = aspx.examples.admissions().network, {"work": "+", "first_time": "-", "exam": "-", "gpa": "-"}
    decide = [
        aspx.from_network(network, threshold=("+", t)).evaluate(x)["admit"] for t in (0, 0.035, 0.036, 1)
    ]
    assert decide == ["+", "+", "-", "-"]
    for threshold, message in [
        (("+", 2), "from 0 to 1"),
        (0.5, "value, probability"),
        (("?", 0.5), "unknown"),
    ]:
        with pytest.raises(AspxError, match=message):
            aspx.from_network(network, threshold=threshold)


def test_a_threshold_on_six_values_yields_to_the_likeliest_of_the_others(child):
    table = child.table()[list(child.observations)]
    chances, decisions = (
        child.predict_proba(table),
        child.with_threshold("Lung", 0.1).predict(table)["Disease"],
    )
    expected = chances.drop(columns="Lung").idxmax(axis=1).mask(chances["Lung"] >= 0.1, "Lung")
    assert decisions.tolist() == expected.tolist() != child.predict(table)["Disease"].tolist()
    built = aspx.from_network(child.network, target="Disease", threshold=("Lung", 0.1))
    assert built.predict(table)["Disease"].equals(decisions)


def test_influencers_are_children_and_the_observed_blanket(child):
    assert {a for a, b in child.influences if b == "Sick"} == {"Grunting", "Age"}
    assert {a for a, b in child.influences if b == "HypDistrib"} == {"LowerBodyO2"}
    clf = aspx.from_network(child.network, target="Disease", observations=["Sick", "CO2", "Grunting"])
    assert {a for a, b in clf.influences if b == "LungParench"} == {
        "Sick",
        "CO2",
        "Grunting",
        "ChestXray",
        "HypoxiaInO2",
    }


def test_a_continuous_network_is_refused():
    from pgmpy.models import LinearGaussianBayesianNetwork

    for use in (aspx.from_network, aspx.extract_rules):
        with pytest.raises(AspxError, match=r"LinearGaussianBayesianNetwork.*continuous"):
            use(LinearGaussianBayesianNetwork([("a", "b")]))


def test_pgmpys_naive_bayes_is_explained_from_its_weights(wide):
    from pgmpy.models import NaiveBayes

    ours, model = aspx.fit(wide, "class"), NaiveBayes(list(wide.columns[:-1]), "class")
    model.add_cpds(*ours.network.cpds)
    clf = aspx.from_network(model)
    assert clf.predict(wide).equals(ours.predict(wide))
    assert len(aspx.Explainer(clf).prime_implicants(wide.iloc[0], limit=2)) == 2


def test_importing_and_fitting_leave_pgmpy_alone():
    script = (
        "import aspx, sys; aspx.Explainer(aspx.examples.admissions()).facts(); print('pgmpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
