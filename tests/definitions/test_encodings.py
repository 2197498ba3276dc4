"""The files in encodings/, given `why.facts(x)`, run in stock clingo with no aspx code."""

import json
import subprocess
import sys
from pathlib import Path

import clingo
import oracle
import pytest
from checks import edges, name_sets, name_sets_of
from random_classifiers import random_table

import aspx

COUNTERFACTUAL = ["critical.lp", "potential.lp", "relevance.lp"]
MINIMAL = ["0", "--heuristic=Domain", "--enum-mode=domRec", "--project"]

excerpts = pytest.mark.filterwarnings("ignore:holds/3 is NOT the whole table")


def atoms(symbols, name):
    def plain(term):
        return term.number if term.type == clingo.SymbolType.Number else term.string

    return {tuple(map(plain, symbol.arguments)) for symbol in symbols if symbol.name == name}


def stock(facts, *arguments):
    """The answer sets that `python -m clingo` prints. It must have nothing to warn of."""
    words = [str(aspx.encodings_path() / word) if word.endswith(".lp") else word for word in arguments]
    command = [sys.executable, "-m", "clingo", "-", *words, "--outf=2"]
    done = subprocess.run(command, input=facts, capture_output=True, encoding="utf-8", check=True)
    assert done.stderr == ""
    found = json.loads(done.stdout)["Call"][-1]["Witnesses"]
    return [list(map(clingo.parse_term, answer["Value"])) for answer in found]


def ground(facts, *files, options=()):
    messages = []
    control = clingo.Control(options, logger=lambda code, message: messages.append(message))
    control.add(facts)
    for name in files:
        control.load(str(aspx.encodings_path() / name))
    control.ground([("base", [])])
    assert messages == []
    return control


def only_answer(control):
    with control.solve(yield_=True) as models:
        return next(iter(models)).symbols(atoms=True)


def check_counterfactual(why, x):
    (answer,) = stock(why.facts(x), "0", *COUNTERFACTUAL)
    found = why.counterfactual(x)
    assert (atoms(answer, "critical"), atoms(answer, "potential")) == (
        edges(found.critical),
        edges(found.potential),
    )
    assert atoms(answer, "relevant") == {(name,) for name in found.relevant}


def check_minimal_sets(why, x, method, predicate):
    answers = stock(why.facts(x), "forces.lp", f"{method}.lp", *MINIMAL)
    sets = [[o for o, *_ in atoms(answer, predicate)] for answer in answers]
    assert name_sets_of(sets) == name_sets(getattr(why, method)(x))
    assert len(sets) == len(name_sets_of(sets))


def check_plain_facts(why, case):
    for e in case.instances(1):
        answer = only_answer(ground(why.facts(e), *COUNTERFACTUAL))
        _, *expected = oracle.counterfactual(case.sigma, case.influences, e, case.target)
        assert [atoms(answer, "critical"), atoms(answer, "potential")] == expected


@pytest.mark.parametrize("row", [0, 1, 8, 13])
def test_every_kind_on_admissions(admissions, row):
    x = admissions.classifier.table().iloc[row]
    check_counterfactual(admissions, x)
    check_minimal_sets(admissions, x, "prime_implicants", "keep")
    check_minimal_sets(admissions, x, "contrastive", "change")
    for scope in ("instance", "class"):
        options = ["0", "--opt-mode=optN", "--quiet=1", "-c", f"scope={scope}"]
        answers = stock(admissions.facts(x), "forces.lp", "minimum_cardinality.lp", *options)
        expected = {frozenset(answer.items()) for answer in admissions.minimum_cardinality(x, scope=scope)}
        assert {frozenset(atoms(answer, "setting")) for answer in answers} == expected


def test_recourse_costs_one_where_no_cost_is_stated():
    why = aspx.Explainer(aspx.examples.admissions())
    facts = (
        why.facts({"work": "+", "first_time": "-", "exam": "-", "gpa": "-"})
        + 'cost("gpa","+",2). cost("work","+",0).'
    )
    answers = stock(facts, "forces.lp", "recourse.lp", "0", "--opt-mode=optN", "--quiet=1")
    changes = sorted(sorted(atoms(answer, "change")) for answer in answers)
    assert changes == [[("exam", "+"), ("first_time", "+")], [("gpa", "+")]]


def test_the_counterfactual_and_prime_implicants_on_child(child, child_case):
    check_counterfactual(aspx.Explainer(child), child_case)
    check_minimal_sets(aspx.Explainer(child), child_case, "prime_implicants", "keep")


@pytest.mark.parametrize("structure", ["naive", "tan"])
@excerpts
def test_a_classifier_too_large_to_list_says_so_and_gives_the_same_answers(votes, structure):
    why = aspx.Explainer(aspx.fit(votes, "party", structure=structure))
    assert "NOT the whole table" in why.facts() and "holds(" not in why.facts()
    check_counterfactual(why, votes.iloc[5])
    check_minimal_sets(why, votes.iloc[5], "prime_implicants", "keep")


@excerpts
@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize("seed", range(30))
def test_the_whole_table_and_an_excerpt_both_agree_with_the_oracle(seed, whole, tune):
    tune(most_table_facts=10_000 * whole)
    case = random_table(seed)
    check_plain_facts(aspx.Explainer(case.clf, case.target), case)


THREE_CLASSES = """
observation(o). domain(o,(0;1)). classification(c). domain(c,(x;y;z)).
_prior((x;y;z),0). _earlier(x,y). _earlier(x,z). _earlier(y,z).
_weight((x;y;z),o,0,0). _weight(x,o,1,-5). _weight((y;z),o,1,0).
box(0;1). allowed(B,o,B) :- box(B).
"""


def test_an_exact_tie_of_integer_weights_goes_to_the_earlier_class():
    forced = {str(atom) for atom in only_answer(ground(THREE_CLASSES, "forces.lp")) if atom.name == "forces"}
    assert forced == {"forces(0,c,x)", "forces(1,c,y)"}


def test_helper_predicates_ground_no_more_than_they_must():
    """Some conditions change no answer, and are there to keep grounding small."""

    def count(control, name, arity):
        return len(list(control.symbolic_atoms.by_signature(name, arity)))

    weights = ground(THREE_CLASSES + "_unasked(y;z).", "forces.lp")
    assert [count(weights, "_rival", 2), count(weights, "_lead", 3), count(weights, "_margin", 5)] == [
        2,
        2,
        4,
    ]
    facts = aspx.Explainer(aspx.examples.admissions()).facts(
        dict.fromkeys(["work", "first_time", "exam", "gpa"], "-")
    )
    table = ground(facts, "critical.lp", "forces.lp", "prime_implicants.lp")
    assert [count(table, "_about", 2), count(table, "allowed", 3), count(table, "_gives", 3)] == [16, 8, 2]


def test_the_fairness_example_runs_the_audits_encoding(admissions):
    file = str(Path(__file__).parents[2] / "examples/definitions/fairness.lp")
    answers = stock(admissions.facts() + 'protected("exam").', "0", file)
    assert len(answers) == 4 and all(len(atoms(x, "first") - atoms(x, "second")) == 1 for x in answers)
    (answer,) = stock(admissions.facts() + 'protected("exma").', "0", file)
    assert list(map(str, answer)) == ['misnamed("exma")']
