"""Counts the explanations of a sample of rows, and works out the statistics of an audit."""

import math
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from statistics import fmean
from typing import Any

import numpy as np

from aspx._audit import bounds
from aspx._audit.results import Statistic
from aspx._audit.rows import Rows
from aspx._explanations.counterfactual.results import Counterfactual
from aspx._explanations.minimum_cardinality import non_binary
from aspx._explanations.results import Enumeration, Frozen
from aspx._variables.labels import Label


def choose_sample(rows: Rows, size: int | None) -> list[int]:
    """Choose the positions of evenly spaced rows, whose explanations are counted."""
    total = len(rows.index)
    if size is None:
        size = _default_sample_size(rows)
    positions = np.linspace(0, total - 1, min(size, total))
    return [round(position) for position in positions]


def _default_sample_size(rows: Rows) -> int:
    if rows.flat.schema.width > bounds.MANY_OBSERVATIONS:
        return bounds.WIDE_SAMPLE
    if len(rows.index) > bounds.MANY_ROWS:
        return bounds.LONG_SAMPLE
    return len(rows.index)


def enumerate_kinds(
    rows: Rows, sampled: list[int], limit: int | None, steps: float
) -> dict[str, dict[int, Any]]:
    """Enumerate the sampled rows' explanations, by kind and then by position. Each kind has these steps."""
    kinds = ["prime_implicants"]
    if not non_binary(rows.explanandum):
        kinds.append("minimum_cardinality")
    if rows.one_by_one:
        return {kind: _enumerate_one_by_one(rows, sampled, kind, limit, steps) for kind in kinds}
    return {kind: rows.explain(sampled, kind, limit=limit) for kind in kinds}


def _enumerate_one_by_one(
    rows: Rows, sampled: list[int], kind: str, limit: int | None, steps_left: float
) -> dict[int, Any]:
    """Enumerate each sampled row's explanations, until the steps or the time end.

    The rows are shuffled, so that those which are reached are still a fair sample.
    """
    row_steps = bounds.COUNT_ROW_STEPS if rows.costly else math.inf
    shuffled = np.random.default_rng(0).permutation(sampled).tolist()
    by_distinct_row: dict[int, Any] = {}
    found = {}
    for done, position in enumerate(shuffled):
        if steps_left <= 0:
            break
        row = rows.first_alike[position]
        if row not in by_distinct_row:
            searched = rows.search_in_time(position, kind, row_steps, limit=limit)
            if searched is None:
                rows.deadline.record(kind, len(sampled) - done)
                break
            by_distinct_row[row] = searched.result
            if rows.costly:
                steps_left -= searched.steps
        found[position] = by_distinct_row[row]
    return found


def numbers_by_row(rows: Rows, results: Mapping[int, Enumeration]) -> Frozen:
    """Give each row that is like a counted one its number of explanations, and whether those are all."""
    numbers = {}
    for position, result in results.items():
        numbers[rows.first_alike[position]] = (len(result), result.complete)
    return rows.spread(numbers)


def statistics(
    explanations: Sequence[Counterfactual], enumerations: Mapping[str, Mapping[int, Enumeration]]
) -> tuple[Statistic, ...]:
    """Sum up the counterfactuals, and then each kind that was counted for at least one row."""
    found = _counterfactual_statistics(explanations)
    for kind, results in enumerations.items():
        if results:
            found.append(_enumeration_statistic(kind, results.values()))
    return tuple(found)


def _counterfactual_statistics(explanations: Sequence[Counterfactual]) -> list[Statistic]:
    """Sum up the counterfactuals. There is one to a row, and its length is its number of influences."""
    critical = fmean(len(explanation.critical) for explanation in explanations)
    potential = fmean(len(explanation.potential) for explanation in explanations)
    lengths = {"counterfactual": critical + potential, "critical": critical, "potential": potential}
    return [
        Statistic(kind, rows=len(explanations), mean_count=1.0, single=1.0, mean_length=length, cut_short=0)
        for kind, length in lengths.items()
    ]


def _enumeration_statistic(kind: str, results: Collection[Enumeration]) -> Statistic:
    counts = [len(result) for result in results]
    total_length = sum(len(answer) for result in results for answer in result)
    return Statistic(
        kind,
        rows=len(results),
        mean_count=fmean(counts),
        single=fmean(len(result) == 1 and result.complete for result in results),
        mean_length=total_length / max(sum(counts), 1),
        cut_short=sum(not result.complete for result in results),
    )


def mean_shares(observations: Sequence[Label], implicants: Collection[Enumeration]) -> Frozen:
    """Find the share of a row's prime implicants that hold each observation, averaged over the rows.

    Only rows whose implicants are all known count, since the first few are no fair sample of them.
    """
    complete = [result for result in implicants if result.complete]
    if not complete:
        return Frozen()
    shares: dict[Label, list[float]] = {name: [] for name in observations}
    for result in complete:
        holding = Counter(name for implicant in result for name in implicant)
        for name in observations:
            shares[name].append(holding[name] / max(len(result), 1))
    return Frozen({name: fmean(by_row) for name, by_row in shares.items()})
