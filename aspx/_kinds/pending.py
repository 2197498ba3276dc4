"""The kinds about results that may yet come in: how firm a decision is, and what to test next."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from aspx._arrays import IMPOSSIBLE, UNOBSERVED, Array, Setting
from aspx._asp.facts import Compound
from aspx._asp.search_cache import SearchCache
from aspx._asp.solver import Found, Source
from aspx._boxes import Box
from aspx._errors import AspxError, listing, spell_count
from aspx._infer.contraction import Grid
from aspx._infer.plans import WORK_PER_SECOND
from aspx._infer.tensors import log
from aspx._infer.unobserved import awaiting, bearing, observing, pair_logs, rounding_slack
from aspx._kinds.explanandum import Case, Explanandum
from aspx._kinds.pending_decisions import PendingDecisions
from aspx._kinds.question import EncodedQuestion, Question, R, with_changes
from aspx._lazy import pd
from aspx._model.decision import TOLERANCE, choose
from aspx._model.domain import Domain
from aspx._model.labels import Awaited, Label
from aspx._model.model import normalised
from aspx._model.posteriors import Posteriors
from aspx._model.probable import ProbableModel, probable
from aspx._model.schema import Schema, number_influences
from aspx._model.table import MAX_EVALUATIONS, Decider
from aspx._model.weights import TABLE_UP_TO
from aspx._results.base import Enumeration, Explanation, Frozen

# The longest that the sum over pending results may be reckoned to take.
_MOST_SECONDS = 60
COLUMNS = ("flip_probability", "information")


class Pending:
    """`observations` are numbered as in `model`, which has them all, and the target alone."""

    def __init__(self, explanandum: Explanandum, names: Iterable[Label] | None) -> None:
        self._explanandum, self.model = explanandum, probable(explanandum.whole.flat.model)
        self.schema, self.target = self.model.schema, self.model.schema.width
        self.observations = explanandum.unobserved if names is None else self.schema.find_observations(names)
        self.names = tuple(self.schema.names[o] for o in self.observations)
        if recorded := [self.schema.names[o] for o in self.observations if o in explanandum.pattern]:
            raise AspxError(
                f"only what is unobserved can be pending, and the instance gives {listing(recorded)}; "
                "take that out of pending= (--pending)"
            )

    def findings(self, case: Case) -> dict[int, int]:
        return dict(zip(self._explanandum.pattern, case.point, strict=True))

    def awaited(self, case: Case | None = None) -> Explanandum:
        """The classifier in which the pending observations follow the recorded ones, and may be `unobserved`.

        With a case, it has the target alone, and each finding has no value but its own.
        """
        whole, recorded = self._explanandum.whole, self._explanandum.pattern
        model = probable(whole.model) if case is None else self.model
        domains, given, width = model.schema.domains, model.posteriors, model.schema.width
        inference, numbers = awaiting(given.inference, recorded, self.observations, given.numbers)
        findings = [domains[o] for o in recorded]
        if case is not None:
            kept = {at: slice(code, code + 1) for at, code in enumerate(case.point)}
            inference = inference.having(
                [table.narrowed(kept) for table in inference.tables], inference.width
            )
            findings = [Domain(x.name, x.labels[kept[at]]) for at, x in enumerate(findings)]
        pending = [
            Domain(x.name, [*x.labels, Awaited.UNOBSERVED]) for x in (domains[o] for o in self.observations)
        ]
        schema = Schema(findings + pending, domains[width:])
        target = None if given.target is None else given.target - width + schema.width
        posteriors = Posteriors(schema, inference, numbers, target, given.threshold)
        edges = number_influences(schema, model.influences_among(schema) if len(numbers) > 1 else None)
        network = ProbableModel(schema, posteriors, edges, target, posteriors)
        part = replace(network, decider=self._decider(network, model, case), excluded=model.excluded)
        awaited = Explanandum(part, schema.index[whole.name], whole.settings, whole.facts)
        awaited.whole, awaited.pattern = whole, (*recorded, *self.observations)
        return awaited

    def _decider(self, network: ProbableModel, classifier: ProbableModel, case: Case | None) -> Decider:
        """What decides exactly as the classifier does: the network of pending results, if that does."""
        recorded, sizes = self._explanandum.pattern, classifier.schema.sizes
        asked = classifier.posteriors.numbers
        settled = [*recorded, *(asked if len(asked) == 1 else ())]
        slack = rounding_slack(classifier.posteriors.inference, settled, self.observations)
        if math.prod(sizes[o] for o in (*recorded, *self.observations)) > TABLE_UP_TO:
            slack += classifier.widest_tolerance * max(sizes[classifier.schema.width :])
        if not slack:
            return network.decider
        if case is None:
            codes = [np.arange(sizes[o]) for o in recorded]
        else:
            codes = [np.array([code]) for code in case.point]
        codes += [np.append(np.arange(sizes[o]), UNOBSERVED) for o in self.observations]
        observations, unexcluded = [*recorded, *self.observations], replace(classifier, excluded=())
        decider = PendingDecisions(network, unexcluded, observations, codes, slack + TOLERANCE)
        return decider.tabulate() if decider.count <= TABLE_UP_TO else decider

    def check_possible(self, case: Case) -> None:
        """Refuse a case that would be excluded whatever its unobserved values are."""
        whole, recorded = self._explanandum.whole, self._explanandum.pattern
        named = [o for o in whole.model.exclusions.observations if o not in recorded]
        if not named:
            return
        pattern = tuple(sorted([*recorded, *named]))
        backend = whole.restricted(pattern).flat.backend
        box = backend.space.full
        for o, code in self.findings(case).items():
            box = backend.space.narrowed(box, pattern.index(o), [code])
        if backend.oracle.evaluations().find(box) is None:
            raise AspxError(
                f"the instance is excluded whatever {listing([self.schema.names[o] for o in named])} may be; "
                "check its values"
            )

    def start(self, awaited: Explanandum, case: Case) -> Case:
        """The case in that classifier."""
        self.check_possible(case)
        sizes = awaited.schema.sizes[: awaited.schema.width]
        point = [*case.point, *sizes[len(case.point) :]]
        return case._replace(
            point=tuple(min(code, size - 1) for code, size in zip(point, sizes, strict=True))
        )


@dataclass(kw_only=True)
class PendingQuestion(Question[R]):
    pending: Iterable[Label] | None = None

    partial = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._pending = Pending(self.explanandum, self.pending)


@dataclass(frozen=True, repr=False)
class SameDecision(Explanation):
    target: Label
    value: Label
    pending: tuple[Label, ...]
    same_decision: float


class SameDecisionQuestion(PendingQuestion[float]):
    """The probability that the decision stands once the `pending` results, or all unobserved, are in.

    >>> round(why.same_decision({"work": "+"}), 3)
    0.814
    """

    def answer(self, case: Case) -> SameDecision:
        self._pending.check_possible(case)
        threshold, masses = self._pending.model.posteriors.threshold, np.full(2, -np.inf)
        grid, over = self._grid(case)
        for place, logs in () if grid is None else grid.pieces():
            logs = logs.reshape(-1, logs.shape[-1])[self._allowed(case, over, place, logs.shape[:-1])]
            top = logs.max(initial=-1e300)
            sums = np.bincount(choose(logs, threshold) == case.value, np.exp(logs - top).sum(axis=1), 2)
            masses = np.logaddexp(masses, log(sums) + top)
        stands = 1.0 if grid is None else float(np.exp(masses[1] - np.logaddexp(*masses)))
        return SameDecision(*self.explanandum.decision(case), self._pending.names, stands)

    def _allowed(self, case: Case, over: list[int], place: Any, shape: tuple[int, ...]) -> Any:
        """Which outcomes in a piece of the grid are not excluded."""
        if not (exclusions := self._pending.model.exclusions):
            return slice(None)
        point = self.explanandum.partial_point(case).astype(np.int16)
        point[self._pending.observations] = 0  # for any with just one value, which is not in the grid
        points = np.tile(point, (math.prod(shape), 1))
        points[:, over] = np.indices(shape).reshape(len(shape), -1).T + [part.start or 0 for part in place]
        return ~exclusions.cover(points)

    def _grid(self, case: Case) -> tuple[Grid | None, list[int]]:
        """Every outcome of the results that bear on the decision, if any do. The others are summed out."""
        posteriors, findings = self._pending.model.posteriors, self._pending.findings(case)
        observed, asked = [*findings, *self._pending.observations], list(posteriors.variables.values())
        inference, (target,) = observing(posteriors.inference, observed, asked)
        codes = dict(enumerate(findings.values()))
        over = bearing(inference, target, codes)
        if not over:
            return None, []
        named = self._pending.model.exclusions.observations
        over = sorted(
            {
                *over,
                *(
                    at
                    for at, o in enumerate(observed)
                    if o in named and o not in findings and inference.sizes[at] > 1
                ),
            }
        )
        outcomes = math.prod(inference.sizes[o] for o in over)
        if outcomes <= MAX_EVALUATIONS:
            codes |= {x: 0 for x, size in enumerate(inference.sizes) if size == 1 and x != target}
            tables = [
                inference.tables[x].narrowed(codes)
                for x in inference.ancestors([*range(len(findings)), *over, target])
            ]
            if (grid := Grid(tables, over, target)).plan.work <= _MOST_SECONDS * WORK_PER_SECOND:
                return grid, [observed[at] for at in over]
        raise AspxError(
            f"the {len(over)} pending results that bear on the decision have {spell_count(outcomes)} "
            f"outcomes, too many to sum (the limit is {MAX_EVALUATIONS:,}, or a minute's work); name fewer "
            "with pending= (--pending), such as the first of the next tests"
        )

    @classmethod
    def public(cls, result: SameDecision) -> float:
        return result.same_decision


@dataclass(frozen=True, repr=False)
class NextTests(Explanation):
    """`tests` has the `COLUMNS` of each pending observation, the most informative first."""

    target: Label
    value: Label
    tests: Mapping[Label, Mapping[str, float]]


class NextTestsQuestion(PendingQuestion["pd.DataFrame"]):
    """For each pending observation alone, its `flip_probability` and its `information` in bits.

    >>> why.next_tests({"work": "+"}).index[0]
    'gpa'
    """

    def answer(self, case: Case) -> NextTests:
        self._pending.check_possible(case)
        pending, posteriors, tests = self._pending, self._pending.model.posteriors, {}
        target = posteriors.variables[pending.target]
        logs = pair_logs(posteriors.inference, pending.findings(case), pending.observations, target)
        for o, name in zip(pending.observations, pending.names, strict=True):
            after = with_changes(
                self.explanandum.partial_point(case), [[(o, u)] for u in range(len(logs[o]))]
            )
            logs[o] = np.where(pending.model.exclusions.cover(after)[:, None], -np.inf, logs[o])
            joint = normalised(logs[o].ravel()).reshape(logs[o].shape)
            results = joint.sum(axis=1)
            information = max(_entropy(results) + _entropy(joint.sum(axis=0)) - _entropy(joint), 0.0)
            figures = float(results[self._decisions(case, o, logs[o]) != case.value].sum()), information
            tests[name] = Frozen(zip(COLUMNS, (round(figure, 12) for figure in figures), strict=True))
        ranked = sorted(tests.items(), key=lambda test: -test[1]["information"])
        return NextTests(*self.explanandum.decision(case), Frozen(ranked))

    def _decisions(self, case: Case, o: int, logs: Array) -> Array:
        """After each result of one observation."""
        model, target = self._pending.model, self._pending.target
        codes, close = model.decide_roughly(logs, target)
        if close.any():
            results = [[(o, code)] for code in np.flatnonzero(close).tolist()]
            codes[close] = model.decide(with_changes(self.explanandum.partial_point(case), results), target)
        return codes

    @classmethod
    def public(cls, result: NextTests) -> pd.DataFrame:
        index = pd.Index(list(result.tests), name="observation", tupleize_cols=False)
        return pd.DataFrame(list(map(dict, result.tests.values())), index, list(COLUMNS), float)


def _entropy(probabilities: Array) -> float:
    positive = probabilities[probabilities > 0]
    return float(-(positive * np.log2(positive)).sum())


@dataclass(frozen=True, repr=False)
class Defeaters(Enumeration, Explanation):
    """Each answer maps `pending` observations to results. `outcomes` has the decision after each."""

    target: Label
    value: Label
    pending: tuple[Label, ...]
    outcomes: tuple[Label, ...]


@dataclass(kw_only=True)
class DefeaterQuestion(PendingQuestion[Defeaters], EncodedQuestion[Defeaters]):
    """The minimal sets of pending observations that could flip the decision, with results that do.

    >>> list(why.defeaters({"work": "+"}))
    [{'gpa': '-'}]
    """

    encoding = "defeaters"

    def classifier(self, case: Case) -> tuple[Explanandum, Case, str]:
        """The one that defeaters.lp describes, its instance, and the facts of what is pending."""
        start = self._pending.start(awaited := self._pending.awaited(case), case)
        return awaited, start, awaited.facts.unary("_pending", range(len(case.point), awaited.schema.width))

    def source(self, case: Case) -> Source:
        awaited, start, facts = self.classifier(case)
        source = awaited.source(start, self.encoding, [case.value]).plus(f"{facts}#show result/2.\n")
        return source.near(start.point, "_in" if self.unedited() else None)

    def candidates(self, case: Case, counterexamples: SearchCache) -> list[Box]:
        awaited, start, _ = self.classifier(case)
        observations, codes = awaited.schema.values
        return counterexamples.cheapest(codes != np.array(start.point)[observations])

    def read(self, atom: Compound) -> Setting:
        return self.explanandum.whole.facts.terms.setting(*atom.arguments)

    def result(self, case: Case, found: Found[Setting]) -> Defeaters:
        pending, explanandum = self._pending, self.explanandum
        points = with_changes(explanandum.partial_point(case), found.answers)
        codes = pending.model.decide(points, pending.target).tolist()
        answers = []
        for answer in found.answers:
            answers.append(
                Frozen((pending.schema.names[o], pending.schema.label(o, code)) for o, code in answer)
            )
        outcomes = tuple(None if code == IMPOSSIBLE else explanandum.label(code) for code in codes)
        return Defeaters(tuple(answers), found.complete, *explanandum.decision(case), pending.names, outcomes)
