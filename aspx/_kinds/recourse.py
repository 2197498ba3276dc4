"""Recourse: every cheapest change that flips the decision, at the user's costs."""

from __future__ import annotations

import contextlib
import math
import numbers
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeVar, cast

import numpy as np

from aspx._arrays import Setting
from aspx._asp.facts import lines
from aspx._asp.solver import Found, Source, optimal_answers
from aspx._backends.base import CostProblem
from aspx._clock import OutOfTime, untimed, within
from aspx._errors import AspxError, check_count, listing
from aspx._infer.plans import TooDense
from aspx._kinds.contrastive import MOST_MOVED, ChangingQuestion
from aspx._kinds.explanandum import Case
from aspx._kinds.question import in_order
from aspx._model.bins import UNLIMITED, BoundedLabel
from aspx._model.domain import Domain
from aspx._model.instances import value_for
from aspx._model.labels import Label, number, plain, repeated
from aspx._model.schema import Schema
from aspx._results.base import Enumeration, Explanation, Frozen

T = TypeVar("T")

# Costs are scaled to whole numbers, which must come to no more than this all together.
_ROOM = 1 << 29
# A float that is the nearest to a fraction of up to this denominator stands for it, as 1 / 3 does.
_DENOMINATOR = 10**6
_DEFAULT_COST = Fraction(1)
# Once a limit has cut the ties short, the search for better ones to give takes at most so long.
_CHOOSING_SECONDS = 20.0

_BY_SET = """
_in_set(O) :- change(O,_).
#project _in_set/1.
"""
# The encoding's own costs come first, and distance only breaks their ties.
_NEAREST_OF_A_SET = """
:- change(O,_), not _in_set(O).
:- _in_set(O), not change(O,_).
#minimize{ D@-1000000,O : change(O,V), _distance(O,V,D) }.
"""


@dataclass(frozen=True, repr=False)
class Recourse(Enumeration, Explanation):
    """Each answer maps the changed observations to new values, at the same `cost`. With none, that is None.

    They start with the nearest answer for each different set of observations, and the other ties follow.
    If the costs were too fine to be kept exactly, another change may be cheaper by up to `rounding`.
    """

    target: Label
    value: Label
    to: Label | None
    restricted: bool
    outcomes: tuple[Label, ...]
    cost: float | None
    rounding: float


