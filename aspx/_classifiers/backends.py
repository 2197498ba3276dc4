"""Chooses how clingo learns what a classifier decides, among the backends that its decider names."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from aspx._asp.facts import Facts
from aspx._asp.library import Library
from aspx._classifiers.backend import Backend
from aspx._classifiers.sorts import backend_type
from aspx._errors import AspxError

# For facts that know nothing of boxes. Without these rules, every box would seem to force every value.
_BOXES_LEFT_OPEN = """
% These facts say nothing of boxes. Each question about one is left open, and every answer set says so.
#defined box/1.
{ possible(Box) } :- box(Box).
{ _escapes(Box,C,V); _attains(Box,C,V) } :- box(Box), classification(C), domain(C,V).
#show boxes_need_aspx_clingo : box(_).
"""

# The backend that `named` has put in force.
NAMED: ContextVar[str | None] = ContextVar("backend", default=None)


@contextmanager
def named(name: str) -> Iterator[None]:
    """Have the Explainers that are made in this block use this backend, or refuse. This is for tests."""
    token = NAMED.set(name)
    try:
        yield
    finally:
        NAMED.reset(token)


def choose_backend(facts: Facts, library: Library, name: str | None = None) -> Backend:
    """Make the backend of this name, or with no name, the first that suits the model."""
    if name is None:
        return next(backend for backend in _serving(facts, library) if backend.suits())
    backend = backend_type(name)(facts, library)
    if not backend.serves():
        raise AspxError(f"the {name} backend cannot represent this classifier")
    return backend


def plain_facts(facts: Facts, library: Library) -> tuple[str, str] | None:
    """Write the whole classifier as facts for stock clingo, if any backend can.

    The facts come after the name of the file in `encodings/forces` that reads them.
    """
    for backend in _serving(facts, library):
        compressed = backend.compressed()
        if compressed is not None:
            return compressed
    return None


def point_facts(facts: Facts, library: Library) -> str | None:
    """Write the whole classifier as facts for points.lp in stock clingo, if any backend can."""
    for backend in _serving(facts, library):
        text = backend.point_facts()
        if text is not None:
            return text if backend.representation else text + _BOXES_LEFT_OPEN
    return None


def _serving(facts: Facts, library: Library) -> Iterator[Backend]:
    """Yield the backends that can represent the model, in its decider's order of preference."""
    for name in facts.model.decider.backends:
        backend = backend_type(name)(facts, library)
        if backend.serves():
            yield backend
