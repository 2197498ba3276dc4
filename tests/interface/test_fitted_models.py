"""For any input that a fitted model takes, aspx gives the model's own decision or refuses."""

import contextlib
import json
import math
import pickle

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from fitted_models import MODELS, TYPES, WRAPPERS, crossing, light, people, xgboost
from scipy.sparse import csr_matrix
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import aspx
from aspx import AspxError

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:sklearn", "ignore::RuntimeWarning")


def decisions(clf, rows):
    return clf.predict(rows)[clf.target].tolist()


def assert_agrees(clf, model, rows):
    assert decisions(clf, rows) == model.predict(rows).tolist()


def assert_agrees_or_asks_for_data(clf, model, rows):
    """A refusal's remedy must work."""
    try:
        assert_agrees(clf, model, rows)
    except AspxError as error:
        assert "data=" in str(error)
        assert_agrees(aspx.from_sklearn(model, data=rows), model, rows)


def reloaded(clf, folder):
    clf.save(folder / "saved.json")
    return aspx.load(folder / "saved.json")


def saved_observations(clf, folder):
    clf.save(folder / "saved.json")
    return json.loads((folder / "saved.json").read_text())["observations"]


def like(rows, frame):
    """A frame's cells, in the form and the types of these rows."""
    return frame.to_numpy(rows.dtype) if isinstance(rows, np.ndarray) else frame.astype(rows.dtypes)


def beside_every_cut(rows, observations):
    """Rows with each cut, and its two neighbours on either side among the numbers of the column's type."""
    frame, probes = pd.DataFrame(rows), []
    for name, observation in zip(frame, observations, strict=True):
        cuts, dtype = np.array(observation.get("cuts", []), float), frame[name].dtype
        if not len(cuts):
            continue
        numbers = [np.floor(cuts) + step for step in range(-1, 3)]
        if not observation.get("whole"):
            numbers = [cuts.astype(dtype)]
            for _ in range(2):
                numbers = [np.nextafter(numbers[0], -np.inf), *numbers, np.nextafter(numbers[-1], np.inf)]
        numbers = np.concatenate(numbers)
        numbers = numbers[numbers >= float(observation.get("limits", [-math.inf])[0])]
        for seed in range(3):
            probes.append(frame.sample(len(numbers), replace=True, random_state=seed))
            probes[-1][name] = numbers.astype(dtype)
    return like(rows, pd.concat([frame, *probes], ignore_index=True))


def one_row(rows, at):
    return rows[at] if isinstance(rows, np.ndarray) else rows.iloc[at]


def assert_advice_works(clf, model, rows, at):
    why, x = aspx.Explainer(clf), one_row(rows, at)
    for found in (why.recourse(x, limit=20), why.contrastive(x, limit=5)):
        assert found.value == model.predict(rows[at : at + 1]).item()
        if found:
            advised = pd.DataFrame([clf.apply(x, change) for change in found])
            assert model.predict(like(rows, advised)).tolist() == list(found.outcomes)
            assert found.value not in found.outcomes
            numbers = advised.iloc[:, 1:4].astype(float)  # a count, a flag and a date
            assert (numbers % 1 == 0).all(axis=None) and numbers.iloc[:, 1].isin([0, 1]).all()
            assert (numbers.iloc[:, 0] >= 0).all()


@pytest.mark.parametrize("seed", range(84))
def test_types_steps_and_libraries_in_any_crossing_decide_as_the_model(seed, tmp_path):
    model, rows = crossing(seed)
    clf = aspx.from_sklearn(model, data=rows)
    probes = beside_every_cut(rows, saved_observations(clf, tmp_path))
    for each in (clf, reloaded(clf, tmp_path)):
        assert_agrees(each, model, probes)
        assert_advice_works(each, model, rows, seed)
    assert clf.predict_proba(rows).to_numpy() == pytest.approx(model.predict_proba(rows), abs=1e-5)

    without_data = reloaded(aspx.from_sklearn(model), tmp_path)
    assert_agrees_or_asks_for_data(without_data, model, probes)
    frame = pd.DataFrame(probes)
    for dtype in ("float64", "float32", "int64"):
        numeric = frame.dropna().select_dtypes(["number", "bool"])
        other = frame.dropna().astype(dict.fromkeys(numeric, dtype))
        other = other.to_numpy() if isinstance(rows, np.ndarray) else other
        for each in (clf, without_data):
            with contextlib.suppress(AspxError):
                assert_agrees(each, model, other)


