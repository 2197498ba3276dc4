"""A network's decision function: each classification takes its own most probable value."""

import itertools
import math
from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
import opt_einsum

from aspx._errors import AspxError
from aspx._model.arrays import Array, code_type
from aspx._model.decision import TOLERANCE, Threshold, choose, log
from aspx._model.network import Network
from aspx._model.schema import Schema
from aspx._model.table import Decider, Table, checked_grid, spell_count
from aspx._model.weights import Weights, needs_weights

# The most numbers that a step of inference may hold at once: 256 MB.
MAX_INTERMEDIATE = 1 << 25


class Factor(NamedTuple):
    scope: tuple[int, ...]
    values: Array


def network_decider(
    network: Network, schema: Schema, influencers: Collection[int], threshold: Threshold | None
) -> Decider:
    """The best representation of the network. With one classification, no table is built yet."""
    factors = [
        Factor(tuple(schema.index[x] for x in (*network.parents[name], name)), table)
        for name, table in network.tables.items()
    ]
    # A factor over observations alone cancels out of every posterior. Only its zeros matter.
    factors = [f for f in factors if max(f.scope) >= schema.width or not f.values.all()]
    linked = {x for f in factors if len(f.scope) > 1 for x in f.scope}
    inert = {o: np.arange(schema.sizes[o]) for o in schema.observations if o not in {*linked, *influencers}}
    inert |= {
        f.scope[0]: np.flatnonzero(f.values) for f in factors if len(f.scope) == 1 and f.scope[0] in inert
    }
    if len(schema.classifications) > 1:
        return _contract(schema, factors, inert, threshold)
    naive = all(sum(x < schema.width for x in f.scope) <= 1 for f in factors)
    if naive and needs_weights(schema) and linked - {schema.width} <= set(influencers):
        return _weights(schema, factors, threshold)
    return _Product(schema, factors, inert, threshold)


class _Product:
    """With all else observed, the one classification's joint probability is a plain product."""

    tolerance = TOLERANCE

    def __init__(
        self, schema: Schema, factors: list[Factor], inert: dict[int, Array], threshold: Threshold | None
    ) -> None:
        self._schema, self._inert, self._threshold = schema, inert, threshold
        self._logs = [_log_by_class(factor, schema.width) for factor in factors]

    def decide(self, points: Array) -> Array:
        scores = np.zeros((len(points), self._schema.sizes[-1]))
        for observations, values in self._logs:
            scores += values[tuple(points[:, o] for o in observations)]
        return choose(scores, self._threshold)[:, None].astype(code_type(self._schema.sizes))

    def tabulate(self) -> Table:
        return Table.of(self._schema, self.decide, self._inert)


def _log_by_class(factor: Factor, target: int) -> Factor:
    """The factor's logarithm over its observations, with a last axis for the class."""
    scope, values = factor
    values = np.moveaxis(values, scope.index(target), -1) if target in scope else values[..., None]
    return Factor(tuple(x for x in scope if x != target), log(values))


def _weights(schema: Schema, factors: list[Factor], threshold: Threshold | None) -> Weights:
    prior = np.zeros(schema.sizes[-1])
    tables = [np.zeros((schema.sizes[o], len(prior))) for o in schema.observations]
    for scope, values in (_log_by_class(factor, schema.width) for factor in factors):
        total = tables[scope[0]] if scope else prior
        total += values
    return Weights(schema, prior, tables, threshold)


def _contract(
    schema: Schema, factors: list[Factor], inert: dict[int, Array], threshold: Threshold | None
) -> Table:
    """The whole table, by one tensor contraction for each classification."""
    active = [o for o in schema.observations if o not in inert]
    points = checked_grid([schema.sizes[o] for o in active])
    factors = [f for f in factors if f.scope[0] not in inert]
    smallest = sum(math.log(f.values[f.values > 0].min()) for f in factors)
    precision = np.float64 if smallest > -700 else np.longdouble  # underflow would pass for impossibility
    factors += [Factor((o,), np.ones(schema.sizes[o])) for o in active]
    factors = [Factor(scope, values.astype(precision)) for scope, values in factors]
    outcomes = np.empty((len(points), len(schema.classifications)), code_type(schema.sizes), order="F")
    for at, c in enumerate(schema.classifications):
        own = threshold if threshold is not None and threshold.variable == c else None
        outcomes[:, at] = _decisions(schema, factors, active, c, own)
    return Table(schema, points, outcomes, inert)


def _decisions(
    schema: Schema, factors: list[Factor], active: list[int], c: int, threshold: Threshold | None
) -> Array:
    """One classification's column. Leading observations are fixed in turn until a slice fits in memory."""
    constant = {o: 0 for o in active if schema.sizes[o] == 1}
    varying = [o for o in active if o not in constant]
    for count in range(len(varying) + 1):
        fixed, output = varying[:count], (*varying[count:], c)
        operands = _operands(factors, constant | dict.fromkeys(fixed, 0))
        path, plan = opt_einsum.contract_path(*operands, output, optimize="greedy")
        if plan.largest_intermediate <= MAX_INTERMEDIATE:
            break
    else:
        raise AspxError(
            f"inference of {schema.names[c]!r} would hold {spell_count(int(plan.largest_intermediate))} "
            f"numbers at once, over the limit of {MAX_INTERMEDIATE:,}; use a less densely connected network"
        )
    parts = []
    for codes in itertools.product(*(range(schema.sizes[o]) for o in fixed)):
        operands = _operands(factors, constant | dict(zip(fixed, codes, strict=True)))
        joint = opt_einsum.contract(*operands, output, optimize=path)
        parts.append(choose(log(joint).reshape(-1, schema.sizes[c]), threshold))
    return np.concatenate(parts)


def _operands(factors: list[Factor], fixed: dict[int, int]) -> list[Any]:
    operands: list[Any] = []
    for scope, values in factors:
        operands.append(np.asarray(values[tuple(fixed.get(x, slice(None)) for x in scope)]))
        operands.append(tuple(x for x in scope if x not in fixed))
    return operands
