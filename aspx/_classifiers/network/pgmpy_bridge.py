"""Every call into pgmpy. It takes seconds to import, so each function imports it when called."""

from __future__ import annotations

import importlib.util
from collections.abc import Iterable, Mapping
from importlib.machinery import ModuleSpec
from pathlib import Path
from typing import Any, cast

import numpy as np

from aspx._arrays import Array
from aspx._classifiers.network.network import Network
from aspx._errors import AspxError, a_type, listing
from aspx._lazy import pd
from aspx._variables.bins import Bins
from aspx._variables.domain import Domain
from aspx._variables.labels import Label, plain


def from_pgmpy(model: Any) -> Network:
    """Check a pgmpy network, and copy it into a `Network`."""
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    is_network = isinstance(model, DiscreteBayesianNetwork)
    if not is_network or not all(isinstance(cpd, TabularCPD) for cpd in model.cpds):
        raise AspxError(
            f"expected a discrete Bayesian network or a path to one, not {a_type(model)}; "
            "for continuous variables, discretise the data with aspx.fit(..., bins=)"
        )
    cpds = {cpd.variable: cpd for cpd in model.cpds}
    bare = [name for name in model.nodes if name not in cpds]
    if bare:
        raise AspxError(f"no probability table for {listing(bare)}; fit the network, or add their CPDs")
    # NaiveBayes lists its features in the order of a set, which differs from run to run.
    names = sorted(model.nodes, key=str) if hasattr(model, "features") else list(model.nodes)
    domains = {plain(x): _domain(x, cpds[x].state_names[x], model.nodes[x].get("bins")) for x in names}
    for name in names:
        if set(cpds[name].variables[1:]) != set(model.predecessors(name)):
            raise AspxError(f"the table of {name!r} is not over its parents in the graph; make them agree")
    parents = {name: tuple(cpds[name].variables[1:]) for name in domains}
    tables = {name: _aligned(cpds[name], domains) for name in domains}
    return Network(domains, parents, tables)


def _domain(name: Label, states: list[Label], bins: Any) -> Domain:
    """Make a node's domain, with the bins that `to_pgmpy` left on it, unless its states have changed."""
    fits = isinstance(bins, Bins) and list(states) in ([*bins.labels], [*bins.labels, None])
    return Domain(name, states, bins if fits else None)


def _aligned(cpd: Any, domains: Mapping[Label, Domain]) -> Array:
    """Lay out a table with each parent's states in that parent's own order, and the variable's axis last."""
    values = np.array(cpd.values, dtype=float)
    for axis, parent in enumerate(cpd.variables[1:], start=1):
        states = [plain(state) for state in cpd.state_names[parent]]
        labels = domains[parent].labels
        if len(states) != len(labels) or set(states) != set(labels):
            raise AspxError(
                f"the table of {cpd.variable!r} gives {parent!r} the states {listing(states)}, "
                f"but its own are {listing(labels)}; give both the same state_names"
            )
        values = values.take([states.index(label) for label in labels], axis=axis)
    return np.moveaxis(values, 0, -1)


def to_pgmpy(network: Network) -> Any:
    """Copy a network into pgmpy's form. A node keeps its bins, for `from_pgmpy` to find."""
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    model = DiscreteBayesianNetwork()
    model.add_nodes_from(list(network.domains))
    model.add_edges_from(network.arcs())
    for name, domain in network.domains.items():
        if domain.bins is not None:
            model.nodes[name]["bins"] = domain.bins
        table = network.tables[name]
        parents = list(network.parents[name])
        states = {x: list(network.domains[x].labels) for x in (name, *parents)}
        values = table.reshape(-1, len(domain)).T
        model.add_cpds(TabularCPD(name, len(domain), values, parents, list(table.shape[:-1]), states))
    return model


def example_path(name: str) -> Path:
    """Find the file of one of pgmpy's example networks, without importing pgmpy."""
    package = cast(ModuleSpec, importlib.util.find_spec("pgmpy"))
    return Path(str(package.origin)).parent / "utils" / "example_models" / f"{name}.bif.gz"


def hill_climb(codes: Array, forbidden: Iterable[tuple[int, int]], max_parents: int) -> list[tuple[int, int]]:
    """Learn arcs between columns, by hill climbing on BIC.

    pgmpy breaks ties in the order of a set. Numbered columns hash alike in every run, and names do not.
    """
    from pgmpy.causal_discovery import ExpertKnowledge, HillClimbSearch

    search = HillClimbSearch(
        scoring_method="bic-d",
        max_indegree=max_parents,
        expert_knowledge=ExpertKnowledge(forbidden_edges=list(forbidden)),
        return_type="dag",
        show_progress=False,
    )
    arcs = search.fit(pd.DataFrame(codes).astype("category")).causal_graph_.edges()
    return sorted((int(parent), int(child)) for parent, child in arcs)
