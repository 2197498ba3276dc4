"""A classifier from `from_oracle` is explained as brute force explains it, and what it returns is checked."""

import itertools
import pickle
import random
import threading
from pathlib import Path

import checks
import numpy as np
import oracle
import pandas as pd
import partial_checks
import pytest
from random_classifiers import Case

import aspx
from aspx import AspxError

DEFINITIONS = Path(__file__).parents[2] / "examples" / "definitions"
SEEDS = pytest.mark.parametrize("seed", range(3))
CLASSES = pytest.mark.parametrize("classes", [2, 4])


@pytest.fixture(autouse=True)
def no_table(tune):
    """Small classifiers take the path of wide ones."""
    tune(small_table=(0, 0))


def random_case(seed, classes):
    """It ignores one observation, and may never give some class."""
    rng = random.Random(seed)
    sizes = [2] * 4 if classes == 2 and seed % 2 == 0 else rng.sample([1, 2, 2, 3, 3], 4)
    domains = {f"o{i}": list(range(size)) for i, size in enumerate(sizes)}
    names, sigma, function = list(domains), oracle.assignments(domains), {}
    read = rng.sample(names, 3)
    for row in sigma:
        row["c"] = function.setdefault(tuple(row[o] for o in read), rng.randrange(classes))

    def predict(rows):
        return [function[key] for key in zip(*(rows[o] for o in read), strict=True)]

    def counterexample(box, value):
        return next((row for row in sigma if row["c"] != value and all(row[o] in box[o] for o in box)), None)

    clf = aspx.from_oracle(predict, domains | {"c": range(classes)}, "c", counterexample)
    return Case(clf, sigma, names, [(o, "c") for o in names], "c")


@SEEDS
@CLASSES
def test_every_kind_agrees_with_brute_force(seed, classes):
    case = random_case(seed, classes)
    why = aspx.Explainer(case.clf)
    checks.check_all(why, case)
    checks.check_boxes(why, case)
    for at, e in enumerate(case.instances()):
        partial_checks.check_attribution(why, case, e)
        partial_checks.check_recourse(why, case, e, 10 * seed + at)


@SEEDS
@CLASSES
@pytest.mark.parametrize(
    "setting",
    [{"fruitless_walks": 0}, {"small_table": (100, 20)}],
    ids=["search", "table"],
)
def test_the_exhaustive_search_or_the_table_alone_settles_every_influence(seed, classes, setting, tune):
    tune(**setting)
    case = random_case(seed, classes)
    why = aspx.Explainer(case.clf)
    for e in case.sigma:
        checks.check_counterfactual(why, case, e)


@CLASSES
@pytest.mark.parametrize("patience", [0, 1, 16])
def test_witnesses_do_not_depend_on_earlier_calls(classes, patience, tune):
    tune(fruitless_walks=patience)
    case = random_case(1, classes)

    def witnesses(rows):
        why = aspx.Explainer(case.clf)
        return [[edge.witness for edge in why.counterfactual(e).potential] for e in rows]

    forwards = witnesses(case.sigma)
    assert any(forwards) and forwards == witnesses(case.sigma[::-1])[::-1]


@pytest.mark.parametrize("seed", range(2))
@CLASSES
@pytest.mark.parametrize("path", sorted(DEFINITIONS.glob("*.lp")), ids=lambda path: path.stem)
def test_the_example_definitions_answer_as_they_do_on_the_table(seed, classes, path):
    case = random_case(seed, classes)
    table = pd.DataFrame(case.sigma).astype({"c": pd.CategoricalDtype(range(classes))})
    options = {"maximal": "allows"} if path.stem == "inflated" else {}
    program = [path, 'protected("o1").'] if path.stem == "fairness" else path

    def answers(clf):
        found = aspx.Explainer(clf).query(program, case.sigma[-1], **options)
        assert found.complete
        return sorted(sorted((name, sorted(atoms)) for name, atoms in answer.items()) for answer in found)

    assert answers(case.clf) == answers(aspx.from_table(table, "c"))


NAMES = [f"x{i}" for i in range(100)]
TERMS = [NAMES[:6], ["x40", "x41"], ["x41", "x99"]]


def monotone(rule, rows_rule, names=NAMES):
    """A rule that a 1 never turns from True to False, so that a corner of a box is its worst case."""

    def counterexample(box, value):
        corner = {o: min(values) if value else max(values) for o, values in box.items()}
        return corner if rule(corner) != value else None

    def predict(rows):
        assert len(rows) <= 1000, "a table is being listed"
        return rows_rule(rows)

    return aspx.from_oracle(predict, {o: [0, 1] for o in names} | {"y": [False, True]}, "y", counterexample)


def any_term():
    return monotone(
        lambda x: any(all(x[o] for o in term) for term in TERMS),
        lambda rows: np.any(
            [rows.to_numpy()[:, [int(o[1:]) for o in term]].all(axis=1) for term in TERMS], 0
        ),
    )


def ones(names):
    return {o: int(o in names) for o in NAMES}


def test_a_wide_rule_is_explained_by_its_terms():
    why, x = aspx.Explainer(any_term()), ones([*NAMES[:6], "x40", "x41", "x70"])
    assert checks.name_sets(why.prime_implicants(x)) == checks.name_sets_of(TERMS[:2])
    assert list(why.prime_implicants(x, smallest=True)) == [{"x40": 1, "x41": 1}]
    assert checks.name_sets(why.contrastive(x)) == checks.name_sets_of(itertools.product(*TERMS[:2]))
    assert list(why.recourse(x, costs={"x3": 0.5, "x41": 0.25})) == [{"x3": 0, "x41": 0}]
    found = why.counterfactual(x)
    assert found.complete and not found.critical
    assert {edge.source for edge in found.potential} == {*TERMS[0], *TERMS[1]}


