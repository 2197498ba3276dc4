"""Recourse: every cheapest change that flips the decision, at the user's costs."""

from __future__ import annotations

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
from aspx._asp.solver import Found, Source
from aspx._backends.base import CostProblem
from aspx._clock import untimed
from aspx._errors import AspxError, check_count, listing
from aspx._kinds.contrastive import ChangingQuestion
from aspx._kinds.explanandum import Case
from aspx._model.domain import Domain
from aspx._model.ensemble import Ensemble
from aspx._model.instances import value_for
from aspx._model.labels import Label, number, plain, repeated
from aspx._model.ranges import Range
from aspx._model.schema import Schema
from aspx._results.base import Enumeration, Explanation

T = TypeVar("T")

# Costs are scaled to whole numbers, which must come to no more than this all together.
_ROOM = 1 << 29
# A float that is the nearest to a fraction of up to this denominator stands for it, as 1 / 3 does.
_DENOMINATOR = 10**6


@dataclass(frozen=True, repr=False)
class Recourse(Enumeration, Explanation):
    """Each answer maps the changed observations to new values, at the same `cost`. With none, that is None.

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
        self._priced: tuple[Case, dict[Setting, Fraction]] | None = None

    @classmethod
    def reads_numbers(cls, options: Mapping[str, Any]) -> bool:
        return isinstance(costs := options.get("costs"), Mapping) and any(map(callable, costs.values()))

    def _prices(self, case: Case) -> dict[Setting, Fraction]:
        """Of each change that is permitted."""
        if self._priced is None or self._priced[0] != case:
            schema, pattern, numbers = self.explanandum.schema, self.explanandum.pattern, dict(case.numbers)
            prices = {
                (o, u): self._list.price(pattern[o], case.point[o], u, numbers.get(repr(schema.names[o])))
                for o, u in schema.values.T[self.offered(case)].tolist()
            }
            self._priced = case, {change: price for change, price in prices.items() if price is not None}
        return self._priced[1]

    def search(self, case: Case) -> Found[Setting]:
        """For an ensemble, the nearest come first."""
        found = super().search(case)
        if not found.answers or not isinstance(self.explanandum.model.decider, Ensemble):
            return found
        answers = sorted(found.answers, key=lambda answer: sum(abs(u - case.point[o]) for o, u in answer))
        with untimed():
            first = answers[0] if found.complete else self.nearer(case, answers[0])
        return found._replace(answers=answers if first in answers else [first, *answers[1:]])

    def source(self, case: Case) -> Source:
        facts, (units, _) = self.explanandum.facts, _in_units(self._prices(case))
        text = lines(f"cost({facts.terms.pair(*change)},{cost})" for change, cost in units.items())
        text += facts.binary("forbidden", (change for change in self._changes() if change not in units))
        text += "" if self.max_changes is None else f"max_changes({self.max_changes}).\n"
        return super().source(case).plus(f"{text}_member(O,V) :- change(O,V).\n")

    def cost_problem(self, case: Case) -> CostProblem:
        units, _ = _in_units(self._prices(case))
        prices = np.array([units.get(change, np.inf) for change in self._changes()], float)
        return self.priced(case, prices, self.max_changes)

    def _changes(self) -> list[Setting]:
        return list(map(tuple, self.explanandum.schema.values.T.tolist()))

    def result(self, case: Case, found: Found[Setting]) -> Recourse:
        answers, prices = found.answers, self._prices(case)
        totals = [sum(prices.get(change, math.inf) for change in answer) for answer in answers]
        least, (_, rounding) = min(totals, default=None), _in_units(prices)
        if rounding and self.unedited():  # answers that tie in whole units may differ in their exact costs
            answers = [answer for answer, total in zip(answers, totals, strict=True) if total == least]
        restricted = self.restricted or self.max_changes is not None or len(prices) < self.offered(case).sum()
        return Recourse(
            self.labelled(answers),
            found.complete,
            *self.explanandum.decision(case),
            to=self.wanted,
            restricted=bool(restricted),
            outcomes=self.outcomes(case, answers),
            cost=None if least is None else float(least),
            rounding=rounding,
        )


def _in_units(prices: dict[Setting, Fraction]) -> tuple[dict[Setting, int], float]:
    """The prices as whole numbers, and the most that rounding them can move a total."""
    total = sum(prices.values())
    if not total:
        return dict.fromkeys(prices, 0), 0.0
    scale = Fraction(
        math.lcm(*(p.denominator for p in prices.values())), math.gcd(*(p.numerator for p in prices.values()))
    )
    exact = total * scale <= _ROOM
    scale = scale if exact else _ROOM / Fraction(total)
    rounding = 0.0 if exact else float(len({o for o, _ in prices}) / scale)
    return {change: math.ceil(price * scale) for change, price in prices.items()}, rounding


class PriceList:
    """What each change costs, and which are forbidden."""

    def __init__(self, schema: Schema, costs: Any, directions: Any, between: Any) -> None:
        self._schema = schema
        self._costs = _by_observation(schema, "costs", costs, _costs)
        self._ranks = _by_observation(schema, "directions", directions, _ranks)
        self._ranges = _by_observation(schema, "between", between, _within)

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
        cost = self._costs.get(o, Fraction(1))
        if callable(cost):
            domain = self._schema.domains[o]
            before = value_for(domain, old, given)
            try:
                return _cost(plain(cost(before, value_for(domain, new, given))))
            except AspxError as error:
                raise AspxError(f"costs of {domain.name!r}: {error}") from None
        return cast(Fraction | None, cost.get((old, new), Fraction(1)) if isinstance(cost, dict) else cost)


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


def _within(domain: Domain, given: Any) -> set[int]:
    ends = list(given) if isinstance(given, tuple | list) and len(given) == 2 else [math.nan] * 2
    low, high = (
        limit if end is None else number(end) for end, limit in zip(ends, (-math.inf, math.inf), strict=True)
    )
    if low is None or high is None or not low <= high:
        raise AspxError(f"give two numbers (low, high), or None for an open end, not {given!r}")
    if (spans := domain.spans) is None:
        raise AspxError(
            f"{listing(domain.labels, 8)} are not numbers; forbid values with costs of inf instead"
        )
    if domain.bins is not None:  # a cut may be given as its label spells it
        ranges = map(Range.parse, domain.bins.labels)
        spelt = {x.high: cut for x, cut in zip(ranges, domain.bins.cuts, strict=False) if x is not None}
        low, high = spelt.get(low, low), spelt.get(high, high)
    return {code for code, (first, last) in spans.items() if low <= first and last <= high}
