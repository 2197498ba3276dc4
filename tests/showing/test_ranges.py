"""Printed ranges are true of their numbers, neighbours print as one, and tied advice starts with each set."""

import csv
import itertools
import json
import random
import re

import case_pages
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

import aspx
from aspx._classifiers.backends import named
from aspx._variables.bins import NumberType, split_bins
from aspx._variables.ranges import Range
from aspx._variables.runs import indices_of, joined

NUMBER = r"-?[\d.]+(?:e[-+]\d+)?"
LABEL = rf"[<>]=?{NUMBER}|[(\[]{NUMBER}, {NUMBER}[)\]]"


def holds(label, figure):
    """Whether a printed range holds a printed number, read as a person would."""
    if label[0] in "<>":
        return eval(f"{figure} {label}")
    low, high = label[1:-1].split(", ")
    return eval(
        f"{low} {'<=' if label[0] == '[' else '<'} {figure} {'<=' if label[-1] == ']' else '<'} {high}"
    )


def check_numbers_are_in_their_ranges(text):
    pairs = re.findall(rf"= ({LABEL})(?: \(\w+\), here| \(here| \(from \S+ to) ({NUMBER})", text)
    assert pairs, text
    for label, figure in pairs:
        assert holds(label, figure), text
    for label, old in re.findall(rf"= ({LABEL}) \(from (\S+) to", text):
        assert not holds(label, old), text


def relabelled(clf, name, labels, folder):
    """The classifier as it loads from a file that has other labels for a variable's ranges."""
    clf.save(folder / "model.json")
    text = (folder / "model.json").read_text()
    for old, new in zip(clf.domains[name], labels, strict=False):
        text = text.replace(json.dumps(old), json.dumps(new))
    (folder / "model.json").write_text(text)
    return aspx.load(folder / "model.json")


def step_at(low, high):
    return DecisionTreeClassifier().fit(pd.DataFrame({"a": [low, high]}), [0, 1])


def check_an_accounts_numbers(text):
    """An account has the number first, and its ranges in words."""
    pairs = re.findall(rf"a = ({NUMBER}) \(([^)]+)\)", text)
    changes = re.findall(r"With a = (.+) \(now (\S+)\)", text)
    assert pairs and changes, text
    assert all(case_pages.holds(words, float(figure)) for figure, words in pairs), text
    assert not any(case_pages.holds(words, float(old)) for words, old in changes), text


def check_every_text(why, x):
    """Check the numbers in each kind's text, and give those texts."""
    texts = list(map(str, (why.prime_implicants(x), why.counterfactual(x), why.recourse(x))))
    for text in texts:
        check_numbers_are_in_their_ranges(text)
    account = str(why.account(x))
    check_an_accounts_numbers(account)
    return [*texts, account]


