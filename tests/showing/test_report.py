"""The report, in a real browser."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import aspx

pytestmark = pytest.mark.slow

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser(absent):
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        program = None
    if program is None:
        absent("this needs playwright, and Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report with the network off. The test fails on any console message, dialog or request."""
    trouble, page = [], browser.new_page(offline=True, viewport={"width": 1280, "height": 720})
    for event in ("console", "pageerror"):
        page.on(event, lambda message: trouble.append(message))
    page.on("dialog", lambda dialog: (trouble.append(dialog), dialog.dismiss()))
    page.on("request", lambda request: request.url.endswith("report.html") or trouble.append(request))

    def open_report(audit):
        audit.save(tmp_path / "report.html")
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield open_report
    page.close()
    assert trouble == []


@pytest.fixture(scope="module")
def frame():
    return aspx.read_data(Path(__file__).parents[2] / "examples/loans.csv")


@pytest.fixture(scope="module")
def clf(frame):
    return aspx.fit(frame, "loan", bins=3)


@pytest.fixture(scope="module")
def loans(clf, frame):
    return aspx.audit(clf, frame, protected=["sex", "age"])


def choose(page, table, column, value):
    page.locator(table).get_by_label(f"Filter by {column}", exact=True).select_option(value)


def status(page, table="#rows"):
    return page.locator(f"{table} output").inner_text()


def labels(page):
    return page.locator("#rows tbody button").all_inner_texts()


def words(locator):
    return " ".join(locator.inner_text().split())


def test_each_column_has_a_filter_and_they_combine(loans, frame, visit):
    page = visit(loans)
    choose(page, "#rows", "sex", "male")
    assert status(page) == f"1 to 20 of {(frame.sex == 'male').sum()}"
    choose(page, "#rows", "age", "over 35.33, up to 51.67")
    assert labels(page) == list(map(str, frame.query("sex == 'male' and 35.33 < age <= 51.67").index[:20]))
    page.locator("#rows").get_by_text("Clear filters").click()
    for typed, found in (("17", ["17"]), ("Row 17", ["17"]), ("x", [])):
        page.locator("#rows").get_by_label("Filter by row").fill(typed)
        assert labels(page) == found
    assert status(page) == "No row matches"


def test_a_page_can_be_jumped_to(loans, visit):
    page = visit(loans)
    for number, expected in (("7", "121 to 140 of 200"), ("99", "181 to 200 of 200")):
        page.locator("#rows").get_by_label("Page").fill(number)
        page.keyboard.press("Enter")
        assert status(page) == expected


def test_after_back_the_filters_and_the_table_agree(loans, frame, visit):
    page, women = visit(loans), (frame.sex == "female").sum()
    control = page.locator("#rows").get_by_label("Filter by sex")
    choose(page, "#rows", "sex", "female")
    page.locator("#rows").get_by_text("Next").click()
    page.get_by_role("link", name="Settings").click()
    page.goto("about:blank")
    for expected in [("female", f"21 to 40 of {women}")] * 2 + [
        ("female", f"1 to 20 of {women}"),
        ("", "1 to 20 of 200"),
    ]:
        page.go_back()
        page.locator("#rows output").get_by_text(expected[1]).wait_for()
        assert control.input_value() == expected[0]


def test_a_chosen_row_is_explained_in_sentences(loans, clf, frame, visit):
    page = visit(loans)
    page.locator("#rows tbody button").first.press("Enter")
    told = words(page.locator("#rows .why"))
    chance = clf.predict_proba(frame)["refused"][0]
    assert (
        f"For row 0, the classifier decides that loan is refused, with a probability of {chance:.1%}." in told
    )
    assert "With job no and income low, the decision is the same whatever the other values are." in told
    assert (
        "Changing job from no to yes gives granted. Changing income from low to high gives granted." in told
    )
    page.locator("#rows tbody button").nth(9).click()
    assert "No single change would. One of the smallest that do: changing" in words(
        page.locator("#rows .why")
    )


def test_what_was_not_worked_out_for_a_row_is_said(clf, frame, visit):
    page = visit(aspx.audit(clf, frame, sample=0))
    page.locator("#rows tbody button").nth(9).click()
    assert words(page.locator("#rows .why")).count("to bound the work") == 2


