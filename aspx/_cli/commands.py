"""The subcommands. Each imports its work when it runs, so that help is instant."""

import functools
from typing import Any

import click

import aspx
from aspx._cli.audit import audit
from aspx._cli.explain import explain_command
from aspx._cli.options import classifier_options, instance_options, load_inputs, model_options, names_option
from aspx._cli.output import print_facts, print_json, print_result
from aspx._cli.programs import clingo, encodings, facts, query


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
    elif form == "asp":
        print_facts(found.facts())
    else:
        click.echo(csv_text(rule_rows(found)).encode(), nl=False)


@click.command()
@classifier_options
@click.option("--out", required=True, metavar="FILE.json", help="Where to save it.")
def fit(out: str, **options: Any) -> None:
    """Save a classifier, which every command then takes as its MODEL."""
    from aspx._show.files import file_format

    file_format(out, ["json"])
    classifier = load_inputs(options).classifier
    classifier.save(out)
    print_result(classifier)


@click.command()
@instance_options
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

    from aspx._model.classifier import model_of
    from aspx._results.base import as_data
    from aspx._show.files import csv_text
    from aspx._words import shown

    inputs = load_inputs(options)
    clf, instance = inputs.classifier, inputs.instance()
    cases = inputs.cases if instance is None else pd.DataFrame([instance], [options["row"] or 0])
    target = aspx.Explainer(clf, inputs.target).target
    decisions, chances = clf.predict(cases, unknown=unknown)[target], pd.DataFrame(index=cases.index)
    if variable is not None or model_of(clf).posteriors is not None:
        chances = clf.predict_proba(cases, target if variable is None else variable, unknown=unknown)
    rows = list(zip(cases.index.tolist(), list(decisions), chances.to_numpy().tolist(), strict=True))
    if as_json:
        labels = chances.columns.tolist()
        records = [
            {"row": row, "prediction": v, "probabilities": dict(zip(labels, own, strict=True))}
            for row, v, own in rows
        ]
        print_json(as_data(records))
    else:
        header = ["row", "prediction", *(f"P({shown(label)})" for label in chances)]
        click.echo(
            csv_text(
                [header, *([row, shown(v), *(f"{p:.6g}" for p in own)] for row, v, own in rows)]
            ).encode(),
            nl=False,
        )


ALL = [demo, fit, predict, explain_command(), query, facts, clingo, encodings, rules, audit]
