"""Finds whose decision changes with protected observations: rows of the data, or any input at all.

A row's *twin* differs from it only in protected observations, and gets another decision. protected_flip.lp
defines such pairs, and a row's twins are its answers with the row as the first of the pair.

The three questions come first, and then how the encoding answers each. The accelerators at the end find the
same without solving, while they are on.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from typing import NamedTuple, TypeAlias

import numpy as np

from aspx._arrays import IMPOSSIBLE, Array, Codes, grid, slices
from aspx._asp.accelerators import Accelerator
from aspx._asp.facts import Compound, lines
from aspx._asp.solver import Source, all_answers, first_answer, minimal_answers
from aspx._audit import bounds
from aspx._audit.results import AnyInput, Changes, Flip
from aspx._audit.rows import Rows
from aspx._clock import OutOfTime, seconds_left, within
from aspx._errors import AspxError
from aspx._explanations.explanandum import Explanandum
from aspx._explanations.results import Frozen
from aspx._explanations.runner import assembled
from aspx._tuning import TUNING
from aspx._variables.labels import Label
from aspx._variables.schema import Schema

_ROWS_AT_ONCE = 256

# The first twin is one of the rows that _cell/3 lists.
_ONE_OF_THE_ROWS = "{ _row(R) : _cell(R,_,_) } = 1.  :- _row(R), _cell(R,O,V), not twin(1,O,V).\n"
# The solver changes a minimal set of observations.
_CHANGED = "_changed(O) :- twin(1,O,V), not twin(2,O,V).  #heuristic _changed(O). [1,false]\n"

# A twin/3 atom: which twin, the observation, and its code.
Cell: TypeAlias = tuple[int, int, int]
# Two evaluations; or none, if it is proved that there are none; or None, if that is unsettled.
Witness: TypeAlias = tuple[Mapping[Label, Label], ...] | None
# By distinct row, its minimal joint changes; and the distinct rows for which that is unsettled.
JointFlips: TypeAlias = tuple[dict[int, list[Changes]], set[int]]


class SingleTwin(NamedTuple):
    """The `point` of a twin that one protected `observation` gives the row at a `position`."""

    position: int
    observation: int
    point: Codes


def single_flips(rows: Rows, protected: list[int]) -> tuple[Flip, ...]:
    """Find each row and protected observation that alone flips it, with all the twins that it gives."""
    search = _listed_twins if _may_list(rows) else _solved_twins
    twins = sorted(search(rows, protected))
    if not twins:
        return ()
    layered = any(len(explanation.inferred) > 1 for explanation in rows.explanations)
    model = rows.explanandum.model if layered else rows.flat.model
    evaluations = model.complete(np.array([twin.point for twin in twins]))

    grouped: dict[tuple[int, int], list[list[int]]] = {}
    for twin, evaluation in zip(twins, evaluations.tolist(), strict=True):
        grouped.setdefault((twin.position, twin.observation), []).append(evaluation)
    flips = []
    for (position, observation), group in grouped.items():
        flips.append(_flip(rows, model.schema, position, observation, group))
    return tuple(flips)


def _flip(rows: Rows, schema: Schema, position: int, observation: int, twins: list[list[int]]) -> Flip:
    """Label a row's twins, which are given the same variables as the row's explanation."""
    explanation = rows.explanations[position]
    name = schema.names[observation]
    numbers = {variable: schema.index[variable] for variable in explanation.evaluation}
    labelled = []
    for codes in twins:
        labels = {variable: schema.label(number, codes[number]) for variable, number in numbers.items()}
        labelled.append(Frozen(labels))
    critical = any((edge.source, edge.target) == (name, explanation.target) for edge in explanation.critical)
    bins = schema.domains[observation].bins
    return Flip(
        row=rows.index[position],
        position=position,
        observation=name,
        critical=critical,
        evaluation=explanation.evaluation,
        twins=tuple(labelled),
        _ranges=() if bins is None else bins.labels,
    )


def joint_flips(rows: Rows, protected: list[int], flips: Sequence[Flip]) -> JointFlips:
    """Find the twins that change a minimal set of protected observations, for rows with none of `flips`."""
    if len(protected) < 2:
        return {}, set()
    flipped = {flip.position for flip in flips}
    unflipped = np.setdiff1d(rows.distinct, list(flipped)).astype(int)
    combinations = math.prod(rows.flat.schema.sizes[o] for o in protected)
    are_few = combinations <= TUNING.most_joint_values
    search = _tried_jointly if are_few and _may_list(rows) else _solved_jointly
    with within(bounds.JOINT_SHARE * rows.deadline.left()):
        changes, unsettled = search(rows, protected, unflipped)
    rows.deadline.record("joint", len(rows.all_like(unsettled)))
    return changes, unsettled


def any_input(
    rows: Rows, protected: list[int], flips: Sequence[Flip], joint: Mapping[int, list[Changes]]
) -> tuple[AnyInput, ...]:
    """Say whether any input at all is flipped by each protected observation, and then by all together.

    A row of the data is the best witness, so a search is made only where there is none.
    """
    may_list = _may_list(rows)
    witnesses: dict[Label, Witness] = {}
    if may_list:
        # Backwards, so that each observation is left with its first flipped row.
        for flip in reversed(flips):
            witnesses[flip.observation] = (flip.evaluation, flip.twins[0])

    answers = []
    for observation in protected:
        name = rows.flat.schema.names[observation]
        if name not in witnesses and Accelerator.TWINS_FROM_PIVOTS.is_on(rows.flat.library):
            witnesses[name] = _from_pivots(rows, observation)
        if witnesses.get(name) is None:
            witnesses[name] = _solved_pair(rows, [observation])
        answers.append(_answer(rows, [observation], witnesses[name]))

    if len(protected) > 1:
        witness = _known_joint_witness(rows, witnesses, joint) if may_list else None
        if witness is None:
            witness = _solved_pair(rows, protected)
        answers.append(_answer(rows, protected, witness))
    return tuple(answers)


def _answer(rows: Rows, observations: list[int], witness: Witness) -> AnyInput:
    """Make the answer that a witness gives. If a timeout left it unsettled, record that."""
    names = rows.flat.schema.names
    pair = []
    for twin in witness or ():
        pair.append(Frozen({name: twin[name] for name in names if name in twin}))
    timed_out = witness is None and rows.deadline.given
    if timed_out:
        rows.deadline.record("any_input", 1)
    return AnyInput(
        observations=tuple(names[o] for o in observations),
        flippable=None if witness is None else bool(witness),
        witness=tuple(pair),
        partial=rows.flat.model.partial,
        _timed_out=timed_out,
    )


def _any_input_limit(rows: Rows) -> AbstractContextManager[None]:
    """Limit one search. What it needs is made beforehand, since whether that is cached must not matter."""
    seconds = bounds.ANY_INPUT_SHARE * rows.deadline.left()
    return rows.deadline.steps_or_seconds(bounds.ANY_INPUT_STEPS, seconds)


# What the encoding says.


def _solved_pair(rows: Rows, protected: list[int]) -> Witness:
    """Solve for any two inputs that differ only in these observations and are decided differently."""
    flat = rows.flat
    if rows.deadline.passed():
        return None
    try:
        with within(rows.deadline.left()):
            source = _source(flat, protected)
            with _any_input_limit(rows):
                found = first_answer(source, _reader(flat))
    except OutOfTime:
        return None
    if not found.answers:
        return () if found.complete else None
    points = _points(flat, found.answers[0])
    return tuple(flat.schema.labelled(flat.model.evaluation(point)) for point in points)


def _solved_twins(rows: Rows, protected: list[int]) -> Iterator[SingleTwin]:
    """Solve for every row's twins by each protected observation, many rows at a time."""
    for flat, observed, positions in rows.by_observed_set(np.arange(len(rows.index))):
        positions_by_point: dict[Codes, list[int]] = {}
        for position in positions:
            point = tuple(rows.points[position, observed].tolist())
            positions_by_point.setdefault(point, []).append(position)
        points = list(positions_by_point)

        for observation in set(protected) & set(observed):
            for part in slices(len(points), _ROWS_AT_ONCE):
                for point, twin in _all_pairs(rows, flat, observed.index(observation), points[part]):
                    for position in positions_by_point[point]:
                        yield SingleTwin(position, observation, rows.replaced(position, observed, twin))


