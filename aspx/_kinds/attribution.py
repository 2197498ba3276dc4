"""Formal feature attribution: each observation's share of the prime implicants."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from aspx._asp.solver import all_answers
from aspx._clock import untimed
from aspx._kinds.prime_implicants import ImplicantQuestion, PrimeImplicants
from aspx._kinds.question import LIMIT, Question
from aspx._kinds.subject import Case, Subject
from aspx._model.labels import Label
from aspx._results.base import Explanation, Frozen
from aspx._words import Style, counted, setting, shown


@dataclass(frozen=True, repr=False)
class Attribution(Explanation):
    """`necessary` is always exact. `relevant` and `share` are of the `count` implicants that were found.

    Unless it is `complete` there are more, and those found are no fair sample of them.
    """

    target: Label
    value: Label
    necessary: tuple[Label, ...]
    relevant: tuple[Label, ...]
    share: Mapping[Label, float]
    count: int
    complete: bool


class AttributionQuestion(Question):
    gives = Attribution

    def __init__(self, subject: Subject, *, limit: int | None = LIMIT, timeout: float | None = None) -> None:
        super().__init__(subject, limit=limit, timeout=timeout)
        self._implicants = ImplicantQuestion(subject, limit=limit)

    def answer(self, case: Case) -> Attribution:
        return self._result(case, self._implicants.ask(case))

    def answer_together(self, cases: Sequence[Case]) -> dict[Case, Attribution]:
        return {
            case: self._result(case, own) for case, own in self._implicants.answer_together(cases).items()
        }

    def _result(self, case: Case, implicants: PrimeImplicants) -> Attribution:
        names = self.subject.schema.names[: self.subject.schema.width]
        with untimed():
            necessary = tuple(names[o] for o in sorted(self._necessary(case)))
        counts = Counter(itertools.chain.from_iterable(implicants))
        share = Frozen(
            {name: 1.0 if name in necessary else counts[name] / max(len(implicants), 1) for name in names}
        )
        relevant = tuple(name for name in names if share[name])
        return Attribution(
            implicants.target,
            implicants.value,
            necessary,
            relevant,
            share,
            len(implicants),
            implicants.complete,
        )

    def _necessary(self, case: Case) -> set[int]:
        subject = self.subject
        if subject.library.accelerated:  # each box of necessary.lp is one observation's single changes
            observations, _, outcomes = subject.flat.model.neighbours((*case.point, case.value))
            return set(observations[outcomes[:, 0] != case.value].tolist())
        source = subject.source(case, "necessary", [case.value]).plus("#show necessary/1.\n")
        found = all_answers(source, lambda atom: subject.facts.words.variable(*atom.arguments), math.inf)
        return {o for answer in found.answers for o in answer}

    @classmethod
    def lines(cls, result: Attribution, style: Style) -> Iterator[str]:
        decision, implicants = setting(result.target, result.value), counted(result.count, "prime implicant")
        ranked = sorted(result.relevant, key=lambda name: -result.share[name])
        if result.complete:
            yield f"Each observation's share of the {implicants} of {decision}"
        else:
            yield f"Incomplete: {decision} may have more than the {implicants} found."
            yield "Those are no fair sample, so no share is printed, and more may be relevant than these:"
            ranked = sorted(result.relevant, key=lambda name: name not in result.necessary)
        for name in ranked[: style.most]:
            share = f"{result.share[name]:.1%}" if result.complete else "relevant"
            yield f"  {shown(name)}: {'necessary' if name in result.necessary else share}"
        yield from style.rest(len(ranked))
