"""Claims whose counterexample is two inputs that differ only in some observations."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from aspx._arrays import Array, slices
from aspx._claims.encoded import EncodedProblem, guessed_pair
from aspx._claims.problem import Points, Subject, Violation
from aspx._errors import AspxError, check_choice
from aspx._model.model import NO_PROBABILITIES
from aspx._pairs import Pairs, PairSearch, in_batches, points_of

# Rows are tried in groups that come to about this many points.
_POINTS_AT_ONCE = 1 << 14


class PairProblem(EncodedProblem):
    """The two inputs may differ in the `changed` observations. They are compared `on` what the claim says."""

    def __init__(self, subject: Subject, given: Any, changed: Collection[int], on: str) -> None:
        super().__init__(subject, subject.explanandum.flat, given)
        check_choice("value for on", on, ("decision", "probability"))
        if on == "probability" and not self.model.has_probabilities:
            raise AspxError(NO_PROBABILITIES)
        self.changed = sorted(changed)
        self.on = on
        self.target = self.explanandum.target

    @property
    def compared(self) -> list[int]:
        return self.codes_at_stake() if self.on == "probability" else []

    @abstractmethod
    def codes_at_stake(self) -> list[int]:
        """List the target's values, of which a counterexample's second input must lose one."""

    def admits(self, firsts: Array, seconds: Array) -> Array:
        """Say of each first point and second point whether the claim compares them."""
        return np.ones(len(firsts), bool)

    def is_refuted_by(self, points: Points) -> bool:
        both = np.array(points, int)
        kept = np.delete(both, self.changed, axis=1)
        if (kept[0] != kept[1]).any() or not self.admits(both[:1], both[1:])[0]:
            return False
        if self.on == "decision":
            first, second = self.model.decide(both, self.target).tolist()
            return first in self.codes_at_stake() and second != first and second >= 0
        return bool(self._falls([points])[0] > self.model.decider.tolerance / 2)

    def clearest(self, counterexamples: Sequence[Points]) -> int:
        """Prefer the greatest fall in probability. A library's own rounding may hide a slight one."""
        return int(self._falls(counterexamples).argmax()) if self.on == "probability" else 0

    def _falls(self, pairs: Sequence[Points]) -> Array:
        """Find the most by which a probability that is at stake falls, in each pair."""
        points = np.array(pairs, int)
        first, second = (self.model.probabilities(points[:, role], self.target) for role in (0, 1))
        return np.asarray((first - second)[:, self.codes_at_stake()].max(axis=1))

    @cached_property
    def _searches(self) -> list[PairSearch]:
        """A search for the pairs that lose each value at stake."""
        pairs = self.backend.pairs
        if self.on == "probability":
            return [pairs.falls(self.target, code) for code in self.codes_at_stake()]
        return [pairs.leaves((self.target, code), (self.target, code)) for code in self.codes_at_stake()]

    def guess(self) -> Points | None:
        pairs = Pairs(self.box, self.box, frozenset(self.schema.observations).difference(self.changed))
        return guessed_pair(self._searches, pairs, self.admits)

    @property
    def points_per_row(self) -> float:
        return self.space.volume(self.box, self.changed)

    def violations(self, rows: Array) -> Iterator[Violation]:
        """Try each row with every other choice of the changed observations, as either input of a pair."""
        choices = points_of(self.space, self.box, self.changed)[:, self.changed]
        for part in slices(len(rows), _POINTS_AT_ONCE // len(choices)):
            found: dict[int, Points] = {}
            for search in self._searches:
                for is_first in (True, False):
                    left = np.array([row for row in range(len(rows))[part] if row not in found], int)
                    for at, pair in self._pairs_with(rows[left], choices, search, is_first):
                        found[int(left[at])] = pair
            yield from sorted(found.items())

    def _pairs_with(
        self, rows: Array, choices: Array, search: PairSearch, is_first: bool
    ) -> Iterator[tuple[int, Points]]:
        """Find the rows that are the first input, or else the second, of a pair that a search accepts."""
        scores = [search.first_scores, search.second_scores]
        score_row, score_other = scores if is_first else reversed(scores)
        own_scores = in_batches(score_row, rows)[:, None]

        own = rows.repeat(len(choices), axis=0)
        others = own.copy()
        others[:, self.changed] = np.tile(choices, (len(rows), 1))
        firsts, seconds = (own, others) if is_first else (others, own)
        tried = self.admits(firsts, seconds)
        if self.on == "decision":  # a row on the wrong side of the boundary has no partner
            tried &= (own_scores > 0).repeat(len(choices))
        other_scores = np.full(len(others), -np.inf)
        other_scores[tried] = in_batches(score_other, others[tried])

        both = [own_scores, other_scores.reshape(len(rows), len(choices))]
        margins = search.margins(*(both if is_first else reversed(both)))
        accepted = margins > 0
        # Of a row's partners, the nearest reads best; or that whose probability differs most.
        nearness = -np.abs(others - own).sum(axis=1).reshape(accepted.shape)
        merits = np.where(accepted, nearness if self.on == "decision" else margins, -np.inf)
        for row in np.flatnonzero(accepted.any(axis=1)).tolist():
            at = row * len(choices) + int(merits[row].argmax())
            yield row, (tuple(firsts[at].tolist()), tuple(seconds[at].tolist()))
