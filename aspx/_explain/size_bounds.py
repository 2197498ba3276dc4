"""Helps clingo find the smallest answers on a wide naive Bayes classifier.

"Few members" and "enough weight" are each easy for the solver, but it cannot add the two together, and
proves an optimum by trying every set. The linear relaxation supplies their sum as one more constraint.
Every answer of the size satisfies it, so it changes only the time that the search takes.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from aspx._asp.facts import Facts, lines
from aspx._asp.library import encoding
from aspx._asp.solver import Budget, Found, Source, all_answers, first_answer
from aspx._asp.terms import Compound
from aspx._model.arrays import Array
from aspx._model.weights import ZERO, Weights

T = TypeVar("T")

_ROOM = 1 << 28


@dataclass(frozen=True)
class Requirement:
    """Class `winner` must do at least as well as each of the `rivals`.

    `inside` and `outside` mark the values that an observation may take when it is a member of the answer,
    and when it is not. A member takes the best of its values, and any other the worst.
    """

    winner: int
    rivals: Sequence[int]
    inside: Array
    outside: Array


@dataclass(frozen=True)
class _Relaxation:
    """The members' `gains` must sum to `needed`, and `price` is what the last member is worth."""

    gains: Array
    needed: float
    price: float

    def least_size(self) -> int:
        totals = np.concatenate([[0], np.sort(self.gains.clip(min=0))[::-1].cumsum()])
        return int(np.searchsorted(totals, self.needed))

    def facts(self, key: int, size: int, names: Sequence[str]) -> str:
        """With at most `size` members, each may be charged the price. Rounding only ever loosens this."""
        worths, needed = self.gains - self.price, self.needed - self.price * size
        scale = _ROOM / (np.abs(worths).sum() + abs(needed) + 1e-9)
        facts = [f"_worth({key},{names[o]},{math.ceil(worth * scale)})" for o, worth in enumerate(worths)]
        return lines([*facts, f"_needed({key},{math.floor(needed * scale) - 1})"])


def smallest_answers(
    facts: Facts,
    weights: Weights,
    source: Source,
    alternatives: Sequence[Requirement],
    read: Callable[[Compound], T],
    budget: Budget,
) -> Found[T]:
    """The answers with the fewest `_member` atoms, given that every answer meets one of the alternatives."""
    relaxations = [_relax(weights, requirement) for requirement in alternatives]
    least = min((relaxation.least_size() for relaxation in relaxations), default=0)
    for size in range(least, facts.schema.width + 1):
        bounds = "".join(r.facts(key, size, facts.words.names) for key, r in enumerate(relaxations))
        found = all_answers(
            source.plus(f"{encoding('support/size_bound')}_size({size}).\n{bounds}"), read, budget
        )
        if found.answers or not found.complete:
            return found
        if size == least + 1 and not (some := first_answer(source, read, budget)).answers:
            return some
    return Found([], True)


def _relax(weights: Weights, requirement: Requirement) -> _Relaxation:
    """Blend the conditions against the rivals into one, by the duals of the linear programme."""
    from scipy.optimize import linprog

    margins, lead = _margins(weights, requirement.winner, list(requirement.rivals))
    out = np.minimum.reduceat(np.where(requirement.outside[:, None], margins, np.inf), weights.starts)
    into = np.maximum.reduceat(np.where(requirement.inside[:, None], margins, -np.inf), weights.starts)
    gains = np.where(np.isfinite(into), into - out, 0.0)
    needed = -lead - out.sum(axis=0)
    # A gain beyond all that could be needed is worth no more than that.
    gains = np.minimum(gains, (needed - gains.clip(max=0).sum(axis=0)).clip(min=0))
    plan = linprog(np.ones(len(gains)), A_ub=-gains.T, b_ub=-needed, bounds=(0, 1))
    if not plan.success:
        return _Relaxation(np.zeros(len(gains)), 0.0, 0.0)
    duals = (-plan.ineqlin.marginals).clip(min=0)
    slack = 1e-9 * (1 + float(np.abs(needed) @ duals))
    return _Relaxation(gains @ duals, float(needed @ duals) - slack, 1.0)


def _margins(weights: Weights, v: int, rivals: list[int]) -> tuple[Array, Array]:
    """Each value's margin for `v` over each rival, and the prior's, with finite stand-ins for zeros."""
    table = np.vstack([weights.weights, weights.prior])
    margins = (table[:, [v]] - table[:, rivals]) / weights.scale
    ruled_out, loses = table[:, rivals] == ZERO, table[:, [v]] == ZERO
    span = np.abs(np.where(ruled_out | loses, 0, margins)).sum() + 1
    margins = np.where(ruled_out, span * (len(weights.starts) + 2), np.where(loses, -span, margins))
    return margins[:-1], margins[-1]
