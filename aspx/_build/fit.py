"""Learns a network classifier from data."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence

import numpy as np

from aspx._arrays import UNOBSERVED, Array
from aspx._build.columns import column_domains
from aspx._build.network import network_classifier
from aspx._build.structure import choose_parents
from aspx._errors import AspxError, check_amount, check_choice, spell_count, warn
from aspx._model.classifier import Classifier
from aspx._model.domain import Column, is_blank
from aspx._model.findings import MISSING
from aspx._model.influences import Pairs
from aspx._model.labels import Label
from aspx._model.network import Network
from aspx._model.schema import check_columns
from aspx._pandas import pd

MAX_TABLE_CELLS = 10_000_000


def fit(
    data: pd.DataFrame,
    target: Label,
    *,
    structure: str | Pairs = "naive",
    alpha: float = 1.0,
    bins: int | Mapping[Label, int | Sequence[float]] | None = None,
    threshold: tuple[Label, float] | None = None,
    forbidden: Pairs = (),
    max_parents: int = 5,
    missing: str = "value",
) -> Classifier:
    """Fit a classifier of `target`, with every other column as an observation.

    `structure` is "naive", "tan", "brl", "search" or a list of (parent, child) arcs; the searches avoid
    `forbidden` arcs and keep to `max_parents`. `alpha` smooths the conditional tables, and roots are plain
    frequencies. `bins` maps columns to a count of equal-width bins or to edges, or is one count for each
    numeric column that has more values than that. With `threshold=(value, t)`, the target takes that
    value when its probability is at least t. A missing cell is a value of its own, unless
    `missing="unobserved"`: each table then counts the rows that have its variables.

    >>> import aspx, pandas as pd
    >>> data = pd.DataFrame({"degrees": [2, 8, 21, 30], "swim": ["no", "no", "yes", "yes"]})
    >>> aspx.fit(data, "swim", bins=2).evaluate({"degrees": 40})
    {'degrees': '>16', 'swim': 'yes'}
    """
    check_amount("alpha", alpha)
    if math.isinf(alpha):
        raise AspxError("alpha must be finite; 1 is the usual choice")
    check_choice("value for missing", missing, MISSING)
    partial = missing == "unobserved"
    data = _labelled_rows(data, target, partial)
    domains = column_domains(data, target, bins)
    if partial:
        domains = {name: domain.without_missing() for name, domain in domains.items()}
    codes = np.stack([domain.codes(data[name], partial) for name, domain in domains.items()]).T
    columns = dict(zip(domains, codes.T, strict=True))
    if np.ptp(columns[target]) == 0:
        only = domains[target].labels[columns[target][0]]
        raise AspxError(f"the target {target!r} has only one value, {only!r}; give rows of at least two")
    parents = choose_parents(codes, domains, target, structure, forbidden, max_parents)
    shapes = {name: [len(domains[x]) for x in (*parents[name], name)] for name in domains}
    for name, shape in shapes.items():
        if math.prod(shape) > MAX_TABLE_CELLS:
            raise AspxError(
                f"the conditional table of {name!r} would have {spell_count(math.prod(shape))} cells, "
                f"over the limit of {MAX_TABLE_CELLS:,}; give it fewer parents, or lower max_parents"
            )
    counts = {name: _count([columns[x] for x in (*parents[name], name)], shapes[name]) for name in domains}
    tables = {name: _estimate(counts[name], alpha if parents[name] else 0) for name in domains}
    observations = [name for name in domains if name != target]
    return network_classifier(
        Network(domains, parents, tables, counts), target, observations, None, threshold, missing
    )


def _labelled_rows(data: pd.DataFrame, target: Label, partial: bool) -> pd.DataFrame:
    check_columns(data)
    if partial:
        data = pd.DataFrame({name: _without_blanks(data[name]) for name in data.columns})
    check_choice("target", target, list(data.columns))
    if data.shape[1] == 1:
        raise AspxError(f"the data has no column but the target {target!r}; add observations")
    unlabelled = data[target].isna().to_numpy()
    if unlabelled.all():
        raise AspxError(f"no row has a value for the target {target!r}; choose another target")
    if count := int(unlabelled.sum()):
        warn(f"left out {count:,} of {len(data):,} rows, which have no value for the target {target!r}")
    return data.loc[~unlabelled]


def _without_blanks(column: Column) -> Column:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.remove_categories([label for label in column.cat.categories if is_blank(label)])
    return column.mask(column.map(is_blank).astype(bool)) if column.dtype.kind == "O" else column


def _count(columns: list[Array], shape: list[int]) -> Array:
    cells = np.array(columns)
    cells = cells[:, (cells != UNOBSERVED).all(axis=0)]
    return np.bincount(np.ravel_multi_index(tuple(cells), shape), minlength=math.prod(shape)).reshape(shape)


def _estimate(counts: Array, alpha: float) -> Array:
    """Smoothed frequencies. Parent states that were never seen get the uniform distribution."""
    smoothed = np.where(counts.any(axis=-1, keepdims=True), counts + float(alpha), 1.0)
    return np.asarray(smoothed / smoothed.sum(axis=-1, keepdims=True))
