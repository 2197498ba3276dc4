"""Results that may yet come in, and the classifier that allows for them. Several kinds are about these."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from aspx._arrays import UNOBSERVED
from aspx._classifiers.network.posteriors import Posteriors
from aspx._classifiers.network.probable import ProbableModel, probable
from aspx._errors import AspxError, listing
from aspx._explanations.explanandum import Case, Explanandum
from aspx._explanations.pending_decisions import PendingDecisions
from aspx._explanations.question import Question, R
from aspx._inference.unobserved import rounding_slack, with_pending
from aspx._model.decider import Decider
from aspx._model.decision import TOLERANCE
from aspx._tuning import TUNING
from aspx._variables.domain import Domain
from aspx._variables.labels import Label, PendingValue, several
from aspx._variables.schema import Schema, number_influences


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
        self.observations = explanandum.unobserved if names is None else self._find(several(names))
        self.names = tuple(self.schema.names[o] for o in self.observations)
        recorded = [self.schema.names[o] for o in self.observations if o in explanandum.observed]
        if recorded:
            raise AspxError(
                f"only what is unobserved can be pending, and the instance gives {listing(recorded)}; "
                "take that out of pending= (--pending)"
            )

    def _find(self, names: Sequence[Label]) -> list[int]:
        """Find the numbers of some observations. One of the network's hidden variables gets its own error."""
        whole = self._explanandum.whole
        hidden = [whole.schema.names[c] for c in whole.schema.classifications if c != whole.target]
        for name in names:
            if name in hidden:
                raise AspxError(
                    f"{name!r} is hidden, so it cannot be pending; make the classifier with "
                    "observations='all' (--observations all)"
                )
        return self.schema.find_observations(names)

    def findings(self, case: Case) -> dict[int, int]:
        """Map each recorded observation to its code in this case."""
        return dict(zip(self._explanandum.observed, case.point, strict=True))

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
        explanandum.observed = (*self._explanandum.observed, *self.observations)
        return explanandum

    def _network(self, classifier: ProbableModel, case: Case | None) -> ProbableModel:
        """Build the network of pending results, in which the value `unobserved` sums its observation out."""
        recorded = self._explanandum.observed
        domains = classifier.schema.domains
        width = classifier.schema.width
        original = classifier.posteriors
        inference, numbers = with_pending(original.inference, recorded, self.observations, original.numbers)

        findings = [domains[o] for o in recorded]
        if case is not None:
            own_value = {at: slice(code, code + 1) for at, code in enumerate(case.point)}
            tables = [table.narrowed(own_value) for table in inference.tables]
            inference = inference.having(tables, inference.width)
            findings = [Domain(each.name, each.labels[own_value[at]]) for at, each in enumerate(findings)]
        pending = [
            Domain(domains[o].name, [*domains[o].labels, PendingValue.UNOBSERVED]) for o in self.observations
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
        recorded = self._explanandum.observed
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
        return decider.tabulate() if decider.count <= TUNING.table_up_to else decider

    def _slack(self, classifier: ProbableModel) -> float:
        """Bound how far the log-odds in the network of pending results can be from the classifier's."""
        recorded = self._explanandum.observed
        sizes = classifier.schema.sizes
        asked = classifier.posteriors.numbers
        settled = [*recorded, *asked] if len(asked) == 1 else list(recorded)
        slack = rounding_slack(classifier.posteriors.inference, settled, self.observations)
        evaluations = math.prod(sizes[o] for o in (*recorded, *self.observations))
        if evaluations > TUNING.table_up_to:  # it may then decide by integer weights
            slack += classifier.widest_tolerance * max(sizes[classifier.schema.width :])
        return slack

    def check_possible(self, case: Case) -> None:
        """Refuse a case that would be excluded whatever its unobserved values are."""
        whole = self._explanandum.whole
        recorded = self._explanandum.observed
        named = [o for o in whole.model.exclusions.observations if o not in recorded]
        if not named:
            return
        observed = tuple(sorted([*recorded, *named]))
        backend = whole.restricted(observed).flat.backend
        box = backend.space.full
        for o, code in self.findings(case).items():
            box = backend.space.narrowed(box, observed.index(o), [code])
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


class PendingQuestion(Question[R]):
    """A kind about the `pending` observations, which by default are all that the instance leaves out."""

    partial = True

    def prepare(self) -> None:
        super().prepare()
        self._pending = Pending(self.explanandum, self.options.pending)
