"""On seeded classifiers of every sort, each claim and each predicate about points agrees with brute force."""

import json
import random
import shutil

import claim_checks
import clingo
import oracle
import point_checks
import pytest
import worlds
from point_checks import Scene, atoms_in
from random_classifiers import random_naive_bayes

import aspx
from aspx._asp.accelerators import Accelerator
from aspx._classifiers.backends import named

# Each sort, on the backends that tell it apart from the others.
PAIRINGS = [
    ("table", "table"),
    ("table", "scan"),
    ("function", "diagram"),
    ("from_oracle", "oracle"),
    ("naive_bayes", "weights"),
    ("network", "diagram"),
    ("network", "network"),
    ("hidden", "network"),
    ("logistic", "table"),
    ("ensemble", "ensemble"),
    ("combined", "combined"),
]
pairings = pytest.mark.parametrize(("sort", "name"), PAIRINGS)


@pytest.fixture
def unaided(tune):
    """Leaves the solver to find each counterexample, and to split the pairs down to single ones."""
    tune(switched_off={Accelerator.PROPOSED_COUNTEREXAMPLES}, few_points=(2, 2))


def explainer(world, name):
    with named(name):
        return aspx.Explainer(world.clf, world.target)


@pairings
@pytest.mark.parametrize("seed", range(2))
def test_each_verdict_is_that_of_brute_force(sort, name, seed):
    claim_checks.check_claims(worlds.world_of(sort, seed + 1), name, random.Random(f"{sort} {name} {seed}"))


@pairings
def test_so_is_each_that_the_solver_finds_unaided(sort, name, unaided):
    claim_checks.check_claims(worlds.world_of(sort, 2), name, random.Random(f"{sort} {name}"))


@pairings
def test_programs_about_points_have_the_answers_of_brute_force(sort, name, unaided):
    """Each pairing takes half of the programs."""
    world = worlds.world_of(sort, 1)
    programs = point_checks.PROGRAMS[PAIRINGS.index((sort, name)) % 2 :: 2]
    point_checks.check_programs(explainer(world, name), world, random.Random(sort), programs)


@pytest.mark.parametrize(("sort", "name"), [("naive_bayes", "weights"), ("hidden", "network")])
def test_so_do_those_about_an_instance(sort, name):
    world = worlds.world_of(sort, 2)
    point_checks.check_with_an_instance(explainer(world, name), world, random.Random(sort))


@pytest.mark.parametrize("sort", ["table", "naive_bayes", "network"])
def test_and_those_in_stock_clingo(sort):
    point_checks.check_in_stock_clingo(worlds.world_of(sort, 1), random.Random(sort))


def check_pending(seed):
    """Some results are in, some are still unobserved, and the decision is likelier than with none."""
    case = random_naive_bayes(seed)
    domains, parents, tables, threshold = case.source
    joint = oracle.worlds(domains, parents, tables)
    network = case.clf.network
    clf = aspx.from_network(network, target="c", threshold=threshold, missing="unobserved")
    pending = case.observations[:2]
    x = {o: case.sigma[0][o] for o in case.observations[2:]}
    value = domains["c"][0]

    def share(findings):
        masses = oracle.masses(joint, domains["c"], "c", findings)
        return masses[value] / sum(masses.values())

    expected = set()
    for results in oracle.assignments({o: [*domains[o], "unobserved"] for o in pending}):
        findings = x | {o: result for o, result in results.items() if result != "unobserved"}
        masses = oracle.masses(joint, domains["c"], "c", findings)
        if any(masses.values()):
            atoms = {("result", o, result) for o, result in results.items()}
            atoms.add(("then", oracle.decision(masses, threshold)))
            expected.add(frozenset(atoms | ({("rises",)} if share(findings) > share(x) else set())))
    program = f"""
        point(now;later).
        :- observation(O), current(O,V), not value(now,O,V).
        alike(now,later,O) :- observation(O), not current(O,unobserved).
        result(O,V) :- current(O,unobserved), value(later,O,V).
        then(V) :- decides(later,"c",V).
        rises :- likelier(later,now,"c","{value}").
        #show result/2. #show then/1. #show rises/0.
    """
    assert atoms_in(aspx.Explainer(clf).query(program, x, pending=pending)) == expected


@pytest.mark.parametrize("seed", range(2))
def test_points_range_over_pending_results(seed):
    check_pending(seed)


def test_aspx_clingo_answers_about_points(process, tmp_path):
    world = worlds.world_of("network", 1)
    world.clf.save(tmp_path / "model.json")
    copy = shutil.copytree(aspx.encodings_path(), tmp_path / "lp")
    program, answers = point_checks.two_points(Scene(world, random.Random(0)))
    (tmp_path / "mine.lp").write_text(program)
    files = [tmp_path / "mine.lp", copy / "likelier.lp"]
    done = process("clingo", tmp_path / "model.json", "--", *files, 0, "--outf=2")
    found = [answer["Value"] for answer in json.loads(done.stdout)["Call"][-1]["Witnesses"]]
    atoms = [frozenset(point_checks.atom_of(clingo.parse_term(atom)) for atom in answer) for answer in found]
    assert (set(atoms), len(atoms), done.stderr) == (answers, len(answers), "")
