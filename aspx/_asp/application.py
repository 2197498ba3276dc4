"""clingo's own command line, with more loaded than the files that it is given."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

import clingo
from clingo import ast

from aspx._asp.arithmetic import guarded
from aspx._asp.checks import Checks
from aspx._asp.facts import Facts
from aspx._asp.library import encodings_path
from aspx._asp.program import PUBLIC, REDECLARABLE, REDEFINABLE
from aspx._asp.solver import Source
from aspx._asp.syntax import Signature, Text, atoms_in, with_given_constants
from aspx._errors import AspxError

# clingo adds these to its exit status: a model was found, and the search was exhausted.
_OUTCOMES = (0, 10, 20, 30)
# The options with which clingo prints a ground program and does not solve it, in all their spellings.
_EXPORTS = re.compile(r"(^| )(--text?\b|-o|--(output|pre)([= ]|$)|--mode[= ]gringo)", re.IGNORECASE)

# From the predicates that the files mention, what to load with them, and the facts that it is made of.
Prepare = Callable[[Collection[Signature]], tuple[Source, Facts]]


def run_clingo(arguments: Sequence[str], prepare: Prepare) -> int:
    """The status is 0 if clingo ran to its end."""
    application = _Application(prepare, bool(_EXPORTS.search(" ".join(arguments))))
    status = clingo.clingo_main(application, arguments)
    if application.failure is not None:
        raise application.failure
    return 0 if status in _OUTCOMES else status


class _Application(clingo.Application):
    program_name = "aspx clingo"
    version = clingo.__version__

    def __init__(self, prepare: Prepare, exports: bool) -> None:
        self._prepare, self._exports = prepare, exports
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
        statements: list[ast.AST] = []
        ast.parse_files(files, statements.append, control)
        heads = (node.head for node in statements if node.ast_type == ast.ASTType.Rule)
        derived = {signature for head in heads for signature, _ in atoms_in(head, derived_only=True)}
        mentioned = {signature for node in statements for signature, _ in atoms_in(node)}
        source, facts = self._prepare(mentioned - (derived & REDECLARABLE))
        if self._exports and source.on_demand is not None:
            raise AspxError(
                "this classifier answers forces/3 while clingo solves, so a ground program without it would "
                "have other answers; leave out --text, --output and --pre"
            )
        users = _users(statements, control)
        running = [(text, guarded(node)) for text, node in users]
        labelled = {s: at for s, at in PUBLIC.items() if s not in derived & (REDECLARABLE | REDEFINABLE)}
        checks = Checks(users, running, labelled, facts, lambda s: s in mentioned and not self._exports)
        source = checks.added_to(replace(source, statements=list(map(guarded, statements))))
        with checks.running(labelled.keys() - REDECLARABLE):
            ground, propagator = source.load(control)
            if propagator is not None:
                propagator.strict = True
            result = control.solve(on_model=lambda model: checks.see_answer(model, ground.atoms))
            if self._exports or not result.unsatisfiable:
                checks.left_unfinished()


def _users(statements: Sequence[ast.AST], control: clingo.Control) -> list[tuple[Text, ast.AST]]:
    """The statements that are not of a shipped encoding, each with its file, once that has been checked."""
    by_file: dict[str, list[ast.AST]] = {}
    for node in statements:
        by_file.setdefault(node.location.begin.filename, []).append(node)
    scripted, users = any(node.ast_type == ast.ASTType.Script for node in statements), []
    for name, nodes in by_file.items():
        if not (path := Path(name).resolve()).is_relative_to(encodings_path()):
            on_disk = path.is_file()  # standard input is not
            text = Text(name, path.read_text("utf-8", "replace") if on_disk else "\n".join(map(str, nodes)))
            text.check_sizes()
            text.refuse_calls(() if scripted else nodes)
            users += [(text, node) for node in with_given_constants(nodes, control)]
    return users
