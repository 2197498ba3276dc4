"""Facts for stock clingo, with comments that say what they are."""

from aspx._asp.facts import lines
from aspx._backends import plain_facts
from aspx._clock import OutOfTime, within
from aspx._errors import AspxError, spell_count, warn
from aspx._kinds.counterfactual import SECONDS, CounterfactualQuestion
from aspx._kinds.minimum_cardinality import non_binary, positive_facts
from aspx._kinds.subject import Case, Subject
from aspx._kinds.witnessing import Families


def export(subject: Subject, case: Case | None) -> str:
    facts, parts = subject.facts, basics(subject, case)
    if facts.table_fits():
        parts["Every evaluation."] = facts.table()
    elif (plain := plain_facts(facts, subject.library)) is None:
        raise AspxError(
            f"plain facts cannot hold this classifier, which has {spell_count(facts.size)} evaluations; "
            "run clingo with it loaded, as `aspx clingo MODEL ... -- FILE.lp`, or use query"
        )
    else:
        parts[f"The whole classifier, for forces/{plain[0]}.lp."] = plain[1]
        parts |= excerpt(subject, case)
    return commented(parts)


def basics(subject: Subject, case: Case | None) -> dict[str, str]:
    facts = subject.facts
    parts = {"Variables and influences.": facts.variables + facts.positions() + facts.influences}
    if not non_binary(subject):
        parts['The "+" values, for minimum cardinality.'] = positive_facts(subject)
    if case is not None:
        parts["The instance."] = facts.current(subject.evaluation(case))
        parts["The instance."] += lines(
            f"unobserved({subject.whole.facts.words.names[o]})" for o in subject.unobserved
        )
    return parts


def excerpt(subject: Subject, case: Case | None) -> dict[str, str]:
    """In the place of a table that is too long, the rows that the instance's counterfactual needs."""
    note = f"holds/3 is NOT the whole table: {spell_count(subject.facts.size)} rows are too many."
    warn(f"{note} A program that reads holds/3 for itself should test the fact `excerpt`, or use forces/3")
    if case is None:
        return {note: "excerpt.\n"}
    view = CounterfactualQuestion(subject, layered=True).view
    try:
        with within(SECONDS):
            rows = view.kept(Families).excerpt(view.evaluation(case))
    except OutOfTime:
        raise AspxError(
            "could not find in time the rows that this counterfactual needs; leave the instance out"
        ) from None
    return {
        f"{note}\n% These serve this instance's counterfactual alone.": "excerpt.\n"
        + subject.facts.rows(rows)
    }


def commented(parts: dict[str, str]) -> str:
    return "\n".join(f"% {comment}\n{text}" for comment, text in parts.items())
