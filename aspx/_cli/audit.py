"""The `audit` command."""

from pathlib import Path
from typing import Any

import click

import aspx
from aspx._cli.options import classifier_options, jobs_option, load_inputs, names_option
from aspx._cli.output import print_result


@click.command()
@classifier_options
@names_option("--protected", "Observations that should not decide alone.")
@click.option(
    "--out", multiple=True, metavar="FILE", help="A .html report, or .csv or .json rows. Repeatable."
)
@click.option(
    "--sample", type=int, metavar="N", help="Count prime implicants on this many rows. Fewer are quicker."
)
@click.option("--limit", type=int, default=10_000, show_default=True, help="The most to count in a row.")
@jobs_option
def audit(
    protected: list[str], out: tuple[str, ...], sample: int | None, limit: int, jobs: int, **options: Any
) -> None:
    """Explain a whole data set, and report on it."""
    from aspx._show import files, report

    formats = {path: files.file_format(path, report.FORMATS) for path in out}
    sources = [Path(source) for source in (options["model"], options["data"]) if source]
    for path in out:
        if Path(path).exists() and any(source.exists() and source.samefile(path) for source in sources):
            raise aspx.AspxError(f"{path} is an input; name another file with --out")
    inputs = load_inputs(options)
    guarded = inputs.observations(protected)
    result = aspx.audit(
        inputs.classifier,
        inputs.cases,
        target=inputs.target,
        protected=guarded,
        sample=sample,
        limit=limit,
        n_jobs=jobs,
        description=inputs.description,
    )
    files.write_all([(path, report.render(result, kind)) for path, kind in formats.items()])
    print_result(result)
