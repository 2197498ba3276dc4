"""Each file in examples/definitions agrees with brute force."""

import itertools
from pathlib import Path

import oracle
import pandas as pd
import pytest
from random_classifiers import random_naive_bayes, random_network, random_table

import aspx

DEFINITIONS = Path(__file__).parents[2] / "examples" / "definitions"


@pytest.fixture(params=range(12))
def case(request, representation):
    makers = {"weights": random_naive_bayes, "network": random_network}
    return makers.get(representation, random_table)(request.param)


def ask(case, name, x=None, extra=""):
    answers = aspx.Explainer(case.clf, case.target).query([DEFINITIONS / f"{name}.lp", extra], x)
    assert answers.complete
    return answers


def point(case, row):
    return sorted((o, row[o]) for o in case.observations)


def test_responsibility(case):
    for e in case.instances():
        sets = oracle.contrastive(case.sigma, case.observations, e, case.target)
        sizes = {o: min(len(s) for s in sets if o in s) for o in set().union(*sets)}
        assert list(ask(case, "responsibility", e)) == [{"responsibility": sorted(sizes.items())}]


def test_responsibility_on_a_voting_record_follows_from_its_contrastive_sets(votes):
    why, x = aspx.Explainer(aspx.fit(votes, "party")), votes.iloc[0]
    sets = why.contrastive(x)
    sizes = {o: min(len(s) for s in sets if o in s) for o in set().union(*sets)}
    assert list(why.query(DEFINITIONS / "responsibility.lp", x)) == [
        {"responsibility": sorted(sizes.items())}
    ]


def test_fairness(case):
    protected, *others = case.observations
    pairs = [
        {"first": point(case, one), "second": point(case, other), "misnamed": []}
        for one, other in itertools.permutations(case.sigma, 2)
        if oracle.agree(one, other, others) and one[case.target] != other[case.target]
    ]
    assert sorted(ask(case, "fairness", extra=f'protected("{protected}").'), key=str) == sorted(
        pairs, key=str
    )


def test_fairness_finds_a_pair_on_adult(adult):
    clf = aspx.fit(adult, "Income")
    (answer,) = aspx.Explainer(clf).query(
        [DEFINITIONS / "fairness.lp", 'protected("Race";"Gender").'], limit=1
    )
    first, second = (clf.evaluate(dict(answer[name])) for name in ("first", "second"))
    assert (
        {"Income"} < {name for name in first if first[name] != second[name]} <= {"Race", "Gender", "Income"}
    )


def test_fairness_gives_no_proof_for_a_name_that_is_no_observation(admissions):
    with pytest.warns(aspx.AspxWarning, match='did you mean "exam"'):
        found = admissions.query([DEFINITIONS / "fairness.lp", 'protected(exam;"sex").'])
    assert [sorted(answer["misnamed"]) for answer in found] == [[("exam",), ("sex",)]]


def test_monotonicity_follows_the_order_of_bins():
    data = pd.DataFrame({"age": range(18, 78), "old": [age > 30 for age in range(18, 78)]})
    why = aspx.Explainer(aspx.fit(data, "old", bins={"age": [18, 30, 50, 80]}))
    assert list(why.query(DEFINITIONS / "monotonicity.lp")) == [{"raises": [("age",)], "lowers": []}]


def test_monotonicity(case):
    def below(x, low, high):
        return case.clf.domains[x].index(low[x]) < case.clf.domains[x].index(high[x])

    expected = {
        ("raises" if below(case.target, low, high) else "lowers", o)
        for low, high in itertools.permutations(case.sigma, 2)
        for o in case.observations
        if below(o, low, high) and low[case.target] != high[case.target]
        if oracle.agree(low, high, set(case.observations) - {o})
    }
    assert {
        (name, o) for answer in ask(case, "monotonicity") for name in answer for (o,) in answer[name]
    } == expected


@pytest.mark.parametrize("seed", range(40))
def test_critical_chains(seed):
    case = random_table(seed)
    for e in case.instances():
        relevant, critical, _ = oracle.counterfactual(case.sigma, case.influences, e, case.target)
        starts = (
            p for n in range(1, len(relevant)) for p in itertools.permutations(relevant - {case.target}, n)
        )
        chains = {frozenset(itertools.pairwise((*start, case.target))) for start in starts}
        found = [frozenset(answer["link"]) for answer in ask(case, "critical_chains", e)]
        assert sorted(map(sorted, found)) == sorted(sorted(chain) for chain in chains if chain <= critical)


@pytest.mark.parametrize("representation", ["table", "diagram", "scan", "network"], indirect=True)
def test_disagreement(case):
    expected = [
        {"at": point(case, row), "disagree": [(c, row[c], d, row[d])]}
        for row in case.sigma
        for c, d in itertools.combinations(case.clf.classifications, 2)
        if row[c] != row[d] and set(case.clf.domains[c]) & set(case.clf.domains[d])
    ]
    assert sorted(ask(case, "disagreement"), key=str) == sorted(expected, key=str)


def test_inflated(case):
    domains = case.clf.domains
    for e in case.instances(2):
        expected = set()
        for kept in oracle.prime_implicants(case.sigma, case.observations, e, case.target):
            opposed = [row for row in case.sigma if row[case.target] != e[case.target]]
            others = [(o, v) for o in kept for v in domains[o] if v != e[o]]
            boxes = [more | {(o, e[o]) for o in kept} for more in oracle.subsets(others)]
            sound = [
                box for box in boxes if not any(all((o, row[o]) in box for o in kept) for row in opposed)
            ]
            expected |= {box for box in sound if not any(box < other for other in sound)}
        found = aspx.Explainer(case.clf, case.target).query(DEFINITIONS / "inflated.lp", e, maximal="allows")
        assert found.complete and {frozenset(answer["allows"]) for answer in found} == expected
