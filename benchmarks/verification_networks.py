"""Claims about networks that are too wide to list, and about copies of a classifier.

pyAgrum checks the counterexamples. A proof cannot be checked whole, so it tries some random inputs.
"""

import copy
import itertools
import json
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import aspx
from aspx.claims import Equivalent, Irrelevant, Monotone
from benchmarks import baselines, ensembles, suite
from benchmarks.baselines import Record
from benchmarks.measure import Case, Series, Work

HEPAR_SECONDS, SUITE_SECONDS = 3, 10
SUITE = ("Win95pts.net", "andes.net", "cpcs54.uai", "emdec6g.uai", "tcc4e.uai")
# Of each public classifier's verdicts, so many proofs and so many counterexamples are checked.
CHECKED = 3
# A proof is tried at so many random inputs.
HEPAR_TRIES, SUITE_TRIES = 100, 3
# aspx takes log-odds this close for a tie, and probabilities this close for equal.
TIE, TOLERANCE = 2.0**-30, 1e-9


def cases(folder: Path) -> Iterator[Case]:
    for target, on, backwards in itertools.product(
        ("PBC", "Cirrhosis"), ("probability", "decision"), (True, False)
    ):
        order = "from its last state to its first" if backwards else "from its first state to its last"
        name = f"Hepar II, {target}: is each of 41 leaves monotone in the {on}, {order}?"
        yield Case(name, partial(hepar_monotone, target, on, backwards, folder))
    yield Case("Hepar II equals its saved copy", partial(hepar_copy, folder))
    yield Case("Hepar II differs from a copy with one table edited", partial(hepar_edited, folder))
    yield Case("Hepar II: a d-separated finding is irrelevant", partial(hepar_separated, folder))
    yield Case("Adult, default forest: it equals another of the same seed", partial(forest_copy, folder))
    for network in SUITE:
        name = (
            f"Public classifiers on {Path(network).stem.title()}: is each observation monotone, either way?"
        )
        yield Case(name, partial(suite_monotone, network, folder))


class Checker:
    """Checks verdicts against a pgmpy network. A `threshold` is (value, probability), for two values."""

    def __init__(
        self, network: Any, clf: aspx.Classifier, threshold: Any = None, tries: int = HEPAR_TRIES
    ) -> None:
        import pyagrum

        self._states = network.states
        self._target = clf.target
        self._observations = list(clf.observations)
        self._threshold = threshold
        self._tries = tries
        self._network = baselines.in_agrum(network)
        self._inference = pyagrum.LazyPropagation(self._network)
        self._inference.setNumberOfThreads(1)
        self._inference.addTarget(clf.target)

    def posterior(self, x: Record) -> Any:
        """Infer the target's probabilities, which are NaN at an impossible input."""
        import pyagrum

        try:
            self._inference.setEvidence({o: self._states[o].index(x[o]) for o in self._observations})
            return self._inference.posterior(self._target).toarray()
        except pyagrum.IncompatibleEvidence:
            return np.full(len(self._states[self._target]), np.nan)

    def decisions(self, posteriors: Any) -> Any:
        """Decide from probabilities, whose last axis is for the target's values."""
        if self._threshold is None:
            return (posteriors >= posteriors.max(axis=-1, keepdims=True) * (1 - TIE)).argmax(axis=-1)
        value, level = self._threshold
        code = self._states[self._target].index(value)
        is_reached = posteriors[..., code] * (1 - level) >= posteriors[..., 1 - code] * level * (1 - TIE)
        return np.where(is_reached, code, 1 - code)

    def confirms(self, claim: Monotone, verdict: Any) -> bool:
        if verdict.status == "violated":
            return self._is_violated_by(claim, *verdict.counterexample)
        return verdict.status == "undecided" or not any(
            map(partial(self._fails_at_random, claim), range(self._tries))
        )

    def _is_violated_by(self, claim: Monotone, earlier: Record, later: Record) -> bool:
        o, order = claim.observation, list(claim.order or ())
        moves_on = order.index(earlier[o]) < order.index(later[o]) and {**earlier, o: later[o]} == dict(later)
        return moves_on and bool(self._loses(claim, self.posterior(earlier), self.posterior(later)))

    def _fails_at_random(self, claim: Monotone, seed: int) -> bool:
        """Look for a violation among the values of the claim's observation, with the rest drawn at random."""
        rng = np.random.default_rng(seed)
        x = {o: self._states[o][rng.integers(len(self._states[o]))] for o in self._observations}
        steps = [self.posterior(x | {claim.observation: value}) for value in claim.order or ()]
        return any(self._loses(claim, *pair) for pair in itertools.combinations(steps, 2))

    def _loses(self, claim: Monotone, earlier: Any, later: Any) -> Any:
        """Say where these posteriors violate the claim. An impossible input has NaN, and never does."""
        code = self._states[self._target].index(claim.toward)
        fall = earlier[..., code] - later[..., code]
        if claim.on == "probability":
            return fall > TOLERANCE
        return (self.decisions(earlier) == code) & (self.decisions(later) != code) & ~np.isnan(fall)


def _counts(verdicts: Sequence[Any]) -> str:
    counts = Counter(verdict.status for verdict in verdicts)
    return ", ".join(f"{counts[status]} {status}" for status in ("proved", "violated", "undecided"))


