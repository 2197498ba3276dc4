"""Operations on matrices of codes. A code is a value's position in its domain."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from aspx._lazy import pd

Array: TypeAlias = NDArray[Any]
Codes: TypeAlias = tuple[int, ...]
# A variable and its code.
Setting: TypeAlias = tuple[int, int]

_FEW = 10_000  # sorting so few ids is quicker than importing pandas to hash them
_BATCH_CELLS = 1 << 20

IMPOSSIBLE = -1
# In a *partial* point, the code of an observation that is summed out.
UNOBSERVED = -2


def code_type(sizes: Sequence[int]) -> np.dtype[Any]:
    """Find the smallest type that holds these domains' codes, `IMPOSSIBLE` and `UNOBSERVED`."""
    return np.min_scalar_type(-max(sizes, default=1) - 1)


def grid(sizes: Sequence[int]) -> Array:
    """List every assignment to variables with these domain sizes, in lexicographic order."""
    points = np.empty((math.prod(sizes), len(sizes)), code_type(sizes), order="F")
    for column, size in enumerate(sizes):
        run = math.prod(sizes[column + 1 :])
        points[:, column].reshape(-1, size, run)[:] = np.arange(size)[:, None]
    return points


def slices(length: int, step: int) -> Iterator[slice]:
    """Cut a length into slices of `step` items, or of one if the step is less."""
    step = max(step, 1)
    return (slice(start, start + step) for start in range(0, length, step))


def changed(point: Array, observations: Array, codes: Array) -> Iterator[Array]:
    """Copy the point once for each change of an observation to a code. There is at least one batch."""
    points_per_batch = _BATCH_CELLS // (len(point) + 1)
    for part in slices(max(len(codes), 1), points_per_batch):
        points = point[None].repeat(len(codes[part]), axis=0)
        points[np.arange(len(points)), observations[part]] = codes[part]
        yield points


def group_ids(columns: Sequence[Array], length: int) -> Array:
    """Give each row a small integer, the same for two rows exactly when they agree on every column.

    A row's codes are read as the digits of one number. The numbers are made dense whenever another digit
    might overflow, and at the end if they are sparse.
    """
    ids = np.zeros(length, np.int64)
    span = 1  # every id is below this
    for column in columns:
        size = int(column.max(initial=0)) + 1
        if span * size >= 2**62:
            ids = pd.factorize(ids)[0]
            span = length
        ids *= size
        ids += column
        span *= size
    if span <= 4 * length:
        return ids
    if length < _FEW:
        return np.unique(ids, return_inverse=True)[1]
    return pd.factorize(ids)[0]


def firsts(ids: Array) -> Array:
    """Find the position at which each id first occurs, in order."""
    if len(ids) < _FEW:
        return np.sort(np.unique(ids, return_index=True)[1])
    return np.flatnonzero(~pd.Series(ids).duplicated().to_numpy())
