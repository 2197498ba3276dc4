"""Bounds how far the odds of one class against each other can fall, from a pair's first point to its second.

A *part* of the network is some tensors that hidden variables connect. It is small if it can be summed out
into one table of the class and its observations, and otherwise large.

For a class v, a rival r and points a and b, the *fall* is the logarithm of P(v,a) P(r,b) / P(v,b) P(r,a). It
is a sum over the network's parts. One that lacks the class, or every observation that differs, adds nothing,
which is d-separation. A small part adds a table, and `max_sum` finds the greatest sum of those exactly.

In a large part, a *region* of tensors around the differing observations is summed out, down to the hidden
variables on its *boundary*. The rest of the part puts some weight on each state s of those under v and each
state s' under r, and the same above the fraction's line as below it. So the fall is at most that of the worst
s and s'. For a region of one leaf, this compares its likelihood ratios.

A piece of the rest that lacks the class has the same weight for (s, s') as for (s', s), so those two terms
are added first. Along a chain of hidden variables, that multiplies the signs of a qualitative network, as in
van der Gaag, Bodlaender and Feelders (2004).
"""

import functools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np

from aspx._arrays import Array
from aspx._boxes import Box, Space
from aspx._classifiers.network.posterior_model import PosteriorModel
from aspx._classifiers.network.search.grids import narrowing
from aspx._classifiers.network.search.max_sum import Buckets, MaxSum, Term
from aspx._classifiers.network.search.messages import log_odds
from aspx._clock import tick
from aspx._inference.contraction import Contraction, plan_for, sizes_of
from aspx._inference.inference import Joint, parts
from aspx._inference.plans import TooDense
from aspx._inference.tensors import Tensor
from aspx._model.decision import DecisionRule
from aspx._pairs import Bounds, Pairs
from aspx._tuning import TUNING

# Log-odds that differ by no more than this are the same number, worked out in two ways.
_ROUNDING = 1e-13
# The most cells that are compared for any one table.
_MOST_CELLS = 1 << 22
_CACHED = 1024


class NetworkBounds(Bounds):
    """What follows from that bound. Regions that are `grown` prove more, and take longer."""

    def __init__(self, model: PosteriorModel, space: Space) -> None:
        self._model = model
        self._space = space
        self._falls: dict[Joint, _Falls] = {}

    def never_falls(self, pairs: Pairs, c: int, code: int, grown: bool = False) -> bool:
        # A probability falls by at most a quarter of what its log-odds do.
        fall = self._of(self._model.posteriors.exact_rule(c)).greatest(pairs, code, grown)
        return (fall + _ROUNDING) / 4 <= self._model.decider.tolerance

    def never_leaves(self, pairs: Pairs, c: int, code: int, grown: bool = False) -> bool:
        """Prove that the value loses no ground to any rival, and that none gains any on its threshold.

        That its probability never falls would not do, since one rival may gain at the cost of another. The
        handicaps that break ties are the same at both points, and so play no part.
        """
        rule = self._model.rule(c)
        falls = self._of(rule)
        holds_up = falls.greatest(pairs, code, grown) <= _ROUNDING
        if rule.threshold is None or rule.threshold.code == code or rule.joint.classes == 2:
            return holds_up
        backwards = Pairs(pairs.second, pairs.first, pairs.alike)
        return holds_up and falls.greatest(backwards, rule.threshold.code, grown) <= _ROUNDING

    def _of(self, rule: DecisionRule) -> "_Falls":
        if rule.joint not in self._falls:
            self._falls[rule.joint] = _Falls(rule.joint, self._space)
        return self._falls[rule.joint]


