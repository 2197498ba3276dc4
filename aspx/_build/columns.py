"""Gives each column of training data a finite domain, or says why it has none."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from aspx._errors import AspxError, check_choice, check_count, listing, warn
from aspx._model.bins import make_bins
from aspx._model.domain import Domain
from aspx._model.labels import Label, number, plain, warn_of_lookalikes
from aspx._model.schema import row_name

# Past these counts of distinct values, a column is taken for a measurement or an identifier.
_MOST_FRACTIONS = 10
_MOST_NUMBERS = 25
_MOST_WORDS = 100
_KEEP = "or, if its values really are categories, make it a pandas Categorical (--categorical)"


def column_domains(data: pd.DataFrame, target: Label, bins: Any) -> dict[Label, Domain]:
    if not isinstance(bins, Mapping):
        bins = {} if bins is None else needs_bins(data, target, bins)
    for name in bins:
        check_choice("column in bins", name, list(data.columns))
    columns = {name: _Column(data, name) for name in data.columns}
    return {x: column.binned(bins[x]) if x in bins else column.discrete() for x, column in columns.items()}


def needs_bins(data: pd.DataFrame, target: Label, count: Any) -> dict[Label, int]:
    """This count of bins for each numeric column, but the target, that has more values than that."""
    check_count("a count of bins", count)
    return {name: count for name in data.columns if name != target and _Column(data, name).outnumbers(count)}


class _Column:
    def __init__(self, data: pd.DataFrame, name: Label) -> None:
        self._data, self._name = data, name
        self._domain = Domain.of_column(name, data[name])
        self._declared = isinstance(data[name].dtype, pd.CategoricalDtype)
        self._present = [label for label in self._domain.labels if label is not None]
        self._numbers = [amount for amount in map(number, self._present) if amount is not None]
        self._strays = [label for label in self._present if number(label) is None]

    def outnumbers(self, count: int) -> bool:
        """Whether this is a numeric column with more than `count` values."""
        if self._declared or len(set(self._numbers)) <= count or len(self._strays) > len(self._numbers):
            return False
        if self._strays and len(self._numbers) <= _MOST_NUMBERS:
            warn(f"column {self._name!r} is not binned, because {self._strays[0]!r} is not a number")
            return False
        # Whole numbers kept as text, such as '007', are codes.
        codes = all(isinstance(label, str) and label.strip().isdigit() for label in self._present)
        return not codes

    def binned(self, wanted: Any) -> Domain:
        self._check_numeric()
        finite = np.array([amount for amount in self._numbers if math.isfinite(amount)])
        try:
            if not len(finite):
                raise AspxError("there are no numbers to bin; leave it out of bins")
            bins = make_bins(finite, wanted)
        except AspxError as error:
            raise AspxError(f"column {self._name!r}: {error}") from None
        edges = list(wanted) if isinstance(wanted, Collection) else []
        if edges and (len(edges) == 2 or finite.min() < float(edges[0]) or finite.max() > float(edges[-1])):
            warn(
                f"column {self._name!r} gets the bins {listing(bins.labels)}, since the first and last edges "
                "are only the ends of the range; to cut there too, add the edges -inf and inf"
            )
        return Domain(self._name, [*bins.labels, *([None] if None in self._domain.labels else [])], bins)

    def discrete(self) -> Domain:
        count, rows = len(self._present), len(self._data)
        fractional = any(not amount.is_integer() for amount in self._numbers)
        if not self._declared and len(self._numbers) > (_MOST_FRACTIONS if fractional else _MOST_NUMBERS):
            if len(self._strays) < len(self._numbers):
                self._check_numeric()
            raise AspxError(
                f"column {self._name!r} looks continuous or an identifier, with {count:,} distinct numbers; "
                f"discretise it with bins= (--bins), drop it (--ignore), {_KEEP}"
            )
        if self._declared:
            identifier = len(set(self._data[self._name])) > max(_MOST_WORDS, 0.9 * rows)
        else:
            identifier = count > min(_MOST_WORDS, max(_MOST_NUMBERS, rows / 2)) or count == rows > _MOST_FRACTIONS
        if identifier:
            raise AspxError(
                f"column {self._name!r} looks like an identifier, with {count:,} distinct values in {rows:,} "
                f"rows; drop it (--ignore){'' if self._declared else ', ' + _KEEP}"
            )
        warn_of_lookalikes(self._name, self._present)
        return self._domain

    def _check_numeric(self) -> None:
        if self._strays:
            row, cell = next((r, c) for r, c in enumerate(self._data[self._name]) if plain(c) in self._strays)
            raise AspxError(
                f"{row_name(self._data, row)}, column {self._name!r}: {cell!r} is not a number, so the column "
                "cannot be binned; correct the cell, or leave it empty if it is missing"
            )
