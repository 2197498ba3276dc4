"""Halves a network's boxes until one contraction gives all the points of each, and caches those grids.

A grid takes far less time than its points would, row by row. Boxes are always halved in the same
order, so the questions about different observations come upon the same grids.
"""

from __future__ import annotations

import functools
import math
from collections import OrderedDict
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array
from aspx._boxes import Box, Space
from aspx._clock import tick
from aspx._inference.contraction import Contraction, plan_for
from aspx._inference.plans import WORK_PER_SECOND, WORK_PER_STEP, Plan
from aspx._inference.tensors import Axes, Tensor
from aspx._model.decision import DecisionRule, choose, handicaps
from aspx._tuning import TUNING
from aspx._variables.exclusions import Exclusions

_MOST_WORK = WORK_PER_SECOND
_CACHED_BYTES = 1 << 28
# Odds within these can multiply any tensor's numbers without underflow.
_MOST_LOG_ODDS = 40
# An observation's effect is measured at so many random points.
_SAMPLES = 8


class _Packed(NamedTuple):
    """A grid as it is cached. If its `values` are all 0 or 1 they are held as bits, beside their `shape`."""

    axes: Axes
    values: Array
    shape: tuple[int, ...] | None

    @classmethod
    def of(cls, grid: Tensor) -> _Packed:
        values = grid.values
        if values.dtype == np.int8 and 0 <= values.min() <= values.max() <= 1:
            return cls(grid.axes, np.packbits(values), values.shape)
        return cls(grid.axes, values, None)

    def unpacked(self) -> Tensor:
        if self.shape is None:
            return Tensor(self.axes, self.values, None)
        bits = np.unpackbits(self.values, count=math.prod(self.shape))
        return Tensor(self.axes, bits.view(np.int8).reshape(self.shape), None)


