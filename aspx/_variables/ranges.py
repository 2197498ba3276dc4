"""Numbers and ranges of numbers as a person writes them, such as "<=30", "(30, 50]" and "18 to 24"."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

import numpy as np

_NUMBER = r"-?(?:inf|(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)"
_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)
# LightGBM cuts at 1e-35 where it means 0.
_ALMOST_ZERO = 1e-30


class Range(NamedTuple):
    """The numbers from `low` to `high`. An end that is None is unbounded, and a closed one is in the range.

    A range of `whole` numbers has closed ends, and is written "18 to 24".
    """

    low: float | None
    high: float | None
    low_closed: bool = True
    high_closed: bool = True
    whole: bool = False

    @classmethod
    def parse(cls, label: object) -> Range | None:
        """Read the range that a label spells, or give None if it is some other word."""
        text = str(label)
        if found := re.fullmatch(rf"<(=?)({_NUMBER})", text):
            return cls(None, read_number(found[2]), high_closed=bool(found[1]))
        if found := re.fullmatch(rf">(=?)({_NUMBER})", text):
            return cls(read_number(found[2]), None, low_closed=bool(found[1]))
        if found := re.fullmatch(rf"([(\[])({_NUMBER}), ({_NUMBER})([])])", text):
            return cls(read_number(found[2]), read_number(found[3]), found[1] == "[", found[4] == "]")
        if found := re.fullmatch(rf"({_NUMBER}) to ({_NUMBER})", text):
            return cls(read_number(found[1]), read_number(found[2]), whole=True)
        if re.fullmatch(_NUMBER, text):
            return cls(read_number(text), read_number(text))
        return None

    @property
    def is_point(self) -> bool:
        return self.low is not None and self.low == self.high and self.low_closed and self.high_closed

    def holds(self, number: float) -> bool:
        above_low = self.low is None or number > self.low or (self.low_closed and number == self.low)
        below_high = self.high is None or number < self.high or (self.high_closed and number == self.high)
        return above_low and below_high

    def through(self, last: Range) -> Range:
        """Make the range from the start of this one to the end of a later one."""
        closed = self.low_closed and last.high_closed
        whole = closed and all(end is None or float(end).is_integer() for end in (self.low, last.high))
        return Range(self.low, last.high, self.low_closed, last.high_closed, whole)

    def __str__(self) -> str:
        if self.low is None and self.high is None:
            return "any"
        low, high = spell(self.low or 0), spell(self.high or 0)
        if self.low is None:
            return f"<={high}" if self.high_closed else f"<{high}"
        if self.high is None:
            return f">={low}" if self.low_closed else f">{low}"
        if self.is_point:
            return low
        if self.whole:
            return f"{low} to {high}"
        opening = "[" if self.low_closed else "("
        closing = "]" if self.high_closed else ")"
        return f"{opening}{low}, {high}{closing}"

    def in_words(self) -> str:
        """Write it without signs or brackets, to stand alone: "over 30, up to 50", or "18 to 24"."""
        ends = self._ends_in_words()
        if not ends or self.is_point or (self.whole and len(ends) == 2):
            return str(self)
        if self.low is not None and self.low_closed and self.high is None:
            return f"{spell(self.low)} and over"
        return ", ".join(ends)

    def as_phrase(self) -> str:
        """Write it to follow a noun in a sentence: "over 30 and up to 50", or "from 18 to 24"."""
        if self.low is not None and self.low_closed:
            if self.high is None:
                return f"from {spell(self.low)} up"
            under = "" if self.high_closed else "under "
            return f"from {spell(self.low)} to {under}{spell(self.high)}"
        return " and ".join(self._ends_in_words()) or "of any size"

    def _ends_in_words(self) -> list[str]:
        ends = []
        if self.low is not None:
            ends.append(f"{'from' if self.low_closed else 'over'} {spell(self.low)}")
        if self.high is not None:
            ends.append(f"{'up to' if self.high_closed else 'under'} {spell(self.high)}")
        return ends


def read_number(text: str) -> float:
    """Read a number. A whole one keeps all its digits, of which a float may lose some."""
    return int(text) if text.removeprefix("-").isdecimal() else float(text)


def spell(number: float) -> str:
    """Write a number with all its digits, and no needless ".0"."""
    return repr(number + 0).removesuffix(".0")


def as_written(number: float) -> float:
    """Find the decimal that a number stands for: 0.1 for 0.10000000149011612, which is 0.1 in 32 bits."""
    if float(number).is_integer() or not abs(number) < _LARGEST_FLOAT32:
        return number
    narrow = np.float32(number)
    return float(str(narrow)) if float(narrow) == number else number


def shortest(low: float, high: float) -> float:
    """Find a number with the fewest digits in this closed range."""
    if low <= 0 <= high:
        return 0.0
    middle = low / 2 + high / 2
    for digits in range(17):
        rounded = float(f"{middle:.{digits}e}")
        if low <= rounded <= high:
            return rounded
    return low


def written_cut(before: float, cut: float, after: float) -> float:
    """Choose the short decimal that a label gives for a cut, which lies between two other cuts.

    A model that compares in 32 bits cuts at 35.0000019 where it means 35. So the decimal may differ from the
    cut, but only by so little that no whole number and no float of 32 bits lies between the two.
    """
    if not abs(cut) < _LARGEST_FLOAT32:
        return cut
    if abs(cut) < _ALMOST_ZERO and before < 0 <= after:
        return 0.0
    below = np.float32(cut)
    if float(below) > cut:
        below = np.nextafter(below, np.float32(-np.inf))
    above = np.nextafter(below, np.float32(np.inf))
    lowest = min(float(below), float(str(below)))
    highest = max(float(above), float(str(above)))
    low = max(lowest, float(math.floor(cut)), math.nextafter(before, math.inf))
    high = min(highest, float(math.floor(cut) + 1), after)
    return shortest(low, high)
