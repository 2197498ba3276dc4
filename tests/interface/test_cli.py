"""The command line."""

import csv
import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import aspx

APPLICANT = "example:admissions --set work=+ --set first_time=- --set exam=- --set gpa=-"
PETS = "pet,age,happy\n" + "".join(
    f"{'cat' if i % 3 else 'dog'},{i + 0.5},{'yes' if i % 3 else 'no'}\n" for i in range(30)
)
COIN = """variable bias { type discrete [2] { low, high }; }
variable first { type discrete [2] { TRUE, None }; } variable second { type discrete [2] { TRUE, None }; }
probability (bias) { table 0.5, 0.5; }
probability (first | bias) { (low) 0.2, 0.8; (high) 0.9, 0.1; }
probability (second | bias) { (low) 0.4, 0.6; (high) 0.6, 0.4; }
"""


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "pets.csv": PETS,
        "coin.bif": COIN,
        "tosses.csv": "id,first,second\n1,None,TRUE\n",
        "old.html": "precious",
    }
    for name, text in (files | {"mine.lp": "sure(A) :- critical(A,_).", "bad.lp": "p :- é."}).items():
        Path(name).write_text(text, encoding="utf-8")
    return lambda line: cli(*shlex.split(line))


def data_of(result):
    assert result.exit_code == 0, result.output
    return json.loads(result.stdout)


def test_demo_explains_both_of_the_papers_cases(run):
    output = run("demo").stdout
    assert "gpa = - (critical)" in output and "LungParench = Abnormal (critical)" in output
    assert "\x1b" not in output


def test_help_waits_for_no_heavy_library():
    for command in ([], ["explain"]):
        words = [sys.executable, "-X", "importtime", "-m", "aspx", *command, "--help"]
        done = subprocess.run(words, capture_output=True, text=True, check=True)
        assert "Usage: aspx" in done.stdout and " click" in done.stderr
        assert not any(name in done.stderr for name in ("pandas", "pgmpy", "numpy", "clingo"))


def test_json_is_the_results_own_dict(run, admissions, applicant):
    assert data_of(run(f"explain {APPLICANT} --json")) == admissions.counterfactual(applicant).to_dict()
    assert data_of(
        run(f"explain {APPLICANT} --json --kind prime-implicants --kind contrastive --frozen gpa")
    ) == {
        "prime_implicants": admissions.prime_implicants(applicant).to_dict(),
        "contrastive": admissions.contrastive(applicant, frozen=["gpa"]).to_dict(),
    }


@pytest.mark.parametrize("structure", ["naive", "tan", "brl", "search"])
def test_a_data_file_is_fitted_and_a_row_can_be_edited(run, structure):
    found = data_of(
        run(f"explain pets.csv --target HAPPY --bins 2 --structure {structure} --row 1 --set pet=dog --json")
    )
    assert found["evaluation"] == {"pet": "dog", "age": "<=15", "happy": "no"}


@pytest.mark.parametrize(
    ("flags", "age"),
    [("--ignore age", None), ("--categorical age", 1.5), ("--bins 2 --bins age=0,1,9,99", "(1, 9]")],
)
def test_columns_can_be_dropped_kept_or_binned(run, flags, age):
    assert (
        data_of(run(f"explain pets.csv --target happy --row 1 --json {flags}"))["evaluation"].get("age")
        == age
    )


def test_for_a_network_the_variables_given_are_the_observations(run):
    found = data_of(run("explain coin.bif --target bias --set second=TRUE --json"))
    assert found["evaluation"] == {"second": "TRUE", "bias": "high", "first": "TRUE"}
    found = data_of(run("explain coin.bif --target bias --data tosses.csv --row 0 --json"))
    assert found["evaluation"] == {"first": "None", "second": "TRUE", "bias": "low"}
    assert (
        data_of(run("explain coin.bif --target bias --set second=TRUE --threshold high=0.7 --json"))["value"]
        == "low"
    )


def test_query_facts_and_encodings(run, admissions, applicant):
    assert run(f"query {APPLICANT} mine.lp").stdout == "1 answer\n  sure(gpa)\n"
    assert run(f"facts {APPLICANT}").stdout == admissions.facts(applicant)
    assert Path(run("encodings").stdout.strip()) == aspx.encodings_path()


def test_rules_print_as_text_csv_and_json(run):
    assert "IF (bias = high) THEN (first = TRUE)\n    CF = 9.00" in run("rules coin.bif").stdout
    fitted = "rules pets.csv --target happy --ignore age --structure brl --alpha 0"
    rows = list(csv.DictReader(run(f"{fitted} --format csv --min-support 11").stdout.splitlines()))
    assert [(row["conditions"], row["value"], row["cf"], row["support"]) for row in rows] == [
        ("pet = cat", "yes", "inf", "20")
    ]
    assert [rule["infinite"] for rule in data_of(run(f"{fitted} --format json"))["rules"]] == [True, True]


def test_audit_and_plot_write_their_files(run):
    result = run(
        "audit pets.csv --target happy --bins 2 --protected pet,age --out r.html --out r.csv --out r.json"
    )
    assert "pet alone flips 30 rows" in result.stdout
    assert (
        len(Path("r.csv").read_text().splitlines()) - 1
        == len(json.loads(Path("r.json").read_text())["rows"])
        == 30
    )
    assert "Audit of happy" in Path("r.html").read_text(encoding="utf-8")
    run(f"explain {APPLICANT} --plot graph.dot")
    assert Path("graph.dot").read_text().startswith("digraph")


