"""Prime implicants: what is enough for the decision."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from aspx._asp.solver import Found, OneOf, minimal_answers
from aspx._backends.base import Outline
from aspx._kinds.enumerating import FEWEST, EnumeratingQuestion, Setting, in_order, unit_prices
from aspx._kinds.question import LIMIT
from aspx._kinds.subject import Case, Subject
from aspx._model.labels import Label
from aspx._results.base import Explanation
from aspx._results.enumerations import Enumeration
from aspx._words import counted, either, setting, settings

# Past these, instances have few implicants in common and the joint search slows, so each is solved alone.
MAX_SHARED = 5_000
MAX_SHARED_WIDTH = 20

_SHOW = "#show. #show (O,V) : keep(O), current(O,V).\n"


@dataclass(frozen=True, repr=False)
class PrimeImplicants(Enumeration, Explanation):
    """Each answer maps the kept observations to their values. None holds an `excluded` observation."""

    target: Label
    value: Label
    smallest: bool
    excluded: tuple[Label, ...]


class ImplicantQuestion(EnumeratingQuestion):
    gives = PrimeImplicants

    def __init__(
        self,
        subject: Subject,
        *,
        smallest: bool = False,
        exclude: Iterable[Label] = (),
        limit: int | None = LIMIT,
        timeout: float | None = None,
    ) -> None:
        super().__init__(subject, limit=limit, timeout=timeout)
        self._smallest, self._excluded = bool(smallest), subject.observations(exclude)

    def search(self, case: Case) -> Found[Setting]:
        source = self.subject.source(case, "prime_implicants", [case.value])
        source = source.plus(self.subject.facts.unary(":- keep", self._excluded) + _SHOW)
        if not self._smallest:
            return minimal_answers(source, self.read, self.limit)
        kept = self.marks(case.point, excepting=self._excluded)
        outline = Outline([(case.value, self.rivals(case.value))], unit_prices(kept), np.ones_like(kept))
        return self.cheapest(source.plus(f"_member(O,V) :- keep(O), current(O,V).\n{FEWEST}"), outline)

    def result(self, case: Case, answers: list[list[Setting]], complete: bool) -> PrimeImplicants:
        return self._result(case, self.labelled(answers), complete)

    def _result(
        self, case: Case, answers: Iterable[Mapping[Label, Label]], complete: bool
    ) -> PrimeImplicants:
        subject = self.subject
        excluded = tuple(subject.schema.names[o] for o in self._excluded)
        return PrimeImplicants(
            tuple(answers), complete, subject.name, subject.label(case.value), self._smallest, excluded
        )

    def answer_together(self, cases: Sequence[Case]) -> dict[Case, PrimeImplicants]:
        """An accelerator. clingo finds any case's implicants once, and each has those it agrees with."""
        flat, value = self.subject.flat, cases[0].value
        facts, (observations, codes) = flat.facts, flat.schema.values
        if self._smallest or not 0 < flat.schema.width <= MAX_SHARED_WIDTH or not flat.library.accelerated:
            return {}
        if (source := flat.backend.forces([value])).on_demand is not None:
            return {}
        points = np.array([case.point for case in cases]) + flat.schema.starts  # places among all values
        atoms = [f"current({facts.words.pair(o, u)})" for o, u in flat.schema.values.T.tolist()]
        text = (
            facts.variables
            + facts.binary("current", [(flat.target, value)])
            + facts.unary(":- keep", self._excluded)
        )
        source = source.plus(
            f"{text}{flat.library.rules('prime_implicants', 'support/some_instance')}#show _kept/2.\n"
        )
        limit = min(self.limit * len(points), MAX_SHARED)
        found = minimal_answers(source, self.read, limit, given=OneOf(atoms, points.tolist()))
        if not found.complete:
            return {}
        implicants = in_order(found.answers)
        answers = np.fromiter(self.labelled(implicants), object, len(implicants))
        # For each value of each observation, a bit for each implicant: whether it allows that value.
        wanted = np.full((flat.schema.width, len(implicants)), -1)
        for at, implicant in enumerate(implicants):
            for o, code in implicant:
                wanted[o, at] = code
        content = np.packbits((wanted[observations] == -1) | (wanted[observations] == codes[:, None]), axis=1)
        results = {}
        for case, point in zip(cases, points, strict=True):
            agrees = np.unpackbits(np.bitwise_and.reduce(content[point]), count=len(answers)).view(bool)
            if len(own := answers[agrees]) <= self.limit:
                results[case] = self._result(case, own.tolist(), True)
        return results

    @classmethod
    def summary(cls, result: PrimeImplicants) -> Iterator[str]:
        without = f" without {either(result.excluded)}" if result.excluded else ""
        noun = "smallest " * result.smallest + "prime implicant"
        yield f"{counted(len(result), noun)} of {setting(result.target, result.value)}{without}"

    @classmethod
    def describe(cls, result: PrimeImplicants, at: int) -> str:
        return settings(result[at]) or "(the empty set: the decision never changes)"
