"""The facts that let a program reason with probabilities. Each is worked out only if it is mentioned."""

from collections.abc import Callable, Iterator

import numpy as np

from aspx._arrays import Array, changed
from aspx._asp.atoms import Signature
from aspx._asp.facts import lines
from aspx._errors import AspxError
from aspx._kinds.subject import Case, Subject
from aspx._model.probable import probable

# A probability of one.
SCALE = 1_000_000

ABOUT_AN_INSTANCE = (("posterior", 3), ("posterior_if", 4), ("unobserved", 1))


def probability_facts(subject: Subject, case: Case | None, needs: Callable[[Signature], bool]) -> str:
    wanted = [
        signature
        for signature in [("arc", 2), ("marginal", 3), *ABOUT_AN_INSTANCE * (case is not None)]
        if needs(signature)
    ]
    declared = (f"#defined {name}/{arity}" for name, arity in wanted)
    return lines(
        [*declared, *(f"{name}({own})" for name, _ in wanted for own in _arguments(name, subject, case))]
    )


def _arguments(name: str, subject: Subject, case: Case | None) -> Iterator[str]:
    whole, words, schema = subject.whole, subject.whole.facts.words, subject.whole.schema

    def scaled(x: int, probabilities: Array) -> Iterator[str]:
        return (
            f"{v},{round(SCALE * p)}" for v, p in zip(words.values[x], probabilities.tolist(), strict=True)
        )

    if name == "unobserved":
        yield from (words.names[o] for o in subject.unobserved)
    elif name == "arc":
        if whole.model.network is None:
            raise AspxError("arc/2 needs a network, and this classifier has none; use influence/2")
        yield from (",".join(words.names[schema.index[x]] for x in arc) for arc in whole.model.network.arcs())
    elif name == "marginal" or case is None:
        for x, probabilities in enumerate(probable(whole.model).priors):
            yield from (f"{words.names[x]},{own}" for own in scaled(x, probabilities))
    elif name == "posterior":
        for c in schema.classifications:
            probabilities = whole.model.probabilities(subject.partial_point(case)[None], c)[0]
            yield from (f"{words.names[c]},{own}" for own in scaled(c, probabilities))
    else:
        point = subject.partial_point(case)
        changes = schema.values[:, schema.values[1] != point[schema.values[0]]]
        after = np.concatenate(
            [whole.model.probabilities(own, whole.target) for own in changed(point, *changes)]
        )
        possible = ~np.isnan(after[:, 0])
        for (o, u), probabilities in zip(changes.T[possible].tolist(), after[possible], strict=True):
            yield from (f"{words.pair(o, u)},{own}" for own in scaled(whole.target, probabilities))
