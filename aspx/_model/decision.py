"""How probabilities become a decision, ties included.

`choose` is the rule. The network's `weights` restate it in integers, and its `search.oracle` as odds tests.
"""

import functools
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array
from aspx._errors import AspxError
from aspx._inference.contraction import Grid
from aspx._inference.inference import Joint
from aspx._variables.labels import number
from aspx._variables.schema import Schema

# Only log-probabilities this close can be tied. It is far above rounding error, so every run agrees.
TOLERANCE = 1e-9
# The band of ties is a little narrower, so that no round decimal lies at its edge, where rounding would
# decide.
_BAND = 2.0**-30


@dataclass(frozen=True)
class Threshold:
    """A rule by which the target takes the value `code` when its probability reaches `level`.

    Otherwise it takes the likeliest of the other values.
    """

    code: int
    level: float

    @property
    def log_odds(self) -> float:
        """The level as log-odds, which are infinite for 0 and 1."""
        if 0 < self.level < 1:
            return math.log(self.level / (1 - self.level))
        return math.copysign(math.inf, self.level - 0.5)

    @property
    def bound(self) -> float:
        """The least log-odds that count as reaching the level."""
        return self.log_odds - _BAND


def make_threshold(schema: Schema, target: int | None, threshold: Any) -> Threshold | None:
    """Check a user's (value, probability) pair, and make the target's threshold of it. None gives None."""
    if threshold is None:
        return None
    if target is None:
        raise AspxError("a threshold applies to the target; name one with target=")
    if schema.sizes[target] < 2:
        raise AspxError(f"{schema.names[target]!r} has only one value; leave the threshold out")
    is_pair = isinstance(threshold, tuple | list) and len(threshold) == 2
    level = number(threshold[1]) if is_pair else None
    if level is None or not 0 <= level <= 1:
        raise AspxError(f"threshold must be (value, probability from 0 to 1), not {threshold!r}")
    return Threshold(schema.code(target, threshold[0]), level)


def handicaps(classes: int) -> list[float]:
    """List what each value's log-probability loses before they are compared, so the earlier wins a tie.

    A tolerance on pairs would not do: a may tie with b, and b with c, while c beats a.
    """
    return [_BAND * code / max(classes - 1, 1) for code in range(classes)]


def choose(scores: Array, threshold: Threshold | None) -> Array:
    """Decide from joint log-probabilities, which have a last axis for the values.

    The greatest wins, less its handicap, unless a threshold is reached. If all are zero, it is `IMPOSSIBLE`.
    """
    columns = dict(enumerate(np.moveaxis(scores, -1, 0)))  # numpy is slow to reduce a short last axis
    favoured = None if threshold is None else columns.pop(threshold.code)
    handicap = handicaps(scores.shape[-1])
    best = np.full(scores.shape[:-1], -np.inf)
    codes = np.full(scores.shape[:-1], IMPOSSIBLE, np.int32)
    for code, column in columns.items():
        score = column - handicap[code]
        codes[score > best] = code
        best = np.maximum(best, score)
    if threshold is not None and favoured is not None:
        with np.errstate(invalid="ignore"):
            log_odds = favoured - functools.reduce(np.logaddexp, columns.values())
        codes[log_odds >= threshold.bound] = threshold.code
    return codes


class DecisionRule(NamedTuple):
    """How one classification is decided from probabilities."""

    joint: Joint
    threshold: Threshold | None

    def decide(self, points: Array) -> Array:
        return choose(self.joint.logs(points), self.threshold)

    def decide_grid(self, grid: Grid) -> Array:
        """Decide every point of a grid, a piece at a time."""
        codes = np.empty(grid.shape, np.min_scalar_type(-self.joint.classes - 1))
        for index, logs in grid.pieces():
            codes[index] = choose(logs, self.threshold)
        return codes
