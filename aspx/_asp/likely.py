"""Answers likely/4 while clingo solves, by weighing the population of each box. See likely.lp."""

import functools
from collections.abc import Sequence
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
    """A propagator that makes each `_likely` atom true if and only if its box has enough of its value.

    A larger box need not have a larger share, so it speaks only when all is decided.
    """

    population: Population
    space: Space
    terms: Vocabulary
    ground: Ground | None = None

    def init(self, init: clingo.PropagateInit) -> None:
        """Collect the atoms of each box, and the literals that say which values the box allows."""
        ground = cast(Ground, self.ground)
        # Each box's atoms, as their literal, classification, code and level.
        boxes: dict[clingo.Symbol, list[tuple[int, int, int, int]]] = {}
        for atom in ground.atoms.by_signature("_likely", 4):
            box, name, value, level = atom.symbol.arguments
            literal = init.solver_literal(atom.literal)
            init.freeze_literal(literal)
            if level.type == clingo.SymbolType.Number:
                classification, code = self.terms.setting(from_symbol(name), from_symbol(value))
                boxes.setdefault(box, []).append((literal, classification, code, level.number))
            else:
                init.add_clause([-literal])
        allowed = allowed_literals(init, ground, boxes, self.space, self.terms)
        self._boxes = list(zip(allowed, boxes.values(), strict=True))
        for literal in {abs(literal) for literals, _ in self._boxes for literal in literals}:
            init.freeze_literal(literal)
        self._rows = functools.lru_cache(1024)(self._rows_within)

    def check(self, control: clingo.PropagateControl) -> None:
        """Weigh each box of a total assignment, and add a clause against each atom that is wrong about it."""
        width = len(self.space.sizes)
        for literals, atoms in self._boxes:
            truth = {literal: control.assignment.is_true(literal) for literal in set(literals)}
            inside = self._rows_in_box([truth[literal] for literal in literals])
            weights = self.population.weights[inside]
            outcomes = self.population.outcomes[inside]
            another_box = [-literal if true else literal for literal, true in truth.items()]
            for literal, classification, code, level in atoms:
                bad, good = np.bincount(outcomes[:, classification - width] == code, weights, 2)
                implied = literal if reaches(good, bad, level) else -literal
                if control.assignment.is_false(implied) and not control.add_clause([implied, *another_box]):
                    return

    def _rows_in_box(self, flags: Sequence[bool]) -> Array:
        """Mark the rows of the population in a box, which has a flag for each value of each observation."""
        inside = np.ones(len(self.population.weights), bool)
        for o, (start, size) in enumerate(zip(self.space.starts, self.space.sizes, strict=True)):
            allowed = tuple(flags[start : start + size])
            if not all(allowed):
                inside &= self._rows(o, allowed)
        return inside

    def _rows_within(self, o: int, allowed: tuple[bool, ...]) -> Array:
        """Mark the rows of the population that have an allowed value of one observation.

        A blank is within a box only if that leaves its observation free.
        """
        return np.asarray(np.array([*allowed, False, False, False])[self.population.points[:, o]])
