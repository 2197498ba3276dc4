"""How results and classifiers ask to be shown.

This is the one place that reaches forward into `_show`, and it does so only when called.
"""

import importlib
from collections.abc import Collection
from types import ModuleType


def presenter(name: str) -> ModuleType:
    return importlib.import_module(f"aspx._show.{name}")


class Presentable:
    def __repr__(self) -> str:
        return str(presenter("text").text(self))

    def _repr_mimebundle_(
        self, include: Collection[str] | None = None, exclude: Collection[str] | None = None
    ) -> dict[str, str]:
        return dict(presenter("notebook").bundle(self))
