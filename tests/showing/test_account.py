"""One case's account, as text and in a real browser."""

import datetime
import json
from pathlib import Path

import pandas as pd
import pytest

import aspx
from aspx._diagnostics.sensitivity import SensitivityQuestion
from aspx._explanations.contrastive import ContrastiveQuestion
from aspx._explanations.counterfactual.question import CounterfactualQuestion
from aspx._explanations.prime_implicants import ImplicantQuestion

LOANS = Path(__file__).resolve().parents[2] / "examples/loans.csv"
# The size on the page of the smallest text that shows, in pixels, and the texts that stick out of it.
MEASURE = """() => {
  const shown = [...document.querySelectorAll("main *")].filter(
    (x) => x.checkVisibility() && [...x.childNodes].some((node) => node.nodeType === 3 && node.data.trim()));
  const size = (x) => parseFloat(getComputedStyle(x).fontSize) * (x.getScreenCTM?.().a ?? 1);
  const outside = (box) => box.left < 0 || box.right > innerWidth;
  const cut = shown.filter((x) => outside(x.getBoundingClientRect()));
  return [Math.min(...shown.map(size)), cut.map((x) => x.textContent)];
}"""


def titles(page):
    return page.locator("main h2").all_inner_texts()


def late(*_):
    raise aspx._clock.OutOfTime


@pytest.fixture(scope="module")
def hepar():
    return aspx.examples.hepar()


@pytest.fixture(scope="module")
def patient(hepar):
    clf = aspx.from_network(hepar.network, target="Cirrhosis", missing="unobserved")
    x = dict.fromkeys(["edema", "spleen", "spiders", "edge"], "present") | {"irregular_liver": "absent"}
    return aspx.Explainer(clf), x | {"albumin": "a29_0", "palms": "absent"}


@pytest.fixture
def loans(cli):
    return lambda *words: (
        cli("explain", LOANS, "--target", "loan", "--bins", 3, "--kind", "account", *words).output
    )


@pytest.mark.slow
def test_the_page_has_each_part_and_the_text_has_the_same(patient, visit):
    why, x = patient
    account = why.account(x, title="Patient 17")
    page, text = visit(account), str(account)
    assert titles(page) == [
        "Check the record",
        "What speaks for Cirrhosis = absent",
        "What speaks against Cirrhosis = absent",
        "What would change it",
        "What is enough",
        "What to test next",
        "Which of the model's numbers it hangs on (for the model's maintainer)",
        "The graph of influences (for the model's maintainer)",
        "The model",
    ]
    told = page.locator("body").inner_text()
    today = datetime.date.today().isoformat()
    for phrase in (f"The runner-up is {account.runner_up[0]}", "Version of aspx", "Patient 17", today):
        assert phrase in told and phrase in text
    assert why.next_tests(x).index[0] in account.about["Tests considered"]
    assert page.locator("svg").count() == 1 and "albumin = a29_0" in told
    assert page.title() == "Patient 17: Cirrhosis = absent" and "observ" not in told


@pytest.mark.slow
def test_forty_one_findings_can_be_read_on_a_phone_and_on_paper(patient, visit):
    why, _ = patient
    signs = dict.fromkeys(["edema", "spleen", "spiders", "edge", "irregular_liver", "alcohol"], "present")
    x = {name: why.classifier.domains[name][-1] for name in why.classifier.observations} | signs
    page = visit(why.account(x))
    chart = page.locator("#why").inner_text()
    assert all(f"{name} = {value}" in chart for name, value in x.items())
    for width, media in ((320, "screen"), (390, "screen"), (640, "screen"), (670, "print"), (1280, "screen")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media=media)
        smallest, cut_off = page.evaluate(MEASURE)
        assert smallest * 0.75 >= 7 and not cut_off  # in points
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.locator("svg").is_visible() == (width > 640) != page.locator(".listed").is_visible()
        assert page.locator(".settings").is_visible() and page.locator("#why .key").is_visible()
        assert page.locator("nav").is_visible() == (media == "screen")


