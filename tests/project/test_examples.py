"""The scripts and the notebook in examples/ run, and so does the benchmark."""

import re
import subprocess
import sys
from pathlib import Path

import click
import nbformat
import pytest
from nbclient import NotebookClient

from benchmarks import __main__ as benchmark
from benchmarks.measure import Case, Measurement

ROOT = Path(__file__).resolve().parents[2]

pytestmark = pytest.mark.slow


def run(*words):
    return subprocess.run([sys.executable, *words], cwd=ROOT, capture_output=True, encoding="utf-8")


def test_the_experiments_give_the_figures_of_brute_force(data, tmp_path):
    done = run("examples/paper_experiments.py", data, "--plot", tmp_path / "walks.png", "--repeats", "1")
    assert done.returncode == 0, done.stderr
    assert "The record: republican, 0 critical, 12 potential" in done.stdout
    assert "131 prime implicants, of mean length 7.85" in done.stdout
    assert "87.9% fitted on all rows" in done.stdout
    assert "LungParench = Abnormal (critical)" in done.stdout
    assert (tmp_path / "walks.png").read_bytes().startswith(b"\x89PNG")


def test_the_rule_studies_print_the_certainty_factors_of_the_article(data):
    done = run("examples/rule_studies.py", "--tennis", data / "tennis.csv", "--adult", data / "adult.data")
    assert done.returncode == 0, done.stderr
    published = "3.10 1383.67 2.13 20.97 38.33 5.13 1.23 inf 1.12 1.48 4.80 12.67"
    assert [cf for cf in published.split() if f"CF = {cf}" not in done.stdout] == []


def test_the_wide_rule_has_the_two_groups_that_failed_for_its_reasons():
    done = run("examples/wide_rule.py")
    assert done.returncode == 0, done.stderr
    assert "2 prime implicants of alarm = True\n  s98 = 1, s99 = 1\n  s0 = 1, s1 = 1, s2 = 1\n" in done.stdout
    assert "A change to s0, s1, s2, s10, s98 or s99 could flip it" in done.stdout
    assert "Incomplete" not in done.stdout


def test_a_script_names_a_missing_file(tmp_path):
    done = run("examples/paper_experiments.py", tmp_path)
    assert done.returncode == 1 and "votes.csv" in done.stderr and "Traceback" not in done.stderr


def test_the_notebook_runs_and_draws_a_graph(tmp_path):
    notebook = nbformat.read(ROOT / "examples/tour.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("<svg" in output.get("data", {}).get("text/html", "") for output in outputs)


def test_the_benchmark_agrees_with_its_baselines_on_voting(data):
    done = run("-m", "benchmarks", data, "--only", "Voting", "--repeats", "1")
    assert done.returncode == 0, done.stderr
    baselines = [line.split(" | ")[3] for line in done.stdout.splitlines()[2:]]
    assert baselines == ["backtracking", "numpy", "`prime_implicants`", "`prime_implicants`", ""]


def test_the_benchmark_gives_no_time_for_a_wrong_answer(monkeypatch):
    monkeypatch.setattr(benchmark, "measure", lambda setup, repeats: Measurement(1.0, 1.0, setup()))
    with pytest.raises(click.ClickException, match="failed the check"):
        benchmark.row(Case("sum", lambda: 4, lambda: 5, "addition"), 1)


def test_the_neural_network_is_explained_through_its_units():
    done = run("examples/neural_network.py")
    assert done.returncode == 0, done.stderr
    assert re.search(r"── unit \d = o(n|ff) \(\w+\), inferred.*\n[│ ]   [├└]── \w", done.stdout)
    assert "at most 2 of the 30 findings" in done.stdout
