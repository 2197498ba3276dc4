"""A tree ensemble, with an accelerator that finds its cheapest changes by the search that it has already."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from aspx._arrays import Array, Codes
from aspx._boxes import box_of_flags
from aspx._classifiers.backend import Cheapest
from aspx._classifiers.family import Family
from aspx._classifiers.function.backend import OracleBackend
from aspx._classifiers.oracle_family import PivotByPivotFamily
from aspx._classifiers.trees.ensemble import Ensemble
from aspx._classifiers.trees.trees import ScoreTest
from aspx._model.decision import TOLERANCE
from aspx._model.table import QUICK_TABLE

# While no change is within the budget, that grows by this factor, or at least by the lowest price.
_GROWTH = 1.3
# So many tied points are decided at once.
_BATCH = 1024


class EnsembleBackend(OracleBackend):
    """Answers about boxes by the compiled search of the trees."""

    def serves(self) -> bool:
        return isinstance(self.model.decider, Ensemble)

    def suits(self) -> bool:
        return not self.model.can_tabulate(*QUICK_TABLE)

    def searching_family(self) -> Family:
        return PivotByPivotFamily(self)

    def pivot_contexts(self, o: int, u: int, v: int) -> list[Array] | None:
        """Find points at which another value brings another class nearer. With none, there is no pivot."""
        ensemble = cast(Ensemble, self.model.decider)
        tests, space = ensemble.tests(v), ensemble.space
        if any(test.pooled for test in tests) or (change := ensemble.trees.change_from(o, u)) is None:
            return []
        compiled, found = ensemble.compile(change), list[Array]()
        everything, anchor = np.ones(space.length, bool), np.zeros(len(space.sizes), np.int64)
        for test in tests:
            nearer = compiled.test(test._replace(lead=TOLERANCE, ties_pass=None))
            found += itertools.islice(compiled.search(nearer, everything, anchor).candidates(), 1)
        return found or None

    def cheapest_points(self, cheapest: Cheapest, value: int) -> bool:
        if self.model.exclusions:  # a box's cheapest points may be the excluded ones
            return False
        _CheapestChanges(cast(Ensemble, self.model.decider), cheapest, value).search()
        return True


class _CheapestChanges:
    """Offers `cheapest` the cheapest changes to a point whose decision is `value`."""

    def __init__(self, ensemble: Ensemble, cheapest: Cheapest, value: int) -> None:
        self._ensemble, self._cheapest, self._value = ensemble, cheapest, value
        self._tests = ensemble.tests(value)
        if ensemble.threshold is None and not ensemble.trees.single_score:
            winners = [winner for winner, _ in cheapest.problem.contests]
            self._tests = [test for test in self._tests if test.favoured[0] in winners]
        self._allowed = cheapest.offered | cheapest.problem.outside
        self._start = np.array(cheapest.start, np.int64)
        self._prices = ensemble.compiled.prices(
            np.where(self._allowed, cheapest.prices, np.inf), cheapest.most
        )

    def search(self) -> None:
        """Find some change, then the least cost by a rising budget, and then all that cost as little."""
        cheapest = self._cheapest
        flips = self._ensemble.counterexamples(self._ensemble.schema.width, self._value)
        flips.prefer(self._start)
        if (point := flips.find(box_of_flags(self._allowed))) is None:
            return
        cheapest.offer(np.array([point]))
        lowest_price = cheapest.prices.min(where=cheapest.prices > 0, initial=cheapest.cost + 1)
        budget = -lowest_price
        while budget < self._improving_budget():
            budget = max(budget + lowest_price, math.floor(budget * _GROWTH))
            for test in self._tests:
                self._improve(test, budget)
        for test in self._tests if cheapest.points else ():
            self._list_ties(test)

    def _improving_budget(self) -> float:
        """The most that a better change than the best so far may cost."""
        return self._cheapest.cost - bool(self._cheapest.points)

    def _improve(self, test: ScoreTest, budget: float) -> None:
        """Offer ever cheaper changes within the budget, until there is none."""
        prices = self._prices._replace(budget=float(min(budget, self._improving_budget())))
        search = self._ensemble.compiled.search(self._compiled(test), self._allowed, self._start, prices)
        for _ in search.candidates():
            self._cheapest.offer(np.array(list(itertools.islice(self._points(search.cheapest_values()), 1))))
            search.prices = prices._replace(budget=float(min(budget, self._improving_budget())))

    def _list_ties(self, test: ScoreTest) -> None:
        """Offer every change of the least cost, or one for each set of observations, up to the limit."""
        cheapest = self._cheapest
        # A change at no cost can join any set, so then no set rules out the boxes that hold it.
        one_for_a_set = cheapest.problem.by_set and cheapest.prices[cheapest.offered].all()
        prices = self._prices._replace(budget=float(cheapest.cost))
        search = self._ensemble.compiled.search(self._compiled(test), self._allowed, self._start, prices)
        most = 1 if one_for_a_set else None if cheapest.limit == math.inf else int(cheapest.limit) + 1
        waiting: list[Codes] = []
        for _ in search.candidates():
            waiting += itertools.islice(self._points(search.cheapest_values()), most)
            if one_for_a_set or len(waiting) >= min(_BATCH, cheapest.limit + 1 - len(cheapest.points)):
                rejected = cheapest.offer(np.array(waiting))
                if len(cheapest.points) > cheapest.limit:
                    return
                if one_for_a_set and not rejected:
                    search.pass_over(np.flatnonzero(waiting[0] != self._start))
                waiting = []
        if waiting:
            cheapest.offer(np.array(waiting))

    def _compiled(self, test: ScoreTest) -> Any:
        return self._ensemble.compiled_test(test, every_tree=True)

    def _points(self, values: Array) -> Iterator[Codes]:
        """Give each point that has only these values and not too many changes, the fewest changes first."""
        space, start = self._ensemble.space, self._start.tolist()
        choices: list[list[int]] = [[] for _ in start]
        for o, code in zip(space.owners[values].tolist(), space.codes[values].tolist(), strict=True):
            choices[o].insert(0 if code == start[o] else len(choices[o]), code)
        points = itertools.product(*choices)
        if self._cheapest.most >= len(start):
            return points
        return (point for point in points if np.count_nonzero(point != self._start) <= self._cheapest.most)
