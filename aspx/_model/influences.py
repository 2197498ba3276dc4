"""Influences (Definition 2), checked and numbered."""

from collections.abc import Iterable
from typing import Any, TypeAlias

from aspx._errors import AspxError
from aspx._model.labels import Label
from aspx._model.schema import Schema

Pairs: TypeAlias = Iterable[tuple[Label, Label]]
Edges: TypeAlias = tuple[tuple[int, int], ...]


def checked_pairs(given: Any, what: str, shape: str) -> list[tuple[Label, Label]]:
    pairs = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    for pair in pairs:
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise AspxError(f"{what} must be a list of {shape} pairs, but holds {pair!r}")
    return [(first, second) for first, second in pairs]


def number_influences(schema: Schema, influences: Pairs | None) -> Edges:
    """The given influences, or else every observation's on every classification."""
    if influences is None:
        return tuple((o, c) for o in schema.observations for c in schema.classifications)
    edges = set()
    for source, target in checked_pairs(influences, "influences", "(influencer, classification)"):
        a, b = schema.find(source), schema.find(target, "classification")
        if a == b:
            raise AspxError(f"{source!r} cannot influence itself; remove that influence")
        edges.add((a, b))
    return tuple(sorted(edges))
