"""A function that comes with a search for counterexamples, grounded on demand."""

from collections.abc import Collection
from typing import cast

from aspx._asp.solver import Source
from aspx._boxes import Oracle
from aspx._classifiers.backend import Backend
from aspx._classifiers.family import Family
from aspx._classifiers.function.function import Function
from aspx._classifiers.oracle_family import OracleFamily
from aspx._tuning import TUNING


class OracleBackend(Backend):
    """Answers about boxes by the function's own search."""

    def serves(self) -> bool:
        return isinstance(self.model.decider, Function)

    def forces(self, values: Collection[int] | None = None) -> Source:
        return self.on_demand()

    def plain_oracle(self) -> Oracle:
        return cast(Function, self.model.decider)

    def few_points(self) -> int:
        """Try no pairs where only decisions can be compared. The function's own search rules out far more."""
        return super().few_points() if self.model.has_probabilities else 0

    def family(self, classification: int) -> Family:
        if self.model.direct and not self.model.can_tabulate(*TUNING.small_table):
            return self.searching_family()
        return super().family(classification)

    def searching_family(self) -> Family:
        """Make the family that searches for witness pairs, where a table would be too large."""
        return OracleFamily(self)
