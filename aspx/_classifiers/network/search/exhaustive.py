"""Tries every choice of messages against an odds test.

With numerator N, denominator D and least passing odds t, a choice passes if N - tD >= 0. That difference is
one contraction in which the two sides are summed out, and in single precision it is several times as quick as
N and D are. So it goes first, as a floating-point filter: where it is negative by more than rounding can
explain, no choice passes. Otherwise N and D are worked out in double precision, and they decide.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from aspx._arrays import Array
from aspx._classifiers.network.search.messages import SIDE, log_odds
from aspx._inference.contraction import Grid, sizes_of
from aspx._inference.plans import Plan, make_plan
from aspx._inference.tensors import Tensor

_SINGLE = np.finfo(np.float32)
# A term that is rounded so many times is out by a factor of about 1 + _MOST_ROUNDINGS * eps / 2 at most. The
# filter lowers t by more than N and D could be out together.
_MOST_ROUNDINGS = 4096
_SLACK = 1.1 * _MOST_ROUNDINGS * float(_SINGLE.eps)
# A sum of so many terms, of which none is above 1, cannot overflow.
_MOST_TERMS = 1e20
# How many times as quick the filter's work is.
_SPEEDUP = 3
# A grid's last axis. No tensor of the filter has it.
_NO_AXIS = -1


class Exhaustive:
    """A search through every choice along the `axes` for one whose log-odds reach the `bound`.

    The product of the `tensors` is summed over every axis but `SIDE` and the `axes` of choice.
    """

    def __init__(self, tensors: Sequence[Tensor], axes: Sequence[int], bound: float) -> None:
        self._tensors = tensors
        self._axes = axes
        self._bound = bound
        self._sizes = sizes_of(tensors)
        self._terms = math.prod(size for x, size in self._sizes.items() if x not in axes)
        self._signed = _signed(tensors, bound) if self._terms <= _MOST_TERMS else None

    def plan(self, lengths: Mapping[int, int], runs: float = 1) -> Plan:
        """Plan the contraction that tries so many indices along some axes, and all along the others."""
        sizes = {**self._sizes, **lengths}
        if self._signed is None:
            return make_plan([tensor.axes for tensor in self._tensors], sizes, [*self._axes, SIDE], runs)
        plan = make_plan([tensor.axes for tensor in self._signed], sizes, self._axes, runs / _SPEEDUP)
        return plan._replace(work=plan.work / _SPEEDUP)

    def passing(self, among: Mapping[int, Array], plan: Plan) -> dict[int, int] | None:
        """Find a choice that passes, or None if there is none.

        `among` limits some axes to certain indices. On those, the choice is a position among the indices.
        """
        if self._signed is not None and self._filtered_out(self._signed, among, plan):
            return None
        tensors = [tensor.narrowed(among) for tensor in self._tensors]
        # Where there is a filter, the plan is for its tensors and not for these.
        exact_plan = plan if self._signed is None else None
        grid = Grid(tensors, self._axes, SIDE, exact_plan)
        for parts, piece in grid.tensors():
            cell = _passing_cell(piece, self._bound)
            if cell is not None:
                starts = [part.start or 0 for part in parts]
                return {x: start + at for x, start, at in zip(self._axes, starts, cell, strict=True)}
        return None

    def _filtered_out(self, signed: list[Tensor], among: Mapping[int, Array], plan: Plan) -> bool:
        """Say whether single precision proves that no choice passes."""
        if self._roundings(signed, plan) > _MOST_ROUNDINGS:
            return False
        # Each entry, product and sum may underflow, and what it loses counts once in each term at most.
        underflow = 4 * len(signed) * self._terms * float(_SINGLE.tiny)
        grid = Grid([tensor.narrowed(among) for tensor in signed], self._axes, _NO_AXIS, plan)
        return all(piece.values.max() < -underflow for _, piece in grid.tensors())

    def _roundings(self, signed: list[Tensor], plan: Plan) -> int:
        """Count how often a term can be rounded: as its factors are stored and multiplied, and in sums."""
        scopes = [frozenset(tensor.axes) for tensor in signed]
        roundings = 2 * len(signed)
        for first, second, keep in plan.steps:
            summed = (scopes[first] | scopes[second]) - keep
            roundings += math.prod(self._sizes[x] for x in summed)
            scopes.append(keep)
        return roundings


def _signed(tensors: Sequence[Tensor], bound: float) -> list[Tensor] | None:
    """Make the filter's tensors, whose product is a multiple of N - tD, with slack.

    They are in single precision, with no entry above 1. Their floors are 0, so that no product turns to
    logarithms. There are none for extreme odds, nor where a tensor has a zero: the difference is 0 at an
    impossible point, so the filter would seldom settle anything.
    """
    if abs(bound) > 20 or any(tensor.floor is None or not tensor.values.all() for tensor in tensors):
        return None
    least_odds = math.exp(bound) * (1 - _SLACK)
    signed = []
    for tensor in tensors:
        scaled = tensor.values / tensor.values.max()
        signed.append(Tensor(tensor.axes, np.asarray(scaled, np.float32), 0.0))
    weights = np.array([-least_odds, 1]) / max(least_odds, 1)
    return [*signed, Tensor((SIDE,), weights.astype(np.float32), 0.0)]


def _passing_cell(product: Tensor, bound: float) -> list[int] | None:
    """Find a cell at which the odds reach the bound, as an index on each axis but the last, `SIDE`."""
    if product.floor is None or abs(bound) > 50:
        denominator, numerator = np.moveaxis(product.logs(), -1, 0)
        passes = log_odds(numerator, denominator) >= bound
    else:
        denominator, numerator = np.moveaxis(product.values, -1, 0)
        passes = (numerator >= math.exp(bound) * denominator) & (numerator > 0)
    if not passes.any():
        return None
    cell = np.unravel_index(passes.argmax(), passes.shape)
    return [int(index) for index in cell]
