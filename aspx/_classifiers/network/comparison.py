"""Compares two networks. Variables and states are matched by name, whatever their order."""

from collections.abc import Collection

import numpy as np

from aspx._arrays import Array
from aspx._classifiers.network.network import Network
from aspx._classifiers.network.weights import ZERO, Weights
from aspx._model.model import DifferingTables, Reading
from aspx._variables.labels import Label

# Probabilities whose ratio is this near to 1 are the same number, read or worked out in another way.
_ROUNDING = 1e-13


def differing_tables(ours: Network, theirs: Network) -> DifferingTables:
    """Name the variables whose states, parents or probabilities differ, and those that only one has."""
    shared = [name for name in ours.domains if name in theirs.domains]
    return DifferingTables(
        changed=tuple(name for name in shared if not _same_table(ours, theirs, name)),
        only_ours=tuple(name for name in ours.domains if name not in theirs.domains),
        only_theirs=tuple(name for name in theirs.domains if name not in ours.domains),
    )


def same_posteriors(
    ours: Network, theirs: Network, target: Label, we_read: Reading, they_read: Reading
) -> bool:
    """Prove that two networks give a variable the same probabilities, at any input that both accept."""
    bearing = _bearing_on(target, ours, we_read)
    if bearing != _bearing_on(target, theirs, they_read):
        return False
    if not all(_same_table(ours, theirs, name) for name in bearing):
        return False
    members = {member for name in bearing for member in (*ours.parents[name], name)}
    return all(_states_read(ours, we_read, x) == _states_read(theirs, they_read, x) for x in members)


def _states_read(network: Network, reading: Reading, name: Label) -> list[Label] | None:
    """List the state that each shared value of a variable is taken for, or give None if it is hidden."""
    return [network.domains[name].labels[code] for code in reading[name]] if name in reading else None


def _bearing_on(target: Label, network: Network, observed: Collection[Label]) -> set[Label]:
    """Find the variables whose tables can bear on the target: those linked to it through hidden ones.

    A variable that has neither the target nor a finding among its descendants links nothing.
    """
    children: dict[Label, list[Label]] = {name: [] for name in [target, *observed]}
    ancestors = list(children)
    for name in ancestors:  # the list grows as it is read
        for parent in network.parents[name]:
            if parent not in children:
                ancestors.append(parent)
            children.setdefault(parent, []).append(name)

    bearing: set[Label] = set()
    linked = [target]
    for hidden in linked:
        for name in {hidden, *children[hidden]} - bearing:
            bearing.add(name)
            linked += [x for x in (*network.parents[name], name) if x not in observed and x not in linked]
    return bearing


def same_weights(ours: Weights, theirs: Weights, we_read: Reading, they_read: Reading) -> bool:
    """Prove that two sets of weights give each class the same score, at any input that both accept."""
    for name in {*we_read, *they_read}:
        one = _weights_read(ours, we_read, name)
        other = _weights_read(theirs, they_read, name)
        is_impossible = (one == ZERO).all(axis=1) | (other == ZERO).all(axis=1)
        if not (is_impossible | (one == other).all(axis=1)).all():
            return False
    return np.array_equal(ours.prior, theirs.prior)


def _weights_read(weights: Weights, reading: Reading, name: Label) -> Array:
    """Give the weights of each shared value of an observation. One that it lacks weighs nothing."""
    if name not in reading:
        return np.zeros((1, len(weights.prior)), int)
    return np.asarray(weights.weights[weights.rows(weights.schema.index[name])][reading[name]])


def _same_table(ours: Network, theirs: Network, name: Label) -> bool:
    """Say whether a variable has the same probabilities in both, given the same states of its parents."""
    family = (*ours.parents[name], name)
    their_family = (*theirs.parents[name], name)
    if set(family) != set(their_family):
        return False
    table = theirs.tables[name].transpose([their_family.index(member) for member in family])
    for axis, member in enumerate(family):
        labels = ours.domains[member].labels
        their_labels = theirs.domains[member].labels
        if set(labels) != set(their_labels):
            return False
        table = table.take([their_labels.index(label) for label in labels], axis)
    return bool(np.allclose(ours.tables[name], table, rtol=_ROUNDING, atol=0))
