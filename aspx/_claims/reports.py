"""What a verification and a survey share: they say what they are about, and are saved in three formats."""

from __future__ import annotations

import dataclasses
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from aspx._claims import junit
from aspx._classifiers.provenance import provenance
from aspx._explanations.results import Frozen, Result
from aspx._files.opening import FilePath
from aspx._files.writing import file_format, json_text, write
from aspx._model.model import Model
from aspx._variables.labels import Label
from aspx._wording import shown

FORMATS = ("html", "json", "xml")


class About(Mapping[str, str]):
    """What a report is about, by heading: a model, and some `entries` more.

    The model is described when this is first read, since its fingerprint can take longer than a proof.
    """

    def __init__(self, model: Model, entries: Mapping[str, str]) -> None:
        self._model = model
        self._others = entries

    @cached_property
    def _entries(self) -> Frozen:
        return Frozen({**provenance(self._model), **self._others})

    def __getitem__(self, heading: str) -> str:
        return str(self._entries[heading])

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return repr(self._entries)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the entries, and not the model."""
        return self._entries.__reduce__()


@dataclass(frozen=True, repr=False)
class Report(Result):
    """What was found of all the inputs of a classifier, for its classification `target`."""

    target: Label
    about: Mapping[str, str] = dataclasses.field(kw_only=True, compare=False)

    # Its page, in `templates`.
    _template: ClassVar[str]

    @abstractmethod
    def _test_cases(self) -> Iterator[junit.Case]:
        """Restate what was found as tests."""

    def save(self, path: FilePath) -> None:
        """Write it as one offline page (.html), as its `to_dict()` (.json), or as JUnit XML (.xml).

        In JUnit's terms, a violated claim is a failure, and an undecided one is an error.

        >>> import aspx
        >>> aspx.verify(aspx.examples.admissions(), [aspx.claims.Irrelevant("exam")]).save("claims.xml")
        """
        write(path, render(self, file_format(path, FORMATS)))


def render(report: Report, form: str) -> str:
    """Give a report as text, in one of the `FORMATS`."""
    if form == "json":
        return json_text(report.to_dict())
    if form == "xml":
        return junit.xml_text(f"aspx.{shown(report.target)}", list(report._test_cases()), report.about)

    from aspx._pages import templating

    return templating.render(report._template, package="aspx._claims", report=report)
