"""What all claims share. A claim, put to a classifier, is a problem: to find a counterexample."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from aspx._arrays import IMPOSSIBLE, UNOBSERVED, Array, Codes, slices
from aspx._asp.facts import Compound, Term, lines
from aspx._asp.solver import Found, Source, answer_for_each, first_answer
from aspx._claims.conditions import Choice, Conditions
from aspx._clock import OutOfTime
from aspx._errors import AspxError
from aspx._explanations.explanandum import Explanandum, Settings
from aspx._lazy import Cached, pd
from aspx._model.instances import applied, prepared_rows
from aspx._model.model import Model
from aspx._variables.labels import Label
from aspx._wording import COMPLETE_INPUTS, either

# A counterexample: a point for each of the claim's roles.
Points: TypeAlias = tuple[Codes, ...]
# The position of a row among some that were tried, and a counterexample that it takes part in.
Violation: TypeAlias = tuple[int, Points]
# Each point's values are shown under a private name, since a user's program may have a value/3 of its own.
_SHOW_VALUES = "#show _value(P,O,V) : value(P,O,V).\n"
# The solver is given so many of the data's cells at a time, since their grounding cannot be cut short.
_CELLS_AT_ONCE = 20_000


@dataclass(frozen=True, eq=False)
class Subject(Cached):
    """A classification to be verified, with any `data`. This is what travels to a worker."""

    given_model: Model
    target: int
    settings: Settings
    data: Any = None

    @cached_property
    def _prepared(self) -> tuple[Model, pd.DataFrame | None]:
        return (self.given_model, None) if self.data is None else prepared_rows(self.given_model, self.data)

    @property
    def frame(self) -> pd.DataFrame | None:
        """The data, with a column for each observation."""
        return self._prepared[1]

    @cached_property
    def explanandum(self) -> Explanandum:
        """The target, in the variant of the model that takes the data's blanks."""
        return Explanandum(self._prepared[0], self.target, self.settings)

    @cached_property
    def points(self) -> Array:
        """The data's rows as points. A row that cannot be read is an error."""
        model = self.explanandum.model
        if self.frame is None:
            return np.empty((0, model.schema.width), int)
        return model.reader.checked_points(self.frame)


@dataclass(frozen=True)
class Claim(ABC):
    """A statement about every input. Its `name` stands for it in a report."""

    name: str | None = field(default=None, kw_only=True)

    @abstractmethod
    def _about(self, subject: Subject) -> Problem:
        """Put the claim to a classifier, or raise if it makes no sense there."""


class Proposer(ABC):
    """An accelerator that knows what violates a claim. The encoding must then accept what it finds."""

    @abstractmethod
    def violations(self, rows: Array) -> Iterator[Violation]:
        """Find the rows that take part in a violation."""

    def guess(self) -> Points | None:
        """Look briefly for a counterexample."""
        return None

    @property
    def points_per_row(self) -> float:
        """How many points `violations` decides for each row."""
        return 1

    @abstractmethod
    def accepts(self, points: Points) -> bool:
        """Run the encoding on these points, and give False if it proves that they are no answer."""


