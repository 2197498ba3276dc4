"""An audit's findings, arranged for telling. The page and the terminal both tell them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from aspx._model.labels import Label
from aspx._results.audit import AnyInput, Audit
from aspx._words import counted, either, shown


class Group(NamedTuple):
    """Of the `size` rows with a `value` and a `decision`, so many `rows` have twins with `twin_decision`.

    `twins` has each value that does it, with its number of rows, most first. `real` counts, by that
    value, the rows whose twin is itself in the data.
    """

    value: Label
    decision: Label
    twin_decision: Label
    rows: int
    size: int
    twins: list[tuple[Label, int]]
    real: Counter[Label]


def groups(audit: Audit, name: Label) -> list[Group]:
    """Who is flipped by one protected observation, and which way. The most come first."""
    sizes = Counter((x.evaluation[name], x.value) for x in audit.explanations if name in x.evaluation)
    rows: Counter[tuple[Label, Label, Label]] = Counter()
    twins: dict[tuple[Label, Label, Label], Counter[Label]] = defaultdict(Counter)
    real: dict[tuple[Label, Label, Label], Counter[Label]] = defaultdict(Counter)
    data = {x.evaluation for x in {id(x): x for x in audit.explanations}.values()}
    for flip in (flip for flip in audit.flips if flip.observation == name):
        keys = [(flip.evaluation[name], flip.evaluation[audit.target], x[audit.target]) for x in flip.twins]
        rows.update(dict.fromkeys(keys, 1))
        for key, twin in zip(keys, flip.twins, strict=True):
            twins[key][twin[name]] += 1
            real[key][twin[name]] += twin in data
    return [
        Group(*key, count, sizes[key[:2]], twins[key].most_common(), real[key])
        for key, count in rows.most_common()
    ]


def one_way(found: list[Group]) -> list[tuple[Label, Label]]:
    """Two values, each with its decision, if every flip is between just those."""
    ends = [[(g.value, g.decision), (value, g.twin_decision)] for g in found for value, _ in g.twins]
    return ends[0] if len(set(map(frozenset, ends))) == 1 else []


def in_words(audit: Audit, name: Label, value: Label) -> str:
    """A value, with a bin spelt out."""
    if name not in audit.binned or value is None:
        return shown(value)
    words = re.sub(r"^\((.+), (.+)\]$", r"over \1, up to \2", str(value))
    return words.replace("<=", "up to ").replace(">", "over ")


def beyond_the_data(audit: Audit) -> list[AnyInput]:
    """The answers that do not follow from the rows, or from one another."""
    flipping = {flip.observation for flip in audit.flips}
    alone = [x for x in audit.any_input[: len(audit.protected)] if x.observations[0] not in flipping]
    follows = audit.biased or any(answer.flippable for answer in alone)
    return alone if follows else [*alone, *audit.any_input[len(audit.protected) :]]


def any_input(answer: AnyInput) -> str:
    subject = either(answer.observations) + (
        " alone" if len(answer.observations) == 1 else ", or several of them,"
    )
    if answer.flippable is None:
        return f"Unsettled: time ran out on whether a change to {subject} flips any input at all."
    if answer.flippable:
        return f"Outside the data, there are inputs that a change to {subject} flips."
    return f"Proved: no change to {subject} flips any fully recorded input, in the data or not."


def caveats(audit: Audit) -> Iterator[str]:
    if audit.unsettled:
        yield (
            f"Incomplete: for {counted(len(audit.unsettled), 'row')}, time ran out on whether protected "
            "observations flip the decision together."
        )
    if undecided := sum(not x.complete for x in audit.explanations):
        yield (
            f"Incomplete: in {counted(undecided, 'row')}, it is undecided whether some influences are "
            "potential. Single changes and critical influences are exact."
        )
    if flat := sum(not x.layered for x in audit.explanations):
        which = "The explanations" + f" of {counted(flat, 'row')}" * (flat < len(audit.index))
        yield f"{which} are flat: they link observations straight to the decision, with nothing in between."