@pytest.mark.slow
def test_the_keyboard_reaches_the_links_and_the_graph_has_a_description(admissions, applicant, visit):
    page, reached = visit(admissions.account(applicant)), []
    for _ in range(3):
        page.keyboard.press("Tab")
        reached.append(page.evaluate("document.activeElement.textContent"))
        assert page.locator(page.evaluate("document.activeElement.hash")).count() == 1
    assert reached == ["Why", "What would change it", "The model"]
    assert page.get_by_role("img", name="gpa to admit: critical").is_visible()


@pytest.mark.slow
def test_names_that_hold_markup_stay_text(visit):
    image = "<img src=x onerror=alert(1)>"
    frame = pd.DataFrame({"</style><script>alert(1)</script>": [image, "<!--"], '"><img>': [image, "-"]})
    page = visit(aspx.Explainer(aspx.fit(frame, '"><img>')).account(frame.iloc[0], title=image))
    assert page.locator("img, script").count() == 0 and image in page.locator("h1").inner_text()


def test_it_warns_just_when_a_finding_is_suspect_and_always_names_the_least_expected(hepar):
    why = aspx.Explainer(hepar)
    x = dict.fromkeys(["edema", "spleen", "spiders", "edge", "palms"], "present")
    usual, odd = (why.account(x | {"albumin": level}) for level in ("a70_50", "a29_0"))
    assert "Check the record" not in usual.to_html() and "The least expected finding" in str(usual)
    assert "What is recorded for albumin is rare enough to be a slip." in odd.to_html()
    assert "The decision turns on it" in str(odd) and odd.parts["surprise"].suspect == ("albumin",)


def test_each_smallest_change_is_listed_and_none_that_is_frozen(loans):
    advice = ["With debts = no (now yes)", "With income = high (now middle)", "With sex = male (now female)"]
    free, frozen = loans("--row", 29), loans("--row", 29, "--frozen", "age,sex")
    assert [line in free for line in advice] == [True, True, True]
    assert [line in frozen for line in advice] == [True, True, False]
    assert "The model does use age and sex. As asked, they are just not offered here" in frozen
    assert "a change to sex alone could change the decision." in frozen
    summary = json.loads(loans("--row", 29, "--frozen", "age,sex", "--json"))["summary"]
    assert [change["values"] for change in summary["advice"]["changes"]] == [
        {"debts": "no"},
        {"income": "high"},
    ]


def test_a_finding_that_goes_both_ways_is_shown(loans):
    _, both = loans("--row", 4).split("What speaks both for and against loan = refused")
    assert (
        "income = middle: if it were high, the decision would be loan = granted, and the probability of "
        "loan = refused would fall to 27.8%; "
        "if it were low, the probability of loan = refused would rise to 84.4%"
    ) in both
    assert "age = 28 (35.33 or under): if it were over 51.67, " in both


def test_the_model_is_not_said_to_use_a_frozen_finding_that_it_ignores():
    why = aspx.Explainer(aspx.from_function(lambda rows: rows.a, {"a": [0, 1], "b": [0, 1]}, "y"))
    assert "The model is still given b. As asked" in str(why.account({"a": 0, "b": 0}, frozen=["b"]))
    assert "The model does use a. As asked" in str(why.account({"a": 0, "b": 0}, frozen=["a"]))


def test_the_title_is_the_row_unless_one_is_given(loans, admissions):
    assert loans("--row", 4, "--set", "job=yes").startswith("Row 4 of loans.csv, with job=yes\n")
    assert loans("--row", 4, "--title", "Mr Smith").startswith("Mr Smith\n")
    row = admissions.classifier.table().iloc[3]
    assert admissions.account(row).title == "Row 3" and admissions.account(dict(row)).title is None
    with pytest.raises(aspx.AspxError, match="title must be text"):
        admissions.account(row, title=3)


def test_settling_an_uncertain_finding_is_told_and_only_leaves_are_offered_as_tests(hepar):
    spleen = aspx.Likelihood({"present": 0.8, "absent": 0.2})
    x = {"edema": "present", "spiders": "present", "jaundice": "absent", "spleen": spleen}
    why = aspx.Explainer(hepar)
    text = str(why.account(x))
    assert "If spleen proved to be present, the decision would be Cirrhosis = decompensate." in text
    assert "Settling spleen could still change the decision." in text
    assert "- albumin: 82.4% likely to change the decision" in text and "- Steatosis" not in text
    assert "- Steatosis: 33.1% likely to change the decision" in str(why.account(x, pending=["Steatosis"]))