def test_an_unobserved_cell_is_shown_as_not_recorded(frame, visit):
    clf = aspx.fit(frame, "loan", bins=3, missing="unobserved")
    page = visit(aspx.audit(clf, frame.assign(sex=frame.sex.where(frame.index > 2)), protected="sex"))
    assert "sex is not recorded in 3 rows" in words(page.locator("#findings"))
    choose(page, "#rows", "sex", "not recorded")
    page.locator("#rows tbody button").first.click()
    assert labels(page) == ["0", "1", "2"] and "made without sex" in words(page.locator(".why"))


def test_marks_have_words_for_a_screen_reader(loans, visit):
    row = visit(loans).locator("#rows tbody tr").first
    assert row.get_by_role("cell", name="no: any change flips the decision; critical").count() == 1
    assert row.get_by_role("cell", name="low: some changes flip the decision; potential").count() == 1


def test_a_flip_is_told_with_its_change_and_its_result(loans, visit):
    page = visit(loans)
    assert "Row 29 gets refused. Change its sex from female to male, and it gets granted." in words(
        page.locator("main")
    )
    choose(page, "#flips", "changed", "sex")
    assert words(page.locator("#flips tbody tr").first).startswith("29 refused sex female male granted")


def test_at_phone_width_the_page_fits_and_labels_can_be_read(child, visit):
    page = visit(aspx.audit(child, child.table().head(40), protected=["Age"]))
    page.set_viewport_size({"width": 390, "height": 800})
    page.locator("#rows tbody button").first.click()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    heights = page.locator("svg text").evaluate_all(
        "all => all.map(text => text.getBoundingClientRect().height)"
    )
    assert min(heights) >= 10
    for part in (page.locator(".why"), page.locator("#flips tbody td").nth(4)):
        assert part.bounding_box()["x"] + part.bounding_box()["width"] <= 390


def test_print_holds_the_findings_and_says_what_it_leaves_out(loans, visit):
    page = visit(loans)
    page.set_viewport_size({"width": 670, "height": 1000})
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    printed = words(page.locator("main"))
    assert (
        "These are the first 30 of 59" in printed
        and "200 rows and their explanations are not printed" in printed
    )
    assert "100 rows with refused" in printed and not page.locator("#rows").is_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 670
    style = "(element, name) => getComputedStyle(element)[name]"
    assert page.locator(".track span").first.evaluate(style, "printColorAdjust") == "exact"
    assert page.locator("figure:has(svg)").first.evaluate(style, "breakInside") == "avoid"


def test_labels_stay_text(visit):
    names, image = ["</script><script>alert(1)</script>", "<b>"], "<img src=x onerror=alert(1)>"
    frame = pd.DataFrame({names[0]: [image, "<!--"], names[1]: "__proto__", '"><img>': [image, "-"]})
    frame.index = pd.Index([image, 'a"b\\'], name=image)
    clf = aspx.fit(frame, '"><img>')
    page = visit(aspx.audit(clf, frame, protected=names, description=image, settings={image: image}))
    page.locator("#rows tbody button").first.click()
    assert page.locator("img").count() == 0 and page.locator("script").count() == 2
    assert image in page.locator("#rows td").all_inner_texts() and image in words(page.locator(".why"))


def test_adult_opens_with_who_is_affected_and_stays_small(adult, visit):
    clf = aspx.fit(adult, "Income")
    page, rich = (
        visit(aspx.audit(clf, adult, protected=["Race", "Gender"], sample=20)),
        clf.predict(adult).Income == ">50K",
    )
    for name, value, other in (("Gender", "Male", "Female"), ("Race", "White", "Black")):
        own = adult[rich & (adult[name] == value)]
        lost = (clf.predict(own.assign(**{name: other})).Income == "<=50K").sum()
        line = page.locator(
            "#findings li", has_text=f"Of the {len(own):,} rows with {name} {value} that get >50K"
        )
        assert f"{other} ({lost:,})" in words(line) or f"{lost:,} would get <=50K as {other}." in words(line)
        assert line.bounding_box()["y"] + line.bounding_box()["height"] < 720
    for column, value in (("changed", "Race"), ("from", "White"), ("to", "Black")):
        choose(page, "#flips", column, value)
    assert (status(page, "#flips"), status(page)) == (f"1 to 20 of {lost:,}", "1 to 20 of 30,162")
    assert page.locator("*").count() < 3000
