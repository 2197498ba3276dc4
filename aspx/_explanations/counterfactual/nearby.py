"""The evaluations within some changes of an instance: a part of Σ that can be listed at any width."""

import functools
from typing import Any

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array, Codes, code_type, slices
from aspx._asp.accelerators import Accelerator
from aspx._classifiers.family import TableFamily
from aspx._classifiers.table.model import table_model
from aspx._clock import tick
from aspx._errors import AspxError, check_count, spell_count
from aspx._explanations.counterfactual.influences import Families, Graph, WholeTable, Witnesses
from aspx._explanations.explanandum import Explanandum
from aspx._inference.plans import WORK_PER_SECOND
from aspx._lazy import Deferred
from aspx._model.table import Table
from aspx._tuning import TUNING
from aspx._variables.schema import Schema

# The limits on the evaluations within some changes: their number, and that times the number of variables.
MAX_ROWS = 1_000_000
MAX_VALUES = 100_000_000
# Unless told how far, it goes as far as this many rows allow; or to the end, if that is at most this many.
_QUICK_ROWS = 30_000
_SMALL_TABLE = 100_000
# So many points are classified at a time.
_BATCH = 1 << 15


def counts_within(schema: Schema) -> list[int]:
    """Count the points within 0, 1, 2, ... changes of any one, until that is all or over the limit."""
    # These are Python's integers, which cannot overflow.
    alternatives = np.array([size - 1 for size in schema.sizes[: schema.width] if size > 1], object)
    # The ways of making the latest number of changes among the first 0, 1, 2, ... observations.
    ways = np.ones(len(alternatives) + 1, object)
    counts = [1]
    while len(counts) <= len(alternatives) and counts[-1] <= MAX_ROWS:
        ways = np.concatenate([[0], np.cumsum(ways[:-1] * alternatives)])
        counts.append(counts[-1] + ways[-1])
    return counts


def _most_changes(counts: list[int], most_rows: float) -> int:
    """Find the most changes within which there are at most this many points."""
    return sum(count <= most_rows for count in counts) - 1


