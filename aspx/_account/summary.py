"""The one set of facts from which an account words the decision and its changes, so no two parts disagree.

The kinds answer overlapping questions, each in its own time and with its own conventions. Here their results
are reconciled, and each question keeps one answer. In particular, one table says what every other value of
every finding would do. A blank counts as a value there, if the classifier takes one.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from aspx._arrays import IMPOSSIBLE
from aspx._errors import AspxError
from aspx._explanations.counterfactual.nearby import Nearby, quick_distance
from aspx._explanations.encoded import with_changes
from aspx._explanations.explanandum import Case, Explanandum
from aspx._explanations.pros_and_cons import ProsAndConsQuestion
from aspx._explanations.results import Frozen, Result
from aspx._variables.labels import Label
from aspx._variables.likelihood import Likelihood
from aspx._wording import chance

# An account lists so many of the smallest changes, unless each is of one finding. Then it lists them all.
MOST_CHANGES = 20
# A probability that moves by less has not moved, as far as a page shows.
_LEAST_MOVE = 0.0005

Side = Literal["for", "against", "both", "neither"]
_SIDES: dict[str, Side] = {"supports": "for", "attacks": "against"}


@dataclass(frozen=True)
class Alternative(Result):
    """Another `value` for one finding, with the `decision` and the subject's `probability` that follow.

    It `flips` if that is another decision. The `loss` is how far the probability moves to the disadvantage of
    the present decision, and is 0 if the move is too small to show.
    """

    value: Label
    decision: Label
    flips: bool
    probability: float | None = None
    loss: float = 0.0


@dataclass(frozen=True)
class Finding(Result):
    """A recorded value, all its possible `alternatives`, and the `side` of the decision that it is on.

    An uncertain one has a weight for each value in its `likelihood`, and no value or side. Its alternatives
    are the ways to settle it.
    """

    name: Label
    value: Label
    alternatives: tuple[Alternative, ...]
    side: Side | None = None
    likelihood: Mapping[Label, float] | None = None

    @property
    def flipping(self) -> list[Alternative]:
        """The alternatives that change the decision."""
        return [other for other in self.alternatives if other.flips]


@dataclass(frozen=True)
class Change(Result):
    """New `values` for some findings, and the `decision` that follows."""

    values: Mapping[Label, Label]
    decision: Label


@dataclass(frozen=True)
class Advice(Result):
    """The `changes` of the fewest findings that flip the decision, and leave the frozen ones alone.

    If time ran out, they may not be proved `smallest`. They are `complete` if there is provably no other set
    of findings of that size, and there are `more` if there provably is.
    """

    changes: tuple[Change, ...]
    smallest: bool = True
    complete: bool = False
    more: bool = False


@dataclass(frozen=True)
class Reason(Result):
    """Some `findings` that are enough for the decision. It is `minimal` if each is proved to be needed."""

    findings: tuple[Label, ...]
    minimal: bool


@dataclass(frozen=True)
class Test(Result):
    """A pending observation, with the `results` that would flip the decision and what each would make it."""

    name: Label
    flip_probability: float
    results: Mapping[Label, Label]


@dataclass(frozen=True)
class Summary(Result):
    """What an account says. Its probabilities are of the `subject`: a threshold's value, or the decision.

    The `findings` have the strongest first, and the `tests` the likeliest to flip the decision. `enough` is
    None if time ran out.
    """

    subject: Label
    findings: tuple[Finding, ...]
    uncertain: tuple[Finding, ...]
    frozen: tuple[Label, ...]
    advice: Advice
    enough: Reason | None
    tests: tuple[Test, ...]


class Summariser:
    """Works out the summary of one case, from the kinds' results in `parts`.

    If the search for changes was cut short, it may spend about `spare_seconds` on trying the small ones.
    """

    def __init__(
        self,
        explanandum: Explanandum,
        case: Case,
        parts: Mapping[str, Any],
        frozen: Sequence[int],
        spare_seconds: float,
    ) -> None:
        self._explanandum = explanandum
        self._schema = explanandum.schema
        self._case = case
        self._parts = parts
        self._spare_seconds = spare_seconds
        self._frozen = tuple(self._schema.names[o] for o in sorted(set(frozen)))
        threshold = explanandum.model.threshold_of(explanandum.target)
        self._subject = case.value if threshold is None else threshold.code

    def summary(self) -> Summary:
        findings = sorted(self._findings(), key=_strength, reverse=True)
        enough = self._enough()
        return Summary(
            subject=self._explanandum.label(self._subject),
            findings=tuple(findings),
            uncertain=tuple(map(self._uncertain, self._explanandum.whole.model.uncertain)),
            frozen=self._frozen,
            advice=self._advice(findings, enough),
            enough=enough,
            tests=self._tests(),
        )

    def _findings(self) -> list[Finding]:
        """List the certain findings, with what each other value of each would do."""
        case = self._case
        names = self._schema.names
        weighed = self._parts.get("pros_and_cons")
        changed, codes, outcomes = self._explanandum.flat.model.neighbours((*case.point, case.value))

        alternatives: list[list[Alternative]] = [[] for _ in case.point]
        shifts = []
        for o, code, decision in zip(changed.tolist(), codes.tolist(), outcomes[:, 0].tolist(), strict=True):
            value = self._schema.label(o, code)
            probability = None if weighed is None else weighed._of_subject[names[o]][value]
            alternative = self._alternative(value, decision, probability)
            alternatives[o].append(alternative)
            shifts += [(o, code, sign) for sign in _signs(alternative)]

        sides = {} if weighed is None else self._sides(shifts)
        findings = []
        for o, code in enumerate(case.point):
            findings.append(Finding(names[o], self._schema.label(o, code), (*alternatives[o],), sides.get(o)))
        return findings

    def _sides(self, shifts: list[tuple[int, int, int]]) -> dict[int, Side]:
        """Have the encoding of pros and cons give each finding its side, from the changes that show."""
        sides: dict[int, Side] = dict.fromkeys(self._schema.observations, "neither")
        for o, _, _ in shifts:
            sides[o] = "both"
        for o, predicate in ProsAndConsQuestion(self._explanandum).sides(shifts).items():
            sides[o] = _SIDES[predicate]
        return sides

    def _alternative(self, value: Label, decision: int, probability: float | None) -> Alternative:
        """Compare what follows from another value with the case as it is."""
        case = self._case
        flips = decision != case.value
        alternative = Alternative(value, self._explanandum.label(decision), flips, probability)
        if probability is None:
            return alternative
        now = case.probabilities[self._subject]
        shows = abs(probability - now) >= _LEAST_MOVE and chance(probability) != chance(now)
        if not shows and not flips:
            return alternative
        loss = now - probability if self._subject == case.value else probability - now
        return replace(alternative, loss=round(loss, 12))

    def _uncertain(self, name: Label) -> Finding:
        """Settle one uncertain finding in each possible way, while any others stay as they are."""
        explanandum = self._explanandum
        certain = explanandum.whole.model.certain
        assert certain is not None
        certain = replace(certain)  # a copy, so that the case's own variant stays in the original's cache
        likelihoods = {}
        for other, weights in explanandum.whole.model.uncertain.items():
            labels = certain.schema.domains[certain.schema.index[other]].labels
            likelihoods[other] = {labels[code]: float(weights[code]) for code in np.flatnonzero(weights)}

        point = np.array([self._case.point], int)
        alternatives = []
        for value in likelihoods[name]:
            settled = likelihoods | {name: {value: 1.0}}
            findings = tuple((other, Likelihood(weights)) for other, weights in settled.items())
            model = certain.given(findings).restricted(explanandum.observed).flat(explanandum.target)
            target = model.schema.width
            decision = int(model.decide(point, target)[0])
            if decision != IMPOSSIBLE:
                probability = round(float(model.probabilities(point, target)[0, self._subject]), 12)
                alternatives.append(self._alternative(value, decision, probability))
        return Finding(name, None, tuple(alternatives), likelihood=Frozen(likelihoods[name]))

    def _enough(self) -> Reason | None:
        """Take the first prime implicant, or else the set that was proved enough when time ran out."""
        found = self._parts.get("prime_implicants")
        if found:
            return Reason(tuple(found[0]), minimal=True)
        if found is None or found.so_far is None:
            return None
        return Reason(tuple(found.so_far), minimal=False)

    def _advice(self, findings: list[Finding], enough: Reason | None) -> Advice:
        """Find the smallest changes: among the single ones, or else by the contrastive explanations."""
        single = []
        for finding in findings:
            if finding.name not in self._frozen:
                single += [Change(Frozen({finding.name: x.value}), x.decision) for x in finding.flipping]
        if single:
            return Advice(tuple(single), complete=True)
        if enough is not None and set(enough.findings) <= set(self._frozen):
            return Advice((), complete=True)

        found = self._parts.get("contrastive")
        if found is not None and (found.complete or len(found) > MOST_CHANGES):
            return _listed(list(map(Change, found, found.outcomes)))

        # The search ran out of time, but changes to a few findings may be few enough to try them all.
        fewest = 2
        for size in range(fewest, self._reach() + 1):
            changes = self._changes_of_size(size)
            if changes:
                return _listed(changes)
            fewest = size + 1
        if found:
            return Advice(tuple(map(Change, found, found.outcomes)))
        if found is not None and found.so_far is not None:
            return Advice((self._change(found.so_far),), smallest=len(found.so_far) == fewest)
        return Advice((), complete=fewest > len(findings))

    def _reach(self) -> int:
        """Find the most findings whose every change can be tried in the spare time."""
        try:
            distance = quick_distance(self._explanandum.flat, self._spare_seconds)
        except AspxError:  # even the single changes are very many
            return 1
        return self._schema.width if distance is None else distance

    def _changes_of_size(self, size: int) -> list[Change]:
        """Try every change of so many findings. Give the nearest values for each set that flips it."""
        names = self._schema.names
        point = np.array(self._case.point)
        nearby = Nearby(self._explanandum.flat, self._case.point, size)
        rows = nearby.rows[(nearby.distances == size) & (nearby.rows[:, -1] != self._case.value)]
        moves = np.abs(rows[:, :-1] - point)

        by_set: dict[tuple[Label, ...], Change] = {}
        for at in np.argsort(moves.sum(axis=1), kind="stable"):
            changed = np.flatnonzero(moves[at]).tolist()
            values = Frozen((names[o], self._schema.label(o, rows[at, o])) for o in changed)
            if values.keys().isdisjoint(self._frozen):
                by_set.setdefault(tuple(values), Change(values, self._explanandum.label(rows[at, -1])))
        return list(by_set.values())

    def _change(self, values: Mapping[Label, Label]) -> Change:
        """Find the decision that follows from these new values."""
        explanandum = self._explanandum
        observations = [self._schema.index[name] for name in values]
        settings = [(o, self._schema.code(o, values[self._schema.names[o]])) for o in observations]
        decisions = explanandum.model.decide(with_changes(self._case.point, [settings]), explanandum.target)
        return Change(values, explanandum.label(int(decisions[0])))

    def _tests(self) -> tuple[Test, ...]:
        """Rank the pending observations by how likely each is to flip the decision."""
        found = self._parts.get("next_tests")
        if found is None:
            return ()
        tests = [Test(name, x["flip_probability"], found._flipping[name]) for name, x in found.tests.items()]
        return tuple(sorted(tests, key=lambda test: -test.flip_probability))


def _listed(changes: list[Change]) -> Advice:
    """Make the advice from all the smallest changes, or from more of them than are listed."""
    more = len(changes) > MOST_CHANGES
    return Advice(tuple(changes[:MOST_CHANGES]), complete=not more, more=more)


def _signs(alternative: Alternative) -> Iterator[int]:
    """Yield -1 if an alternative weakens the decision, and 1 if it strengthens it.

    With three values or more it may do both: flip the decision, though the probability holds or improves.
    """
    if alternative.flips or alternative.loss > 0:
        yield -1
    if alternative.loss < 0 or (alternative.flips and alternative.loss == 0):
        yield 1


def _strength(finding: Finding) -> float:
    """Find the most that another value of a finding moves the probability."""
    return max((abs(other.loss) for other in finding.alternatives), default=0.0)
