"""Chooses the evaluations that bear on a classification's influences.

Definition 3 asks only whether certain evaluations exist, and reads only a *family*: a classification and
its influencers. So any rows that keep a witness for each such question give the same answers as Σ. That
holds of the shipped `FAMILY_ENCODINGS` alone, so this is an accelerator.
"""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from aspx._arrays import Array, Codes, firsts, group_ids
from aspx._clock import tick
from aspx._model.model import Model

FAMILY_ENCODINGS = (
    "critical",
    "potential",
    "relevance",
    "support/any_instance",
    "support/contexts",
    "support/find_pivot",
    "support/rows",
    "support/witnesses",
)


class Row(NamedTuple):
    """An evaluation, as changes to one that many rows share."""

    base: Codes
    changes: tuple[tuple[int, int], ...] = ()

    def at(self, x: int) -> int:
        return next((code for variable, code in self.changes if variable == x), self.base[x])

    def codes(self) -> Codes:
        codes = list(self.base)
        for x, code in self.changes:
            codes[x] = code
        return tuple(codes)


class Near(NamedTuple):
    """Cases that differ from an evaluation in one influencer: which, its code, and the classification's."""

    changed: Array
    codes: Array
    outcomes: Array
    row: Callable[[int], Row]


# An influencer, its code, and the classification's code.
Pivot: TypeAlias = tuple[int, int, int]
# Two evaluations that agree on the other influencers. The first has the pivot's codes, the second neither.
Pair: TypeAlias = tuple[Row, Row]


class Family(ABC):
    def __init__(self, model: Model, classification: int) -> None:
        self.model, self.classification = model, classification
        self.influencers = [a for a, b in model.edges if b == classification]

    def whole(self) -> Array | None:
        """An evaluation for each distinct case of the family, if they are few."""
        return None

    @abstractmethod
    def pairs(self, evaluation: Codes) -> Mapping[Pivot, Pair]:
        """Find a pair for each of this evaluation's pivots but the undecided. There may be others too.

        A pivot's pair does not depend on which evaluations were asked about before.
        """

    def undecided(self, evaluation: Codes) -> list[int]:
        """The influencers that `pairs` could neither witness nor rule out."""
        return []

    def near(self, evaluation: Codes) -> Near:
        """This serves where a case is a point: where every observation that matters is an influencer."""
        changed, codes, outcomes = self.model.neighbours(evaluation)
        width, influences = self.model.schema.width, np.zeros(len(evaluation), bool)
        influences[self.influencers] = True
        kept = influences[changed] & (outcomes == evaluation[width:])[:, influences[width:]].all(axis=1)
        changed, codes, outcomes = changed[kept], codes[kept], outcomes[kept]

        def row(at: int) -> Row:
            return Row(
                evaluation, ((int(changed[at]), int(codes[at])), *enumerate(outcomes[at].tolist(), width))
            )

        return Near(changed, codes, outcomes[:, self.classification - width], row)


def flat_pair(evaluation: Codes, o: int, code: int, other: int, outcome: int) -> Pair:
    """With one classification: the evaluation, with `code` for `o`; and with the `other`, which flips it."""
    return Row(evaluation, ((o, code),)), Row(evaluation, ((o, other), (len(evaluation) - 1, outcome)))


class TableFamily(Family):
    """A family of up to `whole_up_to` distinct cases is grounded whole."""

    def __init__(self, model: Model, classification: int, whole_up_to: int = 256) -> None:
        super().__init__(model, classification)
        self._table, given = model.table, self.influencers
        self.influencers = [a for a in given if a not in self._table.inert]
        # A row has just one value for an inert influencer, and a witness may need the instance's.
        self._whole_up_to = whole_up_to if self.influencers == given else 0
        self._columns = [self._table.column(x) for x in (*self.influencers, classification)]
        # With every observation in the family, each row is a distinct case.
        self._flat = set(self._table.active) <= set(self.influencers)
        self._rows = np.arange(len(self._table.rows))
        self._pairs: dict[Pivot, Pair] = {}
        self._searched = 0
        if not self._flat:
            tick()
            self._rows = firsts(group_ids(self._columns, len(self._rows)))
            self._columns = [column[self._rows] for column in self._columns]

    def whole(self) -> Array | None:
        return self._table.evaluations(self._rows) if len(self._rows) <= self._whole_up_to else None

    def pairs(self, evaluation: Codes) -> dict[Pivot, Pair]:
        if self._searched < len(self.influencers):
            contexts = _contexts(np.zeros(len(self._rows), int), self._columns[:-1])
            for context in itertools.islice(contexts, self._searched, None):
                self._pairs.update(self._pairs_of(self._searched, context))
                self._searched += 1
        return self._pairs

    def near(self, evaluation: Codes) -> Near:
        if self._flat:
            return super().near(evaluation)
        influencers = np.array(self.influencers)
        differs = self._cases[:, :-1] != np.array(evaluation)[influencers]
        kept = np.flatnonzero(differs.sum(axis=1) == 1)
        which, cases = differs[kept].argmax(axis=1), self._cases[kept].astype(int)
        codes = cases[np.arange(len(kept)), which]
        return Near(influencers[which], codes, cases[:, -1], lambda at: self._row(kept[at]))

    def _row(self, case: int) -> Row:
        return Row(tuple(self._table.evaluations(self._rows[[case]])[0].tolist()))

    @cached_property
    def _cases(self) -> Array:
        return np.stack(self._columns, axis=1)

    def _pairs_of(self, at: int, context: Array) -> list[tuple[Pivot, Pair]]:
        value, outcome, count = self._columns[at], self._columns[-1], len(context)

        def alike(*columns: Array) -> Array:
            tick()
            ids = group_ids([context, *columns], count) if columns else context
            return np.asarray(np.bincount(ids)[ids])

        # Cases are distinct, so by inclusion and exclusion this counts those that differ in both.
        opposed = np.flatnonzero(alike() - alike(value) - alike(outcome) + 1)
        found = []
        for case in opposed[firsts(group_ids([value[opposed], outcome[opposed]], len(opposed)))]:
            tick()
            peers = np.flatnonzero(context == context[case])
            other = peers[(value[peers] != value[case]) & (outcome[peers] != outcome[case])][0]
            pivot = self.influencers[at], int(value[case]), int(outcome[case])
            found.append((pivot, (self._row(case), self._row(other))))
        return found


def _contexts(outer: Array, columns: list[Array]) -> Iterator[Array]:
    """For each column, ids that are equal for the rows that agree on `outer` and on all the other columns."""
    if len(columns) == 1:
        yield outer
        return
    left, right = columns[: len(columns) // 2], columns[len(columns) // 2 :]
    for half, other in ((left, right), (right, left)):
        tick()
        yield from _contexts(group_ids([outer, *other], len(outer)), half)
