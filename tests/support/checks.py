"""Comparisons of aspx's explanations with the oracle's, shared by the tests."""

import random
import warnings
from collections import Counter

import numpy as np
import oracle
import pandas as pd
import pytest

import aspx
from aspx._classifiers.sorts import listed_backends
from aspx._explainer.asking import locate
from aspx._explanations.prime_implicants import ImplicantQuestion
from aspx._tuning import tuned

TABLED = ["table", "diagram", "scan"]
GROUNDED = ["table", "diagram", "weights"]


def on(*names):
    """Runs a test on these backends alone."""
    return pytest.mark.parametrize("representation", names, indirect=True)


def explanandum_of(why):
    return locate(why, None)[0]


def backend_of(why):
    kind = type(explanandum_of(why).flat.backend)
    names = {location: name for name, location in listed_backends().items()}
    return names[f"{kind.__module__}:{kind.__name__}"]


def edges(influences):
    return {(influence.source, influence.target) for influence in influences}


def name_sets(enumeration):
    sets = [frozenset(answer) for answer in enumeration]
    assert enumeration.complete
    assert len(set(sets)) == len(sets)
    return set(sets)


def siding_sets(result):
    return name_sets_of(
        [{o for o, value in answer.items() if (o, value) in result.counted.items()} for answer in result]
    )


def name_sets_of(lists):
    return {frozenset(names) for names in lists}


def flattened(case):
    """The case with the target as its only classification, and every observation as an influencer."""
    sigma = [{x: row[x] for x in (*case.observations, case.target)} for row in case.sigma]
    return case._replace(sigma=sigma, influences=[(o, case.target) for o in case.observations])


def check_counterfactual(why, case, e, layered=None):
    found = why.counterfactual(e, layered=layered)
    assert (found.layered, found.complete) == (layered is not False, True)
    if layered is False:
        case, e = flattened(case), {x: e[x] for x in (*case.observations, case.target)}
    expected = oracle.counterfactual(case.sigma, case.influences, e, case.target)
    assert (set(found.relevant), edges(found.critical), edges(found.potential)) == expected
    assert (found.target, found.value, found.evaluation) == (case.target, e[case.target], e)
    for edge in found.critical + found.potential:
        first, second = edge.witness
        assert first in case.sigma and second in case.sigma
        assert all(e[x] == first[x] != second[x] for x in (edge.source, edge.target))
        assert oracle.agree(
            first, second, oracle.other_influencers(case.influences, edge.source, edge.target)
        )
    assert all(edge.witness[0] == e for edge in found.critical)


def check_prime_implicants(why, case, e):
    expected = oracle.prime_implicants(case.sigma, case.observations, e, case.target)
    found = why.prime_implicants(e)
    assert name_sets(found) == expected
    assert all(answer.items() <= e.items() for answer in found)
    assert name_sets(why.prime_implicants(e, smallest=True)) == oracle.smallest(expected)
    without = {kept for kept in expected if case.observations[0] not in kept}
    assert name_sets(why.prime_implicants(e, exclude=case.observations[:1])) == without
    assert name_sets(
        why.prime_implicants(e, exclude=case.observations[:1], smallest=True)
    ) == oracle.smallest(without)


def check_contrastive(why, case, e):
    last, target = case.observations[-1], case.target
    requests = [({}, lambda row: True), ({"frozen": [last]}, lambda row: row[last] == e[last])]
    requests += [
        ({"to": v}, lambda row, v=v: row[target] == v) for v in case.clf.domains[target] if v != e[target]
    ]
    requests.append(({"where": f':- not change("{last}",_).'}, lambda row: row[last] != e[last]))
    for options, accept in requests:
        expected = oracle.contrastive(case.sigma, case.observations, e, target, accept)
        found = why.contrastive(e, **options)
        assert name_sets(found) == expected
        assert name_sets(why.contrastive(e, smallest=True, **options)) == oracle.smallest(expected)
        for change, outcome in zip(found, found.outcomes, strict=True):
            (after,) = [row for row in case.sigma if oracle.agree(row, e | change, case.observations)]
            assert after[target] == outcome != e[target] and accept(after)


