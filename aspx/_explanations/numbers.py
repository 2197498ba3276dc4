"""Writes an instance's own numbers, and the ranges that are printed beside them.

A label gives each end of its range as a short decimal, which may lie a little off the real cut. Where that
would put a printed number on the wrong side of an end, the range is written from the cuts instead.
"""

import bisect
import math
from collections.abc import Hashable, Mapping, Sequence

from aspx._model.instances import Numbers, given_number
from aspx._variables.bins import Bins, bounds_of
from aspx._variables.labels import Label
from aspx._variables.ranges import Range, as_written, spell, written_cut
from aspx._variables.runs import Indices, Run, indices_of, labelled_range, runs_of
from aspx._wording import either, setting, shown


def finding(numbers: Numbers, name: Label, value: Label) -> str:
    """Write one of the instance's values, with its own number."""
    return setting(name, label(numbers, name, (value,))) + _here(numbers, name)


def change(numbers: Numbers, name: Label, run: Run) -> str:
    """Write a new value, or a run of them, with the nearest number that `Classifier.apply` gives."""
    old = _given(numbers, name)
    if old is None or run[0] is None:
        return setting(name, label(numbers, name, run))
    bins = _bins(numbers, name)
    first, last = _codes(bins, run)
    nearest_code = min(max(_code(bins, old), first), last)
    new = _as_printed(bins, bins.nearest(old, nearest_code, bounds_of(run[0])))
    old = _as_printed(bins, old)
    return f"{setting(name, _label(bins, run, [old, new]))} (from {spell(old)} to {spell(new)})"


def widened(numbers: Numbers, name: Label, labels: Sequence[Label]) -> str:
    """Write a finding that was widened to these values."""
    run = tuple(label for label in labels if label is not None)
    if name not in numbers.domains or not run:
        return f"{shown(name)} = {either(labels)}"
    extent = _sentence_range(numbers, name, run)
    words = f"= {extent}" if extent.is_point else extent.as_phrase()
    missing = " or missing" if None in labels else ""
    return f"{shown(name)} {words}{missing}{_here(numbers, name)}"


def label(numbers: Numbers, name: Label, run: Run) -> Label:
    """Give a run one label, which the instance's own number does not contradict."""
    if name not in numbers.domains or run[0] is None:
        return run[0]
    return _label(_bins(numbers, name), run, _printed(numbers, name))


def new_value(numbers: Numbers, name: Label, run: Run) -> Label:
    """Word a run to follow "change it to". A label will do, unless it has a "to" of its own."""
    if name not in numbers.domains or run[0] is None:
        return run[0]
    if len(run) == 1:
        written = labelled_range(run)
        if written is None or not written.whole:
            return label(numbers, name, run)
    extent = _sentence_range(numbers, name, run)
    return str(extent) if extent.is_point else f"a value {extent.as_phrase()}"


def own_figure(numbers: Numbers, name: Label) -> str | None:
    """Write the instance's own number for this variable, if it gave one."""
    printed = _printed(numbers, name)
    return spell(printed[0]) if printed else None


def indices(numbers: Numbers) -> Indices:
    """Number the ranges of each binned variable, in rising order."""
    return {name: indices_of(_bins(numbers, name).labels) for name in numbers.domains}


def runs(numbers: Numbers, name: Label, outcomes: Mapping[Label, Hashable]) -> list[Run]:
    """Group a variable's values into runs that each have one outcome."""
    ranges = _bins(numbers, name).labels if name in numbers.domains else ()
    return runs_of(outcomes, indices_of(ranges))


def _here(numbers: Numbers, name: Label) -> str:
    """Write the instance's own number as an aside, or nothing if it gave none."""
    figure = own_figure(numbers, name)
    return "" if figure is None else f" (here {figure})"


def _bins(numbers: Numbers, name: Label) -> Bins:
    bins = numbers.domains[name].bins
    assert bins is not None
    return bins


