"""A counterexample is in the user's own numbers and words, and the original model bears it out."""

import math

import fitted_models
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.naive_bayes import BernoulliNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import aspx
from aspx import AspxError
from aspx.claims import Equivalent, Implies, Irrelevant, Monotone, Never


def verdict_on(clf, claim, **options):
    (verdict,) = aspx.verify(clf, [claim], **options)
    return verdict


def as_rows(inputs, like):
    """Put inputs into the form and the types of some data, as a user would for the original model."""
    frame = pd.DataFrame(list(inputs))
    is_narrow = np.result_type(*pd.DataFrame(like).select_dtypes("number").dtypes).itemsize < 8
    if frame.isna().any(axis=None) and not is_narrow:  # no column of integers holds a blank
        return frame.to_numpy() if isinstance(like, np.ndarray) else frame
    return frame.to_numpy(like.dtype) if isinstance(like, np.ndarray) else frame.astype(like.dtypes)


def check_crossing(seed):
    """Check claims on a fitted pipeline against its own predictions, and give their statuses."""
    model, rows = fitted_models.crossing(seed)
    clf = aspx.from_sklearn(model, data=rows)
    dose, kids, _, date = clf.observations[:4]
    frame = pd.DataFrame(rows, columns=list(clf.observations)) if isinstance(rows, np.ndarray) else rows
    given = {dose: (0, 1.7), kids: [1, 3]}
    meeting = frame[frame[dose].between(0, 1.7) & frame[kids].isin([1, 3])]

    def predicted(inputs):
        return model.predict(as_rows(inputs, rows)).tolist()

    statuses = []
    for data in (None, rows):
        claims = [
            Implies(given, 0),
            Irrelevant([kids], given=given),
            Monotone(dose, 0, given=given),
            Monotone(date, 0, on="probability", given=given),
        ]
        report = aspx.verify(clf, claims, data=data)
        for verdict in report:
            statuses.append(verdict.status)
            for x in verdict.counterexample or ():
                assert isinstance(x, dict) and 0 <= x[dose] <= 1.7 and x[kids] in (1, 3)
                assert [clf.evaluate(x)["class"]] == predicted([x])
        implies, irrelevant, decision, probability = (verdict.counterexample for verdict in report)
        if implies:
            assert predicted(implies) != [0]
        for pair, changed in ((irrelevant, kids), (decision, dose), (probability, date)):
            if pair:
                first, second = (pd.Series(x, dtype=object).drop(changed) for x in pair)
                assert first.equals(second)
        if irrelevant:
            assert len(set(predicted(irrelevant))) == 2
        if decision:
            assert decision[0][dose] < decision[1][dose]
            assert [label == 0 for label in predicted(decision)] == [True, False]
        if probability:
            earlier, later = model.predict_proba(as_rows(probability, rows))[:, 0]
            assert probability[0][date] < probability[1][date] and earlier > later

    # The data's own rows, by the model alone.
    records = meeting.to_dict("records")
    decisions = np.array(predicted(records))
    swapped = np.array(predicted([x | {kids: 4 - x[kids]} for x in records]))
    assert list(report[0].rows) == meeting.index[decisions != 0].tolist()
    assert list(report[1].rows) == meeting.index[decisions != swapped].tolist()
    return statuses


@pytest.mark.parametrize("seed", range(6))
def test_a_pipeline_bears_out_each_counterexample(seed):
    assert set(check_crossing(seed)) <= {"proved", "violated"}


@pytest.fixture(scope="module")
def people():
    ages = [20, 25, 30, 38, 42, 50, 60, 70]
    return pd.DataFrame(
        {
            "age": ages,
            "city": ["Rome", "Paris"] * 4,
            "pets": [0.0, 1.5, math.nan, 2.0] * 2,
            "grade": pd.Categorical(["low", "mid", "high", "mid"] * 2, ["low", "mid", "high"], ordered=True),
        },
        index=list("aabbccdd"),
    )