def sides_of(case, decision):
    """Each observation's value that sides with the decision, if it has one, as docs/definitions.md says."""
    classes, sides = case.clf.domains[case.target], {}
    for o in case.observations:
        values = case.clf.domains[o]
        shared = set(values) <= set(classes) or set(classes) <= set(values)
        by_class = dict(zip(values if shared else classes, values, strict=False))
        if decision in by_class:
            sides[o] = by_class[decision]
    return sides


def check_minimum_cardinality(why, case, e, sides=None):
    sides = sides_of(case, e[case.target]) if sides is None else sides
    for scope in ("instance", "class"):
        found = why.minimum_cardinality(e, scope=scope)
        expected = oracle.minimum_cardinality(case.sigma, case.observations, sides, e, case.target, scope)
        assert Counter(frozenset(answer.items()) for answer in found) == Counter(expected)
        assert (found.counted, found.scope, found.complete) == (sides, scope, True)
        assert (found.target, found.value) == (case.target, e[case.target])


def check_shared_implicants(why, case):
    """One enumeration settles every row, and finds no implicant that belongs to none of them."""
    rows = [e for e in case.instances(6) if e[case.target] == case.instances(6)[0][case.target]]
    expected = [oracle.prime_implicants(case.sigma, case.observations, e, case.target) for e in rows]
    distinct = {
        frozenset((o, e[o]) for o in kept) for e, own in zip(rows, expected, strict=True) for kept in own
    }
    with tuned(most_shared_implicants=len(distinct)):
        found = ImplicantQuestion(explanandum_of(why)).answer_together([locate(why, e)[1] for e in rows])
    assert [name_sets(result) for result in found.values()] == expected


def check_boxes(why, case):
    """forces/3 and possible/1 on random boxes, of which some are empty."""
    rng, words, domains = random.Random(0), explanandum_of(why).facts.terms, case.clf.domains
    boxes = [{o: [v for v in domains[o] if rng.random() < 0.7] for o in case.observations} for _ in range(12)]
    program = f"box(0..{len(boxes) - 1}). #show forces/3. #show possible/1."
    for at, box in enumerate(boxes):
        for x, o in enumerate(case.observations):
            program += "".join(f" allowed({at},{words.pair(x, domains[o].index(v))})." for v in box[o])
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        (answer,) = why.query(program)
    empty = any(not values for box in boxes for values in box.values())
    assert ["no value, so it is empty" in str(warning.message) for warning in warned] == [True] * empty
    inside = [[row for row in case.sigma if all(row[o] in box[o] for o in box)] for box in boxes]
    assert answer["possible"] == [(at,) for at, rows in enumerate(inside) if rows]
    assert set(answer["forces"]) == {
        (at, c, v)
        for at, rows in enumerate(inside)
        for c in case.clf.classifications
        for v in domains[c]
        if all(row[c] == v for row in rows)
    }


def check_smallest_on_many_features():
    """With two classes and binary features, the smallest implicant keeps the strongest votes."""
    rng = np.random.default_rng(1)
    rates = rng.uniform(0.1, 0.9, (2, 120))
    classes = np.arange(600) % 2
    data = pd.DataFrame((rng.random((600, 120)) < rates[classes]).astype(int)).assign(c=classes)
    ones = (data.groupby("c").sum().to_numpy() + 1) / 302
    x = data.iloc[1].to_numpy()[:-1]
    votes = np.stack([np.log((1 - ones[1]) / (1 - ones[0])), np.log(ones[1] / ones[0])])
    gains = np.sort(votes[x, range(120)] - votes.min(axis=0))[::-1]
    least = int(np.argmax(votes.min(axis=0).sum() + gains.cumsum() > 0)) + 1
    found = aspx.Explainer(aspx.fit(data, "c")).prime_implicants(data.iloc[1], smallest=True, limit=3)
    assert {len(answer) for answer in found} == {least}


def check_all(why, case):
    for e in case.instances():
        check_counterfactual(why, case, e)
        check_counterfactual(why, case, e, layered=False)
        check_prime_implicants(why, case, e)
        check_contrastive(why, case, e)
        if all(len(case.clf.domains[x]) <= 2 for x in (*case.observations, case.target)):
            check_minimum_cardinality(why, case, e)
