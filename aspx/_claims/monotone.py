"""The claim that more of an observation never speaks against a decision. See claims/monotone.lp."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, MappingView, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from aspx._arrays import Array
from aspx._asp.facts import lines
from aspx._claims.conditions import Choice, admitted, choice_of, spans_of
from aspx._claims.pair_problem import PairProblem
from aspx._claims.problem import Claim, Points, Subject
from aspx._errors import AspxError, listing
from aspx._variables.domain import Domain, is_blank
from aspx._variables.labels import Label, plain, repeated
from aspx._wording import either, setting, shown


@dataclass(frozen=True)
class Monotone(Claim):
    """Moving the observation later in `order`, with the rest kept, never takes the decision from `toward`.

    With `on="probability"` it never lowers that value's probability. Numbers, ranges, booleans and ordered
    categories rise, unless `order="falling"`. Words need a list. Values outside the order, and the missing
    value, are outside the claim. A counterexample is the earlier input, and then the later.

    >>> import aspx
    >>> claim = aspx.claims.Monotone("gpa", toward="+", order=["-", "+"])
    >>> aspx.verify(aspx.examples.admissions(), [claim])[0].status
    'proved'
    """

    observation: Label
    toward: Label
    _: KW_ONLY
    order: Sequence[Any] | str | None = None
    on: str = "decision"
    given: Mapping[Label, Any] | None = None

    def __post_init__(self) -> None:
        # An iterator could be read only once, and a view cannot travel to a worker.
        if isinstance(self.order, Iterator | MappingView):
            object.__setattr__(self, "order", list(self.order))

    def _about(self, subject: Subject) -> _MonotoneProblem:
        return _MonotoneProblem(self, subject)


def rising_codes(domain: Domain) -> list[int] | None:
    """List an observation's codes from least to greatest, if its values have an order of their own."""
    present = [code for code, label in enumerate(domain.labels) if label is not None]
    if domain.ranked or len(present) < 2:
        return present
    spans = spans_of(domain)
    return None if spans is None else sorted(spans, key=spans.__getitem__)


class _MonotoneProblem(PairProblem):
    encoding = "claims/monotone"
    roles = ("earlier", "later")

    def __init__(self, claim: Monotone, subject: Subject) -> None:
        self._observation = subject.explanandum.schema.find(claim.observation, "observation")
        super().__init__(subject, claim.given, [self._observation], claim.on)
        self._domain = self.schema.domains[self._observation]
        self._toward = self.schema.code(self.target, claim.toward)
        self._listed = None if isinstance(claim.order, str | None) else self._read_list(claim.order)
        self._falling = isinstance(claim.order, str) and claim.order == "falling"
        # The values in order, without those that do not meet the conditions.
        self._steps = list(self._as_given(self._order(claim.order)))
        if not self._steps:
            raise AspxError(f"no value in the order of {self._domain.name!r} meets what is given; correct it")

        # Numbers in a list may share a range. So a code has a first rank and a last.
        self._first_rank = np.full(len(self._domain), np.inf)
        self._last_rank = np.full(len(self._domain), -np.inf)
        for rank, step in enumerate(self._steps):
            self._first_rank[step.code] = min(rank, self._first_rank[step.code])
            self._last_rank[step.code] = rank
        self.box = self.space.narrowed(self.box, self._observation, (step.code for step in self._steps))

    def _read_list(self, order: Any) -> list[Label]:
        """Check a user's list of values, and leave out any blank."""
        name = self._domain.name
        if isinstance(order, set | frozenset | Mapping) or not isinstance(order, Iterable):
            raise AspxError(f"the order of {name!r} must be a list of its values, not {order!r}")
        words = [label for label in self._domain.labels if isinstance(label, str)]
        values = [value for value in map(plain, order) if value in words or not is_blank(value)]
        codes = [self.schema.code(self._observation, value) for value in values]
        is_range = self._domain.bins is not None or self._domain.has_other
        if len(values) < 2 or repeated(values if is_range else codes):
            raise AspxError(f"the order of {name!r} must list two or more values, each once, not {order!r}")
        return values

    def _order(self, order: Any) -> list[Choice]:
        """List the observation's values in the order of the claim."""
        if self._listed is not None:
            return [choice_of(self.schema, self._observation, value) for value in self._listed]
        if order not in (None, "rising", "falling"):
            raise AspxError(f"order must be 'rising', 'falling' or a list of values, not {order!r}")
        codes = rising_codes(self._domain)
        if codes is None:
            raise AspxError(
                f"the values of {self._domain.name!r} have no order of their own; list them with order=, "
                f"from {listing(self._domain.labels)}"
            )
        return [Choice(code) for code in (reversed(codes) if self._falling else codes)]

    def _as_given(self, steps: list[Choice]) -> Iterator[Choice]:
        """Keep the steps that meet the conditions, each within their bounds."""
        for step in steps:
            allowed = self.conditions.choices_for(self._observation, step.code)
            if step.cell is None:
                yield from allowed
            elif any(choice.admits(self._domain, step.stored) for choice in allowed):
                yield step

    @property
    def statement(self) -> str:
        name = shown(self._domain.name)
        if self._listed is not None:
            move = f"Moving {name} from {' to '.join(map(shown, self._listed))}"
        else:
            move = f"{'Lowering' if self._falling else 'Raising'} {name}"
        decision = setting(self.explanandum.name, self.explanandum.label(self._toward))
        if self.on == "probability":
            return f"{move} never lowers the probability of {decision}"
        return f"{move} never takes the decision away from {decision}"

    def coverage(self) -> Iterator[str]:
        outside = [label for label in self._domain.labels if label is None]
        if self._listed is not None and self._domain.bins is None:
            listed = {self.schema.code(self._observation, value) for value in self._listed}
            outside = [label for code, label in enumerate(self._domain.labels) if code not in listed]
        if outside:
            values = f"{shown(self._domain.name)} = {either(outside)}"
            yield f"It says nothing of {values}, which is outside the order."
        yield from super().coverage()

    def facts(self) -> str:
        values = self.terms.values[self._observation]
        ranks = lines(f"rank({values[step.code]},{rank})" for rank, step in enumerate(self._steps))
        toward = self.terms.values[self.target][self._toward]
        return ranks + f"raised({self.terms.names[self._observation]}). toward({toward}). on({self.on}).\n"

    def codes_at_stake(self) -> list[int]:
        return [self._toward]

    def admits(self, firsts: Array, seconds: Array) -> Array:
        earlier = self._first_rank[firsts[:, self._observation]]
        later = self._last_rank[seconds[:, self._observation]]
        return np.asarray(earlier < later)

    def covers(self, points: Array, frame: Any) -> Array:
        """Say which rows are as given, and have a value that is in the order."""
        cells = frame[self._domain.name]
        in_order = admitted(self._steps, self._domain, points[:, self._observation], cells)
        return np.asarray(in_order & super().covers(points, frame))

    def choices(self, points: Points, role: int, o: int) -> list[Choice]:
        """List a code's steps that keep the two points in order, from the farthest apart to the nearest."""
        if o != self._observation:
            return super().choices(points, role, o)
        earlier, later = (point[o] for point in points)
        if self.roles[role] == "earlier":
            steps = self._steps[: int(self._last_rank[later])]
        else:
            steps = self._steps[: int(self._first_rank[earlier]) : -1]
        return [step for step in steps if step.code == points[role][o]]
