"""Text, graphs and notebooks, in which users' labels stay text."""

import dataclasses
import re
import subprocess
import sys
from xml.etree import ElementTree

import oracle
import pandas as pd
import pytest
from random_classifiers import cases_for

import aspx
from aspx import AspxError
from aspx._explanations.counterfactual.graph import can_draw

HOSTILE = ["<script>alert(1)</script>", "[red]", 'a"b\\', "=1+1", "&lt;\\N", "\x1b[31m"]


@pytest.fixture
def plotting(absent):
    if not can_draw():
        absent("the plot extra is not installed")


@pytest.fixture
def hostile():
    """A classifier whose every name and value would do something, were it taken for markup."""
    domains = {name: [name, "other"] for name in HOSTILE}
    clf = aspx.from_function(
        lambda rows: (rows != "other").all(axis=1).map({True: HOSTILE[0], False: "no"}), domains, "</svg>"
    )
    return aspx.Explainer(clf).counterfactual({name: name for name in HOSTILE})


def html(result):
    return result._repr_mimebundle_().get("text/html")


def test_a_counterfactual_prints_as_a_tree_with_plain_sentences(admissions, applicant):
    assert str(admissions.counterfactual(applicant)).splitlines() == [
        "admit = -",
        "├── gpa = - (critical)",
        "├── first_time = - (potential)",
        "└── exam = - (potential)",
        "Any change to gpa alone would flip the decision now.",
        "A change to first_time or exam could flip it in some cases.",
        "The probability of admit = - is 96.5%.",
        "The runner-up is +, at 3.5%.",
    ]


def test_a_cycle_prints_and_has_paths():
    frame = pd.DataFrame({"o": [0, 1], "a": [0, 1], "b": [0, 1]})
    clf = aspx.from_table(frame, ["a", "b"], influences=[("a", "b"), ("b", "a")])
    found = aspx.Explainer(clf, "a").counterfactual({"o": 0})
    assert str(found).splitlines()[1:3] == [
        "└── b = 0 (critical), inferred",
        "    └── a = 0 (critical), inferred, explained elsewhere",
    ]
    assert found.paths() == (("b", "a"),)


def test_a_walk_prints_as_a_story(admissions, applicant):
    assert str(admissions.walk(applicant)).splitlines() == [
        "A guided walk from admit = -:",
        "  1. Change gpa from - to +, a critical influence.",
        "After 1 step, the decision flips to +.",
        "The probability of admit = - is 96.5%.",
    ]


def test_a_thousand_implicants_show_as_a_summary_and_the_shortest_few(wide):
    found = aspx.Explainer(aspx.fit(wide, "class")).prime_implicants(wide.iloc[0], limit=1000)
    assert len(found[0]) == min(map(len, found))
    for shown in (str(found), html(found)):
        assert all(words in shown for words in ("1,000 prime implicants", "Incomplete", "and 990 more"))
    assert len(str(found).splitlines()) == 14


def test_the_graph_marks_the_target_and_tells_edges_apart_by_line(admissions, applicant):
    lines = admissions.counterfactual(applicant).to_dot().splitlines()
    drawn = [line for line in lines if "->" in line and "Legend" not in line]
    assert (
        ["solid" in line for line in drawn]
        == ["dashed" not in line for line in drawn]
        == [True, False, False]
    )
    assert ["admit" in line for line in lines if "peripheries=2" in line] == [True]
    assert any("Legend" in line for line in lines)


@pytest.mark.parametrize(
    ("suffix", "start"), [("svg", b"<?xml"), ("PNG", b"\x89PNG"), ("pdf", b"%PDF"), ("dot", b"digraph")]
)
def test_a_graph_is_drawn_in_each_format(plotting, hostile, tmp_path, suffix, start):
    hostile.plot(tmp_path / f"graph.{suffix}")
    assert (tmp_path / f"graph.{suffix}").read_bytes().startswith(start)


