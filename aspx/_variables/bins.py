"""The ranges into which a variable's numbers fall, their labels, and the numbers that stand for them."""

import bisect
import decimal
import math
import numbers
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from aspx._arrays import Array
from aspx._errors import AspxError, check_count
from aspx._lazy import pd
from aspx._variables.labels import number
from aspx._variables.ranges import Range, shortest, spell, written_cut

MAX_BINS = 1000
UNLIMITED = (-math.inf, math.inf)
# Advice may pass the edge of a range by this share of its size, to be a short decimal.
_NEAR = 1e-6


class NumberType(NamedTuple):
    """The numbers that a variable can take: the floats of so many `bits`, or just the `whole` ones."""

    whole: bool = False
    bits: int = 64

    def at_most(self, limit: float) -> float:
        """Find the greatest of these numbers that is not above the limit."""
        if math.isinf(limit):
            return limit
        if self.whole:
            limit = float(math.floor(limit))
        if self.bits == 64:
            return limit
        with np.errstate(over="ignore"):
            narrow = np.array(limit, f"float{self.bits}")
        if float(narrow) > limit:
            narrow = np.nextafter(narrow, np.array(-np.inf, narrow.dtype))
        return float(narrow)

    def at_least(self, limit: float) -> float:
        """Find the least of these numbers that is not below the limit."""
        return 0.0 - self.at_most(-limit)

    def above(self, limit: float) -> float:
        """Find the least of these numbers that is above the limit."""
        return self.at_least(math.nextafter(limit, math.inf))


ANY_NUMBER = NumberType()


@dataclass(frozen=True)
class Bins:
    """A division of the numbers into labelled ranges, within any outer `limits`.

    Each bin has the numbers above one cut, up to and with the next.
    """

    cuts: tuple[float, ...]
    labels: tuple[str, ...]
    limits: tuple[float, float] = UNLIMITED
    numbers: NumberType = ANY_NUMBER

    def code(self, value: float) -> int:
        """Find the bin that holds a number, or raise if the variable cannot take it."""
        low, high = self.limits
        if value < low or value > high:
            raise AspxError(f"{value:.15g} is in no interval; give a number from {low:.15g} to {high:.15g}")
        if self.numbers.whole and math.isfinite(value) and not float(value).is_integer():
            raise AspxError(f"{spell(value)} is not a whole number, as all those in the data were; round it")
        return bisect.bisect_left(self.cuts, value)

    def code_of_range(self, written: Range) -> int | None:
        """Find the one bin that holds all of a closed range, if any does."""
        low = self.limits[0] if written.low is None else written.low
        high = self.limits[1] if written.high is None else written.high
        closed = written.low_closed and written.high_closed
        return self.code(low) if closed and self.code(low) == self.code(high) else None

    def span(self, first: int, last: int) -> tuple[float, float]:
        """Find the least and the greatest number in this run of bins."""
        low = self.numbers.above(self.cuts[first - 1]) if first else self.limits[0]
        high = self.numbers.at_most(self.cuts[last]) if last < len(self.cuts) else self.limits[1]
        return low, high

    def part(self, code: int, bounds: tuple[float, float]) -> tuple[float, float]:
        """Find the least and the greatest number of a bin within these bounds. With none, they cross."""
        low, high = self.span(code, code)
        return max(low, self.numbers.at_least(bounds[0])), min(high, self.numbers.at_most(bounds[1]))

    def nearest(self, value: float, code: int, bounds: tuple[float, float] = UNLIMITED) -> float:
        """Find the number in this bin and these bounds that is nearest to a value.

        It is a whole number if the value is one and the bin has any, or else a short decimal near the edge.
        """
        low, high = self.part(code, bounds)
        if low <= value <= high:
            return value
        from_below = value < low
        edge = low if from_below else high
        if math.isinf(edge):
            return edge
        if self.numbers.whole or float(value).is_integer():
            whole = math.ceil(edge) if from_below else math.floor(edge)
            if low <= whole <= high:
                return whole if isinstance(value, int) else float(whole)
        leeway = max(abs(edge) * _NEAR, _NEAR**2)
        farthest = edge + leeway if from_below else edge - leeway
        farthest = min(max(farthest, low), high)
        return shortest(*sorted((edge, farthest)))


class BoundedLabel(str):
    """A bin's label in a piece of advice, with the `bounds` within which the new number must stay."""

    bounds: tuple[float, float]

    @classmethod
    def of(cls, label: str, bounds: tuple[float, float]) -> Self:
        bounded = cls(label)
        bounded.bounds = bounds
        return bounded


