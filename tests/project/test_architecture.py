"""The package keeps its shape."""

import ast
import functools
import re
import subprocess
import sys
from pathlib import Path

import oracle

import aspx
from aspx._classifiers.sorts import SORTS

PACKAGE = Path(aspx.__file__).parent
LAYERS = [
    "_lazy",
    "_tuning",
    "_errors",
    "_wording",
    "_presentable",
    "_clock",
    "_arrays",
    "_boxes",
    "_pairs",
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
    "_claims",
    "claims",
    "_cli",
]


@functools.cache
def modules():
    """Each module's syntax tree, by its path."""
    return {
        path.relative_to(PACKAGE).with_suffix(""): ast.parse(path.read_text(encoding="utf-8"))
        for path in PACKAGE.rglob("*.py")
    }


def imports():
    """Each module's path, with each module that it imports."""
    for path, tree in modules().items():
        for node in ast.walk(tree):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            for name in [node.module] if isinstance(node, ast.ImportFrom) else names:
                yield path, name.split(".")


def test_imports_run_one_way():
    for path, name in imports():
        if name[0] == "aspx" and len(name) > 1 and path.parts[0] in LAYERS:
            assert LAYERS.index(name[1]) <= LAYERS.index(path.parts[0]), f"{path} imports {name}"


def folder_of(parts):
    """The folder of `_classifiers` that holds a module, by the parts of its name within the package."""
    is_inside = parts[0] == "_classifiers" and len(parts) > 2
    return parts[1] if is_inside else None


def test_a_sort_builds_only_on_earlier_ones_and_on_what_they_share():
    order = [None, "table", "function", "network", "naive_bayes", "trees", "combined", "fitted"]
    assert list(SORTS) == order[1:-1]  # `fitted` is no sort: it chooses one for a fitted model
    for path, name in imports():
        if path.parts[0] == "_classifiers" and name[:2] == ["aspx", "_classifiers"]:
            imported = name[2] if name[2] in order else None
            assert order.index(imported) <= order.index(folder_of(path.parts)), f"{path} imports {name}"


def sorts_classes():
    """Each model, decider and backend of some sort, with that sort."""
    definitions = [
        (node, folder_of(path.parts))
        for path, tree in modules().items()
        for node in tree.body
        if isinstance(node, ast.ClassDef)
    ]
    found = dict.fromkeys(["Model", "Decider", "Backend"])
    while True:
        derived = {
            node.name: sort
            for node, sort in definitions
            if node.name not in found and any(ast.unparse(base) in found for base in node.bases)
        }
        if not derived:
            return {name: sort for name, sort in found.items() if sort} | {"Table": "table"}
        found |= derived


def types_asked_about(tree):
    """The names in each test of a type, and in each cast."""
    for node in ast.walk(tree):
        asked = None
        if isinstance(node, ast.Call) and ast.unparse(node.func) in ("isinstance", "issubclass"):
            asked = node.args[1]
        elif isinstance(node, ast.Call) and ast.unparse(node.func) == "cast":
            asked = node.args[0]
        elif isinstance(node, ast.Compare) and ast.unparse(node.left).startswith("type("):
            asked = node
        elif isinstance(node, ast.MatchClass):
            asked = node.cls
        if asked is not None:
            yield from re.findall(r"\w+", ast.unparse(asked))


def test_nothing_outside_its_folder_asks_what_sort_a_classifier_is():
    sort_of = sorts_classes()
    assert set(sort_of.values()) == set(SORTS)
    for path, tree in modules().items():
        for name in sort_of.keys() & set(types_asked_about(tree)):
            assert sort_of[name] == folder_of(path.parts), f"{path} asks about {name}"


def test_a_network_is_explained_without_the_other_sorts_or_the_other_formats(tmp_path):
    (path := tmp_path / "rain.bif").write_text(
        "variable rain { type discrete [2] { no, yes }; } variable wet { type discrete [2] { no, yes }; }"
        "probability (rain) { table 0.5, 0.5; } probability (wet | rain) { (no) 0.9, 0.1; (yes) 0.2, 0.8; }"
    )
    command = "from aspx._cli.main import main; main(standalone_mode=False); import sys; print(*sys.modules)"
    words = [sys.executable, "-c", command, "explain", path, "--target", "rain", "--set", "wet=yes"]
    loaded = subprocess.run(words, capture_output=True, text=True, check=True).stdout.split()
    names = [module.split(".")[2:] for module in loaded if module.startswith("aspx._classifiers.")]
    assert not {name[0] for name in names} & {"naive_bayes", "trees", "combined", "fitted"}
    assert {name[2] for name in names if name[1:2] == ["formats"] and name[2:]} == {"bif", "declarations"}
    # Nor does it wait for the other kinds, the checks on users' programs, the pages or the readers of data.
    unneeded = [
        "_account",
        "_asp.checks",
        "_audit",
        "_diagnostics",
        "_explanations.runner",
        "_files.data",
        "_pages",
    ]
    assert not {f"aspx.{name}" for name in unneeded} & set(loaded)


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
