"""Takes each condition and rule out of each encoding in turn, and prints any whose loss no check notices.

    python tests/mutants.py [critical forces/weights ...]

Each mutant runs in a process of its own, since one may ground for ever and must be killed.
"""

import os
import re
import shutil
import signal
import sys
import tempfile
from pathlib import Path
from unittest import mock

import checks
import test_encodings
from clingo import ast
from clingo.ast import ASTType
from random_classifiers import random_naive_bayes, random_table

import aspx
from aspx._asp import library

SECONDS_FOR_A_CHECK = 10
SETTINGS = {
    "table": {"aspx._asp.facts.LITERAL_UP_TO": 10_000},
    "diagram": {"aspx._asp.facts.LITERAL_UP_TO": 0, "aspx._explain.families.WHOLE_UP_TO": 0},
    "weights": {"aspx._model.weights.TABLE_UP_TO": 0},
    "exhaustive": {
        "aspx._model.weights.TABLE_UP_TO": 0,
        "aspx._explain.local_search.Goal.pursue": lambda *_: None,
        "aspx._explain.local_search.Goal.out_of_reach": lambda *_: False,
    },
}


def weakenings(node):
    """The node with one literal gone from a body or a condition, in every way."""
    for key in node.child_keys:
        child = getattr(node, key)
        if isinstance(child, ast.AST):
            yield from (node.update(**{key: weaker}) for weaker in weakenings(child))
        elif child is not None:
            parts = list(child)
            for at, part in enumerate(parts):
                if key in ("body", "condition"):
                    yield node.update(**{key: parts[:at] + parts[at + 1 :]})
                for weaker in weakenings(part):
                    yield node.update(**{key: [*parts[:at], weaker, *parts[at + 1 :]]})


def mutants(name):
    statements = []
    ast.parse_string(library.encoding(name), statements.append)
    for at, statement in enumerate(statements):
        if statement.ast_type in (ASTType.Rule, ASTType.Minimize, ASTType.Heuristic):
            for weaker in ["% no rule", *weakenings(statement)]:
                kept = [*statements[:at], weaker, *statements[at + 1 :]]
                yield f"{name}: {statement}  ==>  {weaker}", "\n".join(map(str, kept))


def settings_for(name):
    only = {"forces/table": "table", "forces/diagram": "diagram", "forces/weights": "weights"}
    only |= {"support/find_pivot": "exhaustive", "support/size_bound": "weights"}
    return [only[name]] if name in only else ["table", "diagram"]


def run_checks(name):
    signal.alarm(SECONDS_FOR_A_CHECK)
    test_encodings.test_helper_predicates_ground_no_more_than_they_must()
    test_encodings.test_an_exact_tie_of_integer_weights_goes_to_the_earlier_class()
    for seed in range(60):
        for setting in settings_for(name):
            patches = [mock.patch(target, value) for target, value in SETTINGS[setting].items()]
            for patch in patches:
                patch.start()
            signal.alarm(SECONDS_FOR_A_CHECK)
            make = random_table if setting in ("table", "diagram") else random_naive_bayes
            case = make(seed, binary=seed % 3 == 0)
            why = aspx.Explainer(case.clf, case.target)
            checks.check_all(why, case)
            checks.check_shared_implicants(why, case)
            checks.check_boxes(why, case)
            test_encodings.check_plain_facts(why, case)
            mock.patch.stopall()
    if name == "support/size_bound":
        signal.alarm(SECONDS_FOR_A_CHECK)
        checks.check_smallest_on_many_features()


def survives(name, text, folder):
    """Whether every check passes with this text in the encoding's place."""
    if pid := os.fork():
        return os.waitpid(pid, 0)[1] == 0
    try:
        includes = re.findall("#include.*\n", (aspx.encodings_path() / f"{name}.lp").read_text())
        (folder / f"{name}.lp").write_text("".join(includes) + text)
        library.encodings_path = aspx.encodings_path = lambda: folder
        library.encoding.cache_clear()
        run_checks(name)
        os._exit(0)
    finally:
        os._exit(1)


def main(names):
    random_naive_bayes(0)  # imports pgmpy once, and not in every child
    tried, survivors = 0, 0
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(shutil.copytree(aspx.encodings_path(), Path(scratch, "encodings")))
            if not survives(name, library.encoding(name), folder):
                sys.exit(f"{name}: the checks fail on the real encoding")
            for description, text in mutants(name):
                tried += 1
                if survives(name, text, folder):
                    survivors += 1
                    print(description, flush=True)
    print(f"{survivors} of {tried} mutants survived")
    sys.exit(bool(survivors))


if __name__ == "__main__":
    root = aspx.encodings_path()
    main(sys.argv[1:] or sorted(str(path.relative_to(root).with_suffix("")) for path in root.rglob("*.lp")))
