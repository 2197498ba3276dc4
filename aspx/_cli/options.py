"""The options that several commands share. Nothing here waits for pandas."""

import csv
from collections.abc import Callable
from typing import Any, TypeAlias

import click

Decorator: TypeAlias = Callable[[Callable[..., Any]], Callable[..., Any]]


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def names_option(flag: str, description: str) -> Decorator:
    """An option that takes names, by repeating it or as a line of CSV."""

    def split(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[str]:
        groups = csv.reader((" ".join(group.splitlines()) for group in given), skipinitialspace=True)
        return [name.strip() for group in groups for name in group if name.strip()]

    return click.option(flag, multiple=True, metavar="A,B", callback=split, help=description)


reading_options = together(
    names_option("--ignore", "Columns to leave out."),
    names_option("--names", "The column names of a file that has no header."),
    click.option("--encoding", help="The files' encoding.  [default: UTF-8]"),
    click.option("--separator", metavar="CHAR", help="The separator of cells, if it is not found."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if it is in doubt."),
    click.option("--skip-rows", type=int, metavar="N", help="Lines above the header."),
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
    click.option("--max-parents", type=int, help="The most parents that a search gives.  [default: 5]"),
    click.option(
        "--missing",
        type=click.Choice(["value", "unobserved"]),
        help="Whether what is not given is a value of its own, or is summed out.  [default: value]",
    ),
    click.option(
        "--bins",
        multiple=True,
        metavar="N|NAME=N|NAME=E,E,..",
        help="Equal-width bins for every numeric column; or a count or edges for one. Repeatable.",
    ),
    names_option("--categorical", "Columns of categories, though many or numeric."),
    reading_options,
)

exclude_option = click.option(
    "--exclude",
    multiple=True,
    metavar="FILE",
    help="A JSON file of combinations that cannot occur. Repeatable.",
)
among_option = click.option("--among", metavar="FILE", help="The population.  [default: the network's own]")

classifier_options = together(
    model_options,
    click.option("--threshold", metavar="VALUE=P", help="Decide VALUE when its probability is at least P."),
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
        "--set", "settings", multiple=True, metavar="NAME=VALUE", help="Give an observation. Repeatable."
    ),
)

answer_options = together(
    click.option("--limit", type=int, default=10_000, show_default=True, help="The most answers to find."),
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

within_option = click.option(
    "--within", type=int, metavar="K", help="Keep to the cases within K changes, which serves at any width."
)
pending_option = names_option("--pending", "The results that may yet come in.")