def scaled_xgboost(types):
    rows, labels = people(0, types)
    return make_pipeline(StandardScaler(), xgboost()).fit(rows, labels), rows


def test_float32_through_a_scaler_is_refused_without_data_as_a_frame_an_array_and_a_row():
    model, rows = scaled_xgboost("all float32")
    clf = aspx.from_sklearn(model)
    for given in (rows, rows.to_numpy()):
        with pytest.raises(AspxError, match=r"read for float64, and this input is float32.*data=rows"):
            clf.predict(given)
    for x in (rows.iloc[0], rows.to_numpy()[0], dict(rows.iloc[0])):
        with pytest.raises(AspxError, match="data=rows"):
            aspx.Explainer(clf).prime_implicants(x)


@pytest.mark.parametrize("types", TYPES)
def test_a_row_is_read_in_the_types_of_the_data_and_advice_comes_back_in_them(types):
    model, rows = scaled_xgboost(types)
    clf = aspx.from_sklearn(model, data=rows)
    for at, record in enumerate(rows.head(30).to_dict("records")):
        expected = model.predict(rows.iloc[[at]]).item()
        assert clf.evaluate(record)["class"] == clf.evaluate(rows.iloc[at])["class"] == expected
        unchanged = pd.DataFrame([clf.apply(record, {})])
        assert model.predict(unchanged).item() == decisions(clf, unchanged)[0] == expected


def test_a_python_float_on_a_cut_of_a_float32_model_is_refused_with_a_remedy_that_works():
    rows = pd.DataFrame({"a": [0.0, 0.1, 0.2] * 5}, dtype="float32")
    model = make_pipeline(Binarizer(threshold=0.1), DecisionTreeClassifier()).fit(rows, [0, 0, 1] * 5)
    clf = aspx.from_sklearn(model, data=rows)
    assert clf.evaluate({"a": 0.15})["class"] == 1
    with pytest.raises(AspxError, match=r"give it as numpy.float32\(0.100000001\)"):
        clf.evaluate({"a": 0.100000001})
    assert clf.evaluate({"a": np.float32(0.100000001)})["class"] == 0


@pytest.mark.parametrize("as_array", [False, True])
@pytest.mark.parametrize("passed_through", [False, True])
def test_lightgbm_rounds_large_integers_in_an_array_alone(as_array, passed_through):
    rows, labels = people(0, "all integers")
    first = [make_column_transformer(("passthrough", [0, 1, 2, 3]))] * passed_through
    rows = rows.to_numpy() if as_array else rows
    model = make_pipeline(*first, light()).fit(rows, labels)
    clf = aspx.from_sklearn(model)
    if as_array or passed_through:
        with pytest.raises(AspxError, match="above 16,777,216"):
            clf.predict(rows)
    else:
        assert_agrees(clf, model, rows)
    assert_agrees(aspx.from_sklearn(model, data=rows), model, rows)
    assert_agrees_or_asks_for_data(aspx.from_sklearn(model, data=rows), model, rows.astype(float))


@pytest.mark.parametrize("name", ["forest", "xgboost", "lightgbm"])
def test_sparse_input_is_right_or_refused(name):
    rows, labels = people(1)
    matrix = csr_matrix(rows.drop(columns="date").to_numpy(float))
    model = MODELS[name]().fit(matrix, labels)
    clf = aspx.from_sklearn(model, data=matrix)
    assert_agrees(clf, model, matrix)
    assert [clf.evaluate(matrix[at])["class"] for at in range(9)] == model.predict(matrix[:9]).tolist()
    assert_agrees_or_asks_for_data(aspx.from_sklearn(model), model, matrix)
    assert_agrees_or_asks_for_data(clf, model, matrix.toarray())


def test_a_stored_zero_is_refused_since_xgboost_tells_it_from_a_blank():
    matrix = csr_matrix(np.array([[0.0], [1.0], [2.0]] * 9))
    clf = aspx.from_sklearn(xgboost().fit(matrix, [0, 1, 0] * 9), data=matrix)
    matrix.data[0] = 0
    with pytest.raises(AspxError, match="eliminate_zeros"):
        clf.predict(matrix)