@pytest.fixture(scope="module")
def over_forty(people):
    """A tree that reads only the age, behind a step that drops the other columns."""
    first = make_column_transformer((StandardScaler(), ["age"]))
    model = make_pipeline(first, DecisionTreeClassifier()).fit(people, people.age > 40)
    return aspx.from_sklearn(model, data=people)


def test_a_row_counts_by_its_own_number_and_not_by_its_range(over_forty, people):
    verdict = verdict_on(over_forty, Implies({"age": (45, 65)}, False), data=people)
    assert verdict.rows == ("c", "d")
    assert verdict.counterexample[0]["age"] == 50
    none = verdict_on(over_forty, Implies({"age": (43, 49)}, False), data=people)
    assert none.rows == () and 43 <= none.counterexample[0]["age"] <= 49


@pytest.mark.parametrize(
    ("given", "rows", "cell"),
    [
        ({"city": "Paris"}, ("c", "d"), "Paris"),
        ({"city": "Oslo"}, (), "Oslo"),
        ({"pets": (1, 5)}, ("c", "d"), 1.5),
        ({"pets": 7}, (), 7),
    ],
)
def test_a_condition_holds_of_a_column_that_the_model_never_reads(over_forty, people, given, rows, cell):
    verdict = verdict_on(over_forty, Implies(given, False), data=people)
    (name,) = given
    assert (verdict.rows, verdict.counterexample[0][name]) == (rows, cell)


def test_numbers_in_an_order_are_the_counterexamples_own(over_forty, people):
    verdict = verdict_on(over_forty, Monotone("age", True, order=[25, 60, 22]), data=people)
    assert [x["age"] for x in verdict.counterexample] == [60, 22]
    assert verdict_on(over_forty, Monotone("age", True, order=iter([22, 25, 60]))).status == "proved"


def test_arrays_and_empty_frames_are_data(over_forty, people):
    claim = Implies({}, False)
    assert verdict_on(over_forty, claim, data=people.to_numpy()).rows == (4, 5, 6, 7)
    empty = verdict_on(over_forty, claim, data=people.head(0))
    assert (empty.status, empty.rows) == ("violated", ())


def test_a_number_in_a_float32_column_is_the_nearest_float():
    rows = pd.DataFrame({"dose": np.array([0.1, 0.3, 0.7, 0.9], np.float32)})
    model = make_pipeline(StandardScaler(), DecisionTreeClassifier()).fit(rows, [0, 1, 1, 0])
    clf = aspx.from_sklearn(model, data=rows)
    for given in (0.3, (0.3, 0.3), (0.2, 0.3)):
        assert verdict_on(clf, Implies({"dose": given}, 0), data=rows).rows == (1,)


def test_one_hot_columns_and_flags_come_back_as_the_model_takes_them():
    colours = pd.get_dummies(pd.Series(["red", "green", "blue"] * 2))
    rows = colours.assign(member=[True] * 3 + [False] * 3)
    model = DecisionTreeClassifier().fit(rows, rows.red & rows.member)
    clf = aspx.from_sklearn(model, data=rows, one_hot={"colour": list(colours)})
    report = aspx.verify(clf, [Irrelevant("colour"), Monotone("member", True, order="falling")])
    for verdict in report:
        assert all(list(x) == list(rows) for x in verdict.counterexample)
        assert len(set(model.predict(pd.DataFrame(verdict.counterexample)))) == 2
    assert [x["member"] for x in report[1].counterexample] == [True, False]
    assert verdict_on(clf, Implies({"member": (0, 0.5)}, False)).status == "proved"


@pytest.mark.parametrize("sort", ["fit", "table", "encoder"])
def test_ordered_categories_rise(people, sort):
    rows = people[["grade"]]
    labels = rows.grade > "low"
    if sort == "encoder":
        model = make_pipeline(OrdinalEncoder(), DecisionTreeClassifier()).fit(rows, labels)
        clf = aspx.from_sklearn(model, data=rows)
    else:
        whole = rows.assign(good=labels)
        clf = aspx.fit(whole, "good") if sort == "fit" else aspx.from_table(whole.drop_duplicates(), "good")
    rising, falling = aspx.verify(clf, [Monotone("grade", True), Monotone("grade", True, order="falling")])
    assert rising.status == "proved" and falling.counterexample[1] == {"grade": "low"}


