"""Inputs on which an answer could be wrong and yet pass as complete, and messages that could mislead."""

import warnings
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from random_classifiers import pgmpy_network
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import aspx
from aspx import AspxError, AspxWarning
from aspx._classifiers.backends import named

ROOT = Path(__file__).resolve().parents[2]
PATIENT = dict.fromkeys(["alcoholism", "edema", "spleen", "spiders"], "present") | {"jaundice": "absent"}
TRY = """
box(b). try("Steatosis","absent").
allowed(b,O,V) :- try(O,V).
allowed(b,O,V) :- observation(O), current(O,V), not try(O,_).
stands :- explanandum(E), current(E,V), forces(b,E,V).
#show stands/0.
"""


@pytest.fixture(scope="module")
def hepar():
    return aspx.Explainer(aspx.examples.hepar())


@pytest.fixture
def loans():
    return aspx.read_data(ROOT / "examples/loans.csv")


@pytest.mark.parametrize("backend", ["table", "diagram", "scan", "network", "weights"])
def test_ties_that_chain_are_broken_one_way(data, backend):
    network = aspx.read_network(data / "faults/chained-tie.bif")
    if backend == "weights":  # the same priors, over features that say nothing
        tables = {"C": {(): network.get_cpds("C").values.tolist()}}
        tables |= {f"x{at}": {(c,): [0.4, 0.6] for c in range(3)} for at in range(24)}
        domains = {name: [0, 1, 2] if name == "C" else [0, 1] for name in tables}
        network = pgmpy_network(domains, {name: ["C"] * (name != "C") for name in tables}, tables)
    observations = "all" if backend in ("network", "weights") else ["x0", "x5", "x23"]
    with named(backend):
        why = aspx.Explainer(clf := aspx.from_network(network, target="C", observations=observations))
    for value in clf.domains["x0"]:
        x = dict.fromkeys(clf.observations, value)
        assert list(why.prime_implicants(x)) == [{}]
        assert not why.contrastive(x) and not why.recourse(x)


def test_a_box_may_name_an_unobserved_variable_only_if_it_is_pending(hepar):
    with pytest.raises(AspxError, match=r'names "Steatosis", which is unobserved.*pending='):
        hepar.query(TRY, PATIENT)
    decision = hepar.classifier.evaluate(PATIENT)["Cirrhosis"]
    for result in ("absent", "present"):
        (answer,) = hepar.query(TRY.replace("absent", result), PATIENT, pending=["Steatosis"])
        stands = hepar.classifier.evaluate(PATIENT | {"Steatosis": result})["Cirrhosis"] == decision
        assert bool(answer["stands"]) == stands == (result == "present")


def test_a_pending_variable_may_stay_unobserved(hepar):
    (answer,) = hepar.query(
        'has(V) :- domain("edge",V). now(V) :- current("edge",V).', PATIENT, pending=["edge"]
    )
    assert len(answer["has"]) == 3 and list(map(str, answer["now"][0])) == ["unobserved"]


def test_an_answer_that_chooses_an_empty_box_draws_a_warning(admissions, applicant):
    program = 'box(b). { allowed(b,O,V) } :- observation(O), current(O,V). sure :- forces(b,"admit","+").'
    with pytest.warns(AspxWarning, match="no value, so it is empty"):
        admissions.query(program, applicant)


def test_a_proof_about_the_whole_classifier_says_that_it_is_of_complete_inputs(data, cli):
    fairness, protected = ROOT / "examples/definitions/fairness.lp", 'protected("xray").'
    for missing in ("value", "unobserved"):
        clf = aspx.from_network(data / "asia.bif", target="bronc", missing=missing)
        printed = str(aspx.Explainer(clf).query([fairness, protected]))
        run = cli("query", data / "asia.bif", fairness, protected, "--target", "bronc", "--missing", missing)
        for text in (printed, run.stdout):
            assert "provably none" in text
            assert ("only complete inputs" in text) == (missing == "unobserved")


@pytest.mark.parametrize(
    ("program", "mode", "shown"),
    [("{a;b}. #project a/0.", "brave", {"a", "b"}), ("1{a;c}1. #show c/0. #show c : a.", "cautious", {"c"})],
)
def test_consequences_are_of_all_that_is_shown(admissions, program, mode, shown):
    (answer,) = admissions.query(program, consequences=mode)
    assert {name for name, atoms in answer.items() if atoms} == shown


def test_a_call_to_a_script_is_refused(admissions):
    with pytest.raises(AspxError, match=r"1:\d+.*@f"):
        admissions.query("p(@f(X)) :- observation(X).")


