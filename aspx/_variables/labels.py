"""Labels: the names and values that users give, whatever their type. `None` is the missing value."""

from __future__ import annotations

import enum
import math
import numbers
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from aspx._errors import warn
from aspx._lazy import pandas_in_use, pd

Label: TypeAlias = Any


class PendingValue(enum.Enum):
    """The value of a pending observation whose result is not in. It is no label of the user's."""

    UNOBSERVED = "unobserved"

    def __str__(self) -> str:
        return self.value


# As R, numpy, people and Excel write a missing number, in lower case.
MISSING_NUMBERS = frozenset({"na", "nan", "n/a", "#n/a"})

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_WEKA_INTERVAL = re.compile(r"'(?:\\')?(\([^']+-[^']+[)\]]|All|B\d+of\d+)(?:\\')?'")


def plain(value: Any) -> Label:
    """Convert a value to Python's own type, with every kind of missing value as `None`."""
    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    if pandas_in_use() and (value is pd.NA or value is pd.NaT):
        return None
    if isinstance(value, float) and math.isnan(value):
        return None
    return value


def number(label: Label) -> float | None:
    """Read the number that a label is or spells, or give None. A boolean is no number."""
    if isinstance(label, str):
        return float(label) if _NUMBER.fullmatch(label.strip()) else None
    is_number = isinstance(label, numbers.Number) and not isinstance(label, bool | complex)
    if not is_number:
        return None
    try:
        return float(label)
    except OverflowError:
        return math.inf if label > 0 else -math.inf


def number_or_flag(label: Label) -> float | None:
    """Read the number that a model takes a label for: as `number`, with 1 for true and 0 for false."""
    if isinstance(label, bool | str):
        spelling = str(label).casefold()
        if spelling in ("true", "false"):
            return 1.0 if spelling == "true" else 0.0
    return number(label)


def unescaped(label: str) -> str:
    """Strip the quotes that Weka puts around an interval, once or twice."""
    interval = _WEKA_INTERVAL.fullmatch(label)
    return interval[1] if interval else label


def ordered(labels: Iterable[Label]) -> list[Label]:
    """Sort labels, even if their types are mixed, with the missing value last."""
    labels = list(labels)
    present = [label for label in labels if label is not None]
    try:
        present.sort()
    except TypeError:
        present.sort(key=lambda label: (type(label).__name__, str(label)))
    return present + [None] * (len(labels) - len(present))


def several(names: Label | Iterable[Label]) -> list[Label]:
    """Make a list, where the user may have given one bare name. A set is sorted, so that runs agree."""
    if names is None:
        return []
    if isinstance(names, str) or not isinstance(names, Iterable):
        return [names]
    if isinstance(names, set | frozenset):
        return ordered(names)
    return [plain(name) for name in names]


def repeated(labels: Iterable[Label]) -> list[Label]:
    """List the labels that occur more than once."""
    return [label for label, count in Counter(labels).items() if count > 1]


def warn_of_lookalikes(name: Label, labels: Iterable[Label]) -> None:
    """Warn of the first two labels that differ only in case, spacing, Unicode form or a final full stop."""
    seen: dict[str, Label] = {}
    for label in ordered(label for label in labels if isinstance(label, str)):
        words = unicodedata.normalize("NFKC", label).casefold().split()
        first = seen.setdefault(" ".join(words).removesuffix("."), label)
        if first != label:
            warn(f"column {name!r} has both {first!r} and {label!r}; they count as different values")
            return
