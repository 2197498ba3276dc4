"""A classifier's variables and influences, and the translation between users' labels and codes."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from aspx._arrays import IMPOSSIBLE, UNOBSERVED, Array, Codes
from aspx._errors import AspxError, a_type, check_choice, listing, suggestion, warn
from aspx._lazy import Cached, pandas_in_use, pd
from aspx._variables.domain import Domain
from aspx._variables.labels import Label, plain, repeated, several

Instance: TypeAlias = "Mapping[Any, Any] | pd.Series"
Pairs: TypeAlias = Iterable[tuple[Label, Label]]
Edges: TypeAlias = tuple[tuple[int, int], ...]

# What a missing cell may be taken for.
MISSING = ("value", "unobserved")


class Schema(Cached):
    """A classifier's variables, numbered with the observations first. The `width` is how many those are.

    A *point* has a code for each observation, and an *evaluation* one for each variable. Throughout the
    package, `o` is the number of an observation, `c` of a classification, and `x` of either.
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
        sizes = np.array(self.sizes[: self.width], int)
        observations = np.repeat(np.arange(self.width), sizes)
        starts = sizes.cumsum() - sizes
        codes = np.arange(len(observations)) - starts[observations]
        return np.array([observations, codes])

    @cached_property
    def starts(self) -> Array:
        """The column of `values` at which each observation begins."""
        return np.flatnonzero(self.values[1] == 0)

    def checked(self) -> Self:
        """Return the schema, or raise if it has no observation or no classification."""
        if not self.observations or not self.classifications:
            raise AspxError("a classifier needs at least one observation and one classification")
        return self

    def find(self, name: Label, kind: str = "variable") -> int:
        """Find the number of the variable with this name, which must be of this kind."""
        among = {"observation": self.names[: self.width], "classification": self.names[self.width :]}
        options = among.get(kind, self.names)
        if name in self.names and name not in options:
            raise AspxError(f"{name!r} is not among the {kind}s; expected one of {listing(options)}")
        check_choice(kind, name, options)
        return self.index[name]

    def default_target(self, name: Label | None) -> int | None:
        """Find the classification with this name, or else the only one, if there is only one."""
        if name is not None:
            return self.find(name, "classification")
        return self.width if len(self.classifications) == 1 else None

    def find_observations(self, names: Iterable[Label]) -> list[int]:
        """Find the numbers of one or more named observations, in order and without repeats."""
        return sorted({self.find(name, "observation") for name in several(names)})

    def code(self, variable: int, value: Any, partial: bool = False) -> int:
        """Find the code of a user's value, as `Domain.code` does, and name the variable in any error."""
        try:
            return self.domains[variable].code(value, partial)
        except AspxError as error:
            raise AspxError(f"variable {self.names[variable]!r}: {error}") from None

    def label(self, variable: int, code: int) -> Label:
        return self.domains[variable].labels[code]

    def labelled(self, codes: Iterable[int]) -> dict[Label, Label]:
        """Put a point or an evaluation into the user's labels, without what is unobserved."""
        pairs = zip(self.domains, codes, strict=False)
        return {domain.name: domain.labels[code] for domain, code in pairs if code != UNOBSERVED}


def labelled_frame(domains: Sequence[Domain], codes: Array) -> pd.DataFrame:
    """Turn a matrix of codes, with a column for each domain, into a frame of labels."""
    return pd.DataFrame({domain.name: domain.column(codes[:, at]) for at, domain in enumerate(domains)})


def row_name(frame: pd.DataFrame, position: int) -> str:
    """Name a row for a message, by its label in the frame's index."""
    return f"row {plain(frame.index[position])!r}"


def check_frame(frame: Any) -> None:
    if not isinstance(frame, pd.DataFrame):
        raise AspxError(f"expected a DataFrame, not {a_type(frame)}; aspx.read_data reads files")


def check_columns(frame: pd.DataFrame) -> None:
    """Check a frame whose every column is to become a variable."""
    check_frame(frame)
    twice = repeated(frame.columns)
    if twice:
        raise AspxError(f"more than one column is named {listing(twice)}; rename or drop the repeats")
    if frame.empty:
        raise AspxError("the data has no rows; give at least one")


def checked_pairs(given: Any, what: str, shape: str) -> list[tuple[Label, Label]]:
    """Read a user's list of pairs. An error calls the list `what`, and a pair's parts `shape`."""
    pairs = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for pair in pairs:
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise AspxError(f"{what} must be a list of {shape} pairs, but holds {pair!r}")
    return [(first, second) for first, second in pairs]


