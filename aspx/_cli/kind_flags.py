"""The flags of `explain` that stand for the kinds' options. They are made from the Explainer's signatures.

An option's name gives its flag, and its annotation says how the flag is given and read. A flag that is not
given is not passed on, so the defaults are the kinds' own.
"""

from __future__ import annotations

import inspect
from collections.abc import Collection, Mapping
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import click

from aspx._cli import options
from aspx._errors import AspxError
from aspx._explainer.explainer import KIND_METHODS
from aspx._wording import as_flag

if TYPE_CHECKING:
    from aspx._cli.inputs import Inputs

# The annotations of options that name observations, map them to something, or hold rows.
_OBSERVATIONS = "Iterable[Label]"
_BY_OBSERVATION = "Mapping[Label, Any]"
_ROWS = "pd.DataFrame"
# What click needs to know of each annotation. Any other is given as text.
_FORMS: dict[str, dict[str, Any]] = {
    "bool": {"is_flag": True, "default": None},
    "int": {"type": int},
    "float": {"type": float},
    _OBSERVATIONS: options.LIST_OF_NAMES,
    _BY_OBSERVATION: {"multiple": True},
}
# The options that get no flag here: two that every search has, and two that only Python offers.
_LEFT_OUT = ("limit", "timeout", "guided", "max_steps")
# The flags that are off when given by another name.
_OPPOSITES = {"layered": "--flat"}
# What a signature cannot say of a flag: its help, and any choices.
_WORDING: dict[str, dict[str, Any]] = {
    "layered": {"help": "The graph, or the flat explanation.  [default: the graph if it can be had]"},
    "within": options.WITHIN_WORDING,
    "smallest": {"help": "Only the answers of the least size."},
    "exclude": {"help": "Observations that no prime implicant may hold."},
    "widen": {"help": "Grow each prime implicant's values."},
    "scope": {"type": click.Choice(["instance", "class"]), "help": "The scope of minimum cardinality."},
    "to": {"metavar": "VALUE", "help": "The class that a change must reach."},
    "frozen": {"help": "Observations that a change must leave alone."},
    "where": {"metavar": "ASP", "help": "Constraints over change/2, or a .lp file of them."},
    "seed": {"help": "The seed of a walk."},
    "reading": {"type": click.Choice(["monotonic", "stochastic"]), "help": "The reading of pros and cons."},
    "pending": options.PENDING_WORDING,
    "costs": {"metavar": "NAME=[OLD->NEW:]COST", "help": "The cost of a change; inf forbids it. Repeatable."},
    "directions": {
        "metavar": "NAME=up|down|V,V,..",
        "help": "The way that an observation may move. Repeatable.",
    },
    "between": {"metavar": "NAME=LOW,HIGH", "help": "The range of a new number. Repeatable."},
    "max_changes": {"metavar": "N", "help": "The most observations that may change."},
    "precision": {"help": "The share that a probable reason needs.  [default: 0.95]"},
    "among": options.AMONG_WORDING,
}


class _Kind(click.Choice[str]):
    """The name of a kind, with hyphens or underscores."""

    def normalize_choice(self, choice: object, ctx: click.Context | None) -> str:
        return str(choice).replace("-", "_")


def options_of(kind: str) -> dict[str, str]:
    """Give the options of a kind that have a flag, each with its annotation but for any `| None`."""
    parameters = inspect.signature(KIND_METHODS[kind]).parameters.values()
    return {
        parameter.name: parameter.annotation.removesuffix(" | None")
        for parameter in parameters
        if parameter.kind is parameter.KEYWORD_ONLY and parameter.name not in _LEFT_OUT
    }


def _every_option() -> dict[str, str]:
    found: dict[str, str] = {}
    for kind in KIND_METHODS:
        found |= options_of(kind)
    return found


def kind_option() -> options.Decorator:
    """Make the flag that chooses among the kinds."""
    choices = _Kind(tuple(KIND_METHODS))
    return click.option(
        "--kind", "kinds", type=choices, multiple=True, help="Repeatable.  [default: counterfactual]"
    )


def option_flags() -> options.Decorator:
    """Make a flag for each option of the kinds."""
    flags = []
    for name, annotation in _every_option().items():
        flag = as_flag(name)
        if name in _OPPOSITES:
            flag += f"/{_OPPOSITES[name]}"
        settings = _FORMS.get(annotation, {}) | _WORDING.get(name, {})
        flags.append(click.option(flag, **settings))
    return options.together(*flags)


def split_off(flags: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split a command's flags into the kinds' options that were given, and the flags that are no kind's."""
    known = _every_option()
    given = {name: value for name, value in flags.items() if name in known and value not in (None, [], ())}
    others = {name: value for name, value in flags.items() if name not in known}
    return given, others


def check_applicable(given: Mapping[str, Any], kinds: Collection[str]) -> None:
    """Refuse an option that none of these kinds has."""
    for name, value in given.items():
        owners = [kind for kind in KIND_METHODS if name in options_of(kind)]
        if set(kinds).isdisjoint(owners):
            if name == "exclude":
                _refuse_files(value, observations=())
            raise AspxError(f"{as_flag(name)} applies only to --kind {' or '.join(owners)}; add that")


def read_options(given: Mapping[str, Any], inputs: Inputs) -> dict[str, Any]:
    """Turn the text of the given options into the rows, observations and mappings that the methods take."""
    if "exclude" in given:
        _refuse_files(given["exclude"], inputs.classifier.observations)
    annotations = _every_option()
    values = dict(given)
    for name, text in given.items():
        if annotations[name] == _ROWS:
            values[name] = inputs.rows(text)
        elif annotations[name] == _OBSERVATIONS:
            values[name] = inputs.observations(text)
        elif annotations[name] == _BY_OBSERVATION:
            values[name] = inputs.by_observation(name, text)
    return values


def _refuse_files(names: Collection[str], observations: Collection[Any]) -> None:
    """Point to --exclusions if --exclude was given a file of combinations."""
    for name in names:
        if ".json" in PurePath(name.lower()).suffixes and name not in observations:
            raise AspxError(f"--exclude takes observations, and not the file {name!r}; use --exclusions")
