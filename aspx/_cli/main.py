"""The `aspx` command: its subcommands, and how errors and warnings reach the terminal."""

import atexit
import gc
import io
import os
import re
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from aspx._cli import commands
from aspx._clock import GRACE_SECONDS, GUARD, seconds_left
from aspx._errors import AspxError, AspxWarning
from aspx._wording import as_flag

# The shell's status for a command that Ctrl-C ended.
_INTERRUPTED = 130
# A user's own text, which is left alone; an argument with its flag; or an argument alone.
_MENTION = re.compile(
    r"""((?<!\w)(?:'[^']*'|"[^"]*"))|\b\w+=\S* \((--[^)]*)\)|\b([a-z_]+)(?:=(?=[\s,;]|$)|(?= must be ))"""
)


def with_flags(message: str) -> str:
    """The message with flags in the place of Python's arguments."""
    options = (option for command in commands.ALL for option in command.params)
    flags = {flag for option in options for flag in option.opts}

    def spell(found: re.Match[str]) -> str:
        flag = as_flag(found[3] or "")
        return found[1] or found[2] or (flag if flag in flags else found[0])

    return _MENTION.sub(spell, message)


class _Group(click.Group):
    def invoke(self, context: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # as clingo and JSON expect
        atexit.register(gc.freeze)  # a last collection frees nothing that leaving does not
        said: set[str] = set()

        def say(message: Warning | str, *where: Any) -> None:
            if str(message) not in said:
                said.add(str(message))
                click.echo(f"Warning: {with_flags(str(message))}", err=True)

        with warnings.catch_warnings():
            warnings.simplefilter("always", AspxWarning)
            warnings.showwarning = say  # type: ignore[assignment]
            guard = GUARD.set(watched)
            try:
                return super().invoke(context)
            except AspxError as error:
                raise click.ClickException(with_flags(str(error))) from None
            except KeyboardInterrupt:
                click.echo("Interrupted.", err=True)
                raise SystemExit(_INTERRUPTED) from None
            except MemoryError:
                raise click.ClickException("there is not enough memory; ask a smaller question") from None
            finally:
                GUARD.reset(guard)


@click.group(cls=_Group, commands=commands.ALL, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="aspx")
def main() -> None:
    """Exact explanations of discrete Bayesian network classifiers.

    A MODEL is a data file (CSV, TSV, ARFF, xlsx), a network file (BIF, NET, DNE, XMLBIF, XDSL, UAI), a saved
    classifier (JSON), a saved XGBoost or LightGBM model, or one of example:admissions, example:play_outside,
    example:child and example:hepar. Start with `aspx demo`.
    """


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