def test_an_audit_of_a_wide_rule_finds_a_flip_and_proves_that_an_unused_feature_has_none():
    rows = pd.DataFrame([ones(["x40", "x41"]), ones(TERMS[0])])
    found = aspx.audit(any_term(), rows, protected=["x40", "x70"], timeout=600)
    assert [(flip.row, flip.observation) for flip in found.flips] == [(0, "x40")]
    assert [result.flippable for result in found.any_input] == [True, False, True]


def test_what_cannot_be_settled_in_time_is_undecided_and_weak_influences_are_found():
    """A 0 never supports True, but only a vast number of boxes can show that."""
    weights = np.arange(1, 101)
    clf = monotone(lambda x: weights @ list(x.values()) > 2500, lambda rows: rows.to_numpy() @ weights > 2500)
    why = aspx.Explainer(clf)
    assert len(why.counterfactual(ones(NAMES)).potential) == 100
    found = why.counterfactual(ones(NAMES[2:]), timeout=0.2)
    assert (found.complete, found.undecided) == (False, (("x0", "y"), ("x1", "y")))
    assert [edge.source for edge in found.potential] == NAMES[2:]


def test_workers_give_what_one_process_gives():
    case = random_case(0, 4)
    why, rows = aspx.Explainer(case.clf), pd.DataFrame(case.instances(4))
    found = why.explain_all(rows, ["prime_implicants"], n_jobs=2)["prime_implicants"]
    assert list(map(checks.name_sets, found)) == [
        oracle.prime_implicants(case.sigma, case.observations, e, "c") for e in case.instances(4)
    ]


def both(rows):
    return rows.a & rows.b


def corner(box, value):
    x = {o: min(values) if value else max(values) for o, values in box.items()}
    return x if x["a"] & x["b"] != value else None


def gate(counterexample=corner, predict=both):
    return aspx.from_oracle(predict, {"a": [0, 1], "b": [0, 1], "y": [0, 1]}, "y", counterexample)


def test_functions_that_cannot_reach_a_worker_are_a_clear_error():
    lock = threading.Lock()
    why = aspx.Explainer(gate(lambda box, value: lock and corner(box, value)))
    with pytest.raises(AspxError, match=r"cannot be pickled.*n_jobs=1"):
        why.explain_all(pd.DataFrame({"a": [1], "b": [1]}), n_jobs=2)


def test_a_used_classifier_pickles():
    clf, x = gate(), {"a": 0, "b": 1}
    assert list(aspx.Explainer(clf).prime_implicants(x)) == [{"a": 0}]
    assert list(aspx.Explainer(pickle.loads(pickle.dumps(clf))).prime_implicants(x)) == [{"a": 0}]


@pytest.mark.parametrize(
    "values",
    [[[0, 1], [2, 3]], [[0, 1], [0.5, 1.5]], [["u", None], ["v", "w"]], [[(1, 2), 3], [True, False]]],
)
def test_predict_gets_the_frame_that_from_function_gives_it(values):
    frames, domains = [], dict(zip("ab", values, strict=True)) | {"y": [0]}

    def predict(rows):
        frames.append(rows)
        return [0] * len(rows)

    aspx.from_function(predict, domains, "y")
    aspx.from_oracle(predict, domains, "y", lambda box, value: None).table()
    pd.testing.assert_frame_equal(*frames)


@pytest.mark.parametrize("kind", ["prime_implicants", "contrastive", "recourse", "counterfactual"])
@pytest.mark.parametrize(
    ("counterexample", "cause"),
    [
        (lambda box, value: {"a": 1 - value, "b": 1 - value}, r"outside its box: '.' is ., .* allows only"),
        (lambda box, value: {o: box[o][0 - value] for o in box}, "does not flip the decision"),
        (lambda box, value: {"a": 0}, "counterexample is not an input: no value for 'b'"),
        (lambda box, value: {"a": 0, "b": 0, "z": 0}, "not an input: unknown observation 'z'"),
        (lambda box, value: {"a": 0, "b": 7}, "not an input: variable 'b': unknown value 7"),
        (lambda box, value: False, "must return a mapping .* not a bool"),
    ],
)
def test_a_bad_counterexample_is_an_error_that_names_the_cause(kind, counterexample, cause):
    with pytest.raises(AspxError, match=cause):
        getattr(aspx.Explainer(gate(counterexample)), kind)({"a": 0, "b": 1})


def test_an_exception_in_the_search_reaches_the_caller_as_it_is():
    with pytest.raises(KeyError, match="z"):
        aspx.Explainer(gate(lambda box, value: box["z"])).prime_implicants({"a": 1, "b": 1})


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: gate(predict=lambda rows: rows.a * 5).table(), "predict gave 5, which is no value of 'y'"),
        (lambda: gate(predict=lambda rows: [0]).table(), "one label for each of the 4 rows"),
        (lambda: gate(None), "counterexample must be a function"),
        (lambda: gate(predict=None), "predict must be a function"),
        (lambda: aspx.from_oracle(both, {"a": [0, 1]}, "y", corner), "values of the target 'y'"),
        (lambda: any_term().table(), "over the limit"),
        (lambda: aspx.Explainer(gate()).pros_and_cons({"a": 1, "b": 1}), "no probabilities"),
        (lambda: aspx.Explainer(gate()).defeaters({"a": 1, "b": 1}), "no probabilities"),
    ],
)
def test_what_it_cannot_do_is_refused(call, cause):
    with pytest.raises(AspxError, match=cause):
        call()


def test_saving_is_refused_and_writes_nothing(tmp_path):
    with pytest.raises(AspxError, match="from_oracle cannot be saved"):
        gate().save(tmp_path / "gate.json")
    assert not list(tmp_path.iterdir())
