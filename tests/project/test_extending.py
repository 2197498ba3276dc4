"""A kind can be added in one place, and an edited encoding is what runs."""

import dataclasses
import inspect
import json
import shutil
from collections.abc import Iterable

import checks
import click
import pandas as pd
import partial_checks
import pytest
from random_classifiers import cases_for, random_naive_bayes

import aspx
from aspx import AspxError
from aspx._asp.solver import all_answers
from aspx._cli import kind_flags
from aspx._cli.main import main
from aspx._explainer.asking import KINDS
from aspx._explainer.explainer import KIND_METHODS
from aspx._explanations.question import Question
from aspx._explanations.results import Explanation
from aspx._variables.labels import Label


@dataclasses.dataclass(frozen=True, repr=False)
class Spare(Explanation):
    target: str
    value: str
    names: tuple

    def _lines(self, style):
        yield f"Spare: {', '.join(self.names)}"


@dataclasses.dataclass(kw_only=True)
class SpareQuestion(Question[Spare]):
    """The observations that can be set free without risk."""

    exclude: tuple = ()

    def answer(self, case):
        explanandum, facts = self.explanandum, self.explanandum.facts
        rules = """box(O) :- observation(O). allowed(B,O,V) :- box(B), current(O,V).
            allowed(O,O,V) :- box(O), domain(O,V).
            #show. #show (O,) : explanandum(E), current(E,V), forces(O,E,V)."""
        source = explanandum.backend.forces().plus(
            facts.variables + facts.current(explanandum.evaluation(case))
        )
        (found,) = all_answers(
            source.plus(rules), lambda atom: facts.terms.variable(*atom.arguments), 1
        ).answers
        spare = sorted(set(found).difference(explanandum.observations(self.exclude)))
        return Spare(*explanandum.decision(case), tuple(explanandum.schema.names[o] for o in spare))


def spare(self, x, *, exclude: "Iterable[Label]" = (), timeout: "float | None" = None):
    """The Explainer's method for that kind."""
    return self._ask("spare", x, exclude=exclude, timeout=timeout)


def test_a_kind_that_is_listed_reaches_batches_printers_and_the_command_line(admissions, cli, monkeypatch):
    monkeypatch.setitem(KINDS, "spare", SpareQuestion)
    monkeypatch.setitem(KIND_METHODS, "spare", spare)
    # The command was built on import, before this kind was listed.
    monkeypatch.setattr(main.commands["explain"].params[0].type, "choices", tuple(KIND_METHODS))
    row = admissions.classifier.table().iloc[[8]]
    (found,) = admissions.explain_all(row, {"spare": {"exclude": ["work"]}})["spare"]
    assert str(found) == "Spare: first_time, exam\nThe probability of admit = - is 0.965."
    assert spare(admissions, row.iloc[0], exclude=["work"]) == found
    done = cli("explain", "example:admissions", "--row", 8, "--kind", "spare", "--exclude", "exam", "--json")
    assert json.loads(done.stdout)["names"] == ["work", "first_time"]


def test_a_new_method_brings_its_kind_and_its_flags_to_the_command_line(monkeypatch):
    def deep(
        self, x, *, max_depth: "int | None" = None, strict: "bool" = False, skip: "Iterable[Label]" = ()
    ): ...

    monkeypatch.setitem(KIND_METHODS, "deep", deep)

    @click.command()
    @kind_flags.kind_option()
    @kind_flags.option_flags()
    def command(kinds, **flags):
        return kinds, kind_flags.split_off(flags)[0]

    words = ["--kind", "deep", "--max-depth", "3", "--strict", "--skip", "a,b"]
    expected = {"max_depth": 3, "strict": True, "skip": ["a", "b"]}
    assert command(words, standalone_mode=False) == (("deep",), expected)


@pytest.mark.parametrize("kind", KINDS)
def test_a_method_has_the_options_and_defaults_of_its_question(kind):
    parameters = inspect.signature(getattr(aspx.Explainer, kind)).parameters.values()
    keywords = {each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY}
    assert keywords == {
        field.name: field.default for field in dataclasses.fields(KINDS[kind]) if field.kw_only
    }


@pytest.mark.parametrize("kind", KINDS)
def test_a_method_passes_each_option_to_its_own_question(kind, admissions, applicant, monkeypatch):
    requests = []
    monkeypatch.setattr("aspx._explainer.asking.ask", lambda why, request, x: requests.append(request))
    monkeypatch.setattr(KINDS[kind], "public", lambda result: result)
    options = {option: object() for option in KINDS[kind].options()}
    getattr(admissions, kind)(applicant, **options)
    assert requests == [(KINDS[kind], options)]


def test_the_command_line_has_every_kind_and_its_options():
    assert list(KINDS) == list(KIND_METHODS)
    assert [flag.name for flag in main.commands["explain"].params if not getattr(flag, "help", None)] == [
        "model"
    ]
    options = {option for kind in KINDS.values() for option in kind.options()}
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
