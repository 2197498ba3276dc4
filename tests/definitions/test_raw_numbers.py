"""Ensembles, widened implicants and costs on raw numbers, against brute force on the real model."""

import itertools
from pathlib import Path

import checks
import numpy as np
import oracle
import pandas as pd
import partial_checks
import pytest
from lightgbm import LGBMClassifier
from random_classifiers import Case, cases_for
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from xgboost import XGBClassifier

import aspx
from aspx._asp.accelerators import Accelerator
from aspx._classifiers.backends import named

MODELS = [
    lambda seed: RandomForestClassifier(4, random_state=seed),  # an even number of pure trees often ties
    lambda seed: GradientBoostingClassifier(
        n_estimators=6, max_depth=2, learning_rate=0.5, random_state=seed
    ),
    lambda seed: RandomForestClassifier(5, max_depth=3, random_state=seed),
    lambda seed: XGBClassifier(n_estimators=4, max_depth=3, min_child_weight=0, n_jobs=1),
    lambda seed: LGBMClassifier(n_estimators=4, min_child_samples=2, learning_rate=0.5, verbose=-1, n_jobs=1),
]


def small_ensemble(seed):
    """By turns of each library, with two classes or three, and with a threshold. Σ is the real model's."""
    rng, classes = np.random.default_rng(seed), 2 + seed % 2
    rows = pd.DataFrame(rng.integers(0, [4, 3, 3, 2], (60, 4)), columns=list("abcd"))
    labels = (rows @ rng.integers(1, 4, 4) // 4 + (rng.random(60) < 0.2)) % classes
    model = MODELS[seed % len(MODELS)](seed).fit(rows, labels)
    clf, inputs = (
        aspx.from_sklearn(model),
        pd.DataFrame(oracle.assignments(dict.fromkeys("abcd", np.arange(7) / 2))),
    )
    decisions = model.predict(inputs)
    if seed % 3 == 2:
        clf, chances = clf.with_threshold(1, 0.25), model.predict_proba(inputs)
        decisions = np.where(chances[:, 1] >= 0.25, 1, (chances - np.eye(classes)[1]).argmax(axis=1))
    ranges = {(o, x): clf.evaluate(dict.fromkeys("abcd", x))[o] for o in "abcd" for x in set(inputs[o])}
    sigma = {
        (*map(ranges.get, x.items()), int(decision))
        for x, decision in zip(inputs.to_dict("records"), decisions, strict=True)
    }
    sigma = [dict(zip([*"abcd", "class"], row, strict=True)) for row in sorted(sigma)]
    return Case(clf, sigma, list("abcd"), [(o, "class") for o in "abcd"], "class")


def check_widened(why, case, e):
    def forced(box):
        return all(
            row[case.target] == e[case.target] for row in case.sigma if all(row[o] in box[o] for o in box)
        )

    found = why.prime_implicants(e, widen=True)
    assert checks.name_sets(found) == oracle.prime_implicants(case.sigma, case.observations, e, case.target)
    for box in found:
        assert forced(box) and all(e[o] in values for o, values in box.items())
        for o, values in box.items():
            domain = case.clf.domains[o]
            others = [value for value in domain if value not in values]
            if not isinstance(e[o], str) or e[o][0] in "<>([":
                order = list(domain) if isinstance(e[o], str) else sorted(domain)
                places = sorted(map(order.index, values))
                assert places == list(range(places[0], places[-1] + 1))
                others = [x for x in others if order.index(x) in (places[0] - 1, places[-1] + 1)]
            assert not any(forced({**box, o: (*values, other)}) for other in others)
    return found


@pytest.mark.parametrize("seed", range(15))
def test_every_kind_on_a_small_ensemble_equals_brute_force(seed, tune):
    tune(small_table=(0, 0), fruitless_walks=seed % 2)
    case = small_ensemble(seed)
    assert sorted(case.clf.table().to_dict("records"), key=str) == sorted(case.sigma, key=str)
    with named("ensemble"):
        why = aspx.Explainer(case.clf)
    checks.check_boxes(why, case)
    for e in case.instances(2):
        checks.check_counterfactual(why, case, e)
        checks.check_prime_implicants(why, case, e)
        checks.check_contrastive(why, case, e)
        partial_checks.check_attribution(why, case, e)
        for attempt in range(3):
            partial_checks.check_recourse(why, case, e, attempt + 3 * seed)
        assert check_widened(why, case, e) == aspx.Explainer(case.clf).prime_implicants(e, widen=True)


@pytest.mark.parametrize("seed", range(4))
def test_widened_implicants_are_maximal_on_every_backend(representation, seed):
    for case in cases_for(representation, seed):
        for e in case.instances(2):
            check_widened(aspx.Explainer(case.clf, case.target), case, e)


def test_the_encoding_widens_as_its_accelerator_does(tmp_path):
    case = small_ensemble(1)
    (tmp_path / "widened.lp").write_text((aspx.encodings_path() / "widened.lp").read_text() + "_edited.")
    with named("ensemble"):
        quick, plain = aspx.Explainer(case.clf), aspx.Explainer(case.clf, encodings=tmp_path)
    assert not Accelerator.WIDENING_BY_HALVES.is_on(checks.explanandum_of(plain).library)
    for e in case.instances(4):
        assert plain.prime_implicants(e, widen=True) == quick.prime_implicants(e, widen=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "model", [RandomForestClassifier(30, random_state=0), XGBClassifier(n_estimators=30, n_jobs=1)]
)
def test_on_a_large_ensemble_changes_flip_the_real_model_and_reasons_hold(model):
    rows, labels = load_breast_cancer(return_X_y=True, as_frame=True)
    clf = aspx.from_sklearn(model.fit(rows, labels))
    why = aspx.Explainer(clf)
    for _, x in rows.loc[[40, 73, 99]].iterrows():
        for found in (why.contrastive(x, limit=3), why.recourse(x, limit=30)):
            after = model.predict(pd.DataFrame([clf.apply(x, change) for change in found]))
            assert set(after) == {1 - found.value}
        (kept,) = why.prime_implicants(x, limit=1)
        assert set(model.predict(rows.assign(**{o: x[o] for o in kept}))) == {found.value}


@pytest.fixture(scope="module")
def loans():
    return aspx.fit(
        aspx.read_data(Path(__file__).parents[2] / "examples/loans.csv"),
        "loan",
        bins={"age": [18, 30, 50, 70]},
    )


@pytest.mark.parametrize(
    ("age", "label", "expected"),
    [
        (25, ">50", 51),
        (60, "(30, 50]", 50),
        (60.5, "<=30", 30),
        (25.5, "(30, 50]", 30.00001),
        (40, "(30, 50]", 40),
    ],
)
def test_a_range_gives_its_nearest_number(loans, age, label, expected):
    x = loans.table().iloc[0].to_dict() | {"age": age}
    after = loans.apply(x, {"age": label})
    assert after == {o: x[o] for o in loans.observations} | {"age": pytest.approx(expected, abs=3e-5)}
    assert loans.evaluate(after)["age"] == label and type(after["age"]) is type(age)


def test_costs_and_words_are_of_the_instances_own_numbers():
    rows = pd.DataFrame(itertools.product(range(20, 70), range(5)), columns=["age", "years"])
    model = RandomForestClassifier(3, bootstrap=False, random_state=0).fit(
        rows, rows.age.between(29, 62) | (rows.years > 3)
    )
    why = aspx.Explainer(aspx.from_sklearn(model))
    options = {
        "costs": {"age": lambda old, new: abs(new - old), "years": lambda old, new: 2 * abs(new - old)}
    }
    cases = pd.DataFrame({"age": [27, 20, 27.5], "years": 1})
    together = why.explain_all(cases, {"recourse": options})["recourse"]
    assert [found.cost for found in together] == [2, 6, pytest.approx(1, abs=1e-4)]
    assert list(together) == [why.recourse(x, **options) for _, x in cases.iterrows()]
    assert "age = (28.5, 62.5] (from 27 to 29)" in str(together[0])
    assert "age from 29 to 62 (here 40)" in str(why.prime_implicants({"age": 40, "years": 1}, widen=True))
    assert "age = (28.5, 62.5] (here 40)" in str(why.prime_implicants({"age": 40, "years": 1}))
