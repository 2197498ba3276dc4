"""The smaller commands. Each imports what it needs when it runs, so that `--help` is quick."""

import functools
import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import aspx
from aspx._cli.explain import explain
from aspx._cli.kind_flags import kind_flag
from aspx._cli.options import (
    answer_options,
    classifier_options,
    encodings_option,
    every_row_options,
    exclusions_option,
    instance_options,
    jobs_option,
    model_options,
    names_option,
)
from aspx._cli.output import (
    print_answer,
    print_facts,
    print_json,
    print_result,
    print_rows,
    refuse_to_overwrite,
)
from aspx._cli.verifying import compare, verify

if TYPE_CHECKING:
    from aspx._cli.inputs import Inputs


def _inputs(options: dict[str, Any]) -> "Inputs":
    from aspx._cli.inputs import Inputs

    return Inputs(**options)


@click.command()
@instance_options
@exclusions_option
@click.argument("programs", nargs=-1, required=True, metavar="PROGRAM.lp...")
@click.option("--minimal", metavar="NAME", help="Give the subset-minimal sets of this predicate.")
@click.option("--maximal", metavar="NAME", help="Give its subset-maximal sets.")
@click.option(
    "--consequences", type=click.Choice(["brave", "cautious"]), help="Give what some answers show, or all."
)
@click.option(
    "--constants", "-c", multiple=True, metavar="NAME=VALUE", help="A constant, as clingo's -c. Repeatable."
)
@kind_flag("within")
@kind_flag("pending")
@kind_flag("among")
@every_row_options
@answer_options
@encodings_option
def query(
    programs: tuple[str, ...],
    minimal: str | None,
    maximal: str | None,
    consequences: str | None,
    constants: tuple[str, ...],
    within: int | None,
    pending: list[str],
    among: str | None,
    every_row: bool,
    jobs: int,
    limit: int,
    timeout: float | None,
    as_json: bool,
    encodings: str | None,
    **options: Any,
) -> None:
    """Run your own ASP program on an instance, on --every-row, or on the whole classifier.

    Each PROGRAM is a file, or ASP text that ends with a full stop.
    """
    from aspx._cli.inputs import split_pair

    if every_row and (options["row"] is not None or options["settings"]):
        raise aspx.AspxError("--every-row takes no --row or --set; leave them out, or it")
    parts = [given if given.rstrip().endswith(".") else Path(given) for given in programs]
    definition = aspx.Definition(parts, minimal=minimal, maximal=maximal, consequences=consequences)
    constant_values = dict(split_pair("--constants", pair, ()) for pair in constants)
    inputs = _inputs(options)
    why = aspx.Explainer(inputs.classifier, inputs.target, encodings=encodings)
    given: dict[str, Any] = {
        "constants": constant_values,
        "within": within,
        "pending": inputs.observations(pending) or None,
        "among": among and inputs.rows(among),
    }
    if every_row:
        asked = {aspx.Definition(definition, name="query"): given}
        print_answer(
            lambda: why.explain_all(
                inputs.cases, asked, limit=limit, timeout=timeout, n_jobs=jobs, errors="report"
            ),
            lambda rows: print_rows(rows, as_json, everything=True),
        )
    else:
        print_answer(
            lambda: why.query(definition, inputs.instance(), limit=limit, timeout=timeout, **given),
            print_json if as_json else functools.partial(print_result, everything=True),
        )


@click.command()
@instance_options
@exclusions_option
@kind_flag("within")
@click.option("--points", is_flag=True, help="Write the facts that points.lp and likelier.lp read.")
def facts(within: int | None, points: bool, **options: Any) -> None:
    """Print the classifier and any instance as facts for stock clingo."""
    inputs = _inputs(options)
    why = aspx.Explainer(inputs.classifier, inputs.target)
    text = why.facts(inputs.instance(), within=within, points=points)
    print_facts(text)


