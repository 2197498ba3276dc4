"""What every backend offers. It answers questions about the classifier, and knows no definition."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from aspx._arrays import Array, Codes, Setting
from aspx._asp.facts import Compound, Facts
from aspx._asp.library import Library
from aspx._asp.propagator import OnDemand
from aspx._asp.solver import Found, Source, all_answers, optimal_answers
from aspx._backends.family import Family, TableFamily
from aspx._backends.filtered import Excluding
from aspx._boxes import Oracle, Space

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
        self.space, self.problem, self.limit, self._accepted, self._report = (
            space,
            problem,
            limit,
            accepted,
            report,
        )
        self.start, self.offered = (
            space.codes[problem.outside],
            np.isfinite(problem.prices) & ~problem.outside,
        )
        self.prices = np.where(self.offered, problem.prices, 0)
        self.most = len(space.sizes) if problem.most is None else problem.most
        self.cost, self.points = float(self.prices.sum()), dict[Codes, Codes]()

    @property
    def budget(self) -> float:
        """Costs are whole numbers. With enough points, only a cheaper one is of use."""
        return self.cost - (len(self.points) > self.limit)

    def offer(self, points: Array) -> int:
        """How many of them are not accepted."""
        offered, points = len(points), points[self._accepted(points)]
        costs = self.prices[points + np.array(self.space.starts, int)].sum(axis=1)
        costs[(points != self.start).sum(axis=1) > self.most] = math.inf
        if (least := costs.min(initial=math.inf)) <= self.cost:
            best = points[costs == least]
            if least < self.cost or not self.points:
                self.cost, self.points = least, {}
                self._report(tuple(best[0].tolist()))
            keys = best != self.start if self.problem.by_set else best
            for key, point in zip(keys.tolist(), best.tolist(), strict=True):
                if len(self.points) <= self.limit:
                    self.points.setdefault(tuple(key), tuple(point))
        return offered - len(points)


class Backend(ABC):
    def __init__(self, facts: Facts, library: Library) -> None:
        self.facts, self.library, self.model = facts, library, facts.model
        self.space = Space(facts.schema.sizes[: facts.schema.width])

    @abstractmethod
    def serves(self) -> bool:
        """Whether it can represent the model at all."""

    def suits(self) -> bool:
        """Whether it should, if no earlier backend does."""
        return True

    @abstractmethod
    def forces(self, values: Collection[int] | None = None) -> Source:
        """What clingo needs in order to know forces/3: at least on these values of the target, or on all."""

    def compressed(self) -> tuple[str, str] | None:
        """For stock clingo, where the table is too long: a file in `encodings/forces`, and facts for it."""
        return None

    def family(self, classification: int) -> Family:
        """An accelerator: the rows that bear on the influences on a classification."""
        return TableFamily(self.model, classification)

    def cheapest(self, source: Source, problem: CostProblem, read: Reader, limit: float) -> Found[Setting]:
        """An accelerator: the optimal answers of a program that minimises the cost of its members.

        The solver judges any `cheapest_points` by a user's constraints, and searches if too few pass.
        """
        demand, most = source.on_demand, min(limit, _MOST_JUDGED) if source.statements else limit
        start, c = self.facts.schema.values[1][problem.outside], self.facts.target
        if demand is None or not len(start) or tuple(start.tolist()) != demand.anchor:
            return optimal_answers(source, read, limit)
        value, winners = int(self.model.decide(start[None], c)[0]), [winner for winner, _ in problem.contests]
        cheapest = Cheapest(
            demand.space,
            problem._replace(by_set=problem.by_set and not source.statements),
            lambda points: np.isin(self.model.decide(points, c), winners),
            most,
            demand.searches((c, value))[0].remember,
        )
        if value in winners or not self.cheapest_points(cheapest, value):
            return optimal_answers(source, read, limit)
        points = list(cheapest.points.values())
        if not (source.statements and points):
            changes = [[(o, code) for o, code in enumerate(point) if code != start[o]] for point in points]
            return Found(changes, True) if len(points) <= limit else Found(changes[:-1], False)
        found = all_answers(source.plus(demand.pinned(map(demand.space.box_of, points))), read, limit)
        if not found.complete or (found.answers and len(points) <= most):
            return found
        return optimal_answers(source, read, limit)

    def cheapest_points(self, cheapest: Cheapest, value: int) -> bool:
        """Offer it the cheapest changes to a point with this decision. False if this backend cannot."""
        return False

    def plain_oracle(self) -> Oracle:
        """What answers about boxes in Python. It need know nothing of exclusions."""
        raise NotImplementedError

    @cached_property
    def oracle(self) -> Oracle:
        oracle, exclusions = self.plain_oracle(), self.model.exclusions
        return Excluding(oracle, self.space, exclusions) if exclusions else oracle

    def on_demand(self) -> Source:
        """For a backend that answers while clingo solves, in the place of facts."""
        rules = self.library.rules("forces", "forces/network")
        return Source(f"{rules}_on_demand.\n", on_demand=OnDemand(self.oracle, self.space, self.facts.terms))

    def pivot_contexts(self, o: int, u: int, v: int) -> list[Array] | None:
        """Points at which `o` = u may give the class v, and another value not. None is a proof of none."""
        return []
