"""The limits on the call in progress, which any long loop can consult, and which Ctrl-C ends.

A limit is in seconds, or in *steps* of work, which are the same on any machine. Each `tick` is one step, and
takes very roughly a tenth of a millisecond.
"""

import math
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass

# Preparation may run this long past a deadline, so that a small question is answered under any timeout.
GRACE_SECONDS = 0.5

_CLOCK: ContextVar["Clock | None"] = ContextVar("clock", default=None)
_CALL: ContextVar["Call | None"] = ContextVar("call", default=None)
# What a program that owns its process, as the command line does, puts around work that nothing else can stop.
GUARD: ContextVar[Callable[[], AbstractContextManager[None]]] = ContextVar("guard", default=nullcontext)
# Whether the call comes from the command line, whose standard error is for notices wherever it goes.
FROM_COMMAND_LINE: ContextVar[bool] = ContextVar("from_command_line", default=False)


# The seconds for which every clock has stood still.
_excused = 0.0


def now() -> float:
    return time.monotonic() - _excused


@contextmanager
def excused() -> Iterator[None]:
    """Let the time of this block count against no limit."""
    global _excused
    start = time.monotonic()
    try:
        yield
    finally:
        _excused += time.monotonic() - start


def watched() -> bool:
    """Whether errors go to a terminal or a notebook, and not to a file."""
    in_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    return in_notebook or (sys.stderr is not None and sys.stderr.isatty())


class OutOfTime(Exception):
    """It never reaches a user. Each kind turns it into an incomplete answer or an error."""


@dataclass
class Call:
    """A user's question: its `answers` so far, and whether Ctrl-C has ended its time."""

    answers: int = 0
    interrupted: bool = False


@dataclass
class Steps:
    """The steps of work that are `left` to a block."""

    left: float


class Clock:
    """Unless it is `strict`, work only hurries by it, and is never given up.

    Its time is also up when any of its `budgets` of steps is spent.
    """

    def __init__(self, seconds: float, strict: bool = True, budgets: tuple[Steps, ...] = ()) -> None:
        self._deadline, self.strict, self.budgets = now() + seconds, strict, budgets
        # The seconds that the latest grounding took by this clock. Nothing can cut one short.
        self.grounding = 0.0

    def left(self) -> float:
        if self.budgets and self.steps_left() < 0:
            return -math.inf
        return self._deadline - now()

    def steps_left(self) -> float:
        return min((budget.left for budget in self.budgets), default=math.inf)

    def spend(self, steps: float) -> None:
        for budget in self.budgets:
            budget.left -= steps

    def stop(self) -> None:
        """End the time at once, also for another thread that works by this clock."""
        self._deadline = -math.inf

    @contextmanager
    def running(self) -> Iterator[None]:
        token = _CLOCK.set(self)
        try:
            yield
        finally:
            _CLOCK.reset(token)


@contextmanager
def calling() -> Iterator[Call]:
    """In this block, the solver takes Ctrl-C for the end of the time, and keeps what it has found."""
    token = _CALL.set(call := Call())
    try:
        yield call
    finally:
        _CALL.reset(token)


@contextmanager
def stopped_by_ctrl_c(clock: Clock) -> Iterator[None]:
    """In this block of a call, Ctrl-C stops the clock and raises nothing, so no answer can be lost."""
    call, main = _CALL.get(), threading.current_thread() is threading.main_thread()
    if call is None or not main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return

    def stop(*_: object) -> None:
        call.interrupted = True
        clock.stop()

    signal.signal(signal.SIGINT, stop)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def current_call() -> Call | None:
    return _CALL.get()


def current_clock() -> Clock:
    return _CLOCK.get() or Clock(math.inf)


def seconds_left() -> float:
    clock, call = _CLOCK.get(), _CALL.get()
    if clock is None:
        return math.inf
    return -math.inf if clock.strict and call is not None and call.interrupted else clock.left()


@contextmanager
def within(seconds: float | None) -> Iterator[None]:
    """Limit a block to these seconds, or to what is left of an outer limit."""
    limit = min(seconds_left(), math.inf if seconds is None else seconds)
    with Clock(limit, budgets=current_clock().budgets).running():
        yield


@contextmanager
def within_steps(steps: float | None) -> Iterator[None]:
    """Limit a block to these steps of work, as well as to any outer limit."""
    own = () if steps is None else (Steps(steps),)
    with Clock(seconds_left(), budgets=(*current_clock().budgets, *own)).running():
        yield


def untimed() -> AbstractContextManager[None]:
    """Lift the limit for short work that must not be lost."""
    return soft_deadline(None)


def soft_deadline(seconds: float | None) -> AbstractContextManager[None]:
    """Give a block a deadline by which work only hurries. It is never given up."""
    return Clock(math.inf if seconds is None else seconds, strict=False).running()


@contextmanager
def overtime(seconds: float) -> Iterator[None]:
    """These seconds from now, whatever limit or Ctrl-C has ended the time."""
    with calling(), Clock(seconds).running():
        yield


def tick(steps: float = 1) -> None:
    """Count some work, and give up if a limit has been passed."""
    if (clock := _CLOCK.get()) is not None and clock.strict:
        clock.spend(steps)
        if seconds_left() < -GRACE_SECONDS:
            raise OutOfTime


def uninterruptible() -> AbstractContextManager[None]:
    return GUARD.get()()
