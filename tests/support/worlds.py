"""Seeded small classifiers of every sort, each with its evaluations and probabilities from elsewhere."""

import functools
import random
from dataclasses import dataclass, field, replace
from fractions import Fraction

import numpy as np
import oracle
import pandas as pd
from hidden_networks import hidden_network
from random_classifiers import random_naive_bayes, random_network, random_table

import aspx

TABLED = ("table", "diagram", "scan")


@dataclass
class World:
    """A classifier, the `backends` that can represent it, and what brute force knows of it.

    `masses` gives, for a row and a classification, a number in proportion to each value's probability.
    """

    clf: aspx.Classifier
    sigma: list
    target: str
    backends: tuple
    masses: object = None
    # The classifications whose probabilities `masses` knows.
    probable: list = field(default_factory=list)

    def __post_init__(self):
        self.observations = list(self.clf.observations)
        self.classifications = list(self.clf.classifications)
        self.domains = {name: list(labels) for name, labels in self.clf.domains.items()}
        self._probabilities = {}

    def key(self, row):
        return tuple(row[o] for o in self.observations)

    def probabilities(self, row, name):
        if (self.key(row), name) not in self._probabilities:
            masses = self.masses(row, name)
            shares = {value: float(mass / sum(masses.values())) for value, mass in masses.items()}
            self._probabilities[self.key(row), name] = shares
        return self._probabilities[self.key(row), name]

    def likelier(self, row, other, name, value):
        return self.probabilities(row, name)[value] - self.probabilities(other, name)[value] > 1e-9

    def excluding(self, rng):
        """The same without some combination of values, unless that would leave nothing."""
        names = rng.sample(self.observations, min(2, len(self.observations)))
        combination = {o: [rng.choice(self.domains[o])] for o in names}
        excluded = oracle.meeting(self.sigma, combination)
        sigma = [row for row in self.sigma if row not in excluded]
        return replace(self, clf=self.clf.excluding([combination]), sigma=sigma) if sigma else self


def table(seed):
    case = random_table(seed)
    return World(case.clf, case.sigma, case.target, TABLED)


def _random_function(seed, outputs):
    """Draw domains, a table of decisions over them, and a function that looks those up."""
    rng = random.Random(seed)
    inputs = {f"o{i}": list(range(rng.randint(2, 3))) for i in range(rng.randint(2, 3))}
    classes = {name: list(range(rng.randint(2, 4))) for name in outputs}
    sigma = oracle.assignments(inputs)
    for name, values in classes.items():
        weights = {o: rng.choice([-1, 0, 1, 1, 2]) for o in inputs}
        for row in sigma:
            score = sum(weight * row[o] for o, weight in weights.items()) // 2 + (rng.random() < 0.1)
            row[name] = min(max(score, 0), values[-1])

    def predict(rows):
        return rows.merge(pd.DataFrame(sigma), "left", on=list(inputs))[outputs]

    return inputs | classes, sigma, predict


def function(seed):
    domains, sigma, predict = _random_function(seed, ["h", "y"])
    return World(aspx.from_function(predict, domains, "y", classifications=["h"]), sigma, "y", TABLED)


def from_oracle(seed):
    domains, sigma, predict = _random_function(seed, ["y"])

    def counterexample(box, value):
        rows = (row for row in oracle.meeting(sigma, box) if row["y"] != value)
        return next(({o: row[o] for o in box} for row in rows), None)

    clf = aspx.from_oracle(lambda rows: predict(rows)["y"], domains, "y", counterexample)
    return World(clf, sigma, "y", ("oracle", "diagram"))


def _of_network(case, backends):
    domains, parents, tables, _ = case.source
    worlds = oracle.worlds(domains, parents, tables)

    def masses(row, name):
        return oracle.masses(worlds, domains[name], name, {o: row[o] for o in case.observations})

    return World(case.clf, case.sigma, case.target, backends, masses, list(case.clf.classifications))


def naive_bayes(seed):
    return _of_network(random_naive_bayes(seed), ("weights", "network", *TABLED))


