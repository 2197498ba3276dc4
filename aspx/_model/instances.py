"""Users' rows, made ready for a model; and the rows that a change makes of them.

A row may come as a mapping, a Series, an array or a sparse matrix, with a fitted model's columns in the place
of observations. It may also call for a *variant* of the model: one that has its uncertain findings in the
probabilities, or a missing value for each of its blanks.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from aspx._arrays import Array, firsts, group_ids
from aspx._errors import AspxError, a_type
from aspx._lazy import pandas_in_use, pd
from aspx._model.decider import Decider
from aspx._model.model import Model
from aspx._variables.bins import UNLIMITED, bounds_of
from aspx._variables.domain import OTHER, OTHER_CODE, Column, Domain, is_blank
from aspx._variables.labels import Label, number_or_flag, plain
from aspx._variables.likelihood import Likelihood
from aspx._variables.schema import Instance, Schema, check_frame, row_name


def prepared(model: Model, instance: Any) -> tuple[Model, Instance]:
    """Give the model's variant for an instance, and the instance with a cell for each observation."""
    form = None if _is_instance(instance) else form_of(instance)
    instance = _one_row(model, instance)
    if not _is_instance(instance):
        return model, instance  # the model's reader words the error
    for part in model.fitted_parts:
        part.layout.types.check_row(part.schema, part.layout.columns, renamed(part, instance), form)

    layout = model.layout
    instance = renamed(model, instance)
    if layout.one_hot:
        instance = layout.observed(pd.DataFrame([dict(instance)], dtype=object)).iloc[0]
    if model.unrounded is not None:
        _refuse_near_ties(model, model.unrounded, pd.DataFrame([dict(instance)], ["given"], dtype=object))

    uncertain = {name: cell for name, cell in instance.items() if isinstance(cell, Likelihood)}
    if uncertain:
        certain = {name: cell for name, cell in instance.items() if name not in uncertain}
        return model.given(tuple(uncertain.items())), certain
    blanks = tuple(name for name in layout.blanks if name in instance and is_blank(plain(instance[name])))
    return model.with_blanks(blanks), instance


def prepared_rows(model: Model, frame: Any) -> tuple[Model, pd.DataFrame]:
    """Give one variant that takes the blanks of all the rows, and the rows with observations as columns."""
    form = form_of(frame)
    frame = named_rows(model, frame)
    check_frame(frame)
    for part in model.fitted_parts:
        part.layout.types.check_frame(part.schema, part.layout.columns, renamed(part, frame), form)
    frame = model.layout.observed(renamed(model, frame))
    if model.unrounded is not None:
        _refuse_near_ties(model, model.unrounded, frame)
    return model.with_blanks(tuple(_blank_cells(model, frame))), frame


def _refuse_near_ties(model: Model, unrounded: Decider, frame: pd.DataFrame) -> None:
    """Refuse a row that the model's integer weights decide otherwise than the fitted model's own floats."""
    if not set(model.schema.names[: model.schema.width]) <= set(frame):
        return
    points, faults = model.reader.points(frame)
    in_floats = unrounded.decide(points)
    for row in np.flatnonzero(in_floats != model.decider.decide(points)).tolist():
        if row not in faults:
            raise AspxError(
                f"{row_name(frame, row)} is within {model.decider.tolerance:.1g} of a tie, which is finer "
                "than the integer weights of a wide model can tell; leave it out"
            )


def by_variant(
    model: Model, frame: Any, any_blanks: bool = False
) -> Iterator[tuple[Model, Array, pd.DataFrame]]:
    """Group the rows by the variant that they need. Yield each variant, its rows' positions and its rows.

    With `any_blanks`, blanks alone do not split the rows: one variant takes them all.
    """
    with_all_blanks, frame = prepared_rows(model, frame)
    blanks = {} if any_blanks else _blank_cells(model, frame)
    uncertain = _uncertain_cells(frame)
    if not blanks and not uncertain:
        yield with_all_blanks, np.arange(len(frame)), frame
        return
    # A cell with no uncertain finding is factorized as -1.
    finding_ids = [pd.factorize(pd.Series(cells, dtype=object))[0] + 1 for cells in uncertain.values()]
    ids = group_ids([*blanks.values(), *finding_ids], len(frame))
    for first in firsts(ids):
        rows = np.flatnonzero(ids == ids[first])
        findings = {name: cells[first] for name, cells in uncertain.items() if cells[first] is not None}
        variant = model.given(tuple(findings.items())) if findings else model
        variant = variant.with_blanks(tuple(name for name in blanks if blanks[name][first]))
        yield variant, rows, frame.iloc[rows].drop(columns=list(findings))


