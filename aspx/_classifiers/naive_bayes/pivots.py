"""Finds witness pairs for the potential influences of a naive Bayes classifier that has no table.

A pair needs a context in which a class wins with one value of an observation, and loses to a rival with
another. A `Contest` is the class against one rival, and a `Goal` is what the other observations' weights must
add up to for one value.

Meeting a goal is subset sum in a narrow window, which stalls clingo but yields quickly to local search near
the decision boundaries. A failed search proves nothing. Only a lack of goals that are within reach does.

The general `OracleFamily` is about as quick on smaller models, but not at scale. On the benchmark's 1,000
features and 50 classes, this settles every influence in under 4 CPU seconds. The general one leaves a
third of them undecided after 20.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array, Codes
from aspx._asp.solver import first_answer
from aspx._classifiers.backend import Backend
from aspx._classifiers.family import Family, Pivot, WitnessPair, flat_pair
from aspx._classifiers.network.weights import ZERO, Weights, winners
from aspx._clock import tick
from aspx._errors import AspxError
from aspx._model.decision import TOLERANCE
from aspx._tuning import TUNING

# Steps of local search: for each pivot of a class, and then for one that an instance turns on.
SURVEY_STEPS = 40
LAST_STEPS = 1000
# Where no single move helps, pairs are tried from a sample of this size, and then so many at random.
_PAIRED_MOVES = 96
_RANDOM_MOVES = 3
# Looking for more pairs around a context takes time in proportion to the width, and later looks yield little.
# So it is done for this many, and then for one in this many.
_LOOKS = 16
# The most sums that are listed in order to rule a goal out.
_MOST_SUMS = 100_000
# The most margins that the contests of one class may hold, which is 400 MB.
MAX_MARGINS = 50_000_000


class NaiveFamily(Family):
    """The family of a naive Bayes classifier's class.

    Each class is surveyed once. What that leaves open is settled exactly when an instance needs it.
    """

    def __init__(self, backend: Backend, weights: Weights) -> None:
        super().__init__(backend.model, backend.facts.target)
        self._backend = backend
        self._weights = weights
        cells = weights.weights.size * len(weights.prior)
        if cells > MAX_MARGINS:
            raise AspxError(
                f"a counterfactual would hold {cells:,} margins, one for each value and each two classes, "
                f"over the limit of {MAX_MARGINS:,}; use fewer classes or fewer values"
            )
        self._pairs: dict[Pivot, WitnessPair] = {}
        # For each class that has been surveyed, the pivots that are still in doubt, and their goals.
        self._doubtful: dict[int, dict[Pivot, list[Goal]]] = {}

    def pairs(self, evaluation: Codes) -> dict[Pivot, WitnessPair]:
        decision = evaluation[-1]
        if decision not in self._doubtful:
            self._doubtful[decision] = self._survey(decision)
        doubtful = self._doubtful[decision]
        needed = [(o, code, decision) for o, code, _ in doubtful if evaluation[o] == code]
        for pivot in needed:
            pair = self._settle(pivot, doubtful[pivot])
            if pair is not None:
                self._pairs[pivot] = pair
            del doubtful[pivot]
        return self._pairs

    def _survey(self, winner: int) -> dict[Pivot, list["Goal"]]:
        """Find the pairs that come easily, and return the pivots that are still in doubt."""
        weights = self._weights
        random = np.random.default_rng(winner)
        contests = [Contest(weights, winner, rival) for rival in range(len(weights.prior)) if rival != winner]
        # By rival, the last context that met a goal. The next search starts there, near the boundary.
        guesses: dict[int, Array] = {}
        found: dict[Pivot, WitnessPair] = {}
        doubtful: dict[Pivot, list[Goal]] = {}
        goals_met = 0
        for observation, code in self.model.schema.values.T.tolist():
            pivot = (observation, code, winner)
            if pivot in found:
                continue
            tick()
            for contest in contests:
                goal = contest.goal(observation, code)
                if goal is None:
                    continue
                guess = guesses.get(contest.rival, contest.first_guess)
                rows = goal.pursue(guess, SURVEY_STEPS + len(guess), random)
                if rows is None:
                    doubtful.setdefault(pivot, []).append(goal)
                    continue
                guesses[contest.rival] = rows
                pair = self._pair(rows - weights.starts, observation, code, goal.other)
                found[pivot] = pair
                goals_met += 1
                if goals_met <= _LOOKS or goals_met % _LOOKS == 0:
                    self._add_pairs_around(pair[0].base, found)
                break
        self._pairs |= found
        return {pivot: goals for pivot, goals in doubtful.items() if pivot not in found}

    def _add_pairs_around(self, evaluation: Codes, found: dict[Pivot, WitnessPair]) -> None:
        """Add the pairs that are single changes to this evaluation, and are clear of any tie.

        A point near the boundary is the context of many pairs.
        """
        weights = self._weights
        winner = evaluation[-1]
        # Each of these has an entry for each value of each observation, as put into the evaluation.
        scores = weights.scores_around(np.array(evaluation[:-1]))
        decisions = winners(scores)
        ranked = np.sort(scores, axis=1)
        lead = ranked[:, -1] - ranked[:, -2]
        clear = (decisions != IMPOSSIBLE) & (lead > weights.tolerance * weights.scale)
        wins = clear & (decisions == winner)
        loses = clear & (decisions != winner)
        has_a_losing_value = np.logical_or.reduceat(loses, weights.starts)  # by observation
        another_loses = has_a_losing_value[weights.owner]
        for observation, code in self.model.schema.values.T[wins & another_loses].tolist():
            pivot = (observation, code, winner)
            if pivot not in found:
                rows = weights.rows(observation)
                other = int(loses[rows].argmax())
                found[pivot] = flat_pair(evaluation, observation, code, other, int(decisions[rows][other]))

    def _settle(self, pivot: Pivot, goals: list["Goal"]) -> WitnessPair | None:
        """Find a pivot's pair, or prove that it has none: by arithmetic, a longer search, and then clingo."""
        observation, code, _ = pivot
        random = np.random.default_rng(pivot)
        reachable = [goal for goal in goals if not goal.out_of_reach()]
        if not reachable:
            return None
        for goal in reachable:
            rows = goal.pursue(goal.contest.first_guess, LAST_STEPS, random)
            if rows is not None:
                return self._pair(rows - self._weights.starts, observation, code, goal.other)
        return self._search_exactly(pivot)

    def _search_exactly(self, pivot: Pivot) -> WitnessPair | None:
        """Search every context for a pivot's pair, with support/find_pivot.lp."""
        observation, code, winner = pivot
        facts = self._backend.facts
        terms = facts.terms
        rules = facts.variables + self._backend.library.rules("support/find_pivot")
        rules += f"_sought({terms.pair(observation, code)},{terms.pair(facts.target, winner)})."
        source = self._backend.forces([winner]).plus(f"{rules} #show. #show (O,U) : allowed(2,O,U).")
        found = first_answer(source, lambda atom: terms.setting(*atom.arguments))
        if found.answers:
            losing = np.array([value for _, value in sorted(found.answers[0])])
            return self._pair(losing, observation, code, int(losing[observation]))
        if not found.complete:
            name = facts.schema.names[observation]
            raise AspxError(
                f"could not settle in time whether {name!r} is a potential influence, which "
                "takes an exhaustive search; allow longer with timeout= (--timeout)"
            )
        return None

    def _pair(self, point: Array, observation: int, code: int, other: int) -> WitnessPair:
        """Make the pair in which the point has this code for the observation, and then the `other`."""
        points = np.tile(point, (2, 1))
        points[:, observation] = code, other
        first, second = np.hstack([points, self._weights.decide(points)]).tolist()
        return flat_pair(tuple(first), observation, code, other, second[-1])


