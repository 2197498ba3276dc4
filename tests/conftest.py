import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import aspx
from aspx._cli.main import main

SHARED = Path(__file__).resolve().parents[2] / "shared"
ADULT_COLUMNS = (
    "Age WorkClass fnlwgt Education EducationNum MaritalStatus Occupation Relationship Race Gender "
    "CapitalGain CapitalLoss HoursPerWeek NativeCountry Income"
)


@pytest.fixture(scope="session")
def absent():
    """Skips a test for want of something, or fails it in CI."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture(scope="session")
def data(absent):
    if not (SHARED / "data").is_dir():
        absent("the public data sets are not in ../shared/data")
    return SHARED / "data"


@pytest.fixture(scope="session")
def expected(absent):
    if not (SHARED / "expected").is_dir():
        absent("the brute-force answers are not in ../shared/expected")
    return lambda name: list(
        map(json.loads, (SHARED / "expected" / f"{name}.jsonl").read_text().splitlines())
    )


@pytest.fixture(scope="session")
def votes(data):
    return aspx.read_data(data / "votes.csv")


@pytest.fixture(scope="session")
def tennis(data):
    return aspx.read_data(data / "tennis.csv")


@pytest.fixture(scope="session")
def adult(data):
    """The categorical columns, and the rows without `?`."""
    frame = aspx.read_data(data / "adult.data", names=ADULT_COLUMNS.split()).select_dtypes(exclude="number")
    return frame[(frame != "?").all(axis=1)]


@pytest.fixture(scope="session")
def mushroom(data):
    return aspx.read_data(data / "agaricus-lepiota.data", names=["class", *(f"f{i}" for i in range(22))])


@pytest.fixture(scope="session")
def splice(data):
    return (
        aspx.read_data(data / "splice.arff").drop(columns="Instance_name").rename(columns={"Class": "class"})
    )


@pytest.fixture(scope="session")
def wide():
    """200 binary features, each with some bearing on the class."""
    dice = np.random.default_rng(0)
    classes = dice.integers(0, 2, 2000)
    cells = dice.random((2000, 200)) < dice.uniform(0.1, 0.9, (2, 200))[classes]
    return pd.DataFrame(cells.astype(int)).add_prefix("f").assign(**{"class": classes})


@pytest.fixture(scope="session")
def child():
    return aspx.examples.child()


@pytest.fixture
def child_case():
    """The paper's worked case."""
    case = {"LowerBodyO2": "12+", "LVHreport": "no", "XrayReport": "Asy/Patchy", "RUQO2": "5-12"}
    return case | {"CO2Report": "<7.5", "GruntingReport": "yes", "Age": "0-3_days"}


@pytest.fixture
def admissions():
    return aspx.Explainer(aspx.examples.admissions())


@pytest.fixture
def applicant():
    """The paper's applicant, whose GPA is critical."""
    return {"work": "+", "first_time": "-", "exam": "-", "gpa": "-"}


@pytest.fixture(params=["table", "diagram", "weights"])
def representation(request, monkeypatch):
    """Makes small classifiers take each of the routes that large ones do."""
    monkeypatch.setattr("aspx._asp.facts.LITERAL_UP_TO", 10_000 if request.param == "table" else 0)
    if request.param == "diagram":
        monkeypatch.setattr("aspx._explain.families.WHOLE_UP_TO", 0)
    if request.param == "weights":
        monkeypatch.setattr("aspx._model.weights.TABLE_UP_TO", 0)
    return request.param


@pytest.fixture
def cli():
    """Runs the command. An exception that would reach a user as a traceback fails the test."""
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
