"""Runs clingo's own command line, with a classifier loaded beside the files that it is given."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

import clingo
from clingo import ast

from aspx._asp.arithmetic import guarded
from aspx._asp.checks import Checks
from aspx._asp.facts import Facts
from aspx._asp.library import QUESTIONS, encodings_for, encodings_path
from aspx._asp.program import POINTS, PUBLIC, REDECLARABLE, REDEFINABLE, names_taken_over
from aspx._asp.solver import Source
from aspx._asp.syntax import Signature, Text, derived_in, mentioned_in, with_given_constants
from aspx._errors import AspxError

# clingo adds these to its exit status: a model was found, and the search was exhausted.
_OUTCOMES = (0, 10, 20, 30)
# The options with which clingo prints a ground program and does not solve it, in all their spellings.
_EXPORTS = re.compile(r"(^| )(--text?\b|-o|--(output|pre)([= ]|$)|--mode[= ]gringo)", re.IGNORECASE)
# The public predicates that some encodings define, and that a program may take for its own.
_CLASHING = {
    "points": {("value", 3), ("decides", 3)},
    "likelier": {("likelier", 4)},
    "avoids": {("avoids", 3)},
}

# From the predicates that the files mention, what to load with them, and the facts that it is made of.
Prepare = Callable[[Collection[Signature]], tuple[Source, Facts]]


def run_clingo(arguments: Sequence[str], prepare: Prepare) -> int:
    """Run clingo with these arguments, and give an exit status: 0 if it ran to its end."""
    exports = _EXPORTS.search(" ".join(arguments)) is not None
    application = _Application(prepare, exports)
    status = clingo.clingo_main(application, arguments)
    if application.failure is not None:
        raise application.failure
    return 0 if status in _OUTCOMES else status


class _Application(clingo.Application):
    """What clingo runs once it has read its options. An error is held in `failure` until clingo returns."""

    program_name = "aspx clingo"
    version = clingo.__version__

    def __init__(self, prepare: Prepare, exports: bool) -> None:
        self._prepare = prepare
        self._exports = exports
        self.failure: AspxError | None = None

    def main(self, control: clingo.Control, files: Sequence[str]) -> None:
        try:
            self._run(control, files)
        except AspxError as error:
            self.failure = error
        except RecursionError:
            self.failure = Text(", ".join(files), "").too_long()
        except RuntimeError as error:  # clingo has printed the place and the cause
            self.failure = AspxError(f"clingo cannot run the program ({error}); correct it")
        if "stopped by signal" in str(self.failure):
            self.failure = None

    def _run(self, control: clingo.Control, files: Sequence[str]) -> None:
        """Parse the files, load what they need of the classifier, and solve under the checks for slips."""
        statements: list[ast.AST] = []
        ast.parse_files(files, statements.append, control)
        mentioned, taken_over = _public_and_own(statements)
        source, facts = self._prepare(mentioned)
        if self._exports and source.on_demand is not None:
            raise AspxError(
                "this classifier answers while clingo solves, so a ground program without it would "
                "have other answers; leave out --text, --output and --pre"
            )

        def needs(signature: Signature) -> bool:
            return signature in mentioned and not self._exports

        as_written = _users_statements(statements, control)
        as_run = [(text, guarded(node)) for text, node in as_written]
        labelled = {
            signature: positions for signature, positions in PUBLIC.items() if signature not in taken_over
        }
        checks = Checks(as_written, as_run, labelled, facts, needs)
        source = replace(source, statements=[guarded(node) for node in statements])
        source = checks.added_to(source)
        with checks.running(labelled.keys() - REDECLARABLE):
            ground, propagator = source.load(control)
            if propagator is not None:
                propagator.strict = True
            result = control.solve(on_model=lambda model: checks.see_answer(model, ground.atoms))
            if self._exports or not result.unsatisfiable:
                checks.left_unfinished()


def _public_and_own(statements: Sequence[ast.AST]) -> tuple[set[Signature], set[Signature]]:
    """Find what the files mention in aspx's sense, and the public predicates that they take for their own.

    Nothing is renamed, since clingo prints the answers. So a name cannot be used in both senses.
    """
    others: list[ast.AST] = []
    in_questions: set[Signature] = set()
    for name, nodes in _by_file(statements).items():
        if _answers_questions(name, nodes):
            in_questions |= mentioned_in(nodes)
        else:
            others += nodes
    derived = {signature for node in others for signature, _ in derived_in(node)}
    # A file for stock clingo may declare facts of aspx's with #defined, and still be given them.
    taken_over = names_taken_over(others) & derived.union(POINTS, *_CLASHING.values())
    mentioned = (mentioned_in(others) - taken_over) | in_questions

    for encoding in encodings_for(mentioned.__contains__):
        for name, arity in sorted(taken_over & _CLASHING.get(encoding, set())):
            raise AspxError(
                f"the program defines {name}/{arity}, and so does {encoding}.lp, which it needs; "
                "name yours differently, or use query, which keeps the two apart"
            )
    return mentioned, taken_over | (derived & REDEFINABLE)


def _answers_questions(file: str, statements: Sequence[ast.AST]) -> bool:
    """Say whether a file is one of `QUESTIONS`, or a copy. It has such a name, and private predicates."""
    path = Path(file)
    names = {path.stem, f"{path.parent.name}/{path.stem}"}
    return not names.isdisjoint(QUESTIONS) and any(
        name.startswith("_") for name, _ in mentioned_in(statements)
    )


def _by_file(statements: Sequence[ast.AST]) -> dict[str, list[ast.AST]]:
    by_file: dict[str, list[ast.AST]] = {}
    for node in statements:
        by_file.setdefault(node.location.begin.filename, []).append(node)
    return by_file


def _users_statements(statements: Sequence[ast.AST], control: clingo.Control) -> list[tuple[Text, ast.AST]]:
    """Find the statements that are not of a shipped encoding, each with its file, and check those files."""
    has_script = any(node.ast_type == ast.ASTType.Script for node in statements)
    found = []
    for name, nodes in _by_file(statements).items():
        path = Path(name).resolve()
        if path.is_relative_to(encodings_path()):
            continue
        if path.is_file():
            text = Text(name, path.read_text("utf-8", "replace"))
        else:  # standard input
            text = Text(name, "\n".join(map(str, nodes)))
        text.check_sizes()
        if not has_script:
            text.refuse_calls(nodes)
        found += [(text, node) for node in with_given_constants(nodes, control)]
    return found
