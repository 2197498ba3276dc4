"""The definitions by brute force, straight from the paper. It imports nothing from aspx.

`sigma` is a list of evaluations, each a dict of every variable.
"""

import itertools
import math
from fractions import Fraction


def assignments(domains):
    return [dict(zip(domains, values, strict=True)) for values in itertools.product(*domains.values())]


def subsets(items):
    return [frozenset(s) for n in range(len(items) + 1) for s in itertools.combinations(items, n)]


def minimal(sets):
    kept = set()
    for candidate in sorted(sets, key=len):
        if not any(other <= candidate for other in kept):
            kept.add(candidate)
    return kept


def smallest(sets):
    least = min(map(len, sets), default=0)
    return {s for s in sets if len(s) == least}


def agree(one, other, names):
    return all(one[name] == other[name] for name in names)


def other_influencers(influences, a, b):
    return [g for g, target in influences if target == b and g != a]


def is_critical(sigma, influences, e, a, b):
    others = other_influencers(influences, a, b)
    changed = [row for row in sigma if row[a] != e[a] and agree(row, e, others)]
    return bool(changed) and all(row[b] != e[b] for row in changed)


def has_pivot(sigma, influences, e, a, b):
    others = other_influencers(influences, a, b)
    same = {tuple(row[g] for g in others) for row in sigma if row[a] == e[a] and row[b] == e[b]}
    return any(tuple(row[g] for g in others) in same for row in sigma if row[a] != e[a] and row[b] != e[b])


def counterfactual(sigma, influences, e, target):
    """The relevant variables, the critical edges and the potential edges."""
    critical = {edge for edge in influences if is_critical(sigma, influences, e, *edge)}
    potential = {edge for edge in set(influences) - critical if has_pivot(sigma, influences, e, *edge)}
    relevant = {target}
    while more := {a for a, b in critical | potential if b in relevant} - relevant:
        relevant |= more
    return relevant, *({(a, b) for a, b in edges if {a, b} <= relevant} for edges in (critical, potential))


def difference_sets(sigma, observations, e, accept):
    return {frozenset(o for o in observations if row[o] != e[o]) for row in sigma if accept(row)}


def prime_implicants(sigma, observations, e, target):
    opposed = [row for row in sigma if row[target] != e[target]]
    return minimal(kept for kept in subsets(observations) if not any(agree(row, e, kept) for row in opposed))


def contrastive(sigma, observations, e, target, accept=lambda row: True):
    return minimal(difference_sets(sigma, observations, e, lambda r: r[target] != e[target] and accept(r)))


def minimum_cardinality(sigma, observations, sides, e, target, scope):
    """Each answer, as a set of (observation, value). `sides` has each observation's value that sides."""
    now = sides.items() & e.items()
    rows = [frozenset((o, row[o]) for o in observations) for row in sigma if row[target] == e[target]]
    counts = {row: len(siding) for row in rows if (siding := row & sides.items()) <= now or scope == "class"}
    least = min(counts.values(), default=0)
    return {row for row, count in counts.items() if count == least}


def hitting_sets(sets, universe):
    """The minimal ones. A superset of a hitting set is one too, so it is enough to leave out each member."""
    hitting = {s for s in subsets(universe) if not any(map(s.isdisjoint, sets))}
    return {s for s in hitting if not any(s - {member} in hitting for member in s)}


def network_sigma(domains, parents, tables, observations, threshold=None):
    """Each other variable's most probable value, the first of any tie, from the whole joint distribution.

    `tables[name][parent values]` maps each value to its probability. `threshold` is (name, value, level).
    """
    hidden = {name: values for name, values in domains.items() if name not in observations}
    sigma = []
    for seen in assignments({name: domains[name] for name in observations}):
        mass = {name: dict.fromkeys(values, 0) for name, values in hidden.items()}
        for guess in assignments(hidden):
            world = seen | guess
            p = math.prod([tables[x][tuple(map(world.get, parents[x]))][world[x]] for x in domains])
            for name, value in guess.items():
                mass[name][value] += p
        if not any(next(iter(mass.values())).values()):
            continue
        row = seen | {name: max(own, key=own.get) for name, own in mass.items()}
        if threshold:
            name, value, level = threshold
            other = max((v for v in domains[name] if v != value), key=mass[name].get)
            row[name] = value if mass[name][value] >= level * sum(mass[name].values()) else other
        sigma.append(row)
    return sigma