def _uncertain_cells(frame: pd.DataFrame) -> dict[Label, list[Any]]:
    """Find the columns that have uncertain findings, each with a `Likelihood` or None for every row."""
    uncertain: dict[Label, list[Any]] = {}
    for name, column in frame.items():
        if column.dtype == object and pd.api.types.infer_dtype(column).startswith("mixed"):
            cells = [cell if isinstance(cell, Likelihood) else None for cell in column]
            if any(cells):
                uncertain[name] = cells
    return uncertain


def _blank_cells(model: Model, frame: pd.DataFrame) -> dict[Label, Any]:
    """Mark the blank rows of each column that has some, if the model takes them but has no value for them."""
    names = [name for name in model.layout.blanks if list(frame).count(name) == 1]
    cells = {name: _blanks_in(frame[name]) for name in names}
    return {name: rows for name, rows in cells.items() if rows.any()}


def _blanks_in(column: Column) -> Array:
    """Mark the cells that are missing, or are text with nothing in it but spaces."""
    blank = column.isna()
    if not pd.api.types.is_numeric_dtype(column):
        blank |= column.astype(str).str.isspace() | column.isin([""])
    return np.asarray(blank, bool)


def _is_instance(given: Any) -> bool:
    return isinstance(given, Mapping) or (pandas_in_use() and isinstance(given, pd.Series))


def form_of(given: Any) -> str:
    """Say which of the `FORMS` some rows have."""
    if hasattr(given, "tocoo"):
        return "sparse"
    return "array" if isinstance(given, np.ndarray) else "frame"


def dense(matrix: Any) -> Array:
    """Turn a sparse matrix into an array. A zero that it stores would be lost in that, so it is refused."""
    if (matrix.tocoo().data == 0).any():
        raise AspxError(
            "the sparse matrix stores some zeros, which a model may tell from those that it leaves out; "
            "call its eliminate_zeros() first"
        )
    return np.asarray(matrix.toarray())


def named_rows(model: Model, given: Any) -> Any:
    """Give an array or a sparse matrix the names of the model's columns, in their order."""
    if form_of(given) == "sparse":
        given = given.toarray() if model.layout.types.any_sparsity else dense(given)
    if not isinstance(given, np.ndarray) or given.ndim not in (1, 2):
        return given
    names = list(model.layout.columns or model.schema.names[: model.schema.width])
    if given.shape[-1] != len(names):
        raise AspxError(f"the array has {given.shape[-1]} columns, and the classifier takes {len(names)}")
    if given.ndim == 1:
        return pd.Series(given, pd.Index(names, tupleize_cols=False), dtype=given.dtype)
    return pd.DataFrame(given, columns=names)


def _one_row(model: Model, given: Any) -> Any:
    """Name the cells of one instance, as `named_rows` does. A row of a sparse matrix has two dimensions."""
    named = named_rows(model, given)
    if form_of(given) == "sparse" and named.ndim == 2 and len(named) == 1:
        return named.iloc[0]
    return named


def renamed(model: Model, given: Any) -> Any:
    """Give the columns of an instance or a frame the model's own names."""
    renaming = model.layout.renaming(given.keys()) if model.layout.columns else {}
    if not renaming:
        return given
    if isinstance(given, Mapping):
        return {renaming.get(name, name): cell for name, cell in given.items()}
    return given.rename(renaming, axis=given.ndim - 1)


