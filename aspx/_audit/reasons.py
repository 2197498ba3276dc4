"""Chooses the one sufficient reason that an audit shows for each row.

It avoids the protected observations if it can, which is just where they cannot flip the row.
"""

import itertools
from collections.abc import Collection, Iterable, Mapping
from typing import TypeAlias

import numpy as np

from aspx._arrays import Array
from aspx._asp.library import FORCES
from aspx._audit import bounds
from aspx._audit.rows import Rows
from aspx._explain.batch import CHUNK, with_progress
from aspx._kinds.prime_implicants import PrimeImplicants
from aspx._model.labels import Label
from aspx._results.base import Frozen

Reason: TypeAlias = Mapping[Label, Label]

# How many of a row's implicants are offered to other rows. Where they are cheap, so many are sought.
_MOST_OFFERED = 20


class Reasons:
    """The reasons `found` so far, by distinct row."""

    def __init__(self, rows: Rows, protected: list[int], flipped: Collection[int]) -> None:
        self.found: dict[int, Reason] = {}
        self._rows = rows
        self._protected = [rows.flat.schema.names[o] for o in protected]
        self._flipped = np.zeros(len(rows.index), bool)
        self._flipped[list(flipped)] = True
        self._shared = rows.flat.library.unedited("prime_implicants", *FORCES)
        self._lacking = np.ones(len(rows.index), bool)
        self._by_value: dict[int, dict[int, Array]] = {}
        # The flipped rows whose own search ended with no reason, and whether it was complete.
        self._fruitless: dict[int, bool] = {}

    def adopt(self, implicants: Mapping[int, PrimeImplicants]) -> None:
        """Give each counted row its shortest fitting implicant, and offer the shortest to other rows."""
        offered = []
        for position, result in implicants.items():
            at = self._rows.alike[position]
            best = min(result, key=self._has_protected, default=None)
            if best is not None and (result.complete or self._flipped[at] or not self._has_protected(best)):
                self._give(at, best)
            offered += [(kept, at) for kept in result[:_MOST_OFFERED]]
        self._offer(offered)

    def seek_for_flipped(self) -> None:
        """Search for each flipped row that no other row's reason covers, the commonest first."""
        copies = np.bincount(self._rows.alike)
        flipped = np.flatnonzero(self._flipped & self._lacking)
        wanted = flipped[np.argsort(-copies[flipped], kind="stable")].tolist()
        if not self._rows.one_by_one:
            self._seek_together(wanted, [])
            return
        with with_progress(wanted, len(wanted)) as positions:
            for at in positions:
                if self._rows.deadline.passed():
                    return
                if at in self.found or at in self._fruitless:
                    continue
                self._seek(at, bounds.REASON_ROW_STEPS, [])

    def seek_unprotected(self, implicants: Mapping[int, PrimeImplicants]) -> None:
        """Search again for the counted rows that are not flipped, and yet have only protected reasons."""
        counted = {self._rows.alike[position]: result for position, result in implicants.items()}
        wanted = [at for at in sorted(counted) if counted[at] and not self._flipped[at]]
        if self._rows.one_by_one:
            steps_left: float = bounds.UNPROTECTED_STEPS
            for at in wanted:
                if at not in self.found and steps_left > 0 and not self._rows.deadline.passed():
                    steps_left -= self._seek(at, bounds.UNPROTECTED_ROW_STEPS, self._protected)
        else:
            self._seek_together(wanted, self._protected)
        for at in wanted:
            self.found.setdefault(at, counted[at][0])

    def fill_in(self) -> set[int]:
        """Give all its values to each flipped row whose search reached its bound, and say which those are.

        The flipped rows that time left without a reason are recorded as cut.
        """
        rows, unshortened = self._rows, set()
        copies = np.bincount(rows.alike)
        for at in np.flatnonzero(self._flipped & self._lacking).tolist():
            if at not in self._fruitless:
                rows.deadline.record("enough", int(copies[at]))
            elif not self._fruitless[at]:  # or else an edited encoding allows it none
                self._give(at, Frozen(rows.instance(at)))
                unshortened.add(at)
        return unshortened

    def _seek(self, at: int, steps: int, exclude: list[Label]) -> float:
        """Search for one row's reason, and give the steps that it is charged."""
        limit = 1 if self._rows.costly else _MOST_OFFERED
        result, spent, _ = self._rows.search(at, "prime_implicants", steps, exclude=exclude, limit=limit)
        if result or not self._rows.deadline.passed():
            self._keep({at: result})
        return spent

    def _seek_together(self, wanted: list[int], exclude: list[Label]) -> None:
        waiting = (at for at in wanted if at not in self.found)
        while batch := list(itertools.islice(waiting, CHUNK)):
            self._keep(self._rows.explain(batch, "prime_implicants", exclude=exclude, limit=_MOST_OFFERED))

    def _keep(self, results: Mapping[int, PrimeImplicants]) -> None:
        offered = []
        for at, result in results.items():
            if result:
                self._give(at, result[0])
            else:
                self._fruitless[at] = result.complete
            offered += [(kept, at) for kept in result[:2]]
        self._offer(offered)

    def _give(self, at: int, reason: Reason) -> None:
        self.found[at] = reason
        self._lacking[at] = False

    def _has_protected(self, reason: Reason) -> bool:
        return not reason.keys().isdisjoint(self._protected)

    def _offer(self, offered: Iterable[tuple[Reason, int]]) -> None:
        """An accelerator. One row's prime implicant is that of any other row that agrees with it."""
        if not self._shared:
            return
        distinct = {(kept, self._rows.patterns[at]): (kept, at) for kept, at in offered}
        for kept, at in sorted(distinct.values(), key=lambda offer: len(offer[0])):
            takers = self._agreeing(at, kept)
            if self._has_protected(kept):
                takers = takers[self._flipped[takers]]
            for other in takers.tolist():
                self._give(other, kept)

    def _agreeing(self, at: int, kept: Reason) -> Array:
        """Find the distinct rows that lack a reason, and agree with this row's. Its rarest value leads."""
        rows = self._rows
        observations = [rows.flat.schema.index[name] for name in kept]
        sharing = [self._with_value(o)[rows.points[at, o]] for o in observations]
        found = min(sharing, key=len, default=rows.distinct)
        found = found[self._lacking[found]]
        for o in observations:
            found = found[rows.points[found, o] == rows.points[at, o]]
        return np.asarray(found[rows.patterns[found] == rows.patterns[at]])

    def _with_value(self, o: int) -> dict[int, Array]:
        """The distinct rows, by their code for an observation."""
        if o not in self._by_value:
            distinct, points = self._rows.distinct, self._rows.points
            in_order = distinct[np.argsort(points[distinct, o], kind="stable")]
            codes, starts = np.unique(points[in_order, o], return_index=True)
            self._by_value[o] = dict(zip(codes.tolist(), np.split(in_order, starts[1:]), strict=True))
        return self._by_value[o]
