"""The report, in a real browser."""

import csv
import hashlib
from pathlib import Path

import pandas as pd
import pytest

import aspx

pytestmark = pytest.mark.slow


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
    assert status(page) == f"1 to 20 of {(frame.sex == 'male').sum()} rows"
    choose(page, "#rows", "age", "over 35.33, up to 51.67")
    assert labels(page) == list(map(str, frame.query("sex == 'male' and 35.33 < age <= 51.67").index[:20]))
    page.locator("#rows").get_by_text("Clear filters").click()
    for typed, found in (("17", ["17"]), ("Row 17", ["17"]), ("x", [])):
        page.locator("#rows").get_by_label("Filter by row").fill(typed)
        assert labels(page) == found
    assert status(page) == "No row matches" and words(page.locator("#rows tbody")) == "No row has row “x”."


def test_a_page_can_be_jumped_to(loans, visit):
    page = visit(loans)
    for number, expected in (("7", "121 to 140 of 200 rows"), ("99", "181 to 200 of 200 rows")):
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
    for expected in [("female", f"21 to 40 of {women} rows")] * 2 + [
        ("female", f"1 to 20 of {women} rows"),
        ("", "1 to 20 of 200 rows"),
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
    edges = page.locator("td, th, .why").evaluate_all("all => all.map(x => x.getBoundingClientRect().right)")
    assert max(edges) <= 390


def test_print_holds_the_findings_and_says_what_it_leaves_out(loans, visit):
    page = visit(loans)
    page.set_viewport_size({"width": 670, "height": 1000})
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    printed = words(page.locator("main"))
    assert (
        "These are the first 30 of 55" in printed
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
    assert (status(page, "#flips"), status(page)) == (f"1 to 20 of {lost:,} twins", "1 to 20 of 30,162 rows")
    assert page.locator("*").count() < 3000


def test_the_page_says_what_it_is_of_and_how_the_data_differs(loans, clf, frame, visit, tmp_path):
    page, differing = visit(loans), frame.index[clf.predict(frame).loan != frame.loan]
    clf.save(tmp_path / "saved.json")
    settings = words(page.locator(".settings"))
    assert hashlib.sha256((tmp_path / "saved.json").read_bytes()).hexdigest()[:16] in settings
    assert f"Version of aspx {aspx.__version__}" in settings and "Rows 200, with the fingerprint" in settings
    assert "sample 200; limit 10000" in settings and "not people" not in words(page.locator("main"))
    assert f"in {200 - len(differing)} of 200 rows (82.0%), and differ in 36." in words(page.locator("main"))
    choose(page, "#rows", "agree", "no")
    assert labels(page) == list(map(str, differing[:20]))
    page.locator("#rows tbody button").first.click()
    assert f"The data records {frame.loan[differing[0]]}." in words(page.locator(".why"))


def test_every_input_is_not_taken_for_people_and_critical_is_told_from_a_flip(child, visit):
    page = visit(aspx.audit(child, child.table(), sample=0))
    assert "every possible input, once each, and not people" in words(page.locator("main"))
    page.locator("#rows").get_by_label("Filter by row").fill("50")
    page.locator("#rows tbody button").click()
    assert "which need not change the decision" in words(page.locator(".why"))


def test_a_link_restores_the_filters_and_the_open_row_and_print_keeps_them(loans, frame, visit):
    page, men = visit(loans), list(map(str, frame.index[frame.sex == "male"]))
    choose(page, "#rows", "sex", "male")
    page.locator("#rows").get_by_text("Next").click()
    page.locator("#rows tbody button").nth(3).click()
    page.get_by_role("link", name="Settings").click()
    address = page.url
    page.goto("about:blank")
    page.goto(address)
    assert labels(page) == men[20:40] and f"For row {men[23]}," in words(page.locator(".why"))
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert labels(page) == men and page.locator(".why").is_visible()
    assert status(page).endswith("rows with sex “male”") and "are not printed" not in words(
        page.locator("main")
    )


def test_users_text_stays_text_in_the_saved_rows_and_the_address(visit):
    awkward = ["=1+1", 'a,"b"&c=#<i>', "-2", "@x"]
    frame = pd.DataFrame({"=cmd": awkward * 2, "kind": ["p"] * 4 + ["q"] * 4, "y": [0, 1] * 4})
    page = visit(aspx.audit(aspx.fit(frame, "y"), frame))
    choose(page, "#rows", "kind", "q")
    with page.expect_download() as download:
        page.locator("#rows").get_by_text("Save as CSV").click()
    header, *rows = csv.reader(Path(download.value.path()).read_text("utf-8-sig").splitlines())
    assert [row[header.index("'=cmd")] for row in rows] == ["'=1+1", awkward[1], "-2", "'@x"]
    choose(page, "#rows", "=cmd", awkward[1])
    page.reload()
    assert labels(page) == ["5"] and "<i>" not in page.url
    page.goto(page.url.partition("#")[0] + "#rows.0.row=%3Cimg%20src%3Dx%3E&rows.open=1e9&rows.page=x")
    assert "<img src=x>" in words(page.locator("#rows tbody")) and not page.locator("img").count()


def test_a_reason_avoids_protected_values_or_says_that_none_can(loans, clf, frame, visit):
    page, why = visit(loans), aspx.Explainer(clf)
    for row, phrase in ((17, "It needs no protected value."), (29, "needs a protected value.")):
        page.locator("#rows").get_by_label("Filter by row").fill(str(row))
        page.locator("#rows tbody button").click()
        told, number = words(page.locator("#rows .why")), len(why.prime_implicants(frame.iloc[row]))
        assert (
            phrase in told
            and (f"one of {number} sufficient" if number > 1 else "the only sufficient") in told
        )
    assert [at for at, kept in sorted(loans.enough.items()) if kept.keys() & {"sex", "age"}] == list(
        loans.biased
    )


def test_flipped_rows_outside_the_sample_get_a_reason_too(clf, frame):
    audit = aspx.audit(clf, frame, protected=["sex", "age"], sample=2)
    assert set(audit.biased) <= set(audit.enough) < set(frame.index)


def test_the_groups_that_hold_the_flipped_rows_have_their_counts_and_bases(loans, frame, visit):
    lines = visit(loans).locator("#subgroups tr").all()[1:]
    assert lines
    for line in lines:
        values = dict(part.split() for part in words(line.locator("th")).split(", "))
        inside = frame.index[(frame[list(values)] == pd.Series(values)).all(axis=1)]
        assert words(line.locator("td")) == f"{inside.isin(loans.biased).sum()} of {len(inside)} rows"
        assert not values.keys() & {"sex", "age"}


@pytest.mark.parametrize("most_tried", [4096, 7])
def test_each_minimal_joint_change_is_listed(visit, most_tried, monkeypatch):
    monkeypatch.setattr("aspx._audit.twins.MOST_TRIED", most_tried)
    domains = {"a": [0, 1], "b": [0, 1, 2], "c": [0, 1]}
    clf = aspx.from_function(lambda rows: (rows.a > 0) & (rows.b + rows.c > 0), domains, "y")
    page = visit(aspx.audit(clf, clf.table().head(1), protected=list("abc")))
    changes = [words(line).split(" False ")[1] for line in page.locator("#flips tbody tr").all()]
    assert sorted(change.partition(" True")[0] for change in changes) == [
        "a & b 0 & 0 1 & 1",
        "a & b 0 & 0 1 & 2",
        "a & c 0 & 0 1 & 1",
    ]


def test_closing_a_row_or_the_last_page_keeps_the_keyboards_place(loans, visit):
    page = visit(loans)
    page.locator("#rows tbody button").nth(4).focus()
    for key, open_rows in (("Enter", 1), ("Enter", 0), ("Space", 1), ("Escape", 0)):
        page.keyboard.press(key)
        assert (page.evaluate("document.activeElement.textContent"), page.locator(".why").count()) == (
            "4",
            open_rows,
        )
    page.locator("#rows").get_by_text("Next").press("Enter")
    page.locator("#rows").get_by_text("Previous").press("Enter")
    assert page.evaluate("document.activeElement.name") == "page"
