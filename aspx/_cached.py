"""Keeps what an object has worked out apart from what it is."""

from functools import cached_property
from typing import Any


class Cached:
    """A pickle leaves out every `cached_property`. It is worked out again where it is needed."""

    def __getstate__(self) -> dict[str, Any]:
        own = type(self)
        return {k: v for k, v in vars(self).items() if not isinstance(getattr(own, k, None), cached_property)}
