"""The rows under audit, with their counterfactuals, and the means to ask more about them."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np

from aspx._arrays import IMPOSSIBLE, UNOBSERVED, Array, Codes, firsts, group_ids
from aspx._asp.solver import Found
from aspx._audit import bounds
from aspx._audit.bounds import Deadline
from aspx._audit.results import Changes
from aspx._backends.table import QUICK_TABLE
from aspx._clock import GRACE_SECONDS, Clock, OutOfTime, seconds_left, within, within_steps
from aspx._errors import AspxError
from aspx._explain.batch import with_progress
from aspx._explain.explainer import KINDS, Explainer, locate
from aspx._infer.plans import TooDense
from aspx._kinds.counterfactual import CounterfactualQuestion
from aspx._kinds.explanandum import Case, Explanandum
from aspx._kinds.question import EnumeratingQuestion
from aspx._lazy import pd
from aspx._model.ensemble import Ensemble
from aspx._model.instances import Numbers
from aspx._model.labels import Label, plain
from aspx._model.model import warn_of_ignored
from aspx._model.schema import row_name
from aspx._model.weights import Weights
from aspx._results.base import Frozen
from aspx._results.counterfactual import Counterfactual

# Each new attempt at a counterfactual has so many times the steps of the last.
_RETRY_FACTOR = 4


class Searched(NamedTuple):
    """A search's `result`, the `steps` that it is charged, and whether it was `cut` by steps or time."""

    result: Any
    steps: float
    cut: bool


