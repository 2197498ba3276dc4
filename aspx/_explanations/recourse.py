"""Recourse: every cheapest change that flips the decision, at the user's costs.

A `PriceList` reads the options, and prices any one change as an exact fraction. For an instance, `_Prices`
scales those to the whole numbers that clingo needs. `RecourseQuestion` finds the cheapest answers, and orders
their ties.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from typing import Any, TypeVar, cast

import numpy as np

from aspx._arrays import Setting
from aspx._asp.accelerators import Accelerator
from aspx._asp.facts import lines
from aspx._asp.solver import Found, Source, optimal_answers
from aspx._classifiers.backend import CostProblem
from aspx._clock import OutOfTime, untimed, within
from aspx._errors import AspxError, check_count, listing
from aspx._explanations import numbers
from aspx._explanations.changes import MOST_MOVED, Changes, ChangingQuestion, changed_set
from aspx._explanations.encoded import in_order
from aspx._explanations.explanandum import Case
from aspx._explanations.results import Frozen, Printout
from aspx._inference.plans import TooDense
from aspx._model.instances import value_for
from aspx._variables.bins import UNLIMITED, BoundedLabel
from aspx._variables.domain import Domain
from aspx._variables.labels import Label, number, plain, repeated
from aspx._variables.runs import Joined, joined
from aspx._variables.schema import Schema
from aspx._wording import counted, setting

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
class Recourse(Changes):
    """The cheapest changes that flip an instance's decision.

    Each answer maps the changed observations to new values, at the same `cost`. With none, that is None.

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

    _so_far_unproved = "cheapest"

    def _summary(self) -> Iterator[str]:
        change = "permitted change" if self.restricted else "change"
        if not self:
            yield f"Proved impossible: no {change} flips {self._flip(self.to)}."
            return
        changes = counted(len(self), f"cheapest {change}")
        yield f"{changes} would flip {self._flip(self.to)}, at a cost of {self.cost:,.12g}"
        if self.rounding:
            yield f"The costs were rounded, so another change may be cheaper by up to {self.rounding:.2g}."

    def _printout(self, most: int | None) -> Printout:
        """Let ties in neighbouring ranges share a line."""
        heading = list(self._heading())
        changes = joined(zip(self, self.outcomes, strict=True), numbers.indices(self._numbers))
        if len(changes) < len(self):
            heading.append(f"With neighbouring ranges joined, they come to {len(changes):,}:")
        lines = [self._describe_joined(change) for change in changes[:most]]
        return Printout(heading, lines, len(changes))

    def _describe_joined(self, change: Joined) -> str:
        steps = [numbers.change(self._numbers, name, run) for name, run in change.runs.items()]
        return f"{', '.join(steps)}  ->  {setting(self.target, change.outcome)}"


