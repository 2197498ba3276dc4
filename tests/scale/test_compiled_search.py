"""The compiled search is loaded only for an ensemble, costs no timeout, and comes back to Python often."""

import importlib
import io
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

import aspx
from aspx import _clock
from aspx._classifiers.trees import search as tree_search
from aspx._classifiers.trees.compiled import forest, search


@pytest.fixture(scope="module")
def deep_forest():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.normal(size=(1000, 10)), columns=list("abcdefghij"))
    labels = rows.sum(axis=1) + random.normal(size=len(rows)) > 0
    return RandomForestClassifier(random_state=0).fit(rows, labels), rows


def test_a_network_does_not_import_numba():
    script = """
import sys, aspx
clf = aspx.examples.child()
x = clf.table().iloc[0]
print(aspx.Explainer(clf).counterfactual(x), aspx.Explainer(clf).prime_implicants(x))
sys.exit("numba" in sys.modules)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_function_is_compiled_even_with_no_place_to_keep_it(monkeypatch):
    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])
    assert forest.compiled(lambda n: n + 1)(1) == 2


@pytest.mark.parametrize(("on_terminal", "notices"), [(True, 1), (False, 0)])
def test_a_terminal_is_told_once_of_compilation(on_terminal, notices, monkeypatch):
    errors = io.StringIO()
    monkeypatch.setattr(errors, "isatty", lambda: on_terminal, raising=False)
    monkeypatch.setattr(sys, "stderr", errors)
    with tree_search.announced():
        for _ in range(2):
            forest.numba.njit(lambda n: n + 1)(1)
    assert errors.getvalue().count("Compiling") == notices


def test_the_command_line_tells_of_compilation_with_no_terminal(cli, monkeypatch, tmp_path):
    admissions = aspx.examples.admissions

    def after_compiling():
        with tree_search.announced():
            forest.numba.njit(lambda n: n + 1)(1)
        return admissions()

    monkeypatch.setattr("aspx._cli.inputs._example", lambda name: after_compiling())
    result = cli("fit", "example:admissions", "--out", tmp_path / "saved.json")
    assert result.stderr.count("Compiling") == 1 and "Compiling" not in result.stdout


def test_compilation_counts_against_no_timeout(deep_forest, monkeypatch, tmp_path):
    model, rows = deep_forest
    aspx.from_sklearn(model).save(tmp_path / "forest.json")
    passed, imported = [0.0], importlib.import_module

    def slowly(name, *others):
        passed[0] += 1000 * (name == tree_search.__name__)
        return imported(name, *others)

    monkeypatch.setattr(_clock, "_excused", 0.0)
    monkeypatch.setattr(_clock, "time", type("time", (), {"monotonic": lambda: time.monotonic() + passed[0]}))
    monkeypatch.setattr(importlib, "import_module", slowly)
    found = aspx.Explainer(aspx.load(tmp_path / "forest.json")).prime_implicants(
        rows.iloc[0], limit=1, timeout=500
    )
    assert passed[0] and len(found) == 1


@pytest.mark.parametrize("kind", ["prime_implicants", "recourse"])
def test_a_long_search_comes_back_often_and_stops_when_time_is_up(kind, deep_forest, monkeypatch):
    model, rows = deep_forest
    why, advance, visits = aspx.Explainer(aspx.from_sklearn(model)), search.advance, []

    def counted(trees, test, prices, state, work):
        status = advance(trees, test, prices, state, work)
        visits.append((status, state.counts[search.WORK] / (work + 20 * len(trees.nodes))))
        return status

    monkeypatch.setattr(search, "advance", counted)
    with _clock.within_steps(1_000):
        found = getattr(why, kind)(rows.iloc[rows.sum(axis=1).argmax()])
    assert not found.complete
    assert any(status == search.PAUSED for status, _ in visits)
    assert max(share for _, share in visits) <= 1


def test_a_counterfactual_on_a_forest_stops_when_time_is_up(deep_forest):
    model, rows = deep_forest
    why, x = aspx.Explainer(aspx.from_sklearn(model)), rows.iloc[rows.sum(axis=1).argmax()]
    with _clock.within_steps(1):
        assert why.counterfactual(x).undecided
    assert not why.counterfactual(x).undecided