@pytest.mark.parametrize("flag", ["--text", "--output=smodels", "-osmodels", "--pre", "--mode=gringo"])
def test_aspx_clingo_exports_no_program_without_its_propagator(flag, process):
    files = [aspx.encodings_path() / name for name in ("forces.lp", "prime_implicants.lp")]
    clf = aspx.examples.hepar()
    findings = [f"--set={name}={clf.domains[name][-1]}" for name in clf.observations[-30:]]
    run = process("clingo", "example:hepar", *findings, "--", *files, flag)
    assert run.returncode and "other answers" in run.stderr and "_on_demand" not in run.stdout


@pytest.mark.parametrize(
    ("program", "message"),
    [("p(2147483647+1).", "32 bits"), ("p(@f(1)).", "@f"), ('p :- current("gap","+").', '"gap" is')],
)
def test_aspx_clingo_checks_a_program_as_a_query_does(program, message, tmp_path, process):
    (tmp_path / "mine.lp").write_text(program)
    said = process("clingo", "example:admissions", "--row", 0, "--", tmp_path / "mine.lp").stderr
    assert message in said


def test_missing_is_never_advised_unless_the_directions_name_it(loans):
    loans.loc[0, "job"] = None
    why = aspx.Explainer(aspx.fit(loans, "loan", bins=3))
    rows = why.explain_all(loans, ["recourse", "contrastive"])
    assert not any(None in change.values() for found in rows["recourse"] for change in found)
    for x, found in zip(loans.to_dict("records"), rows["contrastive"], strict=True):
        for change in (change for change in found if None in change.values()):
            others = ({**x, **change, "job": job} for job in ("no", "yes") if job != x["job"])
            assert all(why.classifier.evaluate(other)["loan"] == found.value for other in others)
    refused = loans[(rows["prediction"] == "refused") & (loans["job"] == "no")]
    advice = why.explain_all(refused, {"recourse": {"directions": {"job": ["no", None]}}})["recourse"]
    assert any(None in change.values() for found in advice for change in found)


def test_no_twin_has_a_protected_value_that_is_missing(loans):
    loans.loc[0, "sex"] = None
    clf = aspx.fit(loans, "loan", bins=3)
    decided = clf.predict(loans)["loan"]
    flips = sum(clf.predict(loans.assign(sex=sex))["loan"] != decided for sex in ("female", "male"))
    found = aspx.audit(clf, loans, protected=["sex"]).rows()["flips"]
    assert list(map(bool, found)) == list(flips > 0)


def test_domains_for_some_features_leave_the_encoder_its_others(loans):
    features = loans[["job", "income", "debts"]]
    model = make_pipeline(OneHotEncoder(), LogisticRegression()).fit(features, loans["loan"])
    clf = aspx.from_sklearn(model, target="loan", domains={"income": ["low", "middle", "high"]})
    assert (clf.domains["income"], clf.domains["job"]) == (("low", "middle", "high"), ("no", "yes"))
    assert np.array_equal(clf.predict(features)["loan"], model.predict(features))


def test_only_a_fitted_network_advises_smoothing(data):
    impossible = {"lung": "yes", "either": "no"}
    clf = aspx.from_network(data / "asia.bif", target="bronc", observations=list(impossible))
    with pytest.raises(AspxError, match="probability zero") as error:
        aspx.Explainer(clf).prime_implicants(impossible)
    assert "alpha" not in str(error.value)
    rows = pd.DataFrame({"a": [0, 1], "b": [0, 1], "y": [0, 1]})
    with pytest.raises(AspxError, match="alpha"):
        aspx.Explainer(aspx.fit(rows, "y", alpha=0)).prime_implicants({"a": 0, "b": 1})


def test_a_minimize_that_is_too_large_is_named(admissions):
    with pytest.raises(AspxError, match="#minimize overflow"):
        admissions.query("{a}. #minimize{ 2000000000,N : a, N = 1..3 }.")


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["loky", "multiprocessing"])
def test_workers_leave_their_warnings_to_the_caller(admissions, backend):
    empty, rows = (
        aspx.Definition(
            'box(b). #defined allowed/3. allowed(b,O,V) :- current(O,V), O = "gpa". '
            'sure :- possible(b), forces(b,"admit","+").',
            name="empty",
        ),
        admissions.classifier.table(),
    )
    with joblib.parallel_config(backend=backend, n_jobs=2):
        assert admissions.explain_all(rows).equals(admissions.explain_all(rows, n_jobs=1))
        with pytest.warns(AspxWarning, match="empty"):
            admissions.explain_all(rows, [empty])
        with warnings.catch_warnings(), pytest.raises(AspxWarning):
            warnings.simplefilter("error")
            admissions.explain_all(rows, [empty])
