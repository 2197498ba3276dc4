"""What all results share: they cannot be changed, they convert to plain data, and they word themselves."""

import dataclasses
import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, NoReturn, TypeAlias, TypeVar, overload

from aspx._model.instances import Numbers
from aspx._presentable import Presentable, html_paragraphs, html_table
from aspx._variables.labels import Label
from aspx._wording import INCOMPLETE, Style, chance, counted, exact_chance, setting, settings, shown

T = TypeVar("T")
Answer: TypeAlias = Mapping[Label, Any]

# Fields that plain data has only if they hold something.
_IF_ANY = ("notes", "so_far")
# A notebook lists at most so many answers.
_MOST_IN_A_NOTEBOOK = 10


class Frozen(dict[Label, Any]):
    """A read-only dict. Results share these, so none may change."""

    __slots__ = ()

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("a result is read-only; change a copy, made with dict(...)")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)


class FrozenList(list[Any]):
    """A read-only list."""

    __slots__ = ()
    __setitem__ = __delitem__ = __iadd__ = __imul__ = Frozen._refuse
    append = clear = extend = insert = pop = remove = reverse = sort = Frozen._refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (list(self),)


@dataclass(frozen=True, repr=False)
class Result(Presentable):
    """The base of every result. A field whose name starts with an underscore is no part of its data."""

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to dicts, lists, text and numbers, ready for JSON."""
        data = {}
        for field in dataclasses.fields(self):
            if field.name.startswith("_"):
                continue
            value = as_data(getattr(self, field.name))
            if value or field.name not in _IF_ANY:
                data[field.name] = value
        return data


@dataclass(frozen=True, repr=False)
class Qualified(Result):
    """A result with `notes`: sentences on what it holds for, which are printed with it."""

    notes: tuple[str, ...] = dataclasses.field(default=(), kw_only=True, compare=False)

    def _closing_lines(self) -> Iterator[str]:
        yield from self.notes


@dataclass(frozen=True, repr=False)
class Explanation(Qualified):
    """A result about one decision, with any `probability`, and any `threshold` as (value, t).

    Each subclass has the decision as `target` and `value`. `runner_up` has the most probable of the other
    values, and its probability.
    """

    probability: float | None = dataclasses.field(default=None, kw_only=True, compare=False)
    threshold: tuple[Label, float] | None = dataclasses.field(default=None, kw_only=True, compare=False)
    runner_up: tuple[Label, float] | None = dataclasses.field(default=None, kw_only=True, compare=False)
    _numbers: Numbers = dataclasses.field(default=Numbers(), kw_only=True, compare=False)
    # Under a threshold, the probability of every value.
    _probabilities: Mapping[Label, float] = dataclasses.field(default=Frozen(), kw_only=True, compare=False)

    # Whether the text names the runner-up.
    _names_runner_up: ClassVar[bool] = False

    @property
    def _decision(self: Any) -> str:
        """The decision in words, as in "admit = +"."""
        return setting(self.target, self.value)

    @property
    def _subject(self: Any) -> tuple[Label, float]:
        """The value whose probability the text speaks of, and that probability.

        It is the threshold's value if there is one, since that is the probability that decides.
        """
        if self.threshold is None:
            return self.value, self.probability
        value, _ = self.threshold
        return value, self._probabilities[value]

    @property
    def _level(self) -> float:
        """The probability from which the subject is decided, whatever the others are."""
        return 0.5 if self.threshold is None else self.threshold[1]

    @property
    def _chance(self) -> str:
        """The subject's probability, with the digits that show why it is or is not decided."""
        _, probability = self._subject
        if self.threshold is None and self.runner_up is not None:
            return chance(probability, self._level, self.runner_up[1])
        return chance(probability, self._level)

    def _runner_up_in_words(self) -> str | None:
        """Write the runner-up with its probability. Under a threshold there is no race, and so none."""
        if self.runner_up is None or self.probability is None or self.threshold is not None:
            return None
        value, probability = self.runner_up
        return f"{shown(value)}, at {chance(probability, self._level, self.probability)}"

    def _probability_lines(self: Any) -> Iterator[str]:
        """Say how probable the decision is, or how the threshold's value stands to the threshold."""
        value, probability = self._subject
        opening = f"The probability of {setting(self.target, value)} is {self._chance}"
        if self.threshold is None:
            yield f"{opening}."
            runner_up = self._runner_up_in_words()
            if self._names_runner_up and runner_up is not None:
                yield f"The runner-up is {runner_up}."
                if self.runner_up[1] == probability:
                    yield "A tie goes to the value that the classifier lists first."
            return

        reached = value == self.value
        if reached == (probability >= self._level):
            side = "reaches" if reached else "is below"
        else:  # the classifier's own arithmetic has put a near tie on the other side
            side = "counts as reaching" if reached else "counts as below"
        yield f"{opening}, which {side} the {exact_chance(self._level)} needed to decide it."
        if not reached:
            among = ", the most probable of the other values" if len(self._probabilities) > 2 else ""
            yield f"So the decision is {self._decision}{among}."

    def _closing_lines(self) -> Iterator[str]:
        if self and self.probability is not None:  # a sequence with no answers is false
            yield from self._probability_lines()
        yield from super()._closing_lines()