def test_labels_stay_text_in_the_graph_and_the_terminal(plotting, hostile, tmp_path):
    hostile.plot(tmp_path / "graph.svg")
    texts = {node.text for node in ElementTree.parse(tmp_path / "graph.svg").iterfind(".//{*}text")}
    assert texts >= {*HOSTILE[:-1], "\\x1b[31m", "</svg>"}
    assert "<script" not in html(hostile)
    assert "\x1b" not in str(hostile) and "[red] = [red] (critical)" in str(hostile)


def test_classifiers_rules_and_enumerations_show_as_escaped_html():
    clf = aspx.fit(pd.DataFrame({"<b>": ["<i>", "x"], "c": ["<u>", "y"]}), "c")
    for result in (clf, aspx.extract_rules(clf), aspx.Explainer(clf).contrastive({"<b>": "x"})):
        assert "<table>" in html(result) and "&lt;b&gt;" in html(result)
        assert not any(tag in html(result) for tag in ("<b>", "<i>", "<u>"))


def test_without_the_plot_extra_drawing_says_how_to_get_it_and_notebooks_show_text(
    hostile, tmp_path, monkeypatch
):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    with pytest.raises(AspxError, match=r'pip install "\.\[plot\]"'):
        hostile.plot(tmp_path / "graph.svg")
    hostile.plot(tmp_path / "graph.dot")
    assert hostile._repr_mimebundle_() == {"text/plain": str(hostile)}
    clf = aspx.examples.admissions()
    assert "(critical)" in aspx.audit(clf, clf.table()).to_html()


@pytest.mark.parametrize("seed", range(8))
def test_the_single_changes_that_flip_the_decision_equal_brute_force(representation, seed):
    for case in cases_for(representation, seed):
        why = aspx.Explainer(case.clf, case.target)
        for e in case.instances():
            near = [
                (o, row[o], row[case.target])
                for o in case.observations
                for row in case.sigma
                if row[o] != e[o] and oracle.agree(row, e, set(case.observations) - {o})
            ]
            flips = {change for change in near if change[2] != e[case.target]}
            decisive = {o for o, _, _ in flips} - {o for o, _, _ in set(near) - flips}
            for layered in (None, False):
                found = why.counterfactual(e, layered=layered)
                assert (sorted(found.flips), set(found.decisive)) == (sorted(flips), decisive)


def test_a_flip_is_told_though_no_influence_on_the_decision_is_critical(child):
    why, rows = aspx.Explainer(child), child.table()
    assert "Any change to XrayReport alone would flip the decision now." in str(
        why.counterfactual(rows.iloc[15])
    )
    told = str(why.counterfactual(rows.iloc[700]))
    assert "Changing XrayReport alone to Normal, Plethoric or Grd_Glass would flip the decision now." in told
    assert "held fixed, any change to LVH (inferred) or DuctFlow (inferred) would flip it." in told


def unwrapped(text):
    """Join the lines into which a graph's legend breaks a sentence."""
    return re.sub(r"</td></tr><tr><td[^>]*>    ", " ", text)


def test_a_finding_that_flips_alone_and_is_not_critical_is_told_why(child, child_case):
    found = aspx.Explainer(child).counterfactual(child_case)
    for text in (str(found), unwrapped(found.to_dot())):
        assert "LVHreport" in re.search("straight to it, and (.*) can flip it only indirectly", text)[1]
        assert "moves some of those as it flips it" in text and "any change flips" not in text


@pytest.mark.parametrize(
    ("values", "inferred", "reason"),
    [
        ([0, 1, 2], lambda a, b: 0, "and for a only some do."),
        ([0, 1, None], lambda a, b: 0, "and for a only a recorded value does."),
        ([0, 1], lambda a, b: a, "and a change to a moves some of those as it flips it."),
        ([0, 1], lambda a, b: 0, "when findings further off change, and for a it may not."),
    ],
)
def test_the_reason_why_it_is_not_critical_is_the_true_one(values, inferred, reason):
    rows = [(a, b, inferred(a, b), int(a == 1 and b == 0)) for a in values for b in (0, 1)]
    frame = pd.DataFrame(rows, columns=["a", "b", "h", "y"], dtype=object)
    clf = aspx.from_table(frame, ["h", "y"], influences=[("a", "y"), ("h", "y"), ("b", "h")])
    text = str(aspx.Explainer(clf, "y").counterfactual({"a": 0, "b": 0}))
    assert re.search(f'The graph calls a finding "critical" to the decision only if .*{reason}', text)


