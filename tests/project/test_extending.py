"""A kind can be added in one place, and an edited encoding is what runs."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import checks
import pandas as pd
import partial_checks
import pytest
from random_classifiers import cases_for, random_naive_bayes

import aspx
from aspx import AspxError
from aspx._cli.main import main
from aspx._explainer.kinds import KINDS, OPTIONS, question_of

WITH_A_TOY_KIND = """
import aspx, spare
aspx.Explainer.spare = spare.spare  # the one line of registration

why = aspx.Explainer(aspx.examples.admissions())
row = why.classifier.table().iloc[[8]]
(found,) = why.explain_all(row, {"spare": {"exclude": ["work"]}})["spare"]
assert why.spare(row.iloc[0], exclude=["work"]) == found
print(found)

from aspx._cli.main import main
for flags in ("--exclude exam", "--at-most 2 --backwards", "--skip work,exam"):
    main(f"explain example:admissions --row 8 --kind spare {flags}".split(), standalone_mode=False)
main("explain example:admissions --row 8 --kind spare --exclude exam --json".split())
"""


def test_a_kind_of_one_module_and_one_line_reaches_python_batches_and_the_command_line():
    # It has a process of its own, since the command's flags are made when it is imported.
    script = f"import sys; sys.path.append({str(Path(__file__).parent)!r})\n{WITH_A_TOY_KIND}"
    lines = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    assert lines[:8:2] == [
        "Spare: first_time, exam",
        "Spare: work, first_time",
        "Spare: exam, first_time",
        "Spare: first_time",
    ]
    assert lines[1:8:2] == ["The probability of admit = - is 96.5%."] * 4
    assert json.loads("".join(lines[8:]))["names"] == ["work", "first_time"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_question_has_the_options_and_defaults_of_its_method(kind, admissions):
    question = question_of(kind)(checks.explanandum_of(admissions))
    assert (question.kind, vars(question.options)) == (kind, getattr(aspx.Explainer, kind).__kwdefaults__)


@pytest.mark.parametrize("kind", KINDS)
def test_a_method_passes_each_option_to_its_own_question(kind, admissions, applicant, monkeypatch):
    requests = []
    monkeypatch.setattr("aspx._explainer.asking.ask", lambda why, request, x: requests.append(request))
    monkeypatch.setattr(question_of(kind), "public", lambda result: result)
    options = {option: object() for option in OPTIONS[kind]}
    getattr(admissions, kind)(applicant, **options)
    assert requests == [(question_of(kind), options)]


def test_the_command_line_has_every_kind_and_its_options():
    assert list(KINDS) == list(main.commands["explain"].params[0].type.choices)
    assert [flag.name for flag in main.commands["explain"].params if not getattr(flag, "help", None)] == [
        "model"
    ]
    options = {option for kind in KINDS for option in OPTIONS[kind]}
    assert options - {flag.name for flag in main.commands["explain"].params} == {"guided", "max_steps"}


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(aspx.encodings_path(), tmp_path / "encodings")


@pytest.fixture
def unaccelerated(copy):
    """Every encoding has one more fact, which changes nothing."""
    for path in copy.rglob("*.lp"):
        path.write_text(path.read_text() + "_edited.\n")
    return copy


def edit(path, old, new=""):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.slow
def test_the_answers_are_the_same_with_the_accelerators_off(seed, representation, unaccelerated):
    for case in cases_for(representation, seed):
        why = aspx.Explainer(case.clf, case.target, encodings=unaccelerated)
        assert len(checks.explanandum_of(why).library.edited) == len(list(unaccelerated.rglob("*.lp")))
        checks.check_all(why, case)
        partial_checks.check_recourse(why, case, case.sigma[0], seed)
        partial_checks.check_attribution(why, case, case.sigma[-1])


@pytest.mark.parametrize("seed", range(5))
def test_so_are_those_about_pending_results(seed, unaccelerated):
    world = partial_checks.World(random_naive_bayes(seed), encodings=unaccelerated)
    for x in world.patients(2):
        partial_checks.check_defeaters(world, x)
        partial_checks.check_pros_and_cons(world, x)


@pytest.mark.parametrize("width", [8, 9])
def test_without_its_last_condition_every_influence_that_is_not_critical_is_potential(
    wide, width, representation, copy
):
    edit(copy / "potential.lp", ", W2 != W")
    frame = wide.iloc[:, [*range(width - 1), -1]]
    frame = pd.concat([frame.assign(idle=0), frame.assign(idle=1)])
    clf, x = aspx.fit(frame, "class"), frame.iloc[0]
    shipped, edited = (aspx.Explainer(clf, encodings=own).counterfactual(x) for own in (None, copy))
    assert "idle" in set(edited.relevant) - set(shipped.relevant)
    assert checks.edges(edited.critical) == checks.edges(shipped.critical)
    assert checks.edges(edited.potential) == set(clf.influences) - checks.edges(shipped.critical)


@checks.on("weights", "diagram", "network", "scan")  # holds/3 cannot list Voting
def test_without_its_scope_minimum_cardinality_is_that_of_the_class(votes, representation, copy):
    edit(copy / "minimum_cardinality.lp", ":- scope = instance, setting(O,V), _sides(O,V), not current(O,V).")
    clf = aspx.fit(votes, "party")
    shipped, edited, changed = aspx.Explainer(clf), aspx.Explainer(clf, encodings=copy), 0
    for x in votes.iloc[2:7].to_dict("records"):
        found = edited.minimum_cardinality(x).answers
        assert found == shipped.minimum_cardinality(x, scope="class").answers
        changed += found != shipped.minimum_cardinality(x).answers
    assert changed


def test_the_command_line_runs_a_copy_and_names_a_fault_in_it(cli, copy):
    words = ["explain", "example:admissions", "--row", 8, "--encodings", copy]
    edit(copy / "potential.lp", ", W2 != W")
    assert "work = + (potential)" in cli(*words).stdout
    edit(copy / "critical.lp", "_changes(R,X) :-", "_changes(R,Y) :-")
    assert "critical.lp:" in cli(*words).stderr and "unsafe variable Y" in cli(*words).stderr
    with pytest.raises(AspxError, match="holds no encoding"):
        aspx.Explainer(aspx.examples.admissions(), encodings=copy / "forces")
