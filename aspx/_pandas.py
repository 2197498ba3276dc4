"""pandas, imported on first use. It is half of a command's start, and one instance needs none of it."""

import importlib
import sys
from typing import TYPE_CHECKING, Any

__all__ = ["pandas_in_use", "pd"]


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
