"""What an audit says of each protected observation, and of its own data."""

import csv
import itertools
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import aspx

LOANS = Path(__file__).parents[2] / "examples/loans.csv"
AGES = np.arange(18, 80)


@pytest.fixture(scope="module")
def approved(boosted_ages):
    """Whether the model itself says yes: for each row, and for each row at each age."""
    model, rows, _ = boosted_ages
    by_age = np.column_stack([model.predict(rows.assign(age=age)) == "yes" for age in AGES])
    return model.predict(rows) == "yes", by_age


def ways(rows, approved):
    """Whether some lower age, and some higher one, flips each row."""
    now, by_age = approved
    flips = by_age != now[:, None]
    own = rows.age.to_numpy()[:, None]
    return (flips & (own > AGES)).any(axis=1), (flips & (own < AGES)).any(axis=1)


def ages_in(label):
    numbers = list(map(int, re.findall(r"\d+", label)))
    return [
        age for age in AGES if (age >= numbers[0] or "<" in label) and (age <= numbers[-1] or ">" in label)
    ]


def test_whom_age_favours_is_what_the_model_itself_does(boosted_ages, approved):
    _, rows, audit = boosted_ages
    now, by_age = approved
    lower, higher = ways(rows, approved)
    for_yes = np.where(now, lower & ~higher, higher & ~lower).sum()
    for_no = (lower ^ higher).sum() - for_yes
    assert for_yes > for_no > 0
    assert f"A higher age favours yes in {for_yes} of these rows and no in {for_no}." in str(audit)
    assert f"It goes both ways in {(lower & higher).sum()} rows." in str(audit)

    lean = audit.to_dict()["findings"][0]["lean"]
    approvals = by_age.sum(axis=0)
    for extreme, count in ((lean["best"], approvals.max()), (lean["worst"], approvals.min())):
        assert extreme["rows"] == count
        assert [age for label in extreme["values"] for age in ages_in(label)] == list(
            AGES[approvals == count]
        )
    assert f"({approvals.max()} rows), and the fewest with age " in str(audit)


def test_slivers_of_age_make_a_few_bands_that_hold_each_flipped_row_once(boosted_ages, approved):
    _, rows, audit = boosted_ages
    lower, higher = ways(rows, approved)
    finding = audit.to_dict()["findings"][0]
    assert len(finding["groups"]) <= 8
    assert sum(group["rows"] for group in finding["groups"]) == finding["rows"] == (lower | higher).sum()
    for group in finding["groups"]:
        inside = rows.age.isin(ages_in(group["value"])) & (approved[0] == (group["decision"] == "yes"))
        expected = {"a lower value": lower[inside].sum(), "a higher value": higher[inside].sum()}
        assert {twin["value"]: twin["rows"] for twin in group["twins"]} == {
            way: count for way, count in expected.items() if count
        }
        band = re.sub(r">=(\d+)", r"\1 and over", group["value"]).replace("<=", "up to ")
        who = f"{inside.sum()} with age {band} that get {group['decision']}"
        told = f"Of {who}, {group['rows']} would get {group['twin_decision']} with a "
        assert told in str(audit) and group["size"] == inside.sum()


def test_the_csv_file_has_each_rows_own_age_and_just_the_ages_that_flip_it(boosted_ages, approved, tmp_path):
    _, rows, audit = boosted_ages
    now, by_age = approved
    audit.save(tmp_path / "rows.csv")
    for at, record in enumerate(csv.DictReader((tmp_path / "rows.csv").read_text().splitlines())):
        assert record["protected"] == f"age = {rows.age[at]} & sex = {rows.sex[at]}"
        twins = re.findall(r"(?:^|; )age = ([^&;]+) ->", record["twins"])
        told = [age for twin in twins for label in twin.split(" or ") for age in ages_in(label)]
        assert sorted(told) == list(AGES[by_age[at] != now[at]]) and len(twins) <= 2


@pytest.mark.parametrize(
    ("protected", "words"),
    [
        ("ab", "That is {a} for a, {b} for b and {joint} only when both change, less {extra} counted twice"),
        ("abc", "{c} for c and {joint} only when several change, less {extra} repeats of rows"),
    ],
)
def test_the_total_of_flipped_rows_is_shown_to_add_up(protected, words):
    rows = pd.DataFrame(itertools.product((0, 1), repeat=3), columns=list("abc"))
    clf = aspx.from_function(lambda x: x.a & x.b & x.c, dict.fromkeys("abc", (0, 1)), "y")
    # Each name flips the row of ones and the row that lacks only it. Any other row needs several changes.
    total = 2 ** len(protected)
    joint = total - 1 - len(protected)
    expected = words.format(a=2, b=2, c=2, joint=joint, extra=len(protected) - 1)
    audit = aspx.audit(clf, rows, protected=list(protected))
    for told in (str(audit), audit.to_html()):
        assert f"alone or together, flips {total} rows." in told and expected in told


