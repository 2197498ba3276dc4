"""The interface of a kind of explanation."""

import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

from aspx._clock import within
from aspx._errors import check_amount, check_count
from aspx._kinds.subject import Case, Subject
from aspx._words import Style

# The most answers that an enumeration gives, unless a limit says otherwise.
LIMIT = 10_000


def checked_limit(limit: int | None, timeout: float | None) -> float:
    if limit is not None:
        check_count("limit", limit)
    if timeout is not None:
        check_amount("timeout", timeout)
    return limit or math.inf


class Question(ABC):
    """A kind with its options, which are the keywords of `__init__`. That only checks them."""

    gives: ClassVar[type]
    # Options for a whole data set, unless others are given.
    in_batches: ClassVar[Mapping[str, Any]] = {}

    def __init__(self, subject: Subject, *, limit: int | None = None, timeout: float | None = None) -> None:
        self.subject, self.limit, self.timeout = subject, checked_limit(limit, timeout), timeout

    @classmethod
    def options(cls) -> list[str]:
        return list(inspect.signature(cls).parameters)[1:]

    def ask(self, case: Case) -> Any:
        with within(self.timeout):
            return self.answer(case)

    @abstractmethod
    def answer(self, case: Case) -> Any: ...

    def answer_together(self, cases: Sequence[Case]) -> Mapping[Case, Any]:
        """The results of any of these cases, all of one decision, that are quicker to find at once."""
        return {}

    @classmethod
    @abstractmethod
    def lines(cls, result: Any, style: Style) -> Iterable[str]:
        """The result as text."""