@pytest.mark.parametrize("name", ["histogram", "lightgbm"])
def test_a_cut_at_minus_infinity_sets_the_logarithm_of_zero_apart(name, tmp_path):
    counts = np.random.default_rng(0).poisson(1.5, 300)
    rows = pd.DataFrame({"log": np.log(counts / 3)})
    model = MODELS[name]().fit(rows, counts == 0)
    for clf in (aspx.from_sklearn(model), aspx.from_sklearn(model, data=rows)):
        assert_agrees(
            reloaded(clf, tmp_path), model, pd.concat([rows, pd.DataFrame({"log": [-1e308, -9.0]})])
        )
        (change,) = aspx.Explainer(clf).recourse({"log": 0.0})
        assert clf.apply({"log": 0.0}, change) == {"log": -math.inf}


def test_whole_numbers_and_flags_take_nothing_else_and_the_remedy_works():
    rows, labels = people(2)
    model = MODELS["extra trees"]().fit(rows, labels)
    clf, x = aspx.from_sklearn(model, data=rows), rows.iloc[0].to_dict()
    assert clf.domains["male"] == (False, True)
    assert set(clf.domains["kids"]) <= {"<=0", "<=1", "1", "2", "3", "1 to 2", "2 to 3", ">=3", ">=4"}
    for odd in ({"kids": 1.5}, {"male": 0.5}):
        with pytest.raises(AspxError, match="such a row in data="):
            clf.evaluate(x | odd)
        more = pd.concat([rows.astype(float), pd.DataFrame([x | odd], dtype=float)])
        assert aspx.from_sklearn(model, data=more).evaluate(x | odd)["class"] == model.predict(more)[-1]


@pytest.mark.parametrize("name", MODELS)
def test_a_reason_holds_for_numbers_beyond_the_data(name):
    rows, labels = people(3)
    model = MODELS[name]().fit(rows, labels)
    few = rows[(rows.kids <= 1) & rows.dose.between(0, 1)]
    clf, far = aspx.from_sklearn(model, data=few), rows.assign(kids=rows.kids * 3 - 4, dose=rows.dose * 9)
    for at in range(3):
        found = aspx.Explainer(clf).prime_implicants(few.iloc[at])
        for reason in found:
            others = pd.concat([rows, far]).assign(**{o: few.iloc[at][o] for o in reason})
            assert set(model.predict(others)) == {found.value}


def test_no_advice_is_a_negative_count_where_xgboost_takes_zero_for_a_blank():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"town": random.choice(list("abcdefghijkl"), 200), "kids": random.integers(0, 4, 200)}
    )
    columns = make_column_transformer((OneHotEncoder(), ["town"]), remainder="passthrough")
    model = make_pipeline(columns, xgboost()).fit(rows, rows.kids > 0)
    clf, x = aspx.from_sklearn(model, data=rows), {"town": "a", "kids": 0}
    advice = aspx.Explainer(clf).recourse(x)
    assert min(clf.apply(x, change)["kids"] for change in advice) == 1
    assert "no negative number in kids" in str(advice)
    with pytest.raises(AspxError, match="-1 is in no interval"):
        clf.evaluate(x | {"kids": -1})


def test_a_model_that_differs_on_a_row_is_refused():
    rows = pd.DataFrame({"job": ["a", None, np.nan, "a"] * 5}, dtype=object)
    model = make_pipeline(OneHotEncoder(), DecisionTreeClassifier()).fit(rows, [0, 1, 0, 0] * 5)
    with pytest.raises(AspxError, match=r"differs from it on 5 of 20 rows.*two sorts of blank"):
        aspx.from_sklearn(model, data=rows)


def test_a_model_that_differs_only_at_its_cuts_is_refused_without_data():
    rows, labels = people(0)
    model = DecisionTreeClassifier(random_state=0).fit(rows[["dose"]], labels)
    usual = model.predict_proba
    model.predict_proba = lambda inputs: usual(inputs + 1e-6)
    with pytest.raises(AspxError, match="at and beside its cuts"):
        aspx.from_sklearn(model)


@pytest.mark.parametrize("with_data", [False, True])
def test_dummies_may_be_booleans(with_data):
    loans = aspx.read_data("examples/loans.csv")
    rows = pd.get_dummies(loans.drop(columns="loan"))
    model = MODELS["forest"]().fit(rows, loans.loan)
    clf = aspx.from_sklearn(model, data=rows if with_data else None)
    assert_agrees(clf, model, rows)
    advice = aspx.Explainer(clf).recourse(rows.iloc[0])
    advised = pd.DataFrame([clf.apply(rows.iloc[0], change) for change in advice])
    assert model.predict(advised).tolist() == list(advice.outcomes)
    assert list(advised.dtypes) == list(rows.dtypes)


