"""The data that the benchmarks and the tests share, read from a folder of the public files."""

import graphlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import aspx
from aspx._classifiers.network.pgmpy_bridge import example_path

HARD_TARGETS = {
    "pathfinder": "Fault",
    "pigs": "p750261487",
    "munin": "DIFFN_SEV",
    "link": "N56_d_g",
    "andes": "DEFINE23",
}
ADULT_COLUMNS = (
    "Age WorkClass fnlwgt Education EducationNum MaritalStatus Occupation Relationship Race Gender "
    "CapitalGain CapitalLoss HoursPerWeek NativeCountry Income"
)


def votes(folder: Path) -> pd.DataFrame:
    return aspx.read_data(folder / "votes.csv")


def adult(folder: Path) -> pd.DataFrame:
    """The categorical columns, and the rows without `?`."""
    frame = aspx.read_data(folder / "adult.data", names=ADULT_COLUMNS.split()).select_dtypes(exclude="number")
    return frame[(frame != "?").all(axis=1)]


def adult_numeric(folder: Path) -> pd.DataFrame:
    """Every row, and twelve features, of which four are numbers that are yet to be binned."""
    frame = aspx.read_data(folder / "adult.data", names=ADULT_COLUMNS.split())
    return frame.drop(columns=["fnlwgt", "EducationNum"])


def mushroom(folder: Path) -> pd.DataFrame:
    return aspx.read_data(folder / "agaricus-lepiota.data", names=["class", *(f"f{i}" for i in range(22))])


def splice(folder: Path) -> pd.DataFrame:
    frame = aspx.read_data(folder / "splice.arff")
    return frame.drop(columns="Instance_name").rename(columns={"Class": "class"})


def wide() -> pd.DataFrame:
    """200 random binary features, each with some bearing on the class."""
    rng = np.random.default_rng(0)
    classes = rng.integers(0, 2, 2000)
    cells = rng.random((2000, 200)) < rng.uniform(0.1, 0.9, (2, 200))[classes]
    return pd.DataFrame(cells.astype(int)).add_prefix("f").assign(**{"class": classes})


def patients(network: Any, count: int, seed: int) -> pd.DataFrame:
    """Cases drawn from a pgmpy network, with a column for each of its variables."""
    rng, codes = np.random.default_rng(seed), dict[Any, Any]()
    tables = {name: network.get_cpds(name) for name in sorted(network)}
    parents = {name: table.variables[1:] for name, table in tables.items()}
    for name in graphlib.TopologicalSorter(parents).static_order():
        chances = np.moveaxis(tables[name].values, 0, -1)[tuple(codes[x] for x in parents[name])]
        bounds = chances.cumsum(axis=-1)
        codes[name] = (bounds <= rng.random((count, 1)) * bounds[..., -1:]).sum(axis=1)
    return pd.DataFrame({x: pd.Series(tables[x].state_names[x]).to_numpy()[codes[x]] for x in network})


def hard_network(name: str, count: int) -> tuple[aspx.Classifier, list[dict[Any, Any]]]:
    """One of pgmpy's large networks with every leaf observed, and cases drawn from it."""
    network = aspx.read_network(example_path(name))
    clf = aspx.from_network(network, target=HARD_TARGETS[name])
    return clf, patients(network, count, 0)[list(clf.observations)].to_dict("records")
