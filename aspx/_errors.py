"""The error, the warning and the interruption that users see, and the phrases that their messages share."""

import difflib
import inspect
import numbers
import warnings
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from decimal import Decimal
from pathlib import Path
from typing import Any

_PACKAGE = str(Path(__file__).parent)
# The list that collects warnings, while `held_warnings` is in force.
_HELD: ContextVar[list[str] | None] = ContextVar("held", default=None)


class AspxError(Exception):
    """Something is wrong with the input. The message names the cause and the remedy.

    >>> import aspx
    >>> try:
    ...     aspx.examples.admissions().evaluate({"work": "+"})
    ... except aspx.AspxError as error:
    ...     print(error)
    no value for 'first_time', 'exam', 'gpa'; give one for every observation
    """

    __module__ = "aspx"  # so that a traceback gives the name to catch


class AspxWarning(UserWarning):
    """The input was accepted, but may not be what was meant."""

    __module__ = "aspx"


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a question. `partial` has its incomplete result, or None if it has no such thing.

    From `explain_all` that is the frame, with None for each result that was not reached.

    >>> import aspx
    >>> try:
    ...     found = why.prime_implicants(x)
    ... except aspx.Interrupted as stop:
    ...     found = stop.partial
    """

    __module__ = "aspx"

    def __init__(self, partial: Any = None) -> None:
        super().__init__()
        self.partial = partial


def warn(message: str) -> None:
    """Warn at the line of the caller's own code."""
    held = _HELD.get()
    if held is not None:
        if message not in held:
            held.append(message)
        return
    frame = inspect.currentframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
        level += 1
    warnings.warn(message, AspxWarning, stacklevel=level)


@contextmanager
def held_warnings() -> Iterator[list[str]]:
    """Collect this thread's warnings, each once, instead of giving them."""
    held: list[str] = []
    token = _HELD.set(held)
    try:
        yield held
    finally:
        _HELD.reset(token)


def listing(items: Collection[Any], most: int = 20) -> str:
    """List the first items as Python would write them, and count the rest."""
    shown = ", ".join(repr(item) for item in list(items)[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def spell_count(count: int) -> str:
    """Write a count in full, or with an exponent if it is huge."""
    return f"{count:,}" if count < 10**21 else f"{Decimal(count):.1e}"


def a_type(value: Any) -> str:
    """Name a value's type with its article, as in "an int"."""
    name = type(value).__name__
    article = "an" if name[:1].lower() in "aeiou" else "a"
    return f"{article} {name}"


def suggestion(
    name: Any, options: Iterable[Any], cutoff: float = 0.6, spell: Callable[[Any], str] = repr
) -> str:
    """Write a clause that offers the nearest option, or nothing if none is near."""
    spellings = {str(option).casefold(): option for option in options}
    near = difflib.get_close_matches(str(name).casefold(), spellings, n=1, cutoff=cutoff)
    return f" (did you mean {spell(spellings[near[0]])}?)" if near else ""


def unknown(kind: str, name: Any, options: Collection[Any]) -> AspxError:
    """Make the error for a name that is none of the options."""
    return AspxError(
        f"unknown {kind} {name!r}; expected one of {listing(options)}{suggestion(name, options)}"
    )


def check_choice(kind: str, name: Any, options: Collection[Any]) -> None:
    """Raise unless the name is one of the options."""
    if not isinstance(name, Hashable):
        raise AspxError(f"the {kind} must be one of {listing(options)}, not {a_type(name)}")
    if name not in list(options):
        raise unknown(kind, name, options)


def check_count(name: str, value: Any, least: int = 1) -> None:
    """Raise unless the value is a whole number of at least `least`. A bool is no number here."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise AspxError(f"{name} must be a whole number of at least {least}, not {value!r}")


def check_number(name: str, value: Any) -> None:
    """Raise unless the value is a number of at least 0. Neither a bool nor NaN is one."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not float(value) >= 0:
        raise AspxError(f"{name} must be a number of at least 0, not {value!r}")
