"""Tree ensembles of 100 trees, fitted on three quarters of the rows, and 20 of the other rows."""

import importlib.util
import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import aspx
from aspx._classifiers.classifier import model_of
from benchmarks import datasets
from benchmarks.measure import Case, Series, Work
from benchmarks.releases import against_last_release

ROWS = 20
# Veritas is stopped after this long on one row, and that counts as its time. Among many rows it has less.
MOST_SECONDS, MOST_SECONDS_OF_MANY = 5.0, 1.0
LEARNERS: dict[str, tuple[str, dict[str, int]]] = {
    "forest of depth 6": ("RandomForestClassifier", {"max_depth": 6}),
    "forest of depth 10": ("RandomForestClassifier", {"max_depth": 10}),
    "default forest": ("RandomForestClassifier", {}),
    "gradient boosting": ("GradientBoostingClassifier", {}),
}
QUESTIONS: dict[str, Callable[[aspx.Explainer, Any], Any]] = {
    "first prime implicant": lambda why, x: why.prime_implicants(x, limit=1),
    "first contrastive explanation": lambda why, x: why.contrastive(x, limit=1),
    "widening": lambda why, x: why.prime_implicants(x, limit=1, widen=True),
    "recourse": lambda why, x: why.recourse(x, timeout=10),
}
MODELS = [("Adult", x) for x in LEARNERS] + [("Breast cancer", x) for x in LEARNERS if "10" not in x]
BOOSTING, FOREST = "gradient boosting", "default forest"


def cases(folder: Path) -> Iterator[Case]:
    yield Case(
        "Compiling the search for ensembles", partial(start, False), partial(start, True), "loading it"
    )
    for title, ours, theirs in (
        ("first prime implicant", partial(ask, question="first prime implicant"), by_veritas),
        (f"the same for {ROWS} rows, by `explain_all`", ask_all, all_by_veritas),
    ):
        for data, learner in MODELS:
            case = Case(f"{data}, {learner}: {title}", partial(ours, folder, data, learner))
            if importlib.util.find_spec("veritas"):
                case = case._replace(baseline=partial(theirs, folder, data, learner), baseline_name="Veritas")
            yield case
    for data, learner in MODELS:
        question = "first contrastive explanation"
        yield Case(f"{data}, {learner}: {question}", partial(ask, folder, data, learner, question))
    for question, data in itertools.product(("widening", "recourse"), ("Adult", "Breast cancer")):
        yield against_last_release(
            f"{data}, {BOOSTING}: {question}", partial(ask, folder, data, BOOSTING, question)
        )
    yield against_last_release(
        f"Adult, {BOOSTING}: an audit of 1,000 rows", partial(audit, folder, BOOSTING, 1000)
    )
    name = f"Adult, {FOREST} on 900 rows: an audit of 300 others"
    yield against_last_release(name, partial(audit, folder, FOREST, 300, 100, 900))
    yield from _ten_times(folder)


def _ten_times(folder: Path) -> Iterator[Case]:
    """Each is the same work with ten times the rows, or the trees, of its baseline."""
    for title, work, (more, fewer) in (
        (f"{FOREST}: read, fitted on 20,000 rows", partial(read, folder, FOREST, 100), (20_000, 2_000)),
        (f"{BOOSTING}: predict 8,000 rows", partial(predict, folder, 100), (8_000, 800)),
        (f"{BOOSTING}: an audit of 8,000 rows", partial(audit, folder, BOOSTING), (8_000, 800)),
    ):
        yield Case(f"Adult, {title}", partial(work, more), partial(work, fewer), f"{fewer:,} rows")
    for title, work in (
        ("read", partial(read, folder, BOOSTING)),
        ("predict 8,000 rows", partial(predict, folder)),
        ("an audit of 200 rows", partial(audit, folder, BOOSTING, 200)),
    ):
        yield Case(
            f"Adult, 1,000 boosted trees: {title}", partial(work, 1000), partial(work, 100), "100 trees"
        )


