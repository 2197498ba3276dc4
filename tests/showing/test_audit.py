"""What an audit finds, against brute force."""

import csv
import dataclasses
import json
import pickle
import statistics
import subprocess
import sys
from collections import Counter
from pathlib import Path

import oracle
import pandas as pd
import pytest
from random_classifiers import cases_for, random_table

import aspx
from aspx import AspxError
from aspx._asp.accelerators import Accelerator
from benchmarks import datasets


@pytest.fixture(scope="module")
def parole(data):
    frame = aspx.read_data(data / "parole.csv")
    return aspx.audit(aspx.fit(frame, "violator", bins=7), frame, protected=["race", "male"])


@pytest.fixture
def hostile():
    names = ["</script><script>alert(1)</script>", "=1+1"]
    frame = pd.DataFrame(
        {names[0]: ["<img src=x onerror=alert(1)>", "<!--"], names[1]: "@x", "c": ["=2+2", "-"]}
    )
    frame.index = ["+cmd", 'a"b\\']
    return aspx.audit(aspx.fit(frame, "c"), frame, protected=names)


def test_race_is_critical_in_ten_parole_records(parole):
    assert parole.influence().groupby("observation")["critical"].sum()["race"] == 10
    assert [(flip.observation, flip.critical) for flip in parole.flips] == [("race", True)] * 10
    assert parole.rows()["flips"].map(len).sum() == 10
    for flip in parole.flips:
        (twin,) = flip.twins
        assert {name for name in twin if twin[name] != flip.evaluation[name]} == {"race", "violator"}


@pytest.mark.parametrize("seed", range(20))
def test_an_audit_agrees_with_the_oracle(seed):
    case = random_table(seed)
    protected, *others = case.observations
    audit = aspx.audit(case.clf, pd.DataFrame(case.sigma), target=case.target, protected=[protected])
    flipped = [
        at
        for at, e in enumerate(case.sigma)
        if any(oracle.agree(row, e, others) and row[case.target] != e[case.target] for row in case.sigma)
    ]
    assert [flip.position for flip in audit.flips] == flipped
    for flip in audit.flips:
        assert all(twin in case.sigma and oracle.agree(twin, flip.evaluation, others) for twin in flip.twins)
    for value, name, rows, critical, _ in audit.influence().itertuples(index=False):
        found = [
            oracle.counterfactual(case.sigma, case.influences, e, case.target)
            for e in case.sigma
            if e[case.target] == value
        ]
        assert (rows, critical) == (len(found), sum(name in dict(edges) for _, edges, _ in found))
    counts = [len(oracle.prime_implicants(case.sigma, case.observations, e, case.target)) for e in case.sigma]
    (found,) = [statistic for statistic in audit.statistics if statistic.kind == "prime_implicants"]
    assert (found.mean_count, found.single) == pytest.approx(
        (statistics.fmean(counts), counts.count(1) / len(counts))
    )


@pytest.mark.slow
def test_a_sample_and_a_limit_are_stated(wide):
    audit = aspx.audit(aspx.fit(wide, "class"), wide.head(10), sample=2, limit=5)
    assert "prime implicants: at least 5.0 a row" in str(audit) and "over 2 rows, 2 of them cut short" in str(
        audit
    )
    assert "a sample of 2" in audit.to_html() and "2 rows cut short" in audit.to_html()


def test_bad_requests_are_refused(admissions, tmp_path):
    clf = admissions.classifier
    with pytest.raises(AspxError, match="unknown observation 'race'"):
        aspx.audit(clf, clf.table(), protected=["race"])
    with pytest.raises(AspxError, match="no rows"):
        aspx.audit(clf, clf.table().head(0))
    with pytest.raises(AspxError, match=r"end its name with .html, .csv, .json"):
        aspx.audit(clf, clf.table()).save(tmp_path / "report.txt")


def test_labels_stay_text_in_csv_and_are_exact_in_json(hostile, tmp_path):
    hostile.save(tmp_path / "rows.csv")
    hostile.save(tmp_path / "rows.json")
    _, first, second = csv.reader((tmp_path / "rows.csv").read_text().splitlines())
    assert (first[:2], second[:2]) == (["'+cmd", "'=2+2"], ['a"b\\', "-"])
    assert [row["prediction"] for row in json.loads((tmp_path / "rows.json").read_text())["rows"]] == [
        "=2+2",
        "-",
    ]


