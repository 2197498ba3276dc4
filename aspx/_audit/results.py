"""What an audit found in a whole data set, and the tables and plain data that are made of it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field
from os import PathLike
from typing import Any, NamedTuple

from aspx._explanations.counterfactual.results import Counterfactual
from aspx._explanations.results import Frozen, Result, as_data
from aspx._lazy import pd
from aspx._variables.labels import Label
from aspx._variables.ranges import read_number
from aspx._variables.subgroups import Subgroups
from aspx._wording import Style

# What an observation can be to a row.
ROLES = ("flips", "critical", "potential", "undecided")


@dataclass(frozen=True, repr=False)
class Flip(Result):
    """A row whose decision changes with a protected observation alone, and its `twins` after such changes.

    `row` is its index label and `position` its place. `critical` says whether the observation is a critical
    influence on the target.
    """

    row: Label
    position: int
    observation: Label
    critical: bool
    evaluation: Mapping[Label, Label]
    twins: tuple[Mapping[Label, Label], ...]
    # If the observation is binned, the labels of its ranges.
    _ranges: tuple[Label, ...] = field(default=(), kw_only=True, compare=False)

    def _lines(self, style: Style) -> Iterator[str]:
        from aspx._audit.wording import flip_lines

        return flip_lines(self, style)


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

    def _lines(self, style: Style) -> Iterator[str]:
        from aspx._audit.wording import any_input_lines

        return any_input_lines(self, style)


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

    def _lines(self, style: Style) -> Iterator[str]:
        from aspx._audit.wording import statistic_lines

        return statistic_lines(self, style)


@dataclass(frozen=True, repr=False)
class Audit(Result):
    """The counterfactual explanation of each row in `index`, and what they add up to.

    These go by a row's position:

    - `joint_twins`: each minimal change of several protected observations that flips the row, where no one
      of them does. For the rows in `unsettled`, the search for those was cut.
    - `enough`: a prime implicant, where one was sought. For the rows in `unshortened` it has all their
      values, since the search reached its bound.
    - `reasons`: the number of prime implicants that were counted, and whether those are all.
    - `smallest`: a smallest change that flips a row that no single change does, where one was sought.
    - `recorded`: any decision that the data itself records.

    These are about the whole audit:

    - `about`: which model, data and options it is of.
    - `every_input`: whether the rows are all the possible inputs, once each.
    - `excluded`: the labels of the rows that were left out for an excluded combination.
    - `notes`: what it all holds for.
    - `ordered`: the observations whose values rise.
    - `subgroups`: for each protected observation, a few broad groups that hold most of the rows that it
      flips. `joint_subgroups` has those for the rows of `joint_twins`.
    - `timed_out`: each part that a timeout cut, with the number of rows or questions.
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
    ordered: tuple[Label, ...] = ()
    subgroups: Mapping[Label, Subgroups] = field(default_factory=Frozen)
    joint_subgroups: Subgroups | None = None
    # For each binned observation, every row's own number as it is printed, or None.
    _figures: Mapping[Label, tuple[str | None, ...]] = field(default_factory=Frozen)

    @property
    def biased(self) -> tuple[Label, ...]:
        """The labels of the rows that a change of one or more protected observations flips."""
        positions = {flip.position for flip in self.flips}.union(self.joint_twins)
        return tuple(self.index[position] for position in sorted(positions))

    @property
    def complete(self) -> bool:
        """Whether a timeout cut nothing, and all influences and flips by protected observations are known."""
        if self.timed_out or self.unsettled:
            return False
        if any(answer.flippable is None for answer in self.any_input):
            return False
        return all(explanation.complete for explanation in self.explanations)

    def groups(self) -> pd.DataFrame:
        """Count who is flipped by each protected observation alone, and which way, the commonest first.

        Each line has the number of `rows` with a `value` of a protected `observation` and a `decision`, whose
        twin with `twin_value` gets `twin_decision`. A row counts once for each twin.
        """
        table = []
        for name in self.protected:
            counts: Counter[tuple[Label, ...]] = Counter()
            for flip in self.flips:
                if flip.observation != name:
                    continue
                row = flip.evaluation
                for twin in flip.twins:
                    counts[row[name], twin[name], row[self.target], twin[self.target]] += 1
            table += [(name, *change, rows) for change, rows in counts.most_common()]
        columns = ["observation", "value", "twin_value", "decision", "twin_decision", "rows"]
        return pd.DataFrame(table, columns=columns, dtype=object).astype({"rows": int})

    def ranking(self) -> pd.DataFrame:
        """Rank each `observation` by the rows that it alone `flips`, and then by its `share`.

        That is its mean share of a row's prime implicants, or NaN. The other columns count the rows where it
        is `critical`, `potential` or `undecided`.
        """
        totals = sum(tally(self).values(), Counter[Any]())
        frame = pd.DataFrame({role: [totals[role, name] for name in self.observations] for role in ROLES})
        shares = [self.shares.get(name) for name in self.observations]
        frame.insert(0, "observation", pd.Series(self.observations, dtype=object))
        frame.insert(2, "share", pd.Series(shares, dtype=float))
        return frame.sort_values(["flips", "share"], ascending=False, kind="stable", ignore_index=True)

    def influence(self) -> pd.DataFrame:
        """Count each observation's influences in each predicted class.

        Each line has the class's `rows`, and in how many of them the observation is `critical`, or else
        `potential`.
        """
        sizes = Counter(explanation.value for explanation in self.explanations)
        counts_by_class = tally(self)
        table = []
        for value in self.classes:
            if not sizes[value]:
                continue
            counts = counts_by_class[value]
            for name in self.observations:
                table.append((value, name, sizes[value], counts["critical", name], counts["potential", name]))
        columns = ["class", "observation", "rows", "critical", "potential"]
        frame = pd.DataFrame(table, columns=columns, dtype=object)
        return frame.astype({"rows": int, "critical": int, "potential": int})

    def rows(self) -> pd.DataFrame:
        """Sum up each row.

        The columns have its `prediction`, its `critical` and `potential` observations, and those of the
        protected ones that `flips` it. The manual's page on audits has the others.
        """
        return pd.DataFrame(records(self), index=pd.Index(self.index)).drop(columns="row")

    def to_dict(self) -> dict[str, Any]:
        """Give the findings and a record for each row, without the witnesses of influences."""
        from aspx._audit import findings  # late, since it imports this module

        ranking = self.ranking().to_dict("records")
        for record in ranking:
            record["share"] = self.shares.get(record["observation"])  # None, where the table has NaN
        parts: dict[str, Any] = {
            "description": self.description,
            "settings": self.settings,
            "about": self.about,
            "target": self.target,
            "protected": self.protected,
            "complete": self.complete,
            "influence": self.influence().to_dict("records"),
            "ranking": ranking,
            "findings": [findings.as_record(finding) for finding in findings.findings(self)],
            "groups": self.groups().to_dict("records"),
            "biased": self.biased,
            "any_input": self.any_input,
            "flips": self.flips,
        }
        if self.joint_subgroups is not None:
            parts["joint_subgroups"] = findings.subgroups_record(self.joint_subgroups)
        if self.notes:
            parts["excluded"] = self.excluded
            parts["notes"] = self.notes
        if self.timed_out:
            parts["timed_out"] = self.timed_out
        if self.unshortened:
            parts["unshortened"] = [self.index[position] for position in self.unshortened]
        parts["statistics"] = self.statistics
        parts["rows"] = records(self)
        return dict(as_data(parts))

    def to_html(self) -> str:
        """Give the report, as one page that needs no other file."""
        from aspx._audit import report

        return report.page(self)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the report to a .html file, the rows to a .csv file, or both to a .json file."""
        from aspx._audit import report

        report.save(self, path)

    def _lines(self, style: Style) -> Iterator[str]:
        from aspx._audit.wording import audit_lines

        return audit_lines(self, style)


def distinct_explanations(audit: Audit) -> tuple[list[int], list[int]]:
    """Find the rows that share an explanation, as rows that are alike do.

    Give the first position of each distinct explanation, and for each row an index into those.
    """
    indices: dict[int, int] = {}
    first_positions: list[int] = []
    for position, explanation in enumerate(audit.explanations):
        if id(explanation) not in indices:
            indices[id(explanation)] = len(first_positions)
            first_positions.append(position)
    return first_positions, [indices[id(explanation)] for explanation in audit.explanations]


def roles(audit: Audit, explanation: Counterfactual) -> dict[str, list[Label]]:
    """List the observations that have each of the `ROLES` in one explanation."""
    critical = {influence.source for influence in explanation.critical}
    names_by_role = {
        "flips": {change.observation for change in explanation.flips},
        "critical": critical,
        "potential": {influence.source for influence in explanation.potential} - critical,
        "undecided": {source for source, _ in explanation.undecided},
    }
    return {role: [name for name in audit.observations if name in names_by_role[role]] for role in ROLES}


def tally(audit: Audit) -> dict[Label, Counter[tuple[str, Label]]]:
    """Count, for each class, the rows in which each observation has each role."""
    counts: dict[Label, Counter[tuple[str, Label]]] = {value: Counter() for value in audit.classes}
    first_positions, indices = distinct_explanations(audit)
    for index, copies in Counter(indices).items():
        explanation = audit.explanations[first_positions[index]]
        for role, names in roles(audit, explanation).items():
            for name in names:
                counts[explanation.value][role, name] += copies
    return counts


def own_figure(audit: Audit, position: int, name: Label) -> str | None:
    """Give the number that a row has for a binned observation, as text. None if it has no number."""
    figures = audit._figures.get(name)
    return None if figures is None else figures[position]


def twins_by_row(audit: Audit) -> dict[int, list[Changes]]:
    """List the changes of protected observations that flip each row, by position and in order."""
    found = {position: list(changes) for position, changes in audit.joint_twins.items()}
    for flip in audit.flips:
        recorded = [name for name in audit.observations if name in flip.evaluation]
        for twin in flip.twins:
            values = {name: twin[name] for name in recorded if twin[name] != flip.evaluation[name]}
            found.setdefault(flip.position, []).append(Changes(values, twin[audit.target]))
    return dict(sorted(found.items()))


def records(audit: Audit) -> list[dict[str, Any]]:
    """Make a record of each row, as `Audit.rows` and the CSV and JSON files have it."""
    unsettled = set(audit.unsettled)
    twins = twins_by_row(audit)
    single_flips = {(flip.position, flip.observation) for flip in audit.flips}
    found = []
    for position, explanation in enumerate(audit.explanations):
        names_by_role = roles(audit, explanation)
        smallest = audit.smallest.get(position)
        record = {
            "row": audit.index[position],
            "prediction": explanation.value,
            "critical": names_by_role["critical"],
            "potential": names_by_role["potential"],
            "flips": [name for name in audit.protected if (position, name) in single_flips],
            "twins": [change._asdict() for change in twins.get(position, ())],
            "biased": None if position in unsettled else position in twins,
            "probability": explanation.probability,
            "enough": audit.enough.get(position),
            "flipped_by": names_by_role["flips"],
            "smallest": [] if smallest is None else [smallest._asdict()],
            "undecided": names_by_role["undecided"],
        }
        if audit.recorded:
            record["recorded"] = audit.recorded[position]
        record["protected"] = _protected_values(audit, position)
        found.append(record)
    return found


def _protected_values(audit: Audit, position: int) -> dict[Label, Label]:
    """Give the protected values that a row records, with its own number in place of a range."""
    row = audit.explanations[position].evaluation
    values = {}
    for name in audit.protected:
        figure = own_figure(audit, position, name)
        if figure is not None:
            values[name] = read_number(figure)
        elif name in row:
            values[name] = row[name]
    return values
