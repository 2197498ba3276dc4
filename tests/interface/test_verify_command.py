"""`aspx verify` as a gate and as a survey, its file of claims, and `aspx compare`."""

import itertools
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import aspx
from aspx._claims import verify as verifying
from aspx._claims.verdicts import Verdict

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
LOANS = [EXAMPLES / "loans.csv", "--target", "loan", "--bins", "age=18,30,50,70"]
TRUE = '[[monotone]]\nobservation = "income"\ntoward = "granted"\norder = ["low", "middle", "high"]\n'
FALSE = '[[irrelevant]]\nobservations = "sex"\n'


@pytest.fixture
def verify(cli, tmp_path):
    """Verifies the claims in some text, by default about the loans."""

    def run(text, *words, model=LOANS):
        (tmp_path / "claims.toml").write_text(text, encoding="utf-8")
        return cli("verify", *model, tmp_path / "claims.toml", *words)

    return run


def verdicts(result):
    return json.loads(result.stdout)["verdicts"]


def leave_undecided(monkeypatch, words):
    """Let time run out on each claim that has these words."""
    settle = verifying.settle

    def settle_or_not(problem, name, timeout):
        if words in problem.sentence:
            return Verdict(problem.sentence, problem.sentence, "undecided", notes=("Time ran out.",))
        return settle(problem, name, timeout)

    monkeypatch.setattr(verifying, "settle", settle_or_not)


def test_the_exit_status_tells_a_proof_from_a_violation_and_from_neither(verify, monkeypatch):
    assert verify(TRUE).exit_code == 0
    assert verify(TRUE + FALSE).exit_code == 1
    leave_undecided(monkeypatch, "income")
    assert verify(TRUE).exit_code == 3
    assert verify(TRUE + FALSE).exit_code == 1


@pytest.mark.parametrize("fault", [MemoryError, ZeroDivisionError])
def test_a_failure_is_not_taken_for_a_violation(verify, monkeypatch, fault):
    def fail(*_):
        raise fault

    monkeypatch.setattr(verifying, "settle", fail)
    assert verify(TRUE).exit_code == 3


def test_ctrl_c_prints_and_saves_the_verdicts_so_far(verify, monkeypatch, tmp_path):
    settle = verifying.settle

    def settle_or_stop(problem, name, timeout):
        if "sex" in problem.sentence:
            raise KeyboardInterrupt
        return settle(problem, name, timeout)

    monkeypatch.setattr(verifying, "settle", settle_or_stop)
    result = verify(TRUE + FALSE, "--out", tmp_path / "report.xml")
    assert result.exit_code == 130
    assert "1 proved, 1 undecided" in result.stdout
    assert ElementTree.parse(tmp_path / "report.xml").getroot().get("errors") == "1"


@pytest.mark.slow
def test_a_definition_that_grounds_without_end_leaves_the_other_verdicts(process, tmp_path):
    endless = "n(1..2000). :- n(X), n(Y), n(Z), X*X + Y*Y + Z*Z < 0."
    (path := tmp_path / "claims.toml").write_text(
        f'[[irrelevant]]\nobservations = "exam"\n[[never]]\ndefinition = "{endless}"'
    )
    done = process("verify", "example:admissions", path, "--timeout", 1, "--out", tmp_path / "report.json")
    assert done.returncode == 1
    saved = json.loads((tmp_path / "report.json").read_text())
    assert [verdict["status"] for verdict in saved["verdicts"]] == ["violated", "undecided"]


def test_a_data_file_is_the_data_too_and_each_format_is_written(verify, tmp_path):
    paths = [tmp_path / f"report.{form}" for form in ("json", "xml", "html")]
    result = verify(FALSE, "--json", *(word for path in paths for word in ("--out", path)))
    rows = aspx.read_data(LOANS[0])
    clf = aspx.fit(rows, "loan", bins={"age": [18, 30, 50, 70]})
    flipped = clf.predict(rows.assign(sex="male")).loan != clf.predict(rows.assign(sex="female")).loan
    assert verdicts(result)[0]["rows"] == rows.index[flipped].tolist()
    saved = json.loads(paths[0].read_text())
    assert saved == json.loads(result.stdout)
    assert {"Model": "loans.csv", "Claims": "claims.toml"}.items() <= saved["about"].items()
    assert all("Changing only sex" in path.read_text() for path in paths)


