"""Chooses the evaluations that bear on a classification's influences.

Definition 3 asks only whether certain evaluations exist, and reads only a *family*: a classification and
its influencers. So any rows that keep a witness for each such question give the same answers as Σ. That
holds of the shipped encodings alone, so this is an accelerator.
"""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from aspx._arrays import Array, Codes, firsts, group_ids
from aspx._clock import tick
from aspx._model.model import Model


class Row(NamedTuple):
    """An evaluation, as changes to one that many rows share."""

    base: Codes
    changes: tuple[tuple[int, int], ...] = ()

    def at(self, x: int) -> int:
        """Look up the code of one variable."""
        return next((code for variable, code in self.changes if variable == x), self.base[x])

    def codes(self) -> Codes:
        """List the code of every variable, with the changes made."""
        codes = list(self.base)
        for x, code in self.changes:
            codes[x] = code
        return tuple(codes)


class Near(NamedTuple):
    """The cases that differ from an evaluation in one influencer.

    For each, `changed` has that influencer, `codes` its new code, and `outcomes` the classification's code.
    `row` makes an evaluation of the case at a position.
    """

    changed: Array
    codes: Array
    outcomes: Array
    row: Callable[[int], Row]


# A value that may decide a classification: an influencer, its code, and the classification's code.
Pivot: TypeAlias = tuple[int, int, int]
# Two evaluations that agree on the other influencers. The first has the pivot's codes, the second neither.
WitnessPair: TypeAlias = tuple[Row, Row]


class Family(ABC):
    """A classification and its influencers. A *case* of the family is a value for each of them."""

    def __init__(self, model: Model, classification: int) -> None:
        self.model = model
        self.classification = classification
        self.influencers = [a for a, b in model.edges if b == classification]

    def whole(self) -> Array | None:
        """List an evaluation for each distinct case of the family, if they are few."""
        return None

    @abstractmethod
    def pairs(self, evaluation: Codes) -> Mapping[Pivot, WitnessPair]:
        """Find a pair for each of this evaluation's pivots but the undecided. There may be others too.

        A pivot's pair does not depend on which evaluations were asked about before.
        """

    def undecided(self, evaluation: Codes) -> list[int]:
        """List the influencers that `pairs` could neither witness nor rule out."""
        return []

    def near(self, evaluation: Codes) -> Near:
        """List the cases that differ from this evaluation's in one influencer.

        This way serves where a case is a point: where every observation that matters is an influencer.
        """
        changed, codes, outcomes = self.model.neighbours(evaluation)
        width = self.model.schema.width
        is_influencer = np.zeros(len(evaluation), bool)
        is_influencer[self.influencers] = True
        # The classifications among the influencers must keep their values too.
        unchanged = outcomes == evaluation[width:]
        kept = is_influencer[changed] & unchanged[:, is_influencer[width:]].all(axis=1)
        changed, codes, outcomes = changed[kept], codes[kept], outcomes[kept]

        def row(at: int) -> Row:
            change = (int(changed[at]), int(codes[at]))
            classifications = enumerate(outcomes[at].tolist(), start=width)
            return Row(evaluation, (change, *classifications))

        return Near(changed, codes, outcomes[:, self.classification - width], row)


def flat_pair(evaluation: Codes, o: int, code: int, other: int, outcome: int) -> WitnessPair:
    """Make a witness pair for a model with one classification.

    The first row is the evaluation with `code` for `o`. The second has the `other` code, and the `outcome`.
    """
    classification = len(evaluation) - 1
    first = Row(evaluation, ((o, code),))
    second = Row(evaluation, ((o, other), (classification, outcome)))
    return first, second


class TimeSpent:
    """The seconds that each search was last allowed.

    A search that ran out of time is not made again with about as long, so a data set pays for it once.
    """

    def __init__(self) -> None:
        self._seconds: dict[Hashable, float] = {}

    def worth_trying(self, search: Hashable, seconds: float) -> bool:
        """Say whether this is clearly longer than the search has been allowed before, if it has been made."""
        return self._seconds.get(search, -math.inf) < 0.9 * seconds

    def record(self, search: Hashable, seconds: float) -> None:
        self._seconds[search] = seconds


