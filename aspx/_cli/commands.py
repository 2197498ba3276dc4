"""The subcommands. Each imports its work when it runs, so that help is instant."""

import functools
from pathlib import Path
from typing import Any

import click

import aspx
from aspx._cli.explain import explain_command
from aspx._cli.options import (
    answer_options,
    classifier_options,
    encodings_option,
    instance_options,
    jobs_option,
    load_inputs,
    model_options,
    names_option,
)
from aspx._cli.output import print_json, print_result


@click.command()
def demo() -> None:
    """Explain the paper's admissions applicant and its Child case."""
    heading = functools.partial(click.secho, bold=True)
    heading("Admissions: an applicant with work experience and nothing else\n")
    why = aspx.Explainer(aspx.examples.admissions())
    applicant = {"work": "+", "first_time": "-", "exam": "-", "gpa": "-"}
    for method in (why.counterfactual, why.prime_implicants, why.minimum_cardinality, why.contrastive):
        print_result(method(applicant))
        click.echo()
    heading("Child: a newborn's disease, from six reports and the age\n")
    case = {"LowerBodyO2": "12+", "LVHreport": "no", "XrayReport": "Asy/Patchy", "RUQO2": "5-12"}
    case |= {"CO2Report": "<7.5", "GruntingReport": "yes", "Age": "0-3_days"}
    print_result(aspx.Explainer(aspx.examples.child()).counterfactual(case))


@click.command()
@instance_options
@click.argument("programs", nargs=-1, required=True, metavar="PROGRAM.lp...")
@click.option("--minimal", metavar="NAME", help="Give the subset-minimal sets of this predicate.")
@answer_options
@encodings_option
def query(
    programs: tuple[str, ...],
    minimal: str | None,
    limit: int,
    timeout: float | None,
    as_json: bool,
    encodings: str | None,
    **options: Any,
) -> None:
    """Run your own ASP program on an instance or the whole classifier.

    Each PROGRAM is a file, or ASP text that ends with a full stop.
    """
    inputs = load_inputs(options)
    why = aspx.Explainer(inputs.classifier, inputs.target, encodings=encodings)
    parts = [given if given.rstrip().endswith(".") else Path(given) for given in programs]
    answers = why.query(parts, inputs.instance(), minimal=minimal, limit=limit, timeout=timeout)
    if as_json:
        print_json(answers.to_dict())
    else:
        print_result(answers, everything=True)


@click.command()
@instance_options
def facts(**options: Any) -> None:
    """Print the classifier and any instance as facts for stock clingo."""
    inputs = load_inputs(options)
    text = aspx.Explainer(inputs.classifier, inputs.target).facts(inputs.instance())
    click.echo(text, nl=False, color=True)  # color=True leaves labels exactly as they are


@click.command()
@instance_options
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="-- [FILE.lp | CLINGO'S FLAG]...")
def clingo(arguments: tuple[str, ...], **options: Any) -> None:
    """Run clingo itself, with the classifier and any instance loaded.

    All that follows `--` is clingo's. This serves every classifier, also one that plain facts cannot hold.
    """
    from aspx._explain.direct import clingo_on
    from aspx._explain.explainer import locate

    inputs = load_inputs(options)
    why = aspx.Explainer(inputs.classifier, inputs.target)
    raise SystemExit(clingo_on(*locate(why, inputs.instance()), arguments))


@click.command()
def encodings() -> None:
    """Print the folder that holds the encodings."""
    click.echo(aspx.encodings_path())


@click.command()
@model_options
@click.option("--select", type=click.Choice(["odds", "best"]), default="odds", show_default=True)
@click.option("--min-cf", type=float, help="The least certainty factor.  [default: 1 for odds]")
@click.option("--min-support", type=int, default=0, help="The fewest rows that a rule may rest on.")
@names_option("--variable", "Only the rules about these variables.")
@click.option(
    "--format", "form", type=click.Choice(["text", "csv", "json", "asp"]), default="text", show_default=True
)
@click.option("--json", "as_json", is_flag=True, help="The same as --format json.")
def rules(
    select: str,
    min_cf: float | None,
    min_support: int,
    variable: list[str],
    form: str,
    as_json: bool,
    **options: Any,
) -> None:
    """Print a network's IF/THEN rules."""
    from aspx._show.files import csv_text
    from aspx._show.tables import rule_rows

    inputs = load_inputs(options)
    found = aspx.extract_rules(
        inputs.network or inputs.classifier, select=select, min_cf=1 if min_cf is None else min_cf
    )
    found = found.filter(variable, min_cf=min_cf or 0, min_support=min_support)
    if as_json or form == "json":
        print_json(found.to_dict())
    elif form == "text":
        print_result(found)
    else:
        click.echo((csv_text(rule_rows(found)) if form == "csv" else found.facts()).encode(), nl=False)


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
    for path, content in [(path, report.render(result, kind)) for path, kind in formats.items()]:
        files.write(path, content)
    print_result(result)


ALL = [demo, explain_command(), query, facts, clingo, encodings, rules, audit]