def test_claims_keep_the_order_of_the_file(verify):
    kinds = [verdict["kind"] for verdict in verdicts(verify(TRUE + FALSE + TRUE, "--json"))]
    assert kinds == ["monotone", "irrelevant", "monotone"]


def test_no_claim_is_lost_if_it_is_inline_or_a_name_looks_like_a_table(verify):
    text = 'irrelevant = [{ observations = "sex" }]\n' + TRUE + 'name = """\n[[monotone]]\n"""'
    assert [verdict["status"] for verdict in verdicts(verify(text, "--json"))] == ["violated", "proved"]


@pytest.mark.slow
def test_workers_give_the_same_verdicts_in_the_same_order(verify):
    text = FALSE + TRUE + FALSE
    assert verify(text, "--jobs", 2).stdout == verify(text).stdout


@pytest.mark.parametrize(
    ("ends", "low", "high"),
    [("from = 33, to = 35", 33, 35), ("from = 65", 65, np.inf), ("to = 19", -np.inf, 19)],
)
def test_a_range_may_lack_either_end(verify, ends, low, high):
    (verdict,) = verdicts(verify(f'[[implies]]\nthen = "granted"\ngiven.age = {{ {ends} }}', "--json"))
    assert low <= verdict["counterexample"][0]["age"] <= high
    assert aspx.read_data(LOANS[0]).age[verdict["rows"]].between(low, high).all()


def test_a_name_that_is_a_number_can_be_a_key(verify, tmp_path):
    aspx.from_function(lambda rows: rows[7], {7: [0, 1], "y": [0, 1]}, "y").save(tmp_path / "model.json")
    assert verify("[[implies]]\ngiven = { 7 = 1 }\nthen = 1", model=[tmp_path / "model.json"]).exit_code == 0


def test_paths_are_relative_to_the_file_and_a_definition_may_be_text(verify, cli, tmp_path):
    cli("fit", *LOANS, "--out", tmp_path / "same.json")
    cli("fit", *LOANS, "--threshold", "granted=0.2", "--out", tmp_path / "lax.json")
    (tmp_path / "copy.csv").write_bytes(LOANS[0].read_bytes())  # it needs --target and --bins
    (tmp_path / "none.lp").write_text("point(p). :- point(p).")
    text = "".join(f'[[equivalent]]\nother = "{name}"\n' for name in ("same.json", "lax.json", "copy.csv"))
    text += '[[never]]\ndefinition = "none.lp"\n[[never]]\ndefinition = "point(p). % any input"'
    found = verdicts(verify(text, "--json"))
    assert [verdict["status"] for verdict in found] == ["proved", "violated", "proved", "proved", "violated"]
    assert found[1]["name"] == "The same decisions as lax.json"


def test_another_network_is_read_with_the_target_and_observations_of_a_saved_model(verify, tmp_path):
    network = EXAMPLES / "sprinkler.bif"
    aspx.from_network(network, target="rain", observations=["sprinkler"]).save(tmp_path / "model.json")
    assert verify(f"[[equivalent]]\nother = '{network}'", model=[tmp_path / "model.json"]).exit_code == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it has no claims"),
        ("# [[monotone]]\nnever = []", "it has no claims"),
        ("[[monotone]\n", "this is not valid TOML: .*line 1"),
        (TRUE + 'name =\xa0"x"', r"not valid TOML: .*line 5.*, in 'name =\\xa0"),
        (TRUE + "[[monotonic]]", r"unknown kind of claim 'monotonic'.*did you mean 'monotone'"),
        ('name = "x"\n' + TRUE, "'name' is outside any claim"),
        (
            '[irrelevant]\nobservations = "sex"',
            r"start each irrelevant claim with the line \[\[irrelevant\]\]",
        ),
        (FALSE + TRUE + "gievn = {}", r"\[\[monotone\]\] at line 3: unknown key 'gievn'.*mean 'given'"),
        ("\n[[implies]]\ngiven = {}", "at line 2: the key 'then' is missing"),
        (TRUE + FALSE.replace("sex", "sx"), r"\[\[irrelevant\]\] at line 5: unknown observation 'sx'"),
        (TRUE + 'given = "job"', "'given' takes a table"),
        (TRUE + "given.age = { min = 3 }", "the range of 'age' has the unknown key 'min'"),
        (TRUE + "given.age = {}", "the range of 'age' has no end"),
        (TRUE + "given.age = { from = 50, to = 30 }", "no input has 'age' from 50 to 30"),
        (TRUE + 'given.job = { from = "no", to = "yes" }', "the range of 'job' takes numbers"),
        (TRUE + "name = 3", "'name' takes some text"),
        ("[[irrelevant]]\nobservations = []", "the list for 'observations' is empty"),
        ('[[equivalent]]\nother = "gone.json"', "at line 1: cannot read .*gone.json"),
        ('[[never]]\ndefinition = "gone.lp"', "at line 1: cannot read .*gone.lp"),
        ("[[never]]\ndefinition = 'point(p). :- value(p,\"sx\",1).'", "at line 1: .*sx"),
    ],
)
def test_a_bad_file_is_bad_input_and_the_message_names_the_place(verify, text, message):
    result = verify(text)
    assert (result.exit_code, result.stdout) == (2, "")
    assert re.search(rf"claims\.toml: .*{message}", result.stderr, re.DOTALL)


