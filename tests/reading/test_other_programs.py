"""The readers agree with pgmpy and pyAgrum, on public networks and on what those two write."""

import re

import numpy as np
import pandas as pd
import pyagrum
import pytest
from network_files import WORDS, Plain, numbered, of_agrum, of_aspx, of_pgmpy, random_network

import aspx
from aspx import AspxError, AspxWarning
from aspx._classifiers.network.reading import NETWORK_SUFFIXES, load_network


def by_agrum(path):
    network = pyagrum.BayesNet()
    getattr(network, "load" + {".xml": "BIFXML"}.get(path.suffix, path.suffix[1:].upper()))(str(path))
    return of_agrum(network)


def by_agrum_from_uai(path):
    """It varies the first parent fastest, where the format says the last, so its numbers are refolded."""
    found = numbered(by_agrum(path))
    parents = {name: own[::-1] for name, own in found.parents.items()}
    tables = {x: t.reshape(*t.shape[-2::-1], -1) for x, t in found.tables.items()}
    return Plain(found.states, parents, tables)


def by_pgmpy(path):
    from pgmpy import readwrite

    reader = {".bif": "BIFReader", ".net": "NETReader", ".xml": "XMLBIFReader", ".xdsl": "XDSLReader"}
    return of_pgmpy(getattr(readwrite, reader[path.suffix])(str(path)).get_model())


def by_pgmpy_from_weka(path):
    found = by_pgmpy(path)
    return found._replace(states={x: [s.strip("'\\") for s in own] for x, own in found.states.items()})


READ = {
    **dict.fromkeys(["asia.bif", "alarm.bif", "hepar2.bif", "asia.agrum.bif", "asia2.agrum.bif"], by_agrum),
    **dict.fromkeys(["admission.samiam.net", "suite/andes.net", "suite/Win95pts.net"], by_agrum),
    **dict.fromkeys(
        ["hugin-gui.net", "child.net", "dog.xml", "alarm.xml", "faults/default-row.bif"], by_agrum
    ),
    "faults/chained-tie.bif": by_agrum,
    **dict.fromkeys(["child.bif", "HolmesWatson.xdsl", "faults/from-agrum.bif"], by_pgmpy),
    **dict.fromkeys(
        ["asia.uai", "suite/cpcs54.uai", "suite/emdec6g.uai", "suite/tcc4e.uai"], by_agrum_from_uai
    ),
    "iris.weka.xml": by_pgmpy_from_weka,
}
# Files made to trip a reader, each with a probability that stands in it.
STATED = {
    "faults/brackets.bif": ("X", "u", {"C": "low(1)"}, 0.9),
    "faults/spaced-name.bif": ("X", "u", {"home owner": "b", "D": "1"}, 0.6),
    "faults/rounded.bif": ("t", "pos", {"h": "a"}, 0.6),
    "faults/umlaut.net": ("Größe", "groß", {}, 0.4),
    "faults/deterministic.xdsl": ("X", "v", {"C": "a"}, 1),
    "faults/v02.xml": ("X", "u", {"C": "b", "D": "p"}, 0.3),
    "dog.v02.xml": ("dog_out", "true", {"bowel_problem": "true", "family_out": "false"}, 0.97),
    "IRT5.dne": ("Item_1", "Wrong", {"Theta": "neg1"}, 0.3745),
    "MiniACEDPM.dne": ("CommonRatio", "Medium", {"SolveGeometricProblems": "Low"}, 0.379),
    # Only the diet and the leak are at work, and `strengths` gives Bad the second row.
    "CancerMAX.xdsl": (
        "LungCancer",
        "No",
        {"Smoker": "False", "Genetic": "False", "CoalWorker": "False", "BadDiet": "Bad"},
        0.65 * 0.98,
    ),
}
# Files with a node that has no table, and the uniform one that Netica takes for it.
COMPLETED = {"faults/no-table.dne": ("Cause", [0.5, 0.5])}
REFUSED = {
    "carpo.bif": "noisy-MAX",
    "alarm.dsl": "older DSL format.*XDSL",
    "faults/from-agrum.xdsl": "aGrUM.*'X'.*BIF",
    "faults/temporal.xdsl": "dynamic network",
    "faults/gb2312.xml": "encoding GB2312",
}


def test_every_public_network_is_accounted_for(data):
    files = {path.relative_to(data).as_posix() for path in data.rglob("*") if path.suffix in NETWORK_SUFFIXES}
    assert files == {*READ, *STATED, *COMPLETED, *REFUSED}


@pytest.mark.slow
@pytest.mark.parametrize("name", READ)
def test_a_public_network_has_the_tables_that_another_reader_finds(data, name):
    found, expected = of_aspx(load_network(data / name)), READ[name](data / name)
    assert found.states == expected.states
    assert found.probabilities() == pytest.approx(expected.probabilities(), abs=1e-6)


@pytest.mark.parametrize("name", STATED)
def test_a_public_network_has_the_number_that_stands_in_it(data, name):
    variable, state, given, p = STATED[name]
    assert of_aspx(load_network(data / name)).probabilities()[variable, state, frozenset(given.items())] == p


@pytest.mark.parametrize("name", COMPLETED)
def test_a_public_network_that_lacks_a_table_gets_a_uniform_one(data, name):
    variable, table = COMPLETED[name]
    with pytest.warns(AspxWarning, match=f"no table for '{variable}'"):
        assert load_network(data / name).tables[variable].tolist() == table


@pytest.mark.parametrize("name", REFUSED)
def test_a_public_network_is_refused_with_its_true_cause(data, name):
    with pytest.raises(AspxError, match=REFUSED[name]):
        load_network(data / name)