def test_bins_from_fit_give_numbers_within_the_range(people):
    clf = aspx.fit(people[["age"]].assign(old=people.age > 40), "old", bins=2)
    verdict = verdict_on(clf, Monotone("age", False, given={"age": (44.5, 45.25)}))
    earlier, later = (x["age"] for x in verdict.counterexample)
    assert 44.5 <= earlier <= 45 < later <= 45.25


def test_a_blank_is_outside_an_order_and_a_range_but_can_be_given():
    rows = pd.DataFrame({"x": [1.0, 2.0, 3.0, 4.0, math.nan] * 4})
    model = fitted_models.light(min_data_in_bin=1).fit(rows, rows.x > 2)
    clf = aspx.from_sklearn(model, data=rows)
    claims = [Monotone("x", True), Implies({"x": (3, None)}, True), Implies({"x": None}, True)]
    rising, in_range, blank = aspx.verify(clf, claims, data=rows)
    assert (rising.status, in_range.status, blank.rows) == ("proved", "proved", (4, 9, 14, 19))
    assert not model.predict(pd.DataFrame(blank.counterexample))[0]


def test_a_counterexample_has_no_needless_blank():
    domains = {name: [None, 1] for name in "abcdef"} | {"x": [0, 1]}
    clf = aspx.from_function(lambda rows: rows.x > 0, domains, "y")
    (x,) = verdict_on(clf, Implies({}, False)).counterexample
    assert x == dict.fromkeys(domains, 1)


def test_a_counterexample_keeps_clear_of_ties_that_the_model_breaks_by_rounding():
    for seed in range(4):
        rows = pd.DataFrame(np.random.default_rng(seed).integers(2, size=(4, 14))).add_prefix("f")
        model = BernoulliNB().fit(rows, [0, 1, 0, 1])
        report = aspx.verify(aspx.from_sklearn(model), [Implies({}, 0), Implies({"f1": 1, "f2": 0}, 1)])
        inputs = pd.DataFrame([verdict.counterexample[0] for verdict in report])
        assert (model.predict_proba(inputs)[[0, 1], [1, 0]] > 0.501).all()


def test_rows_with_unobserved_values_take_no_part(people):
    rows = people[["city", "grade"]].assign(old=people.age > 30).reset_index(drop=True)
    clf = aspx.fit(rows, "old", missing="unobserved")
    claim = Implies({"city": "Paris"}, False)
    with_blanks = rows.assign(grade=rows.grade.where(rows.index != 1))
    assert verdict_on(clf, claim, data=with_blanks).rows == (3, 5, 7)
    assert verdict_on(clf, claim, data=rows[["grade"]]).rows == ()


@pytest.mark.slow
def test_workers_give_the_same_verdicts(over_forty, people):
    claims = [
        Monotone("age", False),
        Equivalent(over_forty),
        Never('point(p). :- not decides(p,"class",true).'),
    ]
    alone = aspx.verify(over_forty, claims, data=people, timeout=None)
    assert [verdict.status for verdict in alone] == ["violated", "proved", "violated"]
    assert list(aspx.verify(over_forty, claims, data=people, n_jobs=2)) == list(alone)


def test_with_no_time_nothing_is_proved(over_forty):
    claims = [Monotone("age", True), Implies({"age": 50}, True), Never("point(p). :- value(p,_,_).")]
    assert [verdict.status for verdict in aspx.verify(over_forty, claims)] == ["proved"] * 3
    report = aspx.verify(over_forty, claims, timeout=0)
    assert [(verdict.status, verdict.counterexample) for verdict in report] == [("undecided", None)] * 3


