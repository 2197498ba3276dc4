"""What all results share: they cannot be changed, and they convert to plain data."""

import dataclasses
import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, NoReturn, TypeVar, overload

from aspx._lazy import Presentable, presenter
from aspx._model.instances import Numbers
from aspx._variables.labels import Label

T = TypeVar("T")

# Fields that plain data has only if they hold something.
_IF_ANY = ("notes", "so_far")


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


@dataclass(frozen=True, repr=False)
class Explanation(Qualified):
    """A result about one decision, with any `probability`, and any `threshold` as (value, t).

    `runner_up` has the most probable of the other values, and its probability.
    """

    probability: float | None = dataclasses.field(default=None, kw_only=True, compare=False)
    threshold: tuple[Label, float] | None = dataclasses.field(default=None, kw_only=True, compare=False)
    runner_up: tuple[Label, float] | None = dataclasses.field(default=None, kw_only=True, compare=False)
    _numbers: Numbers = dataclasses.field(default=Numbers(), kw_only=True, compare=False)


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


@dataclass(frozen=True, repr=False)
class Enumeration(Qualified, Listing[Mapping[Label, Any]]):
    """A sequence of read-only mappings. It is `complete` unless a limit or a timeout cut it short.

    If time ran out before any answer, `so_far` may have one that is valid, but not proved minimal or
    cheapest.
    """

    answers: tuple[Mapping[Label, Any], ...]
    complete: bool
    so_far: Mapping[Label, Any] | None = dataclasses.field(default=None, kw_only=True, compare=False)

    def _items(self) -> tuple[Mapping[Label, Any], ...]:
        return self.answers


class Drawable:
    """A result that is a graph. A large one keeps its nearest and strongest edges, or `everything`."""

    def to_dot(self, *, everything: bool = False) -> str:
        """Write the explanation as a graph in Graphviz's DOT language."""
        return str(presenter("_show.graph").dot(self, everything=everything))

    def plot(self, path: str | PathLike[str], *, everything: bool = False) -> None:
        """Draw the graph to a .svg, .png or .pdf file, with the `plot` extra, or write it to a .dot file."""
        presenter("_show.graph").save(self, path, everything=everything)
