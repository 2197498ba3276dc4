"""Makes a classifier of a Bayesian network."""

from collections.abc import Iterable
from typing import Any

from aspx._classifiers.classifier import Classifier
from aspx._classifiers.network.model import network_model
from aspx._classifiers.network.network import Network
from aspx._classifiers.network.reading import as_network
from aspx._errors import AspxError, check_choice
from aspx._model.decision import make_threshold
from aspx._model.model import Outline
from aspx._variables.labels import Label, several
from aspx._variables.schema import MISSING, Pairs, Schema, number_influences


def from_network(
    network: Any,
    *,
    target: Label | None = None,
    observations: Iterable[Label] | str | None = None,
    influences: Pairs | None = None,
    threshold: tuple[Label, float] | None = None,
    missing: str = "value",
) -> Classifier:
    """Make a classifier from a pgmpy network, or from the path of a network file.

    The observations default to the leaves other than the target, and "all" is every variable but the target.
    All else is a classification, whose influencers default to its children and the observed members of its
    Markov blanket. With `missing="unobserved"`, whatever an instance leaves out is summed out.

    >>> import aspx
    >>> network = aspx.examples.admissions().network
    >>> aspx.from_network(network, target="admit", observations=["work", "gpa"]).classifications
    ('admit', 'first_time', 'exam')
    """
    network = as_network(network)
    if target is not None:
        check_choice("target", target, network.domains)
    observed = several(_chosen_observations(network, target, observations))
    check_choice("value for missing", missing, MISSING)
    for name in observed:
        check_choice("observation", name, network.domains)
    if target is not None and target in observed:
        raise AspxError(f"the target {target!r} cannot be an observation too; leave it out of them")
    hidden = [domain for name, domain in network.domains.items() if name not in observed]
    schema = Schema([network.domains[name] for name in dict.fromkeys(observed)], hidden).checked()
    target_index = schema.default_target(target)
    if influences is None:
        influences = network.influences(observed)
    edges = number_influences(schema, influences)
    rule = make_threshold(schema, target_index, threshold)
    partial = missing == "unobserved"
    return Classifier(network_model(network, Outline(schema, edges, target_index, rule, partial)))


def _chosen_observations(
    network: Network, target: Label | None, observations: Iterable[Label] | str | None
) -> Iterable[Label] | str:
    """Spell out the default observations, and "all" unless a variable has that name."""
    if observations is None:
        return [name for name in network.leaves() if name != target]
    if isinstance(observations, str) and observations == "all" and "all" not in network.domains:
        if target is None:
            raise AspxError("to observe all variables but the target, name it with target=")
        return [name for name in network.domains if name != target]
    return observations
