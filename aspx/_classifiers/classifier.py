"""The public face of a model, in the user's labels."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from os import PathLike
from types import MappingProxyType
from typing import Any

import numpy as np

from aspx._classifiers.saving import from_json, to_json
from aspx._errors import AspxError, a_type, check_choice, listing
from aspx._files.model_files import booster_library
from aspx._files.opening import FilePath, decode, read_bytes, reading
from aspx._lazy import Cached, pd
from aspx._model.instances import applied, by_variant, prepared
from aspx._model.model import Model, warn_of_ignored
from aspx._presentable import MOST_ROWS, Presentable, html_paragraphs, html_table
from aspx._variables.exclusions import read_combinations
from aspx._variables.labels import Label
from aspx._variables.schema import Instance, labelled_frame
from aspx._wording import Style, counted, listed, shown

MAX_SAVED_BYTES = 500_000_000


class Classifier(Presentable, Cached):
    """A discrete classifier. Make one with `fit` or one of the `from_...` functions.

    >>> import aspx
    >>> clf = aspx.examples.admissions()
    >>> clf.observations, clf.classifications
    (('work', 'first_time', 'exam', 'gpa'), ('admit',))
    """

    def __init__(self, model: Model) -> None:
        self._model, self._schema = model, model.schema

    @property
    def observations(self) -> tuple[Label, ...]:
        """The names of the variables that the classifier is given."""
        return self._schema.names[: self._schema.width]

    @property
    def classifications(self) -> tuple[Label, ...]:
        """The names of the variables that it works out."""
        return self._schema.names[self._schema.width :]

    @property
    def target(self) -> Label | None:
        """The classification that is explained unless another is named."""
        return None if self._model.target is None else self._schema.names[self._model.target]

    @property
    def domains(self) -> Mapping[Label, tuple[Label, ...]]:
        """Each variable's values, in order."""
        return MappingProxyType({domain.name: domain.labels for domain in self._schema.domains})

    @property
    def influences(self) -> tuple[tuple[Label, Label], ...]:
        """Pairs of (influencer, classification)."""
        return tuple((self._schema.names[a], self._schema.names[b]) for a, b in self._model.edges)

    @property
    def tolerance(self) -> float:
        """Two values may count as tied only if their log-probabilities are closer than this."""
        return self._model.decider.tolerance

    @cached_property
    def network(self) -> Any:
        """The pgmpy network behind the classifier, or None. Changing it does not change the classifier."""
        return self._model.to_pgmpy()

    def evaluate(self, instance: Instance) -> dict[Label, Label]:
        """Find the value of every variable, given the observations. Any that is unobserved is left out.

        >>> import aspx
        >>> aspx.examples.admissions().evaluate({"work": "+", "first_time": "-", "exam": "-", "gpa": "+"})
        {'work': '+', 'first_time': '-', 'exam': '-', 'gpa': '+', 'admit': '+'}
        """
        model, instance = prepared(self._model, instance)
        point = model.reader.point(instance)
        evaluation = model.evaluation(point)
        warn_of_ignored(model, instance, np.array([point], int), [model.target])
        return model.schema.labelled(evaluation)

    def apply(self, instance: Instance, change: Mapping[Label, Any]) -> dict[Label, Any]:
        """Make a change to the instance, and give the result as a row that the original model takes.

        A range gives its number that is nearest to the instance's. That is a whole number if the instance's
        is, and the range has one.

        >>> import aspx, pandas as pd
        >>> rows = pd.DataFrame({"age": [20, 30, 50, 60], "old": [0, 0, 1, 1]})
        >>> aspx.fit(rows, "old", bins=2).apply({"age": 25}, {"age": ">40"})
        {'age': 41}
        """
        return applied(self._model, instance, change)

    def predict(self, frame: pd.DataFrame, *, unknown: str = "raise") -> pd.DataFrame:
        """Find the classifications of each row, as a frame with the same index.

        With `unknown="unobserved"`, a value that the classifier does not know is summed out.

        >>> import aspx
        >>> clf = aspx.examples.admissions()
        >>> clf.predict(clf.table().tail(2))
           admit
        14     +
        15     +
        """
        lenient = self._lenient(unknown)
        return self._by_variant(frame, functools.partial(_predicted, lenient=lenient))

    def predict_proba(
        self, frame: pd.DataFrame, variable: Label | None = None, *, unknown: str = "raise"
    ) -> pd.DataFrame:
        """Find, for each row, the probability of each value of a variable, or else of the target.

        It raises an error if the classifier has no probabilities. `unknown` is as in `predict`.

        >>> import aspx
        >>> clf = aspx.examples.admissions()
        >>> clf.predict_proba(clf.table().tail(2)).round(3)
                -      +
        14  0.436  0.564
        15  0.003  0.997
        """
        name = self.target if variable is None else variable
        if name is None:
            raise AspxError(
                f"name the variable whose probabilities you want, as one of {listing(self.classifications)}"
            )
        lenient = self._lenient(unknown)
        return self._by_variant(frame, functools.partial(_probabilities, name=name, lenient=lenient))

    def _by_variant(
        self, frame: pd.DataFrame, work: Callable[[Model, pd.DataFrame], pd.DataFrame]
    ) -> pd.DataFrame:
        """Do the work for each group of rows that shares a variant of the model, and restore their order."""
        positions = []
        results = []
        for model, rows, part in by_variant(self._model, frame, any_blanks=True):
            positions.append(rows)
            results.append(work(model, part))
        if len(results) == 1:
            return results[0]
        order = np.concatenate(positions).argsort()
        return pd.concat(results).iloc[order]

    def with_threshold(self, value: Label, t: float) -> Classifier:
        """Make a new classifier, whose target takes this value when its probability is at least t.

        >>> import aspx
        >>> strict = aspx.examples.admissions().with_threshold("+", 0.9)
        >>> strict.predict(strict.table().tail(2))["admit"].tolist()
        ['-', '+']
        """
        return Classifier(self._model.with_threshold((value, t)))

    def excluding(self, combinations: Iterable[Mapping[Label, Any]]) -> Classifier:
        """Make a new classifier, to which inputs with any of these combinations are impossible.

        Each maps some observations to a value, or to a list of values.

        >>> import aspx
        >>> len(aspx.examples.admissions().excluding([{"exam": "+", "gpa": "-"}]).table())
        12
        """
        added = read_combinations(self._schema, combinations)
        return Classifier(replace(self._model, excluded=(*self._model.excluded, *added)))

    def save(self, path: str | PathLike[str]) -> None:
        """Write it as JSON, which `aspx.load` reads. A failure leaves any file that was there.

        >>> import aspx
        >>> aspx.examples.admissions().save("admissions.json")
        """
        from aspx._files.writing import write

        write(path, to_json(self._model))

    def table(self) -> pd.DataFrame:
        """List every evaluation, a row each.

        >>> import aspx
        >>> aspx.examples.admissions().table().shape
        (16, 5)
        """
        return labelled_frame(self._schema.domains, self._model.table.every_evaluation())

    def _lenient(self, unknown: str) -> bool:
        """Say whether unknown values are to be summed out, or raise if this classifier cannot do that."""
        check_choice("value for unknown", unknown, ("raise", "unobserved"))
        if unknown == "raise":
            return False
        if not self._model.has_distribution:
            raise self._model.lack_of_distribution()
        return True

    def _lines(self, style: Style) -> Iterator[str]:
        yield (
            f"Classifier with {counted(len(self.observations), 'observation')}, "
            f"{counted(len(self.classifications), 'classification')} "
            f"and {counted(len(self.influences), 'influence')}"
        )
        for title, names in (("Observations", self.observations), ("Classifications", self.classifications)):
            yield f"{title}:"
            domains = self.domains
            for name in names[: style.most]:
                yield f"  {shown(name)}: {listed(domains[name])}"
            yield from style.rest(len(names))

    def _html(self) -> str:
        rows = []
        for name, labels in list(self.domains.items())[:MOST_ROWS]:
            role = "classification" if name in self.classifications else "observation"
            rows.append([shown(name), role, listed(labels)])
        heading = next(self._lines(Style()))
        return html_paragraphs([heading]) + html_table(
            ["variable", "role", "values"], rows, len(self.domains)
        )


