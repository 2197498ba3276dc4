"""The examples in the package's docstrings run as written."""

import doctest
import importlib
import pkgutil

import pytest

import aspx

NAMES = [name for _, name, _ in pkgutil.walk_packages(aspx.__path__, "aspx.") if name != "aspx.__main__"]
MODULES = [aspx, *map(importlib.import_module, NAMES)]
EXAMPLES = [found for module in MODULES for found in doctest.DocTestFinder().find(module) if found.examples]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_a_docstring_is_true(example, admissions, applicant, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example.globs |= {"why": admissions, "x": applicant}  # as the Explainer's own docstring sets them
    assert doctest.DocTestRunner().run(example).failed == 0


def test_every_exported_function_has_an_example():
    functions = [getattr(aspx, name) for name in aspx.__all__ if name.islower() and name != "examples"]
    assert [function.__name__ for function in functions if ">>>" not in function.__doc__] == []
