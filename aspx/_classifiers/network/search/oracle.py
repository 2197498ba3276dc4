"""Finds a counterexample in a box of a network's inputs, or proves that there is none.

A decision is a few *odds tests*, each the odds of some classes against others, and a counterexample is a
point that passes one. The network's small parts add to the log-odds, so `max_sum` finds their worst case. On
large parts, hill climbing guesses, and `proof` settles what it leaves. A failed climb is never a proof.
"""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import numpy as np

from aspx._arrays import Array, Codes, firsts, grid
from aspx._boxes import AnyPoint, Box, Oracle, Search, Space
from aspx._classifiers.network.posterior_model import PosteriorModel
from aspx._classifiers.network.search.max_sum import Buckets, MaxSum, Term
from aspx._classifiers.network.search.messages import CERTAIN, SIDE, Messages, log_odds
from aspx._classifiers.network.search.proof import passing_choice
from aspx._classifiers.network.search.sampling import sampled_points
from aspx._inference.contraction import sizes_of
from aspx._inference.inference import Inference, Joint
from aspx._inference.plans import TooDense
from aspx._inference.tensors import Tensor
from aspx._model.decision import DecisionRule, handicaps
from aspx._model.model import Model
from aspx._model.table import MAX_EVALUATIONS
from aspx._tuning import TUNING

_MOST_CLIMBS = 6
# Before a proof, each test is climbed from so many random points.
_RESTARTS = 2
# A guess at a possible point draws so many from the network.
_SAMPLES = 64
# A forecast allows for each effect to be out by this share of itself.
_DOUBT = 0.5


class OddsTest(NamedTuple):
    """A comparison of some classes against others.

    It is passed where the `numerator`'s classes are possible, and the log-odds reach the `bound`.
    """

    numerator: tuple[int, ...]
    denominator: tuple[int, ...]
    bound: float

    @property
    def pooled(self) -> bool:
        """Whether a side is a sum of classes, so that the odds are no product of the parts' odds."""
        return max(len(self.numerator), len(self.denominator)) > 1

    def reversed(self) -> "OddsTest":
        """Make the opposite test. Odds that are exactly at the bound pass both."""
        return OddsTest(self.denominator, self.numerator, -self.bound)

    def log_odds(self, logs: Array) -> Array:
        """Work out the log-odds from log-probabilities.

        Their last axis is for the classes, or of length 1 if all are alike.
        """
        return log_odds(_log_sum(logs, self.numerator), _log_sum(logs, self.denominator))


def _log_sum(logs: Array, classes: Sequence[int]) -> Array:
    """Add up the probabilities of these classes, in logarithms."""
    if len(classes) == 1:
        return logs[..., min(classes[0], logs.shape[-1] - 1)]
    return np.asarray(np.logaddexp.reduce(logs[..., list(classes)], axis=-1, initial=-np.inf))


def _possibility_tests(classes: int) -> list[OddsTest]:
    """Make tests of which a point passes one just when its probability is above zero."""
    return [OddsTest((code,), (), -CERTAIN / 2) for code in range(classes)]


def _counterexample_tests(rule: DecisionRule, code: int) -> list[OddsTest]:
    """Make tests of which a point passes one when it is not decided as `code`.

    These mirror `choose`: the earlier value wins a tie, and a threshold's value wins at its level.
    """
    classes = rule.joint.classes
    threshold = rule.threshold
    others = [other for other in range(classes) if threshold is None or other != threshold.code]
    handicap = handicaps(classes)
    tests = [
        OddsTest((rival,), (code,), handicap[rival] - handicap[code]) for rival in others if rival != code
    ]
    if threshold is None:
        return tests
    if threshold.level == 0:
        return [] if code == threshold.code else _possibility_tests(classes)
    reached = OddsTest((threshold.code,), tuple(others), min(threshold.bound, CERTAIN / 2))
    return [reached.reversed()] if code == threshold.code else [reached, *tests]


