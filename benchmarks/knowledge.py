"""Exclusions, probable reasons and a comparison of two classifiers."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import aspx
from aspx._claims.comparison import RowChanges, compare
from benchmarks import datasets
from benchmarks.measure import Case, Series

ROWS = 20


def cases(folder: Path) -> Iterator[Case]:
    yield Case("TAN on Adult, less its rare pairs: first prime implicant", partial(excluding, folder))
    yield Case("Voting, by its network: smallest probable reasons", partial(probable, folder, False))
    yield Case("TAN on Adult, among its rows: smallest probable reasons", partial(probable, folder, True))
    yield Case("Naive Bayes against TAN on Adult: the ten widest reasons found", partial(comparison, folder))


def _adult(folder: Path, structure: Any = "tan") -> tuple[aspx.Classifier, pd.DataFrame]:
    frame = datasets.adult_numeric(folder)
    return aspx.fit(frame, "Income", structure=structure, bins=4), frame


def _agreeing(clf: aspx.Classifier, frame: pd.DataFrame, values: Any) -> pd.Series:
    """The decisions of the rows that have these values."""
    agree = np.ones(len(frame), bool)
    for name, label in values.items():
        x = frame.iloc[0].to_dict()
        labels = {cell: clf.evaluate(x | {name: cell})[name] for cell in frame[name].unique()}
        agree &= frame[name].map(labels) == label
    return clf.predict(frame[agree])[clf.target]


def excluding(folder: Path) -> Series:
    plain, frame = _adult(folder)
    clf = plain.excluding(pairs := aspx.rare_pairs(plain, frame))
    frame = frame[aspx.Explainer(clf).explain_all(frame, [], errors="report")["error"].isna()]
    rows = frame[:ROWS].to_dict("records")

    def first(clf: aspx.Classifier, x: Any) -> Any:
        return aspx.Explainer(clf).prime_implicants(x, limit=1)

    def note(results: list[Any]) -> str:
        lengths = (
            np.mean([len(found[0]) for found in each]) for each in (results, [first(plain, x) for x in rows])
        )
        return "{} pairs; mean length {:.1f}, and {:.1f} without them".format(len(pairs), *lengths)

    return Series(
        [partial(first, clf, x) for x in rows],
        lambda results: all(set(_agreeing(plain, frame, found[0])) == {found.value} for found in results),
        note,
    )


def probable(folder: Path, among: bool) -> Series:
    clf, frame = _adult(folder) if among else (aspx.fit(votes := datasets.votes(folder), "party"), votes)

    def run(x: Any) -> Any:
        return aspx.Explainer(clf).probable_reasons(x, smallest=True, among=frame if among else None)

    def precise(found: Any) -> bool:
        """By counting rows, or by inference on the network with all but the reason pending."""
        if among:
            return bool(
                np.isclose((_agreeing(clf, frame, found[0]) == found.value).mean(), found.precision[0])
            )
        stands = aspx.Explainer(clf).same_decision(found[0])
        return bool(np.isclose([stands, 1 - stands], found.precision[0]).any())

    return Series(
        [partial(run, x) for x in frame[:ROWS].to_dict("records")], lambda results: all(map(precise, results))
    )


def comparison(folder: Path) -> Series:
    (old, frame), (new, _) = _adult(folder, "naive"), _adult(folder)

    def counted_aright(results: list[RowChanges]) -> bool:
        return len(results[0].reasons) >= 10 and all(
            _agreeing(clf, frame, values).tolist() == [decision] * rows
            for values, decisions, rows in results[0].reasons[:10]
            for clf, decision in zip((old, new), decisions, strict=True)
        )

    def note(results: list[RowChanges]) -> str:
        return f"{results[0].differ:,} rows differ, and {results[0].unexplained:,} were left with no reason"

    return Series([lambda: compare(old, new, frame, 20).in_data], counted_aright, note)