def _all_pairs(
    rows: Rows, flat: Explanandum, observation: int, points: list[Codes]
) -> set[tuple[Codes, Codes]]:
    """Pair these points with their twins by one observation. None may be left out, so a cut is an error."""
    found = None
    with suppress(OutOfTime), within(rows.deadline.left()):
        found = all_answers(_source(flat, [observation], points), _reader(flat), math.inf)
    if found is None or not found.complete:
        raise AspxError("could not list the twins in time; allow longer with timeout= (--timeout)")
    return {_points(flat, answer) for answer in found.answers}


def _solved_jointly(rows: Rows, protected: list[int], unflipped: Array) -> JointFlips:
    """Solve for joint changes row by row, until the steps or the time for them are spent."""
    changes: dict[int, list[Changes]] = {}
    unsettled = set(unflipped.tolist())
    steps_left = math.inf if rows.deadline.given else bounds.JOINT_STEPS
    row_seconds = bounds.ROW_SHARE * seconds_left()
    with suppress(OutOfTime):
        for flat, observed, positions in rows.by_observed_set(unflipped):
            # The classifier of an observed set numbers only the observations in that set.
            renumbered = [observed.index(o) for o in protected if o in observed]
            grounding_steps = bounds.grounding_steps(flat.backend.forces().text)
            for row in positions:
                if steps_left <= 0 or seconds_left() <= 0:
                    return changes, unsettled
                point = tuple(rows.points[row, observed].tolist())
                with rows.deadline.steps_or_seconds(bounds.JOINT_ROW_STEPS, row_seconds):
                    twins = _minimal_twins(flat, renumbered, point)
                    steps_left -= grounding_steps + bounds.spent_of(bounds.JOINT_ROW_STEPS)
                if twins is None:
                    continue
                unsettled.remove(row)
                for twin in twins:
                    evaluation = rows.flat.model.evaluation(rows.replaced(row, observed, twin))
                    changes.setdefault(row, []).append(rows.changes(row, np.array(evaluation)))
    return changes, unsettled