def test_other_bad_input_has_the_same_status(verify, cli, tmp_path):
    aspx.examples.admissions().save(old := tmp_path / "old.json")
    before = old.read_text()
    results = {
        "--timeout must be a number": verify(TRUE, "--timeout", -1),
        "--toward is for a survey": verify(TRUE, "--toward", "granted"),
        "cannot tell the format": verify(TRUE, "--out", "report.txt"),
        "old.json is an input": verify('[[equivalent]]\nother = "old.json"', "--out", old),
        "cannot read": cli("verify", *LOANS, ""),  # as from a shell variable that is not set
        "unknown value 'maybe'": cli("verify", *LOANS, "--toward", "maybe"),
    }
    for message, result in results.items():
        assert result.exit_code == 2
        assert message in result.stderr
    assert old.read_text() == before


@pytest.fixture
def mixed(tmp_path):
    """A saved model with an observation of each effect, one with no order, and one that is there or blank."""
    domains = {"up": [1, 2, 3], "down": ["yes", "no"], "peak": [1, 2, 3], "idle": [False, True]}
    domains |= {"colour": ["red", "green", "blue"], "noted": ["x", None], "y": ["ill", "healthy"]}

    def decide(rows):
        return np.where(rows.up + (rows.down == "no") + (rows.peak == 2) > 3, "ill", "healthy")

    aspx.from_function(decide, domains, "y").save(tmp_path / "mixed.json")
    return tmp_path / "mixed.json"