class _Falls:
    """The bound for one joint distribution."""

    def __init__(self, joint: Joint, space: Space) -> None:
        self._joint = joint
        self._space = space
        self._cached_greatest = functools.lru_cache(_CACHED)(self._greatest)
        self._cached_unread = functools.lru_cache(_CACHED)(self._unread)

    def greatest(self, pairs: Pairs, code: int, grown: bool) -> float:
        """Bound the fall of a class's log-odds against any rival. The bound may be infinite."""
        if not grown:
            unread = self._cached_unread(pairs.alike)
            pairs = Pairs(pairs.first | unread, pairs.second | unread, pairs.alike)
        return self._cached_greatest(pairs, code, grown)

    def _unread(self, alike: frozenset[int]) -> Box:
        """Give all the values of the shared observations that play no part, unless regions are grown."""
        differing = set(range(self._joint.width)) - alike
        around = [tensor for tensor in self._joint.informative if not differing.isdisjoint(tensor.axes)]
        read = sizes_of([*self._small_tables(differing), *around])
        return sum(self._space.fields[o] for o in alike.difference(read))

    def _greatest(self, pairs: Pairs, code: int, grown: bool) -> float:
        if self._joint.classes == 1:
            return 0.0
        comparison = _Comparison(self._joint, self._space, pairs, code)
        try:
            terms = [*self._small_terms(comparison), *self._large_terms(comparison, grown)]
            return _greatest_sum(terms)
        except (_TooLarge, TooDense):
            return math.inf

    def _small_tables(self, differing: set[int]) -> Iterator[Tensor]:
        """Yield the small parts that can add to a fall, or can rule out a point or a class."""
        for table, has_zeros in zip(self._joint.small, self._have_zeros, strict=True):
            has_class = table.values.shape[-1] > 1
            if has_zeros or (has_class and not differing.isdisjoint(table.axes)):
                yield table

    def _small_terms(self, comparison: "_Comparison") -> Iterator[Term]:
        for table in self._small_tables(comparison.differing):
            comparison.check_size(table.sizes)
            yield comparison.term(comparison.with_shared_values(table), pieces=[])

    def _large_terms(self, comparison: "_Comparison", grown: bool) -> Iterator[Term]:
        """Yield a term for each large part that has the class and a differing observation."""
        for part in self._large_parts:
            if not comparison.differing.isdisjoint(sizes_of(part)):
                region = _Region(part, comparison)
                if grown:
                    region.grow()
                yield comparison.term(region.table(), region.pieces_without_class())

    @cached_property
    def _have_zeros(self) -> list[bool]:
        return [bool(np.isneginf(table.logs()).any()) for table in self._joint.small]

    @cached_property
    def _large_parts(self) -> list[list[Tensor]]:
        tensors = self._joint.informative
        return parts(tensors, _hidden(self._joint, tensors))


class _TooLarge(Exception):
    """Raised where a table has too many cells to compare."""


def _hidden(joint: Joint, tensors: Sequence[Tensor]) -> set[int]:
    """Find the variables of these tensors that are neither observed nor the class."""
    return {x for tensor in tensors for x in tensor.axes if x >= joint.width and x != joint.variable}


def _twin(x: int) -> int:
    """Number the axis for a differing observation at the second point, or a hidden variable under a rival."""
    return -1 - x


class _Comparison:
    """Turns a table into a term of the fall, for some pairs and a class."""

    def __init__(self, joint: Joint, space: Space, pairs: Pairs, code: int) -> None:
        self.joint = joint
        self.differing = set(range(joint.width)) - pairs.alike
        self._space = space
        self._pairs = pairs
        self._code = code
        self._rivals = [rival for rival in range(joint.classes) if rival != code]

    def choices(self, o: int) -> int:
        """Count the ways in which a pair can give an observation its values."""
        count = self._space.volume(self._pairs.first, [o])
        return count * self._space.volume(self._pairs.second, [o]) if o in self.differing else count

    def cells(self, sizes: Mapping[int, int]) -> int:
        """Count the cells that are compared, for a table with these axes."""
        cells = len(self._rivals)
        for x, size in sizes.items():
            if x < self.joint.width:
                cells *= self.choices(x)
            elif x != self.joint.variable:
                cells *= size * size
        return cells

    def check_size(self, sizes: Mapping[int, int]) -> None:
        if self.cells(sizes) > _MOST_CELLS:
            raise _TooLarge

    def with_shared_values(self, tensor: Tensor) -> Tensor:
        """Cut a tensor down to the values that are allowed for the observations that are alike."""
        shared = self._pairs.alike.intersection(tensor.axes)
        return tensor.narrowed(narrowing(self._space, self._pairs.first, shared))

    def term(self, table: Tensor, pieces: Sequence[set[int]]) -> Term:
        """Bound what a table adds to the fall against each rival, for each choice of its observations.

        It is already cut down to the shared values. Each of the `pieces` is some of its hidden variables, on
        which the weights do not depend on the class.
        """
        differing = self.differing.intersection(table.axes)
        first = table.narrowed(narrowing(self._space, self._pairs.first, differing))
        second = table.narrowed(narrowing(self._space, self._pairs.second, differing))
        second = second.renamed({o: _twin(o) for o in differing})
        hidden = sorted(_hidden(self.joint, [table]))
        scope = sorted({*first.axes, *second.axes} - {*hidden, self.joint.variable})
        axes = [*scope, *hidden, *map(_twin, hidden)]
        twins = {x: _twin(x) for x in hidden}

        def product(own: Tensor, rivals: Tensor) -> Array:
            logs = self._logs(own, axes, [self._code]) + self._logs(rivals.renamed(twins), axes, self._rivals)
            for piece in pieces:
                swap = {x: twins[x] for x in piece} | {twins[x]: x for x in piece}
                order = [axes.index(swap.get(x, x)) for x in axes]
                logs = np.logaddexp(logs, logs.transpose([*order, len(axes)]))
            return np.asarray(logs)

        tick()
        falls = log_odds(product(first, second), product(second, first))
        return Term(tuple(scope), falls.max(axis=tuple(range(len(scope), len(axes)))))

    def _logs(self, table: Tensor, axes: Sequence[int], classes: list[int]) -> Array:
        """Give a table's logarithms along these axes, and then one for these classes."""
        logs = table.arranged([*axes, self.joint.variable]).logs()
        return logs.take(classes, axis=-1, mode="clip")  # a table without the class has one column for all


