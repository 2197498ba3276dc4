"""`aspx clingo` is clingo's own application, with any classifier loaded."""

import json
import subprocess
import sys

import clingo
import pytest
from checks import name_sets, name_sets_of

import aspx
from benchmarks import datasets

MINIMAL = ["0", "--heuristic=Domain", "--enum-mode=domRec", "--project"]
pytestmark = pytest.mark.slow


def run(model, *words):
    words = [aspx.encodings_path() / w if str(w).endswith(".lp") else w for w in words]
    command = [sys.executable, "-m", "aspx", "clingo", *map(str, model), "--", *words]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=100)


def answers(model, *words):
    done = run(model, *words, "--outf=2")
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)["Call"][-1]["Witnesses"]
    return [list(map(clingo.parse_term, answer["Value"])) for answer in found]


def firsts(found, name):
    return name_sets_of(
        [atom.arguments[0].string for atom in answer if atom.name == name] for answer in found
    )


@pytest.mark.parametrize("structure", ["naive", "tan"])
def test_the_encodings_give_what_the_explainer_gives(votes, tmp_path, structure):
    clf = aspx.fit(votes, "party", structure=structure)
    clf.save(tmp_path / "model.json")
    why, x = aspx.Explainer(clf), votes.iloc[5]
    model = [tmp_path / "model.json", *(f"--set={o}={x[o]}" for o in clf.observations)]
    assert firsts(answers(model, "forces.lp", "contrastive.lp", *MINIMAL), "change") == name_sets(
        why.contrastive(x)
    )
    found = answers(model, "critical.lp", "potential.lp", "relevance.lp")
    assert firsts(found, "relevant") == {frozenset(why.counterfactual(x).relevant)}


def test_a_network_that_plain_facts_cannot_hold_gives_a_prime_implicant(data):
    clf = aspx.from_network(data / "hepar2.bif", target="Cirrhosis")
    x = datasets.patients(clf.network, 1, 0).iloc[0][list(clf.observations)]
    model = [data / "hepar2.bif", "--target", "Cirrhosis", *(f"--set={o}={v}" for o, v in x.items())]
    (kept,) = firsts(answers(model, "forces.lp", "prime_implicants.lp", "1", *MINIMAL[1:]), "keep")
    spare = set(clf.observations) - kept
    assert name_sets(aspx.Explainer(clf).prime_implicants(x, exclude=spare)) == {kept}


def test_probabilities_are_there_and_a_fault_fails_without_a_traceback(tmp_path):
    (good := tmp_path / "good.asp").write_text('p(P) :- posterior("admit","-",P). #show p/1.')
    (bad := tmp_path / "bad.asp").write_text("p(X).")
    model = ["example:admissions", "--missing", "unobserved", "--set", "work=+"]
    assert list(map(str, *answers(model, good))) == ["p(195531)"]
    done = run(model, bad)
    assert done.returncode == 1 and "unsafe" in done.stderr and "Traceback" not in done.stderr


def test_the_encodings_about_probabilities_get_the_facts_that_they_need():
    x = {"spleen": "present", "spiders": "present", "jaundice": "absent", "edema": "present"}
    why, model = (
        aspx.Explainer(aspx.examples.hepar()),
        ["example:hepar", *(f"--set={o}={v}" for o, v in x.items())],
    )
    assert firsts(answers(model, "pros_and_cons.lp"), "supports") == {
        frozenset(why.pros_and_cons(x).supports)
    }
    model = ["example:admissions", "--missing", "unobserved", "--set", "work=+"]
    assert [list(map(str, own)) for own in answers(model, "forces.lp", "defeaters.lp", *MINIMAL)] == [
        ['result("gpa","-")']
    ]
