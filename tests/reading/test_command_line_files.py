"""The command line reads data files, saved boosters and their rows as people save them."""

import json

import numpy as np
import pandas as pd
import pytest

SCORES = "score,sex,score,y\n1,f,1,a\n2,m,3,b\n"


def predictions(result):
    assert result.exit_code == 0, result.output
    return [row["prediction"] for row in json.loads(result.stdout)]


@pytest.mark.parametrize("ignored", ["score", "Score.1"])
def test_ignore_drops_repeated_columns_from_the_training_rows_and_the_cases(cli, tmp_path, ignored):
    path = tmp_path / "scores.csv"
    path.write_text(SCORES)
    words = ["predict", path, "--target", "y", "--json"]
    assert "--ignore 'score.1'" in cli(*words).stderr
    assert predictions(cli(*words, "--ignore", ignored)) == ["a", "b"]
    assert predictions(cli(*words, "--ignore", ignored, "--data", path)) == ["a", "b"]
    assert cli("compare", path, path, path, "--target", "y", "--ignore", ignored).exit_code == 0


def test_na_among_numbers_is_a_label_if_the_classifier_has_it(cli, tmp_path):
    (tmp_path / "train.csv").write_text("grade,y\n1,a\nNA,b\nmore,a\nNA,b\n")
    (tmp_path / "cases.csv").write_text("grade\n1\nNA\n")
    words = ["predict", tmp_path / "train.csv", "--target", "y", "--data", tmp_path / "cases.csv", "--json"]
    assert predictions(cli(*words)) == ["a", "b"]


def test_labels_that_look_alike_stay_apart_with_one_warning(cli, tmp_path):
    (tmp_path / "train.csv").write_text("genotype,y\nAA,ill\nAa,well\nAA,ill\nAa,well\n")
    result = cli("predict", tmp_path / "train.csv", "--target", "y", "--json")
    assert predictions(result) == ["ill", "well", "ill", "well"]
    assert result.stderr.count("has both 'AA' and 'Aa'") == 1


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(0)
    income = random.integers(0, 50, 120).astype(float)
    income[::4] = np.nan
    region = pd.Categorical(random.choice(["1", "EU", "NA"], 120))
    return pd.DataFrame({"region": region, "net income": income})


@pytest.fixture(scope="module", params=["xgboost", "lightgbm"])
def booster(request, rows, tmp_path_factory):
    """The file of a model for which both the region NA and a blank income matter, and its decisions."""
    library = pytest.importorskip(request.param)
    labels = ((rows["region"] == "NA") ^ ~(rows["net income"] < 25)).astype(int)
    folder = tmp_path_factory.mktemp("booster")
    if request.param == "xgboost":
        model = library.XGBClassifier(n_estimators=5, enable_categorical=True, n_jobs=1).fit(rows, labels)
        model.save_model(path := folder / "model.json")
    else:
        model = library.LGBMClassifier(n_estimators=5, min_child_samples=3, verbose=-1, n_jobs=1)
        model.fit(rows, labels).booster_.save_model(path := folder / "model.txt")
    return path, model.predict(rows)


@pytest.fixture
def predict(cli, booster, tmp_path):
    def run(text, model=booster[0]):
        (tmp_path / "rows.csv").write_text(text)
        return cli("predict", model, "--data", tmp_path / "rows.csv", "--json")

    return run


def test_a_booster_takes_rows_with_a_title_capitals_and_na(booster, rows, predict):
    text = "Applicants\n" + rows.rename(columns=str.title).to_csv(index=False, na_rep="NA")
    assert predictions(predict(text)) == booster[1].tolist()


def test_a_booster_tells_a_column_of_blanks_from_one_of_the_category_na(booster, rows, predict):
    chosen = (rows["region"] == "NA") & rows["net income"].isna()
    text = rows[chosen].to_csv(index=False, na_rep="NA")
    assert predictions(predict(text)) == booster[1][chosen].tolist()


def test_a_boosters_category_na_is_never_taken_for_a_blank(predict):
    assert "the model has that as a category" in predict("region,net income\n1,5\nNA,7\n").stderr


@pytest.mark.parametrize("towns", [[""], ["Bonn", "Köln"]])
def test_categories_whose_names_xgboost_loses_must_all_be_in_the_rows(cli, tmp_path, towns):
    xgboost = pytest.importorskip("xgboost")
    rows = pd.DataFrame({"town": pd.Categorical(["Bonn", "Köln", "Ulm"] * 20), "age": range(60)})
    model = xgboost.XGBClassifier(n_estimators=2, enable_categorical=True, n_jobs=1)
    model.fit(rows, rows["town"] == "Ulm").save_model(tmp_path / "model.json")
    words = ["predict", tmp_path / "model.json", "--data", tmp_path / "rows.csv", "--json"]
    pd.DataFrame({"town": towns, "age": 30}).to_csv(tmp_path / "rows.csv", index=False)
    assert "and the model has 3. XGBoost does not save names" in cli(*words).stderr
    rows.to_csv(tmp_path / "rows.csv", index=False)
    assert predictions(cli(*words)) == [0, 0, 1] * 20


def test_a_word_among_a_boosters_numbers_is_named_with_its_row(predict):
    result = predict("region,net income\nEU,5\nEU,about 7\n")
    assert "row 1, column 'net income': 'about 7' is not a number" in result.stderr


def test_a_boosters_file_may_have_been_saved_again_by_an_editor(booster, rows, predict, tmp_path):
    path, expected = booster
    if path.suffix == ".json":
        version_first = dict(reversed(json.loads(path.read_text()).items()))
        text = json.dumps(version_first, indent=2)
    else:
        text = path.read_text().replace("\n", " \r")
    (edited := tmp_path / path.name).write_text(text, newline="")
    assert predictions(predict(rows.to_csv(index=False), edited)) == expected.tolist()


@pytest.mark.parametrize(("drop_first", "option"), [(False, "job,job_type"), (True, "job=clerk,job_type=a")])
def test_advice_on_a_boosters_dummy_columns_gives_one_job(cli, tmp_path, drop_first, option):
    xgboost = pytest.importorskip("xgboost")
    people = pd.DataFrame({"job": ["cook", "clerk", "pilot"] * 20, "job_type": ["a", "b"] * 30})
    rows = pd.get_dummies(people, drop_first=drop_first)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    model = xgboost.XGBClassifier(n_estimators=5, n_jobs=1).fit(rows, people["job"] == "pilot")
    model.save_model(tmp_path / "model.json")
    words = ["explain", tmp_path / "model.json", "--data", tmp_path / "rows.csv", "--row", "0"]
    advice = cli(*words, "--kind", "recourse", "--one-hot", option).stdout
    assert "\n  job = job_pilot  ->  class = 1\n" in advice
    assert "no column of the model begins with 'work_'" in cli(*words, "--one-hot", "work").stderr


def test_only_a_booster_takes_one_hot(cli):
    result = cli("predict", "example:admissions", "--one-hot", "gpa")
    assert "--one-hot applies only when MODEL is a saved XGBoost or LightGBM model" in result.stderr
