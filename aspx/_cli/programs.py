"""The commands for users' own ASP programs."""

import sys
from pathlib import Path
from typing import Any

import click

import aspx
from aspx._cli.options import answer_options, encodings_option, instance_options, load_inputs
from aspx._cli.output import print_facts, print_json, print_result


@click.command()
@instance_options
@click.argument("programs", nargs=-1, required=True, metavar="PROGRAM.lp...")
@click.option("--minimal", metavar="NAME", help="Give the subset-minimal sets of this predicate.")
@click.option("--maximal", metavar="NAME", help="Give its subset-maximal sets.")
@click.option(
    "--consequences", type=click.Choice(["brave", "cautious"]), help="Give what some answers show, or all."
)
@answer_options
@encodings_option
def query(
    programs: tuple[str, ...],
    minimal: str | None,
    maximal: str | None,
    consequences: str | None,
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
    answers = why.query(
        parts,
        inputs.instance(),
        minimal=minimal,
        maximal=maximal,
        consequences=consequences,
        limit=limit,
        timeout=timeout,
    )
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
    print_facts(text)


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
    labels = (label for name, own in inputs.classifier.domains.items() for label in (name, *own))
    if sys.stdout.isatty() and not all(str(label).isprintable() for label in labels):
        raise aspx.AspxError(
            "clingo would send control characters in labels to the terminal; send it to a file"
        )
    raise SystemExit(clingo_on(*locate(why, inputs.instance()), arguments))


@click.command()
def encodings() -> None:
    """Print the folder that holds the encodings."""
    click.echo(aspx.encodings_path())
