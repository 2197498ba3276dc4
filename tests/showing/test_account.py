"""One case's account, as text and in a real browser."""

import pandas as pd
import pytest

import aspx
from aspx._diagnostics.sensitivity import SensitivityQuestion


def titles(page):
    return page.locator(".panels h2").all_inner_texts()


@pytest.fixture(scope="module")
def patient():
    clf = aspx.from_network(aspx.examples.hepar().network, target="Cirrhosis", missing="unobserved")
    x = dict.fromkeys(["edema", "spleen", "spiders", "edge"], "present") | {"irregular_liver": "absent"}
    return aspx.Explainer(clf), x | {"albumin": "a29_0", "palms": "absent"}


@pytest.mark.slow
def test_the_page_has_each_part_and_fits_a_phone_and_paper(patient, visit):
    why, x = patient
    page, text = visit(account := why.account(x)), str(why.account(x))
    expected = ["speaks for it", "speaks against it", "is enough", "would change it", "to test next"]
    assert titles(page) == [*(f"What {title}" for title in expected), "Which numbers it hangs on"]
    told = page.locator("main").inner_text()
    for phrase in (f"The runner-up is {account.runner_up[0]}", why.next_tests(x).index[0], "Version of aspx"):
        assert phrase in told and phrase in text
    assert page.locator("svg").count() == 1 and "albumin = a29_0" in told
    for width, media in ((390, "screen"), (670, "print")):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media=media)
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.locator("svg").is_visible() and page.locator(".settings").is_visible()


@pytest.mark.slow
def test_the_keyboard_reaches_the_links_and_the_graph(admissions, applicant, visit):
    page, reached = visit(admissions.account(applicant)), []
    for _ in range(3):
        page.keyboard.press("Tab")
        reached.append(
            page.evaluate("document.activeElement.ariaLabel ?? document.activeElement.textContent")
        )
    assert reached[:2] == ["Why", "Findings and model"] and "gpa to admit: critical" in reached[2]


@pytest.mark.slow
def test_names_that_hold_markup_stay_text(visit):
    image = "<img src=x onerror=alert(1)>"
    frame = pd.DataFrame({"</style><script>alert(1)</script>": [image, "<!--"], '"><img>': [image, "-"]})
    page = visit(aspx.Explainer(aspx.fit(frame, '"><img>')).account(frame.iloc[0]))
    assert page.locator("img, script").count() == 0 and image in page.locator("h1").inner_text()


def test_it_warns_just_when_the_findings_conflict(admissions):
    accounts = [admissions.account(x) for _, x in admissions.classifier.table().iterrows()]
    warned = ["The findings conflict" in account.to_html() for account in accounts]
    assert (
        warned == [account.parts["surprise"].conflict > 0 for account in accounts] and len(set(warned)) == 2
    )


def test_a_part_that_does_not_apply_is_left_out_and_a_late_one_says_so(admissions, applicant, monkeypatch):
    rule = aspx.from_function(lambda rows: rows.a & rows.b, {"a": [0, 1], "b": [0, 1]}, "y")
    account = aspx.Explainer(rule).account({"a": 1, "b": 1})
    assert list(account.parts) == ["counterfactual", "contrastive", "prime_implicants"]
    assert "probab" not in str(account) and not account.unfinished

    def late(*_):
        raise aspx._clock.OutOfTime

    monkeypatch.setattr(SensitivityQuestion, "answer", late)
    assert "This part is missing: could not finish in time" in str(admissions.account(applicant))


def test_the_command_writes_the_page(cli, tmp_path):
    output = cli("explain", "example:admissions", "--row", "3", "--out", tmp_path / "case.html").output
    assert output.startswith("The decision is admit = ")
    assert "example:admissions" in (tmp_path / "case.html").read_text()
    assert (
        "end its name with .html"
        in cli("explain", "example:admissions", "--row", "3", "--out", "a.pdf").output
    )
