"""A network's decision function: each classification takes its own most probable value."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array, code_type
from aspx._classifiers.network.weights import Weights
from aspx._inference.inference import Inference
from aspx._inference.plans import WORK_PER_SECOND
from aspx._inference.tensors import Tensor
from aspx._model.decider import Decider
from aspx._model.decision import TOLERANCE, DecisionRule, Threshold, choose
from aspx._model.table import MAX_EVALUATIONS, Table, checked_grid
from aspx._variables.schema import Schema

# Planning a contraction takes about as long as this much work, for each tensor.
_WORK_TO_PLAN = WORK_PER_SECOND / 4000


@dataclass(frozen=True, eq=False)
class Posteriors(Decider):
    """A `Decider` that infers each classification. `numbers` has the inference's number for each.

    The `target` alone may have a `threshold`, and may be decided by `weights` in the place of floating point.
    A table keeps a column for each of the `influencers`, though it affects nothing.
    """

    backends = ("table", "diagram", "network", "scan")

    schema: Schema
    inference: Inference
    numbers: Sequence[int]
    target: int | None
    threshold: Threshold | None
    influencers: Collection[int] = ()
    weights: Weights | None = None

    @classmethod
    def naive(cls, schema: Schema, prior: Array, tables: Sequence[Array]) -> "Posteriors":
        """Make naive Bayes from logarithms. A table has a row for each class, which need not sum to one."""
        c = schema.width
        tensors = [Tensor((c, o), table, None) for o, table in enumerate(tables)]
        return cls(schema, Inference([*tensors, Tensor((c,), prior, None)], c), [c], c, None)

    @cached_property
    def variables(self) -> dict[int, int]:
        """The inference's number for each classification, by the schema's number."""
        return dict(zip(self.schema.classifications, self.numbers, strict=True))

    @property
    def tolerance(self) -> float:
        return TOLERANCE if self.weights is None else self.weights.tolerance

    def threshold_of(self, c: int) -> Threshold | None:
        return self.threshold if c == self.target else None

    def exact_rule(self, c: int) -> DecisionRule:
        """Give the rule for `c` in floating point, even if weights decide it."""
        return DecisionRule(self.inference.joint(self.variables[c]), self.threshold_of(c))

    def rule(self, c: int) -> DecisionRule:
        """Give the rule that decides `c`: that of the weights, if they do."""
        if self.weights is not None and c == self.target:
            return self.weights.rule(self.schema.width)
        return self.exact_rule(c)

    def flat(self, schema: Schema, c: int) -> "Posteriors":
        """Make the posteriors of `c` alone, without weights, for a schema in which it is the only one."""
        return Posteriors(schema, self.inference, [self.variables[c]], schema.width, self.threshold_of(c))

    def only(self, schema: Schema, c: int) -> Decider:
        if self.weights is not None and c == self.target:
            return self.weights
        return self.flat(schema, c)

    def decide(self, points: Array) -> Array:
        width = self.schema.width
        by_number = {number: c for c, number in self.variables.items()}
        outcomes = np.empty((len(points), len(by_number)), code_type(self.schema.sizes), order="F")
        for rows, number, logs in self.inference.marginals(points, tuple(by_number)):
            c = by_number[number]
            outcomes[rows, c - width] = choose(logs, self.threshold_of(c))
        if self.weights is not None and self.target is not None:
            outcomes[:, [self.target - width]] = self.weights.decide(points)
        return outcomes

    @property
    def count(self) -> int:
        return math.prod(self.schema.sizes[o] for o in self.schema.observations if o not in self._inert)

    @property
    def work(self) -> float:
        return min(self._work_by_rows, self._work_by_columns)

    def tabulate(self) -> Table:
        """Build the table by rows or by columns, whichever is reckoned quicker.

        Few rows of many classifications are best done by rows, and many rows by a contraction a column.
        """
        schema = self.schema
        inert = self._inert
        active = [o for o in schema.observations if o not in inert]
        points = checked_grid([schema.sizes[o] for o in active])
        if self._work_by_rows < self._work_by_columns:
            return Table.of(schema, self.decide, inert)
        outcomes = np.empty((len(points), len(self.variables)), code_type(schema.sizes), order="F")
        for at, c in enumerate(schema.classifications):
            self._fill_column(outcomes[:, at], self.rule(c), points, active)
        return Table(schema, points, outcomes, inert)

    def _fill_column(self, column: Array, rule: DecisionRule, points: Array, active: list[int]) -> None:
        """Write a rule's decision for each point, of the grid of the active observations, into the column."""
        sizes = self.schema.sizes
        varying = [o for o in active if sizes[o] > 1]
        codes = rule.decide_grid(rule.joint.plan_grid({}))
        # The codes have axes only for the relevant observations, and are broadcast along the others.
        relevant_shape = [sizes[o] if o in rule.joint.relevant else 1 for o in varying]
        as_grid = column.reshape([sizes[o] for o in varying])
        as_grid[...] = codes.reshape(relevant_shape)
        for o, possible in rule.joint.inert.items():
            if o in active:
                column[~np.isin(points[:, active.index(o)], possible)] = IMPOSSIBLE

    @cached_property
    def _inert(self) -> dict[int, Array]:
        """The observations that affect no classification, with their possible codes."""
        first = self.inference.joint(self.numbers[0])
        active = set(self.influencers)
        if first.inert.keys() <= active:
            return {}
        for number in self.numbers[1:]:
            active.update(self.inference.joint(number).relevant)
            if math.prod(self.schema.sizes[o] for o in first.relevant) > MAX_EVALUATIONS:
                return {}  # there is no table in any case
        return {o: codes for o, codes in first.inert.items() if o not in active}

    @cached_property
    def _work_by_rows(self) -> float:
        """The work of inferring the table a row at a time, which is never best for one classification."""
        if len(self.variables) == 1:
            return math.inf
        return self.count * self.inference.work_per_row(tuple(self.numbers))

    @cached_property
    def _work_by_columns(self) -> float:
        """The work of a contraction for each classification. One column's plan stands for them all."""
        plan = self.rule(self.target or self.schema.width).joint.plan_grid({}).plan
        return len(self.variables) * (plan.work + _WORK_TO_PLAN * len(plan.steps) + 300 * self.count)
