"""Extracts rules from a network's tables (Gopalakrishnan et al. 2010; Hayes)."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from aspx._arrays import Array
from aspx._classifiers.classifier import Classifier, model_of
from aspx._classifiers.network.model import network_of
from aspx._classifiers.network.network import Network
from aspx._classifiers.network.reading import as_network
from aspx._errors import AspxError, check_choice, check_number
from aspx._explanations.results import Frozen
from aspx._inference.tensors import log
from aspx._model.decision import TOLERANCE
from aspx._rules.results import Rule, RuleSet, reaches
from aspx._variables.labels import Label


def extract_rules(classifier_or_network: Any, *, select: str = "odds", min_cf: float = 1.0) -> RuleSet:
    """Extract the rules of a classifier, a pgmpy network or a network file.

    `select="odds"` keeps each rule whose certainty factor is at least `min_cf`. "best" keeps the most
    probable value for each state of the parents, whatever its factor.

    >>> import aspx
    >>> aspx.extract_rules(aspx.examples.admissions())[0]
    IF (admit = -) THEN (work = -)
        CF = 9.00
    """
    check_choice("selection", select, ("odds", "best"))
    check_number("min_cf", min_cf)
    source = classifier_or_network
    if not isinstance(source, Classifier):
        network = as_network(source)
    elif model_of(source).has_network:
        network = network_of(model_of(source))
    else:
        raise AspxError("this classifier has no network, and so no rules; use one from fit or from_network")
    rules: list[Rule] = []
    priors: list[Rule] = []
    for name, parents in network.parents.items():
        if parents:
            rules += _rules_of(network, name, select, min_cf)
        else:
            priors += _rules_of(network, name, "odds", 0)
    domains = Frozen({name: domain.labels for name, domain in network.domains.items()})
    return RuleSet(tuple(rules), tuple(priors), domains)


def _rules_of(network: Network, name: Label, select: str, min_cf: float) -> Iterator[Rule]:
    """Make a rule of each selected cell of one variable's table.

    Where the data is known, a state of the parents that no row has gives no rule.
    """
    table = network.tables[name]
    labels = network.domains[name].labels
    counts = None if network.counts is None else network.counts[name]
    with np.errstate(divide="ignore"):
        factors = table / (1 - table).clip(min=0)
    likeliest = log(table) >= log(table.max(axis=-1, keepdims=True)) - TOLERANCE
    if select == "odds":
        selected = reaches(factors, min_cf)
    else:
        selected = likeliest & (likeliest.cumsum(axis=-1) == 1)  # the first of any that tie
    if counts is not None:
        selected &= counts.any(axis=-1, keepdims=True)
        totals = counts.reshape(-1, len(labels)).sum(axis=0)
    for *parent_codes, code in np.argwhere(selected).tolist():
        state = tuple(parent_codes)
        cell = (*state, code)
        conditions = {
            parent: network.domains[parent].labels[parent_code]
            for parent, parent_code in zip(network.parents[name], state, strict=True)
        }
        evidence = {} if counts is None else _evidence(counts[state], totals, code)
        yield Rule(
            conditions=Frozen(conditions),
            variable=name,
            value=labels[code],
            probability=float(table[cell]),
            cf=float(factors[cell]),
            indeterminate=bool(likeliest[cell] and likeliest[state].sum() > 1),
            **evidence,
        )


def _evidence(counts: Array, totals: Array, code: int) -> dict[str, Any]:
    """Work out the fields of a rule that come from the data.

    `counts` has each value's number of rows that meet the conditions, and `totals` its number in all.
    """
    support = int(counts.sum())
    true_positives = int(counts[code])
    false_positives = support - true_positives
    false_negatives = int(totals[code]) - true_positives
    true_negatives = int(totals.sum()) - support - false_negatives
    return {
        "support": support,
        "true_positives": true_positives,
        "false_positives": false_positives,
        "p_value": _fisher(true_positives, false_positives, false_negatives, true_negatives),
    }


@functools.lru_cache(maxsize=1 << 16)
def _fisher(a: int, b: int, c: int, d: int) -> float:
    """Give the two-sided p-value of Fisher's exact test on the table [[a, b], [c, d]]."""
    from scipy.stats import fisher_exact

    return float(fisher_exact([[a, b], [c, d]]).pvalue)
