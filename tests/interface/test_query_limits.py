"""What clingo would get wrong without a word is right, or is refused."""

import os
import pty
import subprocess
import sys
import warnings

import pandas as pd
import pytest

import aspx
from aspx import AspxError, AspxWarning

ENDLESS = "p(0,0). p(N+1,M) :- p(N,M), N < 999999. p(0,M+1) :- p(999999,M), M < 999999."


@pytest.fixture
def doses():
    frame = pd.DataFrame({"dose": [0.5, 1.5, 2.0, 10.5], "y": ["no", "yes", "yes", "yes"]})
    return aspx.Explainer(aspx.from_table(frame, "y"))


@pytest.mark.parametrize(
    "where",
    [
        ':- change("dose",V), V > 2.',
        ':- change("dose",V), 2 >= V.',
        ':- change("dose",V), V < 9, V < 2.',
        ':- change("dose",V), not 1 < V < 3.',
        ':- change("dose",V), V != 2.',
        ':- change("dose",V), current("dose",W), V-W > 1.',
        ':- change("dose",V), |V| > 1.',
        "#const most = 2. new(V) :- change(_,V). :- new(V), V > most.",
        "limit(2). :- change(O,V), limit(L), V > L.",
        ":- #sum{ V,O : change(O,V) } > 2.",
        ":- #max{ V,O : change(O,V) } > 2.",
        ":- #count{ O : change(O,V), V > 2 } > 0.",
        ':- change("dose",V), not V = 0..2.',
        ':- change("dose",V), (V,) > (2,).',
        ':- change("dose",V), V > "10".',
        "limit(2). :- change(_,V), #max{ L : limit(L) } < V.",
        ":- change(_,V), #count{ O : observation(O) } < V.",
        "fine :- V <= 2 : change(_,V). :- not fine.",
    ],
)
def test_a_decimal_is_never_taken_for_a_number_in_silence(doses, where):
    for method in (doses.contrastive, doses.recourse):
        with pytest.raises(AspxError, match=r"<where>:1:\d+: .*to clingo.*(position/3|in quotes)"):
            method({"dose": 0.5}, where=where)


def test_the_remedies_find_the_dose_that_works(doses):
    where = ':- change("dose",V), position("dose",V,N), N > 1.'
    assert list(doses.contrastive({"dose": 0.5}, where=where)) == [{"dose": 1.5}]
    assert list(doses.recourse({"dose": 0.5}, between={"dose": (0, 2)})) == [{"dose": 1.5}, {"dose": 2.0}]


def test_bins_and_queries_are_checked_too_but_whole_numbers_beside_them_are_left_alone():
    data = pd.DataFrame({"age": [20, 40, 60, 80], "pets": [0, 1, 2, 3], "y": [0, 0, 1, 1]})
    why = aspx.Explainer(aspx.fit(data, "y", bins={"age": 2}))
    for program in (
        'old(V) :- domain("age",V), V > 30.',
        '{ p(V) : domain("age",V) }. #minimize{ V : p(V) }.',
    ):
        with pytest.raises(AspxError, match="to clingo"):
            why.query(program)
    assert why.query('whole("pets"). many(V) :- domain(O,V), V > 2, whole(O).')[0]["many"] == [(3,)]


def test_text_in_an_order_that_is_not_that_of_its_numbers_is_refused(doses):
    for rule in (
        'below(V,W) :- domain("dose",V), domain("dose",W), V < W.',
        'top(M) :- M = #max{ V : domain("dose",V) }.',
    ):
        with pytest.raises(AspxError, match="does not order them by size"):
            doses.query(rule)


def test_a_word_never_passes_for_a_large_number(admissions):
    with pytest.raises(AspxError, match="is no number to clingo"):
        admissions.query('high(V) :- domain("gpa",V), V > 2.')
    with pytest.raises(AspxError, match=r"is no number to clingo.*proves nothing"):
        admissions.query('low :- domain("gpa",V), V < 2. :- not low.')
    with pytest.warns(AspxWarning, match="is no number to clingo"):
        assert admissions.query('middle(V) :- domain("gpa",V), 2 < V, V < 9.')[0] == {"middle": []}


