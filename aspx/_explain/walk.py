"""The path walks of Albini et al. 2020, section 5."""

import random
from collections.abc import Callable
from typing import TypeAlias

from aspx._asp.facts import Facts
from aspx._explain import searches
from aspx._model.arrays import Codes
from aspx._results.base import Frozen
from aspx._results.counterfactual import Counterfactual
from aspx._results.walk import Step, Walk

Explain: TypeAlias = Callable[[Codes], Counterfactual]


def walk(
    facts: Facts, explain: Explain, start: Codes, *, guided: bool, seed: int | None, max_steps: int
) -> Walk:
    schema, target, dice = facts.schema, facts.target, random.Random(seed)
    evaluation, used = start, set[int]()
    steps: list[Step] = []
    while len(steps) < max_steps and evaluation[target] == start[target]:
        moves: dict[int, list[Codes]] = {}
        for row, o in zip(*(part.tolist() for part in facts.classifier._neighbours(evaluation)), strict=True):
            moves.setdefault(o, []).append(tuple(row))
        explanation = explain(evaluation)
        critical, potential = (
            [o for o in moves if schema.names[o] in sources]
            for sources in (
                {edge.source for edge in own} for own in (explanation.critical, explanation.potential)
            )
        )
        reason = "critical" if critical else "potential" if guided else "random"
        candidates = critical or (potential if guided else list(moves))
        if not candidates:
            break
        if reason != "random":
            candidates = [o for o in candidates if o not in used] or candidates
        o = dice.choice(candidates)
        options = moves[o]
        if reason != "random":
            options = [row for row in options if row[target] != start[target]] or _least_potential(
                explain, options
            )
        after = dice.choice(options)
        old, new = schema.label(o, evaluation[o]), schema.label(o, after[o])
        steps.append(Step(schema.names[o], old, new, reason, Frozen(schema.labelled(after))))
        evaluation = after
        used.add(o)
    return Walk(*searches.decision(facts, start), guided, tuple(steps), evaluation[target] != start[target])


def _least_potential(explain: Explain, options: list[Codes]) -> list[Codes]:
    if len(options) == 1:
        return options
    counts = [len(explain(option).potential) for option in options]
    return [option for option, count in zip(options, counts, strict=True) if count == min(counts)]
