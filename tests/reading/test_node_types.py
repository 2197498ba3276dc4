"""Nodes that are not a plain table of named states: noisy-MAX, intervals, numbers, and Netica's others."""

import itertools
import json
import math

import numpy as np
import pytest
from network_files import numbers, of_aspx

import aspx
from aspx import AspxError, AspxWarning
from aspx._classifiers.network.reading import load_network


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "network.net").write_text(text, encoding="utf-8")
        return tmp_path / "network.net"

    return save


def noisy(sizes, strengths, parameters):
    def states(count):
        return "".join(f'<state id="s{at}"/>' for at in range(count))

    *sizes, count = sizes
    nodes = [
        f'<cpt id="p{at}">{states(size)}<probabilities>1{" 0" * (size - 1)}</probabilities></cpt>'
        for at, size in enumerate(sizes)
    ]
    parents = " ".join(f"p{at}" for at in range(len(sizes)))
    return (
        f'<smile><nodes>{"".join(nodes)}<noisymax id="y">{states(count)}<parents>{parents}</parents>'
        f"<strengths>{strengths}</strengths><parameters>{parameters}</parameters></noisymax></nodes></smile>"
    )


NOISY = noisy([2, 2, 2], "0 1 1 0", "0.8 0.2 0 1 0.5 0.5 0 1 0.1 0.9")


def test_a_noisy_or_fails_only_if_each_cause_and_the_leak_do(saved):
    absent = load_network(saved(NOISY)).tables["y"][..., 1]
    assert absent == pytest.approx(np.array([[0.2 * 0.9, 0.2 * 0.5 * 0.9], [0.9, 0.5 * 0.9]]))


@pytest.mark.parametrize("seed", range(10))
def test_a_noisy_max_has_the_strongest_state_that_any_cause_gives(saved, seed):
    rng = np.random.default_rng(seed)
    sizes, count = rng.integers(2, 5, rng.integers(4)).tolist(), int(rng.integers(2, 5))
    orders = [rng.permutation(size) for size in sizes]
    effects, leak = [rng.dirichlet([1] * count, size) for size in sizes], rng.dirichlet([1] * count)
    rows = np.vstack([*(effect[order] for effect, order in zip(effects, orders, strict=True)), leak])
    text = noisy([*sizes, count], " ".join(map(numbers, orders)), numbers(rows))
    expected = np.zeros([*sizes, count])
    for case in np.ndindex(*sizes):
        causes = [leak, *(effect[state] for effect, state in zip(effects, case, strict=True))]
        for results in itertools.product(range(count), repeat=len(causes)):
            expected[(*case, min(results))] += math.prod(map(np.ndarray.item, causes, results))
    assert load_network(saved(text)).tables["y"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (NOISY.replace("0 1 1 0", "0 1 1 1"), "strengths of 'y' do not list each parent's states once"),
        (NOISY.replace(" 0.1 0.9", ""), "'y' has 8 numbers, not 10"),
        (NOISY.replace("0.8 0.2", "1.5 -0.5"), "not all from 0 to 1"),
        (NOISY.replace("noisymax", "noisyadder"), "'y' is a node of the type 'noisyadder'"),
        (noisy([2] * 25, "", "0 1"), "cells, over the limit of 10,000,000"),
    ],
    ids=range(5),
)
def test_a_noisy_node_is_refused_with_the_cause(saved, text, message):
    with pytest.raises(AspxError, match=message):
        load_network(saved(text))


# A fever of 36 to 37, 37 to 39, or 39 to 42 degrees.
WITH_INTERVALS = {
    "xdsl": """<smile><nodes>
<cpt id="ill"><state id="no"/><state id="yes"/><probabilities>0.5 0.5</probabilities></cpt>
<cpt id="fever"><state/><state/><state/><intervals>36 37 39 42</intervals><parents>ill</parents>
<probabilities>0.7 0.2 0.1 0.1 0.3 0.6</probabilities></cpt></nodes></smile>""",
    "net": """node ill { states = ("no" "yes"); }
node fever { states = ("" "" ""); subtype = interval; state_values = (36 37 39 42); }
potential (ill) { data = (0.5 0.5); } potential (fever | ill) { data = ((0.7 0.2 0.1) (0.1 0.3 0.6)); }""",
    "dne": """bnet n { node ill { states = (no, yes); parents = (); probs = (0.5, 0.5); };
node fever { discrete = FALSE; levels = (36, 37, 39, 42); parents = (ill);
probs = ((0.7, 0.2, 0.1), (0.1, 0.3, 0.6)); }; };""",
    "dne falling": """bnet n { node ill { states = (no, yes); parents = (); probs = (0.5, 0.5); };
node fever { discrete = FALSE; levels = (42, 39, 37, 36); parents = (ill);
probs = (0.1, 0.2, 0.7, 0.6, 0.3, 0.1); }; };""",
}
DNE = WITH_INTERVALS["dne"]


