"""Runs the counterfactual encodings, and reads each influence and its witness off their answer set.

There are two ways to give the encodings their evaluations. `WholeTable` grounds them all, which is right
whatever the encodings say. `Families` grounds only those that can matter to the shipped encodings.
"""

import functools
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from aspx._arrays import Array, Codes, firsts
from aspx._asp.accelerators import Accelerator
from aspx._asp.facts import Compound, Facts, lines
from aspx._asp.library import Library
from aspx._asp.solver import Evaluator, Source, all_answers
from aspx._classifiers.backends import choose_backend
from aspx._classifiers.family import Family, Near, Row, TableFamily, WitnessPair
from aspx._clock import OutOfTime, untimed
from aspx._errors import AspxError, spell_count
from aspx._explanations.explanandum import Explanandum
from aspx._lazy import Deferred
from aspx._tuning import TUNING

# The largest table that is grounded whole, as `_check_size` measures it. That takes about 3 GB.
MAX_WHOLE_TABLE = 4_000_000

_RULES = ("critical", "potential", "relevance", "support/rows", "support/witnesses")
_SHOW = "#show critical/2. #show potential/2. #show relevant/1. #show _critical/2. #show _potential/2.\n"
# Witnesses are many and seldom read, so they are shown only with `_in_full`.
_SHOW += lines(f"#show {atom} : {atom}, _in_full" for atom in ("_witness(A,B,R)", "_witness(A,B,R,S)"))

# support/any_instance.lp gives each influence into a wide family four rows, in this order. Two change just
# the influencer, and keep or flip the classification. The other two are a witness pair.
_KEEPS, _FLIPS, _PAIR_FIRST, _PAIR_SECOND = range(4)
_ROWS_EACH = 4
# One `_present` atom switches on both rows of the pair.
_SWITCHES_EACH = 3

# By "critical" or "potential" and its two ends, each influence's two rows. An edited encoding may give none.
Witnesses = dict[tuple[str, Codes], tuple[Row, ...]]
# By an influence's two ends, the pair of rows that shows its current values to be a pivot.
_Pairs = Mapping[tuple[int, int], WitnessPair]


class Atom(NamedTuple):
    """A shown atom: its predicate, the variables that it is about, and the numbers of any rows."""

    name: str
    variables: Codes
    rows: Codes


class Graph(NamedTuple):
    """A counterfactual explanation, with variables as numbers and each influence as its two ends.

    `witnesses` has every critical and potential influence, even one with no path to the target.
    `near` has the cases one change away, for the classifications whose explanation needed them.
    """

    relevant: list[int]
    critical: list[Codes]
    potential: list[Codes]
    witnesses: Deferred[Witnesses]
    undecided: list[Codes]
    near: Mapping[int, Near]


def _read_atom(facts: Facts, atom: Compound) -> Atom:
    variables = tuple(map(facts.terms.variable, atom.arguments[:2]))
    return Atom(atom.name, variables, atom.arguments[2:])


def _read_graph(atoms: Iterable[Atom], witnesses: Callable[[], Witnesses] = dict) -> Graph:
    """Collect the relevant variables of an answer set, and the influences among them."""
    relevant, critical, potential = [], [], []
    for name, variables, _ in sorted(atoms):
        if name == "relevant":
            relevant.append(variables[0])
        elif name == "critical":
            critical.append(variables)
        elif name == "potential":
            potential.append(variables)
    return Graph(relevant, critical, potential, Deferred(witnesses), undecided=[], near={})


def _read_witnesses(atoms: Iterable[Atom], evaluation: Codes, row: Callable[[int], Row]) -> Witnesses:
    """Collect the first witness of each influence in an answer set. `row` looks up a row by its number."""
    found: Witnesses = {}
    for name, edge, numbers in sorted(atoms):  # so `_witness` comes after the influences
        if name in ("_critical", "_potential"):
            found[name.removeprefix("_"), edge] = ()
        elif len(numbers) == 1 and not found.get(("critical", edge)):
            found["critical", edge] = (Row(evaluation), row(numbers[0]))
        elif len(numbers) == 2 and not found.get(("potential", edge)):
            found["potential", edge] = (row(numbers[0]), row(numbers[1]))
    return found


