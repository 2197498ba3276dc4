"""The one list of the sorts of classifier.

A sort is a subclass of `Model`, with a `Decider`, and with its own backends and saved form if it wants them.
A model that exists leads to its own code. This list serves the two cases in which there is only a name: that
of a backend, which a decider gives, and a key in a saved file. Each is imported when it is first needed, so
that no one waits for the sorts that they do not use.
"""

from __future__ import annotations

import functools
import pkgutil
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from aspx._clock import excused

if TYPE_CHECKING:
    from aspx._classifiers.backend import Backend
    from aspx._model.model import Model


class Sort(NamedTuple):
    """Where a sort's classes are, each written as "module:Class".

    Its `backends` are by their names, and its `models` by the key that marks a saved file as theirs.
    """

    backends: Mapping[str, str] = {}
    models: Mapping[str, str] = {}


# By the name of its folder. A sort may build on an earlier one.
SORTS = {
    "table": Sort(
        backends={
            "table": "aspx._classifiers.table.backends:TableBackend",
            "diagram": "aspx._classifiers.table.backends:DiagramBackend",
            "scan": "aspx._classifiers.table.backends:ScanBackend",
        },
        models={"table": "aspx._classifiers.table.model:TableModel"},
    ),
    "function": Sort(backends={"oracle": "aspx._classifiers.function.backend:OracleBackend"}),
    "network": Sort(
        backends={"network": "aspx._classifiers.network.backend:NetworkBackend"},
        models={"network": "aspx._classifiers.network.model:NetworkModel"},
    ),
    "naive_bayes": Sort(
        backends={"weights": "aspx._classifiers.naive_bayes.backend:WeightsBackend"},
        models={
            "naive_bayes": "aspx._classifiers.naive_bayes.model:NaiveBayesModel",
            "logistic": "aspx._classifiers.naive_bayes.model:LogisticModel",
        },
    ),
    "trees": Sort(
        backends={"ensemble": "aspx._classifiers.trees.backend:EnsembleBackend"},
        models={"trees": "aspx._classifiers.trees.model:EnsembleModel"},
    ),
    "combined": Sort(backends={"combined": "aspx._classifiers.combined.backend:CombinedBackend"}),
}


def listed_backends() -> dict[str, str]:
    """Say where each backend is, by its name."""
    backends: dict[str, str] = {}
    for sort in SORTS.values():
        backends.update(sort.backends)
    return backends


def backend_type(name: str) -> type[Backend]:
    """Import the backend of this name."""
    found: type[Backend] = _imported(listed_backends()[name])
    return found


def saved_sort(keys: Collection[str]) -> type[Model] | None:
    """Import the model that reads a saved file with these keys, if any does.

    Later sorts are tried first, since a file may hold the part of one that its own builds on.
    """
    for sort in reversed(SORTS.values()):
        for key, location in sort.models.items():
            if key in keys:
                found: type[Model] = _imported(location)
                return found
    return None


@functools.cache
def _imported(location: str) -> Any:
    """Import a class. That counts against no timeout."""
    with excused():
        return pkgutil.resolve_name(location)
