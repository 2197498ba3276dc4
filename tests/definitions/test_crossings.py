"""Uncertain findings, exclusions, thresholds, rounding, layers, `combine` and bounds, crossed."""

import math

import checks
import numpy as np
import oracle
import pandas as pd
import pytest
from crossings import Crossing
from fitted_models import MODELS, light, people, xgboost

import aspx
from aspx import AspxError
from aspx._classifiers.backends import named


def patients(crossing, why, count=3):
    """Each possible patient's findings and instance. An impossible one must be refused."""
    for _ in range(count):
        findings = crossing.patient()
        if crossing.is_possible(findings):
            yield findings, crossing.instance(findings)
        else:
            with pytest.raises(AspxError, match=r"impossible|excluded"):
                why.prime_implicants(crossing.instance(findings))


def explainer(clf, seed, tune):
    """By turns, one that may use tables and one that must search the network."""
    if seed % 2:
        return aspx.Explainer(clf)
    tune(small_table=(0, 0))
    with named("network"):
        return aspx.Explainer(clf)


def check_graph(found, case, findings):
    (e,) = [row for row in case.sigma if oracle.agree(row, findings, findings)]
    _, critical, potential = oracle.counterfactual(case.sigma, case.influences, e, case.target)
    assert (checks.edges(found.critical), checks.edges(found.potential)) == (critical, potential)
    assert found.complete and all(row in case.sigma for edge in found.potential for row in edge.witness)


@pytest.mark.parametrize("seed", range(40))
def test_reasons_changes_and_graphs_equal_brute_force(seed, tune):
    crossing = Crossing(seed)
    clf = crossing.classifier()
    why = explainer(clf, seed, tune)
    for findings, x in patients(crossing, why):
        case = crossing.flat(clf, findings)
        arguments = (
            case.sigma,
            case.observations,
            findings | {case.target: crossing.decide(findings)},
            case.target,
        )
        assert checks.name_sets(why.prime_implicants(x)) == oracle.prime_implicants(*arguments)
        changes = why.contrastive(x)
        assert checks.name_sets(changes) == oracle.contrastive(*arguments)
        assert all(crossing.is_possible(findings | change) for change in changes)
        least, cheapest = oracle.cheapest(*arguments, lambda o, new: 1 if new >= 1 else None, lambda *_: True)
        advice = why.recourse(x, between=dict.fromkeys(findings, (0.5, None)))
        assert (advice.cost, {frozenset(change.items()) for change in advice}) == (least, cheapest)
        check_graph(why.counterfactual(x, layered=False), case, findings)
        if why.counterfactual(x, layered=True).inferred[1:]:
            check_graph(why.counterfactual(x, layered=True), crossing.layers(clf, findings), findings)


@pytest.mark.parametrize("seed", range(60))
def test_pending_results_equal_brute_force(seed, tune):
    tune(table_up_to=4096 * (seed % 2))
    crossing = Crossing(seed)
    why = aspx.Explainer(crossing.classifier())
    for findings, x in patients(crossing, why):
        pending, decision = crossing.unobserved(findings), crossing.decide(findings)
        if not (outcomes := crossing.results(findings, pending)):
            for kind in (why.defeaters, why.same_decision, why.next_tests):
                with pytest.raises(AspxError, match="excluded whatever"):
                    kind(x)
            continue

        def flips(results, findings=findings, decision=decision):
            return crossing.decide(findings | results) != decision

        def share(outcomes, findings=findings):
            chances = [sum(crossing.masses(findings | results).values()) for results in outcomes]
            return sum(p for p, results in zip(chances, outcomes, strict=True) if flips(results)) / sum(
                chances
            )

        flipping = [
            own for own in oracle.subsets(pending) if any(map(flips, crossing.results(findings, own)))
        ]
        found = why.defeaters(x)
        assert checks.name_sets(found) == oracle.minimal(flipping) and all(map(flips, found))
        assert why.same_decision(x) == pytest.approx(1 - share(outcomes), abs=1e-9)
        expected = {o: share(crossing.results(findings, [o])) for o in pending}
        assert why.next_tests(x)["flip_probability"].to_dict() == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("seed", range(30))
