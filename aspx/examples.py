"""The classifiers of Albini et al. 2020, and a wider network, ready to explain. None needs a download."""

from __future__ import annotations

import dataclasses

import numpy as np

from aspx._arrays import grid
from aspx._classifiers.classifier import Classifier, model_of
from aspx._classifiers.network.build import from_network
from aspx._classifiers.network.network import Network
from aspx._classifiers.network.pgmpy_bridge import example_path
from aspx._classifiers.table.build import from_table
from aspx._lazy import pd
from aspx._variables.domain import Domain

__all__ = ["admissions", "child", "hepar", "play_outside"]

_SIGNS = ("-", "+")


def admissions() -> Classifier:
    """The naive Bayes classifier of university admissions, with the probabilities of Shih et al. 2018.

    >>> admissions().evaluate({"work": "+", "first_time": "-", "exam": "-", "gpa": "-"})["admit"]
    '-'
    """
    # The probability of "+": the prior of admit, and for the others, given that admit is "-" and "+".
    plus = {
        "admit": 0.3,
        "work": [0.10, 0.96],
        "first_time": [0.20, 0.70],
        "exam": [0.15, 0.40],
        "gpa": [0.11, 0.97],
    }
    domains = {name: Domain(name, _SIGNS) for name in plus}
    parents = {name: () if name == "admit" else ("admit",) for name in plus}
    tables = {name: np.stack([1 - np.array(p), np.array(p)], axis=-1) for name, p in plus.items()}
    return from_network(Network(domains, parents, tables), target="admit")


def play_outside() -> Classifier:
    """The paper's multi-label classifier: its graph, with a made-up table that fits what its text says.

    It rains when the pressure is low, unless it is both warm and dry. One plays outside when it does not
    rain, unless it is both windy and cold.

    >>> clf = play_outside()
    >>> evaluation = clf.evaluate(dict.fromkeys(clf.observations, "+"))
    >>> evaluation["raining"], evaluation["play_outside"]
    ('-', '+')
    """
    windy, warm, humid, high = grid([2, 2, 2, 2]).astype(bool).T
    raining = ~high & ~(warm & ~humid)
    playing = ~raining & ~(windy & ~warm)
    columns = {"windy": windy, "temperature": warm, "humidity": humid, "pressure": high}
    columns |= {"raining": raining, "play_outside": playing}
    signs = {name: pd.Categorical(np.where(plus, "+", "-"), _SIGNS) for name, plus in columns.items()}
    influences = [(name, "raining") for name in ("temperature", "humidity", "pressure")]
    influences += [(name, "play_outside") for name in ("windy", "temperature", "raining")]
    classifier = from_table(pd.DataFrame(signs), ["raining", "play_outside"], influences=influences)
    model = model_of(classifier)
    return Classifier(dataclasses.replace(model, target=model.schema.find("play_outside")))


def child() -> Classifier:
    """Child (Spiegelhalter and Cowell 1992), from pgmpy's copy: six reports and the age tell the disease.

    >>> child().domains["Disease"]
    ('PFC', 'TGA', 'Fallot', 'PAIVS', 'TAPVD', 'Lung')
    """
    return from_network(example_path("child"), target="Disease")


def hepar() -> Classifier:
    """Hepar II (Onisko 2003), from pgmpy's copy: whichever of 69 findings a patient has tell of cirrhosis.

    >>> hepar().evaluate({"alcoholism": "present", "spleen": "present", "spiders": "present"})["Cirrhosis"]
    'decompensate'
    """
    return from_network(example_path("hepar2"), target="Cirrhosis", observations="all", missing="unobserved")
