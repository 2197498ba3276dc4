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
from aspx._model.classifier import model_of
from benchmarks.measure import peak_megabytes, use_one_core
from benchmarks.networks import confirmed
from benchmarks.reference import Reference

TIMEOUT = 10
# `predict` is compared with the table on this many inputs.
PREDICTED = 200


def classifier(network: Any, task: dict[str, Any], threshold: tuple[Any, float]) -> aspx.Classifier:
    return aspx.from_network(
        network, target=task["target"], observations=task["observations"], threshold=threshold
    )


def has_its_share(network: Any, task: dict[str, Any]) -> bool:
    """The published share is strictly above the threshold, so the first state is given the ties."""
    states = network.states[task["target"]]
    clf = classifier(network, task, (states[0], 1 - task["threshold"]))
    model = model_of(clf)
    flat = model.flat(model.schema.index[task["target"]])
    evaluations = flat.table.every_evaluation()
    sample = evaluations[np.random.default_rng(0).integers(len(evaluations), size=PREDICTED)]
    rows = pd.DataFrame(map(flat.schema.labelled, sample))
    agrees = clf.predict(rows)[task["target"]].tolist() == rows[task["target"]].tolist()
    inputs = math.prod(flat.schema.sizes[:-1])
    return agrees and bool(round(task["share"] * inputs) == np.count_nonzero(evaluations[:, -1] == 1))


def attempt(network: Any, task: dict[str, Any], seed: int) -> tuple[float, Any, Any]:
    """The seconds that building and explaining take, with a random input and the answer."""
    dice, states = np.random.default_rng(seed), network.states
    x = {o: states[o][dice.integers(len(states[o]))] for o in task["observations"]}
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
        task, network = tasks[at], read(tasks[at]["network"])
        threshold = network.states[task["target"]][1], task["threshold"]
        reference = Reference(network, task["target"], task["observations"], threshold)
        timed_out = not found and not found.complete
        if not timed_out and not confirmed(classifier(network, task, threshold), reference, x, found):
            raise click.ClickException(f"{names[at]}: the implicant failed the check")
        if task.get("share") is not None and not has_its_share(network, task):
            raise click.ClickException(f"{names[at]}: the decisions do not have the published share")
    shares = sum(tasks[at].get("share") is not None for at in chosen)
    click.echo(f"Every implicant passed the check, and all {shares} published shares agree.")


if __name__ == "__main__":
    main()
