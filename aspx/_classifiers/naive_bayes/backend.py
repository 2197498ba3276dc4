"""Naive Bayes as facts: clingo adds up its integer weights."""

import itertools
from collections.abc import Collection
from functools import cached_property

import numpy as np

from aspx._arrays import Array, Codes, Setting
from aspx._asp.facts import lines
from aspx._asp.solver import Found, Source
from aspx._boxes import AnyPoint
from aspx._classifiers.backend import CostProblem, Reader
from aspx._classifiers.family import Family
from aspx._classifiers.filtered import Excluding
from aspx._classifiers.naive_bayes.cost_bounds import cheapest_answers
from aspx._classifiers.naive_bayes.pivots import NaiveFamily
from aspx._classifiers.network.backend import NetworkBackend
from aspx._classifiers.network.weights import ZERO, Weights, fits_weights, weights_of
from aspx._variables.exclusions import Exclusions

# Past about this many ground instances of its rules, weights.lp gives way to the propagator.
MOST_GROUND = 400_000


class WeightsBackend(NetworkBackend):
    """The backend of naive Bayes. What its weights cannot answer, it answers as for any other network."""

    representation = "weights"

    def serves(self) -> bool:
        schema = self.model.schema
        if len(schema.classifications) != 1:
            return False
        rule = self.model.decider.rule(schema.width)
        return rule is not None and fits_weights(rule)

    def forces(self, values: Collection[int] | None = None) -> Source:
        """Give the weights as facts, or the propagator if there are exclusions or too much to ground."""
        *sizes, classes = self.model.schema.sizes
        asked = classes if values is None else len(values)
        contests = asked * (classes - 1)
        rules_per_contest = sum(size * (size + 8) for size in sizes)
        if self.model.exclusions or contests * rules_per_contest > MOST_GROUND:
            return super().forces()
        names = self.facts.terms.values[-1]
        unasked = [] if values is None else [name for v, name in enumerate(names) if v not in values]
        rules = self.library.rules("forces", "forces/weights")
        return Source(rules + self._weight_facts + lines(f"_unasked({name})" for name in unasked))

    def compressed(self) -> tuple[str, str] | None:
        return None if self.model.exclusions else ("weights", self._weight_facts)

    def point_facts(self) -> str | None:
        """Give the weights. With two classes, their sums compare probabilities too."""
        text = super().point_facts()
        if text is None or self.model.schema.sizes[-1] != 2:
            return text
        return text + "_by_log_odds.\n"

    def family(self, classification: int) -> Family:
        return super().family(classification) if self.model.exclusions else self.flat_family()

    def flat_family(self) -> Family:
        return NaiveFamily(self, self._weights)

    def pivot_contexts(self, o: int, u: int, v: int) -> list[Array] | None:
        """Find points from which to search for a witness pair, or None if there can be no such pair.

        Another value must favour a rival more than this one does, and share some context with it.
        """
        weights = self._weights.weights[self._weights.rows(o)]
        rivals_leads = weights - weights[:, [v]]
        favours_a_rival = (rivals_leads > rivals_leads[u]).any(axis=1)
        found = []
        for other in np.flatnonzero(favours_a_rival).tolist():
            point = self._shared_context(o, u, other)
            if point is not None:
                found.append(np.array([*point[:o], other, *point[o + 1 :]]))
        return found or None

    def _shared_context(self, observation: int, code: int, other: int) -> Codes | None:
        """Find a point with this code that is not excluded, and would not be with the `other` code either."""
        schema = self.model.schema
        name = schema.names[observation]
        excluded = self.model.excluded
        # Whatever is excluded along with the other value is now excluded along with this one too.
        carried_over = [
            combination | {name: (schema.label(observation, code),)}
            for combination in map(dict, excluded)
            if schema.label(observation, other) in combination.get(name, ())
        ]
        oracle = Excluding(self._oracle, self.space, Exclusions(schema, [*excluded, *carried_over]))
        search = oracle.filtered(AnyPoint(self.space))
        return search.find(self.space.narrowed(self.space.full, observation, [code]))

    def cheapest(self, source: Source, problem: CostProblem, read: Reader, limit: float) -> Found[Setting]:
        """Find the cheapest answers with the help of a linear programme, unless there are exclusions."""
        if self.model.exclusions:
            return super().cheapest(source, problem, read, limit)
        source = source.plus(self.library.rules("support/cost_bound"))
        return cheapest_answers(self.facts, self._weights, source, problem, read, limit)

    @cached_property
    def _weights(self) -> Weights:
        return weights_of(self.model)

    @cached_property
    def _weight_facts(self) -> str:
        """The input of forces/weights.lp. A probability of zero has no fact."""
        weights = self._weights.weights
        terms = self.facts.terms
        classes = terms.values[-1]
        pairs = [terms.pair(o, code) for o, code in self.model.schema.values.T.tolist()]
        rows, columns = np.nonzero(weights != ZERO)
        cells = zip(rows.tolist(), columns.tolist(), weights[rows, columns].tolist(), strict=True)
        priors = zip(classes, self._weights.prior.tolist(), strict=True)
        return (
            lines(f"_prior({name},{prior})" for name, prior in priors if prior != ZERO)
            + lines(f"_earlier({first},{second})" for first, second in itertools.combinations(classes, 2))
            + lines(f"_weight({classes[column]},{pairs[row]},{weight})" for row, column, weight in cells)
        )
