"""Users' own programs."""

import itertools
import random
import re

import checks
import oracle
import pytest

import aspx
from aspx import AspxError, AspxWarning

SUFFICIENT = """
{ fixed(O) } :- observation(O).
box(b).
allowed(b,O,V) :- fixed(O), current(O,V).
allowed(b,O,V) :- observation(O), domain(O,V), not fixed(O).
:- explanandum(E), current(E,V), not forces(b,E,V).
#show fixed/1.
"""


def firsts(answers, name):
    return {frozenset(arguments[0] for arguments in answer[name]) for answer in answers}


def test_a_program_over_forces_is_the_same_on_every_representation(representation, applicant):
    why = aspx.Explainer(aspx.examples.admissions())
    answers = why.query(SUFFICIENT, applicant, minimal="fixed")
    assert answers.complete
    assert firsts(answers, "fixed") == {frozenset({"first_time", "gpa"}), frozenset({"exam", "gpa"})}


def test_the_same_program_runs_on_splice(splice):
    why, x = aspx.Explainer(aspx.fit(splice, "class")), splice.iloc[0]
    answers = why.query(SUFFICIENT, x, minimal="fixed", limit=3)
    assert (len(answers), answers.complete) == (3, False)
    for fixed in firsts(answers, "fixed"):
        assert checks.name_sets(
            why.prime_implicants(x, exclude=set(why.classifier.observations) - fixed)
        ) == {fixed}
    with pytest.raises(AspxError, match=r"holds/3 would list .*forces/3"):
        why.query("row(R) :- holds(R,_,_).")


def test_without_an_instance_a_program_asks_about_the_whole_classifier(admissions):
    (answer,) = admissions.query('admitted(N) :- N = #count{ R : holds(R,"admit","+") }.')
    assert answer == {"admitted": [((admissions.classifier.table()["admit"] == "+").sum(),)]}
    with pytest.raises(AspxError, match="<program>:1:9: critical/2 is about an instance"):
        admissions.query("p(A) :- critical(A,_).")


def test_constraints_filter_answers_and_change_no_definition(admissions, applicant):
    assert list(admissions.query(':- not critical("gpa",_). #show potential/2.', applicant)) == [
        {"potential": [("exam", "admit"), ("first_time", "admit")]}
    ]
    refuted = admissions.query(':- critical("gpa",_).', applicant)
    assert (len(refuted), refuted.complete) == (0, True)
    assert list(admissions.query(':- keep("exam"). #show keep/1.', applicant)) == [
        {"keep": [("first_time",), ("gpa",)]}
    ]
    assert list(admissions.query(':- not change("gpa",_). #show change/2.', applicant)) == [
        {"change": [("gpa", "+")]}
    ]


@pytest.mark.slow
def test_a_users_predicates_cannot_collide_with_the_encodings(representation, applicant):
    text = "".join(path.read_text() for path in aspx.encodings_path().rglob("*.lp"))
    names = sorted(set(re.findall(r"\b_[a-z_]+", text)))
    clutter = "".join(
        f"{name}({','.join(['b'] * arity)})." if arity else f"{name}." for name in names for arity in range(7)
    )
    clutter += '_escapes(b,"admit","-"). _changed("gpa").'
    why = aspx.Explainer(aspx.examples.admissions())
    assert why.query(SUFFICIENT + clutter, applicant) == why.query(SUFFICIENT, applicant)
    assert why.contrastive(applicant, where=clutter).answers == why.contrastive(applicant).answers
    assert list(why.query("_row(1). -_row(2). keep(3).")) == [
        {"_row": [(1,)], "-_row": [(2,)], "keep": [(3,)]}
    ]


def test_shown_terms_and_empty_predicates_come_back(admissions):
    (answer,) = admissions.query(
        'none :- 1 = 2. #show none/0. #show pair(O,(c,f(1))) : observation(O), O < "f". #show 7.'
    )
    assert answer == {"none": [], "pair": [("exam", ("c", ("f", 1)))], "": [(7,)]}
    assert [a["n"] for a in admissions.query("{ p(1..3) }. #show. #show n(N) : N = #count{ X : p(X) }.")] == [
        [(n,)] for n in range(4)
    ]


def test_minimize_gives_only_the_optimal_answers(admissions):
    program = (
        "{ p(1..4) } = 2. { hidden }. #minimize{ 1@2 : p(1); X@1,X : p(X), X > 3; 1,h : hidden }. #show p/1."
    )
    assert list(admissions.query(program)) == [{"p": [(2,), (3,)]}]
    nothing_to_minimise = admissions.query("{ p }. #minimize{ 1 : p, 1 = 2 }.")
    assert (len(nothing_to_minimise), nothing_to_minimise.complete) == (2, True)


