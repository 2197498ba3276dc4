"""Clashes: the findings that cannot occur together."""

from collections.abc import Iterator
from dataclasses import dataclass

from aspx._arrays import Setting
from aspx._asp.solver import Found, Source
from aspx._explanations.explanandum import Case
from aspx._explanations.question import EncodedQuestion
from aspx._explanations.results import Answer, Enumeration
from aspx._wording import counted, settings


@dataclass(frozen=True, repr=False)
class Clashes(Enumeration):
    """The minimal sets of an instance's findings that cannot occur together.

    Each answer maps some observations to their values.
    """

    def _summary(self) -> Iterator[str]:
        if self:
            yield f"{counted(len(self), 'minimal set')} of findings cannot occur together"
        else:
            yield "No clash: the findings can occur together."

    def _describe(self, answer: Answer, index: int | None) -> str:
        return settings(answer) or "(the empty set: nothing at all is possible)"


class ClashQuestion(EncodedQuestion[Clashes]):
    """Answers `Explainer.clashes`, which describes its options."""

    kind = "clashes"
    encoding = "clashes"
    impossible = True

    def source(self, case: Case) -> Source:
        flat = self.explanandum.flat
        text = flat.facts.variables + flat.facts.current(case.point) + flat.library.rules(self.encoding)
        return flat.backend.forces([]).near(case.point).plus(f"{text}#show clash/2.\n")

    def result(self, case: Case, found: Found[Setting]) -> Clashes:
        return Clashes(self.labelled(found.answers), found.complete)
