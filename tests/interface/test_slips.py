"""A slip in a user's program is never taken for a proof, and a correct program draws no complaint."""

import shutil
from pathlib import Path

import oracle
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import aspx
from aspx import AspxError, AspxWarning

EXAMPLES = Path(__file__).parents[2] / "examples" / "definitions"
DOMAINS = {"income": ["low", "high"], "job": ["no", "yes"], "pets": [0, 1, 2]}
POOR = {"income": "low", "job": "no", "pets": 2}
HERE = "box(b). allowed(b,O,V) :- observation(O), current(O,V). "
DECISION = "explanandum(E), current(E,V)"
VARIED = "{ varied(O) : observation(O) } = 1. "


@pytest.fixture(scope="module")
def loans():
    def decide(rows):
        return ((rows.income == "high") & (rows.job == "yes")).map({True: "granted", False: "refused"})

    return aspx.Explainer(aspx.from_function(decide, DOMAINS, "loan"))


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (f"biased :- {DECISION}, not forces(bb,E,V).", "box bb is never declared .did you mean b"),
        ('sure :- forces(bb,"loan",V), forces(bb,"loan",W), V = W.', "box bb is never declared"),
        (f"mine(b;bb). sure(B) :- mine(B), {DECISION}, forces(B,E,V).", "box bb is never declared"),
        (f"flips(O) :- observation(O), {DECISION}, not forces(O,E,V).", 'box "income" is never declared'),
        (f"sure(O) :- observation(O), {DECISION}, forces(O,E,V).", 'box "income" is never declared'),
        ("mine(b;bb). all :- possible(B) : mine(B).", "box bb is never declared"),
        (":- not possible((b;c)).", "box c is never declared"),
        ('allowed(bb,"job",V) :- domain("job",V). #show forces/3.', "box bb is never declared"),
        (':- not allowed(bb,"job","no"). #show forces/3.', "box bb is never declared"),
        (':- not forces(b,"job","no").', '"job" is an observation'),
        (":- current(X,V), not forces(b,X,V).", '"income" is an observation'),
        ("fixed(O) :- observation(O), current(O,V), forces(b,O,V).", '"income" is an observation'),
        ('want("yes"). :- explanandum(E), want(V), not forces(b,E,V).', '"yes" is no value of "loan"'),
        ('want(1). sure :- want(V), forces(b,"loan",V).', '1 is no value of "loan"'),
        ('p :- explanandum(E), current(E,"yes").', '"yes" is no value of "loan"'),
        ('p :- current("job","high").', '"high" is no value of "job"; expected one of "no", "yes"'),
        ('p :- current("JOB",_).', 'is no variable or value .did you mean "job"'),
        ("p :- current(job,_).", 'is no variable or value .did you mean "job"'),
        ('#const o = "jobs". p :- current(o,_).', '"jobs" is no variable or value'),
        ('p :- current("high",_).', '"high" is a value, and no variable'),
        ('p :- current(_,"job").', '"job" is a variable, and no value'),
        ('p :- current("pets",3).', '3 is no value of "pets"'),
        (':- not keep("loan").', '"loan" is a classification'),
        ('try("job","high"). allowed(b,O,V) :- try(O,V). #show forces/3.', '"high" is no value of "job"'),
        ('try("wage","high"). allowed(b,O,V) :- try(O,V). #show forces/3.', '"wage" is no variable'),
        ('allowed(b,"income",10..20). #show forces/3.', '10 is no value of "income"'),
        (
            'box(c). allowed(c,"pets",5..9). #show possible/1.',
            'box c is empty, since 5 is no value of "pets"',
        ),
    ],
)
def test_a_slip_in_one_of_our_predicates_is_an_error_with_its_place(loans, rules, message):
    with pytest.raises(AspxError, match=rf"^<program>:2:\d+: .*{message}"):
        loans.query(f"{HERE}\n{rules}", POOR)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (f"level(900000). :- {DECISION}, not likely(b,E,V,1000000).", "level 1000000 is never declared"),
        (f"level(1). want(1;2). ok(P) :- want(P), {DECISION}, likely(b,E,V,P).", "level 2 is never declared"),
        (f'level("0.9"). :- {DECISION}, level(P), not likely(b,E,V,P).', 'level "0.9" is no share'),
        (f"level(1). :- {DECISION}, not likely(bb,E,V,1).", "box bb is never declared"),
        ('level(1). :- not likely(b,"gpa","-",1).', '"gpa" is an observation'),
    ],
)
def test_a_slip_in_likely_is_an_error(admissions, applicant, rules, message):
    with pytest.raises(AspxError, match=message):
        admissions.query(HERE + rules, applicant)


