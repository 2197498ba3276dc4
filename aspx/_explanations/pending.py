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
from aspx._classifiers.naive_bayes.weights import TABLE_UP_TO
from aspx._classifiers.network.posteriors import Posteriors
from aspx._classifiers.network.probable import ProbableModel, probable
from aspx._errors import AspxError, listing, spell_count
from aspx._explanations.explanandum import Case, Explanandum
from aspx._explanations.pending_decisions import PendingDecisions
from aspx._explanations.question import EncodedQuestion, Question, R, with_changes
from aspx._explanations.results import Enumeration, Explanation, Frozen
from aspx._inference.contraction import Grid
from aspx._inference.plans import WORK_PER_SECOND
from aspx._inference.tensors import log
from aspx._inference.unobserved import awaiting, bearing, observing, pair_logs, rounding_slack
from aspx._lazy import pd
from aspx._model.decision import TOLERANCE, choose
from aspx._model.model import normalised
from aspx._model.table import MAX_EVALUATIONS, Decider
from aspx._variables.domain import Domain
from aspx._variables.labels import Awaited, Label
from aspx._variables.schema import Schema, number_influences

# The longest that the sum over pending results may be reckoned to take.
_MOST_SECONDS = 60
COLUMNS = ("flip_probability", "information")


class Pending:
    """The observations whose results may yet come in, and the classifier that allows for them.

    The `observations` are numbered as in `model`, which has every observation, and the target as its only
    classification.
    """

    def __init__(self, explanandum: Explanandum, names: Iterable[Label] | None) -> None:
        self._explanandum = explanandum
        self.model = probable(explanandum.whole.flat.model)
        self.schema = self.model.schema
        self.target = self.schema.width
        self.observations = explanandum.unobserved if names is None else self.schema.find_observations(names)
        self.names = tuple(self.schema.names[o] for o in self.observations)
        recorded = [self.schema.names[o] for o in self.observations if o in explanandum.pattern]
        if recorded:
            raise AspxError(
                f"only what is unobserved can be pending, and the instance gives {listing(recorded)}; "
                "take that out of pending= (--pending)"
            )

    def findings(self, case: Case) -> dict[int, int]:
        """Map each recorded observation to its code in this case."""
        return dict(zip(self._explanandum.pattern, case.point, strict=True))

    def awaited(self, case: Case | None = None) -> Explanandum:
        """Build the classifier in which the pending observations follow the recorded ones.

        Each pending one has one more value, `unobserved`. With a case, the classifier has the target alone,
        and each finding has no value but its own.
        """
        whole = self._explanandum.whole
        classifier = probable(whole.model) if case is None else self.model
        network = self._network(classifier, case)
        decider = self._decider(network, classifier, case)
        model = replace(network, decider=decider, excluded=classifier.excluded)
        explanandum = Explanandum(model, network.schema.index[whole.name], whole.settings, whole.facts)
        explanandum.whole = whole
        explanandum.pattern = (*self._explanandum.pattern, *self.observations)
        return explanandum

    def _network(self, classifier: ProbableModel, case: Case | None) -> ProbableModel:
        """Build the network of pending results, in which the value `unobserved` sums its observation out."""
        recorded = self._explanandum.pattern
        domains = classifier.schema.domains
        width = classifier.schema.width
        original = classifier.posteriors
        inference, numbers = awaiting(original.inference, recorded, self.observations, original.numbers)

        findings = [domains[o] for o in recorded]
        if case is not None:
            own_value = {at: slice(code, code + 1) for at, code in enumerate(case.point)}
            tables = [table.narrowed(own_value) for table in inference.tables]
            inference = inference.having(tables, inference.width)
            findings = [Domain(each.name, each.labels[own_value[at]]) for at, each in enumerate(findings)]
        pending = [
            Domain(domains[o].name, [*domains[o].labels, Awaited.UNOBSERVED]) for o in self.observations
        ]
        schema = Schema(findings + pending, domains[width:])

        target = None if original.target is None else original.target - width + schema.width
        posteriors = Posteriors(schema, inference, numbers, target, original.threshold)
        influences = classifier.influences_among(schema) if len(numbers) > 1 else None
        return ProbableModel(schema, posteriors, number_influences(schema, influences), target, posteriors)

    def _decider(self, network: ProbableModel, classifier: ProbableModel, case: Case | None) -> Decider:
        """Choose a decider that agrees exactly with the classifier. With no slack, the network's own does."""
        slack = self._slack(classifier)
        if not slack:
            return network.decider
        recorded = self._explanandum.pattern
        sizes = classifier.schema.sizes
        # For each of the network's observations, the classifier's code for each of its values.
        if case is None:
            codes = [np.arange(sizes[o]) for o in recorded]
        else:
            codes = [np.array([code]) for code in case.point]
        codes += [np.append(np.arange(sizes[o]), UNOBSERVED) for o in self.observations]
        observations = [*recorded, *self.observations]
        unexcluded = replace(classifier, excluded=())
        decider = PendingDecisions(network, unexcluded, observations, codes, slack + TOLERANCE)
        return decider.tabulate() if decider.count <= TABLE_UP_TO else decider

    def _slack(self, classifier: ProbableModel) -> float:
        """Bound how far the log-odds in the network of pending results can be from the classifier's."""
        recorded = self._explanandum.pattern
        sizes = classifier.schema.sizes
        asked = classifier.posteriors.numbers
        settled = [*recorded, *asked] if len(asked) == 1 else list(recorded)
        slack = rounding_slack(classifier.posteriors.inference, settled, self.observations)
        evaluations = math.prod(sizes[o] for o in (*recorded, *self.observations))
        if evaluations > TABLE_UP_TO:  # it may then decide by integer weights
            slack += classifier.widest_tolerance * max(sizes[classifier.schema.width :])
        return slack

    def check_possible(self, case: Case) -> None:
        """Refuse a case that would be excluded whatever its unobserved values are."""
        whole = self._explanandum.whole
        recorded = self._explanandum.pattern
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
        """Restate the case in the `awaited` classifier, with no result in yet."""
        self.check_possible(case)
        last_codes = [size - 1 for size in awaited.schema.sizes[: awaited.schema.width]]
        # A finding that has no value but its own has the code 0.
        findings = [min(code, last_codes[at]) for at, code in enumerate(case.point)]
        unobserved = last_codes[len(case.point) :]
        return case._replace(point=(*findings, *unobserved))


