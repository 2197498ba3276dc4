"""A Griffe extension that prepares the package's docstrings and signatures for the API page."""

import re
from typing import Any

import griffe

# A paragraph that starts with a prompt.
EXAMPLE = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)


class ForReaders(griffe.Extension):
    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        """Put a docstring's examples in fences, so that they show as code."""
        if obj.docstring is not None:
            obj.docstring.value = EXAMPLE.sub(r"```pycon\n\g<0>\n```", obj.docstring.value)

    def on_function(self, *, func: griffe.Function, **_: Any) -> None:
        """Show the value of a default, where the code names a private constant."""
        for parameter in func.parameters:
            default = parameter.default
            if isinstance(default, griffe.ExprName) and default.name.isupper():
                parameter.default = func.modules_collection[default.canonical_path].value
