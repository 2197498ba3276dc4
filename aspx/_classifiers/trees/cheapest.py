"""An accelerator that finds an ensemble's cheapest changes, by the compiled search within a budget."""

import itertools
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from aspx._arrays import Array, Codes
from aspx._boxes import box_of_flags
from aspx._classifiers.backend import Cheapest
from aspx._classifiers.trees.ensemble import Ensemble
from aspx._classifiers.trees.trees import ScoreTest

if TYPE_CHECKING:
    from aspx._classifiers.trees.search import TreeSearch

# While no change is within the budget, that grows by this factor, or at least by the lowest price.
_GROWTH = 1.3
# So many tied points are decided at once.
_BATCH = 1024


class CheapestChanges:
    """Offers `cheapest` the cheapest changes to a point whose decision is `value`."""

    def __init__(self, ensemble: Ensemble, cheapest: Cheapest, value: int) -> None:
        self._ensemble = ensemble
        self._cheapest = cheapest
        self._value = value
        self._tests = ensemble.tests(value)
        if ensemble.threshold is None and not ensemble.trees.single_score:
            winners = [winner for winner, _ in cheapest.problem.contests]
            self._tests = [test for test in self._tests if test.favoured[0] in winners]
        self._allowed = cheapest.offered | cheapest.problem.outside
        self._start = np.array(cheapest.start, np.int64)
        prices = np.where(self._allowed, cheapest.prices, np.inf)
        self._prices = ensemble.compiled.prices(prices, cheapest.most)

    def search(self) -> None:
        """Find some change, then the least cost by a rising budget, and then all that cost as little."""
        cheapest = self._cheapest
        flips = self._ensemble.counterexamples(self._ensemble.schema.width, self._value)
        flips.prefer(self._start)
        point = flips.find(box_of_flags(self._allowed))
        if point is None:
            return
        cheapest.offer(np.array([point]))

        lowest_price = cheapest.prices.min(where=cheapest.prices > 0, initial=cheapest.cost + 1)
        budget = -lowest_price
        while budget < self._improving_budget():
            budget = max(budget + lowest_price, math.floor(budget * _GROWTH))
            for test in self._tests:
                self._improve(test, budget)

        if cheapest.points:
            for test in self._tests:
                self._list_ties(test)

    def _improving_budget(self) -> float:
        """Give the most that a better change than the best so far may cost. Costs are whole."""
        return self._cheapest.cost - 1 if self._cheapest.points else self._cheapest.cost

    def _begin(self, test: ScoreTest, budget: float) -> "TreeSearch":
        """Begin a search for the changes within a budget that pass a test."""
        compiled_test = self._ensemble.compiled_test(test, every_tree=True)
        prices = self._prices._replace(budget=float(budget))
        return self._ensemble.compiled.search(compiled_test, self._allowed, self._start, prices)

    def _improve(self, test: ScoreTest, budget: float) -> None:
        """Offer ever cheaper changes within the budget, until there is none."""
        search = self._begin(test, min(budget, self._improving_budget()))
        for _ in search.candidates():
            self._cheapest.offer(np.array(self._points(search, most=1)))
            search.prices = search.prices._replace(budget=float(min(budget, self._improving_budget())))

    def _list_ties(self, test: ScoreTest) -> None:
        """Offer every change of the least cost, or one for each set of observations, up to the limit."""
        cheapest = self._cheapest
        # A change at no cost can join any set, so then no set rules out the boxes that hold it.
        one_for_a_set = cheapest.problem.by_set and cheapest.prices[cheapest.offered].all()
        most_of_a_box = 1 if one_for_a_set else cheapest.limit + 1
        search = self._begin(test, cheapest.cost)
        waiting: list[Codes] = []
        for _ in search.candidates():
            waiting += self._points(search, most_of_a_box)
            still_wanted = cheapest.limit + 1 - len(cheapest.points)
            if not one_for_a_set and len(waiting) < min(_BATCH, still_wanted):
                continue
            rejected = cheapest.offer(np.array(waiting))
            if len(cheapest.points) > cheapest.limit:
                return
            if one_for_a_set and not rejected:
                search.pass_over(np.flatnonzero(waiting[0] != self._start))
            waiting = []
        if waiting:
            cheapest.offer(np.array(waiting))

    def _points(self, search: "TreeSearch", most: float) -> list[Codes]:
        """List at `most` so many of the cheapest points in the box of a search's latest candidate."""
        points = self._points_with(search.cheapest_values())
        return list(points if most == math.inf else itertools.islice(points, int(most)))

    def _points_with(self, values: Array) -> Iterator[Codes]:
        """Give each point that has only these values and not too many changes, the fewest changes first."""
        space = self._ensemble.space
        start = self._start.tolist()
        choices: list[list[int]] = [[] for _ in start]
        for o, code in zip(space.owners[values].tolist(), space.codes[values].tolist(), strict=True):
            if code == start[o]:
                choices[o].insert(0, code)
            else:
                choices[o].append(code)
        points = itertools.product(*choices)
        if self._cheapest.most >= len(start):
            return points
        return (point for point in points if np.count_nonzero(point != self._start) <= self._cheapest.most)
