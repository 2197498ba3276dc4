"""A tree ensemble, with an accelerator that finds its cheapest changes by the search that it has already.

Only the best values change: they must now fit a budget, whose own multiplier is a rate of exchange.
"""

import functools
import itertools
import math
from typing import cast

import numpy as np

from aspx._arrays import Array
from aspx._backends.base import Cheapest
from aspx._backends.oracle import OracleBackend
from aspx._backends.table import QUICK_TABLE
from aspx._model.decision import TOLERANCE
from aspx._model.ensemble import Ensemble
from aspx._model.tree_search import Part, ScoreTest, Splits, TreeSearch

# A part of up to so many points has them all tried: while the least cost is sought, and once it is known.
_FEW_POINTS, _LISTED_POINTS = 64, 4096


class EnsembleBackend(OracleBackend):
    def serves(self) -> bool:
        return isinstance(self.model.decider, Ensemble)

    def suits(self) -> bool:
        return not self.model.can_tabulate(*QUICK_TABLE)

    def pivot_contexts(self, o: int, u: int, v: int) -> list[Array] | None:
        """There is none if no other value brings any context nearer another class, beyond the tolerance."""
        ensemble, found = cast(Ensemble, self.model.decider), []
        tests, space = ensemble.tests(v), ensemble.space
        if any(test.pooled for test in tests) or (change := ensemble.trees.change_from(o, u)) is None:
            return []
        for test in tests:
            search = TreeSearch(Splits(change, space), test._replace(lead=TOLERANCE), lambda totals: True)
            for flags in itertools.islice(search.boxes(np.ones(space.length, bool)), 1):
                found.append(space.first_of(flags))
        return found or None

    def cheapest_points(self, cheapest: Cheapest, value: int) -> bool:
        if self.model.exclusions:  # a box's cheapest points may be the excluded ones
            return False
        ensemble, winners = cast(Ensemble, self.model.decider), [x for x, _ in cheapest.problem.contests]
        tests = ensemble.tests(value)
        if ensemble.threshold is None and not ensemble.trees.single_score:
            tests = [test for test in tests if test.favoured[0] in winners]
        searches = [_Affordable(ensemble, test, value, cheapest) for test in tests]
        for listing in (False, True):
            for search in searches if cheapest.points or not listing else ():
                search.run(listing)
        return True


class _Affordable(TreeSearch):
    def __init__(self, ensemble: Ensemble, test: ScoreTest, value: int, cheapest: Cheapest) -> None:
        super().__init__(
            ensemble.splits, test, functools.partial(ensemble.flips, code=value), every_tree=True
        )
        self._cheapest, self._listing, self._own = cheapest, False, cheapest.start + self.first_places

    @property
    def _budget(self) -> float:
        cheapest = self._cheapest
        return cheapest.budget if self._listing else cheapest.cost - bool(cheapest.points)

    def run(self, listing: bool) -> None:
        """Offer a point of the least cost; or if `listing`, all that cost as little as the best known."""
        self._listing, cheapest = listing, self._cheapest
        for flags in self.boxes(cheapest.offered | cheapest.problem.outside):
            if self._volume(flags) > self._few:  # its points are all decided alike
                flags = flags & (self._extras(flags)[0] == 0)
            codes = np.split(self.space.codes[flags], np.add.reduceat(flags, self.first_places).cumsum()[:-1])
            count = (
                self._volume(flags)
                if self._volume(flags) <= self._few
                else min(cheapest.limit + 1, self._volume(flags))
            )
            cheapest.offer(np.array(list(itertools.islice(itertools.product(*codes), int(count)))))
            if listing and len(cheapest.points) > cheapest.limit:
                return

    @property
    def _few(self) -> int:
        return _LISTED_POINTS if self._listing and self._cheapest.limit > _FEW_POINTS else _FEW_POINTS

    def _volume(self, flags: Array) -> int:
        return math.prod(np.add.reduceat(flags, self.first_places).tolist())

    def _extras(self, flags: Array) -> tuple[Array, float]:
        """What each value costs above its observation's cheapest, and the budget that those leave."""
        least = np.minimum.reduceat(np.where(flags, self._cheapest.prices, 1e18), self.first_places)
        return self._cheapest.prices - least.take(self.space.owners), self._budget - least.sum()

    def bounded(self, flags: Array, nodes: Array) -> Part | None:
        (extras, spare), changed = self._extras(flags), ~flags.take(self._own)
        flags = flags & (extras <= spare)
        if (room := self._cheapest.most - changed.sum()) <= 0:
            flags &= (room == 0) & (changed.take(self.space.owners) | self._cheapest.problem.outside)
        one_set = (
            self._cheapest.problem.by_set and (np.add.reduceat(flags, self.first_places)[~changed] == 1).all()
        )
        if one_set and self._listing and tuple(changed.tolist()) in self._cheapest.points:
            return None
        return super().bounded(flags, nodes)

    def settled(self, part: Part) -> bool:
        return super().settled(part) or self._volume(part.flags) <= self._few

    def best_values(self, earnings: Array) -> tuple[float, Array]:
        """Any rate gives a bound. Those are tried at which an observation just keeps to its cheapest."""
        extras, spare = self._extras(earnings > -np.inf)
        gains = earnings - np.maximum.reduceat(
            np.where(extras == 0, earnings, -np.inf), self.first_places
        ).take(self.space.owners)
        rates = np.maximum.reduceat(gains / np.maximum(extras, 1), self.first_places)
        rates = np.append(rates[rates > 0] * (1 + 1e-9), 0)
        bounds = np.maximum.reduceat(earnings - rates[:, None] * extras, self.first_places, axis=1).sum(
            axis=1
        )
        rate = rates[(bounds + rates * spare).argmin()]
        earned, regrets = super().best_values(earnings - rate * extras)
        return earned + rate * spare, regrets
