"""Graphs within some changes, the routes of flips, and layered pros and cons, against brute force."""

import json
import pickle

import checks
import oracle
import pandas as pd
import pytest
from partial_checks import World
from random_classifiers import Case, pgmpy_network, random_network, random_table

import aspx
from aspx import AspxError

seeds = pytest.mark.parametrize("seed", range(20))


def near(case, e, k):
    return [row for row in case.sigma if sum(row[o] != e[o] for o in case.observations) <= k]


def is_influence(sigma, case, e, edge):
    return any(test(sigma, case.influences, e, *edge) for test in (oracle.is_critical, oracle.has_pivot))


def check_within(why, case, e, x):
    whole, earlier = oracle.counterfactual(case.sigma, case.influences, e, case.target), set()
    for k in range(1, len(case.observations) + 2):
        found, sigma = why.counterfactual(x, within=k), near(case, e, k)
        graph = set(found.relevant), checks.edges(found.critical), checks.edges(found.potential)
        assert graph == oracle.counterfactual(sigma, case.influences, e, case.target)
        assert earlier <= (earlier := graph[1] | graph[2]) <= whole[1] | whole[2]
        assert (found.within, found.evaluation) == (k, e)
        assert graph == whole or not found.complete
        for edge in found.critical + found.potential:
            ends, (first, second) = (edge.source, edge.target), edge.witness
            depths = [d for d in range(1, k + 1) if is_influence(near(case, e, d), case, e, ends)]
            assert edge.depth == depths[0]
            assert first in sigma and second in sigma
            assert all(e[v] == first[v] != second[v] for v in ends)
            assert oracle.agree(first, second, oracle.other_influencers(case.influences, *ends))
    assert found.complete
    check_routes(found, case, e)


def leading(edges, target):
    found = {target}
    while more := {a for a, b in edges if b in found} - found:
        found |= more
    return found


def check_routes(found, case, e):
    others = leading(case.influences, case.target) - {case.target, *case.observations}
    expected = {
        (o, row[o], row[case.target]): {c: row[c] for c in others if row[c] != e[c]}
        for row in near(case, e, 1)
        for o in case.observations
        if row[o] != e[o] and row[case.target] != e[case.target]
    }
    assert {change: change.through for change in found.flips} == expected


def recorded_case(world, x):
    """The classifier built on the findings, with the unobserved observations that lead to none left out."""
    case = world.case
    arcs = [(parent, child) for child in world.domains for parent in world.parents[child]]
    kept = {*x, *case.clf.classifications}.union(*(leading(arcs, o) for o in x))
    threshold = world.threshold and (case.target, *world.threshold)
    rows = oracle.network_sigma(world.domains, world.parents, world.tables, list(x), threshold)
    network = pgmpy_network(world.domains, world.parents, world.tables)
    built = aspx.from_network(network, target=case.target, observations=list(x))
    influences = [(a, b) for a, b in built.influences if {a, b} <= kept]
    sigma = [{name: row[name] for name in kept} for row in rows]
    return Case(built, sigma, list(x), influences, case.target)


@seeds
def test_within_is_definition_3_on_the_nearby_evaluations(seed):
    for case in (random_table(seed), random_network(seed)):
        why = aspx.Explainer(case.clf, case.target)
        for e in case.instances(2):
            check_within(why, case, e, e)
            check_routes(why.counterfactual(e), case, e)


@seeds
def test_a_partial_case_has_the_graph_of_its_recorded_observations(seed):
    world = World(random_network(seed))
    for x in filter(None, world.patients(4)):
        case = recorded_case(world, x)
        (e,) = [row for row in case.sigma if oracle.agree(row, x, x)]
        check_within(world.why, case, e, x)
        found = world.why.counterfactual(x, layered=True)
        graph = set(found.relevant), checks.edges(found.critical), checks.edges(found.potential)
        assert found.complete and graph == oracle.counterfactual(case.sigma, case.influences, e, case.target)


@seeds
def test_layered_pros_and_cons_equal_brute_force(seed):
    world = World(random_network(seed))
    for x in filter(None, world.patients(4)):
        case, signed = recorded_case(world, x), {}
        (e,) = [row for row in case.sigma if oracle.agree(row, x, x)]
        for a, b in case.influences:
            others = [x | {a: v} for v in world.domains[a] if v != e[a] and world.chance(x | {a: v})]
            now, *after = (world.masses(y, b)[e[b]] / world.chance(y) for y in [x, *others])
            if after and (max(after) < now or min(after) > now):
                signed[a, b] = after[0] < now, pytest.approx(float(max(abs(p - now) for p in after)))
        edges = world.why.pros_and_cons(x, layered=True).edges
        expected = {edge: sign for edge, sign in signed.items() if edge[1] in leading(signed, case.target)}
        assert {(edge.source, edge.target): (edge.supports, edge.strength) for edge in edges} == expected
        assert sorted(edges, key=lambda edge: -edge.strength) == list(edges)


@pytest.mark.parametrize("seed", range(4))
def test_a_function_with_layers_has_the_graph_of_its_table(seed, tune):
    tune(function_batch=1)  # so that no table is built
    case = random_table(3 * seed + 1)
    table = pd.DataFrame(case.sigma).assign(extra=0)
    clf = aspx.from_function(
        lambda rows: rows.merge(table),
        case.clf.domains | {"extra": [0]},
        case.target,
        classifications=[*case.clf.classifications, "extra"],
        influences=case.influences,
    )
    case = case._replace(sigma=table.to_dict("records"))
    for e in case.instances(2):
        check_within(aspx.Explainer(clf), case, e, e)
        checks.check_prime_implicants(aspx.Explainer(clf), case, e)


def test_an_edited_encoding_decides_within_some_changes_too(tmp_path, applicant):
    (tmp_path / "potential.lp").write_text(
        (aspx.encodings_path() / "potential.lp").read_text().replace(", W2 != W", "")
    )
    edited = aspx.Explainer(aspx.examples.admissions(), encodings=tmp_path).counterfactual(
        applicant, within=1
    )
    assert [edge.source for edge in edited.potential] == ["work", "first_time", "exam"]


def test_a_query_and_the_facts_can_keep_within_some_changes(admissions, applicant, cli):
    program = "rows(N) :- N = #count{ R : holds(R,_,_) }. cut :- excerpt. may(A) :- potential(A,_)."
    assert admissions.query(program, applicant, within=1)[0] == {"cut": [()], "may": [], "rows": [(5,)]}
    wider = admissions.query(program, applicant, within=2)
    assert wider[0]["may"] == [("exam",), ("first_time",)] and "within 2 changes" in str(wider)
    facts = cli("facts", "example:hepar", "--set", "spleen=present", "--set", "edema=absent", "--within", 1)
    assert "holds(2," in facts.stdout and "holds(3," not in facts.stdout


def test_a_distance_past_the_limit_is_refused_before_any_row_is_made():
    clf = aspx.from_network(aspx.examples.hepar().network, target="Cirrhosis")
    with pytest.raises(AspxError, match=r"over the limit of 1,000,000.*within=4"):
        aspx.Explainer(clf).counterfactual({o: clf.domains[o][0] for o in clf.observations}, within=9)


def test_a_graph_survives_pickling_and_json(child, child_case):
    found = aspx.Explainer(child).counterfactual(child_case, within=2)
    copy = pickle.loads(pickle.dumps(found))
    assert copy == found and str(copy) == str(found)
    assert [change.through for change in copy.flips] == json.loads(json.dumps(found.to_dict()))["through"]
