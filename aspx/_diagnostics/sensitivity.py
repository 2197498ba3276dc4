"""The entries of a network's tables on which a decision hangs (Chan and Darwiche 2002).

While the rest of its row keeps its proportions, each class's joint probability with the findings is linear
in an entry. So it is enough to know those with the entry at 0 and at 1, and one pass a class gives them all.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from aspx._arrays import Array
from aspx._classifiers.network.model import network_of
from aspx._clock import tick
from aspx._explanations.explanandum import Case
from aspx._explanations.question import Question
from aspx._explanations.results import Explanation, Frozen, Result
from aspx._inference.contraction import Contraction, log_marginal, plan_for
from aspx._inference.tensors import log
from aspx._lazy import pd
from aspx._model.decision import TOLERANCE, Threshold, choose
from aspx._variables.labels import Label
from aspx._wording import Style, counted, each, setting


@dataclass(frozen=True, repr=False)
class Entry(Result):
    """An entry of a network's table that can flip the decision alone.

    P(`variable` = `value` | `given`) is `probability`. Past `flips_at`, the `decision` is made.
    """

    variable: Label
    value: Label
    given: Mapping[Label, Label]
    probability: float
    flips_at: float
    decision: Label
    log_odds: float
    _target: Label = field(kw_only=True, compare=False)

    def _lines(self, style: Style) -> Iterator[str]:
        """Say what one number in the network's tables is, and at what value it would flip the decision.

        It is called a rate, so that no reader takes it for a probability in the case at hand.
        """
        digits = _digits_to_tell_apart(self.probability, self.flips_at, 1)
        now = _percentage(self.probability, digits)
        what = setting(self.variable, self.value)
        if self.given:
            parents = each(setting(name, value) for name, value in self.given.items())
            rate = f"Among cases with {parents}, the rate of {what} is {now}."
        else:
            rate = f"The base rate of {what}, before any finding, is {now}."
        side = "above" if self.flips_at > self.probability else "below"
        decision = setting(self._target, self.decision)
        flips_at = _percentage(self.flips_at, digits)
        yield f"{rate} If it were {side} {flips_at}, the decision would be {decision}."


def _percentage(probability: float, digits: int) -> str:
    """Write a probability to so many significant digits, since a table's may be very small."""
    return np.format_float_positional(100 * probability, digits, fractional=False, trim="-") + "%"


def _digits_to_tell_apart(*figures: float) -> int:
    """Find the fewest significant digits, from 3 to 12, at which these figures all print differently."""
    for digits in range(3, 12):
        printed = {f"{figure:.{digits}g}" for figure in figures}
        if len(printed) == len(figures):
            return digits
    return 12


@dataclass(frozen=True, repr=False)
class Sensitivity(Explanation):
    """The `entries` that can flip a decision alone, from the smallest move in log-odds to the largest."""

    target: Label
    value: Label
    entries: tuple[Entry, ...]

    def _lines(self, style: Style) -> Iterator[str]:
        decision = self._decision
        yield f"{counted(len(self.entries), 'number')} in the network's tables could flip {decision} alone"
        yield from (f"  {entry}" for entry in self.entries[: style.most])
        yield from style.rest(len(self.entries))