class Numbers(NamedTuple):
    """An instance's own `cells`, for those of its observations that have these binned `domains`."""

    domains: Mapping[Label, Domain] = {}
    cells: Sequence[Any] = ()

    @classmethod
    def of(cls, schema: Schema, instance: Instance) -> Numbers:
        """Take an instance's cells for the binned observations."""
        domains = _binned(schema, instance)
        return cls(domains, [instance[name] for name in domains])

    @classmethod
    def of_rows(cls, schema: Schema, frame: pd.DataFrame) -> list[Numbers]:
        """Take each row's cells for the binned observations."""
        domains = _binned(schema, frame)
        rows = zip(*(list(frame[name]) for name in domains), strict=True)
        return [cls(domains, cells) for cells in rows] or [cls()] * len(frame)

    def given(self) -> dict[Label, float]:
        """Give the cells that are numbers, and not labels, by observation."""
        numbers = {}
        for (name, domain), cell in zip(self.domains.items(), self.cells, strict=True):
            number = given_number(domain, cell)
            if number is not None:
                numbers[name] = number
        return numbers


def _binned(schema: Schema, given: Any) -> dict[Label, Domain]:
    """Find the domains of the binned observations that an instance or a frame has."""
    return {x.name: x for x in schema.domains[: schema.width] if x.bins is not None and x.name in given}


def given_number(domain: Domain, value: Any) -> float | None:
    """Read the finite number that is given for a binned observation, or give None for anything else."""
    if domain.bins is None:
        return None
    value = plain(value)
    number = number_or_flag(value)
    if number is None or not math.isfinite(number):
        return None
    if isinstance(value, int | str) and number.is_integer():
        return int(number)
    return number


def value_for(domain: Domain, code: int, old: float | None, bounds: tuple[float, float] = UNLIMITED) -> Any:
    """Find what the original model takes for a code. Of a range, it is the nearest to `old` in bounds."""
    if domain.labels[code] is None:
        return math.nan
    if domain.has_other and domain.labels[code] == OTHER:
        return OTHER_CODE
    if domain.bins is None:
        return domain.labels[code]
    return domain.bins.nearest(0 if old is None else old, code, bounds)


def applied(model: Model, instance: Any, change: Any) -> dict[Label, Any]:
    """Make a change to an instance, and give the result as a row that the original model takes."""
    if not isinstance(change, Mapping):
        raise AspxError(
            f"a change maps observations to new values, as recourse gives it, not {a_type(change)}"
        )
    model, observed = prepared(model, instance)
    model.reader.point(observed)  # raises if the instance is not valid
    row = _changed_cells(model, observed, change)

    given = _one_row(model, instance)
    layout = model.layout
    if not layout.columns:
        return row | {name: given[name] for name in model.uncertain}
    users_names = {own: users for users, own in layout.renaming(given.keys()).items()}
    taken = layout.taken(row)
    return {users_names.get(name, name): layout.types.typed(name, cell) for name, cell in taken.items()}


def _changed_cells(model: Model, instance: Instance, change: Mapping[Label, Any]) -> dict[Label, Any]:
    """Find each observation's cell after the change, leaving out any that is unobserved."""
    schema = model.schema
    before = {name: instance[name] for name in schema.names[: schema.width] if name in instance}
    after = {}
    for name, cell in (before | dict(change)).items():
        o = schema.find(name, "observation")
        if model.partial and is_blank(plain(cell)):
            continue
        after[name] = _cell_for(schema.domains[o], schema.code(o, cell), plain(cell), before.get(name))
    return after


def _cell_for(domain: Domain, code: int, wanted: Label, old: Any) -> Any:
    """Find the cell for a wanted value. What the user gave as a number or a code stays as it is."""
    is_label = wanted in domain.labels
    if not is_label and (domain.has_other or domain.is_unused):
        return wanted
    if not is_label and domain.bins is not None and number_or_flag(wanted) is not None:
        return given_number(domain, wanted) if isinstance(wanted, str) else wanted
    new = value_for(domain, code, given_number(domain, old), bounds_of(wanted))
    was_flag = domain.bins is not None and isinstance(plain(old), bool)
    return bool(new) if was_flag and new in (0, 1) else new
