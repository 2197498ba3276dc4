"""Chooses which value of each binary variable is its "+", as minimum cardinality needs to know."""

from collections.abc import Iterable, Mapping
from typing import Any

from aspx._errors import AspxError
from aspx._variables.labels import Label
from aspx._variables.schema import Schema

_AFFIRMATIVE = ("+", "1", "true", "y", "yes")


def positive_codes(schema: Schema, target: int, positive: Any) -> dict[Label, int]:
    """Choose the "+" code of the target and of each observation. A one-valued variable may lack that code.

    What `positive` gives comes first. Otherwise, an observation that has the target's labels follows the
    target by label. Any other goes by its own spelling if the target's "+" was given. If not, it has the
    same code as the target.
    """
    if positive is not None and not isinstance(positive, Mapping):
        raise AspxError(f"positive must map variables to their '+' values, not {positive!r}")
    given = {}
    for name, value in (positive or {}).items():
        variable = schema.find(name)
        given[variable] = schema.code(variable, value)

    classes = schema.domains[target].labels
    plus = given.get(target, _affirmative_code(classes))
    codes = {target: plus}
    for o in schema.observations:
        labels = schema.domains[o].labels
        if set(labels) <= set(classes) or set(classes) <= set(labels):
            shared = next(label for label in labels if label in classes)
            code = labels.index(shared)
            codes[o] = code if classes.index(shared) == plus else 1 - code
        elif target in given:
            codes[o] = _affirmative_code(labels)
        else:
            codes[o] = plus
    return {schema.names[variable]: code for variable, code in (codes | given).items()}


def _affirmative_code(labels: Iterable[Label]) -> int:
    """Find the first label that is spelt like "yes", or else take the second."""
    for code, label in enumerate(labels):
        if str(label).casefold() in _AFFIRMATIVE:
            return code
    return 1
