"""Labels and counts as people read them."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

INCOMPLETE = "Incomplete: a limit or a timeout stopped the search, and there may be more."
COMPLETE_INPUTS = "That covers only complete inputs, and none with unobserved values."

# Of more values than this, only the first and the last are printed.
MOST_VALUES = 20
# Probabilities whose ratio is this near to 1 are tied, and no number of digits should tell them apart.
_SAME = 1e-10
_MOST_PLACES = 12
# Nearer than this to 0 or 1, those places could show a certainty.
_BEYOND_PLACES = 1e-12


class Style(NamedTuple):
    """How many answers to list, or None for all; and how to mark the words "critical" and "potential"."""

    most: int | None = 10
    paint: Callable[[str], str] = str

    def rest(self, count: int) -> Iterator[str]:
        """Write a line that counts what a list of this length leaves out, if it leaves out anything."""
        if self.most is not None and count > self.most:
            yield f"  ... and {count - self.most:,} more"


def shown(label: Any) -> str:
    """Write a label, with control characters spelt out so that no terminal obeys them."""
    if label is None:
        return "(missing)"
    text = str(label)
    if not text:
        return '""'
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def setting(name: Any, value: Any) -> str:
    """Write a variable with its value, as in "gpa = +"."""
    return f"{shown(name)} = {shown(value)}"


def settings(values: Mapping[Any, Any], separator: str = ", ") -> str:
    return separator.join(setting(name, value) for name, value in values.items())


def either(labels: Iterable[Any]) -> str:
    """Join labels as in "a, b or c"."""
    return _joined(labels, "or")


def each(labels: Iterable[Any]) -> str:
    """Join labels as in "a, b and c"."""
    return _joined(labels, "and")


def _joined(labels: Iterable[Any], conjunction: str) -> str:
    *others, last = map(shown, labels)
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def listed(labels: Sequence[Any]) -> str:
    """List a variable's values, or only the first two and the last if there are many."""
    if len(labels) <= MOST_VALUES:
        return ", ".join(map(shown, labels))
    return f"{shown(labels[0])}, {shown(labels[1])}, ... {shown(labels[-1])} ({len(labels):,} values)"


def chance(probability: float, *beside: float) -> str:
    """Write a probability as a percentage. One that is near 0 or 1 is never rounded to a certainty.

    It has one decimal, or as many more as show on which side it lies of each number `beside` it.
    """
    others = [other for other in beside if not math.isclose(other, probability, rel_tol=_SAME)]
    if 0 < probability < 0.0005 and all(other >= 0.001 for other in others):
        return "under 0.1%"
    if probability >= 0.9995 and all(other <= 0.999 for other in others):
        return "over 99.9%"
    if 0 < probability < _BEYOND_PLACES:
        return f"under {_BEYOND_PLACES:.10%}"
    if probability > 1 - _BEYOND_PLACES:
        return f"over {1 - _BEYOND_PLACES:.10%}"
    others += [end for end in (0, 1) if end != probability]
    for places in range(1, _MOST_PLACES):
        written = f"{probability:.{places}%}"
        if all(written != f"{other:.{places}%}" for other in others):
            break
    return written


def exact_chance(probability: float) -> str:
    """Write a probability that the user chose, such as a threshold, as a percentage with all its digits."""
    return f"{100 * probability:.12g}%"


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, as in "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def as_flag(argument: str) -> str:
    """Give the command line's flag for a Python argument."""
    return "--jobs" if argument == "n_jobs" else f"--{argument.replace('_', '-')}"