def test_the_dog_problem_is_the_same_in_both_versions_of_xmlbif(data):
    old, new = load_network(data / "dog.v02.xml"), by_agrum(data / "dog.xml")
    for name, table in new.tables.items():
        assert old.tables[name.replace("-", "_")] == pytest.approx(table)


def test_a_netica_file_gives_the_beliefs_that_netica_saved_in_it(data):
    text, network = (data / "MiniACEDPM.dne").read_text(), aspx.read_network(data / "MiniACEDPM.dne")
    beliefs = re.findall(r"(?s)\nnode (\w+) .*?belief = \((.*?)\)", text)
    assert [name for name, _ in beliefs] == list(network.nodes)
    for name, belief in beliefs:
        clf = aspx.from_network(network, target=name, observations="all", missing="unobserved")
        found = clf.predict_proba(pd.DataFrame([dict.fromkeys(clf.observations)])).iloc[0]
        assert found.tolist() == pytest.approx(list(map(float, belief.split(","))), abs=1e-5)


def test_asia_in_uai_is_asia(data):
    """Its last table is the one whose two parents cannot be swapped."""
    dyspnoea, asia = load_network(data / "asia.uai").tables["var_7"], load_network(data / "asia.bif")
    assert asia.parents["dysp"] == ("bronc", "either")
    assert dyspnoea.tolist() == asia.tables["dysp"].tolist()


def pgmpy_saves(network, writer, path):
    from pgmpy import readwrite
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    model = DiscreteBayesianNetwork([(p, x) for x, own in network.parents.items() for p in own])
    model.add_nodes_from(network.states)
    for x, table in network.tables.items():
        *sizes, size = table.shape
        states = {name: network.states[name] for name in (x, *network.parents[x])}
        model.add_cpds(
            TabularCPD(x, size, table.reshape(-1, size).T, list(network.parents[x]), sizes, states)
        )
    getattr(readwrite, writer)(model).write(str(path))
    return path


def agrum_saves(network, path):
    model = pyagrum.BayesNet()
    for name, states in network.states.items():
        model.add(pyagrum.LabelizedVariable(name, "", states))
    for name, parents in network.parents.items():
        for parent in parents:
            model.addArc(parent, name)
        for case in np.ndindex(network.tables[name].shape[:-1]):
            model.cpt(name)[dict(zip(parents, case, strict=True))] = network.tables[name][case].tolist()
    pyagrum.saveBN(model, str(path))
    return path


SIMPLE = [word for word in WORDS if word.isascii() and word.isidentifier()]


@pytest.mark.parametrize("writer", ["BIFWriter", "NETWriter", "XDSLWriter", "XMLBIFWriter"])
def test_what_pgmpy_writes_is_read(tmp_path, writer):
    for seed in range(25):
        # Its XMLBIF writer rewrites any state that is not a plain word.
        network = random_network(seed, labels=SIMPLE) if writer == "XMLBIFWriter" else random_network(seed)
        found = of_aspx(load_network(pgmpy_saves(network, writer, tmp_path / "network")))
        assert found.probabilities() == pytest.approx(network.probabilities(), abs=1e-4), seed


def test_the_transposed_uai_that_pgmpy_writes_is_refused(tmp_path):
    for seed in range(10):
        path = pgmpy_saves(random_network(seed, fewest_states=2), "UAIWriter", tmp_path / "network")
        with pytest.raises(AspxError, match=r"transposed, as pgmpy writes UAI.*BIF"):
            load_network(path)


@pytest.mark.parametrize("ending", ["bif", "net", "bifxml", "xdsl", "uai"])
def test_what_agrum_writes_is_read_unless_its_order_of_rows_is_in_doubt(tmp_path, ending):
    doubts = []
    for seed in range(25):
        network = random_network(seed, SIMPLE, SIMPLE, fewest_states=2)
        path = agrum_saves(network, tmp_path / f"network.{ending}")
        doubts.append(max(map(len, network.parents.values())) > 1)
        if doubts[-1] and ending in ("xdsl", "uai"):
            with pytest.raises(AspxError, match=r"aGrUM orders the rows.*BIF"):
                load_network(path)
        else:
            expected = (numbered(network) if ending == "uai" else network).probabilities()
            assert of_aspx(load_network(path)).probabilities() == pytest.approx(expected, abs=1e-5), seed
    assert set(doubts) == {False, True}


@pytest.mark.parametrize("structure", ["a->c<-b[3]", "a->b[3]->c"])
def test_agrums_uai_is_known_without_its_comments(tmp_path, structure):
    path = tmp_path / "network.uai"
    network = pyagrum.fastBN(structure)
    pyagrum.saveBN(network, str(path))
    path.write_text(re.sub(" *#.*", "", path.read_text()))
    if "<-" in structure:
        with pytest.raises(AspxError, match=r"laid out as aGrUM writes.*BIF"):
            load_network(path)
    else:
        assert load_network(path).tables["var_2"] == pytest.approx(network.cpt("c").toarray(), abs=1e-5)


def test_a_fitted_network_with_bins_decides_the_same_once_saved(tmp_path):
    frame = pd.DataFrame({"dose in mg": np.arange(30) / 4, "ill": ["no"] * 12 + ["yes"] * 18})
    clf = aspx.fit(frame, "ill", bins=4)
    clf.network.save(str(tmp_path / "network.bif"))
    assert aspx.from_network(tmp_path / "network.bif", target="ill").table().equals(clf.table())
