"""The inputs of which a share is taken: some rows, or a network's own distribution."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from aspx._arrays import IMPOSSIBLE, UNOBSERVED, Array, Codes, firsts, grid, group_ids
from aspx._errors import AspxError, spell_count
from aspx._lazy import pd
from aspx._model.instances import prepared_rows
from aspx._model.model import Model
from aspx._model.table import MAX_EVALUATIONS

# A probability of one.
SCALE = 1_000_000


class Population(NamedTuple):
    """Distinct `points`, with their `weights` and their classifications' `outcomes`.

    A code past an observation's last, or below 0, is a blank. The weights count rows, if it is `of_rows`.
    """

    points: Array
    weights: Array
    outcomes: Array
    of_rows: bool


def reaches(good: Array, bad: Array, level: int) -> Array:
    """Say whether there is any weight, and the good is at least `level` parts in `SCALE` of it."""
    return np.asarray((good + bad > 0) & (bad * level <= good * (SCALE - level) * (1 + 1e-12)))


def of_rows(whole: Model, observed: Codes, frame: pd.DataFrame) -> Population:
    """Make the population of a frame's rows, as decided by their values in the `observed` set alone.

    Rows that are impossible are left out.
    """
    model, frame = prepared_rows(whole, frame)
    points, faults = model.reader.points(frame)
    if faults:
        raise AspxError(f"among: {faults[min(faults)]}")
    if not len(frame):
        raise AspxError("among: it has no rows; give at least one")
    left_out = np.setdiff1d(model.schema.observations, observed).astype(int)
    points[:, left_out] = UNOBSERVED

    ids = group_ids(list((points - UNOBSERVED).T), len(points))  # shifted, so that no code is negative
    distinct = firsts(ids)
    counts = np.bincount(ids)[ids[distinct]]
    points = points[distinct]
    outcomes = model.outcomes(points)

    has_one_value = np.array(whole.schema.sizes[: points.shape[1]]) == 1
    points[:, has_one_value] = 0  # a blank can stand for nothing else
    return _possible(Population(points[:, list(observed)], counts.astype(float), outcomes, of_rows=True))


def of_network(model: Model) -> Population:
    """Make the population of every possible point, with weights in proportion to their probabilities."""
    sizes = model.schema.sizes[: model.schema.width]
    if not model.has_distribution:
        raise _needs_rows("it has no distribution of its inputs")
    if math.prod(sizes) > MAX_EVALUATIONS:
        raise _needs_rows(f"its {spell_count(math.prod(sizes))} inputs are too many to weigh")
    logs = model.input_logs()
    weights = np.exp(logs - logs.max()).ravel()
    points = grid(sizes)
    return _possible(Population(points, weights, model.outcomes(points), of_rows=False))


def _needs_rows(cause: str) -> AspxError:
    return AspxError(f"this needs a population, and {cause}; pass some rows with among= (--among)")


def _possible(population: Population) -> Population:
    """Drop the points that are impossible."""
    kept = population.outcomes[:, 0] != IMPOSSIBLE
    return Population(
        population.points[kept], population.weights[kept], population.outcomes[kept], population.of_rows
    )
