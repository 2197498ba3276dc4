"""What the kinds about results that may yet come in share."""

from collections.abc import Iterable

from aspx._errors import AspxError, listing
from aspx._kinds.question import Question
from aspx._kinds.subject import Case, Subject
from aspx._model.labels import Label
from aspx._model.probable import probable


class Pending:
    """`observations` are numbered as in `model`, which has them all, and the target alone."""

    def __init__(self, subject: Subject, names: Iterable[Label] | None) -> None:
        self._subject, self.model = subject, probable(subject.whole.flat.model)
        self.schema, self.target = self.model.schema, self.model.schema.width
        self.observations = subject.unobserved if names is None else self.schema.find_observations(names)
        self.names = tuple(self.schema.names[o] for o in self.observations)
        if recorded := [self.schema.names[o] for o in self.observations if o in subject.pattern]:
            raise AspxError(
                f"only what is unobserved can be pending, and the instance gives {listing(recorded)}; "
                "take that out of pending= (--pending)"
            )

    def findings(self, case: Case) -> dict[int, int]:
        return dict(zip(self._subject.pattern, case.point, strict=True))


class PendingSum(Question):
    """A kind that is one sum over the pending results."""

    partial = True

    def __init__(
        self, subject: Subject, *, pending: Iterable[Label] | None = None, timeout: float | None = None
    ) -> None:
        super().__init__(subject, timeout=timeout)
        self._pending = Pending(subject, pending)
