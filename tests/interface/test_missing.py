"""Incomplete cases and probabilities, as users meet them."""

import json
import warnings

import numpy as np
import pandas as pd
import pytest
from builders import EXAMPLES

import aspx
from aspx import AspxError, AspxWarning
from benchmarks import datasets

LOANS = [EXAMPLES / "loans.csv", "--target", "loan", "--bins", "3"]


@pytest.fixture
def clf(admissions):
    return aspx.from_network(admissions.classifier.network, target="admit", missing="unobserved")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "target"), [("alarm", "LVFAILURE"), ("child", "Disease"), ("hepar2", "Cirrhosis")]
)
def test_posteriors_agree_with_variable_elimination(data, name, target):
    with warnings.catch_warnings(action="ignore"):
        from pgmpy.inference import VariableElimination
    network, rng = aspx.read_network(data / f"{name}.bif"), np.random.default_rng(0)
    clf = aspx.from_network(network, target=target, observations="all", missing="unobserved")
    frame = datasets.patients(network, 12, 0).drop(columns=target)
    frame = frame.where(rng.random(frame.shape) < rng.random((12, 1)) * 0.6)
    engine, other = VariableElimination(network), frame.columns[3]
    for variable, rows in ((target, frame), (other, frame.drop(columns=other))):
        together = clf.predict_proba(rows, variable)
        for at, row in rows.iterrows():
            expected = engine.query([variable], row.dropna().to_dict(), show_progress=False).values
            assert together.loc[at].tolist() == pytest.approx(expected, abs=1e-9, rel=0)
            assert clf.predict_proba(rows.loc[[at]], variable).iloc[0].tolist() == pytest.approx(
                expected, abs=1e-9, rel=0
            )


def test_every_way_of_leaving_a_finding_out_is_the_same(clf):
    gaps = {"first_time": None, "exam": float("nan"), "gpa": " "}
    assert clf.evaluate({"work": "+"} | gaps) == clf.evaluate({"work": "+"}) == {"work": "+", "admit": "+"}
    frame = pd.DataFrame([{"work": "+"} | gaps, {"work": "+", "gpa": pd.NA}], ["a", "b"])
    chances = clf.predict_proba(frame)
    assert (list(chances.index), list(chances), chances["+"].round(6).tolist()) == (
        ["a", "b"],
        ["-", "+"],
        [0.804469] * 2,
    )
    assert clf.predict_proba(pd.DataFrame(index=[0]))["+"].tolist() == pytest.approx([0.3])
    assert clf.predict(frame.head(0)).shape == (0, 1) and clf.predict_proba(frame.head(0)).shape == (0, 2)


@pytest.mark.parametrize("slip", ["gap", "GPA", "exams", "first time", "wrok"])
def test_a_slip_in_a_name_is_an_error_and_not_a_dropped_finding(clf, slip):
    with pytest.raises(AspxError, match=f"'{slip}' is no observation .did you mean"):
        clf.evaluate({slip: "+"})
    with pytest.raises(AspxError, match="is no observation"):
        clf.predict(pd.DataFrame({slip: ["+"]}))
    assert clf.evaluate({"work": "+", "patient": 7})["admit"] == "+"


def test_a_finding_that_is_ignored_and_differs_draws_one_warning(child, child_case):
    inferred = child.evaluate(child_case)
    given = inferred | {
        "Grunting": "no",
        "Sick": "no" if inferred["Sick"] == "yes" else "yes",
        "Disease": "TGA",
    }
    why, frame = aspx.Explainer(child), pd.DataFrame([given] * 3)
    for call, argument in [
        (child.evaluate, given),
        (why.contrastive, given),
        (child.predict, frame),
        (child.predict_proba, frame),
        (why.explain_all, frame),
    ]:
        with pytest.warns(
            AspxWarning, match="ignored what is given for 'Grunting', 'Sick', which differs"
        ) as caught:
            call(argument)
        assert len(caught) == 1
    with warnings.catch_warnings(action="error"):
        child.evaluate(inferred | {"Disease": "TGA", "Sick": None})


def test_an_unknown_value_may_be_summed_out(admissions, clf):
    frame = pd.DataFrame({"work": "+", "first_time": ["?", "+"], "exam": None, "gpa": "unheard of"})
    with pytest.raises(AspxError, match="unknown value"):
        clf.predict(frame)
    for own in (admissions.classifier, clf):
        assert own.predict_proba(frame, unknown="unobserved").equals(
            clf.predict_proba(frame[["work"]].assign(first_time=[None, "+"]))
        )
        assert own.predict(frame, unknown="unobserved")["admit"].tolist() == ["+", "+"]


