"""A variable's values, and the matching of what a user writes to one of them."""

from __future__ import annotations

import contextlib
import math
import unicodedata
from collections.abc import Hashable, Iterable
from typing import Any, TypeAlias

import numpy as np

from aspx._arrays import IMPOSSIBLE, UNOBSERVED, Array
from aspx._errors import AspxError, listing, unknown
from aspx._lazy import pd
from aspx._variables.bins import Bins
from aspx._variables.labels import (
    MISSING_NUMBERS,
    Label,
    number,
    number_or_flag,
    ordered,
    plain,
    repeated,
    unescaped,
)
from aspx._variables.ranges import Range

_MISSING_TO_PANDAS = {"None", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL"}

# The label for the codes that a model does not tell apart, and a code that no model has.
OTHER, OTHER_CODE = "other", -1

# A Series. The type stubs take `frame[label]` for a frame, since a label may be of any type.
Column: TypeAlias = Any


class Domain:
    """A variable's name and its values, whose `labels` are in the order of their codes.

    With `bins`, each label but a missing one stands for a range of numbers. It is `ranked` if the user has
    said that its labels rise. If it `has_other`, its labels are the codes of categories, and `OTHER` stands
    for all that it lacks.
    """

    def __init__(
        self,
        name: Label,
        labels: Iterable[Label],
        bins: Bins | None = None,
        ranked: bool = False,
        has_other: bool = False,
    ) -> None:
        if isinstance(labels, str) or not isinstance(labels, Iterable):
            raise AspxError(f"the domain of {name!r} must be a list of values, not {labels!r}")
        given = ordered(labels) if isinstance(labels, set | frozenset) else labels
        self.name = plain(name)
        self.labels = tuple(plain(label) for label in given)
        self.bins = bins
        self.ranked = ranked
        self.has_other = has_other
        if not self.labels or not all(isinstance(label, Hashable) for label in self.labels):
            raise AspxError(f"the domain of {name!r} must hold one or more values, such as text or numbers")
        twice = repeated(self.labels)
        if twice:
            raise AspxError(f"the domain of {name!r} repeats {listing(twice)}; list each value once")
        self._codes = {label: code for code, label in enumerate(self.labels)}

    @classmethod
    def of_column(cls, name: Label, column: Column) -> Domain:
        """Make the domain of a column's values, sorted; or of a Categorical's categories, in their order."""
        if isinstance(column.dtype, pd.CategoricalDtype):
            labels = list(column.cat.categories)
            if column.isna().any():
                labels.append(None)
            return cls(name, labels, ranked=bool(column.cat.ordered))
        try:
            return cls(name, ordered({plain(value) for value in column.unique()}))
        except TypeError:
            raise AspxError(f"column {name!r} holds lists or the like; give one plain value a cell") from None

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def spans(self) -> dict[int, tuple[float, float]] | None:
        """The least and the greatest number that each code stands for, if all but the missing one do."""
        if self.bins is not None:
            return {code: self.bins.span(code, code) for code in range(len(self.bins.labels))}
        spans = {}
        for code, label in enumerate(self.labels):
            if label is None:
                continue
            span = _span_of(label)
            if span is None:
                return None
            spans[code] = span
        return spans

    @property
    def is_unused(self) -> bool:
        """Whether nothing about it matters to the model, so that its one value stands for all."""
        return self.labels == ("any",) and self.bins is not None

    @property
    def takes_missing(self) -> bool:
        return None in self._codes or self.is_unused

    def with_missing(self) -> Domain:
        """Make a copy that has the missing value as its last."""
        return Domain(self.name, [*self.labels, None], self.bins, self.ranked, self.has_other)

    def without_missing(self) -> Domain:
        if self.labels == (None,):
            raise AspxError(f"column {self.name!r} has no value in any row; drop it (--ignore)")
        labels = [label for label in self.labels if label is not None]
        return Domain(self.name, labels, self.bins, self.ranked, self.has_other)

    def code(self, value: Any, partial: bool = False) -> int:
        """Find the code of the label that the value is, spells, or falls into.

        If `partial`, a blank is `UNOBSERVED`, unless it is text that is a label itself.
        """
        value = plain(value)
        if partial and is_blank(value) and (value is None or value not in self._codes):
            return UNOBSERVED
        with contextlib.suppress(KeyError, TypeError):
            return self._codes[value]
        if self.is_unused:
            return 0
        if is_blank(value):
            return self._missing_code()
        if self.bins is not None:
            numeric = number_or_flag(value)
            if numeric is not None:
                return self.bins.code(numeric)
        matches = self._labels_spelt_by(value)
        if len(matches) > 1:
            raise AspxError(f"{value!r} is ambiguous: it could be {listing(matches)}; give one of those")
        if matches:
            return self._codes[matches[0]]
        return self._code_of_unmatched(value)

    def _labels_spelt_by(self, value: Label) -> list[Label]:
        """Find the labels that the value spells, by the strictest of three comparisons that finds any."""
        present = [label for label in self.labels if label is not None]
        text = unescaped(str(value).strip())
        return (
            [label for label in present if str(label) == text]
            or [label for label in present if _same_thing(label, value)]
            or [label for label in present if _same_text(label, value)]
        )

    def _code_of_unmatched(self, value: Label) -> int:
        """Find the code for another category's number, or for a range that lies in one bin. Else raise."""
        if self.has_other and _is_whole(value):
            return self._codes[OTHER]
        if self.bins is None:
            raise unknown("value", value, self.labels)
        written = Range.parse(value)
        code = None if written is None else self.bins.code_of_range(written)
        if code is None:
            raise AspxError(f"{value!r} is not a number; give one, or one of {listing(self.labels)}")
        return code

    def codes(self, column: Column, partial: bool = False) -> Array:
        """Find the code of each cell, or `IMPOSSIBLE` where `code` would raise."""
        try:
            ids, values = pd.factorize(column, use_na_sentinel=False)
            distinct = list(values)
        except TypeError:  # unhashable cells
            ids = np.arange(len(column))
            distinct = list(column)
        found = np.full(len(distinct), IMPOSSIBLE)
        for position, value in enumerate(distinct):
            with contextlib.suppress(AspxError):
                found[position] = self.code(value, partial)
        return found[ids]

    def column(self, codes: Array) -> pd.Series:
        """Make a column of the labels with these codes, in a type that changes none of them."""
        uniform = len({type(label) for label in self.labels}) == 1
        labels = pd.Series(list(self.labels), dtype=None if uniform else object)
        return labels.take(codes).reset_index(drop=True)

    def _missing_code(self) -> int:
        if None in self._codes:
            return self._codes[None]
        hint = _lost_label_hint(self.labels)
        raise AspxError(f"the value is missing; expected one of {listing(self.labels)}{hint}")


def is_blank(value: Label) -> bool:
    """Say whether a value is missing, or is text with nothing in it but spaces."""
    return value is None or (isinstance(value, str) and not value.strip())


def _lost_label_hint(labels: Iterable[Label]) -> str:
    """Say which reader may have turned one of these labels into a blank, if any would."""
    lost = [label for label in labels if label in _MISSING_TO_PANDAS]
    if not lost:
        return ""
    if lost[0].casefold() in MISSING_NUMBERS:
        return f" (pandas reads {lost[0]!r} as missing, and so does aspx.read_data in a column of numbers)"
    return f" (pandas reads {lost[0]!r} as missing; aspx.read_data does not)"


def _span_of(label: Label) -> tuple[float, float] | None:
    """Find the least and greatest number that a label stands for, if it is a number or an Interval."""
    if not isinstance(label, pd.Interval):
        numeric = number(label)
        return None if numeric is None else (numeric, numeric)
    low, high = number(label.left), number(label.right)
    if low is None or high is None:
        return None
    if label.open_left:
        low = math.nextafter(low, math.inf)
    if label.open_right:
        high = math.nextafter(high, -math.inf)
    return low, high


def _is_whole(value: Label) -> bool:
    numeric = number(value)
    return numeric is not None and numeric.is_integer()


def _same_text(label: Label, value: Label) -> bool:
    """Say whether both are the same text, however each stores its accents."""
    if not isinstance(label, str) or not isinstance(value, str):
        return False
    return unicodedata.normalize("NFC", label) == unicodedata.normalize("NFC", value.strip())


def _same_thing(label: Label, value: Label) -> bool:
    """Say whether one is a number or a boolean that the other spells, as 1.0 and '1', or True and 'TRUE'."""
    if isinstance(label, str) and isinstance(value, str):
        return False
    if isinstance(label, bool) or isinstance(value, bool):
        return str(label).casefold() == str(value).strip().casefold()
    return number(label) is not None and number(label) == number(value)
