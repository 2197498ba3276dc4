"""Whose decision changes with protected observations: rows of the data, or any input at all.

protected_flip.lp says what a twin is. A row's twins are its answers with the row as the first twin.
The accelerators at the end of this module find the same without solving, while `_unedited` holds.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from typing import TypeAlias

import numpy as np

from aspx._arrays import Array, Codes, grid, slices
from aspx._asp.facts import Compound, lines
from aspx._asp.library import FORCES
from aspx._asp.solver import Source, all_answers, first_answer, minimal_answers
from aspx._audit import bounds
from aspx._audit.results import AnyInput, Changes, Flip
from aspx._audit.rows import Rows
from aspx._backends.family import FAMILY_ENCODINGS
from aspx._clock import OutOfTime, seconds_left, within
from aspx._errors import AspxError
from aspx._kinds.explanandum import Explanandum
from aspx._model.labels import Label
from aspx._results.base import Frozen

# Up to this many joint values of the protected observations, trying them all is quicker than a search.
MOST_TRIED = 4_096
_CELLS_AT_ONCE = 1 << 21
_ROWS_AT_ONCE = 256

_ONE_OF_THE_ROWS = "{ _row(R) : _cell(R,_,_) } = 1.  :- _row(R), _cell(R,O,V), not twin(1,O,V).\n"
_CHANGED = "_changed(O) :- twin(1,O,V), not twin(2,O,V).  #heuristic _changed(O). [1,false]\n"

# A twin/3 atom: which twin, the observation, and its code.
Cell: TypeAlias = tuple[int, int, int]
# Two evaluations; or none, if it is proved that there are none; or None, if that is unsettled.
Witness: TypeAlias = tuple[Mapping[Label, Label], ...] | None


def single_flips(rows: Rows, protected: list[int]) -> Iterator[Flip]:
    """A twin has the same variables as its row's explanation."""
    twins = sorted((_listed_twins if _unedited(rows) else _solved_twins)(rows, protected))
    if not twins:
        return
    layered = any(len(explanation.inferred) > 1 for explanation in rows.explanations)
    model = (rows.explanandum if layered else rows.flat).model
    schema, evaluations = model.schema, model.complete(np.array([point for _, _, point in twins]))
    pairs = zip(twins, evaluations.tolist(), strict=True)
    for (at, o), group in itertools.groupby(pairs, key=lambda pair: pair[0][:2]):
        explanation, name = rows.explanations[at], schema.names[o]
        shown = [(x, schema.index[x]) for x in explanation.evaluation]
        labelled = tuple(Frozen({x: schema.label(i, codes[i]) for x, i in shown}) for _, codes in group)
        critical = any((e.source, e.target) == (name, explanation.target) for e in explanation.critical)
        bins, evaluation = schema.domains[o].bins, explanation.evaluation
        ranges = () if bins is None else bins.labels
        yield Flip(rows.index[at], at, name, critical, evaluation, labelled[0], labelled, _ranges=ranges)


def joint_flips(
    rows: Rows, protected: list[int], flipped: set[int]
) -> tuple[dict[int, list[Changes]], set[int]]:
    """Of the distinct rows not yet `flipped`: each twin that changes a minimal set, and the unsettled."""
    if len(protected) < 2:
        return {}, set()
    rest = np.setdiff1d(rows.distinct, list(flipped)).astype(int)
    few = math.prod(rows.flat.schema.sizes[o] for o in protected) <= MOST_TRIED
    search = _tried_jointly if few and _unedited(rows) else _solved_jointly
    with within(bounds.JOINT_SHARE * rows.deadline.left()):
        changes, unsettled = search(rows, protected, rest)
    rows.deadline.record("joint", len(rows.like(unsettled)))
    return changes, unsettled


def any_input(
    rows: Rows, protected: list[int], flips: Sequence[Flip], joint: Mapping[int, list[Changes]]
) -> Iterator[AnyInput]:
    """For each protected observation, and then for all together. A row of the data is the best witness."""
    flat, names, unedited = rows.flat, rows.flat.schema.names, _unedited(rows)
    known: dict[Label, Witness] = {}
    if unedited:
        known = {flip.observation: (flip.evaluation, flip.twin) for flip in reversed(flips)}
    for o in protected:
        if names[o] not in known and _unedited(rows, *FAMILY_ENCODINGS):
            known[names[o]] = _from_pivots(rows, o)
        if known.get(names[o]) is None:
            known[names[o]] = _solved_pair(rows, [o])
        yield _any_input(rows, [o], known[names[o]])
    if len(protected) > 1:
        pairs = (
            (row := rows.explanations[at].evaluation, {**row, **values, flat.name: decision})
            for at, ((values, decision), *_) in joint.items()
        )
        witness = next(itertools.chain(filter(None, known.values()), pairs), None) if unedited else None
        yield _any_input(rows, protected, witness or _solved_pair(rows, protected))


