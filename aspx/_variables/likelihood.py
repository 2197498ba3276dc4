"""An uncertain finding, which is Pearl's virtual evidence."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from aspx._arrays import Array
from aspx._errors import AspxError, a_type
from aspx._variables.labels import Label, number, plain, repeated
from aspx._variables.schema import Schema
from aspx._wording import shown


@dataclass(frozen=True, init=False, repr=False)
class Likelihood:
    """A value in an instance: how likely what was seen would be, under each of the variable's values.

    Only the weights' ratios matter, and a value that is left out weighs 0. Equal ones say "one of these". It
    moves every probability, but is never changed or freed, and is in no answer.

    >>> import aspx
    >>> unsure = aspx.Likelihood({"+": 0.9, "-": 0.1})
    >>> aspx.examples.admissions().evaluate({"work": "+", "first_time": "-", "exam": "-", "gpa": unsure})
    {'work': '+', 'first_time': '-', 'exam': '-', 'admit': '+'}
    """

    weights: tuple[tuple[Label, float], ...]

    def __init__(self, weights: Mapping[Label, float]) -> None:
        if not hasattr(weights, "items"):
            raise AspxError(f"a Likelihood maps values to weights, and is not made of {a_type(weights)}")
        for value, weight in weights.items():
            if not _is_weight(weight):
                raise AspxError(
                    f"the weight of {value!r} must be a finite number of at least 0, not {weight!r}"
                )
        pairs = tuple((plain(value), float(weight)) for value, weight in weights.items())
        if not any(weight for _, weight in pairs):
            raise AspxError("the weights of a Likelihood are all zero; give some value one above 0")
        object.__setattr__(self, "weights", pairs)

    def __repr__(self) -> str:
        return f"Likelihood({dict(self.weights)!r})"

    def __str__(self) -> str:
        return ", ".join(f"{shown(value)}: {weight:g}" for value, weight in self.weights)


def _is_weight(weight: object) -> bool:
    """Say whether this is a finite number of at least 0."""
    if not isinstance(weight, numbers.Number) or number(plain(weight)) is None:
        return False
    return 0 <= (number(weight) or 0) < math.inf


def by_code(likelihood: Likelihood, schema: Schema, x: int) -> Array:
    """Lay out a finding's weights by the codes of variable `x`, with 0 for each value that it leaves out."""
    codes = [schema.code(x, value) for value, _ in likelihood.weights]
    twice = repeated(codes)
    if twice:
        raise AspxError(f"{schema.names[x]!r} has two weights for {schema.label(x, twice[0])!r}; keep one")
    weights = np.zeros(schema.sizes[x])
    weights[codes] = [weight for _, weight in likelihood.weights]
    return weights
