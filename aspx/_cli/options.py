"""The options that several commands share. Nothing here waits for pandas."""

import csv
from collections.abc import Callable
from typing import Any, TypeAlias

import click

from aspx._explanations.options import LIMIT

Decorator: TypeAlias = Callable[[Callable[..., Any]], Callable[..., Any]]


def together(*decorators: Decorator) -> Decorator:
    """Join several options into one decorator, which lists them in this order."""

    def apply(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def _split_names(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[str]:
    """Read each use of a flag as a line of CSV, and list all the names in them."""
    lines = (" ".join(text.splitlines()) for text in given)
    names = (name.strip() for line in csv.reader(lines, skipinitialspace=True) for name in line)
    return [name for name in names if name]


LIST_OF_NAMES: dict[str, Any] = {"multiple": True, "metavar": "A,B", "callback": _split_names}


def names_option(flag: str, description: str) -> Decorator:
    """Make an option that takes names, by repeating it or as a line of CSV."""
    return click.option(flag, help=description, **LIST_OF_NAMES)


reading_options = together(
    names_option("--ignore", "Columns to leave out."),
    names_option("--names", "The column names of a file that has no header."),
    click.option("--encoding", help="The files' encoding.  [default: UTF-8]"),
    click.option("--separator", metavar="CHAR", help="What separates the cells, if it is in doubt."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if it is in doubt."),
    click.option("--skip-rows", type=int, metavar="N", help="Lines to skip above the header."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook.  [default: the first visible]"),
)

model_options = together(
    click.argument("model"),
    click.option("--target", metavar="NAME", help="The classification to predict and explain."),
    click.option(
        "--structure",
        type=click.Choice(["naive", "tan", "brl", "search"]),
        help="The network to fit to a data file.  [default: naive]",
    ),
    click.option("--alpha", type=float, help="Smoothing of the fitted tables.  [default: 1]"),
    click.option(
        "--max-parents", type=int, help="The most parents of a variable, for brl and search.  [default: 5]"
    ),
    click.option(
        "--missing",
        type=click.Choice(["value", "unobserved"]),
        help="Whether what is not given is a value of its own, or is summed out.  [default: value]",
    ),
    click.option(
        "--bins",
        multiple=True,
        metavar="N|NAME=N|NAME=E,E,..",
        help="Cut every numeric column into N bins, or one column into N bins or at these edges. Repeatable.",
    ),
    names_option("--categorical", "Columns whose values are categories, even if they are many or numeric."),
    reading_options,
)

exclusions_option = click.option(
    "--exclusions",
    multiple=True,
    metavar="FILE",
    help="A JSON file of combinations that cannot occur. Repeatable.",
)

classifier_options = together(
    model_options,
    click.option(
        "--threshold", metavar="VALUE=P", help="Decide VALUE when its probability is at least P: 0.3, or 30%."
    ),
    names_option(
        "--observations", "A network's observations, or all.  [default: the variables given, or its leaves]"
    ),
    names_option("--one-hot", "Join a booster's dummy columns A_*. A=VALUE names a value that was dropped."),
    click.option("--data", metavar="FILE", help="Cases to explain.  [default: the MODEL's own rows]"),
)

instance_options = together(
    classifier_options,
    click.option("--row", type=int, metavar="N", help="Take the instance from this row, counting from 0."),
    click.option(
        "--set",
        "settings",
        multiple=True,
        metavar="NAME=VALUE",
        help="Give an observation its value. Repeatable.",
    ),
)

answer_options = together(
    click.option("--limit", type=int, default=LIMIT, show_default=True, help="The most answers to find."),
    click.option("--timeout", type=float, metavar="SECONDS", help="The longest to search."),
    click.option("--json", "as_json", is_flag=True, help="Print JSON, with every answer."),
)

encodings_option = click.option(
    "--encodings", metavar="FOLDER", help="Run your edited copies of the encodings."
)
jobs_option = click.option(
    "--jobs", type=int, default=1, show_default=True, help="Worker processes, or -1 for all."
)
every_row_options = together(
    click.option("--every-row", is_flag=True, help="Take each of the cases, and not one instance."),
    jobs_option,
)
