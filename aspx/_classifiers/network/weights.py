"""A network that is naive Bayes, as sums of integers, which is all that clingo can add.

A class's log-probability is its log-prior and a term for each observation. Those are multiplied by a scale,
as large as 32 bits allow, and rounded. A threshold is folded into the prior. Rounding could break a tie
either way, so the priors are then set apart just enough that the preferred class still wins it. How far all
this can move the log-odds is the `tolerance`.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array, slices
from aspx._clock import tick
from aspx._errors import AspxError
from aspx._inference.inference import Joint
from aspx._inference.tensors import Tensor
from aspx._model.decider import Decider
from aspx._model.decision import TOLERANCE, DecisionRule, Threshold
from aspx._model.model import Model
from aspx._model.table import Table
from aspx._tuning import TUNING
from aspx._variables.schema import Schema

# The weight of probability zero: below any sum of the others.
ZERO = -(1 << 40)
# clingo wraps silently past 32 bits. A sum's terms and its bound each get this much room.
_ROOM = 1 << 29
# Points are scored in batches that gather about this many weights.
_CELLS_AT_ONCE = 1 << 21


def fits_weights(rule: DecisionRule) -> bool:
    """Say whether the decision is the greatest of some sums, with a term for each observation."""
    return rule.joint.naive and rule.joint.width > 0 and (rule.threshold is None or rule.joint.classes == 2)


def widest_tolerance(tables: Sequence[Tensor]) -> float:
    """Bound the tolerance of the weights of any part of this network, for each class."""
    all_logs = (table.logs() for table in tables)
    least_logs = (float(logs.min(where=logs > -np.inf, initial=0)) for logs in all_logs)
    reach = 1 - sum(least_logs)
    return 4 * (len(tables) + 2) * reach / _ROOM


def needs_weights(schema: Schema) -> bool:
    """Say whether there are so many points that weights are quicker than a table."""
    return math.prod(schema.sizes[: schema.width]) > TUNING.table_up_to


class Weights(Decider):
    """A `Decider` in which the class with the greatest `prior + sum of weights` wins, the first in a tie.

    `weights` has a column for each class and a row for each value of each observation. The rows of
    observation `o` begin at `starts[o]`, and `owner` leads back. `logs` is `weights` before rounding.
    """

    backends = ("weights", "table", "diagram", "network", "scan")

    def __init__(self, schema: Schema, rule: DecisionRule) -> None:
        self.schema = schema
        self.starts = schema.starts
        self.owner = np.repeat(schema.observations, schema.sizes[: schema.width])
        log_prior, log_tables = _log_terms(rule.joint)
        self.logs = _centred(np.concatenate(log_tables))

        classes = range(len(log_prior))
        reach = max(self._reach(code) for code in classes)
        log_prior = _centred(self._with_threshold(log_prior, rule.threshold, reach))
        widest_margin = reach - log_prior[np.isfinite(log_prior)].min()
        self.scale = _ROOM / max(widest_margin, 1.0) * 0.99
        self.weights = _rounded(self.logs * self.scale)

        # A tie goes to the threshold's class, and otherwise to the earliest.
        favoured = None if rule.threshold is None else rule.threshold.code
        preference = sorted(classes, key=lambda code: code != favoured)
        self.prior, self._tolerance = self._tie_breaking_prior(log_prior, preference)

    def rows(self, observation: int) -> slice:
        """Give the rows of `weights` that belong to an observation."""
        start = int(self.starts[observation])
        return slice(start, start + self.schema.sizes[observation])

    def scores(self, points: Array) -> Array:
        """Add up each class's prior and weights at each point."""
        scores = np.empty((len(points), len(self.prior)), np.int64)
        cells_per_point = self.schema.width * len(self.prior)
        for part in slices(len(points), _CELLS_AT_ONCE // cells_per_point):
            tick()
            scores[part] = self.prior + self.weights[self.starts + points[part]].sum(axis=1)
        return scores

    def scores_around(self, point: Array) -> Array:
        """Find the scores at the point with each value of each observation put in."""
        current = self.weights[self.starts + point]
        return np.asarray(self.prior + current.sum(axis=0) - current[self.owner] + self.weights)

    def decide(self, points: Array) -> Array:
        return winners(self.scores(points))[:, None]

    def decide_around(self, point: Array) -> Array:
        return winners(self.scores_around(point))[:, None]

    @property
    def tolerance(self) -> float:
        return self._tolerance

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
        """The same decision as a rule, in which the integers pass for logarithms.

        It has no threshold, since the prior holds that already.
        """
        c = self.schema.width
        prior = np.where(self.prior == ZERO, -np.inf, self.prior)
        weights = np.where(self.weights == ZERO, -np.inf, self.weights)
        tensors = [Tensor((c, o), weights[self.rows(o)].T, None) for o in self.schema.observations]
        joint = Joint([*tensors, Tensor((c,), prior, None)], self.schema.sizes[:c], c)
        return DecisionRule(joint, None)

    def _span(self, margins: Array) -> tuple[Array, Array]:
        """Find each observation's least and greatest margin, leaving out those of zero probabilities."""
        margins = np.where(np.isfinite(margins), margins, np.nan)
        low = np.fmin.reduceat(margins, self.starts)
        high = np.fmax.reduceat(margins, self.starts)
        return np.nan_to_num(low), np.nan_to_num(high)

    def _reach(self, code: int) -> float:
        """Bound how far the observations can move the log-odds of this class against any other."""
        with np.errstate(invalid="ignore"):
            low, high = self._span(self.logs[:, [code]] - self.logs)
        swings = high.clip(min=0) - low.clip(max=0)
        return float(swings.sum(axis=0).max())

    def _with_threshold(self, log_prior: Array, threshold: Threshold | None, reach: float) -> Array:
        """Take the threshold's log-odds off its class's prior, so that the greatest sum wins.

        Log-odds that no point could make up for are clipped, so a threshold of 0 or 1 stays finite.
        """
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
        """Find integer priors under which rounding never costs a preferred class a tie, and the tolerance.

        Each class is set back just far enough to cover the most that rounding could gain it. Its *offset* is
        its integer prior less its exact one.
        """
        with np.errstate(invalid="ignore"):
            errors = self.weights - self.logs * self.scale
        prior = np.full(len(log_prior), ZERO)
        offsets: dict[int, float] = {}
        worst_error = 0.0
        for code in preference:
            if not np.isfinite(log_prior[code]):
                continue
            with np.errstate(invalid="ignore"):
                low, high = self._span(errors[:, [code]] - errors)
                least_gain = low.sum(axis=0)
                most_gain = high.sum(axis=0)
            safe_offsets = [
                offset - most_gain[rival] - TOLERANCE * self.scale - 1 for rival, offset in offsets.items()
            ]
            exact = log_prior[code] * self.scale
            prior[code] = math.floor(exact + min(safe_offsets, default=0.0))
            own_offset = prior[code] - exact
            for rival, offset in offsets.items():
                worst_error = max(worst_error, offset - own_offset - least_gain[rival])
            offsets[code] = own_offset
        return prior, float(max(worst_error / self.scale, TOLERANCE))


def _log_terms(joint: Joint) -> tuple[Array, list[Array]]:
    """Split naive Bayes into the log-prior and, for each observation, logarithms by value and class."""
    log_prior = np.zeros(joint.classes)
    log_tables = [np.zeros((size, joint.classes)) for size in joint.sizes]
    for tensor in joint.small:
        if len(tensor.axes) > 1:
            log_tables[tensor.axes[0]] += tensor.logs()
        else:
            log_prior += tensor.logs()
    return log_prior, log_tables


def weights_of(model: Model) -> Weights:
    """Give the weights that decide a model with one classification, or else make them of its rule."""
    if isinstance(model.decider, Weights):
        return model.decider
    return Weights(model.schema, model.rule(model.schema.width))


def winners(scores: Array) -> Array:
    """Find each row's first class with the greatest score, or `IMPOSSIBLE` if all have probability zero."""
    return np.where(scores.max(axis=1) > ZERO // 2, scores.argmax(axis=1), IMPOSSIBLE)


def _centred(logs: Array) -> Array:
    """Shift each row so that its greatest entry is 0.

    Only differences between classes matter, and equal ones should round alike.
    """
    top = logs.max(axis=-1, keepdims=True)
    return np.asarray(logs - np.where(np.isfinite(top), top, 0))


def _rounded(scaled: Array) -> Array:
    """Round to integers, with `ZERO` for the logarithm of zero."""
    return np.where(np.isfinite(scaled), np.rint(scaled), ZERO).astype(np.int64)
