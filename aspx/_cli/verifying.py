"""The commands `verify` and `compare`. Each imports what it needs when it runs, so that `--help` is quick."""

from __future__ import annotations

import functools
import os
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from aspx._cli.options import (
    classifier_options,
    encodings_option,
    exclusions_option,
    jobs_option,
    names_option,
    reading_options,
)
from aspx._cli.output import print_json, print_result, refuse_to_overwrite
from aspx._clock import GUARD
from aspx._errors import AspxError, Interrupted
from aspx._presentable import text
from aspx._wording import Style

if TYPE_CHECKING:
    from aspx._claims.reports import Report
    from aspx._claims.verdicts import Verification
    from aspx._claims.verify import Verifier
    from aspx._classifiers.classifier import Classifier

# The exit statuses of `verify`.
_PASSED, _VIOLATED, _BAD_INPUT, _UNDECIDED = range(4)
_STUCK = "A definition was still grounding at --timeout, which ended the run before this claim was settled."


class _Gate(click.Command):
    """A command whose status 1 means that a claim is violated, so that no failure may end with that."""

    def invoke(self, context: click.Context) -> Any:
        from aspx._cli.main import with_flags

        try:
            return super().invoke(context)
        except AspxError as error:
            click.echo(f"Error: {with_flags(str(error))}", err=True)
            raise SystemExit(_BAD_INPUT) from None
        except MemoryError:
            click.echo("Error: there is not enough memory; verify fewer claims at once", err=True)
            raise SystemExit(_UNDECIDED) from None
        except Exception:  # a fault in aspx itself
            traceback.print_exc()
            raise SystemExit(_UNDECIDED) from None


@click.command(cls=_Gate)
@classifier_options
@exclusions_option
@click.argument("claims_file", required=False, metavar="[CLAIMS.toml]")
@click.option("--toward", metavar="VALUE", help="The decision that a survey is about.")
@click.option(
    "--timeout", type=float, default=60, show_default=True, metavar="SECONDS", help="The longest for a claim."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option(
    "--out", multiple=True, metavar="FILE", help="A report as .html, .json, or .xml for JUnit. Repeatable."
)
@jobs_option
@encodings_option
def verify(
    claims_file: str | None,
    toward: str | None,
    timeout: float,
    as_json: bool,
    out: tuple[str, ...],
    jobs: int,
    encodings: str | None,
    **options: Any,
) -> None:
    """Prove or refute claims about every input, or survey a model.

    The exit status is 0 if every claim is proved, 1 if one is violated, 2 for bad input, and else 3.

    With no file of claims, it says which way each observation moves the decision. Its status is then 0, or
    3 if something is undecided.
    """
    from aspx._claims import reports
    from aspx._claims.claims_file import read_claims
    from aspx._claims.survey import Surveyor
    from aspx._claims.verify import Verifier, make_subject
    from aspx._cli.inputs import AuditInputs
    from aspx._files.writing import file_format

    if claims_file is not None and toward is not None:
        raise AspxError("--toward is for a survey; in a file of claims, each has its own")
    formats = {path: file_format(path, reports.FORMATS) for path in out}
    refuse_to_overwrite(out, [options["model"], options["data"], claims_file, *options["exclusions"]])
    inputs = AuditInputs(None, **options)
    settings = inputs.settings()
    subject = make_subject(inputs.classifier, inputs.target, inputs.any_cases, encodings)

    def load_other(model: str) -> Classifier:
        refuse_to_overwrite(out, [model])
        return inputs.other_classifier(model)

    surveyor = None
    if claims_file is None:
        surveyor = Surveyor(subject, toward)
        claims, places = surveyor.claims()
    else:
        claims, places = read_claims(claims_file, inputs.classifier.observations, load_other)
        settings["Claims"] = Path(claims_file).name

    def conclude(verdicts: Verification) -> int:
        """Print and save the report, and give the exit status."""
        if surveyor is None:
            _deliver(verdicts, formats, as_json)
            return _status(verdicts)
        survey = surveyor.survey(verdicts)
        _deliver(survey, formats, as_json)
        return _PASSED if survey.settled else _UNDECIDED

    verifier = Verifier(subject, claims, timeout, jobs, places, settings)
    raise SystemExit(_run(verifier, conclude))


def _run(verifier: Verifier, conclude: Callable[[Verification], int]) -> int:
    """Settle the claims, and conclude. Ctrl-C, or a grounding with no end, still leaves a report."""
    from aspx._cli.main import ending_the_process

    def give_up() -> None:
        status = _UNDECIDED
        try:
            verdicts = verifier.so_far(_STUCK)
            if verdicts is not None:
                status = conclude(verdicts)
        finally:
            os._exit(status)

    guard = GUARD.set(functools.partial(ending_the_process, give_up))
    try:
        verdicts = verifier.run()
    except Interrupted as stop:
        if stop.partial is not None:
            conclude(stop.partial)
        raise
    finally:
        GUARD.reset(guard)
    return conclude(verdicts)


def _deliver(report: Report, formats: Mapping[str, str], as_json: bool) -> None:
    """Print a report, and write it to each path in its format."""
    from aspx._claims.reports import render
    from aspx._files.writing import write_all

    if as_json:
        print_json(report)
    else:
        print_result(report)
    write_all([(path, render(report, form)) for path, form in formats.items()])


def _status(verdicts: Verification) -> int:
    if verdicts.passed:
        return _PASSED
    return _VIOLATED if any(verdict.status == "violated" for verdict in verdicts) else _UNDECIDED


@click.command()
@click.argument("old")
@click.argument("new")
@click.argument("data", required=False)
@reading_options
@click.option("--target", metavar="NAME", help="For a network file, the variable to decide.")
@names_option("--observations", "A network's observations, or all.  [default: those in DATA, or its leaves]")
@click.option(
    "--limit", type=click.IntRange(1), default=10, show_default=True, help="The most reasons to list."
)
@click.option(
    "--timeout", type=click.FloatRange(0), default=20, show_default=True, help="The seconds to search for."
)
def compare(old: str, new: str, limit: int, timeout: float, **options: Any) -> None:
    """Say what changed between two classifiers.

    It proves that they decide alike, or shows an input on which they differ. With DATA, it also counts the
    rows that move each way, and says which those are. For two networks, it names the tables that differ.
    """
    from aspx._claims import comparison
    from aspx._cli.inputs import Inputs

    first = Inputs(old, **options)
    found = comparison.compare(first.classifier, first.other_classifier(new), first.any_cases, timeout)
    click.echo(text(found, Style(most=limit)))
