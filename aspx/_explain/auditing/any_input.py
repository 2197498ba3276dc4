"""Whether protected observations flip the decision of any input at all, in the data or not."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TypeAlias

from aspx._asp.solver import first_answer
from aspx._clock import OutOfTime, within
from aspx._errors import AspxError
from aspx._explain.auditing.rows import Rows
from aspx._kinds.subject import Subject
from aspx._model.labels import Label
from aspx._results.audit import AnyInput, Changes, Flip
from aspx._results.base import Frozen

Evaluation: TypeAlias = Mapping[Label, Label]
# Two evaluations; or none, if it is proved that there are none; or None, if that is unsettled.
Witness: TypeAlias = tuple[Evaluation, ...] | None


def any_input(
    rows: Rows, protected: list[int], flips: Sequence[Flip], joint: Mapping[int, Changes]
) -> Iterator[AnyInput]:
    """For each protected observation, and then for all together. A row of the data is the best witness."""
    flat, names = rows.flat, rows.flat.schema.names
    known: dict[Label, Witness] = {flip.observation: (flip.evaluation, flip.twin) for flip in reversed(flips)}
    seconds = rows.seconds / max(len(protected) - len(known) + 1, 2)
    for o in protected:
        if names[o] not in known:
            with within(seconds / 2):
                known[names[o]] = _from_pivots(rows, o)
        if known[names[o]] is None:
            known[names[o]] = _solve(flat, [o], seconds / 2)
        yield _result(flat, [o], known[names[o]])
    if len(protected) > 1:
        pairs = (
            (own := rows.explanations[at].evaluation, {**own, **values, flat.name: decision})
            for at, (values, decision) in joint.items()
        )
        witness = next(itertools.chain(filter(None, known.values()), pairs), None)
        yield _result(flat, protected, witness or _solve(flat, protected, seconds))


def _result(flat: Subject, observations: list[int], witness: Witness) -> AnyInput:
    names = flat.schema.names
    pair = tuple(Frozen({x: own[x] for x in names if x in own}) for own in witness or ())
    return AnyInput(tuple(names[o] for o in observations), None if witness is None else bool(witness), pair)


def _solve(flat: Subject, observations: list[int], seconds: float) -> Witness:
    words = flat.facts.words
    text = flat.facts.variables + flat.facts.unary("protected", observations)
    text += flat.library.rules("protected_flip") + "#show twin/3.\n"
    try:
        with within(seconds):
            found = first_answer(
                flat.backend.forces().plus(text),
                lambda atom: (atom.arguments[0], *words.setting(*atom.arguments[1:])),
            )
    except OutOfTime:
        return None
    if not found.answers:
        return () if found.complete else None
    points = (tuple(code for box, _, code in sorted(found.answers[0]) if box == twin) for twin in (1, 2))
    return tuple(flat.schema.labelled(flat.model.evaluation(point)) for point in points)


def _from_pivots(rows: Rows, o: int) -> Witness:
    """An accelerator, for where clingo would stall on sums. Such twins are a pair for each of two pivots."""
    flat, sizes = rows.flat, rows.flat.schema.sizes
    whole = rows.distinct[rows.recorded[rows.distinct].all(axis=1)].tolist()
    examples = {(rows.points[at, o], rows.decisions[at]): at for at in reversed(whole)}
    open_ = set(itertools.product(range(sizes[o]), range(sizes[-1])))
    with suppress(OutOfTime, AspxError):  # the error is that of a search that ran out of time
        family = flat.backend.family(flat.target)
        for pivot, at in examples.items():
            evaluation = (*rows.points[at].tolist(), int(rows.decisions[at]))
            for (a, _, _), pair in family.pairs(evaluation).items():
                if a == o:
                    return tuple(flat.schema.labelled(row.codes()) for row in pair)
            if o not in family.undecided(evaluation):
                open_.remove(pivot)
    return None if len({u for u, _ in open_}) > 1 and len({v for _, v in open_}) > 1 else ()