def _any_input(rows: Rows, observations: list[int], witness: Witness) -> AnyInput:
    names = rows.flat.schema.names
    pair = tuple(Frozen({x: twin[x] for x in names if x in twin}) for twin in witness or ())
    flippable = None if witness is None else bool(witness)
    timed_out = witness is None and rows.deadline.given
    rows.deadline.record("any_input", int(timed_out))
    asked = tuple(names[o] for o in observations)
    return AnyInput(asked, flippable, pair, rows.flat.model.partial, _timed_out=timed_out)


def _for_any_input(rows: Rows) -> AbstractContextManager[None]:
    """Limit one search. What it needs is made beforehand, since whether that is cached must not matter."""
    return rows.deadline.settling(bounds.ANY_INPUT_STEPS, bounds.ANY_INPUT_SHARE * rows.deadline.left())


# What the encoding says.


def _solved_pair(rows: Rows, protected: list[int]) -> Witness:
    flat = rows.flat
    if rows.deadline.passed():
        return None
    try:
        with within(rows.deadline.left()):
            source = _source(flat, protected)
            with _for_any_input(rows):
                found = first_answer(source, _reader(flat))
    except OutOfTime:
        return None
    if not found.answers:
        return () if found.complete else None
    return tuple(flat.schema.labelled(flat.model.evaluation(x)) for x in _points(flat, found.answers[0]))


def _solved_twins(rows: Rows, protected: list[int]) -> Iterator[tuple[int, int, Codes]]:
    """Each twin's row, its protected observation, and its point. None may be left out."""
    for flat, pattern, positions in rows.by_pattern(np.arange(len(rows.index))):
        alike: dict[Codes, list[int]] = {}
        for at in positions:
            alike.setdefault(tuple(rows.points[at, pattern].tolist()), []).append(at)
        points = list(alike)
        for o, part in itertools.product(set(protected) & set(pattern), slices(len(points), _ROWS_AT_ONCE)):
            found = None
            with suppress(OutOfTime), within(rows.deadline.left()):
                found = all_answers(_source(flat, [pattern.index(o)], points[part]), _reader(flat), math.inf)
            if found is None or not found.complete:
                raise AspxError("could not list the twins in time; allow longer with timeout= (--timeout)")
            for row, twin in {_points(flat, answer) for answer in found.answers}:
                yield from ((at, o, rows.replaced(at, pattern, twin)) for at in alike[row])


def _solved_jointly(
    rows: Rows, protected: list[int], rest: Array
) -> tuple[dict[int, list[Changes]], set[int]]:
    """Search row by row, until the steps or the time for joint changes are spent."""
    changes, unsettled = dict[int, list[Changes]](), set(rest.tolist())
    steps_left = math.inf if rows.deadline.given else bounds.JOINT_STEPS
    row_seconds = bounds.ROW_SHARE * seconds_left()
    with suppress(OutOfTime):
        for flat, pattern, positions in rows.by_pattern(rest):
            recorded = [pattern.index(o) for o in protected if o in pattern]
            grounding = bounds.grounding_steps(flat.backend.forces().text)
            for at in positions:
                if steps_left <= 0 or seconds_left() <= 0:
                    return changes, unsettled
                point = tuple(rows.points[at, pattern].tolist())
                with rows.deadline.settling(bounds.JOINT_ROW_STEPS, row_seconds):
                    twins = _minimal_twins(flat, recorded, point)
                    steps_left -= grounding + bounds.spent_of(bounds.JOINT_ROW_STEPS)
                if twins is None:
                    continue
                unsettled.remove(at)
                for twin in twins:
                    evaluation = rows.flat.model.evaluation(rows.replaced(at, pattern, twin))
                    changes.setdefault(at, []).append(rows.changes(at, np.array(evaluation)))
    return changes, unsettled


def _minimal_twins(flat: Explanandum, protected: list[int], point: Codes) -> list[Codes] | None:
    """Find the twins that change a minimal set, the fewest changes first. None if that is unsettled."""
    try:
        source = _source(flat, protected, [point]).plus(_CHANGED).near(point, "_changed")
        minimal = minimal_answers(source.plus("#project _changed/1.\n"), _reader(flat), math.inf)
        twins = {_points(flat, answer)[1] for answer in minimal.answers}
        changed_sets = {tuple(np.flatnonzero(np.not_equal(twin, point)).tolist()) for twin in twins}
        for changed in sorted(changed_sets):
            others = all_answers(_source(flat, list(changed), [point]), _reader(flat), MOST_TRIED)
            twins.update(_points(flat, answer)[1] for answer in others.answers)
    except OutOfTime:
        return None
    if not twins and not minimal.complete:
        return None
    return sorted(twins, key=lambda twin: (np.not_equal(twin, point).sum(), twin))


