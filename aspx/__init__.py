"""Exact explanations of discrete Bayesian network classifiers, defined in answer set programming.

>>> import aspx
>>> why = aspx.Explainer(aspx.examples.admissions())
>>> explanation = why.counterfactual({"work": "+", "first_time": "-", "exam": "-", "gpa": "-"})
>>> [influence.source for influence in explanation.critical]
['gpa']
"""

import importlib
from typing import TYPE_CHECKING, Any

from aspx._errors import AspxError, AspxWarning

if TYPE_CHECKING:
    from aspx import examples
    from aspx._asp.library import encodings_path
    from aspx._build.fit import fit
    from aspx._build.function import from_function
    from aspx._build.network import from_network
    from aspx._build.sklearn import from_sklearn
    from aspx._build.table import from_table
    from aspx._explain.audit import audit
    from aspx._explain.explainer import Explainer
    from aspx._explain.rules import extract_rules
    from aspx._model.classifier import Classifier
    from aspx._read.data import read_data
    from aspx._read.network import read_network
    from aspx._results.audit import Audit
    from aspx._results.counterfactual import Counterfactual, Influence
    from aspx._results.enumerations import Enumeration
    from aspx._results.rules import Rule, RuleSet
    from aspx._results.walk import Step, Walk

__all__ = [
    "AspxError",
    "AspxWarning",
    "Audit",
    "Classifier",
    "Counterfactual",
    "Enumeration",
    "Explainer",
    "Influence",
    "Rule",
    "RuleSet",
    "Step",
    "Walk",
    "audit",
    "encodings_path",
    "examples",
    "extract_rules",
    "fit",
    "from_function",
    "from_network",
    "from_sklearn",
    "from_table",
    "read_data",
    "read_network",
]

# Each name is imported on first use, so that the command line can print its help without pandas.
_HOMES = {
    "Audit": "_results.audit",
    "Classifier": "_model.classifier",
    "Counterfactual": "_results.counterfactual",
    "Enumeration": "_results.enumerations",
    "Explainer": "_explain.explainer",
    "Influence": "_results.counterfactual",
    "Rule": "_results.rules",
    "RuleSet": "_results.rules",
    "Step": "_results.walk",
    "Walk": "_results.walk",
    "audit": "_explain.audit",
    "encodings_path": "_asp.library",
    "extract_rules": "_explain.rules",
    "fit": "_build.fit",
    "from_function": "_build.function",
    "from_network": "_build.network",
    "from_sklearn": "_build.sklearn",
    "from_table": "_build.table",
    "read_data": "_read.data",
    "read_network": "_read.network",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "examples":
            return importlib.import_module("aspx.examples")
        if name == "__version__":
            return importlib.import_module("importlib.metadata").version("aspx")
        if name not in _HOMES:
            raise AttributeError(f"module 'aspx' has no attribute {name!r}")
        globals()[name] = getattr(importlib.import_module(f"aspx.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return list(__all__)