@pytest.mark.parametrize(
    "rule",
    [
        'p :- #max{ V : domain("grade",V) } = "C3".',
        'p :- domain("grade",V), V != #min{ W : domain("grade",W) }.',
        "p :- domain(_,V), V > 1, V < a.",
        "p :- S = #sum{ 2147483000,a; 647,b }, S > -2147483648.",
    ],
)
def test_sound_comparisons_of_mixed_labels_are_left_alone(rule):
    clf = aspx.from_function(
        lambda rows: rows.n > 1, {"grade": ["A1", "C3"], "n": [1, 2], "dose": [0.5]}, "y"
    )
    assert list(aspx.Explainer(clf).query(rule)) == [{"p": [()]}]


def test_an_optimum_past_32_bits_is_found(admissions):
    program = "1{pick(I,a);pick(I,b)}1 :- I=1..3. #minimize{800000000,I:pick(I,a); 800000001,I:pick(I,b)}."
    assert list(admissions.query(program)) == [{"pick": [(1, "a"), (2, "a"), (3, "a")]}]
    assert list(admissions.query(program.replace("#minimize", "#maximize"))) == [
        {"pick": [(1, "b"), (2, "b"), (3, "b")]}
    ]


@pytest.mark.parametrize(
    "program",
    [
        "p(S) :- S=#sum{2000000000,a;2000000000,b}.",
        "q(1..3). p(S) :- S = #sum{ -1000000000,X : q(X) }.",
        "a(2147483648).",
        "a(0xFFFFFFFFF).",
        "a(2000000000+2000000000).",
        "q(70000). p(X*Y) :- q(X), q(Y).",
        "q(31). p :- q(X), 2**X > 0.",
        "q(-2000000000). { p(X-Y) : q(X), Y = 200000000 }.",
        "a(-2147483648 / -1).",
        "a((-2147483647-1) / -1).",
        "a(~2147483647 \\ -1).",
        "q(-2147483648,-1). p(X/Y/Y) :- q(X,Y).",
        "q(-2147483648). p(-X) :- q(X).",
        "q(-2147483648). p(|X|) :- q(X).",
        "q(2000000000). p(X) :- q(X-2000000000).",
        "q(2000000000). p :- q(_-2000000000).",
        "q(f(-2000000000)). p(X) :- q(f(X+2000000000)), X > 0.",
        "q(2000000002). p(X) :- q(3*X-2000000000).",
        "q(2000000000). p(X) :- q(Y), X-2000000000 = Y.",
        "p(X) :- X-2000000000 = 2000000000.",
        "q(2000000000). p(N) :- N = #count{ X : q(X-2000000000) }.",
        "#const k = 2000000000. q(0). p(X) :- q(X+k+k).",
        "q(0). p(X) :- q(65536*(65536*X+1)).",
        "q(70000). p :- q(X), Y = X*X, Y > 0.",
    ],
)
def test_integers_that_would_wrap_are_refused(admissions, program):
    with pytest.raises(AspxError, match=r"<program>:1:\d+: .*overflows"):
        admissions.query(program)


def test_division_and_binding_arithmetic_keep_their_values(admissions):
    program = r"""
        n(-7;7). d(-2;-1;3). quotient(X,Y,X/Y,X\Y) :- n(X), d(Y).
        bound(X,Y,Z) :- n(2*X+1), n(10-Y), n(-Z), Z > 0.
        ranged(X) :- 0 < 5-X < 3. half(-2147483648/2).
    """
    (answer,) = admissions.query(program)
    pairs = [(x, y) for x in (-7, 7) for y in (-2, -1, 3)]
    assert answer["quotient"] == [(x, y, int(x / y), x - y * int(x / y)) for x, y in pairs]
    assert answer["bound"] == [(x, y, 7) for x in (-4, 3) for y in (3, 17)]
    assert (answer["ranged"], answer["half"]) == ([(3,), (4,)], [(-(2**30),)])


def test_large_integers_that_fit_are_left_alone(admissions):
    program = 'q(2147483647;5). p(X-1,"99999999999") :- q(X). r(X*X) :- q(X), X < 9. % 99999999999'
    (answer,) = admissions.query(program)
    assert (answer["p"][1][0], answer["r"]) == (2147483646, [(25,)])


