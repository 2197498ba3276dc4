"""Reads users' instances and frames as points."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from aspx._arrays import IMPOSSIBLE, UNOBSERVED, Array, Codes
from aspx._errors import AspxError, a_kind, listing, suggestion, warn
from aspx._model.labels import Label, repeated
from aspx._model.schema import Instance, Schema, check_frame, row_name
from aspx._pandas import pandas_in_use, pd

MISSING = ("value", "unobserved")


class Reader(NamedTuple):
    """If `partial`, what is not given is unobserved. `variables` has those of any network."""

    schema: Schema
    partial: bool
    variables: Collection[Label]

    def point(self, instance: Instance, omits: bool = False) -> Codes:
        """If it `omits`, observations may be left out even so."""
        if not (isinstance(instance, Mapping) or (pandas_in_use() and isinstance(instance, pd.Series))):
            raise AspxError(
                f"an instance is a mapping or a Series, not {a_kind(instance)}; "
                "take one row of a frame with frame.iloc[i]"
            )
        schema, given = self.schema, self._checked(list(instance.keys()), "value", omits or self.partial)
        return tuple(
            schema.code(o, instance[name], self.partial) if name in given else UNOBSERVED
            for o, name in enumerate(schema.names[: schema.width])
        )

    def points(self, frame: pd.DataFrame, lenient: bool = False) -> tuple[Array, dict[int, str]]:
        """A point for each row, and a message for the position of each row that has none.

        If `lenient`, a value that is not known is unobserved.
        """
        check_frame(frame)
        schema, given = self.schema, self._checked(list(frame.columns), "column", self.partial)
        points = np.full((len(frame), schema.width), UNOBSERVED)
        for o, domain in enumerate(schema.domains[: schema.width]):
            if domain.name in given:
                points[:, o] = domain.codes(frame[domain.name], self.partial)
        if lenient:
            points[points == IMPOSSIBLE] = UNOBSERVED
        faults: dict[int, str] = {}
        for row in np.flatnonzero((points == IMPOSSIBLE).any(axis=1)).tolist():
            domain = schema.domains[(points[row] == IMPOSSIBLE).argmax()]
            try:
                domain.code(frame[domain.name].iloc[row])
            except AspxError as error:
                faults[row] = f"{row_name(frame, row)}, column {domain.name!r}: {error}"
        return np.where(points == IMPOSSIBLE, 0, points), faults

    def _checked(self, given: list[Label], kind: str, omits: bool) -> set[Label]:
        schema, known = self.schema, set(given)
        absent = [name for name in schema.names[: schema.width] if name not in known]
        strays = [name for name in given if name not in schema.index and name not in self.variables]
        if absent and not omits:
            hint = suggestion(absent[0], strays, cutoff=0.75).replace("did you mean", "is it")
            raise AspxError(f"no {kind} for {listing(absent)}; give one for every observation{hint}")
        for name in strays if absent else ():
            alike = [own for own in absent if abs(len(str(own)) - len(str(name))) <= 1]
            if near := suggestion(name, absent, 0.8) or suggestion(
                name, alike, 0.75 if len(str(name)) > 3 else 0.66
            ):
                raise AspxError(f"{name!r} is no observation{near}; correct the name, or leave it out")
        if strays and len(absent) == schema.width:
            warn(f"none of {listing(strays, 5)} is an observation, so nothing is observed")
        if twice := [name for name in repeated(given) if schema.index.get(name, schema.width) < schema.width]:
            raise AspxError(f"more than one {kind} is named {listing(twice)}; keep one of each")
        return known
