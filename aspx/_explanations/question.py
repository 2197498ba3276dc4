"""What a kind of explanation is: a question with options, a timeout, and an `answer` for each case.

A kind whose answers are answer sets builds on this in `runner`.
"""

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any, ClassVar, Generic, TypeVar, cast

from aspx._arrays import IMPOSSIBLE
from aspx._clock import OutOfTime, within
from aspx._errors import AspxError, check_choice, check_count, check_number
from aspx._explanations.explanandum import Case, Explanandum
from aspx._explanations.results import Explanation, Frozen, Qualified

R = TypeVar("R")


def checked_limit(limit: int | None, timeout: float | None) -> float:
    """Check a limit and a timeout, and return the most answers to give, which may be infinite."""
    if limit is not None:
        check_count("limit", limit)
    if timeout is not None:
        check_number("timeout", timeout)
    return limit or math.inf


class Question(ABC, Generic[R]):
    """A kind of explanation, whose method gives an R.

    `options` has an attribute for each keyword of that method, which declares and describes them.
    """

    # The name of the Explainer's method.
    kind: ClassVar[str]
    # Whether it is about what an instance leaves out.
    partial: ClassVar[bool] = False
    # Whether it is about instances that cannot occur.
    impossible: ClassVar[bool] = False
    # Options for a whole data set, unless others are given.
    in_batches: ClassVar[Mapping[str, Any]] = {}

    def __init__(self, explanandum: Explanandum, **given: Any) -> None:
        declared = explanandum.settings.options[self.kind]
        assert given.keys() <= declared.keys(), f"{self.kind} lacks one of the options {list(given)}"
        values = {name: given.get(name, option.default) for name, option in declared.items()}
        self.explanandum = explanandum
        self.options = SimpleNamespace(**values)
        self.limit: int | None = values.get("limit")
        self.timeout: float | None = values.get("timeout")
        # The most answers to give, which may be infinite.
        self.most = checked_limit(self.limit, self.timeout)
        for name, option in declared.items():
            if option.flag is not None and option.flag.choices:
                check_choice(name, values[name], option.flag.choices)
        self.prepare()

    def prepare(self) -> None:
        """Check the kind's own options, and work out what serves every case."""

    @classmethod
    def about(cls, explanandum: Explanandum, options: Mapping[str, Any]) -> "Question[Any]":
        """Make the question that answers these options."""
        return cls(explanandum, **options)

    @classmethod
    def reads_numbers(cls, options: Mapping[str, Any]) -> bool:
        """Say whether two instances in the same bins may have different results under these options."""
        return False

    def ask(self, case: Case, spent: float = 0.0) -> Any:
        """Answer for one case within the timeout, of which `spent` seconds have gone already."""
        if case is not None and case.value == IMPOSSIBLE and not self.impossible:
            raise AspxError(self.explanandum.whole.model.impossibility(self.explanandum.partial_point(case)))
        seconds = None if self.timeout is None else max(self.timeout - spent, 0)
        try:
            with within(seconds):
                return self.finished(self.answer(case), case)
        except OutOfTime:
            raise AspxError("could not finish in time; allow longer with timeout= (--timeout)") from None

    def finished(self, result: Any, case: Case) -> Any:
        """Add the classifier's notes to a result, and the decision's probabilities if there are any."""
        if isinstance(result, Qualified):
            caveats = self.explanandum.whole.model.caveats
            if caveats:
                result = dataclasses.replace(result, notes=(*result.notes, *caveats))
        if not isinstance(result, Explanation) or not case.probabilities:
            return result

        label = self.explanandum.label
        threshold = self.explanandum.model.threshold_of(self.explanandum.target)
        others = dict(enumerate(case.probabilities))
        by_label = {} if threshold is None else {label(code): share for code, share in others.items()}
        probability = others.pop(case.value)
        runner_up = max(others, key=others.__getitem__, default=None)
        return dataclasses.replace(
            result,
            probability=probability,
            threshold=None if threshold is None else (label(threshold.code), threshold.level),
            runner_up=None if runner_up is None else (label(runner_up), others[runner_up]),
            _probabilities=Frozen(by_label),
        )

    @classmethod
    def public(cls, result: Any) -> R:
        """Turn a result into what the Explainer returns. The command line prints all of the result."""
        return cast(R, result)

    @abstractmethod
    def answer(self, case: Case) -> Any:
        """Work out the result for one case. `ask` has set the time limit."""

    def answer_together(self, cases: Sequence[Case]) -> Mapping[Case, Any]:
        """Answer those of these cases, all of one decision, that are quicker to answer at once."""
        return {}