def _minimal_twins(flat: Explanandum, protected: list[int], point: Codes) -> list[Codes] | None:
    """Find the twins that change a minimal set, the fewest changes first. None if that is unsettled.

    One search gives a twin for each minimal set. A search for each of those sets then gives its other twins.
    """

    def changed_in(twin: Codes) -> tuple[int, ...]:
        return tuple(np.flatnonzero(np.not_equal(twin, point)).tolist())

    def second_twins(answers: Sequence[list[Cell]]) -> set[Codes]:
        return {_points(flat, answer)[1] for answer in answers}

    try:
        source = _source(flat, protected, [point]).plus(_CHANGED).near(point, "_changed")
        minimal = minimal_answers(source.plus("#project _changed/1.\n"), _reader(flat), math.inf)
        twins = second_twins(minimal.answers)
        minimal_sets = {changed_in(twin) for twin in twins}
        for changed in sorted(minimal_sets):
            source_of_set = _source(flat, list(changed), [point])
            others = all_answers(source_of_set, _reader(flat), TUNING.most_joint_values)
            twins |= second_twins(others.answers)
    except OutOfTime:
        return None
    if not twins and not minimal.complete:
        return None
    return sorted(twins, key=lambda twin: (len(changed_in(twin)), twin))


def _source(flat: Explanandum, protected: list[int], points: Sequence[Codes] = ()) -> Source:
    """Put protected_flip.lp together with the classifier. With `points`, the first twin is one of them."""
    facts = flat.facts
    text = facts.unary("protected", protected)
    if points:
        cells = []
        for row, point in enumerate(points):
            cells += [f"_cell({row},{facts.terms.pair(o, code)})" for o, code in enumerate(point)]
        text += lines(cells) + _ONE_OF_THE_ROWS
    return assembled(flat, "protected_flip", None).plus(text + "#show twin/3.\n")


def _reader(flat: Explanandum) -> Callable[[Compound], Cell]:
    """Make the function that decodes a twin/3 atom."""

    def read(atom: Compound) -> Cell:
        observation, code = flat.facts.terms.setting(*atom.arguments[1:])
        return atom.arguments[0], observation, code

    return read


def _points(flat: Explanandum, answer: list[Cell]) -> tuple[Codes, Codes]:
    """Read the two twins' points off an answer, which an edited encoding may have left malformed."""
    width = flat.schema.width
    expected = set(itertools.product((1, 2), range(width)))
    given = {(twin, observation) for twin, observation, _ in answer}
    if len(answer) != 2 * width or given != expected:
        raise AspxError(
            "protected_flip.lp must give twins 1 and 2 one value for each observation; correct it"
        )
    codes = tuple(code for _, _, code in sorted(answer))
    return codes[:width], codes[width:]


# The accelerators.


def _may_list(rows: Rows) -> bool:
    return Accelerator.LISTED_TWINS.is_on(rows.flat.library)


def _listed_twins(rows: Rows, protected: list[int]) -> Iterator[SingleTwin]:
    """Read the twins off the counterfactuals, each of which lists the single changes that flip its row."""
    if not protected:
        return
    schema = rows.flat.schema
    numbers = {schema.names[o]: o for o in protected}
    for position, explanation in enumerate(rows.explanations):
        for name, value, _ in explanation.flips:
            if name in numbers:
                observation = numbers[name]
                point = rows.replaced(position, [observation], [schema.code(observation, value)])
                yield SingleTwin(position, observation, point)