class WholeTable:
    """The way with no accelerator: every evaluation is grounded, for each instance anew."""

    def __init__(self, explanandum: Explanandum) -> None:
        facts = explanandum.facts
        _check_size(facts)
        self._facts = facts
        self._rows = facts.model.table.every_evaluation()
        table = facts.variables + facts.influences + facts.rows(self._rows)
        rules = explanandum.library.rules(*_RULES, "support/contexts")
        self._source = Source(f"{table}{rules}{_SHOW}_in_full.\n")

    def explain(self, evaluation: Codes) -> Graph:
        """Ground and solve the encodings for this evaluation. They must have just one answer set."""
        source = self._source.plus(self._facts.current(evaluation))
        found = all_answers(source, functools.partial(_read_atom, self._facts), limit=2)
        if not found.complete and len(found.answers) < 2:
            raise OutOfTime
        if len(found.answers) != 1:
            count = "several" if found.answers else "none"
            raise AspxError(f"the counterfactual encodings must have one answer set, and yours have {count}")
        (atoms,) = found.answers
        witnesses = _read_witnesses(atoms, evaluation, self._row)
        return _read_graph(atoms, witnesses.copy)

    def _row(self, number: int) -> Row:
        return Row(tuple(self._rows[number].tolist()))


def _check_size(facts: Facts) -> None:
    """Refuse a table that is too large to ground whole, since grounding cannot be interrupted.

    An evaluation has an atom for each variable. For each influence, it is also compared with the evaluations
    that differ from it in that influencer alone. A table that any program may read is never refused.
    """
    schema = facts.schema
    comparisons = sum(schema.sizes[influencer] for influencer, _ in facts.model.edges)
    most = MAX_WHOLE_TABLE // (len(schema.names) + comparisons)
    if facts.size > most and not facts.table_fits():
        limit = max(most, TUNING.most_table_facts // len(schema.names))
        raise AspxError(
            f"a counterfactual with edited encodings would ground {spell_count(facts.size)} evaluations, "
            f"over the limit of {limit:,} for this classifier; keep to those near the instance with a "
            "small within= (--within), or use the shipped encodings"
        )


class Families:
    """An accelerator: only the rows that the backend says can matter are grounded, and just once.

    A family is *small* if it lists all its cases. Any other is *wide*, and is asked for the rows that each
    instance needs. A `family` of the caller's own may take the place of the backend's.
    """

    def __init__(self, explanandum: Explanandum, family: Callable[[int], Family] | None = None) -> None:
        self._explanandum = explanandum
        make_family = family or _family_maker(explanandum)
        influenced = sorted({classification for _, classification in explanandum.model.edges})
        self._families = {classification: make_family(classification) for classification in influenced}
        self._small: dict[int, Array] = {}
        self._wide: list[Family] = []
        for classification, each in self._families.items():
            cases = each.whole()
            if cases is None:
                self._wide.append(each)
            else:
                self._small[classification] = cases
        self._lock = threading.Lock()

    @functools.cached_property
    def _grounding(self) -> "_Grounding":
        return _Grounding(self._explanandum, self._families, self._small)

    def explain(self, evaluation: Codes) -> Graph:
        """Gather the wide families' rows for this evaluation, and solve the encodings with them."""
        with untimed():  # critical influences are always settled
            near = {family.classification: family.near(evaluation) for family in self._wide}
        with self._lock:
            pairs, unsettled = self._search_pairs(evaluation)
            with untimed():  # what was found in time is not thrown away
                graph = self._grounding.answer(evaluation, near, pairs)
        settled = {*graph.critical, *graph.potential}
        undecided = [edge for edge in unsettled if edge not in settled]
        return graph._replace(undecided=undecided, near=near)

    def _search_pairs(self, evaluation: Codes) -> tuple[_Pairs, list[Codes]]:
        """Find the wide families' witness pairs, and list the influences whose search did not finish."""
        pairs = {}
        unsettled: list[Codes] = []
        for family in self._wide:
            classification = family.classification
            found = family.pairs(evaluation)
            for influencer in family.influencers:
                pivot = (influencer, evaluation[influencer], evaluation[classification])
                if pivot in found:
                    pairs[influencer, classification] = found[pivot]
            unsettled += [(influencer, classification) for influencer in family.undecided(evaluation)]
        return pairs, unsettled

    def excerpt(self, evaluation: Codes) -> Array:
        """List enough evaluations to give this one's explanation, though not all of Σ."""
        rows = [Row(evaluation)]
        for classification, family in self._families.items():
            near = family.near(evaluation)
            rows += map(near.row, range(len(near.changed)))
            with self._lock:
                pairs = family.pairs(evaluation)
            for influencer in family.influencers:
                pivot = (influencer, evaluation[influencer], evaluation[classification])
                rows += pairs.get(pivot, ())
        distinct = dict.fromkeys(row.codes() for row in rows)
        return np.array(list(distinct))


def _family_maker(explanandum: Explanandum) -> Callable[[int], Family]:
    """Choose what makes each classification's family.

    A counterfactual does not read forces/3, so an edit to it must not reach a backend that does.
    """
    if Accelerator.SEARCHED_FAMILIES.is_on(explanandum.library):
        return explanandum.backend.family
    installed = Library.of()
    if Accelerator.SEARCHED_FAMILIES.is_on(installed):
        return choose_backend(explanandum.facts, installed, explanandum.settings.backend).family
    return functools.partial(TableFamily, explanandum.model)


class _Grounding:
    """The encodings, grounded once for every instance.

    A small family gives all its cases as facts. For a wide one, the encodings ask only whether a value is the
    current one, so each variable has just the values `own` and `other`. Each influence into it then has four
    rows: two that change just that influencer, with and without the classification, and a witness pair.
    Solving switches on those for which the instance has a real row.

    The wide families' rows are numbered first, and the small families' cases after them.
    """

    def __init__(
        self, explanandum: Explanandum, families: Mapping[int, Family], small: Mapping[int, Array]
    ) -> None:
        facts = explanandum.facts
        sizes = explanandum.schema.sizes
        edges = [(a, b) for b, family in families.items() for a in family.influencers]
        wide_edges = [(a, b) for a, b in edges if b not in small]
        self._wide_index = {edge: index for index, edge in enumerate(wide_edges)}

        self._members = {b: [*families[b].influencers, b] for b in small}
        self._first_case = _ROWS_EACH * len(wide_edges)
        self._cases = [Row(tuple(case)) for cases in small.values() for case in cases.tolist()]
        # The small families' variables keep their real values, of which each instance has one.
        self._listed = sorted(set().union(*self._members.values()))
        values = [(x, code) for x in self._listed for code in range(sizes[x])]

        program = self._program(explanandum, edges, small, values)
        self._evaluator = Evaluator(program, functools.partial(_read_atom, facts))

        # An instance is a choice of these inputs: first the rows that are present, then the current values.
        switches = [
            f"_present({_ROWS_EACH * index + role})"
            for index in range(len(wide_edges))
            for role in range(_SWITCHES_EACH)
        ]
        currents = [f"current({facts.terms.pair(x, code)})" for x, code in values]
        self._in_full, *inputs = self._evaluator.inputs(["_in_full", *switches, *currents])
        self._inputs = np.array(inputs, int)
        offsets = np.cumsum([0, *(sizes[x] for x in self._listed)], dtype=int)[:-1]
        self._first_value_input = len(switches) + offsets

        self._influences_by_case: dict[tuple[int, Codes], frozenset[Atom]] = {}
        self._graphs: dict[tuple[Any, ...], Graph] = {}

    def _program(
        self,
        explanandum: Explanandum,
        edges: list[tuple[int, int]],
        small: Mapping[int, Array],
        values: list[tuple[int, int]],
    ) -> str:
        """Write the encodings, with all the facts that do not depend on the instance."""
        facts = explanandum.facts
        library = explanandum.library
        names = facts.terms.names
        parts = [
            facts.roles,
            _SHOW,
            "{ _in_full }.\n",
            library.rules(*_RULES, "support/any_instance"),
            lines(f"influence({names[a]},{names[b]})" for a, b in edges),
            lines(f"_wide({index},{names[a]},{names[b]})" for (a, b), index in self._wide_index.items()),
        ]
        first = self._first_case
        for classification, cases in small.items():
            members = self._members[classification]
            parts.append(facts.rows(cases[:, members], members, first))
            parts.append(f"_cut({first}..{first + len(cases) - 1},{names[classification]}).\n")
            first += len(cases)
        parts.append(facts.binary("domain", values))
        if small:
            parts.append(library.rules("support/contexts"))
        return "".join(parts)

    def answer(self, evaluation: Codes, near: Mapping[int, Near], pairs: _Pairs) -> Graph:
        """Find the graph of an evaluation, given its wide families' rows. Witnesses are solved when read."""
        real_rows = self._real_rows(evaluation, near, pairs)
        chosen = self._switches(real_rows)
        present = chosen.tobytes()
        chosen[self._first_value_input + np.array(evaluation)[self._listed]] = True

        def row(number: int) -> Row:
            if number in real_rows:
                return real_rows[number]
            return self._cases[number - self._first_case]

        def witnesses() -> Witnesses:
            return _read_witnesses(self._solve(chosen, with_witnesses=True), evaluation, row)

        graph = self._cached_graph(evaluation, present, chosen)
        return graph._replace(witnesses=Deferred(witnesses))

    def _real_rows(self, evaluation: Codes, near: Mapping[int, Near], pairs: _Pairs) -> dict[int, Row]:
        """Find an evaluation for each of the wide families' rows that this instance has, by its number."""
        rows = {}
        for classification, cases in near.items():
            flips = cases.outcomes != evaluation[classification]
            # For each influencer, one case that flips the classification and one that keeps it are enough.
            for at in firsts(2 * cases.changed + flips).tolist():
                first = _ROWS_EACH * self._wide_index[int(cases.changed[at]), classification]
                role = _FLIPS if flips[at] else _KEEPS
                rows[first + role] = cases.row(at)
        for edge, pair in pairs.items():
            first = _ROWS_EACH * self._wide_index[edge]
            rows[first + _PAIR_FIRST], rows[first + _PAIR_SECOND] = pair
        return rows

    def _switches(self, numbers: Iterable[int]) -> Array:
        """Make a flag for each input, and set those that switch on these rows."""
        positions = []
        for number in numbers:
            index, role = divmod(number, _ROWS_EACH)
            if role != _PAIR_SECOND:
                positions.append(_SWITCHES_EACH * index + role)
        chosen = np.zeros(len(self._inputs), bool)
        chosen[positions] = True
        return chosen

    def _solve(self, chosen: Array, *, with_witnesses: bool) -> list[Atom]:
        """Find the answer set in which just the chosen inputs are true."""
        in_full = self._in_full if with_witnesses else -self._in_full
        assumptions = np.where(chosen, self._inputs, -self._inputs).tolist()
        return self._evaluator.answer([in_full, *assumptions])

    def _cached_graph(self, evaluation: Codes, present: bytes, chosen: Array) -> Graph:
        """Solve, unless an earlier instance had the same rows `present` and influences into small families.

        A small family's case settles the influences into it.
        """
        cases = [(b, tuple(evaluation[x] for x in members)) for b, members in self._members.items()]
        known = [self._influences_by_case.get(case) for case in cases]
        graph = self._graphs.get((present, *known))
        if graph is not None:
            return graph

        atoms = self._solve(chosen, with_witnesses=False)
        influences = [atom for atom in atoms if atom.name in ("_critical", "_potential")]
        found = [frozenset(atom for atom in influences if atom.variables[1] == b) for b in self._members]
        self._influences_by_case.update(zip(cases, found, strict=True))
        graph = _read_graph(atoms)
        self._graphs[present, *found] = graph
        return graph