def test_a_warning_is_one_plain_line(run):
    Path("case.csv").write_text("a,c\nYes,0\nyes,1\n")
    assert run("explain case.csv --target c --row 0").stderr == (
        "Warning: column 'a' has both 'Yes' and 'yes'; they count as different values\n"
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("explain none.csv --target c --row 0", "cannot read none.csv"),
        ("explain example:titanic --row 0", "unknown example"),
        ("explain example:admissions", "--row N or --set"),
        ("explain example:admissions --row 16", "from 0 to 15"),
        ("explain example:admissions --set work=+", "no value for 'first_time'"),
        ("explain example:admissions --set work", "NAME=VALUE"),
        ("explain example:admissions --row 0 --set wrok=+", "did you mean 'work'"),
        ("explain example:admissions --row 0 --set work=+ --set work=-", "two values"),
        ("explain example:admissions --row 0 --to +", "only to --kind contrastive"),
        ("explain example:admissions --row 0 --bins 3", "only when MODEL is a data file"),
        ("explain example:admissions --row 0 --plot graph.gif", "end its name with"),
        ("explain example:admissions --row 0 --plot none/graph.dot", "no folder"),
        ("explain example:admissions --row 0 --exclude pairs.json", "use --exclusions"),
        (
            "explain example:admissions --row 0 --kind prime_implicants --exclude gpa,A.JSON",
            "use --exclusions",
        ),
        ("explain example:admissions --row 0 --exclude gpa", "only to --kind prime_implicants"),
        ("explain example:admissions --row 0 --exclusions gpa,exam", "use `aspx explain --exclude`"),
        ("explain example:admissions --row 0 --exclusions none.json", "cannot read none.json"),
        ("explain pets.csv --row 0", "--target"),
        ("explain pets.csv --target happy --row 0", "--bins"),
        ("explain pets.csv --target happy --row 0 --bins many", "--bins takes"),
        ("explain pets.csv --target happy --row 0 --bins 3 --threshold yes", "--threshold takes"),
        ("explain pets.csv --target happy --row 0 --bins 3 --kind minimum_cardinality", "binary"),
        ("explain coin.bif --target bias --row 0", "--data"),
        ("explain coin.bif --target bias --set bias=low", "cannot be an observation"),
        ("explain coin.bif --target bias --data pets.csv --row 0", "no column of the data"),
        ("query example:admissions bad.lp", "bad.lp:1:6"),
        ("query example:admissions none.lp", "cannot read none.lp"),
        ("rules example:play_outside", "no network"),
        (
            "audit pets.csv --target happy --bins 2 --protected race --out old.html",
            "unknown observation 'race'",
        ),
        ("audit pets.csv --target happy --bins 2 --out pets.csv", "is an input"),
    ],
)
def test_a_users_error_is_a_message_and_a_failing_exit_with_nothing_lost(run, line, message):
    result = run(line)
    assert (result.exit_code, result.stdout) == (1, "")
    assert result.stderr.startswith("Error: ") and message in result.stderr
    assert (Path("old.html").read_text(), Path("pets.csv").read_text()) == ("precious", PETS)


@pytest.mark.parametrize("command", ["fit", "predict", "query", "facts", "clingo", "audit"])
def test_a_command_with_no_exclude_points_to_exclusions(run, command):
    result = run(f"{command} example:admissions --exclude pairs.json")
    assert result.exit_code == 2 and "--exclusions" in result.stderr


def test_exclude_takes_observations_and_exclusions_a_file_whatever_their_names(run):
    Path("odd.csv").write_text("a.json,b,y\n" + "0,0,no\n1,1,yes\n" * 3)
    Path("pairs.txt").write_text('[{"a.json": 0, "b": 1}, {"a.json": 1, "b": 0}]')
    line = "explain odd.csv --target y --row 1 --kind prime_implicants --exclusions pairs.txt --json"
    assert data_of(run(line))["answers"] == [{"a.json": 1}, {"b": 1}]
    assert data_of(run(f"{line} --exclude a.json"))["answers"] == [{"b": 1}]


def test_names_may_hold_an_equals_sign_or_a_comma(cli, tmp_path):
    (tmp_path / "odd.csv").write_text('x<=5,"p, q",y\n' + "=a,u,no\nb,v,yes\n" * 3)
    words = ["--set", "x<=5==a", "--set", "p, q=u", "--kind", "contrastive", "--frozen", '"p, q"', "--json"]
    done = cli("explain", tmp_path / "odd.csv", "--target", "y", "--threshold", "yes=0.4", *words)
    assert json.loads(done.stdout)["answers"] == [{"x<=5": "b"}]


def test_an_audit_records_its_model(run):
    run("audit pets.csv --target happy --bins 3 --alpha 0.5 --out a.json --out a.html")
    described = "Model: pets.csv --target happy --bins 3 --alpha 0.5"
    assert json.loads(Path("a.json").read_text())["description"] == described
    assert described in Path("a.html").read_text(encoding="utf-8")


def test_a_query_may_be_given_as_text(cli):
    assert "p(admit)" in cli("query", "example:admissions", "p(E) :- explanandum(E).").stdout