@pytest.mark.parametrize("seed", range(60))
def test_minimize_gives_every_optimal_answer_of_any_program(admissions, seed):
    """Costs of either sign, at three priorities, on atoms that may be hidden."""
    rng, atoms = random.Random(seed), range(6)
    costs = [(rng.randint(-4, 6), rng.randrange(3), rng.choice(atoms)) for _ in range(seed % 9)]
    clashes, shown = [rng.sample(atoms, 2) for _ in range(3)], set(rng.sample(atoms, 4))
    program = "{ p(0..5) }. #show s/1." + "".join(f"s({a}) :- p({a})." for a in shown)
    program += "".join(f":- p({a}), not p({b})." for a, b in clashes) + "#minimize{ 3@1,always }."
    program += "".join(f"#minimize{{ {w}@{level},{at} : p({a}) }}." for at, (w, level, a) in enumerate(costs))

    def cost(true):
        return [sum(w for w, own, a in costs if own == level and a in true) for level in (2, 1, 0)]

    subsets = (set(true) for size in range(7) for true in itertools.combinations(atoms, size))
    models = [true for true in subsets if all(b in true for a, b in clashes if a in true)]
    optimal = {frozenset(true & shown) for true in models if cost(true) == min(map(cost, models))}
    found = admissions.query(program, limit=len(optimal))
    assert found.complete and {frozenset(a for (a,) in answer["s"]) for answer in found} == optimal


def random_body(rng):
    return ", ".join(f"{rng.choice(['', 'not '])}c({rng.randrange(4)})" for _ in range(rng.randint(1, 2)))


@pytest.mark.parametrize("seed", range(40))
def test_minimal_gives_the_subset_minimal_sets_of_any_program(admissions, seed):
    """Derived, opposed, equivalent and certain atoms are where domRec is apt to go wrong."""
    rng = random.Random(seed)
    program = "{ c(0..3) }." + "".join(
        f" p({rng.randrange(5)}) :- {random_body(rng)}." for _ in range(rng.randint(1, 7))
    )
    program += f" :- {random_body(rng)}." * (seed % 2) + " p(9)." * (seed % 3 == 0)
    answers = admissions.query(program, minimal="p")
    expected = oracle.minimal(firsts(admissions.query(program), "p"))
    assert (firsts(answers, "p"), len(answers), answers.complete) == (expected, len(expected), True)


@pytest.mark.parametrize("seed", range(40))
def test_maximal_sets_and_consequences_follow_from_all_the_answers(admissions, seed):
    rng = random.Random(seed)
    program = "{ c(0..3) }." + "".join(f" p({rng.randrange(4)}) :- {random_body(rng)}." for _ in range(5))
    program += f" :- {random_body(rng)}." * (seed % 3) + " p(9)." * (seed % 2)
    answers = [{(name, x) for name in "cp" for (x,) in answer[name]} for answer in admissions.query(program)]
    sets = [{atom for atom in answer if atom[0] == "p"} for answer in answers]
    pairs = list(zip(answers, sets, strict=True))
    maximal = [answer for answer, own in pairs if not any(own < other for other in sets)]
    minimal = [answer for answer, own in pairs if not any(own > other for other in sets)]
    cheapest = [answer for answer, own in pairs if len(own) == min(map(len, sets))]
    found = admissions.query(program, maximal="p")
    expected = {frozenset(x for name, x in answer if name == "p") for answer in maximal}
    assert (firsts(found, "p"), len(found), found.complete) == (expected, len(expected), True)
    for extra, options, kept in [
        ("", {}, answers),
        ("", {"minimal": "p"}, minimal),
        ("", {"maximal": "p"}, maximal),
        ("#minimize{ 1,X : p(X) }.", {}, cheapest),
    ]:
        for mode, join in (("brave", set.union), ("cautious", set.intersection)):
            found = admissions.query(program + extra, consequences=mode, **options)
            atoms = [{(name, x) for name in "cp" for (x,) in answer[name]} for answer in found]
            assert (atoms, found.complete) == ([join(*kept)] if kept else [], True)


def test_consequences_of_some_of_the_minimal_answers_are_incomplete(admissions):
    assert not admissions.query("1 { p(1..3) }.", minimal="p", consequences="brave", limit=2).complete


