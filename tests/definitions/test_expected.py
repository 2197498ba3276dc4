"""The paper's classifiers give the answers that an independent brute force gave."""

import pandas as pd
import pytest
from checks import edges, name_sets, name_sets_of, siding_sets

import aspx

pytestmark = pytest.mark.slow


def sources(influences):
    return sorted(influence.source for influence in influences)


def test_admissions(expected, admissions):
    records = expected("admissions")
    assert len(records) == 16
    for record in records:
        x = record["instance"]
        found = admissions.counterfactual(x)
        assert found.value == record["admit"]
        assert (sources(found.critical), sources(found.potential)) == (
            record["critical"],
            record["potential"],
        )
        assert name_sets(admissions.prime_implicants(x)) == name_sets_of(record["prime_implicants"])
        assert name_sets(admissions.contrastive(x)) == name_sets_of(record["contrastive"])
        for scope, key in (("instance", "minimum_cardinality"), ("class", "minimum_cardinality_class")):
            assert siding_sets(admissions.minimum_cardinality(x, scope=scope)) == name_sets_of(record[key])


def test_voting(expected, votes):
    kinds = ["counterfactual", "prime_implicants", "minimum_cardinality"]
    found = aspx.Explainer(aspx.fit(votes, "party")).explain_all(votes, kinds)
    for record, row in zip(expected("votes"), found.itertuples(), strict=True):
        assert row.prediction == record["party"]
        assert sources(row.counterfactual.critical) == record["critical"]
        assert sources(row.counterfactual.potential) == record["potential"]
        assert len(name_sets(row.prime_implicants)) == record["prime_implicants"]
        assert sum(map(len, row.prime_implicants)) == record["prime_implicant_literals"]
        assert len(row.prime_implicants[0]) == record["smallest_prime_implicant"]
        assert siding_sets(row.minimum_cardinality) == name_sets_of(record["minimum_cardinality"])
    assert found["prime_implicants"].map(len).sum() == 172_185


def test_voting_one_record_at_a_time(expected, votes):
    why = aspx.Explainer(aspx.fit(votes, "party"))
    for record in expected("votes")[::15]:
        x = votes.iloc[record["row"]]
        implicants = name_sets(why.prime_implicants(x))
        assert len(implicants) == record["prime_implicants"]
        least = {kept for kept in implicants if len(kept) == record["smallest_prime_implicant"]}
        assert name_sets(why.prime_implicants(x, smallest=True)) == least


def test_voting_contrastive_sets(expected, votes):
    found = aspx.Explainer(aspx.fit(votes, "party")).explain_all(votes, "contrastive")["contrastive"]
    counts = [len(name_sets(result)) for result in found]
    assert counts == [record["contrastive"] for record in expected("votes")]
    assert sum(counts) == 187_831


def test_child(expected, child):
    records = expected("child")
    frame = pd.DataFrame([record["evaluation"] for record in records])
    found = aspx.Explainer(child).explain_all(frame, ["counterfactual", "prime_implicants"])
    assert len(records) == 1080
    for record, row in zip(records, found.itertuples(), strict=True):
        assert row.counterfactual.evaluation == record["evaluation"]
        assert edges(row.counterfactual.critical) == set(map(tuple, record["critical"]))
        assert edges(row.counterfactual.potential) == set(map(tuple, record["potential"]))
        assert name_sets(row.prime_implicants) == name_sets_of(record["prime_implicants"])


def test_the_papers_child_case(child, child_case):
    found = aspx.Explainer(child).counterfactual(child_case)
    assert [found.evaluation[x] for x in ("Disease", "LungParench", "Grunting")] == [
        "Lung",
        "Abnormal",
        "yes",
    ]
    assert {("LungParench", "Disease"), ("Grunting", "LungParench")} <= edges(found.critical)
    assert ("Grunting", "LungParench", "Disease") in found.paths()


def test_play_outside_fits_what_the_paper_says_of_it():
    clf = aspx.examples.play_outside()
    why = aspx.Explainer(clf)
    found = why.counterfactual({"windy": "-", "temperature": "-", "humidity": "+", "pressure": "-"})
    assert found.value == "-"
    assert edges(found.critical) >= {("pressure", "raining"), ("raining", "play_outside")}
    assert sum("raining" not in x.relevant for x in why.explain_all(clf.table())["counterfactual"]) == 2
