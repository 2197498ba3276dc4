"""Recourse and attribution equal brute force, and recourse reads the terms that users give."""

import math

import pandas as pd
import partial_checks
import pytest
from random_classifiers import cases_for

import aspx
from aspx import AspxError


@pytest.mark.parametrize("seed", range(12))
def test_recourse_and_attribution_agree_with_the_oracle(seed, representation):
    for case in cases_for(representation, seed):
        why = aspx.Explainer(case.clf, case.target)
        for at, e in enumerate(case.instances()):
            partial_checks.check_attribution(why, case, e)
            for turn in range(2):
                partial_checks.check_recourse(why, case, e, 10 * seed + 2 * at + turn)


def doses(values):
    """Every dose but the first flips the decision."""
    frame = pd.DataFrame({"dose": values, "y": [at > 0 for at in range(len(values))]})
    return aspx.Explainer(aspx.from_table(frame, "y"))


def new_doses(why, dose, **terms):
    return [change["dose"] for change in why.recourse({"dose": dose}, **terms)]


def test_directions_and_ranges_go_by_number_and_not_by_text():
    why = doses(["9", "10", "2.5", "100"])
    assert new_doses(why, "9", directions={"dose": "up"}) == ["10", "100"]
    assert new_doses(why, "9", directions={"dose": "down"}) == ["2.5"]
    assert new_doses(why, "9", between={"dose": (None, 10)}) == ["10", "2.5"]


def test_up_needs_an_order_of_words():
    words = ["middle", "low", "high"]
    with pytest.raises(AspxError, match=r"directions of 'dose': 'up' has no meaning.*list them in the order"):
        new_doses(doses(words), "middle", directions={"dose": "up"})
    assert new_doses(doses(words), "middle", directions={"dose": ["low", "middle", "high"]}) == ["high"]
    ordered = pd.Categorical(words, ["low", "middle", "high"], ordered=True)
    assert new_doses(doses(ordered), "middle", directions={"dose": "down"}) == ["low"]
    with pytest.raises(AspxError, match="'middle', which has no place in its order"):
        new_doses(doses(words), "middle", directions={"dose": ["low", "high"]})


def test_a_bin_counts_if_it_meets_the_bounds_and_its_ends_may_be_given_as_printed():
    data = pd.DataFrame({"dose": [0, 1, 3, 5, 7, 10 + 1 / 3], "y": [0, 0, 1, 1, 1, 1]})
    why = aspx.Explainer(aspx.fit(data, "y", bins={"dose": 4}, alpha=0))
    assert why.classifier.domains["dose"] == ("<=2.583", "(2.583, 5.167]", "(5.167, 7.75]", ">7.75")
    assert new_doses(why, 1, between={"dose": (3, 7.75)}) == ["(2.583, 5.167]", "(5.167, 7.75]"]
    assert new_doses(why, 1, between={"dose": (5.167, 6)}) == ["(2.583, 5.167]", "(5.167, 7.75]"]
    assert new_doses(why, 1, between={"dose": (5.168, math.inf)}) == ["(5.167, 7.75]", ">7.75"]
    assert new_doses(why, 1, costs={"dose": {(0.5, 9): 0.5}}) == [">7.75"]


def test_costs_too_fine_for_clingo_are_rounded_and_it_says_so(admissions, applicant):
    found = admissions.recourse(applicant, costs={"gpa": math.pi, "exam": math.e - 1})
    assert (list(found), found.cost) == ([{"first_time": "+", "exam": "+"}], pytest.approx(math.e))
    assert 0 < found.rounding < 1e-6 and "The costs were rounded" in str(found)
    assert admissions.recourse(applicant, costs=dict.fromkeys(applicant, 3e12)).rounding == 0


def test_no_recourse_is_printed_as_a_proof(admissions, applicant):
    found = admissions.recourse(applicant, costs={"gpa": math.inf}, max_changes=1)
    assert (str(found), found.cost) == ("Proved impossible: no permitted change flips admit = -.", None)


@pytest.mark.parametrize(
    ("terms", "cause"),
    [
        ({"costs": {"gpa": -1}}, "costs of 'gpa': a cost is a number of at least 0"),
        ({"costs": {"gpa": math.nan}}, "at least 0"),
        ({"costs": {"gpa": {"+": 1}}}, r"a pair \(old, new\)"),
        ({"costs": {"gpa": {("-", "x"): 1}}}, "unknown value 'x'"),
        ({"costs": {"gap": 1}}, "did you mean 'gpa'"),
        ({"costs": [1]}, "must be a mapping"),
        ({"directions": {"gpa": "higher"}}, "give 'up', 'down'"),
        ({"directions": {"gpa": ["-", "-"]}}, "twice"),
        ({"between": {"gpa": (0, 1)}}, "are not numbers"),
        ({"between": {"gpa": (2, 1)}}, "give two numbers"),
        ({"max_changes": -1}, "max_changes must be"),
    ],
)
def test_bad_terms_are_refused(admissions, applicant, terms, cause):
    with pytest.raises(AspxError, match=cause):
        admissions.recourse(applicant, **terms)


def test_at_most_five_changes_of_two_hundred_is_settled_as_the_strongest_five_settle_it(wide):
    clf, settled = aspx.fit(wide, "class"), set()
    why = aspx.Explainer(clf)
    ones, others = (
        rows.head(2).drop(columns="class").to_dict("records") for _, rows in wide.groupby("class")
    )
    for x in (
        one | dict(list(other.items())[:count])
        for one, other in zip(ones, others, strict=True)
        for count in (0, 70, 100)
    ):
        value = clf.evaluate(x)["class"]
        chances = clf.predict_proba(pd.DataFrame([x | {o: 1 - x[o]} for o in x], list(x)))[1 - value]
        strongest = {o: 1 - x[o] for o in chances.nlargest(5).index}
        found = why.recourse(x, max_changes=5, limit=3, timeout=60)
        assert bool(found) == (clf.evaluate(x | strongest)["class"] != value) and (found or found.complete)
        settled.add(bool(found))
    assert settled == {False, True}


def test_shares_of_too_many_implicants_are_not_passed_off_as_a_sample(wide):
    found = aspx.Explainer(aspx.fit(wide, "class")).attribution(wide.iloc[0], limit=5)
    *listing, probability = str(found).splitlines()
    assert not found.complete and "no fair sample" in str(found) and "%" not in "".join(listing)
    assert probability.startswith("The probability of class = ")
