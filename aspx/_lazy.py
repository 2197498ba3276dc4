"""What is put off until first use: importing pandas, and filling caches."""

import importlib
import sys
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

__all__ = ["Cached", "Deferred", "pandas_in_use", "pd"]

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
