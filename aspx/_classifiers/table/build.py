"""Makes a classifier of a table of evaluations."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable

import numpy as np

from aspx._arrays import Array, code_type, firsts, group_ids
from aspx._classifiers.classifier import Classifier
from aspx._classifiers.table.model import table_model
from aspx._errors import AspxError, check_choice, spell_count
from aspx._lazy import pd
from aspx._model.table import Table, check_size
from aspx._variables.domain import Domain
from aspx._variables.labels import Label, several, warn_of_lookalikes
from aspx._variables.schema import Pairs, Schema, check_columns, number_influences, row_name


def from_table(
    frame: pd.DataFrame,
    classifications: Label | Iterable[Label],
    *,
    influences: Pairs | None = None,
    partial: bool = False,
) -> Classifier:
    """Make a classifier from its evaluations, a row each. All other columns are observations.

    Every assignment to the observations needs a row, unless `partial` declares the absent ones impossible.

    >>> import aspx, pandas as pd
    >>> gate = pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "both": [0, 0, 0, 1]})
    >>> aspx.from_table(gate, "both").influences
    (('a', 'both'), ('b', 'both'))
    """
    check_columns(frame)
    check_size(len(frame))
    schema = _schema_of(frame, classifications)
    edges = number_influences(schema, influences)
    rows, positions = _distinct_rows(frame, schema)
    points = rows[:, : schema.width]
    _check_consistent(frame, schema, points, positions)
    if not partial:
        _check_complete(schema, points)
    table = Table(schema, points, rows[:, schema.width :])
    return Classifier(table_model(table, edges))


def _schema_of(frame: pd.DataFrame, classifications: Label | Iterable[Label]) -> Schema:
    """Make a variable of each column, with the values that it holds."""
    outputs = list(dict.fromkeys(several(classifications)))
    for name in outputs:
        check_choice("classification", name, list(frame.columns))
    domains = {name: Domain.of_column(name, frame[name]) for name in frame.columns}
    for name, domain in domains.items():
        warn_of_lookalikes(name, domain.labels)
    observations = [domain for name, domain in domains.items() if name not in outputs]
    return Schema(observations, [domains[name] for name in outputs]).checked()


def _distinct_rows(frame: pd.DataFrame, schema: Schema) -> tuple[Array, Array]:
    """Find the distinct rows as codes, sorted, and the position in the frame at which each first stands."""
    dtype = code_type(schema.sizes)
    columns = [domain.codes(frame[domain.name]).astype(dtype) for domain in schema.domains]
    distinct = firsts(group_ids(columns, len(frame)))
    positions = distinct[np.lexsort([column[distinct] for column in reversed(columns)])]
    rows = np.stack([column[positions] for column in columns], axis=1)
    return rows, positions


def _check_consistent(frame: pd.DataFrame, schema: Schema, points: Array, positions: Array) -> None:
    """Refuse two distinct rows with the same observations. The points are sorted, so those are neighbours."""
    repeats = np.flatnonzero((points[1:] == points[:-1]).all(axis=1))
    if len(repeats):
        at = repeats[0]
        first, second = sorted(positions[at : at + 2])
        raise AspxError(
            f"{row_name(frame, first)} and {row_name(frame, second)} contradict each other: both have "
            f"{schema.labelled(points[at])}, but their classifications differ; keep one, or learn from "
            "the data with aspx.fit"
        )


def _check_complete(schema: Schema, points: Array) -> None:
    """Refuse sorted points that leave out an assignment to the observations, and name the first such."""
    sizes = schema.sizes[: schema.width]
    if len(points) < math.prod(sizes):
        every_point = itertools.product(*map(range, sizes))
        pairs = itertools.zip_longest(every_point, map(tuple, points))
        absent = next(expected for expected, found in pairs if expected != found)
        raise AspxError(
            f"the table is incomplete: it has {len(points):,} of {spell_count(math.prod(sizes))} "
            f"evaluations, and none for {schema.labelled(absent)}; add the rest, or declare them "
            "impossible with partial=True"
        )