def fitted(
    folder: Path, data: str, learner: str, trees: int = 100, training_rows: int | None = None
) -> tuple[Any, pd.DataFrame]:
    # A process inherits its parent's peak memory, so the parent must not load these.
    from sklearn import ensemble
    from sklearn.compose import make_column_transformer
    from sklearn.datasets import load_breast_cancer
    from sklearn.model_selection import train_test_split
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OrdinalEncoder

    if data == "Adult":
        labels = (rows := datasets.adult_numeric(folder)).pop("Income")
    else:
        rows, labels = load_breast_cancer(return_X_y=True, as_frame=True)
    words = list(rows.select_dtypes(exclude="number"))
    encoder = OrdinalEncoder(categories=[sorted(set(rows[name])) for name in words])
    columns = make_column_transformer(
        (encoder, words), remainder="passthrough", verbose_feature_names_out=False
    )
    training, others, labels, _ = train_test_split(rows, labels, random_state=0)
    name, options = LEARNERS[learner]
    estimator = getattr(ensemble, name)(n_estimators=trees, random_state=0, **options)
    return make_pipeline(columns, estimator).fit(training[:training_rows], labels[:training_rows]), others


def start(compiled: bool) -> Series:
    """Time a process that only imports the compiled search, with or without an earlier one's result."""
    folder = tempfile.TemporaryDirectory()

    def run() -> int:
        command = [sys.executable, "-c", "import aspx._classifiers.trees.search"]
        return subprocess.call(command, env=os.environ | {"NUMBA_CACHE_DIR": folder.name})

    if compiled:
        run()
    return Series([run], lambda statuses: statuses == [0])


def ask(folder: Path, data: str, learner: str, question: str) -> Series:
    model, rows = fitted(folder, data, learner)
    clf, instances = aspx.from_sklearn(model), rows[:ROWS].to_dict("records")

    def holds(x: Any, found: Any) -> bool:
        """The real model is asked about every change, and about each other row with a reason's values."""
        answers = list(found) or [found.so_far]
        if isinstance(found, aspx.PrimeImplicants):
            return _forces(model, rows, x, found)
        return found.value not in model.predict(
            pd.DataFrame([clf.apply(x, change) for change in answers[:200]])
        )

    def note(results: list[Any]) -> str:
        late = sum(not found for found in results)
        return f"{late} not proved cheapest in 10 s" if late else ""

    runs = [partial(lambda x: QUESTIONS[question](aspx.Explainer(clf), x), x) for x in instances]
    return Series(runs, lambda results: all(map(holds, instances, results)), note)


def _forces(model: Any, rows: pd.DataFrame, x: Any, found: aspx.PrimeImplicants) -> bool:
    return set(model.predict(rows.assign(**{name: x[name] for name in found[0]}))) == {found.value}


def ask_all(folder: Path, data: str, learner: str) -> Series:
    model, rows = fitted(folder, data, learner)
    why, kind = aspx.Explainer(aspx.from_sklearn(model)), "prime_implicants"
    why.explain_all(rows[ROWS : 2 * ROWS], kind, limit=1)  # so that no import is timed

    def holds(results: list[pd.DataFrame]) -> bool:
        pairs = zip(rows[:ROWS].to_dict("records"), results[0][kind], strict=True)
        return all(_forces(model, rows, x, found) for x, found in pairs)

    return Series([lambda: why.explain_all(rows[:ROWS], kind, limit=1)], holds)


def all_by_veritas(folder: Path, data: str, learner: str) -> Series:
    each = by_veritas(folder, data, learner, MOST_SECONDS_OF_MANY)
    return Series([lambda: [run() for run in each.runs]], lambda results: each.digest(results[0]))


