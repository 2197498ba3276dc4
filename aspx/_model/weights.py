"""Naive Bayes as sums of integers, which is all that clingo can add."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array, slices
from aspx._clock import tick
from aspx._errors import AspxError
from aspx._infer.inference import Joint
from aspx._infer.tensors import Tensor
from aspx._lazy import Cached
from aspx._model.decision import TOLERANCE, DecisionRule, Threshold
from aspx._model.schema import Schema
from aspx._model.table import Table

# Up to this many evaluations a table is as quick as weights, and has the finer tolerance.
TABLE_UP_TO = 4096
# The weight of probability zero: below any sum of the others.
ZERO = -(1 << 40)
# clingo wraps silently past 32 bits. A sum's terms and its bound each get this much room.
_ROOM = 1 << 29


def fits_weights(rule: DecisionRule) -> bool:
    """Whether the decision is the greatest of some sums, with a term for each observation."""
    return rule.joint.naive and rule.joint.width > 0 and (rule.threshold is None or rule.joint.classes == 2)


def widest_tolerance(tables: Sequence[Tensor]) -> float:
    """A bound on the tolerance of the weights of any part of this network, for each class."""
    reach = 1 - sum(float(logs.min(where=logs > -np.inf, initial=0)) for logs in map(Tensor.logs, tables))
    return 4 * (len(tables) + 2) * reach / _ROOM


def needs_weights(schema: Schema) -> bool:
    return math.prod(schema.sizes[: schema.width]) > TABLE_UP_TO


class Weights(Cached):
    """The class with the greatest `prior + sum of weights` wins, and the first wins a tie.

    `weights` has a column for each class and a row for each value of each observation. The rows of
    observation `o` begin at `starts[o]`, and `owner` leads back. `logs` is `weights` before rounding.
    """

    def __init__(self, schema: Schema, rule: DecisionRule) -> None:
        self.schema, threshold = schema, rule.threshold
        log_prior = np.zeros(rule.joint.classes)
        log_tables = [np.zeros((size, len(log_prior))) for size in rule.joint.sizes]
        for tensor in rule.joint.small:
            total = log_tables[tensor.axes[0]] if tensor.axes[1:] else log_prior
            total += tensor.logs()
        self.starts = schema.starts
        self.owner = np.repeat(schema.observations, schema.sizes[: schema.width])
        self.logs = _centred(np.concatenate(log_tables))
        classes = range(len(log_prior))
        reach = max(self._reach(v) for v in classes)
        log_prior = _centred(self._with_threshold(log_prior, threshold, reach))
        self.scale = _ROOM / max(reach - log_prior[np.isfinite(log_prior)].min(), 1.0) * 0.99
        self.weights = _rounded(self.logs * self.scale)
        preference = sorted(classes, key=lambda v: threshold is None or v != threshold.code)
        self.prior, self.tolerance = self._tie_breaking_prior(log_prior, preference)

    def rows(self, observation: int) -> slice:
        start = int(self.starts[observation])
        return slice(start, start + self.schema.sizes[observation])

    def scores(self, points: Array) -> Array:
        scores = np.empty((len(points), len(self.prior)), np.int64)
        for part in slices(len(points), (1 << 21) // (self.schema.width * len(self.prior))):
            tick()
            scores[part] = self.prior + self.weights[self.starts + points[part]].sum(axis=1)
        return scores

    def scores_around(self, point: Array) -> Array:
        """The scores with each value of each observation put in."""
        current = self.weights[self.starts + point]
        return np.asarray(self.prior + current.sum(axis=0) - current[self.owner] + self.weights)

    def decide(self, points: Array) -> Array:
        return winners(self.scores(points))[:, None]

    def decide_around(self, point: Array) -> Array:
        return winners(self.scores_around(point))[:, None]

    @property
    def count(self) -> int:
        return math.prod(self.schema.sizes[: self.schema.width])

    @property
    def work(self) -> float:
        return 100.0 * self.count * self.schema.width * len(self.prior)

    def tabulate(self) -> Table:
        return Table.of(self.schema, self.decide)

    def only(self, schema: Schema, c: int) -> "Weights":
        return self

    def rule(self, c: int) -> DecisionRule:
        return self._rule

    @cached_property
    def _rule(self) -> DecisionRule:
        """The integers pass for logarithms. The prior holds the threshold already."""
        c = self.schema.width
        prior, weights = (np.where(logs == ZERO, -np.inf, logs) for logs in (self.prior, self.weights))
        tensors = [Tensor((c, o), weights[self.rows(o)].T, None) for o in self.schema.observations]
        return DecisionRule(Joint([*tensors, Tensor((c,), prior, None)], self.schema.sizes[:c], c), None)

    def _span(self, margins: Array) -> tuple[Array, Array]:
        """Each observation's least and greatest margin, leaving out those of zero probabilities."""
        margins = np.where(np.isfinite(margins), margins, np.nan)
        low, high = np.fmin.reduceat(margins, self.starts), np.fmax.reduceat(margins, self.starts)
        return np.nan_to_num(low), np.nan_to_num(high)

    def _reach(self, v: int) -> float:
        """A bound on how far the observations can move the log-odds of class `v` against any other."""
        with np.errstate(invalid="ignore"):
            low, high = self._span(self.logs[:, [v]] - self.logs)
        return float((high.clip(min=0) - low.clip(max=0)).sum(axis=0).max())

    def _with_threshold(self, log_prior: Array, threshold: Threshold | None, reach: float) -> Array:
        if threshold is None:
            return log_prior
        can_be_zero = np.isinf(log_prior[threshold.code]) or np.isinf(self.logs[:, threshold.code]).any()
        if threshold.log_odds == -math.inf and can_be_zero:
            raise AspxError("a threshold of 0 would choose a value of probability zero; give one above 0")
        decisive = reach + np.abs(log_prior[np.isfinite(log_prior)]).sum() + 1
        shifted = log_prior.astype(float)
        shifted[threshold.code] -= np.clip(threshold.log_odds, -decisive, decisive)
        return shifted

    def _tie_breaking_prior(self, log_prior: Array, preference: list[int]) -> tuple[Array, float]:
        """Integer priors under which rounding never costs a preferred class a tie, and the resulting error.

        Each class is set back just far enough to cover the most that rounding could gain it.
        """
        with np.errstate(invalid="ignore"):
            errors = self.weights - self.logs * self.scale
        prior = np.full(len(log_prior), ZERO)
        offsets: dict[int, float] = {}
        worst = 0.0
        for v in (v for v in preference if np.isfinite(log_prior[v])):
            with np.errstate(invalid="ignore"):
                low, high = (bound.sum(axis=0) for bound in self._span(errors[:, [v]] - errors))
            cover = [offset - high[r] - TOLERANCE * self.scale - 1 for r, offset in offsets.items()]
            prior[v] = math.floor(log_prior[v] * self.scale + min(cover, default=0.0))
            setback = prior[v] - log_prior[v] * self.scale
            worst = max([worst, *(offset - setback - low[r] for r, offset in offsets.items())])
            offsets[v] = setback
        return prior, float(max(worst / self.scale, TOLERANCE))


def winners(scores: Array) -> Array:
    return np.where(scores.max(axis=1) > ZERO // 2, scores.argmax(axis=1), IMPOSSIBLE)


def _centred(logs: Array) -> Array:
    """Only differences between classes matter, and equal ones should round alike."""
    top = logs.max(axis=-1, keepdims=True)
    return np.asarray(logs - np.where(np.isfinite(top), top, 0))


def _rounded(scaled: Array) -> Array:
    return np.where(np.isfinite(scaled), np.rint(scaled), ZERO).astype(np.int64)
