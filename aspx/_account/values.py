"""Writes a finding's values for an account: the person's own number first, and ranges in words."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

from aspx._explanations import numbers
from aspx._variables.labels import Label
from aspx._variables.ranges import Range, spell
from aspx._variables.runs import Run
from aspx._wording import MOST_VALUES, either, setting, shown

if TYPE_CHECKING:
    from aspx._account.account import Account


def is_binned(account: Account, name: Label) -> bool:
    return name in account._binned


def _extent(account: Account, name: Label, label: Label) -> Range | None:
    """Read the range that a label spells. Only a binned variable's labels are ranges."""
    return Range.parse(label) if is_binned(account, name) else None


def in_words(account: Account, name: Label, label: Label) -> str:
    """Write a label to follow "is". A range is spelt out, as "53 or over" or "over 30 and up to 50"."""
    extent = _extent(account, name, label)
    if extent is None or extent.is_point or extent.whole:
        return shown(label)
    if extent.high is None and extent.low is not None and extent.low_closed:
        return f"{spell(extent.low)} or over"
    if extent.low is None and extent.high is not None and extent.high_closed:
        return f"{spell(extent.high)} or under"
    return extent.as_phrase()


def of_run(account: Account, name: Label, run: Run) -> str:
    """Write a value, or some neighbouring ranges as one."""
    return in_words(account, name, numbers.label(account._numbers, name, run))


def own(account: Account, name: Label) -> str:
    """Write a certain finding's value. A number is followed by its range, if that says more."""
    words = of_run(account, name, (account.findings[name],))
    figure = numbers.own_figure(account._numbers, name)
    return words if figure in (None, words) else f"{figure} ({words})"


def named(account: Account, name: Label) -> str:
    """Write a certain finding with its value."""
    return setting(name, own(account, name))


def as_range(account: Account, name: Label) -> str:
    """Write a certain finding where a probability is given for it, which is that of its whole range."""
    words = of_run(account, name, (account.findings[name],))
    figure = numbers.own_figure(account._numbers, name)
    return setting(name, words if figure in (None, words) else f"{words} (here {figure})")


def _choice(account: Account, name: Label, runs: list[Run]) -> str:
    """Write a choice of values, and count the last if there are very many."""
    words = [of_run(account, name, run) for run in runs]
    if len(words) > MOST_VALUES + 1:
        words[MOST_VALUES:] = [f"{len(words) - MOST_VALUES} other values"]
    return any_of(account, name, words)


def any_of(account: Account, name: Label, words: Iterable[str]) -> str:
    """Join values with "or". A range may have an "or" of its own, so a comma sets each apart."""
    return ", or ".join(words) if is_binned(account, name) else either(words)


def change(account: Account, name: Label, runs: list[Run]) -> str:
    """Write a choice of new values for a finding, with the present one as an aside."""
    now = numbers.own_figure(account._numbers, name) or own(account, name)
    return f"{setting(name, _choice(account, name, runs))} (now {now})"


def distance(account: Account, name: Label, run: Run) -> float:
    """Measure how far some ranges lie from a finding: from its own number, or else by counting ranges."""
    if not is_binned(account, name):
        return 0
    if run[0] is None or account.findings[name] is None:
        return math.inf
    figure = numbers.own_figure(account._numbers, name)
    extent = Range.parse(numbers.label(account._numbers, name, run))
    if figure is not None and extent is not None:
        ends = [end for end in (extent.low, extent.high) if end is not None]
        return min(abs(end - float(figure)) for end in ends)
    indices = numbers.indices(account._numbers).get(name)
    if indices is None:
        return 0
    return min(abs(indices[label] - indices[account.findings[name]]) for label in run)
