"""The rows under audit, with their counterfactuals, and the means to ask more about them.

A row is known by its *position* in the data. Rows with the same observations are *alike*, and the first of
them is the *distinct* row that stands for them all. Searches are made for distinct rows, and what they find
is then spread to the rest. A row's *observed set* is the observations that it records.

What a search finds within some steps depends on what earlier ones left cached. So all work that is bounded
runs in this process, in a fixed order, and only work with no bound goes to workers.
"""

from __future__ import annotations

import functools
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
from aspx._clock import GRACE_SECONDS, Clock, OutOfTime, seconds_left, within, within_steps
from aspx._errors import AspxError
from aspx._explainer.asking import locate
from aspx._explainer.batch import with_progress
from aspx._explainer.explainer import Explainer
from aspx._explainer.kinds import question_of
from aspx._explanations.counterfactual.question import CounterfactualQuestion
from aspx._explanations.counterfactual.results import Counterfactual
from aspx._explanations.explanandum import Case, Explanandum
from aspx._explanations.numbers import own_figure
from aspx._explanations.results import Frozen
from aspx._explanations.runner import EnumeratingQuestion
from aspx._inference.plans import TooDense
from aspx._lazy import pd
from aspx._model.instances import Numbers
from aspx._model.model import warn_of_ignored
from aspx._variables.domain import Column
from aspx._variables.labels import Label, plain
from aspx._variables.ranges import Range, read_number
from aspx._variables.schema import row_name

# Each new attempt at a counterfactual has so many times the steps of the last.
_RETRY_FACTOR = 4


class Searched(NamedTuple):
    """A search's `result`, the `steps` that it is charged, and whether it was `cut` by steps or time."""

    result: Any
    steps: float
    cut: bool


