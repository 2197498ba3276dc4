"""Gives each column of training data a finite domain, or says why it has none."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from aspx._errors import AspxError, check_choice, check_count, listing, warn
from aspx._model.bins import make_bins
from aspx._model.domain import Domain
from aspx._model.labels import Label, number, plain, warn_of_lookalikes
from aspx._model.schema import row_name
from aspx._pandas import pd

# Past these counts of distinct values, a column is taken for a measurement or an identifier.
_MOST_FRACTIONS = 10
_MOST_NUMBERS = 25
_MOST_WORDS = 100
_OTHERWISE = "drop what is no feature (--ignore), or mark true categories as Categorical (--categorical)"


def column_domains(data: pd.DataFrame, target: Label, bins: Any) -> dict[Label, Domain]:
    asked = bins is not None and (not isinstance(bins, Mapping) or bool(bins))
    if not isinstance(bins, Mapping):
        bins = {} if bins is None else needs_bins(data, target, bins)
    for name in bins:
        check_choice("column in bins", name, list(data.columns))
    columns = {name: _Column(data, name) for name in data.columns}
    domains = {x: column.binned(bins[x]) if x in bins else column.domain for x, column in columns.items()}
    unbinned = [column for x, column in columns.items() if x not in bins]
    if faults := list(_faults(unbinned, target, asked=asked)):
        raise AspxError("; ".join(faults))
    for column in unbinned:
        warn_of_lookalikes(column.name, column.domain.labels)
    return domains


def needs_bins(data: pd.DataFrame, target: Label, count: Any) -> dict[Label, int]:
    """This count of bins for each numeric column, but the target, that has too many values."""
    check_count("a count of bins", count)
    return {name: count for name in data.columns if name != target and _Column(data, name).outnumbers(count)}


def _faults(columns: list[_Column], target: Label, *, asked: bool) -> Iterator[str]:
    """The clauses of one refusal for all the columns that have too many values."""
    continuous = [column for column in columns if column.is_continuous]
    identifiers = [column for column in columns if column.is_identifier and not column.is_continuous]
    if continuous:
        yield _look(continuous, "continuous")
    if identifiers:
        yield _look(identifiers, "like an identifier")
    if any(column.name == target for column in continuous):
        yield f"the target is binned only by name, so give {target!r} a count of its own"
    if continuous and not asked:
        yield f"discretise measurements with bins= (--bins), {_OTHERWISE}"
    elif continuous:
        yield f"name each measurement among the bins too, {_OTHERWISE}"
    elif identifiers:
        yield "drop what is no feature (--ignore)" if all(own.declared for own in identifiers) else _OTHERWISE


def _look(columns: list[_Column], like: str) -> str:
    first, others = columns[0], [column.name for column in columns[1:]]
    rest = f", and so {'do' if others[1:] else 'does'} {listing(others, len(others))}" if others else ""
    return f"column {first.name!r} looks {like}, with {first.count:,} distinct values{rest}"


class _Column:
    def __init__(self, data: pd.DataFrame, name: Label) -> None:
        self._data, self.name = data, name
        self.domain = Domain.of_column(name, data[name])
        self.declared = isinstance(data[name].dtype, pd.CategoricalDtype)
        present = [label for label in self.domain.labels if label is not None]
        self.count = len(present)
        self._numbers = [amount for amount in map(number, present) if amount is not None]
        self._strays = [label for label in present if number(label) is None]
        # Whole numbers kept as text, such as '007', are codes.
        codes = all(isinstance(label, str) and label.strip().isdigit() for label in present)
        self._numeric = not (self.declared or codes or len(self._strays) > len(self._numbers))
        fractional = any(not amount.is_integer() for amount in self._numbers)
        self._many_numbers = len(self._numbers) > (_MOST_FRACTIONS if fractional else _MOST_NUMBERS)
        self.is_continuous = self._numeric and self._many_numbers

    @property
    def is_identifier(self) -> bool:
        rows = len(self._data)
        if self.declared:
            return len(set(self._data[self.name])) > max(_MOST_WORDS, 0.9 * rows)
        most = min(_MOST_WORDS, max(_MOST_NUMBERS, rows / 2))
        return self._many_numbers or self.count > most or self.count == rows > _MOST_FRACTIONS

    def outnumbers(self, count: int) -> bool:
        """Whether this is a numeric column with more than `count` values, or too many to be categories."""
        if self.is_continuous or not self._numeric or len(set(self._numbers)) <= count:
            return self.is_continuous
        if self._strays:
            warn(f"column {self.name!r} is not binned, because {self._strays[0]!r} is not a number")
        return not self._strays

    def binned(self, wanted: Any) -> Domain:
        self._check_numeric()
        finite = np.array([amount for amount in self._numbers if math.isfinite(amount)])
        try:
            if not len(finite):
                raise AspxError("there are no numbers to bin; leave it out of bins")
            bins = make_bins(finite, wanted)
        except AspxError as error:
            raise AspxError(f"column {self.name!r}: {error}") from None
        edges = list(wanted) if isinstance(wanted, Collection) else []
        if edges and (len(edges) == 2 or finite.min() < float(edges[0]) or finite.max() > float(edges[-1])):
            warn(
                f"column {self.name!r} gets the bins {listing(bins.labels)}, since the first and last edges "
                "are only the ends of the range; to cut there too, add the edges -inf and inf"
            )
        return Domain(self.name, [*bins.labels, *([None] if None in self.domain.labels else [])], bins)

    def _check_numeric(self) -> None:
        if self._strays:
            row, cell = next((r, c) for r, c in enumerate(self._data[self.name]) if plain(c) in self._strays)
            raise AspxError(
                f"{row_name(self._data, row)}, column {self.name!r}: {cell!r} is not a number, so the column "
                "cannot be binned; correct the cell, or leave it empty if it is missing"
            )
