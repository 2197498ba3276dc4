"""What is put off until first use: importing pandas and the printers, and filling caches."""

import importlib
import sys
from collections.abc import Callable, Collection
from functools import cached_property
from types import ModuleType
from typing import TYPE_CHECKING, Any, Generic, TypeVar

__all__ = ["Cached", "Deferred", "Presentable", "pandas_in_use", "pd", "presenter"]

T = TypeVar("T")


class _OnFirstUse:
    def __getattr__(self, name: str) -> Any:
        value = vars(self)[name] = getattr(importlib.import_module("pandas"), name)
        return value


if TYPE_CHECKING:
    import pandas as pd
else:
    pd = _OnFirstUse()


def pandas_in_use() -> bool:
    """Whether a value could be one of pandas's at all."""
    return "pandas" in sys.modules


class Cached:
    """A pickle leaves out every `cached_property`. It is worked out again where it is needed."""

    def __getstate__(self) -> dict[str, Any]:
        cls = type(self)
        return {k: v for k, v in vars(self).items() if not isinstance(getattr(cls, k, None), cached_property)}


class Deferred(Generic[T]):
    """A `value` that is worked out when it is first read. A pickle has the value, and not the work."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._work = work

    @cached_property
    def value(self) -> T:
        return self._work()

    def __getstate__(self) -> dict[str, T]:
        return {"value": self.value}


def presenter(name: str) -> ModuleType:
    """A module of `_show`, for a result that is asked to print itself: the one import that runs backwards."""
    return importlib.import_module(f"aspx.{name}")


class Presentable:
    """It prints as text, and in a notebook as a table or a graph."""

    def __repr__(self) -> str:
        return str(presenter("_show.text").text(self))

    def _repr_mimebundle_(
        self, include: Collection[str] | None = None, exclude: Collection[str] | None = None
    ) -> dict[str, str]:
        return dict(presenter("_show.notebook").bundle(self))