class Contest:
    """The class `winner` against one `rival`, as one sum for each class, all of which must reach zero.

    The winner's own sum says that the rival beats it with the other value. Each other sum says that the
    winner beats that class. The sums begin at `start`, and each value adds its row of `gains`. A value is
    `usable` if it rules out neither the winner nor the rival.
    """

    def __init__(self, weights: Weights, winner: int, rival: int) -> None:
        tick()
        self.weights = weights
        self.winner = winner
        self.rival = rival
        self.usable = (weights.weights[:, [winner, rival]] != ZERO).all(axis=1)
        self.gains = self._margins(weights.weights)

        # The earlier class wins a tie, so the later one needs a margin of 1.
        classes = np.arange(len(weights.prior))
        loses_a_tie = np.where(classes == winner, winner < rival, classes < winner)
        self.start = self._margins(weights.prior[None])[0] - loses_a_tie

        # The most that each observation can add to each sum, and the total of those with a usable value.
        self._best = np.maximum.reduceat(np.where(self.usable[:, None], self.gains, -np.inf), weights.starts)
        self._unusable = set(np.flatnonzero(np.isinf(self._best[:, 0])).tolist())
        self._total: Array = np.delete(self._best, list(self._unusable), axis=0).sum(axis=0)

    def _margins(self, weights: Array) -> Array:
        """Turn rows of weights into what they add to each sum."""
        margins = (weights[:, [self.winner]] - weights).astype(float)
        margins[:, self.winner] = -margins[:, self.rival]
        return margins

    def _reach(self, observation: int) -> Array | float:
        """Find the most that the observations but this one can add to each sum."""
        if self._unusable - {observation}:
            return -np.inf
        if observation in self._unusable:
            return self._total
        return np.asarray(self._total - self._best[observation])

    @cached_property
    def first_guess(self) -> Array:
        """For each observation, the row of the value that most favours the two over all other classes."""
        weaker = self.weights.weights[:, [self.winner, self.rival]].min(axis=1)
        merit = np.where(self.usable, weaker, 2 * ZERO)
        starts = self.weights.starts
        best_codes = [part.argmax() for part in np.split(merit, starts[1:])]
        return np.asarray(starts + best_codes)

    def goal(self, observation: int, code: int) -> "Goal | None":
        """Find what it takes to win with this value and lose to the rival without, if that can be."""
        weights, winner, rival = self.weights, self.winner, self.rival
        rows = weights.rows(observation)
        rounded = weights.weights[rows]
        if ZERO in (rounded[code, winner], weights.prior[winner], weights.prior[rival]):
            return None

        # The other value is the one that most favours the rival, which makes the window widest.
        margins = np.where(rounded[:, rival] == ZERO, np.inf, rounded[:, winner] - rounded[:, rival])
        other = int(margins.argmin())
        window = margins[code] - margins[other]
        if not window > 0:
            return None
        # Rounding can part two values that the probabilities do not.
        logs = weights.logs[rows]
        exact_window = logs[code, winner] - logs[code, rival] - (logs[other, winner] - logs[other, rival])
        if exact_window <= TOLERANCE:
            return None

        gains = self.gains[rows]
        is_own_sum = np.arange(len(self.start)) == winner
        start = self.start + np.where(is_own_sum, gains[other], gains[code])
        if (start + self._reach(observation) < 0).any():
            return None
        # Aim clear of the boundary, so that the pair flips in floating point too.
        clearance = min(weights.tolerance * weights.scale, window / 4)
        return Goal(self, observation, other, start - clearance)


