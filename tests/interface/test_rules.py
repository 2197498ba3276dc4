"""Every rule and certainty factor that Hayes's article prints, and what aspx adds to them."""

import math

import pytest
from random_classifiers import pgmpy_network

import aspx
from aspx import AspxError

INF = math.inf


def stated(rules):
    return {(*rule.conditions.values(), rule.value): round(rule.cf, 2) for rule in rules}


def rules_of(frame, target, arcs, **options):
    return aspx.extract_rules(aspx.fit(frame, target, structure=arcs, alpha=0), **options)


@pytest.fixture
def outlook_and_wind(tennis):
    return rules_of(
        tennis, "PlayTennis", [("Outlook", "PlayTennis"), ("Wind", "PlayTennis"), ("Temperature", "Humidity")]
    )


def test_the_two_variable_example():
    tables = {"X": {(): {0: 0.7, 1: 0.3}}, "T": {(0,): {0: 0.2, 1: 0.8}, (1,): {0: 0.6, 1: 0.4}}}
    network = pgmpy_network({"X": [0, 1], "T": [0, 1]}, {"X": [], "T": ["X"]}, tables)
    assert stated(aspx.extract_rules(network, min_cf=0)) == {
        (0, 0): 0.25,
        (0, 1): 4.0,
        (1, 0): 1.5,
        (1, 1): 0.67,
    }
    assert stated(aspx.extract_rules(network)) == {(0, 1): 4.0, (1, 0): 1.5}
    assert stated(aspx.extract_rules(network, min_cf=1.5)) == {(0, 1): 4.0, (1, 0): 1.5}
    assert str(aspx.extract_rules(network, min_cf=4)) == (
        "Probabilities:\n- X\n    P( X = 0 ) = 0.70\n    P( X = 1 ) = 0.30\n\n"
        "IF (X = 0) THEN (T = 1)\n    CF = 4.00"
    )


def test_tennis_as_naive_bayes(tennis):
    rules = rules_of(tennis, "PlayTennis", "naive")
    assert [(prior.value, round(prior.probability, 2)) for prior in rules.priors] == [
        ("no", 0.36),
        ("yes", 0.64),
    ]
    expected = {
        ("no", "sunny"): 1.5,
        ("no", "high"): 4,
        ("yes", "normal"): 2,
        ("no", "strong"): 1.5,
        ("yes", "weak"): 2,
    }
    assert stated(rules) == expected


def test_tennis_from_humidity(tennis):
    assert stated(rules_of(tennis, "PlayTennis", [("Humidity", "PlayTennis")])) == {
        ("high", "no"): 1.33,
        ("normal", "yes"): 6,
    }


def test_tennis_from_outlook_and_wind(outlook_and_wind):
    rules = outlook_and_wind.filter("PlayTennis")
    assert stated(rules) == {
        ("overcast", "strong", "yes"): INF,
        ("overcast", "weak", "yes"): INF,
        ("rain", "strong", "no"): INF,
        ("rain", "weak", "yes"): INF,
        ("sunny", "strong", "no"): 1,
        ("sunny", "strong", "yes"): 1,
        ("sunny", "weak", "no"): 2,
    }
    assert [rule.indeterminate for rule in rules] == [False] * 4 + [True, True, False]
    assert [rule.infinite for rule in rules] == [True] * 4 + [False] * 3
    assert (
        "IF (Outlook = sunny ^ Wind = strong) THEN (PlayTennis = no)\n    CF = 1.00  (indeterminate"
        in str(rules)
    )


def test_best_keeps_one_rule_for_every_state_however_weak(tennis):
    best = rules_of(tennis, "PlayTennis", "naive", select="best").filter(["Outlook", "Temperature"])
    assert stated(best) == {
        ("no", "sunny"): 1.5,
        ("yes", "overcast"): 0.8,
        ("no", "hot"): 0.67,
        ("yes", "mild"): 0.8,
    }


