"""Answers likely/4 while clingo solves, by weighing the population of each box. See likely.lp."""

import functools
from dataclasses import dataclass
from typing import cast

import clingo
import numpy as np

from aspx._arrays import Array
from aspx._asp.facts import Vocabulary, from_symbol
from aspx._asp.grounding import Ground
from aspx._asp.propagator import allowed_literals
from aspx._boxes import Space
from aspx._model.population import Population, reaches


@dataclass
class Likely:
    """A propagator. A larger box need not have a larger share, so it speaks only when all is decided."""

    population: Population
    space: Space
    terms: Vocabulary
    ground: Ground | None = None

    def init(self, init: clingo.PropagateInit) -> None:
        ground = cast(Ground, self.ground)
        boxes: dict[clingo.Symbol, list[tuple[int, int, int, int]]] = {}
        for atom in ground.atoms.by_signature("_likely", 4):
            box, c, v, level = atom.symbol.arguments
            init.freeze_literal(literal := init.solver_literal(atom.literal))
            if level.type == clingo.SymbolType.Number:
                boxes.setdefault(box, []).append(
                    (literal, *self.terms.setting(from_symbol(c), from_symbol(v)), level.number)
                )
            else:
                init.add_clause([-literal])
        self._boxes = list(
            zip(allowed_literals(init, ground, boxes, self.space, self.terms), boxes.values(), strict=True)
        )
        for literal in {abs(literal) for literals, _ in self._boxes for literal in literals}:
            init.freeze_literal(literal)
        self._rows = functools.lru_cache(1024)(self._rows_within)

    def check(self, control: clingo.PropagateControl) -> None:
        population, width = self.population, len(self.space.sizes)
        for literals, atoms in self._boxes:
            truth = {literal: control.assignment.is_true(literal) for literal in set(literals)}
            flags, inside = [truth[literal] for literal in literals], np.ones(len(population.weights), bool)
            for o, (start, size) in enumerate(zip(self.space.starts, self.space.sizes, strict=True)):
                if not all(allowed := tuple(flags[start : start + size])):
                    inside &= self._rows(o, allowed)
            weights, outcomes = population.weights[inside], population.outcomes[inside]
            otherwise = [-literal if true else literal for literal, true in truth.items()]
            for literal, c, code, level in atoms:
                bad, good = np.bincount(outcomes[:, c - width] == code, weights, 2)
                implied = literal if reaches(good, bad, level) else -literal
                if control.assignment.is_false(implied) and not control.add_clause([implied, *otherwise]):
                    return

    def _rows_within(self, o: int, allowed: tuple[bool, ...]) -> Array:
        """A blank is within a box only if that leaves its observation free."""
        return np.asarray(np.array([*allowed, False, False, False])[self.population.points[:, o]])
