"""The experiments of Albini et al. 2020, section 5, on Voting, Parole and Child.

    python examples/paper_experiments.py DATA_FOLDER

The folder holds votes.csv and parole.csv, which docs/reference/paper.md describes.
The plot needs the `plot` extra.
"""

import statistics
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click
import pandas as pd
from matplotlib.figure import Figure

import aspx

PAROLE_BINS = 7
PLOTTED_STEPS = 30

YES_VOTES = ["water-project-cost-sharing", "physician-fee-freeze", "el-salvador-aid"]
YES_VOTES += ["religious-groups-in-schools", "crime"]
# A white woman from another state, with several offences and a larceny. Numbers lie in the paper's ranges.
PAROLEE = {"male": 0, "race": 1, "age": 42, "state": 1, "time.served": 5.5, "max.sentence": 12.6}
PAROLEE |= {"multiple.offenses": 1, "crime": 2}
NEWBORN = {"LowerBodyO2": "12+", "LVHreport": "no", "XrayReport": "Asy/Patchy", "RUQO2": "5-12"}
NEWBORN |= {"CO2Report": "<7.5", "GruntingReport": "yes", "Age": "0-3_days"}


def heading(title: str) -> None:
    print(f"\n== {title}\n")


def report_accuracy(frame: pd.DataFrame, target: str, clf: aspx.Classifier) -> None:
    train = frame.sample(frac=0.75, random_state=0)
    test = frame.drop(train.index)
    held_out = aspx.fit(train, target, bins=PAROLE_BINS).predict(test)[target] == test[target]
    fitted = clf.predict(frame)[target] == frame[target]
    print(f"Accuracy: {held_out.mean():.1%} on a held-out quarter, {fitted.mean():.1%} fitted on all rows")


def report_explanations(frame: pd.DataFrame, clf: aspx.Classifier) -> None:
    audit = aspx.audit(clf, frame)
    print(f"{'Explanations':<22}{'a row':>8}{'length':>8}{'only one':>10}")
    for row in audit.statistics:
        print(f"{row.kind:<22}{row.mean_count:>8.1f}{row.mean_length:>8.1f}{row.single:>10.1%}")
    share = statistics.fmean(bool(x.critical) for x in audit.explanations)
    print(f"Rows with a critical influence: {share:.1%}")


def walks(frame: pd.DataFrame, clf: aspx.Classifier, repeats: int) -> dict[str, list[aspx.Walk]]:
    why, rows = aspx.Explainer(clf), frame.to_dict("records") * repeats
    found = {}
    for name, guided in (("guided", True), ("random", False)):
        found[name] = [why.walk(x, guided=guided, seed=seed) for seed, x in enumerate(rows)]
        mean = statistics.fmean(len(walk.steps) for walk in found[name])
        stuck = sum(not walk.flipped for walk in found[name])
        print(f"Path walk, {name}: {mean:.1f} steps; {stuck} of {len(rows):,} walks did not flip")
    return found


def plot_walks(curves: Mapping[str, Mapping[str, list[aspx.Walk]]], path: Path) -> None:
    figure, steps = Figure(figsize=(8, 3), layout="constrained"), range(PLOTTED_STEPS + 1)
    for at, (title, found) in enumerate(curves.items(), start=1):
        axes = figure.add_subplot(1, len(curves), at, title=title, xlabel="steps", ylim=(0, 1.02))
        for (name, own), line in zip(found.items(), ("-", "--"), strict=True):
            shares = [statistics.fmean(w.flipped and len(w.steps) <= most for w in own) for most in steps]
            axes.plot(steps, shares, line, label=name)
        axes.legend(loc="lower right")
    figure.supylabel("share of walks flipped", fontsize="medium")
    figure.savefig(path, dpi=110)


def voting_case(clf: aspx.Classifier) -> None:
    why = aspx.Explainer(clf)
    x: dict[str, Any] = {vote: "yes" if vote in YES_VOTES else "no" for vote in clf.observations}
    changed = x | {"adoption-of-the-budget-resolution": "yes"}
    for title, record in (("The record", x), ("With yes on the budget", changed)):
        found = why.counterfactual(record)
        print(f"{title}: {found.value}, {len(found.critical)} critical, {len(found.potential)} potential")
    lengths = [len(kept) for kept in why.prime_implicants(x)]
    print(f"{len(lengths)} prime implicants, of mean length {statistics.fmean(lengths):.2f}")
    print(why.minimum_cardinality(x))


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--plot", type=Path, default="walks.png", show_default=True, help="Where the curves go.")
@click.option("--repeats", type=click.IntRange(1), default=10, show_default=True, help="Walks from each row.")
def main(folder: Path, plot: Path, repeats: int) -> None:
    """Run the paper's experiments on the data files in FOLDER."""
    try:
        frames = {
            "Voting": aspx.read_data(folder / "votes.csv"),
            "Parole": aspx.read_data(folder / "parole.csv"),
        }
    except aspx.AspxError as error:
        raise click.ClickException(str(error)) from None
    classifiers, curves = {}, {}
    for (title, frame), target in zip(frames.items(), ("party", "violator"), strict=True):
        heading(title)
        clf = classifiers[title] = aspx.fit(frame, target, bins=PAROLE_BINS)
        report_accuracy(frame, target, clf)
        report_explanations(frame, clf)
        curves[title] = walks(frame, clf, repeats)
    heading("Child, all evaluations")
    child = aspx.examples.child()
    report_explanations(child.table(), child)

    heading("The Voting case")
    voting_case(classifiers["Voting"])
    heading("The Parole case")
    print(aspx.Explainer(classifiers["Parole"]).counterfactual(PAROLEE))
    heading("The Child case")
    print(aspx.Explainer(child).counterfactual(NEWBORN))

    plot_walks(curves, plot)
    print(f"\nThe path-walk curves are in {plot}")


if __name__ == "__main__":
    main()
