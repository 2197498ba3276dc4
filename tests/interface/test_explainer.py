"""What every explanation promises: limits, values, batches and walks."""

import json
import pickle
import statistics
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import pandas as pd
import pytest
from checks import siding_sets
from random_classifiers import random_table

import aspx
from aspx import AspxError

KINDS = ["counterfactual", "prime_implicants", "minimum_cardinality", "contrastive", "walk"]
REJECTED = dict.fromkeys(["work", "first_time", "exam", "gpa"], "-")


def results(why, x):
    found = [getattr(why, kind)(x, **({"seed": 0} if kind == "walk" else {})) for kind in KINDS]
    rows = why.classifier.table()
    return [
        *found,
        why.query("#show critical/2.", x),
        aspx.extract_rules(why.classifier),
        aspx.audit(why.classifier, rows, protected="gpa"),
    ]


def test_results_compare_by_value_pickle_and_convert_to_json(admissions, applicant):
    first, again = (
        results(admissions, applicant),
        results(aspx.Explainer(aspx.examples.admissions()), applicant),
    )
    assert first == again == pickle.loads(pickle.dumps(first))
    assert list(map(hash, first)) == list(map(hash, again))
    assert all(one != other for one, other in zip(first[:6], results(admissions, REJECTED), strict=False))
    assert b"clingo" not in pickle.dumps(first)
    for result in first:
        assert json.loads(json.dumps(result.to_dict(), allow_nan=False)) == result.to_dict()


def test_results_cannot_be_changed(admissions, applicant):
    found, implicants = admissions.counterfactual(applicant), admissions.prime_implicants(applicant)
    for change in (
        lambda: implicants[0].update(gpa="+"),
        lambda: found.evaluation.pop("gpa"),
        lambda: found.potential[0].witness[0].clear(),
        lambda: admissions.query("p.")[0]["p"].append(()),
        lambda: setattr(implicants, "complete", False),
    ):
        with pytest.raises((TypeError, AttributeError)):
            change()


@pytest.mark.slow
def test_a_used_explainer_pickles_into_another_process(representation, applicant):
    why = aspx.Explainer(aspx.examples.admissions())
    expected = why.counterfactual(applicant), why.prime_implicants(applicant)
    script = "import pickle, sys; why, x = pickle.load(sys.stdin.buffer); "
    script += "pickle.dump((why.counterfactual(x), why.prime_implicants(x)), sys.stdout.buffer)"
    assert (
        pickle.loads(
            subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps((why, applicant)))
        )
        == expected
    )


@pytest.mark.parametrize("kind", ["prime_implicants", "minimum_cardinality", "contrastive"])
def test_a_limit_or_a_timeout_is_reported(representation, kind):
    method = getattr(aspx.Explainer(aspx.examples.admissions()), kind)
    everything = method(REJECTED, limit=None)
    assert method(REJECTED, limit=len(everything)) == everything
    cut = method(REJECTED, limit=len(everything) - 1)
    assert (len(cut), cut.complete, everything.complete) == (len(everything) - 1, False, True)
    assert set(cut) < set(everything)
    assert "Incomplete" in str(cut) and "Incomplete" not in str(everything)
    assert not method(REJECTED, timeout=0).complete


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda why, x: why.prime_implicants(x, limit=0), "limit must be"),
        (lambda why, x: why.prime_implicants(x, timeout=-1), "timeout must be"),
        (lambda why, x: why.prime_implicants(x, exclude=["gp"]), "unknown observation 'gp'"),
        (lambda why, x: why.contrastive(x, frozen="admit"), "not among the observations"),
        (lambda why, x: why.contrastive(x, to="?"), "unknown value"),
        (lambda why, x: why.contrastive(x, to="-"), "already"),
        (lambda why, x: why.minimum_cardinality(x, scope="all"), "unknown scope"),
        (lambda why, x: why.explain_all(pd.DataFrame([x]), ["shap"]), "unknown kind"),
        (lambda why, x: why.explain_all(pd.DataFrame([x]), errors="skip"), "'raise', 'report'"),
        (lambda why, x: why.explain_all(pd.DataFrame([x]), n_jobs=0), "n_jobs"),
        (lambda why, x: why.explain_all(x), "expected a DataFrame"),
        (lambda why, x: why.walk(x, max_steps=-1), "max_steps"),
        (lambda why, x: why.query(5), "text or a Path"),
        (lambda why, x: aspx.Explainer(why.classifier, positive={"gpa": "?"}), "unknown value"),
        (lambda why, x: aspx.Explainer("model.bif"), "expected an aspx Classifier"),
    ],
)
def test_a_bad_request_is_refused(admissions, applicant, call, message):
    with pytest.raises(AspxError, match=message):
        call(admissions, applicant)


@pytest.mark.parametrize("method", [*KINDS, "account", "recourse", "query", "explain_all"])
def test_an_unknown_keyword_names_the_method(admissions, applicant, method):
    with pytest.raises(
        TypeError, match=rf"^Explainer\.{method}\(\) got an unexpected keyword argument 'hue'"
    ):
        getattr(admissions, method)(applicant, hue="red")


def test_minimum_cardinality_needs_binary_variables(child, child_case):
    with pytest.raises(AspxError, match=r"needs binary variables.*'Age'"):
        aspx.Explainer(child).minimum_cardinality(child_case)


