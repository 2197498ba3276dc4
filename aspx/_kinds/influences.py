"""Runs the counterfactual encodings, and reads each influence and its witness off their answer set."""

import functools
import operator
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from aspx._arrays import Array, Codes
from aspx._asp.facts import Compound, Facts, lines
from aspx._asp.library import FORCES, Library
from aspx._asp.solver import Evaluator, Source, all_answers
from aspx._backends import choose_backend
from aspx._backends.family import FAMILY_ENCODINGS, Family, Near, Pair, Pivot, Row, TableFamily
from aspx._clock import OutOfTime, untimed
from aspx._errors import AspxError
from aspx._kinds.explanandum import Explanandum
from aspx._lazy import Deferred

_RULES = ("critical", "potential", "relevance", "support/rows", "support/witnesses")
_SHOW = "#show critical/2. #show potential/2. #show relevant/1. #show _critical/2. #show _potential/2.\n"
# Witnesses are many and seldom read, so they are shown only with `_in_full`.
_SHOW += lines(f"#show {atom} : {atom}, _in_full" for atom in ("_witness(A,B,R)", "_witness(A,B,R,S)"))
# With no more cases than this that could be one change from an instance, one grounding serves every instance.
_MOST_SLOTS = 1_500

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


def _settled(atoms: list[Atom], evaluation: Codes, row: Callable[[int], Row]) -> Graph:
    return _graph(atoms, _witnesses(atoms, evaluation, row).copy)


class WholeTable:
    """With no accelerator: every evaluation is grounded, for each instance anew."""

    def __init__(self, explanandum: Explanandum) -> None:
        self._facts = facts = explanandum.facts
        self._rows = facts.every_evaluation("a counterfactual with edited encodings needs them all")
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
        return _settled(found.answers[0], evaluation, lambda number: Row(tuple(self._rows[number].tolist())))


class Families:
    """An accelerator: only the rows that the backend says can matter are grounded, and mostly just once.

    With a `family` of the caller's own in the place of the backend's, it serves one instance.
    """

    def __init__(self, explanandum: Explanandum, family: Callable[[int], Family] | None = None) -> None:
        self._explanandum, sizes = explanandum, explanandum.schema.sizes
        make = family or _backends_families(explanandum)
        self._families = {b: make(b) for b in sorted({b for _, b in explanandum.model.edges})}
        cases = {b: each.whole() for b, each in self._families.items()}
        self._whole = {b: rows for b, rows in cases.items() if rows is not None}
        self._wide = [each for b, each in self._families.items() if b not in self._whole]
        slots = sum(sizes[a] * sizes[each.classification] for each in self._wide for a in each.influencers)
        self._shared = family is None and slots <= _MOST_SLOTS
        self._grounding: _Grounding | None = None
        self._lock = threading.Lock()

    def explain(self, evaluation: Codes) -> Graph:
        with untimed():  # critical influences are always settled
            near = {family.classification: family.near(evaluation) for family in self._wide}
        with self._lock:
            pairs = {family.classification: family.pairs(evaluation) for family in self._wide}
            open_ = [
                (a, family.classification) for family in self._wide for a in family.undecided(evaluation)
            ]
            with untimed():  # what was found in time is not thrown away
                graph = self._ground(evaluation, near, pairs).answer(evaluation, near)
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

    def _ground(
        self, evaluation: Codes, near: dict[int, Near], pairs: dict[int, Mapping[Pivot, Pair]]
    ) -> "_Grounding":
        if not self._shared:
            current = {
                b: {p: pair for p, pair in found.items() if p[1:] == (evaluation[p[0]], evaluation[b])}
                for b, found in pairs.items()
            }
            return _Grounding(self._explanandum, self._families, self._whole, current, (evaluation, near))
        if self._grounding is None or self._grounding.pair_count != sum(map(len, pairs.values())):
            self._grounding = _Grounding(self._explanandum, self._families, self._whole, pairs, None)
        return self._grounding


def _backends_families(explanandum: Explanandum) -> Callable[[int], Family]:
    """A counterfactual does not read forces/3, so an edit to it must not reach a backend that does."""
    if explanandum.library.unedited(*FORCES):
        return explanandum.backend.family
    if (installed := Library.of()).unedited(*FORCES, *FAMILY_ENCODINGS):
        return choose_backend(explanandum.facts, installed, explanandum.settings.backend).family
    return functools.partial(TableFamily, explanandum.model)