def test_the_data_shows_logistic_regression_its_flags():
    rows = pd.get_dummies(aspx.read_data("examples/loans.csv").drop(columns=["age", "loan"]))
    model = LogisticRegression().fit(rows, rows.job_yes & ~rows.debts_yes)
    assert_agrees(aspx.from_sklearn(model, data=rows), model, rows)


def coded_rows(least):
    random = np.random.default_rng(0)
    codes = random.choice([least, 3, 100, 700], 400)
    codes[0] = 55
    labels = (codes % 7 < 3) ^ (random.random(400) < 0.1)
    return np.column_stack([random.normal(size=400), codes]), labels


def assert_advice_flips(clf, model, x):
    advice = aspx.Explainer(clf).recourse(x)
    advised = [list(clf.apply(x, change).values()) for change in advice]
    assert model.predict(np.array(advised)).tolist() == list(advice.outcomes)


def test_lightgbms_integer_codes_may_be_negative_rare_or_far_apart(tmp_path):
    rows, labels = coded_rows(-1)
    model = light().fit(rows, labels, categorical_feature=[1])
    with_data, without = aspx.from_sklearn(model, data=rows), reloaded(aspx.from_sklearn(model), tmp_path)
    assert with_data.domains["x1"] == (-1, 3, 55, 100, 700, None)
    assert without.domains["x1"] == (3, 100, 700, "other", None)
    for clf in (with_data, without):
        assert_agrees(clf, model, rows)
        assert_advice_flips(clf, model, rows[0])
    assert_agrees(without, model, np.array([[0, 12345], [0, -7]]))


def test_xgboosts_integer_codes_are_those_of_the_data():
    rows, labels = coded_rows(0)
    model = xgboost(feature_types=["q", "c"], enable_categorical=True).fit(rows, labels)
    with pytest.raises(AspxError, match="without data="):
        aspx.from_sklearn(model)
    clf = aspx.from_sklearn(model, data=rows)
    assert clf.domains["x1"] == (0, 3, 55, 100, 700)
    assert_advice_flips(clf, model, rows[0])


@pytest.mark.parametrize("model", [light(), xgboost(enable_categorical=True), MODELS["histogram"]()])
@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("names", [["p", "q", "r"], ["größe", "日本", "z"], [30, 10, 20]])
@pytest.mark.parametrize("behind_a_step", [False, True])
def test_pandas_categories_of_any_sort_work(model, ordered, names, behind_a_step):
    rows, labels = people(4)
    codes = (labels + rows.kids) % 3
    rows = rows[["dose"]].assign(job=pd.Categorical.from_codes(codes, names, ordered))
    if behind_a_step:
        columns = make_column_transformer((StandardScaler(), ["dose"]), remainder="passthrough")
        model = make_pipeline(columns.set_output(transform="pandas"), model)
    model.fit(rows, (codes == 1) | (rows.dose > 2))
    clf = aspx.from_sklearn(model, data=rows)
    assert set(clf.domains["job"]) == set(names)
    assert_agrees(clf, model, rows)
    try:
        assert_agrees_or_asks_for_data(aspx.from_sklearn(model), model, rows)
    except AspxError as error:
        assert "data=" in str(error)


def test_an_array_of_codes_is_not_taken_for_numeric_categories():
    rows = pd.DataFrame({"band": pd.Categorical([1, 2, 3] * 20)})
    clf = aspx.from_sklearn(light().fit(rows, [0, 1, 0] * 20))
    with pytest.raises(AspxError, match="codes of its categories"):
        clf.predict(np.array([[1], [2]]))


@pytest.mark.parametrize("fill", [None, "missing", "unknown"])
def test_a_constant_imputer_may_stand_before_an_encoder(fill):
    rows = pd.DataFrame({"job": ["a", "b", np.nan, "unknown"] * 5, "sex": ["f", "m", "m", "f", "m"] * 4})
    steps = SimpleImputer(strategy="constant", fill_value=fill), OneHotEncoder(), DecisionTreeClassifier()
    model = make_pipeline(*steps).fit(rows, (rows.sex == "m") & (rows.job != "a"))
    assert_agrees(aspx.from_sklearn(model), model, rows)
    clf = aspx.from_sklearn(model, data=rows)
    assert (clf.domains["job"], clf.domains["sex"]) == (("a", "b", "unknown", None), ("f", "m"))