def test_a_long_data_set_has_its_implicants_counted_on_a_sample(admissions):
    rows = admissions.classifier.table().sample(2001, replace=True, random_state=0)
    counted = {s.kind: s.rows for s in aspx.audit(admissions.classifier, rows).statistics}
    assert (counted["counterfactual"], counted["prime_implicants"]) == (2001, 500)


def flipped_twins(case, e, names):
    others = set(case.observations) - set(names)
    return [row for row in case.sigma if oracle.agree(row, e, others) and row[case.target] != e[case.target]]


def edited(folder, rules):
    """A folder of encodings, each of which has these rules besides."""
    for name, extra in rules.items():
        (path := folder / f"{name}.lp").parent.mkdir(exist_ok=True)
        path.write_text((aspx.encodings_path() / f"{name}.lp").read_text() + extra)
    return folder


def check_protected(case, rows, encodings=None):
    protected, target = case.observations[:2], case.target
    frame = pd.DataFrame(rows, index=[f"r{at}" for at in range(len(rows))])
    audit = aspx.audit(case.clf, frame, target=target, protected=protected, sample=0, encodings=encodings)
    expected = {
        (at, o): found
        for at, e in enumerate(rows)
        for o in protected
        if (found := flipped_twins(case, e, [o]))
    }
    assert {(flip.position, flip.observation): list(flip.twins) for flip in audit.flips} == {
        (at, o): sorted(found, key=lambda twin: twin[o]) for (at, o), found in expected.items()
    }
    assert {tuple(line[:5]): line[5] for line in audit.groups().itertuples(index=False)} == Counter(
        (o, rows[at][o], twin[o], rows[at][target], twin[target])
        for (at, o), found in expected.items()
        for twin in found
    )
    assert audit.biased == tuple(f"r{at}" for at, e in enumerate(rows) if flipped_twins(case, e, protected))
    assert tuple(audit.rows().query("biased").index) == audit.biased and audit.complete
    for at, changes in audit.joint_twins.items():
        for values, decision in changes:
            assert case.clf.evaluate(rows[at] | values)[target] == decision != rows[at][target]
    assert [answer.observations for answer in audit.any_input] == list(
        dict.fromkeys([*((o,) for o in protected), tuple(protected)])
    )
    for answer in audit.any_input:
        assert answer.flippable == any(flipped_twins(case, e, answer.observations) for e in case.sigma)
        if answer.flippable:
            first, second = map(case.clf.evaluate, answer.witness)
            assert second in flipped_twins(case, first, answer.observations)


@pytest.mark.parametrize("seed", range(6))
def test_twins_groups_and_biased_rows_equal_brute_force(representation, seed):
    for case in cases_for(representation, seed):
        check_protected(case, [*case.instances(12), *case.instances(2)])


@pytest.mark.parametrize("seed", range(6, 16))
@pytest.mark.parametrize("accelerated", [True, False])
def test_flips_beyond_the_data_equal_brute_force(tmp_path, accelerated, seed):
    encodings = None if accelerated else edited(tmp_path, {"protected_flip": "_edited."})
    for case in cases_for("table", seed):
        check_protected(case, case.instances(2), encodings)


def test_the_encoding_finds_the_same_twins_on_every_backend(representation, tmp_path):
    for case in cases_for(representation, 0):
        check_protected(case, case.instances(6) * 2, edited(tmp_path, {"protected_flip": "_edited."}))


@pytest.fixture
def conjunction():
    return aspx.from_function(lambda rows: rows.all(axis=1), dict.fromkeys("abc", (0, 1)), "y")


@pytest.mark.parametrize("name", ["protected_flip", "points"])
def test_an_edited_encoding_decides_what_a_twin_is(conjunction, tmp_path, name):
    rows, protected = conjunction.table(), ["a", "b"]
    shipped = aspx.audit(conjunction, rows, protected=protected)
    assert shipped.biased == (1, 3, 5, 7) and all(answer.flippable for answer in shipped.any_input)
    # The decision needs c = 1, so with that ruled out for the second twin nothing flips.
    folder = edited(tmp_path, {name: ':- value(2,"c",1).'})
    audit = aspx.audit(conjunction, rows, protected=protected, encodings=folder)
    assert audit.biased == () and not audit.rows()["biased"].any() and audit.rows()["flips"].sum() == []
    assert [answer.flippable for answer in audit.any_input] == [False] * 3


