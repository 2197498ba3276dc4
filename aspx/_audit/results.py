"""What an audit found in a whole data set."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from os import PathLike
from typing import Any, NamedTuple

from aspx._lazy import pd
from aspx._model.labels import Label
from aspx._results.base import Frozen, Result, as_data
from aspx._results.counterfactual import Counterfactual

# What an observation can be to a row.
ROLES = ("flips", "critical", "potential", "undecided")


@dataclass(frozen=True, repr=False)
class Flip(Result):
    """A row whose decision changes with a protected observation alone, and its `twins` after such changes.

    `row` is its index label and `position` its place. `twin` is the first of the twins. `critical` says
    whether the observation is a critical influence on the target.
    """

    row: Label
    position: int
    observation: Label
    critical: bool
    evaluation: Mapping[Label, Label]
    twin: Mapping[Label, Label]
    twins: tuple[Mapping[Label, Label], ...] = ()
    # If the observation is binned, the labels of its ranges.
    _ranges: tuple[Label, ...] = field(default=(), kw_only=True, compare=False)


class Changes(NamedTuple):
    """New `values` for several observations, and the `decision` that follows."""

    values: Mapping[Label, Label]
    decision: Label


@dataclass(frozen=True, repr=False)
class AnyInput(Result):
    """Whether a change among these `observations` flips the decision of any input, in the data or not.

    `flippable` is true with a `witness` of two evaluations, false by proof, or None if the search was cut.
    The proof covers complete inputs, which are not all that a `partial` classifier takes.
    """

    observations: tuple[Label, ...]
    flippable: bool | None
    witness: tuple[Mapping[Label, Label], ...]
    partial: bool = False
    # Whether a timeout cut the search, and not a bound on the work.
    _timed_out: bool = field(default=False, kw_only=True, compare=False)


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
    """The counterfactual explanation of each row in `index`, and what they add up to.

    These go by a row's position. `joint` has a change of several protected observations that flips it,
    where no one of them does; for `unsettled` rows, the search for one was cut. Where they were sought,
    `enough` has a prime implicant, and `smallest` a smallest change that flips a row that no single change
    does. For `unshortened` rows, `enough` has all their values, since the search reached its bound.
    `joint_twins` has every minimal joint change. `reasons` has the number of prime implicants that were
    counted, and whether those are all. `recorded` has any decision that the data itself records.

    `about` says which model, data and options it is of, and `every_input` that the rows are all of Σ.
    The rows that were left out as `excluded` go by their labels. `notes` say what it all holds for.
    `timed_out` has each part of the audit that a timeout cut, with the number of rows or questions.
    """

    target: Label
    classes: tuple[Label, ...]
    observations: tuple[Label, ...]
    protected: tuple[Label, ...]
    index: tuple[Label, ...]
    explanations: tuple[Counterfactual, ...]
    flips: tuple[Flip, ...]
    statistics: tuple[Statistic, ...]
    description: str
    _: KW_ONLY
    joint: Mapping[Label, Changes] = field(default_factory=Frozen)
    unsettled: tuple[int, ...] = ()
    any_input: tuple[AnyInput, ...] = ()
    enough: Mapping[Label, Mapping[Label, Label]] = field(default_factory=Frozen)
    smallest: Mapping[Label, Changes] = field(default_factory=Frozen)
    shares: Mapping[Label, float] = field(default_factory=Frozen)
    domains: Mapping[Label, tuple[Label, ...]] = field(default_factory=Frozen)
    binned: tuple[Label, ...] = ()
    index_name: Label | None = None
    settings: Mapping[Label, str] = field(default_factory=Frozen)
    joint_twins: Mapping[Label, tuple[Changes, ...]] = field(default_factory=Frozen)
    reasons: Mapping[Label, tuple[int, bool]] = field(default_factory=Frozen)
    recorded: tuple[Label, ...] = ()
    every_input: bool = False
    about: Mapping[Label, str] = field(default_factory=Frozen)
    excluded: tuple[Label, ...] = ()
    notes: tuple[str, ...] = ()
    unshortened: tuple[int, ...] = ()
    timed_out: Mapping[Label, int] = field(default_factory=Frozen)

    @property
    def biased(self) -> tuple[Label, ...]:
        """The labels of the rows that a change of one or more protected observations flips."""
        return tuple(
            self.index[at] for at in sorted({flip.position for flip in self.flips}.union(self.joint))
        )

    @property
    def complete(self) -> bool:
        """Whether a timeout cut nothing, and all influences and flips by protected observations are known."""
        if self.timed_out:
            return False
        proved = all(answer.flippable is not None for answer in self.any_input)
        return proved and not self.unsettled and all(x.complete for x in self.explanations)

    def groups(self) -> pd.DataFrame:
        """The number of `rows` with a `value` of a protected `observation` and a `decision`, whose twin
        with `twin_value` gets `twin_decision`. The most come first. A row counts once for each twin.
        """
        table = []
        for x in self.protected:
            counts = Counter(
                (flip.evaluation[x], twin[x], flip.evaluation[self.target], twin[self.target])
                for flip in self.flips
                if flip.observation == x
                for twin in flip.twins
            )
            table += [(x, *key, rows) for key, rows in counts.most_common()]
        columns = ["observation", "value", "twin_value", "decision", "twin_decision", "rows"]
        return pd.DataFrame(table, columns=columns, dtype=object).astype({"rows": int})

    def ranking(self) -> pd.DataFrame:
        """For each `observation`: the rows that it alone `flips`; its mean `share` of a row's prime
        implicants, or NaN; and the rows where it is `critical`, `potential` or `undecided`.
        """
        counts = sum(tally(self).values(), Counter[Any]())
        frame = pd.DataFrame({kind: [counts[kind, name] for name in self.observations] for kind in ROLES})
        frame.insert(0, "observation", pd.Series(self.observations, dtype=object))
        frame.insert(
            2, "share", pd.Series([self.shares.get(name) for name in self.observations], dtype=float)
        )
        return frame.sort_values(["flips", "share"], ascending=False, kind="stable", ignore_index=True)

    def influence(self) -> pd.DataFrame:
        """For each predicted class and observation: the class's `rows`, and in how many of them the
        observation is `critical`, or else `potential`.
        """
        sizes = Counter(explanation.value for explanation in self.explanations)
        counts = tally(self)
        table = [
            (value, name, sizes[value], counts[value]["critical", name], counts[value]["potential", name])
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
        protected ones that `flips` it. docs/audits.md has the other columns.
        """
        return pd.DataFrame(records(self), index=pd.Index(self.index)).drop(columns="row")

    def to_dict(self) -> dict[str, Any]:
        """The findings and a record for each row, without the witnesses of influences."""
        parts = {
            "description": self.description,
            "settings": self.settings,
            "about": self.about,
            "target": self.target,
            "protected": self.protected,
            "complete": self.complete,
            "influence": self.influence().to_dict("records"),
            "ranking": [
                r | {"share": self.shares.get(r["observation"])} for r in self.ranking().to_dict("records")
            ],
            "groups": self.groups().to_dict("records"),
            "biased": self.biased,
            "any_input": self.any_input,
            "flips": self.flips,
        }
        parts |= {"excluded": self.excluded, "notes": self.notes} if self.notes else {}
        if self.timed_out:
            parts["timed_out"] = self.timed_out
        if self.unshortened:
            parts["unshortened"] = [self.index[at] for at in self.unshortened]
        return dict(as_data(parts | {"statistics": self.statistics, "rows": records(self)}))

    def to_html(self) -> str:
        """The report, as one page that needs no other file."""
        from aspx._audit import report  # late, since the report imports this module

        return report.report(self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the report to a .html file, the rows to a .csv file, or both to a .json file."""
        from aspx._audit import report

        report.save(self, path)


def roles(audit: Audit, explanation: Counterfactual) -> dict[str, list[Label]]:
    """The observations in each of the `ROLES`."""
    critical = {influence.source for influence in explanation.critical}
    potential = {influence.source for influence in explanation.potential} - critical
    flips = {change.observation for change in explanation.flips}
    kinds = zip(ROLES, (flips, critical, potential, dict(explanation.undecided)), strict=True)
    return {kind: [name for name in audit.observations if name in names] for kind, names in kinds}


def tally(audit: Audit) -> dict[Label, Counter[tuple[str, Label]]]:
    """For each class, the rows in which each observation has each role. Like rows share an explanation."""
    counts: dict[Label, Counter[tuple[str, Label]]] = {value: Counter() for value in audit.classes}
    copies = Counter(map(id, audit.explanations))
    for key, explanation in {id(x): x for x in audit.explanations}.items():
        for kind, names in roles(audit, explanation).items():
            for name in names:
                counts[explanation.value][kind, name] += copies[key]
    return counts


def twins(audit: Audit) -> dict[int, list[Changes]]:
    """By position, in order: each change that protected observations flip a row with."""
    found = {at: list(audit.joint_twins.get(at, [changes])) for at, changes in audit.joint.items()}
    for flip in audit.flips:
        recorded = [name for name in audit.observations if name in flip.evaluation]
        for twin in flip.twins:
            values = {name: twin[name] for name in recorded if twin[name] != flip.evaluation[name]}
            found.setdefault(flip.position, []).append(Changes(values, twin[audit.target]))
    return dict(sorted(found.items()))


def records(audit: Audit) -> list[dict[str, Any]]:
    unsettled, changes = set(audit.unsettled), twins(audit)
    flips = {(flip.position, flip.observation) for flip in audit.flips}

    def record(at: int, explanation: Counterfactual) -> dict[str, Any]:
        found = roles(audit, explanation)
        return {
            "row": audit.index[at],
            "prediction": explanation.value,
            "critical": found["critical"],
            "potential": found["potential"],
            "flips": [name for name in audit.protected if (at, name) in flips],
            "twins": [change._asdict() for change in changes.get(at, ())],
            "biased": None if at in unsettled else at in changes,
            "probability": explanation.probability,
            "enough": audit.enough.get(at),
            "flipped_by": found["flips"],
            "smallest": [audit.smallest[at]._asdict()] if at in audit.smallest else [],
            "undecided": found["undecided"],
        } | ({"recorded": audit.recorded[at]} if audit.recorded else {})

    return [record(at, explanation) for at, explanation in enumerate(audit.explanations)]
