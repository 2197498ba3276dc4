"""Probable reasons: what is nearly always enough for the decision."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from aspx._arrays import Array, Codes, Setting
from aspx._asp.accelerators import Accelerator
from aspx._asp.likely import Likely
from aspx._asp.solver import Found, Selection, Source
from aspx._boxes import Space
from aspx._errors import AspxError, check_number
from aspx._explanations import numbers
from aspx._explanations.encoded import FEWEST, EncodedQuestion, in_order
from aspx._explanations.explanandum import Case, Explanandum
from aspx._explanations.results import Answer, Enumeration, Explanation
from aspx._model.population import SCALE, Population, of_network, of_rows, reaches
from aspx._wording import counted, exact_chance

# With up to this many observations, every set of them is weighed at once.
MOST_AT_ONCE = 22


def population_of(explanandum: Explanandum, among: Any) -> Population:
    """Give the population to count in: the rows of the frame `among`, or else the network's distribution."""
    if among is None:
        return explanandum.cached(_own_population)
    return of_rows(explanandum.whole.model, explanandum.observed, among)


def _own_population(explanandum: Explanandum) -> Population:
    return of_network(explanandum.model)


def with_likely(source: Source, explanandum: Explanandum, population: Population, level: str) -> Source:
    """Add likely/4 to a program, at the levels that the predicate named `level` holds."""
    schema = explanandum.schema
    likely = Likely(population, Space(schema.sizes[: schema.width]), explanandum.facts.terms)
    rules = explanandum.library.rules("likely") + f"_level(P) :- {level}(P).\n"
    return replace(source, likely=likely).plus(rules)


def population_note(population: Population) -> str:
    """Write the note that tells the reader of a result which population was counted."""
    rows = f"the {int(population.weights.sum()):,} rows given"
    return f"The population is {rows if population.of_rows else 'that of the network itself'}."


@dataclass(frozen=True, repr=False)
class ProbableReasons(Enumeration, Explanation):
    """The minimal sets of an instance's observations that nearly always give its decision.

    Each answer maps the kept observations to their values.

    For each, `coverage` has the share of the population that agrees with it, and `precision` the share of
    those that get the same decision, which is at least the `level`. The population may be so many `rows`.
    """

    target: Any
    value: Any
    smallest: bool
    level: float
    precision: tuple[float, ...]
    coverage: tuple[float, ...]
    rows: int | None

    def _summary(self) -> Iterator[str]:
        reasons = counted(len(self), "smallest probable reason" if self.smallest else "probable reason")
        yield f"{reasons} for {self._decision}, at a precision of {exact_chance(self.level)}"

    def _describe(self, answer: Answer, index: int | None) -> str:
        """Write a reason, with its precision and coverage unless it is only the answer so far."""
        findings = [numbers.finding(self._numbers, name, value) for name, value in answer.items()]
        reason = ", ".join(findings) or "(the empty set)"
        if index is None:
            return reason
        coverage = self.coverage[index]
        if self.rows is None:
            agreeing = f"{100 * coverage:.3g}% who agree"
        else:
            agreeing = counted(round(coverage * self.rows), "agreeing row")
        # Rounded down, so that a reason with exceptions does not read as 100%.
        percentage = math.floor(self.precision[index] * 1000 + 1e-6) / 10
        return f"{reason}: the same decision for {percentage:g}% of the {agreeing}"


