"""Theorems 1 to 5 of Albini et al. 2020, on random classifiers."""

import itertools

import clingo
import oracle
import pytest
from checks import edges
from random_classifiers import random_table

import aspx

SEEDS = range(80)


def explained(seeds=SEEDS, **options):
    for seed in seeds:
        case = random_table(seed, **options)
        why = aspx.Explainer(case.clf, case.target)
        for e in case.instances(4):
            yield case, why, e, why.counterfactual(e)


def into(explanation, kind):
    return {a for a, b in edges(getattr(explanation, kind)) if b == explanation.target}


def stock_models(facts):
    control = clingo.Control(["0"])
    control.add(facts)
    for name in ("critical", "potential", "relevance"):
        control.load(str(aspx.encodings_path() / f"{name}.lp"))
    control.ground([("base", [])])
    with control.solve(yield_=True) as models:
        return sum(1 for _ in models)


def test_the_count_of_models_sees_a_second_explanation(admissions, applicant):
    assert stock_models(admissions.facts(applicant) + '{ _potential("work","admit") }.') == 2


@pytest.mark.slow
def test_theorem_1_the_explanation_is_unique_and_empty_only_without_a_pivot():
    empty = 0
    for case, why, e, explanation in explained():
        assert stock_models(why.facts(e)) == 1
        assert aspx.Explainer(case.clf, case.target).counterfactual(e) == explanation
        if not explanation.critical + explanation.potential:
            empty += 1
            own = [edge for edge in case.influences if edge[1] == case.target]
            assert not any(oracle.has_pivot(case.sigma, case.influences, e, *edge) for edge in own)
    assert empty > 10


@pytest.mark.slow
def test_theorem_2_an_explanation_holds_those_of_its_classifications():
    nested = 0
    for case, _, e, outer in explained():
        for name in set(outer.relevant) & set(case.clf.classifications) - {case.target}:
            inner = aspx.Explainer(case.clf, name).counterfactual(e)
            nested += len(inner.relevant) > 1
            assert set(inner.relevant) <= set(outer.relevant)
            assert edges(inner.critical) <= edges(outer.critical)
            assert edges(inner.potential) <= edges(outer.potential)
    assert nested > 10


@pytest.mark.slow
def test_theorem_3_a_change_runs_down_a_critical_path():
    lengths = set()
    for case, _, e, explanation in explained(range(400)):
        for path in explanation.paths():
            links = set(itertools.pairwise(path))
            shortcuts = {(a, b) for a, b in case.influences if a in path and b in path} - links
            if links <= edges(explanation.critical) and not shortcuts:
                kept = {a for a, b in case.influences if b in path[1:]} - set(path)
                for row in case.sigma:
                    if row[path[0]] != e[path[0]] and oracle.agree(row, e, kept):
                        lengths.add(len(links))
                        assert row[case.target] != e[case.target]
    assert {1, 2} <= lengths


@pytest.mark.slow
def test_theorem_4_changing_a_potential_influence_adds_no_potential_influence():
    steps = 0
    for case, why, e, before in explained(range(200)):
        for a in () if into(before, "critical") else into(before, "potential"):
            kept = [case.target, *oracle.other_influencers(case.influences, a, case.target)]
            for row in case.sigma:
                if row[a] != e[a] and oracle.agree(row, e, kept):
                    steps += 1
                    assert len(into(why.counterfactual(row), "potential")) <= len(into(before, "potential"))
    assert steps > 50


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.slow
def test_theorem_5_critical_influences_are_in_every_prime_implicant(binary):
    for _, why, e, explanation in explained(binary=binary, flat=True):
        common = set.intersection(*map(set, why.prime_implicants(e)))
        assert into(explanation, "critical") == common if binary else into(explanation, "critical") <= common


def test_theorem_5_is_no_equality_for_a_three_valued_observation():
    why = aspx.Explainer(aspx.from_function(lambda rows: rows.grade == 2, {"grade": [0, 1, 2]}, "large"))
    assert list(why.prime_implicants({"grade": 0})) == [{"grade": 0}]
    assert why.counterfactual({"grade": 0}).critical == ()
