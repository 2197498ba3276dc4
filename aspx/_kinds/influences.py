"""Runs the counterfactual encodings, and reads each influence and its witness off their answer set."""

import functools
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from aspx._arrays import Array, Codes, firsts
from aspx._asp.facts import MAX_CELLS, Compound, Facts, lines
from aspx._asp.library import FORCES, Library
from aspx._asp.solver import Evaluator, Source, all_answers
from aspx._backends import choose_backend
from aspx._backends.family import FAMILY_ENCODINGS, Family, Near, Pair, Row, TableFamily
from aspx._clock import OutOfTime, untimed
from aspx._errors import AspxError, spell_count
from aspx._kinds.explanandum import Explanandum
from aspx._lazy import Deferred

# The largest table that is grounded whole, as `_check_size` measures it. That takes about 3 GB.
MAX_WHOLE_TABLE = 4_000_000

_RULES = ("critical", "potential", "relevance", "support/rows", "support/witnesses")
_SHOW = "#show critical/2. #show potential/2. #show relevant/1. #show _critical/2. #show _potential/2.\n"
# Witnesses are many and seldom read, so they are shown only with `_in_full`.
_SHOW += lines(f"#show {atom} : {atom}, _in_full" for atom in ("_witness(A,B,R)", "_witness(A,B,R,S)"))

# A predicate, its variables, and any rows.
Atom = tuple[str, Codes, Codes]
# By "critical" or "potential" and its two ends, each influence's two rows. An edited encoding may give none.
Witnesses = dict[tuple[str, Codes], tuple[Row, ...]]


class Graph(NamedTuple):
    """`witnesses` has every critical and potential influence, even one with no path to the target.

    `near` has the cases one change away, for the classifications whose explanation needed them.
    """

    relevant: list[int]
    critical: list[Codes]
    potential: list[Codes]
    witnesses: Deferred[Witnesses]
    undecided: list[Codes]
    near: Mapping[int, Near]


def _reader(facts: Facts) -> Callable[[Compound], Atom]:
    return lambda atom: (atom.name, tuple(map(facts.terms.variable, atom.arguments[:2])), atom.arguments[2:])


def _graph(atoms: Iterable[Atom], witnesses: Callable[[], Witnesses] = dict) -> Graph:
    shown: dict[str, list[Codes]] = {"critical": [], "potential": [], "relevant": []}
    for name, variables, _ in sorted(atoms):
        shown.get(name, []).append(variables)
    relevant = [x for (x,) in shown["relevant"]]
    return Graph(relevant, shown["critical"], shown["potential"], Deferred(witnesses), [], {})


def _witnesses(atoms: Iterable[Atom], evaluation: Codes, row: Callable[[int], Row]) -> Witnesses:
    found: Witnesses = {}
    for name, edge, numbers in sorted(atoms):  # so `_witness` comes after the influences
        kind = "critical" if len(numbers) == 1 else "potential"
        if name in ("_critical", "_potential"):
            found[name[1:], edge] = ()
        elif numbers and not found.get((kind, edge)):
            rows = tuple(map(row, numbers))
            found[kind, edge] = (Row(evaluation), *rows) if kind == "critical" else rows
    return found


class WholeTable:
    """With no accelerator: every evaluation is grounded, for each instance anew."""

    def __init__(self, explanandum: Explanandum) -> None:
        self._facts = facts = explanandum.facts
        _check_size(facts)
        self._rows = facts.model.table.every_evaluation()
        rules = explanandum.library.rules(*_RULES, "support/contexts")
        text = facts.variables + facts.influences + facts.rows(self._rows)
        self._source = Source(f"{text}{rules}{_SHOW}_in_full.\n")

    def explain(self, evaluation: Codes) -> Graph:
        found = all_answers(self._source.plus(self._facts.current(evaluation)), _reader(self._facts), 2)
        if not found.complete and len(found.answers) < 2:
            raise OutOfTime
        if len(found.answers) != 1:
            count = "several" if found.answers else "none"
            raise AspxError(f"the counterfactual encodings must have one answer set, and yours have {count}")
        (atoms,) = found.answers
        witnesses = _witnesses(atoms, evaluation, lambda number: Row(tuple(self._rows[number].tolist())))
        return _graph(atoms, witnesses.copy)