class TableFamily(Family):
    """A family that is read off the table. One of up to `whole_up_to` distinct cases is grounded whole."""

    def __init__(self, model: Model, classification: int, whole_up_to: int = 256) -> None:
        super().__init__(model, classification)
        self._table = model.table
        every_influencer = self.influencers
        self.influencers = [a for a in every_influencer if a not in self._table.inert]
        # A row has just one value for an inert influencer, and a witness may need the instance's.
        self._whole_up_to = whole_up_to if self.influencers == every_influencer else 0

        # For each distinct case, `_rows` has its first row of the table, and `_columns` its values.
        self._rows = np.arange(len(self._table.rows))
        self._columns = [self._table.column(x) for x in (*self.influencers, classification)]
        # With every observation in the family, each row is a distinct case.
        self._flat = set(self._table.active) <= set(self.influencers)
        if not self._flat:
            tick()
            self._rows = firsts(group_ids(self._columns, len(self._rows)))
            self._columns = [column[self._rows] for column in self._columns]

        self._pairs: dict[Pivot, WitnessPair] = {}
        # How many influencers' pairs are known. A search that runs out of time goes on from there.
        self._searched = 0

    def whole(self) -> Array | None:
        if len(self._rows) > self._whole_up_to:
            return None
        return self._table.evaluations(self._rows)

    def pairs(self, evaluation: Codes) -> dict[Pivot, WitnessPair]:
        """Find a pair for every pivot of the family, once for all evaluations."""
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
        cases = self._cases[kept].astype(int)
        changed_columns = differs[kept].argmax(axis=1)
        codes = cases[np.arange(len(kept)), changed_columns]
        return Near(influencers[changed_columns], codes, cases[:, -1], lambda at: self._row(kept[at]))

    def _row(self, case: int) -> Row:
        """Look up the first evaluation that has this case."""
        (evaluation,) = self._table.evaluations(self._rows[[case]])
        return Row(tuple(evaluation.tolist()))

    @cached_property
    def _cases(self) -> Array:
        return np.stack(self._columns, axis=1)

    def _pairs_of(self, at: int, context: Array) -> list[tuple[Pivot, WitnessPair]]:
        """Find a pair for each pivot of the influencer at this position.

        Two cases have the same `context` if they agree on the other influencers.
        """
        value = self._columns[at]
        outcome = self._columns[-1]

        def count_alike(*columns: Array) -> Array:
            """Count, for each case, the cases of its context that agree with it on these columns."""
            tick()
            ids = group_ids([context, *columns], len(context)) if columns else context
            return np.asarray(np.bincount(ids)[ids])

        # This is inclusion and exclusion. Cases are distinct, so just one agrees on both columns.
        differing_in_both = count_alike() - count_alike(value) - count_alike(outcome) + 1
        opposed = np.flatnonzero(differing_in_both)
        pivot_ids = group_ids([value[opposed], outcome[opposed]], len(opposed))
        found = []
        for case in opposed[firsts(pivot_ids)]:
            tick()
            peers = np.flatnonzero(context == context[case])
            opposites = peers[(value[peers] != value[case]) & (outcome[peers] != outcome[case])]
            pivot = (self.influencers[at], int(value[case]), int(outcome[case]))
            pair = (self._row(case), self._row(opposites[0]))
            found.append((pivot, pair))
        return found


def _contexts(outer: Array, columns: list[Array]) -> Iterator[Array]:
    """Yield, for each column, ids that are equal for the rows that agree on `outer` and on all the others.

    Each half of the columns shares the work of grouping by the other half, so n columns take n log n passes.
    """
    if len(columns) == 1:
        yield outer
        return
    middle = len(columns) // 2
    left, right = columns[:middle], columns[middle:]
    for half, other in ((left, right), (right, left)):
        tick()
        yield from _contexts(group_ids([outer, *other], len(outer)), half)
