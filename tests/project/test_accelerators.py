"""Each accelerator in the table can be switched off, and the answers are then the same."""

import math
from unittest import mock

import pandas as pd
import pytest
from hidden_networks import hidden_network

import aspx
from aspx._asp.accelerators import Accelerator
from aspx._asp.library import Library
from aspx._classifiers.backends import named
from aspx._clock import OutOfTime
from aspx._tuning import tuned
from aspx.claims import Irrelevant, Monotone

X = {"work": "+", "first_time": "-", "exam": "-", "gpa": "-"}
IMPLICANTS = (aspx.encodings_path() / "prime_implicants.lp").read_text("utf-8")


def admissions(backend="network"):
    with named(backend):
        return aspx.Explainer(aspx.examples.admissions())


def implicants():
    return admissions().prime_implicants(X)


def costly_implicants():
    """Any search of a small network is taken for a costly one, as that of a dense network is."""
    with named("network"), tuned(tabulated_cells=0, costly_work=0):
        case, _ = hidden_network(0, hidden=2, observed=5)
        return list(aspx.Explainer(case.clf).prime_implicants(case.sigma[0]))


def implicants_of_all_rows():
    why = admissions("diagram")
    return why.explain_all(why.classifier.table(), "prime_implicants")["prime_implicants"].tolist()


def copied_implicants():
    why = admissions("diagram")
    rows = why.explain_all(why.classifier.table(), [aspx.Definition(IMPLICANTS)])
    return rows["query"].tolist(), why.query(IMPLICANTS, X)


def cheapest():
    why = admissions("weights")
    return (
        why.recourse(X, costs={"gpa": 2}),
        why.minimum_cardinality(X),
        why.prime_implicants(X, smallest=True),
    )


def changes():
    why = admissions()
    return why.contrastive(X), why.defeaters({"work": "+"})


def is_enough_so_far():
    with mock.patch("aspx._asp.solver._Solver.enumerate", side_effect=OutOfTime):
        so_far = implicants().so_far
    return any(implicant.items() <= so_far.items() for implicant in implicants())


def nearest_ranges():
    frame = pd.DataFrame({"age": [20, 30, 40, 50, 60, 70], "old": list("nnyyyy")})
    return aspx.Explainer(aspx.fit(frame, "old", bins=6)).recourse({"age": 20}, limit=1)


def sets_that_need_a_blank():
    frame = pd.DataFrame({"test": ["low", "high", None, None], "ill": list("nnyy")})
    return aspx.Explainer(aspx.fit(frame, "ill")).contrastive({"test": "low"})


def counterfactual():
    return admissions().counterfactual(X).relevant


def audit(protected):
    clf = aspx.examples.admissions()
    return aspx.audit(clf, clf.table().iloc[[0, 7, 8, 15]], protected=protected)


def twins():
    done = audit(["exam", "work"])
    return done.flips, done.biased, [answer.flippable for answer in done.any_input]


def sizes_of_reasons_and_changes():
    done = audit(["gpa"])
    return set(done.enough), {row: len(change.values) for row, change in done.smallest.items()}


def verdicts():
    clf = aspx.examples.admissions()
    claims = [Irrelevant(["gpa"]), Monotone("gpa", "+", order=["-", "+"])]
    return [(verdict.status, verdict.rows) for verdict in aspx.verify(clf, claims, data=clf.table())]


