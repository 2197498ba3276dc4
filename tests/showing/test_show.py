"""Text, graphs and notebooks, in which users' labels stay text."""

import sys
from xml.etree import ElementTree

import pandas as pd
import pytest

import aspx
from aspx import AspxError
from aspx._show.graph import can_draw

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
    ]


def test_a_cycle_prints_and_has_paths():
    frame = pd.DataFrame({"o": [0, 1], "a": [0, 1], "b": [0, 1]})
    clf = aspx.from_table(frame, ["a", "b"], influences=[("a", "b"), ("b", "a")])
    found = aspx.Explainer(clf, "a").counterfactual({"o": 0})
    assert str(found).splitlines()[1:3] == [
        "└── b = 0 (critical)",
        "    └── a = 0 (critical), explained elsewhere",
    ]
    assert found.paths() == (("b", "a"),)


def test_a_walk_prints_as_a_story(admissions, applicant):
    assert str(admissions.walk(applicant)).splitlines() == [
        "A guided walk from admit = -:",
        "  1. Change gpa from - to +, a critical influence.",
        "After 1 step, the decision flips to +.",
    ]


def test_a_thousand_implicants_show_as_a_summary_and_the_shortest_few(wide):
    found = aspx.Explainer(aspx.fit(wide, "class")).prime_implicants(wide.iloc[0], limit=1000)
    assert len(found[0]) == min(map(len, found))
    for shown in (str(found), html(found)):
        assert all(words in shown for words in ("1,000 prime implicants", "Incomplete", "and 990 more"))
    assert len(str(found).splitlines()) == 13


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


def test_a_failed_write_leaves_the_old_file_and_no_other(hostile, tmp_path, monkeypatch):
    def disk_full(path, data):
        path.touch()
        raise OSError(28, "No space left on device")

    (tmp_path / "graph.dot").write_text("precious")
    monkeypatch.setattr("pathlib.Path.write_bytes", disk_full)
    with pytest.raises(AspxError, match="No space left"):
        hostile.plot(tmp_path / "graph.dot")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("graph.dot", "precious")]