class _Region:
    """Some tensors of a large part. At first they are those that have a differing observation."""

    def __init__(self, part: Sequence[Tensor], comparison: _Comparison) -> None:
        self._comparison = comparison
        self._joint = comparison.joint
        self._sizes = sizes_of(part)
        self._inside: list[Tensor] = []
        self._outside: list[Tensor] = []
        for tensor in part:
            is_inside = not comparison.differing.isdisjoint(tensor.axes)
            (self._inside if is_inside else self._outside).append(tensor)

    @property
    def _boundary(self) -> set[int]:
        return _hidden(self._joint, self._inside) & _hidden(self._joint, self._outside)

    @property
    def _kept(self) -> set[int]:
        """The axes that are not summed out, apart from the class."""
        return self._boundary | {x for x in sizes_of(self._inside) if x < self._joint.width}

    def _cells(self, axes: set[int]) -> int:
        return self._comparison.cells({x: self._sizes[x] for x in axes})

    def grow(self) -> None:
        """Take in one neighbouring tensor after another, always that which leaves the fewest cells."""
        while True:
            tick()
            options = list(self._options())
            if not options:
                return
            _, tensor = min(options, key=lambda option: option[0])
            self._outside.remove(tensor)
            self._inside.append(tensor)

    def _options(self) -> Iterator[tuple[int, Tensor]]:
        """Yield each tensor that is worth taking in, after the cells that the region would then have.

        What lacks the class and hangs from just one variable can turn no sign, so it is worth no more cells.
        """
        boundary = self._boundary
        kept = self._kept
        holders = Counter(x for tensor in self._outside for x in tensor.axes)
        for group in parts(self._outside, _hidden(self._joint, self._outside) - boundary):
            axes = sizes_of(group).keys()
            only_hangs = self._joint.variable not in axes and len(boundary & axes) == 1
            most = self._cells(kept) if only_hangs else TUNING.grown_cells
            for tensor in group:
                if not boundary.isdisjoint(tensor.axes):
                    summed = {x for x in _hidden(self._joint, [tensor]) if holders[x] == 1}
                    cells = self._cells(kept.union(tensor.axes) - summed)
                    if cells <= most:
                        yield cells, tensor

    def table(self) -> Tensor:
        """Sum out the hidden variables that are not on the boundary, at the shared values."""
        self._comparison.check_size({x: self._sizes[x] for x in self._kept})
        tensors = list(map(self._comparison.with_shared_values, self._inside))
        keep = [*self._kept, self._joint.variable]
        return Contraction(tensors, keep, plan_for(tensors, keep, runs=0)).result({})

    def pieces_without_class(self) -> list[set[int]]:
        """List the boundary variables of each connected piece of the rest that lacks the class."""
        boundary = self._boundary
        pieces = map(sizes_of, parts(self._outside, _hidden(self._joint, self._outside)))
        return [boundary & piece.keys() for piece in pieces if self._joint.variable not in piece]


def _greatest_sum(terms: Sequence[Term]) -> float:
    """Find the greatest sum of some terms, for any rival."""
    if not terms:
        return 0.0
    sizes = {x: size for scope, values in terms for x, size in zip(scope, values.shape, strict=False)}
    numbers = {x: number for number, x in enumerate(sizes)}
    renumbered = [Term(tuple(numbers[x] for x in scope), values) for scope, values in terms]
    space = Space(list(sizes.values()))
    buckets = Buckets(renumbered, space, kept=(), sums=terms[0].values.shape[-1])
    return float(np.max(sum(term.values for term in MaxSum(buckets).remainder(space.full))))
