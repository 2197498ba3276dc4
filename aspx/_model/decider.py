"""The decision function inside a model, from points to the codes of their classifications."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar

from aspx._arrays import Array
from aspx._inference.plans import WORK_PER_SECOND
from aspx._lazy import Cached
from aspx._model.decision import TOLERANCE, DecisionRule
from aspx._variables.schema import Schema

if TYPE_CHECKING:
    from aspx._model.table import Table

# A guess at the work of one row, where nothing is known of the function.
_ROW_WORK = 1e-5 * WORK_PER_SECOND


class Decider(Cached, ABC):
    """A decision function. One model may have several in turn, as when a small one keeps just its table.

    Work is counted in the units of `WORK_PER_SECOND`.
    """

    # The names of the backends that may represent it, in order of preference. These need only its table.
    backends: ClassVar[tuple[str, ...]] = ("table", "diagram", "scan")
    schema: Schema

    @abstractmethod
    def decide(self, points: Array) -> Array:
        """Find each point's codes for the classifications, all `IMPOSSIBLE` if it is not in Σ."""

    @abstractmethod
    def tabulate(self) -> Table:
        """List every evaluation, or raise if they are too many."""

    @abstractmethod
    def only(self, schema: Schema, c: int) -> Decider:
        """Give the same decisions on `c`, under a schema in which it is the only classification."""

    def decide_around(self, point: Array) -> Array | None:
        """Decide the point with each value of each observation put in. None if `decide` is as quick."""
        return None

    def rule(self, c: int) -> DecisionRule | None:
        """Give the probabilities that decide `c`, if any do."""
        return None

    @property
    def tolerance(self) -> float:
        """How close two log-probabilities must be to count as tied."""
        return TOLERANCE

    @property
    def size(self) -> int:
        """The number of evaluations, or a bound on it that takes no work."""
        return math.prod(self.schema.sizes[: self.schema.width])

    @property
    def count(self) -> int:
        """How many rows its table has at most. A row may stand for several evaluations."""
        return self.size

    @property
    def work_per_row(self) -> float:
        """Roughly what it takes to decide one point."""
        return _ROW_WORK

    @property
    def work(self) -> float:
        """Roughly what its table would take to build."""
        return self.count * self.work_per_row