def test_adult(adult):
    assert len(adult) == 30_162
    income = stated(rules_of(adult, "Income", [("Education", "Income"), ("Relationship", "Income")]))
    assert (
        income.items()
        >= {
            ("HS-grad", "Husband", "<=50K"): 2.13,
            ("HS-grad", "Not-in-family", "<=50K"): 20.97,
            ("HS-grad", "Other-relative", "<=50K"): 38.33,
            ("Doctorate", "Husband", ">50K"): 5.13,
            ("Doctorate", "Not-in-family", ">50K"): 1.23,
            ("Doctorate", "Other-relative", ">50K"): INF,
            ("Assoc-acdm", "Wife", ">50K"): 1.12,
            ("Assoc-voc", "Wife", ">50K"): 1.48,
            ("Bachelors", "Not-in-family", "<=50K"): 4.80,
            ("Bachelors", "Other-relative", "<=50K"): 12.67,
        }.items()
    )
    arcs = [("Income", "Relationship"), ("Relationship", "MaritalStatus"), ("Gender", "MaritalStatus")]
    rules = rules_of(adult, "Income", arcs)
    assert stated(rules)[">50K", "Husband"] == 3.10
    assert stated(rules)["Husband", "Male", "Married-civ-spouse"] == 1383.67
    (lone,) = [rule for rule in rules if rule.conditions == {"Relationship": "Husband", "Gender": "Female"}]
    assert (lone.cf, lone.support) == (INF, 1)
    assert "support = 1," in str(lone)
    assert lone not in rules.filter(min_support=2)


def test_a_rule_carries_its_evidence(outlook_and_wind):
    """Three sunny days of weak wind hold two of the five without tennis."""
    rule = outlook_and_wind.filter("PlayTennis")[-1]
    assert (rule.support, rule.true_positives, rule.false_positives) == (3, 2, 1)
    chances = [math.comb(5, k) * math.comb(9, 3 - k) / math.comb(14, 3) for k in range(4)]
    assert rule.p_value == pytest.approx(sum(p for p in chances if p <= chances[2]))


@pytest.mark.parametrize("alpha", [0, 1])
def test_parent_states_never_seen_give_no_rule(tennis, alpha):
    parents = ["Temperature", "Humidity", "Wind"]
    clf = aspx.fit(tennis, "PlayTennis", structure=[(x, "PlayTennis") for x in parents], alpha=alpha)
    states = {tuple(rule.conditions.values()) for rule in aspx.extract_rules(clf, min_cf=0)}
    assert states == set(tennis[parents].itertuples(index=False))
    assert len(states) < 12


def test_rules_convert_to_a_frame_and_to_facts_for_a_query(tennis, outlook_and_wind):
    frame = outlook_and_wind.filter(min_cf=2, min_support=3).to_frame()
    assert frame[["variable", "value", "support"]].to_numpy().tolist() == [
        ["PlayTennis", "yes", 3], ["PlayTennis", "no", 3],
        ["Humidity", "normal", 4], ["Humidity", "high", 4], ["Humidity", "high", 6],
    ]  # fmt: skip
    fires = "fires(X,V,C) :- rule(I,X,V), certainty(I,C), current(P,U) : condition(I,P,U). #show fires/3."
    why = aspx.Explainer(aspx.fit(tennis, "PlayTennis"))
    (answer,) = why.query([outlook_and_wind.facts(), fires], tennis.iloc[0])
    assert answer["fires"] == [("Humidity", "high", 3000), ("PlayTennis", "no", 2000)]


def test_a_network_of_any_width_has_rules(data):
    assert {rule.variable for rule in aspx.extract_rules(data / "hepar2.bif", select="best")} > {
        "Cirrhosis",
        "bilirubin",
    }


def test_bad_requests_are_refused(admissions):
    with pytest.raises(AspxError, match="no network"):
        aspx.extract_rules(aspx.examples.play_outside())
    with pytest.raises(AspxError, match="unknown selection"):
        aspx.extract_rules(admissions.classifier, select="all")
    with pytest.raises(AspxError, match="support is known only"):
        aspx.extract_rules(admissions.classifier).filter(min_support=2)