@pytest.mark.parametrize("odd", [" a", None])
def test_what_an_encoder_would_take_for_a_new_category_is_refused(odd):
    rows = pd.DataFrame({"job": ["a", "b", np.nan] * 5}, dtype=object)
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), DecisionTreeClassifier())
    clf = aspx.from_sklearn(model.fit(rows, [0, 1, 2] * 5))
    with pytest.raises(AspxError, match="takes for a new category"):
        clf.predict(pd.DataFrame({"job": [odd]}, dtype=object))


@pytest.mark.parametrize("name", ["forest", "xgboost", "lightgbm"])
@pytest.mark.parametrize("names", [[0, 1, 2, 3], [7, 5, 3, 1]])
def test_columns_may_be_named_by_integers(name, names, tmp_path):
    rows, labels = people(5)
    rows = rows.set_axis(names, axis=1)
    model = MODELS[name]().fit(rows, labels)
    with_data = reloaded(aspx.from_sklearn(model, data=rows), tmp_path)
    assert with_data.observations == tuple(names)
    for clf in (with_data, aspx.from_sklearn(model)):
        assert_agrees(clf, model, rows)
        assert list(clf.apply(rows.iloc[0], {})) == names
        assert len(aspx.audit(clf, rows.head(9), sample=0).index) == 9


def test_columns_in_another_order_are_refused_where_the_model_ignores_their_names():
    rows, labels = people(5)
    clf = aspx.from_sklearn(light().fit(rows, labels))
    with pytest.raises(AspxError, match="by position"):
        clf.predict(rows[rows.columns[::-1]])