def test_programs_see_arcs_and_probabilities_in_millionths(admissions):
    why = aspx.Explainer(
        aspx.from_network(admissions.classifier.network, target="admit", missing="unobserved")
    )
    shows = "#show arc/2. #show marginal/3. #show posterior/3. #show posterior_if/4. #show unobserved/1."
    (answer,) = why.query(shows, {"work": "+"})
    assert ("admit", "gpa") in answer["arc"] and len(answer["arc"]) == 4
    assert {("admit", "+", 300_000), ("work", "+", 358_000)} <= set(answer["marginal"])
    assert answer["posterior"] == [("admit", "+", 804_469), ("admit", "-", 195_531)]
    assert ("work", "-", "+", round(1e6 * 0.012 / 0.642)) in answer["posterior_if"]
    assert ("gpa", "-", "+", round(1e6 * 0.00864 / (0.00864 + 0.0623))) in answer["posterior_if"]
    assert answer["unobserved"] == [("exam",), ("first_time",), ("gpa",)]


def test_probabilities_are_worked_out_only_if_mentioned_and_their_names_stay_free():
    why = aspx.Explainer(aspx.examples.play_outside())
    assert list(why.query("#defined posterior/3. arc(a,b). p :- posterior(_,_,_).")) == [
        {"arc": [("a", "b")], "p": []}
    ]
    with pytest.raises(AspxError, match="has no probabilities"):
        why.query("#show marginal/3.")


@pytest.mark.parametrize(
    ("program", "message"),
    [
        ("p.\nq :- p p.", ":2:8: syntax error"),
        ("p", "syntax error"),
        ("p.\n  q(X) :- not p.", ":2:3: unsafe variable X"),
        ("p :- current(“gpa”,_).", ":1:14: unexpected character '“'"),
        ('% größer\np("größer"). café.', ":2:17: unexpected character 'é'"),
        ("p(X) :- critcal(X,_).", ":1:9: critcal/2 is never defined .did you mean 'critical/2'"),
        ("p(X) :- critical(X).", "critical/1 is never defined"),
        ("p. #show q/1.", "q/1 is never defined"),
        ("#script (python)\nraise SystemExit\n#end.", ":1:1: #script is not allowed"),
        ('#include "other.lp".', "#include is not allowed"),
        ("#program later. p.", "only the base program"),
        ('critical("exam","admit").', "critical/2 is aspx's to define"),
        ('{ holds(1,"gpa","+") }.', "holds/3 is aspx's to define"),
        ("p :- forces(b,_,_).", "about boxes; define allowed/3"),
        ("#const a = 1. #const a = 2.", "redefinition"),
        ("&sum{ 1 }.", "theory"),
    ],
)
def test_a_bad_program_is_an_error_with_its_place(admissions, applicant, tmp_path, program, message):
    (tmp_path / "mine.lp").write_text(program, encoding="utf-8")
    with pytest.raises(AspxError, match=message) as error:
        admissions.query(tmp_path / "mine.lp", applicant)
    assert re.match(r".*mine\.lp:\d+:\d+: ", str(error.value))
    assert list(admissions.query("p.")) == [{"p": [()]}]


@pytest.mark.parametrize(
    "directive", ["#minimize{ 1 : p }.", ":~ p. [1]", "#heuristic p. [1,true]", "#project p/0."]
)
def test_directives_that_would_make_minimal_wrong_are_refused(admissions, directive):
    with pytest.raises(AspxError, match="would make minimal= wrong"):
        admissions.query("{ p }. " + directive, minimal="p")


def test_minimal_must_name_a_predicate(admissions):
    with pytest.raises(AspxError, match=r"unknown predicate for minimal= 'pick'.*'picked'"):
        admissions.query("{ picked }.", minimal="pick")


def test_a_bom_and_crlf_are_fine_and_the_working_directory_is_not_searched(
    admissions, tmp_path, monkeypatch, applicant
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "forces").mkdir()
    (tmp_path / "forces" / "table.lp").write_text(":- .")
    (tmp_path / "mine.lp").write_bytes(
        b"\xef\xbb\xbf" + ("% é #script\n" + SUFFICIENT).replace("\n", "\r\n").encode()
    )
    assert admissions.query(tmp_path / "mine.lp", applicant) == admissions.query(
        "\ufeff" + SUFFICIENT, applicant
    )
    assert len(admissions.query("mine.lp", applicant)) == 6


def test_arithmetic_on_a_label_draws_a_warning(admissions):
    with pytest.warns(AspxWarning, match="operation undefined"):
        admissions.query("p(V+1) :- domain(_,V).")


