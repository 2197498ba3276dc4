import contextlib
import gc
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import aspx
from aspx._classifiers.backends import named
from aspx._cli.main import main
from aspx._tuning import tuned
from benchmarks import datasets

SHARED = Path(__file__).resolve().parents[2] / "shared"


def pytest_collection_finish():
    """The oracle makes millions of small objects, and each full collection would visit every library's."""
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)


def pytest_collection_modifyitems(items):
    """The quick run keeps the first seed of each property test.

    The backends with a propagator are the slowest and have tests of their own, so they get twelve in all.
    """
    for item in list(items):
        given = item.callspec.params if hasattr(item, "callspec") else {}
        if given.get("representation") in ("network", "scan") and given.get("seed", 0) >= 12:
            items.remove(item)
        if any(isinstance(seed := given.get(name), int) and seed > 0 for name in ("seed", "case")):
            item.add_marker(pytest.mark.slow)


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
    return datasets.votes(data)


@pytest.fixture(scope="session")
def tennis(data):
    return aspx.read_data(data / "tennis.csv")


@pytest.fixture(scope="session")
def adult(data):
    return datasets.adult(data)


@pytest.fixture(scope="session")
def mushroom(data):
    return datasets.mushroom(data)


@pytest.fixture(scope="session")
def splice(data):
    return datasets.splice(data)


@pytest.fixture(scope="session")
def wide():
    return datasets.wide()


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


@pytest.fixture(params=["weights", "table", "diagram", "network", "scan"])  # each other serves one sort
def representation(request):
    """Explainers that the test makes use this backend. One that cannot represent a classifier refuses it."""
    with named(request.param):
        yield request.param


@pytest.fixture
def tune():
    """Changes some settings of `aspx._tuning` for the rest of the test."""
    with contextlib.ExitStack() as stack:
        yield lambda **settings: stack.enter_context(tuned(**settings))


@pytest.fixture
def cli():
    """Runs the command. An exception that would reach a user as a traceback fails the test."""
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def process():
    """Runs the command in a process of its own, as clingo's application needs."""
    start = [sys.executable, "-m", "aspx"]
    return lambda *words: subprocess.run([*start, *map(str, words)], capture_output=True, encoding="utf-8")
