"""How well the findings fit together, and which of them the others make the least expected."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from aspx._arrays import Array, changed
from aspx._classifiers.network.model import network_of
from aspx._classifiers.network.probable import ProbableModel, probable
from aspx._explanations.explanandum import Case
from aspx._explanations.question import Question
from aspx._explanations.results import Frozen, Qualified
from aspx._inference.contraction import Contraction, RowContraction, plan_for
from aspx._variables.labels import Label
from aspx._wording import Style, chance, setting


@dataclass(frozen=True, repr=False)
class Surprise(Qualified):
    """How well an instance's findings fit together.

    `conflict` is in bits, and above 0 if the `findings` fit together worse than by chance.

    `probability` has each finding's, given all the others, the least first.
    """

    findings: Mapping[Label, Label]
    conflict: float
    probability: Mapping[Label, float]

    def _lines(self, style: Style) -> Iterator[str]:
        fit = "worse than" if self.conflict > 0 else "at least as well as"
        yield f"The conflict is {self.conflict:.2f} bits: the findings fit together {fit} by chance."
        yield "Each finding's probability, given the others:"
        ranked = list(self.probability.items())
        for name, probability in ranked[: style.most]:
            yield f"  {setting(name, self.findings[name])}: {chance(probability)}"
        yield from style.rest(len(ranked))


class SurpriseQuestion(Question[Surprise]):
    """Answers `Explainer.surprise`, which describes its options."""

    kind = "surprise"

    def prepare(self) -> None:
        network_of(self.explanandum.model)  # it refuses a classifier that has no network

    def answer(self, case: Case) -> Surprise:
        """Compare the findings' joint probability with the product of their priors, and with each change."""
        model = probable(self.explanandum.flat.model)
        schema = model.schema
        if not case.point:
            return Surprise(Frozen(), 0.0, Frozen())

        logs = _logs_after_each_value(model, case)
        log_joint = float(logs[case.point[0]])  # the first observation's own value changes nothing
        logs_of_the_others = np.logaddexp.reduceat(logs, schema.starts)
        given_the_others = np.exp(log_joint - logs_of_the_others).round(12).tolist()
        ranked = sorted(zip(schema.names, given_the_others, strict=False), key=lambda finding: finding[1])

        log_together = log_joint - _log_total(model)
        log_apart = sum(math.log(model.priors[o][code]) for o, code in enumerate(case.point))
        conflict = round((log_apart - log_together) / math.log(2), 12) + 0.0  # never -0.0
        return Surprise(Frozen(schema.labelled(case.point)), conflict, Frozen(ranked))


def _logs_after_each_value(model: ProbableModel, case: Case) -> Array:
    """Find the log-probability of the findings with each value of each observation put in."""
    inference = model.posteriors.inference
    tables = [inference.tables[x] for x in inference.ancestors(model.schema.observations)]
    contraction = RowContraction(tables, len(case.point), ())
    pieces = []
    for points in changed(np.array(case.point, int), *model.schema.values):
        pieces += [logs for _, logs in contraction.logs(points)]
    return np.concatenate(pieces)


def _log_total(model: ProbableModel) -> float:
    """Find the log of the network's total mass with no findings, which is 0 unless a variable is weighed."""
    inference = model.posteriors.inference
    tables = [inference.tables[x] for x in inference.ancestors([])]
    if not tables:
        return 0.0
    return float(Contraction(tables, [], plan_for(tables, [])).result({}).logs())
