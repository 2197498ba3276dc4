"""Whether the findings fit together: how much they surprise, and which of them cannot occur at all."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from aspx._arrays import Array, Setting, changed
from aspx._asp.solver import Found, Source
from aspx._classifiers.network.probable import ProbableModel, network_of, probable
from aspx._explanations.explanandum import Case
from aspx._explanations.question import EncodedQuestion, Question
from aspx._explanations.results import Enumeration, Frozen, Qualified
from aspx._inference.contraction import Contraction, RowContraction, plan_for
from aspx._variables.labels import Label


@dataclass(frozen=True, repr=False)
class Surprise(Qualified):
    """How well an instance's findings fit together.

    `conflict` is in bits, and above 0 if the `findings` fit together worse than by chance.

    `probability` has each finding's, given all the others, the least first.
    """

    findings: Mapping[Label, Label]
    conflict: float
    probability: Mapping[Label, float]


class SurpriseQuestion(Question[Surprise]):
    """Answers `Explainer.surprise`, which describes its options."""

    def __post_init__(self) -> None:
        super().__post_init__()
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


@dataclass(frozen=True, repr=False)
class Clashes(Enumeration):
    """The minimal sets of an instance's findings that cannot occur together.

    Each answer maps some observations to their values.
    """


class ClashQuestion(EncodedQuestion[Clashes]):
    """Answers `Explainer.clashes`, which describes its options."""

    encoding = "clashes"
    impossible = True

    def source(self, case: Case) -> Source:
        flat = self.explanandum.flat
        text = flat.facts.variables + flat.facts.current(case.point) + flat.library.rules(self.encoding)
        return flat.backend.forces([]).near(case.point).plus(f"{text}#show clash/2.\n")

    def result(self, case: Case, found: Found[Setting]) -> Clashes:
        return Clashes(self.labelled(found.answers), found.complete)