def test_an_edit_can_let_a_proxy_change_with_a_protected_observation(conjunction, tmp_path):
    folder = edited(tmp_path, {"protected_flip": 'protected("b") :- protected("a").'})
    audit = aspx.audit(conjunction, conjunction.table().head(2), protected=["a"], encodings=folder)
    assert audit.rows()["twins"].tolist() == [[], [{"values": {"a": 1, "b": 1}, "decision": True}]]
    assert audit.to_html().count('<tr class="changed">') == 3


def test_an_edit_that_leaves_a_twin_with_two_values_is_refused(conjunction, tmp_path):
    folder = edited(tmp_path, {"protected_flip": 'twin(3,"a",0).'})
    with pytest.raises(AspxError, match="one value for each observation"):
        aspx.audit(conjunction, conjunction.table(), protected=["a"], encodings=folder)


def test_no_row_borrows_a_reason_that_an_edited_encoding_rules_out(tmp_path):
    clf = aspx.from_function(lambda rows: rows.a & rows.b, dict.fromkeys("abcd", (0, 1)), "y")
    rules = dict.fromkeys(["prime_implicants", "contrastive"], ':- current("d",1).')
    audit = aspx.audit(clf, clf.table().head(2), sample=2, encodings=edited(tmp_path, rules))
    assert (audit.enough, audit.smallest) == ({0: {"a": 0}}, {0: ({"a": 1, "b": 1}, 1)})


@pytest.mark.parametrize("name", ["protected_flip", "prime_implicants", "contrastive", "potential", "forces"])
def test_an_audit_is_the_same_with_an_accelerator_off(conjunction, tmp_path, name):
    fast, slow = (
        aspx.audit(conjunction, conjunction.table(), protected=["a", "b"], encodings=folder).to_dict()
        for folder in (None, edited(tmp_path, {name: "_edited."}))
    )
    for answer in (*fast["any_input"], *slow["any_input"]):
        del answer["witness"]  # any pair will do, and check_protected checks that it is one
    assert slow.pop("about")["Options"] == f"{fast.pop('about')['Options']}; encodings {name}"
    assert fast == slow


@pytest.mark.parametrize("most_tried", [0, 4])
def test_a_row_that_only_a_joint_change_flips_is_biased(conjunction, tune, most_tried):
    tune(most_joint_values=most_tried)
    audit = aspx.audit(conjunction, pd.DataFrame({"a": 0, "b": 0, "c": [0, 1]}), protected=["a", "b"])
    assert (audit.flips, audit.biased, audit.joint_twins) == ((), (1,), {1: (({"a": 1, "b": 1}, True),)})
    assert audit.groups().shape == (0, 6)
    assert "Outside the data, there are inputs that a change to a alone flips." in str(audit)


@pytest.mark.parametrize("seed", range(8))
def test_reasons_and_the_ranking_equal_brute_force(seed):
    case = random_table(seed, flat=True)
    sample = 3 if seed % 2 else None
    audit = aspx.audit(case.clf, pd.DataFrame(case.sigma), sample=sample)
    asked = [(case.sigma, case.observations, e, case.target) for e in case.sigma]
    implicants = [oracle.prime_implicants(*question) for question in asked]
    for at, kept in audit.enough.items():
        assert frozenset(kept) in implicants[at] and kept.items() <= case.sigma[at].items()
    for at, (values, decision) in audit.smallest.items():
        assert case.sigma[at] | values | {case.target: decision} in flipped_twins(
            case, case.sigma[at], values
        )
        assert 1 < len(values) == min(map(len, oracle.contrastive(*asked[at])))
    ranking = audit.ranking()
    assert ranking["flips"].is_monotonic_decreasing
    for name, flips, share in ranking[["observation", "flips", "share"]].itertuples(index=False):
        assert flips == sum(bool(flipped_twins(case, e, [name])) for e in case.sigma)
        means = [statistics.fmean(name in kept for kept in found) for found in implicants]
        assert sample or share == pytest.approx(statistics.fmean(means))


