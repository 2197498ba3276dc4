"""Networks that are too wide for a table."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Case


def cases(folder: Path) -> Iterator[Case]:
    yield from ()
