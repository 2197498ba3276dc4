import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingClassifier

import aspx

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
    """Opens an audit or an account with the network off. Any console message, dialog or request fails."""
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


@pytest.fixture(scope="session")
def boosted_ages():
    """A model that cuts age into slivers and favours the middle-aged, its rows, and their audit."""
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.integers([18, 0, 0], [80, 4, 2], (300, 3)), columns=["age", "pay", "sex"])
    score = rows.pay + rows.sex - abs(rows.age - 55) / 8 + random.normal(size=300)
    model = GradientBoostingClassifier(n_estimators=30, learning_rate=0.5, random_state=0)
    model.fit(rows, np.where(score > 0, "yes", "no"))
    rows = rows.head(80)
    audit = aspx.audit(aspx.from_sklearn(model, target="y"), rows, protected=["age", "sex"], sample=0)
    assert len(audit.domains["age"]) > 20
    return model, rows, audit