@pytest.mark.parametrize("seed", range(4))
def test_a_number_beside_a_cut_is_inside_the_range_printed_with_it(seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame({"a": np.sort(rng.normal(size=2) * 10.0 ** (3 * seed - 3)).repeat(10)})
    model = [DecisionTreeClassifier(), XGBClassifier(n_estimators=2, n_jobs=1)][seed % 2]
    why = aspx.Explainer(aspx.from_sklearn(model.fit(rows, np.repeat([0, 1], 10))))
    edge = float(re.search(NUMBER, why.classifier.domains["a"][0])[0])
    for share in (-1e-7, -3e-8, -1e-8, -1e-12, 0, 1e-12, 1e-8, 3e-8, 1e-7):
        for number in (edge * (1 + share), np.float32(edge * (1 + share))):
            check_every_text(why, {"a": number})


def test_a_rough_label_in_a_saved_file_gives_way_to_the_real_cut(tmp_path):
    clf = aspx.from_sklearn(step_at(20240212, 20240216))
    why = aspx.Explainer(relabelled(clf, "a", ["<=20240200", ">20240200"], tmp_path))
    x = {"a": 20240210}
    assert list(why.prime_implicants(x)) == [{"a": "<=20240200"}]
    for text in (*check_every_text(why, x), why.counterfactual(x).to_dot(), why.account(x).to_html()):
        assert "20240200" not in text


@pytest.mark.parametrize(
    ("number", "figure"),
    [
        (np.float32(0.1), "0.1"),
        (0.1234567890123, "0.1234567890123"),
        (1234567.125, "1234567.125"),
        (123456789012345, "123456789012345"),
    ],
)
def test_an_instances_number_has_all_the_digits_that_it_needs(number, figure):
    why = aspx.Explainer(aspx.from_sklearn(step_at(1, 2)))
    assert f"(here {figure})" in str(why.prime_implicants({"a": number}))
    assert f"(from {figure} to " in str(why.recourse({"a": number}))


@pytest.mark.parametrize(
    ("number", "words"),
    [(30.000001, "over 30 and up to 50"), (40, "from 31 to 50"), (29.5, "up to 30"), (50.5, "over 50")],
)
def test_a_widened_range_holds_the_instances_number(number, words):
    rows = pd.DataFrame({"a": [20, 35, 45, 60], "y": [0, 1, 1, 0]})
    why = aspx.Explainer(aspx.fit(rows, "y", bins={"a": [0, 30, 40, 50, 99]}))
    assert f"a {words} (here {number})" in str(why.prime_implicants({"a": number}, widen=True))


@pytest.mark.parametrize(
    ("label", "words", "phrase"),
    [
        ("<=17", "up to 17", "up to 17"),
        ("18 to 24", "18 to 24", "from 18 to 24"),
        (">=62", "62 and over", "from 62 up"),
        ("[-1.5, 2e-07)", "from -1.5, under 2e-07", "from -1.5 to under 2e-07"),
        (">9007199254740993", "over 9007199254740993", "over 9007199254740993"),
    ],
)
def test_a_range_is_put_in_words(label, words, phrase):
    assert (Range.parse(label).in_words(), Range.parse(label).as_phrase()) == (words, phrase)


def test_a_name_that_only_looks_like_a_number_is_no_range():
    assert Range.parse("1.2.3") is None and Range.parse("<.") is None


@pytest.mark.parametrize("seed", range(20))
def test_joined_changes_are_just_the_changes_that_were_given(seed):
    rng = random.Random(seed)
    grid = itertools.product([*"pqrs", None], "tuv", "xy")
    changes = [(dict(zip("abc", row, strict=True)), rng.random() < 0.8) for row in grid if rng.random() < 0.7]
    found = joined(changes, {"a": indices_of("pqrs"), "b": indices_of("tuv")})
    spread = [(row, outcome) for runs, outcome, _ in found for row in itertools.product(*runs.values())]
    assert sorted(spread, key=str) == sorted(
        ((tuple(x.values()), outcome) for x, outcome in changes), key=str
    )
    for runs, _, _ in found:
        assert runs["a"] == (None,) or "".join(runs["a"]) in "pqrs"
        assert "".join(runs["b"]) in "tuv" and len(runs["c"]) == 1


AGES = pd.DataFrame({"age": [17, 18, 24, 25, 60, 61, 62, 69, 70]})
TIERS = ["no", "low", "low", "low", "low", "high", "high", "high", "no"]


@pytest.fixture
def tiers(tmp_path):
    """Whole ages, in more ranges than the decisions need."""
    cuts = [17, 24, 60, 61, 69]
    rows = pd.DataFrame({"age": [*AGES.age, 65], "tier": [*TIERS, "low"]})
    clf = aspx.fit(rows, "tier", bins={"age": [0, *cuts, 99]}, alpha=0)
    labels = split_bins(cuts, NumberType(whole=True)).labels
    assert labels == ("<=17", "18 to 24", "25 to 60", "61", "62 to 69", ">=70")
    return relabelled(clf, "age", labels, tmp_path)


def test_single_changes_are_joined_only_if_they_get_the_same_decision(tiers):
    found = aspx.Explainer(tiers).counterfactual({"age": 17})
    assert [change.value for change in found.flips] == ["18 to 24", "25 to 60", "61", "62 to 69"]
    assert "age alone to a value from 18 to 60 or a value from 61 to 69 would flip" in str(found)


def test_pros_and_cons_join_neighbours_that_print_the_same_probability(tiers):
    why = aspx.Explainer(tiers)
    assert "(0.0% if <=60, 66.7% if 62 to 69, 0.0% if >=70)" in str(why.pros_and_cons({"age": 61}))
    # An account says what the decision would be, so it joins only those that agree in that too.
    told = str(why.account({"age": 61}))
    assert "age = 61: if it were 17 or under, the decision would be tier = no, and" in told
    assert "With age = 18 to 60 (now 61), the decision would be tier = low." in told
    assert "With age = 70 or over, or 17 or under (now 61), the decision would be tier = no." in told


def test_tied_advice_is_joined_and_gives_the_nearest_number(tiers):
    found = aspx.Explainer(tiers).recourse({"age": 75})
    assert str(found).splitlines()[:4] == [
        "4 cheapest changes would flip tier = no, at a cost of 1",
        "With neighbouring ranges joined, they come to 2:",
        "  age = 61 to 69 (from 75 to 69)  ->  tier = high",
        "  age = 18 to 60 (from 75 to 60)  ->  tier = low",
    ]
    assert "more" not in str(found) and len(found) == 4


def test_values_that_are_not_binned_are_never_joined(tmp_path):
    rows = pd.DataFrame({"size": ["1", "2", "3", "4"], "y": [0, 1, 1, 0]})
    clf = aspx.from_table(rows, "y")
    assert "size alone to 2 or 3 would" in str(aspx.Explainer(clf).counterfactual({"size": "1"}))
    assert "joined" not in str(aspx.Explainer(clf).recourse({"size": "1"}))
    assert "would get y = 1 with size = 2 or 3." in str(aspx.audit(clf, rows, protected=["size"]))


def test_an_audit_joins_twins_and_groups_in_its_text_and_its_csv(tiers, tmp_path):
    audit = aspx.audit(tiers, AGES, protected=["age"])
    assert "Of 4 with age 18 to 60 that get low, 4 would get high with age 61 to 69." in str(audit)
    twins = "with age up to 17 (all 3) or 70 and over (all 3)"
    assert f"Of 3 with age 61 to 69 that get high, 3 would get no {twins}." in str(audit)
    audit.save(tmp_path / "rows.csv")
    first = next(csv.DictReader((tmp_path / "rows.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert first["twins"] == "age = 18 to 60 -> low; age = 61 to 69 -> high"
    assert repr(audit.flips[0]) == "<Flip: row 0, age from <=17 to 18 to 60 or 61 to 69>"
    assert len(audit.flips[0].twins) == len(audit.rows()["twins"][0]) == 4


@pytest.mark.slow
def test_an_audits_page_joins_them_too(tiers, visit):
    page = visit(aspx.audit(tiers, AGES, protected=["age"]))
    new_ages = page.locator("#flips tbody td[data-column=to]").all_inner_texts()
    assert new_ages[:2] == ["18 to 60", "61 to 69"]
    assert set(new_ages) == {"up to 17", "18 to 60", "61 to 69", "70 and over"}
    page.locator("#rows tbody button").first.click()
    assert (
        "Changing age from 17 to a value from 18 to 60 gives low." in page.locator("#rows .why").inner_text()
    )
    text = " ".join(page.locator("main").inner_text().split())
    assert "18 to 60 and low: how many of 4 rows would get high" in text
    assert "Changing age alone to “18 to 60” or “61 to 69” would flip" in text


def explainer(clf, folder, edited):
    if not edited:
        return aspx.Explainer(clf)
    (folder / "recourse.lp").write_text((aspx.encodings_path() / "recourse.lp").read_text() + "_edited.")
    return aspx.Explainer(clf, encodings=folder)


@pytest.mark.parametrize("limit", [None, 10, 3])
@pytest.mark.parametrize("how", ["shipped", "where", "edited"])
@pytest.mark.parametrize("backend", ["table", "ensemble"])
def test_tied_advice_starts_with_the_nearest_change_of_each_set(backend, how, limit, tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers([18, 0, 0], [70, 8, 2], (400, 3)), columns=["age", "pay", "job"])
    labels = (rows.age > 40) | (rows.age < 22) | (rows.pay > 5) | (rows.job == 1)
    model = RandomForestClassifier(5, random_state=0).fit(rows, labels ^ (rng.random(400) < 0.05))
    clf, x = aspx.from_sklearn(model), {"age": 35, "pay": 2, "job": 0}
    with named(backend):
        why = explainer(clf, tmp_path, how == "edited")
    where = ':- change("age",_), change("pay",_).' if how == "where" else None
    found = why.recourse(x, limit=limit, where=where)
    assert sorted(name for change in found[:3] for name in change) == ["age", "job", "pay"]
    assert len(set(found)) == len(found) == (limit or len(found)) and found.complete == (limit is None)
    assert model.predict(pd.DataFrame([clf.apply(x, change) for change in found])).all()
    for change in found[:3]:
        ((name, label),) = change.items()
        ranges = clf.domains[name]
        flips = model.predict(pd.DataFrame([clf.apply(x, {name: other}) for other in ranges]))
        distances = np.abs(np.arange(len(ranges)) - ranges.index(clf.evaluate(x)[name]))
        assert distances[ranges.index(label)] == distances[flips].min()


@pytest.mark.parametrize("edited", [False, True])
def test_a_grid_of_tied_ranges_crowds_out_no_other_set(edited, tmp_path):
    """Each of a, b and c adds the same to the odds from 20 up, and any two of them are enough."""
    levels = np.arange(60)
    rows = pd.DataFrame({"a": levels, "b": levels, "c": levels, "y": levels >= 20})
    rows = pd.concat([rows] * 20)
    clf = aspx.fit(rows, "y", bins={name: [*(levels - 0.5), 60] for name in "abc"})
    found = explainer(clf, tmp_path, edited).recourse(dict.fromkeys("abc", 0), limit=50)
    after = [clf.apply(dict.fromkeys("abc", 0), change) for change in found[:3]]
    assert sorted(tuple(row.values()) for row in after) == [(0, 20, 20), (20, 0, 20), (20, 20, 0)]
    assert (len(found), found.cost, found.complete) == (50, 2, False)