def _tried_jointly(rows: Rows, protected: list[int], unflipped: Array) -> JointFlips:
    """Find joint changes by deciding each row with every combination of protected values."""
    schema = rows.flat.schema
    combinations = grid([schema.sizes[o] for o in protected])
    missing_codes = _missing_codes(schema)
    rows_at_once = TUNING.twin_cells // (len(combinations) * schema.width)
    found: dict[int, list[Changes]] = {}
    for part in slices(len(unflipped), rows_at_once):
        # There is a trial for each row and combination, and one row's trials are consecutive.
        trial_rows = unflipped[part].repeat(len(combinations))
        trial_codes = np.tile(combinations, (len(unflipped[part]), 1))
        try:
            evaluations, flipped = rows.try_codes(trial_rows, protected, trial_codes)
        except OutOfTime:
            return found, set(unflipped[part.start :].tolist())

        # A twin may fill a blank, but never makes one.
        points = evaluations[:, :-1]
        blanked = (points != rows.points[trial_rows]) & (points == missing_codes)
        twin_trials = np.flatnonzero(flipped & ~blanked.any(axis=1)).tolist()
        for row, trials in itertools.groupby(twin_trials, key=trial_rows.__getitem__):
            found[int(row)] = _minimal_changes(rows, int(row), evaluations[list(trials)])
        if seconds_left() <= 0:
            return found, set(unflipped[part.stop :].tolist())
    return found, set()


def _missing_codes(schema: Schema) -> Array:
    """Give the code of each observation's missing value, or IMPOSSIBLE where that is no value."""
    domains = schema.domains[:-1]
    return np.array(
        [domain.labels.index(None) if None in domain.labels else IMPOSSIBLE for domain in domains]
    )


def _minimal_changes(rows: Rows, position: int, twins: Array) -> list[Changes]:
    """Of a row's flipped twins, give the distinct changes of a minimal set, the smallest first."""
    point = rows.points[position]
    changed_sets = [frozenset(np.flatnonzero(twin[:-1] != point).tolist()) for twin in twins]
    minimal: set[frozenset[int]] = set()
    for changed in sorted(set(changed_sets), key=len):
        if not any(smaller < changed for smaller in minimal):
            minimal.add(changed)
    changes = []
    for twin, changed in zip(twins, changed_sets, strict=True):
        if changed in minimal:
            changes.append(rows.changes(position, twin))
    return sorted(dict.fromkeys(changes), key=lambda change: len(change.values))


def _known_joint_witness(
    rows: Rows, witnesses: Mapping[Label, Witness], joint: Mapping[int, list[Changes]]
) -> Witness:
    """Reuse a witness for one protected observation, or else a jointly flipped row, as a witness for all."""
    for witness in witnesses.values():
        if witness:
            return witness
    if not joint:
        return None
    row = next(iter(joint))
    evaluation = rows.explanations[row].evaluation
    values, decision = joint[row][0]
    return evaluation, {**evaluation, **values, rows.flat.name: decision}


def _from_pivots(rows: Rows, observation: int) -> Witness:
    """Settle whether one observation flips any input, by the search that finds potential influences.

    That search works where clingo would stall on sums. A *pivot* is a value of the observation and a
    decision that a change from that value can flip. The rows supply the pivots to ask about, and a witness
    pair for any of them is a pair of twins. Twins show two pivots that differ in both value and decision,
    so there are none once no two such pivots remain possible.
    """
    flat = rows.flat
    name = flat.schema.names[observation]
    sizes = flat.schema.sizes
    complete_rows = rows.distinct[rows.recorded[rows.distinct].all(axis=1)].tolist()
    first_row_with = {}
    for row in reversed(complete_rows):
        first_row_with[rows.points[row, observation], rows.decisions[row]] = row
    possible = set(itertools.product(range(sizes[observation]), range(sizes[-1])))

    # The error is that of a search that reached its limit.
    with suppress(OutOfTime, AspxError), within(rows.deadline.left()):
        family = flat.backend.family(flat.target)
        with _any_input_limit(rows):
            for pivot, row in first_row_with.items():
                evaluation = (*rows.points[row].tolist(), int(rows.decisions[row]))
                for (influencer, _, _), pair in family.pairs(evaluation).items():
                    if influencer == observation:
                        twins = [flat.schema.labelled(twin.codes()) for twin in pair]
                        # One with a blank comes first, since a twin never makes one.
                        return tuple(sorted(twins, key=lambda twin: twin[name] is not None))
                if observation not in family.undecided(evaluation):
                    possible.remove(pivot)
                if seconds_left() <= 0:
                    break

    values = {value for value, _ in possible}
    decisions = {decision for _, decision in possible}
    if len(values) > 1 and len(decisions) > 1:
        return None
    return ()
