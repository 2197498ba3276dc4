"""Ends the process if a user's program grounds too long, or at Ctrl-C. Nothing less stops clingo."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import click

from aspx._clock import GRACE_SECONDS, seconds_left


@contextmanager
def watched() -> Iterator[None]:
    with ExitStack() as stack:
        if (seconds := seconds_left()) < threading.TIMEOUT_MAX:
            timer = threading.Timer(max(seconds, 0) + GRACE_SECONDS, _give_up)
            timer.start()
            stack.callback(timer.cancel)
        if (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        ):
            stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_DFL))
        yield


def _give_up() -> None:
    click.echo(
        "Error: the program was still grounding at --timeout, so there is no answer; make it smaller",
        err=True,
    )
    os._exit(1)