@dataclass(kw_only=True)
class RecourseQuestion(ChangingQuestion[Recourse]):
    """Every cheapest change that flips the decision. `to`, `frozen` and `where` are as in `contrastive`.

    By observation, `costs` has a number, `{(old, new): number}`, or a function of the old value and the
    new one that `apply` gives; the default is 1, and inf forbids.
    `directions` has "up", "down" or the values in order, and `between` a range `(low, high)`. Nothing
    changes to the missing value, unless `directions` lists it.

    >>> found = why.recourse(x, costs={"gpa": 5, "exam": 2.5})
    >>> list(found), found.cost
    ([{'first_time': '+', 'exam': '+'}], 3.5)
    """

    costs: Mapping[Label, Any] | None = None
    directions: Mapping[Label, Any] | None = None
    between: Mapping[Label, Any] | None = None
    max_changes: int | None = None

    encoding = "recourse"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_changes is not None:
            check_count("max_changes", self.max_changes, least=0)
            self.max_changes = min(int(self.max_changes), self.explanandum.schema.width)
        self._list = PriceList(self.explanandum.whole.schema, self.costs, self.directions, self.between)
        self._priced: tuple[Case, _Prices] | None = None

    @classmethod
    def reads_numbers(cls, options: Mapping[str, Any]) -> bool:
        return isinstance(costs := options.get("costs"), Mapping) and any(map(callable, costs.values()))

    def _prices(self, case: Case) -> _Prices:
        """Price each change that is permitted."""
        if self._priced is None or self._priced[0] != case:
            schema, pattern, numbers = self.explanandum.schema, self.explanandum.pattern, dict(case.numbers)
            given = [numbers.get(repr(name)) for name in schema.names]
            prices = {}
            for o, u in schema.values.T[self.offered(case)].tolist():
                if (price := self._list.price(pattern[o], case.point[o], u, given[o])) is not None:
                    prices[o, u] = price
            self._priced = case, _Prices(prices)
        return self._priced[1]

    def search(self, case: Case) -> Found[Setting]:
        """Find the ties, and put the nearest for each set of observations first.

        The ties of one set may fill the limit, or the time. Other sets and nearer ranges are then sought.
        """
        found = super().search(case)
        answers = found.answers
        if answers and not found.complete:
            with within(_CHOOSING_SECONDS):
                if len(set(map(_observations, answers))) < self.most:
                    answers = answers + self._one_for_each_set(case)
                firsts, _ = self._split_by_set(case, answers)
                answers = answers + self._nearest(case, firsts[:MOST_MOVED])
        firsts, others = self._split_by_set(case, self._exactly_cheapest(case, answers))
        return found._replace(answers=(firsts + others)[: self.limit])

    def _one_for_each_set(self, case: Case) -> list[list[Setting]]:
        """Find a cheapest answer for each different set of observations, as far as time allows."""
        source, selection = self.source(case).plus(_BY_SET), self.selection()
        with contextlib.suppress(OutOfTime, TooDense):
            if selection.optimal and self.unedited("support/cost_bound"):
                problem = self.cost_problem(case)._replace(by_set=True)
                return self.explanandum.flat.backend.cheapest(source, problem, self.read, self.most).answers
            return selection.answers(source, self.read, self.most).answers
        return []

    def _nearest(self, case: Case, answers: list[list[Setting]]) -> list[list[Setting]]:
        """For answers that could have nearer ranges, find ties that change the same observations and do."""
        distant = [answer for answer in answers if self._distance(case, answer) > len(answer)]
        if self.where is None and self.unedited():
            with untimed():
                return self.nearer(case, distant)
        found: list[list[Setting]] = []
        if not self.selection().heuristic:  # an edited encoding's minimal sets have no cost to tie at
            with contextlib.suppress(OutOfTime, TooDense):
                for answer in distant:
                    found += self._solved_nearest(case, _observations(answer))
        return found

    def _solved_nearest(self, case: Case, observations: frozenset[int]) -> list[list[Setting]]:
        """Ask the encoding for its nearest answer that changes just these observations."""
        facts = self.explanandum.facts
        text = facts.unary("_in_set", sorted(observations)) + _NEAREST_OF_A_SET
        for change in self._changes():
            if change[0] in observations:
                text += f"_distance({facts.terms.pair(*change)},{self._distance(case, [change])}).\n"
        return optimal_answers(self.source(case).plus(text), self.read, 1).answers

    def _distance(self, case: Case, answer: list[Setting]) -> int:
        """Count how many ranges away the new values are. One that is no range counts as one."""
        distance = 0
        for o, code in answer:
            bins, old = self.explanandum.schema.domains[o].bins, case.point[o]
            between_ranges = bins is not None and max(code, old) < len(bins.labels)
            distance += abs(code - old) if between_ranges else 1
        return distance

    def _split_by_set(
        self, case: Case, answers: list[list[Setting]]
    ) -> tuple[list[list[Setting]], list[list[Setting]]]:
        """Split answers into the nearest for each set of observations, and the rest. Both go by distance."""
        distinct = in_order(set(map(frozenset, answers)))
        firsts: dict[frozenset[int], list[Setting]] = {}
        others = []
        for answer in sorted(distinct, key=lambda answer: self._distance(case, answer)):
            if _observations(answer) in firsts:
                others.append(answer)
            else:
                firsts[_observations(answer)] = answer
        return list(firsts.values()), others

    def _exactly_cheapest(self, case: Case, answers: list[list[Setting]]) -> list[list[Setting]]:
        """Drop the answers that tie only because their costs were rounded to whole units."""
        prices = self._prices(case)
        if not prices.rounding or not self.unedited():
            return answers
        totals = prices.totals(answers)
        least = min(totals, default=None)
        return [answer for answer, total in zip(answers, totals, strict=True) if total == least]

    def source(self, case: Case) -> Source:
        facts, units = self.explanandum.facts, self._prices(case).units
        text = lines(f"cost({facts.terms.pair(*change)},{cost})" for change, cost in units.items())
        text += facts.binary("forbidden", (change for change in self._changes() if change not in units))
        text += "" if self.max_changes is None else f"max_changes({self.max_changes}).\n"
        return super().source(case).plus(f"{text}_member(O,V) :- change(O,V).\n")

    def cost_problem(self, case: Case) -> CostProblem:
        units = self._prices(case).units
        prices = np.array([units.get(change, np.inf) for change in self._changes()], float)
        return self.priced(case, prices, self.max_changes)

    def _changes(self) -> list[Setting]:
        return list(map(tuple, self.explanandum.schema.values.T.tolist()))

    def _with_bounds(self, answer: Frozen) -> Frozen:
        """Let each new range carry the bounds that `between` gives it, so that `apply` keeps to them."""
        if not self._list.bounds:
            return answer
        schema, bounded = self.explanandum.whole.schema, dict(answer)
        for name, label in answer.items():
            o = schema.index[name]
            if o in self._list.bounds and schema.domains[o].bins is not None:
                bounded[name] = BoundedLabel.of(label, self._list.bounds[o])
        return Frozen(bounded)

    def result(self, case: Case, found: Found[Setting]) -> Recourse:
        answers, prices = found.answers, self._prices(case)
        some_forbidden = len(prices.units) < self.offered(case).sum()
        restricted = self.restricted or self.max_changes is not None or some_forbidden
        return Recourse(
            tuple(map(self._with_bounds, self.labelled(answers))),
            found.complete,
            *self.explanandum.decision(case),
            to=self.wanted,
            restricted=bool(restricted),
            outcomes=self.outcomes(case, answers),
            cost=prices.least(answers),
            rounding=prices.rounding,
        )


