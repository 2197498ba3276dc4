"""A program keeps any name that it took before points had it, and a slip about points is never a proof."""

import shutil

import pytest

import aspx
from aspx import AspxError
from aspx.claims import Never

# Each is a program's own use of a name that aspx has for points.
OWN = {
    "value": "value(a,b,c)",
    "decides": "decides(a,b,c)",
    "likelier": "likelier(a,b,c,d)",
    "avoids": "avoids(a,b,c)",
    "point": "point(a)",
    "alike": "alike(a,b,c)",
}
REFUSED = 'box(b). allowed(b,O,V) :- observation(O), current(O,V). :- not forces(b,"admit","-").'


@pytest.mark.parametrize("name", OWN)
def test_a_program_keeps_a_name_that_it_defines(admissions, applicant, name):
    atom = OWN[name]
    arguments = tuple(atom[len(name) + 1 : -1].split(","))
    (answer,) = admissions.query(f"{atom}. :- not {atom}. {REFUSED}", applicant)
    assert answer[name] == [arguments]
    constrained = admissions.contrastive(applicant, where=f'{atom}. :- {atom}, change("gpa",_).')
    assert list(constrained) == [{"first_time": "+", "exam": "+"}]


def test_so_does_one_that_includes_an_encoding_about_points(admissions):
    twins = '#include "encodings/protected_flip.lp".\nprotected("exam"). #show twin/3.'
    own = "".join(f"{atom}." for atom in OWN.values())
    assert list(admissions.query([twins, own])) == list(admissions.query(twins)) != []


def test_a_claim_reads_its_points_beside_a_value_of_the_programs_own():
    clf = aspx.examples.admissions()
    program = 'value(a,b,c). point(p). :- not decides(p,"admit","+"). #show value/3.'
    (verdict,) = aspx.verify(clf, [Never(program)])
    assert [clf.evaluate(x)["admit"] for x in verdict.counterexample] == ["+"]
    assert verdict.notes == ("The answer shows value(a, b, c)",)


def test_a_claim_may_be_a_definition_with_included_points_or_with_none():
    clf = aspx.examples.admissions()
    twins = Never('#include "encodings/protected_flip.lp".\nprotected("exam").')
    table = Never(':- not holds(_,"admit","+").')
    with_points, with_none = aspx.verify(clf, [twins, table], data=clf.table())
    assert {clf.evaluate(x)["admit"] for x in with_points.counterexample} == {"+", "-"}
    assert (with_none.status, with_none.counterexample, with_none.rows) == ("violated", (), ())


def test_where_refuses_points(admissions, applicant):
    with pytest.raises(AspxError, match="is not available in where="):
        admissions.contrastive(applicant, where='point(p). :- not decides(p,"admit","+").')


@pytest.fixture
def clingo_with(process, tmp_path):
    """Runs `aspx clingo` on a program and on copies of some encodings."""
    copy = shutil.copytree(aspx.encodings_path(), tmp_path / "lp")

    def run(program, *encodings):
        (tmp_path / "mine.lp").write_text(program)
        files = [tmp_path / "mine.lp", *(copy / name for name in encodings)]
        return process("clingo", "example:admissions", "--row", 0, "--", *files, 0, "-V0")

    return run


def test_aspx_clingo_leaves_a_program_its_names(clingo_with):
    own = "".join(f"{atom}. #show {name}/{atom.count(',') + 1}." for name, atom in OWN.items())
    done = clingo_with(own + REFUSED, "forces.lp")
    assert (sorted(done.stdout.split()), done.stderr) == (sorted([*OWN.values(), "SATISFIABLE"]), "")


def test_aspx_clingo_refuses_a_name_in_both_senses(clingo_with):
    done = clingo_with('value(a,b,c). protected("exam").', "protected_flip.lp")
    assert done.returncode and "defines value/3, and so does points.lp" in done.stderr


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (':- not decides(qq,"admit","+").', "point qq is never declared .did you mean q"),
        (':- not value(r,"gpa","+").', "point r is never declared"),
        ('box(b). yes :- decides(b,"admit","+"). :- not yes.', "point b is never declared"),
        ('yes :- likelier(p,r,"admit","+"). :- not yes.', "point r is never declared"),
        ('alike(p,r,"gpa"). #show value/3.', "point r is never declared"),
        (':- not decides(p,"admit","yes").', '"yes" is no variable or value|"yes" is no value of "admit"'),
        ('want(1). :- want(V), not likelier(p,q,"admit",V).', '1 is no value of "admit"'),
        (':- not decides(p,"gpa","+").', '"gpa" is an observation'),
        (':- not likelier(p,q,"gpa","+").', '"gpa" is an observation'),
        (':- not value(p,"admit","+").', '"admit" is a classification'),
        (':- explanandum(E), not value(p,E,"+").', '"admit" is a classification, so value never holds'),
        (":- current(X,V), not value(p,X,V).", '"admit" is a classification'),
        ('want(35). :- want(V), not value(p,"gpa",V).', '35 is no value of "gpa"'),
        ('want(35). yes :- want(V), value(p,"gpa",V). :- not yes.', '35 is no value of "gpa"'),
        ('yes :- value(p,"gpa",3..4). :- not yes.', '3 is no value of "gpa"'),
        ("alike(p,q,E) :- explanandum(E). #show value/3.", "so alike has no effect on it"),
        ("want(7). alike(p,q,O) :- want(O). #show value/3.", "7 is no observation"),
        (':- not avoids(b,"admit","+"). box(c). allowed(c,O,V) :- current(O,V).', "box b is never declared"),
    ],
)
def test_a_slip_about_points_is_an_error_with_its_place(admissions, applicant, rules, message):
    with pytest.raises(AspxError, match=rf"^<program>:2:\d+: .*({message})"):
        admissions.query(f"point(p;q).\n{rules}", applicant)


@pytest.mark.parametrize(
    "rules",
    [
        "same(X) :- current(X,V), value(p,X,V).",
        ":- value(_,_,missing). :- observation(O), value(p,O,missing).",
        'good(O) :- observation(O), value(p,O,"+").',
        ":- value(p,O,V), not value(q,O,V).",
        ":- current(O,V), not classification(O), not value(p,O,V).",
        '{ point(r) }. alike(p,r,O) :- observation(O). :- decides(r,"admit","+").',
    ],
)
def test_a_correct_program_about_points_draws_no_complaint(admissions, applicant, rules):
    assert admissions.query(f"point(p;q). {rules}", applicant, limit=1)


def test_a_point_has_no_value_for_what_the_instance_leaves_out():
    clf = aspx.fit(aspx.examples.admissions().table(), "admit", missing="unobserved")
    program = 'point(p). :- not value(p,"gpa","+").'
    with pytest.raises(AspxError, match=r'"gpa" is unobserved in this instance.*pending='):
        aspx.Explainer(clf).query(program, {"work": "+"})
