"""The README and the manual are true: each page's samples run in order, in a folder of their own.

- A `pycon` block is a doctest.
- Each `$` command of a `console` block succeeds, and prints the lines under it.
- A block with a `title=` is saved under that name.

`...` stands for any output. `sh` blocks install or take long, and are not run here.
"""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import aspx
from aspx._asp.program import PUBLIC
from aspx._cli import commands
from aspx._cli.main import main
from aspx._explainer.kinds import KINDS

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.rglob("*.md"))]
GUIDES = sorted((DOCS / "guides").glob("*.md"))
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
# A command needs a process of its own if it has shell syntax, or if clingo itself does the printing.
NEEDS_A_SHELL = re.compile(r"^(?!aspx )|^aspx clingo |[|$]| > ")
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())


def read(page):
    return page.read_text(encoding="utf-8")


def shell(command):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    words = ["bash", "-o", "pipefail", "-c", command]
    done = subprocess.run(words, env=os.environ | {"PATH": path}, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, f"{command}\n{done.stderr}"
    return done.stdout


def run(command):
    """Run a sample's command. Most run in this process, which saves starting Python for each."""
    if NEEDS_A_SHELL.search(command):
        return shell(command)
    words = shlex.split(command.replace("\\\n", ""))
    done = CliRunner().invoke(main, words[1:], catch_exceptions=False)
    assert done.exit_code == 0, f"{command}\n{done.stderr}"
    return done.stdout


def check_output(shown, printed):
    assert doctest.OutputChecker().check_output(shown, printed, FLAGS), printed


def in_any_order(output):
    """clingo promises no order of its answer sets, or of their atoms."""
    return sorted(sorted(line.split()) for line in output.splitlines())


@each_page
@pytest.mark.slow
def test_the_samples_run_as_shown(page, tmp_path, monkeypatch, request):
    if 'read_data("adult.data"' in read(page):
        shutil.copy(request.getfixturevalue("data") / "adult.data", tmp_path)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, title, code in BLOCK.findall(read(page)):
        if title:
            Path(title).write_text(code, encoding="utf-8")
        elif language == "pycon":
            session = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), 0)
            assert doctest.DocTestRunner(optionflags=FLAGS).run(session, clear_globs=False).failed == 0
            names = session.globs
        elif language == "console":
            for command, shown in COMMAND.findall(code):
                if command.startswith("python -m clingo"):
                    assert in_any_order(run(command)) == in_any_order(shown)
                else:
                    check_output(shown, run(command))
        else:
            assert language in ("sh", "text", "yaml"), f"a {language} block would not be run"


@each_page
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", read(page))):
        linked = page.parent / target if target else page
        assert linked.exists()
        if anchor:
            headings = re.findall("^#+ (.+)", read(linked), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in headings]


def test_the_reference_has_every_public_predicate():
    rows = re.findall(
        r"^\| `(\w+)(?:\(([\w,]+)\))?` \|", read(DOCS / "reference/predicates.md"), re.MULTILINE
    )
    assert {(name, arguments.count(",") + bool(arguments)) for name, arguments in rows} >= PUBLIC.keys()


def test_the_definitions_list_every_kind():
    listed = re.findall(r"^\| \[`(\w+)`\]", read(DOCS / "definitions.md"), re.MULTILINE)
    assert sorted(listed) == sorted(KINDS)


def test_the_api_page_has_every_export():
    listed = re.findall(r"^::: aspx\.(\w+)$", read(DOCS / "reference/api.md"), re.MULTILINE)
    assert sorted(listed) == sorted(aspx.__all__)


def test_the_command_line_page_has_every_command():
    listed = re.findall(r"`aspx ([a-z-]+)", read(DOCS / "reference/command-line.md"))
    assert set(listed) == set(main.commands)


def test_every_option_has_help_for_the_generated_page():
    options = [option for command in commands.ALL for option in command.params]
    assert [option.name for option in options if option.param_type_name == "option" and not option.help] == []


def test_the_guides_are_short_and_end_with_their_limits():
    assert sum(len(read(page).split()) for page in [DOCS / "index.md", *GUIDES]) < 8000
    assert {re.findall("^## (.+)", read(page), re.MULTILINE)[-1] for page in GUIDES} == {"Limits"}
