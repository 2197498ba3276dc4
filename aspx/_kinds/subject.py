"""What is explained: one classification of one model, with all that questions about it share."""

import threading
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from aspx._arrays import Codes
from aspx._asp.facts import Facts
from aspx._asp.library import Library
from aspx._asp.program import Program
from aspx._asp.solver import Source
from aspx._backends import choose_backend
from aspx._backends.base import Backend
from aspx._model.labels import Label
from aspx._model.model import Model
from aspx._model.schema import Instance

T = TypeVar("T")


class Case(NamedTuple):
    """An instance's observations, and the target's value there."""

    point: Codes
    value: int


class Settings(NamedTuple):
    """The encodings to run, the backend if one is named, and the "+" code of each variable, by name."""

    library: Library
    backend: str | None
    positives: Mapping[Label, int]


class Subject:
    def __init__(self, model: Model, target: int, settings: Settings, whole: Facts | None = None) -> None:
        self.model, self.schema, self.target, self.settings = model, model.schema, target, settings
        self.library, self.name = settings.library, model.schema.names[target]
        self.facts = Facts(model, target, whole)
        # Whether classifications were summed out because an unobserved variable is no leaf.
        self.flattened = False
        self._kept: dict[Any, Any] = {}
        self._lock = threading.RLock()

    @cached_property
    def backend(self) -> Backend:
        return choose_backend(self.facts, self.library, self.settings.backend)

    @cached_property
    def flat(self) -> "Subject":
        """The same, with every other classification summed out. Most questions need no more."""
        model = self.model.flat(self.target)
        return self if model is self.model else Subject(model, self.schema.width, self.settings, self.facts)

    def kept(self, make: "Callable[[Subject], T]") -> T:
        """What `make` gives for this subject, made once."""
        with self._lock:
            if make not in self._kept:
                self._kept[make] = make(self)
            made: T = self._kept[make]
        return made

    def case(self, instance: Instance) -> Case:
        *point, value = self.flat.model.evaluation(self.schema.point(instance))
        return Case(tuple(point), value)

    def evaluation(self, case: Case) -> Codes:
        if len(self.schema.classifications) == 1:
            return *case.point, case.value
        return tuple(self.model.complete(np.array([case.point], int))[0].tolist())

    def label(self, code: int) -> Label:
        """One of the target's values."""
        return self.schema.label(self.target, code)

    def observations(self, names: Iterable[Label]) -> list[int]:
        return self.schema.find_observations(names)

    def source(
        self, case: Case, encoding: str, values: Collection[int], where: Program | None = None
    ) -> Source:
        """An encoding over forces/3, with the instance. The shipped one asks about these `values`."""
        accelerated = self.library.accelerated
        forces = self.flat.backend.forces(values) if accelerated else self.backend.forces()
        own = self.flat if accelerated and where is None else self
        text = own.facts.variables + own.facts.current(own.evaluation(case)) + self.library.rules(encoding)
        source = forces.plus(text).near(case.point)
        if where is not None:
            return where.joined(source)
        return source if accelerated else source.plus(self.facts.influences + self.facts.positions())