@pytest.mark.parametrize("method", ["exact", "hist", "approx"])
@pytest.mark.parametrize("blanks", [False, True])
def test_a_reloaded_xgboost_model_has_just_the_blanks_that_it_saw(method, blanks, tmp_path):
    rows, labels = people(6)
    if blanks:
        rows["dose"] = rows.dose.where((rows.index % 3 > 0) | (labels == (method == "exact")).eq(False))
    xgboost(tree_method=method).fit(rows, labels).save_model(tmp_path / "model.json")
    model = xgb.XGBClassifier()
    model.load_model(tmp_path / "model.json")
    for clf in (aspx.from_sklearn(model), aspx.from_sklearn(model, data=rows)):
        assert [name for name in rows if None in clf.domains[name]] == ["dose"] * blanks


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_threshold_or_a_calibrator_is_part_of_every_proof(name, wrapper):
    rows, labels = people(7)
    rows = rows.assign(dose=rows.dose.round(), date=rows.date % 100 // 9)
    model = WRAPPERS[wrapper](MODELS[name]()).fit(rows, labels)
    clf = aspx.from_sklearn(model, data=rows)
    every = pd.MultiIndex.from_product(map(np.unique, rows.T.to_numpy()), names=rows.columns).to_frame(
        index=False
    )
    every = every.astype(rows.dtypes)
    predicted = model.predict(every)
    assert decisions(clf, every) == predicted.tolist()
    with aspx._classifiers.backends.named("ensemble"):
        why = aspx.Explainer(clf)
    for at in (0, 1, 2):
        x = rows.iloc[at]
        found = why.prime_implicants(x)
        for reason in found:
            agrees = every[list(reason)] == x[list(reason)]
            assert set(predicted[agrees.all(axis=1)]) == {found.value}
            for name in reason:
                assert len(set(predicted[agrees.drop(columns=name).all(axis=1)])) == 2
        fewest = (every != x).sum(axis=1)[predicted != found.value].min()
        assert why.recourse(x).cost == (None if np.isnan(fewest) else fewest)


@pytest.mark.parametrize("name", MODELS)
def test_a_threshold_may_be_a_probability_that_the_model_gives(name):
    rows, labels = people(8)
    fitted = MODELS[name]().fit(rows, labels)
    for level in np.unique(fitted.predict_proba(rows)[:, 1])[::9]:
        model = FixedThresholdClassifier(FrozenEstimator(fitted), threshold=level).fit(rows, labels)
        assert_agrees(aspx.from_sklearn(model), model, rows)


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_logistic_regression_may_have_a_threshold_or_a_calibrator(wrapper, tmp_path):
    loans = aspx.read_data("examples/loans.csv")
    rows, labels = loans.drop(columns=["age", "loan"]), (loans.loan == "granted") * 1
    model = WRAPPERS[wrapper](make_pipeline(OneHotEncoder(), LogisticRegression())).fit(rows, labels)
    assert_agrees(reloaded(aspx.from_sklearn(model), tmp_path), model, rows)


def test_a_near_tie_that_integer_weights_would_decide_otherwise_is_refused(wide):
    rows = wide.drop(columns="class")
    model = make_pipeline(OneHotEncoder(), LogisticRegression()).fit(rows, wide["class"])
    model[-1].intercept_ += 1e-8 - model.decision_function(rows.head(1))
    with pytest.raises(AspxError, match="of a tie"):
        aspx.from_sklearn(model).evaluate(rows.iloc[0])


def native_booster(library, rows, labels):
    classes = len(set(labels))
    if library == "xgboost":
        settings = (
            {"objective": "multi:softprob", "num_class": 3}
            if classes > 2
            else {"objective": "binary:logistic"}
        )
        matrix = xgb.DMatrix(rows, labels, enable_categorical=True)
        booster = xgb.train(settings | {"nthread": 1, "max_depth": 3}, matrix, 6)
        return booster, booster.predict(matrix)
    settings = {"objective": "multiclass", "num_class": 3} if classes > 2 else {"objective": "binary"}
    small = {"verbose": -1, "num_threads": 1, "num_leaves": 6, "min_data_per_group": 3, "learning_rate": 0.5}
    booster = lightgbm.train(settings | small, lightgbm.Dataset(rows, labels), 6)
    return booster, booster.predict(rows)


@pytest.mark.parametrize(
    ("library", "suffix"), [("xgboost", "json"), ("xgboost", "ubj"), ("lightgbm", "txt")]
)
@pytest.mark.parametrize("classes", [2, 3])
def test_a_booster_is_a_model_in_python_and_its_file_on_the_command_line(
    library, suffix, classes, cli, tmp_path
):
    rows, labels = people(9, classes=classes)
    rows["home town"] = pd.Categorical(np.where(labels + rows.kids > 2, "Köln", "Bonn"))
    booster, probabilities = native_booster(library, rows, labels)
    expected = (probabilities.argmax(axis=1) if classes > 2 else (probabilities > 0.5) * 1).tolist()
    assert decisions(aspx.from_sklearn(booster, data=rows), rows) == expected
    booster.save_model(path := tmp_path / f"model.{suffix}")
    rows.assign(outcome=labels)[["outcome", *rows.columns[::-1]]].to_csv(tmp_path / "rows.csv", index=False)
    words = [path, "--data", tmp_path / "rows.csv", "--target", "outcome"]
    assert [row["prediction"] for row in json.loads(cli("predict", *words, "--json").stdout)] == expected
    assert "cheapest change" in cli("explain", *words, "--row", 0, "--kind", "recourse").stdout
    assert "male alone flips" in cli("audit", *words, "--protected", "male", "--sample", 0).stdout


def test_a_booster_uses_all_its_trees_and_a_classifiers_file_stops_at_the_best_round(cli, tmp_path):
    rows, labels = people(9)
    model = xgb.XGBClassifier(early_stopping_rounds=9, learning_rate=1, n_jobs=1)
    model.fit(rows[:60], labels[:60], eval_set=[(rows[60:], labels[60:])], verbose=False)
    booster = model.get_booster()
    assert aspx.from_sklearn(booster).predict_proba(rows)[1].tolist() == pytest.approx(
        booster.predict(xgb.DMatrix(rows)), abs=1e-6
    )
    model.save_model(tmp_path / "model.json")
    rows.to_csv(tmp_path / "rows.csv", index=False)
    found = json.loads(
        cli("predict", tmp_path / "model.json", "--data", tmp_path / "rows.csv", "--json").stdout
    )
    assert [row["probabilities"]["1"] for row in found] == pytest.approx(
        model.predict_proba(rows)[:, 1], abs=1e-6
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("model.pmml", b'<?xml version="1.0"?>\n<PMML version="4.4"/>', "a PMML file"),
        ("model.xml", b'<?xml version="1.0"?>\n<!-- a -->\n<PMML version="4.4"/>', "a PMML file"),
        ("model.onnx", b"\x08\x08\x12\x08skl2onnx", "an ONNX file"),
        ("model.bin", b"\x08\x08\x12\x08skl2onnx", "an ONNX file"),
        ("model.bin", pickle.dumps([1]), "a pickle"),
        ("model.joblib", b"x\x9c", "a pickle"),
        ("model.json", b'{"learner": {"attributes"', "xgboost cannot load it"),
        ("model.txt", b"tree\nversion=v4\nnum_class=1\n", "cut short"),
    ],
)
def test_a_file_that_is_not_read_is_refused_by_name(name, content, message, cli, tmp_path):
    (tmp_path / name).write_bytes(content)
    result = cli("explain", tmp_path / name, "--set", "a=1")
    assert result.exit_code == 1 and message in result.stderr


