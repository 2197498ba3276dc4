"""Claims that a shipped encoding defines, in `encodings/claims`.

Its answer sets are the counterexamples, so having none is the proof. Trying rows and climbing are an
accelerator. They only propose a counterexample, and what they do not find proves nothing.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import ClassVar

from aspx._arrays import Array, Setting
from aspx._asp.accelerators import Accelerator
from aspx._asp.facts import Compound, lines
from aspx._asp.solver import Found, Source, all_answers, first_answer
from aspx._claims.problem import Points, Problem, Proposer, Violation

# A guess climbs from so many sets of random inputs.
GUESSES = 2


class EncodedProblem(Problem, Proposer):
    """A problem that its `encoding` solves, and that is its own proposer."""

    encoding: ClassVar[str]

    @abstractmethod
    def facts(self) -> str:
        """Write the encoding's own input."""

    @property
    def proposer(self) -> Proposer | None:
        is_on = Accelerator.PROPOSED_COUNTEREXAMPLES.is_on(self.explanandum.library, self.encoding)
        return self if is_on else None

    def solve(self) -> Found[Points]:
        source = self._source(self.explanandum.facts.variables, paired=len(self.roles) > 1)
        found = first_answer(source.plus("#show value/3.\n"), _as_it_is)
        return Found([[self._points(answer)] for answer in found.answers], found.complete)

    def accepts(self, points: Points) -> bool:
        """Run the encoding on just these points. No other values need be ground."""
        facts = self.explanandum.facts
        values = {setting for point in points for setting in enumerate(point)}
        values.update((c, code) for c in self.schema.classifications for code in range(self.schema.sizes[c]))
        source = self._source(facts.roles + facts.binary("domain", sorted(values)), paired=False)
        pinned = lines(
            f":- not value({role},{self.terms.pair(o, code)})"
            for role, point in zip(self.roles, points, strict=True)
            for o, code in enumerate(point)
        )
        return bool(first_answer(source.plus(pinned), _as_it_is).answers)

    def solve_rows(self, rows: Array) -> Found[Violation]:
        source = self._source(self.explanandum.facts.variables, paired=False)
        source = source.plus(self.one_of(rows) + "#show value/3. #show _row/1. #project _row/1.\n")
        found = all_answers(source, _as_it_is, len(rows))
        answers: list[list[Violation]] = []
        for answer in found.answers:
            (row,) = (atom.arguments[0] for atom in answer if atom.name == "_row")
            answers.append([(row, self._points([atom for atom in answer if atom.name == "value"]))])
        return Found(answers, found.complete or len(answers) == len(rows))

    def _source(self, variables: str, paired: bool) -> Source:
        """Join the encoding to the classifier, these facts about its variables, and the claim's own."""
        asked = ["points", "likelier"] if self.compared else ["points"]
        outside = self.space.places(self.space.full & ~self.box)
        settings: Iterator[Setting] = zip(
            self.space.owners[outside].tolist(), self.space.codes[outside].tolist(), strict=True
        )
        text = variables + self.facts() + self.explanandum.facts.binary("outside", settings)
        text += self.explanandum.library.rules(self.encoding) + "#show.\n"
        return self.backend.answering(asked, paired).plus(text)

    def _points(self, atoms: Sequence[Compound]) -> Points:
        """Turn an answer's value/3 atoms into a point for each role."""
        codes: dict[str, dict[int, int]] = {role: {} for role in self.roles}
        for atom in atoms:
            role, name, value = atom.arguments
            o, code = self.terms.setting(name, value)
            codes[role.name][o] = code
        return tuple(tuple(own[o] for o in self.schema.observations) for own in codes.values())


def _as_it_is(atom: Compound) -> Compound:
    return atom
