"""Seeded networks with a hidden layer, and their exact posteriors in integer arithmetic."""

import math
import random
from fractions import Fraction

import numpy as np
import oracle
from random_classifiers import Case, pgmpy_network

import aspx


def _shares(rng, count, whole, zeros):
    """Integers that add up to `whole`."""
    cuts = rng.choices(range(whole + 1), k=count - 1) if zeros else rng.sample(range(1, whole), count - 1)
    return np.diff([0, *sorted(cuts), whole]).tolist()


def _rising_shares(rng, count, parents, whole, zeros):
    """A binomial for each state of the parents, whose odds rise with each. So the arcs' signs are all +."""
    weights = {parent: rng.randint(1, 3) for parent in parents}
    top = sum(weight * (len(parents[parent]) - 1) for parent, weight in weights.items())
    chances = sorted(rng.choices(range(whole + 1) if zeros else range(1, whole), k=top + 1))
    rows = {}
    for state in oracle.assignments(parents):
        up = chances[sum(weights[parent] * value for parent, value in state.items())]
        row = [math.comb(count - 1, k) * up**k * (whole - up) ** (count - 1 - k) for k in range(count)]
        rows[tuple(state.values())] = row
    return rows


def _structure(rng, hidden, observed):
    """Observations hang from the target `c` and the hidden variables, and now and then from each other."""
    inner = rng.sample(["c", *(f"h{i}" for i in range(hidden))], hidden + 1)
    parents = {name: rng.sample(inner[:at], min(at, rng.randint(1, 2))) for at, name in enumerate(inner)}
    linked = rng.choice([0, 0.3]) if hidden else 0.8
    for at in range(observed):
        parents[f"o{at}"] = rng.sample(inner, min(len(inner), rng.choice([1, 1, 2])))
        if at and rng.random() < linked:
            parents[f"o{at}"].append(f"o{rng.randrange(at)}")
    if rng.random() < 0.3:
        parents["o0"] = []
        parents[rng.choice(inner)].append("o0")
    sizes = [2] if rng.random() < 0.3 else [1, 2, 2, 2, 2, 3, 3]
    domains = {name: list(range(rng.choice(sizes))) for name in parents}
    return domains | {"c": list(range(2 if sizes == [2] else rng.randint(2, 4)))}, parents


def _masses(domains, parents, counts, observations):
    """For each other variable, its joint with the observations, but for a common denominator."""
    names = [*observations, *(name for name in domains if name not in observations)]
    joint = np.ones([1] * len(names), object)
    for name, rows in counts.items():
        family = [*parents[name], name]
        table = np.array(list(rows.values()), object).reshape([len(domains[x]) for x in family])
        table = table.transpose([family.index(x) for x in names if x in family])
        joint = joint * table.reshape([len(domains[x]) if x in family else 1 for x in names])
    others = range(len(observations), len(names))
    return {names[at]: joint.sum(axis=tuple(x for x in others if x != at)) for at in others}


def _threshold(rng, masses):
    """Often exactly some input's posterior, and often among the least or the greatest."""
    value = rng.randrange(masses.shape[-1])
    levels = sorted(
        {Fraction(row[value], sum(row)) for row in masses.reshape(-1, masses.shape[-1]) if sum(row)}
    )
    ends = [rng.choice(levels[:3]), rng.choice(levels[-3:]), Fraction(rng.randint(0, 2), 2)]
    return value, rng.choice([*rng.choices(levels, k=4), *ends])


def _decide(masses, threshold):
    values = list(range(len(masses)))
    if threshold:
        if masses[threshold[0]] >= threshold[1] * sum(masses):
            return threshold[0]
        values.remove(threshold[0])
    return max(values, key=masses.__getitem__)


def hidden_network(seed, hidden, observed, *, rising=False, naive=False):
    """A case, and the joint of its observations and its target.

    Small denominators make exact ties common, and one network in three has zeros. If it is `rising`, each
    variable tends to rise with its parents, so that many observations are monotone.
    """
    rng = random.Random(seed)
    domains, parents = _structure(rng, hidden, observed)
    if naive:
        parents = {name: [] if name == "c" else ["c"] for name in parents}
    whole, zeros = rng.choice([4, 6, 20, 100]), rng.random() < 1 / 3
    counts = {
        name: {
            tuple(state.values()): _shares(rng, len(values), whole, zeros)
            for state in oracle.assignments({parent: domains[parent] for parent in parents[name]})
        }
        for name, values in domains.items()
    }
    if rising:
        for name, values in domains.items():
            states = {parent: domains[parent] for parent in parents[name]}
            counts[name] = _rising_shares(rng, len(values), states, whole, zeros)
    observations = [name for name in domains if name.startswith("o")]
    masses = _masses(domains, parents, counts, observations)
    threshold = _threshold(rng, masses["c"]) if rng.random() < 0.6 else None
    if naive and threshold and threshold[1] == 0:  # integer weights may refuse it
        threshold = None
    sigma = [
        seen | {x: _decide(own[at].tolist(), x == "c" and threshold) for x, own in masses.items()}
        for seen in oracle.assignments({name: domains[name] for name in observations})
        if masses["c"][at := tuple(seen.values())].any()
    ]
    tables = {
        name: {state: [count / sum(row) for count in row] for state, row in rows.items()}
        for name, rows in counts.items()
    }
    network = pgmpy_network(domains, parents, tables)
    clf = aspx.from_network(network, target="c", observations=observations, threshold=threshold)
    return Case(clf, sigma, observations, list(clf.influences), "c"), masses["c"]
