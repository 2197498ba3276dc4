"""Gives the rows of a text file the types on which a saved XGBoost or LightGBM model was fitted."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from aspx._arrays import IMPOSSIBLE
from aspx._classifiers.fitted.estimators import Estimator
from aspx._classifiers.fitted.sample_rows import model_columns, names_of
from aspx._classifiers.trees import lightgbm_trees, xgboost_trees
from aspx._errors import AspxError, listing
from aspx._files.cells import is_missing_number
from aspx._lazy import pd
from aspx._variables.domain import Column, Domain, is_blank
from aspx._variables.labels import Label, number_or_flag, plain
from aspx._variables.schema import row_name


def matched_to_booster(booster: Any, frame: pd.DataFrame, target: Label) -> pd.DataFrame:
    """Name the columns as the model does where only case differs, and empty those that are all `NA`.

    The file alone cannot show that such a column is one of numbers.
    """
    model = Estimator.of(booster).last
    frame = frame.rename(columns=_names_but_for_case(list(frame), names_of(model)))
    inputs = model_columns(frame, model, target)
    only_blanks = [name for name in inputs if all(map(is_missing_number, inputs[name].dropna().unique()))]
    if not only_blanks:
        return frame
    blanked = frame.copy()
    for name in only_blanks:
        blanked[name] = np.nan
    numbers, _ = _with_numbers(model_columns(blanked, model, target))
    for name, labels in _categories(model, numbers).items():
        if name in only_blanks and any(map(is_missing_number, labels)):
            blanked[name] = frame[name]
    return blanked


def _names_but_for_case(columns: list[Label], names: list[Label]) -> dict[Label, Label]:
    """Map columns to the model's names that they spell in another case. LightGBM writes `_` for a space."""
    spellings = {column: str(column).replace(" ", "_") for column in columns}
    renaming = {}
    for name in names:
        wanted = str(name).replace(" ", "_")
        alike = [column for column in columns if spellings[column].casefold() == wanted.casefold()]
        if len(alike) == 1 and wanted not in spellings.values() and alike[0] not in names:
            renaming[alike[0]] = name
    return renaming


def dummy_groups(booster: Any, requests: Iterable[str]) -> dict[Label, list[Label]]:
    """Find the model's columns `NAME_...` for each NAME. `NAME=VALUE` adds a value that has no column."""
    dropped = {}
    for request in requests:
        name, _, value = request.partition("=")
        dropped[name] = [f"{name}_{value}"] if value else []
    remaining = names_of(Estimator.of(booster).last)
    groups: dict[Label, list[Label]] = {}
    for name in sorted(dropped, key=len, reverse=True):  # so that `job` leaves `job_type` its own columns
        prefixes = (f"{name}_", f"{name}_".replace(" ", "_"))
        dummies = [column for column in remaining if str(column).startswith(prefixes)]
        if not dummies:
            raise AspxError(
                f"--one-hot names {name!r}, but no column of the model begins with {prefixes[0]!r}; "
                f"it has {listing(remaining)}"
            )
        groups[name] = dropped[name] + dummies
        remaining = [column for column in remaining if column not in dummies]
    return groups


def typed_for_booster(booster: Any, frame: pd.DataFrame, target: Label) -> pd.DataFrame:
    """Pick the model's columns, as numbers or as pandas's categories."""
    model = Estimator.of(booster).last
    frame, text = _with_numbers(model_columns(frame, model, target))
    categories = _categories(model, frame)
    for name, labels in categories.items():
        _check_blanks(frame[name], labels)
        frame[name] = _as_categories(frame, name, labels)
    words = [name for name in text if name not in categories]
    if words:
        raise _words_for_numbers(frame, words)
    return frame


def _with_numbers(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[Label]]:
    """Make numbers of each column that spells them, and list the columns that do not."""
    frame = frame.copy()
    text_columns = []
    for name in frame:
        numbers = _as_numbers(frame[name])
        if numbers is None:
            text_columns.append(name)
        else:
            frame[name] = numbers
    return frame, text_columns


def _categories(model: Any, frame: pd.DataFrame) -> dict[Label, list[Label]]:
    """Find the columns that the model takes as pandas's categories, and the categories of each."""
    if xgboost_trees.is_xgboost(model):
        return xgboost_trees.pandas_categories(model, frame)
    return lightgbm_trees.pandas_categories(model, frame)


def _check_blanks(column: Column, labels: list[Label]) -> None:
    """Refuse a blank among numbers that may have been written as one of the model's categories."""
    like_blanks = [label for label in labels if is_missing_number(label)]
    if like_blanks and pd.api.types.is_numeric_dtype(column) and 0 < column.count() < len(column):
        raise AspxError(
            f"column {column.name!r} holds numbers, among which {like_blanks[0]!r} is a blank, but the model "
            "has that as a category; give the model and the rows to aspx.from_sklearn"
        )


def _words_for_numbers(frame: pd.DataFrame, names: list[Label]) -> AspxError:
    """Name the first word in a column that also has numbers, or else the columns of words."""
    for name in names:
        cells = [plain(cell) for cell in frame[name]]
        if all(number_or_flag(cell) is None for cell in cells):
            continue
        for row, cell in enumerate(cells):
            if not is_blank(cell) and number_or_flag(cell) is None:
                return AspxError(
                    f"{row_name(frame, row)}, column {name!r}: {cell!r} is not a number, which the model "
                    "takes; correct the cell, or leave it empty if it is missing"
                )
    return AspxError(
        f"the data has words in {listing(names, 8)}, where the model takes numbers; encode them as they "
        "were for training"
    )


def _as_numbers(column: Column) -> Column | None:
    """Turn the column into numbers or booleans, or give None if it has words."""
    if pd.api.types.is_numeric_dtype(column):
        return column if isinstance(column.dtype, np.dtype) else column.astype(float)
    cells = [cell for cell in column.unique() if not is_blank(plain(cell))]
    numbers = {cell: number_or_flag(plain(cell)) for cell in cells}
    if None in numbers.values():
        return None
    is_flag = all(str(cell).casefold() in ("true", "false") for cell in cells) and column.notna().all()
    return column.map(numbers).astype(bool if is_flag else float)


def _as_categories(frame: pd.DataFrame, name: Label, labels: list[Label]) -> Column:
    """Turn a column into pandas's categories, with these labels.

    A value that is none of these categories is refused, and never taken for a blank.
    """
    codes = Domain(name, [*labels, None]).codes(frame[name])
    if (codes == IMPOSSIBLE).any():
        row = int(codes.argmin())
        raise AspxError(
            f"{row_name(frame, row)}, column {name!r}: unknown value {plain(frame[name].iloc[row])!r}; "
            f"expected one of {listing(labels)}"
        )
    codes = np.where(codes == len(labels), -1, codes)  # pandas's code for a blank
    return pd.Categorical.from_codes(codes, pd.Index(labels, tupleize_cols=False))
