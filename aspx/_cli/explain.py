"""The `explain` command, whose kinds and their flags come from the list of kinds."""

from typing import TYPE_CHECKING, Any, cast

import click

import aspx
from aspx._cli import options
from aspx._cli.output import print_json, print_result
from aspx._kinds import KINDS, Flag

if TYPE_CHECKING:
    from aspx._cli.inputs import Inputs


class _Kind(click.Choice[str]):
    def normalize_choice(self, choice: object, ctx: click.Context | None) -> str:
        return str(choice).replace("-", "_")


def _flags() -> dict[str, Flag]:
    return {flag.name: flag for kind in KINDS.values() for flag in kind.flags}


def _option(flag: Flag) -> options.Decorator:
    name, form = options.spelt(flag.name), flag.form
    if form == "observations":
        return options.names_option(name, flag.help)
    if form == "pairs":
        return click.option(name, multiple=True, metavar=flag.metavar, help=f"{flag.help} Repeatable.")
    if form in ("switch", "choice"):
        return click.option(
            f"{name}/--{flag.metavar}" if flag.metavar else name, is_flag=True, default=None, help=flag.help
        )
    values = click.Choice(form) if isinstance(form, tuple) else int if form == "number" else str
    return click.option(name, type=values, metavar=flag.metavar, help=flag.help)


def explain_command() -> click.Command:
    decorate = options.together(
        click.command("explain"),
        click.option(
            "--kind", "kinds", type=_Kind(KINDS), multiple=True, help="Repeatable.  [default: counterfactual]"
        ),
        options.instance_options,
        click.option("--every-row", is_flag=True, help="Explain each of the cases, and not one instance."),
        options.jobs_option,
        *map(_option, _flags().values()),
        click.option(
            "--positive", multiple=True, metavar="NAME=VALUE", help='A variable\'s "+" value. Repeatable.'
        ),
        options.answer_options,
        options.encodings_option,
        click.option("--all", "everything", is_flag=True, help="List every answer, and not the first ten."),
        click.option(
            "--plot", metavar="FILE", help="Draw the counterfactual to a .svg, .png, .pdf or .dot file."
        ),
    )

    def explain(**given: Any) -> None:
        """Explain one instance, given by --row or --set, or else --every-row."""
        _explain(**given)

    return cast(click.Command, decorate(explain))


def _explain(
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
    **given: Any,
) -> None:
    from aspx._cli.inputs import split_pair
    from aspx._explain.explainer import ask, ask_rows
    from aspx._show.graph import check_can_save

    kinds = kinds or ("counterfactual",)
    asked = dict.fromkeys([*kinds, *["counterfactual"] * (plot is not None)])
    special = {name: value for name in _flags() if (value := given.pop(name)) not in (None, [], ())}
    for name in special:
        owners = [kind for kind, own in KINDS.items() if name in [flag.name for flag in own.flags]]
        if asked.keys().isdisjoint(owners):
            raise aspx.AspxError(
                f"{options.spelt(name)} applies only to --kind {' or '.join(owners)}; add that"
            )
    one = given["row"] is not None or bool(given["settings"])
    if every_row and (one or plot is not None):
        raise aspx.AspxError("--every-row takes no --row, --set or --plot; leave them out, or it")
    if not every_row and not one and not given["missing"]:
        raise aspx.AspxError(
            "name the instance to explain, with --row N or --set NAME=VALUE, or give --every-row"
        )
    if plot is not None:
        check_can_save(plot)
    inputs = options.load_inputs(given)
    pluses = dict(split_pair("--positive", pair, inputs.classifier.domains) for pair in positive)
    why = aspx.Explainer(inputs.classifier, inputs.target, positive=pluses, encodings=encodings)
    shared = {"limit": limit} | ({} if timeout is None else {"timeout": timeout})
    requests = {kind: _request(kind, special, shared, inputs) for kind in asked}
    if every_row:
        _print_rows(ask_rows(why, inputs.cases, requests, jobs, report=True), as_json, everything)
        return
    instance = inputs.instance() or {}
    results = {kind: ask(why, kind, instance, **own) for kind, own in requests.items()}
    if plot is not None:
        results["counterfactual"].plot(plot)
    _print_kinds({kind: results[kind] for kind in kinds}, as_json, everything)


def _request(kind: str, special: dict[str, Any], shared: dict[str, Any], inputs: "Inputs") -> dict[str, Any]:
    question = KINDS[kind].load()
    request = {name: value for name, value in shared.items() if name in question.options()}
    for flag in (flag for flag in KINDS[kind].flags if flag.name in special):
        value = special[flag.name]
        if flag.form == "pairs":
            pairs, value = [inputs.pair(options.spelt(flag.name), pair) for pair in value], {}
            for name, text in pairs:
                value[name] = question.from_text(flag.name, value.get(name), text)
        request[flag.name] = inputs.observations(value) if flag.form == "observations" else value
    return request


def _print_kinds(results: dict[str, Any], as_json: bool, everything: bool) -> None:
    from aspx._results.base import as_data

    if as_json:
        print_json(as_data(results if len(results) > 1 else next(iter(results.values()))))
        return
    for at, result in enumerate(results.values()):
        click.echo("\n" * bool(at), nl=False)
        print_result(result, everything=everything)


def _print_rows(frame: Any, as_json: bool, everything: bool) -> None:
    """A row that cannot be explained has its message in its place, and makes the command fail at the end."""
    from aspx._results.base import as_data

    records = [{"row": row} | record for row, record in enumerate(frame.to_dict("records"))]
    if as_json:
        print_json(as_data(records))
    for record in () if as_json else records:
        click.secho("\n" * bool(record["row"]) + f"Row {record['row']}", bold=True)
        results = {kind: record[kind] for kind in KINDS if record.get(kind) is not None}
        _print_kinds(results, as_json=False, everything=everything)
        if record["error"]:
            click.echo(record["error"])
    if errors := [record["error"] for record in records if record["error"]]:
        raise aspx.AspxError(
            f"{len(errors):,} of {len(records):,} rows were not explained; the first is {errors[0]}"
        )
