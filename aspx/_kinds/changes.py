"""What the kinds that change observations share: the class to reach, what is frozen, and constraints."""

import contextlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array
from aspx._asp.facts import lines
from aspx._asp.program import Program, ProgramText
from aspx._asp.solver import Source
from aspx._backends.base import Outline
from aspx._errors import AspxError
from aspx._kinds.enumerating import EnumeratingQuestion, Setting, with_changes
from aspx._kinds.subject import Case, Subject
from aspx._model.labels import Label
from aspx._words import setting, shown

_READABLE = {
    "observation",
    "classification",
    "domain",
    "position",
    "influence",
    "explanandum",
    "current",
    "change",
}


class ChangingQuestion(EnumeratingQuestion):
    def __init__(
        self,
        subject: Subject,
        to: Label | None,
        frozen: Iterable[Label],
        where: ProgramText | None,
        limit: int | None,
        timeout: float | None,
    ) -> None:
        super().__init__(subject, limit=limit, timeout=timeout)
        self.where = None if where is None else _checked(Program(where, subject.facts, "<where>"))
        self.to = None if to is None else subject.schema.code(subject.target, to)
        self.wanted = None if self.to is None else subject.label(self.to)
        self.frozen = subject.observations(frozen)
        self.restricted = bool(self.frozen) or where is not None

    def answer(self, case: Case) -> Any:
        if self.to == case.value:
            raise AspxError(f"{self.subject.name!r} is already {self.wanted!r}; name another value with to=")
        with contextlib.nullcontext() if self.where is None else self.where.running():
            return super().answer(case)

    def source(self, case: Case, encoding: str) -> Source:
        facts, values = self.subject.facts, [case.value] if self.to is None else [case.value, self.to]
        text = lines(f":- change({facts.words.names[o]},_)" for o in self.frozen) + "#show change/2.\n"
        if self.to is not None:
            text += f"wanted({facts.words.values[facts.target][self.to]}).\n"
        return self.subject.source(case, encoding, values, self.where).plus(text)

    def offered(self, case: Case) -> Array:
        """For each value of each observation, whether it is a change that is not frozen."""
        return np.asarray(~self.marks(case.point) & ~np.isin(self.subject.schema.values[0], self.frozen))

    def outline(self, case: Case, prices: Array, most: int | None = None) -> Outline:
        contests = [(rival, [case.value]) for rival in self.rivals(case.value)]
        contests = contests if self.to is None else [(self.to, self.rivals(self.to))]
        return Outline(contests, prices, self.marks(case.point), most)

    def outcomes(self, case: Case, changes: list[list[Setting]]) -> tuple[Label, ...]:
        """The target's value after each change."""
        codes = self.subject.model.decide(with_changes(case.point, changes), self.subject.target).tolist()
        return tuple(None if code == IMPOSSIBLE else self.subject.label(code) for code in codes)


def flip_of(result: Any) -> str:
    """The decision to be flipped, and any value that is wanted."""
    return setting(result.target, result.value) + ("" if result.to is None else f" to {shown(result.to)}")


def _checked(where: Program) -> Program:
    """Constraints may read the instance and the changes. Nothing in them may steer the enumeration."""
    foreign = [s for s in where.signatures() if where.needs(s) and s[0].lstrip("-") not in _READABLE]
    where.refuse(foreign, "is not available in where=; use query for that")
    where.refuse(["#minimize", "#heuristic", "#project", "#show"], "cannot be used in where=; remove it")
    where.refuse(where.defined & {("change", 2)}, "cannot be defined in where=; constrain it with `:- ...`")
    return where
