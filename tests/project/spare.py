"""A toy kind, whole: its options, its result, its wording and its question. See test_extending.py."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from aspx._asp.solver import all_answers
from aspx._explainer.kinds import kind
from aspx._explanations.options import Flag
from aspx._explanations.question import Question
from aspx._explanations.results import Explanation
from aspx._variables.labels import Label

RULES = """
box(O) :- observation(O).
allowed(B,O,V) :- box(B), current(O,V).
allowed(O,O,V) :- box(O), domain(O,V).
#show. #show (O,) : explanandum(E), current(E,V), forces(O,E,V).
"""


@kind(
    "spare:SpareQuestion",
    at_most=Flag("The most observations to name.", "N"),
    backwards=Flag("Name the last first."),
    skip=Flag("Observations not to name."),
)
def spare(
    self,
    x,
    *,
    exclude: Iterable[Label] = (),
    skip: Iterable[Label] = (),
    at_most: int | None = None,
    backwards: bool = False,
):
    """Find the observations that can each be set free without risk."""
    return self._ask("spare", x, exclude=exclude, skip=skip, at_most=at_most, backwards=backwards)


@dataclass(frozen=True, repr=False)
class Spare(Explanation):
    target: Label
    value: Label
    names: tuple[Label, ...]

    def _lines(self, style):
        yield f"Spare: {', '.join(self.names)}"


class SpareQuestion(Question[Spare]):
    kind = "spare"

    def answer(self, case):
        explanandum, options = self.explanandum, self.options
        facts = explanandum.facts
        text = facts.variables + facts.current(explanandum.evaluation(case)) + RULES
        source = explanandum.backend.forces().plus(text)
        (found,) = all_answers(source, lambda atom: facts.terms.variable(*atom.arguments), 1).answers
        left_out = explanandum.observations([*options.exclude, *options.skip])
        chosen = sorted(set(found).difference(left_out), reverse=options.backwards)[: options.at_most]
        return Spare(*explanandum.decision(case), tuple(explanandum.schema.names[o] for o in chosen))