def _check_size(facts: Facts) -> None:
    """Refuse a table that is too large to ground whole, since grounding cannot be interrupted.

    An evaluation has an atom for each variable. For each influence, it is also compared with the evaluations
    that differ from it in that influencer alone. A table that any program may read is never refused.
    """
    schema = facts.schema
    comparisons = sum(schema.sizes[influencer] for influencer, _ in facts.model.edges)
    most = MAX_WHOLE_TABLE // (len(schema.names) + comparisons)
    if facts.size > most and not facts.table_fits():
        limit = max(most, MAX_CELLS // len(schema.names))
        raise AspxError(
            f"a counterfactual with edited encodings would ground {spell_count(facts.size)} evaluations, "
            f"over the limit of {limit:,} for this classifier; keep to those near the instance with a "
            "small within= (--within), or use the shipped encodings"
        )


class Families:
    """An accelerator: only the rows that the backend says can matter are grounded, and just once.

    A `family` of the caller's own may take the place of the backend's.
    """

    def __init__(self, explanandum: Explanandum, family: Callable[[int], Family] | None = None) -> None:
        self._explanandum = explanandum
        make = family or _backends_families(explanandum)
        self._families = {b: make(b) for b in sorted({b for _, b in explanandum.model.edges})}
        cases = {b: each.whole() for b, each in self._families.items()}
        self._whole = {b: rows for b, rows in cases.items() if rows is not None}
        self._wide = [each for b, each in self._families.items() if b not in self._whole]
        self._lock = threading.Lock()

    @functools.cached_property
    def _grounding(self) -> "_Grounding":
        return _Grounding(self._explanandum, self._families, self._whole)

    def explain(self, evaluation: Codes) -> Graph:
        with untimed():  # critical influences are always settled
            near = {family.classification: family.near(evaluation) for family in self._wide}
        with self._lock:
            pairs, open_ = dict[tuple[int, int], Pair](), list[tuple[int, int]]()
            for family in self._wide:
                b, found = family.classification, family.pairs(evaluation)
                pivots = ((a, evaluation[a], evaluation[b]) for a in family.influencers)
                pairs |= {(pivot[0], b): found[pivot] for pivot in pivots if pivot in found}
                open_ += [(a, b) for a in family.undecided(evaluation)]
            with untimed():  # what was found in time is not thrown away
                graph = self._grounding.answer(evaluation, near, pairs)
        settled = {*graph.critical, *graph.potential}
        return graph._replace(undecided=[edge for edge in open_ if edge not in settled], near=near)

    def excerpt(self, evaluation: Codes) -> Array:
        """Evaluations enough to give this one's explanation, though not all of Σ."""
        rows = [Row(evaluation)]
        for b, family in self._families.items():
            near = family.near(evaluation)
            rows += map(near.row, range(len(near.changed)))
            with self._lock:
                pairs = family.pairs(evaluation)
            for a in family.influencers:
                rows += pairs.get((a, evaluation[a], evaluation[b]), ())
        return np.array(list(dict.fromkeys(row.codes() for row in rows)))


def _backends_families(explanandum: Explanandum) -> Callable[[int], Family]:
    """A counterfactual does not read forces/3, so an edit to it must not reach a backend that does."""
    if explanandum.library.unedited(*FORCES):
        return explanandum.backend.family
    if (installed := Library.of()).unedited(*FORCES, *FAMILY_ENCODINGS):
        return choose_backend(explanandum.facts, installed, explanandum.settings.backend).family
    return functools.partial(TableFamily, explanandum.model)


class _Grounding:
    """The encodings, grounded once for every instance.

    A small family gives all its cases as facts. For a wide one, the encodings ask only whether a value is the
    current one, so each variable has just the values `own` and `other`. Each influence into it then has four
    rows: two that change just that influencer, with and without the classification, and a pivot's pair.
    Solving switches on those for which the instance has a real row.
    """

    def __init__(
        self, explanandum: Explanandum, families: Mapping[int, Family], whole: Mapping[int, Array]
    ) -> None:
        facts, library, sizes = explanandum.facts, explanandum.library, explanandum.schema.sizes
        names = facts.terms.names
        edges = [(a, b) for b, family in families.items() for a in family.influencers]
        self._wide = {edge: at for at, edge in enumerate(edge for edge in edges if edge[1] not in whole)}
        text = [facts.roles, _SHOW, "{ _in_full }.\n", library.rules(*_RULES, "support/any_instance")]
        text.append(lines(f"influence({names[a]},{names[b]})" for a, b in edges))
        text.append(lines(f"_wide({at},{names[a]},{names[b]})" for (a, b), at in self._wide.items()))
        self._rows: list[Row] = []
        self._members = {b: [*families[b].influencers, b] for b in whole}
        for b, rows in whole.items():
            first, members = 4 * len(self._wide) + len(self._rows), self._members[b]
            text.append(facts.rows(rows[:, members], members, first))
            text.append(f"_cut({first}..{first + len(rows) - 1},{names[b]}).\n")
            self._rows += (Row(tuple(row)) for row in rows.tolist())
        # The values of the small families' variables are the real ones, of which each instance has one.
        self._real = sorted(set().union(*self._members.values()))
        values = [(x, code) for x in self._real for code in range(sizes[x])]
        self._first_value = np.cumsum([0, *(sizes[x] for x in self._real)], dtype=int)[:-1]
        text.append(facts.binary("domain", values))
        text.append(library.rules("support/contexts") if whole else "")
        self._evaluator = Evaluator("".join(text), _reader(facts))
        atoms = [f"_present({4 * at + row})" for at in self._wide.values() for row in range(3)]
        atoms += [f"current({facts.terms.pair(x, code)})" for x, code in values]
        self._in_full, *inputs = self._evaluator.inputs(["_in_full", *atoms])
        self._inputs = np.array(inputs, int)
        self._into: dict[tuple[int, Codes], frozenset[Atom]] = {}
        self._graphs: dict[tuple[Any, ...], Graph] = {}

    def answer(
        self, evaluation: Codes, near: Mapping[int, Near], pairs: Mapping[tuple[int, int], Pair]
    ) -> Graph:
        rows = self._real_rows(evaluation, near, pairs)
        true = np.zeros(len(self._inputs), bool)
        true[[3 * (number // 4) + number % 4 for number in rows if number % 4 < 3]] = True
        present = true.tobytes()
        true[3 * len(self._wide) + self._first_value + np.array(evaluation)[self._real]] = True

        def solve(in_full: int) -> list[Atom]:
            return self._evaluator.answer([in_full, *np.where(true, self._inputs, -self._inputs).tolist()])

        def row(number: int) -> Row:
            return rows[number] if number in rows else self._rows[number - 4 * len(self._wide)]

        graph = self._graph(evaluation, present, solve)
        return graph._replace(witnesses=Deferred(lambda: _witnesses(solve(self._in_full), evaluation, row)))

    def _real_rows(
        self, evaluation: Codes, near: Mapping[int, Near], pairs: Mapping[tuple[int, int], Pair]
    ) -> dict[int, Row]:
        """Find an evaluation for each of the wide families' rows that this instance has, by its number."""
        rows = {}
        for b, cases in near.items():
            flips = cases.outcomes != evaluation[b]
            for at in firsts(2 * cases.changed + flips).tolist():
                rows[4 * self._wide[int(cases.changed[at]), b] + int(flips[at])] = cases.row(at)
        for edge, pair in pairs.items():
            rows[4 * self._wide[edge] + 2], rows[4 * self._wide[edge] + 3] = pair
        return rows

    def _graph(self, evaluation: Codes, present: bytes, solve: Callable[[int], list[Atom]]) -> Graph:
        """Solve, unless an earlier instance had the same rows `present` and influences into small families.

        A small family's case settles the influences into it.
        """
        cases = [(b, tuple(evaluation[x] for x in members)) for b, members in self._members.items()]
        if (graph := self._graphs.get((present, *map(self._into.get, cases)))) is None:
            atoms = solve(-self._in_full)
            influences = [atom for atom in atoms if atom[0] in ("_critical", "_potential")]
            into = [frozenset(atom for atom in influences if atom[1][1] == b) for b, _ in cases]
            self._into.update(zip(cases, into, strict=True))
            graph = self._graphs[present, *into] = _graph(atoms)
        return graph
