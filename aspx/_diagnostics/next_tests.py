"""What to test next: how much each pending result would tell, and how likely it is to flip the decision."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array
from aspx._explanations.encoded import with_changes
from aspx._explanations.explanandum import Case
from aspx._explanations.pending import PendingQuestion
from aspx._explanations.results import Explanation, Frozen
from aspx._inference.unobserved import pair_logs
from aspx._lazy import pd
from aspx._model.model import normalised
from aspx._variables.labels import Label
from aspx._wording import Style, chance, shown

COLUMNS = ("flip_probability", "information")


@dataclass(frozen=True, repr=False)
class NextTests(Explanation):
    """What each pending observation would tell, if its result alone came in.

    `tests` has the `COLUMNS` of each pending observation, the most informative first.
    """

    target: Label
    value: Label
    tests: Mapping[Label, Mapping[str, float]]
    # For each pending observation, the possible results that flip the decision, with what it then is.
    _flipping: Mapping[Label, Mapping[Label, Label]] = field(default=Frozen(), kw_only=True, compare=False)

    def _lines(self, style: Style) -> Iterator[str]:
        decision = self._decision
        yield (
            f"Next tests for {decision}, the most informative first" if self.tests else "Nothing is pending."
        )
        for name in list(self.tests)[: style.most]:
            flip, information = self.tests[name].values()
            yield f"  {shown(name)}: {information:.3f} bits, and flips it with probability {chance(flip)}"
        yield from style.rest(len(self.tests))


class NextTestsQuestion(PendingQuestion["pd.DataFrame"]):
    """Answers `Explainer.next_tests`, which describes its options."""

    kind = "next_tests"

    def answer(self, case: Case) -> NextTests:
        pending = self._pending
        pending.check_possible(case)
        posteriors = pending.model.posteriors
        target = posteriors.variables[pending.target]
        logs = pair_logs(posteriors.inference, pending.findings(case), pending.observations, target)
        tests = {}
        flipping = {}
        for o, name in zip(pending.observations, pending.names, strict=True):
            tests[name], flipping[name] = self._score_test(case, o, logs[o])
        ranked = sorted(tests.items(), key=lambda test: -test[1]["information"])
        return NextTests(*self.explanandum.decision(case), Frozen(ranked), _flipping=Frozen(flipping))

    def _score_test(self, case: Case, o: int, logs: Array) -> tuple[Frozen, Frozen]:
        """Work out one observation's `COLUMNS`, and its results that flip the decision.

        `logs` has the log-probability of each result and class.
        """
        results = [[(o, code)] for code in range(len(logs))]
        points = with_changes(self.explanandum.partial_point(case), results)
        excluded = self._pending.model.exclusions.cover(points)
        logs = np.where(excluded[:, None], -np.inf, logs)

        joint = normalised(logs.ravel()).reshape(logs.shape)
        by_result = joint.sum(axis=1)
        by_class = joint.sum(axis=0)
        # The mutual information of the result and the class.
        information = max(_entropy(by_result) + _entropy(by_class) - _entropy(joint), 0.0)
        decisions = self._decisions(points, logs)
        flips = (decisions != case.value) & (decisions != IMPOSSIBLE)
        flip_probability = float(by_result[flips].sum())
        figures = zip(COLUMNS, (round(flip_probability, 12), round(information, 12)), strict=True)

        flipping = {}
        for code in np.flatnonzero(flips).tolist():
            flipping[self._pending.schema.label(o, code)] = self.explanandum.label(decisions[code])
        return Frozen(figures), Frozen(flipping)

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
