"""The claim that a definition of the user's has no answer. It runs as `query` would run it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array, Codes
from aspx._asp.definition import Definition, ProgramText, without_options
from aspx._asp.facts import Compound, Term, write
from aspx._asp.library import encodings_for
from aspx._asp.solver import Found, Source
from aspx._claims.problem import Claim, Points, Problem, Subject, Violation
from aspx._clock import seconds_left
from aspx._explanations.query import DefinitionQuestion, atoms_in_words
from aspx._wording import shown

# What is shown for the sake of reading a counterexample, and is no part of the user's answer.
_OURS = ("_value", "_row")


@dataclass(frozen=True)
class Never(Claim):
    """A definition has no answer. It is a `Definition`, or what makes one.

    A counterexample is its points, in the order of their names.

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
        self._name = definition.name
        self._question = DefinitionQuestion(self.explanandum, definition=without_options(definition))
        self._program = self._question.program
        self._question.refuse_what_needs_an_instance()
        self._program.check_questions()
        # The answer set from which each counterexample was first read.
        self._answers: dict[Points, Sequence[Compound]] = {}

    @property
    def statement(self) -> str:
        if self._name == "query":
            return "The definition has no answer"
        return f"The definition {shown(self._name)} has no answer"

    def source(self, for_rows: bool = False) -> Source:
        return self._question.source(None).plus("#defined value/3.\n")

    def read(self, answer: Sequence[Compound]) -> Points:
        points = tuple(point for _, point in self._named_points(answer))
        self._answers.setdefault(points, answer)
        return points

    def _named_points(self, answer: Sequence[Compound]) -> list[tuple[Term, Codes]]:
        """List an answer's points with their names: first the numbered ones, and then alphabetically."""
        points = self.points_in(answer)
        numbered = sorted(name for name in points if isinstance(name, int))
        others = sorted((name for name in points if not isinstance(name, int)), key=write)
        return [(name, points[name]) for name in (*numbered, *others)]

    def solve(self) -> Found[Points]:
        """Solve under the checks for slips. A proof may rest on one if time ran out before they were made."""
        with self._program.running():
            found = super().solve()
        return Found(found.answers, found.complete and seconds_left() > 0)

    def solve_rows(self, rows: Array) -> Iterator[Violation]:
        has_points = "points" in encodings_for(self._program.needs)
        return super().solve_rows(rows) if has_points else iter(())

    def roles_of(self, points: Points) -> list[str]:
        return [shown(self.terms.label(name)) for name, _ in self._named_points(self._answers[points])]

    def remarks(self, points: Points) -> tuple[str, ...]:
        """Give what the answer shows. Without a #show that is all its atoms, which add little to points."""
        atoms = [self._question.read(atom) for atom in self._answers[points] if atom.name not in _OURS]
        if not atoms or (points and not self._program.has("#show")):
            return ()
        (answer,) = self._question.result(None, Found([atoms], True))
        return (f"The answer shows {atoms_in_words(answer)}",)

    def is_refuted_by(self, points: Points) -> bool:
        return not points or IMPOSSIBLE not in self.model.outcomes(np.array(points, int))
