"""Contrastive explanations: the least that must change for the decision to change."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from aspx._asp.program import ProgramText
from aspx._asp.solver import Found, minimal_answers
from aspx._kinds.changes import ChangingQuestion, flip_of
from aspx._kinds.enumerating import FEWEST, Setting, unit_prices
from aspx._kinds.question import LIMIT
from aspx._kinds.subject import Case, Subject
from aspx._model.labels import Label
from aspx._results.base import Explanation
from aspx._results.enumerations import Enumeration
from aspx._words import counted


@dataclass(frozen=True, repr=False)
class Contrastive(Enumeration, Explanation):
    """Each answer maps the changed observations to new values.

    `outcomes` has the target's value after each. They are `restricted` if anything was frozen or constrained.
    """

    target: Label
    value: Label
    smallest: bool
    to: Label | None
    restricted: bool
    outcomes: tuple[Label, ...]


class ContrastiveQuestion(ChangingQuestion):
    gives = Contrastive

    def __init__(
        self,
        subject: Subject,
        *,
        to: Label | None = None,
        frozen: Iterable[Label] = (),
        where: ProgramText | None = None,
        smallest: bool = False,
        limit: int | None = LIMIT,
        timeout: float | None = None,
    ) -> None:
        super().__init__(subject, to, frozen, where, limit, timeout)
        self._smallest = bool(smallest)

    def search(self, case: Case) -> Found[Setting]:
        source = self.source(case, "contrastive")
        if self._smallest:
            source = source.plus(f"_member(O,V) :- change(O,V).\n{FEWEST}")
            return self.cheapest(source, self.outline(case, unit_prices(self.offered(case))))
        steered = "_changed" if self.subject.library.accelerated else None
        return minimal_answers(source.near(case.point, steered), self.read, self.limit)

    def result(self, case: Case, answers: list[list[Setting]], complete: bool) -> Contrastive:
        name, value = self.subject.name, self.subject.label(case.value)
        options = self._smallest, self.wanted, self.restricted, self.outcomes(case, answers)
        return Contrastive(self.labelled(answers), complete, name, value, *options)

    @classmethod
    def summary(cls, result: Contrastive) -> Iterator[str]:
        flip = flip_of(result)
        noun = ("smallest" if result.smallest else "minimal") + " permitted" * result.restricted + " change"
        if result.complete and not result:
            yield f"Proved impossible: no {'permitted ' * result.restricted}change flips {flip}."
        else:
            yield f"{counted(len(result), noun)} would flip {flip}"
