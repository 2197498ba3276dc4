"""Classifiers far too wide for a table, checked against floating-point naive Bayes written here."""

import signal
import subprocess
import sys
import time
import warnings

import numpy as np
import pandas as pd
import pytest
from random_classifiers import pgmpy_network

import aspx
from aspx import AspxError

posix = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and memory limits")


class Reference:
    def __init__(self, frame):
        counts = {x: pd.crosstab(frame[x], frame["class"]) + 1 for x in frame.columns.drop("class")}
        self.logs = {
            x: {v: row.to_numpy() for v, row in np.log(c / c.sum()).iterrows()} for x, c in counts.items()
        }
        self.classes = list(next(iter(counts.values())).columns)
        self.prior = np.log(frame["class"].value_counts()[self.classes].to_numpy())

    def decide(self, x):
        return self.classes[np.argmax(self.prior + sum(self.logs[name][x[name]] for name in self.logs))]

    def margins(self, x):
        """The decision's lead over each rival, and how much of it freeing each observation can cost."""
        v = self.classes.index(self.decide(x))
        rivals = [r for r in range(len(self.classes)) if r != v]
        lead, costs = self.prior[v] - self.prior[rivals], {}
        for name, logs in self.logs.items():
            own = logs[x[name]][v] - logs[x[name]][rivals]
            lead, costs[name] = (
                lead + own,
                own - np.min([row[v] - row[rivals] for row in logs.values()], axis=0),
            )
        return lead, costs


@pytest.mark.parametrize("name", ["mushroom", "splice", "wide"])
@pytest.mark.slow
def test_every_explanation_passes_an_independent_check(request, name):
    frame = request.getfixturevalue(name)
    reference, why = Reference(frame), aspx.Explainer(aspx.fit(frame, "class"))
    for x in frame.iloc[[0, 1, 1000, -1]].to_dict("records"):
        decision, found = reference.decide(x), why.counterfactual(x)
        assert found.value == decision and found.potential
        for edge in found.critical + found.potential:
            first, second = edge.witness
            assert [o for o in reference.logs if first[o] != second[o]] == [edge.source]
            assert first[edge.source] == x[edge.source]
            assert reference.decide(first) == decision != reference.decide(second)
        others = {o: [v for v in values if v != x[o]] for o, values in reference.logs.items()}
        critical = [
            o
            for o in others
            if others[o] and all(reference.decide(x | {o: v}) != decision for v in others[o])
        ]
        assert [edge.source for edge in found.critical] == critical

        lead, costs = reference.margins(x)
        # Whatever could cost the decision anything is an influence: these classifiers are dense near ties.
        assert set(found.relevant) - {"class"} == {o for o, cost in costs.items() if cost.max() > 1e-9}
        implicants, smallest = (
            why.prime_implicants(x, limit=1000),
            why.prime_implicants(x, smallest=True, limit=20),
        )
        assert len(smallest[0]) == len(smallest[-1]) <= len(implicants[0])
        for kept in (*implicants, *smallest):
            slack = lead - sum(cost for o, cost in costs.items() if o not in kept)
            assert slack.min() > -why.classifier.tolerance
            assert all((slack - costs[o]).min() < why.classifier.tolerance for o in kept)
        for change in (*why.contrastive(x, limit=20), *why.contrastive(x, smallest=True, limit=5)):
            assert reference.decide(x | change) != decision
            assert all((lead - sum(costs[o] for o in change if o != spared)).min() > 0 for spared in change)


@pytest.mark.slow
def test_the_smallest_implicant_of_three_classes_is_as_small_as_integer_programming_finds(splice):
    from scipy.optimize import LinearConstraint, milp

    reference, why = Reference(splice), aspx.Explainer(aspx.fit(splice, "class"))
    for x in splice.iloc[::400].to_dict("records"):
        lead, costs = reference.margins(x)
        gains = np.array(list(costs.values()))
        best = milp(
            np.ones(60),
            integrality=1,
            bounds=(0, 1),
            constraints=LinearConstraint(gains.T, gains.sum(0) - lead),
        )
        assert len(why.prime_implicants(x, smallest=True, limit=1)[0]) == round(best.fun)


