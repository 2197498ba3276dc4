"""The claim that a definition of the user's has no answer. It runs as `query` would run it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array
from aspx._asp.definition import Definition, ProgramText, texts_of, without_options
from aspx._asp.library import encodings_for
from aspx._asp.program import Program
from aspx._asp.solver import Found
from aspx._claims.problem import Claim, Points, Problem, Subject, Violation
from aspx._errors import AspxError
from aspx._explanations.explanandum import Case
from aspx._explanations.query import Answers, DefinitionQuestion, atoms_in_words
from aspx._wording import shown

_SHOW_POINTS = "#show _point_has(P,O,V) : value(P,O,V)."


@dataclass(frozen=True)
class Never(Claim):
    """A definition has no answer. It is a `Definition`, or what makes one. A counterexample is its points.

    >>> import aspx
    >>> no_exam_needed = '''point(p). :- value(p,"exam","+"). :- not decides(p,"admit","+").'''
    >>> verdict = aspx.verify(aspx.examples.admissions(), [aspx.claims.Never(no_exam_needed)])[0]
    >>> verdict.status, verdict.counterexample[0]["exam"]
    ('violated', '-')
    """

    definition: Definition | ProgramText

    def _about(self, subject: Subject) -> _NeverProblem:
        return _NeverProblem(Definition(self.definition), subject)


class _NeverProblem(Problem):
    """Which answer sets count makes no difference to whether there is one, so its options are left out."""

    def __init__(self, definition: Definition, subject: Subject) -> None:
        super().__init__(subject, subject.explanandum, None)
        self._definition = without_options(definition)
        program = Program(self.explanandum.library.included(texts_of(definition)), self.explanandum.facts)
        program.check_questions()
        self._has_points = "points" in encodings_for(program.needs)
        self._optimises = program.has("#minimize")
        if self._has_points and ("value", 3) in program.defined:
            raise AspxError("a counterexample is read from value/3; name the program's own differently")
        self._shown: Mapping[Any, Any] = {}
        self.roles = []

    @property
    def statement(self) -> str:
        name = self._definition.name
        return f"The definition {'' if name == 'query' else f'{shown(name)} '}has no answer"

    def remarks(self) -> tuple[str, ...]:
        return (f"The answer shows {atoms_in_words(self._shown)}",) if any(self._shown.values()) else ()

    def solve(self, rules: str = "") -> Found[Points]:
        """Find an answer of the definition with any further rules, and read off its points."""
        answers = self._ask([rules, _SHOW_POINTS if self._has_points else ""])
        if not answers:
            return Found([], answers.complete)
        self._shown = {name: atoms for name, atoms in answers[0].items() if not name.startswith("_")}
        codes: dict[str, dict[int, int]] = {}
        for role, name, value in answers[0].get("_point_has", ()):
            o = self.schema.index[name]
            codes.setdefault(shown(role), {})[o] = self.schema.domains[o].labels.index(value)
        self.roles = list(codes)
        points = tuple(tuple(own[o] for o in self.schema.observations) for own in codes.values())
        return Found([[points]], True)

    def solve_rows(self, rows: Array) -> Found[Violation]:
        """Find the rows that are a point of some answer, and an answer for the first of them.

        Under a #minimize, only the rows of the best such answers are found.
        """
        if not self._has_points:
            return Found([], True)
        answers = self._ask([self.one_of(rows), "#show _row/1."], consequences="brave")
        violating = sorted(row for answer in answers for (row,) in answer["_row"])
        violations: list[list[Violation]] = [[(row, None)] for row in violating]
        for (points,) in self.solve(self.one_of(rows[violating[:1]])).answers if violating else ():
            violations[0] = [(violating[0], points)]
        return Found(violations, answers.complete and not self._optimises)

    def _ask(self, rules: list[str], consequences: str | None = None) -> Answers:
        parts: list[Definition | str] = [self._definition, *filter(None, rules)]
        definition = Definition(parts, consequences=consequences)
        limit = None if consequences else 1
        question = DefinitionQuestion(self.explanandum, definition=definition, limit=limit)
        answers: Answers = question.ask(cast(Case, None))
        return answers

    def is_refuted_by(self, points: Points) -> bool:
        return not points or IMPOSSIBLE not in self.model.outcomes(np.array(points, int))
