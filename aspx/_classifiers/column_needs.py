"""What a fitted model needs to know of each of its columns.

The readers of trees and of naive Bayes state these needs, and `fitted` traces them to the user's features.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from aspx._arrays import Array
from aspx._variables.labels import Label


class Unsupported(Exception):
    """An error that names a part of a model that cannot be read exactly."""


class Need(NamedTuple):
    """What matters of a column: which of some `values` it has, or else which `cuts` it is at most.

    With neither, every number may matter. It feeds these `columns` of the model.
    """

    columns: frozenset[int] = frozenset()
    cuts: Array | None = np.empty(0)
    values: Sequence[Label] | None = None
    takes_blanks: bool = True
    # Whether the model shows that it was trained on blanks, or an imputer fills them.
    expects_blanks: bool = False
    # What the pipeline takes for a blank, and any value of the `values` that an imputer puts for one.
    blank: float | None = math.nan
    fill: Label = None
    # Whether a value that is not among the `values` passes in silence, and whether training had such.
    open_ended: bool = False
    others: bool = False
    # Whether it must be of pandas's categorical type, and then with just these values, in this order.
    pandas: bool = False
    unnamed: bool = False
    # How far arithmetic in 32 bits can move a cut, and whether it can move an imputed value across one.
    slack: float = 0.0
    doubtful_blank: bool = False


# By the column's position.
Needs: TypeAlias = defaultdict[int, Need]


def merged(needs: Iterable[Need]) -> Need:
    """Find what matters of a column that has all these uses.

    The first use that lists values gives the values, and all else that is not merged here.
    """
    needs = [Need(), *needs]
    cuts = [need.cuts for need in needs if need.cuts is not None]
    every_number_matters = len(cuts) < len(needs)
    takes_blanks = all(need.takes_blanks for need in needs)
    with_values = next((need for need in needs if need.values is not None), Need())
    return with_values._replace(
        columns=frozenset().union(*(need.columns for need in needs)),
        cuts=None if every_number_matters else np.unique(np.concatenate(cuts)),
        takes_blanks=takes_blanks,
        expects_blanks=takes_blanks and any(need.expects_blanks for need in needs),
        blank=None if any(need.blank is None for need in needs) else math.nan,
        slack=max(need.slack for need in needs),
        doubtful_blank=any(need.doubtful_blank for need in needs),
    )


def any_number() -> Needs:
    """Make the needs of columns in which every number may matter, and none may be blank."""
    return defaultdict(lambda: Need(cuts=None, takes_blanks=False))


def is_sklearn(step: Any, *names: str) -> bool:
    """Say whether it is exactly one of these scikit-learn classes. A subclass may predict otherwise."""
    return type(step).__name__ in names and type(step).__module__.startswith("sklearn.")


def float32_cuts(cuts: Array) -> Array:
    """Find, for each cut, the greatest number that is at most that once it is rounded to 32 bits."""
    with np.errstate(over="ignore", invalid="ignore"):
        below = cuts.astype(np.float32)
        below = np.where(below > cuts, np.nextafter(below, np.float32(-np.inf)), below)
        above = np.nextafter(below, np.float32(np.inf))
        # Numbers under the middle round down. The middle itself rounds to whichever float is even.
        middle = (below.astype(float) + above) / 2
        found = np.where(middle.astype(np.float32) == below, middle, np.nextafter(middle, -np.inf))
    return np.where(np.isinf(cuts), cuts, found)
