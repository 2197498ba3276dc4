"""Facts for stock clingo, with comments that say what they are."""

from collections.abc import Callable, Mapping

from aspx._asp.facts import Facts
from aspx._explain.minimum_cardinality import non_binary, positive_facts
from aspx._model.arrays import Array, Codes
from aspx._model.table import spell_count


def export(
    facts: Facts, evaluation: Codes | None, positives: Mapping[int, int], excerpt: Callable[[Codes], Array]
) -> str:
    parts = {"Variables and influences.": facts.variables + facts.positions() + facts.influences}
    if not non_binary(facts.schema, facts.target):
        parts['The "+" values, for minimum cardinality.'] = positive_facts(facts, positives)
    if evaluation is not None:
        parts["The instance."] = facts.current(evaluation)
    if facts.table_fits():
        parts["Every evaluation."] = facts.table()
    else:
        parts[f"The whole classifier, for forces/{facts.representation()}.lp."] = facts.compressed()
        note = f"holds/3 is NOT the whole table: {spell_count(facts.classifier._size)} rows are too many."
        if evaluation is None:
            parts[note] = ""
        else:
            parts[f"{note}\n% These serve this instance's counterfactual alone."] = facts.rows(
                excerpt(evaluation)
            )
    return "\n".join(f"% {comment}\n{text}" for comment, text in parts.items())