def test_a_box_cannot_restrict_a_classification(loans):
    program = HERE + 'try("loan","granted"). allowed(b,X,V) :- try(X,V). #show possible/1.'
    with pytest.raises(AspxError, match='names "loan", which is no observation'):
        loans.query(program, POOR)


def test_a_program_that_shows_which_boxes_are_possible_may_have_an_empty_one(loans):
    program = HERE + 'box(c). allowed(c,"job","no"). #show possible/1.'
    assert list(loans.query(program, POOR)) == [{"possible": [("b",)]}]


def test_raw_numbers_are_no_values_of_a_range():
    model = DecisionTreeClassifier().fit(pd.DataFrame({"age": [30, 38, 42, 50]}), [0, 0, 1, 1])
    program = f'box(b). allowed(b,"age",35..45). robust :- {DECISION}, forces(b,E,V).'
    with pytest.raises(AspxError, match='box b is empty, since 35 is no value of "age"'):
        aspx.Explainer(aspx.from_sklearn(model)).query(program, {"age": 36})


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (VARIED + 'p :- varied("incomes").', 'did you mean "income"'),
        (VARIED + "p :- varied(job).", 'did you mean "job"'),
        (VARIED + "p :- varied(jobs).", 'did you mean "job"'),
        ('protected("jobs").', 'did you mean "job"'),
        ("protected(job).", 'did you mean "job"'),
        ("now(at(O,V)) :- current(O,V). p :- now(at(_,high)).", 'did you mean "high"'),
        ("p(O) :- observation(O), O != job.", 'did you mean "job"'),
        ('now(O,V) :- current(O,V). p :- now("job","high").', '"high" is no value of "job"'),
        ('want("income",36). p :- want(O,V), not current(O,V).', '36 is no value of "income"'),
        ('p(V+1) :- current("job",V).', "operation undefined"),
        ("q(0). p(1/X) :- q(X).", r"operation undefined: \(1/X\)"),
        ('box(c). allowed(c,"job","no"). p :- possible(c), forces(c,_,_).', "no value, so it is empty"),
    ],
)
def test_a_near_miss_is_an_error_with_no_answer_and_otherwise_a_warning(loans, rules, message):
    with pytest.warns(AspxWarning, match=message):
        assert loans.query(rules, POOR)
    with pytest.raises(AspxError, match=f"{message}.*proves nothing"):
        loans.query(rules + " :- observation(_).", POOR)


def test_a_name_that_the_classifier_lacks_is_harmless_until_it_leaves_no_answer(loans):
    assert len(loans.query(VARIED + 'frozen("race"). :- varied(O), frozen(O).')) == len(DOMAINS)
    with pytest.raises(AspxError, match='"race" is no variable'):
        loans.query(VARIED + ':- not varied("race").')


def test_a_search_that_is_cut_short_proves_nothing_and_only_warns(loans):
    with pytest.warns(AspxWarning, match="jobs"):
        assert not loans.query(VARIED + ':- not varied("jobs").', timeout=0).complete


@pytest.mark.parametrize(
    "rules",
    [
        "stable(C) :- current(C,V), forces(b,C,V).",
        "same :- current(C,V), forces(b,C,V), not forces(b,C,V).",
        'box(O) :- observation(O), O != "job". allowed(O,P,V) :- observation(O), current(P,V). '
        f"sure(O) :- observation(O), {DECISION}, forces(O,E,V).",
        'box(c) :- current("job","yes"). allowed(c,O,V) :- current(O,V). p :- possible(c).',
        "box(1..2). allowed(1..2,O,V) :- current(O,V). next(T) :- T = 1..2, possible(T+1).",
        'allowed(b,"pets",0..9). #show forces/3.',
        'allowed(b,"pets",V+1) :- current("pets",V). #show forces/3.',
        "allowed(b,O,V) :- observation(O), domain(_,V). #show forces/3.",
        "allowed(b,O,missing) :- observation(O). p :- current(_,missing). #show forces/3.",
        "box(R) :- holds(R,_,_). allowed(R,X,V) :- holds(R,X,V). #show forces/3.",
        "side(low;high;job). box(S) :- side(S). allowed(S,O,V) :- side(S), current(O,V). #show forces/3.",
        "value(O,free) :- observation(O). value(O,V) :- current(O,V). grade(high).",
        'note("a remark").',
    ],
)
def test_a_correct_program_draws_no_complaint_with_an_answer_or_without(loans, rules):
    assert len(loans.query(HERE + rules, POOR)) == 1
    refuted = loans.query(HERE + rules + " :- observation(_).", POOR)
    assert (len(refuted), refuted.complete) == (0, True)


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.lp")), ids=lambda path: path.stem)
def test_the_examples_draw_no_complaint_where_their_constants_are_labels_too(path):
    domains = {"with": ["low", "high"], "here": ["with", "without"], "inflated": ["10", "2"]}
    clf = aspx.from_function(lambda rows: rows["with"] == "high", domains, "high")
    x = {name: values[0] for name, values in domains.items()}
    assert aspx.Explainer(clf).query(path, x).complete


