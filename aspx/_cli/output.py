"""Prints results as text, JSON or facts."""

import contextlib
import itertools
import sys
from collections.abc import Callable, Iterable
from typing import Any

import click

from aspx._errors import AspxError, Interrupted, warn
from aspx._presentable import text
from aspx._wording import Style, shown


def print_result(result: Any, *, everything: bool = False) -> None:
    """Print a result as text. click drops the colours when the output is not a terminal."""

    def paint(kind: str) -> str:
        if kind == "critical":
            return click.style(kind, fg="red", bold=True)
        return click.style(kind, fg="blue")

    click.echo(text(result, Style(None if everything else 10, paint)))


def print_results(results: Iterable[Any], everything: bool) -> None:
    """Print results as text, with a blank line between them."""
    for at, result in enumerate(results):
        if at:
            click.echo()
        print_result(result, everything=everything)


def print_answer(work: Callable[[], Any], show: Callable[[Any], None]) -> None:
    """Do the work and show its result. After Ctrl-C, show what was found, and raise again."""
    try:
        result = work()
    except Interrupted as stop:
        if stop.partial is not None:
            with contextlib.suppress(AspxError):
                show(stop.partial)
        raise
    show(result)


def print_rows(frame: Any, as_json: bool, everything: bool) -> None:
    """Print each row's results. A bad row has its message instead, and makes the command fail at the end."""
    kinds = frame.columns.drop(["prediction", "error"])
    records = []
    for row, record in enumerate(frame.to_dict("records")):
        # A row with neither is one that Ctrl-C has left out.
        if record["error"] or any(record[kind] is not None for kind in kinds):
            records.append({"row": row} | record)

    if as_json:
        print_json(records)
    else:
        for record in records:
            _print_row(record, kinds, everything)

    errors = [record["error"] for record in records if record["error"]]
    if errors:
        raise AspxError(
            f"{len(errors):,} of {len(records):,} rows were not explained; the first is {errors[0]}"
        )


def _print_row(record: dict[str, Any], kinds: Iterable[str], everything: bool) -> None:
    if record["row"] > 0:
        click.echo()
    click.secho(f"Row {record['row']}", bold=True)
    print_results((record[kind] for kind in kinds if record[kind] is not None), everything)
    if record["error"]:
        click.echo(record["error"])


def print_json(data: Any) -> None:
    from aspx._explanations.results import as_data
    from aspx._files.writing import json_text

    click.echo(json_text(as_data(data)), nl=False)


def print_facts(text: str) -> None:
    """Print ASP text. That has no escape for a control character, so only a terminal gets them spelt out."""
    spelt = text
    if sys.stdout.isatty():
        spelt = "\n".join(shown(line) if line else "" for line in text.split("\n"))
    if spelt != text:
        warn("control characters in labels are spelt out here; send the facts to a file to keep them")
    click.echo(spelt, nl=False, color=True)  # color=True leaves labels exactly as they are


def refuse_to_overwrite(outputs: Iterable[str], sources: Iterable[str | None]) -> None:
    from aspx._files.opening import as_path

    for path, source in itertools.product(outputs, filter(None, sources)):
        with contextlib.suppress(OSError):  # one of the two is no file
            if as_path(path).samefile(as_path(source)):
                raise AspxError(f"{path} is an input; name another file with --out")
