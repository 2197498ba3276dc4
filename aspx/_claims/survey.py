"""Surveys a model: which way each two-valued or ordered observation moves one decision.

Each observation gets two `Monotone` claims: that a rise never takes the decision away, and that a fall never
does. A fall that takes it away is a rise that brings it, so the two verdicts tell all that a rise can do.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from aspx._claims import junit
from aspx._claims.counterexamples import Counterexample
from aspx._claims.monotone import Monotone, rising_codes
from aspx._claims.problem import Claim, Subject, first_few
from aspx._claims.reports import Report
from aspx._claims.verdicts import PROVED, UNDECIDED, VIOLATED, Verdict, Verification
from aspx._errors import AspxError, listing
from aspx._explanations.results import Frozen, Qualified, Result
from aspx._model.model import Model
from aspx._variables.domain import Domain
from aspx._variables.labels import Label
from aspx._wording import COMPLETE_INPUTS, Style, each, setting, shown

FOR, AGAINST, BOTH, NEVER = "for", "against", "both", "never"
# An observation's effect, by the verdicts on its rise and on its fall.
_EFFECTS = {
    (PROVED, VIOLATED): FOR,
    (VIOLATED, PROVED): AGAINST,
    (VIOLATED, VIOLATED): BOTH,
    (PROVED, PROVED): NEVER,
}
_HOW_OFTEN = {PROVED: "never", VIOLATED: "sometimes"}

# Why an observation is left out, and the sentence that says so.
_NO_ORDER, _ONE_VALUE = "no order", "one value"
_LEFT_OUT = {
    _NO_ORDER: "Left out, for having three or more values in no order: {}. A claims file can give an order.",
    _ONE_VALUE: "Left out, for having only one value besides the blank: {}.",
}

# Values that say that something is not so. A survey is about another, if there is one.
_NEGATIVE = re.compile(
    r"-|0|0\.0|f|n|no|not|none|false|absent|negative|normal|healthy|benign|refused|rejected|denied|declined",
    re.IGNORECASE,
)


@dataclass(frozen=True, repr=False)
class Effect(Result):
    """What a rise in an observation does to the decision `toward`, given a verdict on each direction.

    The `effect` is "for", "against", "both", "never" or "undecided". Of two words, the second in their
    `order` counts as the higher.
    """

    observation: Label
    order: tuple[Label, Label] | None
    toward: Label
    effect: str
    rising: Verdict
    falling: Verdict

    @property
    def change(self) -> str:
        return "rising" if self.order is None else f"from {shown(self.order[0])} to {shown(self.order[1])}"

    @property
    def in_words(self) -> str:
        value = shown(self.toward)
        if self.effect in (FOR, AGAINST):
            return f"always speaks {self.effect} {value}"
        if self.effect == BOTH:
            return "goes both ways"
        if self.effect == NEVER:
            return "never matters"
        if self.rising.status != UNDECIDED:
            how_often = _HOW_OFTEN[self.rising.status]
            return f"{how_often} speaks against {value}; undecided whether it ever speaks for it"
        if self.falling.status != UNDECIDED:
            how_often = _HOW_OFTEN[self.falling.status]
            return f"{how_often} speaks for {value}; undecided whether it ever speaks against it"
        return "undecided"

    @property
    def _subject(self) -> str:
        return f"{shown(self.observation)}, {self.change}"

    def _lines(self, style: Style) -> Iterator[str]:
        yield f"{self._subject}: {self.in_words}"


@dataclass(frozen=True, repr=False)
class Survey(Report, Qualified):
    """The `effects` of observations on the decision `toward`, and a reason for each that is `left_out`."""

    toward: Label
    effects: tuple[Effect, ...]
    left_out: Mapping[Label, str]

    _template = "survey.html"

    @property
    def settled(self) -> bool:
        return all(effect.effect != UNDECIDED for effect in self.effects)

    @property
    def _summary(self) -> str:
        return f"What each observation does to {setting(self.target, self.toward)}, over every possible input"

    @property
    def _examples(self) -> list[tuple[str, Counterexample]]:
        """Each pair of inputs that shows an observation to matter, under a heading."""
        examples = []
        for effect in self.effects:
            # A fall that loses the decision is, backwards, a rise that brings it.
            pairs = {FOR: effect.falling.outcomes[::-1], AGAINST: effect.rising.outcomes}
            for way, pair in pairs.items():
                if pair:
                    heading = f"{effect._subject}, can speak {way} {shown(self.toward)}"
                    examples.append((heading, Counterexample("monotone", self.target, pair, [self.toward])))
        return examples

    def _lines(self, style: Style) -> Iterator[str]:
        yield f"{self._summary}:"
        name_width = max(len(shown(effect.observation)) for effect in self.effects)
        change_width = max(len(effect.change) for effect in self.effects)
        for effect in self.effects:
            name = shown(effect.observation).ljust(name_width)
            yield f"  {name}  {effect.change.ljust(change_width)}  {effect.in_words}"

    def _closing_lines(self) -> Iterator[str]:
        if any(effect.effect in (FOR, AGAINST) for effect in self.effects):
            yield '"Always" means that the change turns some decisions that way, and none the other way.'
        for reason, sentence in _LEFT_OUT.items():
            names = [name for name in self.left_out if self.left_out[name] == reason]
            if names:
                yield sentence.format(each(names))
        yield from map(shown, self.notes)

    def _test_cases(self) -> Iterator[junit.Case]:
        """Make a test of each observation. Each passes unless it is undecided."""
        everything = Style(most=None)
        for effect in self.effects:
            (finding,) = effect._lines(everything)
            yield junit.Case(
                name=shown(effect.observation),
                fault=junit.ERROR if effect.effect == UNDECIDED else None,
                message=finding,
                lines=[finding, *effect.rising._lines(everything), *effect.falling._lines(everything)],
                seconds=effect.rising.seconds + effect.falling.seconds,
            )


class Surveyor:
    """Makes the `claims` of a survey, and reads the survey from their verdicts."""

    def __init__(self, subject: Subject, toward: Label | None) -> None:
        explanandum = subject.explanandum
        self._model = explanandum.model
        self._target = explanandum.target
        schema = self._model.schema
        if toward is None:
            code = _default_toward(self._model, self._target)
        else:
            code = schema.code(self._target, toward)
        self._toward = schema.label(self._target, code)
        self._was_named = toward is not None
        # For each observation of the survey, its two values in order, or None if it is a quantity.
        self._orders: dict[Label, tuple[Label, Label] | None] = {}
        self._left_out: dict[Label, str] = {}
        for domain in schema.domains[: schema.width]:
            self._admit(domain)
        if not self._orders:
            raise AspxError(
                f"there is nothing to survey, since none of {listing(self._left_out)} has two values or an "
                "order; give an order in a claims file"
            )

    def _admit(self, domain: Domain) -> None:
        """Give an observation its order, or a reason to be left out. Of two words, a "no" is lower."""
        values = [label for label in domain.labels if label is not None]
        rising = rising_codes(domain)
        if len(values) < 2 and None in domain.labels:
            self._left_out[domain.name] = _ONE_VALUE
        elif len(values) == 2 and domain.bins is None:
            if rising is None:
                low, high = sorted(values, key=_is_negative, reverse=True)
            else:
                low, high = (domain.labels[code] for code in rising)
            self._orders[domain.name] = (low, high)
        elif rising is None:
            self._left_out[domain.name] = _NO_ORDER
        else:
            self._orders[domain.name] = None

    def claims(self) -> tuple[list[Claim], list[str]]:
        """Make a claim about each observation's rise and then its fall, and say what each is about."""
        claims: list[Claim] = []
        places = []
        for name, order in self._orders.items():
            claims.append(Monotone(name, self._toward, order=order or "rising"))
            claims.append(Monotone(name, self._toward, order=order[::-1] if order else "falling"))
            places += [f"surveying {name!r}"] * 2
        return claims, places

    def survey(self, report: Verification) -> Survey:
        """Read the survey from the verdicts on its `claims`."""
        effects = []
        for number, (name, order) in enumerate(self._orders.items()):
            rising, falling = report[2 * number : 2 * number + 2]
            effect = _EFFECTS.get((rising.status, falling.status), UNDECIDED)
            effects.append(Effect(name, order, self._toward, effect, rising, falling))
        obstacles = (note for verdict in report if verdict.status == UNDECIDED for note in verdict.notes)
        notes = (*self._coverage(), *dict.fromkeys(obstacles))
        return Survey(
            report.target,
            self._toward,
            tuple(effects),
            Frozen(self._left_out),
            about=report.about,
            notes=notes,
        )

    def _coverage(self) -> Iterator[str]:
        """Say what the survey does not speak of."""
        model = self._model
        schema = model.schema
        if schema.sizes[self._target] > 2:
            sentence = f"This is only about whether the decision is {shown(self._toward)}."
            yield sentence if self._was_named else f"{sentence} Name another value with --toward."
        yield from model.caveats
        if model.partial:
            yield COMPLETE_INPUTS
        if any(None in schema.domains[schema.index[name]].labels for name in self._orders):
            yield "A change to or from a blank is not covered."
        if model.layout.blanks:
            yield f"No input that has a blank for {first_few(model.layout.blanks)} is covered."


def _default_toward(model: Model, target: int) -> int:
    """Choose the code of the decision that a user most likely cares about.

    It is the one that has a threshold. Otherwise, it is the last that is not spelt like "no".
    """
    threshold = model.threshold_of(target)
    if threshold is not None:
        return threshold.code
    labels = model.schema.domains[target].labels
    return max(range(len(labels)), key=lambda code: (not _is_negative(labels[code]), code))


def _is_negative(label: Label) -> bool:
    return label is None or _NEGATIVE.fullmatch(str(label)) is not None
