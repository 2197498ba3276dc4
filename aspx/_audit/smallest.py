"""Finds a smallest change that flips each row that no single change does.

Each search is for one contrastive explanation. Where one change will not do, any two that do are the
fewest. So an accelerator tries a change of two values on all the rows that are still pending.
"""

from collections.abc import Mapping

import numpy as np

from aspx._arrays import Array
from aspx._asp.accelerators import Accelerator
from aspx._audit import bounds
from aspx._audit.results import Changes
from aspx._audit.rows import Rows, Searched
from aspx._variables.labels import Label


def smallest_changes(rows: Rows, searches: int) -> dict[int, Changes]:
    """Find a smallest change for each distinct row that needs several, with at most so many searches."""
    may_share = Accelerator.SHARED_CHANGES.is_on(rows.flat.library)
    pending = _needing_several_changes(rows)
    steps_left: float = bounds.SMALLEST_STEPS
    found: dict[int, Changes] = {}
    for _ in range(min(searches, bounds.SMALLEST_SEARCHES)):
        if not len(pending) or steps_left <= 0:
            break
        row = int(pending[0])
        searched = rows.search_in_time(row, "contrastive", bounds.SMALLEST_ROW_STEPS, smallest=True, limit=1)
        if searched is None:
            rows.deadline.record("smallest", len(rows.all_like(set(pending.tolist()))))
            break
        pending = pending[1:]
        steps_left -= searched.steps

        changes = _repeatable_answer(searched)
        if changes is None:
            continue
        found[row] = changes
        if may_share and len(changes.values) == 2 and len(pending):
            others = _try_on_others(rows, pending, changes.values)
            found |= others
            pending = pending[~np.isin(pending, list(others))]
    return found


def _needing_several_changes(rows: Rows) -> Array:
    """List the distinct rows that no single change flips, not even one to a blank."""
    found = []
    for row in rows.distinct.tolist():
        explanation = rows.explanations[row]
        if not explanation.flips and not explanation._blanking:
            found.append(row)
    return np.array(found, int)


def _repeatable_answer(searched: Searched) -> Changes | None:
    """Give the change that a search found, unless another machine might have found a different one."""
    if not searched.result:
        return None
    values = searched.result[0]
    # After a cut, whether a change to a blank gives way to a real value is a matter of timing.
    if searched.cut and None in values.values():
        return None
    return Changes(values, searched.result.outcomes[0])


def _try_on_others(rows: Rows, positions: Array, values: Mapping[Label, Label]) -> dict[int, Changes]:
    """Try new values on these rows, and give the changes to those that they flip."""
    schema = rows.flat.schema
    observations = [schema.index[name] for name in values]
    codes = np.array([schema.code(schema.index[name], value) for name, value in values.items()])
    evaluations, flipped = rows.try_codes(positions, observations, codes)
    pairs = zip(positions[flipped].tolist(), evaluations[flipped], strict=True)
    return {row: rows.changes(row, evaluation) for row, evaluation in pairs}
