"""The hooks by which Python and Jupyter ask an object to show itself.

They are the one place that reaches forward into `_show`, and do so only when called.
"""

from collections.abc import Collection


class Presentable:
    __slots__ = ()

    def __repr__(self) -> str:
        from aspx._show.text import text

        return text(self)

    def _repr_mimebundle_(
        self, include: Collection[str] | None = None, exclude: Collection[str] | None = None
    ) -> dict[str, str]:
        from aspx._show.notebook import bundle

        return bundle(self)