def by_veritas(folder: Path, data: str, learner: str, seconds_a_row: float = MOST_SECONDS) -> Series:
    """It frees the features in aspx's order, so the implicants must be the same."""
    import veritas

    model, rows = fitted(folder, data, learner)
    clf, rows, names = aspx.from_sklearn(model), rows[:ROWS], list(model[0].get_feature_names_out())
    ensemble: Any = model_of(clf).decider
    order = [names.index(clf.observations[o]) for o in np.argsort(ensemble.importance, kind="stable")]
    # Splits at 1.0 and 1.5 would let it find counterexamples between two categories' codes.
    for tree in (each.tree_ for each in np.ravel(model[-1].estimators_)):
        coded = np.isin(tree.feature, range(len(rows.select_dtypes(exclude="number").columns)))
        tree.threshold[coded] = np.floor(tree.threshold[coded]) + 0.5
    trees = veritas.get_addtree(model[-1], silent=True)
    trees = trees.contrast_classes(1, 0) if trees.num_leaf_values() > 1 else trees
    sides = trees, trees.negate_leaf_values()

    def implicant(x: Any, second: bool) -> set[str] | None:
        kept, end = set(order), time.perf_counter() + seconds_a_row
        for column in order:
            config = veritas.Config(veritas.HeuristicType.MAX_OUTPUT)
            # The first class wins a tie.
            config.ignore_state_when_worse_than = -1e-9 if second else 1e-9
            config.stop_when_num_solutions_exceeds, config.max_memory = 1, 1 << 29
            box = [
                (at, veritas.Interval(x[at], np.nextafter(x[at], np.inf))) for at in sorted(kept - {column})
            ]
            search, stop = config.get_search(sides[second], box), veritas.StopReason.NONE
            while stop == veritas.StopReason.NONE and not search.num_solutions():
                stop = search.steps(50)
                if time.perf_counter() > end or stop == veritas.StopReason.OUT_OF_MEMORY:
                    return None
            if not search.num_solutions():
                kept.remove(column)
        return {names[at] for at in kept}

    def same(results: list[set[str] | None]) -> bool:
        ours = (set(aspx.Explainer(clf).prime_implicants(x, limit=1)[0]) for _, x in rows.iterrows())
        return all(theirs in (None, found) for theirs, found in zip(results, ours, strict=True))

    inputs, seconds = model[0].transform(rows).astype(np.float32), model.predict(rows) == model.classes_[1]
    runs = [
        partial(implicant, x.astype(float), bool(second)) for x, second in zip(inputs, seconds, strict=True)
    ]
    return Series(
        runs, same, lambda results: f"Veritas was stopped on {results.count(None)}" if None in results else ""
    )


def read(folder: Path, learner: str, trees: int, training_rows: int | None = None) -> Work:
    model, rows = fitted(folder, "Adult", learner, trees, training_rows)
    return Work(partial(aspx.from_sklearn, model), lambda clf: _agree(model, rows, clf.predict(rows)))


def predict(folder: Path, trees: int, count: int = 8_000) -> Work:
    model, rows = fitted(folder, "Adult", BOOSTING, trees)
    return Work(partial(aspx.from_sklearn(model).predict, rows[:count]), partial(_agree, model, rows[:count]))


def _agree(model: Any, rows: pd.DataFrame, predicted: pd.DataFrame) -> bool:
    return list(predicted.iloc[:, -1]) == list(model.predict(rows))


def audit(
    folder: Path, learner: str, count: int, trees: int = 100, training_rows: int | None = None
) -> Series:
    model, rows = fitted(folder, "Adult", learner, trees, training_rows)
    clf, rows = aspx.from_sklearn(model), rows[:count]

    def flips_as_said(results: list[aspx.Audit]) -> bool:
        flipped = model.predict(rows.assign(Gender="Male")) != model.predict(rows.assign(Gender="Female"))
        return results[0].biased == tuple(rows.index[flipped])

    return Series([partial(aspx.audit, clf, rows, protected=["Gender"])], flips_as_said)
