"""The claim that some conditions always bring a decision. See claims/implies.lp."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array
from aspx._asp.facts import lines
from aspx._claims.conditions import listed_values
from aspx._claims.encoded import EncodedProblem
from aspx._claims.problem import Claim, Subject, Violation
from aspx._errors import AspxError
from aspx._variables.labels import Label
from aspx._wording import either, shown


@dataclass(frozen=True)
class Implies(Claim):
    """Every input that meets `given` gets the decision `then`, or one of a list.

    A counterexample is one input.

    >>> import aspx
    >>> claim = aspx.claims.Implies({"exam": "-", "gpa": "-"}, then="-")
    >>> aspx.verify(aspx.examples.admissions(), [claim]).passed
    True
    """

    given: Mapping[Label, Any] | None
    then: Any

    def _about(self, subject: Subject) -> _ImpliesProblem:
        return _ImpliesProblem(self, subject)


class _ImpliesProblem(EncodedProblem):
    encoding = "claims/implies"

    def __init__(self, claim: Implies, subject: Subject) -> None:
        super().__init__(subject, subject.explanandum.flat, claim.given)
        self._target = self.explanandum.target
        values = listed_values(self.schema.domains[self._target], claim.then)
        self._allowed = sorted({self.schema.code(self._target, value) for value in values})
        if not self._allowed:
            raise AspxError("then lists no decision; give one or more")

    @property
    def statement(self) -> str:
        values = either(map(self.explanandum.label, self._allowed))
        return f"The decision is always {shown(self.explanandum.name)} = {values}"

    def facts(self) -> str:
        return lines(f"then({self.terms.values[self._target][code]})" for code in self._allowed)

    def violations(self, rows: Array) -> Iterator[Violation]:
        decisions = self.model.decide(rows, self._target)
        for row in np.flatnonzero(~np.isin(decisions, [*self._allowed, IMPOSSIBLE])).tolist():
            yield row, (tuple(rows[row].tolist()),)
