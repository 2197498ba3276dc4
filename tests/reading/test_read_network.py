"""Network files load with the right tables, or are refused with the cause."""

import itertools

import numpy as np
import pandas as pd
import pytest

import aspx
from aspx import AspxError

BIF = """network n { property note "a probability (of variable things)"; }
variable rain { type discrete [ 2 ] { yes, no }; }
variable grass { type discrete [ 3 ] { "very wet", damp, "dry (mostly)" }; } // the lawn
probability ( rain ) { table 0.2, 0.8; }
probability ( grass | rain ) { (no) 0.1, 0.2, 0.7; (yes) 0.6, 0.3, 0.1; }
"""
NET = """net { name = "my node net"; }
node rain { label = "rain; data = (1 0)"; states = ("yes" "no"); }
discrete node grass { states = ("very wet" "damp" "dry (mostly)"); }  % the lawn
potential (rain) { data = (0.2 0.8); }
potential (grass | rain) { data = ((0.6 0.3 0.1)  % rain=yes
  (0.1 0.2 0.7)); experience = (5 5); }
"""
XDSL = """<?xml version="1.0" encoding="ISO-8859-1"?>
<smile version="1.0" id="n"><nodes>
<cpt id="rain"><state id="yes"/><state id="no"/><probabilities>0.2 0.8</probabilities></cpt>
<cpt id="grass"><state id="very wet"/><state id="damp"/><state id="dry (mostly)"/><parents>rain</parents>
<probabilities>
  0.6 0.3 0.1
  0.1 0.2 0.7
</probabilities></cpt>
</nodes></smile>
"""


@pytest.fixture
def read(tmp_path):
    def save_and_read(content):
        (tmp_path / "network.bif").write_bytes(content.encode() if isinstance(content, str) else content)
        return aspx.read_network(tmp_path / "network.bif")

    return save_and_read


def probabilities(network):
    """Each probability by its variable, its state and its parents' states."""
    return {
        (cpd.variable, states[0], frozenset(zip(cpd.variables[1:], states[1:], strict=True))): float(p)
        for cpd in network.cpds
        for states, p in zip(
            itertools.product(*map(cpd.state_names.get, cpd.variables)), cpd.values.flat, strict=True
        )
    }


def probability(network, variable, state, **given):
    return probabilities(network)[variable, state, frozenset(given.items())]


@pytest.mark.parametrize("text", [BIF, NET, XDSL])
def test_each_format_is_known_by_its_content_and_keeps_awkward_states(read, text):
    network = read(text)
    assert network.states == {"rain": ["yes", "no"], "grass": ["very wet", "damp", "dry (mostly)"]}
    assert network.get_cpds("grass").values.T.tolist() == [[0.6, 0.3, 0.1], [0.1, 0.2, 0.7]]


@pytest.mark.parametrize("text", [BIF, NET, XDSL])
def test_a_file_cut_short_anywhere_is_refused_or_still_a_whole_network(read, text):
    for end in range(0, len(text.rstrip()), 7):
        with pytest.raises(AspxError, match=r"network.bif"):
            read(text[:end])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("a,b\n1,2\n", "not a network"),
        ("<html></html>", "XML root"),
        (BIF.replace("0.2, 0.8", "0.2, 0.7"), "probabilities of 'rain' .* must sum to 1"),
        (BIF.replace("(no) 0.1, 0.2, 0.7;", ""), "'grass' given rain=no"),
        (BIF.replace("(no)", "(maybe)"), "malformed"),
        (BIF + "probability ( rain ) { table 0.5, 0.5; }", "more than one probability table"),
        (
            BIF.replace("( rain ) { table", "( rain | grass ) { table 0.2, 0.2, 0.8,").replace(
                "0.8, 0.2, 0.8", "0.2, 0.8, 0.8, 0.8"
            ),
            "cycle",
        ),
        (NET.replace("discrete node", "continuous node"), "'grass' is a continuous node"),
        (NET.replace("data = (0.2 0.8);", ""), "'rain' has no data"),
        (XDSL.replace("</nodes>", '<noisymax id="slip"/></nodes>'), "'slip' is a noisymax node"),
    ],
)
def test_a_bad_network_is_refused_with_the_cause(read, text, message):
    with pytest.raises(AspxError, match=message):
        read(text)


