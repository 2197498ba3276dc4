"""An audit's bounds are counts, so no clock changes it. A timeout caps it, and its cuts are named."""

import itertools
import time

import numpy as np
import oracle
import pandas as pd
import pytest
from random_classifiers import cases_for
from sklearn.ensemble import GradientBoostingClassifier

import aspx
from aspx._audit import bounds, run
from aspx._audit.report import render
from aspx._audit.rows import Rows
from benchmarks import datasets

CUT = "Incomplete: the timeout cut"


@pytest.fixture(scope="module")
def boosted():
    """A model with too many ranges for a table, the classifier of it, and some rows."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(300, 9)).round(2), columns=list("abcdefghi"))
    frame["sex"], frame["minor"] = random.integers(2, size=(2, 300))
    labels = frame.sum(axis=1) + 3 * frame["sex"] > 2.5
    model = GradientBoostingClassifier(n_estimators=25, learning_rate=0.3, random_state=0).fit(frame, labels)
    return model, aspx.from_sklearn(model), frame.head(24)


@pytest.fixture
def tight(monkeypatch):
    """Bounds that small classifiers reach."""
    for name in ("INFLUENCE_ROW", "COUNT_ROW", "UNPROTECTED_ROW", "SMALLEST_ROW", "JOINT_ROW", "ANY_INPUT"):
        monkeypatch.setattr(bounds, f"{name}_STEPS", 60)
    for name in ("COUNT", "SMALLEST", "JOINT"):
        monkeypatch.setattr(bounds, f"{name}_STEPS", 400)


@pytest.fixture
def conjunction():
    return aspx.from_function(lambda rows: rows.all(axis=1), dict.fromkeys("abcde", (0, 1)), "y")


def check_repeatable(monkeypatch, clf, rows, **options):
    """Audit by the real clock, by one that stands still, and by one that gains an hour at each reading."""
    first = aspx.audit(clf, rows, **options)
    for seconds in (0, 3600):
        with monkeypatch.context() as patch:
            patch.setattr(time, "monotonic", itertools.count(0, seconds).__next__)
            again = aspx.audit(clf, rows, **options)
        assert again == first and str(again) == str(first)
        for kind in ("csv", "json"):
            assert render(again, kind) == render(first, kind)
    for told in (str(first), first.to_html()):
        assert "time ran out" not in told and CUT not in told
    return first


def test_no_clock_changes_the_audit_of_any_sort_of_classifier(representation, monkeypatch, tight):
    for case in cases_for(representation, 0):
        rows = pd.DataFrame(case.instances(6))
        check_repeatable(monkeypatch, case.clf, rows, target=case.target, protected=case.observations[:2])


def test_no_clock_changes_what_the_bounds_cut_on_an_ensemble(boosted, tune, monkeypatch, tight):
    _, clf, rows = boosted
    tune(most_joint_values=0)
    audit = check_repeatable(monkeypatch, clf, rows, protected=["sex", "a"])
    assert 0 < audit.statistics[-1].rows < len(rows)
    assert audit.unsettled and "a bound on the work was reached on whether changes to a and sex" in str(audit)


@pytest.mark.slow
@pytest.mark.parametrize("missing", ["value", "unobserved"])
def test_no_clock_changes_what_the_bounds_cut_on_a_network(data, monkeypatch, tight, missing):
    monkeypatch.setattr(bounds, "INFLUENCE_ROW_STEPS", 200)
    clf = aspx.from_network(data / "hepar2.bif", target="Cirrhosis", missing=missing)
    rows = datasets.patients(clf.network, 3, 0)[list(clf.observations)]
    if missing == "unobserved":
        rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.2)
    audit = check_repeatable(monkeypatch, clf, rows, protected=clf.observations[:1])
    assert not audit.complete and not audit.timed_out
    for told in (str(audit), audit.to_html()):
        assert "are potential, since a bound on the work was reached" in told


def test_workers_change_nothing(admissions):
    clf = admissions.classifier
    alone, shared = (aspx.audit(clf, clf.table(), protected=["exam"], n_jobs=n) for n in (1, 2))
    assert alone == shared


@pytest.mark.parametrize("timeout", [None, 3600])
def test_every_flipped_row_has_a_prime_implicant_with_no_sample(representation, timeout):
    for case in cases_for(representation, 1):
        rows, protected = case.instances(12), case.observations[:2]
        audit = aspx.audit(
            case.clf, pd.DataFrame(rows), target=case.target, protected=protected, sample=0, timeout=timeout
        )
        assert audit.complete and not audit.unshortened
        for at in audit.biased:
            implicants = oracle.prime_implicants(case.sigma, case.observations, rows[at], case.target)
            assert frozenset(audit.enough[at]) in implicants
            assert audit.enough[at].items() <= rows[at].items()


def test_every_flipped_row_of_an_ensemble_has_a_reason_that_the_model_bears_out(boosted):
    model, clf, rows = boosted
    audit = aspx.audit(clf, rows, protected=["sex"], sample=0)
    others = pd.DataFrame(np.random.default_rng(1).normal(0, 2, (500, rows.shape[1])), columns=rows.columns)
    assert audit.biased and not audit.unshortened
    for at in audit.biased:
        kept = rows.loc[at, list(audit.enough[at])]
        assert "sex" in kept and len(kept) < rows.shape[1]
        assert set(model.predict(others.assign(**kept))) == {audit.explanations[at].value}


def test_a_reason_that_a_bound_left_unshortened_is_said_to_be_so(boosted, monkeypatch, visit):
    _, clf, rows = boosted
    monkeypatch.setattr(bounds, "REASON_ROW_STEPS", 0)
    audit = aspx.audit(clf, rows, protected=["sex"], sample=0)
    assert audit.unshortened == audit.biased == tuple(audit.to_dict()["unshortened"]) != ()
    assert all(tuple(audit.enough[at]) == clf.observations for at in audit.biased)
    assert "The reason given is all of the row's values." in str(audit)
    page = visit(audit)
    page.locator("#flips tbody button").first.click()
    assert "A bound on the work ended the search for a shorter reason" in page.locator(".why").inner_text()


def test_a_given_sample_is_counted_in_full(boosted, tight):
    _, clf, rows = boosted
    assert aspx.audit(clf, rows, sample=20).statistics[-1].rows == 20


def test_a_timeout_that_is_not_reached_cuts_nothing(conjunction):
    default, timed = (
        aspx.audit(conjunction, conjunction.table(), protected=["a", "b"], timeout=timeout).to_dict()
        for timeout in (None, 3600)
    )
    del default["about"], timed["about"]
    assert timed == default and timed["complete"]


def audit_that_runs_out(monkeypatch, clf, owner, name, calls=1):
    """Audit every input by a clock that passes the timeout once a function has been called so often."""
    function, done = getattr(owner, name), []

    def counted(*arguments, **keywords):
        result = function(*arguments, **keywords)
        done.append(name)
        return result

    with monkeypatch.context() as patch:
        patch.setattr(owner, name, counted)
        patch.setattr(time, "monotonic", lambda: 1000.0 if len(done) >= calls else 0.0)
        return aspx.audit(clf, clf.table(), protected=["a", "b"], timeout=100)


def check_named(audit, *phrases):
    summary = str(audit).splitlines()[1]
    opening = audit.to_html().partition('<div id="findings"')[0]
    for told in (summary, opening):
        assert CUT in told and all(phrase in told for phrase in phrases)
    assert not audit.complete and audit.to_dict()["timed_out"] == audit.timed_out


def test_a_timeout_names_the_reasons_and_counts_that_it_cut(conjunction, monkeypatch):
    audit = audit_that_runs_out(monkeypatch, conjunction, run, "Reasons")
    # The four rows with c = d = e = 1 are flipped. Only 11111 and its five neighbours need just one change.
    assert audit.timed_out == {"enough": 4, "smallest": 26, "prime_implicants": 32, "minimum_cardinality": 32}
    assert len(audit.biased) == 4 and not audit.enough
    check_named(
        audit,
        "the sufficient reason for 4 flipped rows",
        "the smallest change for 26 rows",
        "the count of prime implicants for 32 sampled rows",
    )


def test_flipped_rows_get_their_reasons_before_anything_is_counted(conjunction, monkeypatch):
    audit = audit_that_runs_out(monkeypatch, conjunction, run, "smallest_changes")
    assert set(audit.timed_out) == {"prime_implicants", "minimum_cardinality"}
    assert set(audit.biased) <= set(audit.enough)


def test_a_timeout_names_the_rows_that_it_left_out(conjunction, monkeypatch):
    audit = audit_that_runs_out(monkeypatch, conjunction, Rows, "_attempt", calls=12)
    assert audit.index == tuple(range(12)) and len(audit.rows()) == 12 and not audit.every_input
    check_named(audit, "20 rows at the end of the data", "questions about inputs outside the data")
