"""How well the findings fit together, which of them is the least expected, and which may be slips.

A finding's *tail* is the probability, given the other findings, of a value as improbable as its own. Among
the network's own cases, a tail of at most t has a probability of at most t. A finding is suspect if its tail,
times the number of findings that could have so small a one, is at most `FALSE_ALARMS`. That is Bonferroni's
bound, with Tarone's count for discrete tests, and it holds however the findings depend on one another.
"""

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
from aspx._model.decision import TOLERANCE
from aspx._model.model import normalised
from aspx._variables.labels import Label
from aspx._wording import Style, chance, each, setting

# At most this share of the network's own cases have a suspect finding.
FALSE_ALARMS = 0.05


@dataclass(frozen=True, repr=False)
class Surprise(Qualified):
    """How well an instance's findings fit together.

    `conflict` is in bits, and above 0 if the `findings` fit together worse than by chance.

    `probability` has each finding's, given all the others, the least first. The `suspect` ones are
    improbable enough to be slips: at most 1 in 20 of the network's own cases has any.
    """

    findings: Mapping[Label, Label]
    conflict: float
    probability: Mapping[Label, float]
    suspect: tuple[Label, ...] = ()

    def _lines(self, style: Style) -> Iterator[str]:
        fit = "worse than" if self.conflict > 0 else "at least as well as"
        yield f"The conflict is {self.conflict:.2f} bits: the findings fit together {fit} by chance."
        if self.suspect:
            yield f"Check the record of {each(self.suspect)} for a slip."
        else:
            yield "No finding is improbable enough to suggest a slip."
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
        suspects = {schema.names[o] for o in _suspects(model, case, logs)}
        suspect = tuple(name for name, _ in ranked if name in suspects)
        return Surprise(Frozen(schema.labelled(case.point)), conflict, Frozen(ranked), suspect)


def _suspects(model: ProbableModel, case: Case, logs: Array) -> Iterator[int]:
    """Yield the suspect findings, from the log-probability of the findings with each value put in."""
    floors = _least_probabilities(model)
    for o, own_logs in enumerate(np.split(logs, model.schema.starts[1:])):
        probabilities = normalised(own_logs)
        as_improbable = own_logs <= own_logs[case.point[o]] + TOLERANCE
        tail = probabilities[as_improbable].sum()
        contenders = np.count_nonzero(floors <= tail * (1 + TOLERANCE))
        if tail * max(contenders, 1) <= FALSE_ALARMS:
            yield o


def _least_probabilities(model: ProbableModel) -> Array:
    """Bound from below the probability that any other findings could give to a value of each observation.

    With nothing known of its descendants, that is an average over the rows of its own table.
    """
    inference = model.posteriors.inference
    members = inference.ancestors(model.schema.observations)
    informed = {parent for x in members for parent in inference.tables[x].axes[:-1]}
    floors = np.zeros(model.schema.width)
    for o in model.schema.observations:
        if o not in informed:
            floors[o] = normalised(inference.tables[o].logs()).min()
    return floors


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
