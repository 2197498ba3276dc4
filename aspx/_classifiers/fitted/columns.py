"""Finds the values of one of a fitted model's columns, from what the model needs and what its data holds."""

from __future__ import annotations

import math

import numpy as np

from aspx._arrays import Array
from aspx._classifiers.column_needs import Need
from aspx._lazy import pd
from aspx._variables.bins import UNLIMITED, NumberType, split_bins
from aspx._variables.domain import OTHER, Column, Domain, is_blank
from aspx._variables.input_types import numpy_type
from aspx._variables.labels import Label, number_or_flag, ordered, plain

_FLAGS = ([0, 1], [-1, 1])
# A cut that is less than this below zero only sets zero apart, where that stands for a blank.
_BESIDE_ZERO = 1e-30


def domain_of(name: Label, need: Need, column: Column | None) -> Domain | None:
    """Find a column's values, or give None if the model tells apart numbers without end."""
    blank = [None] if need.expects_blanks and need.columns else []
    if need.values is not None:
        return _listed_domain(name, need, column, blank)
    if need.cuts is not None and not need.columns:
        return Domain(name, ["any"], split_bins([]))
    if column is not None:
        numbers = numbers_in(column)
        if numbers is None or isinstance(column.dtype, pd.CategoricalDtype):
            return Domain.of_column(name, column)
        return number_domain(name, need.cuts, column, numbers, bool(blank))
    if need.cuts is None:
        return None
    bins = split_bins(need.cuts.tolist())
    return Domain(name, [*bins.labels, *blank], bins)


def _listed_domain(name: Label, need: Need, column: Column | None, blank: list[None]) -> Domain:
    """Make a domain of the values that the model lists, and any others that the data has and it takes."""
    labels = [plain(value) for value in need.values or ()]
    has_other = need.others and column is None
    if has_other:
        labels.append(OTHER)
    ranked = False
    if column is not None:
        seen = {plain(value) for value in column.unique()}
        if need.fill is not None and need.fill not in seen:
            labels = [label for label in labels if label != need.fill]
        if need.pandas:
            ranked = bool(getattr(column.dtype, "ordered", False))
        elif all(isinstance(label, int) for label in labels) and None not in labels:
            labels = ordered({*labels, *map(_as_code, seen)})
        labels += ordered(seen.difference(labels))
        in_order = None if need.pandas else _in_order_of_categories(labels, column)
        if in_order is not None:
            labels, ranked = in_order, True
    return Domain(name, dict.fromkeys([*labels, *blank]), ranked=ranked, has_other=has_other)


def _in_order_of_categories(labels: list[Label], column: Column) -> list[Label] | None:
    """Sort labels as an ordered Categorical does, since an encoder has its own order. None if it cannot."""
    if not getattr(column.dtype, "ordered", False):
        return None
    categories = [*map(plain, column.dtype.categories), None]
    return sorted(labels, key=categories.index) if set(labels) <= set(categories) else None


def _as_code(value: Label) -> Label:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def numbers_in(column: Column) -> Array | None:
    """Find the distinct numbers in a column, with NaN for a blank; or give None if it holds anything else."""
    if numpy_type(column.dtype).kind != "O":
        return np.asarray(pd.Series(column.unique()).astype(float))
    cells = [plain(cell) for cell in column.unique()]
    numbers = [math.nan if is_blank(cell) else number_or_flag(cell) for cell in cells]
    return None if None in numbers else np.array(numbers, float)


def number_domain(
    name: Label, cuts: Array | None, column: Column, numbers: Array, expects_blanks: bool
) -> Domain | None:
    """Make a flag, whole numbers or floats of a column with these distinct `numbers`, between these cuts."""
    present = np.unique(numbers[~np.isnan(numbers)])
    blank = [None] if expects_blanks or len(present) < len(numbers) else []
    known_cuts = np.empty(0) if cuts is None else cuts
    zero_is_blank = bool(((known_cuts > -_BESIDE_ZERO) & (known_cuts < 0)).any())
    # A split that only sets the blanks apart may have its cut anywhere beyond the numbers.
    stray_cuts = bool(blank) or zero_is_blank
    if pd.api.types.infer_dtype(column) == "boolean":
        return Domain(name, [False, True, *blank])
    if present.tolist() in _FLAGS and not _cuts_beyond(known_cuts, present, stray_cuts):
        return Domain(name, [*map(int, present), *blank])
    if cuts is None:
        return None
    finite = present[np.isfinite(present)]
    whole = len(finite) > 0 and bool((finite % 1 == 0).all())
    is_count = whole and present[0] >= 0 and stray_cuts and bool((cuts < 0).any())
    dtype = numpy_type(column.dtype)
    bits = 8 * dtype.itemsize if dtype.kind == "f" else 64
    limits = (0, math.inf) if is_count else UNLIMITED
    bins = split_bins(cuts.tolist(), NumberType(whole, bits), limits)
    return Domain(name, [*bins.labels, *blank], bins)


def _cuts_beyond(cuts: Array, flag: Array, stray_cuts: bool) -> bool:
    """Say whether the model has a cut which shows that it was fitted on more than a flag's two values."""
    low, high = flag
    if stray_cuts:
        return bool(((cuts >= high) & (cuts < high + 1)).any())
    return bool(((cuts < low) | (cuts >= high)).any())
