"""The rows that `data=` gives of a fitted model's input, matched to the model's columns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from aspx._errors import AspxError, a_type, listing
from aspx._lazy import pd
from aspx._model.instances import dense, form_of
from aspx._variables.labels import Label, plain
from aspx._variables.layout import Layout, default_names
from aspx._variables.schema import check_columns


class RejectedRows(AspxError):
    """The rows are not such as the model takes."""


class SampleRows(NamedTuple):
    """The rows that were given as `data=`.

    `inputs` are the rows as the model takes them, in some `form`, and `frame` names their columns.
    """

    inputs: Any
    frame: pd.DataFrame
    form: str

    @classmethod
    def of(cls, data: Any, first: Any, target: Label, given: Sequence[Label]) -> SampleRows:
        """Match the data to the columns of the model's `first` step. An array's may be `given` names."""
        if isinstance(data, list):
            data = pd.DataFrame(data) if data and isinstance(data[0], dict) else np.array(data)
        if isinstance(data, pd.DataFrame):
            check_columns(data)
            frame = model_columns(data, first, target)
            return cls(frame, frame, "frame")
        form = form_of(data)
        if form == "frame" or data.ndim != 2 or not data.shape[0]:
            shape = f" of the shape {data.shape}" if hasattr(data, "shape") else ""
            raise AspxError(
                "data must be some rows, as a DataFrame, an array of two dimensions or a sparse matrix, "
                f"not {a_type(data)}{shape}"
            )
        count = data.shape[1]
        _check_count(count, first)
        names = names_of(first)
        if not names:
            names = list(given) if len(given) == count else list(default_names(count))
        if form == "sparse":
            return cls(data.tocsr(), pd.DataFrame(dense(data), columns=names), form)
        return cls(data, pd.DataFrame(data, columns=names, dtype=data.dtype), form)

    @property
    def head(self) -> Any:
        """A few rows, which are enough to show the types in which the model works."""
        return self.inputs.iloc[:2] if self.form == "frame" else self.inputs[:2]


def names_of(first: Any) -> list[Label]:
    """List the names that a model has for its columns, if any."""
    names = list(map(plain, getattr(first, "feature_names_in_", ())))
    return [] if names == [f"Column_{at}" for at in range(len(names))] else names  # LightGBM's for none


def model_columns(data: pd.DataFrame, first: Any, target: Label) -> pd.DataFrame:
    """Pick the model's columns from a frame, in the model's order and under the frame's own names."""
    names = names_of(first)
    if not names:
        frame = data.drop(columns=[target], errors="ignore")
        _check_count(frame.shape[1], first)
        return frame
    own_names = {new: old for old, new in Layout(tuple(names)).renaming(data).items()}
    wanted = [own_names.get(name, name) for name in names]
    absent = [name for name in wanted if name not in data]
    if absent:
        raise RejectedRows(f"the data has no column {listing(absent, 8)}, which the model takes; add it")
    return data[wanted]


def _check_count(count: int, first: Any) -> None:
    wanted = getattr(first, "n_features_in_", count)
    if count != wanted:
        raise RejectedRows(
            f"the data has {count} columns, and the model takes {wanted} and has no names for them; "
            "give just those, in the model's order"
        )
