"""Network files load with the right tables, or are refused with the cause."""

import gzip
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from network_files import of_pgmpy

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
    return of_pgmpy(network).probabilities()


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
        (
            XDSL.replace("</nodes>", '<equation id="slip"/></nodes>'),
            "'slip' is a node of the type 'equation'",
        ),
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


def test_a_bif_file_that_contradicts_itself_is_refused(read):
    with pytest.raises(AspxError, match="'grass' declares 4 states"):
        read(BIF.replace("[ 3 ]", "[ 4 ]"))
    with pytest.raises(AspxError, match="'grass' has two rows for the same parent states"):
        read(BIF.replace("(yes)", "( no ) 0.3, 0.3, 0.4; (yes)"))


@pytest.mark.parametrize(
    "text",
    [
        BIF.replace("(no) 0.1", "default 0.1"),
        BIF.replace("(no) 0.1, 0.2, 0.7; (yes) 0.6, 0.3, 0.1", "table 0.6 0.1 0.3 0.2 0.1 0.7"),
        BIF.replace("grass | rain", '"grass" "rain"'),
        "# saved today\n" + BIF + "% the end",
        NET.replace("net {", "class lawn { inputs = ();").replace('net"; }', 'net";') + "}",
        NET.replace('"yes" "no"', "yes, no"),
        XDSL.replace("ISO-8859-1", "UTF-16").encode("utf-16"),
    ],
)
def test_a_dialect_gives_the_same_network(read, text):
    assert probabilities(read(text)) == probabilities(read(BIF))


@pytest.mark.parametrize(
    ("attributes", "states"),
    [
        ("subtype = number; state_values = (0 2.5);", ["0", "2.5"]),
        ("subtype = interval; state_values = (-infinity 1 5);", ["-infinity - 1", "1 - 5"]),
        ("subtype = boolean;", ["false", "true"]),
        ("", ["0", "1"]),
    ],
)
def test_hugin_states_with_empty_labels_are_named_by_their_numbers(read, attributes, states):
    assert read(NET.replace('("yes" "no");', f'("" ""); {attributes}')).states["rain"] == states


DETERMINISTIC = XDSL.replace(
    "</nodes>",
    '<deterministic id="slip"><state id="no"/><state id="yes"/><parents>rain grass</parents>'
    "<resultingstates>yes yes no yes no no</resultingstates></deterministic></nodes>",
)


def test_a_deterministic_node_has_a_table_of_certainties(read):
    slip = read(DETERMINISTIC).get_cpds("slip")
    assert slip.values.tolist() == [[[0, 0, 1], [0, 1, 1]], [[1, 1, 0], [1, 0, 0]]]