@dataclass(kw_only=True)
class PendingQuestion(Question[R]):
    """A kind about the `pending` observations, which by default are all that the instance leaves out."""

    pending: Iterable[Label] | None = None

    partial = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._pending = Pending(self.explanandum, self.pending)


@dataclass(frozen=True, repr=False)
class SameDecision(Explanation):
    """The probability that the decision stands once the `pending` results are in."""

    target: Label
    value: Label
    pending: tuple[Label, ...]
    same_decision: float


class SameDecisionQuestion(PendingQuestion[float]):
    """Answers `Explainer.same_decision`, which describes its options."""

    def answer(self, case: Case) -> SameDecision:
        self._pending.check_possible(case)
        grid, over = self._grid(case)
        stands = 1.0 if grid is None else self._share_that_stands(case, grid, over)
        return SameDecision(*self.explanandum.decision(case), self._pending.names, stands)

    def _share_that_stands(self, case: Case, grid: Grid, over: list[int]) -> float:
        """Sum the probability of the outcomes that keep the decision, as a share of all that are allowed."""
        threshold = self._pending.model.posteriors.threshold
        log_masses = np.full(2, -np.inf)  # of the outcomes that flip it, and of those that keep it
        for ranges, piece in grid.pieces():
            allowed = self._allowed(case, over, ranges, piece.shape[:-1])
            logs = piece.reshape(-1, piece.shape[-1])[allowed]
            stands = choose(logs, threshold) == case.value
            top = logs.max(initial=-1e300)  # taken out, so that the sums do not underflow
            masses = np.bincount(stands, np.exp(logs - top).sum(axis=1), minlength=2)
            log_masses = np.logaddexp(log_masses, log(masses) + top)
        return float(np.exp(log_masses[1] - np.logaddexp(*log_masses)))

    def _allowed(self, case: Case, over: list[int], ranges: tuple[slice, ...], shape: tuple[int, ...]) -> Any:
        """Select the outcomes that are not excluded, in the piece of the grid with these ranges of codes."""
        exclusions = self._pending.model.exclusions
        if not exclusions:
            return slice(None)
        point = self.explanandum.partial_point(case).astype(np.int16)
        point[self._pending.observations] = 0  # for any with just one value, which is not in the grid
        points = np.tile(point, (math.prod(shape), 1))
        offsets = np.indices(shape).reshape(len(shape), -1).T
        points[:, over] = offsets + [codes.start or 0 for codes in ranges]
        return ~exclusions.cover(points)

    def _grid(self, case: Case) -> tuple[Grid | None, list[int]]:
        """Lay out every outcome of the results that bear on the decision. The others are summed out.

        Return that grid and the observation on each of its axes, or no grid if no result bears on it.
        """
        posteriors = self._pending.model.posteriors
        findings = self._pending.findings(case)
        # `inference` numbers these by their positions here.
        observed = [*findings, *self._pending.observations]
        inference, (target,) = observing(posteriors.inference, observed, list(posteriors.variables.values()))
        codes = dict(enumerate(findings.values()))
        relevant = bearing(inference, target, codes)
        if not relevant:
            return None, []

        # A result that an exclusion names needs an axis too, so that excluded outcomes can be dropped.
        named = self._pending.model.exclusions.observations
        constrained = [
            at
            for at, o in enumerate(observed)
            if o in named and o not in findings and inference.sizes[at] > 1
        ]
        over = sorted({*relevant, *constrained})
        outcomes = math.prod(inference.sizes[o] for o in over)
        if outcomes <= MAX_EVALUATIONS:
            codes |= {x: 0 for x, size in enumerate(inference.sizes) if size == 1 and x != target}
            ancestors = inference.ancestors([*range(len(findings)), *over, target])
            grid = Grid([inference.tables[x].narrowed(codes) for x in ancestors], over, target)
            if grid.plan.work <= _MOST_SECONDS * WORK_PER_SECOND:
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
    """What each pending observation would tell, if its result alone came in.

    `tests` has the `COLUMNS` of each pending observation, the most informative first.
    """

    target: Label
    value: Label
    tests: Mapping[Label, Mapping[str, float]]


