"""A saved classifier is the same classifier, and a damaged file says so."""

import json
import pickle
import random

import pandas as pd
import pytest
from builders import BUILDERS, EXAMPLES

import aspx
from aspx import AspxError

each_builder = pytest.mark.parametrize("name", BUILDERS)


@each_builder
@pytest.mark.slow
def test_a_loaded_classifier_predicts_and_explains_as_the_saved_one(name, tmp_path):
    clf, rows = BUILDERS[name]()
    clf.save(tmp_path / "first.json")
    loaded = aspx.load(tmp_path / "first.json")
    assert (repr(dict(loaded.domains)), loaded.influences, loaded.tolerance) == (
        repr(dict(clf.domains)),
        clf.influences,
        clf.tolerance,
    )
    assert loaded.predict(rows).equals(clf.predict(rows))
    kinds = ["counterfactual", "prime_implicants", "contrastive", "recourse", "walk"]
    if name.startswith(("fitted", "network", "sklearn")):
        kinds.append("pros_and_cons")
        assert loaded.predict_proba(rows).equals(clf.predict_proba(rows))
    if clf.network is not None:
        assert aspx.extract_rules(loaded) == aspx.extract_rules(clf)
    assert (
        aspx.Explainer(loaded).explain_all(rows, kinds).equals(aspx.Explainer(clf).explain_all(rows, kinds))
    )
    loaded.save(tmp_path / "second.json")
    assert (tmp_path / "second.json").read_bytes() == (tmp_path / "first.json").read_bytes()


@each_builder
@pytest.mark.slow
def test_any_damage_to_a_file_gives_only_a_clear_error(name, tmp_path):
    (clf, rows), path, rng, refused = BUILDERS[name](), tmp_path / "model.json", random.Random(0), 0
    clf.save(path)
    text = path.read_text(encoding="utf-8")
    for _ in range(120):
        holder = data = json.loads(text)
        while True:
            key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if not (isinstance(holder[key], dict | list) and holder[key]) or rng.random() < 0.2:
                break
            holder = holder[key]
        holder[key] = rng.choice(
            [None, -1, 9, 0.5, "x", [], [[0]], {}, {"type": "os.system", "value": "x"}, 1e999, True]
        )
        if rng.random() < 0.3:
            del holder[key]
        path.write_text(json.dumps(data))
        try:
            aspx.Explainer(aspx.load(path)).explain_all(rows.head(1), "prime_implicants", errors="report")
        except AspxError:
            refused += 1
    assert refused > 60


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda text: text[: len(text) // 2], "not valid JSON.*cut short"),
        (lambda text: text.replace('"version": 1', '"version": 4'), "version 4.*upgrade aspx"),
        (lambda text: text.replace("[0.7, 0.3]", "[0.7, 0.7]"), "damaged.*probabilities of 'admit'"),
        (lambda text: text.replace('"influences"', '"x"'), "damaged.*lacks 'influences'"),
        (lambda text: "[1, 2]", "not a saved aspx classifier"),
        (lambda text: "[" * 100_000, "not valid JSON"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(admissions, tmp_path, edit, cause):
    admissions.classifier.save(path := tmp_path / "model.json")
    path.write_text(edit(path.read_text()))
    with pytest.raises(AspxError, match=f"model.json: .*{cause}"):
        aspx.load(path)


def test_a_file_that_an_editor_saved_again_is_the_same(admissions, tmp_path):
    admissions.classifier.save(path := tmp_path / "model.json")
    path.write_bytes(
        b"\xef\xbb\xbf" + json.dumps(json.loads(path.read_text()), indent=1).replace("\n", "\r\n").encode()
    )
    assert aspx.load(path).table().equals(admissions.classifier.table())


def test_a_label_that_cannot_be_saved_leaves_the_old_file(tmp_path):
    (path := tmp_path / "model.json").write_text("old")
    with pytest.raises(AspxError, match="cannot save the label"):
        aspx.from_table(pd.DataFrame({"a": [frozenset(), frozenset("a")], "y": [0, 1]}), "y").save(path)
    assert [own.read_text() for own in tmp_path.iterdir()] == ["old"]


def test_every_command_takes_a_saved_classifier(cli, tmp_path):
    data, saved = EXAMPLES / "loans.csv", tmp_path / "model.json"
    fitting = ["--target", "loan", "--bins", "3", "--threshold", "granted=0.7"]
    assert cli("fit", data, *fitting, "--out", saved).exit_code == 0
    for command, *words in [
        ("explain", "--row", 4, "--kind", "recourse", "--directions", "age=up"),
        ("query", "p(A) :- critical(A,_).", "--row", 4),
        ("facts", "--row", 4),
        ("predict",),
        ("audit", "--protected", "sex"),
    ]:
        done = cli(command, saved, *words, "--data", data)
        assert (done.exit_code, done.stdout) == (0, cli(command, data, *words, *fitting).stdout)
    assert cli("rules", saved).stdout == cli("rules", data, *fitting[:4]).stdout
    assert "--bins applies only when" in cli("explain", saved, "--bins", 2, "--row", 0).stderr


def test_a_pickle_does_not_grow_with_the_work_done(child, child_case):
    clf = aspx.from_network(child.network, target="Disease", missing="unobserved")
    why = aspx.Explainer(clf)
    before = len(pickle.dumps(why))
    found = (
        why.counterfactual(child_case),
        why.prime_implicants(child_case),
        why.next_tests({"Age": "0-3_days"}),
    )
    assert len(pickle.dumps(why)) < 1.1 * before < 30_000
    assert pickle.loads(pickle.dumps(why)).counterfactual(child_case) == found[0]