@pytest.mark.parametrize(
    ("level", "words"),
    [
        (0.9, "is 79.8%, which is below the 90% needed"),
        (0.798, "is 79.75%, which is below the 79.8% needed"),
        (0.7975, "is 79.754%, which reaches the 79.75% needed"),
    ],
)
def test_under_a_threshold_every_kind_speaks_of_that_values_probability(level, words):
    rows = pd.DataFrame({"a": [0] * 100_000 + [1] * 100_000})
    rows["y"] = ["ill"] * 79_754 + ["well"] * 20_246 + ["ill"] * 10_000 + ["well"] * 90_000
    why = aspx.Explainer(aspx.fit(rows, "y", alpha=0).with_threshold("ill", level))
    for ask in (why.counterfactual, why.prime_implicants, why.pros_and_cons, why.account):
        text = str(ask({"a": 0}))
        assert f"The probability of y = ill {words}" in text and "20.2" not in text and "runner" not in text
    assert "a = 0 (10.0% if 1)" in str(why.pros_and_cons({"a": 0}))
    assert f"{100 * level:g}% needed" in why.counterfactual({"a": 0}).to_dot()


def test_many_values_that_flip_are_counted_and_not_listed():
    clf = aspx.from_function(lambda rows: (rows.a > 1) | (rows.b > 1), {"a": range(9), "b": range(3)}, "y")
    assert str(aspx.Explainer(clf).counterfactual({"a": 0, "b": 0})).splitlines()[3:5] == [
        "Changing a alone to 2, 3, 4, 5 or 3 other values would flip the decision now.",
        "So would changing b to 2.",
    ]


def test_a_notebook_gives_the_single_changes_and_the_probability(plotting, admissions, applicant):
    found = admissions.counterfactual(applicant)
    assert "<p>Any change to gpa alone would flip the decision now.</p>" in html(found)
    for result in (found, admissions.contrastive(applicant)):
        assert f"is {found.probability:.1%}.</p>" in html(result)


def test_the_graph_tells_inferred_boxes_from_observed_ones(child):
    source = aspx.Explainer(child).counterfactual(child.table().iloc[15]).to_dot()
    fills = dict(re.findall(r'label="(\w+).*fillcolor="(.*?)"', source))
    assert fills["DuctFlow"] == fills["LVH"] != fills["Age"] == fills["LVHreport"] != fills["XrayReport"]
    assert "inferred by the classifier" in source and "flat explanation" not in source


def test_the_graph_shows_a_flip_that_no_influence_leads_from(child, child_case):
    found = aspx.Explainer(child).counterfactual(child_case)
    assert "LVHreport" not in found.relevant and "LVHreport" in found.decisive
    assert 'label="LVHreport' in found.to_dot() and "if yes:\\lLVH = yes" in found.to_dot()


def test_the_graph_shows_what_is_undecided_and_that_it_is_flat(admissions, applicant):
    found = admissions.counterfactual(applicant, layered=False)
    source = dataclasses.replace(found, undecided=(("work", "admit"),)).to_dot()
    assert source.count("style=dotted") == 1
    assert all(words in source for words in ('label="work', "not settled in time", "flat explanation"))


@pytest.mark.slow
def test_drawing_prints_nothing(plotting, tmp_path):
    words = [sys.executable, "-m", "aspx", "explain", "example:admissions", "--row", "0", "--plot"]
    assert subprocess.run([*words, tmp_path / "g.png"], capture_output=True, check=True).stderr == b""


def test_drawing_without_a_temporary_folder_is_refused(plotting, hostile, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    with pytest.raises(AspxError, match="needs a temporary file"):
        hostile.plot(tmp_path / "graph.svg")
