"""Exact explanations of discrete Bayesian network classifiers, defined in answer set programming.

>>> import aspx
>>> why = aspx.Explainer(aspx.examples.admissions())
>>> explanation = why.counterfactual({"work": "+", "first_time": "-", "exam": "-", "gpa": "-"})
>>> [influence.source for influence in explanation.critical]
['gpa']
"""

import importlib
from typing import Any

import lazy_loader

# The exports are listed in __init__.pyi. Each loads on first use, so that `aspx --help` waits for nothing.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("aspx")
    return _load(name)
