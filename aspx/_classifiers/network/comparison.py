"""Finds where two networks differ. Variables and states are matched by name, whatever their order."""

import numpy as np

from aspx._classifiers.network.network import Network
from aspx._model.model import DifferingTables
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