def test_a_model_that_is_not_read_is_refused_by_name():
    rows, labels = people(0)
    for model, message in [
        (RandomForestRegressor(2).fit(rows, labels), "RandomForestRegressor is a regressor"),
        (
            make_pipeline(StandardScaler(), xgb.XGBRegressor(n_estimators=2)).fit(rows, labels),
            "is a regressor",
        ),
        (xgb.train({}, xgb.DMatrix(rows, labels), 2), "objective reg:squarederror"),
        (lightgbm.train({"verbose": -1}, lightgbm.Dataset(rows, labels), 2), "objective regression"),
        (CalibratedClassifierCV(xgboost(), cv=2).fit(rows, labels), "several calibrators"),
        ("model.pkl", "not a file"),
    ]:
        with pytest.raises(AspxError, match=message):
            aspx.from_sklearn(model)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (people(0)[0].drop(columns="kids"), "no column 'kids'"),
        (people(0)[0].assign(kids="many"), "the model rejects the data"),
        (people(0)[0].head(0), "no rows"),
        (np.zeros((3, 2)), "has 2 columns, and the model takes 4"),
        (np.zeros(4), "must be some rows"),
        ("rows.csv", "must be some rows"),
    ],
)
def test_data_that_the_model_does_not_take_is_refused(data, message):
    with pytest.raises(AspxError, match=message):
        aspx.from_sklearn(MODELS["forest"]().fit(*people(0)), data=data)


def flipped_by_kids(model, rows, counts=range(5)):
    return np.any(
        [model.predict(like(rows, rows.assign(kids=n))) != model.predict(rows) for n in counts], axis=0
    )


@pytest.mark.parametrize("route", ["at hand", "saved", "fitted again", "combined"])
def test_an_audit_reads_the_types_of_its_own_rows(route, tmp_path):
    rows, labels = people(10)
    model = MODELS["extra trees"]().set_params(max_depth=None).fit(rows, labels)
    clf, expected = aspx.from_sklearn(model), flipped_by_kids(model, rows)
    if route == "saved":
        clf = reloaded(clf, tmp_path)
    elif route == "fitted again":
        model.fit(rows, 1 - labels)
    elif route == "combined":
        clf = aspx.combine({"class": clf, "strict": clf.with_threshold(1, 0.9)})
    audit = aspx.audit(clf, rows, protected=["kids"], sample=0, timeout=5)
    assert list(audit.biased) == np.flatnonzero(expected).tolist()
    for flip in audit.flips:
        twin = clf.apply(rows.loc[flip.row], {"kids": flip.twins[0]["kids"]})
        assert twin["kids"] in range(5) and clf.evaluate(twin)["class"] == flip.twins[0]["class"]


def test_an_audit_of_float32_rows_keeps_the_threshold_and_the_exclusions():
    model, rows = scaled_xgboost("all float32")
    clf = aspx.from_sklearn(model).with_threshold(1, 0.8)
    most = clf.domains["kids"][-1]
    audit = aspx.audit(clf.excluding([{"kids": most, "male": clf.domains["male"][-1]}]), rows, sample=0)
    in_last = rows.kids.map(lambda n: clf.evaluate(dict.fromkeys(rows, n + 0.5))["kids"] == most)
    kept = rows[~(in_last & (rows.male == 1))]
    assert list(audit.index) == list(kept.index)
    assert [x.value for x in audit.explanations] == (model.predict_proba(kept)[:, 1] >= 0.8).tolist()
