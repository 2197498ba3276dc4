"""What is explained: one classification of one model, with all that questions about it share."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from aspx._arrays import IMPOSSIBLE, UNOBSERVED, Array, Codes
from aspx._asp.facts import Facts
from aspx._asp.library import FORCES, Library
from aspx._asp.program import Program
from aspx._asp.solver import Source
from aspx._backends import choose_backend
from aspx._backends.base import Backend
from aspx._errors import AspxError
from aspx._lazy import pd
from aspx._model.instances import Numbers
from aspx._model.labels import Label, several
from aspx._model.model import Model, warn_of_ignored
from aspx._model.probable import KEPT_PATTERNS, probable
from aspx._model.schema import Instance

T = TypeVar("T")


class Case(NamedTuple):
    """An instance's observations, the target's value there, and any probabilities of all its values.

    Only for a question that reads them, `numbers` has the instance's own number for any binned observation.
    """

    point: Codes
    value: int
    probabilities: tuple[float, ...] = ()
    numbers: tuple[tuple[str, float], ...] = ()

    def knowing(self, numbers: Numbers) -> Case:
        return self._replace(numbers=tuple((repr(name), x) for name, x in numbers.given().items()))


class Settings(NamedTuple):
    """The encodings to run, the backend if one is named, and the "+" code of each variable, by name."""

    library: Library
    backend: str | None
    positives: Mapping[Label, int]


class Explanandum:
    """A partial instance has one of its `pattern`: those observations of the `whole` that it records."""

    def __init__(self, model: Model, target: int, settings: Settings, terms: Facts | None = None) -> None:
        self.model, self.schema, self.target, self.settings = model, model.schema, target, settings
        self.library, self.name = settings.library, model.schema.names[target]
        self.facts = Facts(model, target, terms)
        self.whole, self.pattern = self, tuple(self.schema.observations)
        # Whether classifications were summed out because an unobserved variable is no leaf.
        self.flattened = False
        self._kept: dict[Any, Any] = {}
        self._lock = threading.RLock()

    @cached_property
    def backend(self) -> Backend:
        return choose_backend(self.facts, self.library, self.settings.backend)

    @cached_property
    def flat(self) -> Explanandum:
        """The same, with every other classification summed out. Most questions need no more."""
        model = self.model.flat(self.target)
        return (
            self if model is self.model else Explanandum(model, self.schema.width, self.settings, self.facts)
        )

    @cached_property
    def layered(self) -> Explanandum:
        """The same, with the layers that are summed out if it is `flattened`."""
        if not self.flattened:
            return self
        model = probable(self.whole.model).layered(self.pattern)
        layered = Explanandum(model, self.target, self.settings, self.whole.facts)
        layered.whole, layered.pattern = self.whole, self.pattern
        return layered

    def kept(self, make: Callable[[Explanandum], T]) -> T:
        """What `make` gives for this explanandum, made once."""
        with self._lock:
            if make not in self._kept:
                self._kept[make] = make(self)
            made: T = self._kept[make]
        return made

    def restricted(self, pattern: Codes) -> Explanandum:
        return self if len(pattern) == self.schema.width else self._restricted(pattern)

    @cached_property
    def _restricted(self) -> Callable[[Codes], Explanandum]:
        def restrict(pattern: Codes) -> Explanandum:
            model, target = self.model, self.target - self.schema.width + len(pattern)
            part = Explanandum(model.restricted(pattern), target, self.settings, self.facts)
            part.whole, part.pattern, part.flattened = self, pattern, model.hides_layers(pattern)
            return part

        return functools.lru_cache(KEPT_PATTERNS)(restrict)

    def locate(
        self, instance: Instance, partial: bool = False, impossible: bool = False
    ) -> tuple[Explanandum, Case]:
        """With `partial`, a network's instance may omit observations, whatever its classifier says.

        It may be `impossible` too, which is then its value.
        """
        points = np.array(
            [self.model.reader.point(instance, partial and self.model.network is not None)], int
        )
        pattern = tuple(np.flatnonzero(points[0] != UNOBSERVED).tolist())
        part, recorded = self.restricted(pattern), points[:, pattern]
        if (values := part.model.decide(recorded, part.target))[0] == IMPOSSIBLE:
            if impossible:
                return part, Case(tuple(recorded[0].tolist()), IMPOSSIBLE)
            raise AspxError(self.model.impossibility(points[0]))
        warn_of_ignored(self.model, instance, points, [self.target])
        return part, Case(tuple(recorded[0].tolist()), int(values[0]), part._probabilities(recorded)[0])

    def locate_rows(
        self, frame: pd.DataFrame, impossible: bool = False
    ) -> tuple[dict[int, tuple[Codes, Case]], dict[int, str]]:
        """By position, each row's pattern and case, or else why it has none."""
        evaluations, faults = self.flat.model.evaluations(frame)
        faults = self.model.reader.points(frame)[1] if impossible else faults
        points, values, rows = evaluations[:, :-1], evaluations[:, -1], {}
        warn_of_ignored(self.model, frame, points, [self.target])
        decided = zip(points.tolist(), values.tolist(), self._probabilities(points), strict=True)
        for row, (point, value, probabilities) in enumerate(decided):
            pattern = self.pattern
            if UNOBSERVED in point:
                pattern = tuple(o for o, code in enumerate(point) if code != UNOBSERVED)
                point = [point[o] for o in pattern]
            if row not in faults:
                rows[row] = pattern, Case(tuple(point), value, () if value == IMPOSSIBLE else probabilities)
        return rows, faults

    def _probabilities(self, points: Array) -> list[tuple[float, ...]]:
        """To twelve places, so that a row has the same alone as among others."""
        if not self.model.has_probabilities:
            return [()] * len(points)
        return list(map(tuple, self.flat.model.probabilities(points, self.schema.width).round(12).tolist()))

    def evaluation(self, case: Case) -> Codes:
        if len(self.schema.classifications) == 1:
            return *case.point, case.value
        return tuple(self.model.complete(np.array([case.point], int))[0].tolist())

    def label(self, code: int) -> Label:
        """One of the target's values."""
        return self.schema.label(self.target, code)

    def decision(self, case: Case) -> tuple[Label, Label]:
        """The target, and its value in this case."""
        return self.name, self.label(case.value)

    def observations(self, names: Iterable[Label]) -> list[int]:
        """Any that are unobserved or uncertain are left out."""
        names = [name for name in several(names) if name not in list(self.whole.model.uncertain)]
        return [
            self.pattern.index(o) for o in self.whole.schema.find_observations(names) if o in self.pattern
        ]

    @property
    def unobserved(self) -> list[int]:
        """As the whole numbers them."""
        return sorted(set(self.whole.schema.observations).difference(self.pattern))

    def partial_point(self, case: Case) -> Array:
        """The case as a point of the whole."""
        point = np.full(self.whole.schema.width, UNOBSERVED)
        point[list(self.pattern)] = case.point
        return np.where(point < self.whole.schema.sizes[: len(point)], point, UNOBSERVED)  # or it is awaited

    def source(
        self, case: Case, encoding: str, values: Collection[int], where: Program | None = None
    ) -> Source:
        """An encoding over forces/3, with the instance.

        An accelerator: the shipped one reads no other classification, and asks about these `values` alone.
        """
        shipped = self.library.unedited(encoding, *FORCES)
        forces = self.flat.backend.forces(values) if shipped else self.backend.forces()
        view = self.flat if shipped and where is None else self
        current, decided = view.facts.instance(view.evaluation(case))
        source = forces.plus(view.facts.variables + decided + self.library.rules(encoding))
        source = replace(source, current=current).near(case.point)
        if where is not None:
            return where.joined(source)
        return source if shipped else source.plus(self.facts.influences + self.facts.positions())
