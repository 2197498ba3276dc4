"""Two classifiers that are the same are proved equivalent at once, and only those."""

import copy
import random

import numpy as np
import pandas as pd
import pytest
from hidden_networks import hidden_network
from random_classifiers import pgmpy_network

import aspx
from aspx._asp.facts import Facts
from aspx._asp.library import Library
from aspx._classifiers.backends import choose_backend
from aspx._classifiers.classifier import model_of
from aspx.claims import Equivalent


def verdict(one, other, **options):
    return aspx.verify(one, [Equivalent(other)], **options)[0]


def known_to_agree(one, other):
    """What the bound says, without any search."""
    both = model_of(aspx.combine({"one": one, "other": other}))
    bounds = choose_backend(Facts(both, both.target), Library.of(), "combined").bounds()
    return bounds.always_agree(*both.schema.classifications)


def shuffled(network, rng, keep=()):
    """The same pgmpy network, with its variables, parents and states in other orders."""

    def mixed(items):
        return rng.sample(list(items), len(items))

    states = {name: own if name in keep else mixed(own) for name, own in network.states.items()}
    parents = {name: mixed(network.get_parents(name)) for name in mixed(states)}
    tables = {}
    for name, own in parents.items():
        table = network.get_cpds(name)
        values = table.values.transpose([table.variables.index(x) for x in (*own, name)])
        values = values[np.ix_(*([network.states[x].index(s) for s in states[x]] for x in (*own, name)))]
        rows = values.reshape(-1, len(states[name]))
        tables[name] = {at: dict(zip(states[name], row, strict=True)) for at, row in enumerate(rows)}
    return pgmpy_network({name: states[name] for name in parents}, parents, tables)


def edited(network, name):
    """A copy in which one variable's probabilities go to its next states."""
    network = copy.deepcopy(network)
    table = network.get_cpds(name)
    table.values = np.roll(table.values, 1, axis=0)
    return network


@pytest.mark.parametrize("weights", [False, True])
def test_networks_are_known_to_agree_only_if_they_do(weights, tune):
    if weights:
        tune(table_up_to=0)
    despite_an_edit = 0
    for seed in range(10):
        rng = random.Random(seed)
        case, _ = hidden_network(seed, 0 if weights else seed % 3, observed=4, naive=weights)
        network = case.clf.network
        threshold = rng.choice([None, (0, 0.5)])

        def classifier(network, observations=case.observations, threshold=threshold):
            return aspx.from_network(network, target="c", observations=observations, threshold=threshold)

        clf = classifier(network)
        assert known_to_agree(clf, classifier(shuffled(network, rng, keep="c"), case.observations[::-1]))
        others = [classifier(edited(network, name)) for name in sorted(network)]
        despite_an_edit += sum(
            bool(model_of(clf).differing_tables(model_of(x)).changed) and known_to_agree(clf, x)
            for x in others
        )
        others += [
            classifier(shuffled(network, rng)),
            classifier(network, case.observations[1:]),
            classifier(network, threshold=(1, 0.5)),
        ]
        for other in others:
            if known_to_agree(clf, other):
                both = clf.table().merge(other.table(), on=list(other.observations))
                assert both["c_x"].tolist() == both["c_y"].tolist(), seed
    assert despite_an_edit or weights


def test_the_order_of_the_classes_matters_unless_a_threshold_breaks_the_tie():
    def coin(classes, **options):
        tables = {"c": {(): {"a": 0.5, "b": 0.5}}, "x": {c: [0.3, 0.7] for c in classes}}
        return aspx.from_network(
            pgmpy_network({"c": classes, "x": [0, 1]}, {"c": [], "x": ["c"]}, tables), **options
        )

    assert not known_to_agree(coin(["a", "b"]), coin(["b", "a"]))
    assert verdict(coin(["a", "b"]), coin(["b", "a"])).status == "violated"
    assert known_to_agree(coin(["a", "b"], threshold=("b", 0.5)), coin(["b", "a"], threshold=("b", 0.5)))


def fitted(sort, seed=0):
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.naive_bayes import BernoulliNB

    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.integers(2, size=(80, 40))).add_prefix("f")
    classes = rng.integers(3, size=80)
    if sort == "tan":
        return aspx.fit(rows.assign(c=classes), "c", structure="tan")
    model = BernoulliNB() if sort == "naive" else RandomForestClassifier(10, random_state=0)
    return aspx.from_sklearn(model.fit(rows, classes))


@pytest.mark.parametrize("sort", ["tan", "naive", "forest"])
def test_a_wide_classifier_equals_its_copies(sort, tmp_path):
    clf = fitted(sort)
    clf.save(tmp_path / "copy.json")
    assert known_to_agree(clf, fitted(sort))
    assert known_to_agree(aspx.combine({"first": clf, "second": fitted(sort, seed=1)}), clf)
    assert known_to_agree(clf, aspx.load(tmp_path / "copy.json"))
    assert verdict(clf, aspx.load(tmp_path / "copy.json")).status == "proved"
    assert verdict(clf, fitted(sort, seed=1)).status == "violated"
    assert not known_to_agree(clf, clf.with_threshold(0, 0.2))


def test_a_function_equals_itself():
    def majority(rows):
        return pd.DataFrame({"most": rows.sum(axis=1) > 15, "y": rows.sum(axis=1) > 15})

    def classifier(predict):
        domains = {f"f{at}": [0, 1] for at in range(30)} | {"most": [False, True], "y": [False, True]}
        return aspx.from_function(predict, domains, "y", classifications=["most"])

    assert verdict(classifier(majority), classifier(majority)).status == "proved"
    assert not known_to_agree(classifier(majority), classifier(lambda rows: ~majority(rows)))


def by_colour(**decisions):
    return aspx.from_table(pd.DataFrame({"colour": list(decisions), "go": list(decisions.values())}), "go")


def test_only_the_values_that_both_take_are_compared():
    old = by_colour(red="no", amber="no", green="yes")
    found = verdict(old, by_colour(green="yes", red="no", blue="yes"))
    assert found.status == "proved"
    assert "It says nothing of colour = amber or blue, which only one of them takes." in found.notes

    data = pd.DataFrame({"colour": ["amber", "red", "blue", "green"]})
    found = verdict(old, by_colour(green="yes", red="yes", blue="no"), data=data)
    assert (found.counterexample, found.rows) == (({"colour": "red"},), (1,))
    with pytest.raises(aspx.AspxError, match="unknown value 'pink'"):
        verdict(old, by_colour(green="yes", red="no"), data=pd.DataFrame({"colour": ["pink"]}))
    with pytest.raises(aspx.AspxError, match="share no value of 'colour'"):
        verdict(old, by_colour(blue="no", pink="yes"))
    with pytest.raises(aspx.AspxError, match="do not agree on the values of 'colour'"):
        aspx.combine({"old": old, "new": by_colour(green="yes", red="no")})


def test_differing_tables_are_named_whatever_the_order_of_states():
    network = aspx.examples.admissions().network
    ours = model_of(aspx.from_network(network, target="admit"))
    changed = shuffled(edited(network, "gpa"), random.Random(0))
    changed.remove_node("work")
    theirs = model_of(aspx.from_network(changed, target="admit"))
    assert ours.differing_tables(theirs) == (("gpa",), ("work",), ())
    assert theirs.differing_tables(ours) == (("gpa",), (), ("work",))
    assert ours.differing_tables(model_of(by_colour(red="no", green="yes"))) is None
