"""A timeout ends preparation too, and work that cannot fit is refused. The benchmark has the times."""

import itertools
import time

import joblib
import numpy as np
import pandas as pd
import pytest
from checks import backend_of

import aspx
from aspx import AspxError
from benchmarks.questions import random_features


@pytest.fixture
def racing_clock(monkeypatch):
    """Each look at the clock takes a second, so work that looks at it often cannot last."""
    monkeypatch.setattr(
        "aspx._clock.time", type("time", (), {"monotonic": itertools.count(time.monotonic()).__next__})
    )


@pytest.fixture(scope="module")
def features():
    frame = random_features(60, 12, 20)
    return aspx.fit(frame, "class", missing="unobserved"), frame.iloc[0]


@pytest.mark.parametrize("kind", ["prime_implicants", "contrastive", "recourse", "attribution", "defeaters"])
def test_an_enumeration_that_is_out_of_time_is_incomplete(features, kind, request):
    why, x = aspx.Explainer(features[0]), features[1].iloc[:40]
    request.getfixturevalue("racing_clock")
    assert not getattr(why, kind)(x, timeout=2).complete


@pytest.mark.parametrize("kind", ["counterfactual", "walk", "next_tests"])
def test_any_other_kind_raises_and_can_be_asked_again(features, kind, racing_clock, monkeypatch):
    why, x = aspx.Explainer(features[0]), features[1].iloc[:12]
    with pytest.raises(AspxError, match=r"in time.*timeout="):
        getattr(why, kind)(x, timeout=2)
    monkeypatch.undo()
    options = {"seed": 0, "max_steps": 1} if kind == "walk" else {}
    assert str(getattr(why, kind)(x, **options)) == str(
        getattr(aspx.Explainer(features[0]), kind)(x, **options)
    )


@pytest.mark.slow
def test_a_counterfactual_that_cannot_fit_in_memory_is_refused():
    frame = random_features(30, 100, 200)
    with pytest.raises(AspxError, match=r"60,000,000 margins.*over the limit"):
        aspx.Explainer(aspx.fit(frame, "class")).counterfactual(frame.iloc[0])


def test_an_irregular_table_is_scanned_and_not_ground():
    rng, domains = np.random.default_rng(0), {f"o{at}": [0, 1] for at in range(19)}
    clf = aspx.from_function(lambda rows: rng.random(len(rows)) < 0.5, domains, "y")
    why, table = aspx.Explainer(clf), clf.table()
    found = why.prime_implicants(table.iloc[0], limit=1)
    assert backend_of(why) == "scan"
    assert set(table.loc[(table[list(found[0])] == pd.Series(found[0])).all(axis=1), "y"]) == {found.value}


def test_a_default_call_follows_joblibs_configuration(admissions):
    class Counting(joblib.parallel.ThreadingBackend):
        calls = 0

        def get_nested_backend(self):
            Counting.calls += 1
            return super().get_nested_backend()

    rows = admissions.classifier.table()
    expected = admissions.explain_all(rows)
    with joblib.parallel_config(backend=Counting(), n_jobs=2):
        assert admissions.explain_all(rows, n_jobs=1).equals(expected) and not Counting.calls
        assert admissions.explain_all(rows).equals(expected) and Counting.calls


# One answer has no pigeons. Any other must put 15 of them in 14 holes, which takes hours to rule out.
PIGEONS = """
{ hard }.
{ in(P,1..14) } = 1 :- hard, P = 1..15.
:- in(P,H), in(Q,H), P < Q.
"""


def test_the_look_past_a_limit_ends_by_itself(admissions):
    found = admissions.query(PIGEONS, limit=1)
    assert (len(found), found.complete) == (1, False)


@pytest.mark.parametrize("count", [1, 2, 64])
def test_an_easy_look_past_a_limit_shows_that_there_is_no_more(admissions, count):
    found = admissions.query(f"{{ pick(1..{count}) }} = 1.", limit=count)
    assert (len(found), found.complete) == (count, True)
