"""The report, in a real browser."""

import csv
import hashlib
import re
from pathlib import Path

import numpy as np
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
    assert (
        status(page) == "No row matches"
        and words(page.locator("#rows tbody")) == "No row of this audit is named “x”."
    )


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
        one_of_several = rf"{other} \((all {lost:,}|{lost:,} of those [\d,]+)\)"
        assert re.search(rf"{one_of_several}|{lost:,} would get <=50K as {other}\.", words(line))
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
    page.goto(page.url.partition("#")[0] + "#rows.find=%3Cimg%20src%3Dx%3E&rows.row=%3Cimg%3E&rows.page=x")
    assert "<img src=x>" in words(page.locator("#rows tbody")) and not page.locator("img").count()


def test_a_reason_avoids_protected_values_or_says_that_none_can(loans, clf, frame, visit):
    page, why = visit(loans), aspx.Explainer(clf)
    for row, phrase in ((17, "It does not need age or sex."), (29, "needs its age or sex.")):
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


def test_each_protected_observation_has_its_own_groups_with_their_counts(loans, frame, visit):
    ages = pd.cut(frame.age, [0, 35.33, 51.67, 99], labels=["up to 35.33", "middle", "over 51.67"])
    labelled = frame.assign(age=ages)
    flipped = {
        name: [flip.row for flip in loans.flips if flip.observation == name] for name in ("age", "sex")
    }
    flipped["several changes but no single one"] = list(loans.joint_twins)
    figures = visit(loans).locator(".subgroups").all()
    for (cause, rows), figure in zip(flipped.items(), figures, strict=True):
        held = set()
        for line in figure.locator("tbody tr").all():
            values = dict(part.split(" ", 1) for part in words(line.locator("th")).split(", "))
            inside = frame.index[(labelled[list(values)] == pd.Series(values)).all(axis=1)]
            assert words(line.locator("td")) == f"{inside.isin(rows).sum()} of {len(inside)} rows"
            assert cause not in values and inside.isin(rows).any()
            held.update(inside)
        assert held >= set(rows) and f"all {len(rows)} rows flipped by {cause}." in words(figure)


@pytest.mark.parametrize("most_tried", [4096, 7])
def test_each_minimal_joint_change_is_listed(visit, most_tried, tune):
    tune(most_joint_values=most_tried)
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


def test_a_boosted_models_row_shows_its_own_age_and_a_line_for_each_way(boosted_ages, visit):
    model, rows, audit = boosted_ages
    page = visit(audit)
    assert page.locator("#rows tbody [data-column=age]").all_inner_texts() == list(map(str, rows.age[:20]))
    choose(page, "#flips", "changed", "age")
    ages = np.arange(18, 80)
    seen = set()
    for cells in page.locator("#flips tbody tr").all_inner_texts():
        label, _, _, own, ranges, decision, *_ = cells.strip().split("\t")
        told = {age for part in ranges.split(" or ") for age in ages if age in ages_in(part)}
        higher = min(told) > int(own)
        twins = rows.loc[[int(label)] * len(ages)].assign(age=ages)
        on_that_side = (ages > int(own)) == higher
        assert told == set(ages[on_that_side & (model.predict(twins) == decision)])
        assert int(own) == rows.age[int(label)] and (label, higher) not in seen
        seen.add((label, higher))
    assert len(seen) == 20
    for sentence in str(audit).splitlines()[2:4]:
        assert sentence.strip() in words(page.locator(".direction").first)


def ages_in(text):
    numbers = list(map(int, re.findall(r"\d+", text)))
    return range(0 if "up to" in text else numbers[0], 999 if "and over" in text else numbers[-1] + 1)


@pytest.mark.parametrize(
    ("towns", "more"), [(6, "2 more groups."), (20, "8 more groups, and the audit's JSON")]
)
def test_the_opening_promises_just_the_groups_that_the_chart_has(visit, towns, more):
    clf = aspx.from_function(lambda rows: rows.town % 2, {"town": range(towns)}, "y")
    audit = aspx.audit(clf, clf.table(), protected="town")
    page = visit(audit)
    assert f"The chart below has {more}" in words(page.locator("#findings"))
    assert page.locator("#findings li").count() + int(more[0]) == page.locator(".groups tbody").count()
    assert len(audit.to_dict()["findings"][0]["groups"]) == towns


def test_a_saved_table_says_what_it_is_of_and_how_it_was_filtered(loans, frame, visit):
    page = visit(loans)
    choose(page, "#rows", "sex", "male")
    with page.expect_download() as download:
        page.locator("#rows").get_by_text("Save as CSV").click()
    rows = list(csv.DictReader(Path(download.value.path()).read_text("utf-8-sig").splitlines()))
    assert [int(row["age"]) for row in rows] == frame.age[frame.sex == "male"].tolist()
    assert rows[0]["filter"] == "sex “male”"
    for heading, text in loans.about.items():
        assert f"{heading}: {text}" in rows[0]["about"]
        assert f"{heading} {text}" in words(page.locator(".settings"))


def link_to(page, label, table="#rows"):
    """Open a row, and give the link that its control copies."""
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.locator(table).get_by_role("searchbox").fill(label)
    page.locator(f"{table} tbody button").last.click()
    page.get_by_text("Copy a link to this row").click()
    page.get_by_text("Link copied.").wait_for()
    return page.evaluate("navigator.clipboard.readText()")


