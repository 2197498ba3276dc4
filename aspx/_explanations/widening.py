"""Widening: adds values to a prime implicant for as long as it still forces the decision.

There is often more than one way to do so. This takes the one that favours the earlier observations and
values.
"""

import itertools
from collections.abc import Sequence

from aspx._arrays import Setting
from aspx._asp.accelerators import Accelerator
from aspx._asp.facts import lines
from aspx._asp.search_cache import SearchCache
from aspx._asp.solver import Source, first_answer
from aspx._boxes import Box, Space
from aspx._clock import OutOfTime
from aspx._explanations.explanandum import Case, Explanandum
from aspx._explanations.runner import assembled
from aspx._variables.domain import Domain

# Codes of one observation, from the nearest to the farthest. Each may be added only after those before it.
Direction = list[int]


def widened(explanandum: Explanandum, case: Case, kept: Sequence[int]) -> list[Setting]:
    """Widen the prime implicant that keeps these observations, and list all their values."""
    directions = {o: _directions(explanandum.schema.domains[o], case.point[o]) for o in kept}
    source = assembled(explanandum, "widened", case)
    demand = source.on_demand
    if demand is not None and Accelerator.WIDENING_BY_HALVES.is_on(explanandum.library):
        counterexamples = demand.searches((len(case.point), case.value))[0]
        return _bisected(counterexamples, demand.space, case, directions)
    return _solved(explanandum, source, case, directions)


def _solved(
    explanandum: Explanandum, source: Source, case: Case, directions: dict[int, list[Direction]]
) -> list[Setting]:
    """Widen by the encoding, with a branching heuristic that tries the values in order."""
    terms = explanandum.facts.terms
    kept = list(directions)
    text = explanandum.facts.unary("keep", kept) + "#show widened/2.\n"
    preferred: list[str] = []
    for o in kept:
        for direction in directions[o]:
            steps = itertools.pairwise([case.point[o], *direction])
            text += lines(
                f"inward({terms.pair(o, outer)},{terms.values[o][inner]})" for inner, outer in steps
            )
            preferred += (terms.pair(o, code) for code in direction)
    # The encoding's own heuristic has level 1.
    for level, pair in enumerate(reversed(preferred), start=2):
        text += f"#heuristic widened({pair}). [{level}@1,true]\n"

    found = first_answer(source.plus(text), lambda atom: terms.setting(*atom.arguments), "--heuristic=Domain")
    if found.answers:
        return sorted(found.answers[0])
    if not found.complete:
        raise OutOfTime
    return [(o, case.point[o]) for o in kept]


def _directions(domain: Domain, code: int) -> list[Direction]:
    """Arrange the other codes in directions that lead away from this one.

    Numbers lie in two, down and up. Any other value is a direction by itself.
    """
    spans = domain.spans or {}
    ranked = sorted(spans, key=spans.__getitem__)
    if code not in spans:  # no number is nearer than another to a missing one
        ranked = [code, *ranked]
    at = ranked.index(code)
    down = ranked[:at][::-1]
    up = ranked[at + 1 :]
    unordered = [[other] for other in range(len(domain)) if other not in ranked]
    return [down, up, *unordered]


def _bisected(
    counterexamples: SearchCache, space: Space, case: Case, directions: dict[int, list[Direction]]
) -> list[Setting]:
    """Widen each kept observation in turn, by halves.

    This is an accelerator. The solver would need a proof for each value, and this needs a few for each
    direction.
    """
    free = sum(field for o, field in enumerate(space.fields) if o not in directions)
    box = space.box_of(case.point) | free
    for o in directions:
        box = _widen_observation(counterexamples, space, box, o, directions[o])
    return [(o, code) for o in directions for code in space.allowed(box, o).tolist()]


def _widen_observation(
    counterexamples: SearchCache, space: Space, box: Box, observation: int, directions: list[Direction]
) -> Box:
    """Add values of one observation to the box, for as long as it still forces the decision.

    All the values are tried at once, and then the nearer half of what remains in each direction.
    """
    remaining = trial = directions
    while any(remaining):
        extension = space.narrowed(box, observation, itertools.chain(*trial))
        counterexample = counterexamples.point_in(extension, prove=True, for_clause=False)
        if counterexample is None:
            box |= extension
            remaining = _drop_accepted(remaining, trial)
        else:
            # That value flips the decision, so no range may reach it or pass it.
            remaining = _cut_before(remaining, counterexample[observation])
        trial = _nearer_halves(remaining)
    return box


def _drop_accepted(directions: list[Direction], accepted: list[Direction]) -> list[Direction]:
    return [codes[len(start) :] for codes, start in zip(directions, accepted, strict=True)]


def _cut_before(directions: list[Direction], code: int) -> list[Direction]:
    return [codes[: codes.index(code)] if code in codes else codes for codes in directions]


def _nearer_halves(directions: list[Direction]) -> list[Direction]:
    return [codes[: (len(codes) + 1) // 2] for codes in directions]
