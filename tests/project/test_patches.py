"""Tests force a route through `aspx._tuning`, and replace no part of the package but those listed here."""

import ast
import re
import sys
from pathlib import Path

import pytest

from aspx._tuning import TUNING, tuned

PATCH = re.compile(r"\w+\.(setattr|delattr|setitem)|(mock\.)?patch(\.\w+)?")
NOT_OURS = {*sys.stdlib_module_names, "Path", "benchmark", "errors", "numba"}
# What may be patched, by reason. No setting and no public call would show the same.
KEPT = {
    "a clock that aspx alone reads": {"_clock.time", "_clock._excused"},
    "a timeout, Ctrl-C or a fault at one exact point": {
        "_Decoder.shown",
        "_Forecast.rules_out",
        "_Solver.enumerate",
        "CounterfactualQuestion.answer",
        "NetworkBackend.cheapest_points",
        "OddsSearch.find",
        "owner.name",
        "question.search",
        "SensitivityQuestion.answer",
        "verifying.settle",
    },
    "a watch on work that leaves no trace in the answer": {
        "Accelerator.is_on",
        "asking.ask",
        "contraction.multiply",
        "EnsembleBackend.point_facts",
        "Ground.__init__",
        "grounding._SHARED",
        "question_of(kind).public",
        "search.advance",
    },
    "the audit's bounds, which change what it finds": {
        "bounds.{name}_STEPS",
        "bounds.INFLUENCE_ROW_STEPS",
        "bounds.REASON_ROW_STEPS",
    },
    "a short compilation within a command, where the real one takes half a minute": {"inputs._example"},
    "an edit to the installation": {"library.encodings_path", "SORTS.quorum"},
}


def patched():
    """Yield the dotted name of everything that a test patches."""
    for path in Path(__file__).parents[1].rglob("*.py"):
        text = path.read_text(encoding="utf-8")
        if "patch" not in text:
            continue
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Call) and PATCH.fullmatch(ast.unparse(node.func)):
                is_dotted = isinstance(node.args[0], ast.Constant | ast.JoinedStr)
                parts = node.args[:1] if is_dotted else node.args[:2]
                yield ".".join(re.sub("f?'", "", ast.unparse(part), count=1).rstrip("'") for part in parts)


def test_no_other_part_of_the_package_is_patched():
    ours = [name.split(".") for name in patched() if name.split(".")[0] not in NOT_OURS]
    assert {".".join(parts[-2:]) for parts in ours} == set().union(*KEPT.values())


def test_a_setting_is_put_back_and_a_misspelt_one_is_refused():
    before = TUNING.whole_box
    with pytest.raises(ZeroDivisionError), tuned(whole_box=0):
        _ = 1 / TUNING.whole_box
    with pytest.raises(AttributeError, match="hole_box"), tuned(whole_box=0, hole_box=0):
        pass
    assert TUNING.whole_box == before
