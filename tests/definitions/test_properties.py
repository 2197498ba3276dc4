"""Random classifiers, in every representation, agree with the brute-force oracle."""

import random

import checks
import oracle
import pandas as pd
import pytest
from random_classifiers import Case, cases_for, random_naive_bayes, random_network, random_table

import aspx

tabled = checks.on(*checks.TABLED)


def explainer(case):
    return aspx.Explainer(case.clf, case.target)


@tabled
@pytest.mark.parametrize("seed", range(60))
def test_random_tables_agree_with_the_oracle(seed, representation):
    case = random_table(seed, binary=seed % 5 == 0)
    checks.check_all(explainer(case), case)


@pytest.mark.parametrize("seed", range(40))
def test_naive_bayes_agrees_with_exact_arithmetic_in_every_representation(seed, representation):
    case = random_naive_bayes(seed, binary=seed % 4 == 0)
    why = explainer(case)
    assert checks.backend_of(why) == representation
    assert case.clf.table().to_dict("records") == case.sigma
    checks.check_all(why, case)


@checks.on(*checks.TABLED, "network")
@pytest.mark.parametrize("seed", range(40))
def test_random_networks_agree_with_exact_arithmetic(seed, representation):
    case = random_network(seed)
    assert case.clf.table().to_dict("records") == case.sigma
    checks.check_all(explainer(case), case)


@pytest.mark.parametrize("seed", range(8))
def test_minimum_cardinality_counts_by_label_or_by_position_or_as_told(seed):
    """The random classifiers list shared labels in one order, so they cannot tell a label from a position."""
    rng = random.Random(seed)
    domains = {"same": ["a", "b"], "reversed": ["b", "a"], "other": ["hi", "lo"], "told": ["x", "y"]}
    sigma = [x | {"c": rng.choice("ab")} for x in oracle.assignments(domains)]
    table = pd.DataFrame(sigma)
    table = table.astype({x: pd.CategoricalDtype(v) for x, v in (domains | {"c": ["a", "b"]}).items()})
    case = Case(aspx.from_table(table, "c"), sigma, list(domains), [], "c")
    why = aspx.Explainer(case.clf, positive={"told": "x"})  # "b", the second class, is the "+" one
    sides = {"a": ["a", "a", "hi", "y"], "b": ["b", "b", "lo", "x"]}
    for e in case.instances(4):
        checks.check_minimum_cardinality(why, case, e, dict(zip(domains, sides[e["c"]], strict=True)))


@pytest.mark.parametrize("seed", range(10))
def test_inference_in_slices_gives_the_same_table(seed, tune):
    tune(slice_cells=4)
    case = random_network(seed)
    assert case.clf.table().to_dict("records") == case.sigma
    for target in case.clf.classifications:
        flat = checks.explanandum_of(aspx.Explainer(case.clf, target)).flat.model
        assert [flat.schema.labelled(row) for row in flat.table.every_evaluation()] == checks.flattened(
            case._replace(target=target)
        ).sigma


@checks.on("weights")
@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("list_sums", [True, False])
def test_the_exhaustive_search_settles_what_local_search_misses(seed, list_sums, representation, tune):
    tune(searches_weights_locally=False, lists_sums=list_sums)
    case = random_naive_bayes(seed)
    why = explainer(case)
    for e in case.instances(5):
        checks.check_counterfactual(why, case, e)


@pytest.mark.parametrize("seed", range(20))
def test_contrastive_sets_are_the_minimal_hitting_sets_of_the_prime_implicants(seed, representation):
    for case in cases_for(representation, seed):
        why = explainer(case)
        for e in case.instances():
            implicants = checks.name_sets(why.prime_implicants(e))
            assert checks.name_sets(why.contrastive(e)) == oracle.hitting_sets(implicants, case.observations)


@pytest.mark.parametrize("seed", range(15))
def test_a_batch_gives_what_single_calls_give(seed, representation):
    kinds = ["counterfactual", "prime_implicants", "contrastive"]
    for case in cases_for(representation, seed)[:2]:
        rows = case.instances(8)
        batch = explainer(case).explain_all(pd.DataFrame(rows), kinds, limit=3)
        for kind in kinds:
            options = {} if kind == "counterfactual" else {"limit": 3}
            assert batch[kind].tolist() == [getattr(explainer(case), kind)(e, **options) for e in rows]


@pytest.mark.parametrize("seed", range(20))
def test_boxes_and_shared_implicants_agree_with_the_oracle(seed, representation):
    for case in cases_for(representation, seed):
        checks.check_boxes(explainer(case), case)
        if representation in checks.GROUNDED:
            checks.check_shared_implicants(explainer(case), case)


def test_the_smallest_implicants_of_many_features_have_the_greedy_size():
    checks.check_smallest_on_many_features()


def test_a_rival_that_is_not_the_runner_up_can_break_an_implicant(representation):
    """At (0, 0) the order is a, b, c. Freeing `y` lets c win, and b never does."""
    counts = {
        ("a", 0, 0): 50,
        ("a", 0, 1): 2,
        ("b", 0, 0): 40,
        ("b", 1, 0): 1,
        ("c", 0, 1): 45,
        ("c", 0, 0): 1,
    }
    rows = [row for row, count in counts.items() for _ in range(count)]
    why = aspx.Explainer(aspx.fit(pd.DataFrame(rows, columns=["class", "x", "y"]), "class"))
    assert why.classifier.evaluate({"x": 0, "y": 1})["class"] == "c"
    assert all("y" in implicant for implicant in why.prime_implicants({"x": 0, "y": 0}))
