"""The backend for any Bayesian network. It needs no table, and answers about boxes while clingo solves.

`oracle` turns a decision into odds tests, and searches a box for a point that passes one. It uses `max_sum`
for the network's small parts, and `proof`, with `messages` and `exhaustive`, for the large ones. `pivots`
finds influences, and `cheapest` the cheapest changes. `pairs` compares two points, with `falls` and `grids`.
"""

import contextlib
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from typing import cast

from aspx._asp.facts import Facts
from aspx._asp.solver import Source
from aspx._classifiers.backend import Backend, Cheapest
from aspx._classifiers.family import Family
from aspx._classifiers.network.posterior_model import PosteriorModel
from aspx._classifiers.network.search.cheapest import PointSearch
from aspx._classifiers.network.search.falls import NetworkBounds
from aspx._classifiers.network.search.oracle import NetworkOracle
from aspx._classifiers.network.search.pairs import NetworkPairs
from aspx._classifiers.network.search.pivots import NetworkFamily
from aspx._classifiers.oracle_family import PivotByPivotFamily
from aspx._inference.plans import TooDense
from aspx._tuning import TUNING


class NetworkBackend(Backend):
    """The backend that answers by inference in the network."""

    def serves(self) -> bool:
        return self.model.decider.rule(self.facts.target) is not None

    def forces(self, values: Collection[int] | None = None) -> Source:
        return self.on_demand()

    def plain_oracle(self) -> NetworkOracle:
        return self._oracle

    def bounds(self) -> NetworkBounds:
        return NetworkBounds(cast(PosteriorModel, self.model), self.space)

    @cached_property
    def pairs(self) -> NetworkPairs:
        return NetworkPairs(**vars(super().pairs), model=cast(PosteriorModel, self.model))

    def family(self, classification: int) -> Family:
        """Give the family in which a classification's pivots are found.

        Influences among several classifications are to be had only from the table.
        """
        if not self.model.direct or (self.model.exclusions and self.model.can_tabulate(*TUNING.small_table)):
            return super().family(classification)
        if not self.model.exclusions:
            return self.flat_family()
        plain = Facts(replace(self.model, excluded=()), self.facts.target, self.facts)
        return PivotByPivotFamily(self, type(self)(plain, self.library).flat_family())

    def flat_family(self) -> Family:
        return NetworkFamily(self.model, self._oracle)

    def cheapest_points(self, cheapest: Cheapest, value: int) -> bool:
        """Offer the cheapest changes that win each contest, and say whether that could be done.

        The log-odds must be a sum of small tables.
        """
        target = self.facts.target
        rule = self.model.rule(target)
        plain = rule.threshold is None or (rule.joint.classes == 2 and rule.threshold.level > 0)
        with contextlib.suppress(TooDense):
            if not plain or rule.joint.large:
                return False
            for winner, rivals in cheapest.problem.contests:
                search = PointSearch(rule.joint, cheapest)
                losses = self._oracle.counterexamples(target, winner).tests
                wins = [test.reversed() for test in losses if test.numerator[0] in rivals]
                if not search.search(wins):
                    return False
            return True
        return False

    @cached_property
    def _oracle(self) -> NetworkOracle:
        return NetworkOracle(self.model)