class _Grounding:
    """A small family gives all its cases as facts. A wide one gives its pivot pairs, and a slot for each
    case that could be one change from an instance; solving switches on the slots that are evaluations.

    For `one` instance, with its near cases, there are slots for those alone.
    """

    def __init__(
        self,
        explanandum: Explanandum,
        families: Mapping[int, Family],
        whole: Mapping[int, Array],
        pairs: Mapping[int, Mapping[Pivot, Pair]],
        one: tuple[Codes, dict[int, Near]] | None,
    ) -> None:
        facts, self._terms, self._sizes = explanandum.facts, explanandum.facts.terms, explanandum.schema.sizes
        self.pair_count, self._one, names = sum(map(len, pairs.values())), one, facts.terms.names
        # Values are numbered through all the variables, and rows through the slots, the pairs and the cases.
        self._first_value = np.cumsum([0, *self._sizes[:-1]])
        self._first_slot: dict[int, Array] = {}
        self._slot_families: list[int] = []
        text = [facts.variables, _SHOW, explanandum.library.rules(*_RULES)]
        edges = ((a, b) for b, family in families.items() for a in family.influencers)
        text.append(lines(f"influence({names[a]},{names[b]})" for a, b in edges))
        text += [self._slot_facts(families[b]) for b in pairs]
        self._slots, self._rows = len(self._slot_families), list[Row]()
        text += [self._pair_facts(b, found) for b, found in pairs.items()]
        for b, rows in whole.items():
            first, members = self._slots + len(self._rows), [*families[b].influencers, b]
            text += [
                facts.rows(rows[:, members], members, first),
                f"_cut({first}..{first + len(rows) - 1},{names[b]}).\n",
            ]
            self._rows += (Row(tuple(row)) for row in rows.tolist())
        text.append(explanandum.library.rules("support/contexts") if whole else "")
        text.append(facts.current(one[0]) if one else explanandum.library.rules("support/any_instance"))
        self._evaluator = Evaluator("".join(text) + "{ _in_full }.\n", _reader(facts))
        atoms = [f"current({self._terms.pair(x, u)})" for x, u in facts.settings]
        self._first_present = len(atoms)
        atoms += map("_present({})".format, range(self._slots))
        self._in_full, *inputs = self._evaluator.inputs(["_in_full", *([] if one else atoms)])
        self._inputs = np.array(inputs, int)
        self._members = {b: operator.itemgetter(*families[b].influencers, b) for b in whole}
        self._into: dict[tuple[int, Codes], frozenset[Atom]] = {}
        self._graphs: dict[tuple[frozenset[Atom] | None, ...], Graph] = {}

    def answer(self, evaluation: Codes, near: dict[int, Near]) -> Graph:
        slots = {b: self._slots_of(b, cases) for b, cases in near.items()}

        def row(number: int) -> Row:
            if number >= self._slots:
                return self._rows[number - self._slots]
            b = self._slot_families[number]
            return near[b].row(int((slots[b] == number).argmax()))

        def solve(in_full: int) -> list[Atom]:
            true = np.zeros(len(self._inputs), bool)
            if not self._one:
                true[self._first_value + evaluation] = True
                for present in slots.values():
                    true[self._first_present + present] = True
            return self._evaluator.answer([in_full, *np.where(true, self._inputs, -self._inputs).tolist()])

        if self._one:  # a result must not keep a whole grounding for itself alone
            return _settled(solve(self._in_full), evaluation, row)
        graph = _graph(solve(-self._in_full)) if near else self._shared(evaluation, solve)
        return graph._replace(witnesses=Deferred(lambda: _witnesses(solve(self._in_full), evaluation, row)))

    def _shared(self, evaluation: Codes, solve: Callable[[int], list[Atom]]) -> Graph:
        """A family's case settles the influences into it, and all those influences settle the graph."""
        cases = [(b, members(evaluation)) for b, members in self._members.items()]
        if (graph := self._graphs.get(tuple(map(self._into.get, cases)))) is None:
            atoms = solve(-self._in_full)
            influences = [atom for atom in atoms if atom[0] in ("_critical", "_potential")]
            into = [frozenset(atom for atom in influences if atom[1][1] == b) for b, _ in cases]
            self._into.update(zip(cases, into, strict=True))
            graph = self._graphs[tuple(into)] = _graph(atoms)
        return graph

    def _slots_of(self, b: int, near: Near) -> Any:
        if self._one:
            return self._first_slot[b] + np.arange(len(near.changed))
        return self._first_slot[b][near.changed] + near.codes * self._sizes[b] + near.outcomes

    def _slot_facts(self, family: Family) -> str:
        b, sizes, pair, first = family.classification, self._sizes, self._terms.pair, len(self._slot_families)
        if self._one:
            near, self._first_slot[b] = self._one[1][b], np.array(first)
            cells = list(zip(near.changed.tolist(), near.codes.tolist(), near.outcomes.tolist(), strict=True))
            form = "holds({0},{1}). holds({0},{2}). _cut({0},{3})"
        else:
            cells = [(a, v, w) for a in family.influencers for v in range(sizes[a]) for w in range(sizes[b])]
            self._first_slot[b] = np.zeros(len(sizes), int)
            self._first_slot[b][family.influencers] = [
                at for at, c in enumerate(cells, first) if c[1:] == (0, 0)
            ]
            form = "_near({0},{1},{2})"
        self._slot_families += [b] * len(cells)
        name = self._terms.names[b]
        return lines(
            form.format(at, pair(a, v), pair(b, w), name) for at, (a, v, w) in enumerate(cells, first)
        )

    def _pair_facts(self, b: int, pairs: Mapping[Pivot, Pair]) -> str:
        """Each row as two cells, and a context that only its pair has.

        First rows get the lower numbers, so that a pivot's witness is its own pair and not another's reverse.
        """
        facts, pair, start = [], self._terms.pair, self._slots + len(self._rows)
        for side in (0, 1):
            for context, ((a, _, _), rows) in enumerate(pairs.items(), start):
                cells = f"{pair(a, rows[side].at(a))},{pair(b, rows[side].at(b))},{context}"
                facts.append(f"_case({cells}). _seen({self._slots + len(self._rows)},{cells})")
                self._rows.append(rows[side])
        return lines(facts)