def check_within(schema: Schema, within: Any) -> None:
    """Refuse a `within` that is no count, or that takes in too many evaluations."""
    check_count("within", within)
    counts = counts_within(schema)
    rows = counts[min(within, len(counts) - 1)]
    most = min(MAX_ROWS, MAX_VALUES // len(schema.names))
    if rows > most:
        largest = _most_changes(counts, most)
        remedy = f"give within={largest} (--within {largest}) or less" if largest else "leave within= out"
        raise AspxError(
            f"at least {spell_count(rows)} evaluations are within {within} changes, over the limit of "
            f"{most:,} for this classifier; {remedy}"
        )


def quick_distance(submodel: Explanandum, seconds: float) -> int | None:
    """Find the most changes whose rows are reckoned to take no longer to infer. None if that is all rows."""
    schema = submodel.schema
    counts = counts_within(schema)
    rows_in_time = seconds * WORK_PER_SECOND / submodel.model.work_per_row
    rows_in_memory = MAX_VALUES / 10 / len(schema.names)
    most = min(rows_in_time, rows_in_memory)
    if not Accelerator.FAMILIES.is_on(submodel.library):  # then every row is grounded too
        most = min(most, TUNING.most_table_facts / len(schema.names))
    if counts[-1] <= min(most, _SMALL_TABLE):
        return None
    distance = max(_most_changes(counts, min(most, _QUICK_ROWS)), 1)
    check_within(schema, distance)
    return distance


class Nearby:
    """The evaluations within some changes of a point.

    `rows` lists them in order, and `distances` has each one's number of changes. It is `whole` if no point is
    further away.
    """

    def __init__(self, submodel: Explanandum, point: Codes, within: int | None) -> None:
        self._submodel = submodel
        schema = submodel.schema
        farthest = sum(size > 1 for size in schema.sizes[: schema.width])
        self._within = farthest if within is None else min(int(within), farthest)
        self.whole = self._within == farthest

        points = _points_within(schema, point, self._within)
        outcomes = [submodel.model.outcomes(points[part]) for part in slices(len(points), _BATCH)]
        rows = np.hstack([points, np.concatenate(outcomes).astype(points.dtype)])
        self.rows: Array = rows[rows[:, -1] != IMPOSSIBLE]
        self.distances: Array = (self.rows[:, : schema.width] != np.array(point, rows.dtype)).sum(axis=1)

    def explanandum(self, within: int | None = None) -> Explanandum:
        """Make the classifier whose Σ is these rows, or those within fewer changes."""
        submodel = self._submodel
        width = submodel.schema.width
        rows = self.rows if within is None else self.rows[self.distances <= within]
        table = Table(submodel.schema, rows[:, :width], rows[:, width:])
        return Explanandum(
            table_model(table, submodel.model.edges), submodel.target, submodel.settings, submodel.facts
        )

    def explain(self, evaluation: Codes) -> tuple[Graph, dict[Codes, int]]:
        """Find the graph, with the nearest witnesses, and the depth of each of its influences.

        Depths come of running the same encodings within one change, within two, and so on.
        """
        graph = self._graph(evaluation, self._within)
        kinds = dict.fromkeys(graph.potential, "potential") | dict.fromkeys(graph.critical, "critical")
        first_seen: dict[Codes, int] = {}
        witnesses: Witnesses = {}
        for within in range(1, self._within + 1):
            if len(witnesses) == len(kinds):
                break
            nearer = graph if within == self._within else self._graph(evaluation, within)
            for (kind, edge), rows in nearer.witnesses.value.items():
                first_seen.setdefault(edge, within)
                if kinds.get(edge) in (kind, "potential"):  # what shows a critical one shows a potential one
                    witnesses.setdefault((kinds[edge], edge), rows)
        depths = {edge: first_seen.get(edge, self._within) for edge in kinds}
        return graph._replace(witnesses=Deferred(witnesses.copy), near={}), depths

    def _graph(self, evaluation: Codes, within: int) -> Graph:
        """Run the encodings on just the evaluations within this many changes."""
        part = self.explanandum(within)
        if not Accelerator.FAMILIES.is_on(part.library):
            return WholeTable(part).explain(evaluation)
        wide_family = functools.partial(TableFamily, part.model, whole_up_to=0)
        return Families(part, wide_family).explain(evaluation)


def nearby_facts(submodel: Explanandum, point: Codes, within: int) -> str:
    """Write holds/3 for the evaluations within some changes, and `excerpt` unless those are all."""
    check_within(submodel.schema, within)
    nearby = Nearby(submodel, point, within)
    rows = nearby.explanandum().facts.every_evaluation("give a smaller within= (--within)")
    return submodel.facts.rows(rows) + ("" if nearby.whole else "excerpt.\n")


def _points_within(schema: Schema, point: Codes, within: int) -> Array:
    """List the points within some changes of one, in lexicographic order.

    A *shell* has the points at one distance. Each is grown from a point of the shell before, by a change to a
    later observation than any that it has changed, so no point is made twice.
    """
    every_observation, every_code = schema.values
    is_change = every_code != np.array(point, int)[every_observation]
    observations = every_observation[is_change]
    codes = every_code[is_change]

    shells = [np.array([point], code_type(schema.sizes))]
    latest = np.array([-1])  # the latest observation that each point of the outermost shell changes
    for _ in range(within):
        tick()
        # `latest` is sorted, so each change can follow the first so many of those points.
        counts = np.searchsorted(latest, observations)
        parents = np.concatenate([np.arange(count) for count in counts])
        changes = np.repeat(np.arange(len(codes)), counts)
        latest = observations[changes]
        shell = shells[-1][parents]
        shell[np.arange(len(shell)), latest] = codes[changes]
        shells.append(shell)

    points = np.concatenate(shells)
    if not schema.width:
        return points
    return np.asarray(points[np.lexsort(points.T[::-1])])
