"""What a kind of explanation is: a question with options, most often answered by an encoding.

Each base class does more of the work than the last. A `Question` has a timeout, and a kind writes its
`answer`. An `EnumeratingQuestion` adds a limit, and splits that into a timed `search` and an untimed
`result`. An `EncodedQuestion` does the search too, from a kind's `source`.
"""

import dataclasses
import functools
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, ClassVar, Generic, TypeVar, cast

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array, Setting
from aspx._asp.facts import Compound
from aspx._asp.grounding import grounds_for_any_instance
from aspx._asp.library import FORCES
from aspx._asp.search_cache import SearchCache
from aspx._asp.solver import Found, Selection, Source, with_so_far
from aspx._boxes import Box
from aspx._classifiers.backend import CostProblem
from aspx._clock import OutOfTime, untimed, within
from aspx._errors import AspxError, check_choice, check_count, check_number, warn
from aspx._explanations.explanandum import Case, Explanandum
from aspx._explanations.results import Enumeration, Explanation, Frozen, Qualified
from aspx._inference.plans import TooDense
from aspx._variables.labels import Label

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
        probability = others.pop(case.value)
        runner_up = max(others, key=others.__getitem__, default=None)
        return dataclasses.replace(
            result,
            probability=probability,
            threshold=None if threshold is None else (label(threshold.code), threshold.level),
            runner_up=None if runner_up is None else (label(runner_up), others[runner_up]),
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


class EnumeratingQuestion(Question[R]):
    """A kind whose answers are the answer sets of a program: a shipped encoding, or a user's definition."""

    def answer(self, case: Case) -> R:
        """Search for as long as time allows, and make a result of whatever was found."""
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
    def search(self, case: Case) -> Found[Any]:
        """Find up to `most` answers, as codes."""

    @abstractmethod
    def result(self, case: Case, found: Found[Any]) -> R:
        """Turn what was found into the kind's result, with labels in place of codes."""


class EncodedQuestion(EnumeratingQuestion[R]):
    """A kind that one `encoding` defines, and whose answers are sets of values."""

    encoding: ClassVar[str]
    # Whether the `source` differs from one instance to another only by current/2.
    same_for_all: ClassVar[bool] = False

    @abstractmethod
    def source(self, case: Case) -> Source:
        """Assemble the program: the encoding, with the classifier, the instance and the options."""

    def selection(self) -> Selection:
        """Say which answer sets count, such as the minimal or the optimal ones."""
        return self.explanandum.library.selection(self.encoding)

    def cost_problem(self, case: Case) -> CostProblem | None:
        """Restate what the encoding minimises, for a backend that can bound it. This is an accelerator."""
        return None

    def search(self, case: Case) -> Found[Setting]:
        """Find the answers in order. If the search is cut short before any, try for an answer so far."""
        source = self.source(case)
        bounded = self.selection().optimal and self.unedited("support/cost_bound")
        try:
            problem = self.cost_problem(case) if bounded else None
            if problem is None:
                found = self.solve(case, source)
            else:
                found = self.explanandum.flat.backend.cheapest(source, problem, self.read, self.most)
        except OutOfTime:
            found = Found([], False)
        except TooDense as error:
            found = with_so_far(Found([], False), self._attempts(case, source), self.read)
            if found.so_far is None:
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
        """Yield quick programs for an answer so far: one for each candidate, and then a greedy one.

        A candidate counts only if the encoding accepts it.
        """
        demand = source.on_demand
        if demand is not None and self.unedited() and not self.impossible:
            counterexamples = demand.searches((len(demand.space.sizes), case.value))[0]
            for box in self.candidates(case, counterexamples):
                yield source.plus(demand.pinned([box]))
        yield self.greedy(case, source)

    def candidates(self, case: Case, counterexamples: SearchCache) -> Iterable[Box]:
        """Propose boxes of likely answers, the best first, from what the search has found."""
        return ()

    def greedy(self, case: Case, source: Source) -> Source:
        """Add a heuristic to the source that makes its first answer set a small one, and quick to find."""
        return source.plus("#defined _member/2. #heuristic _member(O,V). [1,false]\n")

    def unedited(self, *others: str) -> bool:
        """Say whether an accelerator may assume this encoding, forces/3, and these others."""
        return self.explanandum.library.unedited(self.encoding, *FORCES, *others)

    def read(self, atom: Compound) -> Setting:
        """Decode a shown atom into a variable and the code of its value."""
        return self.explanandum.facts.terms.setting(*atom.arguments)

    def labelled(self, answers: Iterable[Iterable[Setting]]) -> tuple[Frozen, ...]:
        """Turn each answer's codes into a mapping from names to labels."""
        domains = self.explanandum.schema.domains

        @functools.cache
        def name_and_label(variable: int, code: int) -> tuple[Label, Label]:
            return domains[variable].name, domains[variable].labels[code]

        return tuple(Frozen(itertools.starmap(name_and_label, answer)) for answer in answers)

    def rivals(self, value: int) -> list[int]:
        """List the codes of the target's other values."""
        classes = self.explanandum.schema.sizes[self.explanandum.target]
        return [code for code in range(classes) if code != value]

    def marks(self, codes: Iterable[int], excepting: Iterable[int] = ()) -> Array:
        """Flag each observation's code among `schema.values`, and none for the observations `excepting`."""
        observations, values = self.explanandum.schema.values
        chosen = values == np.array(codes, int)[observations]
        excepted = np.isin(observations, list(excepting))
        return np.asarray(chosen & ~excepted)


# With `Selection(optimal=True)`, it keeps the answers of the least size.
FEWEST = "#minimize{ 1,O : _member(O,_) }.\n"


def in_order(answers: Iterable[Iterable[Setting]]) -> list[list[Setting]]:
    """Sort answers shortest first, and then in the order of the variables and their values."""
    return sorted(map(sorted, answers), key=lambda answer: (len(answer), answer))


def with_changes(point: Iterable[int], changes: Sequence[Iterable[Setting]]) -> Array:
    """Make a copy of the point for each set of changes, with those changes made."""
    points = np.tile(np.fromiter(point, int), (len(changes), 1))
    for copy, change in zip(points, changes, strict=True):
        for o, code in change:
            copy[o] = code
    return points


def unit_prices(offered: Array) -> Array:
    """Price each value that is offered at 1, and every other at infinity."""
    return np.where(offered, 1, np.inf)
