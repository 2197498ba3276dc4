"""Runs the contrastive encoding."""

from collections.abc import Sequence

import numpy as np

from aspx._asp.facts import Facts
from aspx._asp.library import encoding
from aspx._asp.program import Program
from aspx._asp.solver import Budget, Source, minimal_answers
from aspx._errors import AspxError
from aspx._explain import searches
from aspx._explain.size_bounds import Requirement
from aspx._model.arrays import Codes
from aspx._results.enumerations import Contrastive

_READABLE = {
    "observation",
    "classification",
    "domain",
    "position",
    "influence",
    "explanandum",
    "current",
    "change",
}


def contrastive(
    facts: Facts,
    evaluation: Codes,
    budget: Budget,
    *,
    to: int | None = None,
    frozen: Sequence[int] = (),
    where: Program | None = None,
    smallest: bool = False,
) -> Contrastive:
    schema, target, value = facts.schema, facts.target, evaluation[facts.target]
    name, label = searches.decision(facts, evaluation)
    if to == value:
        raise AspxError(f"{name!r} is already {label!r}; name another value with to=, or leave it out")
    text = facts.variables + facts.current(evaluation) + facts.unary(":- _changed", frozen)
    text += (
        facts.forces([value] if to is None else [value, to]) + encoding("contrastive") + "#show change/2.\n"
    )
    if to is not None:
        text += f"wanted({facts.words.values[target][to]}).\n"
    source = Source(text) if where is None else where.source(text)

    def requirements() -> list[Requirement]:
        now = searches.marks(facts, evaluation)
        changed = ~now & ~np.isin(facts.classifier._values[0], frozen)
        if to is not None:
            return [Requirement(to, searches.rivals(facts, to), changed, now)]
        return [Requirement(rival, [value], changed, now) for rival in searches.rivals(facts, value)]

    if smallest:
        source = source.plus(f"_member(O) :- _changed(O).\n{searches.FEWEST}")
        found = searches.fewest_members(facts, source, requirements, budget)
    else:
        found = minimal_answers(source, searches.setting_reader(facts), budget)
    changes = searches.in_order(found.answers)
    points = np.tile(evaluation[: schema.width], (len(changes), 1))
    for point, change in zip(points, changes, strict=True):
        for o, code in change:
            point[o] = code
    outcomes = tuple(schema.label(target, code) for code in facts.classifier._complete(points)[:, target])
    wanted, restricted = None if to is None else schema.label(target, to), bool(frozen) or where is not None
    answers = searches.labelled(facts, changes)
    return Contrastive(answers, found.complete, name, label, smallest, wanted, restricted, outcomes)


def check_where(where: Program) -> None:
    """Constraints may read the instance and the changes. Nothing in them may steer the enumeration."""
    foreign = [s for s in where.signatures() if where.needs(s) and s[0].lstrip("-") not in _READABLE]
    where.refuse(foreign, "is not available in where=; use query for that")
    where.refuse(["#minimize", "#heuristic", "#project", "#show"], "cannot be used in where=; remove it")
    where.refuse(where.defined & {("change", 2)}, "cannot be defined in where=; constrain it with `:- ...`")
