"""Runs clingo's own application on a classifier."""

from collections.abc import Collection, Sequence

from aspx._asp.application import run_clingo
from aspx._asp.atoms import Signature
from aspx._asp.solver import Source
from aspx._errors import AspxError, warn
from aspx._explain.export import basics, commented, excerpt
from aspx._explain.probability_facts import probability_facts
from aspx._kinds.counterfactual import CounterfactualQuestion
from aspx._kinds.defeaters import DefeaterQuestion
from aspx._kinds.pros_and_cons import ProsAndConsQuestion
from aspx._kinds.subject import Case, Subject


def clingo_on(subject: Subject, case: Case | None, arguments: Sequence[str]) -> int:
    """The exit status. As in a query, only what the files mention is worked out."""

    def prepare(mentioned: Collection[Signature]) -> Source:
        if ("_pending", 1) in mentioned:
            own, start, facts = DefeaterQuestion(subject).outlook(_needed(case))
            return own.backend.forces().near(start.point).plus(commented(basics(own, start)) + facts)
        # forces.lp mentions the table itself, so only a program that knows of influences reads it.
        boxes = not {("forces", 3), ("possible", 1)}.isdisjoint(mentioned)
        rows = ("holds", 3) in mentioned and (
            ("influence", 2) in mentioned or ("_inside", 2) not in mentioned
        )
        own, parts = subject, dict[str, str]()
        if rows and not subject.facts.table_fits():
            question = CounterfactualQuestion(subject)
            own = subject if question.layered else subject.flat
            parts = _some_rows(own, question, case)
        elif rows or (("holds", 3) in mentioned and subject.facts.table_fits()):
            parts["Every evaluation."] = subject.facts.table()
        source = own.backend.forces() if boxes else Source("")
        source = source if case is None else source.near(case.point)
        parts["Probabilities."] = probability_facts(subject, case, mentioned.__contains__)
        if ("_shift", 3) in mentioned:
            sides = ProsAndConsQuestion(subject, reading="stochastic")
            parts["Pros and cons."] = sides.facts(_needed(case), sides.changes(_needed(case)))
        return source.plus(commented(basics(own, case) | parts))

    return run_clingo(arguments, prepare)


def _needed(case: Case | None) -> Case:
    if case is None:
        raise AspxError("this encoding is about an instance; give one, with --row or --set")
    return case


def _some_rows(subject: Subject, question: CounterfactualQuestion, case: Case | None) -> dict[str, str]:
    if case is not None and (undecided := question.ask(case).undecided):
        warn(f"holds/3 has no rows for {len(undecided)} undecided influences; `aspx explain` names them")
    if not question.layered:
        warn("the table is too large, so the facts are of the flat classifier, with the target alone")
    return excerpt(subject, case)