def test_fit_counts_each_table_from_the_rows_that_have_its_variables():
    data = pd.DataFrame({"a": ["x", "x", None, "y", ""], "b": [1, None, 2, 2, 2], "c": list("ppppq")})
    clf = aspx.fit(data, "c", structure=[("c", "a"), ("a", "b")], missing="unobserved", alpha=0)
    assert dict(clf.domains) == {"a": ("x", "y"), "b": (1, 2), "c": ("p", "q")}
    tables = {name: clf.network.get_cpds(name).values.T.ravel().tolist() for name in data}
    assert tables == {"c": [0.8, 0.2], "a": [2 / 3, 1 / 3, 0.5, 0.5], "b": [1, 0, 0, 1]}
    with pytest.raises(AspxError, match="column 'a' has no value in any row"):
        aspx.fit(data.assign(a=None), "c", missing="unobserved")


@pytest.mark.parametrize("structure", ["naive", "tan", "brl", "search"])
def test_every_structure_is_fitted_and_audited_with_gaps(structure):
    data = aspx.read_data(LOANS[0])
    gapped = data.mask(np.random.default_rng(0).random(data.shape) < 0.15).assign(loan=data["loan"])
    clf = aspx.fit(gapped, "loan", structure=structure, bins=3, missing="unobserved")
    assert (clf.predict(data)["loan"] == data["loan"]).mean() > 0.7
    assert len(aspx.audit(clf, gapped.head(20), protected=["sex"]).explanations) == 20


def test_rows_near_a_tie_are_decided_as_their_own_classifier_decides_them():
    """Integer weights give the first class a lead of 1e-8 that floating point does not."""
    from random_classifiers import pgmpy_network

    names = [f"o{at}" for at in range(40)]
    tables = {o: {(c,): {c: 0.8, 1 - c: 0.2} for c in (0, 1)} for o in names} | {
        "c": {(): {0: 0.5 - 3e-9, 1: 0.5 + 3e-9}}
    }
    parents = {"c": []} | {o: ["c"] for o in names}
    clf = aspx.from_network(
        pgmpy_network(dict.fromkeys(parents, (0, 1)), parents, tables), missing="unobserved"
    )
    rows = [dict(zip(names, [0, 1] * pairs, strict=False)) for pairs in range(1, 20)]
    decisions = clf.predict(pd.DataFrame(rows))["c"].tolist()
    assert decisions == [clf.evaluate(x)["c"] for x in rows] and set(decisions) == {0, 1}


def test_a_classifier_without_probabilities_says_so():
    clf = aspx.examples.play_outside()
    why, frame = aspx.Explainer(clf), clf.table()
    for call in [
        lambda: clf.predict_proba(frame),
        lambda: clf.predict(frame, unknown="unobserved"),
        lambda: clf.with_threshold("+", 0.5),
        *(
            lambda ask=ask: ask(frame.iloc[0])
            for ask in (why.pros_and_cons, why.same_decision, why.next_tests, why.defeaters)
        ),
    ]:
        with pytest.raises(AspxError, match="this classifier has no probabilities"):
            call()
    assert why.counterfactual(frame.iloc[0]).probability is None


def test_printed_explanations_show_the_probability(clf):
    why = aspx.Explainer(clf)
    for ask in (
        why.counterfactual,
        why.prime_implicants,
        why.contrastive,
        why.pros_and_cons,
        why.defeaters,
        why.walk,
    ):
        assert "The probability of admit = + is 80.4%." in str(ask({"work": "+"})).splitlines()[-2:]


def test_too_many_outcomes_are_refused_and_only_the_unobserved_can_be_pending(wide):
    why = aspx.Explainer(aspx.fit(wide, "class", missing="unobserved"))
    with pytest.raises(AspxError, match=r"199 pending results.*too many to sum.*pending="):
        why.same_decision({"f0": 1})
    assert 0.5 < why.same_decision({"f0": 1}, pending=why.next_tests({"f0": 1}).index[-10:]) <= 1
    with pytest.raises(AspxError, match="the instance gives 'f0'"):
        why.defeaters({"f0": 1}, pending=["f0", "f1"])