class RecourseQuestion(ChangingQuestion[Recourse]):
    """Answers `Explainer.recourse`, which describes its options."""

    kind = "recourse"
    encoding = "recourse"

    def prepare(self) -> None:
        super().prepare()
        options = self.options
        self._max_changes: int | None = None
        if options.max_changes is not None:
            check_count("max_changes", options.max_changes, least=0)
            self._max_changes = min(int(options.max_changes), self.explanandum.schema.width)
        schema = self.explanandum.whole.schema
        self._price_list = PriceList(schema, options.costs, options.directions, options.between)
        self._last_priced: tuple[Case, _Prices] | None = None

    @classmethod
    def reads_numbers(cls, options: Mapping[str, Any]) -> bool:
        costs = options.get("costs")
        return isinstance(costs, Mapping) and any(map(callable, costs.values()))

    def _prices(self, case: Case) -> _Prices:
        """Give the prices for this case. Those of the latest case are cached."""
        if self._last_priced is None or self._last_priced[0] != case:
            self._last_priced = case, _Prices(self._exact_prices(case))
        return self._last_priced[1]

    def _exact_prices(self, case: Case) -> dict[Setting, Fraction]:
        """Price each change that is permitted."""
        schema = self.explanandum.schema
        in_whole = self.explanandum.observed
        by_name = dict(case.numbers)
        own_numbers = [by_name.get(repr(name)) for name in schema.names]
        prices = {}
        for o, code in schema.values.T[self.offered(case)].tolist():
            price = self._price_list.price(in_whole[o], case.point[o], code, own_numbers[o])
            if price is not None:
                prices[o, code] = price
        return prices

    def search(self, case: Case) -> Found[Setting]:
        """Find the ties, and put the nearest for each set of observations first.

        The ties of one set may fill the limit, or the time. Other sets and nearer ranges are then sought.
        """
        found = super().search(case)
        answers = found.answers
        if answers and not found.complete:
            with within(_CHOOSING_SECONDS):
                if len(set(map(changed_set, answers))) < self.most:
                    answers = answers + self._one_for_each_set(case)
                firsts, _ = self._split_by_set(case, answers)
                answers = answers + self._nearest(case, firsts[:MOST_MOVED])
        firsts, others = self._split_by_set(case, self._exactly_cheapest(case, answers))
        return found._replace(answers=(firsts + others)[: self.limit])

    def _one_for_each_set(self, case: Case) -> list[list[Setting]]:
        """Find a cheapest answer for each different set of observations, as far as time allows."""
        source = self.source(case).plus(_BY_SET)
        selection = self.selection()
        with contextlib.suppress(OutOfTime, TooDense):
            if selection.optimal and self.accelerated(Accelerator.COST_BOUNDS):
                problem = self.cost_problem(case)._replace(by_set=True)
                return self.explanandum.flat.backend.cheapest(source, problem, self.read, self.most).answers
            return selection.answers(source, self.read, self.most).answers
        return []

    def _nearest(self, case: Case, answers: list[list[Setting]]) -> list[list[Setting]]:
        """For answers that could have nearer ranges, find ties that change the same observations and do."""
        distant = [answer for answer in answers if self._distance(case, answer) > len(answer)]
        if self.may_move_nearer():
            with untimed():
                return self.nearer(case, distant)
        found: list[list[Setting]] = []
        if not self.selection().heuristic:  # an edited encoding's minimal sets have no cost to tie at
            with contextlib.suppress(OutOfTime, TooDense):
                for answer in distant:
                    found += self._solved_nearest(case, changed_set(answer))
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
            bins = self.explanandum.schema.domains[o].bins
            old = case.point[o]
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
            if changed_set(answer) in firsts:
                others.append(answer)
            else:
                firsts[changed_set(answer)] = answer
        return list(firsts.values()), others

    def _exactly_cheapest(self, case: Case, answers: list[list[Setting]]) -> list[list[Setting]]:
        """Drop the answers that tie only because their costs were rounded to whole units."""
        prices = self._prices(case)
        if not prices.rounding or not Accelerator.EXACT_COSTS.is_on(self.explanandum.library):
            return answers
        totals = prices.totals(answers)
        least = min(totals, default=None)
        return [answer for answer, total in zip(answers, totals, strict=True) if total == least]

    def source(self, case: Case) -> Source:
        facts = self.explanandum.facts
        units = self._prices(case).units
        text = lines(f"cost({facts.terms.pair(*change)},{cost})" for change, cost in units.items())
        text += facts.binary("forbidden", (change for change in self._changes() if change not in units))
        if self._max_changes is not None:
            text += f"max_changes({self._max_changes}).\n"
        return super().source(case).plus(f"{text}_member(O,V) :- change(O,V).\n")

    def cost_problem(self, case: Case) -> CostProblem:
        units = self._prices(case).units
        prices = np.array([units.get(change, np.inf) for change in self._changes()], float)
        return self.priced(case, prices, self._max_changes)

    def _changes(self) -> list[Setting]:
        """List every value of every observation, including the instance's own."""
        return list(map(tuple, self.explanandum.schema.values.T.tolist()))

    def _with_bounds(self, answer: Frozen) -> Frozen:
        """Let each new range carry the bounds that `between` gives it, so that `apply` keeps to them."""
        bounds = self._price_list.bounds
        if not bounds:
            return answer
        schema = self.explanandum.whole.schema
        bounded = dict(answer)
        for name, label in answer.items():
            o = schema.index[name]
            if o in bounds and schema.domains[o].bins is not None:
                bounded[name] = BoundedLabel.of(label, bounds[o])
        return Frozen(bounded)

    def result(self, case: Case, found: Found[Setting]) -> Recourse:
        answers = found.answers
        prices = self._prices(case)
        some_forbidden = len(prices.units) < self.offered(case).sum()
        restricted = self.restricted or self._max_changes is not None or some_forbidden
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


