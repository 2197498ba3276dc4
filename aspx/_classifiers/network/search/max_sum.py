"""Finds the greatest sum of small tables within a box, by Dechter's bucket elimination.

Observations are eliminated in a fixed order. Each has a *bucket*, with the tables of which it is the first
observation to go. A bucket adds up its tables, maximises over the values that the box allows, and sends the
result on to a later bucket. Several sums are taken at once, along a last axis.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from aspx._arrays import Array
from aspx._boxes import Box, Space
from aspx._clock import tick
from aspx._inference.plans import elimination_order
from aspx._inference.tensors import Axes


class Term(NamedTuple):
    """A table with an axis for each of these observations, and a last one for the several sums."""

    scope: Axes
    values: Array


class _Bucket(NamedTuple):
    """One step of the elimination.

    `table` is the sum of its terms, over the `observation` that it eliminates and then the `rest`. `parent`
    is the bucket to which it sends its maxima, if any.
    """

    observation: int
    rest: list[int]
    table: Array
    # Each earlier bucket that sends its maxima here, and the shape in which they line up.
    senders: list[tuple[int, tuple[int, ...]]]
    parent: int | None


class ChoiceStep(NamedTuple):
    """The choice of one observation's value, once those of the `rest` are chosen.

    `reduced_costs` has what each of the allowed `codes` loses of each sum, by the values of the `rest`.
    """

    observation: int
    rest: list[int]
    codes: Array
    reduced_costs: Array


class Buckets:
    """The part of an elimination that does not depend on the box.

    The `kept` observations are not eliminated, and terms over those alone are left `untouched`.
    """

    def __init__(self, terms: Sequence[Term], space: Space, kept: Collection[int], sums: int) -> None:
        self.space = space
        sizes = dict(enumerate(space.sizes))
        order = elimination_order([term.scope for term in terms], sizes, kept)
        position = {o: at for at, o in enumerate([*order, *kept])}
        placed: dict[int, list[Term]] = {at: [] for at in range(len(order))}
        sent: dict[int, list[int]] = {at: [] for at in range(len(order))}
        self.untouched: list[Term] = []
        self.buckets: list[_Bucket] = []
        for scope, values in terms:
            axes = sorted(range(len(scope)), key=lambda axis: position[scope[axis]])
            term = Term(tuple(scope[axis] for axis in axes), values.transpose([*axes, len(scope)]))
            if scope and position[term.scope[0]] < len(order):
                placed[position[term.scope[0]]].append(term)
            else:
                self.untouched.append(term)

        def shape(part: Collection[int], whole: list[int]) -> tuple[int, ...]:
            """Give the shape in which a table over `part` broadcasts against one over `whole`."""
            return *(sizes[o] if o in part else 1 for o in whole), sums

        for at, o in enumerate(order):
            tick()
            parts = [*(term.scope for term in placed[at]), *(self.buckets[k].rest for k in sent[at])]
            whole = sorted({x for part in parts for x in part}, key=position.__getitem__)
            table = np.zeros(shape(whole, whole))
            for term in placed[at]:
                table += term.values.reshape(shape(term.scope, whole))
            rest = whole[1:]
            parent = None
            if rest and position[rest[0]] < len(order):
                parent = position[rest[0]]
            senders = [(k, shape(self.buckets[k].rest, whole)) for k in sent[at]]
            self.buckets.append(_Bucket(o, rest, table, senders, parent))
            if parent is not None:
                sent[parent].append(at)


class MaxSum:
    """An elimination that is run on one box after another.

    From one box to the next, only the buckets that a change reaches are worked out again.
    """

    def __init__(self, buckets: Buckets) -> None:
        self._space = buckets.space
        self._buckets = buckets.buckets
        self._untouched = buckets.untouched
        self._fields = [self._space.fields[bucket.observation] for bucket in self._buckets]
        self._roots = [at for at, bucket in enumerate(self._buckets) if bucket.parent is None]
        self._box = 0
        # For each bucket in the last box: its sums, their maxima, and the codes that are allowed. These are
        # placeholders until the first box, in which every bucket has changed.
        self._tables = [bucket.table for bucket in self._buckets]
        self._maxima = list(self._tables)
        self._codes = list(self._tables)

    def remainder(self, box: Box) -> list[Term]:
        """Eliminate within the box, and give the terms that remain over the kept observations.

        Their sum is the greatest that the other observations allow.
        """
        changed = box ^ self._box
        self._box = box
        stale: set[int | None] = set()
        for at, field in enumerate(self._fields):
            if changed & field or at in stale:
                observation, _, table, senders, parent = self._buckets[at]
                for sender, shape in senders:
                    table = table + self._maxima[sender].reshape(shape)
                codes = self._space.allowed(box, observation)
                if len(codes) != len(table):
                    table = table.take(codes, axis=0)
                self._codes[at] = codes
                self._tables[at] = table
                self._maxima[at] = table[0] if len(codes) == 1 else np.maximum.reduce(table)
                stale.add(parent)
        maxima = [Term(tuple(self._buckets[at].rest), self._maxima[at]) for at in self._roots]
        return [*self._untouched, *maxima]

    def choice_steps(self) -> list[ChoiceStep]:
        """List the steps that choose values in the last box, in reverse order of elimination."""
        steps = zip(self._buckets, self._codes, self._tables, self._maxima, strict=True)
        return [
            ChoiceStep(bucket.observation, bucket.rest, codes, np.moveaxis(best - table, 0, -2))
            for bucket, codes, table, best in reversed(list(steps))
        ]

    def trace(self, point: list[int], which: int) -> None:
        """Put in the values that reach one sum's maximum in the last box, given the kept observations'."""
        steps = zip(self._buckets[::-1], self._tables[::-1], self._codes[::-1], strict=True)
        for bucket, table, codes in steps:
            best = 0
            if len(codes) > 1:
                cell = (*[point[o] for o in bucket.rest], which)
                # Transposed, the table has this observation's axis last.
                best = int(table.T[cell[::-1]].argmax())
            point[bucket.observation] = int(codes[best])
