"""Intervals that turn numbers into values."""

from __future__ import annotations

import bisect
import decimal
import itertools
import math
import numbers
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from aspx._arrays import Array
from aspx._errors import AspxError, check_count
from aspx._model.labels import number
from aspx._pandas import pd

MAX_BINS = 1000


@dataclass(frozen=True)
class Bins:
    """Intervals closed on the right. The first and the last have no outer end."""

    cuts: tuple[float, ...]
    labels: tuple[str, ...]

    @property
    def ends(self) -> list[float | None]:
        """The cuts as the labels spell them."""
        return [number(label.rpartition(" ")[2].strip("<=]")) for label in self.labels[:-1]]

    def code(self, value: float) -> int:
        return bisect.bisect_left(self.cuts, value)


def make_bins(values: Array, wanted: Any) -> Bins:
    """Bins for these distinct finite values, from a count of equal widths or from edges."""
    cuts = _equal_cuts(values, wanted) if isinstance(wanted, numbers.Number) else _given_cuts(wanted)
    if not cuts:
        return Bins((), ("any",))
    ends = _spell(cuts, values)
    inner = [f"({low}, {high}]" for low, high in itertools.pairwise(ends)]
    return Bins(tuple(cuts), (f"<={ends[0]}", *inner, f">{ends[-1]}"))


def _equal_cuts(values: Array, count: Any) -> list[float]:
    check_count("a count of bins", count)
    if count > MAX_BINS:
        raise AspxError(f"{count:,} bins are over the limit of {MAX_BINS:,}; ask for fewer")
    _, edges = pd.cut(values, int(count), retbins=True, labels=False, duplicates="drop")
    return [float(edge) for edge in edges[1:-1]]


def _given_cuts(wanted: Any) -> list[float]:
    given = [number(edge) for edge in wanted] if isinstance(wanted, Iterable) else []
    edges = [edge for edge in given if edge is not None and not math.isnan(edge)]
    if isinstance(wanted, str) or len(edges) < max(len(given), 2) or edges != sorted(set(edges)):
        raise AspxError(f"bins must be a count, or two or more rising edges, not {wanted!r}")
    return edges[1:-1]


def _spell(cuts: list[float], values: Array) -> list[str]:
    """The cuts with few digits, but enough that each label is true of the values in its bin."""
    for digits in range(4, 18):
        ends = [_shorten(cut, digits, values) for cut in cuts]
        if None not in ends and len(set(ends)) == len(ends):
            break
    return [np.format_float_positional(end, trim="-") for end in ends if end is not None]


def _shorten(cut: float, digits: int, values: Array) -> float | None:
    """The cut to this many digits, if that moves no value. Just under a value, it must round down."""
    for rounding in (decimal.ROUND_HALF_EVEN, decimal.ROUND_FLOOR):
        end = float(decimal.Context(digits, rounding).create_decimal(repr(cut)))
        if end == cut or (not cut.is_integer() and ((values <= end) == (values <= cut)).all()):
            return end
    return None