UAI = "BAYES\n2\n2 2\n2\n1 0\n2 0 1\n2 0.2 0.8\n4 0.6 0.4 0.1 0.9\n"
SPACED = "".join(f'node {name} {{ states = ("a" "b"); }}' for name in ("x", "home", "owner", "home owner"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BIF.replace("0.8;", "0.8"), "line 4: expected ';', but found '}'"),
        (BIF.replace("variable grass", "varible grass"), "line 3: expected .*'variable', but found 'varible"),
        ("My network\n" + BIF, "line 1: expected .*'network'.* but found 'My network'"),
        (BIF[:-3], "line 5: expected .* the file ends"),
        (BIF.replace("0.8", "O.8"), "line 4: .*'O.8', which is not a number"),
        (BIF.replace("| rain", "| rian"), "line 5: .*'rian', which is not declared .*'rain'"),
        (BIF.replace("| rain", "| rain, rain"), "names 'rain' twice"),
        (BIF.replace("(no)", "default 1 0 0; default"), "two rows"),
        (BIF.replace("(no)", "property function max; (no)"), "'grass' has a noisy-MAX table"),
        (NET.replace("states =", "states", 1), "line 2: expected .*an attribute and '='"),
        (NET.replace("discrete node", "decision"), "'grass' is a decision node"),
        (NET.replace("(0.2 0.8)", "(0.2 0.3 0.5)"), "line 4: .*'rain' has 3 numbers, not 2"),
        (
            SPACED + "potential (x | home owner) { data = (); }",
            "could be 'home owner', or else 'home', 'owner'",
        ),
        (XDSL.replace("</nodes>", '</nodes><dynamic numslices="3"/>'), "dynamic network"),
        (XDSL.replace("very wet", "<5"), r"not well-formed XML .*line 4.*; correct it"),
        (XDSL.replace("ISO-8859-1", "Shift_JIS"), "encoding Shift_JIS"),
        (DETERMINISTIC.replace("yes no no", "yes no never"), "resulting state of 'slip', 'never'"),
        (UAI.replace("BAYES", "MARKOV"), "'MARKOV', and only a BAYES one"),
        (UAI.replace("2 0 1", "2 0 one"), "line 6: expected a variable, but found 'one'"),
        (UAI + "2 0.5 0.5", "line 9: expected the end of the file"),
        ("// ~->[DNET-1]->~\nbnet lawn { node rain { probs = (1); }; };", "'rain' lists no states"),
        ('{"model": {"settings": {}, "networks": []}}', "AgenaRisk"),
        ('<?xml version="1.0"?>\n<ProbModelXML formatVersion="0.2.0"/>', "OpenMarkov.*XMLBIF"),
        ('belief network "lawn"\nnode rain { type : discrete [ 2 ] = { "yes", "no" }; }', "MSBN.*GeNIe"),
        ("net lawn\n{\n// a remark\n node rain { TYPE = CPT; }; };", "older DSL format.*XDSL"),
    ],
)
def test_a_refusal_gives_the_place_and_the_true_cause(read, text, message):
    with pytest.raises(AspxError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("ending", "name"),
    [
        ("neta", "Netica"),
        ("cmpx", "AgenaRisk"),
        ("pgmx", "OpenMarkov"),
        ("dsc", "MSBN"),
        ("dsl", "DSL"),
        ("hkb", "Hugin"),
    ],
)
def test_the_command_does_not_take_another_programs_network_for_data(cli, tmp_path, ending, name):
    (tmp_path / f"lawn.{ending}").write_bytes(b"\xff\0")
    output = cli("explain", tmp_path / f"lawn.{ending}", "--target", "rain", "--set", "grass=damp").output
    assert name in output
    assert "which is not read" in output


def fan_in(parents, states):
    labels = ", ".join(map(str, range(states)))
    names = [f"x{at}" for at in range(parents + 1)]
    variables = "".join(f"variable {x} {{ type discrete [{states}] {{ {labels} }}; }}" for x in names)
    return variables + f"probability (x0 | {', '.join(names[1:])}) {{ default 1{' 0' * (states - 1)}; }}"


ENTITIES = "".join(f'<!ENTITY e{at + 1} "{f"&e{at};" * 10}">' for at in range(10))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (fan_in(30, 10), "cells, over the limit of 10,000,000"),
        (fan_in(31, 1), "31 parents, over the limit of 30"),
        ("BAYES 1 999999999 1 1 0", "declares 999,999,999 states"),
        ("BAYES 999999999 2 2", "the file ends"),
        ("<BIF>" + "<a>" * 100_000, "nested over the limit of 100"),
        (f'<!DOCTYPE BIF [<!ENTITY e0 "lol">{ENTITIES}]><BIF>&e10;</BIF>', "amplification"),
        ("network n " + "{" * 100_000, "line 1: expected"),
        ("net " + "{" * 100_000, "line 1: expected"),
    ],
    ids=lambda text: text[:20],
)
def test_a_file_past_a_limit_is_refused(read, text, message):
    with pytest.raises(AspxError, match=message):
        read(text)


def test_brackets_of_any_depth_around_hugin_data_cost_no_stack(read):
    deep = NET.replace("(0.2 0.8)", "(" * 100_000 + "0.2 0.8" + ")" * 100_000)
    assert probability(read(deep), "rain", "yes") == 0.2


def test_a_small_archive_of_a_huge_file_is_refused(tmp_path):
    (tmp_path / "huge.bif.gz").write_bytes(gzip.compress(b" " * 10**7) * 1000)
    with pytest.raises(AspxError, match="over 100 MB"):
        aspx.read_network(tmp_path / "huge.bif.gz")


def test_explaining_a_file_imports_neither_pgmpy_nor_pandas(tmp_path):
    (tmp_path / "lawn.bif").write_text(BIF)
    words = ["explain", tmp_path / "lawn.bif", "--target", "rain", "--set", "grass=damp"]
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "aspx", *words], capture_output=True, text=True
    )
    assert "rain = no" in done.stdout
    assert " lark\n" in done.stderr
    assert " pgmpy\n" not in done.stderr and " pandas\n" not in done.stderr
