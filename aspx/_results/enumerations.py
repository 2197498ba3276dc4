"""Explanations that come many at a time."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from aspx._model.labels import Label
from aspx._results.base import Listing, Result


@dataclass(frozen=True, repr=False)
class Enumeration(Result, Listing[Mapping[Label, Any]]):
    """A sequence of read-only mappings. It is `complete` unless a limit or a timeout cut it short."""

    answers: tuple[Mapping[Label, Any], ...]
    complete: bool

    def _items(self) -> tuple[Mapping[Label, Any], ...]:
        return self.answers
