"""Runs the prime implicant encoding, on one instance or on many at once."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from aspx._asp.facts import Facts
from aspx._asp.library import encoding
from aspx._asp.solver import Budget, OneOf, Source, minimal_answers
from aspx._explain import searches
from aspx._explain.size_bounds import Requirement
from aspx._model.arrays import Codes
from aspx._results.enumerations import PrimeImplicants

# Past these, instances have few implicants in common and the joint search slows, so each is solved alone.
MAX_SHARED = 5_000
MAX_SHARED_WIDTH = 20


def prime_implicants(
    facts: Facts, evaluation: Codes, budget: Budget, *, smallest: bool = False, excluded: Sequence[int] = ()
) -> PrimeImplicants:
    value = evaluation[facts.target]
    source = _source(facts, value).plus(facts.current(evaluation) + facts.unary(":- keep", excluded))

    def requirements() -> list[Requirement]:
        kept = searches.marks(facts, evaluation, excepting=excluded)
        return [Requirement(value, searches.rivals(facts, value), kept, np.ones_like(kept))]

    if smallest:
        source = source.plus(f"_member(O) :- keep(O).\n{searches.FEWEST}")
        found = searches.fewest_members(facts, source, requirements, budget)
    else:
        found = minimal_answers(source, searches.setting_reader(facts), budget)
    answers = searches.labelled(facts, searches.in_order(found.answers))
    names = tuple(facts.schema.names[o] for o in excluded)
    return PrimeImplicants(answers, found.complete, *searches.decision(facts, evaluation), smallest, names)


def shared_prime_implicants(
    facts: Facts, evaluations: Sequence[Codes], budget: Budget
) -> dict[Codes, PrimeImplicants]:
    """The results of those evaluations, all of one decision, that a single enumeration settles.

    clingo finds each implicant of any of them once. An implicant is then an instance's if it agrees with it.
    """
    value, width = evaluations[0][facts.target], facts.schema.width
    if width > MAX_SHARED_WIDTH:
        return {}
    observations, codes = facts.classifier._values
    points = np.array(evaluations)[:, :width] + np.flatnonzero(codes == 0)  # as positions among all values
    atoms = [f"current({facts.words.pair(o, u)})" for o, u in facts.classifier._values.T.tolist()]
    source = _source(facts, value).plus(
        encoding("support/some_instance") + facts.binary("current", [(facts.target, value)])
    )
    joint = dataclasses.replace(budget, limit=min(budget.limit * len(points), MAX_SHARED))
    found = minimal_answers(
        source, searches.setting_reader(facts), joint, given=OneOf(atoms, points.tolist())
    )
    if not found.complete:
        return {}
    implicants = searches.in_order(found.answers)
    answers = np.fromiter(searches.labelled(facts, implicants), object, len(implicants))
    # For each value of each observation, one bit for each implicant: whether it is content with that value.
    wanted = np.full((width, len(implicants)), -1)
    for at, implicant in enumerate(implicants):
        for o, code in implicant:
            wanted[o, at] = code
    content = np.packbits((wanted[observations] == -1) | (wanted[observations] == codes[:, None]), axis=1)
    decision = searches.decision(facts, evaluations[0])
    results = {}
    for evaluation, point in zip(evaluations, points, strict=True):
        agrees = np.unpackbits(np.bitwise_and.reduce(content[point]), count=len(answers)).view(bool)
        if len(own := answers[agrees]) <= budget.limit:
            results[evaluation] = PrimeImplicants(tuple(own.tolist()), True, *decision, False, ())
    return results


def _source(facts: Facts, value: int) -> Source:
    return Source(facts.variables + facts.forces([value]) + encoding("prime_implicants") + "#show _kept/2.\n")
