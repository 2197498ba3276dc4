"""Verdicts as their readers get them: in text, in a notebook, as JSON, as JUnit XML, and on a page."""

import json
import pickle
import re
import sys
import time
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import aspx
from aspx._claims import verify as verifying
from aspx.claims import Equivalent, Implies, Irrelevant, Monotone, Never

MARKUP = '<img src=x onerror="alert(1)"></title></td>&amp;]]>{{7*7}}'
CONTROLS = "a\x01b\x1b[31mc\nd\ufffe"
SPELT_OUT = r"a\x01b\x1b[31mc\nd\ufffe"


@pytest.fixture(scope="module")
def ages():
    """A tree that grants from 30 to 50, or to a man; and its rows."""
    rows = pd.DataFrame({"age": [20, 40, 60] * 2, "male": [0, 0, 0, 1, 1, 1]}, index=list("abcdef"))
    granted = np.where((rows.age == 40) | (rows.male == 1), "granted", "refused")
    model = DecisionTreeClassifier(random_state=0).fit(rows, granted)
    return aspx.from_sklearn(model, target="loan", data=rows), rows


@pytest.fixture(scope="module")
def hostile():
    """A report in which every name and value is markup or has control characters."""
    word = "w" * 200
    domains = {MARKUP: [CONTROLS, MARKUP], CONTROLS: [word, MARKUP], "y" + MARKUP: [MARKUP, CONTROLS]}
    clf = aspx.from_function(lambda rows: rows[MARKUP], domains, "y" + MARKUP)
    claims = [
        Irrelevant([MARKUP], name=MARKUP, given={CONTROLS: word}),
        Irrelevant([CONTROLS], name=CONTROLS),
        Implies({CONTROLS: MARKUP}, MARKUP),
    ]
    rows = clf.table()
    return aspx.verify(clf, claims, data=rows.set_axis([MARKUP + str(n) for n in rows.index]))


def interrupt_at(monkeypatch, name):
    """Press Ctrl-C as the claim with this name is reached."""
    settle = verifying.settle

    def settle_or_stop(problem, claim_name, timeout):
        if claim_name == name:
            raise KeyboardInterrupt
        return settle(problem, claim_name, timeout)

    monkeypatch.setattr(verifying, "settle", settle_or_stop)


@pytest.fixture
def interrupted(monkeypatch):
    """A report with a proof, a violation, and a claim that was not reached. Two share a name."""
    interrupt_at(monkeypatch, "last")
    claims = [
        Monotone("gpa", "+", order=["-", "+"], name="fair"),
        Irrelevant("exam", name="fair"),
        Irrelevant("work", name="last"),
    ]
    with pytest.raises(aspx.Interrupted) as stop:
        aspx.verify(aspx.examples.admissions(), claims)
    return stop.value.partial


def test_a_counterexample_starts_with_what_differs_in_the_rows_own_numbers(ages):
    clf, rows = ages
    (verdict,) = aspx.verify(clf, [Irrelevant("male", name="Sex never matters")], data=rows)
    assert str(verdict).splitlines() == [
        "Violated: Sex never matters",
        "  The claim: Changing only male never changes the decision on loan.",
        "  These two inputs differ only in male:",
        "    male = 1  ->  loan = granted",
        "    male = 0  ->  loan = refused (row a of the data)",
        "    Both have age = 20",
        "  4 of 6 rows take part in a violation: rows a, c, d and f.",
    ]


def test_a_violation_says_when_the_data_would_not_have_shown_it(ages):
    clf, rows = ages
    (verdict,) = aspx.verify(clf, [Implies({"male": 0}, "granted")], data=rows.loc[["b", "e"]])
    assert "For this input, the decision is loan = refused:" in str(verdict)
    assert str(verdict).endswith("No row of the data takes part in a violation.")


def test_a_proof_says_what_it_leaves_out():
    clf = aspx.examples.admissions().excluding([{"exam": "+", "gpa": "-"}])
    text = str(aspx.verify(clf, [Monotone("gpa", "+", order=["-", "+"])]))
    assert text.startswith("1 claim about admit: 1 proved\n\nProved: Moving gpa from - to + never")
    assert text.count("Inputs that have exam = + with gpa = - are excluded.") == 1


