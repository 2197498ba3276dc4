"""The package keeps its shape."""

import ast
from pathlib import Path

import oracle

import aspx

PACKAGE = Path(aspx.__file__).parent
LAYERS = [
    "_lazy",
    "_errors",
    "_wording",
    "_presentable",
    "_clock",
    "_arrays",
    "_boxes",
    "_variables",
    "_files",
    "_inference",
    "_model",
    "_asp",
    "_classifiers",
    "examples",
    "_explanations",
    "_diagnostics",
    "_rules",
    "_pages",
    "_account",
    "_explainer",
    "_audit",
    "_cli",
]

# Sorts of classifier that lower layers still name.
BACKWARDS = {("_model", "_classifiers"), ("_asp", "_classifiers")}


def imports():
    """Each module's path, with each module that it imports."""
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            for name in [node.module] if isinstance(node, ast.ImportFrom) else names:
                yield path.relative_to(PACKAGE).with_suffix(""), name.split(".")


def test_imports_run_one_way():
    for path, name in imports():
        if name[0] == "aspx" and len(name) > 1 and path.parts[0] in LAYERS:
            if (path.parts[0], name[1]) in BACKWARDS:
                continue
            assert LAYERS.index(name[1]) <= LAYERS.index(path.parts[0]), f"{path} imports {name}"


def test_clingo_and_pgmpy_each_stay_in_one_place():
    assert {path.parts[0] for path, name in imports() if name[0] == "clingo"} == {"_asp"}
    assert {path.name for path, name in imports() if name[0] == "pgmpy"} == {"pgmpy_bridge"}


def test_every_exported_name_loads():
    assert [name for name in aspx.__all__ if getattr(aspx, name).__name__.split(".")[-1] != name] == []


def test_the_oracle_shares_no_code_with_the_package():
    tree = ast.parse(Path(oracle.__file__).read_text(encoding="utf-8"))
    assert not [
        ast.unparse(n)
        for n in tree.body
        if isinstance(n, ast.Import | ast.ImportFrom) and "aspx" in ast.unparse(n)
    ]
