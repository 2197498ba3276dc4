"""Chooses the one sufficient reason, a prime implicant, that an audit shows for each row.

A reason avoids the protected observations if it can, which is just where they cannot flip the row. So any
prime implicant suits a flipped row, while another row wants one with no protected value.

A search for every row would take too long, so reasons come from the cheapest source first:

1. `adopt`: the sampled rows' prime implicants have been counted, so each row takes one of its own.
2. `seek_for_flipped`: each flipped row that still lacks a reason gets a search.
3. `seek_unprotected`: a count that was cut short may have found only implicants with a protected value. If
   that row is not flipped, it gets a search that leaves those observations out.
4. `fill_in`: a flipped row whose search reached its bound takes all its values, which are always enough.

Implicants are *shared* along the way. A prime implicant of one row is also one of any row that agrees with it
and records the same observations, so one search can serve thousands of rows.

Throughout, a `row` is the position of a distinct row.
"""

import itertools
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from aspx._arrays import Array
from aspx._asp.accelerators import Accelerator
from aspx._audit import bounds
from aspx._audit.rows import Rows
from aspx._explainer.batch import CHUNK, with_progress
from aspx._explanations.prime_implicants import PrimeImplicants
from aspx._explanations.results import Frozen
from aspx._variables.labels import Label

Reason: TypeAlias = Mapping[Label, Label]

# How many of a counted row's implicants are offered to other rows. Where they are cheap, so many are sought.
_MOST_OFFERED = 20
# How many of the implicants that a search finds are offered to other rows.
_MOST_OFFERED_BY_SEARCH = 2


class Offer(NamedTuple):
    """A prime `implicant` of one `row`, which other rows may take as their reason."""

    implicant: Reason
    row: int


