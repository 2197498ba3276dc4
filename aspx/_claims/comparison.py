"""Says what changed between two classifiers: in a data set, in their tables, and over every input."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from aspx._arrays import IMPOSSIBLE, UNOBSERVED, Array
from aspx._asp.definition import Definition
from aspx._asp.library import encodings_path
from aspx._claims.equivalent import Equivalent
from aspx._claims.verdicts import PROVED, UNDECIDED, VIOLATED, Verdict
from aspx._claims.verify import Verifier, make_subject
from aspx._classifiers.classifier import Classifier, model_of
from aspx._classifiers.combined.build import combine
from aspx._classifiers.saving import target_threshold
from aspx._clock import Clock
from aspx._errors import AspxError, listing
from aspx._explainer.explainer import Explainer
from aspx._explainer.from_data import read_points
from aspx._explanations.results import Frozen
from aspx._model.model import DifferingTables, Model
from aspx._presentable import Presentable
from aspx._variables.labels import Label
from aspx._variables.subgroups import Subgroups, broad_groups
from aspx._wording import Style, counted, each, exact_chance, settings, shown

# The names of the two decisions, once the classifiers have been combined.
_DECISIONS = ("the old classifier", "the new classifier")
_EQUIVALENCE = {
    PROVED: "Equivalence is proved: the two decide every input alike.",
    VIOLATED: "Equivalence is violated: the two decide some inputs differently.",
    UNDECIDED: "Equivalence is undecided.",
}
# Groups are sought for so many of the moves, those of the most rows.
_MOVES_WITH_GROUPS = 4
# Reasons are sought for so many rows, and so many for each.
_ROWS_WITH_REASONS = 20
_REASONS_A_ROW = 10
# A reason is printed if it covers this share of the rows that differ.
_WIDE_SHARE = 0.05


class Move(NamedTuple):
    """So many `rows` go from an `old` decision to a `new`. Any `groups` hold most of them."""

    old: Label
    new: Label
    rows: int
    groups: Subgroups | None

    def lines(self, binned: Collection[Label]) -> Iterator[str]:
        verb = "goes" if self.rows == 1 else "go"
        count = f"{counted(self.rows, 'row')} {verb} from {shown(self.old)} to {shown(self.new)}."
        if self.groups is None or not self.groups.groups:
            yield count
            return
        groups, held, _ = self.groups
        which = "This group holds" if len(groups) == 1 else "These groups, which may overlap, hold"
        how_many = "all" if held == self.rows else f"{held:,}"
        yield f"{count} {which} {how_many} of them:"
        for conditions, moved, size in groups:
            phrases = (f"{shown(name)} {'' if name in binned else '= '}{words}" for name, words in conditions)
            yield f"  {moved:,} of the {counted(size, 'row')} with {'; '.join(phrases)}"


class Reason(NamedTuple):
    """A reason why two classifiers differ.

    Any input with these `values` gets these two `decisions`, and so many `rows` have them.
    """

    values: Mapping[Label, Label]
    decisions: tuple[Label, Label]
    rows: int


class RowChanges(NamedTuple):
    """How two classifiers differ on a data set.

    Of so many `rows`, some are `impossible` for a classifier, and some `differ`, in one of the `moves`. The
    `reasons` are those that were found, the widest first, and leave some rows `unexplained`. The search for
    them may have `timed_out`.
    """

    rows: int
    impossible: int
    differ: int
    moves: list[Move]
    reasons: list[Reason]
    unexplained: int
    timed_out: bool
    # The observations whose values are ranges.
    binned: Collection[Label]

    def lines(self, style: Style) -> Iterator[str]:
        yield f"The two classifiers differ on {self.differ:,} of {counted(self.rows, 'row')}."
        if self.impossible:
            yield f"For one of them, {counted(self.impossible, 'row')} cannot occur."
        for move in self.moves:
            yield from move.lines(self.binned)
        if self.differ:
            yield from self._reason_lines(style)

    def _reason_lines(self, style: Style) -> Iterator[str]:
        """List the reasons that are wide enough, or say why there are none."""
        wide = [reason for reason in self.reasons if reason.rows >= _WIDE_SHARE * self.differ]
        if wide:
            yield "Values that are enough for the change, whatever the other values are:"
        for values, (old, new), rows in wide[: style.most]:
            reason = settings(values) or "(any input)"
            yield f"  {counted(rows, 'row')}, from {shown(old)} to {shown(new)}: {reason}"
        if self.timed_out:
            yield "Time ran out in the search for values that are enough for the change. Raise --timeout."
        elif not wide:
            yield (
                "No values are listed as enough for the change, since none that were found cover "
                f"{_WIDE_SHARE:.0%} of the rows that differ."
            )


@dataclass(frozen=True, repr=False)
class Comparison(Presentable):
    """What changed between two classifiers, and the `verdict` on their equivalence.

    `in_data` is there if data was given, and `tables` if both are networks. Each may have a threshold.
    """

    in_data: RowChanges | None
    tables: DifferingTables | None
    thresholds: tuple[tuple[Label, float] | None, ...]
    verdict: Verdict

    def _lines(self, style: Style) -> Iterator[str]:
        if self.in_data is not None:
            yield from self.in_data.lines(style)
            yield ""
        edits = [] if self.tables is None else list(_tables_in_words(self.tables))
        old, new = self.thresholds
        if old != new:
            edits.append(f"The threshold was {_threshold_in_words(old)}, and is {_threshold_in_words(new)}.")
        if edits:
            yield from [*edits, ""]
        yield _EQUIVALENCE[self.verdict.status]
        yield from self.verdict._details(style)


def _tables_in_words(tables: DifferingTables) -> Iterator[str]:
    if not any(tables):
        yield "The two networks have the same tables."
    if len(tables.changed) == 1:
        yield f"The networks differ in the table of {each(tables.changed)}."
    elif tables.changed:
        yield f"The networks differ in {len(tables.changed):,} tables, those of {each(tables.changed)}."
    if tables.only_ours:
        yield f"Only the old network has {each(tables.only_ours)}."
    if tables.only_theirs:
        yield f"Only the new network has {each(tables.only_theirs)}."


def _threshold_in_words(threshold: tuple[Label, float] | None) -> str:
    if threshold is None:
        return "not set"
    value, level = threshold
    return f"{exact_chance(level)} for {shown(value)}"


def compare(old: Classifier, new: Classifier, data: Any, seconds: float) -> Comparison:
    """Compare two classifiers' targets, with so many seconds for proofs. The `data` may be None."""
    both = combine(dict(zip(_DECISIONS, (old, new), strict=True)))
    _check_classes(both)
    clock = Clock(seconds)
    # Faults of the data are reported first, and as the data's.
    rows = None if data is None else read_points(both, data)
    verdict = _equivalence(old, new, data, seconds)
    in_data = None if rows is None else _row_changes(both, *rows, clock)
    old_model, new_model = model_of(old), model_of(new)
    thresholds = target_threshold(old_model), target_threshold(new_model)
    return Comparison(in_data, old_model.differing_tables(new_model), thresholds, verdict)


