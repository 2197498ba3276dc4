"""The list of the kinds of explanation, which `explain_all` and the command line read.

A kind is declared by `@kind` on its method. Its module is imported only once the kind is asked for.
"""

from __future__ import annotations

import inspect
import pkgutil
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

from aspx._explanations.options import Flag, Option, Options

if TYPE_CHECKING:
    from aspx._explanations.question import Question

Method = TypeVar("Method", bound=Callable[..., Any])

# Where each kind's question is, as "module:class", by the name of its method.
KINDS: dict[str, str] = {}
# The options of each kind, and those of a user's definition under "query".
OPTIONS: dict[str, Options] = {}


def kind(question: str, **flags: Flag) -> Callable[[Method], Method]:
    """List a method as a kind that this question answers, and leave the method as it is.

    Its keywords are the kind's options. Those that have `flags` are on the command line too. Kinds that
    have an option of the same name share the flag, so only the first of them states it.
    """

    def register(method: Method) -> Method:
        KINDS[method.__name__] = question
        OPTIONS[method.__name__] = keywords(method, **flags)
        return method

    return register


def keywords(method: Callable[..., Any], **flags: Flag) -> dict[str, Option]:
    """Read a method's options off its signature."""
    options = {}
    for name, parameter in inspect.signature(method).parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY:
            annotation = parameter.annotation
            text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
            options[name] = Option(parameter.default, text, flags.pop(name, None))
    assert not flags, f"{method.__name__} has no option for the flags {list(flags)}"
    return options


def question_of(name: str) -> type[Question[Any]]:
    """Import the question that answers a kind."""
    return cast("type[Question[Any]]", pkgutil.resolve_name(KINDS[name]))