@pytest.mark.parametrize(
    ("doubt", "toward", "order", "printed"),
    [
        (1e-5, "yes", "ab", ["99.999%", "99.998%"]),
        (1e-20, "yes", "ab", ["over 99.9999999999%", "99.998%"]),
        (1e-20, "no", "ba", ["0.002%", "under 0.0000000001%"]),
    ],
)
def test_probabilities_are_told_apart_and_never_rounded_to_a_certainty(
    tmp_path, doubt, toward, order, printed
):
    (path := tmp_path / "sure.bif").write_text(
        "variable y { type discrete [2] { no, yes }; } variable x { type discrete [2] { a, b }; }"
        "probability (x) { table 0.5, 0.5; }"
        f"probability (y | x) {{ (a) {doubt}, {1 - doubt}; (b) 0.00002, 0.99998; }}"
    )
    clf = aspx.from_network(path, target="y", observations=["x"])
    text = str(aspx.verify(clf, [Monotone("x", toward, order=list(order), on="probability")]))
    assert re.findall(f"y = {toward} is (.*)", text) == printed


def test_a_wide_input_is_wrapped_and_cut_in_text_and_whole_in_a_report(tmp_path):
    rows = pd.DataFrame(np.eye(2, dtype=int).repeat(40, axis=1)).add_prefix("finding_").assign(y=[0, 1])
    report = aspx.verify(aspx.fit(rows, "y"), [Implies({}, 1)])
    assert max(map(len, str(report).splitlines())) <= 104
    assert str(report).count("finding_") == 48
    assert "and 32 more" in str(report)
    for name in ("report.xml", "report.html"):
        report.save(tmp_path / name)
        assert (tmp_path / name).read_text().count("finding_") == 80


def test_each_kind_of_counterexample_has_its_own_words():
    clf = aspx.examples.admissions()
    two_points = 'point(ann;bob). :- not decides(ann,"admit","+"). :- not decides(bob,"admit","-").'
    claims = [Equivalent(clf.with_threshold("+", 0.9)), Never(two_points), Never("seen(1).")]
    different, points, no_points = map(str, aspx.verify(clf, claims))
    assert "this classifier decides + and the other classifier decides -:" in different
    assert "Point ann: admit = +" in points
    assert "Point bob: admit = -" in points
    assert "It has an answer." in no_points


def test_json_has_numbers_as_numbers_and_a_blank_as_null(tmp_path):
    rows = pd.DataFrame({"x": [1.5, 2.5, np.nan], "z": [0.5, 0.5, 0.5]}, dtype="float32")
    clf = aspx.from_sklearn(DecisionTreeClassifier().fit(rows, [0, 0, 1]), data=rows)
    report = aspx.verify(clf, [Implies({}, 0)], data=rows)
    report.save(tmp_path / "report.json")
    saved = json.loads((tmp_path / "report.json").read_text(), parse_constant=pytest.fail)
    (verdict,) = saved["verdicts"]
    assert saved["passed"] is False
    assert (verdict["kind"], verdict["status"], verdict["rows"]) == ("implies", "violated", [2])
    assert verdict["counterexample"] == [verdict["outcomes"][0]["cells"]] == [{"x": None, "z": 0.5}]
    assert saved["about"]["Rows"].startswith("3, with the fingerprint")


def test_ctrl_c_keeps_the_verdicts_so_far_and_passes_nothing_else(interrupted):
    assert [verdict.status for verdict in interrupted] == ["proved", "violated", "undecided"]
    assert "interrupted before this claim was settled" in str(interrupted[2])


def test_in_junit_a_violation_is_a_failure_and_an_undecided_claim_an_error(interrupted, tmp_path):
    interrupted.save(tmp_path / "report.xml")
    (suite,) = ElementTree.parse(tmp_path / "report.xml").getroot()
    counts = {name: suite.get(name) for name in ("tests", "failures", "errors", "skipped")}
    assert counts == {"tests": "3", "failures": "1", "errors": "1", "skipped": "0"}
    cases = [(case.get("name"), [part.tag for part in case]) for case in suite.iter("testcase")]
    assert cases == [("fair", ["system-out"]), ("fair (2)", ["failure"]), ("last", ["error"])]


