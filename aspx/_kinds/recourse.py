"""Recourse: every cheapest change that flips the decision."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from aspx._asp.facts import lines
from aspx._asp.program import ProgramText
from aspx._asp.solver import Found
from aspx._errors import AspxError, check_count
from aspx._kinds.changes import ChangingQuestion, flip_of
from aspx._kinds.enumerating import Setting
from aspx._kinds.question import LIMIT
from aspx._kinds.subject import Case, Subject
from aspx._kinds.terms_of_change import TermsOfChange
from aspx._model.labels import Label
from aspx._results.base import Explanation
from aspx._results.enumerations import Enumeration
from aspx._words import counted

# Costs are scaled to whole numbers, which must come to no more than this all together.
_ROOM = 1 << 29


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


class RecourseQuestion(ChangingQuestion):
    gives = Recourse

    def __init__(
        self,
        subject: Subject,
        *,
        costs: Mapping[Label, Any] | None = None,
        directions: Mapping[Label, Any] | None = None,
        between: Mapping[Label, Any] | None = None,
        max_changes: int | None = None,
        to: Label | None = None,
        frozen: Iterable[Label] = (),
        where: ProgramText | None = None,
        limit: int | None = LIMIT,
        timeout: float | None = None,
    ) -> None:
        super().__init__(subject, to, frozen, where, limit, timeout)
        if max_changes is not None:
            check_count("max_changes", max_changes, least=0)
        self._most = None if max_changes is None else min(int(max_changes), subject.schema.width)
        self._terms = TermsOfChange(subject.whole.schema, costs, directions, between)

    def _prices(self, case: Case) -> dict[Setting, Fraction]:
        """Of each change that is permitted."""
        offered = self.subject.schema.values.T[self.offered(case)].tolist()
        prices = {(o, u): self._terms.price(self.subject.pattern[o], case.point[o], u) for o, u in offered}
        return {change: price for change, price in prices.items() if price is not None}

    def search(self, case: Case) -> Found[Setting]:
        facts, (units, _) = self.subject.facts, _in_units(self._prices(case))
        values = list(map(tuple, self.subject.schema.values.T.tolist()))
        text = lines(f"cost({facts.words.pair(*change)},{cost})" for change, cost in units.items())
        text += facts.binary("forbidden", (change for change in values if change not in units))
        text += "" if self._most is None else f"max_changes({self._most}).\n"
        source = self.source(case, "recourse").plus(f"{text}_member(O,V) :- change(O,V).\n")
        prices = np.array([units.get(change, np.inf) for change in values], float)
        return self.cheapest(source, self.outline(case, prices, self._most))

    def result(self, case: Case, answers: list[list[Setting]], complete: bool) -> Recourse:
        subject, prices = self.subject, self._prices(case)
        totals = [sum(prices.get(change, math.inf) for change in answer) for answer in answers]
        least, (_, rounding) = min(totals, default=None), _in_units(prices)
        if rounding:
            answers = [answer for answer, total in zip(answers, totals, strict=True) if total == least]
        restricted = self.restricted or self._most is not None or len(prices) < self.offered(case).sum()
        figures = self.outcomes(case, answers), None if least is None else float(least), rounding
        name, value = subject.name, subject.label(case.value)
        return Recourse(
            self.labelled(answers), complete, name, value, self.wanted, bool(restricted), *figures
        )

    @classmethod
    def from_text(cls, option: str, earlier: Any, text: str) -> Any:
        if option == "directions":
            return (
                text
                if text in ("up", "down")
                else [word.strip().strip('"') for word in re.findall(r'(?:"[^"]*"|\([^()\]]*\]|[^,])+', text)]
            )
        if option == "between":
            return [word.strip() or None for word in text.split(",")]
        transition, _, cost = text.rpartition(":")
        old, arrow, new = transition.partition("->")
        try:
            amount = Fraction(cost) if "/" in cost else float(cost)
        except (ValueError, ZeroDivisionError):
            amount = None
        if (
            amount is None
            or bool(transition) != bool(arrow)
            or not isinstance(earlier, dict | None)
            or (earlier and not arrow)
        ):
            raise AspxError(f"--costs takes one NAME=COST, or any number of NAME=OLD->NEW:COST, not {text!r}")
        return (earlier or {}) | {(old.strip(), new.strip()): amount} if arrow else amount

    @classmethod
    def summary(cls, result: Recourse) -> Iterator[str]:
        flip = flip_of(result)
        change = "permitted " * result.restricted + "change"
        if result.complete and not result:
            yield f"Proved impossible: no {change} flips {flip}."
        elif not result:
            yield f"No {change} that flips {flip} was shown in time to be the cheapest."
        else:
            cost = f"at a cost of {result.cost:,.12g}"
            yield f"{counted(len(result), f'cheapest {change}')} would flip {flip}, {cost}"
        if result and result.rounding:
            yield f"The costs were rounded, so another change may be cheaper by up to {result.rounding:.2g}."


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
