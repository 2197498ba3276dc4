"""The flags of `explain` that stand for the kinds' options. They are made from the Explainer's methods.

An option's name gives its flag, and its annotation says how the flag is given and read. A flag that is not
given is not passed on, so the defaults are the kinds' own.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import click

from aspx._cli import options
from aspx._errors import AspxError
from aspx._explainer import explainer as explainer  # its methods declare the kinds
from aspx._explainer.kinds import KINDS, OPTIONS
from aspx._explanations.options import Option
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


class _Kind(click.Choice[str]):
    """The name of a kind, with hyphens or underscores."""

    def normalize_choice(self, choice: object, ctx: click.Context | None) -> str:
        return str(choice).replace("-", "_")


def _flagged() -> dict[str, Option]:
    """Find the options that have a flag, each as the kind that states its flag declares it."""
    found: dict[str, Option] = {}
    for kind in KINDS:
        for name, option in OPTIONS[kind].items():
            if option.flag is not None:
                found.setdefault(name, option)
    return found


def _type_of(option: Option) -> str:
    """Give an option's annotation, but for any `| None`."""
    return option.annotation.removesuffix(" | None")


def kind_option() -> options.Decorator:
    """Make the flag that chooses among the kinds."""
    choices = _Kind(tuple(KINDS))
    return click.option(
        "--kind",
        "kinds",
        type=choices,
        multiple=True,
        help="The kind of explanation. Repeatable.  [default: counterfactual]",
    )


def kind_flag(name: str) -> options.Decorator:
    """Make the flag for one option of the kinds."""
    option = _flagged()[name]
    flag = option.flag
    assert flag is not None
    settings: dict[str, Any] = _FORMS.get(_type_of(option), {}) | {"help": flag.help}
    if isinstance(option.default, float | str):
        settings["help"] += f"  [default: {option.default}]"
    if flag.metavar is not None:
        settings["metavar"] = flag.metavar
    if flag.choices:
        settings["type"] = click.Choice(flag.choices)
    spelling = as_flag(name) if flag.opposite is None else f"{as_flag(name)}/{flag.opposite}"
    return click.option(spelling, **settings)


def option_flags() -> options.Decorator:
    """Make the flags for all the options of the kinds."""
    return options.together(*map(kind_flag, _flagged()))


def split_off(flags: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split a command's flags into the kinds' options that were given, and the flags that are no kind's."""
    known = _flagged()
    given = {name: value for name, value in flags.items() if name in known and value not in (None, [], ())}
    others = {name: value for name, value in flags.items() if name not in known}
    return given, others


def check_applicable(given: Mapping[str, Any], kinds: Collection[str]) -> None:
    """Refuse an option that none of these kinds has."""
    for name, value in given.items():
        owners = [kind for kind in KINDS if name in OPTIONS[kind]]
        if set(kinds).isdisjoint(owners):
            if name == "exclude":
                _refuse_files(value, observations=())
            raise AspxError(f"{as_flag(name)} applies only to --kind {' or '.join(owners)}; add that")


def read_options(given: Mapping[str, Any], inputs: Inputs) -> dict[str, Any]:
    """Turn the text of the given options into the rows, observations and mappings that the methods take."""
    if "exclude" in given:
        _refuse_files(given["exclude"], inputs.classifier.observations)
    annotations = {name: _type_of(option) for name, option in _flagged().items()}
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