def test_a_tie_is_called_one():
    rows = pd.DataFrame({"a": [0, 0, 1, 1], "y": ["no", "yes", "no", "yes"]})
    text = str(aspx.Explainer(aspx.fit(rows, "y")).account({"a": 0}))
    assert (
        "is 50.0%. The runner-up is yes, at 50.0%. A tie goes to the value that the classifier lists" in text
    )


def test_what_is_excluded_is_not_said_to_make_no_difference(admissions, applicant):
    why = aspx.Explainer(admissions.classifier.excluding([{"exam": "-", "gpa": "+"}]))
    assert "these can have no other value.\n  gpa = -" in str(why.account(applicant))
    unsure = applicant | {"gpa": aspx.Likelihood({"+": 1, "-": 2})}
    assert "with the other findings, it cannot be +" in str(why.account(unsure))


def test_with_nothing_recorded_there_is_nothing_to_change(admissions):
    text = str(admissions.account({}, pending=["gpa"]))
    assert "No finding is recorded" in text and "What is enough" not in text and "- gpa: " in text


def test_a_base_rate_is_called_one(loans):
    for text in (loans("--row", 29), loans("--row", 29, "--kind", "sensitivity").split("could flip")[1]):
        assert "The base rate of loan = refused, before any finding, is 52%. If it were below 48.4%" in text


def test_if_the_search_runs_out_of_time_small_changes_are_still_all_listed(monkeypatch):
    names = [f"x{i}" for i in range(17)]
    clf = aspx.from_function(lambda rows: rows[names[:4]].sum(axis=1) >= 2, dict.fromkeys(names, (0, 1)), "y")
    why, x = aspx.Explainer(clf), dict.fromkeys(names, 0)
    for question in (ContrastiveQuestion, ImplicantQuestion):
        monkeypatch.setattr(question, "search", late)
    monkeypatch.setattr(CounterfactualQuestion, "answer", late)
    account = why.account(x, frozen=["x0"])
    listed = [dict(change.values) for change in account.summary.advice.changes]
    assert sorted(map(list, listed)) == [["x1", "x2"], ["x1", "x3"], ["x2", "x3"]]
    assert "It takes 2 changes together, and no fewer. Each set of 2 that would do is listed." in str(account)
    assert "at least 2 other findings. Time ran out" in str(why.account(x, frozen=names[:3]))


def test_it_says_when_there_are_more_smallest_changes_than_it_lists():
    clf = aspx.from_function(lambda rows: rows.sum(axis=1) >= 2, dict.fromkeys("abcdefg", (0, 1)), "y")
    why, x = aspx.Explainer(clf), dict.fromkeys("abcdefg", 0)
    assert "There are more such sets than these." in str(why.account(x))  # of 21 pairs
    text = str(why.account(x, frozen=["g"]))
    assert "Each set of 2 that would do is listed." in text and text.count("- With ") == 15


def test_a_part_that_does_not_apply_is_left_out_and_a_late_one_says_so(admissions, applicant, monkeypatch):
    rule = aspx.from_function(lambda rows: rows.a & rows.b, {"a": [0, 1], "b": [0, 1]}, "y")
    account = aspx.Explainer(rule).account({"a": 1, "b": 1})
    assert list(account.parts) == ["counterfactual", "contrastive", "prime_implicants"]
    assert "probab" not in str(account) and not account.unfinished

    monkeypatch.setattr(SensitivityQuestion, "answer", late)
    assert "This part is missing: could not finish in time" in str(admissions.account(applicant))


def test_the_command_writes_the_page(cli, tmp_path):
    output = cli("explain", "example:admissions", "--row", "3", "--out", tmp_path / "case.html").output
    assert output.startswith("Row 3 of example:admissions\nThe decision is admit = ")
    assert "example:admissions" in (tmp_path / "case.html").read_text()
    assert (
        "end its name with .html"
        in cli("explain", "example:admissions", "--row", "3", "--out", "a.pdf").output
    )
