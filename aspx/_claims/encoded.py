"""Claims that a shipped encoding defines, in `encodings/claims`.

Its answer sets are the counterexamples, so having none is the proof. Trying rows and climbing are an
accelerator. They only propose a counterexample, and what they do not find proves nothing.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import ClassVar

import numpy as np

from aspx._arrays import Setting
from aspx._asp.accelerators import Accelerator
from aspx._asp.facts import Compound, lines
from aspx._asp.solver import Source, first_answer
from aspx._claims.problem import Points, Problem, Proposer
from aspx._pairs import Pair, PairFilter, Pairs, PairSearch

# A guess climbs from so many sets of random inputs.
_GUESSES = 2


def guessed_pair(
    searches: Sequence[PairSearch], pairs: Pairs, admits: PairFilter | None = None
) -> Pair | None:
    """Climb to a pair that one of these searches seeks. Pass over those that a bound rules out."""
    hopeful = [search for search in searches if not search.ruled_out(pairs)]
    for seed in range(_GUESSES):
        for search in hopeful:
            pair = search.guess(pairs, seed, admits)
            if pair is not None:
                return pair
    return None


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

    def source(self, for_rows: bool = False) -> Source:
        paired = len(self.roles) > 1 and not for_rows
        return self._source(self.explanandum.facts.variables, paired)

    def read(self, answer: Sequence[Compound]) -> Points:
        points = self.points_in(answer)
        return tuple(points[Compound(role)] for role in self.roles)

    def is_refuted_by(self, points: Points) -> bool:
        """Check a counterexample of one input, by trying it as a row."""
        violations = self.violations(np.array(points, int))
        return next(violations, None) is not None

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
        found = first_answer(source.plus(pinned), lambda atom: atom)
        return bool(found.answers) or not found.complete

    def _source(self, variables: str, paired: bool) -> Source:
        """Join the encoding to the classifier, these facts about its variables, and the claim's own."""
        asked = ["points", "likelier"] if self.compared else ["points"]
        outside = self.space.value_indices(self.space.full & ~self.box)
        settings: Iterator[Setting] = zip(
            self.space.owners[outside].tolist(), self.space.codes[outside].tolist(), strict=True
        )
        text = variables + self.facts() + self.explanandum.facts.binary("outside", settings)
        text += self.explanandum.library.rules(self.encoding) + "#show.\n"
        return self.backend.answering(asked, paired).plus(text)
