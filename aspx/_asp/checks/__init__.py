"""The checks on a user's program, from what its text shows to what only an answer set does."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

import clingo

from aspx._asp.arithmetic import without_guards
from aspx._asp.checks.box_uses import QUESTIONS
from aspx._asp.checks.boxes import BoxChecks
from aspx._asp.checks.constants import Constants
from aspx._asp.checks.labels import Labelled, Labels, check_labels, check_observed
from aspx._asp.checks.near_misses import NearMisses, Suspicion
from aspx._asp.checks.numeric_labels import NumericLabels
from aspx._asp.checks.operands import OperandChecks
from aspx._asp.checks.overflow import overflows
from aspx._asp.checks.places import Statements
from aspx._asp.facts import Facts
from aspx._asp.grounding import Inspector
from aspx._asp.solver import Source
from aspx._asp.syntax import Signature
from aspx._clock import seconds_left
from aspx._errors import AspxError, warn


class Checks(Inspector):
    """The `statements` are as written, and `running` as they are ground. `labelled` has the arguments of
    aspx's predicates that are labels. `reads` says whether it reads a predicate of aspx's.
    """

    def __init__(
        self,
        statements: Statements,
        running: Statements,
        labelled: Mapping[Signature, Labelled],
        facts: Facts,
        reads: Callable[[Signature], bool],
    ) -> None:
        self._statements, self._labels = statements, Labels(facts)
        check_labels(statements, labelled, self._labels)
        self._near_misses = list(NearMisses(statements, labelled, self._labels).suspicions())
        content = "".join(text.content for text in dict.fromkeys(text for text, _ in statements))
        self._numeric_labels = NumericLabels(facts.schema.domains, facts.terms, content, self._suspect)
        constants = Constants(running)
        running = [(text, constants.expand(statement)) for text, statement in running]
        self._operands = OperandChecks(running, self._numeric_labels.checks, overflows)
        asks = list(filter(reads, QUESTIONS))
        self._boxes = BoxChecks(running, labelled, asks, self._labels) if asks else None
        # What the latest run has shown.
        self._suspicions: list[Suspicion] = []
        self._warnings: list[str] = []
        self._failure: str | None = None
        self._may_have_answers = False
        self._deferred: Callable[[], object] | None = None
        self._warned: set[str] = set()

    def added_to(self, source: Source) -> Source:
        if self._operands.rules:
            source = source.plus(self._operands.rules + self._numeric_labels.facts())
        if self._boxes is not None:
            source = source.plus(self._boxes.rules)
        return replace(source, inspector=self)

    @contextmanager
    def running(self, observed: Collection[Signature]) -> Iterator[None]:
        """Pass on what only a run shows. The `observed` predicates say nothing of what is unobserved."""
        self._suspicions, self._warnings, self._failure, self._may_have_answers = [], [], None, False
        self._deferred = None
        if self._boxes is not None:
            self._boxes.has_told = False
        try:
            yield
            unanswered = not self._may_have_answers and seconds_left() > 0
            if self._deferred is not None and (unanswered or self._warnings):
                self._deferred()
        except MemoryError:
            raise AspxError("the program ran out of memory while it was ground; make it smaller") from None
        except RuntimeError as error:
            cause = self._failure if self._failure and "grounding" in str(error) else error
            if "weight too large" in str(error) or "MinimizeBuilder" in str(error):
                raise AspxError(
                    "the weights of the #minimize overflow clingo's integers, which have 32 bits; scale "
                    "them down"
                ) from None
            raise AspxError(f"clingo cannot run the program ({cause}); correct it") from None
        self._report()
        check_observed(self._statements, observed, self._labels)

    def left_unfinished(self) -> None:
        """Note that this run, if it found no answer, has not proved that there is none."""
        self._may_have_answers = True

    def _report(self) -> None:
        """Refuse a proof of no answer that may rest on a slip. Otherwise give each warning, once."""
        suspicions = self._near_misses + self._suspicions
        warnings = [suspicion.message for suspicion in suspicions if suspicion.warns]
        if suspicions and not self._may_have_answers and seconds_left() > 0:
            cause = warnings[0] if warnings else suspicions[0].message
            raise AspxError(f"{cause}; until that is corrected, having no answer proves nothing")
        for message in warnings + self._warnings:
            if message not in self._warned:
                warn(message)
                self._warned.add(message)

    def _suspect(self, message: str) -> None:
        self._suspicions.append(Suspicion(message))

    def note(self, code: clingo.MessageCode, message: str) -> None:
        plain = " ".join(without_guards(message).replace("<string>:", "program line ").split())
        if code == clingo.MessageCode.RuntimeError:
            self._failure = plain
        elif code == clingo.MessageCode.OperationUndefined and message.startswith("<string>"):
            self._suspect(plain)

    def inspect(self, atoms: clingo.SymbolicAtoms) -> None:
        self._operands.inspect(atoms)
        if self._boxes is not None:
            self._suspicions += self._boxes.when_ground(atoms)

    def accepts(self, atoms: clingo.SymbolicAtoms) -> bool:
        earlier, self._suspicions = self._suspicions, []
        try:
            self.inspect(atoms)
            return not self._suspicions
        except AspxError:
            return False
        finally:
            self._suspicions = earlier

    def defer(self, inspection: Callable[[], object]) -> None:
        self._deferred = inspection

    def see_answer(self, model: clingo.Model, atoms: clingo.SymbolicAtoms) -> None:
        self._may_have_answers = True
        if self._boxes is not None:
            self._warnings += self._boxes.in_answer(model, atoms)