def test_users_text_stays_text_in_xml_in_the_terminal_and_in_a_notebook(hostile, tmp_path):
    hostile.save(tmp_path / "report.xml")
    root = ElementTree.parse(tmp_path / "report.xml").getroot()
    assert [case.get("name") for case in root.iter("testcase")][:2] == [MARKUP, SPELT_OUT]
    assert f"{MARKUP} = {SPELT_OUT}" in next(root.iter("failure")).text
    assert not list(root.iter("img"))
    assert str(hostile).replace("\n", "").isprintable()
    in_a_notebook = hostile._repr_mimebundle_()["text/html"]
    assert "<table>" in in_a_notebook
    assert "<img" not in in_a_notebook


def test_a_report_is_pickled_without_its_classifier(hostile):
    copy = pickle.loads(pickle.dumps(hostile))  # the classifier has a lambda
    assert copy.to_dict() == hostile.to_dict()


def test_an_unknown_format_is_refused(hostile, tmp_path):
    with pytest.raises(aspx.AspxError, match=r"end its name with \.html, \.json, \.xml"):
        hostile.save(tmp_path / "report.csv")


def test_a_long_run_shows_progress_on_a_terminal(tune, monkeypatch, capsys):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    tune(quiet_seconds=0, refresh_seconds=0.001)
    settle = verifying.settle
    printed = []

    def settle_once_shown(problem, name, timeout):
        give_up = time.monotonic() + 30
        while f"{name} of 2 claims done" not in "".join(printed) and time.monotonic() < give_up:
            time.sleep(0.001)
            printed.append(capsys.readouterr().err)
        return settle(problem, name, timeout)

    monkeypatch.setattr(verifying, "settle", settle_once_shown)
    aspx.verify(aspx.examples.admissions(), [Irrelevant("exam", name="0"), Irrelevant("gpa", name="1")])
    assert "Verifying: 1 of 2 claims done" in "".join(printed)


def test_the_page_has_each_verdict_and_says_what_was_verified(visit, ages):
    clf, rows = ages
    claims = [Implies({"male": 1}, "granted", name="Men"), Monotone("age", "granted", name="Age")]
    page = visit(aspx.verify(clf, claims, data=rows, timeout=30))
    assert page.inner_text(".summary") == "Not passed. 2 claims about loan: 1 proved, 1 violated."
    assert page.locator(".claim h3").all_inner_texts() == ["Proved: Men", "Violated: Age"]
    header, age, decision, _ = (row.split("\t") for row in page.locator(".inputs tr").all_inner_texts())
    assert header[1:] == ["Before (row b)", "After"]
    assert age[:2] == ["age", "40"]
    assert float(age[2]) > 50
    assert decision == ["Decision on loan", "granted", "refused"]
    about = dict(row.split("\t") for row in page.locator(".settings tr").all_inner_texts())
    assert about["Columns"] == "age, male"
    assert about["Time limit"] == "30 s for each claim"
    assert re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d UTC", about["Date"])
    assert re.fullmatch(r"[0-9a-f]{16}", about["Fingerprint"])


def test_users_text_stays_text_on_the_page_and_fits_a_phone_and_paper(visit, hostile):
    page = visit(hostile)
    assert page.title() == f"Verification of y{MARKUP}"
    assert page.locator("img, script").count() == 0
    assert page.locator(".overview a").all_inner_texts()[:2] == [MARKUP, SPELT_OUT]
    assert set(page.locator(".difference td").all_inner_texts()) == {MARKUP, SPELT_OUT}
    for media, width in (("screen", 320), ("print", 670)):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.locator(".claim:visible").count() == 3
    assert not page.locator("nav").is_visible()


def test_the_page_of_a_survey_shows_each_effect_with_an_example(visit, cli, tmp_path):
    domains = {MARKUP: ["no", MARKUP], "w" * 200: [0, 1], "y": ["no", MARKUP]}
    aspx.from_function(lambda rows: rows[MARKUP], domains, "y").save(tmp_path / "model.json")
    page = visit(SimpleNamespace(save=lambda path: cli("verify", tmp_path / "model.json", "--out", path)))
    effects = page.locator(".overview td:last-child").all_inner_texts()
    assert effects == [f"always speaks for {MARKUP}", "never matters"]
    assert page.locator(".inputs tbody tr:last-child td").all_inner_texts() == ["no", MARKUP]
    assert page.locator("img").count() == 0
    page.set_viewport_size({"width": 320, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 320
