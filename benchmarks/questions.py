"""Incomplete cases, recourse, and very wide classifiers."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Case


def cases(folder: Path) -> Iterator[Case]:
    yield from ()
