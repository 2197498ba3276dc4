"""What an option of a kind is. Each is declared once, on the Explainer's method for that kind.

`aspx --help` loads this module, so it imports nothing heavy.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

# The most answers that a method gives, unless its `limit` says otherwise.
LIMIT = 10_000
# How long a counterfactual may take, unless its `timeout` says otherwise.
COUNTERFACTUAL_SECONDS = 60.0


class Flag(NamedTuple):
    """What a signature cannot say of an option: its `help` on the command line, and any `choices`.

    `metavar` stands for its value in that help, and an `opposite` flag switches it off.
    """

    help: str
    metavar: str | None = None
    choices: tuple[str, ...] = ()
    opposite: str | None = None


class Option(NamedTuple):
    """One keyword of a method. The `annotation` is text, and with no `flag` only Python offers the option."""

    default: Any
    annotation: str
    flag: Flag | None


# One method's options, by name.
Options: TypeAlias = Mapping[str, Option]
