"""Local search near the boundary, for two points that one observation parts. Failure proves nothing."""

from collections.abc import Callable, Sequence

import numpy as np

from aspx._arrays import Array
from aspx._backends.network.oracle import DuelSearch
from aspx._boxes import Search, Space

# Leads are clipped to this, so that certainty is merely far away. An impossible point is further.
_FAR = 1000.0
_PAIRED_MOVES = 64
_SURVEY_STEPS = 30
_RESTART_AFTER = 12


class Boundary:
    def __init__(self, escapes: DuelSearch, space: Space, relevant: Sequence[int]) -> None:
        self._escapes, self._space = escapes, space
        self._places = space.places(sum(space.fields[o] for o in relevant))
        self._starts: list[Array] = []

    def survey(self, evaluations: Search, count: int, dice: np.random.Generator) -> list[Array]:
        """Points that are nearly tied, from which later searches start."""
        space, starts = self._space, []
        for _ in range(count):
            point = dice.integers(space.sizes)
            if evaluations.margins(point[None])[0] < 0:
                some = np.flatnonzero(dice.random(space.length) < 0.8).tolist()
                box = sum(1 << place for place in some) | space.box_of(point.tolist())
                point = np.array(evaluations.find(box) or evaluations.find(space.full) or point)
            point, _ = self._descend(point, self._places, [{}], _distance, _SURVEY_STEPS, dice)
            starts.append(point)
        self._starts = starts
        return starts

    def pursue(
        self, o: int, u: int, others: Sequence[int], steps: int, dice: np.random.Generator
    ) -> Array | None:
        """A point that keeps the decision with `u` for `o`, and escapes it with one of the others."""
        places = self._places[self._space.owners[self._places] != o]
        for turn in range(steps // _RESTART_AFTER):
            point = self._starts[dice.integers(len(self._starts))]
            if turn % 2:
                point = np.where(dice.random(len(point)) < 0.3, dice.integers(self._space.sizes), point)
            settings = [{o: u}, {o: others[turn // 2 % len(others)]}]
            point, cost = self._descend(point, places, settings, _shortfall, _RESTART_AFTER, dice)
            if cost < 0:
                return point
        return None

    def _descend(
        self,
        point: Array,
        places: Array,
        settings: list[dict[int, int]],
        cost: Callable[[Array], Array],
        steps: int,
        dice: np.random.Generator,
    ) -> tuple[Array, float]:
        """Take the best single change; failing that, the two of a sample whose effects add up best."""
        space, best, least = self._space, point, np.inf
        for _ in range(steps):
            moves = places[space.codes[places] != point[space.owners[places]]]
            points = np.vstack([point, space.changes(point, moves)])
            leads = self._leads(points, settings)
            costs = cost(leads)
            if costs.min() < least:
                best, least = points[costs.argmin()], float(costs.min())
            if least < 0 or not len(moves):
                break
            if costs.min() < 0.7 * costs[0]:
                point = points[costs.argmin()]
                continue
            sample = dice.permutation(len(moves))[:_PAIRED_MOVES]
            effects = leads[:, :, 1 + sample] - leads[:, :, :1]
            paired = cost(leads[:, :, :1, None] + effects[:, :, None] + effects[..., None])
            paired[space.owners[moves[sample], None] == space.owners[moves[sample]]] = np.inf
            if costs.min() < min(costs[0], paired.min()):
                point = points[costs.argmin()]
            else:
                both = np.unravel_index(paired.argmin(), paired.shape) if paired.min() < costs[0] else (0, -1)
                point, chosen = point.copy(), moves[sample[np.array(both)]]
                point[space.owners[chosen]] = space.codes[chosen]
        return best, least

    def _leads(self, points: Array, settings: list[dict[int, int]]) -> Array:
        """By setting, duel and point."""
        stacked = np.repeat(points[None], len(settings), axis=0)
        for own, setting in zip(stacked, settings, strict=True):
            own[:, list(setting)] = list(setting.values())
        logs = self._escapes.logs(stacked.reshape(-1, points.shape[1]))
        leads = self._escapes.leads(logs).clip(-_FAR, _FAR).reshape(len(settings), len(points), -1)
        impossible = np.isneginf(logs).all(axis=1).reshape(len(settings), len(points))
        leads[0, impossible[0]], leads[1:][impossible[1:]] = 3 * _FAR, -3 * _FAR
        return np.ascontiguousarray(leads.transpose(0, 2, 1))


def _distance(leads: Array) -> Array:
    return np.asarray(np.abs(leads[0].max(axis=0, initial=-_FAR)))


def _shortfall(leads: Array) -> Array:
    """Below zero just when only the second setting wins a duel. The wrong order costs most."""
    kept, lost = leads.max(axis=1, initial=-_FAR)
    return np.asarray(np.maximum(kept, -lost) + 4 * (kept - lost).clip(min=0))