def test_options_may_name_what_a_row_leaves_out(clf):
    rows = pd.DataFrame({"work": "+", "gpa": ["+", None]})
    found = aspx.Explainer(clf).explain_all(rows, {"recourse": {"frozen": ["gpa"], "costs": {"exam": 3}}})
    assert [list(own) for own in found["recourse"]] == [[{"work": "-"}]] * 2


def test_the_command_line_has_every_kind_with_json(cli):
    kinds = ["pros_and_cons", "same_decision", "next_tests", "defeaters", "recourse", "attribution"]
    words = [
        "explain",
        "example:admissions",
        "--missing",
        "unobserved",
        "--set",
        "work=+",
        *(f"--kind={k}" for k in kinds),
    ]
    found = json.loads(cli(*words, "--json").stdout)
    assert found["same_decision"]["same_decision"] == pytest.approx(0.813822, abs=1e-6)
    assert list(found["next_tests"]["tests"]) == ["gpa", "first_time", "exam"]
    assert (found["defeaters"]["answers"], found["recourse"]["cost"]) == ([{"gpa": "-"}], 1)
    assert found["pros_and_cons"]["supports"] == {"work": "+"} and found["attribution"]["necessary"] == [
        "work"
    ]
    assert "Proved firm" in cli(*words, "--pending", "exam").stdout


def test_the_command_line_predicts_with_probabilities(cli):
    words = ["predict", *LOANS, "--row", 4, "--set", "job=retired"]
    assert "unknown value 'retired'" in cli(*words).stderr
    (record,) = json.loads(cli(*words, "--unknown", "unobserved", "--json").stdout)
    assert (
        record["row"] == 4
        and max(record["probabilities"], key=record["probabilities"].get) == record["prediction"]
    )
    assert cli("predict", *LOANS).stdout.splitlines()[0] == "row,prediction,P(granted),P(refused)"


def test_the_command_line_reads_the_terms_of_recourse_for_every_row(cli):
    terms = [
        "--costs",
        "job=no->yes:5/2",
        "--costs",
        "debts=inf",
        "--directions",
        "income=low,middle,high",
        "--between",
        "age=,60",
        "--frozen",
        "sex",
        "--max-changes",
        2,
    ]
    records = json.loads(cli("explain", *LOANS, "--every-row", "--kind", "recourse", *terms, "--json").stdout)
    data = aspx.read_data(LOANS[0])
    options = {
        "costs": {"job": {("no", "yes"): 2.5}, "debts": np.inf},
        "directions": {"income": ["low", "middle", "high"]},
    }
    options |= {"between": {"age": (None, 60)}, "frozen": "sex", "max_changes": 2}
    expected = aspx.Explainer(aspx.fit(data, "loan", bins=3)).explain_all(data, {"recourse": options})[
        "recourse"
    ]
    assert [record["recourse"] for record in records] == [own.to_dict() for own in expected]
    assert {own.cost for own in expected} >= {None, 1, 2.5}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--kind", "contrastive", "--to", "refused"], "name another value with --to"),
        (["--kind", "recourse", "--max-changes", "-1"], "--max-changes must be"),
        (["--kind", "recourse", "--costs", "job=dear"], "--costs takes"),
        (["--set", "job=to= x"], "unknown value 'to= x'"),
        (["--alpha", "-1"], "--alpha must be"),
    ],
)
def test_the_command_line_names_flags_and_leaves_labels_alone(cli, words, message):
    assert message in cli("explain", *LOANS, "--row", 4, *words).stderr


def test_what_cannot_be_asked_of_an_unobserved_variable_says_so():
    why, x = aspx.Explainer(aspx.examples.hepar()), {"spleen": "present", "stage": 2}
    with pytest.warns(AspxWarning, match='"albumin" is unobserved in this instance'):
        why.contrastive(x, where=':- not change("albumin",_).')


def test_a_threshold_is_printed_beside_the_probability(clf):
    found = aspx.Explainer(clf.with_threshold("+", 0.01)).counterfactual({"work": "-"})
    assert str(found).endswith(
        "The probability of admit = + is 1.9%, which reaches the 1% needed to decide it."
    )


def test_a_hidden_variable_cannot_be_pending_and_the_error_says_what_to_do(child, child_case):
    with pytest.raises(aspx.AspxError, match=r"'LVH' is hidden.*observations='all'"):
        aspx.Explainer(child).same_decision(child_case, pending=["LVH"])
