"""IF/THEN rules read off a network's tables."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

from aspx._errors import AspxError, check_choice, check_number
from aspx._explanations.results import Listing, Result
from aspx._lazy import pd
from aspx._presentable import MOST_ROWS, html_paragraphs, html_table
from aspx._rules.tables import rule_facts, rule_rows
from aspx._variables.labels import Label, several
from aspx._wording import Style, counted, setting, settings, shown


@dataclass(frozen=True, repr=False)
class Rule(Result):
    """A rule: IF `conditions` THEN `variable` = `value`, with the certainty factor `cf` = p / (1 - p).

    Where the data is known, `support` rows meet the conditions, and `true_positives` of them have the value.
    `p_value` is Fisher's exact test, two-sided, of the conditions against the value. The evidence is
    `indeterminate` when another value is just as likely and none is likelier.
    """

    conditions: Mapping[Label, Label]
    variable: Label
    value: Label
    probability: float
    cf: float
    support: int | None = None
    true_positives: int | None = None
    false_positives: int | None = None
    p_value: float | None = None
    indeterminate: bool = False

    @property
    def infinite(self) -> bool:
        """Whether the confidence is infinite: the table allows no counterexample."""
        return math.isinf(self.cf)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"infinite": self.infinite}

    def _lines(self, style: Style) -> Iterator[str]:
        if not self.conditions:
            yield f"P( {setting(self.variable, self.value)} ) = {self.probability:.2f}"
            return
        yield f"IF ({settings(self.conditions, ' ^ ')}) THEN ({setting(self.variable, self.value)})"
        notes = []
        if self.indeterminate:
            notes.append("indeterminate evidence")
        if self.infinite:
            notes.append("infinite confidence")
        if self.support is not None:
            notes.append(f"support = {self.support}, TP = {self.true_positives}, FP = {self.false_positives}")
            notes.append(f"p = {self.p_value:.2g}" if self.p_value else "p < 1e-300")
        aside = f"  ({', '.join(notes)})" if notes else ""
        yield f"    CF = {self.cf:.2f}{aside}"


@dataclass(frozen=True, repr=False)
class RuleSet(Result, Listing[Rule]):
    """A sequence of rules. The roots' probabilities stand apart in `priors`, as rules with no conditions."""

    rules: tuple[Rule, ...]
    priors: tuple[Rule, ...]
    domains: Mapping[Label, tuple[Label, ...]]

    @property
    def complete(self) -> bool:
        """Always true: rules are never cut short."""
        return True

    def _items(self) -> tuple[Rule, ...]:
        return self.rules

    def filter(
        self, variable: Label | Iterable[Label] = None, *, min_cf: float = 0, min_support: int = 0
    ) -> Self:
        """Keep the rules about these variables that have at least this certainty factor and support.

        >>> import aspx
        >>> aspx.extract_rules(aspx.examples.admissions()).filter("gpa", min_cf=10)
        IF (admit = +) THEN (gpa = +)
            CF = 32.33
        """
        check_number("min_cf", min_cf)
        check_number("min_support", min_support)
        names = several(variable) or list(self.domains)
        for name in names:
            check_choice("variable", name, self.domains)
        if min_support and any(rule.support is None for rule in self.rules):
            raise AspxError("support is known only for a classifier fitted to data; leave min_support out")
        rules = [rule for rule in self.rules if rule.variable in names and reaches(rule.cf, min_cf)]
        rules = [rule for rule in rules if (rule.support or 0) >= min_support]
        priors = [prior for prior in self.priors if prior.variable in names]
        return dataclasses.replace(self, rules=tuple(rules), priors=tuple(priors))

    def to_frame(self) -> pd.DataFrame:
        """Make a frame with a row for each rule, and a column for each of its attributes."""
        columns = [*(field.name for field in dataclasses.fields(Rule)), "infinite"]
        rows = [[getattr(rule, name) for name in columns] for rule in self.rules]
        return pd.DataFrame(rows, columns=columns)

    def facts(self) -> str:
        """Write the rules as facts that a `query` program can read."""
        return rule_facts(self)

    def _lines(self, style: Style) -> Iterator[str]:
        if self.priors:
            yield "Probabilities:"
            for name in dict.fromkeys(prior.variable for prior in self.priors):
                yield f"- {shown(name)}"
                yield from (f"    {prior}" for prior in self.priors if prior.variable == name)
            yield ""
        yield from map(str, self)
        if not self:
            hint = ' A variable has them only if it has parents, as the structure "brl" gives the target.'
            yield f"No rules.{hint}" if self.priors else "No rules."

    def _html(self) -> str:
        header, *rows = rule_rows(self)
        cells = [[_cell(value) for value in row] for row in rows[:MOST_ROWS]]
        return html_paragraphs([counted(len(self), "rule")]) + html_table(header, cells, len(rows))


def _cell(value: Any) -> Any:
    """Shorten a figure for a notebook's table."""
    if isinstance(value, float):
        return f"{value:.3g}"
    return "" if value is None else value


def reaches(cf: Any, least: float) -> Any:
    """Say whether a certainty factor is at least this, but for rounding: 0.8 / 0.2 is 4."""
    return cf >= least * (1 - 1e-9)
