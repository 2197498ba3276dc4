"""Tree ensembles and pipelines on raw numbers predict through aspx as their libraries do."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from checks import backend_of
from lightgbm import LGBMClassifier
from sklearn import ensemble, preprocessing
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier, XGBRFClassifier

import aspx
from aspx import AspxError
from aspx._classifiers.classifier import model_of
from benchmarks import datasets

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")


def light(**options):
    return LGBMClassifier(n_estimators=10, verbose=-1, n_jobs=1, min_child_samples=5, **options)


def xgboost(**options):
    return XGBClassifier(n_estimators=10, n_jobs=1, **options)


def forest():
    return ensemble.RandomForestClassifier(10, random_state=0)


MODELS = {
    "tree": lambda: DecisionTreeClassifier(random_state=0),
    "forest": forest,
    "extra trees": lambda: ensemble.ExtraTreesClassifier(6, max_depth=6, random_state=0),
    "boosting": lambda: ensemble.GradientBoostingClassifier(n_estimators=10, random_state=0),
    "histogram": lambda: ensemble.HistGradientBoostingClassifier(max_iter=10),
    "xgboost": xgboost,
    "xgboost dart": lambda: xgboost(booster="dart", rate_drop=0.3),
    "xgboost forest": lambda: XGBRFClassifier(n_estimators=5, n_jobs=1),
    "lightgbm": light,
    "lightgbm forest": lambda: light(boosting_type="rf", subsample=0.7, subsample_freq=1),
}
each_model = pytest.mark.parametrize("name", MODELS)


def assert_same(clf, model, rows):
    assert clf.predict(rows)["class"].tolist() == model.predict(rows).tolist()
    assert clf.predict_proba(rows).to_numpy() == pytest.approx(model.predict_proba(rows), abs=1e-5)


def beside_cuts(clf, rows):
    """Rows with a number at each cut, at the floats next to it, and at the floats of 32 bits around it."""
    found = []
    for name, domain in zip(rows, model_of(clf).schema.domains, strict=False):
        if domain.bins is not None and domain.bins.cuts:
            cuts = np.array(domain.bins.cuts)[:: len(domain.bins.cuts) // 40 + 1]
            near = [
                np.nextafter(x, np.array(way, x.dtype))
                for x in (cuts, cuts.astype("f"))
                for way in (-1e30, 1e30)
            ]
            numbers = np.concatenate([cuts, cuts.astype("f"), *near])
            found.append(rows.sample(len(numbers), replace=True, random_state=0).assign(**{name: numbers}))
    return pd.concat(found)


@pytest.fixture(scope="module")
def people():
    rng, count = np.random.default_rng(0), 400
    rows = pd.DataFrame(
        {"age": rng.integers(18, 70, count), "job": rng.choice(["clerk", "cook", "nurse"], count)}
    )
    rows = rows.assign(pay=rng.normal(30, 8, count).round(2), debt=rng.integers(-1, 3, count) * 1.0)
    score = rows.age / 20 + rows.pay / 10 - rows.debt + 2 * (rows.job == "nurse") + rng.normal(0, 0.5, count)
    return rows, (score > 5.3).astype(int)


@each_model
@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
def test_it_predicts_as_the_library_does_at_and_beside_every_split(name, load, tmp_path):
    rows, labels = load(return_X_y=True, as_frame=True)
    model = MODELS[name]().fit(rows, labels)
    aspx.from_sklearn(model).save(tmp_path / "saved.json")
    for clf in (aspx.from_sklearn(model), aspx.load(tmp_path / "saved.json")):
        assert_same(clf, model, pd.concat([rows, beside_cuts(clf, rows)]))
    strict, chances = clf.with_threshold(1, 0.3), model.predict_proba(rows)
    assert (strict.predict(rows)["class"] == 1).tolist() == (chances[:, 1] >= 0.3).tolist()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["forest", "boosting", "histogram", "xgboost", "lightgbm"])
def test_it_predicts_as_the_library_does_on_all_of_adult(name, data):
    rows = datasets.adult_numeric(data)
    labels, words = rows.pop("Income") == ">50K", list(rows.select_dtypes(exclude="number"))
    encoder = OneHotEncoder(sparse_output=name in ("xgboost", "lightgbm"))
    model = make_pipeline(
        make_column_transformer((encoder, words), remainder=StandardScaler()), MODELS[name]()
    )
    clf = aspx.from_sklearn(model.fit(rows, labels.astype(int)))
    assert clf.observations == tuple(rows)
    assert_same(clf, model, pd.concat([rows, beside_cuts(clf, rows)]))


@pytest.mark.parametrize("name", ["forest", "extra trees", "histogram", "xgboost", "lightgbm"])
@pytest.mark.parametrize("seen", [True, False])
def test_a_blank_goes_where_the_model_sends_it(name, seen, people):
    rows, labels = people[0][["age", "pay"]], people[1]
    blanked = rows.assign(pay=rows.pay.where((rows.index % 3 > 0) | (labels == 0)))
    model = MODELS[name]().fit(blanked if seen else rows, labels)
    clf, blanked = aspx.from_sklearn(model), blanked.assign(age=rows.age.where(rows.index % 4 > 0))
    assert (None in clf.domains["pay"], None in clf.domains["age"]) == (seen, False)
    assert_same(clf, model, blanked)
    why = aspx.Explainer(clf)
    together = why.explain_all(blanked[:9], "prime_implicants")
    assert together["prediction"].tolist() == model.predict(blanked[:9]).tolist()
    for at, found in together["prime_implicants"].items():
        assert found == why.prime_implicants(blanked.loc[at])
        others = rows.assign(**{o: blanked.at[at, o] for o in found[0]})
        assert set(model.predict(others)) == {found.value}
    assert len(aspx.audit(clf, blanked[:9], protected=["age"]).index) == 9


def test_a_blank_is_refused_if_the_model_refuses_it(people):
    clf = aspx.from_sklearn(MODELS["boosting"]().fit(people[0][["age", "pay"]], people[1]))
    with pytest.raises(AspxError, match="'pay': the value is missing"):
        clf.evaluate({"age": 30, "pay": math.nan})


@pytest.mark.parametrize("model", [xgboost(missing=-1), xgboost(missing=0), light(zero_as_missing=True)])
def test_a_number_may_stand_for_a_blank(model, people):
    rows = people[0][["age", "debt"]]
    clf = aspx.from_sklearn(model.fit(rows, people[1] | (rows.debt == 0)))
    assert_same(clf, model, pd.concat([rows, beside_cuts(clf, rows)]))


@pytest.mark.parametrize("model", [MODELS["histogram"](), xgboost(enable_categorical=True), light()])
def test_categories_are_the_models_own(model, people):
    rows = people[0].astype({"job": "category"})
    clf = aspx.from_sklearn(model.fit(rows, people[1]))
    assert clf.domains["job"] == ("clerk", "cook", "nurse")
    assert_same(clf, model, rows)


def test_only_the_trees_before_an_early_stop_count(people):
    rows, labels = people[0][["age", "pay"]], people[1]
    model = XGBClassifier(early_stopping_rounds=3, learning_rate=1, n_jobs=1)
    model.fit(rows[:200], labels[:200], eval_set=[(rows[200:], labels[200:])], verbose=False)
    assert_same(aspx.from_sklearn(model), model, rows)


def columns(numbers, words=None):
    return make_column_transformer((words or OneHotEncoder(), ["job"]), (numbers, ["age", "pay"]))


PIPELINES = [
    (columns(StandardScaler()), forest()),
    (columns(preprocessing.MinMaxScaler(), OneHotEncoder(drop="first")), xgboost()),
    (columns(preprocessing.RobustScaler(), preprocessing.TargetEncoder()), light()),
    (columns(make_pipeline(StandardScaler(), KBinsDiscretizer(4, strategy="uniform"))), forest()),
    (columns("passthrough", OrdinalEncoder()), SelectKBest(k=2), forest()),
    (columns(KBinsDiscretizer(4, encode="ordinal", strategy="uniform"), OrdinalEncoder()), CategoricalNB()),
    (columns(KBinsDiscretizer(4, strategy="uniform")), LogisticRegression()),
    (columns(KBinsDiscretizer(50, strategy="uniform")), LogisticRegression()),
    (columns(preprocessing.Binarizer(threshold=30)), GridSearchCV(forest(), {"max_depth": [2, 3]}, cv=2)),
]


@pytest.mark.parametrize("steps", PIPELINES)
def test_a_pipeline_is_explained_in_the_users_own_columns(steps, people, tmp_path):
    rows, model = people[0], GridSearchCV(make_pipeline(*steps), {}, cv=2).fit(*people)
    aspx.from_sklearn(model).save(tmp_path / "saved.json")
    for clf in (aspx.from_sklearn(model), aspx.load(tmp_path / "saved.json")):
        assert clf.observations == tuple(rows) and clf.domains["debt"] == ("any",)
        assert_same(clf, model, pd.concat([rows, beside_cuts(clf, rows)]))
        x = rows.iloc[0]
        advice = aspx.Explainer(clf).recourse(x, limit=20)
        changed = pd.DataFrame([clf.apply(x, change) for change in advice])
        assert model.predict(changed).tolist() == list(advice.outcomes) == [1 - advice.value] * len(advice)


def test_an_imputer_makes_missing_a_value(people):
    rows = people[0].assign(
        pay=people[0].pay.where(people[0].age < 60), job=people[0].job.where(people[0].age > 25)
    )
    words = make_pipeline(SimpleImputer(strategy="constant"), OneHotEncoder())
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    model = make_pipeline(columns(numbers, words), MODELS["boosting"]()).fit(rows, people[1])
    clf = aspx.from_sklearn(model)
    assert clf.domains["job"] == ("clerk", "cook", "nurse", None) and clf.domains["pay"][-1] is None
    assert_same(clf, model, rows)


def test_logistic_regression_is_added_up_at_any_width_and_knows_only_its_target(wide):
    rows = wide.drop(columns="class")
    model = make_pipeline(OneHotEncoder(), LogisticRegression()).fit(rows, wide["class"])
    why = aspx.Explainer(clf := aspx.from_sklearn(model))
    assert_same(clf, model, rows)
    assert backend_of(why) == "weights" and why.pros_and_cons(rows.iloc[0]).supports
    with pytest.raises(AspxError, match="has only its target's"):
        why.same_decision(rows.iloc[0])


@pytest.mark.parametrize("drop_first", [False, True])
def test_dummies_are_one_observation(people, drop_first):
    rows, jobs = pd.get_dummies(people[0], drop_first=drop_first), ["job_clerk", "job_cook", "job_nurse"]
    model = forest().fit(rows, people[1])
    clf = aspx.from_sklearn(model, one_hot={"job": jobs})
    assert clf.domains["job"] == tuple(jobs)
    assert_same(clf, model, rows)
    nurses = model.predict(rows.assign(job_cook=False, job_nurse=True))
    x = rows[rows.job_cook & (model.predict(rows) < nurses)].iloc[0]
    *_, change = aspx.Explainer(clf).recourse(x, frozen=["age", "pay", "debt"])
    after = clf.apply(x, change)
    assert list(after) == list(rows) and (after["job_cook"], after["job_nurse"]) == (0, 1)
    assert model.predict(pd.DataFrame([after])).item() == 1
    with pytest.raises(AspxError, match="must be 1, and the others 0"):
        clf.evaluate({**x, "job_nurse": True})
    with pytest.raises(AspxError, match=r"no column 'job_nurs' \(did you mean 'job_nurse'"):
        aspx.from_sklearn(model, one_hot={"job": ["job_cook", "job_nurs"]})


def test_an_instance_may_be_a_row_of_an_array():
    rows, labels = load_wine(return_X_y=True)
    model = forest().fit(rows, labels)
    clf = aspx.from_sklearn(model)
    assert_same(clf, model, rows)
    (change,) = aspx.Explainer(clf).contrastive(rows[0], to=2, limit=1)
    assert model.predict([list(clf.apply(rows[0], change).values())]).item() == 2
    with pytest.raises(AspxError, match="has 3 columns, and the classifier takes 13"):
        clf.evaluate(rows[0, :3])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SVC(), "cannot read SVC"),
        (ensemble.AdaBoostClassifier(LogisticRegression()), "AdaBoostClassifier of LogisticRegression"),
        (make_pipeline(PCA(), forest()), "cannot read the step PCA"),
        (LogisticRegression(), "every number makes a difference"),
        (xgboost(booster="gblinear"), "XGBoost with gblinear"),
        (xgboost(objective="binary:hinge"), "objective binary:hinge"),
        (light(linear_tree=True), "LightGBM with linear trees"),
    ],
)
def test_what_is_not_read_is_refused_by_name_or_holds_on_a_grid(model, message, people):
    model.fit(people[0][["age", "pay"]], people[1])
    with pytest.raises(AspxError, match=f"'age', 'pay' are not known.*{message}"):
        aspx.from_sklearn(model)
    why = aspx.Explainer(aspx.from_sklearn(model, {"age": [20, 60], "pay": [10, 50]}))
    assert "only on the grid given for age, pay" in str(why.prime_implicants({"age": 20, "pay": 10}))


def test_a_grid_is_noted_only_if_it_misses_a_range_of_a_tree(tmp_path):
    model = DecisionTreeClassifier().fit([[1], [3], [5]], [0, 1, 0])
    aspx.from_sklearn(model, {"n": [1, 5]}).save(tmp_path / "saved.json")
    assert aspx.Explainer(aspx.load(tmp_path / "saved.json")).counterfactual({"n": 1}).notes
    assert not aspx.Explainer(aspx.from_sklearn(model, {"n": [1, 3, 5]})).counterfactual({"n": 1}).notes


def test_the_command_line_takes_the_saved_file_and_damage_is_refused(people, cli, tmp_path):
    model, path = make_pipeline(columns("passthrough"), xgboost()).fit(*people), tmp_path / "saved.json"
    aspx.from_sklearn(model).save(path)
    people[0].to_csv(tmp_path / "rows.csv", index=False)
    words = ["--data", tmp_path / "rows.csv", "--row", "0", "--kind", "prime_implicants", "--widen"]
    assert f"(here {people[0].age[0]})" in cli("explain", path, *words).output
    saved = json.loads(path.read_text())
    assert saved["version"] == 2
    for key, value in {
        "right": [0],
        "roots": [1],
        "owners": [9],
        "ranks": [[0]],
        "link": "x",
        "base": [0],
    }.items():
        old = saved["trees"][key]
        trees = saved["trees"] | {key: value if key in ("link", "base") else value + old[1:]}
        path.write_text(json.dumps(saved | {"trees": trees}))
        with pytest.raises(AspxError, match="damaged"):
            aspx.load(path)
