"""The model that is a Bayesian network, and its saved form."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from aspx._arrays import UNOBSERVED, Array
from aspx._classifiers.network.comparison import differing_tables, same_posteriors
from aspx._classifiers.network.network import Network
from aspx._classifiers.network.pgmpy_bridge import to_pgmpy
from aspx._classifiers.network.posteriors import Posteriors
from aspx._classifiers.network.probable import ProbableModel
from aspx._classifiers.saved_parts import (
    decode,
    encode,
    encode_all,
    require,
)
from aspx._clock import OutOfTime
from aspx._errors import AspxError
from aspx._inference.plans import TooDense
from aspx._model.model import DifferingTables, Model, Outline, Reading
from aspx._variables.labels import Label
from aspx._variables.schema import Edges, Schema
from aspx._wording import setting


@dataclass(frozen=True, eq=False)
class NetworkModel(ProbableModel):
    """A model that infers its posteriors in a `network`. Any variable outside its schema is summed out."""

    has_network = True

    network: Network

    @property
    def description(self) -> str:
        *features, last = self.schema.names
        naive_arcs = {(last, feature) for feature in features}
        if len(self.schema.classifications) == 1 and set(self.network.arcs()) == naive_arcs:
            return "naive Bayes"
        return f"a Bayesian network of {len(self.schema.names)} variables"

    def saved_parts(self) -> dict[str, Any]:
        return {"network": [_write_node(self.network, name) for name in self.network.domains]}

    @classmethod
    def from_saved(cls, outline: Outline, data: dict[str, Any]) -> Model:
        return network_model(_read_network(outline.schema, data["network"]), outline)

    def to_pgmpy(self) -> Any:
        return to_pgmpy(self.network)

    def differing_tables(self, other: Model) -> DifferingTables | None:
        return differing_tables(self.network, other.network) if isinstance(other, NetworkModel) else None

    def _infers_as(self, other: Model, ours: Reading, theirs: Reading) -> bool:
        """Compare the tables that bear on the target, and the values that each reads in those."""
        if not isinstance(other, NetworkModel) or self.uncertain or other.uncertain:
            return False
        if self.schema.names[-1] != other.schema.names[-1] or not self._breaks_ties_as(other):
            return False
        return same_posteriors(self.network, other.network, self.schema.names[-1], ours, theirs)

    def _breaks_ties_as(self, other: Model) -> bool:
        """Say what `chooses_as` does. But of two classes, a threshold's wins a tie in either order."""
        levels = []
        for model in (self, other):
            labels = model.schema.domains[-1].labels
            threshold = model.threshold_of(model.schema.width)
            if threshold is None or len(labels) != 2:
                return self.chooses_as(other)
            levels.append((labels[threshold.code], threshold.level))
        return levels[0] == levels[1]

    @property
    def _known_variables(self) -> Collection[Label]:
        return self.network.domains

    def _of_same_sort(self, posteriors: Posteriors, edges: Edges) -> ProbableModel:
        return NetworkModel(posteriors.schema, posteriors, edges, posteriors.target, posteriors, self.network)

    def _influences_for(self, schema: Schema) -> set[tuple[Label, Label]]:
        """Find a submodel's influences anew, unless the user chose this model's.

        A leaf that is gone no longer links its parents. An observation that is now a classification has the
        default influences in any case.
        """
        own = super()._influences_for(schema)
        observations = self.schema.names[: self.schema.width]
        default = self.network.influences(schema.names[: schema.width], among=schema.index)
        chosen_by_user = own != self.network.influences(observations)
        if chosen_by_user:
            return own | {(a, b) for a, b in default if b in observations}
        return default

    def _cause_of_zero(self, codes: Array, thorough: bool) -> str:
        network = self.network
        fitted = network.counts is not None
        clash = self._clash(codes[: self.schema.width]) if thorough else ""
        for o in reversed(self.schema.observations):
            name = self.schema.names[o]
            is_observed_root = codes[o] != UNOBSERVED and not network.parents[name]
            if is_observed_root and not network.tables[name][codes[o]]:
                cause = f"{name!r} = {self.schema.label(o, codes[o])!r} has probability zero; check the value"
                if fitted:
                    cause += ", or fit to bins that all hold data, since alpha does not smooth a root"
                return cause
        cause = f"it has probability zero{clash}; check its values"
        if fitted:
            cause += ", or fit with alpha above 0"
        return cause

    def _clash(self, point: Array) -> str:
        """Name a minimal set of findings that cannot occur together, or nothing if that is too much work.

        Each finding is dropped in turn, and is put back if the rest are possible without it.
        """
        point = point.copy()
        with contextlib.suppress(TooDense, OutOfTime):
            joint = self._any_findings(self.schema.width)
            for o in np.flatnonzero(point != UNOBSERVED)[::-1]:
                code = point[o]
                point[o] = UNOBSERVED
                if joint.logs(point[None]).max() > -np.inf:
                    point[o] = code
            clash = [setting(name, label) for name, label in self.schema.labelled(point).items()]
            if self.uncertain:
                clash.append("the uncertain findings")
            together = " together" if len(clash) > 1 else ""
            return f", since {' and '.join(clash)} cannot occur{together}"
        return ""


def network_model(network: Network, outline: Outline) -> NetworkModel:
    """Make the model in which a network infers the outline's classifications from its observations."""
    schema, edges, target, threshold, partial = outline
    inference, numbers = network.inference(schema.names[: schema.width])
    classifications = [numbers[name] for name in schema.names[schema.width :]]
    posteriors = Posteriors(schema, inference, classifications, target, threshold)
    model = NetworkModel(schema, posteriors, edges, target, posteriors, network, partial=partial)
    return model.deciding_by(posteriors)


def network_of(model: Model) -> Network:
    """Return the model's Bayesian network, or raise if it has none."""
    if not isinstance(model, NetworkModel):
        raise AspxError("this needs a Bayesian network; classifiers from from_network and fit have one")
    return model.network


def _write_node(network: Network, name: Label) -> dict[str, Any]:
    data = {
        "name": encode(name),
        "parents": encode_all(network.parents[name]),
        "probabilities": network.tables[name].tolist(),
    }
    if network.counts is not None:
        data["counts"] = network.counts[name].tolist()
    return data


def _read_network(schema: Schema, nodes: Sequence[dict[str, Any]]) -> Network:
    found = [schema.find(decode(node["name"])) for node in nodes]
    require(sorted(found) == list(range(len(schema.names))), "the network does not have each variable once")
    by_name = {schema.names[x]: node for x, node in zip(found, nodes, strict=True)}
    parents = {}
    for name, node in by_name.items():
        parents[name] = tuple(schema.names[schema.find(decode(parent))] for parent in node["parents"])
    tables = {name: np.array(node["probabilities"], float) for name, node in by_name.items()}
    counts = {name: np.array(node["counts"], int) for name, node in by_name.items() if "counts" in node}
    if counts:
        for name, table in tables.items():
            sound = name in counts and counts[name].shape == table.shape and counts[name].min() >= 0
            require(sound, f"the counts of {name!r} do not fit its table")
    domains = {schema.names[x]: schema.domains[x] for x in found}
    return Network(domains, parents, tables, counts or None)
