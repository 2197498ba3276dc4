"""A path walk: one change after another, until the decision flips."""

from collections.abc import Mapping
from dataclasses import dataclass

from aspx._model.labels import Label
from aspx._results.base import Explanation, Result


@dataclass(frozen=True, repr=False)
class Step(Result):
    """One change, the `reason` for it ("critical", "potential" or "random"), and the evaluation after it."""

    observation: Label
    old: Label
    new: Label
    reason: str
    evaluation: Mapping[Label, Label]


@dataclass(frozen=True, repr=False)
class Walk(Explanation):
    """The steps taken from `target` = `value`. It has not `flipped` if it ran out of steps or of moves."""

    target: Label
    value: Label
    guided: bool
    steps: tuple[Step, ...]
    flipped: bool
