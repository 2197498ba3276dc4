"""The `explain` command. The flags for the kinds and their options come from `kind_flags`."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import aspx
from aspx._cli import kind_flags, options
from aspx._cli.output import print_answer, print_json, print_results, print_rows
from aspx._explainer.kinds import OPTIONS

if TYPE_CHECKING:
    from aspx._cli.inputs import Inputs
    from aspx._explainer.batch import Requests


@click.command()
@kind_flags.kind_option()
@options.instance_options
@options.exclusions_option
@options.every_row_options
@kind_flags.option_flags()
@click.option(
    "--positive",
    multiple=True,
    metavar="NAME=VALUE",
    help='For minimum cardinality: the "+" value of a variable. Repeatable.',
)
@options.answer_options
@options.encodings_option
@click.option(
    "--all", "everything", is_flag=True, help="Give every answer or influence, and not the first few."
)
@click.option("--plot", metavar="FILE", help="Draw the graph to a .svg, .png, .pdf or .dot file.")
@click.option("--out", metavar="FILE.html", help="Write the account of the case, as one page.")
def explain(
    kinds: tuple[str, ...],
    every_row: bool,
    jobs: int,
    positive: tuple[str, ...],
    limit: int,
    timeout: float | None,
    as_json: bool,
    encodings: str | None,
    everything: bool,
    plot: str | None,
    out: str | None,
    **flags: Any,
) -> None:
    """Explain the decision for one case, or for every row.

    Give the case with --row or --set, or give --every-row. --kind chooses what is asked.
    """
    from aspx._cli.inputs import Inputs
    from aspx._explainer.asking import ask_rows, make_requests

    given, input_flags = kind_flags.split_off(flags)
    if not kinds:
        kinds = ("counterfactual",) if out is None else ("account",)
    output = _Output(kinds, as_json, everything, plot, out, layered=bool(given.get("layered")))

    # The flags are checked first, since reading or fitting the model may take long.
    kind_flags.check_applicable(given, output.needed_kinds)
    _check_choice_of_rows(input_flags, every_row, output)
    output.check_files()

    inputs = Inputs(**input_flags)
    values = kind_flags.read_options(given, inputs)
    if input_flags["row"] is not None:
        values.setdefault("title", _row_title(input_flags))
    why = _explainer(inputs, positive, encodings)
    options_by_kind = {kind: _own_options(kind, values) for kind in output.needed_kinds}
    requests = make_requests(options_by_kind, limit, timeout, batch=every_row)

    if every_row:
        print_answer(
            lambda: ask_rows(why, inputs.cases, requests, jobs, report=True),
            lambda rows: print_rows(rows, as_json, everything),
        )
    else:
        _explain_one(why, inputs.instance() or {}, requests, output, Path(input_flags["model"]).name)


@dataclasses.dataclass(frozen=True)
class _Output:
    """What the command is to print, draw and write."""

    kinds: tuple[str, ...]
    as_json: bool
    everything: bool
    plot: str | None
    page: str | None
    layered: bool

    @property
    def drawn_kind(self) -> str:
        """The kind whose graph --plot draws."""
        if self.layered and "pros_and_cons" in self.kinds and "counterfactual" not in self.kinds:
            return "pros_and_cons"
        return "counterfactual"

    @property
    def needed_kinds(self) -> list[str]:
        """The kinds to print, and those that the files need."""
        needed = list(self.kinds)
        if self.plot is not None:
            needed.append(self.drawn_kind)
        if self.page is not None:
            needed.append("account")
        return needed

    def check_files(self) -> None:
        """Refuse a file that could not be written in the format that its name asks for."""
        if self.plot is not None:
            from aspx._explanations.counterfactual.graph import check_can_save

            check_can_save(self.plot)
        if self.page is not None:
            from aspx._files.writing import file_format

            file_format(self.page, ["html"])

    def write_files(self, results: Mapping[str, Any]) -> None:
        if self.page is not None:
            results["account"].save(self.page)
        if self.plot is not None:
            results[self.drawn_kind].plot(self.plot, everything=self.everything)

    def print(self, results: Mapping[str, Any]) -> None:
        """Print the results of the kinds that were asked for, as far as there are any."""
        shown = {kind: results[kind] for kind in self.kinds if kind in results}
        if not self.as_json:
            print_results(shown.values(), self.everything)
        elif len(set(self.kinds)) > 1:
            print_json(shown)
        else:
            print_json(shown.get(self.kinds[0]))


def _check_choice_of_rows(flags: Mapping[str, Any], every_row: bool, output: _Output) -> None:
    """Require either one instance, or --every-row with no file to write.

    With --missing unobserved, an instance may have no findings, and so need not be named.
    """
    names_instance = flags["row"] is not None or bool(flags["settings"])
    if every_row and (names_instance or output.plot is not None or output.page is not None):
        raise aspx.AspxError("--every-row takes no --row, --set, --plot or --out; leave them out, or it")
    if not every_row and not names_instance and flags["missing"] != "unobserved":
        raise aspx.AspxError(
            "name the instance to explain, with --row N or --set NAME=VALUE, or give --every-row"
        )


def _row_title(flags: Mapping[str, Any]) -> str:
    """Say which row of which file is explained, as the title of its account."""
    title = f"Row {flags['row']} of {Path(flags['data'] or flags['model']).name}"
    return f"{title}, with {', '.join(flags['settings'])}" if flags["settings"] else title


def _explainer(inputs: Inputs, positive: tuple[str, ...], encodings: str | None) -> aspx.Explainer:
    from aspx._cli.inputs import split_pair

    plus_values = dict(split_pair("--positive", pair, inputs.classifier.domains) for pair in positive)
    return aspx.Explainer(inputs.classifier, inputs.target, positive=plus_values, encodings=encodings)


def _own_options(kind: str, values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: values[name] for name in OPTIONS[kind] if name in values}


def _explain_one(
    why: aspx.Explainer, instance: Mapping[Any, Any], requests: Requests, output: _Output, model_name: str
) -> None:
    """Answer each request, write the files and print. After Ctrl-C, print what was found."""
    from aspx._explainer.asking import ask

    results: dict[str, Any] = {}
    try:
        for kind, request in requests.items():
            answer = functools.partial(ask, why, request, instance)
            keep = functools.partial(results.__setitem__, kind)
            print_answer(answer, keep)
        if "account" in results:
            about = {"Model": model_name, **results["account"].about}
            results["account"] = dataclasses.replace(results["account"], about=about)
        output.write_files(results)
    except aspx.Interrupted:
        output.print(results)
        raise
    output.print(results)