class Problem(ABC):
    """The search for a counterexample to one claim, among the inputs that meet what is `given`."""

    # What the points of a counterexample are called.
    roles: Sequence[str] = ("input",)

    def __init__(self, subject: Subject, explanandum: Explanandum, given: Any) -> None:
        self.subject = subject
        self.explanandum = explanandum
        self.model = explanandum.model
        self.schema = explanandum.schema
        self.terms = explanandum.facts.terms
        self.backend = explanandum.backend
        self.space = self.backend.space
        self.conditions = Conditions(self.schema, given)
        self.box = self.conditions.box(self.space)

    @property
    @abstractmethod
    def statement(self) -> str:
        """The claim as a sentence, without its conditions or a full stop."""

    @property
    def sentence(self) -> str:
        """The whole claim in words."""
        condition = self.conditions.in_words
        return f"{self.statement}, given {condition}." if condition else f"{self.statement}."

    @abstractmethod
    def is_refuted_by(self, points: Points) -> bool:
        """Check a counterexample against the classifier itself."""

    @abstractmethod
    def source(self, for_rows: bool = False) -> Source:
        """Assemble the program whose answer sets are the counterexamples. It may be to try some rows."""

    @abstractmethod
    def read(self, answer: Sequence[Compound]) -> Points:
        """Turn the atoms that an answer set shows into a counterexample."""

    def solve(self) -> Found[Points]:
        """Find a counterexample, as the one item of an answer. With none, `complete` says there is none."""
        found = first_answer(self.source().plus(_SHOW_VALUES), lambda atom: atom)
        return Found([[self.read(answer)] for answer in found.answers], found.complete)

    def solve_rows(self, rows: Array) -> Iterator[Violation]:
        """Have the solver find the rows that take part in a violation. It raises if time runs out first."""
        rules = self.explanandum.library.rules("support/one_of_the_rows") + _SHOW_VALUES + "#show _row/1.\n"
        source = self.source(for_rows=True).plus(rules)
        for part in slices(len(rows), _CELLS_AT_ONCE // self.schema.width):
            cells = lines(
                f"_cell({number},{self.terms.pair(o, code)})"
                for number, row in enumerate(rows[part].tolist(), start=part.start)
                for o, code in enumerate(row)
            )
            found = answer_for_each(source.plus(cells), ("_row", 1))
            for answer in found.answers:
                (row,) = (atom.arguments[0] for atom in answer if atom.name == "_row")
                yield row, self.read(answer)
            if not found.complete:
                raise OutOfTime

    def points_in(self, answer: Sequence[Compound]) -> dict[Term, Codes]:
        """Read each point of an answer set, by its name."""
        codes: dict[Term, list[int]] = {}
        for point, name, value in (atom.arguments for atom in answer if atom.name == "_value"):
            o, code = self.terms.setting(name, value)
            codes.setdefault(point, [0] * self.schema.width)[o] = code
        return {point: tuple(own) for point, own in codes.items()}

    def roles_of(self, points: Points) -> Sequence[str]:
        """Say what the points of a counterexample are called."""
        return self.roles

    @property
    def proposer(self) -> Proposer | None:
        """What may propose counterexamples in Python, if that is on."""
        return None

    @property
    def compared(self) -> list[int]:
        """The target's values whose probabilities the claim compares, if it is about those."""
        return []

    def clearest(self, counterexamples: Sequence[Points]) -> int:
        """Give the position of the one among some counterexamples that is best to report."""
        return 0

    def remarks(self, points: Points) -> tuple[str, ...]:
        """Say anything more that is known of a counterexample."""
        return ()

    def check_possible(self) -> None:
        """Raise if no input meets the conditions, since any claim would then hold."""
        search = self.backend.oracle.evaluations()
        if search.guess(self.box) is None and search.find(self.box) is None:
            which = f"has {self.conditions.in_words}" if self.conditions.choices else "is left"
            raise AspxError(f"no possible input {which}, so the claim would be empty; correct it")

    def coverage(self) -> Iterator[str]:
        """Say, in sentences, what a proof leaves out."""
        yield from self.model.caveats
        if self.model.partial:
            yield COMPLETE_INPUTS
        if self.model.layout.blanks:
            yield f"That covers no input that has a blank for {first_few(self.model.layout.blanks)}."

    @cached_property
    def eligible_rows(self) -> Array:
        """The positions of the data's rows that the claim is about: complete, as given, and possible."""
        points = self.row_points
        positions = np.flatnonzero((points != UNOBSERVED).all(axis=1))
        if len(positions):
            frame: Any = self.subject.frame
            positions = positions.compress(self.covers(points[positions], frame.iloc[positions]))
        if len(positions):
            positions = positions.compress(self.model.outcomes(points[positions])[:, 0] != IMPOSSIBLE)
        return positions

    def covers(self, points: Array, frame: Any) -> Array:
        """Say which of some complete rows have values that the claim is about."""
        return self.conditions.met_by(points, frame)

    @property
    def row_points(self) -> Array:
        """The data's rows as points."""
        return self.subject.points

    def choices(self, points: Points, role: int, o: int) -> list[Choice]:
        """List the ways in which one point of a counterexample can have its code of an observation."""
        return self.conditions.choices_for(o, points[role][o])

    def original_models(self) -> list[Model]:
        """List the models that must accept a counterexample. The last one's types and order count."""
        return [self.model]

    def as_input(self, cells: dict[Label, Any]) -> dict[Label, Any]:
        """Turn a cell for each observation into a row that the original model takes."""
        row: dict[Label, Any] = {}
        for model in self.original_models():
            own = applied(model.unchecked(), cells, {})
            row = own | {name: cell for name, cell in row.items() if name not in own}
        return row


def first_few(names: Sequence[Label], most: int = 5) -> str:
    """Join the first few names, as in "a, b or 3 others"."""
    return either(names if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} others"])
