"""Chooses the evaluations that bear on a classification's influences.

Definition 3 asks only whether certain evaluations exist, and reads only a *family*: a classification and
its influencers. So any rows that keep a witness for each such question give the same answers as Σ. That
holds of the shipped encodings alone, so this is an accelerator.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeAlias

import numpy as np

from aspx._arrays import Array, Codes
from aspx._model.model import Model


class Row(NamedTuple):
    """An evaluation, as changes to one that many rows share."""

    base: Codes
    changes: tuple[tuple[int, int], ...] = ()

    def at(self, x: int) -> int:
        return next((code for variable, code in self.changes if variable == x), self.base[x])

    def codes(self) -> Codes:
        codes = list(self.base)
        for x, code in self.changes:
            codes[x] = code
        return tuple(codes)


class Near(NamedTuple):
    """Cases that differ from an evaluation in one influencer: which, its code, and the classification's."""

    changed: Array
    codes: Array
    outcomes: Array
    row: Callable[[int], Row]


# An influencer, its code, and the classification's code.
Pivot: TypeAlias = tuple[int, int, int]
# Two evaluations that agree on the other influencers. The first has the pivot's codes, the second neither.
Pair: TypeAlias = tuple[Row, Row]


class Family(ABC):
    def __init__(self, model: Model, classification: int) -> None:
        self.model, self.classification = model, classification
        self.influencers = [a for a, b in model.edges if b == classification]

    def whole(self) -> Array | None:
        """An evaluation for each distinct case of the family, if they are few."""
        return None

    @abstractmethod
    def pairs(self, evaluation: Codes) -> Mapping[Pivot, Pair]:
        """A pair for each pivot found so far: among them, all of this evaluation's but the undecided.

        A pivot's pair does not depend on which evaluations were asked about before.
        """

    def undecided(self, evaluation: Codes) -> list[int]:
        """The influencers that `pairs` could neither witness nor rule out."""
        return []

    def near(self, evaluation: Codes) -> Near:
        """This serves where a case is a point: where every observation that matters is an influencer."""
        changed, codes, outcomes = self.model.neighbours(evaluation)
        width, influences = self.model.schema.width, np.zeros(len(evaluation), bool)
        influences[self.influencers] = True
        kept = influences[changed] & (outcomes == evaluation[width:])[:, influences[width:]].all(axis=1)
        changed, codes, outcomes = changed[kept], codes[kept], outcomes[kept]

        def row(at: int) -> Row:
            return Row(
                evaluation, ((int(changed[at]), int(codes[at])), *enumerate(outcomes[at].tolist(), width))
            )

        return Near(changed, codes, outcomes[:, self.classification - width], row)


def flat_pair(evaluation: Codes, o: int, code: int, other: int, outcome: int) -> Pair:
    """With one classification: the evaluation, with `code` for `o`; and with the `other`, which flips it."""
    return Row(evaluation, ((o, code),)), Row(evaluation, ((o, other), (len(evaluation) - 1, outcome)))
