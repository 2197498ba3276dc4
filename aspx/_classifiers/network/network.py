"""A discrete Bayesian network, checked, in a form that needs no pgmpy."""

import graphlib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from aspx._arrays import Array
from aspx._errors import AspxError, listing
from aspx._inference.inference import Inference
from aspx._inference.tensors import Tensor
from aspx._variables.domain import Domain
from aspx._variables.labels import Label, repeated

# Published networks round their probabilities. This is the slack that pgmpy allows them.
_SUM_TOLERANCE = 0.01


@dataclass(frozen=True, eq=False)
class Network:
    """A Bayesian network: each variable's domain, parents and table of probabilities, by its name.

    A variable's table, and its counts if fitted, have an axis for each parent, and last for it.
    """

    domains: Mapping[Label, Domain]
    parents: Mapping[Label, tuple[Label, ...]]
    tables: Mapping[Label, Array]
    counts: Mapping[Label, Array] | None = None

    def __post_init__(self) -> None:
        if not self.domains:
            raise AspxError("the network has no variables")
        bare = [name for name in self.domains if name not in self.tables]
        if bare:
            raise AspxError(f"no probability table for {listing(bare)}; every variable needs one")
        check_acyclic(self.parents)
        for name in self.domains:
            self._check_table(name)

    def arcs(self) -> list[tuple[Label, Label]]:
        """List the arcs, as pairs of (parent, child)."""
        return [(parent, child) for child in self.domains for parent in self.parents[child]]

    def leaves(self) -> list[Label]:
        """List the variables that have no children."""
        inner = {parent for parent, _ in self.arcs()}
        return [name for name in self.domains if name not in inner]

    def influences(
        self, observations: Iterable[Label], among: Collection[Label] | None = None
    ) -> set[tuple[Label, Label]]:
        """Find the default influences, as pairs of (influencer, classification).

        A classification's influencers are its children and the observed members of its Markov blanket. With
        `among`, only those variables count as children.
        """
        observed = set(observations)
        children = self.domains if among is None else among
        found = set()
        for child in children:
            family = {child, *self.parents[child]}
            found |= {(child, parent) for parent in self.parents[child] if parent not in observed}
            found |= {(a, b) for a in family & observed for b in family - observed}
        return found

    def inference(self, observed: Sequence[Label]) -> tuple[Inference, dict[Label, int]]:
        """Set up inference from these variables, and give its number for each variable too."""
        observed_first = dict.fromkeys([*observed, *self.domains])
        numbers = {name: x for x, name in enumerate(observed_first)}
        tensors = []
        for name in numbers:
            axes = [numbers[member] for member in (*self.parents[name], name)]
            tensors.append(Tensor.of(axes, self.tables[name]))
        return Inference(tensors, len(observed)), numbers

    def _check_table(self, name: Label) -> None:
        """Raise unless the table has the right shape, and a distribution for each state of the parents."""
        table = self.tables[name]
        parents = self.parents[name]
        if repeated(parents) or table.shape != tuple(len(self.domains[x]) for x in (*parents, name)):
            raise AspxError(f"the table of {name!r} does not fit its states and parents; correct its size")
        sound = (table >= 0).all(axis=-1) & (np.abs(table.sum(axis=-1) - 1) <= _SUM_TOLERANCE + 1e-9)
        if sound.all():
            return
        codes = np.unravel_index(sound.argmin(), sound.shape)
        states = [f"{x}={self.domains[x].labels[code]}" for x, code in zip(parents, codes, strict=True)]
        given = f" given {', '.join(states)}" if states else ""
        raise AspxError(
            f"the probabilities of {name!r}{given} are "
            f"{listing(table[codes].tolist())}; they must not be negative, and must sum to 1"
        )


def check_acyclic(parents: Mapping[Label, Iterable[Label]]) -> None:
    try:
        graphlib.TopologicalSorter(parents).prepare()
    except graphlib.CycleError as error:
        cycle = " -> ".join(map(repr, error.args[1]))
        raise AspxError(f"the structure has a cycle, {cycle}; remove one of these arcs") from None