def test_ordered_categories_lean_too_and_a_blank_is_neither_higher_nor_lower():
    sizes = pd.Categorical(["small", "medium", "large", None] * 2, ["small", "medium", "large"], ordered=True)
    rows = pd.DataFrame({"size": sizes, "y": ["no", "yes", "yes", "no"] * 2})
    clf = aspx.fit(rows, "y")
    assert "A higher size favours yes in every one of these rows." in str(
        aspx.audit(clf, rows[:3], protected="size")
    )
    with_blanks = str(aspx.audit(clf, rows, protected="size"))
    assert "size alone flips 8 rows" in with_blanks and "favours yes in 6 of these rows." in with_blanks
    assert "It is missing in 2 flipped rows." in with_blanks


def test_a_number_that_its_rounded_label_does_not_hold_is_not_printed_beside_it(tmp_path):
    rows = pd.DataFrame({"a": [5, 12, 20], "y": [0, 0, 1]})
    aspx.fit(rows, "y", bins={"a": [0, 14, 99]}).save(tmp_path / "model.json")
    rough = (tmp_path / "model.json").read_text().replace("<=14", "<=10").replace(">14", ">10")
    (tmp_path / "model.json").write_text(rough)
    audit = aspx.audit(aspx.load(tmp_path / "model.json"), rows, protected="a", sample=0)
    assert audit.rows()["protected"].tolist() == [{"a": 5}, {"a": "<=10"}, {"a": 20}]


def test_the_fingerprint_is_of_the_data_as_it_was_given():
    frame = aspx.read_data(LOANS)
    clf = aspx.fit(frame, "loan", bins=3).excluding([{"job": "no", "income": "low"}])
    rows = frame.head(4)

    def fingerprint(rows):
        return aspx.audit(clf, rows, sample=0).about["Rows"]

    others = [
        rows.assign(age=rows.age + np.array([0, 1, 0, 0])),  # within its bin
        rows.assign(age=rows.age + np.array([1, 0, 0, 0])),  # of a row that is left out
        rows.assign(loan="refused"),
        rows.rename(index={1: 7}),
    ]
    assert len({fingerprint(each) for each in (rows, *others)}) == 5
    assert fingerprint(rows) == fingerprint(rows.astype({"sex": "category", "job": object, "age": "int32"}))


def test_an_audit_from_python_names_its_model_data_options_and_what_it_left_out(tmp_path):
    frame = aspx.read_data(LOANS)
    clf = aspx.fit(frame, "loan", bins=3).excluding([{"job": "no", "income": "low"}])
    men = frame[frame.sex == "male"]
    audit = aspx.audit(clf, men, protected="age", sample=2)
    audit.save(tmp_path / "rows.csv")
    first = next(csv.DictReader((tmp_path / "rows.csv").read_text().splitlines()))
    excluded = ((men.job == "no") & (men.income == "low")).sum()
    for told in (first["about"], audit.to_html(), str(audit.to_dict()["about"])):
        assert "naive Bayes, which reads 5 columns" in told
        assert "loans.csv, which has 200 rows" in told and f"{len(men)}, with the fingerprint" in told
        assert "sample 2; limit 10000; exclusions 1" in told
        assert f"{excluded} rows with an excluded combination" in told
    assert "Target: loan | Protected: age" in first["about"]


def audit_of_codes(recorded):
    """Audit four rows, three of them men, under a rule that only men are violators."""
    clf = aspx.from_table(pd.DataFrame({"male": [0, 1], "violator": [0, 1]}), "violator")
    return aspx.audit(clf, pd.DataFrame({"male": [0, 1, 1, 1], "violator": recorded}), protected=["male"])


def text_and_page(audit, tmp_path):
    audit.save(tmp_path / "report.html")
    page = re.sub("<[^>]*>", "", (tmp_path / "report.html").read_text(encoding="utf-8"))
    return str(audit), " ".join(page.split())


def test_values_that_are_numbers_are_told_with_their_variables(tmp_path):
    for text in text_and_page(audit_of_codes([0, 1, 1, 1]), tmp_path):
        assert "with male = 1 that get violator = 1, 3 would get violator = 0 with male = 0." in text
        assert "male = 1 gets violator = 1 and male = 0 gets violator = 0." in text


def test_agreement_stands_beside_that_of_the_commonest_recorded_decision(tmp_path):
    for text in text_and_page(audit_of_codes([0, 0, 0, "unknown"]), tmp_path):
        assert "in 1 of 3 rows (33.3%)" in text
        assert "Always deciding violator = 0 would agree in 3 (100.0%)." in text
        assert "That leaves out 1 row whose violator is blank, or is none of" in text


def test_an_audit_says_why_it_reports_no_agreement(tmp_path):
    for text in text_and_page(audit_of_codes(["kept", "broke", "kept", "kept"]), tmp_path):
        assert "Agreement with the recorded violator is not reported" in text
        assert "classes: 0, 1. Rewrite the column in those" in text
