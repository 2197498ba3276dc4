"""Networks that are too wide for a table. Every run starts from a fresh Explainer."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import aspx
from aspx import Contrastive
from aspx._classifiers.classifier import model_of
from aspx._classifiers.network.search.oracle import NetworkOracle
from benchmarks import baselines, datasets
from benchmarks.baselines import Record
from benchmarks.measure import Case, Series, Work
from benchmarks.reference import Reference
from benchmarks.releases import against_last_release
from benchmarks.tables import kept_values

PATIENTS, FEW_ROWS = 20, 5
# Of a long enumeration or an audit, about this many answers are checked.
CHECKED = 10

QUESTIONS: dict[str, Callable[[aspx.Explainer, Record], Any]] = {
    "first prime implicant": lambda why, x: why.prime_implicants(x, limit=1),
    "100 prime implicants, or all": lambda why, x: why.prime_implicants(x, limit=100),
    "first contrastive explanation": lambda why, x: why.contrastive(x, limit=1),
    "a counterfactual": lambda why, x: why.counterfactual(x),
}


def _by_a_copy(why: aspx.Explainer, x: Record) -> Any:
    return kept_values(why.query(aspx.encodings_path() / "prime_implicants.lp", x, limit=1), x)


# With one more, which only Hepar II is asked.
_EVERY_QUESTION = QUESTIONS | {"a copy's first prime implicant": _by_a_copy}


def cases(folder: Path) -> Iterator[Case]:
    for data, question in itertools.product(("adult", "mushroom", "splice"), QUESTIONS):
        yield Case(f"TAN on {data.title()}: {question}", partial(tan, data, question, folder))
    yield Case("TAN on Adult: an audit of 1,000 rows", partial(audit, folder))
    for target in ("PBC", "Cirrhosis"):
        title = f"Hepar II, 41 leaves, {target}"
        for question in ("first prime implicant", "first contrastive explanation"):
            yield against_last_release(f"{title}: {question}", partial(hepar, target, question, folder))
        yield Case(f"{title}: counterfactuals of 20 patients", partial(hepar_counterfactuals, target, folder))
    yield Case(
        "Hepar II, 41 leaves, PBC: a user's copy of `prime_implicants.lp`, first answer",
        partial(hepar, "PBC", "a copy's first prime implicant", folder),
        partial(hepar, "PBC", "first prime implicant", folder),
        "`prime_implicants`",
    )
    yield Case("Hepar II, 10 to 30 findings: first prime implicant", partial(findings, folder))
    for name in ("pathfinder", "pigs", "munin", "link"):
        yield Case(f"{name.title()}, every leaf: first prime implicant, timeout=15", partial(hard, name))
    yield Case(
        "Andes, six leaves: build, and a layered counterfactual",
        partial(andes, folder),
        partial(andes_queries, folder),
        "pyAgrum's 64 queries",
    )


def confirmed(clf: aspx.Classifier, reference: Reference, instance: Record, found: Any) -> bool:
    """Whether there is an answer, and the reference accepts it."""
    x = {o: instance[o] for o in clf.observations}
    if isinstance(found, aspx.Counterfactual):
        return reference.confirms_counterfactual(x, found)
    answers = list(found)[:: len(found) // CHECKED + 1]
    if isinstance(found, Contrastive):
        return bool(answers) and all(reference.confirms_change(x, change) for change in answers)
    escape = _escapes(clf, x)
    return bool(answers) and all(
        reference.confirms_sufficiency(x, kept) and reference.confirms_minimality(x, kept, escape)
        for kept in answers
    )


def _escapes(clf: aspx.Classifier, x: Record) -> Callable[[Record], Record | None]:
    """aspx's own search for an input that keeps some of the instance's values and not its decision."""
    model = model_of(clf)
    flat = model.flat(model.schema.index[clf.target])
    *point, value = flat.evaluation(flat.reader.point(x))
    oracle, names = NetworkOracle(flat), clf.observations
    search, space = oracle.counterexamples(len(point), value), oracle.space

    def escape(kept: Record) -> Record | None:
        box = sum(space.bit(o, u) if names[o] in kept else space.fields[o] for o, u in enumerate(point))
        found = search.guess(box) or search.find(box)
        return None if found is None else flat.schema.labelled((*found, value))

    return escape


def _series(network: Any, make: Sequence[Callable[[], aspx.Classifier]], rows: Any, question: str) -> Series:
    """Each row is put to a classifier of its own."""

    reference = functools.cache(partial(Reference, network))

    def digest(results: list[Any]) -> bool:
        return all(
            confirmed(clf, reference(clf.target, clf.observations), x, found)
            and (not isinstance(found, aspx.Counterfactual) or found.complete)
            for clf, x, found in zip((build() for build in make), rows, results, strict=True)
        )

    def run(build: Callable[[], aspx.Classifier], x: Record) -> Any:
        clf = build()
        return _EVERY_QUESTION[question](aspx.Explainer(clf), {o: x[o] for o in clf.observations})

    return Series([partial(run, build, x) for build, x in zip(make, rows, strict=True)], digest)


def _tan(data: str, folder: Path) -> tuple[aspx.Classifier, pd.DataFrame]:
    if data == "adult":
        frame = datasets.adult_numeric(folder)
        return aspx.fit(frame, "Income", structure="tan", bins=4), frame
    frame = getattr(datasets, data)(folder)
    return aspx.fit(frame, "class", structure="tan"), frame


def tan(data: str, question: str, folder: Path) -> Series:
    clf, frame = _tan(data, folder)
    rows = [clf.evaluate(x) for x in frame.sample(FEW_ROWS, random_state=0).to_dict("records")]
    return _series(clf.network, [lambda: clf] * len(rows), rows, question)


def audit(folder: Path) -> Series:
    clf, frame = _tan("adult", folder)
    rows, reference = frame.head(1000), Reference(clf.network, clf.target, clf.observations)

    def digest(results: list[aspx.Audit]) -> bool:
        (done,), flipped = results, set()
        for at, found in enumerate(done.explanations):
            x = found.evaluation
            if any(reference.decide({**x, "Gender": v}) != found.value for v in clf.domains["Gender"]):
                flipped.add(at)
        sample = done.explanations[:: len(rows) // CHECKED]
        sound = all(confirmed(clf, reference, found.evaluation, found) for found in sample)
        return sound and {flip.position for flip in done.flips} == flipped

    return Series([lambda: aspx.audit(clf, rows, protected=["Gender"])], digest)


def hepar(target: str, question: str, folder: Path) -> Series:
    network = aspx.read_network(folder / "hepar2.bif")
    rows = datasets.patients(network, PATIENTS, 0).to_dict("records")
    return _series(network, [partial(aspx.from_network, network, target=target)] * PATIENTS, rows, question)


def hepar_counterfactuals(target: str, folder: Path) -> Series:
    """One Explainer serves all the patients, and asks no question of the classifier twice."""
    network = aspx.read_network(folder / "hepar2.bif")
    clf = aspx.from_network(network, target=target)
    rows = datasets.patients(network, PATIENTS, 0)[list(clf.observations)].to_dict("records")
    reference = Reference(network, target, clf.observations)

    def run() -> list[aspx.Counterfactual]:
        why = aspx.Explainer(clf)
        return [why.counterfactual(x, timeout=10) for x in rows]

    def note(results: list[list[aspx.Counterfactual]]) -> str:
        counts = [len(found.undecided) for found in results[0]]
        return f"undecided at timeout=10: {np.mean(counts):.1f} a patient, and at most {max(counts)}"

    return Series([run], lambda results: all(map(partial(confirmed, clf, reference), rows, results[0])), note)


def findings(folder: Path) -> Series:
    """Any variables are observed, and not only leaves."""
    network, rng, make = aspx.read_network(folder / "hepar2.bif"), np.random.default_rng(0), []
    for target in ["PBC", "Cirrhosis"] * (PATIENTS // 2):
        observed = rng.choice(sorted(set(network) - {target}), rng.integers(10, 31), replace=False)
        make.append(partial(aspx.from_network, network, target=target, observations=observed.tolist()))
    rows = datasets.patients(network, PATIENTS, 0).to_dict("records")
    return _series(network, make, rows, "first prime implicant")


def hard(name: str) -> Series:
    """These are beyond the reference. Other cases, given the values of a reason, must get its decision."""
    clf, rows = datasets.hard_network(name, 200)

    def run(x: Record) -> Any:
        return aspx.Explainer(clf).prime_implicants(x, limit=1, timeout=15)

    def holds(found: Any) -> bool:
        others = pd.DataFrame(rows).assign(**(found.so_far or found[0]))
        possible = aspx.Explainer(clf).explain_all(others, [], errors="report")["prediction"].dropna()
        return set(possible) == {found.value}

    def note(results: list[Any]) -> str:
        sizes = ", ".join(str(len(found.so_far)) for found in results if not found)
        so_far = f"; so far, {sizes} of {len(clf.observations)} findings" if sizes else ""
        return f"{sum(map(len, results))} proved minimal{so_far}"

    return Series([partial(run, x) for x in rows[:FEW_ROWS]], lambda results: all(map(holds, results)), note)


def _andes(folder: Path) -> tuple[Any, list[Any]]:
    network = aspx.read_network(folder / "suite" / "andes.net")
    return network, sorted(leaf for leaf in network.get_leaves() if network.in_degree(leaf))[:6]


def andes(folder: Path) -> Work:
    network, leaves = _andes(folder)

    def run() -> tuple[aspx.Classifier, aspx.Counterfactual]:
        clf = aspx.from_network(network, target="DEFINE23", observations=leaves)
        return clf, aspx.Explainer(clf).counterfactual({o: clf.domains[o][0] for o in leaves}, layered=True)

    def digest(done: tuple[aspx.Classifier, aspx.Counterfactual]) -> Any:
        """The table, if the explanation's witnesses are rows of it that differ where they should."""
        table, edges = done[0].table().to_dict("records"), done[1].critical + done[1].potential
        pairs = [(edge.target, *edge.witness) for edge in edges]
        return bool(pairs) and all(a in table and b in table and a[c] != b[c] for c, a, b in pairs) and table

    return Work(run, digest)


def andes_queries(folder: Path) -> Work:
    return Work(baselines.queried_table(*_andes(folder)), list)
