"""Claims about tree ensembles that are fitted on all of Adult. The original model checks each verdict."""

import importlib.util
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import aspx
from aspx.claims import Irrelevant, Monotone
from benchmarks import datasets
from benchmarks.measure import Case, Series

Claim = Monotone | Irrelevant

NUMBERS = ("Age", "CapitalGain", "CapitalLoss", "HoursPerWeek")
CONSTRAINED = "XGBoost, 300 trees with monotone constraints"
FREE = "XGBoost, 500 trees"
FOREST = "forest of depth 10"
BLANKS = "LightGBM with monotone constraints and blanks"
# Veritas is stopped after this long on one claim, and that counts as its time.
MOST_SECONDS = 5.0
# A proof, or a list of rows, is checked on every so many rows of the data.
CHECKED_EVERY = 100
# No sum of real leaves can make up for this score.
HOPELESS = -1e4

RISING = [Monotone(name, 1) for name in NUMBERS]
FALLING = [Monotone(name, 1, order="falling") for name in NUMBERS]
IN_PROBABILITY = [Monotone(name, 1, on="probability") for name in NUMBERS]
SEX, RACE = Irrelevant("Gender"), Irrelevant("Race")
CHILDREN = {"Relationship": "Own-child", "CapitalGain": 0, "CapitalLoss": 0}


def cases(folder: Path) -> Iterator[Case]:
    beside_veritas: list[tuple[str, str, Sequence[Claim], str]] = [
        (CONSTRAINED, "each number is monotone in the decision", RISING, "proved"),
        (CONSTRAINED, "each number is monotone in probability", IN_PROBABILITY, "proved"),
        (FREE, "no number is monotone", RISING, "violated"),
        (FREE, "a flip on sex", [SEX], "violated"),
        (FOREST, "each number both ways, sex and race", [*RISING, *FALLING, SEX, RACE], "violated"),
    ]
    for learner, title, claims, status in beside_veritas:
        case = Case(f"Adult, {learner}: {title}", partial(verify, folder, learner, claims, status))
        if importlib.util.find_spec("veritas"):
            baseline = partial(by_veritas, folder, learner, claims, status)
            case = case._replace(baseline=baseline, baseline_name="Veritas")
        yield case

    among_children = partial(verify, folder, FOREST, [Irrelevant("Race", given=CHILDREN)], "proved")
    yield Case(f"Adult, {FOREST}: race never matters for children with no capital", among_children)
    both = [*RISING, *IN_PROBABILITY]
    yield Case(f"Adult, {BLANKS}: each number is monotone", partial(verify, folder, BLANKS, both, "proved"))
    yield Case(f"Adult, {BLANKS}: `monotonicity.lp`", partial(directions, folder))
    for title, claim in (("a flip on sex", SEX), ("a violation on age", RISING[0])):
        yield Case(f"Adult, {FREE}: all the rows in {title}", partial(find_rows, folder, claim))


def _fitted(folder: Path, learner: str) -> tuple[Any, aspx.Classifier, pd.DataFrame]:
    """Give a pipeline, its classifier, and the rows that it was fitted on."""
    # A process inherits its parent's peak memory, so the parent must not load these.
    from sklearn.compose import make_column_transformer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OrdinalEncoder

    rows = datasets.adult_numeric(folder)
    labels = (rows.pop("Income") == ">50K").astype(int)
    if learner == BLANKS:
        is_kept = np.random.default_rng(0).random((len(rows), len(NUMBERS))) < 0.9
        rows[list(NUMBERS)] = rows[list(NUMBERS)].where(is_kept)
    words = [name for name in rows if name not in NUMBERS]
    columns = make_column_transformer(
        (OrdinalEncoder(), words), remainder="passthrough", verbose_feature_names_out=False
    )
    signs = (0,) * len(words) + (1,) * len(NUMBERS)
    model = make_pipeline(columns, _estimator(learner, signs)).fit(rows, labels)
    clf = aspx.from_sklearn(model)
    clf.predict(rows[:1])  # so that loading the compiled search is not timed
    return model, clf, rows