class NetworkOracle(Oracle):
    """The oracle of a network, whose searches are for points that pass odds tests."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self.space = Space(model.schema.sizes[: model.schema.width])
        self._factored = functools.cache(_FactoredOdds)

    def evaluations(self) -> Search:
        c = self._model.target or self._model.schema.width
        joint = self._model.rule(c).joint
        if not joint.can_be_zero:
            return AnyPoint(self.space)
        inference = cast(PosteriorModel, self._model).posteriors.inference
        return _PossibleSearch(joint, self.space, self._factored, inference)

    def counterexamples(self, c: int, code: int) -> "OddsSearch":
        return self._search(c, _counterexample_tests(self._model.rule(c), code))

    def conditions(self, c: int, code: int) -> list[Search]:
        tests = _counterexample_tests(self._model.rule(c), code)
        return [self._search(c, [test.reversed()] if test.denominator else []) for test in tests]

    def _search(self, c: int, tests: Sequence[OddsTest]) -> "OddsSearch":
        return OddsSearch(self._model.rule(c).joint, self.space, tests, self._factored)


class OddsSearch(Search):
    """A search for a point that passes any of the `tests`.

    `factored` is a cache that an oracle's searches share.
    """

    def __init__(
        self, joint: Joint, space: Space, tests: Sequence[OddsTest], factored: Callable[..., "_FactoredOdds"]
    ) -> None:
        self.tests = tests
        self.joint = joint
        self._space = space
        self._factored = factored
        # Whether every test's log-odds are a sum of small tables, so that max-sum alone settles a box.
        self._additive = not joint.large and not any(test.pooled for test in tests)
        self.costly = bool(joint.large) and len(tests) * joint.work_per_row > TUNING.costly_work
        # Each test's next climb starts where its last one ended.
        self._peaks = [np.zeros(joint.width, int) for _ in tests]
        # One for each test, from the first guess on. A costly search has none: it is asked about few boxes.
        self._forecasts: list[_Forecast] = []
        self._relevant = range(joint.width) if joint.can_be_zero else joint.relevant
        self._relevant_values = sum(space.fields[o] for o in self._relevant)

    def margins_by_test(self, logs: Array) -> Array:
        """Work out by how much each row of `Joint.logs` passes each test."""
        margins = np.empty((len(logs), len(self.tests)))
        for at, test in enumerate(self.tests):
            margins[:, at] = test.log_odds(logs) - test.bound
        return margins

    def margins(self, points: Array) -> Array:
        return np.asarray(self.margins_by_test(self.joint.logs(points)).max(axis=1, initial=-np.inf))

    def quick(self, box: Box) -> bool:
        if self._additive:
            return True
        return self._space.volume(box, self._relevant) <= TUNING.quick_work / self.joint.work_per_row

    def guess(self, box: Box) -> Codes | None:
        """Climb from the last peak of each promising test, unless its forecast rules the box out."""
        if not TUNING.climbs_to_guess:
            return None
        if not self._forecasts and not self.costly:
            self._forecasts = self._first_forecasts(self._space.first(box))
        allowed = self._space.flags(box)
        for at in self._promising(box):
            if self._forecasts and self._forecasts[at].rules_out(allowed):
                continue
            if self._climb(at, self._peaks[at], box) >= 0:
                return tuple(self._peaks[at].tolist())
        return None

    def _first_forecasts(self, point: Array) -> list["_Forecast"]:
        """Make a forecast for each test, from every single change to this point."""
        moves, points = self._space.neighbourhood(point, np.arange(self._space.length))
        margins = self.margins_by_test(self.joint.logs(points))
        forecasts = [_Forecast(self._space) for _ in self.tests]
        for at, forecast in enumerate(forecasts):
            forecast.update(point, moves, margins[:, at])
        return forecasts

    def _guess_again(self, box: Box) -> Codes | None:
        """Climb from each peak whatever the forecast, and from random points, to spare a proof that fails."""
        rng = np.random.default_rng(0)
        for at in self._promising(box):
            peak = self._peaks[at]
            starts = rng.integers(self._space.sizes, size=(_RESTARTS, len(peak)))
            for start in (peak, *starts):
                if self._climb(at, start, box) >= 0:
                    return tuple(self._peaks[at].tolist())
        return None

    def _promising(self, box: Box) -> list[int]:
        """List the tests that are worth a climb: of many, those that the small parts favour most.

        When it has to choose, it also moves the chosen tests' peaks to the small parts' best values.
        """
        if len(self.tests) <= _MOST_CLIMBS or any(test.pooled for test in self.tests):
            return list(range(len(self.tests)))
        ((_, max_sum),) = self._groups
        best = _greatest(max_sum.remainder(box), len(self.tests))
        favoured = np.argsort(-best, kind="stable")[:_MOST_CLIMBS]
        order = [at for at in favoured.tolist() if best[at] > -np.inf]
        for at in order:
            point = self._space.inside(box, self._peaks[at]).tolist()
            max_sum.trace(point, at)
            self._peaks[at] = np.array(point)
        return order

    def near_misses(self, box: Box) -> list[Array]:
        for at in self._promising(box):
            self._climb(at, self._peaks[at], box)
        return self._peaks

    def find(self, box: Box) -> Codes | None:
        if not self._additive:
            if self.quick(box):
                return self._try_each(box)
            if TUNING.climbs_before_proof and not self.costly:
                guessed = self._guess_again(box)
                if guessed is not None:
                    return guessed
        return self._prove(box)

    def _prove(self, box: Box) -> Codes | None:
        """Settle a box exactly: eliminate the small parts, and then search the large ones."""
        for odds, max_sum in self._groups:
            found = odds.first_passed(max_sum.remainder(box), box)
            if found is not None:
                which, codes = found
                point = [codes.get(o, first) for o, first in enumerate(self._space.first(box).tolist())]
                max_sum.trace(point, which)
                self._peaks[self.tests.index(odds.tests[which])] = np.array(point, int)
                return tuple(point)
        return None

    @functools.cached_property
    def _groups(self) -> list[tuple["_FactoredOdds", MaxSum]]:
        """The tests in groups, each with its elimination. All those that are not pooled share one."""
        plain = tuple(test for test in self.tests if not test.pooled)
        groups = [plain, *((test,) for test in self.tests if test.pooled)]
        factored = [self._factored(self.joint, self._space, tests) for tests in groups if tests]
        return [(odds, MaxSum(odds.buckets)) for odds in factored]

    def _try_each(self, box: Box) -> Codes | None:
        """Score every point in the box that differs in what is relevant, and give the best if it passes."""
        free = {}
        for o in self._relevant:
            codes = self._space.allowed(box, o)
            if len(codes) > 1:
                free[o] = codes
        choices = grid([len(codes) for codes in free.values()])
        points = np.tile(self._space.first(box), (len(choices), 1))
        for at, (o, codes) in enumerate(free.items()):
            points[:, o] = codes[choices[:, at]]
        margins = self.margins(points)
        return tuple(points[margins.argmax()].tolist()) if margins.max() >= 0 else None

    def _climb(self, at: int, start: Array, box: Box) -> float:
        """Climb within the box to one test's new peak, and return its margin.

        Each step tries every single change, and then the best few together.
        """
        space = self._space
        test = self.tests[at]
        indices = space.value_indices(box & self._relevant_values)
        point = space.inside(box, start)
        while True:
            moves, points = space.neighbourhood(point, indices)
            odds = test.log_odds(self.joint.logs(points))
            # Row 0 is the point itself, and row k + 1 is the point after move k.
            improvements = np.count_nonzero(odds > odds[0] + 1e-12)
            better = np.argsort(-odds, kind="stable")[:improvements]
            if not len(better) or odds.max() >= test.bound:
                self._peaks[at] = points[odds.argmax()]
                if self._forecasts:
                    self._forecasts[at].update(point, moves, odds - test.bound)
                return float(odds.max() - test.bound)
            moves = moves[better - 1]
            moves = moves[firsts(space.owners[moves])]  # the best move of each observation
            points = space.accumulated(point, moves)
            if len(moves) > 1:
                point = points[test.log_odds(self.joint.logs(points)).argmax()]
            else:
                point = points[0]


class _PossibleSearch(OddsSearch):
    """The search for any possible point. A climb has no slope among impossible ones, so it also samples."""

    def __init__(
        self, joint: Joint, space: Space, factored: Callable[..., "_FactoredOdds"], inference: Inference
    ) -> None:
        super().__init__(joint, space, _possibility_tests(joint.classes), factored)
        self._inference = inference

    def guess(self, box: Box) -> Codes | None:
        climbed = super().guess(box)
        if climbed is not None:
            return climbed
        allowed = {o: self._space.allowed(box, o) for o in range(self.joint.width)}
        points = sampled_points(self._inference, allowed, _SAMPLES, np.random.default_rng(0))[:1]
        return tuple(points[0].tolist()) if self.margins(points)[0] >= 0 else None


class _Forecast:
    """An estimate of a test's greatest margin in a box, as if each value added its own effect.

    It needs no inference: the effects are those that the latest climbs measured. It only spares a climb, and
    so proves nothing.
    """

    def __init__(self, space: Space) -> None:
        self._space = space
        self._starts = np.array(space.starts, int)
        # Only differences between the values of one observation mean anything. NaN is not yet measured.
        self._effects = np.full(space.length, np.nan)
        # The latest point, as value indices, and its margin. An infinite margin rules nothing out.
        self._indices = self._starts
        self._margin = math.inf

    def update(self, point: Array, moves: Array, margins: Array) -> None:
        """Take in the margins at a point, and after each of these single changes to it."""
        if np.abs(margins).max() > CERTAIN / 4:  # a probability is zero, and effects do not add up
            self._margin = math.inf
            return
        self._indices = self._starts + point
        self._margin = float(margins[0])
        current = self._effects[self._indices]
        current[np.isnan(current)] = 0
        self._effects[self._indices] = current
        self._effects[moves] = current[self._space.owners[moves]] + margins[1:] - margins[0]

    def rules_out(self, allowed: Array) -> bool:
        """Say whether the box that allows these values falls short, even with `_DOUBT` in its favour."""
        if self._margin == math.inf:
            return False
        best = np.maximum.reduceat(np.where(allowed, self._effects, -np.inf), self._starts)
        changes = best - self._effects[self._indices]
        return bool(self._margin + changes.sum() + _DOUBT * np.abs(changes).sum() < 0)


def _greatest(terms: list[Term], sums: int) -> Array:
    """Bound each sum from above, by adding up its terms' maxima."""
    return np.zeros(sums) + sum(term.values.reshape(-1, sums).max(axis=0) for term in terms)


