"""An accelerator that helps clingo find the cheapest answers on a wide naive Bayes classifier.

"Little cost" and "enough weight" are each easy for the solver, but it cannot add the two together, and
proves an optimum by trying every set. The linear relaxation supplies their sum as one more constraint.
Every answer within a budget satisfies it, so it changes only the time that the search takes.

This is Lagrangian relaxation. The programme's duals give a lower bound on the cost, and a reduced cost for
each choice: how far above that bound it puts an answer.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from aspx._arrays import Array, Setting
from aspx._asp.facts import Facts, lines
from aspx._asp.solver import Found, Source, all_answers, first_answer, optimal_answers
from aspx._classifiers.backend import CostProblem, Reader
from aspx._classifiers.network.weights import ZERO, Weights
from aspx._clock import tick

# The reduced costs are scaled to add up to no more than this, well within clingo's 32 bits.
_ROOM = 1 << 28
# The budget rises by the same step for this many rounds, and then by steps that double.
_EVEN_ROUNDS = 3
# After this many rounds with no answer, the solver is asked whether there is one at any cost.
_ROUNDS_BEFORE_DOUBT = 2


class _Relaxation(NamedTuple):
    """A lower bound on the cost of the answers that win one contest.

    An answer costs at least `least` plus its reduced costs: one from `members` for each of its values, and
    one from `others` for each observation that it leaves out.
    """

    least: float
    members: Array
    others: Array

    def facts(self, key: int, budget: int, pairs: Sequence[str], names: Sequence[str]) -> str:
        """Write that the reduced costs must fit between `least` and the budget. Rounding only loosens it."""
        room = _ROOM // (len(pairs) + len(names))
        scale = room / (budget - self.least + 1e-9)
        scaled = np.floor(np.concatenate([self.members, self.others]) * scale)
        costs = scaled.clip(max=room + 1).astype(int).tolist()
        choices = zip([*pairs, *names], costs, strict=True)
        reduced_costs = lines(f"_reduced_cost({key},{choice},{cost})" for choice, cost in choices if cost)
        return f"_spare({key},{room}).\n{reduced_costs}"


def cheapest_answers(
    facts: Facts, weights: Weights, source: Source, problem: CostProblem, read: Reader, limit: float
) -> Found[Setting]:
    """Find the answers of least cost, by raising a budget from the relaxations' bound until one is in it."""
    offered = np.flatnonzero(np.isfinite(problem.prices))
    prices = problem.prices[offered].astype(int)
    pairs = [facts.terms.pair(o, code) for o, code in facts.schema.values.T[offered].tolist()]
    source = source.plus(lines(f"_price({pair},{price})" for pair, price in zip(pairs, prices, strict=True)))

    relaxations = [_relax(weights, problem, offered, v, list(rivals)) for v, rivals in problem.contests]
    least = min((relaxation.least for relaxation in relaxations), default=math.inf)
    most = _greatest_cost(weights, problem)
    if least > most:
        return Found([], True)

    ruled_out = max(math.ceil(least), 0) - 1  # no answer costs this much or less
    lowest_price = int(prices[prices > 0].min(initial=most))
    step = max(1, lowest_price // 4)
    rounds = 0
    while ruled_out < most:
        rounds += 1
        if rounds > _EVEN_ROUNDS:
            step *= 2
        budget = min(ruled_out + step, most)
        bounds = "".join(
            relaxation.facts(key, budget, pairs, facts.terms.names[:-1])
            for key, relaxation in enumerate(relaxations)
            if relaxation.least <= budget
        )
        # If the budget leaves just one cost open, every answer is optimal.
        search = all_answers if budget == ruled_out + 1 else optimal_answers
        found = search(source.plus(f"_budget({budget}).\n{bounds}"), read, limit)
        if found.answers or not found.complete:
            return found
        ruled_out = budget

        if rounds == _ROUNDS_BEFORE_DOUBT and problem.most is None:
            at_any_cost = first_answer(source.plus("_spare(0,0).\n"), read)
            if not at_any_cost.answers:
                return at_any_cost
    return Found([], True)


def _greatest_cost(weights: Weights, problem: CostProblem) -> int:
    """Add up the dearest values of as many observations as an answer may have."""
    prices = np.nan_to_num(problem.prices, posinf=0)
    dearest = np.maximum.reduceat(prices, weights.starts)
    descending = np.sort(dearest)[::-1]
    return int(descending[: problem.most].sum())


def _relax(
    weights: Weights, problem: CostProblem, offered: Array, winner: int, rivals: list[int]
) -> _Relaxation:
    """Blend the conditions against the rivals, and on the number of members, by the programme's duals."""
    tick()
    gains, needed = _conditions(weights, problem, offered, winner, rivals)
    prices = problem.prices[offered]
    owners = weights.owner[offered]
    duals = _duals(prices, gains, needed, owners)

    # With the conditions priced by the duals, each observation takes its most profitable value, or none.
    profits = gains @ duals - prices
    best = np.zeros(len(weights.starts))
    np.maximum.at(best, owners, profits)
    rounding = 1e-9 * (1 + float(np.abs(needed) @ duals) + float(np.abs(profits).sum()))
    least = float(needed @ duals - best.sum()) - rounding
    return _Relaxation(least, members=best[owners] - profits, others=best)


def _conditions(
    weights: Weights, problem: CostProblem, offered: Array, winner: int, rivals: list[int]
) -> tuple[Array, Array]:
    """State a contest as linear conditions: what each offered value gains, and what the members must gain.

    There is a column for each rival, and a last one that limits the number of members.
    """
    margins, prior_margins = _margins(weights, winner, rivals)
    # An observation that is no member takes its worst value among those marked `outside`.
    left_out = np.minimum.reduceat(np.where(problem.outside[:, None], margins, np.inf), weights.starts)
    gains = np.where(np.isfinite(problem.prices)[:, None], margins - left_out[weights.owner], 0)
    needed = -prior_margins - left_out.sum(axis=0)

    # A gain beyond all that could be needed is worth no more than that.
    losses = np.minimum.reduceat(gains, weights.starts).clip(max=0).sum(axis=0)
    most_needed = (needed - losses).clip(min=0)
    gains = np.minimum(gains, most_needed)[offered]

    most_members = len(weights.starts) if problem.most is None else problem.most
    return np.column_stack([gains, -np.ones(len(gains))]), np.append(needed, -most_members)


def _duals(prices: Array, gains: Array, needed: Array, owners: Array) -> Array:
    """Solve the linear programme, for the dual of each condition. Any that are not negative would be sound.

    It has a variable for each offered value. One more buys a shortfall dearly, so that a solution exists.
    """
    from scipy.optimize import linprog
    from scipy.sparse import coo_array, vstack

    count = len(prices)
    observations = owners.max(initial=0) + 1
    shortfall_price = 1e3 * (prices.sum() + 1)
    costs = np.append(prices, shortfall_price)
    enough_gain = coo_array(-np.vstack([gains, np.ones(len(needed))]).T)
    one_value_each = coo_array((np.ones(count), (owners, np.arange(count))), shape=(observations, count + 1))
    bounds = np.append(-needed, np.ones(observations))
    solution = linprog(costs, A_ub=vstack([enough_gain, one_value_each]), b_ub=bounds)
    if not solution.success:
        return np.zeros(len(needed))
    return np.asarray(-solution.ineqlin.marginals[: len(needed)]).clip(min=0)


def _margins(weights: Weights, winner: int, rivals: list[int]) -> tuple[Array, Array]:
    """Find each value's margin for the winner over each rival, and the prior's margins.

    A probability of zero has a finite stand-in. If it is the winner's, that outweighs all the finite margins.
    If it is the rival's, it outweighs the winner's zeros too.
    """
    table = np.vstack([weights.weights, weights.prior])
    margins = (table[:, [winner]] - table[:, rivals]) / weights.scale
    rival_is_zero = table[:, rivals] == ZERO
    winner_is_zero = table[:, [winner]] == ZERO
    span = np.abs(np.where(rival_is_zero | winner_is_zero, 0, margins)).sum() + 1
    margins = np.where(winner_is_zero, -span, margins)
    margins = np.where(rival_is_zero, span * (len(weights.starts) + 2), margins)
    return margins[:-1], margins[-1]