def _observations(answer: list[Setting]) -> frozenset[int]:
    return frozenset(o for o, _ in answer)


class _Prices:
    """The prices of changes, as whole numbers of `units`, and the most that `rounding` can move a total."""

    def __init__(self, prices: dict[Setting, Fraction]) -> None:
        self._denominator = math.lcm(*{price.denominator for price in prices.values()})
        self._exact = {x: p.numerator * (self._denominator // p.denominator) for x, p in prices.items()}
        total, unit = sum(self._exact.values()), math.gcd(*set(self._exact.values())) or 1
        if total <= _ROOM * unit:
            self.units = {change: price // unit for change, price in self._exact.items()}
            self.rounding = 0.0
        else:
            self.units = {change: -(-price * _ROOM // total) for change, price in self._exact.items()}
            observations = len({o for o, _ in prices})
            self.rounding = float(Fraction(observations * total, _ROOM * self._denominator))

    def totals(self, answers: list[list[Setting]]) -> list[float]:
        """Add up each answer's prices exactly, on a scale of their own. A forbidden change costs inf."""
        exact = self._exact
        return [
            sum(map(exact.__getitem__, answer)) if all(map(exact.__contains__, answer)) else math.inf
            for answer in answers
        ]

    def least(self, answers: list[list[Setting]]) -> float | None:
        """Find the least that any of these answers costs."""
        least = min(self.totals(answers), default=None)
        return least if least is None or least == math.inf else least / self._denominator


class PriceList:
    """What each change costs, and which are forbidden."""

    def __init__(self, schema: Schema, costs: Any, directions: Any, between: Any) -> None:
        self._schema = schema
        self._costs = _by_observation(schema, "costs", costs, _costs)
        self._ranks = _by_observation(schema, "directions", directions, _ranks)
        self.bounds = _by_observation(schema, "between", between, _bounds)
        self._ranges = {o: _meeting(schema.domains[o], bounds) for o, bounds in self.bounds.items()}

    def price(self, o: int, old: int, new: int, given: float | None) -> Fraction | None:
        """None if the change is forbidden. `given` is the instance's own number, if it has one."""
        if o in self._ranks:
            if old not in (ranks := self._ranks[o]):
                raise AspxError(
                    f"{self._schema.names[o]!r} is {self._schema.label(o, old)!r}, which has no place in its "
                    "order; list the values in directions= (--directions), with that one among them"
                )
            if not ranks.get(new, -math.inf) > ranks[old]:
                return None
        elif self._schema.label(o, new) is None:
            return None
        if o in self._ranges and new not in self._ranges[o]:
            return None
        cost = self._costs.get(o, _DEFAULT_COST)
        if callable(cost):
            domain = self._schema.domains[o]
            before = value_for(domain, old, given)
            after = value_for(domain, new, given, self.bounds.get(o, UNLIMITED))
            try:
                return _cost(plain(cost(before, after)))
            except AspxError as error:
                raise AspxError(f"costs of {domain.name!r}: {error}") from None
        return cast(Fraction | None, cost.get((old, new), _DEFAULT_COST) if isinstance(cost, dict) else cost)


def _by_observation(schema: Schema, what: str, given: Any, read: Callable[[Domain, Any], T]) -> dict[int, T]:
    if given is not None and not hasattr(given, "items"):
        raise AspxError(f"{what} must be a mapping from observations, not {given!r}")
    found = {}
    for name, entry in () if given is None else given.items():
        o = schema.find(name, "observation")
        try:
            found[o] = read(schema.domains[o], entry)
        except AspxError as error:
            raise AspxError(f"{what} of {name!r}: {error}") from None
    return found


def _costs(domain: Domain, given: Any) -> Any:
    if not isinstance(given, Mapping):
        return given if callable(given) else _cost(given)
    costs: dict[tuple[int, int], Fraction | None] = {}
    for pair, cost in given.items():
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise AspxError(f"a transition is a pair (old, new), not {pair!r}")
        if costs.setdefault((domain.code(pair[0]), domain.code(pair[1])), _cost(cost)) != _cost(cost):
            raise AspxError(f"{pair!r} is the same transition as another, at another cost; keep one")
    return costs


def _cost(given: Any) -> Fraction | None:
    if (
        isinstance(given, bool)
        or not isinstance(given, numbers.Real | Decimal)
        or not (number(given) or 0) >= 0
    ):
        raise AspxError(f"a cost is a number of at least 0, or inf to forbid the change, not {given!r}")
    if number(given) == math.inf:
        return None
    exact = Fraction(str(given))
    simple = exact.limit_denominator(_DENOMINATOR)
    return simple if isinstance(given, float) and float(simple) == given else exact


def _ranks(domain: Domain, given: Any) -> dict[int, float]:
    """A change must raise the rank. A value that has none cannot be reached."""
    if isinstance(given, Iterable) and not isinstance(given, str | set | frozenset | Mapping):
        codes = list(map(domain.code, given))
        if twice := repeated(codes):
            raise AspxError(f"the order has {domain.labels[twice[0]]!r} twice; list each value once")
        return {code: at for at, code in enumerate(codes)}
    if not isinstance(given, str) or given not in ("up", "down"):
        raise AspxError(
            f"give 'up', 'down', or a list of values in the order they may be reached, not {given!r}"
        )
    spans = domain.spans
    if spans is None and not domain.ranked and not all(isinstance(x, bool | None) for x in domain.labels):
        raise AspxError(
            f"{given!r} has no meaning, since {listing(domain.labels, 8)} have no order; "
            "list them in the order in which they may be reached"
        )
    places = {
        code: float(label if isinstance(label, bool) else code)
        for code, label in enumerate(domain.labels)
        if label is not None
    }
    places = places if spans is None or domain.ranked else {code: low for code, (low, _) in spans.items()}
    return {code: place if given == "up" else -place for code, place in places.items()}


def _bounds(domain: Domain, given: Any) -> tuple[float, float]:
    ends = list(given) if isinstance(given, tuple | list) and len(given) == 2 else [math.nan] * 2
    low = -math.inf if ends[0] is None else number(ends[0])
    high = math.inf if ends[1] is None else number(ends[1])
    if low is None or high is None or not low <= high:
        raise AspxError(f"give two numbers (low, high), or None for an open end, not {given!r}")
    if domain.spans is None:
        raise AspxError(
            f"{listing(domain.labels, 8)} are not numbers; forbid values with costs of inf instead"
        )
    return low, high


def _meeting(domain: Domain, bounds: tuple[float, float]) -> set[int]:
    """The codes that stand for some number within the bounds."""
    codes = set()
    for code, (least, greatest) in (domain.spans or {}).items():
        if domain.bins is None:
            least, greatest = max(least, bounds[0]), min(greatest, bounds[1])
        else:
            least, greatest = domain.bins.part(code, bounds)
        if least <= greatest:
            codes.add(code)
    return codes
