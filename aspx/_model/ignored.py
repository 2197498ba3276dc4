"""Notices findings that an instance gives and the classifier cannot use."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from aspx._arrays import IMPOSSIBLE, UNOBSERVED, Array
from aspx._errors import listing, warn
from aspx._model.model import Model
from aspx._model.schema import Instance
from aspx._pandas import pd


def warn_of_ignored(
    model: Model, given: Instance | pd.DataFrame, points: Array, targets: Collection[int | None]
) -> None:
    """Of a network's classifications, but the targets, that are given otherwise than they are inferred."""
    schema, names = model.schema, list(given.keys())
    stated = [c for c in schema.classifications if c not in targets and names.count(schema.names[c]) == 1]
    if model.network is None or not stated:
        return
    inferred, differing = model.outcomes(points), []
    for c in stated:
        cells = given[schema.names[c]]
        codes = schema.domains[c].codes(
            cells if isinstance(given, pd.DataFrame) else pd.Series([cells]), True
        )
        own = inferred[:, c - schema.width]
        if np.any((codes != own) & (codes != UNOBSERVED) & (own != IMPOSSIBLE)):
            differing.append(schema.names[c])
    if differing:
        warn(
            f"ignored what is given for {listing(differing)}, which differs from what was inferred: only "
            "observations count as findings; add them to observations= (--observations)"
        )