@checks.on(*checks.TABLED)
def test_where_gives_the_minimal_changes_among_those_that_it_permits(representation):
    domains = {"age": [20, 30, 40], "debt": [0, 1], "job": [0, 1], "home": [0, 1]}
    clf = aspx.from_function(
        lambda r: (r.age == 20) | (r.job + r.home + (r.age == 40) - r.debt >= 2), domains, "loan"
    )
    why, sigma = aspx.Explainer(clf), clf.table().to_dict("records")
    for where, permits in [
        (':- change("age",V), current("age",W), V < W.', lambda row, e: row["age"] >= e["age"]),
        (":- #count{ O : change(O,_) } > 2.", lambda row, e: sum(row[o] != e[o] for o in domains) <= 2),
        (
            ':- change("job",_), not change("debt",_).',
            lambda row, e: row["job"] == e["job"] or row["debt"] != e["debt"],
        ),
    ]:
        for e in sigma[::3]:
            expected = oracle.contrastive(sigma, domains, e, "loan", lambda row: permits(row, e))  # noqa: B023
            found = why.contrastive(e, where=where)
            assert checks.name_sets(found) == expected
            assert all(permits(e | change, e) for change in found)


def test_where_works_with_smallest_on_every_representation(representation, applicant):
    why = aspx.Explainer(aspx.examples.admissions())
    assert list(why.contrastive(applicant, where=':- change("gpa",_).', smallest=True)) == [
        {"first_time": "+", "exam": "+"}
    ]
    refused = why.contrastive(applicant, where=":- change(_,_).", smallest=True)
    assert str(refused) == "Proved impossible: no permitted change flips admit = -."


@pytest.mark.parametrize(
    "where", ["#minimize{ 1 : change(_,_) }.", 'change("gpa","+").', ":- holds(_,_,_).", ":- chnge(_,_)."]
)
def test_where_refuses_what_is_not_a_constraint_on_changes(admissions, applicant, where):
    with pytest.raises(AspxError, match="<where>:1:"):
        admissions.contrastive(applicant, where=where)


def test_classical_negation_leaves_a_public_predicate_as_it_is(admissions, applicant):
    program = "-relevant(O) :- observation(O), not relevant(O)."
    assert list(admissions.query(program, applicant)) == [{"-relevant": [("work",)]}]
    where = '-current(O,V) :- domain(O,V), not current(O,V). :- change("gpa",_), -current("gpa","+").'
    assert list(admissions.contrastive(applicant, where=where)) == [{"first_time": "+", "exam": "+"}]
    assert list(admissions.query("p. -p.")) == []


def test_minimal_takes_a_classically_negated_predicate(admissions):
    found = admissions.query("{ -p(1..2) }. :- not -p(1), not -p(2).", minimal="-p")
    assert list(found) == [{"-p": [(1,)]}, {"-p": [(2,)]}]


@pytest.mark.parametrize(
    ("program", "cause"),
    [
        (["#const n = 1. p(n).", "#const n = 2."], "redefinition of constant"),
        ("{ a; b }. :- #sum{ 2000000000,a : a; 2000000000,b : b } > 5.", "overflow|too large|out of range"),
    ],
)
def test_a_fault_that_only_a_run_shows_is_an_error_too(admissions, program, cause):
    with pytest.raises(AspxError, match=f"(?i){cause}"):
        admissions.query(program)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        (":- change(Age,_).", 'Age is an ASP variable.*did you mean "Age"'),
        (":- change('Age',_).", "'Age' is an ASP variable.*did you mean \"Age\""),
        (':- change("Age","2").', '"2" is no value of "Age" .did you mean 2'),
    ],
)
def test_a_label_with_the_wrong_quotes_is_no_proof(where, message):
    why = aspx.Explainer(aspx.from_function(lambda rows: rows.Age > 1, {"Age": [1, 2]}, "old"))
    with pytest.raises(AspxError, match=message):
        why.contrastive({"Age": 1}, where=where)
    assert len(why.contrastive({"Age": 1}, where=":- change(Age,V), current(Age,V).")) == 1


def test_a_box_that_leaves_an_observation_out_is_refused(admissions, applicant):
    program = 'box(b). allowed(b,O,V) :- current(O,V), O != "gpa". safe :- forces(b,"admit","-").'
    with pytest.raises(AspxError, match='the box b allows "gpa" no value'):
        admissions.query(program, applicant)


def test_a_missing_full_stop_is_named_where_it_belongs(admissions):
    with pytest.raises(AspxError, match=r"<program>:1:7: .*full stop"):
        admissions.query("p :- q\n\n")


def test_position_follows_the_domain_unless_the_program_defines_its_own(admissions):
    assert admissions.query('p(V,N) :- position("gpa",V,N).')[0]["p"] == [("+", 1), ("-", 0)]
    assert admissions.query("position(1,2,3). p(X) :- position(X,_,_).")[0]["p"] == [(1,)]