class NextTestsQuestion(PendingQuestion["pd.DataFrame"]):
    """Answers `Explainer.next_tests`, which describes its options."""

    def answer(self, case: Case) -> NextTests:
        pending = self._pending
        pending.check_possible(case)
        posteriors = pending.model.posteriors
        target = posteriors.variables[pending.target]
        logs = pair_logs(posteriors.inference, pending.findings(case), pending.observations, target)
        tests = {}
        for o, name in zip(pending.observations, pending.names, strict=True):
            tests[name] = self._figures(case, o, logs[o])
        ranked = sorted(tests.items(), key=lambda test: -test[1]["information"])
        return NextTests(*self.explanandum.decision(case), Frozen(ranked))

    def _figures(self, case: Case, o: int, logs: Array) -> Frozen:
        """Work out the `COLUMNS` of one observation, from the log-probability of each result and class."""
        results = [[(o, code)] for code in range(len(logs))]
        points = with_changes(self.explanandum.partial_point(case), results)
        excluded = self._pending.model.exclusions.cover(points)
        logs = np.where(excluded[:, None], -np.inf, logs)

        joint = normalised(logs.ravel()).reshape(logs.shape)
        by_result = joint.sum(axis=1)
        by_class = joint.sum(axis=0)
        information = max(_entropy(by_result) + _entropy(by_class) - _entropy(joint), 0.0)
        flips = self._decisions(points, logs) != case.value
        flip_probability = float(by_result[flips].sum())
        return Frozen(zip(COLUMNS, (round(flip_probability, 12), round(information, 12)), strict=True))

    def _decisions(self, points: Array, logs: Array) -> Array:
        """Decide each point from its log-probabilities, and ask the classifier itself about close calls."""
        model = self._pending.model
        target = self._pending.target
        codes, close = model.decide_roughly(logs, target)
        if close.any():
            codes[close] = model.decide(points[close], target)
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
    """The minimal sets of pending observations whose results could flip the decision.

    Each answer maps `pending` observations to results. `outcomes` has the decision after each.
    """

    target: Label
    value: Label
    pending: tuple[Label, ...]
    outcomes: tuple[Label, ...]


@dataclass(kw_only=True)
class DefeaterQuestion(PendingQuestion[Defeaters], EncodedQuestion[Defeaters]):
    """Answers `Explainer.defeaters`, which describes its options."""

    encoding = "defeaters"

    def classifier(self, case: Case) -> tuple[Explanandum, Case, str]:
        """Build the classifier that defeaters.lp describes, its instance, and facts of what is pending."""
        awaited = self._pending.awaited(case)
        start = self._pending.start(awaited, case)
        facts = awaited.facts.unary("_pending", range(len(case.point), awaited.schema.width))
        return awaited, start, facts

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
        pending = self._pending
        explanandum = self.explanandum
        answers = []
        for answer in found.answers:
            results = {pending.schema.names[o]: pending.schema.label(o, code) for o, code in answer}
            answers.append(Frozen(results))
        points = with_changes(explanandum.partial_point(case), found.answers)
        codes = pending.model.decide(points, pending.target).tolist()
        outcomes = tuple(None if code == IMPOSSIBLE else explanandum.label(code) for code in codes)
        return Defeaters(tuple(answers), found.complete, *explanandum.decision(case), pending.names, outcomes)
