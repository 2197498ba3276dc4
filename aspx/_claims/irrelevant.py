"""The claim that some observations never matter. See claims/irrelevant.lp."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from aspx._claims.pair_problem import PairProblem
from aspx._claims.problem import Claim, Subject
from aspx._errors import AspxError
from aspx._variables.labels import Label, several
from aspx._wording import either, shown


@dataclass(frozen=True)
class Irrelevant(Claim):
    """Changing only these observations never changes the decision.

    With `on="probability"` it never changes any probability of the target. A counterexample is two inputs.

    >>> import aspx
    >>> verdict = aspx.verify(aspx.examples.admissions(), [aspx.claims.Irrelevant(["exam"])])[0]
    >>> verdict.status, sorted(x["exam"] for x in verdict.counterexample)
    ('violated', ['+', '-'])
    """

    observations: Iterable[Label] | Label
    _: KW_ONLY
    on: str = "decision"
    given: Mapping[Label, Any] | None = None

    def __post_init__(self) -> None:
        # An iterator could be read only once.
        object.__setattr__(self, "observations", tuple(several(self.observations)))

    def _about(self, subject: Subject) -> _IrrelevantProblem:
        changed = subject.explanandum.schema.find_observations(several(self.observations))
        if not changed:
            raise AspxError("name one or more observations that are to be irrelevant")
        return _IrrelevantProblem(subject, self.given, changed, self.on)


class _IrrelevantProblem(PairProblem):
    encoding = "claims/irrelevant"
    roles = ("one", "other")

    @property
    def statement(self) -> str:
        names = either(self.schema.names[o] for o in self.changed)
        what = "any probability of" if self.on == "probability" else "the decision on"
        return f"Changing only {names} never changes {what} {shown(self.explanandum.name)}"

    def facts(self) -> str:
        return self.explanandum.facts.unary("changed", self.changed) + f"on({self.on}).\n"

    def codes_at_stake(self) -> list[int]:
        return list(range(self.schema.sizes[self.target]))
