"""Learns a network classifier from data, once each column has a finite domain."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from aspx._arrays import UNOBSERVED, Array
from aspx._classifiers.classifier import Classifier
from aspx._classifiers.network.build import from_network
from aspx._classifiers.network.network import Network
from aspx._classifiers.network.structure import choose_parents
from aspx._errors import AspxError, check_choice, check_count, check_number, listing, spell_count, warn
from aspx._lazy import pd
from aspx._variables.bins import make_bins
from aspx._variables.domain import Column, Domain, is_blank
from aspx._variables.labels import Label, number, plain, warn_of_lookalikes
from aspx._variables.schema import MISSING, Pairs, check_columns, row_name

MAX_TABLE_CELLS = 10_000_000
# Past these counts of distinct values, a column is taken for a measurement or an identifier.
_MOST_FRACTIONS = 10
_MOST_NUMBERS = 25
_MOST_TEXT_LABELS = 100
_OTHERWISE = "drop what is no feature (--ignore), or mark true categories as Categorical (--categorical)"


def fit(
    data: pd.DataFrame,
    target: Label,
    *,
    structure: str | Pairs = "naive",
    alpha: float = 1.0,
    bins: int | Mapping[Label, int | Sequence[float]] | None = None,
    threshold: tuple[Label, float] | None = None,
    forbidden: Pairs = (),
    max_parents: int = 5,
    missing: str = "value",
) -> Classifier:
    """Fit a classifier of `target`, with every other column as an observation.

    - `structure` is "naive", "tan", "brl", "search" or a list of (parent, child) arcs. The searches avoid
      `forbidden` arcs, and keep to `max_parents`.
    - `alpha` smooths the conditional tables. Roots are plain frequencies.
    - `bins` maps columns to their edges, or to a count of equal-width bins. A single count applies to each
      numeric column that has more values than that.
    - With `threshold=(value, t)`, the target takes that value when its probability is at least t.
    - A missing cell is a value of its own. With `missing="unobserved"` it is summed out instead, and each
      table counts the rows that have its variables.

    >>> import aspx, pandas as pd
    >>> data = pd.DataFrame({"degrees": [2, 8, 21, 30], "swim": ["no", "no", "yes", "yes"]})
    >>> aspx.fit(data, "swim", bins=2).evaluate({"degrees": 40})
    {'degrees': '>16', 'swim': 'yes'}
    """
    check_number("alpha", alpha)
    if math.isinf(alpha):
        raise AspxError("alpha must be finite; 1 is the usual choice")
    check_choice("value for missing", missing, MISSING)
    partial = missing == "unobserved"
    data = _labelled_rows(data, target, partial)
    domains = column_domains(data, target, bins)
    if partial:
        domains = {name: domain.without_missing() for name, domain in domains.items()}
    codes = np.stack([domain.codes(data[name], partial) for name, domain in domains.items()]).T
    columns = dict(zip(domains, codes.T, strict=True))
    if np.ptp(columns[target]) == 0:
        only = domains[target].labels[columns[target][0]]
        raise AspxError(f"the target {target!r} has only one value, {only!r}; give rows of at least two")
    parents = choose_parents(codes, domains, target, structure, forbidden, max_parents)
    network = _estimate_network(columns, domains, parents, alpha)
    observations = [name for name in domains if name != target]
    return from_network(
        network, target=target, observations=observations, threshold=threshold, missing=missing
    )


def _labelled_rows(data: pd.DataFrame, target: Label, partial: bool) -> pd.DataFrame:
    """Check the data, and keep the rows that have a value for the target."""
    check_columns(data)
    if partial:
        data = pd.DataFrame({name: _without_blanks(data[name]) for name in data.columns})
    check_choice("target", target, list(data.columns))
    if data.shape[1] == 1:
        raise AspxError(f"the data has no column but the target {target!r}; add observations")
    unlabelled = data[target].isna().to_numpy()
    if unlabelled.all():
        raise AspxError(f"no row has a value for the target {target!r}; choose another target")
    count = int(unlabelled.sum())
    if count:
        warn(f"left out {count:,} of {len(data):,} rows, which have no value for the target {target!r}")
    return data.loc[~unlabelled]


def _without_blanks(column: Column) -> Column:
    """Turn the column's blank cells into missing ones."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        blanks = [label for label in column.cat.categories if is_blank(label)]
        return column.cat.remove_categories(blanks)
    if column.dtype.kind == "O":
        return column.mask(column.map(is_blank).astype(bool))
    return column