class ProbableReasonQuestion(EncodedQuestion[ProbableReasons]):
    """Answers `Explainer.probable_reasons`, which describes its options."""

    kind = "probable_reasons"
    encoding = "probable_reasons"

    def prepare(self) -> None:
        super().prepare()
        check_number("precision", self.options.precision)
        if self.options.precision > 1:
            raise AspxError(f"precision is a share from 0 to 1, not {self.options.precision!r}")
        self._level = math.floor(self.options.precision * SCALE + 1e-6)

    @cached_property
    def _population(self) -> Population:
        return population_of(self.explanandum, self.options.among)

    def source(self, case: Case) -> Source:
        text = f"level({self._level}).\n"
        text += "#show. #show (O,V) : keep(O), current(O,V).\n"
        if self.options.smallest:
            text += f"_member(O,V) :- keep(O), current(O,V).\n{FEWEST}"
        else:
            text += "#project keep/1.\n"
        return with_likely(super().source(case).plus(text), self.explanandum, self._population, "level")

    def selection(self) -> Selection:
        return Selection(optimal=True) if self.options.smallest else super().selection()

    def search(self, case: Case) -> Found[Setting]:
        """Find the reasons by weighing every set at once, or by the solver if there are too many sets."""
        if len(case.point) > MOST_AT_ONCE or not Accelerator.ALL_SUBSETS.is_on(self.explanandum.library):
            return super().search(case)
        sets = self._minimal_sets(case)
        sizes = np.bitwise_count(sets)
        if self.options.smallest:
            sets = sets[sizes == sizes.min(initial=len(case.point))]
        else:
            sets = sets[np.argsort(sizes, kind="stable")]
        count = int(min(self.most, len(sets)))
        answers = (_findings_in(bits, case.point) for bits in sets[:count].tolist())
        return Found(in_order(answers), complete=count == len(sets))

    def _minimal_sets(self, case: Case) -> Array:
        """Find every minimal set of observations that is precise enough, as a bitmask.

        This is an accelerator. Each row of the population is counted once, under the exact set on which it
        agrees with the instance. It also agrees on each subset of that, so the counts are then summed down.
        """
        population = self._population
        width = len(case.point)

        # Bit o says that a row agrees on observation o, and the top bit that it has the same decision.
        agreement = self._same_decision(case).astype(int) << width
        for o, code in enumerate(case.point):
            agreement |= (population.points[:, o] == code) << o
        weights = np.bincount(agreement, population.weights, minlength=2 << width)

        _add_supersets(weights, width)
        differing, same = weights.reshape(2, -1)
        precise = reaches(same, differing, self._level)
        return np.flatnonzero(precise & ~_has_marked_proper_subset(precise, width))

    def _same_decision(self, case: Case) -> Array:
        """Say of each row of the population whether it gets the instance's decision."""
        column = self.explanandum.target - len(case.point)
        return np.asarray(self._population.outcomes[:, column] == case.value)

    def result(self, case: Case, found: Found[Setting]) -> ProbableReasons:
        population = self._population
        same_decision = self._same_decision(case)
        agrees = (population.points == case.point).T.copy()  # by observation, and then by row
        total = float(population.weights.sum())
        precision = []
        coverage = []
        for answer in found.answers:
            covered = agrees[[o for o, _ in answer]].all(axis=0)
            differing, same = np.bincount(same_decision[covered], population.weights[covered], 2).tolist()
            weight = same + differing
            precision.append(same / (weight or 1))
            coverage.append(weight / total)
        return ProbableReasons(
            self.labelled(found.answers),
            found.complete,
            *self.explanandum.decision(case),
            smallest=bool(self.options.smallest),
            level=self._level / SCALE,
            precision=tuple(precision),
            coverage=tuple(coverage),
            rows=int(total) if population.of_rows else None,
            notes=(population_note(population),),
        )


def _findings_in(bits: int, point: Codes) -> list[Setting]:
    """List the point's values of the observations in a bitmask."""
    return [(o, code) for o, code in enumerate(point) if bits >> o & 1]


def _without_and_with(by_set: Array, o: int) -> tuple[Array, Array]:
    """Split an array indexed by bitmasks into two aligned views: the sets without `o`, and with it."""
    pairs = by_set.reshape(-1, 2, 1 << o)
    return pairs[:, 0], pairs[:, 1]


def _add_supersets(weights: Array, width: int) -> None:
    """Add to each set's weight those of all its supersets, in place. This is the fast zeta transform."""
    for o in range(width):
        smaller, larger = _without_and_with(weights, o)
        smaller += larger


def _has_marked_proper_subset(marked: Array, width: int) -> Array:
    """Say of each set whether any proper subset of it is marked.

    It is not enough to look one observation down, since adding a finding can lower a set's precision.
    """
    has_subset = marked.copy()
    for o in range(width):
        smaller, larger = _without_and_with(has_subset, o)
        larger |= smaller

    has_proper_subset = np.zeros_like(marked)
    for o in range(width):
        smaller, _ = _without_and_with(has_subset, o)
        _, larger = _without_and_with(has_proper_subset, o)
        larger |= smaller
    return has_proper_subset