@pytest.fixture(scope="module")
def loans():
    domains = {"job": ["no", "yes"], "pets": [0, 1, 2], "rich": [False, True]}
    clf = aspx.from_function(lambda rows: np.where(rows.rich, "granted", "refused"), domains, "loan")
    return clf.excluding([{"job": "no", "rich": True}])


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        (Monotone("pet", "granted"), "did you mean 'pets'"),
        (Monotone("loan", "granted"), "'loan' is not among the observations"),
        (Monotone("pets", "yes"), "unknown value 'yes'"),
        (Monotone("job", "granted"), "have no order of their own"),
        (Monotone("job", "granted", order=["no", "maybe"]), "unknown value 'maybe'"),
        (Monotone("job", "granted", order=["no", "no"]), "each once"),
        (Monotone("job", "granted", order={"no", "yes"}), "must be a list"),
        (Monotone("pets", "granted", order="down"), "order must be"),
        (Monotone("pets", "granted", on="odds"), "'decision', 'probability'"),
        (Monotone("pets", "granted", on="probability"), "has no probabilities"),
        (Monotone("pets", "granted", order=[0, 1], given={"pets": 2}), "no value in the order"),
        (Irrelevant([]), "one or more observations"),
        (Irrelevant(["job", "sex"]), "unknown observation 'sex'"),
        (Implies({"job": "no", "rich": True}, "granted"), "no possible input has job = no and rich = True"),
        (Implies({"pets": (3, 9)}, "granted"), "no input has pets from 3 to 9"),
        (Implies({"pets": (2, 1)}, "granted"), "the lower end first"),
        (Implies({"pets": (0, 1, 2)}, "granted"), r"is \(low, high\)"),
        (Implies({"pets": ("few", "many")}, "granted"), "is two numbers"),
        (Implies({"pets": {"from": 0}}, "granted"), "expected a value of 'pets'"),
        (Implies({"job": ("no", "yes")}, "granted"), "put its values in a list"),
        (Implies({"job": []}, "granted"), "lists no value"),
        (Implies({"job": [["no"]]}, "granted"), "unknown value"),
        (Implies({"job": None}, "granted"), "the value is missing"),
        (Implies({"loan": "granted"}, "granted"), "'loan' is not among the observations"),
        (Implies("job", "granted"), "given must map"),
        (Implies({}, []), "lists no decision"),
        (Implies({}, ["granted", "maybe"]), "unknown value 'maybe'"),
        (Equivalent("old.json"), "expected an aspx Classifier"),
        (Never(':- current("job","no").'), "is about an instance"),
        (Never(':- decides(p,"loan","granted").'), "define point/1"),
        (Never('point(p). :- not decides(q,"loan","granted").'), "the point q is never declared"),
        (Never('point(p). mine("pet"). :- mine(O), not observation(O).'), "having no answer proves nothing"),
        (Never('point(p;q). :- not likelier(p,q,"loan","granted").'), "has no probabilities"),
    ],
)
def test_a_claim_that_makes_no_sense_is_an_error(loans, claim, message):
    with pytest.raises(AspxError, match=message):
        aspx.verify(loans, [claim])


def test_a_row_that_cannot_be_read_is_an_error(loans):
    rows = pd.DataFrame({"job": ["maybe"], "pets": [0], "rich": [True]})
    with pytest.raises(AspxError, match="row 0, column 'job': unknown value 'maybe'"):
        aspx.verify(loans, [Irrelevant("job")], data=rows)


@pytest.mark.parametrize(("ages", "expected"), [((None, 21), 21), ((None, 21.5), 21), ((None, 45), 30)])
def test_a_range_with_one_end_gives_the_whole_number_nearest_to_it(ages, expected):
    rows = pd.DataFrame({"age": [20, 25, 40, 50] * 3, "y": ["no", "no", "yes", "yes"] * 3})
    clf = aspx.fit(rows, "y", bins={"age": [18, 30, 70]})
    assert verdict_on(clf, Implies({"age": ages}, "yes")).counterexample == ({"age": expected},)


def test_a_survey_names_the_columns_whose_blanks_it_does_not_cover(cli, tmp_path):
    tree = DecisionTreeClassifier().fit(pd.DataFrame({"age": [20, 40]}), ["no", "yes"])
    aspx.from_sklearn(tree).save(tmp_path / "tree.json")
    assert cli("verify", tmp_path / "tree.json").stdout.endswith("has a blank for age is covered.\n")
