"""Tables and naive Bayes. Every run of aspx starts from a fresh Explainer, and decodes its results."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

import aspx
from aspx._classifiers.network.structure import best_parents, k2_score
from benchmarks import baselines, datasets
from benchmarks.measure import Case, Work
from benchmarks.releases import CHECKOUT


def cases(folder: Path) -> Iterator[Case]:
    pairs: list[tuple[str, Callable[[Path], Work], Callable[[Path], Work], str]] = [
        ("Voting: prime implicants of 435 records", implicants, backtracking, "backtracking"),
        ("Voting: counterfactuals of 435 records", counterfactuals, table_search, "numpy"),
        ("Child: build, and 1,080 counterfactuals", child, child_queries, "pyAgrum's 1,080 queries"),
        ("Voting: the tutorial's definition, 5 answers a record", tutorial, shipped, "`prime_implicants`"),
        (
            "Voting: a user's copy of `prime_implicants.lp`",
            copied_implicants,
            implicants,
            "`prime_implicants`",
        ),
        ("Adult: counterfactuals of 30,000 rows", partial(rows, 30_000), partial(rows, 3_000), "3,000 rows"),
        ("Adult: BRL search", partial(search, "adult"), partial(pgmpy_search, "adult"), "pgmpy's K2"),
        (
            "Mushroom: BRL search",
            partial(search, "mushroom"),
            partial(pgmpy_search, "mushroom"),
            "pgmpy's K2",
        ),
    ]
    for name, ours, baseline, baseline_name in pairs:
        yield Case(name, partial(ours, folder), partial(baseline, folder), baseline_name)
    for data in ("adult", "mushroom"):
        yield Case(f"{data.title()}: the whole of a BRL fit", partial(brl, data, folder))
    yield Case("Alarm: build, and 100 counterfactuals", partial(alarm, folder))
    for title, data in (("Mushroom", "mushroom"), ("Splice", "splice"), ("200 features", "wide")):
        for question in QUESTIONS:
            yield Case(f"{title}: {question}", partial(first_instance, data, question, folder))
        yield Case(f"{title}: all three, on a later instance", partial(later_instances, data, folder))


def implicants(folder: Path) -> Work:
    frame = datasets.votes(folder)
    clf, kind = aspx.fit(frame, "party"), "prime_implicants"
    return Work(lambda: aspx.Explainer(clf).explain_all(frame, kind)[kind], _fingerprints)


def copied_implicants(folder: Path) -> Work:
    frame = datasets.votes(folder)
    clf = aspx.fit(frame, "party")
    copy = aspx.Definition(aspx.encodings_path() / "prime_implicants.lp", name="copy")

    def digest(results: Iterable[aspx.Answers]) -> list[str]:
        return _fingerprints(map(kept_values, results, frame.to_dict("records")))

    return Work(lambda: aspx.Explainer(clf).explain_all(frame, [copy])["copy"], digest)


def kept_values(answers: aspx.Answers, x: Mapping[Any, Any]) -> list[dict[Any, Any]]:
    """Each answer's keep/1 as a prime implicant of this record."""
    return [{o: x[o] for (o,) in answer["keep"]} for answer in answers]


def backtracking(folder: Path) -> Work:
    frame = datasets.votes(folder)
    model, records = baselines.log_odds(frame, "party"), frame.to_dict("records")
    return Work(lambda: [baselines.backtracked_implicants(model, x) for x in records], _fingerprints)


def _fingerprints(results: Iterable[Iterable[Mapping[Any, Any]]]) -> list[str]:
    texts = (repr(sorted(sorted(answer.items()) for answer in answers)) for answers in results)
    return [hashlib.sha256(text.encode()).hexdigest() for text in texts]


def counterfactuals(folder: Path) -> Work:
    frame = datasets.votes(folder)
    clf = aspx.fit(frame, "party")
    return Work(lambda: _explain(clf, frame), _sources)


def table_search(folder: Path) -> Work:
    frame = datasets.votes(folder)
    model, records = baselines.log_odds(frame, "party"), frame.to_dict("records")
    return Work(lambda: baselines.table_counterfactuals(model, records), list)


def _explain(clf: aspx.Classifier, frame: pd.DataFrame) -> list[aspx.Counterfactual]:
    return list(aspx.Explainer(clf).explain_all(frame)["counterfactual"])


def _sources(found: Iterable[aspx.Counterfactual]) -> list[tuple[list[Any], list[Any]]]:
    return [([e.source for e in x.critical], [e.source for e in x.potential]) for x in found]


def tutorial(folder: Path) -> Work:
    """With k = 0, its answers are the prime implicants."""
    manual = (CHECKOUT / "docs" / "guides" / "definition.md").read_text(encoding="utf-8")
    definition = aspx.Definition(manual.split('title="nearby.lp"\n')[1].split("```")[0], name="nearby")
    return _five_each(folder, {definition: {"constants": {"k": 0}}})