def test_a_survey_says_what_each_observation_does_and_which_it_leaves_out(cli, mixed):
    result = cli("verify", mixed)
    assert result.exit_code == 0
    assert result.stdout.splitlines()[:5] == [
        "What each observation does to y = ill, over every possible input:",
        "  up    rising              always speaks for ill",
        "  down  from no to yes      always speaks against ill",
        "  peak  rising              goes both ways",
        "  idle  from False to True  never matters",
    ]
    assert "three or more values in no order: colour." in result.stdout
    assert "only one value besides the blank: noted." in result.stdout
    assert (
        "always speaks against healthy" in cli("verify", mixed, "--toward", "healthy").stdout.splitlines()[1]
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_survey_of_three_classes_agrees_with_their_table(cli, tmp_path, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(itertools.product(range(3), range(2), range(2), range(2)), columns=list("abcd"))
    score = random.integers(0, 3, 3)[table.a] + table.b * random.integers(-1, 2) + table.c
    table["y"] = np.clip(score, 0, 2)
    aspx.from_table(table, "y").save(tmp_path / "model.json")
    survey = json.loads(cli("verify", tmp_path / "model.json", "--toward", seed, "--json").stdout)
    gets = (table.y == seed).to_numpy(int).reshape(3, 2, 2, 2)
    names = {(True, False): "for", (False, True): "against", (True, True): "both", (False, False): "never"}
    steps = [np.diff(gets, axis=axis) for axis in range(4)]
    assert [effect["effect"] for effect in survey["effects"]] == [names[1 in x, -1 in x] for x in steps]


def test_a_survey_gives_the_half_that_it_knows_of_what_is_undecided(cli, mixed, monkeypatch, tmp_path):
    leave_undecided(monkeypatch, "Lowering")
    result = cli("verify", mixed, "--out", tmp_path / "survey.xml")
    assert result.exit_code == 3
    _, up, _, peak, *_ = result.stdout.splitlines()
    assert up.endswith("never speaks against ill; undecided whether it ever speaks for it")
    assert peak.endswith("sometimes speaks against ill; undecided whether it ever speaks for it")
    assert result.stdout.count("Time ran out.") == 1
    root = ElementTree.parse(tmp_path / "survey.xml").getroot()
    assert [root.get(count) for count in ("tests", "failures", "errors")] == ["4", "0", "2"]


def test_a_survey_of_nothing_is_no_pass(cli, tmp_path):
    clf = aspx.from_function(lambda rows: rows.c == "r", {"c": list("rgb"), "y": [False, True]}, "y")
    clf.save(tmp_path / "model.json")
    result = cli("verify", tmp_path / "model.json")
    assert result.exit_code == 2
    assert "there is nothing to survey" in result.stderr


def test_compare_counts_the_rows_that_move_each_way_and_groups_them(cli, tmp_path):
    domains = {"a": [0, 1], "b": [0, 1], "c": [0, 1, 2], "y": ["no", "yes"]}
    for name, column in (("old", "a"), ("new", "b")):
        clf = aspx.from_function(lambda rows, x=column: np.where(rows[x], "yes", "no"), domains, "y")
        clf.save(tmp_path / f"{name}.json")
    cells = [(0, 0)] * 6 + [(1, 1)] * 6 + [(0, 1)] * 9 + [(1, 0)] * 3
    rows = pd.DataFrame(cells, columns=["a", "b"]).assign(c=[0, 1, 2] * 8)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    result = cli("compare", tmp_path / "old.json", tmp_path / "new.json", tmp_path / "rows.csv", "--limit", 1)
    lines = result.stdout.splitlines()
    assert lines[0] == "The two classifiers differ on 12 of 24 rows."
    assert lines[1] == "9 rows go from no to yes. This group holds all of them:"
    assert sorted(lines[2].removeprefix("  9 of the 9 rows with ").split("; ")) == ["a = 0", "b = 1"]
    assert lines[3] == "3 rows go from yes to no. This group holds all of them:"
    assert lines[6:8] == ["  9 rows, from no to yes: a = 0, b = 1", ""]
    assert (
        "For row 12 of the data, the old classifier decides no and the new classifier decides yes" in lines[9]
    )


def test_compare_needs_no_data_and_names_the_tables_that_differ(cli, tmp_path):
    text = (
        "variable y { type discrete [2] { no, yes }; } variable x { type discrete [2] { a, b }; }"
        "probability (y) { table 0.5, 0.5; } probability (x | y) { (no) 0.9, 0.1; (yes) 0.2, 0.8; }"
    )
    (old := tmp_path / "old.bif").write_text(text)

    def against(prior):
        (tmp_path / "new.bif").write_text(text.replace("0.5, 0.5", prior))
        return cli("compare", old, tmp_path / "new.bif", "--target", "y").stdout

    assert against("0.5, 0.5").startswith("The two networks have the same tables.\n\nEquivalence is proved")
    assert against("0.4, 0.6").startswith("The networks differ in the table of y.\n\nEquivalence is proved")
    assert against("0.1, 0.9").endswith("decides no and the new classifier decides yes:\n    x = a\n")


def test_compare_says_why_it_lists_no_values(cli, tmp_path):
    """The two differ where six bits have an odd sum, so each reason covers 1 row of 32."""
    rows = pd.DataFrame(itertools.product([0, 1], repeat=6), columns=list("abcdef"))
    domains = dict.fromkeys([*rows, "y"], (0, 1))
    aspx.from_function(lambda x: x[list("abcde")].sum(axis=1) % 2, domains, "y").save(tmp_path / "old.json")
    aspx.from_function(lambda x: x["f"], domains, "y").save(tmp_path / "new.json")
    rows.to_csv(tmp_path / "rows.csv", index=False)
    words = ["compare", tmp_path / "old.json", tmp_path / "new.json", tmp_path / "rows.csv"]
    in_time, hurried = cli(*words).stdout, cli(*words, "--timeout", 1e-9).stdout
    assert "none that were found cover 5% of the rows that differ" in in_time
    assert "Time ran out in the search for values" in hurried and "none that were found" not in hurried


def test_a_threshold_may_be_a_percentage(cli, tmp_path):
    for name, level in (("old", "0.007"), ("new", "0.7%")):
        cli("fit", "example:admissions", "--threshold", f"+={level}", "--out", tmp_path / f"{name}.json")
    assert (tmp_path / "old.json").read_text() == (tmp_path / "new.json").read_text()
    refused = cli("fit", "example:admissions", "--threshold", "+=%", "--out", tmp_path / "none.json")
    assert "such as yes=0.3 or yes=30%" in refused.stderr