def test_layered_pros_and_cons_count_rounded_tables_as_every_kind_does(seed):
    crossing = Crossing(seed)
    why = aspx.Explainer(crossing.classifier())
    for findings, x in patients(crossing, why):
        found = why.pros_and_cons(x, layered=True, reading="stochastic")
        for edge in found.edges:

            def chance(given, name=edge.target, value=found.evaluation[edge.target]):
                masses = crossing.masses(given, name)
                return masses[value] / sum(masses.values())

            others = [v for v in crossing.domains[edge.source] if v != found.evaluation[edge.source]]
            after = [findings | {edge.source: value} for value in others]
            possible = (
                crossing.is_possible
                if edge.source in findings
                else lambda y: any(crossing.masses(y).values())
            )
            gaps = [abs(chance(given) - chance(findings)) for given in after if possible(given)]
            assert edge.strength == pytest.approx(float(max(gaps)), abs=1e-9)


def test_an_uninformative_likelihood_leaves_the_graph_of_the_unobserved_variable():
    why = aspx.Explainer(aspx.examples.hepar())
    x = dict.fromkeys(["alcoholism", "edema", "spleen", "spiders"], "present") | {"jaundice": "absent"}
    unsure = x | {"PBC": aspx.Likelihood({"present": 1, "absent": 1})}
    plain, weighed = (why.counterfactual(case, layered=True) for case in (x, unsure))
    assert checks.edges(weighed.critical) == checks.edges(plain.critical) != set()
    assert checks.edges(weighed.potential) == checks.edges(plain.potential)


@pytest.mark.parametrize("seed", range(12))
def test_a_witness_does_not_depend_on_earlier_calls(seed, tune):
    crossing = Crossing(seed)
    crossing.excluded = [crossing._combination() for _ in range(2)]
    clf = crossing.classifier()
    rows = crossing.results({}, crossing.observations)[::3]
    forward, backward = explainer(clf, 0, tune), explainer(clf, 0, tune)
    expected = [backward.counterfactual(x, layered=False) for x in reversed(rows)][::-1]
    assert [forward.counterfactual(x, layered=False) for x in rows] == expected


@pytest.mark.parametrize("seed", range(20))
def test_a_combination_keeps_its_members_exclusions_thresholds_and_blanks(seed):
    domains = {"c": [0, 1], "a": [0, 1, 2], "b": [0, 1], "d": [0, 1], "e": [0, 1]}
    old, new = Crossing(seed, domains), Crossing(seed + 100, domains)
    both = aspx.combine({"old": old.classifier(), "new": new.classifier()})
    with named("combined" if seed % 2 else "table"):
        why = aspx.Explainer(both, "new")
    for recorded in (old.observations, old.observations[1:]):
        rows = [row for row in old.results({}, recorded) if new.is_possible(row)]
        sigma = [row | {"old": old.decide(row), "new": new.decide(row)} for row in rows]
        for e in sigma[:2]:
            x = {o: e[o] for o in recorded}
            assert both.evaluate(x) == e
            assert checks.name_sets(why.prime_implicants(x)) == oracle.prime_implicants(
                sigma, recorded, e, "new"
            )
    every = oracle.assignments({o: domains[o] for o in old.observations})
    excluded = [at for at, row in enumerate(every) if old.is_excluded(row) or new.is_excluded(row)]
    audited = [
        at
        for at, row in enumerate(every)
        if at in excluded or (old.is_possible(row) and new.is_possible(row))
    ]
    if len(excluded) < len(audited):
        audit = aspx.audit(both, pd.DataFrame(every).loc[audited], protected=["b"], sample=0)
        assert list(audit.excluded) == excluded


def with_blanks(rows):
    return rows.assign(dose=rows.dose.where(rows.index % 4 > 0), kids=rows.kids.where(rows.index % 5 > 0))


@pytest.mark.parametrize("seen", [False, True])
@pytest.mark.parametrize("backend", ["combined", "table"])
def test_a_combination_takes_the_blanks_that_all_its_members_take(seen, backend):
    rows, labels = people(0)
    rows = rows[["dose", "kids"]].assign(
        dose=rows.dose.round(), job=pd.Categorical.from_codes(labels, ["a", "b"])
    )
    blanked = with_blanks(rows).assign(job=rows.job.where(rows.index % 3 > 0))
    models = {"x": xgboost(enable_categorical=True, n_estimators=2).fit(rows, labels ^ (rows.kids > 3))}
    models["l"] = light(n_estimators=2).fit(blanked if seen else rows, labels ^ (rows.dose > 2))
    both = aspx.combine({name: aspx.from_sklearn(model) for name, model in models.items()})
    predicted = both.predict(blanked)
    with named(backend):
        why = aspx.Explainer(both, "l")
    for name, model in models.items():
        assert predicted[name].tolist() == model.predict(blanked).tolist()
    for at in (0, 4, 5):
        found = why.prime_implicants(blanked.iloc[at])
        others = rows.assign(**{o: blanked[o].iloc[[at] * len(rows)].array for o in found[0]})
        assert set(models["l"].predict(others)) == {found.value}


