"""The rows of a table that bear on a classification's influences."""

from functools import cached_property

import numpy as np

from aspx._arrays import Array, Codes, firsts, group_ids
from aspx._backends.family import Family, Near, Pair, Pivot, Row
from aspx._clock import tick
from aspx._model.model import Model


class TableFamily(Family):
    """A family of up to `whole_up_to` distinct cases is grounded whole."""

    def __init__(self, model: Model, classification: int, whole_up_to: int = 256) -> None:
        super().__init__(model, classification)
        self._table, given = model.table, self.influencers
        self.influencers = [a for a in given if a not in self._table.inert]
        # A row has just one value for an inert influencer, and a witness may need the instance's.
        self._whole_up_to = whole_up_to if self.influencers == given else 0
        self._columns = [self._table.column(x) for x in (*self.influencers, classification)]
        # With every observation in the family, each row is a case of its own.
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
        while self._searched < len(self.influencers):
            self._pairs.update(self._pairs_of(self._searched))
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

    def _pairs_of(self, at: int) -> list[tuple[Pivot, Pair]]:
        *others, outcome = self._columns
        value, count = others.pop(at), len(outcome)
        context = group_ids(others, count)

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