class SensitivityQuestion(Question["pd.DataFrame"]):
    """Answers `Explainer.sensitivity`, which describes its options."""

    kind = "sensitivity"

    def prepare(self) -> None:
        self._network = network_of(self.explanandum.model)

    def answer(self, case: Case) -> Sensitivity:
        entries: list[Entry] = []
        for name, joint in self._joints(case):
            entries += self._entries(case, name, joint)
        entries.sort(key=lambda entry: entry.log_odds)
        return Sensitivity(*self.explanandum.decision(case), tuple(entries))

    def _joints(self, case: Case) -> Iterator[tuple[Label, Array]]:
        """For each table that matters, find the joint probability of each class, the findings and each cell.

        Each array has the class on its first axis and then the table's own, and is right only in proportion.
        """
        explanandum = self.explanandum
        inference, numbers = self._network.inference(explanandum.schema.names[: len(case.point)])
        uncertain = {numbers[name]: weights for name, weights in explanandum.whole.model.uncertain.items()}
        inference = inference.weighing(uncertain)
        names = list(numbers)
        target = numbers[explanandum.name]
        classes = inference.sizes[target]
        members = inference.ancestors([*range(len(case.point)), target])
        one_valued = {x: 0 for x in members if inference.sizes[x] == 1}
        findings = dict(enumerate(case.point))

        joints = [np.full((classes, *self._network.tables[names[x]].shape), -np.inf) for x in members]
        plan = None
        for code in range(classes):
            fixed = one_valued | findings | {target: code}
            tables = dict(enumerate(inference.tables[x].narrowed(fixed) for x in members))
            plan = plan or plan_for(list(tables.values()), [], runs=3 * classes)
            environments = Contraction(list(tables.values()), [], plan, tables).environments(tables)
            for at, x in enumerate(members):
                tick()
                cells = (fixed.get(axis, slice(None)) for axis in inference.tables[x].axes)
                joints[at][code, *cells] = log_marginal(environments[at], tables[at], tables[at].axes)
        return ((names[x], np.exp(logs - logs.max())) for x, logs in zip(members, joints, strict=True))

    def _entries(self, case: Case, name: Label, joint: Array) -> Iterator[Entry]:
        """Yield each entry of one table that can flip the decision, with the nearest value that does."""
        threshold = self.explanandum.model.threshold_of(self.explanandum.target)
        table = self._network.tables[name].reshape(-1, joint.shape[-1])
        joint = joint.reshape(len(joint), *table.shape)
        movable = (table > 0) & (table < 1) & (_others(table) > 0)
        row_occurs = joint.sum(axis=(0, 2)) > 0
        rows, codes = np.nonzero(movable & row_occurs[:, None])
        now = table[rows, codes]

        # By class and entry, the joint probability with the entry at 0, and with it at 1.
        from_other_rows = _others(joint.sum(axis=2))[:, rows]
        at_zero = from_other_rows + _others(joint)[:, rows, codes] / (1 - now)
        at_one = from_other_rows + joint[:, rows, codes] / now
        conditions = _conditions(len(joint), case.value, threshold)
        crossings, odds, directions = _crossings(conditions, np.stack([at_zero, at_one]))

        for at in np.flatnonzero(np.isfinite(crossings).any(axis=0)).tolist():
            nearest = np.abs(crossings[:, at] - now[at]).argmin()
            odds_just_past = odds[nearest, at] * (1 + 1e-6 * directions[nearest, at])
            joint_just_past = at_zero[:, at] + odds_just_past * at_one[:, at]
            decision = choose(log(joint_just_past)[None], threshold)[0]
            yield Entry(
                variable=name,
                value=self._network.domains[name].labels[codes[at]],
                given=self._parent_values(name, rows[at]),
                probability=float(now[at]),
                flips_at=float(crossings[nearest, at]),
                decision=self.explanandum.label(int(decision)),
                log_odds=float(abs(np.log(odds[nearest, at] * (1 - now[at]) / now[at]))),
                _target=self.explanandum.name,
            )

    def _parent_values(self, name: Label, row: int) -> Frozen:
        """Map each parent of a variable to its value in one row of that variable's table."""
        network = self._network
        codes = np.unravel_index(row, network.tables[name].shape[:-1])
        parents = zip(network.parents[name], codes, strict=True)
        return Frozen((parent, network.domains[parent].labels[code]) for parent, code in parents)

    @classmethod
    def public(cls, result: Sensitivity) -> pd.DataFrame:
        rows = [vars(entry) | {"given": dict(entry.given)} for entry in result.entries]
        columns = [name for name in Entry.__annotations__ if not name.startswith("_")]
        frame = pd.DataFrame(rows, columns=columns, dtype=object)
        return frame.astype(dict.fromkeys(("probability", "flips_at", "log_odds"), float))


def _conditions(classes: int, value: int, threshold: Threshold | None) -> Array:
    """State a decision as weighted sums of the classes' probabilities, each of which must be at least 0."""
    unit = np.eye(classes)
    rivals = [code for code in range(classes) if code != value]
    if threshold is None:
        return np.asarray(unit[value] - unit[rivals])
    reaches_threshold = (unit[threshold.code] - threshold.level)[None]
    if threshold.code == value:
        return np.asarray(reaches_threshold)
    rivals.remove(threshold.code)
    return np.vstack([unit[value] - unit[rivals], -reaches_threshold])


def _crossings(conditions: Array, ends: Array) -> tuple[Array, Array, Array]:
    """Find where each condition starts to fail, given the probabilities with each entry at 0 and at 1.

    By condition and entry, return the entry's value there, or inf if there is none; the same value as odds;
    and 1 if the condition fails above it, or -1 if below.
    """
    margins = conditions @ ends
    at_zero, at_one = margins
    clearly_fails = margins < -TOLERANCE * (np.abs(conditions) @ ends)
    fails_at_one_end = clearly_fails.sum(axis=0) == 1
    with np.errstate(divide="ignore", invalid="ignore"):
        changes_sign = at_zero * np.sign(at_one) < 0
        odds = np.abs(at_zero / at_one)
        crossings = np.where(fails_at_one_end & changes_sign, odds / (1 + odds), np.inf)
    return crossings, odds, np.sign(at_zero)


def _others(numbers: Array) -> Array:
    """For each number, sum the others along the last axis. Nothing is subtracted, so a zero stays exact."""
    sums = np.zeros_like(numbers)
    sums[..., 1:] += numbers[..., :-1].cumsum(axis=-1)
    sums[..., :-1] += numbers[..., :0:-1].cumsum(axis=-1)[..., ::-1]
    return sums