@click.command()
@instance_options
@exclusions_option
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="-- [FILE.lp | CLINGO'S FLAG]...")
@kind_flag("within")
def clingo(arguments: tuple[str, ...], within: int | None, **options: Any) -> None:
    """Run clingo itself, with the classifier and any instance loaded.

    All that follows `--` is clingo's. This serves every classifier, also one that plain facts cannot hold.
    """
    from aspx._explainer.asking import locate
    from aspx._explainer.export import clingo_on

    inputs = _inputs(options)
    why = aspx.Explainer(inputs.classifier, inputs.target)
    labels = (label for name, values in inputs.classifier.domains.items() for label in (name, *values))
    if sys.stdout.isatty() and not all(str(label).isprintable() for label in labels):
        raise aspx.AspxError(
            "clingo would send control characters in labels to the terminal; send it to a file"
        )
    explanandum, case = locate(why, inputs.instance())
    raise SystemExit(clingo_on(explanandum, case, arguments, within))


@click.command()
def encodings() -> None:
    """Print the folder that holds the encodings."""
    click.echo(aspx.encodings_path())


@click.command()
@classifier_options
@exclusions_option
@names_option("--protected", "Observations that should not change a decision, such as sex.")
@click.option("--id", "id_column", metavar="COLUMN", help="A column that names the rows, and is no feature.")
@click.option(
    "--out", multiple=True, metavar="FILE", help="A .html report, or .csv or .json rows. Repeatable."
)
@click.option(
    "--sample", type=int, metavar="N", help="Count prime implicants on this many rows. Fewer are quicker."
)
@click.option(
    "--limit", type=int, default=10_000, show_default=True, help="The most explanations to count for a row."
)
@click.option("--timeout", type=float, metavar="SECONDS", help="The longest for the whole audit.")
@jobs_option
@encodings_option
def audit(
    protected: list[str],
    id_column: str | None,
    out: tuple[str, ...],
    sample: int | None,
    limit: int,
    timeout: float | None,
    jobs: int,
    encodings: str | None,
    **options: Any,
) -> None:
    """Explain every row of a data set, and find whose decision changes with a protected observation."""
    from aspx._audit import report
    from aspx._cli.inputs import AuditInputs
    from aspx._files import writing as files

    formats = {path: files.file_format(path, report.FORMATS) for path in out}
    refuse_to_overwrite(out, sources=[options["model"], options["data"]])
    inputs = AuditInputs(id_column, **options)
    protected_observations = inputs.observations(protected)
    result = aspx.audit(
        inputs.classifier,
        inputs.named_cases(),
        target=inputs.target,
        protected=protected_observations,
        sample=sample,
        limit=limit,
        n_jobs=jobs,
        description=inputs.description,
        settings=inputs.settings(),
        timeout=timeout,
        encodings=encodings,
    )
    files.write_all([(path, report.render(result, kind)) for path, kind in formats.items()])
    print_result(result)


