"""Runs the minimum-cardinality encoding, and says which value of each variable is its "+"."""

from collections.abc import Mapping
from typing import Any

from aspx._asp.facts import Facts
from aspx._asp.library import encoding
from aspx._asp.solver import Budget, Source
from aspx._errors import AspxError, check_choice, listing
from aspx._explain import searches
from aspx._explain.size_bounds import Requirement
from aspx._model.arrays import Codes
from aspx._model.schema import Schema
from aspx._results.enumerations import MinimumCardinality

SCOPES = ("instance", "class")
_AFFIRMATIVE = ("+", "1", "true", "y", "yes")


def positive_codes(schema: Schema, target: int, positive: Any) -> dict[int, int]:
    """The "+" code of the target and of each observation. A one-valued variable may lack that code."""
    if positive is not None and not isinstance(positive, Mapping):
        raise AspxError(f"positive must map variables to their '+' values, not {positive!r}")
    given = {(x := schema.find(name)): schema.code(x, value) for name, value in (positive or {}).items()}

    def natural(x: int) -> int:
        spellings = [str(label).casefold() for label in schema.domains[x].labels]
        return next((code for code, spelling in enumerate(spellings) if spelling in _AFFIRMATIVE), 1)

    plus, classes = given.get(target, natural(target)), schema.domains[target].labels
    codes = {target: plus}
    for o in schema.observations:
        labels = schema.domains[o].labels
        if set(labels) <= set(classes) or set(classes) <= set(labels):
            shared = next(label for label in labels if label in classes)
            codes[o] = labels.index(shared) if classes.index(shared) == plus else 1 - labels.index(shared)
        else:
            codes[o] = natural(o) if target in given else plus
    return codes | given


def positive_facts(facts: Facts, positives: Mapping[int, int]) -> str:
    return facts.binary(
        "positive", [(x, code) for x, code in positives.items() if 0 <= code < facts.schema.sizes[x]]
    )


def non_binary(schema: Schema, target: int) -> list[Any]:
    return [schema.names[x] for x in (*schema.observations, target) if schema.sizes[x] > 2]


def check_binary(schema: Schema, target: int) -> None:
    if wide := non_binary(schema, target):
        raise AspxError(
            f"minimum cardinality needs binary variables, and these have more than two values: "
            f"{listing(wide, 8)}; ask for the smallest prime implicants instead"
        )


def minimum_cardinality(
    facts: Facts, evaluation: Codes, budget: Budget, positives: Mapping[int, int], scope: str = "instance"
) -> MinimumCardinality:
    check_choice("scope", scope, SCOPES)
    schema, value = facts.schema, evaluation[facts.target]
    check_binary(schema, facts.target)
    sides = [
        positives[o] if value == positives[facts.target] else 1 - positives[o] for o in schema.observations
    ]
    source = Source(
        facts.variables
        + facts.current(evaluation)
        + positive_facts(facts, positives)
        + facts.forces([value])
        + encoding("minimum_cardinality")
        + f"#const scope = {scope}. [override]\n_member(O) :- _siding(O).\n#show setting/2.\n"
    )

    def requirements() -> list[Requirement]:
        off = [o for o in schema.observations if scope == "instance" and evaluation[o] != sides[o]]
        against = [min(1 - side, size - 1) for side, size in zip(sides, schema.sizes, strict=False)]
        inside, outside = searches.marks(facts, sides, excepting=off), searches.marks(facts, against)
        return [Requirement(value, searches.rivals(facts, value), inside, outside)]

    found = searches.fewest_members(facts, source, requirements, budget)
    answers = sorted(
        map(sorted, found.answers), key=lambda answer: [o for o, code in answer if code == sides[o]]
    )
    (counted,) = searches.labelled(
        facts, [[(o, side) for o, side in enumerate(sides) if side < schema.sizes[o]]]
    )
    decision = searches.decision(facts, evaluation)
    return MinimumCardinality(searches.labelled(facts, answers), found.complete, *decision, scope, counted)
