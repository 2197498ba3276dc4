"""Defeaters: the least that could yet come in and overturn the decision."""

import enum
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array
from aspx._asp.solver import Found, minimal_answers
from aspx._infer.unobserved import awaiting
from aspx._kinds.enumerating import EnumeratingQuestion, Setting, with_changes
from aspx._kinds.pending import Pending
from aspx._kinds.question import LIMIT
from aspx._kinds.subject import Case, Subject
from aspx._model.domain import Domain
from aspx._model.influences import number_influences
from aspx._model.labels import Label
from aspx._model.posteriors import Posteriors
from aspx._model.probable import ProbableModel
from aspx._model.schema import Schema
from aspx._results.base import Explanation, Frozen
from aspx._results.enumerations import Enumeration
from aspx._words import counted, setting


class _Result(enum.Enum):
    """A label that is none of the user's."""

    AWAITED = enum.auto()


@dataclass(frozen=True, repr=False)
class Defeaters(Enumeration, Explanation):
    """Each answer maps `pending` observations to results. `outcomes` has the decision after each."""

    target: Label
    value: Label
    pending: tuple[Label, ...]
    outcomes: tuple[Label, ...]


class DefeaterQuestion(EnumeratingQuestion):
    gives, partial = Defeaters, True

    def __init__(
        self,
        subject: Subject,
        *,
        pending: Iterable[Label] | None = None,
        limit: int | None = LIMIT,
        timeout: float | None = None,
    ) -> None:
        super().__init__(subject, limit=limit, timeout=timeout)
        self._pending = Pending(subject, pending)

    def search(self, case: Case) -> Found[Setting]:
        pending, (own, start, facts) = self._pending.observations, self.outlook(case)
        source = own.source(start, "defeaters", [case.value]).plus(f"{facts}#show result/2.\n")
        source = source.near(start.point, "_in" if own.library.accelerated else None)
        found = minimal_answers(source, lambda atom: own.facts.words.setting(*atom.arguments), self.limit)
        answers = [[(pending[o - len(case.point)], code) for o, code in answer] for answer in found.answers]
        if not own.library.accelerated:
            return Found(answers, found.complete)
        # Within the rounding of its tables or weights, the classifier may decide a tie otherwise.
        flips = ~np.isin(self._outcomes(case, answers), [case.value, IMPOSSIBLE])
        return Found([answers[at] for at in np.flatnonzero(flips)], found.complete and bool(flips.all()))

    def outlook(self, case: Case) -> tuple[Subject, Case, str]:
        """The classifier that defeaters.lp describes, its instance, and the facts of what is pending."""
        pending, whole, findings = (
            self._pending.observations,
            self._pending.schema,
            self._pending.findings(case),
        )
        domains = [Domain(whole.names[o], [whole.label(o, code)]) for o, code in findings.items()]
        domains += [Domain(whole.names[o], [*whole.domains[o].labels, _Result.AWAITED]) for o in pending]
        schema, given = Schema(domains, whole.domains[-1:]), self._pending.model.posteriors
        inference, variable = awaiting(given.inference, findings, pending, *given.variables.values())
        own = Posteriors(schema, inference, [variable], schema.width, given.threshold)
        model = ProbableModel(schema, own, number_influences(schema, None), schema.width, own)
        subject, start = (
            Subject(model, schema.width, self.subject.settings),
            tuple(n - 1 for n in schema.sizes[:-1]),
        )
        facts = subject.facts.unary("_pending", range(len(findings), schema.width))
        return subject, Case(start, case.value), facts

    def _outcomes(self, case: Case, answers: list[list[Setting]]) -> Array:
        points = with_changes(self.subject.partial_point(case), answers)
        return self._pending.model.decide(points, self._pending.target)

    def result(self, case: Case, answers: list[list[Setting]], complete: bool) -> Defeaters:
        subject, schema = self.subject, self._pending.schema
        labelled = tuple(
            Frozen((schema.names[o], schema.label(o, code)) for o, code in own) for own in answers
        )
        outcomes = tuple(map(subject.label, self._outcomes(case, answers).tolist()))
        return Defeaters(
            labelled, complete, subject.name, subject.label(case.value), self._pending.names, outcomes
        )

    @classmethod
    def summary(cls, result: Defeaters) -> Iterator[str]:
        decision = setting(result.target, result.value)
        if result.complete and not result:
            yield f"Proved firm: no pending results can overturn {decision}."
        else:
            yield f"{counted(len(result), 'minimal set')} of pending results would overturn {decision}"
