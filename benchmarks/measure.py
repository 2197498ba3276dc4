"""Runs one piece of work in a process of its own, for its time and its peak memory."""

import gc
import multiprocessing
import resource
import statistics
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple, TypeAlias


class Work(NamedTuple):
    """`run` is timed. `digest` makes its result comparable, and `scale` turns a sample into the whole."""

    run: Callable[[], Any]
    digest: Callable[[Any], Any]
    scale: float = 1.0


# Loads whatever the work needs, which is not timed.
Setup: TypeAlias = Callable[[], Work]


class Case(NamedTuple):
    """The two sides must give equal answers. With no baseline, aspx's answer is whether it passed a check."""

    name: str
    ours: Setup
    baseline: Setup | None = None
    baseline_name: str = ""


class Measurement(NamedTuple):
    seconds: float
    megabytes: float
    answer: Any


def measure(setup: Setup, repeats: int) -> Measurement:
    """The median time of some runs, and the most memory that the process held, imports and data included."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_measure_here, setup, repeats).result()


def _measure_here(setup: Setup, repeats: int) -> Measurement:
    work, times = setup(), []
    for _ in range(repeats):
        result = None
        gc.collect()
        start = time.perf_counter()
        result = work.run()
        times.append(time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Measurement(statistics.median(times) * work.scale, peak, work.digest(result))