def follow(page, link):
    page.goto("about:blank")
    page.goto(link)


def is_in_view(locator):
    return 0 <= locator.bounding_box()["y"] < 720


@pytest.fixture
def named(frame):
    return frame[10:40].rename(index="P{}".format).rename_axis("person")


def test_a_link_lands_on_the_same_person_in_a_report_with_rows_in_another_order(clf, named, visit):
    link = link_to(visit(aspx.audit(clf, named, protected=["sex", "age"], sample=0)), "P35", "#flips")
    page = visit(aspx.audit(clf, named[::-1].drop(columns="loan"), protected=["sex", "age"], sample=0))
    for go in (page.goto, lambda link: follow(page, link)):  # pasted into the open report, and afresh
        go(link)
        page.wait_for_function("document.activeElement.textContent === 'P35'")
        assert "For row P35," in words(page.locator("#flips .why")) and is_in_view(page.locator(".why"))
        assert not page.locator(".notice").count()
    assert "sex male female" in words(page.locator("tr:has([aria-expanded=true])"))


def test_a_link_never_passes_off_someone_else_as_its_row(clf, named, visit, tmp_path):
    def opened(rows, link):
        """The age of the row that the link opens in a report on these rows, and any notice."""
        aspx.audit(clf, rows, sample=0).save(tmp_path / "report.html")
        follow(page, link)
        assert all(map(is_in_view, page.locator(".notice").all()))
        age = page.locator("tr:has([aria-expanded=true]) [data-column=age]")
        return "".join(age.all_inner_texts()), "".join(page.locator(".notice").all_inner_texts())

    rows, age = named[:3], named.age["P11"]
    older = rows.assign(age=rows.age + 1)
    page = visit(aspx.audit(clf, rows, sample=0))
    link = link_to(page, "P11")
    assert opened(rows.drop("P11"), link) == ("", "No row of this audit is named “P11”.")
    assert opened(older, link) == (
        str(age + 1),
        "The values of row P11 have changed since the link was made.",
    )
    assert opened(pd.concat([older, rows]), link) == (str(age), "")
    link = link_to(visit(aspx.audit(clf, rows.reset_index(drop=True), sample=0)), "1")
    shifted, notice = opened(rows[1:].reset_index(drop=True), link)
    assert shifted == "" and notice.endswith("so it may be someone else.")


def test_a_link_that_cannot_be_copied_is_shown(loans, visit):
    page = visit(loans)
    page.evaluate("navigator.clipboard.writeText = () => Promise.reject(); null")
    choose(page, "#rows", "sex", "male")
    page.locator("#rows").get_by_role("button", name="Copy link").click()
    assert page.get_by_label("Link to copy").input_value().endswith("report.html#rows.is.sex=male")


def test_a_search_says_why_a_row_is_not_among_the_flipped(clf, frame, visit):
    audit = aspx.audit(clf.excluding([{"job": "no", "income": "low"}]), frame, protected="sex", sample=0)
    page = visit(audit)
    for typed, answer in (
        ("1", "Row 1 is not flipped: no change to sex alters its decision."),
        ("0", "Row 0 was left out of the audit, since it has an excluded combination."),
        ("900", "No row of this audit is named “900”."),
    ):
        page.locator("#flips").get_by_label("Filter by row").fill(typed)
        assert words(page.locator("#flips tbody")).startswith(answer)


# The texts of the cells that take more than one line.
BROKEN = """cells => cells.filter(cell => {
    const range = document.createRange();
    range.selectNodeContents(cell.querySelector("button") ?? cell);
    return range.getClientRects().length > 1;
}).map(cell => cell.textContent)"""


def test_print_breaks_no_value_and_has_the_key_to_the_marks(loans, adult, visit):
    wide = aspx.audit(aspx.fit(adult, "Income"), adult[9960:9990], protected=["Gender", "Race"], sample=0)
    for audit, as_table in ((loans, True), (wide, False)):
        page = visit(audit)
        page.emulate_media(media="screen")
        page.locator("#rows").get_by_label("Filter by decision").select_option(index=1)
        page.locator("#flips tbody button").first.click()
        page.set_viewport_size({"width": 670, "height": 1000})
        page.emulate_media(media="print")
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        cells = page.locator(".browser tbody tr:not(.open) > :visible")
        assert cells.count() > 100 and cells.evaluate_all(BROKEN) == []
        assert page.evaluate("document.documentElement.scrollWidth") == 670
        assert page.locator("#rows thead").is_visible() == as_table
        assert page.locator("#rows .key").get_by_text("some changes flip it").is_visible()
        assert not page.locator("input:visible, select:visible, .controls button:visible, a:visible").count()


def test_at_phone_width_a_link_lands_on_its_row_and_all_fits(boosted_ages, visit):
    page = visit(boosted_ages[2])
    page.set_viewport_size({"width": 390, "height": 720})
    follow(page, link_to(page, "57"))
    assert "For row 57," in words(page.locator(".why")) and is_in_view(page.locator(".why"))
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    edges = page.locator("td, th, .value").evaluate_all(
        "all => all.map(x => x.getBoundingClientRect().right)"
    )
    assert max(edges) <= 390