def _estimate_network(
    columns: Mapping[Label, Array],
    domains: dict[Label, Domain],
    parents: dict[Label, tuple[Label, ...]],
    alpha: float,
) -> Network:
    """Estimate each variable's conditional table from the columns of codes. Roots are not smoothed."""
    families = {name: (*parents[name], name) for name in domains}
    shapes = {}
    for name, family in families.items():
        shapes[name] = [len(domains[variable]) for variable in family]
        cells = math.prod(shapes[name])
        if cells > MAX_TABLE_CELLS:
            raise AspxError(
                f"the conditional table of {name!r} would have {spell_count(cells)} cells, "
                f"over the limit of {MAX_TABLE_CELLS:,}; give it fewer parents, or lower max_parents"
            )
    counts = {}
    tables = {}
    for name, family in families.items():
        counts[name] = _count([columns[variable] for variable in family], shapes[name])
        tables[name] = _estimate(counts[name], alpha if parents[name] else 0)
    return Network(domains, parents, tables, counts)


def _count(columns: list[Array], shape: list[int]) -> Array:
    """Count each combination of these columns' codes, over the rows in which all are observed."""
    codes = np.array(columns)
    complete = (codes != UNOBSERVED).all(axis=0)
    cells = np.ravel_multi_index(tuple(codes[:, complete]), shape)
    return np.bincount(cells, minlength=math.prod(shape)).reshape(shape)


def _estimate(counts: Array, alpha: float) -> Array:
    """Turn counts into smoothed frequencies. Parent states that were never seen get uniform ones."""
    seen = counts.any(axis=-1, keepdims=True)
    smoothed = np.where(seen, counts + float(alpha), 1.0)
    return np.asarray(smoothed / smoothed.sum(axis=-1, keepdims=True))


def column_domains(data: pd.DataFrame, target: Label, bins: Any) -> dict[Label, Domain]:
    """Give each column a finite domain: its bins, or else its own values. Refuse one that has too many."""
    if bins is None:
        asked = False
        bins = {}
    elif isinstance(bins, Mapping):
        asked = bool(bins)
    else:
        asked = True
        bins = needs_bins(data, target, bins)
    for name in bins:
        check_choice("column in bins", name, list(data.columns))
    columns = {name: _Column(data, name) for name in data.columns}
    domains = {}
    unbinned = []
    for name, column in columns.items():
        if name in bins:
            domains[name] = column.binned(bins[name])
        else:
            domains[name] = column.domain
            unbinned.append(column)
    faults = list(_faults(unbinned, target, asked=asked))
    if faults:
        raise AspxError("; ".join(faults))
    for column in unbinned:
        warn_of_lookalikes(column.name, column.domain.labels)
    return domains


def needs_bins(data: pd.DataFrame, target: Label, count: Any) -> dict[Label, int]:
    """Give this count of bins to each numeric column, but the target, that has too many values."""
    check_count("a count of bins", count)
    return {name: count for name in data.columns if name != target and _Column(data, name).outnumbers(count)}