# For each accelerator, a question on which it is used.
QUESTIONS = {
    Accelerator.ONE_CLASS: cheapest,
    Accelerator.GROUNDING_ONCE: implicants,
    Accelerator.COST_BOUNDS: cheapest,
    Accelerator.CANDIDATES: is_enough_so_far,
    Accelerator.TWO_VALUES: implicants,
    Accelerator.IMPLICANT_STEERING: costly_implicants,
    Accelerator.SHARED_IMPLICANTS: implicants_of_all_rows,
    Accelerator.COPIED_IMPLICANTS: copied_implicants,
    Accelerator.WIDENING_BY_HALVES: lambda: admissions().prime_implicants(X, widen=True),
    Accelerator.ALL_SUBSETS: lambda: admissions().probable_reasons(X, precision=0.8),
    Accelerator.CHANGE_STEERING: changes,
    Accelerator.NEARER_RANGES: nearest_ranges,
    Accelerator.REAL_VALUES: sets_that_need_a_blank,
    Accelerator.EXACT_COSTS: lambda: admissions().recourse(X, costs={"gpa": math.pi, "exam": math.e}),
    Accelerator.FAMILIES: counterfactual,
    Accelerator.SEARCHED_FAMILIES: counterfactual,
    Accelerator.LISTED_TWINS: twins,
    Accelerator.TWINS_FROM_PIVOTS: twins,
    Accelerator.SHARED_REASONS: sizes_of_reasons_and_changes,
    Accelerator.SHARED_CHANGES: sizes_of_reasons_and_changes,
    Accelerator.PROPOSED_COUNTEREXAMPLES: verdicts,
}


@pytest.mark.parametrize("accelerator", Accelerator, ids=lambda accelerator: accelerator.name)
def test_the_answers_are_the_same_without_an_accelerator(accelerator, tune, monkeypatch):
    used, is_on = set(), Accelerator.is_on

    def noted(self, *arguments):
        on = is_on(self, *arguments)
        used.add((self, on))
        return on

    monkeypatch.setattr(Accelerator, "is_on", noted)
    quick = QUESTIONS[accelerator]()
    assert quick and (accelerator, True) in used

    used.clear()
    tune(switched_off={accelerator})
    assert QUESTIONS[accelerator]() == quick
    assert (accelerator, True) not in used


def test_an_accelerator_names_only_encodings_and_an_edit_to_any_of_them_switches_it_off():
    texts = Library.of().texts
    for accelerator in Accelerator:
        assumes, serves = accelerator.value.assumes, accelerator.value.serves
        assert {*assumes, *serves} <= texts.keys()
        assert not any(accelerator.is_on(Library(texts, frozenset([name]))) for name in assumes)
        assert not any(accelerator.is_on(Library(texts, frozenset([name])), name) for name in serves)


@pytest.mark.parametrize(
    ("old", "new", "options", "count"),
    [
        ("#show keep/1.", '#show keep/1. :- keep("exam").', {}, 1),
        ("#show keep/1.", "#show box/1.", {}, 1),
        ("--enum-mode=domRec", "", {}, 6),
        ("", "", {"consequences": "cautious"}, 1),
    ],
)
def test_a_copy_that_asks_for_anything_else_runs_as_it_is_written(old, new, options, count):
    assert old in IMPLICANTS
    assert len(admissions().query(IMPLICANTS.replace(old, new), X, **options)) == count


def test_a_copy_needs_an_instance_and_passes_over_an_edit_to_the_encodings(tmp_path):
    (tmp_path / "prime_implicants.lp").write_text(IMPLICANTS + ':- keep("exam").')
    why = aspx.Explainer(aspx.examples.admissions(), encodings=tmp_path)
    assert (len(why.prime_implicants(X)), len(why.query(IMPLICANTS, X))) == (1, 2)
    with pytest.raises(aspx.AspxError, match="about an instance"):
        admissions().query(IMPLICANTS)


def test_each_header_states_the_options_that_its_encoding_is_run_with():
    library = Library.of()
    for name in (*Accelerator.ONE_CLASS.value.serves, "probable_reasons"):
        text = (aspx.encodings_path() / f"{name}.lp").read_text("utf-8")
        (options,) = (line for line in text.splitlines() if line.startswith("% Options:"))
        selection = library.encoding(name).selection
        assert (selection.heuristic, selection.optimal) == ("domRec" in options, "optN" in options)
