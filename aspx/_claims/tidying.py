"""Changes a counterexample for the better, one observation at a time, so that it stays a counterexample.

A search stops at the first one that it finds. That may have blanks that it does not need. Or it may lie at a
tie, which the original model's own rounding could break the other way.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from aspx._arrays import Array
from aspx._claims.problem import Points, Problem
from aspx._clock import tick
from aspx._model.decision import choose

# About so many values of an observation are tried.
_TRIES = 16


def without_blanks(problem: Problem, points: Points) -> Points:
    """Put real values in the place of any blanks that a counterexample does not need."""
    for o in problem.schema.observations:
        labels = problem.schema.domains[o].labels
        blank = np.array([labels[point[o]] is None for point in points])
        if blank.any():
            points = next(_variations(problem, points, o, blank), points)
    return points


def off_ties(problem: Problem, points: Points) -> Points:
    """Move a counterexample that is at a tie away from it, if one change to all its points can do that."""
    if not is_at_a_tie(problem, points):
        return points
    everywhere = np.ones(len(points), bool)
    for o in problem.schema.observations:
        for variation in _variations(problem, points, o, everywhere):
            if not is_at_a_tie(problem, variation):
                return variation
    return points


def is_at_a_tie(problem: Problem, points: Points) -> bool:
    """Say whether the claim is about decisions, and one of these would change within the tolerance."""
    model = problem.model
    if problem.compared or not points or not model.has_probabilities:
        return False
    for c in model.schema.classifications:
        logs = model.logs(np.array(points, int), c)
        nudges = 2 * model.decider.tolerance * np.eye(logs.shape[1])
        decisions = choose(logs[:, None] + nudges, model.threshold_of(c))
        if (decisions != decisions[:, :1]).any():
            return True
    return False


def _variations(problem: Problem, points: Points, o: int, roles: Array) -> Iterator[Points]:
    """Yield the counterexamples that come of giving the points in these roles some real value of `o`."""
    labels = problem.schema.domains[o].labels
    real = [code for code in problem.space.allowed(problem.box, o).tolist() if labels[code] is not None]
    for code in real[:: len(real) // _TRIES + 1]:
        tick()
        changed = np.array(points)
        changed[roles, o] = code
        variation = tuple(map(tuple, changed.tolist()))
        if problem.is_refuted_by(variation):
            yield variation