def bounds_of(label: object) -> tuple[float, float]:
    """Give the bounds that a label carries, which are none unless it is a `BoundedLabel`."""
    return label.bounds if isinstance(label, BoundedLabel) else UNLIMITED


def split_bins(
    cuts: Iterable[float], number_type: NumberType = ANY_NUMBER, limits: tuple[float, float] = UNLIMITED
) -> Bins:
    """Make the bins between a model's own cuts, without any that would hold no number of this type."""
    kept: list[float] = []
    for cut in sorted(cuts):
        start = number_type.above(kept[-1]) if kept else limits[0]
        if start <= cut and number_type.above(cut) <= limits[1] and cut < math.inf:
            kept.append(NumberType(number_type.whole).at_most(cut))
    if number_type.whole:
        ranges = _whole_ranges(kept, limits)
    else:
        ranges = _ranges(kept, _written_cuts(kept))
    return Bins(tuple(kept), tuple(map(str, ranges)), limits, number_type)


def _written_cuts(cuts: Sequence[float]) -> list[float]:
    """Choose the short decimal that stands for each cut in the labels."""
    before = [-math.inf, *cuts]
    after = [*cuts[1:], math.inf]
    return [written_cut(before[at], cut, after[at]) for at, cut in enumerate(cuts)]


def _ranges(cuts: Sequence[float], ends: Sequence[float]) -> list[Range]:
    """Make the ranges between cuts that are written as these ends. An end belongs to the bin it lies in."""
    ranges = []
    low = None
    low_closed = False
    for cut, end in zip(cuts, ends, strict=True):
        if end == -math.inf:
            ranges.append(Range(end, end))
        else:
            ranges.append(Range(low, end, low_closed, high_closed=end <= cut))
        low = end
        low_closed = end > cut
    return [*ranges, Range(low, None, low_closed)]


def _whole_ranges(cuts: Sequence[float], limits: tuple[float, float]) -> list[Range]:
    """Make the ranges of whole numbers between the cuts, such as "18 to 24"."""
    if cuts and cuts[0] == -math.inf:
        return _ranges(cuts, cuts)
    least, greatest = (None if math.isinf(limit) else limit for limit in limits)
    lows = [least, *(int(cut) + 1 for cut in cuts)]
    highs = [*map(int, cuts), greatest]
    return [Range(low, high, whole=True) for low, high in zip(lows, highs, strict=True)]


def make_bins(values: Array, wanted: Any) -> Bins:
    """Make bins for these distinct finite values, from a count of equal widths or from edges."""
    if isinstance(wanted, numbers.Number):
        return split_bins(_rounded(_equal_cuts(values, wanted), values))
    return split_bins(_given_cuts(wanted))


def _equal_cuts(values: Array, count: Any) -> list[float]:
    """Find the cuts between this many bins of equal width, as `pandas.cut` does."""
    check_count("a count of bins", count)
    if count > MAX_BINS:
        raise AspxError(f"{count:,} bins are over the limit of {MAX_BINS:,}; ask for fewer")
    _, edges = pd.cut(values, int(count), retbins=True, labels=False, duplicates="drop")
    return [float(edge) for edge in edges[1:-1]]


def _given_cuts(wanted: Any) -> list[float]:
    """Check a user's edges, and give the inner ones. The outer bins have no end."""
    given = [number(edge) for edge in wanted] if isinstance(wanted, Iterable) else []
    edges = [edge for edge in given if edge is not None and not math.isnan(edge)]
    if isinstance(wanted, str) or len(edges) < max(len(given), 2) or edges != sorted(set(edges)):
        raise AspxError(f"bins must be a count, or two or more rising edges, not {wanted!r}")
    return edges[1:-1]


def _rounded(cuts: list[float], values: Array) -> list[float]:
    """Round the cuts to few digits, but to enough that they stay apart and move no value."""
    for digits in range(4, 18):
        ends = [_shorten(cut, digits, values) for cut in cuts]
        if None not in ends and len(set(ends)) == len(ends):
            break
    return [end for end in ends if end is not None]


def _shorten(cut: float, digits: int, values: Array) -> float | None:
    """Round a cut to this many digits, if that moves no value. Just under a value, it must round down."""
    for rounding in (decimal.ROUND_HALF_EVEN, decimal.ROUND_FLOOR):
        end = float(decimal.Context(digits, rounding).create_decimal(repr(cut)))
        if end == cut or (not cut.is_integer() and ((values <= end) == (values <= cut)).all()):
            return end
    return None
