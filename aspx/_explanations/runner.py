"""The one runner of definitions, whether they are shipped encodings or users' programs.

A run has four steps. An `Assembly` joins the definition to the classifier and the instance. The solver
grounds that, once for all instances if it can. A `Selection` says which answer sets count. And if the search
is cut short before any, the runner looks for an answer so far.

`EnumeratingQuestion` takes those steps. The shipped kinds fill them in through `encoded`, and users'
definitions through `query`.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

from aspx._arrays import IMPOSSIBLE
from aspx._asp.accelerators import Accelerator
from aspx._asp.facts import Compound
from aspx._asp.library import Encoding, encodings_for
from aspx._asp.solver import Found, Selection, Source, with_so_far
from aspx._clock import OutOfTime, untimed
from aspx._errors import warn
from aspx._explanations.explanandum import Case, Explanandum
from aspx._explanations.question import Question, R
from aspx._explanations.results import Enumeration
from aspx._inference.plans import TooDense

if TYPE_CHECKING:
    from aspx._asp.program import Program


class Assembly:
    """Joins a `program` to what it reads of one classifier and instance, and to any constraints `where`."""

    def __init__(
        self, explanandum: Explanandum, program: Program | Encoding, where: Program | None = None
    ) -> None:
        self._explanandum = explanandum
        self._program = program
        self._where = where
        library = explanandum.library
        self._one_class = isinstance(program, Encoding) and Accelerator.ONE_CLASS.is_on(library, program.name)
        # The explanandum whose variables the program is given. Constraints may read any classification.
        self._described = explanandum.flat if self._one_class and where is None else explanandum

    def classifier(self, values: Collection[int] | None = None) -> Source:
        """Describe the classifier: its variables, and what the program asks about boxes and points.

        As an accelerator, a shipped encoding gets forces/3 for just these `values` of the target. It asks
        about no others, and reads no other classification.
        """
        facts = self._described.facts
        if self._one_class:
            return self._explanandum.flat.backend.forces(values).plus(facts.variables)
        text = facts.variables
        if isinstance(self._program, Encoding):  # an edit may read these, and a `Program` adds them itself
            text += facts.influences + facts.positions()
        encodings = encodings_for(self._program.needs)
        if not encodings:
            return Source(text)
        paired = self._program.needs(("alike", 3))
        return self._explanandum.backend.answering(encodings, paired).plus(text)

    def source(self, classifier: Source, case: Case | None) -> Source:
        """Add any instance to a description of the classifier, and then the program."""
        source = classifier
        if case is not None:
            source = self._with_current(source, case).near(case.point)
        source = self._program.joined(source)
        return source if self._where is None else self._where.joined(source)

    def _with_current(self, source: Source, case: Case) -> Source:
        """Add the instance as current/2, if the program reads that."""
        facts = self._described.facts
        if not self._program.needs(("current", 2)):
            return source
        if case.value == IMPOSSIBLE:  # then no classification has a value
            return source.plus(facts.current(case.point))
        current, decided = facts.instance(self._described.evaluation(case))
        return replace(source.plus(decided), current=current)


def assembled(explanandum: Explanandum, encoding: str, case: Case | None) -> Source:
    """Assemble an encoding that asks only whether boxes force the case's own decision, or has no case."""
    assembly = Assembly(explanandum, explanandum.library.encoding(encoding))
    classifier = assembly.classifier(None if case is None else [case.value])
    return assembly.source(classifier, case)


class EnumeratingQuestion(Question[R]):
    """A kind whose answers are the answer sets of a `program`, which `prepare` sets."""

    program: Program | Encoding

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
                result = replace(result, so_far=next(iter(valid), None))
        return cast(R, result)

    def search(self, case: Case) -> Found[Any]:
        """Find up to `most` answers. If the search is cut short before any, try for an answer so far."""
        with self.program.running():
            source = self.source(case)
            try:
                found = self.solve(case, source)
            except OutOfTime:
                if not isinstance(self.program, Encoding):
                    raise  # it is too late to ground a user's program, which may take any time
                found = Found([], False)
            except TooDense as error:
                found = with_so_far(Found([], False), self.attempts(case, source), self.read)
                if found.so_far is None:
                    raise
                warn(f"the search was stopped, since for one of its proofs {error}")
                return found
            return with_so_far(found, self.attempts(case, source), self.read)

    def solve(self, case: Case, source: Source) -> Found[Any]:
        """Ground the source, and find the answer sets that count."""
        return self.selection().answers(self.shared(source), self.read, self.most)

    def shared(self, source: Source) -> Source:
        """Mark a source to be ground once for all instances, if it may be."""
        return replace(source, shared=self.grounds_once(source))

    # What a kind fills in.

    @abstractmethod
    def source(self, case: Case) -> Source:
        """Assemble the program with the classifier, the instance and the options."""

    @abstractmethod
    def grounds_once(self, source: Source) -> bool:
        """Say whether one grounding of this source can serve every instance, which is an accelerator."""

    @abstractmethod
    def selection(self) -> Selection:
        """Say which answer sets count, such as the minimal or the optimal ones."""

    @abstractmethod
    def attempts(self, case: Case, source: Source) -> Iterable[Source]:
        """Give quick programs, any of whose answer sets would be an answer so far."""

    @abstractmethod
    def read(self, atom: Compound) -> Any:
        """Decode a shown atom."""

    @abstractmethod
    def result(self, case: Case, found: Found[Any]) -> R:
        """Turn what was found into the kind's result, with labels in place of codes."""
