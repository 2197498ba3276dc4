"""Chooses the evaluations that bear on a classification's influences.

Definition 3 asks only whether certain evaluations exist, and reads only a *family*: a classification and
its influencers. So any rows that keep a witness for each such question give the same answers as Σ.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TypeAlias

import numpy as np

from aspx._model.arrays import Array, Codes, firsts, group_ids
from aspx._model.classifier import Classifier

# A family with no more distinct cases than this is grounded whole.
WHOLE_UP_TO = 256

# An influencer, its code, and the classification's code.
Pivot: TypeAlias = tuple[int, int, int]
# Two evaluations that agree on the other influencers. The first has the pivot's codes, the second neither.
Pair: TypeAlias = tuple[Codes, Codes]


class Family(ABC):
    def __init__(self, classifier: Classifier, classification: int) -> None:
        self.classifier, self.classification = classifier, classification
        self.influencers = [a for a, b in classifier._edges if b == classification]
        self.members = [*self.influencers, classification]

    def cases(self) -> Array | None:
        """The distinct values of the members, if they are few."""
        return None

    @abstractmethod
    def pairs(self, evaluation: Codes, timeout: float | None) -> dict[Pivot, Pair]:
        """A pair for each pivot found so far, which includes every pivot in this evaluation.

        A pivot's pair does not depend on which evaluations were asked about before.
        """

    def near(self, evaluation: Codes) -> tuple[Array, Array]:
        """Evaluations for every case that differs from this one in one influencer, and that influencer."""
        rows, _ = self.classifier._neighbours(evaluation)
        kept, changed = self._one_change(rows[:, self.influencers], evaluation)
        return rows[kept], changed

    def _one_change(self, cells: Array, evaluation: Codes) -> tuple[Array, Array]:
        influencers = np.array(self.influencers)
        differs = cells != np.array(evaluation)[influencers]
        kept = np.flatnonzero(differs.sum(axis=1) == 1)
        return kept, influencers[differs[kept].argmax(axis=1)]


class TableFamily(Family):
    def __init__(self, classifier: Classifier, classification: int) -> None:
        super().__init__(classifier, classification)
        self._table = classifier._table
        self._columns = [self._table.column(x) for x in self.members]
        # With every observation in the family, each row is a case of its own.
        self._flat = set(self._table.active) <= set(self.influencers)
        self._rows = np.arange(len(self._table.rows))
        if not self._flat:
            self._rows = firsts(group_ids(self._columns, len(self._rows)))
            self._columns = [column[self._rows] for column in self._columns]

    def cases(self) -> Array | None:
        return self._cases if len(self._rows) <= WHOLE_UP_TO else None

    def pairs(self, evaluation: Codes, timeout: float | None) -> dict[Pivot, Pair]:
        return self._pairs

    def near(self, evaluation: Codes) -> tuple[Array, Array]:
        if self._flat:
            return super().near(evaluation)
        kept, changed = self._one_change(self._cases[:, :-1], evaluation)
        return self._table.evaluations(self._rows[kept]), changed

    @cached_property
    def _cases(self) -> Array:
        return np.stack(self._columns, axis=1)

    @cached_property
    def _pairs(self) -> dict[Pivot, Pair]:
        return {pivot: pair for at in range(len(self.influencers)) for pivot, pair in self._pairs_of(at)}

    def _pairs_of(self, at: int) -> list[tuple[Pivot, Pair]]:
        *others, outcome = self._columns
        value, count = others.pop(at), len(outcome)
        context = group_ids(others, count)

        def alike(*columns: Array) -> Array:
            ids = group_ids([context, *columns], count) if columns else context
            return np.asarray(np.bincount(ids)[ids])

        # Cases are distinct, so by inclusion and exclusion this counts those that differ in both.
        opposed = np.flatnonzero(alike() - alike(value) - alike(outcome) + 1)
        found = []
        for case in opposed[firsts(group_ids([value[opposed], outcome[opposed]], len(opposed)))]:
            peers = np.flatnonzero(context == context[case])
            other = peers[(value[peers] != value[case]) & (outcome[peers] != outcome[case])][0]
            first, second = self._table.evaluations(self._rows[[case, other]]).tolist()
            found.append(
                ((self.influencers[at], int(value[case]), int(outcome[case])), (tuple(first), tuple(second)))
            )
        return found
