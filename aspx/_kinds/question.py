"""What a kind of explanation is: a question with options, most often answered by an encoding."""

import dataclasses
import functools
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Generic, TypeVar, cast

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array, Setting
from aspx._asp.facts import Compound
from aspx._asp.grounding import grounds_for_any_instance
from aspx._asp.library import FORCES
from aspx._asp.search_cache import SearchCache
from aspx._asp.solver import Found, Selection, Source, with_so_far
from aspx._backends.base import CostProblem
from aspx._boxes import Box
from aspx._clock import OutOfTime, untimed, within
from aspx._errors import AspxError, check_count, check_number, warn
from aspx._infer.plans import TooDense
from aspx._kinds.explanandum import Case, Explanandum
from aspx._results.base import Enumeration, Explanation, Frozen, Qualified

R = TypeVar("R")

# The most answers that an enumeration gives, unless a limit says otherwise.
LIMIT = 10_000


def checked_limit(limit: int | None, timeout: float | None) -> float:
    if limit is not None:
        check_count("limit", limit)
    if timeout is not None:
        check_number("timeout", timeout)
    return limit or math.inf


@dataclass
class Question(ABC, Generic[R]):
    """A kind of explanation, whose method gives an R.

    Its fields are that method's options, and its docstring is the method's. `__post_init__` only checks them.
    """

    explanandum: Explanandum
    _: KW_ONLY
    timeout: float | None = None

    # Whether it is about what an instance leaves out.
    partial: ClassVar[bool] = False
    # Whether it is about instances that cannot occur.
    impossible: ClassVar[bool] = False
    # Options for a whole data set, unless others are given.
    in_batches: ClassVar[Mapping[str, Any]] = {}

    def __post_init__(self) -> None:
        checked_limit(None, self.timeout)

    @classmethod
    def options(cls) -> list[str]:
        return [field.name for field in dataclasses.fields(cls) if field.kw_only]

    @classmethod
    def reads_numbers(cls, options: Mapping[str, Any]) -> bool:
        """Whether two instances in the same bins may have different results."""
        return False

    def ask(self, case: Case, spent: float = 0.0) -> Any:
        """`spent` seconds of the timeout have gone already."""
        if case is not None and case.value == IMPOSSIBLE and not self.impossible:
            raise AspxError(self.explanandum.whole.model.impossibility(self.explanandum.partial_point(case)))
        try:
            with within(None if self.timeout is None else max(self.timeout - spent, 0)):
                return self.finished(self.answer(case), case)
        except OutOfTime:
            raise AspxError("could not finish in time; allow longer with timeout= (--timeout)") from None

    def finished(self, result: Any, case: Case) -> Any:
        """With the classifier's notes, and any probabilities."""
        if isinstance(result, Qualified) and (notes := self.explanandum.whole.model.caveats):
            result = dataclasses.replace(result, notes=(*result.notes, *notes))
        if not isinstance(result, Explanation) or not case.probabilities:
            return result
        rule, label = self.explanandum.model.threshold_of(self.explanandum.target), self.explanandum.label
        others = dict(enumerate(case.probabilities))
        probability, second = others.pop(case.value), max(others, key=others.__getitem__, default=None)
        return dataclasses.replace(
            result,
            probability=probability,
            threshold=None if rule is None else (label(rule.code), rule.level),
            runner_up=None if second is None else (label(second), others[second]),
        )

    @classmethod
    def public(cls, result: Any) -> R:
        """What the Explainer gives of a result. The command line prints all of it."""
        return cast(R, result)

    @abstractmethod
    def answer(self, case: Case) -> Any: ...

    def answer_together(self, cases: Sequence[Case]) -> Mapping[Case, Any]:
        """The results of any of these cases, all of one decision, that are quicker to find at once."""
        return {}


@dataclass(kw_only=True)
class EnumeratingQuestion(Question[R]):
    """A kind whose answers are the answer sets of a program: a shipped encoding, or a user's definition."""

    limit: int | None = LIMIT

    def __post_init__(self) -> None:
        self.most = checked_limit(self.limit, self.timeout)

    def answer(self, case: Case) -> R:
        try:
            found = self.search(case)
        except OutOfTime:
            found = Found([], False)
        with untimed():
            result: Any = self.result(case, found)
            if found.so_far is not None:
                valid = cast(Enumeration, self.result(case, Found([found.so_far], False)))
                result = dataclasses.replace(result, so_far=next(iter(valid), None))
        return cast(R, result)

    @abstractmethod
    def search(self, case: Case) -> Found[Any]: ...

    @abstractmethod
    def result(self, case: Case, found: Found[Any]) -> R: ...


