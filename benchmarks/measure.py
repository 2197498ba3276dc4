"""Runs one piece of work in a process of its own, for its time and its peak memory."""

import gc
import multiprocessing
import os
import resource
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple, TypeAlias

from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]


class Work(NamedTuple):
    """`run` is timed. `digest` makes its result comparable, and `scale` turns a sample into the whole."""

    run: Callable[[], Any]
    digest: Callable[[Any], Any]
    scale: float = 1.0


class Series(NamedTuple):
    """Different `runs`, each timed once in the place of repeats. The others read the list of results."""

    runs: Sequence[Callable[[], Any]]
    digest: Callable[[list[Any]], Any]
    note: Callable[[list[Any]], str] = lambda results: ""


# Loads whatever the work needs, which is not timed.
Setup: TypeAlias = Callable[[], Work | Series]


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
    note: str = ""


def measure(setup: Setup, repeats: int) -> Measurement:
    """The median time of some runs, and the most memory that the process held, imports and data included."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_measure_here, setup, repeats).result()


def use_one_core() -> None:
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")  # for the processes that this one starts
    threadpool_limits(1)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def peak_megabytes() -> float:
    peak = max(
        resource.getrusage(whose).ru_maxrss for whose in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    return peak / (2**20 if sys.platform == "darwin" else 2**10)


def _measure_here(setup: Setup, repeats: int) -> Measurement:
    work = setup()
    if isinstance(work, Work):
        times = [_timed(work.run)[0] for _ in range(repeats - 1)]
        last, result = _timed(work.run)
        return Measurement(
            statistics.median([*times, last]) * work.scale, peak_megabytes(), work.digest(result)
        )
    timed = [_timed(run) for run in work.runs]
    times, results = [seconds for seconds, _ in timed], [result for _, result in timed]
    notes = [f"the worst of {len(times)} took {max(times):.3f} s" * (len(times) > 1), work.note(results)]
    return Measurement(
        statistics.median(times), peak_megabytes(), work.digest(results), "; ".join(filter(None, notes))
    )


def _timed(run: Callable[[], Any]) -> tuple[float, Any]:
    gc.collect()
    start = time.perf_counter()
    result = run()
    return time.perf_counter() - start, result
