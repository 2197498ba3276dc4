"""Seeded networks in which the features meet, and what each must give by brute force.

A crossing may have rounded tables, a threshold, exclusions, unobserved findings and uncertain ones.
"""

import math
import random
from fractions import Fraction

import oracle
from random_classifiers import Case, pgmpy_network

import aspx


class Crossing:
    def __init__(self, seed, domains=None):
        self.random = rng = random.Random(seed)
        self.domains = domains or {
            f"v{i}": list(range(rng.choice([2, 2, 3]))) for i in range(rng.randint(4, 6))
        }
        names = rng.sample(list(self.domains), len(self.domains))
        self.parents = {name: [p for p in names[:at] if rng.random() < 0.45] for at, name in enumerate(names)}
        self.target, *others = self.domains
        self.observations = others if domains else others[: rng.randint(3, len(others))]
        # Nearly even tables put many cases within the rounding of a tie.
        self.rounded = rng.random() < 0.5
        parts = range(400, 420) if self.rounded else rng.choice([[0, 1, 2, 3, 5], range(1, 30)])
        self.tables = {name: self._table(name, parts) for name in self.domains}
        self.threshold = None
        if rng.random() < 0.4:
            even = Fraction(1, len(self.domains[self.target]))
            self.threshold = rng.choice(self.domains[self.target]), even + Fraction(rng.randint(-3, 3), 997)
        self.excluded = [self._combination() for _ in range(rng.choice([0, 1, 2, 3]))]
        self.uncertain = {}

    def _table(self, name, parts):
        table = {}
        for state in oracle.assignments({parent: self.domains[parent] for parent in self.parents[name]}):
            while not any(weights := [self.random.choice(parts) for _ in self.domains[name]]):
                pass
            total = Fraction(self.random.choice([991, 1000, 1009]), 1000) if self.rounded else 1
            shares = (total * Fraction(weight, sum(weights)) for weight in weights)
            table[tuple(state.values())] = dict(zip(self.domains[name], shares, strict=True))
        return table

    def _combination(self):
        names = self.random.sample(self.observations, 2)
        return {o: self.random.sample(self.domains[o], len(self.domains[o]) - 1) for o in names}

    def classifier(self, missing="unobserved"):
        network = pgmpy_network(self.domains, self.parents, self.tables)
        options = {"observations": self.observations, "threshold": self.threshold, "missing": missing}
        return aspx.from_network(network, target=self.target, **options).excluding(self.excluded)

    def patient(self):
        """Draw some findings, and set the `uncertain` ones."""
        rng, findings, self.uncertain = self.random, {}, {}
        for name in self.domains:
            sort = rng.choice(["recorded"] * 3 + ["unobserved"] * 2 + ["uncertain"])
            if sort == "recorded" and name in self.observations:
                findings[name] = rng.choice(self.domains[name])
            elif sort == "uncertain" and name != self.target:
                weights = {value: rng.choice([0, 1, 1, 3]) for value in self.domains[name]}
                self.uncertain[name] = weights if any(weights.values()) else dict.fromkeys(weights, 1)
        return findings

    def instance(self, findings):
        return findings | {name: aspx.Likelihood(weights) for name, weights in self.uncertain.items()}

    def ancestors(self, names):
        found = set(names)
        while more := {parent for name in found for parent in self.parents[name]} - found:
            found |= more
        return found

    def masses(self, findings, name=None):
        """A table counts, as it is, just where a finding or the variable that is asked descends from it."""
        name = name or self.target
        counted = self.ancestors([name, *findings, *self.uncertain])
        masses = dict.fromkeys(self.domains[name], 0)
        for world in oracle.assignments(
            {x: [findings[x]] if x in findings else self.domains[x] for x in counted}
        ):
            chance = math.prod(
                self.tables[x][tuple(world[p] for p in self.parents[x])][world[x]] for x in counted
            )
            masses[world[name]] += chance * math.prod(self.uncertain[x][world[x]] for x in self.uncertain)
        return masses

    def is_excluded(self, findings):
        """Whether it has a combination with every value that its uncertain findings allow."""
        allowed = {x: [v for v, weight in weights.items() if weight] for x, weights in self.uncertain.items()}
        return all(
            any(all((findings | rest).get(o) in values for o, values in x.items()) for x in self.excluded)
            for rest in oracle.assignments(allowed)
        )

    def is_possible(self, findings):
        return any(self.masses(findings).values()) and not self.is_excluded(findings)

    def decide(self, findings, name=None):
        return oracle.decision(
            self.masses(findings, name), self.threshold if name in (None, self.target) else None
        )

    def results(self, findings, pending):
        every = oracle.assignments({o: self.domains[o] for o in pending})
        return [results for results in every if self.is_possible(findings | results)]

    def unobserved(self, findings):
        return [o for o in self.observations if o not in findings and o not in self.uncertain]

    def flat(self, clf, findings):
        """The case whose observations are the recorded ones, and whose one classification is the target."""
        sigma = [row | {self.target: self.decide(row)} for row in self.results({}, findings)]
        return Case(clf, sigma, list(findings), [(o, self.target) for o in findings], self.target)

    def layers(self, clf, findings):
        """The same with the hidden variables, and each observation that has a recorded descendant."""
        above = self.ancestors(findings)
        inferred = [
            x for x in self.domains if x not in findings and (x not in self.observations or x in above)
        ]
        sigma = [row | {x: self.decide(row, x) for x in inferred} for row in self.results({}, findings)]
        influences = set()
        for child in [*findings, *inferred]:
            family = {child, *self.parents[child]} & {*findings, *inferred}
            influences |= {(child, parent) for parent in self.parents[child] if parent in inferred}
            influences |= {(a, b) for a in family for b in family if a in findings and b in inferred}
        return Case(clf, sigma, list(findings), sorted(influences), self.target)
