"""The `aspx` command: its subcommands, and how errors and warnings reach the terminal."""

import atexit
import functools
import gc
import io
import os
import re
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import click

from aspx._cli import commands
from aspx._clock import FROM_COMMAND_LINE, GRACE_SECONDS, GUARD, seconds_left
from aspx._errors import AspxError, AspxWarning
from aspx._wording import as_flag

# The shell's status for a command that Ctrl-C ended.
_INTERRUPTED = 130
# What `with_flags` looks for in a message.
_MENTION = re.compile(
    r"""
      (?P<quoted> (?<!\w) (?: '[^']*' | "[^"]*" ) )                       # a user's own text
    | \b \w+ = \S* [ ] \( (?P<flag> --[^)]* ) \)                          # within= (--within)
    | \b (?P<argument> [a-z_]+ ) (?: =(?=[\s,;]|$) | (?=[ ]must[ ]be[ ]) )  # sheet=, or limit must be
    """,
    re.VERBOSE,
)


def with_flags(message: str) -> str:
    """Put flags in the place of Python's arguments in a message. Quoted text is left alone."""
    options = (option for command in commands.ALL for option in command.params)
    flags = {flag for option in options for flag in option.opts}

    def spell(found: re.Match[str]) -> str:
        if found["flag"]:
            return found["flag"]
        if found["argument"] and as_flag(found["argument"]) in flags:
            return as_flag(found["argument"])
        return found[0]

    return _MENTION.sub(spell, message)


class _Group(click.Group):
    """A group of commands whose errors and warnings are plain lines, and never tracebacks."""

    def invoke(self, context: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # as clingo and JSON expect
        atexit.register(gc.freeze)  # a last collection frees nothing that leaving does not
        said: set[str] = set()

        def say(message: Warning | str, *where: Any) -> None:
            """Print a warning, unless it has been printed already."""
            if str(message) not in said:
                said.add(str(message))
                click.echo(f"Warning: {with_flags(str(message))}", err=True)

        with warnings.catch_warnings():
            warnings.simplefilter("always", AspxWarning)
            warnings.showwarning = say  # type: ignore[assignment]
            guard = GUARD.set(functools.partial(ending_the_process, _give_up))
            origin = FROM_COMMAND_LINE.set(True)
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
                FROM_COMMAND_LINE.reset(origin)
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
def ending_the_process(give_up: Callable[[], None]) -> Iterator[None]:
    """Let the timeout and Ctrl-C end the whole process in this block, since grounding cannot be stopped."""
    with ExitStack() as stack:
        seconds = seconds_left()
        if seconds < threading.TIMEOUT_MAX:
            timer = threading.Timer(max(seconds, 0) + GRACE_SECONDS, give_up)
            timer.start()
            stack.callback(timer.cancel)
        in_main_thread = threading.current_thread() is threading.main_thread()
        if in_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            previous_handler = signal.signal(signal.SIGINT, signal.SIG_DFL)
            stack.callback(signal.signal, signal.SIGINT, previous_handler)
        yield


def _give_up() -> None:
    click.echo(
        "Error: the program was still grounding at --timeout, so there is no answer; make it smaller",
        err=True,
    )
    os._exit(1)
