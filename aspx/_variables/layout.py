"""The columns that a wrapped model takes, where they are not simply its observations."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from aspx._arrays import Array
from aspx._errors import AspxError, listing
from aspx._lazy import pd
from aspx._variables.input_types import InputTypes
from aspx._variables.labels import Label, number_or_flag, plain
from aspx._variables.schema import row_name


class Layout(NamedTuple):
    """How a fitted model's `columns`, which are in its own order, stand to the observations.

    Some columns are *dummies*: the values of an observation in `one_hot`. A value there that is no column is
    the one with all of them 0. The observations in `blanks` have no missing value, since the model has seen
    none, but it would take one. `types` has the rest of what it takes an input to be.
    """

    columns: tuple[Label, ...] = ()
    one_hot: Mapping[Label, tuple[Label, ...]] = {}
    blanks: tuple[Label, ...] = ()
    types: InputTypes = InputTypes()

    def renaming(self, given: Iterable[Label]) -> dict[Label, Label]:
        """Map the names that an input has to the model's, where the two differ.

        The libraries write a number as text, and LightGBM puts an underscore for each space. A model that
        has no names takes numbered columns in their order.
        """
        given = list(given)
        known = set(self.columns)
        strays = [name for name in given if name not in known]
        if not strays:
            return {}
        numbered = not any(isinstance(name, str) for name in given)
        if numbered and len(given) == len(known) and self.columns == default_names(len(known)):
            return dict(zip(given, self.columns, strict=True))
        absent = {_spelling(name): name for name in known.difference(given)}
        return {name: absent[_spelling(name)] for name in strays if _spelling(name) in absent}

    def observed(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Replace each group of dummies by its observation's column. If that is given too, it counts."""
        for name, values in self.one_hot.items():
            dummies = [value for value in values if value in self.columns]
            if name in frame or not set(dummies) <= set(frame):
                continue
            dropped = [value for value in values if value not in dummies]
            positions = _hot_positions(frame, dummies, has_dropped=bool(dropped))
            labels = np.array([*dummies, *dropped], object)
            frame = frame.drop(columns=dummies)
            frame[name] = labels[positions]
        return frame

    def taken(self, values: Mapping[Label, Any]) -> dict[Label, Any]:
        """Make the model's columns from each observation's value, or from its column of values."""
        dummies = {}
        for name, labels in self.one_hot.items():
            for label in labels:
                dummies[label] = (values[name] == label) * 1  # 0 or 1, for one value and a column alike
        return {column: dummies[column] if column in dummies else values[column] for column in self.columns}


def _hot_positions(frame: pd.DataFrame, dummies: list[Label], has_dropped: bool) -> Array:
    """Find which dummy is 1 in each row, or raise. A dropped value comes last, for a row of all zeros."""
    cells = frame[dummies].map(_flag).to_numpy(float)
    if has_dropped:
        cells = np.column_stack([cells, 1 - cells.sum(axis=1)])
    sound = np.isin(cells, (0, 1)).all(axis=1) & (cells.sum(axis=1) == 1)
    if not sound.all():
        row = int(sound.argmin())
        if has_dropped:
            remedy = "or all 0, for the value that was dropped"
        else:
            remedy = "if the first value was dropped, list its name in one_hot= too (--one-hot NAME=VALUE)"
        raise AspxError(
            f"{row_name(frame, row)}: one of {listing(dummies)} must be 1, and the others 0; {remedy}"
        )
    return np.asarray(cells.argmax(axis=1))


def default_names(count: int) -> tuple[str, ...]:
    """Make the names of a model's columns, for one that has none of its own."""
    return tuple(f"x{at}" for at in range(count))


def _spelling(name: Label) -> str:
    return str(name).replace(" ", "_")


def _flag(cell: Any) -> float | None:
    return number_or_flag(plain(cell))
