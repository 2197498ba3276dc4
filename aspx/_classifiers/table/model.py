"""The model that looks its decisions up in a table, and the saved form of a table."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from aspx._arrays import Array
from aspx._classifiers.saved_parts import (
    require,
)
from aspx._model.decider import Decider
from aspx._model.model import Model, Outline
from aspx._model.table import Table, check_size, checked_grid
from aspx._variables.schema import Edges, number_influences


class TableModel(Model):
    """A model that has nothing but its table."""

    @property
    def description(self) -> str:
        return "a table"

    def saved_parts(self) -> dict[str, Any]:
        return write_table(self.decider)

    @classmethod
    def from_saved(cls, outline: Outline, data: dict[str, Any]) -> Model:
        return cls(outline.schema, read_table(outline, data["table"]), outline.edges, outline.target)


def table_model(table: Table, edges: Edges | None = None) -> Model:
    """Make the model that looks its decisions up in a table."""
    schema = table.schema
    edges = number_influences(schema, None) if edges is None else edges
    return TableModel(schema, table, edges, schema.default_target(None))


def write_table(decider: Decider) -> dict[str, Any]:
    """Write a decider's table by columns, or nothing if it decides without one.

    If every point has a row, the observations' columns go without saying.
    """
    if not isinstance(decider, Table):
        return {}
    schema = decider.schema
    has_every_point = len(decider.rows) == math.prod(schema.sizes[: schema.width])
    rows = decider.rows[:, schema.width :] if has_every_point else decider.rows
    return {"table": rows.T.tolist()}


def read_table(outline: Outline, columns: Sequence[Sequence[int]]) -> Table:
    """Read a column for each variable, or for just the classifications if every point has a row."""
    require(
        outline.threshold is None and not outline.partial, "a table has no threshold, and nothing unobserved"
    )
    schema = outline.schema
    check_size(len(columns[0]))
    rows = np.array(columns).T
    require(rows.ndim == 2 and rows.dtype.kind == "i", "its table is not columns of whole numbers")
    if len(columns) == len(schema.classifications):
        points = checked_grid(schema.sizes[: schema.width])
        outcomes = rows
        require(len(points) == len(outcomes), "its table lacks rows")
    else:
        require(len(columns) == len(schema.names), "its table lacks columns")
        points, outcomes = np.hsplit(rows, [schema.width])
        require(_rise_strictly(points), "its rows are out of order")
    for column, domain in zip([*points.T, *outcomes.T], schema.domains, strict=True):
        in_domain = 0 <= column.min() <= column.max() < len(domain)
        require(in_domain, f"its table has no such value of {domain.name!r}")
    return Table(schema, points, outcomes)


def _rise_strictly(points: Array) -> bool:
    """Say whether the points are distinct and in lexicographic order."""
    steps = np.diff(points, axis=0)
    first_change = (steps != 0).argmax(axis=1)
    return bool((steps[range(len(steps)), first_change] > 0).all())
