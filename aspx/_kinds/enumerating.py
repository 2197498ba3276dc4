"""Kinds whose answer sets are each a set of observations with values."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np

from aspx._arrays import Array
from aspx._asp.solver import Found, Source, optimal_answers
from aspx._asp.terms import Compound
from aspx._backends.base import Outline
from aspx._clock import OutOfTime, untimed
from aspx._kinds.question import Question
from aspx._kinds.subject import Case
from aspx._results.base import Frozen
from aspx._words import INCOMPLETE, Style, setting, settings

# A variable and its code.
Setting: TypeAlias = tuple[int, int]

FEWEST = "#minimize{ 1,O : _member(O,_) }.\n"


class EnumeratingQuestion(Question):
    @abstractmethod
    def search(self, case: Case) -> Found[Setting]: ...

    @abstractmethod
    def result(self, case: Case, answers: list[list[Setting]], complete: bool) -> Any:
        """The answers come shortest first, and then in the order of the variables and their values."""

    @classmethod
    @abstractmethod
    def summary(cls, result: Any) -> Iterable[str]:
        """The sentences that introduce the answers."""

    @classmethod
    def describe(cls, result: Any, at: int) -> str:
        """One answer: unless a kind says otherwise, a change and its outcome."""
        return f"{settings(result[at])}  ->  {setting(result.target, result.outcomes[at])}"

    def answer(self, case: Case) -> Any:
        try:
            found = self.search(case)
        except OutOfTime:
            found = Found([], False)
        with untimed():
            return self.result(case, in_order(found.answers), found.complete)

    @classmethod
    def heading(cls, result: Any) -> list[str]:
        return [*cls.summary(result), *[INCOMPLETE] * (not result.complete)]

    @classmethod
    def lines(cls, result: Any, style: Style) -> Iterator[str]:
        yield from cls.heading(result)
        yield from (f"  {cls.describe(result, at)}" for at in range(len(result))[: style.most])
        yield from style.rest(len(result))

    def read(self, atom: Compound) -> Setting:
        return self.subject.facts.words.setting(*atom.arguments)

    def labelled(self, answers: Iterable[Iterable[Setting]]) -> tuple[Frozen, ...]:
        pairs = [[(domain.name, label) for label in domain.labels] for domain in self.subject.schema.domains]
        return tuple(Frozen([pairs[x][code] for x, code in answer]) for answer in answers)

    def cheapest(self, source: Source, outline: Outline) -> Found[Setting]:
        """The outline restates the shipped encoding, so it is not used with any other."""
        if self.subject.library.accelerated:
            return self.subject.flat.backend.cheapest(source, outline, self.read, self.limit)
        return optimal_answers(source, self.read, self.limit)

    def rivals(self, value: int) -> list[int]:
        return [code for code in range(self.subject.schema.sizes[self.subject.target]) if code != value]

    def marks(self, codes: Iterable[int], excepting: Iterable[int] = ()) -> Array:
        """For each value of each observation, whether it is that observation's code here."""
        observations, values = self.subject.schema.values
        return np.asarray(
            (values == np.array(codes, int)[observations]) & ~np.isin(observations, list(excepting))
        )


def in_order(answers: Iterable[Iterable[Setting]]) -> list[list[Setting]]:
    return sorted(map(sorted, answers), key=lambda answer: (len(answer), answer))


def with_changes(point: Iterable[int], changes: Sequence[Iterable[Setting]]) -> Array:
    """A copy of the point for each of them."""
    points = np.tile(np.fromiter(point, int), (len(changes), 1))
    for own, change in zip(points, changes, strict=True):
        for o, code in change:
            own[o] = code
    return points


def unit_prices(offered: Array) -> Array:
    return np.where(offered, 1, np.inf)
