"""What an audit found in a whole data set."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any

import pandas as pd

from aspx._model.labels import Label
from aspx._presentable import presenter
from aspx._results.base import Result, as_data
from aspx._results.counterfactual import Counterfactual


@dataclass(frozen=True, repr=False)
class Flip(Result):
    """A row whose decision changes with a protected observation alone, and its `twin` after that change.

    `row` is its index label and `position` its place. The influence is `critical` if every other value flips.
    """

    row: Label
    position: int
    observation: Label
    critical: bool
    evaluation: Mapping[Label, Label]
    twin: Mapping[Label, Label]


@dataclass(frozen=True, repr=False)
class Statistic(Result):
    """The number and length of one kind of explanation over `rows` rows.

    `single` is the share of them with exactly one. If any were `cut_short`, the count is a lower bound.
    """

    kind: str
    rows: int
    mean_count: float
    single: float
    mean_length: float
    cut_short: int


@dataclass(frozen=True, repr=False)
class Audit(Result):
    """The counterfactual explanation of each row in `index`, and what they add up to."""

    target: Label
    classes: tuple[Label, ...]
    observations: tuple[Label, ...]
    protected: tuple[Label, ...]
    index: tuple[Label, ...]
    explanations: tuple[Counterfactual, ...]
    flips: tuple[Flip, ...]
    statistics: tuple[Statistic, ...]
    description: str

    def influence(self) -> pd.DataFrame:
        """For each predicted class and observation: the class's `rows`, and in how many of them the
        observation is `critical`, or else `potential`.
        """
        sizes = Counter(explanation.value for explanation in self.explanations)
        counts = Counter(
            (explanation.value, kind, name)
            for explanation in self.explanations
            for kind, names in sources(self, explanation).items()
            for name in names
        )
        table = [
            (value, name, sizes[value], counts[value, "critical", name], counts[value, "potential", name])
            for value in self.classes
            if sizes[value]
            for name in self.observations
        ]
        frame = pd.DataFrame(
            table, columns=["class", "observation", "rows", "critical", "potential"], dtype=object
        )
        return frame.astype({"rows": int, "critical": int, "potential": int})

    def rows(self) -> pd.DataFrame:
        """For each row: its `prediction`, its `critical` and `potential` observations, and those of the
        protected ones that `flips` it.
        """
        return pd.DataFrame(records(self), index=pd.Index(self.index)).drop(columns="row")

    def to_dict(self) -> dict[str, Any]:
        """The findings and a record for each row, without the witnesses."""
        influence = self.influence().to_dict("records")
        parts = {
            "description": self.description,
            "target": self.target,
            "protected": self.protected,
            "influence": influence,
            "flips": self.flips,
        }
        return dict(as_data(parts | {"statistics": self.statistics, "rows": records(self)}))

    def to_html(self) -> str:
        """The report, as one page that needs no other file."""
        return str(presenter("report").report(self))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the report to a .html file, the rows to a .csv file, or both to a .json file."""
        presenter("report").save(self, path)


def sources(audit: Audit, explanation: Counterfactual) -> dict[str, list[Label]]:
    critical = {influence.source for influence in explanation.critical}
    potential = {influence.source for influence in explanation.potential} - critical
    kinds = {"critical": critical, "potential": potential}
    return {kind: [name for name in audit.observations if name in names] for kind, names in kinds.items()}


def records(audit: Audit) -> list[dict[str, Any]]:
    flips: dict[int, list[Label]] = {}
    for flip in audit.flips:
        flips.setdefault(flip.position, []).append(flip.observation)
    return [
        {
            "row": row,
            "prediction": explanation.value,
            **sources(audit, explanation),
            "flips": flips.get(at, []),
        }
        for at, (row, explanation) in enumerate(zip(audit.index, audit.explanations, strict=True))
    ]
