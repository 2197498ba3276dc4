"""For as many rows as a bounded effort reaches: what is enough for the decision, and what would change it."""

from collections.abc import Mapping

import numpy as np

from aspx._clock import Clock
from aspx._explain.auditing.rows import ONE_ROW, Rows
from aspx._kinds.prime_implicants import PrimeImplicants
from aspx._model.labels import Label
from aspx._results.audit import Changes

# How many of a row's implicants are offered to other rows, and the most searches for a smallest change.
_LENT, _SEARCHES = 20, 200


def enough(rows: Rows, implicants: Mapping[int, PrimeImplicants]) -> dict[int, Mapping[Label, Label]]:
    """A short prime implicant, by distinct row. One row's is also that of any other that agrees with it."""
    schema = rows.flat.schema
    found = {rows.alike[at]: own[0] for at, own in implicants.items() if own}
    rest = np.setdiff1d(rows.distinct, list(found)).astype(int)
    lent = dict.fromkeys((kept, rows.patterns[at]) for at, own in implicants.items() for kept in own[:_LENT])
    for kept, pattern in sorted(lent, key=lambda item: len(item[0])) if len(rest) else ():
        agree = rest[rows.patterns[rest] == pattern]
        for name, value in kept.items():
            agree = agree[rows.points[agree, schema.index[name]] == schema.code(schema.index[name], value)]
        if len(agree):
            found |= dict.fromkeys(agree.tolist(), kept)
            rest = np.setdiff1d(rest, agree, assume_unique=True)
    return found


def smallest_changes(rows: Rows, searches: int) -> dict[int, Changes]:
    """By distinct row, where no single change flips it. There, any two that do are the fewest."""
    schema, clock = rows.flat.schema, Clock(rows.seconds / 4)
    rest = np.array([at for at in rows.distinct.tolist() if not rows.explanations[at].flips], int)
    found: dict[int, Changes] = {}
    for _ in range(min(searches, _SEARCHES)):
        if not len(rest) or clock.left() <= 0:
            break
        at, rest = int(rest[0]), rest[1:]
        row = rows.explanations[at].evaluation
        instance = {name: row[name] for name in schema.names[:-1] if name in row}
        if result := rows.why.contrastive(instance, smallest=True, limit=1, timeout=ONE_ROW * rows.seconds):
            found[at] = Changes(result[0], result.outcomes[0])
        if result and len(result[0]) == 2 and len(rest):
            observations = [schema.index[name] for name in result[0]]
            codes = np.array(list(map(schema.code, observations, result[0].values())))
            twins, flipped = rows.tried(rest, observations, codes)
            found |= {
                x: rows.changes(x, twin)
                for x, twin in zip(rest[flipped].tolist(), twins[flipped], strict=True)
            }
            rest = rest[~flipped]
    return found
