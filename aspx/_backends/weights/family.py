"""Pivot pairs of a naive Bayes classifier that has no table."""

from collections.abc import Iterator

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array, Codes
from aspx._asp.solver import first_answer
from aspx._backends.base import Backend
from aspx._backends.family import Family, Pair, Pivot, flat_pair
from aspx._backends.weights.local_search import Contest, Goal
from aspx._clock import tick
from aspx._errors import AspxError
from aspx._model.weights import Weights, winners

# Steps of local search: for each pivot of a class, and then for one that an instance turns on.
SURVEY_STEPS = 40
LAST_STEPS = 1000
# 400 MB.
MAX_MARGINS = 50_000_000
# A harvest takes time in proportion to the width, and later ones yield little.
_ALWAYS_HARVESTED = 16


class NaiveFamily(Family):
    """Each class is surveyed once. What that leaves open is settled exactly when an instance needs it."""

    def __init__(self, backend: Backend, weights: Weights) -> None:
        super().__init__(backend.model, backend.facts.target)
        self._backend, self._weights = backend, weights
        if (cells := weights.weights.size * len(weights.prior)) > MAX_MARGINS:
            raise AspxError(
                f"a counterfactual would hold {cells:,} margins, one for each value and each two classes, "
                f"over the limit of {MAX_MARGINS:,}; use fewer classes or fewer values"
            )
        self._pairs: dict[Pivot, Pair] = {}
        self._open: dict[int, dict[Pivot, list[Goal]]] = {}

    def pairs(self, evaluation: Codes) -> dict[Pivot, Pair]:
        v = evaluation[-1]
        if v not in self._open:
            self._open[v] = self._survey(v)
        for pivot in [(o, u, v) for o, u, _ in self._open[v] if evaluation[o] == u]:
            if pair := self._settle(pivot):
                self._pairs[pivot] = pair
            del self._open[v][pivot]
        return self._pairs

    def _survey(self, v: int) -> dict[Pivot, list[Goal]]:
        """Find the pairs that come easily, and return the pivots that are still in doubt."""
        weights, random = self._weights, np.random.default_rng(v)
        contests = [Contest(weights, v, r) for r in range(len(weights.prior)) if r != v]
        guesses: dict[int, Array] = {}
        found: dict[Pivot, Pair] = {}
        doubtful: dict[Pivot, list[Goal]] = {}
        pursued = 0
        for o, u in self.model.schema.values.T.tolist():
            for goal in () if (o, u, v) in found else _goals(contests, o, u):
                guess = guesses.get(goal.contest.r, goal.contest.first_guess)
                if (rows := goal.pursue(guess, SURVEY_STEPS + len(guess), random)) is not None:
                    guesses[goal.contest.r] = rows
                    found[o, u, v] = self._pair(rows - weights.starts, o, u, goal.other)
                    if (pursued := pursued + 1) <= _ALWAYS_HARVESTED or pursued % _ALWAYS_HARVESTED == 0:
                        self._harvest(found[o, u, v][0].base, found)
                    break
                doubtful.setdefault((o, u, v), []).append(goal)
        self._pairs |= found
        return {pivot: goals for pivot, goals in doubtful.items() if pivot not in found}

    def _harvest(self, evaluation: Codes, found: dict[Pivot, Pair]) -> None:
        """A point near the boundary is the context of many pairs. Keep those that are clear of any tie."""
        weights, v = self._weights, evaluation[-1]
        scores = weights.scores_around(np.array(evaluation[:-1]))
        ranked, decisions = np.sort(scores, axis=1), winners(scores)
        clear = (decisions != IMPOSSIBLE) & (
            ranked[:, -1] - ranked[:, -2] > weights.tolerance * weights.scale
        )
        lost = clear & (decisions != v)
        can_lose = np.logical_or.reduceat(lost, weights.starts)[weights.owner]
        for o, u in self.model.schema.values.T[clear & (decisions == v) & can_lose].tolist():
            if (o, u, v) not in found:
                other = int(lost[weights.rows(o)].argmax())
                found[o, u, v] = flat_pair(evaluation, o, u, other, int(decisions[weights.rows(o)][other]))

    def _settle(self, pivot: Pivot) -> Pair | None:
        o, u, v = pivot
        random = np.random.default_rng(pivot)
        goals = [goal for goal in self._open[v][pivot] if not goal.out_of_reach()]
        for goal in goals:
            if (rows := goal.pursue(goal.contest.first_guess, LAST_STEPS, random)) is not None:
                return self._pair(rows - self._weights.starts, o, u, goal.other)
        return self._search_exactly(pivot) if goals else None

    def _search_exactly(self, pivot: Pivot) -> Pair | None:
        o, u, v = pivot
        facts, words = self._backend.facts, self._backend.facts.words
        sought = (
            f"_sought({words.pair(o, u)},{words.pair(facts.target, v)}). #show. #show (O,U) : allowed(2,O,U)."
        )
        rules = facts.variables + self._backend.library.rules("support/find_pivot") + sought
        found = first_answer(
            self._backend.forces([v]).plus(rules), lambda atom: words.setting(*atom.arguments)
        )
        if found.answers:
            point = np.array([code for _, code in sorted(found.answers[0])])
            return self._pair(point, o, u, int(point[o]))
        if not found.complete:
            raise AspxError(
                f"could not settle in time whether {facts.schema.names[o]!r} is a potential influence, which "
                "takes an exhaustive search; allow longer with timeout= (--timeout)"
            )
        return None

    def _pair(self, point: Array, o: int, u: int, other: int) -> Pair:
        points = np.tile(point, (2, 1))
        points[:, o] = u, other
        first, second = np.hstack([points, self._weights.decide(points)]).tolist()
        return flat_pair(tuple(first), o, u, other, second[-1])


def _goals(contests: list[Contest], o: int, u: int) -> Iterator[Goal]:
    tick()
    return filter(None, (contest.goal(o, u) for contest in contests))