def load(path: FilePath) -> Classifier:
    """Load the classifier that `clf.save` or `aspx fit` wrote. Loading runs no code from the file.

    >>> import aspx
    >>> aspx.examples.admissions().save("admissions.json")
    >>> aspx.load("admissions.json").target
    'admit'
    """
    if library := booster_library(path):
        raise AspxError(
            f"{path} is a model of {library}; load it with that, and give it to aspx.from_sklearn"
        )
    with reading(path) as file:
        text = decode(read_bytes(file, MAX_SAVED_BYTES), "utf-8-sig", "save it as UTF-8")
        return Classifier(from_json(text))


def _predicted(model: Model, frame: pd.DataFrame, lenient: bool) -> pd.DataFrame:
    """Do the work of `predict`, for rows that share a variant of the model."""
    width = model.schema.width
    evaluations, faults = model.evaluations(frame, lenient)
    _refuse(faults)
    warn_of_ignored(model, frame, evaluations[:, :width], [model.target])
    return labelled_frame(model.schema.domains[width:], evaluations[:, width:]).set_axis(frame.index)


def _probabilities(model: Model, frame: pd.DataFrame, name: Label, lenient: bool) -> pd.DataFrame:
    """Do the work of `predict_proba`, for rows that share a variant of the model."""
    x = model.schema.find(name)
    points, faults = model.reader.points(frame, lenient)
    probabilities = model.probabilities(points, x)
    impossible = np.isnan(probabilities[:, 0])
    _refuse(model.with_impossible(faults, frame, points, impossible))
    warn_of_ignored(model, frame, points, [model.target, x])
    labels = pd.Index(model.schema.domains[x].column(np.arange(model.schema.sizes[x])))
    return pd.DataFrame(probabilities, frame.index, labels)


def _refuse(faults: Mapping[int, str]) -> None:
    """Raise the message of the first row that has a fault, if any does."""
    if faults:
        raise AspxError(faults[min(faults)])


def model_of(clf: Any) -> Model:
    """Give the model behind a user's classifier, or raise if it is something else."""
    if not isinstance(clf, Classifier):
        raise AspxError(
            f"expected an aspx Classifier, not {a_type(clf)}; make one with aspx.fit, "
            "aspx.from_network, aspx.from_sklearn, aspx.from_table, aspx.from_function or aspx.from_oracle"
        )
    return clf._model
