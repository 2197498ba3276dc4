"""What the shipped set-valued kinds share: each is an encoding whose answers are sets of values."""

import functools
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import ClassVar

import numpy as np

from aspx._arrays import Array, Setting
from aspx._asp.accelerators import Accelerator
from aspx._asp.facts import Compound
from aspx._asp.grounding import grounds_for_any_instance
from aspx._asp.search_cache import SearchCache
from aspx._asp.solver import Found, Selection, Source
from aspx._boxes import Box
from aspx._classifiers.backend import CostProblem
from aspx._explanations.explanandum import Case
from aspx._explanations.question import R
from aspx._explanations.results import Frozen
from aspx._explanations.runner import EnumeratingQuestion, assembled
from aspx._variables.labels import Label

# With `Selection(optimal=True)`, it keeps the answers of the least size.
FEWEST = "#minimize{ 1,O : _member(O,_) }.\n"


class EncodedQuestion(EnumeratingQuestion[R]):
    """A kind that one `encoding` defines, and whose answers are sets of values."""

    encoding: ClassVar[str]

    def prepare(self) -> None:
        self._encoding = self.explanandum.library.encoding(self.encoding)
        self.program = self._encoding

    def accelerated(self, accelerator: Accelerator) -> bool:
        """Say whether an accelerator that serves several encodings is on for this one."""
        return accelerator.is_on(self.explanandum.library, self.encoding)

    def source(self, case: Case) -> Source:
        """Assemble the encoding. A kind adds its options to this, and says what to show."""
        return assembled(self.explanandum, self.encoding, case)

    def grounds_once(self, source: Source) -> bool:
        return self.accelerated(Accelerator.GROUNDING_ONCE) and grounds_for_any_instance(source.statements)

    def selection(self) -> Selection:
        return self._encoding.selection

    def cost_problem(self, case: Case) -> CostProblem:
        """Restate what the encoding minimises, if it is one that `COST_BOUNDS` serves."""
        raise NotImplementedError

    def search(self, case: Case) -> Found[Setting]:
        found = super().search(case)
        return found._replace(answers=self.ordered(found.answers))

    def ordered(self, answers: Iterable[Iterable[Setting]]) -> list[list[Setting]]:
        """Put answers in the order in which the result has them."""
        return in_order(answers)

    def solve(self, case: Case, source: Source) -> Found[Setting]:
        """Find the answer sets that count, with the backend's bounds if those are the cheapest ones."""
        if self.selection().optimal and self.accelerated(Accelerator.COST_BOUNDS):
            backend = self.explanandum.flat.backend
            return backend.cheapest(source, self.cost_problem(case), self.read, self.most)
        return super().solve(case, source)

    def attempts(self, case: Case, source: Source) -> Iterator[Source]:
        """Yield quick programs for an answer so far: one for each candidate, and then a greedy one.

        A candidate counts only if the encoding accepts it.
        """
        demand = source.on_demand
        if demand is not None and self.accelerated(Accelerator.CANDIDATES):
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
