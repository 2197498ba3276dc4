"""The subcommands. Each imports its work when it runs, so that help is instant."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import aspx
from aspx._cli.options import (
    answer_options,
    classifier_options,
    instance_options,
    model_options,
    names_option,
)

if TYPE_CHECKING:
    from aspx._cli.inputs import Inputs

_KINDS = ["counterfactual", "prime_implicants", "minimum_cardinality", "contrastive", "walk"]
# Each option that belongs to some kinds of explanation only.
_OWNERS = {
    "smallest": ("prime_implicants", "contrastive"),
    "exclude": ("prime_implicants",),
    "scope": ("minimum_cardinality",),
    "to": ("contrastive",),
    "frozen": ("contrastive",),
    "where": ("contrastive",),
    "seed": ("walk",),
}


class _Kind(click.Choice[str]):
    def normalize_choice(self, choice: object, ctx: click.Context | None) -> str:
        return str(choice).replace("-", "_")


def _inputs(options: dict[str, Any]) -> "Inputs":
    from aspx._cli.inputs import Inputs

    return Inputs(**options)


def _print(result: Any, *, everything: bool = False) -> None:
    """click drops the colours when the output is not a terminal."""
    from aspx._show.text import Style, text

    def paint(kind: str) -> str:
        return click.style(kind, fg="red", bold=True) if kind == "critical" else click.style(kind, fg="blue")

    click.echo(text(result, Style(None if everything else 10, paint)))


def _print_json(data: Any) -> None:
    from aspx._show.files import json_text

    click.echo(json_text(data), nl=False)


@click.command()
def demo() -> None:
    """Explain the paper's admissions applicant and its Child case."""
    heading = functools.partial(click.secho, bold=True)
    heading("Admissions: an applicant with work experience and nothing else\n")
    why = aspx.Explainer(aspx.examples.admissions())
    applicant = {"work": "+", "first_time": "-", "exam": "-", "gpa": "-"}
    for method in (why.counterfactual, why.prime_implicants, why.minimum_cardinality, why.contrastive):
        _print(method(applicant))
        click.echo()
    heading("Child: a newborn's disease, from six reports and the age\n")
    case = {"LowerBodyO2": "12+", "LVHreport": "no", "XrayReport": "Asy/Patchy", "RUQO2": "5-12"}
    case |= {"CO2Report": "<7.5", "GruntingReport": "yes", "Age": "0-3_days"}
    _print(aspx.Explainer(aspx.examples.child()).counterfactual(case))


@click.command()
@click.option(
    "--kind", "kinds", type=_Kind(_KINDS), multiple=True, help="Repeatable.  [default: counterfactual]"
)
@instance_options
@click.option("--smallest", is_flag=True, default=None, help="Only the answers of the least size.")
@names_option("--exclude", "Observations that no prime implicant may hold.")
@click.option("--scope", type=click.Choice(["instance", "class"]), help="The scope of minimum cardinality.")
@click.option("--positive", multiple=True, metavar="NAME=VALUE", help='A variable\'s "+" value. Repeatable.')
@click.option("--to", metavar="VALUE", help="The class that a contrastive change must reach.")
@names_option("--frozen", "Observations that a contrastive change must leave alone.")
@click.option("--where", metavar="ASP", help="Constraints over change/2, or a .lp file of them.")
@click.option("--seed", type=int, help="The seed of a walk.")
@answer_options
@click.option("--all", "everything", is_flag=True, help="List every answer, and not the first ten.")
@click.option("--plot", metavar="FILE", help="Draw the counterfactual to a .svg, .png, .pdf or .dot file.")
def explain(
    kinds: tuple[str, ...],
    positive: tuple[str, ...],
    limit: int,
    timeout: float | None,
    as_json: bool,
    everything: bool,
    plot: str | None,
    **options: Any,
) -> None:
    """Explain one instance, given by --row or --set."""
    from aspx._cli.inputs import split_pair
    from aspx._show.graph import check_can_save

    kinds = kinds or ("counterfactual",)
    special = {name: value for name in _OWNERS if (value := options.pop(name)) not in (None, [])}
    for name in special:
        if not set(kinds) & set(_OWNERS[name]):
            raise aspx.AspxError(f"--{name} applies only to --kind {' or '.join(_OWNERS[name])}; add that")
    if options["row"] is None and not options["settings"]:
        raise aspx.AspxError("name the instance to explain, with --row N or --set NAME=VALUE")
    if plot is not None:
        check_can_save(plot)
    inputs = _inputs(options)
    pluses = dict(split_pair("--positive", given, inputs.classifier.domains) for given in positive)
    why, instance = aspx.Explainer(inputs.classifier, inputs.target, positive=pluses), inputs.instance()
    special |= {name: inputs.observations(special[name]) for name in ("exclude", "frozen") if name in special}

    def run(kind: str) -> Any:
        arguments = {name: value for name, value in special.items() if kind in _OWNERS[name]}
        if kind != "walk" and timeout is not None:
            arguments["timeout"] = timeout
        if kind not in ("walk", "counterfactual"):
            arguments["limit"] = limit
        return getattr(why, kind)(instance, **arguments)

    results = {kind: run(kind) for kind in kinds}
    if plot is not None:
        (results.get("counterfactual") or run("counterfactual")).plot(plot)
    if as_json:
        data = {kind: result.to_dict() for kind, result in results.items()}
        _print_json(data if len(data) > 1 else data[kinds[0]])
        return
    for at, result in enumerate(results.values()):
        click.echo("\n" * bool(at), nl=False)
        _print(result, everything=everything)


@click.command()
@instance_options
@click.argument("programs", nargs=-1, required=True, metavar="PROGRAM.lp...")
@click.option("--minimal", metavar="NAME", help="Give the subset-minimal sets of this predicate.")
@answer_options
def query(
    programs: tuple[str, ...],
    minimal: str | None,
    limit: int,
    timeout: float | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Run your own ASP program on an instance or the whole classifier.

    Each PROGRAM is a file, or ASP text that ends with a full stop.
    """
    inputs = _inputs(options)
    why = aspx.Explainer(inputs.classifier, inputs.target)
    parts = [given if given.rstrip().endswith(".") else Path(given) for given in programs]
    answers = why.query(parts, inputs.instance(), minimal=minimal, limit=limit, timeout=timeout)
    if as_json:
        _print_json(answers.to_dict())
    else:
        _print(answers, everything=True)


@click.command()
@instance_options
def facts(**options: Any) -> None:
    """Print the classifier and any instance as facts for stock clingo."""
    inputs = _inputs(options)
    text = aspx.Explainer(inputs.classifier, inputs.target).facts(inputs.instance())
    click.echo(text, nl=False, color=True)  # color=True leaves labels exactly as they are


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

    inputs = _inputs(options)
    found = aspx.extract_rules(
        inputs.network or inputs.classifier, select=select, min_cf=1 if min_cf is None else min_cf
    )
    found = found.filter(variable, min_cf=min_cf or 0, min_support=min_support)
    if as_json or form == "json":
        _print_json(found.to_dict())
    elif form == "text":
        _print(found)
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
@click.option("--jobs", type=int, default=1, show_default=True, help="Worker processes, or -1 for all.")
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
    inputs = _inputs(options)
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
    _print(result)


ALL = [demo, explain, query, facts, encodings, rules, audit]
