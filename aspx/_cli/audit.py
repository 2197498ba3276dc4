"""The `audit` command."""

import contextlib
import itertools
from typing import Any

import click

import aspx
from aspx._cli.options import classifier_options, jobs_option, names_option
from aspx._cli.output import print_result


@click.command()
@classifier_options
@names_option("--protected", "Observations that should not decide alone.")
@click.option("--id", "id_column", metavar="COLUMN", help="A column that names the rows, and is no feature.")
@click.option(
    "--out", multiple=True, metavar="FILE", help="A .html report, or .csv or .json rows. Repeatable."
)
@click.option(
    "--sample", type=int, metavar="N", help="Count prime implicants on this many rows. Fewer are quicker."
)
@click.option("--limit", type=int, default=10_000, show_default=True, help="The most to count in a row.")
@click.option("--timeout", type=float, metavar="SECONDS", help="The longest for each search.  [default: 20]")
@jobs_option
def audit(
    protected: list[str],
    id_column: str | None,
    out: tuple[str, ...],
    sample: int | None,
    limit: int,
    timeout: float | None,
    jobs: int,
    **options: Any,
) -> None:
    """Explain a whole data set, and report on it."""
    from aspx._cli.audit_inputs import AuditInputs
    from aspx._read.files import as_path
    from aspx._show import files, report

    formats = {path: files.file_format(path, report.FORMATS) for path in out}
    for path, source in itertools.product(out, filter(None, (options["model"], options["data"]))):
        with contextlib.suppress(OSError):  # one of the two is no file
            if as_path(path).samefile(as_path(source)):
                raise aspx.AspxError(f"{path} is an input; name another file with --out")
    inputs = AuditInputs(id_column, **options)
    guarded = inputs.observations(protected)
    result = aspx.audit(
        inputs.classifier,
        inputs.named_cases(),
        target=inputs.target,
        protected=guarded,
        sample=sample,
        limit=limit,
        n_jobs=jobs,
        description=inputs.description,
        settings=inputs.settings(),
        timeout=timeout,
    )
    files.write_all([(path, report.render(result, kind)) for path, kind in formats.items()])
    print_result(result)
