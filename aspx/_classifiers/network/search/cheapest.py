"""An accelerator that finds the cheapest changes on a network with small parts, such as TAN.

The solver cannot add "little cost" to "enough odds", and would try every set. Max-sum can: for any rate of
exchange between them, it gives the best that a partial choice can come to (a Lagrangian bound). Branch and
bound with several rates at once lists the cheapest points that flip.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from aspx._arrays import Array
from aspx._classifiers.backend import Cheapest
from aspx._classifiers.network.search.max_sum import Buckets, MaxSum, Term
from aspx._classifiers.network.search.messages import CERTAIN
from aspx._classifiers.network.search.oracle import OddsTest
from aspx._clock import tick
from aspx._inference.inference import Joint

# The rates that are tried in search of the best, and those that are then used, as multiples of it.
_SURVEY = 2.0 ** np.arange(-12, 13)
_AROUND = np.array([0.25, 0.5, 0.7, 0.85, 1, 1.2, 1.4, 2, 4])
# The numbers that one step of the search works on at once.
_CELLS = 1 << 17
_SLACK, _MOST_NEAR_TIES = 1e-6, 5_000


class PointSearch:
    """A branch and bound that offers `cheapest` the points that may pass all the tests of a contest.

    A *column* is one bound, of the form `a * margin + b * spare changes + c * spare cost >= 0`. It is stored
    as `(test, a, b, c)`, where `test` is the index of the test whose margin is meant.
    """

    def __init__(self, joint: Joint, cheapest: Cheapest) -> None:
        self._joint = joint
        self._cheapest = cheapest
        self._space = cheapest.space
        self._most = cheapest.most
        self._prices = cheapest.prices
        self._counts = cheapest.offered.astype(float)
        allowed = np.flatnonzero(cheapest.offered | cheapest.problem.outside)
        self._box = sum(1 << at for at in allowed.tolist())

    def search(self, tests: Sequence[OddsTest]) -> bool:
        """Offer the cheapest points that pass all these tests, and say whether it could finish.

        It gives up after too many near ties, which the bounds cannot tell from flips.
        """
        columns = self._columns(tests)
        max_sum, best = self._maximised(tests, columns)
        near_ties = 0
        for points in self._branch(max_sum, best, by_cost=columns[:, 3]):
            near_ties += self._cheapest.offer(points)
            if near_ties > _MOST_NEAR_TIES:
                return False
        return True

    def _columns(self, tests: Sequence[OddsTest]) -> Array:
        """Choose the bounds: each test at rates around its best, and each test and each limit alone."""
        unit = float(np.median(self._prices[self._prices > 0])) if self._prices.any() else 1.0
        columns = []
        for at, test in enumerate(tests):
            rate = self._best_rate(test, _SURVEY * unit, by_cost=True)
            columns += [(at, rate * factor, 0, 1) for factor in _AROUND] + [(at, 1, 0, 0)]
            if self._most < self._joint.width:
                rate = self._best_rate(test, _SURVEY, by_cost=False)
                columns += [(at, rate * factor, 1, 0) for factor in _AROUND[1::2]]
        return np.array([*columns, (0, 0, 1, 0), (0, 0, 0, 1)])

    def _best_rate(self, test: OddsTest, rates: Array, by_cost: bool) -> float:
        """Pick the rate that gives the tightest bound, in exchange for cost or else for changes."""
        columns = np.array([(0, rate, not by_cost, by_cost) for rate in rates])
        _, best = self._maximised([test], columns)
        return float(rates[best.argmin()])

    def _maximised(self, tests: Sequence[OddsTest], columns: Array) -> tuple[MaxSum, Array]:
        """Run max-sum, and give it with each column's greatest value, before the budget is added."""
        space = self._space
        which = columns[:, 0].astype(int)
        per_margin, per_change, per_cost = columns[:, 1:].T
        odds = []
        for part in self._joint.small:
            odds.append(np.stack([test.log_odds(part.logs()) for test in tests], -1))
        bounds = np.array([test.bound for test in tests]).clip(-1e3, 1e3)
        # A finite stand-in for a certainty only loosens the bounds.
        finite_total = sum(np.abs(x[np.abs(x) < CERTAIN / 2]).max(initial=0) for x in odds)
        room_for_bounds = 2e3 if bounds.any() else 0.0
        span = 2 * finite_total + room_for_bounds + 1
        terms = [
            Term(part.axes[:-1], x.clip(-span, span)[..., which] * per_margin)
            for part, x in zip(self._joint.small, odds, strict=True)
        ]
        charges = -np.outer(self._counts, per_change) - np.outer(self._prices, per_cost)
        for observation, values in enumerate(np.split(charges, space.starts[1:])):
            terms.append(Term((observation,), values))
        max_sum = MaxSum(Buckets(terms, space, (), len(columns)))
        best = sum(term.values for term in max_sum.remainder(self._box))
        return max_sum, best - per_margin * bounds[which] + per_change * self._most

    def _branch(self, max_sum: MaxSum, best: Array, by_cost: Array) -> Iterator[Array]:
        """Yield batches of the points that no column rules out.

        The search is depth first, many partial points at a time, and those with the least bound on their cost
        first. A partial point's `values` are the most that each column can still come to.
        """
        steps = max_sum.choice_steps()
        priced = by_cost > 0
        stack = [(0, np.zeros((1, self._joint.width), np.int32), best[None] + _SLACK)]
        while stack:
            tick()
            depth, points, values = stack.pop()
            hopeful = (values + by_cost * self._cheapest.budget >= 0).all(axis=1)
            points, values = points[hopeful], values[hopeful]
            if depth == len(steps):
                if len(points):
                    yield points
                continue
            observation, rest, codes, reduced_costs = steps[depth]
            values = values[:, None] - reduced_costs[tuple(points[:, rest].T)]
            rows, choices = np.nonzero((values + by_cost * self._cheapest.budget >= 0).all(axis=2))
            order = np.argsort(-values[rows, choices][:, priced].min(axis=1), kind="stable")
            rows, choices = rows[order], choices[order]
            points, values = points[rows], values[rows, choices]
            points[:, observation] = codes[choices]
            size = self._batch_size(len(best))
            for start in reversed(range(0, len(points), size)):
                batch = slice(start, start + size)
                stack.append((depth + 1, points[batch], values[batch]))

    def _batch_size(self, columns: int) -> int:
        """Say how many partial points to extend at once: few, until a first point has set the budget."""
        cells_per_point = columns * max(self._space.sizes) + self._joint.width
        size = max(_CELLS // cells_per_point, 1)
        return size if self._cheapest.points else min(size, 16)