def test_states_read_back_as_text_are_matched_by_label_and_not_by_position(read):
    network = read(
        "variable c { type discrete [2] { a, b }; } variable n { type discrete [3] { 1, 2, 3 }; }"
        "probability (c) { table 0.5, 0.5; } probability (n | c) { (a) 0.8, 0.1, 0.1; (b) 0.2, 0.4, 0.4; }"
    )
    clf = aspx.from_network(network)
    for one in (1, 1.0, np.int64(1), "1"):
        assert clf.evaluate({"n": one}) == {"n": "1", "c": "a"}
    with pytest.raises(AspxError, match="unknown value 0"):
        clf.evaluate({"n": 0})
    with pytest.raises(AspxError, match=r"ambiguous: it could be '01', '1.0'"):
        aspx.from_table(pd.DataFrame({"n": ["01", "1.0"], "c": [0, 1]}), "c").evaluate({"n": 1})


def test_child_is_the_same_however_it_is_saved(data, read, child):
    clean = (data / "child.bif").read_bytes()
    saved = [
        clean.replace(b"\n", b"\r\n"),
        b"\xef\xbb\xbf" + clean,
        clean.rstrip(),
        clean.replace(b"\n", b" \n"),
    ]
    for network in [*map(read, saved), data / "child.bif.gz"]:
        assert aspx.from_network(network, target="Disease").table().equals(child.table())


def test_child_has_the_same_tables_in_bif_and_in_net(data):
    first, second = (probabilities(aspx.read_network(data / name)) for name in ("child.bif", "child.net"))
    assert first == pytest.approx(second)


def test_alarm_in_xmlbif_is_read_in_the_standards_order(data):
    """The last parent varies fastest. This copy permutes the rows of some of alarm.bif's larger tables."""
    bif, xml = (probabilities(aspx.read_network(data / name)) for name in ("alarm.bif", "alarm.xml"))
    assert bif.keys() == xml.keys()
    assert all(xml[key] == pytest.approx(bif[key], abs=1e-5) for key in bif if len(key[2]) <= 1)
    third_row = frozenset({("HR", "NORMAL"), ("ERRCAUTER", "TRUE")})
    assert [xml["HREKG", state, third_row] for state in ("LOW", "NORMAL", "HIGH")] == [0.01, 0.98, 0.01]


def test_other_programs_files_have_the_numbers_that_stand_in_them(data):
    def load(name):
        return aspx.read_network(data / name)

    assert (
        probability(load("dog.xml"), "dog-out", "true", **{"bowel-problem": "true", "family-out": "false"})
        == 0.97
    )
    assert load("iris.weka.xml").get_cpds("petalwidth").values[:, 2, 1].tolist() == [0.2, 0.6, 0.2]
    assert probability(load("admission.samiam.net"), "GPA", "state1", Admit="state0") == 0.11
    assert probability(load("hugin-gui.net"), "Cause_3", "B", Environnement_3="B") == 0.4375
    asia = load("asia.agrum.bif")
    assert probability(asia, "dyspnoea", "true", tuberculos_or_cancer="true", bronchitis="false") == 0.7


@pytest.mark.parametrize(
    ("name", "cause"),
    [("carpo.bif", "noisy-MAX"), ("IRT5.dne", "Netica.*GeNIe"), ("alarm.dsl", "older DSL format.*XDSL")],
)
def test_a_format_that_is_not_read_is_refused_by_name(data, name, cause):
    with pytest.raises(AspxError, match=cause):
        aspx.read_network(data / name)


def test_a_bif_file_that_contradicts_itself_is_refused(read):
    with pytest.raises(AspxError, match="'grass' declares 4 states"):
        read(BIF.replace("[ 3 ]", "[ 4 ]"))
    with pytest.raises(AspxError, match="'grass' has two rows for the same parent states"):
        read(BIF.replace("(yes)", "( no ) 0.3, 0.3, 0.4; (yes)"))
