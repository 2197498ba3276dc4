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

    # What a function takes for a row is only a guess, and one that has its own search may take far more.
    seconds_for_all_pairs = 0.005

    def serves(self) -> bool:
        return isinstance(self.model.decider, Function)

    def forces(self, values: Collection[int] | None = None) -> Source:
        return self.on_demand()

    def plain_oracle(self) -> Oracle:
        return cast(Function, self.model.decider)

    def family(self, classification: int) -> Family:
        if self.model.direct and not self.model.can_tabulate(*TUNING.small_table):
            return self.searching_family()
        return super().family(classification)

    def searching_family(self) -> Family:
        """Make the family that searches for witness pairs, where a table would be too large."""
        return OracleFamily(self)