def voters(strengths):
    """Naive Bayes with an even prior, in which each feature agrees with the class `c` this often."""
    tables = {x: {(c,): {c: p, 1 - c: 1 - p} for c in (0, 1)} for x, p in strengths.items()}
    parents = {"c": []} | {x: ["c"] for x in strengths}
    return pgmpy_network(dict.fromkeys(parents, (0, 1)), parents, tables | {"c": {(): {0: 0.5, 1: 0.5}}})


def test_the_tolerance_of_weights_is_small_and_ties_go_to_the_first_class():
    """Each feature is a vote of 2 to 1 or 3 to 1, so that equal numbers for and against tie exactly."""
    names = [f"o{i}" for i in range(60)]
    network = voters(dict.fromkeys(names[:30], 2 / 3) | dict.fromkeys(names[30:], 3 / 4))
    tie = dict(zip(names, [0, 1] * 30, strict=True))
    assert aspx.from_network(network).evaluate(tie)["c"] == 0
    assert aspx.from_network(network, threshold=(1, 0.5)).evaluate(tie)["c"] == 1
    assert aspx.from_network(network, threshold=(1, 0.50001)).evaluate(tie)["c"] == 0
    assert aspx.from_network(network).tolerance < 1e-4


def test_a_pivot_that_cannot_be_settled_in_time_raises_and_never_guesses(wide, tune):
    tune(searches_weights_locally=False)
    why = aspx.Explainer(aspx.fit(wide, "class"))
    with pytest.raises(AspxError, match="could not settle in time"):
        why.counterfactual(wide.iloc[0], timeout=0)
    assert "could not settle" in why.explain_all(wide.head(1), timeout=0, errors="report")["error"][0]


@pytest.mark.slow
def test_a_timeout_ends_an_endless_enumeration(wide):
    found = aspx.Explainer(aspx.fit(wide, "class")).prime_implicants(wide.iloc[0], limit=None, timeout=1)
    assert not found.complete


@posix
@pytest.mark.slow
def test_ctrl_c_stops_a_long_solve_and_leaves_the_explainer_usable():
    script = """
import signal, aspx
signal.signal(signal.SIGINT, signal.default_int_handler)
why = aspx.Explainer(aspx.examples.admissions())
why.query("p.")
print("solving", flush=True)
try:
    why.query("{ in(P,1..19) } = 1 :- P = 1..20. :- in(P,H), in(Q,H), P < Q.")
except KeyboardInterrupt:
    print(len(why.prime_implicants(dict.fromkeys(why.classifier.observations, "-"))))
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "solving\n"
            time.sleep(1)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=60)[0] == "5\n"
        finally:
            process.kill()


@pytest.mark.slow
def test_alarm_agrees_with_variable_elimination(data):
    clf = aspx.from_network(data / "alarm.bif", target="LVFAILURE")
    table, why = clf.table(), aspx.Explainer(clf)
    assert len(table) == 279_936
    with warnings.catch_warnings(action="ignore"):
        from pgmpy.inference import VariableElimination
    inference = VariableElimination(clf.network)
    for e in table.sample(3, random_state=0).to_dict("records"):
        for name in clf.classifications:
            posterior = inference.query([name], {o: e[o] for o in clf.observations}, show_progress=False)
            assert posterior.state_names[name][posterior.values.argmax()] == e[name]
        found = why.counterfactual(e)
        assert all(clf.evaluate(w) == w for edge in found.critical + found.potential for w in edge.witness)


def test_a_weak_vote_among_an_odd_number_of_equal_ones_is_no_influence():
    strengths = {f"o{i}": 0.8 for i in range(41)} | {"weak": 0.6}
    network = voters(strengths)
    found = aspx.Explainer(aspx.from_network(network)).counterfactual(dict.fromkeys(strengths, 0))
    assert {edge.source for edge in found.potential} == strengths.keys() - {"weak"}


def test_wide_rows_are_explained_together_as_they_are_alone(wide):
    why, rows = aspx.Explainer(aspx.fit(wide, "class")), wide.head(6)
    alone = [why.prime_implicants(x, limit=5) for _, x in rows.iterrows()]
    assert why.explain_all(rows, "prime_implicants", limit=5)["prime_implicants"].tolist() == alone