def test_rows_that_time_leaves_untried_are_unsettled_and_not_cleared(conjunction, tune):
    tune(twin_cells=1)
    audit = aspx.audit(
        conjunction, pd.DataFrame({"a": 0, "b": 0, "c": [0, 1]}), protected=["a", "b"], timeout=0
    )
    assert audit.rows()["biased"].tolist() == [False, None] and "at least 0 rows" in str(audit)


def test_an_unpickled_result_prints_in_a_process_that_has_made_no_audit(conjunction):
    audit = aspx.audit(conjunction, conjunction.table().tail(1), protected=["a"], sample=0)
    program = "import pickle, sys; print(pickle.load(sys.stdin.buffer))"
    flip = pickle.dumps(audit.flips[0])
    done = subprocess.run([sys.executable, "-c", program], input=flip, capture_output=True, check=True)
    assert done.stdout.decode().strip() == "<Flip: row 7, a from 1 to 0>"


def test_one_rows_reasons_serve_the_others():
    clf = aspx.from_function(lambda rows: rows.a & rows.b, dict.fromkeys("abcd", (0, 1)), "y")
    audit = aspx.audit(clf, clf.table().head(4), sample=1)
    assert audit.enough == {at: {"a": 0} for at in range(4)}
    assert audit.smallest == dict.fromkeys(range(4), ({"a": 1, "b": 1}, 1))


@pytest.mark.slow
def test_a_wide_classifier_is_settled_beyond_the_data(wide):
    frame = wide.assign(idle=wide.index % 2)
    frame = pd.concat([frame, frame.assign(idle=1 - frame["idle"])])
    audit = aspx.audit(aspx.fit(frame, "class"), frame.head(20), protected=["f0", "idle"], sample=0)
    assert not audit.flips and [answer.flippable for answer in audit.any_input] == [True, False, True]
    assert "Proved: no change to idle alone flips any fully recorded input" in audit.to_html()


@pytest.mark.slow
def test_what_time_leaves_open_on_a_network_with_no_table_is_stated(data, tune):
    tune(switched_off={Accelerator.TWINS_FROM_PIVOTS})
    clf = aspx.from_network(data / "hepar2.bif", target="Cirrhosis")
    rows = datasets.patients(clf.network, 3, 0)[list(clf.observations)]
    audit = aspx.audit(clf, rows, protected=clf.observations[:11], timeout=0)
    assert not audit.complete and audit.ranking()["share"].isna().all()
    undecided = dataclasses.replace(audit.explanations[0], undecided=(("fat", "Cirrhosis"),))
    audit = dataclasses.replace(audit, explanations=(undecided, *audit.explanations[1:]))
    assert audit.rows()["undecided"][0] == ["fat"]
    for told in (str(audit), audit.to_html()):
        assert all(words in told for words in ("are flat", "it is undecided", "Unsettled: time ran out"))
        assert "time ran out on whether changes to " in told and " flip the decision together" in told
    assert None in [row["biased"] for row in json.loads(json.dumps(audit.to_dict(), allow_nan=False))["rows"]]


