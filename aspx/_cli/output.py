"""Prints results."""

from typing import Any

import click


def print_result(result: Any, *, everything: bool = False) -> None:
    """click drops the colours when the output is not a terminal."""
    from aspx._show.text import text
    from aspx._words import Style

    def paint(kind: str) -> str:
        return click.style(kind, fg="red", bold=True) if kind == "critical" else click.style(kind, fg="blue")

    click.echo(text(result, Style(None if everything else 10, paint)))


def print_json(data: Any) -> None:
    from aspx._show.files import json_text

    click.echo(json_text(data), nl=False)
