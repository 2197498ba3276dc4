"""One grounding serves every instance, and gives what a grounding for each would."""

import warnings

import pytest

import aspx
from aspx import AspxError
from aspx._asp import grounding
from aspx._asp.accelerators import Accelerator

KEEPING = """
{ mine(O) } :- observation(O).
box(b).
allowed(b,O,V) :- current(O,V), observation(O).
allowed(b,O,V) :- observation(O), domain(O,V), not mine(O).
:- explanandum(E), current(E,V), not forces(b,E,V).
#show mine/1.
#show own(O,V) : mine(O), current(O,V).
"""
DEFINITIONS = {
    "all": aspx.Definition(KEEPING),
    "minimal": aspx.Definition(KEEPING, minimal="mine"),
    "maximal": aspx.Definition(KEEPING + ':- mine(O), current(O,"-"), mine("work").', maximal="mine"),
    "optimal": aspx.Definition(KEEPING + '#minimize{ 2,O : mine(O), current(O,"+"); 1@1,O : mine(O) }.'),
    "cautious": aspx.Definition(KEEPING, minimal="mine", consequences="cautious"),
    "brave": aspx.Definition(KEEPING + "#minimize{ 1,O : mine(O) }.", consequences="brave"),
    "no answer": aspx.Definition(KEEPING + ':- current("gpa","-").'),
    "a count": aspx.Definition('pluses(N) :- N = #count{ O : current(O,"+") }.'),
    "a sum": aspx.Definition("total(N) :- N = #sum{ 2**P,O : current(O,V), position(O,V,P) }."),
    "levels by instance": aspx.Definition("{ a }. #minimize{ 1@P,O : a, current(O,V), position(O,V,P) }."),
    "ended by the instance": aspx.Definition('n(0). n(N+1) :- n(N), not end(N). end(2) :- current("gpa",_).'),
}


@pytest.fixture
def groundings(monkeypatch):
    """Counts the programs that are ground, from a start with none kept."""
    texts, ground = [], grounding.Ground.__init__

    def counted(self, control, text, *others):
        texts.append(text)
        ground(self, control, text, *others)

    monkeypatch.setattr(grounding, "_SHARED", type(grounding._SHARED)())
    monkeypatch.setattr(grounding.Ground, "__init__", counted)
    return texts


def applicants():
    clf = aspx.examples.admissions()
    return clf.table()[list(clf.observations)].to_dict("records")


def each_alone(tune):
    tune(switched_off={Accelerator.GROUNDING_ONCE})


@pytest.mark.parametrize("name", DEFINITIONS)
def test_a_definition_has_the_same_answers_as_when_each_instance_is_ground(name, representation, tune):
    why = aspx.Explainer(aspx.examples.admissions())
    shared = [why.query(DEFINITIONS[name], x) for x in applicants()[::3]]
    each_alone(tune)
    assert shared == [why.query(DEFINITIONS[name], x) for x in applicants()[::3]]
    assert any(shared)


@pytest.mark.parametrize("options", [{}, {"frozen": ["gpa"]}, {"where": ':- change(O,_), current(O,"+").'}])
def test_shipped_kinds_have_the_same_answers_too(options, representation, tune):
    def answers():
        why = aspx.Explainer(aspx.examples.admissions())
        return [
            (why.prime_implicants(x), list(map(set, why.contrastive(x, **options)))) for x in applicants()
        ]

    shared = answers()
    each_alone(tune)
    assert shared == answers()


@pytest.mark.parametrize("kind", ["prime_implicants", "contrastive", "definition"])
def test_a_program_is_ground_once_for_each_decision(kind, representation, groundings):
    for x in applicants():
        why = aspx.Explainer(aspx.examples.admissions())
        assert why.query(DEFINITIONS["minimal"], x) if kind == "definition" else getattr(why, kind)(x)
    assert len(groundings) == 2


def test_a_sum_over_many_values_is_not_ground_for_every_subset_of_them(groundings):
    clf = aspx.from_function(lambda rows: rows["n"] > 3, {"n": list(range(29))}, "big")
    found = aspx.Explainer(clf).query('total(S) :- S = #sum{ 2**V : current("n",V) }.', {"n": 4})
    assert list(found) == [{"total": [(16,)]}]
    assert len(groundings) == 1


def test_arithmetic_that_only_another_instance_leaves_undefined_is_no_slip():
    why = aspx.Explainer(aspx.from_function(lambda rows: rows["n"] > 1, {"n": [0, 1, 2]}, "big"))
    definition = 'share(6/V) :- current("n",V). :- not share(_).'
    with warnings.catch_warnings(action="error"):
        assert list(why.query(definition, {"n": 2})) == [{"share": [(3,)]}]
    with pytest.raises(AspxError, match="undefined"):
        why.query(definition, {"n": 0})


@pytest.mark.parametrize("test", ["not forces(b,E,V)", "forces(b,E,V)"])
def test_a_box_that_is_empty_for_one_instance_is_still_a_slip(test, admissions, applicant):
    definition = f"""
    box(b). allowed(b,O,V) :- observation(O), current(O,V), (O,V) != ("gpa","-").
    :- explanandum(E), current(E,V), {test}.
    """
    assert admissions.query(definition, applicant | {"gpa": "+"}).complete
    with pytest.raises(AspxError, match="gpa"):
        admissions.query(definition, applicant)


def test_the_layers_of_a_network_need_no_grounding_of_their_own(child, groundings, tune):
    why, rows = aspx.Explainer(child), child.table().iloc[::40]
    definition = aspx.Definition(
        KEEPING + "#show layer(C,V) : classification(C), current(C,V).", minimal="mine"
    )
    shared = why.explain_all(rows, [definition])
    assert len(groundings) == rows[why.target].nunique()
    each_alone(tune)
    assert shared.equals(why.explain_all(rows, [definition]))