def with_numbers(result: T, numbers: Numbers) -> T:
    """Give a result the numbers of one of the instances that share it, so that it prints with them."""
    if numbers.domains and isinstance(result, Explanation):
        return dataclasses.replace(result, _numbers=numbers)
    return result


class Listing(Sequence[T]):
    """A result that is a sequence of its items."""

    @abstractmethod
    def _items(self) -> tuple[T, ...]: ...

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[T, ...]: ...
    def __getitem__(self, index: int | slice) -> T | tuple[T, ...]:
        return self._items()[index]

    def __len__(self) -> int:
        return len(self._items())

    def __iter__(self) -> Iterator[T]:
        return iter(self._items())


def as_data(value: Any) -> Any:
    """Convert a value to plain data. Anything that JSON has no form for, infinity too, becomes its text."""
    if isinstance(value, Result):
        return value.to_dict()
    if isinstance(value, Mapping):
        return {_scalar(key): as_data(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_data(item) for item in value]
    return _scalar(value)


def _scalar(value: Any) -> Any:
    """Keep a value that JSON can hold, and turn any other into its text."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    return str(value)


class Printout(NamedTuple):
    """The text of some answers: a `heading`, their first `lines`, and the `total` number of lines."""

    heading: list[str]
    lines: list[str]
    total: int


@dataclass(frozen=True, repr=False)
class Enumeration(Qualified, Listing[Mapping[Label, Any]]):
    """A sequence of read-only mappings. It is `complete` unless a limit or a timeout cut it short.

    If time ran out before any answer, `so_far` may have one that is valid, but not proved minimal or
    cheapest.
    """

    answers: tuple[Mapping[Label, Any], ...]
    complete: bool
    so_far: Mapping[Label, Any] | None = dataclasses.field(default=None, kw_only=True, compare=False)

    # What is known of an answer so far, and what is still to be proved of it.
    _so_far_known: ClassVar[str] = "is an answer"
    _so_far_unproved: ClassVar[str] = "minimal"

    def _items(self) -> tuple[Mapping[Label, Any], ...]:
        return self.answers

    def _summary(self) -> Iterator[str]:
        """Say how many answers there are, and to what. Each kind has its own words for this."""
        yield counted(len(self), "answer") if self else "No answer: there is provably none."

    def _describe(self, answer: Answer, index: int | None) -> str:
        """Write the answer at this index on one line. The answer so far has no index."""
        return settings(answer) or "(the empty set)"

    def _heading(self) -> Iterator[str]:
        """Say what was found, and whether the search was cut short."""
        if self.complete:
            yield from self._summary()
        elif self:
            yield from self._summary()
            yield INCOMPLETE
        else:
            yield from self._stopped_early()

    def _stopped_early(self) -> Iterator[str]:
        """Say that no answer was proved in time, and give any answer so far."""
        about = f" about {self._decision}" if isinstance(self, Explanation) else ""
        yield f"Incomplete: the search{about} was stopped before it had proved an answer. There may be some."
        if self.so_far is not None:
            yield f"So far, this {self._so_far_known}, but is not yet proved {self._so_far_unproved}:"
            yield f"  {self._describe(self.so_far, None)}"

    def _printout(self, most: int | None) -> Printout:
        """Write the heading, and a line for each of the first answers."""
        lines = [self._describe(answer, index) for index, answer in enumerate(self.answers[:most])]
        return Printout(list(self._heading()), lines, len(self))

    def _lines(self, style: Style) -> Iterator[str]:
        heading, lines, total = self._printout(style.most)
        yield from heading
        yield from (f"  {line}" for line in lines)
        yield from style.rest(total)

    def _html(self) -> str:
        heading, lines, total = self._printout(_MOST_IN_A_NOTEBOOK)
        table = html_table([], [[line] for line in lines], total)
        return html_paragraphs(heading) + table + html_paragraphs(self._closing_lines())
