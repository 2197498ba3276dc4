"""Runs the counterfactual encodings, grounded once for all instances."""

import threading
from typing import Any

import numpy as np

from aspx._asp.facts import Facts, lines
from aspx._asp.library import encoding
from aspx._asp.solver import Evaluator
from aspx._asp.terms import Compound
from aspx._explain.families import Family, Pair, Pivot, TableFamily
from aspx._explain.naive_family import NaiveFamily
from aspx._model.arrays import Array, Codes
from aspx._model.weights import Weights
from aspx._results.base import Frozen
from aspx._results.counterfactual import Counterfactual, Influence

_RULES = ("critical", "potential", "relevance", "support/rows", "support/any_instance")
_SHOW = "#show critical/2. #show potential/2. #show relevant/1.\n"


class Counterfactuals:
    def __init__(self, facts: Facts) -> None:
        self._facts, self._schema = facts, facts.schema
        classifier, decider = facts.classifier, facts.classifier._decider
        influenced = sorted({b for _, b in classifier._edges})
        self._families: dict[int, Family] = {
            b: NaiveFamily(facts, decider) if isinstance(decider, Weights) else TableFamily(classifier, b)
            for b in influenced
        }
        self._wide = [family for family in self._families.values() if family.cases() is None]
        self._potential: dict[tuple[int, Pivot], Influence] = {}
        self._grounding: _Grounding | None = None
        self._lock = threading.Lock()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_grounding": None, "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def explain(self, evaluation: Codes, timeout: float | None) -> Counterfactual:
        near = {family.classification: family.near(evaluation) for family in self._wide}
        with self._lock:
            pairs = {family.classification: family.pairs(evaluation, timeout) for family in self._wide}
            if self._grounding is None or self._grounding.pair_count != sum(map(len, pairs.values())):
                self._grounding = _Grounding(self._facts, self._families, pairs)
            shown = self._grounding.answer(evaluation, near)
        names, target, current = self._schema.names, self._facts.target, self._labelled(evaluation)
        critical = []
        for a, b in shown["critical"]:
            rows, changed = near[b] if b in near else self._families[b].near(evaluation)
            critical.append(Influence(names[a], names[b], (current, self._labelled(rows[changed == a][0]))))
        potential = [self._potential_influence(a, b, evaluation) for a, b in shown["potential"]]
        relevant = tuple(names[x] for (x,) in shown["relevant"])
        return Counterfactual(
            names[target], current[names[target]], current, relevant, tuple(critical), tuple(potential)
        )

    def excerpt(self, evaluation: Codes, timeout: float | None) -> Array:
        """Evaluations enough to give this one's explanation, though not all of Σ."""
        rows = [evaluation]
        for b, family in self._families.items():
            rows += map(tuple, family.near(evaluation)[0].tolist())
            with self._lock:
                pairs = family.pairs(evaluation, timeout)
            for a in family.influencers:
                rows += pairs.get((a, evaluation[a], evaluation[b]), ())
        return np.array(list(dict.fromkeys(rows)))

    def _potential_influence(self, a: int, b: int, evaluation: Codes) -> Influence:
        pivot = (a, evaluation[a], evaluation[b])
        if (b, pivot) not in self._potential:
            first, second = map(self._labelled, self._families[b].pairs(evaluation, None)[pivot])
            self._potential[b, pivot] = Influence(
                self._schema.names[a], self._schema.names[b], (first, second)
            )
        return self._potential[b, pivot]

    def _labelled(self, evaluation: Codes | Array) -> Frozen:
        return Frozen(self._schema.labelled(evaluation))


class _Grounding:
    """A small family gives all its cases as facts. A wide one gives its pivot pairs, and a slot for each
    case that could be one change from an instance; solving switches on the slots that are evaluations.
    """

    def __init__(
        self, facts: Facts, families: dict[int, Family], pairs: dict[int, dict[Pivot, Pair]]
    ) -> None:
        self._words, self._sizes = facts.words, facts.schema.sizes
        self.pair_count = sum(map(len, pairs.values()))
        # Values are numbered through all the variables, and slots through all the wide families.
        self._first_value = np.cumsum([0, *self._sizes[:-1]])
        self._first_slot: dict[int, Array] = {}
        self._slots = 0
        text = [facts.variables, facts.influences, _SHOW, encoding(*_RULES)]
        text += [self._slot_facts(families[b]) + self._pair_facts(families[b], pairs[b]) for b in pairs]
        row = self._slots
        for b, family in families.items():
            if (cases := family.cases()) is not None:
                text.append(facts.rows(cases, family.members, row))
                text.append(f"_cut({row}..{row + len(cases) - 1},{self._words.names[b]}).\n")
                row += len(cases)
        if row > self._slots:
            text.append(encoding("support/contexts"))
        self._evaluator = Evaluator("".join(text), self._read)
        atoms = [
            f"current({self._words.pair(x, u)})" for x, size in enumerate(self._sizes) for u in range(size)
        ]
        self._first_present = len(atoms)
        self._inputs = np.array(
            self._evaluator.inputs([*atoms, *map("_present({})".format, range(self._slots))])
        )

    def answer(self, evaluation: Codes, near: dict[int, tuple[Array, Array]]) -> dict[str, list[Codes]]:
        true = np.zeros(len(self._inputs), bool)
        true[self._first_value + evaluation] = True
        for b, (rows, changed) in near.items():
            values = rows[np.arange(len(rows)), changed].astype(int)
            true[
                self._first_present + self._first_slot[b][changed] + values * self._sizes[b] + rows[:, b]
            ] = True
        shown: dict[str, list[Codes]] = {"critical": [], "potential": [], "relevant": []}
        for name, variables in sorted(
            self._evaluator.answer(np.where(true, self._inputs, -self._inputs).tolist())
        ):
            shown[name].append(variables)
        return shown

    def _read(self, atom: Compound) -> tuple[str, Codes]:
        return atom.name, tuple(map(self._words.variable, atom.arguments))

    def _slot_facts(self, family: Family) -> str:
        b, sizes, pair = family.classification, self._sizes, self._words.pair
        self._first_slot[b] = np.zeros(len(sizes), int)
        slots: list[str] = []
        for a in family.influencers:
            self._first_slot[b][a] = self._slots + len(slots)
            slots += [f"{pair(a, v)},{pair(b, w)}" for v in range(sizes[a]) for w in range(sizes[b])]
        first, self._slots = self._slots, self._slots + len(slots)
        return lines(f"_near({row},{slot})" for row, slot in enumerate(slots, start=first))

    def _pair_facts(self, family: Family, pairs: dict[Pivot, Pair]) -> str:
        """Each evaluation as two cells, and a number for its values of the other influencers."""
        b, pair = family.classification, self._words.pair
        contexts: dict[bytes, int] = {}
        cases = []
        for (a, _, _), evaluations in pairs.items():
            others = [x for x in family.influencers if x != a]
            for evaluation in evaluations:
                context = contexts.setdefault(np.array(evaluation)[others].tobytes(), len(contexts))
                cases.append(f"_case({pair(a, evaluation[a])},{pair(b, evaluation[b])},{context})")
        return lines(cases)
