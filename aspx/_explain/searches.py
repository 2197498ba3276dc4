"""What the definitions over forces/3 share: how they are solved, and how their answers are ordered."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeAlias

import numpy as np

from aspx._asp.facts import Facts
from aspx._asp.solver import Budget, Found, Source, optimal_answers
from aspx._asp.terms import Compound
from aspx._explain.size_bounds import Requirement, smallest_answers
from aspx._model.arrays import Array, Codes
from aspx._model.weights import Weights
from aspx._results.base import Frozen

# A variable and its code.
Setting: TypeAlias = tuple[int, int]

FEWEST = "#minimize{ 1,O : _member(O) }.\n"


def setting_reader(facts: Facts) -> Callable[[Compound], Setting]:
    return lambda atom: facts.words.setting(*atom.arguments)


def fewest_members(
    facts: Facts, source: Source, alternatives: Callable[[], Sequence[Requirement]], budget: Budget
) -> Found[Setting]:
    """The optimal answers of a program that minimises the number of its `_member` atoms."""
    decider = facts.classifier._decider
    if isinstance(decider, Weights):
        return smallest_answers(facts, decider, source, alternatives(), setting_reader(facts), budget)
    return optimal_answers(source, setting_reader(facts), budget)


def rivals(facts: Facts, value: int) -> list[int]:
    return [code for code in range(facts.schema.sizes[facts.target]) if code != value]


def marks(facts: Facts, codes: Codes | Sequence[int], excepting: Iterable[int] = ()) -> Array:
    """For each value of each observation, whether it is that observation's code here."""
    observations, values = facts.classifier._values
    return np.asarray((values == np.array(codes)[observations]) & ~np.isin(observations, list(excepting)))


def in_order(answers: Iterable[Iterable[Setting]]) -> list[list[Setting]]:
    """Shortest first, and then by the order of the variables and their values."""
    return sorted(map(sorted, answers), key=lambda answer: (len(answer), answer))


def labelled(facts: Facts, answers: Iterable[Iterable[Setting]]) -> tuple[Frozen, ...]:
    pairs = [[(domain.name, label) for label in domain.labels] for domain in facts.schema.domains]
    return tuple(Frozen([pairs[x][code] for x, code in answer]) for answer in answers)


def decision(facts: Facts, evaluation: Codes) -> tuple[object, object]:
    """The explanandum's name and its value in this evaluation."""
    return facts.schema.names[facts.target], facts.schema.label(facts.target, evaluation[facts.target])