@dataclass(frozen=True)
class Goal:
    """A contest's sums, as they `start` with the pivot's value and the `other` for the `observation`."""

    contest: Contest
    observation: int
    other: int
    start: Array

    def pursue(self, guess: Array, steps: int, random: np.random.Generator) -> Array | None:
        """Search locally from a guess, for a context that brings every sum to zero or more.

        The guess and the result have a row of the weights for each observation. The goal's own is ignored.
        """
        if not TUNING.searches_weights_locally:
            return None
        contest = self.contest
        gains = contest.gains
        owner = contest.weights.owner
        moves = np.flatnonzero(contest.usable & (owner != self.observation))
        rows = np.where(contest.usable[guess], guess, contest.first_guess)
        for _ in range(steps):
            tick()
            sums = self.start + np.delete(gains[rows], self.observation, axis=0).sum(axis=0)
            if (sums >= 0).all():
                return rows
            if not len(moves):
                break
            replaced = rows[owner[moves]]
            deltas = gains[moves] - gains[replaced]
            chosen = moves[_improvement(sums, deltas, owner[moves], random)]
            rows[owner[chosen]] = chosen
        return None

    def out_of_reach(self) -> bool:
        """Say whether the other observations' margins over the rival certainly miss the window."""
        sums = self._possible_margins() if TUNING.lists_sums else None
        if sums is None:
            return False
        contest = self.contest
        # Give back the clearance, and the margin that breaks a tie.
        loosened = self.start + contest.weights.tolerance * contest.weights.scale + 1
        lowest = -loosened[contest.rival]
        highest = loosened[contest.winner]
        return not ((lowest <= sums) & (sums <= highest)).any()

    def _possible_margins(self) -> Array | None:
        """List every margin over the rival that the other observations can add up to, unless they are many.

        Repeated weights have few sums to list.
        """
        contest = self.contest
        sums = np.zeros(1)
        for observation in contest.weights.schema.observations:
            if observation == self.observation:
                continue
            tick()
            rows = contest.weights.rows(observation)
            extended = np.empty(0)
            for gain in contest.gains[rows, contest.rival][contest.usable[rows]]:
                extended = np.union1d(extended, sums + gain)
                if len(extended) > _MOST_SUMS:
                    return None
            sums = extended
        return sums


def _improvement(sums: Array, deltas: Array, owners: Array, random: np.random.Generator) -> Array:
    """Choose the best single move; failing that, the best two of a sample; failing that, a few at random."""
    now = _shortfall(sums)
    singles = _shortfall(sums + deltas)
    if singles.min() < now:
        return np.array([singles.argmin()])

    sample = random.permutation(len(deltas))[:_PAIRED_MOVES]
    pairs = _shortfall(sums + deltas[sample, None] + deltas[sample])
    same_observation = owners[sample, None] == owners[sample]
    pairs[same_observation] = np.inf
    if pairs.min() < now:
        first, second = np.unravel_index(pairs.argmin(), pairs.shape)
        return sample[[first, second]]
    return sample[:_RANDOM_MOVES]


def _shortfall(sums: Array) -> Array:
    """Add up how far the sums fall below zero, along the last axis."""
    return np.asarray(-np.minimum(sums, 0) @ np.ones(sums.shape[-1]))
