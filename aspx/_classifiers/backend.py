"""What every backend offers. It answers questions about the classifier, and knows no definition."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias, cast

import numpy as np

from aspx._arrays import Array, Codes, Setting
from aspx._asp.facts import Compound, Facts
from aspx._asp.library import Library
from aspx._asp.propagator import OnDemand
from aspx._asp.solver import Found, Source, all_answers, optimal_answers
from aspx._boxes import Oracle, Space
from aspx._classifiers.family import Family, TableFamily
from aspx._classifiers.filtered import Excluding

Reader: TypeAlias = Callable[[Compound], Setting]

# The most points that the solver is given to choose among.
_MOST_JUDGED = 300


class CostProblem(NamedTuple):
    """What a shipped definition's answers are like, for a backend that can bound their cost.

    An answer is a set of `_member(O,V)` atoms, at `most` so many. `prices` has the cost of each value as
    a member, which may be infinite. Any other observation takes the worst of the values marked `outside`.
    In one of the `contests`, the first class then does at least as well as each of the others. With `by_set`,
    answers whose members are of the same observations count as one.
    """

    contests: Sequence[tuple[int, Sequence[int]]]
    prices: Array
    outside: Array
    most: int | None = None
    by_set: bool = False


class Cheapest:
    """Keeps the distinct `points` of least `cost` that are `accepted`, up to one more than the `limit`.

    Each is a change to the `start`. `report` hears of each better one.
    """

    def __init__(
        self,
        space: Space,
        problem: CostProblem,
        accepted: Callable[[Array], Array],
        limit: float,
        report: Callable[[Codes], None],
    ) -> None:
        self.space = space
        self.problem = problem
        self.limit = limit
        self._accepted = accepted
        self._report = report
        self.start = space.codes[problem.outside]
        self.offered = np.isfinite(problem.prices) & ~problem.outside
        self.prices = np.where(self.offered, problem.prices, 0)
        self.most = len(space.sizes) if problem.most is None else problem.most
        # Until there is a point, no change can cost more than this.
        self.cost = float(self.prices.sum())
        self.points: dict[Codes, Codes] = {}

    @property
    def budget(self) -> float:
        """The most that another point may cost. Costs are whole. With enough points, it must be less."""
        return self.cost - 1 if len(self.points) > self.limit else self.cost

    def offer(self, points: Array) -> int:
        """Keep any of these points that are accepted and cheapest so far. Count those not accepted."""
        accepted = points[self._accepted(points)]
        costs = self.prices[accepted + np.array(self.space.starts, int)].sum(axis=1)
        too_many_changes = (accepted != self.start).sum(axis=1) > self.most
        costs[too_many_changes] = math.inf
        least = costs.min(initial=math.inf)
        if least <= self.cost:
            self._keep(accepted[costs == least], least)
        return len(points) - len(accepted)

    def _keep(self, points: Array, cost: float) -> None:
        if cost < self.cost or not self.points:
            self.cost = cost
            self.points = {}
            self._report(tuple(points[0].tolist()))
        keys = points != self.start if self.problem.by_set else points
        for key, point in zip(keys.tolist(), points.tolist(), strict=True):
            if len(self.points) <= self.limit:
                self.points.setdefault(tuple(key), tuple(point))


def _changes(start: Codes, point: Codes) -> list[Setting]:
    return [(o, code) for o, code in enumerate(point) if code != start[o]]


class Backend(ABC):
    """One way to represent a classifier to the solver."""

    def __init__(self, facts: Facts, library: Library) -> None:
        self.facts, self.library, self.model = facts, library, facts.model
        self.space = Space(facts.schema.sizes[: facts.schema.width])

    @abstractmethod
    def serves(self) -> bool:
        """Say whether it can represent the model at all."""

    def suits(self) -> bool:
        """Say whether it should, if no earlier backend does."""
        return True

    @abstractmethod
    def forces(self, values: Collection[int] | None = None) -> Source:
        """Give what clingo needs for forces/3: at least on these values of the target, or on all."""

    def compressed(self) -> tuple[str, str] | None:
        """Name a file in `encodings/forces` and give facts for it, where the table is too long to export."""
        return None

    def family(self, classification: int) -> Family:
        """Give the rows that bear on the influences on a classification. This is an accelerator."""
        return TableFamily(self.model, classification)

    def cheapest(self, source: Source, problem: CostProblem, read: Reader, limit: float) -> Found[Setting]:
        """Find the optimal answers of a program that minimises the cost of its members.

        As an accelerator, the backend lists the cheapest points itself, if it can. The solver judges those by
        any constraints of a user's, and does the whole search if too few pass.
        """
        constrained = bool(source.statements)
        if constrained:
            problem = problem._replace(by_set=False)
        most = min(limit, _MOST_JUDGED) if constrained else limit
        demand = source.on_demand
        points = None if demand is None else self._listed(demand, problem, most)
        if demand is None or points is None:
            return optimal_answers(source, read, limit)
        if not (constrained and points):
            answers = [_changes(cast(Codes, demand.anchor), point) for point in points]
            return Found(answers, True) if len(answers) <= limit else Found(answers[:-1], False)
        one_of_them = demand.pinned(map(demand.space.box_of, points))
        found = all_answers(source.plus(one_of_them), read, limit)
        all_were_judged = len(points) <= most
        if not found.complete or (found.answers and all_were_judged):
            return found
        return optimal_answers(source, read, limit)

    def _listed(self, demand: OnDemand, problem: CostProblem, most: float) -> list[Codes] | None:
        """List the cheapest changed points, up to one more than `most`. None if this backend cannot."""
        start = self.facts.schema.values[1][problem.outside]
        if not len(start) or tuple(start.tolist()) != demand.anchor:
            return None
        target = self.facts.target
        value = int(self.model.decide(start[None], target)[0])
        winners = [winner for winner, _ in problem.contests]

        def accepted(points: Array) -> Array:
            return np.isin(self.model.decide(points, target), winners)

        counterexamples = demand.searches((target, value))[0]
        cheapest = Cheapest(demand.space, problem, accepted, most, counterexamples.remember)
        if value in winners or not self.cheapest_points(cheapest, value):
            return None
        return list(cheapest.points.values())

    def cheapest_points(self, cheapest: Cheapest, value: int) -> bool:
        """Offer it the cheapest changes to a point with this decision. False if this backend cannot."""
        return False

    def plain_oracle(self) -> Oracle:
        """Give what answers about boxes in Python. It need know nothing of exclusions."""
        raise NotImplementedError

    @cached_property
    def oracle(self) -> Oracle:
        oracle, exclusions = self.plain_oracle(), self.model.exclusions
        return Excluding(oracle, self.space, exclusions) if exclusions else oracle

    def on_demand(self) -> Source:
        """Give the source for a backend that answers while clingo solves, in the place of facts."""
        rules = self.library.rules("forces", "forces/network")
        return Source(f"{rules}_on_demand.\n", on_demand=OnDemand(self.oracle, self.space, self.facts.terms))

    def pivot_contexts(self, o: int, u: int, v: int) -> list[Array] | None:
        """Suggest points at which `o` = u gives the class v, and another value not. None proves none."""
        return []
