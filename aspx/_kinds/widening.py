"""Grows a prime implicant's values. Of the ways to do so, it takes that which favours the earlier values."""

import itertools
from collections.abc import Sequence

from aspx._arrays import Setting
from aspx._asp.facts import lines
from aspx._asp.library import FORCES
from aspx._asp.search_cache import SearchCache
from aspx._asp.solver import first_answer
from aspx._boxes import Space
from aspx._clock import OutOfTime
from aspx._kinds.explanandum import Case, Explanandum
from aspx._model.domain import Domain


def widened(explanandum: Explanandum, case: Case, kept: Sequence[int]) -> list[Setting]:
    facts, terms = explanandum.facts, explanandum.facts.terms
    runs = [(o, run) for o in kept for run in _outward(explanandum.schema.domains[o], case.point[o])]
    source = explanandum.source(case, "widened", [case.value])
    if source.on_demand is not None and explanandum.library.unedited("widened", *FORCES):
        demand = source.on_demand
        return _bisected(demand.searches((len(case.point), case.value))[0], demand.space, case, kept, runs)
    text = facts.unary("keep", kept) + "#show widened/2.\n"
    for o, run in runs:
        steps = itertools.pairwise([case.point[o], *run])
        text += lines(f"inward({terms.pair(o, v)},{terms.values[o][w]})" for w, v in steps)
    order = [terms.pair(o, code) for o, run in runs for code in run]
    text += "".join(f"#heuristic widened({x}). [{at}@1,true]\n" for at, x in enumerate(reversed(order), 2))
    found = first_answer(source.plus(text), lambda atom: terms.setting(*atom.arguments), "--heuristic=Domain")
    if not found.answers and not found.complete:
        raise OutOfTime
    return sorted(found.answers[0]) if found.answers else [(o, case.point[o]) for o in kept]


def _outward(domain: Domain, code: int) -> list[list[int]]:
    """The other codes, in runs that lead away from this one. Only a number's have more than one."""
    spans = domain.spans or {}
    ranked = sorted(spans, key=spans.__getitem__) if code in spans else [code]
    at = ranked.index(code)
    if spans and code not in spans:  # no number is nearer than another to a missing one
        ranked, at = [code, *sorted(spans, key=spans.__getitem__)], 0
    return [ranked[:at][::-1], ranked[at + 1 :], *([x] for x in range(len(domain)) if x not in ranked)]


def _bisected(
    counterexamples: SearchCache,
    space: Space,
    case: Case,
    kept: Sequence[int],
    runs: list[tuple[int, list[int]]],
) -> list[Setting]:
    """An accelerator. The solver would need a proof for each value, and this needs a few for each run."""
    box = space.box_of(case.point) | sum(field for o, field in enumerate(space.fields) if o not in kept)
    for o in kept:
        left = [run for x, run in runs if x == o]
        tried = left
        while any(left):
            added = space.narrowed(box, o, itertools.chain(*tried))
            if (point := counterexamples.point_in(added, prove=True, for_clause=False)) is None:
                box, left = box | added, [run[len(done) :] for run, done in zip(left, tried, strict=True)]
            else:
                left = [run[: run.index(point[o])] if point[o] in run else run for run in left]
            tried = [run[: (len(run) + 1) // 2] for run in left]
    return [(o, code) for o in kept for code in space.allowed(box, o).tolist()]
