"""How probabilities become a decision."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from aspx._errors import AspxError
from aspx._model.arrays import IMPOSSIBLE, Array
from aspx._model.labels import number
from aspx._model.schema import Schema

# Log-probabilities this close are tied. It is far above rounding error, so every run agrees.
TOLERANCE = 1e-9


@dataclass(frozen=True)
class Threshold:
    """A binary variable takes the value `code` when its log-odds reach `log_odds`."""

    variable: int
    code: int
    log_odds: float


def make_threshold(schema: Schema, target: int | None, threshold: Any) -> Threshold | None:
    if threshold is None:
        return None
    if target is None:
        raise AspxError("a threshold applies to the target; name one with target=")
    if schema.sizes[target] != 2:
        raise AspxError(
            f"a threshold needs a binary target, but {schema.names[target]!r} "
            f"has {schema.sizes[target]} values; leave the threshold out"
        )
    level = number(threshold[1]) if isinstance(threshold, tuple | list) and len(threshold) == 2 else None
    if level is None or not 0 <= level <= 1:
        raise AspxError(f"threshold must be (value, probability from 0 to 1), not {threshold!r}")
    log_odds = math.log(level / (1 - level)) if 0 < level < 1 else math.copysign(math.inf, level - 0.5)
    return Threshold(target, schema.code(target, threshold[0]), log_odds)


def log(probabilities: Array) -> Array:
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(probabilities))


def near_top(scores: Array) -> Array:
    """Which log-probabilities are tied for the greatest, along the last axis."""
    return np.asarray(scores >= scores.max(axis=-1, keepdims=True) - TOLERANCE)


def choose(scores: Array, threshold: Threshold | None) -> Array:
    """The decision for each row of joint log-probabilities, which has a column for each value."""
    if threshold is None:
        codes = near_top(scores).argmax(axis=1)
    else:
        with np.errstate(invalid="ignore"):
            log_odds = scores[:, threshold.code] - scores[:, 1 - threshold.code]
        codes = np.where(log_odds >= threshold.log_odds - TOLERANCE, threshold.code, 1 - threshold.code)
    return np.where(scores.max(axis=1) == -np.inf, IMPOSSIBLE, codes)
