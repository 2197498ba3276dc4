"""Long work as its user meets it: it shows its progress, and Ctrl-C keeps what it has found."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from aspx._clock import calling, watched
from aspx._errors import AspxError, Interrupted
from aspx._tuning import TUNING
from aspx._wording import counted


def interruptible(answer: Callable[[], Any], has_answers: bool) -> Any:
    """Call `answer` with a line of progress. On Ctrl-C, raise `Interrupted` with what it has found.

    The solver takes Ctrl-C for the end of its time. Anywhere else Ctrl-C unwinds the work, so `answer` is
    called again with no time left, and gives what a timeout would.
    """

    def describe() -> str:
        return f"Searching: {counted(call.answers, 'answer')} so far," if has_answers else "Searching:"

    with calling() as call, progress_line(describe):
        try:
            try:
                result = answer()
            except KeyboardInterrupt:
                call.interrupted = True
                result = answer()
        except (AspxError, KeyboardInterrupt):
            if not call.interrupted:
                raise
            result = None
    if call.interrupted:
        raise Interrupted(result)
    return result


@contextmanager
def progress_line(describe: Callable[[], str]) -> Iterator[None]:
    """Keep a description and the seconds so far on the terminal during this block, and then erase them."""
    if not watched():
        yield
        return
    start = time.monotonic()
    done = threading.Event()
    stream = sys.stderr

    def show() -> None:
        line = ""
        while not done.wait(TUNING.refresh_seconds if line else TUNING.quiet_seconds):
            line = f"{describe()} {time.monotonic() - start:,.0f} s".ljust(len(line))
            print(f"\r{line}", end="", file=stream, flush=True)
        if line:
            print(f"\r{' ' * len(line)}\r", end="", file=stream, flush=True)

    thread = threading.Thread(target=show, daemon=True)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