@pytest.mark.parametrize("text", WITH_INTERVALS.values(), ids=WITH_INTERVALS)
def test_an_interval_holds_its_lower_edge_and_the_last_its_upper_one_too(saved, text, tmp_path):
    direct = aspx.from_network(saved(text), target="ill")
    direct.save(tmp_path / "saved.json")
    assert json.loads((tmp_path / "saved.json").read_text())["version"] == 2
    through_pgmpy = aspx.from_network(aspx.read_network(saved(text)), target="ill")
    for clf in (direct, through_pgmpy, aspx.load(tmp_path / "saved.json")):
        found = [clf.evaluate({"fever": degrees})["fever"] for degrees in (36, 36.99, "37", 39, 42)]
        assert found == ["36 - 37", "36 - 37", "37 - 39", "39 - 42", "39 - 42"]
        assert clf.network.get_cpds("fever").values[:, 1].tolist() == [0.1, 0.3, 0.6]
        with pytest.raises(AspxError, match=r"98\.6 is in no interval; give a number from 36 to 42"):
            clf.evaluate({"fever": 98.6})
    for highest, intervals in ((38.99, ["37 - 39"]), (39, ["37 - 39", "39 - 42"])):
        advice = aspx.Explainer(direct).recourse({"fever": 36.5}, between={"fever": (37, highest)})
        assert [change["fever"] for change in advice] == intervals


def test_intervals_keep_their_names_and_may_be_points_or_endless(saved, cli):
    text = WITH_INTERVALS["net"].replace('"" "" ""', '"none" "low" "high"')
    path = saved(text.replace("36 37 39 42", "0 0 5 infinity"))
    clf = aspx.from_network(path, target="ill")
    found = [clf.evaluate({"fever": value})["fever"] for value in (0, 0.1, 5, 1e99, " low ")]
    assert found == ["none", "low", "high", "high", "low"]
    assert "ill = yes" in cli("explain", path, "--target", "ill", "--set", "fever=7.5").output


def test_genie_states_that_are_numbers_are_named_by_them(saved):
    text = WITH_INTERVALS["xdsl"].replace("<intervals>36 37 39 42</intervals>", "<values>36 37.5 40</values>")
    assert aspx.from_network(saved(text), target="ill").evaluate({"fever": 37.50})["fever"] == "37.5"


def with_node(body):
    return DNE.removesuffix("};") + f"node x {{ {body} }}; }};"


@pytest.mark.parametrize(
    ("body", "states", "certain"),
    [
        ("states = (a, b); functable = (b, a);", ["a", "b"], [1, 0]),
        ('statetitles = ("a, b", "c"); functable = (#1, #1);', ["a, b", "c"], [1, 1]),
        ("levels = (5, 7); functable = (#0, #1);", ["5", "7"], [0, 1]),
        ("numstates = 2; probs = (0, 1, 1, 0);", ["0", "1"], [1, 0]),
        ("discrete = FALSE; levels = (0, 1, 2); functable = (1.5, 0.5);", ["0 - 1", "1 - 2"], [1, 0]),
    ],
)
def test_netica_names_states_and_determines_nodes_in_several_ways(saved, body, states, certain):
    found = of_aspx(load_network(saved(with_node(f"parents = (ill); {body}"))))
    assert found.states["x"] == states and found.tables["x"].tolist() == np.eye(2)[certain].tolist()


def test_a_netica_node_with_no_table_is_uniform_for_each_state_of_its_parents(saved):
    with pytest.warns(AspxWarning, match="no table for 'x'.*equally likely"):
        network = load_network(saved(with_node("states = (a, b, c, d); parents = (ill);")))
    assert network.tables["x"].tolist() == [[0.25] * 4] * 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (with_node('states = (a, b); equation = "x (ill) = ill";'), "'x' has an equation and no table"),
        (with_node("kind = UTILITY; functable = (1);"), "'x' is a utility node"),
        (with_node("kind = DECISION; states = (a, b);"), "'x' is a decision node"),
        (with_node("discrete = FALSE; functable = (1);"), "'x' is a continuous node with no intervals"),
        (with_node("states = (a); parents = (x); delays = ((1)); probs = (1);"), "dynamic network"),
        (DNE.replace("37, 39", "39, 37"), "line 2: the intervals of 'fever' overlap"),
        (DNE.replace("0.7", "@undef"), "'@undef', which is not a number"),
        ("bnet n " + "{ a " * 100_000, "nested over the limit of 100"),
        (WITH_INTERVALS["xdsl"].replace("39 42", "39"), "3 states and 3 edges"),
    ],
    ids=range(9),
)
def test_a_node_that_is_not_read_is_refused_by_name(saved, text, message):
    with pytest.raises(AspxError, match=message):
        load_network(saved(text))
