"""The rows whose decision changes with protected observations: one at a time, or several together."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from aspx._arrays import Array, grid, slices
from aspx._clock import Clock
from aspx._explain.auditing.rows import Rows
from aspx._results.audit import Changes, Flip
from aspx._results.base import Frozen

# Up to this many joint values of the protected observations, trying them all is quicker than a search.
MOST_TRIED = 4_096
_CELLS_AT_ONCE = 1 << 21


def single_flips(rows: Rows, protected: list[int]) -> Iterator[Flip]:
    """A twin has the same variables as its row's explanation."""
    layered = any(len(explanation.inferred) > 1 for explanation in rows.explanations)
    model = (rows.subject if layered else rows.flat).model
    schema, names = model.schema, {model.schema.names[o] for o in protected}
    changes = [
        (at, schema.index[name], value)
        for at, explanation in enumerate(rows.explanations)
        for name, value, _ in explanation.flips
        if name in names
    ]
    if not changes:
        return
    points = rows.points[[at for at, _, _ in changes]]
    for point, (_, o, value) in zip(points, changes, strict=True):
        point[o] = schema.code(o, value)
    pairs = zip(changes, model.complete(points).tolist(), strict=True)
    for (at, o), own in itertools.groupby(pairs, key=lambda pair: pair[0][:2]):
        explanation, name = rows.explanations[at], schema.names[o]
        shown = [(x, schema.index[x]) for x in explanation.evaluation]
        twins = tuple(Frozen({x: schema.label(i, codes[i]) for x, i in shown}) for _, codes in own)
        critical = any((e.source, e.target) == (name, explanation.target) for e in explanation.critical)
        yield Flip(rows.index[at], at, name, critical, explanation.evaluation, twins[0], twins)


def joint_flips(rows: Rows, protected: list[int], flipped: set[int]) -> tuple[dict[int, Changes], set[int]]:
    """Of the distinct rows not yet `flipped`: a joint change where there is one, and the unsettled."""
    rest = np.setdiff1d(rows.distinct, list(flipped)).astype(int)
    if len(protected) < 2:
        return {}, set()
    if math.prod(rows.flat.schema.sizes[o] for o in protected) <= MOST_TRIED:
        return _by_trying(rows, protected, rest)
    frozen = [name for o, name in enumerate(rows.why.classifier.observations) if o not in protected]
    found = dict(rows.explain(rest, "contrastive", timed=True, frozen=frozen, limit=1))
    settled = {at for at, result in found.items() if result or result.complete}
    changes = {at: Changes(result[0], result.outcomes[0]) for at, result in found.items() if result}
    return changes, set(rest.tolist()) - settled


def _by_trying(rows: Rows, protected: list[int], positions: Array) -> tuple[dict[int, Changes], set[int]]:
    found, clock = dict[int, Changes](), Clock(rows.seconds)
    choices = grid([rows.flat.schema.sizes[o] for o in protected])
    for part in slices(len(positions), _CELLS_AT_ONCE // (len(choices) * rows.flat.schema.width)):
        own = positions[part]
        repeated = own.repeat(len(choices))
        twins, flipped = rows.tried(repeated, protected, np.tile(choices, (len(own), 1)))
        distances = np.where(flipped, (twins[:, :-1] != rows.points[repeated]).sum(axis=1), np.inf)
        nearest = distances.reshape(len(own), -1).argmin(axis=1) + np.arange(len(own)) * len(choices)
        for at in nearest[flipped[nearest]].tolist():
            found[int(repeated[at])] = rows.changes(repeated[at], twins[at])
        if rows.timed and clock.left() <= 0:
            return found, set(positions[part.stop :].tolist())
    return found, set()