def _estimator(learner: str, signs: tuple[int, ...]) -> Any:
    from lightgbm import LGBMClassifier
    from sklearn.ensemble import RandomForestClassifier
    from xgboost import XGBClassifier

    if learner == FOREST:
        return RandomForestClassifier(max_depth=10, random_state=0)
    if learner == BLANKS:
        return LGBMClassifier(monotone_constraints=list(signs), verbose=-1, n_jobs=1)
    if learner == CONSTRAINED:
        return XGBClassifier(n_estimators=300, max_depth=6, monotone_constraints=signs, n_jobs=1)
    return XGBClassifier(n_estimators=500, max_depth=6, n_jobs=1)


def verify(folder: Path, learner: str, claims: Sequence[Claim], status: str) -> Series:
    model, clf, rows = _fitted(folder, learner)

    def is_borne_out(claim: Claim, report: Any) -> bool:
        (verdict,) = report
        if verdict.status != status:
            return False
        if status == "violated":
            return _refutes(model, claim, pd.DataFrame(map(dict, verdict.counterexample)))
        return not _take_part(model, claim, _sample(rows, claim), rows).any()

    runs = [partial(aspx.verify, clf, [claim]) for claim in claims]
    return Series(runs, lambda reports: all(map(is_borne_out, claims, reports)))


def find_rows(folder: Path, claim: Claim) -> Series:
    model, clf, rows = _fitted(folder, FREE)

    def are_right(reports: list[Any]) -> bool:
        ((verdict,),) = reports
        sample = _sample(rows, claim)
        expected = _take_part(model, claim, sample, rows)
        return bool(verdict.rows_complete and (sample.index.isin(verdict.rows) == expected).all())

    def note(reports: list[Any]) -> str:
        return f"{len(reports[0][0].rows):,} of {len(rows):,} rows"

    return Series([partial(aspx.verify, clf, [claim], data=rows)], are_right, note)


def directions(folder: Path) -> Series:
    _, clf, _ = _fitted(folder, BLANKS)
    definition = Path(__file__).resolve().parents[1] / "examples" / "definitions" / "monotonicity.lp"

    def only_raise(results: list[Any]) -> bool:
        (answers,) = results
        raising = {name for answer in answers for (name,) in answer["raises"]}
        lowering = {name for answer in answers for (name,) in answer["lowers"]}
        return answers.complete and raising.issuperset(NUMBERS) and lowering.isdisjoint(NUMBERS)

    return Series([partial(aspx.Explainer(clf).query, definition)], only_raise)


def _changed(claim: Claim) -> Any:
    """Name the one column in which a claim's two inputs differ."""
    if isinstance(claim, Monotone):
        return claim.observation
    (name,) = np.array(claim.observations).tolist()
    return name


def _outputs(model: Any, claim: Claim, inputs: pd.DataFrame) -> Any:
    return model.predict(inputs) if claim.on == "decision" else model.predict_proba(inputs)[:, 1]


def _violate(claim: Claim, first_values: Any, second_values: Any, falls: Any) -> Any:
    """Say of some pairs whether they violate a claim, by the changed column and the fall of the output."""
    if isinstance(claim, Irrelevant):
        return falls != 0
    is_later = first_values > second_values if claim.order == "falling" else first_values < second_values
    return is_later & (falls > 0)


def _refutes(model: Any, claim: Claim, pair: pd.DataFrame) -> bool:
    name = _changed(claim)
    first, second = _outputs(model, claim, pair)
    is_alike = len(pair.drop(columns=name).drop_duplicates()) == 1
    return is_alike and bool(_violate(claim, pair[name][0], pair[name][1], first - second))


def _sample(rows: pd.DataFrame, claim: Claim) -> pd.DataFrame:
    """Take some of the rows, and put in the values that the claim is given."""
    given = {str(name): value for name, value in (claim.given or {}).items()}
    return rows[::CHECKED_EVERY].assign(**given)


