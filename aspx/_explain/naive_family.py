"""Pivot pairs of a naive Bayes classifier that has no table."""

import numpy as np

from aspx._asp.facts import Facts
from aspx._asp.library import encoding
from aspx._asp.solver import Budget, Source, first_answer
from aspx._errors import AspxError
from aspx._explain.families import Family, Pair, Pivot
from aspx._explain.local_search import Contest, Goal
from aspx._model.arrays import IMPOSSIBLE, Array, Codes
from aspx._model.weights import Weights, winners

# Steps of local search: for each pivot of a class, and then for one that an instance turns on.
SURVEY_STEPS = 40
LAST_STEPS = 1000


class NaiveFamily(Family):
    """Each class is surveyed once. What that leaves open is settled exactly when an instance needs it."""

    def __init__(self, facts: Facts, weights: Weights) -> None:
        super().__init__(facts.classifier, facts.target)
        self._facts, self._weights = facts, weights
        self._pairs: dict[Pivot, Pair] = {}
        self._open: dict[int, dict[Pivot, list[Goal]]] = {}

    def pairs(self, evaluation: Codes, timeout: float | None) -> dict[Pivot, Pair]:
        v = evaluation[-1]
        if v not in self._open:
            self._open[v] = self._survey(v)
        budget = Budget.starting_now(1, timeout)
        for pivot in [(o, u, v) for o, u, _ in self._open[v] if evaluation[o] == u]:
            if pair := self._settle(pivot, budget):
                self._pairs[pivot] = pair
            del self._open[v][pivot]
        return self._pairs

    def _survey(self, v: int) -> dict[Pivot, list[Goal]]:
        """Find the pairs that come easily, and return the pivots that are still in doubt."""
        weights, random = self._weights, np.random.default_rng(v)
        contests = [Contest(weights, v, r) for r in range(len(weights.prior)) if r != v]
        guesses = {contest.r: contest.first_guess for contest in contests}
        found: dict[Pivot, Pair] = {}
        doubtful = {}
        for o, u in self.classifier._values.T.tolist():
            if (o, u, v) in found:
                continue
            goals = [goal for contest in contests if (goal := contest.goal(o, u))]
            for goal in goals:
                r = goal.contest.r
                rows = goal.pursue(guesses[r], SURVEY_STEPS + len(guesses[r]), random)
                if rows is not None:
                    guesses[r] = rows
                    found[o, u, v] = self._pair(rows - weights.starts, o, u, goal.other)
                    self._harvest(np.array(found[o, u, v][0]), found)
                    break
            if goals:
                doubtful[o, u, v] = goals
        self._pairs |= found
        return {pivot: goals for pivot, goals in doubtful.items() if pivot not in found}

    def _harvest(self, evaluation: Array, found: dict[Pivot, Pair]) -> None:
        """A point near the boundary is the context of many pairs. Keep those that are clear of any tie."""
        weights, point, v = self._weights, evaluation[:-1], int(evaluation[-1])
        own = weights.weights[weights.starts + point][weights.owner]
        scores = weights.scores(point[None]) - own + weights.weights
        ranked, decisions = np.sort(scores, axis=1), winners(scores)
        clear = (decisions != IMPOSSIBLE) & (
            ranked[:, -1] - ranked[:, -2] > weights.tolerance * weights.scale
        )
        lost = clear & (decisions != v)
        can_lose = np.logical_or.reduceat(lost, weights.starts)[weights.owner]
        for o, u in self.classifier._values.T[clear & (decisions == v) & can_lose].tolist():
            if (o, u, v) not in found:
                found[o, u, v] = self._pair(point, o, u, int(lost[weights.rows(o)].argmax()))

    def _settle(self, pivot: Pivot, budget: Budget) -> Pair | None:
        o, u, v = pivot
        random = np.random.default_rng(pivot)
        goals = [goal for goal in self._open[v][pivot] if not goal.out_of_reach()]
        for goal in goals:
            if (rows := goal.pursue(goal.contest.first_guess, LAST_STEPS, random)) is not None:
                return self._pair(rows - self._weights.starts, o, u, goal.other)
        return self._search_exactly(pivot, budget) if goals else None

    def _search_exactly(self, pivot: Pivot, budget: Budget) -> Pair | None:
        o, u, v = pivot
        facts, words = self._facts, self._facts.words
        sought = (
            f"_sought({words.pair(o, u)},{words.pair(facts.target, v)}). #show. #show (O,U) : allowed(2,O,U)."
        )
        source = Source(facts.variables + facts.forces([v]) + encoding("support/find_pivot") + sought)
        found = first_answer(source, lambda atom: words.setting(*atom.arguments), budget)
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
        first, second = self.classifier._complete(points).tolist()
        return tuple(first), tuple(second)