def _check_classes(both: Classifier) -> None:
    old, new = (both.domains[name] for name in _DECISIONS)
    unshared = [label for label in (*old, *new) if (label in old) != (label in new)]
    if unshared:
        raise AspxError(
            f"only one of the classifiers can decide {listing(unshared)}; give them the same classes"
        )


def _equivalence(old: Classifier, new: Classifier, data: Any, seconds: float) -> Verdict:
    """Settle whether the two decide alike, in words that call them old and new."""
    model = model_of(new)
    assert model.target is not None  # or they could not have been combined
    claim = Equivalent(Classifier(model.flat(model.target)))
    subject = make_subject(old, None, data, None)
    (verdict,) = Verifier(subject, claim, seconds, n_jobs=1, places=["comparing the two"]).run()
    outcomes = []
    for outcome in verdict.outcomes:
        decisions = Frozen(zip(_DECISIONS, outcome.decisions.values(), strict=True))
        outcomes.append(replace(outcome, decisions=decisions))
    # The rows are counted apart from it.
    return replace(verdict, outcomes=tuple(outcomes), data_rows=None)


def _row_changes(both: Classifier, model: Model, points: Array, clock: Clock) -> RowChanges:
    """Count the points that move each way, and find groups and reasons for them."""
    old_classes, new_classes = (both.domains[name] for name in _DECISIONS)
    new_codes = np.array([new_classes.index(label) for label in old_classes])
    old_decisions, new_decisions = model.outcomes(points).T
    possible = old_decisions != IMPOSSIBLE
    differ = possible & (new_codes[old_decisions] != new_decisions)

    moves: list[Move] = []
    counts = Counter(zip(old_decisions[differ].tolist(), new_decisions[differ].tolist(), strict=True))
    for (old, new), count in counts.most_common():
        groups = None
        if len(moves) < _MOVES_WITH_GROUPS:
            groups = broad_groups(points, model.schema, (old_decisions == old) & (new_decisions == new))
        moves.append(Move(old_classes[old], new_classes[new], count, groups))

    reasons, unexplained = _cover(both, model, points[differ], clock)
    return RowChanges(
        rows=len(points),
        impossible=int((~possible).sum()),
        differ=int(differ.sum()),
        moves=moves,
        reasons=sorted(reasons, key=lambda reason: (-reason.rows, len(reason.values))),
        unexplained=unexplained,
        timed_out=clock.left() <= 0,
        binned={domain.name for domain in model.schema.domains if domain.bins is not None},
    )


def _cover(both: Classifier, model: Model, points: Array, clock: Clock) -> tuple[list[Reason], int]:
    """Find reasons that cover these points, and count the points that are left without one.

    The commonest row that no reason covers yet is explained next, until enough have been.
    """
    rows, counts = np.unique(points, axis=0, return_counts=True)
    schema = model.schema
    why = Explainer(both)
    definition = Definition(encodings_path() / "disagreement_reasons.lp")
    reasons: dict[frozenset[tuple[Label, Label]], Reason] = {}
    uncovered = np.ones(len(rows), bool)
    candidates = (index for index in np.argsort(-counts, kind="stable").tolist() if uncovered[index])
    for index in itertools.islice(candidates, _ROWS_WITH_REASONS):
        if clock.left() <= 0:
            break
        row = rows[index]
        instance = schema.labelled(row.tolist())
        evaluation = both.evaluate(instance)
        decisions = (evaluation[_DECISIONS[0]], evaluation[_DECISIONS[1]])
        same_observed_set = ((rows == UNOBSERVED) == (row == UNOBSERVED)).all(axis=1)
        for answer in why.query(definition, instance, limit=_REASONS_A_ROW, timeout=max(clock.left(), 0)):
            observations = sorted(schema.index[name] for name, _ in answer["reason"])
            covered = same_observed_set & (rows[:, observations] == row[observations]).all(axis=1)
            names = [schema.names[observation] for observation in observations]
            values = {name: evaluation[name] for name in names}
            reasons[frozenset(values.items())] = Reason(values, decisions, int(counts[covered].sum()))
            uncovered &= ~covered
    return list(reasons.values()), int(counts[uncovered].sum())