class Rows:
    """Rows are known by position. `alike` has, for each, the first that has the same observations.

    If the deadline passes before each has its counterfactual, only those up to that one are kept.

    What a search finds within some steps depends on what earlier ones left cached. So all work that is
    bounded runs in this process, in a fixed order, and only work with no bound goes to workers.
    """

    def __init__(self, why: Explainer, frame: pd.DataFrame, deadline: Deadline, n_jobs: int | None) -> None:
        self.why, self.deadline, self._n_jobs = why, deadline, n_jobs
        self.explanandum, _ = locate(why, None)
        self.flat = self.explanandum.flat
        model = self.flat.model
        naive_bayes = isinstance(model.decider, Weights) and not model.exclusions
        self._flat_only = not (model.can_tabulate() or naive_bayes)
        large_ensemble = isinstance(model.decider, Ensemble) and not model.can_tabulate(*QUICK_TABLE)
        # Whether each answer takes a search of the classifier, which may be of any length.
        self.costly = self._flat_only or large_ensemble
        # Whether rows are asked about one at a time, so that a bound can stop between any two.
        self.one_by_one = self.costly or deadline.given
        # The code of each observation's missing value, where that is a value.
        domains = self.flat.schema.domains[:-1]
        self.missing = np.array([x.labels.index(None) if None in x.labels else IMPOSSIBLE for x in domains])

        evaluations, faults = model.evaluations(frame)
        if faults:
            raise AspxError(faults[min(faults)])
        if not len(frame):
            raise AspxError("the data has no rows; give at least one to audit")
        warn_of_ignored(self.explanandum.model, frame, evaluations[:, :-1], [self.explanandum.target])
        frame = frame.loc[:, [name in why.classifier.observations for name in frame]]
        self._hold(frame, evaluations)
        located, _ = self.explanandum.locate_rows(frame.iloc[self.distinct])
        self._cases = {int(self.distinct[at]): each for at, each in located.items()}

        found = self._counterfactuals()
        if len(found) < len(self.distinct):
            reached = self.distinct[len(found)]
            deadline.record("rows", len(frame) - int(reached))
            self._hold(frame.iloc[:reached], evaluations[:reached])
        self.explanations = tuple(found[first] for first in self.alike)
        deadline.record("influences", sum(not x.complete for x in self.explanations))

    def _hold(self, frame: pd.DataFrame, evaluations: Array) -> None:
        """Take these for the rows, and find which are alike."""
        self._frame = frame
        self.index = tuple(map(plain, frame.index))
        self.points, self.decisions = evaluations[:, :-1], evaluations[:, -1]
        self.recorded = self.points != UNOBSERVED
        # Rows that record different observations are explained by different classifiers.
        self.patterns = group_ids(list(self.recorded.T), len(frame))
        ids = pd.factorize(group_ids(list((self.points - UNOBSERVED).T), len(frame)))[0]
        self.distinct = firsts(ids)
        self.alike: list[int] = self.distinct[ids].tolist()

    def explain(self, positions: Sequence[int], kind: str, **options: Any) -> dict[int, Any]:
        """Explain these rows together, with no bound on the work."""
        if not positions:
            return {}
        frame = self._frame.iloc[list(positions)]
        found = self.why.explain_all(frame, {kind: options}, n_jobs=self._n_jobs)
        return dict(zip(positions, found[kind], strict=True))

    def search(self, position: int, kind: str, steps: float, **options: Any) -> Searched:
        """Enumerate one row's explanations, within these steps and the deadline."""
        explanandum, case = self._locate(position)
        question = cast(EnumeratingQuestion[Any], KINDS[kind](explanandum, **options))
        try:
            with within(self.deadline.left()):
                # Made outside the steps, since whether they are cached must not matter.
                facts = explanandum.flat.backend.forces([case.value]).text
                with within_steps(None if steps == math.inf else steps):
                    result = question.ask(case)
                    spent, cut = bounds.spent_of(steps), seconds_left() <= 0
        except (OutOfTime, TooDense):
            return Searched(question.result(case, Found([], False)), steps, True)
        return Searched(result, bounds.grounding_steps(facts) + spent, cut)

    def by_pattern(self, positions: Array) -> Iterator[tuple[Explanandum, list[int], list[int]]]:
        """For each set of recorded observations: its flat explanandum, the set, and which rows have it."""
        groups: dict[int, list[int]] = {}
        for at, key in zip(positions.tolist(), self.patterns[positions].tolist(), strict=True):
            groups.setdefault(key, []).append(at)
        for group in groups.values():
            pattern = np.flatnonzero(self.recorded[group[0]]).tolist()
            yield self.explanandum.restricted(tuple(pattern)).flat, pattern, group

    def instance(self, position: int) -> dict[Label, Label]:
        return self.flat.schema.labelled(self.points[position].tolist())

    def replaced(self, position: int, observations: list[int], codes: Sequence[int]) -> Codes:
        """A row's point, with these codes for these observations."""
        point = self.points[position].copy()
        point[observations] = codes
        return tuple(point.tolist())

    def tried(self, positions: Array, observations: list[int], codes: Array) -> tuple[Array, Array]:
        """The rows with these codes in place of any recorded ones: as evaluations, and whether each flips."""
        points = self.points[positions]
        points[:, observations] = np.where(self.recorded[positions][:, observations], codes, UNOBSERVED)
        decisions = self.flat.model.decide(points, self.flat.target)
        flipped = (decisions != IMPOSSIBLE) & (decisions != self.decisions[positions])
        return np.column_stack([points, decisions]), flipped

    def changes(self, position: int, evaluation: Array) -> Changes:
        """What leads from a row to this evaluation."""
        schema, changed = self.flat.schema, np.flatnonzero(evaluation[:-1] != self.points[position]).tolist()
        values = Frozen({schema.names[o]: schema.label(o, evaluation[o]) for o in changed})
        return Changes(values, self.flat.label(evaluation[-1]))

    def like(self, distinct: Collection[int]) -> tuple[int, ...]:
        """Every row that is like one of these distinct rows."""
        return tuple(at for at, first in enumerate(self.alike) if first in distinct)

    def spread(self, found: Mapping[int, Any]) -> Frozen:
        """What was found for distinct rows, for every row like them."""
        return Frozen({at: found[first] for at, first in enumerate(self.alike) if first in found})

    def _locate(self, position: int) -> tuple[Explanandum, Case]:
        pattern, case = self._cases[self.alike[position]]
        return self.explanandum.restricted(pattern), case

    def _counterfactuals(self) -> dict[int, Counterfactual]:
        """Explain each distinct row. A table settles every influence, so it needs no bound."""
        if self.deadline.given:
            return self._counterfactuals_in_time()
        if self.flat.model.can_tabulate():
            found = self.explain(self.distinct.tolist(), "counterfactual", timeout=None)
            return {at: replace(explanation, _numbers=Numbers()) for at, explanation in found.items()}
        steps = min(bounds.INFLUENCE_ROW_STEPS, bounds.INFLUENCE_STEPS // len(np.unique(self.patterns)))
        order = self.distinct[np.argsort(self.patterns[self.distinct], kind="stable")].tolist()
        with with_progress(order, len(order)) as positions:
            return {at: self._counterfactual(at, steps) for at in positions}

    def _counterfactuals_in_time(self) -> dict[int, Counterfactual]:
        """Explain the distinct rows in order, up to the deadline. Potential influences have only a share."""
        found: dict[int, Counterfactual] = {}
        searching = Clock(bounds.INFLUENCE_SHARE * self.deadline.left())
        seconds = searching.left() * min(bounds.ROW_SHARE, 1 / len(np.unique(self.patterns)))
        with with_progress(self.distinct.tolist(), len(self.distinct)) as positions:
            for at in positions:
                left = math.inf if at < bounds.LEAST_ROWS else self.deadline.left()
                if left < -GRACE_SECONDS:
                    break
                explanation = None
                if searching.left() > 0:
                    with within(min(seconds, searching.left())):
                        explanation = self._attempt(at)
                try:
                    with within(left):
                        found[at] = explanation or self._counterfactual(at, 0)
                except OutOfTime:
                    break
        return found

    def _counterfactual(self, position: int, steps: int) -> Counterfactual:
        """Explain a row within these steps, or with more if they give no explanation, even incomplete."""
        while True:
            with within_steps(steps):
                explanation = self._attempt(position)
            if explanation is not None:
                return explanation
            if seconds_left() <= 0:
                raise OutOfTime
            steps = _RETRY_FACTOR * (steps + 1)

    def _attempt(self, position: int) -> Counterfactual | None:
        """Explain a row, unless the limit in force ends the work before its critical influences are known."""
        layered = False if self._flat_only else None
        try:
            explanandum, case = self._locate(position)
            question = CounterfactualQuestion(explanandum, layered=layered, timeout=None)
            return cast(Counterfactual, question.ask(case))
        except OutOfTime:
            return None
        except AspxError as error:
            if seconds_left() <= 0:
                return None
            raise AspxError(f"{row_name(self._frame, position)}: {error}") from None