def test_what_sides_with_the_decision_follows_labels_then_positions_then_positive():
    domains = {"shared": ["y", "n"], "placed": ["lo", "hi"], "c": ["n", "y"]}
    clf = aspx.from_function(
        lambda r: ((r.shared == "y") | (r.placed == "lo")).map({True: "y", False: "n"}), domains, "c"
    )
    x = {"shared": "y", "placed": "lo"}
    default = aspx.Explainer(clf).minimum_cardinality(x)
    assert (default.counted, siding_sets(default)) == ({"shared": "y", "placed": "hi"}, {frozenset()})
    assert "shared = y, placed = hi" in str(default)
    chosen = aspx.Explainer(clf, positive={"placed": "lo"}).minimum_cardinality(x)
    assert siding_sets(chosen) == {frozenset({"shared"}), frozenset({"placed"})}
    assert aspx.Explainer(clf, positive={"c": "n"}).minimum_cardinality(x).counted == {
        "shared": "y",
        "placed": "lo",
    }


def test_a_constant_classifier_has_the_empty_implicant_and_no_contrast():
    why = aspx.Explainer(aspx.from_function(lambda rows: ["same"] * len(rows), {"a": [0, 1]}, "c"))
    assert list(why.prime_implicants({"a": 0})) == [{}]
    assert str(why.contrastive({"a": 0})) == "Proved impossible: no change flips c = same."
    assert why.counterfactual({"a": 0}).paths() == ()
    assert not why.walk({"a": 0}).flipped
    assert len(why.walk({"a": 0}, guided=False, max_steps=7).steps) == 7


def test_bad_rows_are_reported_and_the_rest_go_on(admissions, applicant):
    frame = pd.DataFrame([applicant, applicant | {"gpa": "A"}, applicant], index=list("xyz"))
    found = admissions.explain_all(frame, errors="report")
    assert found["prediction"].tolist() == ["-", None, "-"]
    assert found["error"].tolist() == [
        None,
        "row 'y', column 'gpa': unknown value 'A'; expected one of '-', '+'",
        None,
    ]
    assert found["counterfactual"]["y"] is None
    assert found["counterfactual"]["x"] is found["counterfactual"]["z"]
    with pytest.raises(AspxError, match="row 'y'"):
        admissions.explain_all(frame)


def test_long_work_shows_progress_on_a_terminal_only(admissions, tune, monkeypatch, capsys):
    tune(quiet_seconds=0)
    admissions.explain_all(admissions.classifier.table())
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    admissions.explain_all(admissions.classifier.table())
    assert "explaining" in capsys.readouterr().err


@pytest.mark.slow
def test_workers_and_threads_give_the_same_results(votes):
    why, rows = aspx.Explainer(aspx.fit(votes, "party")), votes.head(30)
    alone = why.explain_all(rows, KINDS, limit=20)
    assert why.explain_all(rows, KINDS, limit=20, n_jobs=2).equals(alone)
    with ThreadPoolExecutor(4) as threads:
        found = threads.map(aspx.Explainer(why.classifier).counterfactual, rows.to_dict("records"))
    assert list(found) == alone["counterfactual"].tolist()


@pytest.mark.slow
def test_the_same_call_runs_on_a_dask_cluster(child, absent):
    try:
        from dask.distributed import Client, LocalCluster, get_task_stream
    except ImportError:
        absent("the dask extra is not installed")
    why, rows, kinds = aspx.Explainer(child), child.table().iloc[::20], ["counterfactual", "prime_implicants"]
    cluster = LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    )
    with cluster, Client(cluster), get_task_stream() as tasks, joblib.parallel_config(backend="dask"):
        found = why.explain_all(rows, kinds, n_jobs=-1)
    assert tasks.data
    assert found.equals(why.explain_all(rows, kinds))


@pytest.mark.parametrize("guided", [True, False])
@pytest.mark.parametrize("seed", range(15))
def test_each_step_of_a_walk_follows_the_rules(seed, guided):
    case = random_table(seed)
    why = aspx.Explainer(case.clf, case.target)
    for e in case.instances():
        walk, now = why.walk(e, guided=guided, seed=seed, max_steps=12), e
        assert walk == why.walk(e, guided=guided, seed=seed, max_steps=12)
        for step in walk.steps:
            assert now[case.target] == e[case.target]
            assert step.evaluation in case.sigma
            assert [o for o in case.observations if step.evaluation[o] != now[o]] == [step.observation]
            if step.reason != "random":
                assert step.observation in [
                    edge.source for edge in getattr(why.counterfactual(now), step.reason)
                ]
            assert step.reason != ("random" if guided else "potential")
            now = step.evaluation
        assert walk.flipped == (now[case.target] != e[case.target])


@pytest.mark.slow
def test_the_voting_walks_take_about_as_many_steps_as_brute_force_gave(votes):
    why, rows = aspx.Explainer(aspx.fit(votes, "party")), votes.to_dict("records") * 2
    for guided, mean, spread in ((True, 4.7, 0.2), (False, 9.3, 0.8)):
        steps = [len(why.walk(x, guided=guided, seed=seed).steps) for seed, x in enumerate(rows)]
        assert statistics.fmean(steps) == pytest.approx(mean, abs=spread)
