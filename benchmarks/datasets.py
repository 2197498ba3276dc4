"""The data that the benchmarks and the tests share, read from a folder of the public files."""

from pathlib import Path

import numpy as np
import pandas as pd

import aspx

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


def mushroom(folder: Path) -> pd.DataFrame:
    return aspx.read_data(folder / "agaricus-lepiota.data", names=["class", *(f"f{i}" for i in range(22))])


def splice(folder: Path) -> pd.DataFrame:
    frame = aspx.read_data(folder / "splice.arff")
    return frame.drop(columns="Instance_name").rename(columns={"Class": "class"})


def wide() -> pd.DataFrame:
    """200 random binary features, each with some bearing on the class."""
    dice = np.random.default_rng(0)
    classes = dice.integers(0, 2, 2000)
    cells = dice.random((2000, 200)) < dice.uniform(0.1, 0.9, (2, 200))[classes]
    return pd.DataFrame(cells.astype(int)).add_prefix("f").assign(**{"class": classes})