def network(seed):
    return _of_network(random_network(seed), ("network", *TABLED))


def hidden(seed):
    case, joint = hidden_network(seed, hidden=1 + seed % 2, observed=4)

    def masses(row, name):
        return dict(enumerate(map(Fraction, joint[tuple(row[o] for o in case.observations)])))

    return World(case.clf, case.sigma, "c", ("network", "diagram"), masses, ["c"])


def _of_estimator(estimator, seed, backends, listed):
    """Fit a model to three small whole numbers. Unless they are `listed`, its values are ranges of those."""
    rng = np.random.default_rng(seed)
    domains = {"a": [0, 1, 2, 3], "b": [0, 1, 2], "c": [0, 1]}
    grid = pd.DataFrame(oracle.assignments(domains))
    rows = grid.sample(60, replace=True, random_state=seed)
    scores = rows @ rng.integers(-1, 3, 3) + rng.normal(0, 1, len(rows))
    model = estimator.fit(rows, pd.qcut(scores, 2 + seed % 3, labels=False))
    clf = aspx.from_sklearn(model, domains if listed else None, "y", data=rows)
    shares = [dict(enumerate(row)) for row in model.predict_proba(grid).tolist()]
    decisions = model.predict(grid).tolist()
    if seed % 4 == 3:
        clf = clf.with_threshold(1, 0.31)
        decisions = [oracle.decision(row, (1, 0.31)) for row in shares]

    sigma, masses = {}, {}
    for x, decision, share in zip(grid.to_dict("records"), decisions, shares, strict=True):
        labels = {o: label for o, label in clf.evaluate(x).items() if o != "y"}
        sigma[tuple(labels.values())] = labels | {"y": decision}
        masses[tuple(labels.values())] = share
    return World(
        clf, list(sigma.values()), "y", backends, lambda row, _: masses[row["a"], row["b"], row["c"]], ["y"]
    )


def logistic(seed):
    from sklearn.linear_model import LogisticRegression

    return _of_estimator(LogisticRegression(), seed, ("table", "diagram", "scan"), listed=True)


def ensemble(seed):
    from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier

    if seed % 2:
        estimator = RandomForestClassifier(3, max_depth=3, random_state=seed)
    else:
        estimator = GradientBoostingClassifier(
            n_estimators=3, max_depth=2, learning_rate=1, random_state=seed
        )
    return _of_estimator(estimator, seed, ("ensemble", "diagram"), listed=False)


def combined(seed):
    """A network beside its copy with another threshold."""
    one = network(seed) if seed % 2 else naive_bayes(seed)
    other = with_threshold(one, random.Random(seed))
    sigma = [
        {o: row[o] for o in one.observations} | {"old": row[one.target], "new": theirs[one.target]}
        for row, theirs in zip(one.sigma, other.sigma, strict=True)
    ]
    clf = aspx.combine({"old": one.clf, "new": other.clf})
    return World(
        clf, sigma, "new", ("combined", "table"), lambda row, _: one.masses(row, one.target), ["old", "new"]
    )


def with_threshold(world, rng):
    """The same with a new threshold on its target, if it can have one. No probability is at that."""
    values = world.domains[world.target]
    if len(values) < 2 or not world.masses or world.clf.target != world.target:
        return world
    threshold = rng.choice(values), rng.choice([0.0123457, 0.3123457, 0.5123457, 0.7123457])
    sigma = [
        row | {world.target: oracle.decision(world.masses(row, world.target), threshold)}
        for row in world.sigma
    ]
    return replace(world, clf=world.clf.with_threshold(*threshold), sigma=sigma)


SORTS = {
    make.__name__: make
    for make in (table, function, from_oracle, naive_bayes, network, hidden, logistic, ensemble, combined)
}


@functools.cache
def world_of(sort, seed):
    """Make a world. One in three has an exclusion."""
    world = SORTS[sort](seed)
    rng = random.Random(f"{sort} {seed}")
    return world.excluding(rng) if rng.random() < 1 / 3 else world
