"""A first prime implicant for each of Zhang and Darwiche's public classifiers, checked independently."""

import functools
import json
import math
import re
import statistics
import time
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

import aspx
from aspx._classifiers.classifier import model_of
from benchmarks.baselines import Record
from benchmarks.measure import peak_megabytes, use_one_core
from benchmarks.networks import confirmed
from benchmarks.reference import Reference

TIMEOUT = 10
# `predict` is compared with the table on this many inputs.
PREDICTED = 32
# A published share leaves out ties, and a few of Andes's inputs that are 10⁻⁸ above the threshold.
# So it must be the share at some threshold within this of the task's.
ROUNDING = 1e-7


def classifier(network: Any, task: dict[str, Any], threshold: tuple[Any, float]) -> aspx.Classifier:
    return aspx.from_network(
        network, target=task["target"], observations=task["observations"], threshold=threshold
    )


class Listing:
    """Every input of a task with its decision, from aspx's table, in which no search has a part."""

    def __init__(self, clf: aspx.Classifier) -> None:
        model = model_of(clf)
        flat = model.flat(model.schema.index[clf.target])
        self._clf, self._schema, self._rows = clf, flat.schema, flat.table.every_evaluation()

    def excess(self, share: float) -> int:
        """How many more inputs get the second state than this fraction of them all."""
        return int(np.count_nonzero(self._rows[:, -1] == 1)) - round(
            share * math.prod(self._schema.sizes[:-1])
        )

    def is_predicted(self) -> bool:
        sample = self._rows[np.random.default_rng(0).integers(len(self._rows), size=PREDICTED)]
        frame, target = pd.DataFrame(map(self._schema.labelled, sample)), self._clf.target
        return self._clf.predict(frame)[target].tolist() == frame[target].tolist()

    def escape(self, value: Any, kept: Record) -> Record | None:
        schema = self._schema
        inside = self._rows[:, -1] != schema.code(schema.width, value)
        for name, own in kept.items():
            inside &= self._rows[:, schema.index[name]] == schema.code(schema.index[name], own)
        return schema.labelled(self._rows[inside.argmax()]) if inside.any() else None


def fault(network: Any, task: dict[str, Any], x: Record, found: Any) -> str | None:
    """Where a share is published it vouches for the table, and the table for the implicant's whole box."""
    second = network.states[task["target"]][1]
    threshold, wrong = (second, task["threshold"]), "the implicant failed the check"
    clf, timed_out = classifier(network, task, threshold), not found and not found.complete
    reference = Reference(network, clf.target, clf.observations, threshold)
    if task.get("share") is None:
        return None if timed_out or confirmed(clf, reference, x, found) else wrong
    listing = Listing(clf)
    if excess := listing.excess(task["share"]):
        moved = classifier(network, task, (second, task["threshold"] + math.copysign(ROUNDING, excess)))
        if Listing(moved).excess(task["share"]) * excess > 0:
            return "the decisions do not have the published share"
    if not listing.is_predicted():
        return "predict disagrees with the table"
    escape = functools.partial(listing.escape, reference.decide(x))
    sound = (escape(kept) is None and reference.confirms_minimality(x, kept, escape) for kept in found)
    return None if timed_out or (found and all(sound)) else wrong


def attempt(network: Any, task: dict[str, Any], seed: int) -> tuple[float, Any, Any]:
    """The seconds that building and explaining take, with a random input and the answer."""
    rng, states = np.random.default_rng(seed), network.states
    x = {o: states[o][rng.integers(len(states[o]))] for o in task["observations"]}
    start = time.perf_counter()
    clf = classifier(network, task, (states[task["target"]][1], task["threshold"]))
    found = aspx.Explainer(clf).prime_implicants(x, limit=1, timeout=TIMEOUT)
    return time.perf_counter() - start, x, found


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", default="", metavar="REGEX", help="Run only the tasks whose name matches.")
def main(folder: Path, only: str) -> None:
    """Time the tasks of the tasks.jsonl in FOLDER, or in its folder `suite`, and then check the answers."""
    folder = folder / "suite" if (folder / "suite").is_dir() else folder
    use_one_core()
    tasks = list(map(json.loads, (folder / "tasks.jsonl").read_text(encoding="utf-8").splitlines()))
    names = [f"{task['network']} {task['target']} {len(task['observations'])}" for task in tasks]
    chosen = [at for at, name in enumerate(names) if re.search(only, name)]
    if not chosen:
        raise click.ClickException(f"no task's name matches {only!r}; one is {names[0]!r}")
    read, times, answers = functools.cache(lambda name: aspx.read_network(folder / name)), [], {}
    for at in chosen:
        seconds, x, found = attempt(read(tasks[at]["network"]), tasks[at], at)
        times.append(seconds if found else math.inf)
        answers[at] = x, found
        click.echo(f"{names[at]}: {seconds:.2f} s, {f'keeps {len(found[0])}' if found else 'incomplete'}")
    click.echo(
        f"Of {len(times)} tasks, {sum(t <= TIMEOUT for t in times)} took up to {TIMEOUT} s and "
        f"{sum(t <= 1 for t in times)} up to 1 s. The median is {statistics.median(times):.2f} s and the "
        f"worst {max(times):.2f} s, in {peak_megabytes():.0f} MB."
    )
    for at, (x, found) in answers.items():
        if problem := fault(read(tasks[at]["network"]), tasks[at], x, found):
            raise click.ClickException(f"{names[at]}: {problem}")
    shares = sum(tasks[at].get("share") is not None for at in chosen)
    click.echo(
        f"Every implicant passed, and all {shares} published shares agree to {ROUNDING:g} in the threshold."
    )


if __name__ == "__main__":
    main()
