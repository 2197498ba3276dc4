"""Clashes: the findings that cannot occur together."""

from collections.abc import Iterator
from dataclasses import dataclass

from aspx._arrays import Setting
from aspx._asp.solver import Found, Source
from aspx._explanations.encoded import EncodedQuestion
from aspx._explanations.explanandum import Case
from aspx._explanations.results import Answer, Enumeration
from aspx._explanations.runner import Assembly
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
        assembly = Assembly(self.explanandum.flat, self.program)
        classifier = assembly.classifier(values=[])  # it asks only whether a box is possible
        return assembly.source(classifier, case).plus("#show clash/2.\n")

    def result(self, case: Case, found: Found[Setting]) -> Clashes:
        return Clashes(self.labelled(found.answers), found.complete)
