"""Missing findings, and the kinds that need probabilities, against exact arithmetic."""

import checks
import oracle
import pandas as pd
import partial_checks
import pytest
from partial_checks import World
from random_classifiers import Case, random_naive_bayes, random_network

import aspx

makers = pytest.mark.parametrize("make", [random_naive_bayes, random_network])


@makers
@pytest.mark.parametrize("seed", range(30))
def test_posteriors_and_decisions_sum_out_what_is_missing(make, seed):
    world = World(make(seed))
    patients = world.patients(12)
    frame = pd.DataFrame(patients, columns=world.case.observations)
    for name in world.domains:
        expected = [p / world.chance(x) for x in patients for p in world.masses(x, name).values()]
        assert world.clf.predict_proba(frame, name).to_numpy().ravel() == pytest.approx(expected, abs=1e-12)
    decisions = world.clf.predict(frame).to_dict("records")
    assert [own[world.case.target] for own in decisions] == list(map(world.decide, patients))
    assert [x | own for x, own in zip(patients, decisions, strict=True)] == list(
        map(world.clf.evaluate, patients)
    )


@makers
@pytest.mark.parametrize("seed", range(40))
def test_pros_and_cons_and_the_sums_over_pending_results_are_exact(make, seed):
    world = World(make(seed))
    for x in world.patients():
        partial_checks.check_pros_and_cons(world, x)
        partial_checks.check_sums(world, x)


@checks.on("diagram", "network")
@makers
@pytest.mark.parametrize("seed", range(25))
def test_defeaters_are_the_minimal_sets_of_results_that_flip(make, seed, representation):
    world = World(make(seed))
    for x in world.patients():
        partial_checks.check_defeaters(world, x)


def recorded_case(world, x):
    """The classifier of the recorded observations, without the others, and whether it has layers."""
    case, gone = world.case, set(world.case.observations) - x.keys()
    threshold = world.threshold and (case.target, *world.threshold)
    sigma = oracle.network_sigma(world.domains, world.parents, world.tables, list(x), threshold)
    sigma = [{name: value for name, value in row.items() if name not in gone} for row in sigma]
    families = [(child, {child, *own}) for child, own in world.parents.items() if child not in gone]
    influences = {
        (a, b)
        for child, own in families
        for a in own
        for b in own - x.keys()
        if a != b and (a in x or a == child)
    }
    layered = not any(gone.intersection(own) for own in world.parents.values())
    return Case(world.clf, sigma, list(x), list(influences), case.target), layered


@checks.on("diagram", "network")
@makers
@pytest.mark.parametrize("seed", range(10))
def test_an_old_kind_explains_a_partial_instance_by_its_recorded_observations(make, seed, representation):
    world = World(make(seed))
    for x in world.patients():
        case, layered = recorded_case(world, x)
        (e,) = [row for row in case.sigma if x.items() <= row.items()]
        assert world.why.counterfactual(x).layered == layered
        checks.check_counterfactual(world.why, case, e, None if layered else False)
        assert world.why.walk(x, seed=0).value == e[case.target]
        if not x:
            assert (list(world.why.prime_implicants(x)), list(world.why.contrastive(x))) == ([{}], [])
            continue
        checks.check_prime_implicants(world.why, case, e)
        checks.check_contrastive(world.why, case, e)
        partial_checks.check_recourse(world.why, case, e, seed)
        partial_checks.check_attribution(world.why, case, e)
        if all(len(world.domains[name]) <= 2 for name in (*x, case.target)):
            checks.check_minimum_cardinality(world.why, case, e)


@makers
@pytest.mark.parametrize("seed", range(4))
def test_a_batch_of_partial_rows_gives_what_single_calls_give(make, seed):
    world = World(make(seed))
    kinds = [
        "counterfactual",
        "prime_implicants",
        "pros_and_cons",
        "same_decision",
        "defeaters",
        "recourse",
        "attribution",
    ]
    patients = world.patients(8)
    batch = world.why.explain_all(
        pd.DataFrame(patients, columns=world.case.observations), [*kinds, "next_tests"]
    )
    for kind in kinds:
        assert batch[kind].tolist() == [getattr(world.why, kind)(x) for x in patients]
    assert all(
        own.equals(world.why.next_tests(x)) for own, x in zip(batch["next_tests"], patients, strict=True)
    )


def test_the_published_values_of_admissions(admissions):
    clf = aspx.from_network(admissions.classifier.network, target="admit", missing="unobserved")
    assert clf.predict_proba(pd.DataFrame({"work": ["+"]}))["+"][0] == pytest.approx(0.804469, abs=1e-6)
    for why in (admissions, aspx.Explainer(clf)):
        assert why.same_decision({"work": "+"}) == pytest.approx(0.813822, abs=1e-6)
        information = why.next_tests({"work": "+"})["information"]
        assert list(information.round(6).items()) == [
            ("gpa", 0.464094),
            ("first_time", 0.119498),
            ("exam", 0.034720),
        ]
    found = admissions.attribution(dict.fromkeys(clf.observations, "+"))
    assert (found.count, found.necessary, set(found.share.values())) == (3, (), {2 / 3})
