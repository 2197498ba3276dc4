"""A classifier's variables, and the translation between users' labels and codes."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from aspx._arrays import IMPOSSIBLE, Array, Codes
from aspx._cached import Cached
from aspx._errors import AspxError, a_kind, check_choice, listing, suggestion
from aspx._model.domain import Domain
from aspx._model.labels import Label, plain, repeated, several

Instance: TypeAlias = Mapping[Any, Any] | pd.Series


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

    def code(self, variable: int, value: Any) -> int:
        try:
            return self.domains[variable].code(value)
        except AspxError as error:
            raise AspxError(f"variable {self.names[variable]!r}: {error}") from None

    def label(self, variable: int, code: int) -> Label:
        return self.domains[variable].labels[code]

    def point(self, instance: Instance) -> Codes:
        if not isinstance(instance, Mapping | pd.Series):
            raise AspxError(
                f"an instance is a mapping or a Series, not {a_kind(instance)}; "
                "take one row of a frame with frame.iloc[i]"
            )
        self._check_names(list(instance.keys()), "value")
        return tuple(self.code(o, instance[self.names[o]]) for o in self.observations)

    def points(self, frame: pd.DataFrame) -> tuple[Array, dict[int, str]]:
        """A point for each row, and a message for the position of each row that has none."""
        check_frame(frame)
        self._check_names(list(frame.columns), "column")
        points = np.stack([self.domains[o].codes(frame[self.names[o]]) for o in self.observations], axis=1)
        faults: dict[int, str] = {}
        for row in np.flatnonzero((points == IMPOSSIBLE).any(axis=1)).tolist():
            domain = self.domains[points[row].argmin()]
            try:
                domain.code(frame[domain.name].iloc[row])
            except AspxError as error:
                faults[row] = f"{row_name(frame, row)}, column {domain.name!r}: {error}"
        return points, faults

    def labelled(self, codes: Iterable[int]) -> dict[Label, Label]:
        """A point or an evaluation in the user's labels."""
        return {domain.name: domain.labels[code] for domain, code in zip(self.domains, codes, strict=False)}

    def _check_names(self, given: list[Label], kind: str) -> None:
        known = set(given)
        if absent := [name for name in self.names[: self.width] if name not in known]:
            hint = suggestion(absent[0], [name for name in given if name not in self.index], cutoff=0.75)
            hint = hint.replace("did you mean", "is it")
            raise AspxError(f"no {kind} for {listing(absent)}; give one for every observation{hint}")
        if twice := [name for name in repeated(given) if self.index.get(name, self.width) < self.width]:
            raise AspxError(f"more than one {kind} is named {listing(twice)}; keep one of each")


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