class _FactoredOdds:
    """The odds of some tests, with the small parts as terms of a sum, and the large parts as tensors."""

    def __init__(self, joint: Joint, space: Space, tests: Sequence[OddsTest]) -> None:
        self.tests = tests
        self._joint = joint
        self._space = space
        self._bounds = np.array([test.bound for test in tests])
        try:
            self._split([] if tests[0].pooled else joint.small)
        except TooDense:
            if math.prod(space.sizes[o] for o in joint.relevant) > MAX_EVALUATIONS:
                raise
            self._split([])

    def _split(self, small: list[Tensor]) -> None:
        """Make terms of the `small` parts, which are all or none of them, and treat the rest as large."""
        self._large = self._joint.large + ([] if small else self._joint.small)
        self._observations = sorted(x for x in sizes_of(self._large) if x < self._joint.width)
        terms = [
            Term(part.axes[:-1], np.stack([test.log_odds(part.logs()) for test in self.tests], axis=-1))
            for part in small
        ]
        self.buckets = Buckets(terms, self._space, self._observations, len(self.tests))

    def first_passed(self, remainder: list[Term], box: Box) -> tuple[int, dict[int, int]] | None:
        """Find a test that the box can pass, with codes that do it for the large parts' observations."""
        if not self._large:
            margins = sum(term.values for term in remainder) - self._bounds
            which = int(margins.argmax())
            return (which, {}) if margins[which] >= 0 else None
        allowed = {o: self._space.allowed(box, o) for o in self._observations}
        best = _greatest(remainder, len(self.tests))
        possible = np.count_nonzero(best > -np.inf)
        for which in np.argsort(-best, kind="stable")[:possible].tolist():
            test = self.tests[which]
            messages = Messages.within(self._tensors(which, remainder), allowed)
            codes = passing_choice(messages, test.bound)
            if codes is not None:
                return which, codes
        return None

    def _tensors(self, which: int, remainder: list[Term]) -> list[Tensor]:
        """Make tensors whose product has one test's denominator and numerator along `SIDE`."""
        test = self.tests[which]
        c = self._joint.variable
        tensors = [t.narrowed({c: 0}) if t.sizes.get(c, 0) == 1 else t for t in self._large]
        if test.pooled:
            sides = [np.isin(range(self._joint.classes), side) for side in (test.denominator, test.numerator)]
            tensors.append(Tensor((SIDE, c), np.array(sides, float), 0.0))
        else:
            # With no class in the denominator, the numerator's stands in, and gets a weight of 0.
            classes = {c: np.array((test.denominator or test.numerator) + test.numerator)}
            tensors = [tensor.narrowed(classes).renamed({c: SIDE}) for tensor in tensors]
            tensors.append(Tensor((SIDE,), np.array([len(test.denominator), 1.0]), 0.0))
        for scope, values in remainder:
            odds = values[..., which]
            denominator = np.where(odds > CERTAIN / 2, -np.inf, -odds.clip(min=0))
            tensors.append(Tensor.of_logs((SIDE, *scope), np.stack([denominator, odds.clip(max=0)])))
        return tensors
