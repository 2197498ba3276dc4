"""The claim that another classifier decides the same. See claims/equivalent.lp."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from aspx._arrays import IMPOSSIBLE, UNOBSERVED, Array
from aspx._asp.facts import lines
from aspx._claims.encoded import EncodedProblem, guessed_pair
from aspx._claims.problem import Claim, Points, Subject, Violation
from aspx._classifiers.classifier import Classifier, model_of
from aspx._classifiers.combined.build import combined_model
from aspx._errors import AspxError, listing
from aspx._model.model import Model
from aspx._pairs import Pairs
from aspx._variables.domain import Domain
from aspx._variables.labels import Label
from aspx._wording import either, shown

# The names of the two classifications, once the classifiers are combined.
_NAMES = ("this classifier", "the other classifier")


@dataclass(frozen=True)
class Equivalent(Claim):
    """The other classifier decides the same, wherever both accept the input. A counterexample is one input.

    >>> import aspx
    >>> clf = aspx.examples.admissions()
    >>> aspx.verify(clf, [aspx.claims.Equivalent(clf.with_threshold("+", 0.9))])[0].status
    'violated'
    """

    other: Classifier
    _: KW_ONLY
    given: Mapping[Label, Any] | None = None

    def _about(self, subject: Subject) -> _EquivalentProblem:
        return _EquivalentProblem(self, subject)


class _Both(Subject):
    """The two classifiers, combined on the values that they share."""

    @cached_property
    def unshared(self) -> dict[Label, list[Label]]:
        """For some observations, the values that one classifier has and the other does not take."""
        schema = self.given_model.schema
        found: dict[Label, list[Label]] = {}
        for member in self.given_model.members.values():
            for domain in member.schema.domains[:-1]:
                shared = schema.domains[schema.index[domain.name]]
                for label in domain.labels if domain.bins is None else ():
                    try:
                        shared.code(label)
                    except AspxError:
                        found.setdefault(domain.name, []).append(label)
        return found

    @cached_property
    def points(self) -> Array:
        """The data's rows as points. One with an unshared value is outside the claim, as if incomplete."""
        if self.frame is None:
            return super().points
        points, faults = self.explanandum.model.reader.points(self.frame)
        outside = np.zeros(len(points), bool)
        for name, labels in self.unshared.items():
            if name in self.frame:
                outside |= Domain(name, dict.fromkeys(labels)).codes(self.frame[name]) != IMPOSSIBLE
        for row in sorted(faults):
            if not outside[row]:
                raise AspxError(faults[row])
            points[row] = UNOBSERVED
        return points


class _EquivalentProblem(EncodedProblem):
    encoding = "claims/equivalent"

    def __init__(self, claim: Equivalent, subject: Subject) -> None:
        self._name = subject.given_model.schema.names[subject.target]
        self._members = [subject.given_model.flat(subject.target), self._flat_other(claim.other)]
        both = combined_model(dict(zip(_NAMES, self._members, strict=True)), shared_values=True)
        self._both = _Both(both, both.schema.width, subject.settings, subject.data)
        super().__init__(self._both, self._both.explanandum, claim.given)
        self._ours, self._theirs = self.schema.classifications
        self._their_codes = self._match_classes()

    def _flat_other(self, other: Classifier) -> Model:
        """Reduce the other classifier to its classification of the same name, or else to its target."""
        model = model_of(other)
        target = model.schema.index[self._name] if self._name in other.classifications else model.target
        if target is None:
            raise AspxError(f"the other classifier has no classification {self._name!r}, and no target")
        return model.flat(target)

    def _match_classes(self) -> Array:
        """Find the other's code for each of this classifier's classes, or `IMPOSSIBLE` if it has none."""
        ours, theirs = self.schema.domains[self._ours :]
        codes = np.full(len(ours), IMPOSSIBLE)
        for code, label in enumerate(ours.labels):
            with contextlib.suppress(AspxError):
                codes[code] = theirs.code(label)
        if (codes == IMPOSSIBLE).all():
            raise AspxError(
                f"one classifier decides {listing(ours.labels)}, and the other {listing(theirs.labels)}; "
                "give them the same classes"
            )
        return codes

    @property
    def _same(self) -> list[tuple[int, int]]:
        """The codes that the two classifiers have for each class that they share."""
        return [pair for pair in enumerate(self._their_codes.tolist()) if pair[1] != IMPOSSIBLE]

    @property
    def statement(self) -> str:
        return f"The other classifier decides {shown(self._name)} in the same way"

    def coverage(self) -> Iterator[str]:
        yield "That is about decisions, and only where both classifiers accept the input."
        for name, labels in self._both.unshared.items():
            yield f"It says nothing of {shown(name)} = {either(labels)}, which only one of them takes."
        yield from super().coverage()

    def facts(self) -> str:
        pair = self.terms.pair
        return lines(
            f"same({pair(self._ours, ours)},{pair(self._theirs, theirs)})" for ours, theirs in self._same
        )

    def original_models(self) -> list[Model]:
        return self._members[::-1]

    def violations(self, rows: Array) -> Iterator[Violation]:
        ours, theirs = self.model.outcomes(rows).T
        for row in np.flatnonzero((ours != IMPOSSIBLE) & (self._their_codes[ours] != theirs)).tolist():
            yield row, (tuple(rows[row].tolist()),)

    def guess(self) -> Points | None:
        one_point = Pairs(self.box, self.box, frozenset(self.schema.observations))
        leaves = self.backend.pairs.leaves
        searches = [leaves((self._ours, ours), (self._theirs, theirs)) for ours, theirs in self._same]
        pair = guessed_pair(searches, one_point)
        return None if pair is None else pair[:1]