def _source(flat: Explanandum, protected: list[int], points: Sequence[Codes] = ()) -> Source:
    """With `points`, the first twin is one of them."""
    facts = flat.facts
    text = facts.variables + facts.influences + facts.positions() + facts.unary("protected", protected)
    if points:
        cells = ((row, o, code) for row, point in enumerate(points) for o, code in enumerate(point))
        text += (
            lines(f"_cell({row},{facts.terms.pair(o, code)})" for row, o, code in cells) + _ONE_OF_THE_ROWS
        )
    return flat.backend.forces().plus(text + flat.library.rules("protected_flip") + "#show twin/3.\n")


def _reader(flat: Explanandum) -> Callable[[Compound], Cell]:
    return lambda atom: (atom.arguments[0], *flat.facts.terms.setting(*atom.arguments[1:]))


def _points(flat: Explanandum, answer: list[Cell]) -> tuple[Codes, Codes]:
    width = flat.schema.width
    if len(answer) != 2 * width or {cell[:2] for cell in answer} != set(
        itertools.product((1, 2), range(width))
    ):
        raise AspxError(
            "protected_flip.lp must give twins 1 and 2 one value for each observation; correct it"
        )
    codes = tuple(code for _, _, code in sorted(answer))
    return codes[:width], codes[width:]


# The accelerators.


def _unedited(rows: Rows, *others: str) -> bool:
    return rows.flat.library.unedited("protected_flip", *FORCES, *others)


def _listed_twins(rows: Rows, protected: list[int]) -> Iterator[tuple[int, int, Codes]]:
    """A counterfactual lists the single changes that flip its row. Those to protected values are twins."""
    schema = rows.flat.schema
    numbers = {schema.names[o]: o for o in protected}
    for at, explanation in enumerate(rows.explanations if protected else ()):
        for name, value, _ in explanation.flips:
            if name in numbers:
                o = numbers[name]
                yield at, o, rows.replaced(at, [o], [schema.code(o, value)])


def _tried_jointly(
    rows: Rows, protected: list[int], rest: Array
) -> tuple[dict[int, list[Changes]], set[int]]:
    found: dict[int, list[Changes]] = {}
    choices = grid([rows.flat.schema.sizes[o] for o in protected])
    for part in slices(len(rest), _CELLS_AT_ONCE // (len(choices) * rows.flat.schema.width)):
        count, repeated = len(rest[part]), rest[part].repeat(len(choices))
        try:
            twins, flipped = rows.tried(repeated, protected, np.tile(choices, (count, 1)))
        except OutOfTime:
            return found, set(rest[part.start :].tolist())
        changed = twins[:, :-1] != rows.points[repeated]
        flipped &= ~(changed & (twins[:, :-1] == rows.missing)).any(axis=1)
        for _, group in itertools.groupby(np.flatnonzero(flipped).tolist(), repeated.__getitem__):
            places = list(group)
            at = int(repeated[places[0]])
            found[at] = _minimal_changes(rows, at, twins[places])
        if seconds_left() <= 0:
            return found, set(rest[part.stop :].tolist())
    return found, set()


def _minimal_changes(rows: Rows, position: int, twins: Array) -> list[Changes]:
    """Of a row's flipped twins, give the distinct changes of a minimal set, the smallest first."""
    sets = [frozenset(np.flatnonzero(twin[:-1] != rows.points[position]).tolist()) for twin in twins]
    minimal: set[frozenset[int]] = set()
    for changed in sorted(set(sets), key=len):
        if not any(smaller < changed for smaller in minimal):
            minimal.add(changed)
    changes = []
    for twin, changed in zip(twins, sets, strict=True):
        if changed in minimal:
            changes.append(rows.changes(position, twin))
    return sorted(dict.fromkeys(changes), key=lambda change: len(change.values))


def _from_pivots(rows: Rows, o: int) -> Witness:
    """For where clingo would stall on sums. Such twins are a pair for each of two pivots."""
    flat, sizes = rows.flat, rows.flat.schema.sizes
    whole = rows.distinct[rows.recorded[rows.distinct].all(axis=1)].tolist()
    examples = {(rows.points[at, o], rows.decisions[at]): at for at in reversed(whole)}
    open_ = set(itertools.product(range(sizes[o]), range(sizes[-1])))
    # The error is that of a search that reached its limit.
    with suppress(OutOfTime, AspxError), within(rows.deadline.left()):
        family = flat.backend.family(flat.target)
        with _for_any_input(rows):
            for pivot, at in examples.items():
                evaluation = (*rows.points[at].tolist(), int(rows.decisions[at]))
                for (a, _, _), pair in family.pairs(evaluation).items():
                    if a == o:
                        twins = [flat.schema.labelled(row.codes()) for row in pair]
                        return tuple(sorted(twins, key=lambda twin: twin[flat.schema.names[o]] is not None))
                if o not in family.undecided(evaluation):
                    open_.remove(pivot)
                if seconds_left() <= 0:
                    break
    return None if len({u for u, _ in open_}) > 1 and len({v for _, v in open_}) > 1 else ()
