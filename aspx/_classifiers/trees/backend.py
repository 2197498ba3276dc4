"""Represents a tree ensemble to the solver, by the compiled search of its trees, and as facts for points."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np

from aspx._arrays import Array
from aspx._asp.points import Narrowing, PointsOnDemand
from aspx._asp.solver import Source
from aspx._classifiers.backend import Cheapest
from aspx._classifiers.family import Family
from aspx._classifiers.function.backend import OracleBackend
from aspx._classifiers.oracle_family import PivotByPivotFamily
from aspx._classifiers.trees.bounds import TreeBounds
from aspx._classifiers.trees.cheapest import CheapestChanges
from aspx._classifiers.trees.contests import Contests
from aspx._classifiers.trees.ensemble import Ensemble
from aspx._classifiers.trees.facts import TreeFacts
from aspx._classifiers.trees.trees import LEAF
from aspx._model.decision import TOLERANCE
from aspx._pairs import Bounds
from aspx._tuning import TUNING

# To write the facts and ground them for one point takes about so many steps of work for each score of a leaf
# and each class, and for each rank that a column gives a value.
_STEPS_A_SCORE, _STEPS_A_RANK = 0.2, 0.15


class EnsembleBackend(OracleBackend):
    """Answers about boxes by the compiled search, and about pairs of points by a bound on each tree."""

    def serves(self) -> bool:
        return isinstance(self.model.decider, Ensemble)

    def suits(self) -> bool:
        return not self.model.can_tabulate(*TUNING.quick_table)

    @property
    def _ensemble(self) -> Ensemble:
        return cast(Ensemble, self.model.decider)

    @cached_property
    def _contests(self) -> Contests:
        return Contests(self._ensemble)

    def bounds(self) -> Bounds:
        return TreeBounds(self._ensemble, self._contests)

    def answering(self, encodings: Collection[str], paired: bool = False) -> Source:
        """Give the propagator. For a `paired` program, it has the facts to fall back on."""
        source = super().answering(encodings, paired)
        if not (paired and isinstance(source.on_demand, PointsOnDemand)):
            return source
        narrowing = Narrowing(self._narrowing_rules, self._steps_for_a_point)
        return replace(source, on_demand=replace(source.on_demand, narrowing=narrowing))

    def _narrowing_rules(self) -> str:
        return self.library.rules("points/trees") + self.point_facts()

    @cached_property
    def _steps_for_a_point(self) -> float:
        """Roughly the work that it takes to ground points/trees.lp, for each point."""
        trees = self._ensemble.trees
        leaves = trees.scores[trees.column == LEAF]
        scores = max(int(np.count_nonzero(leaves)), len(leaves))
        ranks = sum(map(len, trees.ranks))
        return float(_STEPS_A_SCORE * scores * len(trees.base) + _STEPS_A_RANK * ranks)

    def point_facts(self) -> str:
        return TreeFacts(self.facts, self._ensemble, self._contests).text()

    def searching_family(self) -> Family:
        return PivotByPivotFamily(self)

    def pivot_contexts(self, o: int, u: int, v: int) -> list[Array] | None:
        """Find points at which another value brings another class nearer. With none, there is no pivot."""
        ensemble = self._ensemble
        tests = ensemble.tests(v)
        if any(test.pooled for test in tests):
            return []
        change = ensemble.trees.change_from(o, u)
        if change is None:
            return []

        compiled = ensemble.compile(change)
        everything = np.ones(self.space.length, bool)
        anchor = np.zeros(len(self.space.sizes), np.int64)
        found = []
        for test in tests:
            nearer = compiled.test(test._replace(lead=TOLERANCE, ties_pass=None))
            point = next(compiled.search(nearer, everything, anchor).candidates(), None)
            if point is not None:
                found.append(point)
        return found or None

    def cheapest_points(self, cheapest: Cheapest, value: int) -> bool:
        if self.model.exclusions:  # a box's cheapest points may be the excluded ones
            return False
        CheapestChanges(self._ensemble, cheapest, value).search()
        return True
