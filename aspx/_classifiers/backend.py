"""What every backend offers. It answers questions about the classifier, and knows no definition."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import ClassVar, NamedTuple, TypeAlias

import numpy as np

from aspx._arrays import Array, Codes, Setting
from aspx._asp.facts import Compound, Facts
from aspx._asp.library import Library
from aspx._asp.points import PointsOnDemand
from aspx._asp.propagator import OnDemand
from aspx._asp.solver import Found, Source, all_answers, optimal_answers
from aspx._boxes import Oracle, Space
from aspx._classifiers.family import Family, TableFamily
from aspx._classifiers.filtered import Excluding
from aspx._inference.plans import WORK_PER_SECOND
from aspx._pairs import Bounds, PairOracle
from aspx._tuning import TUNING

Reader: TypeAlias = Callable[[Compound], Setting]

# The most points that the solver is given to choose among.
_MOST_JUDGED = 300
# Pairs of points are all tried if that is reckoned to take no longer than this.
_SECONDS_FOR_ALL_PAIRS = 0.02
# The representations in which the solver needs no help with any decision.
_COMPLETE = ("table", "diagram")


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


def _changes(start: Sequence[int], point: Codes) -> list[Setting]:
    return [(o, code) for o, code in enumerate(point) if code != start[o]]


class Backend(ABC):
    """One way to represent a classifier to the solver."""

    # If `forces` gives facts: the name of the files that read them, in `encodings/forces` and `points`.
    representation: ClassVar[str | None] = None

    def __init__(self, facts: Facts, library: Library) -> None:
        self.facts = facts
        self.library = library
        self.model = facts.model
        self.space = Space(facts.schema.sizes[: facts.schema.width])

    @abstractmethod
    def serves(self) -> bool:
        """Say whether it can represent the model at all."""

    def suits(self) -> bool:
        """Say whether it should, if none that the decider prefers does."""
        return True

    @abstractmethod
    def forces(self, values: Collection[int] | None = None) -> Source:
        """Give what clingo needs for forces/3: at least on these values of the target, or on all."""

    def answering(self, encodings: Collection[str], paired: bool = False) -> Source:
        """Give what clingo needs for some of the encodings forces, avoids, points and likelier.

        A program is `paired` if it has points that are alike.
        """
        if set(encodings) == {"forces"}:  # a propagator with nothing to answer would only slow the solver
            return self.forces()
        source = self.forces() if self.representation else self.on_demand()
        representation = self.representation if source.on_demand is None else "network"
        if "avoids" in encodings:
            source = source.plus(self.library.rules("avoids"))
        if "points" in encodings:
            source = source.plus(self.library.rules("points", f"points/{representation}"))
        if "likelier" in encodings:
            source = source.plus(self.library.rules("likelier"))
        if representation in _COMPLETE and "likelier" not in encodings:
            return source
        return self.with_propagator(source, points="points" in encodings)

    def with_propagator(self, source: Source, points: bool) -> Source:
        """Have the oracle answer whatever the facts leave open, about boxes and about any `points`."""
        terms = self.facts.terms
        if points:
            return replace(source, on_demand=PointsOnDemand(self.oracle, self.space, terms, pairs=self.pairs))
        return replace(source, on_demand=OnDemand(self.oracle, self.space, terms))

    def bounds(self) -> Bounds:
        """Give what can be proved about many pairs of points at once."""
        return Bounds()

    def few_points(self) -> int:
        """Say how many points are few enough to try all their pairs."""
        few = _SECONDS_FOR_ALL_PAIRS * WORK_PER_SECOND / max(self.model.work_per_row, 1)
        return int(np.clip(few, *TUNING.few_points))

    @cached_property
    def pairs(self) -> PairOracle:
        """What answers about pairs of points in Python."""
        model = self.model
        few = self.few_points()
        bounds = self.bounds() if TUNING.bounds_pairs else Bounds()
        return PairOracle(self.space, self.oracle, model.logs, model.decider.tolerance, bounds, few)

    def compressed(self) -> tuple[str, str] | None:
        """Name a file in `encodings/forces` and give facts for it, where the table is too long to export."""
        return None

    def point_facts(self) -> str | None:
        """Give facts for a file in `encodings/points`, where the table is too long to export."""
        compressed = self.compressed()
        return None if compressed is None else compressed[1]

    def family(self, classification: int) -> Family:
        """Give the rows that bear on the influences on a classification. This is an accelerator."""
        return TableFamily(self.model, classification)

    def cheapest(self, source: Source, problem: CostProblem, read: Reader, limit: float) -> Found[Setting]:
        """Find the optimal answers of a program that minimises the cost of its members.

        As an accelerator, the backend lists the cheapest points itself, if it can. The solver judges those by
        any constraints of a user's, and does the whole search if too few pass.
        """
        demand = source.on_demand
        found = None
        if demand is not None and source.statements:
            found = self._cheapest_that_pass(source, demand, problem, read, limit)
        elif demand is not None:
            found = self._cheapest_changes(demand, problem, limit)
        return optimal_answers(source, read, limit) if found is None else found

    def _cheapest_changes(
        self, demand: OnDemand, problem: CostProblem, limit: float
    ) -> Found[Setting] | None:
        """Give the backend's own cheapest points as the answers, or None if it cannot list them."""
        cheapest = self._list_cheapest(demand, problem, limit)
        if cheapest is None:
            return None
        start = cheapest.start.tolist()
        answers = [_changes(start, point) for point in cheapest.points.values()]
        if len(answers) > limit:  # the extra one shows only that there are more
            return Found(answers[:-1], False)
        return Found(answers, True)

    def _cheapest_that_pass(
        self, source: Source, demand: OnDemand, problem: CostProblem, read: Reader, limit: float
    ) -> Found[Setting] | None:
        """Have the solver judge the cheapest points by a user's constraints. None if that settles nothing."""
        most = min(limit, _MOST_JUDGED)
        # A constraint may tell apart two points that change the same observations.
        cheapest = self._list_cheapest(demand, problem._replace(by_set=False), most)
        if cheapest is None:
            return None
        points = list(cheapest.points.values())
        if not points:
            return Found([], True)
        one_of_them = demand.pinned(map(demand.space.box_of, points))
        found = all_answers(source.plus(one_of_them), read, limit)
        if not found.complete:  # it reached the limit, or ran out of time
            return found
        # With no answer, a dearer point may pass. With more points than were listed, one of those may.
        all_were_judged = len(points) <= most
        return found if found.answers and all_were_judged else None

    def _list_cheapest(self, demand: OnDemand, problem: CostProblem, most: float) -> Cheapest | None:
        """List the cheapest changes to the instance, up to one more than `most`. None if this backend cannot.

        The problem must be one of changes: whatever is not a member keeps the instance's value.
        """
        start = self.space.codes[problem.outside]
        if not len(start) or tuple(start.tolist()) != demand.anchor:
            return None
        target = self.facts.target
        decision = int(self.model.decide(start[None], target)[0])
        winners = [winner for winner, _ in problem.contests]

        def accepted(points: Array) -> Array:
            return np.isin(self.model.decide(points, target), winners)

        counterexamples = demand.searches((target, decision))[0]
        cheapest = Cheapest(demand.space, problem, accepted, most, counterexamples.remember)
        if decision in winners:
            return None
        return cheapest if self.cheapest_points(cheapest, decision) else None

    def cheapest_points(self, cheapest: Cheapest, value: int) -> bool:
        """Offer it the cheapest changes to a point with this decision. False if this backend cannot."""
        return False

    def plain_oracle(self) -> Oracle:
        """Give what answers about boxes in Python. It need know nothing of exclusions."""
        raise NotImplementedError

    @cached_property
    def oracle(self) -> Oracle:
        """What answers about boxes, and passes over the points that are excluded."""
        oracle = self.plain_oracle()
        exclusions = self.model.exclusions
        return Excluding(oracle, self.space, exclusions) if exclusions else oracle

    def on_demand(self) -> Source:
        """Give the source for a backend that answers while clingo solves, in the place of facts."""
        rules = self.library.rules("forces", "forces/network")
        return Source(f"{rules}_on_demand.\n", on_demand=OnDemand(self.oracle, self.space, self.facts.terms))

    def pivot_contexts(self, o: int, u: int, v: int) -> list[Array] | None:
        """Suggest points at which `o` = u gives the class v, and another value not. None proves none."""
        return []