def fitted_tables(rows, domains, parents, alpha):
    """Smoothed conditional frequencies, and plain ones for roots, as exact fractions."""
    tables = {}
    for name, values in domains.items():
        own = alpha if parents[name] else 0
        tables[name] = {}
        for state in assignments({parent: domains[parent] for parent in parents[name]}):
            seen = [row[name] for row in rows if agree(row, state, state)]
            total = len(seen) + own * len(values)
            tables[name][tuple(state.values())] = {v: Fraction(seen.count(v) + own, total) for v in values}
    return tables


def k2(rows, target, parents):
    r, score = len({row[target] for row in rows}), Fraction(1)
    for state in itertools.product(*({row[p] for row in rows} for p in parents)):
        seen = [row[target] for row in rows if tuple(row[p] for p in parents) == state]
        score *= Fraction(math.factorial(r - 1), math.factorial(len(seen) + r - 1))
        score *= math.prod(math.factorial(seen.count(value)) for value in set(seen))
    return math.log(score.numerator) - math.log(score.denominator)


def worlds(domains, parents, tables):
    """Each assignment to all the variables that is possible, with its probability."""
    weighed = [
        (world, math.prod(tables[x][tuple(world[y] for y in parents[x])][world[x]] for x in domains))
        for world in assignments(domains)
    ]
    return [(world, p) for world, p in weighed if p]


def masses(worlds, values, name, findings):
    return {v: sum(p for w, p in worlds if w[name] == v and agree(w, findings, findings)) for v in values}


def decision(mass, threshold):
    if threshold and mass[threshold[0]] >= threshold[1] * sum(mass.values()):
        return threshold[0]
    return max((v for v in mass if not threshold or v != threshold[0]), key=mass.get)


def entropy(mass):
    return -sum(p / sum(mass.values()) * math.log2(p / sum(mass.values())) for p in mass.values() if p)


def cheapest(sigma, observations, e, target, price, accept):
    """The least cost of a flip, and each change that has it. `price(o, new)` is None if forbidden."""
    priced = []
    for row in sigma:
        change = {o: row[o] for o in observations if row[o] != e[o]}
        prices = [price(o, new) for o, new in change.items()]
        if row[target] != e[target] and None not in prices and accept(change, row):
            priced.append((sum(prices), frozenset(change.items())))
    least = min((cost for cost, _ in priced), default=None)
    return least, {change for cost, change in priced if cost == least}


# Claims about every input. Each violation is a tuple of rows, in the order of a counterexample.


def meeting(sigma, given):
    """The rows that meet what is given: a value, a list of values, or a tuple (low, high)."""

    def meets(value, wanted):
        if isinstance(wanted, tuple):
            return value is not None and wanted[0] <= value <= wanted[1]
        return value in wanted if isinstance(wanted, list) else value == wanted

    return [row for row in sigma if all(meets(row[o], wanted) for o, wanted in given.items())]


def pairs_alike(sigma, names):
    """Each ordered pair of rows that agree on these variables."""
    groups = {}
    for row in sigma:
        groups.setdefault(tuple(row[name] for name in names), []).append(row)
    return [pair for group in groups.values() for pair in itertools.product(group, repeat=2)]


def monotone_violations(sigma, observations, raised, order, loses):
    """The pairs of an earlier row and a later one that `loses` what the earlier has."""
    pairs = pairs_alike([row for row in sigma if row[raised] in order], set(observations) - {raised})
    return [(r, s) for r, s in pairs if order.index(r[raised]) < order.index(s[raised]) and loses(r, s)]


def irrelevance_violations(sigma, observations, changed, differ):
    return [(r, s) for r, s in pairs_alike(sigma, set(observations) - set(changed)) if differ(r, s)]


def implication_violations(sigma, target, then):
    return [(row,) for row in sigma if row[target] not in then]


def equivalence_violations(sigma, other_sigma, observations, target):
    theirs = {tuple(row[o] for o in observations): row[target] for row in other_sigma}
    return [
        (row,) for row in sigma if theirs.get(tuple(row[o] for o in observations), row[target]) != row[target]
    ]


def avoided(sigma, box, classification, values):
    """The values that no row in a box has. The box maps each observation to a list of values."""
    return set(values) - {row[classification] for row in meeting(sigma, box)}