def shipped(folder: Path) -> Work:
    return _five_each(folder, "prime_implicants")


def _five_each(folder: Path, kinds: Any) -> Work:
    frame = datasets.votes(folder)
    clf = aspx.fit(frame, "party")
    return Work(
        lambda: aspx.Explainer(clf).explain_all(frame, kinds, limit=5),
        lambda results: results.iloc[:, 1].map(len).tolist(),
    )


def child(folder: Path) -> Work:
    network = aspx.read_network(folder / "child.bif")

    def run() -> list[aspx.Counterfactual]:
        clf = aspx.from_network(network, target="Disease")
        return list(aspx.Explainer(clf).explain_all(clf.table())["counterfactual"])

    return Work(run, lambda found: [dict(x.evaluation) for x in found])


def child_queries(folder: Path) -> Work:
    network = aspx.read_network(folder / "child.bif")
    return Work(baselines.queried_table(network, aspx.from_network(network).observations), list)


def rows(count: int, folder: Path) -> Work:
    frame = datasets.adult(folder)
    clf, head = aspx.fit(frame, "Income"), frame.head(count)
    return Work(lambda: _explain(clf, head), lambda found: _sources(found[:3_000]))


def search(data: str, folder: Path) -> Work:
    frame, target, candidates = _coded(data, folder)
    codes, at = frame.to_numpy(), list(frame).index(target)
    return Work(lambda: best_parents(candidates, k2_score(codes, at, 2), 5), list)


def pgmpy_search(data: str, folder: Path) -> Work:
    frame, target, candidates = _coded(data, folder)
    score = baselines.pgmpy_k2(frame, target)
    return Work(lambda: best_parents(candidates, score(), 5), list)


def _coded(data: str, folder: Path) -> tuple[pd.DataFrame, str, list[int]]:
    frame, target = _training(data, folder)
    codes = pd.DataFrame({name: pd.factorize(column)[0] for name, column in frame.items()})
    return codes, target, [at for at, name in enumerate(frame) if name != target]


def brl(data: str, folder: Path) -> Work:
    frame, target = _training(data, folder)
    return Work(
        lambda: aspx.fit(frame, target, structure="brl"),
        lambda clf: (clf.predict(frame)[target] == frame[target]).mean() > 0.8,
    )


def _training(data: str, folder: Path) -> tuple[pd.DataFrame, str]:
    frame = datasets.wide() if data == "wide" else getattr(datasets, data)(folder)
    return frame, "Income" if data == "adult" else "class"


def alarm(folder: Path) -> Work:
    network = aspx.read_network(folder / "alarm.bif")

    def run() -> tuple[aspx.Classifier, list[aspx.Counterfactual]]:
        clf = aspx.from_network(network, target="LVFAILURE")
        return clf, _explain(clf, clf.table().sample(100, random_state=0))

    return Work(run, lambda done: all(_witnesses_flip(done[0], x) for x in done[1]))


def _witnesses_flip(clf: aspx.Classifier, found: aspx.Counterfactual) -> bool:
    edges = found.critical + found.potential
    return all(len({clf.evaluate(x)[edge.target] for x in edge.witness}) == 2 for edge in edges)


QUESTIONS: dict[str, Callable[[aspx.Explainer, Any], Any]] = {
    "a counterfactual": lambda why, x: why.counterfactual(x),
    "1,000 prime implicants": lambda why, x: why.prime_implicants(x, limit=1000),
    "one smallest prime implicant": lambda why, x: why.prime_implicants(x, smallest=True, limit=1),
}


def first_instance(data: str, question: str, folder: Path) -> Work:
    frame, target = _training(data, folder)
    clf, x = aspx.fit(frame, target), frame.iloc[0]
    return Work(lambda: QUESTIONS[question](aspx.Explainer(clf), x), partial(_plausible, clf, frame))


def later_instances(data: str, folder: Path) -> Work:
    """The mean over ten rows, on an Explainer that has explained one row of each class."""
    frame, target = _training(data, folder)
    why = aspx.Explainer(aspx.fit(frame, target))
    why.explain_all(frame.drop_duplicates(target))
    samples = (frame.sample(10, random_state=seed).to_dict("records") for seed in range(len(frame)))
    return Work(
        lambda: [ask(why, x) for x in next(samples) for ask in QUESTIONS.values()],
        lambda results: all(_plausible(why.classifier, frame, found) for found in results),
        1 / 10,
    )


def _plausible(clf: aspx.Classifier, frame: pd.DataFrame, found: Any) -> bool:
    """Witnesses flip, and an implicant holds over 100 other rows. The tests check these exactly."""
    if isinstance(found, aspx.Counterfactual):
        return _witnesses_flip(clf, found)
    others = frame.sample(100, random_state=0).assign(**found[0])
    return bool((clf.predict(others)[found.target] == found.value).all())