def number_influences(schema: Schema, influences: Pairs | None) -> Edges:
    """Turn named influences into pairs of numbers.

    With None, every observation influences every classification.
    """
    if influences is None:
        return tuple((o, c) for o in schema.observations for c in schema.classifications)
    edges = set()
    for source, target in checked_pairs(influences, "influences", "(influencer, classification)"):
        influencer = schema.find(source)
        classification = schema.find(target, "classification")
        if influencer == classification:
            raise AspxError(f"{source!r} cannot influence itself; remove that influence")
        edges.add((influencer, classification))
    return tuple(sorted(edges))


class InstanceReader(NamedTuple):
    """A reader that turns instances and frames into points.

    If `partial`, what is not given is unobserved. `variables` has those of any network. The `remedy` ends
    the message about a value that is not known.
    """

    schema: Schema
    partial: bool
    variables: Collection[Label]
    remedy: str = ""

    def point(self, instance: Instance, omits: bool = False) -> Codes:
        """Turn an instance into a point. If it `omits`, it may leave observations out, `partial` or not."""
        if not (isinstance(instance, Mapping) or (pandas_in_use() and isinstance(instance, pd.Series))):
            raise AspxError(
                f"an instance is a mapping, a Series or a row of an array, not {a_type(instance)}; "
                "take one row of a frame with frame.iloc[i]"
            )
        schema = self.schema
        given = self._checked_names(list(instance.keys()), "value", omits or self.partial)
        try:
            return tuple(
                schema.code(o, instance[name], self.partial) if name in given else UNOBSERVED
                for o, name in enumerate(schema.names[: schema.width])
            )
        except AspxError as error:
            raise AspxError(f"{error}{self.remedy}") from None

    def points(self, frame: pd.DataFrame, lenient: bool = False) -> tuple[Array, dict[int, str]]:
        """Turn each row into a point, and give a message for the position of each row that has none.

        If `lenient`, a value that is not known is unobserved.
        """
        check_frame(frame)
        schema = self.schema
        given = self._checked_names(list(frame.columns), "column", self.partial)
        points = np.full((len(frame), schema.width), UNOBSERVED)
        for o, domain in enumerate(schema.domains[: schema.width]):
            if domain.name in given:
                points[:, o] = domain.codes(frame[domain.name], self.partial)
        if lenient:
            points[points == IMPOSSIBLE] = UNOBSERVED
        faults = self._faults(frame, points)
        return np.where(points == IMPOSSIBLE, 0, points), faults

    def checked_points(self, frame: pd.DataFrame) -> Array:
        """Turn each row into a point, or raise the message of the first row that has none."""
        points, faults = self.points(frame)
        if faults:
            raise AspxError(faults[min(faults)])
        return points

    def _faults(self, frame: pd.DataFrame, points: Array) -> dict[int, str]:
        """Word the error for the first cell that has no code, in each row that has one."""
        faults: dict[int, str] = {}
        for row in np.flatnonzero((points == IMPOSSIBLE).any(axis=1)).tolist():
            domain = self.schema.domains[(points[row] == IMPOSSIBLE).argmax()]
            try:
                domain.code(frame[domain.name].iloc[row])
            except AspxError as error:
                faults[row] = f"{row_name(frame, row)}, column {domain.name!r}: {error}{self.remedy}"
        return faults

    def _checked_names(self, given: list[Label], kind: str, omits: bool) -> set[Label]:
        """Check that no observation is absent, misspelt or repeated, and return the names as a set."""
        schema = self.schema
        names = set(given)
        absent = [name for name in schema.names[: schema.width] if name not in names]
        strays = [name for name in given if name not in schema.index and name not in self.variables]
        if absent and not omits:
            hint = suggestion(absent[0], strays, cutoff=0.75).replace("did you mean", "is it")
            raise AspxError(f"no {kind} for {listing(absent)}; give one for every observation{hint}")
        if absent:
            for name in strays:
                _refuse_misspelling(name, absent)
        if strays and len(absent) == schema.width:
            warn(f"none of {listing(strays, 5)} is an observation, so nothing is observed")
        twice = [
            name for name in repeated(given) if name in schema.index and schema.index[name] < schema.width
        ]
        if twice:
            raise AspxError(f"more than one {kind} is named {listing(twice)}; keep one of each")
        return names


def _refuse_misspelling(name: Label, absent: list[Label]) -> None:
    """Raise if an unknown name is much like an absent observation's, which would pass for unobserved."""
    length = len(str(name))
    of_like_length = [other for other in absent if abs(len(str(other)) - length) <= 1]
    cutoff = 0.75 if length > 3 else 0.66
    hint = suggestion(name, absent, 0.8) or suggestion(name, of_like_length, cutoff)
    if hint:
        raise AspxError(f"{name!r} is no observation{hint}; correct the name, or leave it out")