class Reasons:
    """The search for the rows' reasons. `found` has those so far, by distinct row."""

    def __init__(self, rows: Rows, protected: list[int], flipped: Collection[int]) -> None:
        self.found: dict[int, Reason] = {}
        self._rows = rows
        self._protected = [rows.flat.schema.names[observation] for observation in protected]
        self._may_share = Accelerator.SHARED_REASONS.is_on(rows.flat.library)
        self._is_flipped = np.zeros(len(rows.index), bool)
        self._is_flipped[list(flipped)] = True
        self._lacks_reason = np.ones(len(rows.index), bool)
        # The rows whose own search ended with no reason, and whether that search was complete.
        self._fruitless: dict[int, bool] = {}
        self._cached_rows_by_code: dict[int, dict[int, Array]] = {}

    def adopt(self, implicants: Mapping[int, PrimeImplicants]) -> None:
        """Give each counted row its shortest implicant that suits it, and share the shortest few."""
        offers = []
        for position, result in implicants.items():
            row = self._rows.first_alike[position]
            reason = self._choose(row, result)
            if reason is not None:
                self._give(row, reason)
            offers += [Offer(implicant, row) for implicant in result[:_MOST_OFFERED]]
        self._share(offers)

    def seek_for_flipped(self) -> None:
        """Search for each flipped row that no other row's reason covers, the commonest first."""
        copies = np.bincount(self._rows.first_alike)
        lacking = self._flipped_without_reason()
        commonest_first = lacking[np.argsort(-copies[lacking], kind="stable")].tolist()
        if not self._rows.one_by_one:
            self._seek_in_batches(commonest_first, exclude=[])
            return
        with with_progress(commonest_first, len(commonest_first)) as pending:
            for row in pending:
                if self._rows.deadline.passed():
                    return
                if row not in self.found and row not in self._fruitless:
                    self._seek(row, bounds.REASON_ROW_STEPS, exclude=[])

    def seek_unprotected(self, implicants: Mapping[int, PrimeImplicants]) -> None:
        """Search again for the counted rows that are not flipped, and yet have only protected reasons.

        A row for which that finds nothing takes its shortest implicant after all.
        """
        counted = {self._rows.first_alike[position]: result for position, result in implicants.items()}
        unflipped = [row for row in sorted(counted) if counted[row] and not self._is_flipped[row]]
        unflipped = [row for row in unflipped if row not in self.found]
        if self._rows.one_by_one:
            steps_left: float = bounds.UNPROTECTED_STEPS
            for row in unflipped:
                if row not in self.found and steps_left > 0 and not self._rows.deadline.passed():
                    steps_left -= self._seek(row, bounds.UNPROTECTED_ROW_STEPS, exclude=self._protected)
        else:
            self._seek_in_batches(unflipped, exclude=self._protected)
        for row in unflipped:
            if row not in self.found:
                self._give(row, counted[row][0])

    def fill_in(self) -> set[int]:
        """Give all its values to each flipped row whose search reached its bound, and say which those are.

        The flipped rows that time left without a reason are recorded as cut.
        """
        copies = np.bincount(self._rows.first_alike)
        unshortened = set()
        for row in self._flipped_without_reason().tolist():
            if row not in self._fruitless:
                self._rows.deadline.record("enough", int(copies[row]))
                continue
            # A complete search finds nothing only if an edited encoding allows the row no reason.
            search_was_complete = self._fruitless[row]
            if not search_was_complete:
                self._give(row, Frozen(self._rows.instance(row)))
                unshortened.add(row)
        return unshortened

    def _choose(self, row: int, implicants: PrimeImplicants) -> Reason | None:
        """Choose a row's first implicant with no protected value, or else its first.

        Give None if it has none, or if one with no protected value is still to be found.
        """
        for implicant in implicants:
            if not self._has_protected(implicant):
                return implicant
        if implicants and (implicants.complete or self._is_flipped[row]):
            return implicants[0]
        return None

    def _give(self, row: int, reason: Reason) -> None:
        self.found[row] = reason
        self._lacks_reason[row] = False

    def _flipped_without_reason(self) -> Array:
        return np.flatnonzero(self._is_flipped & self._lacks_reason)

    def _has_protected(self, reason: Reason) -> bool:
        return not reason.keys().isdisjoint(self._protected)

    # Searching.

    def _seek(self, row: int, steps: int, exclude: list[Label]) -> float:
        """Search for one row's reason, and give the steps that it is charged."""
        limit = 1 if self._rows.costly else _MOST_OFFERED
        searched = self._rows.search(row, "prime_implicants", steps, exclude=exclude, limit=limit)
        # A search that the timeout stopped is not fruitless: `fill_in` records its row as cut.
        if searched.result or not self._rows.deadline.passed():
            self._take_results({row: searched.result})
        return searched.steps

    def _seek_in_batches(self, wanted: list[int], exclude: list[Label]) -> None:
        """Search for these rows' reasons with no bound on the work, a batch at a time."""
        # This is lazy, so a batch skips the rows that have taken a reason from an earlier one.
        pending = (row for row in wanted if row not in self.found)
        while batch := list(itertools.islice(pending, CHUNK)):
            results = self._rows.explain(batch, "prime_implicants", exclude=exclude, limit=_MOST_OFFERED)
            self._take_results(results)

    def _take_results(self, results: Mapping[int, PrimeImplicants]) -> None:
        """Give each searched row its shortest implicant, or note that it has none, and share the shortest."""
        offers = []
        for row, result in results.items():
            if result:
                self._give(row, result[0])
            else:
                self._fruitless[row] = result.complete
            offers += [Offer(implicant, row) for implicant in result[:_MOST_OFFERED_BY_SEARCH]]
        self._share(offers)

    # Sharing, which is an accelerator.

    def _share(self, offers: Iterable[Offer]) -> None:
        """Give each implicant, the shortest first, to the rows that lack a reason and that it suits."""
        if not self._may_share:
            return
        observed_sets = self._rows.observed_sets
        distinct = {(offer.implicant, observed_sets[offer.row]): offer for offer in offers}
        for offer in sorted(distinct.values(), key=lambda offer: len(offer.implicant)):
            takers = self._agreeing_rows(offer)
            if self._has_protected(offer.implicant):
                takers = takers[self._is_flipped[takers]]
            for row in takers.tolist():
                self._give(row, offer.implicant)

    def _agreeing_rows(self, offer: Offer) -> Array:
        """Find the rows that lack a reason, have the implicant's values, and record what its row does."""
        rows = self._rows
        point = rows.points[offer.row]
        observations = [rows.flat.schema.index[name] for name in offer.implicant]

        # Starting from the rarest of its values leaves the fewest rows to compare.
        having_each_value = [self._rows_by_code(o)[point[o]] for o in observations]
        candidates = min(having_each_value, key=len, default=rows.distinct)
        candidates = candidates[self._lacks_reason[candidates]]
        for o in observations:
            candidates = candidates[rows.points[candidates, o] == point[o]]
        same_observed_set = rows.observed_sets[candidates] == rows.observed_sets[offer.row]
        return np.asarray(candidates[same_observed_set])

    def _rows_by_code(self, observation: int) -> dict[int, Array]:
        """Group the distinct rows by their code for an observation."""
        if observation not in self._cached_rows_by_code:
            distinct = self._rows.distinct
            column = self._rows.points[:, observation]
            in_order = distinct[np.argsort(column[distinct], kind="stable")]
            codes, starts = np.unique(column[in_order], return_index=True)
            groups = np.split(in_order, starts[1:])
            self._cached_rows_by_code[observation] = dict(zip(codes.tolist(), groups, strict=True))
        return self._cached_rows_by_code[observation]