def _take_part(model: Any, claim: Claim, sample: pd.DataFrame, rows: pd.DataFrame) -> Any:
    """Say of each of a sample whether it is in a violation with any value that the column has in the rows."""
    name = _changed(claim)
    own_values = sample[name].to_numpy()
    own_outputs = _outputs(model, claim, sample)
    found = np.zeros(len(sample), bool)
    for value in rows[name].dropna().unique():
        falls = own_outputs - _outputs(model, claim, sample.assign(**{name: value}))
        found |= _violate(claim, own_values, value, falls) | _violate(claim, value, own_values, -falls)
    return found


def by_veritas(folder: Path, learner: str, claims: Sequence[Claim], status: str) -> Series:
    import veritas

    model, _, _ = _fitted(folder, learner)
    names = list(model[0].get_feature_names_out())
    if learner == FOREST:
        # Splits at 1.0 and 1.5 would let it find counterexamples between two categories' codes.
        for tree in (each.tree_ for each in model[-1].estimators_):
            coded = np.isin(tree.feature, range(len(names) - len(NUMBERS)))
            tree.threshold[coded] = np.floor(tree.threshold[coded]) + 0.5
    trees = veritas.get_addtree(model[-1], silent=True)
    if trees.num_leaf_values() > 1:
        trees = trees.contrast_classes(1, 0)

    def note(results: list[str]) -> str:
        stopped = results.count("undecided")
        return f"Veritas was stopped on {stopped} of {len(results)}" if stopped else ""

    runs = [partial(_settled_by_veritas, trees, names, claim) for claim in claims]
    return Series(runs, lambda results: set(results) <= {status, "undecided"}, note)


def _settled_by_veritas(trees: Any, names: list[str], claim: Claim) -> str:
    import veritas

    end = time.perf_counter() + MOST_SECONDS
    search = _search(trees, names, claim)
    stop = veritas.StopReason.NONE
    while stop == veritas.StopReason.NONE and not search.num_solutions():
        stop = search.steps(10)
        if time.perf_counter() > end or stop == veritas.StopReason.OUT_OF_MEMORY:
            return "undecided"
    return "violated" if search.num_solutions() else "proved"


def _search(trees: Any, names: list[str], claim: Claim) -> Any:
    """Begin a search of two copies of the trees, which share all columns but the changed one."""
    import veritas

    changed = _changed(claim)
    features = veritas.FeatMap(names)
    for name in names:
        if name != changed:
            features.use_same_id_for(features.get_index(name, 0), features.get_index(name, 1))
    first, second = (features.transform(trees, copy) for copy in (0, 1))
    if isinstance(claim, Monotone):
        columns = [features.get_feat_id(changed, copy) for copy in (0, 1)]
        lesser, greater = reversed(columns) if claim.order == "falling" else columns
        _require_order(first.add_tree(), lesser, greater, trees.get_splits()[names.index(changed)])

    if claim.on == "probability":
        both = first.concat_negated(second)
        config = veritas.Config(veritas.HeuristicType.MAX_OUTPUT)
    else:
        # The first output is the first score, and exceeds the second output by minus the second score.
        both = first.make_multiclass(0, 2)
        both.add_trees(first, 1)
        both.add_trees(second, 1)
        config = veritas.Config(veritas.HeuristicType.MULTI_MAX_MAX_OUTPUT_DIFF)
        config.multi_ignore_state_when_class0_worse_than = 1e-9
    config.ignore_state_when_worse_than = 1e-9
    config.stop_when_num_solutions_exceeds = 1
    config.max_memory = 1 << 29
    # Any solution will do. With its default, which stays near the optimum, it finds none in time.
    config.focal_eps = 0.01
    config.max_focal_size = 100
    return config.get_search(both)


def _require_order(tree: Any, lesser: int, greater: int, cuts: list[float]) -> None:
    """Make a tree that scores 0 if some cut lies between two columns, and otherwise hopelessly little."""
    node = tree.root()
    for cut in cuts:
        tree.split(node, lesser, cut)
        below = tree.left(node)
        tree.split(below, greater, cut)
        tree.set_leaf_value(tree.left(below), 0, HOPELESS)
        node = tree.right(node)
    tree.set_leaf_value(node, 0, HOPELESS)