@click.command()
def demo() -> None:
    """Explain two small examples: a university applicant, and a sick newborn."""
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
@model_options
@click.option(
    "--select",
    type=click.Choice(["odds", "best"]),
    default="odds",
    show_default=True,
    help="Keep each rule that reaches --min-cf, or the most probable value of each row.",
)
@click.option("--min-cf", type=float, help="The least certainty factor.  [default: 1 for odds]")
@click.option("--min-support", type=int, default=0, help="The fewest rows that a rule may rest on.")
@names_option("--variable", "Only the rules about these variables.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "csv", "json", "asp"]),
    default="text",
    show_default=True,
    help="How to print the rules.",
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
    from aspx._files.writing import csv_text
    from aspx._rules.tables import rule_rows

    inputs = _inputs(options)
    found = aspx.extract_rules(
        inputs.network or inputs.classifier, select=select, min_cf=1 if min_cf is None else min_cf
    )
    found = found.filter(variable, min_cf=min_cf or 0, min_support=min_support)
    if as_json or form == "json":
        print_json(found)
    elif form == "text":
        print_result(found)
    elif form == "asp":
        print_facts(found.facts())
    else:
        click.echo(csv_text(rule_rows(found)).encode(), nl=False)


@click.command()
@classifier_options
@exclusions_option
@click.option("--out", required=True, metavar="FILE.json", help="Where to save it.")
def fit(out: str, **options: Any) -> None:
    """Save a classifier, which every command then takes as its MODEL."""
    from aspx._files.writing import file_format

    file_format(out, ["json"])
    classifier = _inputs(options).classifier
    classifier.save(out)
    print_result(classifier)


@click.command()
@instance_options
@exclusions_option
@click.option("--variable", metavar="NAME", help="Whose probabilities to give.  [default: the target's]")
@click.option(
    "--unknown",
    type=click.Choice(["raise", "unobserved"]),
    default="raise",
    help="Whether a value that is not known is an error, or is summed out.  [default: raise]",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, and not CSV.")
def predict(variable: str | None, unknown: str, as_json: bool, **options: Any) -> None:
    """Print the decision and any probabilities for each of the cases, or for one instance."""
    import pandas as pd

    from aspx._classifiers.classifier import model_of

    inputs = _inputs(options)
    clf = inputs.classifier
    instance = inputs.instance()
    if instance is None:
        cases = inputs.cases
    else:
        cases = pd.DataFrame([instance], index=[options["row"] or 0])
    target = aspx.Explainer(clf, inputs.target).target
    decisions = clf.predict(cases, unknown=unknown)[target]
    if variable is not None or model_of(clf).has_probabilities:
        probabilities = clf.predict_proba(cases, target if variable is None else variable, unknown=unknown)
    else:
        probabilities = pd.DataFrame(index=cases.index)
    rows = zip(cases.index.tolist(), list(decisions), probabilities.to_numpy().tolist(), strict=True)
    _print_predictions(rows, probabilities.columns.tolist(), as_json)


def _print_predictions(
    rows: Iterable[tuple[Any, Any, list[float]]], labels: list[Any], as_json: bool
) -> None:
    """Print each row's name, its decision, and its probability of each of the labels."""
    from aspx._files.writing import csv_text
    from aspx._wording import shown

    if as_json:
        records = []
        for row, decision, probabilities in rows:
            by_label = dict(zip(labels, probabilities, strict=True))
            records.append({"row": row, "prediction": decision, "probabilities": by_label})
        print_json(records)
    else:
        table = [["row", "prediction", *(f"P({shown(label)})" for label in labels)]]
        for row, decision, probabilities in rows:
            table.append([row, shown(decision), *(f"{p:.6g}" for p in probabilities)])
        click.echo(csv_text(table).encode(), nl=False)


@click.command()
@classifier_options
@click.option(
    "--ratio",
    type=float,
    default=0.01,
    show_default=True,
    help="The most that a pair may occur, as a share of what chance would give.",
)
@click.option("--out", metavar="FILE.json", help="Where to write them, for review and then --exclusions.")
def rare_pairs(ratio: float, out: str | None, **options: Any) -> None:
    """Propose pairs of values that cannot occur, from the cases."""
    from aspx._explanations.results import as_data
    from aspx._files.writing import file_format, write
    from aspx._wording import counted, settings

    if out is not None:
        file_format(out, ["json"])
    inputs = _inputs(options)
    pairs = aspx.rare_pairs(inputs.classifier, inputs.cases, ratio=ratio)
    if out is not None:
        lines = (f"\n  {json.dumps(pair, ensure_ascii=False)}" for pair in as_data(pairs))
        write(out, "[" + ",".join(lines) + "\n]\n")
    click.echo("\n  ".join([counted(len(pairs), "rare pair"), *map(settings, pairs)]))


ALL = [
    demo,
    fit,
    predict,
    explain,
    query,
    facts,
    clingo,
    encodings,
    rules,
    audit,
    rare_pairs,
    verify,
    compare,
]
