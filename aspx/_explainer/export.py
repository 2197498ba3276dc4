"""Hands a classifier to stock clingo: as facts with comments, or loaded into clingo's own application."""

from collections.abc import Collection, Sequence

import numpy as np

from aspx._asp.application import run_clingo
from aspx._asp.facts import Facts, lines
from aspx._asp.library import encodings_for
from aspx._asp.solver import Source
from aspx._asp.syntax import Signature
from aspx._classifiers.backends import plain_facts, point_facts
from aspx._clock import OutOfTime, within
from aspx._errors import AspxError, spell_count, warn
from aspx._explanations.counterfactual.influences import Families
from aspx._explanations.counterfactual.nearby import nearby_facts
from aspx._explanations.counterfactual.question import CounterfactualQuestion
from aspx._explanations.defeaters import DefeaterQuestion
from aspx._explanations.explanandum import Case, Explanandum
from aspx._explanations.minimum_cardinality import non_binary, positive_facts
from aspx._explanations.options import COUNTERFACTUAL_SECONDS
from aspx._explanations.pros_and_cons import ProsAndConsQuestion
from aspx._explanations.query import probability_facts
from aspx._wording import COMPLETE_INPUTS, counted

# Groups of facts, each under the comment that is printed above it.
Sections = dict[str, str]

_LEFT_OPEN = (
    "Where these facts cannot tell, as near a tie, in comparing some probabilities or about a tree "
    "ensemble's boxes, stock clingo tries both ways. Having no answer set is then still a proof, but an "
    "answer set may be spurious."
)


def export(explanandum: Explanandum, case: Case | None, changes: int | None = None) -> str:
    """Write the classifier and any instance as commented facts.

    With `changes`, the table has only the evaluations within that many. Otherwise it is whole if it fits. If
    it does not, a backend's own facts stand for the classifier, beside an excerpt of the table.
    """
    if changes is not None:
        layered = explanandum.layered
        comment = f"The evaluations within {counted(changes, 'change')}."
        rows = nearby_facts(layered, _needed(case).point, changes)
        return _commented(_basics(layered, case) | {comment: rows})

    facts = explanandum.facts
    sections = _basics(explanandum, case)
    if facts.table_fits():
        sections["Every evaluation."] = facts.table()
        return _commented(sections)

    plain = plain_facts(facts, explanandum.library)
    if plain is None:
        raise _too_large(facts, ". Trees do have facts for a program about points: points=True (--points)")
    backend, backend_facts = plain
    sections[f"The whole classifier, for forces/{backend}.lp."] = backend_facts
    return _commented(sections | _excerpt(explanandum, case))


def export_points(explanandum: Explanandum, case: Case | None) -> str:
    """Write the classifier and any instance as commented facts, for programs about points."""
    facts = explanandum.facts
    sections = _basics(explanandum, case)
    if facts.table_fits():
        sections["Every evaluation."] = facts.table()
        if facts.model.has_probabilities:
            sections["The rows' probabilities, ranked for likelier.lp."] = _ranks(facts)
        return _commented(sections)

    text = point_facts(facts, explanandum.library)
    if text is None:
        raise _too_large(facts)
    warn(f"{_LEFT_OPEN} `aspx clingo` and query leave nothing open")
    sections[f"The whole classifier, for points.lp.\n% {_LEFT_OPEN}"] = f"excerpt.\n{text}"
    return _commented(sections)


def _ranks(facts: Facts) -> str:
    """Write _rank/5, which orders the table's rows by each probability. See points/likelier.lp."""
    model = facts.model
    points = facts.every_evaluation()[:, : model.schema.width]
    atoms: list[str] = []
    for c in model.schema.classifications:
        for code, probabilities in enumerate(model.probabilities(points, c).T):
            levels, ranks = np.unique(probabilities, return_inverse=True)
            exceeded = np.searchsorted(levels, probabilities - model.decider.tolerance) - 1
            rows = enumerate(zip(ranks.tolist(), exceeded.tolist(), strict=True))
            atoms += (
                f"_rank({row},{facts.terms.pair(c, code)},{rank},{below})" for row, (rank, below) in rows
            )
    return lines(atoms)


def _too_large(facts: Facts, remedy: str = "") -> AspxError:
    """Make the error for a classifier that no facts can hold."""
    return AspxError(
        f"plain facts cannot hold this classifier, which has {spell_count(facts.size)} evaluations; "
        f"run clingo with it loaded, as `aspx clingo MODEL ... -- FILE.lp`, or use query{remedy}"
    )


def _basics(explanandum: Explanandum, case: Case | None) -> Sections:
    """Write the facts that every export has: the variables, the influences and any instance."""
    facts = explanandum.facts
    sections = {"Variables and influences.": facts.variables + facts.positions() + facts.influences}
    if not non_binary(explanandum):
        sections['The "+" values, for minimum cardinality.'] = positive_facts(explanandum)
    if case is not None:
        current = facts.current(explanandum.evaluation(case))
        unobserved = lines(
            f"unobserved({explanandum.whole.facts.terms.names[o]})" for o in explanandum.unobserved
        )
        sections["The instance."] = current + unobserved
    return sections