class Grids:
    """The grids of one rule. Each has an axis for every observation that matters and has several values.

    They are `Tensor`s only for the sake of those named axes.
    """

    def __init__(self, rule: DecisionRule, space: Space, exclusions: Exclusions) -> None:
        self.rule = rule
        self.space = space
        self.observations = sorted({*rule.joint.relevant, *exclusions.observations})
        self._joint = rule.joint
        self._exclusions = exclusions
        self._plans: dict[tuple[int, ...], Plan | None] = {}
        self._cached: OrderedDict[tuple[Box, int | None], _Packed] = OrderedDict()

    @cached_property
    def possible(self) -> Box:
        """The box without the values of probability zero that the grids know nothing of."""
        box = self.space.full
        for o, codes in self._joint.inert.items():
            box = self.space.narrowed(box, o, codes)
        return box

    def volume(self, box: Box) -> int:
        return self.space.volume(box, self.observations)

    def is_small(self, box: Box) -> bool:
        """Say whether a box has a grid."""
        return self._plan(box) is not None

    def next_to_halve(self, *boxes: Box) -> int:
        """Find the observation of greatest effect that has several values in one of these boxes."""
        return next(o for o in self._by_effect for box in boxes if self.space.volume(box, [o]) > 1)

    def halves(self, box: Box, o: int) -> list[Box]:
        """Halve a box on an observation, unless that has just one value."""
        halves = np.array_split(self.space.allowed(box, o), 2)
        return [self.space.narrowed(box, o, codes) for codes in halves if len(codes)]

    def decisions(self, box: Box) -> Tensor:
        """Give the decision at each point of a small box, or `IMPOSSIBLE`."""
        return self._grid(box, None)

    def probabilities(self, box: Box, code: int) -> Tensor:
        """Give a class's probability at each point of a small box, or NaN at an impossible one."""
        return self._grid(box, code)

    def _grid(self, box: Box, code: int | None) -> Tensor:
        """Work out a grid, unless it is among those that were used last."""
        if (box, code) not in self._cached:
            self._cached[box, code] = _Packed.of(self._worked_out(box, code))
            while sum(packed.values.nbytes for packed in self._cached.values()) > _CACHED_BYTES:
                self._cached.popitem(last=False)
        self._cached.move_to_end((box, code))
        return self._cached[box, code].unpacked()

    def _worked_out(self, box: Box, code: int | None) -> Tensor:
        product = self._product(box)
        axes = tuple(x for x in product.axes if x != self._joint.variable)
        by_class = product.arranged([*axes, self._joint.variable])
        if code is None:
            return self._without_excluded(Tensor(axes, self._decided(by_class), None), box, IMPOSSIBLE)
        return self._without_excluded(Tensor(axes, _share(by_class, code), None), box, np.nan)

    def _decided(self, by_class: Tensor) -> Array:
        """Decide as `choose` does. Between two classes it is much quicker to take no logarithms."""
        threshold = self.rule.threshold
        favoured, bound = (0, -handicaps(2)[1]) if threshold is None else (threshold.code, threshold.bound)
        if self._joint.classes != 2 or by_class.floor is None or abs(bound) > _MOST_LOG_ODDS:
            return choose(by_class.logs(), threshold).astype(np.min_scalar_type(-self._joint.classes - 1))
        own = by_class.values[..., favoured]
        other = by_class.values[..., 1 - favoured]
        is_favoured = own >= math.exp(bound) * other
        codes = np.array(is_favoured if favoured else ~is_favoured, np.int8)
        if self._joint.can_be_zero:
            codes[(own == 0) & (other == 0)] = IMPOSSIBLE
        return codes

    def _without_excluded(self, grid: Tensor, box: Box, blank: float) -> Tensor:
        """Put a blank at each point that has an excluded combination."""
        for combination in self._exclusions.codes:
            matches = {o: np.isin(self.space.allowed(box, o), codes) for o, codes in combination.items()}
            if all(flags.any() for flags in matches.values()):
                sizes = grid.sizes
                along_axes = [matches.get(o, np.ones(sizes[o], bool)) for o in grid.axes]
                grid.values[np.ix_(*along_axes)] = blank
        return grid

    def _product(self, box: Box) -> Tensor:
        """Find the joint probabilities of a small box's points and the classes, in any order of axes."""
        plan = self._plan(box)
        assert plan is not None
        tick(plan.work / WORK_PER_STEP)
        return Contraction(self._tensors_within(box), self._kept(box), plan).result({})

    def _plan(self, box: Box) -> Plan | None:
        """Plan a box's grid, unless it is too large. One for a single point never is."""
        volume = self.volume(box)
        if volume > 1 and volume * self._joint.classes > TUNING.grid_cells:
            return None
        shape = tuple(self.space.volume(box, [o]) for o in self.observations)
        if shape not in self._plans:
            plan = plan_for(self._tensors_within(box), self._kept(box))
            fits = plan.work <= _MOST_WORK and plan.largest <= 2 * TUNING.grid_cells
            self._plans[shape] = plan if fits or volume == 1 else None
        return self._plans[shape]

    def _kept(self, box: Box) -> list[int]:
        return [self._joint.variable, *(o for o in self.observations if self.space.volume(box, [o]) > 1)]

    def _tensors_within(self, box: Box) -> list[Tensor]:
        choices = narrowing(self.space, box, self.observations)
        return [tensor.narrowed(choices) for tensor in self._tensors]

    @cached_property
    def _tensors(self) -> list[Tensor]:
        """The joint's tensors, and others of ones so that the class and each observation have an axis."""
        joint = self._joint
        tensors = [Tensor((joint.variable,), np.ones(joint.classes), 0.0), *joint.large]
        for table in joint.small:
            if joint.inert.keys().isdisjoint(table.axes):
                has_class = table.values.shape[-1] > 1
                tensors.append(table if has_class else table.narrowed({joint.variable: 0}))
        for o in joint.inert.keys() & self.observations:
            tensors.append(Tensor((o,), np.ones(joint.sizes[o]), 0.0))
        return tensors

    @cached_property
    def _by_effect(self) -> list[int]:
        """The observations, from that whose change moves the odds most at some random points."""
        random = np.random.default_rng(0)
        sizes = np.array(self.space.sizes)[self.observations]
        effects = np.zeros(len(sizes))
        for point in random.integers(self.space.sizes, size=(_SAMPLES, len(self.space.sizes))):
            others = (point[self.observations] + random.integers(1, sizes.clip(min=2))) % sizes
            indices = np.array(self.space.starts)[self.observations] + others
            logs = self._joint.logs(np.vstack([point, self.space.changes(point, indices)]))
            logs = logs.clip(min=logs.min(where=logs > -math.inf, initial=0) - 1)
            effects += np.ptp(logs[1:] - logs[0], axis=1)
        return [self.observations[at] for at in np.argsort(-effects, kind="stable")]


def narrowing(space: Space, box: Box, observations: Iterable[int]) -> dict[int, int | Array]:
    """Give the choices that cut a tensor down to a box. An observation with one value loses its axis."""
    choices: dict[int, int | Array] = {}
    for o in observations:
        codes = space.allowed(box, o)
        if len(codes) == 1:
            choices[o] = int(codes[0])
        elif len(codes) < space.sizes[o]:
            choices[o] = codes
    return choices


def _share(by_class: Tensor, code: int) -> Array:
    """Turn joint probabilities, with a last axis for the classes, into one class's posterior."""
    columns = list(np.moveaxis(by_class.values, -1, 0))  # numpy is slow to reduce a short last axis
    with np.errstate(invalid="ignore"):
        if by_class.floor is None:
            top = functools.reduce(np.maximum, columns)
            columns = [np.exp(column - top) for column in columns]
        return np.asarray(columns[code] / sum(columns))
