"""Gives the rows of a text file the types on which a saved XGBoost or LightGBM model was fitted."""

from __future__ import annotations

from typing import Any

import numpy as np

from aspx._arrays import IMPOSSIBLE
from aspx._build import lightgbm_trees, xgboost_trees
from aspx._build.estimators import Estimator
from aspx._build.sample_rows import model_columns
from aspx._errors import AspxError, listing
from aspx._lazy import pd
from aspx._model.domain import Column, Domain, is_blank
from aspx._model.labels import Label, number_or_flag, plain
from aspx._model.schema import row_name


def typed_for_booster(booster: Any, frame: pd.DataFrame, target: Label) -> pd.DataFrame:
    """Pick the model's columns, as numbers or as pandas's categories."""
    model = Estimator.of(booster).last
    frame = model_columns(frame, model, target).copy()
    text = []
    for name in frame:
        numbers = _as_numbers(frame[name])
        if numbers is None:
            text.append(name)
        else:
            frame[name] = numbers
    library = xgboost_trees if xgboost_trees.is_xgboost(model) else lightgbm_trees
    categories = library.pandas_categories(model, frame)
    for name, labels in categories.items():
        frame[name] = _as_categories(frame, name, labels)
    if words := [name for name in text if name not in categories]:
        raise AspxError(
            f"the data has words in {listing(words, 8)}, where the model takes numbers; encode them as they "
            "were for training"
        )
    return frame


def _as_numbers(column: Column) -> Column | None:
    """The column as floats or booleans, or None if it has words."""
    if pd.api.types.is_numeric_dtype(column):
        return column if isinstance(column.dtype, np.dtype) else column.astype(float)
    cells = [cell for cell in column.unique() if not is_blank(plain(cell))]
    numbers = {cell: number_or_flag(plain(cell)) for cell in cells}
    if None in numbers.values():
        return None
    is_flag = all(str(cell).casefold() in ("true", "false") for cell in cells) and column.notna().all()
    return column.map(numbers).astype(bool if is_flag else float)


def _as_categories(frame: pd.DataFrame, name: Label, labels: list[Label]) -> Column:
    """A value that is none of these categories is refused, and never taken for a blank."""
    codes = Domain(name, [*labels, None]).codes(frame[name])
    if (codes == IMPOSSIBLE).any():
        row = int(codes.argmin())
        raise AspxError(
            f"{row_name(frame, row)}, column {name!r}: unknown value {plain(frame[name].iloc[row])!r}; "
            f"expected one of {listing(labels)}"
        )
    return pd.Categorical.from_codes(
        np.where(codes == len(labels), -1, codes), pd.Index(labels, tupleize_cols=False)
    )
