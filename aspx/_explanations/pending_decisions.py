"""Decides a case with some pending results in, exactly as the classifier does with those findings.

The search for results runs on one network, in which each pending observation has one more value that sums it
out. That network can differ a little from the classifier: a rounded table counts as published only once a
finding descends from it, and a wide naive Bayes classifier decides by integer weights. Together those move
the log-odds by no more than some slack. So the network decides where its margin is wider than that, and the
classifier itself everywhere else.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from aspx._arrays import IMPOSSIBLE, UNOBSERVED, Array, Codes
from aspx._boxes import Box, Search
from aspx._classifiers.filtered import Filtered
from aspx._classifiers.function.function import Function
from aspx._classifiers.network.probable import ProbableModel, probable
from aspx._classifiers.network.search.oracle import NetworkOracle
from aspx._model.decision import choose
from aspx._variables.schema import Schema


class PendingDecisions(Function):
    """A decider that follows the `network` of pending results, and the `classifier` on close calls.

    The network has the recorded and the pending observations, which are these `observations` of the
    classifier. For each of them, `codes` has the classifier's code for each of the network's values.
    """

    def __init__(
        self,
        network: ProbableModel,
        classifier: ProbableModel,
        observations: Sequence[int],
        codes: Sequence[Array],
        slack: float,
    ) -> None:
        super().__init__(network.schema)
        self._network = network
        self._classifier = classifier
        self._observations = observations
        self._codes = codes
        self._slack = slack

    def decide(self, points: Array) -> Array:
        outcomes = np.empty((len(points), len(self.schema.classifications)), int)
        close = np.zeros(len(points), bool)
        for at, c in enumerate(self.schema.classifications):
            logs = self._network.logs(points, c)
            threshold = self._network.threshold_of(c)
            codes = choose(logs, threshold)
            at_worst = choose(logs + self._handicaps(c)[codes], threshold)
            outcomes[:, at] = codes
            close |= (at_worst != codes) & (codes != IMPOSSIBLE)
        if close.any():
            outcomes[close] = self._classifier.outcomes(self._as_findings(points[close]))
        return outcomes

    def only(self, schema: Schema, c: int) -> PendingDecisions:
        in_classifier = c - self.schema.width + self._classifier.schema.width
        network = probable(self._network.flat(c))
        classifier = probable(self._classifier.flat(in_classifier))
        return PendingDecisions(network, classifier, self._observations, self._codes, self._slack)

    def evaluations(self) -> Search:
        return NetworkOracle(self._network).evaluations()

    def counterexample(self, box: Box, c: int, code: int) -> Codes | None:
        return self.counterexamples(c, code).find(box)

    def counterexamples(self, c: int, code: int) -> Search:
        """Search the network with the slack against this value. Pass over points that really have it."""
        posteriors = self._network.posteriors
        weights = np.exp(self._handicaps(c)[code])
        inference = posteriors.inference.weighing({posteriors.variables[c]: weights})
        handicapped = replace(posteriors, inference=inference)
        oracle = NetworkOracle(replace(self._network, decider=handicapped, posteriors=handicapped))

        def keeps_decision(points: Array) -> Array:
            return np.asarray(self.decide(points)[:, c - self.schema.width] == code)

        return Filtered(oracle.counterexamples(c, code), barred=keeps_decision, split=self._without_point)

    def _handicaps(self, c: int) -> Array:
        """For each decision, find the worst change to the log-probabilities within the slack."""
        handicaps = -self._slack * np.eye(self.schema.sizes[c])
        threshold = self._network.threshold_of(c)
        if threshold is not None:
            handicaps[:, threshold.code] = self._slack
            handicaps[threshold.code, threshold.code] = -self._slack
        return handicaps

    def _as_findings(self, points: Array) -> Array:
        """Turn points of the network into partial points of the classifier."""
        findings = np.full((len(points), self._classifier.schema.width), UNOBSERVED)
        for at, (o, codes) in enumerate(zip(self._observations, self._codes, strict=True)):
            findings[:, o] = codes[points[:, at]]
        return findings

    def _without_point(self, box: Box, point: Codes) -> Iterator[Box]:
        """Split a box into boxes that hold all its points but this one."""
        for o, field in enumerate(self.space.fields):
            own = self.space.bit(o, point[o])
            if box & field != own:
                yield box & ~own
                box = (box & ~field) | own
