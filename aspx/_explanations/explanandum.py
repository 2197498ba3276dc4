"""What is explained: one classification of one model, with all that questions about it share."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from aspx._arrays import IMPOSSIBLE, UNOBSERVED, Array, Codes
from aspx._asp.facts import Facts
from aspx._asp.library import Library
from aspx._classifiers.backend import Backend
from aspx._classifiers.backends import choose_backend
from aspx._classifiers.network.probable import CACHED_SUBMODELS, probable
from aspx._errors import AspxError
from aspx._explanations.options import Options
from aspx._lazy import pd
from aspx._model.instances import Numbers
from aspx._model.model import Model, warn_of_ignored
from aspx._variables.labels import Label, several
from aspx._variables.schema import Instance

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
        """Attach the instance's own numbers to the case."""
        return self._replace(numbers=tuple((repr(name), x) for name, x in numbers.given().items()))


class Settings(NamedTuple):
    """What an Explainer hands down to its questions.

    That is the encodings to run, the backend if one is named, each variable's "+" code, and the options
    that each kind's method declares.
    """

    library: Library
    backend: str | None
    positives: Mapping[Label, int]
    options: Mapping[str, Options]


class Explanandum:
    """One classification of one model, with its facts, its backend and what else questions about it share.

    A partial instance has an explanandum of its own, over a submodel. Its `observed` set has
    those observations of the `whole` explanandum that the instance records.
    """

    def __init__(self, model: Model, target: int, settings: Settings, terms: Facts | None = None) -> None:
        self.model = model
        self.schema = model.schema
        self.target = target
        self.name = model.schema.names[target]
        self.settings = settings
        self.library = settings.library
        self.facts = Facts(model, target, terms)
        self.whole = self
        self.observed = tuple(self.schema.observations)
        # Whether classifications were summed out because an unobserved variable is no leaf.
        self.flattened = False
        self._cache: dict[Any, Any] = {}
        self._lock = threading.RLock()

    @cached_property
    def backend(self) -> Backend:
        return choose_backend(self.facts, self.library, self.settings.backend)

    @cached_property
    def flat(self) -> Explanandum:
        """The same, with every other classification summed out. Most questions need no more."""
        model = self.model.flat(self.target)
        if model is self.model:
            return self
        return Explanandum(model, self.schema.width, self.settings, self.facts)

    @cached_property
    def layered(self) -> Explanandum:
        """The same, with the other classifications put back if it is `flattened`."""
        if not self.flattened:
            return self
        model = probable(self.whole.model).layered(self.observed)
        layered = Explanandum(model, self.target, self.settings, self.whole.facts)
        layered.whole = self.whole
        layered.observed = self.observed
        return layered

    def cached(self, make: Callable[[Explanandum], T]) -> T:
        """Call `make` on this explanandum the first time, and return the cached result after that."""
        with self._lock:
            if make not in self._cache:
                self._cache[make] = make(self)
            made: T = self._cache[make]
        return made

    def restricted(self, observed: Codes) -> Explanandum:
        """Give the explanandum for instances that record just these observations."""
        return self if len(observed) == self.schema.width else self._restricted(observed)

    @cached_property
    def _restricted(self) -> Callable[[Codes], Explanandum]:
        """The function behind `restricted`, with a cache that belongs to this explanandum."""

        def restrict(observed: Codes) -> Explanandum:
            # Classifications are numbered after the observations, of which there are now fewer.
            target = self.target - self.schema.width + len(observed)
            part = Explanandum(self.model.restricted(observed), target, self.settings, self.facts)
            part.whole = self
            part.observed = observed
            part.flattened = self.model.hides_layers(observed)
            return part

        return functools.lru_cache(CACHED_SUBMODELS)(restrict)

    def locate(
        self, instance: Instance, partial: bool = False, impossible: bool = False
    ) -> tuple[Explanandum, Case]:
        """Read and decide an instance. Return the explanandum of what it records, and its case there.

        With `partial`, a network's instance may omit observations, whatever its classifier says.
        With `impossible`, one that cannot occur is no error, and has the value IMPOSSIBLE.
        """
        may_omit = partial and self.model.has_network
        points = np.array([self.model.reader.point(instance, may_omit)], int)
        observed = tuple(np.flatnonzero(points[0] != UNOBSERVED).tolist())
        part = self.restricted(observed)
        recorded = points[:, observed]
        point = tuple(recorded[0].tolist())
        value = int(part.model.decide(recorded, part.target)[0])
        if value == IMPOSSIBLE:
            if impossible:
                return part, Case(point, IMPOSSIBLE)
            raise AspxError(self.model.impossibility(points[0]))
        warn_of_ignored(self.model, instance, points, [self.target])
        return part, Case(point, value, part._probabilities(recorded)[0])

    def locate_rows(
        self, frame: pd.DataFrame, impossible: bool = False
    ) -> tuple[dict[int, tuple[Codes, Case]], dict[int, str]]:
        """Read and decide every row. Return, by position, each one's observed set and case, or its fault."""
        evaluations, faults = self.flat.model.evaluations(frame)
        if impossible:  # then only a row that cannot be read is at fault
            _, faults = self.model.reader.points(frame)
        points = evaluations[:, :-1]
        values = evaluations[:, -1]
        warn_of_ignored(self.model, frame, points, [self.target])

        rows = {}
        decided = zip(points.tolist(), values.tolist(), self._probabilities(points), strict=True)
        for row, (point, value, probabilities) in enumerate(decided):
            if row in faults:
                continue
            observed = self.observed
            if UNOBSERVED in point:
                observed = tuple(o for o, code in enumerate(point) if code != UNOBSERVED)
                point = [point[o] for o in observed]
            rows[row] = observed, Case(tuple(point), value, () if value == IMPOSSIBLE else probabilities)
        return rows, faults

    def _probabilities(self, points: Array) -> list[tuple[float, ...]]:
        """Find the probabilities of the target's values at each point, if the model has any.

        They are rounded to twelve places, so that a row has the same alone as among others.
        """
        if not self.model.has_probabilities:
            return [()] * len(points)
        probabilities = self.flat.model.probabilities(points, self.schema.width)
        return list(map(tuple, probabilities.round(12).tolist()))

    def evaluation(self, case: Case) -> Codes:
        """Extend the case's point with the value of every classification."""
        if len(self.schema.classifications) == 1:
            return *case.point, case.value
        return tuple(self.model.complete(np.array([case.point], int))[0].tolist())

    def label(self, code: int) -> Label:
        """Give the label of one of the target's values."""
        return self.schema.label(self.target, code)

    def decision(self, case: Case) -> tuple[Label, Label]:
        """Give the target's name, and the label of its value in this case."""
        return self.name, self.label(case.value)

    def observations(self, names: Iterable[Label]) -> list[int]:
        """Find the numbers of these observations. Any that are unobserved or uncertain are left out."""
        uncertain = list(self.whole.model.uncertain)
        certain = [name for name in several(names) if name not in uncertain]
        in_whole = self.whole.schema.find_observations(certain)
        return [self.observed.index(o) for o in in_whole if o in self.observed]

    @property
    def unobserved(self) -> list[int]:
        """The observations that are not recorded, as the whole numbers them."""
        return sorted(set(self.whole.schema.observations).difference(self.observed))

    def partial_point(self, case: Case) -> Array:
        """Write the case as a point of the whole, with UNOBSERVED for what it does not record."""
        point = np.full(self.whole.schema.width, UNOBSERVED)
        point[list(self.observed)] = case.point
        # A pending observation has one code beyond its own values, which also means unobserved.
        known = point < self.whole.schema.sizes[: len(point)]
        return np.where(known, point, UNOBSERVED)
