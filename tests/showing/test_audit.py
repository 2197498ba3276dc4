"""Audits, and their report in a real browser."""

import csv
import json
import shutil
import statistics

import oracle
import pandas as pd
import pytest
from random_classifiers import random_table

import aspx
from aspx import AspxError

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def parole(data):
    frame = aspx.read_data(data / "parole.csv")
    return aspx.audit(aspx.fit(frame, "violator", bins=7), frame, protected=["race", "male"])


@pytest.fixture
def hostile():
    names = ["</script><script>alert(1)</script>", "=1+1"]
    frame = pd.DataFrame(
        {names[0]: ["<img src=x onerror=alert(1)>", "<!--"], names[1]: "@x", "c": ["=2+2", "-"]}
    )
    frame.index = ["+cmd", 'a"b\\']
    return aspx.audit(aspx.fit(frame, "c"), frame, protected=names)


@pytest.fixture
def visit(absent, tmp_path):
    """Opens a report with the network off. The test fails on any console message, dialog or request."""
    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        program = None
    if program is None:
        absent("this needs playwright, and Chromium on the PATH")
    trouble = []
    with sync_playwright() as playwright:
        page = (
            playwright.chromium.launch(executable_path=program, args=QUIET)
            .new_context(offline=True)
            .new_page()
        )
        for event in ("console", "pageerror"):
            page.on(event, lambda message: trouble.append(message))
        page.on("dialog", lambda dialog: (trouble.append(dialog), dialog.dismiss()))
        page.on("request", lambda request: request.url.endswith("report.html") or trouble.append(request))

        def open_report(audit):
            audit.save(tmp_path / "report.html")
            page.goto((tmp_path / "report.html").as_uri())
            return page

        yield open_report
    assert trouble == []


def test_race_is_critical_in_ten_parole_records(parole):
    assert parole.influence().groupby("observation")["critical"].sum()["race"] == 10
    assert [(flip.observation, flip.critical) for flip in parole.flips] == [("race", True)] * 10
    assert parole.rows()["flips"].map(len).sum() == 10
    for flip in parole.flips:
        assert {name for name in flip.twin if flip.twin[name] != flip.evaluation[name]} == {
            "race",
            "violator",
        }


@pytest.mark.parametrize("seed", range(20))
def test_an_audit_agrees_with_the_oracle(seed):
    case = random_table(seed)
    protected, *others = case.observations
    audit = aspx.audit(case.clf, pd.DataFrame(case.sigma), target=case.target, protected=[protected])
    flipped = [
        at
        for at, e in enumerate(case.sigma)
        if any(oracle.agree(row, e, others) and row[case.target] != e[case.target] for row in case.sigma)
    ]
    assert [flip.position for flip in audit.flips] == flipped
    assert all(
        flip.twin in case.sigma and oracle.agree(flip.twin, flip.evaluation, others) for flip in audit.flips
    )
    for value, name, rows, critical, _ in audit.influence().itertuples(index=False):
        own = [
            oracle.counterfactual(case.sigma, case.influences, e, case.target)
            for e in case.sigma
            if e[case.target] == value
        ]
        assert (rows, critical) == (len(own), sum(name in dict(edges) for _, edges, _ in own))
    counts = [len(oracle.prime_implicants(case.sigma, case.observations, e, case.target)) for e in case.sigma]
    (found,) = [statistic for statistic in audit.statistics if statistic.kind == "prime_implicants"]
    assert (found.mean_count, found.single) == pytest.approx(
        (statistics.fmean(counts), counts.count(1) / len(counts))
    )


def test_a_sample_and_a_limit_are_stated(wide):
    audit = aspx.audit(aspx.fit(wide, "class"), wide.head(10), sample=2, limit=5)
    assert "prime implicants: at least 5.0 a row" in str(audit) and "over 2 rows, 2 of them cut short" in str(
        audit
    )
    assert "a sample of 2" in audit.to_html() and "2 rows cut short" in audit.to_html()


def test_bad_requests_are_refused(admissions, tmp_path):
    clf = admissions.classifier
    with pytest.raises(AspxError, match="unknown observation 'race'"):
        aspx.audit(clf, clf.table(), protected=["race"])
    with pytest.raises(AspxError, match="no rows"):
        aspx.audit(clf, clf.table().head(0))
    with pytest.raises(AspxError, match=r"end its name with .html, .csv, .json"):
        aspx.audit(clf, clf.table()).save(tmp_path / "report.txt")


def test_labels_stay_text_in_csv_and_are_exact_in_json(hostile, tmp_path):
    hostile.save(tmp_path / "rows.csv")
    hostile.save(tmp_path / "rows.json")
    _, first, second = csv.reader((tmp_path / "rows.csv").read_text().splitlines())
    assert (first[:2], second[:2]) == (["'+cmd", "'=2+2"], ['a"b\\', "-"])
    assert [row["prediction"] for row in json.loads((tmp_path / "rows.json").read_text())["rows"]] == [
        "=2+2",
        "-",
    ]


def test_the_parole_report_works_offline(parole, visit):
    page = visit(parole)
    assert page.locator("#flips output").inner_text() == "1 to 10 of 10"
    assert page.locator("svg").count() == 5
    page.locator("#rows button", has_text="Next").click()
    assert page.locator("#rows output").inner_text() == "21 to 40 of 675"
    page.locator("#rows input").fill("male=0")
    assert page.locator("#rows output").inner_text() == "1 to 20 of 130"


def test_labels_stay_text_in_the_page(hostile, visit):
    page = visit(hostile)
    assert page.locator("img").count() == 0
    assert "<img src=x onerror=alert(1)>" in page.locator("#rows td").all_inner_texts()


def test_the_report_stays_small_at_thirty_thousand_rows(adult, visit):
    page = visit(aspx.audit(aspx.fit(adult, "Income"), adult, protected=["Race", "Gender"], sample=20))
    assert page.locator("#rows output").inner_text() == "1 to 20 of 30,162"
    assert page.locator("*").count() < 3000


def test_a_long_data_set_has_its_implicants_counted_on_a_sample(admissions):
    rows = admissions.classifier.table().sample(2001, replace=True, random_state=0)
    counted = {s.kind: s.rows for s in aspx.audit(admissions.classifier, rows).statistics}
    assert (counted["counterfactual"], counted["prime_implicants"]) == (2001, 500)
