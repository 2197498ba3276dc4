"""Prints the rows of docs/performance.md, and some more."""

import re
from pathlib import Path

import click

from benchmarks import (
    ensembles,
    knowledge,
    layers,
    networks,
    processes,
    questions,
    tables,
    verification_networks,
    verification_trees,
)
from benchmarks.measure import Case, measure, use_one_core

GROUPS = (
    tables,
    networks,
    layers,
    questions,
    ensembles,
    verification_trees,
    knowledge,
    verification_networks,
    processes,
)
COLUMNS = ["Work", "aspx, s", "MB", "Baseline", "s", "MB", "Baseline / aspx", "Note"]


def line(cells: list[str]) -> str:
    return f"| {' | '.join(cells)} |"


def row(case: Case, repeats: int) -> list[str]:
    ours = measure(case.ours, repeats)
    theirs = None if case.baseline is None else measure(case.baseline, repeats)
    if ours.answer is False or ours.answer != (True if theirs is None else theirs.answer):
        raise click.ClickException(f"{case.name}: aspx's answers failed the check, so no time is given")
    cells = [case.name, f"{ours.seconds:.3f}", f"{ours.megabytes:.0f}"]
    if theirs is not None:
        cells += [case.baseline_name, f"{theirs.seconds:.3f}", f"{theirs.megabytes:.0f}"]
        cells += [f"{theirs.seconds / ours.seconds:.2f}"]
    notes = [ours.note, theirs.note.partition("; ")[2] if theirs else ""]
    return [*cells, *[""] * (len(COLUMNS) - len(cells) - 1), "; ".join(filter(None, notes))]


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", default="", metavar="REGEX", help="Measure only the work whose name matches.")
@click.option("--repeats", type=click.IntRange(1), default=7, show_default=True, help="Runs of each.")
def main(folder: Path, only: str, repeats: int) -> None:
    """Time aspx and its baselines on the data files in FOLDER."""
    use_one_core()
    click.echo(line(COLUMNS))
    click.echo(line(["---", "--:", "--:", "---", "--:", "--:", "--:", "---"]))
    for case in (case for group in GROUPS for case in group.cases(folder)):
        if re.search(only, case.name):
            click.echo(line(row(case, repeats)))


if __name__ == "__main__":
    main()