@pytest.mark.parametrize("accelerated", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_rows_with_unobserved_cells_are_audited_by_what_they_record(tmp_path, accelerated):
    rows = aspx.read_data(Path(__file__).parents[2] / "examples/loans.csv").drop(columns="age")
    clf = aspx.fit(rows, "loan", missing="unobserved")
    values = {name: [*clf.domains[name], None] for name in clf.observations}
    frame, protected = pd.DataFrame(oracle.assignments(values)), ["sex", "income"]
    encodings = None if accelerated else edited(tmp_path, {"protected_flip": "_edited."})
    audit = aspx.audit(clf, frame, protected=protected, sample=30, encodings=encodings)
    decided = clf.predict(frame)["loan"]

    def flipped(names):
        """The frame holds every twin, and a twin records what its row does."""
        alike = frame.fillna("?").assign(**{name: frame[name].isna() for name in names})
        return tuple(frame.index[decided.groupby([alike[x] for x in alike]).transform("nunique") > 1])

    assert audit.biased == flipped(protected)
    assert tuple(flip.row for flip in audit.flips if flip.observation == "sex") == flipped(["sex"]) != ()
    assert all(twin.keys() == flip.evaluation.keys() for flip in audit.flips for twin in flip.twins)
    why = aspx.Explainer(clf)
    assert all(kept in why.prime_implicants(frame.iloc[at]) for at, kept in audit.enough.items())
    for at, (change, decision) in audit.smallest.items():
        row = frame.iloc[at].dropna().to_dict()
        assert change.keys() <= row.keys() and clf.evaluate(row | change)["loan"] == decision != decided[at]


def test_the_files_hold_every_twin(tmp_path):
    clf = aspx.from_function(lambda rows: rows.race.map({"a": 0, "b": 1, "c": 2}), {"race": list("abc")}, "y")
    audit = aspx.audit(clf, clf.table().head(1), protected="race")
    audit.save(tmp_path / "rows.csv")
    (row,) = csv.DictReader((tmp_path / "rows.csv").read_text().splitlines())
    assert (row["flips"], row["twins"]) == ("race", "race = b -> 1; race = c -> 2")
    assert audit.to_dict()["flips"][0]["twins"] == [{"race": "b", "y": 1}, {"race": "c", "y": 2}]


@pytest.mark.parametrize("more", [[], ["--ignore", "Name"], ["--data", "{}"]])
def test_a_column_names_the_rows_and_no_folder_is_shown(cli, tmp_path, more):
    file = tmp_path / "people.csv"
    file.write_text("Name,sex,y\nAnn,f,no\nBob,m,yes\n")
    words = ["audit", file, "--target", "y", "--protected", "sex", *(word.format(file) for word in more)]
    assert (
        cli(*words, "--id", "name", "--out", tmp_path / "a.json", "--out", tmp_path / "a.html").exit_code == 0
    )
    found, page = json.loads((tmp_path / "a.json").read_text()), (tmp_path / "a.html").read_text("utf-8")
    assert found["biased"] == ["Ann", "Bob"] and [x["observation"] for x in found["ranking"]] == ["sex"]
    assert "Rows are named by their Name." in page and "<td>people.csv</td>" in page
    assert tmp_path.name not in page
    assert "did you mean 'Name'" in cli(*words, "--id", "nmae").stderr
    assert "name the same column" in cli(*words, "--id", "y").stderr


@pytest.mark.parametrize("accelerated", [True, False])
def test_a_twin_may_fill_a_blank_and_never_makes_one(tmp_path, accelerated):
    rows = aspx.read_data(Path(__file__).parents[2] / "examples/loans.csv")
    rows.loc[0, "sex"] = None
    clf = aspx.fit(rows, "loan", bins={"age": [18, 30, 50, 70]})
    encodings = None if accelerated else edited(tmp_path, {"protected_flip": "_edited."})
    audit = aspx.audit(clf, rows, protected=["sex"], sample=0, encodings=encodings)
    female, male, blank = (clf.predict(rows.assign(sex=x)).loan for x in ("female", "male", None))
    decided = clf.predict(rows).loan
    flipped = (female != decided) | (male != decided)
    assert audit.biased == tuple(rows.index[flipped]) and ((blank != decided) & ~flipped).any()
    assert audit.ranking().set_index("observation").flips["sex"] == flipped.sum()


@pytest.mark.parametrize("accelerated", [True, False])
def test_no_joint_change_and_no_witness_makes_a_blank(tmp_path, accelerated):
    clf = aspx.from_function(lambda rows: rows.a.isna() & (rows.b == 1), {"a": ["x", None], "b": [0, 1]}, "y")
    encodings = None if accelerated else edited(tmp_path, {"protected_flip": "_edited."})
    audit = aspx.audit(clf, pd.DataFrame({"a": ["x"], "b": 0}), protected=["a", "b"], encodings=encodings)
    assert audit.biased == () and [twin["a"] for twin in audit.any_input[0].witness] == [None, "x"]


def test_a_proof_says_that_it_leaves_out_inputs_with_unobserved_values(data):
    row = {"xray": "yes", "dysp": "yes"}
    for missing in ("value", "unobserved"):
        clf = aspx.from_network(data / "asia.bif", target="bronc", observations=list(row), missing=missing)
        audit = aspx.audit(clf, pd.DataFrame([row]), protected="xray")
        for told in (str(audit), audit.to_html()):
            assert "Proved" in told and ("only complete inputs" in told) == (missing == "unobserved")