class Rows:
    """The rows of an audit. Making this explains each of them, in `explanations`.

    If the deadline passes before each has its counterfactual, only those up to that one are kept.
    """

    def __init__(self, why: Explainer, frame: pd.DataFrame, deadline: Deadline, n_jobs: int | None) -> None:
        self.deadline = deadline
        self.explanandum, _ = locate(why, None)
        self.flat = self.explanandum.flat
        self._why = why
        self._n_jobs = n_jobs

        model = self.flat.model
        self._flat_only = not model.tractable
        # Whether each answer takes a search of the classifier, which may be of any length.
        self.costly = model.costly
        # Whether rows are asked about one at a time, so that a bound can stop between any two.
        self.one_by_one = self.costly or deadline.given

        evaluations = self._evaluate(frame)
        frame = frame.loc[:, [name in why.classifier.observations for name in frame]]
        self._set_rows(frame, evaluations)
        located, _ = self.explanandum.locate_rows(frame.iloc[self.distinct])
        self._cases = {int(self.distinct[number]): case for number, case in located.items()}

        found = self._counterfactuals()
        if len(found) < len(self.distinct):
            first_unreached = int(self.distinct[len(found)])
            deadline.record("rows", len(frame) - first_unreached)
            self._set_rows(frame.iloc[:first_unreached], evaluations[:first_unreached])
        self.explanations = tuple(found[row] for row in self.first_alike)
        deadline.record("influences", sum(not explanation.complete for explanation in self.explanations))

    def _evaluate(self, frame: pd.DataFrame) -> Array:
        """Give each row's codes followed by its decision, or raise the first row's fault."""
        evaluations, faults = self.flat.model.evaluations(frame)
        if faults:
            raise AspxError(faults[min(faults)])
        if not len(frame):
            raise AspxError("the data has no rows; give at least one to audit")
        warn_of_ignored(self.explanandum.model, frame, evaluations[:, :-1], [self.explanandum.target])
        return evaluations

    def _set_rows(self, frame: pd.DataFrame, evaluations: Array) -> None:
        """Take these for the rows, and find which are alike."""
        self._frame = frame
        self.index = tuple(map(plain, frame.index))
        self.points = evaluations[:, :-1]
        self.decisions = evaluations[:, -1]
        self.recorded = self.points != UNOBSERVED
        # A number for each row's observed set. Each such set is explained by a classifier of its own.
        self.observed_sets = group_ids(list(self.recorded.T), len(frame))

        columns_from_zero = list((self.points - UNOBSERVED).T)
        # Rows that are alike get one number, in order of first appearance.
        numbers, _ = pd.factorize(group_ids(columns_from_zero, len(frame)))
        self.distinct = firsts(numbers)
        self.first_alike: list[int] = self.distinct[numbers].tolist()

    # Looking rows up.

    def instance(self, position: int) -> dict[Label, Label]:
        return self.flat.schema.labelled(self.points[position].tolist())

    def figures(self, observation: int) -> tuple[str | None, ...]:
        """Write each row's own number for a binned observation, or None where it gives a label or a blank.

        A label's short decimal may lie a hair off the real cut. A number in that gap is None too, so that
        no range is printed beside a number that it does not hold.
        """
        domain = self.flat.schema.domains[observation]
        if domain.name not in self._frame:
            return (None,) * len(self.index)
        ranges = functools.cache(Range.parse)
        column: Column = self._frame[domain.name]
        ids, cells = pd.factorize(column, use_na_sentinel=False)
        _, first_rows = np.unique(ids, return_index=True)
        codes = self.points[first_rows, observation].tolist()
        found = []
        for cell, code in zip(cells, codes, strict=True):
            figure = own_figure(Numbers({domain.name: domain}, [cell]), domain.name)
            extent = None if figure is None else ranges(domain.labels[code])
            if figure is not None and extent is not None and not extent.holds(read_number(figure)):
                figure = None
            found.append(figure)
        return tuple(found[number] for number in ids.tolist())

    def are_every_input(self) -> bool:
        """Say whether the rows are all the possible inputs, each complete and each just once."""
        once_each = len(self.distinct) == len(self.index) == self.flat.facts.size
        return once_each and bool(self.recorded.all())

    def all_like(self, distinct: Collection[int]) -> tuple[int, ...]:
        """List every row that is like one of these distinct rows."""
        return tuple(position for position, row in enumerate(self.first_alike) if row in distinct)

    def spread(self, found: Mapping[int, Any]) -> Frozen:
        """Give what was found for distinct rows to every row that is like them, by position."""
        return Frozen({position: found[row] for position, row in enumerate(self.first_alike) if row in found})

    def by_observed_set(self, positions: Array) -> Iterator[tuple[Explanandum, list[int], list[int]]]:
        """Group rows by observed set. Give each set's flat explanandum, its observations, and its rows."""
        groups: dict[int, list[int]] = {}
        for position, key in zip(positions.tolist(), self.observed_sets[positions].tolist(), strict=True):
            groups.setdefault(key, []).append(position)
        for group in groups.values():
            observed = np.flatnonzero(self.recorded[group[0]]).tolist()
            yield self.explanandum.restricted(tuple(observed)).flat, observed, group

    def _locate(self, position: int) -> tuple[Explanandum, Case]:
        """Give the explanandum of a row's observed set, and the row as a case of it."""
        observed, case = self._cases[self.first_alike[position]]
        return self.explanandum.restricted(observed), case

    # Changing their values.

    def replaced(self, position: int, observations: list[int], codes: Sequence[int]) -> Codes:
        """Give a row's point, with these codes for these observations."""
        point = self.points[position].copy()
        point[observations] = codes
        return tuple(point.tolist())

    def try_codes(self, positions: Array, observations: list[int], codes: Array) -> tuple[Array, Array]:
        """Decide the rows with these codes in place of recorded ones. Give evaluations, and which flip."""
        points = self.points[positions]
        recorded = self.recorded[positions][:, observations]
        points[:, observations] = np.where(recorded, codes, UNOBSERVED)
        decisions = self.flat.model.decide(points, self.flat.target)
        flipped = (decisions != IMPOSSIBLE) & (decisions != self.decisions[positions])
        return np.column_stack([points, decisions]), flipped

    def changes(self, position: int, evaluation: Array) -> Changes:
        """Give, as labels, the changes that lead from a row to this evaluation."""
        schema = self.flat.schema
        changed = np.flatnonzero(evaluation[:-1] != self.points[position]).tolist()
        values = Frozen({schema.names[o]: schema.label(o, evaluation[o]) for o in changed})
        return Changes(values, self.flat.label(evaluation[-1]))

    # Asking for explanations.

    def explain(self, positions: Sequence[int], kind: str, **options: Any) -> dict[int, Any]:
        """Explain these rows together, with no bound on the work."""
        if not positions:
            return {}
        frame = self._frame.iloc[list(positions)]
        found = self._why.explain_all(frame, {kind: options}, n_jobs=self._n_jobs)
        return dict(zip(positions, found[kind], strict=True))

    def search(self, position: int, kind: str, steps: float, **options: Any) -> Searched:
        """Enumerate one row's explanations, within these steps and the deadline."""
        explanandum, case = self._locate(position)
        question = cast(EnumeratingQuestion[Any], question_of(kind)(explanandum, **options))
        try:
            with within(self.deadline.left()):
                # Made outside the steps, since whether they are cached must not matter.
                facts = explanandum.flat.backend.forces([case.value]).text
                with within_steps(None if steps == math.inf else steps):
                    result = question.ask(case)
                    spent = bounds.spent_of(steps)
                    cut = seconds_left() <= 0
        except (OutOfTime, TooDense):
            nothing = question.result(case, Found([], False))
            return Searched(nothing, steps, cut=True)
        return Searched(result, bounds.grounding_steps(facts) + spent, cut)

    def search_in_time(self, position: int, kind: str, steps: float, **options: Any) -> Searched | None:
        """Search as `search` does, but give None if the deadline passes before the search has ended."""
        if self.deadline.passed():
            return None
        searched = self.search(position, kind, steps, **options)
        if searched.cut and self.deadline.passed():
            return None
        return searched

    # The counterfactuals. Critical influences are always settled. Only potential ones may be left open.

    def _counterfactuals(self) -> dict[int, Counterfactual]:
        """Explain each distinct row, under the limit that suits the audit and the classifier."""
        if self.deadline.given:
            return self._counterfactuals_in_time()
        if not self.flat.model.can_tabulate():
            return self._counterfactuals_in_steps()
        # A table settles every influence, so it needs no bound.
        found = self.explain(self.distinct.tolist(), "counterfactual", timeout=None)
        # Rows that are alike share an explanation, so it must not print the numbers of just one of them.
        return {row: replace(explanation, _numbers=Numbers()) for row, explanation in found.items()}

    def _counterfactuals_in_steps(self) -> dict[int, Counterfactual]:
        """Explain all the distinct rows, one observed set after another, each within a number of steps."""
        set_count = len(np.unique(self.observed_sets))
        steps = min(bounds.INFLUENCE_ROW_STEPS, bounds.INFLUENCE_STEPS // set_count)
        order = np.argsort(self.observed_sets[self.distinct], kind="stable")
        in_order = self.distinct[order].tolist()
        with with_progress(in_order, len(in_order)) as pending:
            return {row: self._counterfactual(row, steps) for row in pending}

    def _counterfactuals_in_time(self) -> dict[int, Counterfactual]:
        """Explain the distinct rows in order, up to the deadline.

        Potential influences have only a share of the time. After that, each row gets the least work that
        settles its critical ones.
        """
        found: dict[int, Counterfactual] = {}
        potential_clock = Clock(bounds.INFLUENCE_SHARE * self.deadline.left())
        set_count = len(np.unique(self.observed_sets))
        row_seconds = potential_clock.left() * min(bounds.ROW_SHARE, 1 / set_count)
        with with_progress(self.distinct.tolist(), len(self.distinct)) as pending:
            for row in pending:
                seconds = math.inf if row < bounds.LEAST_ROWS else self.deadline.left()
                if seconds < -GRACE_SECONDS:
                    break
                explanation = None
                if potential_clock.left() > 0:
                    with within(min(row_seconds, potential_clock.left())):
                        explanation = self._attempt(row)
                try:
                    with within(seconds):
                        found[row] = explanation or self._counterfactual(row, steps=0)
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