def test_the_corrected_program_gives_what_the_brute_force_does(loans):
    program = f"""
        {{ free(O) }} :- observation(O). allowed(b,O,V) :- free(O), domain(O,V).
        :- {DECISION}, forces(b,E,V). :- not free("income"). #show free/1.
    """
    sigma = loans.classifier.table().to_dict("records")
    expected = oracle.contrastive(sigma, DOMAINS, POOR | {"loan": "refused"}, "loan")
    found = loans.query(HERE + program, POOR, minimal="free")
    assert {frozenset(o for (o,) in answer["free"]) for answer in found} == expected
    with pytest.raises(AspxError, match="Income"):
        loans.query(HERE + program.replace("income", "Income"), POOR, minimal="free")


def test_a_program_may_mention_what_an_instance_leaves_out(admissions):
    clf = aspx.from_network(admissions.classifier.network, target="admit", missing="unobserved")
    program = 'open :- unobserved("gpa"). p :- posterior_if("gpa","+","+",_).'
    assert aspx.Explainer(clf).query(program, {"work": "+"})[0] == {"open": [()], "p": [()]}
    unsure = {"work": "+", "gpa": aspx.Likelihood({"+": 2, "-": 1})}
    with pytest.warns(AspxWarning, match='"gpa" is unobserved'):
        assert aspx.Explainer(clf).query('p :- current("gpa","+").', unsure)[0] == {"p": []}
    with pytest.raises(AspxError, match='"gpa" is an observation'):
        aspx.Explainer(clf).query(HERE + ':- not forces(b,"gpa","+").', {"work": "+"})


@pytest.mark.parametrize("method", ["contrastive", "recourse"])
@pytest.mark.parametrize(
    ("where", "message"),
    [
        (':- not change("job","high").', '"high" is no value of "job"'),
        (':- not change("loan",_).', '"loan" is a classification'),
        ("free(job;income). :- change(O,_), not free(O).", 'did you mean "job"'),
    ],
)
def test_a_slip_in_where_proves_nothing_impossible(loans, method, where, message):
    with pytest.raises(AspxError, match=f"<where>:1:.*{message}"):
        getattr(loans, method)(POOR, where=where)


def test_a_near_miss_is_an_error_for_each_row_that_it_leaves_no_answer(loans):
    rows = loans.classifier.table()
    employed = aspx.Definition('wanted("incomes"). :- current("job","no").')
    with pytest.warns(AspxWarning, match="incomes"):
        errors = loans.explain_all(rows, [employed], errors="report")["error"]
    assert errors.notna().tolist() == (rows["job"] == "no").tolist()


@pytest.mark.parametrize("instance", [["--row", 0], ["--every-row"]])
def test_the_query_command_fails_on_a_slip(cli, instance):
    done = cli("query", "example:admissions", VARIED + ':- not varied("exams").', *instance)
    assert done.exit_code != 0 and "exams" in done.output and "provably" not in done.output


@pytest.mark.slow
@pytest.mark.parametrize(
    ("program", "message"),
    [
        (VARIED + ':- not varied("exams").', "exams"),
        (HERE + f":- {DECISION}, not forces(bb,E,V).", "box bb is never declared"),
        ("q(2000000000). p(X) :- q(X-2000000000).", "32 bits"),
        ("p((-2147483647-1) / -1).", "32 bits"),
    ],
)
def test_the_clingo_command_fails_on_a_slip(process, tmp_path, program, message):
    (tmp_path / "mine.lp").write_text(program)
    done = process("clingo", "example:admissions", "--row", 0, "--", tmp_path / "mine.lp")
    assert done.returncode == 1 and message in done.stderr and "Traceback" not in done.stderr


@pytest.mark.slow
def test_the_clingo_command_takes_its_own_constants_and_a_copy_of_the_encodings(process, tmp_path):
    copy = shutil.copytree(aspx.encodings_path(), tmp_path / "lp")
    (tmp_path / "mine.lp").write_text(":- not keep(o).")
    files = [copy / "forces.lp", copy / "prime_implicants.lp", tmp_path / "mine.lp"]
    done = process("clingo", "example:admissions", "--row", 0, "--", *files, "-c", 'o="gpa"')
    assert (done.returncode, done.stderr) == (0, "") and 'keep("gpa")' in done.stdout