def _code(bins: Bins, number: float) -> int:
    """Find the bin of any number, even one that the variable cannot take."""
    return bisect.bisect_left(bins.cuts, number)


def _codes(bins: Bins, run: Run) -> tuple[int, int]:
    """Find the first and the last bin of a run."""
    return bins.labels.index(run[0]), bins.labels.index(run[-1])


def _given(numbers: Numbers, name: Label) -> float | None:
    """Find the number that the instance gave for a binned variable, if it gave one."""
    if name not in numbers.domains:
        return None
    cell = numbers.cells[list(numbers.domains).index(name)]
    return given_number(numbers.domains[name], cell)


def _printed(numbers: Numbers, name: Label) -> list[float]:
    """List the instance's own number as it is printed. The list is empty if it gave none."""
    given = _given(numbers, name)
    return [] if given is None else [_as_printed(_bins(numbers, name), given)]


def _as_printed(bins: Bins, number: float) -> float:
    """Shorten a float of 32 bits to the decimal that it stands for, unless that lies in another bin."""
    if float(f"{number:.10g}") == number:  # 1234567.125 is such a float, but was surely written in full
        return number
    short = as_written(number)
    return short if _code(bins, short) == _code(bins, number) else number


def _label(bins: Bins, run: Run, printed: Sequence[float]) -> Label:
    """Label a run by its range. A single bin keeps its own label, if that is a name or spells the range."""
    written = labelled_range(run)
    true = _true_range(bins, run, printed)
    if len(run) == 1 and written in (None, true):
        return run[0]
    return str(true)


def _true_range(bins: Bins, run: Run, printed: Sequence[float]) -> Range:
    """Find a range for a run that holds just those of the printed numbers that are in the run.

    That is the range which its labels spell, if it will do, and otherwise one from the cuts.
    """
    first, last = _codes(bins, run)
    in_run = [first <= _code(bins, number) <= last for number in printed]
    written = labelled_range(run)
    if written is not None:
        in_written = [written.holds(number) for number in printed]
        if in_written == in_run:
            return written
    return _range_from_cuts(bins, first, last, printed)


def _range_from_cuts(bins: Bins, first: int, last: int, printed: Sequence[float]) -> Range:
    """Make the range of the bins from `first` to `last`. An outermost bin ends at the variable's limit."""
    low, high = (None if math.isinf(limit) else limit for limit in bins.limits)
    low_closed = high_closed = True
    if first > 0:
        low = _end(bins, first - 1, printed)
        low_closed = low > bins.cuts[first - 1]
    if last < len(bins.cuts):
        high = _end(bins, last, printed)
        high_closed = high <= bins.cuts[last]
    return Range(low, high, low_closed, high_closed)


def _end(bins: Bins, index: int, printed: Sequence[float]) -> float:
    """Give the short decimal for a cut, or the cut itself if a printed number lies between the two."""
    before, cut, after = (-math.inf, *bins.cuts, math.inf)[index : index + 3]
    short = written_cut(before, cut, after)
    below = Range(None, short, high_closed=short <= cut)
    if all(below.holds(number) == (number <= cut) for number in printed):
        return short
    return cut


def _sentence_range(numbers: Numbers, name: Label, run: Run) -> Range:
    """Find the range to give for a run in a sentence.

    If the instance's number is whole, so is each end whose bin holds a whole number.
    """
    bins = _bins(numbers, name)
    printed = _printed(numbers, name)
    extent = _true_range(bins, run, printed)
    if not printed or not float(printed[0]).is_integer():
        return extent
    first, last = _codes(bins, run)
    least, greatest = bins.span(first, last)
    if math.isfinite(least):
        low = math.ceil(least)
        if _code(bins, low) == first and low <= greatest:
            extent = extent._replace(low=low, low_closed=True)
    if math.isfinite(greatest):
        high = math.floor(greatest)
        if _code(bins, high) == last and high >= least:
            extent = extent._replace(high=high, high_closed=True)
    return extent
