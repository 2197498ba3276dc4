"""The backend for any Bayesian network. It needs no table, and answers about boxes while clingo solves."""

import contextlib
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

from aspx._asp.facts import Facts
from aspx._asp.solver import Source
from aspx._backends.base import Backend, Cheapest
from aspx._backends.family import Family
from aspx._backends.network.cheapest import PointSearch
from aspx._backends.network.oracle import NetworkOracle
from aspx._backends.network.pivots import NetworkFamily
from aspx._backends.oracle import SMALL_TABLE, PivotByPivotFamily
from aspx._infer.plans import TooDense


class NetworkBackend(Backend):
    def serves(self) -> bool:
        return self.model.decider.rule(self.facts.target) is not None

    def forces(self, values: Collection[int] | None = None) -> Source:
        return self.on_demand()

    def plain_oracle(self) -> NetworkOracle:
        return self._oracle

    def family(self, classification: int) -> Family:
        """Influences among several classifications are to be had only from the table."""
        if not self.model.direct or (self.model.exclusions and self.model.can_tabulate(*SMALL_TABLE)):
            return super().family(classification)
        if not self.model.exclusions:
            return self.flat_family()
        plain = Facts(replace(self.model, excluded=()), self.facts.target, self.facts)
        return PivotByPivotFamily(self, type(self)(plain, self.library).flat_family())

    def flat_family(self) -> Family:
        return NetworkFamily(self.model, self._oracle)

    def cheapest_points(self, cheapest: Cheapest, value: int) -> bool:
        """The odds must be a sum of small tables."""
        c, rule = self.facts.target, self.model.rule(self.facts.target)
        plain = rule.threshold is None or (rule.joint.classes == 2 and rule.threshold.level > 0)
        with contextlib.suppress(TooDense):
            return (
                plain
                and not rule.joint.large
                and all(
                    PointSearch(rule.joint, cheapest).search(
                        [
                            x.reversed()
                            for x in self._oracle.counterexamples(c, winner).tests
                            if x.numerator[0] in rivals
                        ]
                    )
                    for winner, rivals in cheapest.problem.contests
                )
            )
        return False

    @cached_property
    def _oracle(self) -> NetworkOracle:
        return NetworkOracle(self.model)