class _Prices:
    """The prices of changes, as whole numbers of `units`, and the most that `rounding` can move a total."""

    def __init__(self, prices: dict[Setting, Fraction]) -> None:
        # Over a common denominator, every price is a whole number.
        self._denominator = math.lcm(*{price.denominator for price in prices.values()})
        self._exact = {
            change: price.numerator * (self._denominator // price.denominator)
            for change, price in prices.items()
        }
        total = sum(self._exact.values())
        unit = math.gcd(*set(self._exact.values())) or 1
        if total <= _ROOM * unit:
            self.units = {change: price // unit for change, price in self._exact.items()}
            self.rounding = 0.0
        else:
            # Each price is rounded up by less than a unit, and an answer pays at most one per observation.
            self.units = {change: _divide_up(price * _ROOM, total) for change, price in self._exact.items()}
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
        if least is None or least == math.inf:
            return least
        return least / self._denominator


def _divide_up(dividend: int, divisor: int) -> int:
    return -(-dividend // divisor)


class PriceList:
    """What each change costs, and which are forbidden."""

    def __init__(self, schema: Schema, costs: Any, directions: Any, between: Any) -> None:
        self._schema = schema
        self._costs = _by_observation(schema, "costs", costs, _costs)
        self._ranks = _by_observation(schema, "directions", directions, _ranks)
        self.bounds = _by_observation(schema, "between", between, _bounds)
        self._ranges = {o: _meeting(schema.domains[o], bounds) for o, bounds in self.bounds.items()}

    def price(self, o: int, old: int, new: int, given: float | None) -> Fraction | None:
        """Price a change, or return None if it is forbidden. `given` is the instance's own number, if any."""
        if not self._in_direction(o, old, new):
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
        if isinstance(cost, dict):
            cost = cost.get((old, new), _DEFAULT_COST)
        return cast(Fraction | None, cost)

    def _in_direction(self, o: int, old: int, new: int) -> bool:
        """Say whether `directions` permits a change. By default, only the missing value is barred."""
        if o not in self._ranks:
            return self._schema.label(o, new) is not None
        ranks = self._ranks[o]
        if old not in ranks:
            raise AspxError(
                f"{self._schema.names[o]!r} is {self._schema.label(o, old)!r}, which has no place in its "
                "order; list the values in directions= (--directions), with that one among them"
            )
        return new in ranks and ranks[new] > ranks[old]


def _by_observation(schema: Schema, what: str, given: Any, read: Callable[[Domain, Any], T]) -> dict[int, T]:
    """Read each entry of the option named `what`, by its observation's number. An error names the entry."""
    if given is None:
        return {}
    if not hasattr(given, "items"):
        raise AspxError(f"{what} must be a mapping from observations, not {given!r}")
    found = {}
    for name, entry in given.items():
        o = schema.find(name, "observation")
        try:
            found[o] = read(schema.domains[o], entry)
        except AspxError as error:
            raise AspxError(f"{what} of {name!r}: {error}") from None
    return found


def _costs(domain: Domain, given: Any) -> Any:
    """Read one observation's costs: a function, one price, or a price for each transition of codes."""
    if not isinstance(given, Mapping):
        return given if callable(given) else _cost(given)
    costs: dict[tuple[int, int], Fraction | None] = {}
    for pair, cost in given.items():
        if not isinstance(pair, tuple) or len(pair) != 2:
            raise AspxError(f"a transition is a pair (old, new), not {pair!r}")
        transition = domain.code(pair[0]), domain.code(pair[1])
        price = _cost(cost)
        if costs.setdefault(transition, price) != price:
            raise AspxError(f"{pair!r} is the same transition as another, at another cost; keep one")
    return costs


def _cost(given: Any) -> Fraction | None:
    """Read a cost as an exact fraction, or as None if it is infinite."""
    is_number = isinstance(given, Real | Decimal) and not isinstance(given, bool)
    if not is_number or not (number(given) or 0) >= 0:
        raise AspxError(f"a cost is a number of at least 0, or inf to forbid the change, not {given!r}")
    if number(given) == math.inf:
        return None
    exact = Fraction(str(given))
    simple = exact.limit_denominator(_DENOMINATOR)
    return simple if isinstance(given, float) and float(simple) == given else exact


def _ranks(domain: Domain, given: Any) -> dict[int, float]:
    """Read one observation's direction as a rank for each code.

    A change must raise the rank. A value that has none cannot be reached.
    """
    if isinstance(given, Iterable) and not isinstance(given, str | set | frozenset | Mapping):
        codes = list(map(domain.code, given))
        if twice := repeated(codes):
            raise AspxError(f"the order has {domain.labels[twice[0]]!r} twice; list each value once")
        return {code: at for at, code in enumerate(codes)}
    if not isinstance(given, str) or given not in ("up", "down"):
        raise AspxError(
            f"give 'up', 'down', or a list of values in the order they may be reached, not {given!r}"
        )
    boolean = all(isinstance(label, bool | None) for label in domain.labels)
    if domain.spans is None and not domain.ranked and not boolean:
        raise AspxError(
            f"{given!r} has no meaning, since {listing(domain.labels, 8)} have no order; "
            "list them in the order in which they may be reached"
        )
    ranks = _ascending_ranks(domain)
    return ranks if given == "up" else {code: -rank for code, rank in ranks.items()}


def _ascending_ranks(domain: Domain) -> dict[int, float]:
    """Rank the codes of an ordered domain from low to high. The missing value has no rank."""
    if domain.spans is not None and not domain.ranked:
        return {code: low for code, (low, _) in domain.spans.items()}
    ranks = {}
    for code, label in enumerate(domain.labels):
        if label is not None:
            ranks[code] = float(label if isinstance(label, bool) else code)
    return ranks


def _bounds(domain: Domain, given: Any) -> tuple[float, float]:
    """Read one observation's range in `between`, with infinity for an open end."""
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
    """Find the codes that stand for some number within the bounds."""
    codes = set()
    for code, (least, greatest) in (domain.spans or {}).items():
        if domain.bins is None:
            least, greatest = max(least, bounds[0]), min(greatest, bounds[1])
        else:
            least, greatest = domain.bins.part(code, bounds)
        if least <= greatest:
            codes.add(code)
    return codes