@pytest.mark.parametrize("backend", ["combined", "table"])
def test_a_network_sums_out_the_blank_that_a_forest_beside_it_takes(backend):
    rows, labels = people(1)
    rows = rows[["dose", "kids", "male"]].assign(dose=rows.dose.round())
    forest = MODELS["forest"]().fit(rows, labels)
    network = aspx.fit(rows.assign(y=labels), "y", bins={"dose": 2, "kids": 2}, missing="unobserved")
    both = aspx.combine({"forest": aspx.from_sklearn(forest, data=rows), "network": network})
    blanked = with_blanks(rows)
    assert both.predict(blanked)["forest"].tolist() == forest.predict(blanked).tolist()
    assert both.predict(blanked)["network"].tolist() == network.predict(blanked)["y"].tolist()
    with named(backend):
        found = aspx.Explainer(both).prime_implicants(blanked.iloc[4])
    for reason in found:
        others = rows.assign(dose=math.nan, **{o: blanked.at[4, o] for o in reason})
        assert set(forest.predict(others)) == {found.value}


def test_a_combination_refuses_a_blank_that_one_member_does_not_take():
    rows, labels = people(1)
    both = aspx.combine(
        {name: aspx.from_sklearn(MODELS[name]().fit(rows, labels)) for name in ("forest", "boosting")}
    )
    with pytest.raises(AspxError, match="'dose': the value is missing"):
        both.evaluate(with_blanks(rows).iloc[4])


@pytest.mark.parametrize("seed", range(16))
def test_bounds_count_the_part_of_a_range_that_they_hold(seed):
    """Against every pair of whole numbers within the bounds, for a forest and for a binned network."""
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(random.integers(0, 40, (80, 2)), columns=["income", "age"])
    labels = rows.income + random.normal(0, 4, 80) > rows.age
    if seed % 2:
        model = MODELS["forest"]().fit(rows, labels)
        clf, decide = aspx.from_sklearn(model, data=rows), model.predict
    else:
        clf = aspx.fit(rows.assign(y=labels), "y", bins={name: [0, 10, 20, 30, 40] for name in rows})

        def decide(frame):
            return clf.predict(frame)["y"].to_numpy()

    x, between = (
        rows.iloc[0].to_dict(),
        {name: tuple(sorted(random.integers(-5, 45, 2).tolist())) for name in rows},
    )
    choices = {name: {x[name], *range(low, high + 1)} for name, (low, high) in between.items()}
    every = pd.DataFrame(oracle.assignments(choices))
    costs = (every - pd.Series(x)).abs().sum(axis=1)[decide(every) != decide(rows.head(1))]
    distance = dict.fromkeys(rows, lambda old, new: abs(new - old))
    found = aspx.Explainer(clf).recourse(x, between=between, costs=distance)
    assert found.complete and found.cost == (costs.min() if len(costs) else None)
    for change in found:
        after = clf.apply(x, dict(change))
        assert all(after[name] in choices[name] for name in rows)
        assert sum(abs(after[name] - x[name]) for name in rows) == found.cost
        assert all(f"to {after[name]})" in str(found) for name in found[0] if change is found[0])


def test_a_blank_is_not_among_the_single_changes():
    rows = pd.DataFrame({"a": [0, 1, math.nan] * 9, "b": [0, 0, 0, 1, 1, 1, 1, 1, 1] * 3})
    why = aspx.Explainer(aspx.from_sklearn(MODELS["forest"]().fit(rows, rows.a.isna()), data=rows))
    found = why.counterfactual({"a": 0, "b": 0})
    assert found.flips == found.decisive == () and "(missing)" not in str(found)
    assert "It would differ only if a had not been recorded." in str(found)
    assert [change.value for change in why.counterfactual({"a": None, "b": 0}).flips] == [0, 1]