def hepar_monotone(target: str, on: str, backwards: bool, folder: Path) -> Series:
    """Each claim is put to a classifier of its own, toward the disease, which is the target's first state."""
    network = aspx.read_network(folder / "hepar2.bif")
    clf = aspx.from_network(network, target=target)
    states = network.states
    step = -1 if backwards else 1
    claims = [Monotone(o, states[target][0], order=states[o][::step], on=on) for o in clf.observations]

    def run(claim: Monotone) -> Any:
        return aspx.verify(aspx.from_network(network, target=target), [claim], timeout=HEPAR_SECONDS)[0]

    def digest(verdicts: list[Any]) -> bool:
        return all(map(Checker(network, clf).confirms, claims, verdicts))

    return Series([partial(run, claim) for claim in claims], digest, _counts)


def hepar_copy(folder: Path) -> Work:
    network = aspx.read_network(folder / "hepar2.bif")
    with tempfile.TemporaryDirectory() as temporary:
        aspx.from_network(network, target="PBC").save(Path(temporary) / "hepar.json")
        loaded = aspx.load(Path(temporary) / "hepar.json")

    def digest(report: Any) -> bool:
        return bool(report.passed and baselines.in_agrum(network) == baselines.in_agrum(loaded.network))

    return Work(lambda: aspx.verify(aspx.from_network(network, target="PBC"), [Equivalent(loaded)]), digest)


def hepar_edited(folder: Path) -> Series:
    """In turn, each table's first state is made a tenth likelier in odds, whatever its parents."""
    network = aspx.read_network(folder / "hepar2.bif")
    clf = aspx.from_network(network, target="PBC")

    def edited(name: str) -> Any:
        other = copy.deepcopy(network)
        table = other.get_cpds(name)
        table.values[0] *= 1.1
        table.normalize()
        return other

    def run(other: Any) -> Any:
        old, new = (aspx.from_network(each, target="PBC") for each in (network, other))
        return aspx.verify(old, [Equivalent(new)], timeout=HEPAR_SECONDS)[0]

    def differ(other: Any, verdict: Any) -> bool:
        if verdict.status != "violated":
            return bool(verdict.status == "undecided")
        checkers = Checker(network, clf), Checker(other, clf)
        return len({int(x.decisions(x.posterior(*verdict.counterexample))) for x in checkers}) == 2

    others = list(map(edited, sorted(network)))
    return Series([partial(run, x) for x in others], lambda found: all(map(differ, others, found)), _counts)


def hepar_separated(folder: Path) -> Work:
    """Once gallstones are observed, intolerance of fat says nothing more."""
    import networkx

    network = aspx.read_network(folder / "hepar2.bif")
    observations = [*aspx.from_network(network, target="PBC").observations, "gallstones"]
    claims = [Irrelevant(["fat"], on=on) for on in ("decision", "probability")]

    def run() -> Any:
        return aspx.verify(aspx.from_network(network, target="PBC", observations=observations), claims)

    graph = networkx.DiGraph(list(network.edges))
    is_separated = networkx.is_d_separator(graph, {"fat"}, {"PBC"}, set(observations) - {"fat"})
    return Work(run, lambda report: report.passed and is_separated)


def forest_copy(folder: Path) -> Work:
    (one, rows), (other, _) = (ensembles.fitted(folder, "Adult", ensembles.FOREST) for _ in range(2))
    old, new = aspx.from_sklearn(one), aspx.from_sklearn(other)
    agree = np.array_equal(one.predict_proba(rows), other.predict_proba(rows))
    return Work(lambda: aspx.verify(old, [Equivalent(new)]), lambda report: report.passed and agree)


class _Attempt(NamedTuple):
    """The claims about one public classifier, their verdicts, and the CPU seconds that it all took."""

    claims: list[Monotone]
    verdicts: Sequence[Any]
    seconds: float


def suite_monotone(name: str, folder: Path) -> Series:
    """Zhang and Darwiche's classifiers on one network. Each observation has a claim for each direction."""
    network = aspx.read_network(folder / "suite" / name)
    states = network.states
    lines = (folder / "suite" / "tasks.jsonl").read_text(encoding="utf-8").splitlines()
    tasks = [task for task in map(json.loads, lines) if task["network"] == name]

    def threshold(task: dict[str, Any]) -> tuple[Any, float]:
        return states[task["target"]][1], task["threshold"]

    def run(task: dict[str, Any]) -> _Attempt:
        toward, _ = threshold(task)
        claims = [
            Monotone(o, toward, order=states[o][::step]) for o in task["observations"] for step in (1, -1)
        ]
        start = time.process_time()
        report = aspx.verify(suite.classifier(network, task, threshold(task)), claims, timeout=SUITE_SECONDS)
        return _Attempt(claims, list(report), time.process_time() - start)

    def confirmed(task: dict[str, Any], attempt: _Attempt) -> bool:
        clf = suite.classifier(network, task, threshold(task))
        checker = Checker(network, clf, threshold(task), SUITE_TRIES)
        for status in ("proved", "violated"):
            found = [
                pair
                for pair in zip(attempt.claims, attempt.verdicts, strict=True)
                if pair[1].status == status
            ]
            if not all(itertools.starmap(checker.confirms, found[:: len(found) // CHECKED + 1])):
                return False
        return True

    def note(attempts: list[_Attempt]) -> str:
        settled = [x for x in attempts if all(verdict.status != "undecided" for verdict in x.verdicts)]
        in_time = sum(attempt.seconds <= SUITE_SECONDS for attempt in settled)
        seconds = [attempt.seconds for attempt in attempts]
        return (
            f"{in_time} of {len(attempts)} have every verdict within {SUITE_SECONDS} CPU s "
            f"(median {statistics.median(seconds):.1f}, worst {max(seconds):.1f}); "
            + _counts([verdict for attempt in attempts for verdict in attempt.verdicts])
        )

    return Series([partial(run, task) for task in tasks], lambda done: all(map(confirmed, tasks, done)), note)
