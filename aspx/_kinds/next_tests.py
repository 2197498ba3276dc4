"""What each pending observation, alone, could be expected to tell."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from aspx._arrays import Array
from aspx._infer.unobserved import pair_logs
from aspx._kinds.enumerating import with_changes
from aspx._kinds.pending import PendingSum
from aspx._kinds.subject import Case
from aspx._model.labels import Label
from aspx._model.probable import normalised
from aspx._pandas import pd
from aspx._results.base import Explanation, Frozen
from aspx._words import Style, chance, setting, shown

COLUMNS = ("flip_probability", "information")


@dataclass(frozen=True, repr=False)
class NextTests(Explanation):
    """`tests` has the `COLUMNS` of each pending observation, the most informative first."""

    target: Label
    value: Label
    tests: Mapping[Label, Mapping[str, float]]


class NextTestsQuestion(PendingSum):
    gives = NextTests

    def answer(self, case: Case) -> NextTests:
        pending, tests = self._pending, {}
        own = pending.model.posteriors
        logs = pair_logs(
            own.inference, pending.findings(case), pending.observations, own.variables[pending.target]
        )
        for o, name in zip(pending.observations, pending.names, strict=True):
            joint = normalised(logs[o].ravel()).reshape(logs[o].shape)
            results = joint.sum(axis=1)
            information = max(_entropy(results) + _entropy(joint.sum(axis=0)) - _entropy(joint), 0.0)
            figures = float(results[self._decisions(case, o, logs[o]) != case.value].sum()), information
            tests[name] = Frozen(zip(COLUMNS, (round(figure, 12) for figure in figures), strict=True))
        ranked = sorted(tests.items(), key=lambda test: -test[1]["information"])
        return NextTests(self.subject.name, self.subject.label(case.value), Frozen(ranked))

    def _decisions(self, case: Case, o: int, logs: Array) -> Array:
        """After each result of one observation."""
        model, target = self._pending.model, self._pending.target
        codes, close = model.decide_roughly(logs, target)
        if close.any():
            results = [[(o, code)] for code in np.flatnonzero(close).tolist()]
            codes[close] = model.decide(with_changes(self.subject.partial_point(case), results), target)
        return codes

    @classmethod
    def public(cls, result: NextTests) -> pd.DataFrame:
        index = pd.Index(list(result.tests), name="observation", tupleize_cols=False)
        return pd.DataFrame(list(map(dict, result.tests.values())), index, list(COLUMNS), float)

    @classmethod
    def lines(cls, result: NextTests, style: Style) -> Iterator[str]:
        decision = setting(result.target, result.value)
        yield (
            f"Next tests for {decision}, the most informative first"
            if result.tests
            else "Nothing is pending."
        )
        for name in list(result.tests)[: style.most]:
            flip, information = result.tests[name].values()
            yield f"  {shown(name)}: {information:.3f} bits, and flips it with probability {chance(flip)}"
        yield from style.rest(len(result.tests))


def _entropy(probabilities: Array) -> float:
    positive = probabilities[probabilities > 0]
    return float(-(positive * np.log2(positive)).sum())