def _excerpt(explanandum: Explanandum, case: Case | None) -> Sections:
    """Write the rows that the instance's counterfactual needs, in the place of a table that is too long."""
    note = f"holds/3 is NOT the whole table: {spell_count(explanandum.facts.size)} rows are too many."
    warn(f"{note} A program that reads holds/3 for itself should test the fact `excerpt`, or use forces/3")
    if case is None:
        return {note: "excerpt.\n"}
    if explanandum.flattened or not (explanandum.model.direct or explanandum.model.can_tabulate()):
        raise AspxError("this counterfactual's rows need a table that is too large; give within= (--within)")
    submodel = CounterfactualQuestion(explanandum, layered=True).submodel
    try:
        with within(COUNTERFACTUAL_SECONDS):
            rows = submodel.cached(Families).excerpt(submodel.evaluation(case))
    except OutOfTime:
        raise AspxError(
            "could not find in time the rows that this counterfactual needs; leave the instance out"
        ) from None
    comment = f"{note}\n% These serve this instance's counterfactual alone."
    return {comment: "excerpt.\n" + explanandum.facts.rows(rows)}


def _commented(sections: Sections) -> str:
    return "\n".join(f"% {comment}\n{text}" for comment, text in sections.items())


def clingo_on(
    explanandum: Explanandum, case: Case | None, arguments: Sequence[str], changes: int | None
) -> int:
    """Run clingo's own application with the classifier loaded, and give its exit status.

    As in a query, only what the user's files mention is worked out.
    """

    def prepare(mentioned: Collection[Signature]) -> tuple[Source, Facts]:
        if changes is not None:
            return Source(export(explanandum, case, changes)), explanandum.layered.facts
        if ("_pending", 1) in mentioned:
            return _source_for_defeaters(explanandum, _needed(case))
        return _source_for(mentioned, explanandum, case)

    return run_clingo(arguments, prepare)


def _source_for_defeaters(explanandum: Explanandum, case: Case) -> tuple[Source, Facts]:
    """Load the classifier in which the pending results are observations."""
    submodel, start, facts = DefeaterQuestion(explanandum).classifier(case)
    source = submodel.backend.forces().near(start.point)
    return source.plus(_commented(_basics(submodel, start)) + facts), submodel.facts


def _source_for(
    mentioned: Collection[Signature], explanandum: Explanandum, case: Case | None
) -> tuple[Source, Facts]:
    """Load what a program needs, going by the predicates that it mentions."""
    encodings = encodings_for(mentioned.__contains__)
    mentions_table = ("holds", 3) in mentioned
    # forces.lp mentions the table itself, so only a program that knows of influences reads it.
    reads_table = mentions_table and (("influence", 2) in mentioned or ("_inside", 2) not in mentioned)

    submodel = explanandum
    sections: Sections = {}
    if mentions_table and explanandum.facts.table_fits():
        sections["Every evaluation."] = explanandum.facts.table()
    elif reads_table:
        question = CounterfactualQuestion(explanandum)
        submodel = explanandum if question.in_layers else explanandum.flat
        sections = _excerpt_with_warnings(submodel, question, case)

    source = submodel.backend.answering(encodings) if encodings else Source("")
    if case is not None:
        source = source.near(case.point)
    sections["Probabilities."] = probability_facts(explanandum, case, mentioned.__contains__)
    if ("_shift", 3) in mentioned:
        sides = ProsAndConsQuestion(explanandum, reading="stochastic", layered=("_shift", 4) in mentioned)
        submodel = sides.submodel
        sections["Pros and cons."] = sides.facts(sides.effects(_needed(case)))
    if case is None and (encodings or reads_table) and explanandum.model.partial:
        warn(f"no instance is given. {COMPLETE_INPUTS}")
    return source.plus(_commented(_basics(submodel, case) | sections)), submodel.facts


def _needed(case: Case | None) -> Case:
    """Give the case, or raise if there is none."""
    if case is None:
        raise AspxError("this is about an instance; give one, with --row or --set")
    return case


def _excerpt_with_warnings(
    explanandum: Explanandum, question: CounterfactualQuestion, case: Case | None
) -> Sections:
    """Write an excerpt of the table, and warn of the influences and layers that it leaves out."""
    if case is not None:
        undecided = question.ask(case).undecided
        if undecided:
            warn(f"holds/3 has no rows for {len(undecided)} undecided influences; `aspx explain` names them")
    if not question.in_layers:
        warn("the table is too large, so the facts are of the flat classifier, with the target alone")
    return _excerpt(explanandum, case)
