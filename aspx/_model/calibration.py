"""The curve by which scikit-learn's CalibratedClassifierCV turns a model's score into a probability."""

from typing import NamedTuple

import numpy as np

from aspx._arrays import Array

METHODS = ("sigmoid", "isotonic", "temperature")
# What temperature scaling adds to a probability before it takes the logarithm.
_SMALLEST_PROBABILITY = 1e-12


class Calibration(NamedTuple):
    """A monotone curve for two classes, which takes a score, or a probability if it is `of_probability`.

    Its `parameters` are a slope and an intercept for "sigmoid", one factor for "temperature", and for
    "isotonic" the scores at its corners followed by the probabilities there.
    """

    method: str
    parameters: tuple[float, ...]
    of_probability: bool

    def probabilities(self, responses: Array) -> Array:
        """Give both classes' probabilities, by the same steps as scikit-learn."""
        if self.method == "temperature":
            return self._tempered(responses)
        if self.method == "sigmoid":
            slope, intercept = self.parameters
            second = sigmoid(-(slope * responses.astype(float) + intercept))
        else:
            scores, probabilities = np.reshape(self.parameters, (2, -1))
            second = np.interp(responses, scores, probabilities).astype(responses.dtype)
        second = second.astype(float)
        return np.column_stack([1 - second, second])

    def _tempered(self, responses: Array) -> Array:
        """Give both classes' probabilities by temperature scaling: the softmax of their scaled logits."""
        if self.of_probability:
            both = np.column_stack([1 - responses, responses])
            logits = np.log(both.clip(min=0) + _SMALLEST_PROBABILITY)
        else:
            logits = np.column_stack([-responses, responses])
        return softmax(self.parameters[0] * logits.astype(float))


def sigmoid(scores: Array) -> Array:
    """Apply the logistic function, rounded as the libraries do, since a threshold may equal a probability."""
    if scores.dtype == np.float32:
        with np.errstate(over="ignore"):
            odds_against = np.exp(-scores.astype(float)).astype(np.float32)
        return np.asarray(1 / (odds_against + 1))
    from scipy.special import expit

    return np.asarray(expit(scores))


def softmax(scores: Array) -> Array:
    shares = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(shares / shares.sum(axis=1, keepdims=True))