def _faults(columns: list[_Column], target: Label, *, asked: bool) -> Iterator[str]:
    """Yield the clauses of one refusal for all the columns that have too many values.

    The remedy depends on whether any bins were `asked` for.
    """
    continuous = [column for column in columns if column.is_continuous]
    identifiers = [column for column in columns if column.is_identifier and not column.is_continuous]
    if continuous:
        yield _looks_like(continuous, "continuous")
    if identifiers:
        yield _looks_like(identifiers, "like an identifier")
    if any(column.name == target for column in continuous):
        yield f"the target is binned only by name, so give {target!r} a count of its own"
    if continuous and not asked:
        yield f"discretise measurements with bins= (--bins), {_OTHERWISE}"
    elif continuous:
        yield f"name each measurement among the bins too, {_OTHERWISE}"
    elif identifiers:
        all_categorical = all(column.categorical for column in identifiers)
        yield "drop what is no feature (--ignore)" if all_categorical else _OTHERWISE


def _looks_like(columns: list[_Column], like: str) -> str:
    """Write the clause that says what these columns look like."""
    first = columns[0]
    clause = f"column {first.name!r} looks {like}, with {first.count:,} distinct values"
    others = [column.name for column in columns[1:]]
    if others:
        verb = "do" if len(others) > 1 else "does"
        clause += f", and so {verb} {listing(others, len(others))}"
    return clause


class _Column:
    """A column of the data, which may hold categories, measurements to be binned, or identifiers."""

    def __init__(self, data: pd.DataFrame, name: Label) -> None:
        self._data = data
        self.name = name
        self.domain = Domain.of_column(name, data[name])
        self.categorical = isinstance(data[name].dtype, pd.CategoricalDtype)
        present = [label for label in self.domain.labels if label is not None]
        self.count = len(present)
        self._numbers = [value for value in map(number, present) if value is not None]
        self._non_numbers = [label for label in present if number(label) is None]
        # Whole numbers kept as text, such as '007', are codes.
        holds_codes = all(isinstance(label, str) and label.strip().isdigit() for label in present)
        mostly_text = len(self._non_numbers) > len(self._numbers)
        self._numeric = not (self.categorical or holds_codes or mostly_text)
        fractional = any(not value.is_integer() for value in self._numbers)
        self._many_numbers = len(self._numbers) > (_MOST_FRACTIONS if fractional else _MOST_NUMBERS)
        self.is_continuous = self._numeric and self._many_numbers

    @property
    def is_identifier(self) -> bool:
        """Whether it has too many distinct values, for its number of rows, to hold categories."""
        rows = len(self._data)
        if self.categorical:
            return len(set(self._data[self.name])) > max(_MOST_TEXT_LABELS, 0.9 * rows)
        most = min(_MOST_TEXT_LABELS, max(_MOST_NUMBERS, rows / 2))
        all_distinct = self.count == rows and rows > _MOST_FRACTIONS
        return self._many_numbers or self.count > most or all_distinct

    def outnumbers(self, count: int) -> bool:
        """Say whether this is a numeric column with over `count` values, or too many to be categories."""
        if self.is_continuous:
            return True
        if not self._numeric or len(set(self._numbers)) <= count:
            return False
        if self._non_numbers:
            warn(f"column {self.name!r} is not binned, because {self._non_numbers[0]!r} is not a number")
            return False
        return True

    def binned(self, wanted: Any) -> Domain:
        """Make the domain of this column's bins, from a count of them or from their edges."""
        self._check_all_numbers()
        finite = np.array([value for value in self._numbers if math.isfinite(value)])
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
        labels: list[Label] = list(bins.labels)
        if None in self.domain.labels:
            labels.append(None)
        return Domain(self.name, labels, bins)

    def _check_all_numbers(self) -> None:
        """Refuse to bin a column that holds anything but numbers, and name the first such cell."""
        if not self._non_numbers:
            return
        cells = enumerate(self._data[self.name])
        row, cell = next((row, cell) for row, cell in cells if plain(cell) in self._non_numbers)
        raise AspxError(
            f"{row_name(self._data, row)}, column {self.name!r}: {cell!r} is not a number, so the column "
            "cannot be binned; correct the cell, or leave it empty if it is missing"
        )