@pytest.mark.parametrize(
    "program",
    [
        f"p({'f(' * 600}a{')' * 600}).",
        "p(0,a). p(N+1,f(X)) :- p(N,X), N < 600.",
        f"p({'+'.join('1' * 900)}).",
    ],
    ids=["written", "derived", "a long sum"],
)
def test_a_term_nested_too_deep_is_an_error(admissions, program):
    with pytest.raises(AspxError, match=r"nested over the limit|too many operations"):
        admissions.query(program)


@pytest.mark.parametrize(
    ("program", "options"),
    [
        ('price("1.5",1). price("2.0",5). #minimize{ C : change(_,V), price(V,C) }.', {}),
        (':- change("dose","10.5").', {}),
        ('new(V) :- change(_,V). big :- new("10.5"). :- not big.', {}),
        ('bad :- change("dose","1.5"). -bad.', {}),
        ('a :- change("dose","1.5"), not b. b :- a.', {}),
        ('c(O,V) :- change(O,V). :- c(_,"1.5").', {}),
        ("#show new(V) : change(_,V).", {"consequences": "cautious"}),
        ("#show change/2.", {"consequences": "brave"}),
    ],
)
def test_choosing_by_the_one_choice_of_new_values_is_refused(doses, program, options):
    with pytest.raises(AspxError, match=r"change/2 has just one choice.*use recourse"):
        doses.query(program, {"dose": 0.5}, **options)


@pytest.mark.parametrize(
    ("program", "options"),
    [
        ("new(O,V) :- change(O,V). :- not change(_,_). #minimize{ 1,O : change(O,V) }.", {}),
        (":- #count{ O,V : change(O,V) } > 2. #minimize{ 1,O,V : change(O,V) }.", {}),
        ('frozen("y"). :- change(O,V), frozen(O), domain(O,V).', {}),
        ('c(O,V) :- change(O,V). :- not c("dose",_).', {}),
        ("c(O) :- change(O,_). #show c/1.", {"consequences": "brave"}),
    ],
)
def test_choosing_by_what_changes_is_not(doses, program, options):
    assert len(doses.query(program, {"dose": 0.5}, **options)) == 1


def test_facts_that_hold_part_of_the_table_say_so(wide, admissions):
    with pytest.warns(AspxWarning, match="NOT the whole table.*`excerpt`"):
        assert "\nexcerpt.\n" in aspx.Explainer(aspx.fit(wide, "class")).facts()
    with warnings.catch_warnings(action="error"):
        assert "excerpt" not in admissions.facts()


def run(*words, **options):
    return subprocess.run([sys.executable, *words], text=True, timeout=120, **options)


@pytest.mark.slow
def test_the_command_line_ends_a_program_that_grounds_for_ever():
    done = run("-m", "aspx", "query", "example:admissions", ENDLESS, "--timeout", "0.2", capture_output=True)
    assert (done.returncode, done.stdout) == (1, "") and "still grounding at --timeout" in done.stderr


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's memory limits")
def test_a_program_that_exhausts_memory_is_an_error():
    script = f"""
import aspx, resource
why = aspx.Explainer(aspx.examples.admissions())
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (60 << 20),) * 2)
try:
    why.query({ENDLESS!r})
except aspx.AspxError as error:
    print(error)
"""
    assert "ran out of memory" in run("-c", script, capture_output=True).stdout


@pytest.mark.slow
def test_facts_send_no_escape_code_to_a_terminal(tmp_path):
    (tmp_path / "data.csv").write_text("a,y\n\x1b[2Jx,p\nz,q\n")
    words, (screen, terminal) = ["-m", "aspx", "facts", tmp_path / "data.csv", "--target", "y"], pty.openpty()
    run(*words, stdout=terminal, stderr=terminal)
    shown = os.read(screen, 1 << 16)
    os.close(screen), os.close(terminal)
    assert b"\\x1b[2Jx" in shown and b"\x1b" not in shown
    assert '"\x1b[2Jx"' in run(*words, capture_output=True).stdout