class EncodedQuestion(EnumeratingQuestion[R]):
    """A kind that one `encoding` defines, and whose answers are sets of values."""

    encoding: ClassVar[str]
    # Whether the `source` differs from one instance to another only by current/2.
    same_for_all: ClassVar[bool] = False

    @abstractmethod
    def source(self, case: Case) -> Source:
        """The encoding, with the classifier, the instance and the options."""

    def selection(self) -> Selection:
        return self.explanandum.library.selection(self.encoding)

    def cost_problem(self, case: Case) -> CostProblem | None:
        """An accelerator: what the encoding minimises, restated for a backend that can bound it."""
        return None

    def search(self, case: Case) -> Found[Setting]:
        source, selection = self.source(case), self.selection()
        bounded = selection.optimal and self.unedited("support/cost_bound")
        try:
            if bounded and (problem := self.cost_problem(case)) is not None:
                found = self.explanandum.flat.backend.cheapest(source, problem, self.read, self.most)
            else:
                found = self.solve(case, source)
        except OutOfTime:
            found = Found([], False)
        except TooDense as error:
            if (
                found := with_so_far(Found([], False), self._attempts(case, source), self.read)
            ).so_far is None:
                raise
            warn(f"the search was stopped, since for one of its proofs {error}")
            return found
        found = with_so_far(found, self._attempts(case, source), self.read)
        return found._replace(answers=in_order(found.answers))

    def solve(self, case: Case, source: Source) -> Found[Setting]:
        """Find the answer sets. As an accelerator, one grounding serves all instances, if it can."""
        shared = self.same_for_all and self.unedited() and grounds_for_any_instance(source.statements)
        return self.selection().answers(dataclasses.replace(source, shared=shared), self.read, self.most)

    def _attempts(self, case: Case, source: Source) -> Iterator[Source]:
        """For an answer so far. A candidate counts only if the encoding accepts it."""
        if source.on_demand is not None and self.unedited() and not self.impossible:
            demand = source.on_demand
            for box in self.candidates(case, demand.searches((len(demand.space.sizes), case.value))[0]):
                yield source.plus(demand.pinned([box]))
        yield self.greedy(case, source)

    def candidates(self, case: Case, counterexamples: SearchCache) -> Iterable[Box]:
        """Boxes of likely answers, the best first, from what the search has found."""
        return ()

    def greedy(self, case: Case, source: Source) -> Source:
        """The source, with what makes its first answer set a small one, and quick to find."""
        return source.plus("#defined _member/2. #heuristic _member(O,V). [1,false]\n")

    def unedited(self, *others: str) -> bool:
        """Whether an accelerator may assume this encoding, forces/3, and these others."""
        return self.explanandum.library.unedited(self.encoding, *FORCES, *others)

    def read(self, atom: Compound) -> Setting:
        return self.explanandum.facts.terms.setting(*atom.arguments)

    def labelled(self, answers: Iterable[Iterable[Setting]]) -> tuple[Frozen, ...]:
        domains = self.explanandum.schema.domains
        pair = functools.cache(lambda x, code: (domains[x].name, domains[x].labels[code]))
        return tuple(Frozen(itertools.starmap(pair, answer)) for answer in answers)

    def rivals(self, value: int) -> list[int]:
        classes = self.explanandum.schema.sizes[self.explanandum.target]
        return [code for code in range(classes) if code != value]

    def marks(self, codes: Iterable[int], excepting: Iterable[int] = ()) -> Array:
        """For each value of each observation, whether it is that observation's code here."""
        observations, values = self.explanandum.schema.values
        return np.asarray(
            (values == np.array(codes, int)[observations]) & ~np.isin(observations, list(excepting))
        )


# With `Selection(optimal=True)`, it keeps the answers of the least size.
FEWEST = "#minimize{ 1,O : _member(O,_) }.\n"


def in_order(answers: Iterable[Iterable[Setting]]) -> list[list[Setting]]:
    """Shortest first, and then in the order of the variables and their values."""
    return sorted(map(sorted, answers), key=lambda answer: (len(answer), answer))


def with_changes(point: Iterable[int], changes: Sequence[Iterable[Setting]]) -> Array:
    """A copy of the point for each of them."""
    points = np.tile(np.fromiter(point, int), (len(changes), 1))
    for copy, change in zip(points, changes, strict=True):
        for o, code in change:
            copy[o] = code
    return points


def unit_prices(offered: Array) -> Array:
    return np.where(offered, 1, np.inf)
