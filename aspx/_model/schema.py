"""A classifier's variables, and the translation between users' labels and codes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np

from aspx._arrays import UNOBSERVED, Array
from aspx._cached import Cached
from aspx._errors import AspxError, a_kind, check_choice, listing
from aspx._model.domain import Domain
from aspx._model.labels import Label, plain, repeated, several
from aspx._pandas import pd

Instance: TypeAlias = "Mapping[Any, Any] | pd.Series"


class Schema(Cached):
    """Variables are numbered, observations first.

    A *point* has a code for each observation, and an *evaluation* one for each variable.
    """

    def __init__(self, observations: Sequence[Domain], classifications: Sequence[Domain]) -> None:
        self.domains = (*observations, *classifications)
        self.names = tuple(domain.name for domain in self.domains)
        self.sizes = tuple(len(domain) for domain in self.domains)
        self.width = len(observations)
        self.observations = range(self.width)
        self.classifications = range(self.width, len(self.domains))
        self.index = {name: variable for variable, name in enumerate(self.names)}

    @cached_property
    def values(self) -> Array:
        """Each value of each observation, as a row of observations above a row of codes."""
        pairs = [(o, u) for o in self.observations for u in range(self.sizes[o])]
        return np.array(pairs, int).reshape(-1, 2).T

    @cached_property
    def starts(self) -> Array:
        """Where each observation's values begin among those."""
        return np.flatnonzero(self.values[1] == 0)

    def checked(self) -> Self:
        if not self.observations or not self.classifications:
            raise AspxError("a classifier needs at least one observation and one classification")
        return self

    def find(self, name: Label, kind: str = "variable") -> int:
        """The number of the variable with this name, which must be of this kind."""
        among = {"observation": self.names[: self.width], "classification": self.names[self.width :]}
        options = among.get(kind, self.names)
        if name in self.names and name not in options:
            raise AspxError(f"{name!r} is not among the {kind}s; expected one of {listing(options)}")
        check_choice(kind, name, options)
        return self.index[name]

    def default_target(self, name: Label | None) -> int | None:
        """The classification with this name, or else the only one, if there is only one."""
        if name is not None:
            return self.find(name, "classification")
        return self.width if len(self.classifications) == 1 else None

    def find_observations(self, names: Iterable[Label]) -> list[int]:
        return sorted({self.find(name, "observation") for name in several(names)})

    def code(self, variable: int, value: Any, partial: bool = False) -> int:
        try:
            return self.domains[variable].code(value, partial)
        except AspxError as error:
            raise AspxError(f"variable {self.names[variable]!r}: {error}") from None

    def label(self, variable: int, code: int) -> Label:
        return self.domains[variable].labels[code]

    def labelled(self, codes: Iterable[int]) -> dict[Label, Label]:
        """A point or an evaluation in the user's labels, without what is unobserved."""
        pairs = zip(self.domains, codes, strict=False)
        return {domain.name: domain.labels[code] for domain, code in pairs if code != UNOBSERVED}


def labelled_frame(domains: Sequence[Domain], codes: Array) -> pd.DataFrame:
    return pd.DataFrame({domain.name: domain.column(codes[:, at]) for at, domain in enumerate(domains)})


def row_name(frame: pd.DataFrame, position: int) -> str:
    return f"row {plain(frame.index[position])!r}"


def check_frame(frame: Any) -> None:
    if not isinstance(frame, pd.DataFrame):
        raise AspxError(f"expected a DataFrame, not {a_kind(frame)}; aspx.read_data reads files")


def check_columns(frame: pd.DataFrame) -> None:
    """Check a frame whose every column is to become a variable."""
    check_frame(frame)
    if twice := repeated(frame.columns):
        raise AspxError(f"more than one column is named {listing(twice)}; rename or drop the repeats")
    if frame.empty:
        raise AspxError("the data has no rows; give at least one")
