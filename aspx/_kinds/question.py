"""The interface of a kind of explanation."""

import dataclasses
import inspect
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

from aspx._clock import OutOfTime, within
from aspx._errors import AspxError, check_amount, check_count
from aspx._kinds.subject import Case, Subject
from aspx._results.base import Explanation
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
    # Whether it is about what an instance leaves out.
    partial: ClassVar[bool] = False
    # Options for a whole data set, unless others are given.
    in_batches: ClassVar[Mapping[str, Any]] = {}

    def __init__(self, subject: Subject, *, limit: int | None = None, timeout: float | None = None) -> None:
        self.subject, self.limit, self.timeout = subject, checked_limit(limit, timeout), timeout

    @classmethod
    def options(cls) -> list[str]:
        return list(inspect.signature(cls).parameters)[1:]

    @classmethod
    def from_text(cls, option: str, earlier: Any, text: str) -> Any:
        """What NAME=TEXT on the command line makes of that observation's entry in a mapping."""
        return text

    def ask(self, case: Case, spent: float = 0.0) -> Any:
        """`spent` seconds of the timeout have gone already."""
        try:
            with within(None if self.timeout is None else max(self.timeout - spent, 0)):
                return self.with_probability(self.answer(case), case)
        except OutOfTime:
            raise AspxError("could not finish in time; allow longer with timeout= (--timeout)") from None

    def with_probability(self, result: Any, case: Case) -> Any:
        if not isinstance(result, Explanation) or (own := self.subject.model.posteriors) is None:
            return result
        rule = own.threshold_of(self.subject.target)
        threshold = None if rule is None else (self.subject.label(rule.code), rule.level)
        return dataclasses.replace(result, probability=case.probability, threshold=threshold)

    @classmethod
    def public(cls, result: Any) -> Any:
        """What the Explainer gives of a result. The command line prints all of it."""
        return result

    @abstractmethod
    def answer(self, case: Case) -> Any: ...

    def answer_together(self, cases: Sequence[Case]) -> Mapping[Case, Any]:
        """The results of any of these cases, all of one decision, that are quicker to find at once."""
        return {}

    @classmethod
    @abstractmethod
    def lines(cls, result: Any, style: Style) -> Iterable[str]:
        """The result as text."""
