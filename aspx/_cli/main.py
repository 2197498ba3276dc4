"""The `aspx` command: its subcommands, and how errors and warnings reach the terminal."""

import io
import sys
import warnings
from typing import Any

import click

from aspx._cli import commands
from aspx._errors import AspxError, AspxWarning


class _Group(click.Group):
    def invoke(self, context: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # as clingo and JSON expect
        said: set[str] = set()

        def say(message: Warning | str, *where: Any) -> None:
            if str(message) not in said:
                said.add(str(message))
                click.echo(f"Warning: {message}", err=True)

        with warnings.catch_warnings():
            warnings.simplefilter("always", AspxWarning)
            warnings.showwarning = say  # type: ignore[assignment]
            try:
                return super().invoke(context)
            except AspxError as error:
                raise click.ClickException(str(error)) from None


@click.group(cls=_Group, commands=commands.ALL, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="aspx")
def main() -> None:
    """Exact explanations of discrete Bayesian network classifiers.

    A MODEL is a data file (CSV, TSV, ARFF, xlsx), a network file (BIF, NET, XMLBIF, XDSL), or one of
    example:admissions, example:play_outside and example:child. Start with `aspx demo`.
    """
