"""Claims and points on small ensembles agree with a brute force that asks the fitted model itself."""

import contextlib
import functools
import itertools
import math
import re
import warnings

import clingo
import numpy as np
import pandas as pd
import pytest
from fitted_models import light, xgboost
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.tree import DecisionTreeClassifier

import aspx
from aspx._asp.accelerators import Accelerator
from aspx._classifiers.backends import named
from aspx._classifiers.classifier import model_of
from aspx._classifiers.trees.backend import EnsembleBackend
from aspx._tuning import tuned
from aspx.claims import Implies, Irrelevant, Monotone

TIED = 1e-9
# Rounded scores may leave a comparison open if its probabilities are this close.
NEAR = 1e-3
JOBS = ["cook", "nurse", "pilot"]


def forest(**options):
    return ensemble.RandomForestClassifier(**{"n_estimators": 4, "max_depth": 3, "random_state": 0} | options)


def calibrated(model, method):
    return CalibratedClassifierCV(model, method=method, cv=2, ensemble=False)


def boosting():
    return ensemble.GradientBoostingClassifier(n_estimators=4, max_depth=2, learning_rate=0.7, random_state=0)


def adaboost():
    return ensemble.AdaBoostClassifier(DecisionTreeClassifier(max_depth=2), n_estimators=4, random_state=0)


# Each model, and what is special about its data or its use.
RECIPES = {
    "forest with ties": (lambda: forest(n_estimators=2, max_depth=None), {"noisy": False, "excluding": True}),
    "monotone forest": (lambda: forest(monotonic_cst=[1, -1, 0, 0]), {"threshold": (0, 0.6)}),
    "forest of three": (forest, {"classes": 3, "threshold": (1, 0.3)}),
    "boosting of three": (boosting, {"classes": 3, "excluding": True}),
    "adaboost": (adaboost, {"threshold": (1, 0.55)}),
    "isotonic boosting": (lambda: calibrated(boosting(), "isotonic"), {}),
    "monotone xgboost": (lambda: xgboost(monotone_constraints=(1, -1, 0, 0)), {"blanks": True}),
    "sigmoid xgboost": (lambda: calibrated(xgboost(), "sigmoid"), {"threshold": (0, 0.7)}),
    "xgboost of three": (
        lambda: xgboost(n_estimators=3, enable_categorical=True, max_cat_to_onehot=1),
        {"classes": 3, "words": True, "threshold": (2, 0.25)},
    ),
    "monotone lightgbm": (
        lambda: light(monotone_constraints=[1, -1, 0, 0]),
        {"blanks": True, "words": True, "threshold": (1, 0.3)},
    ),
}
each_recipe = pytest.mark.parametrize("recipe", RECIPES)
each_means = pytest.mark.parametrize("means", ["neither", "bounds", "facts"])


class World:
    """A fitted model, its classifier, and what the model itself says of some `inputs`.

    Those are the possible ones of a grid that is finer than any cuts: one for each combination of labels.
    """

    def __init__(self, make, seed, classes=2, blanks=False, words=False, noisy=True, **use):
        random = np.random.default_rng(seed)
        sizes = {"dose": 4, "age": 3, "job": 3, "sex": 2}
        rows = pd.DataFrame({name: random.integers(0, size, 150) for name, size in sizes.items()})
        effects = random.normal(0, 1, list(sizes.values()))[tuple(rows.to_numpy().T)]
        score = rows.dose - rows.age + (rows.job == 1) + effects + noisy * random.normal(0, 0.5, len(rows))
        labels = pd.qcut(score, classes, labels=False)
        if not noisy:  # the fewer rows, the more the trees disagree
            rows, labels = rows[:25], labels[:25]
        if blanks:
            rows["dose"] = rows.dose.where(random.random(len(rows)) < 0.8)
        self.model = make().fit(self._typed(rows, words), labels)
        self.classes = range(classes)
        self.threshold = use.get("threshold")
        self.clf = aspx.from_sklearn(self.model)
        if self.threshold:
            self.clf = self.clf.with_threshold(*self.threshold)

        axes = {name: list(np.arange(-0.5, size, 0.25)) for name, size in sizes.items()}
        axes["dose"] += [np.nan] * blanks
        if words:
            axes["job"] = range(3)
        grid = self._typed(pd.DataFrame(itertools.product(*axes.values()), columns=list(axes)), words)
        codes, faults = model_of(self.clf).reader.points(grid)
        assert not faults
        self.codes, firsts = np.unique(codes, axis=0, return_index=True)
        self.inputs = grid.iloc[firsts].reset_index(drop=True)
        assert len(self.inputs) == math.prod(len(self.clf.domains[name]) for name in sizes)
        self.excluded = self.codes[:0]
        if use.get("excluding"):
            self._exclude()
        self.decisions, self.probabilities = self.ask(self.inputs)

    @staticmethod
    def _typed(rows, words):
        if not words:
            return rows.astype(float)
        return rows.astype(float).assign(job=pd.Categorical.from_codes(rows.job, JOBS))

    def _exclude(self):
        domains = self.clf.domains
        first = {"dose": list(domains["dose"][:2]), "age": domains["age"][0]}
        second = {"age": domains["age"][-1], "job": domains["job"][0]}
        self.clf = self.clf.excluding([first, second])
        dose, age, job, _ = self.codes.T
        is_excluded = ((dose < 2) & (age == 0)) | ((age == age.max()) & (job == 0))
        self.excluded = self.codes[is_excluded]
        self.codes = self.codes[~is_excluded]
        self.inputs = self.inputs[~is_excluded].reset_index(drop=True)

    def ask(self, rows):
        """The model's decisions and probabilities."""
        probabilities = self.model.predict_proba(rows).astype(float)
        if not self.threshold:
            return self.model.predict(rows), probabilities
        value, level = self.threshold
        merits = probabilities.copy()
        merits[:, value] = np.where(merits[:, value] >= level, np.inf, -np.inf)
        return merits.argmax(axis=1), probabilities

    def pairs(self, *changed):
        """The positions of all the first inputs, and of the second ones, that differ in nothing else."""
        kept = self.codes[:, [name not in changed for name in self.inputs]]
        return np.nonzero((kept[:, None] == kept).all(axis=2))

    def lost(self, first, second, on):
        """For each pair and class, whether the second input loses that decision, or some probability."""
        if on == "probability":
            return self.probabilities[first] - self.probabilities[second] > TIED
        has = self.decisions[:, None] == self.classes
        return has[first] & ~has[second]

    def labels(self, position):
        return tuple(
            self.clf.domains[name][code] for name, code in zip(self.inputs, self.codes[position], strict=True)
        )


@functools.cache
def world_of(recipe, seed):
    make, options = RECIPES[recipe]
    return World(make, seed, **options)


@contextlib.contextmanager
def solver_with(means):
    """Leave the search to the solver, with the ensemble's "bounds", or its "facts", or "neither"."""
    unaided = tuned(switched_off={Accelerator.PROPOSED_COUNTEREXAMPLES}, bounds_pairs=means == "bounds")
    facts = tuned(narrows_at_once=True) if means == "facts" else tuned(most_narrowing_steps=0)
    with named("ensemble"), unaided, facts:
        yield


def claims_about(world, seed):
    """Yield some claims, each with the pairs of inputs that refute it."""
    random = np.random.default_rng(seed)
    for on in ("decision", "probability"):
        for name, order, toward in (
            ("dose", "rising", world.classes[-1]),
            ("age", "rising", 0),
            ("dose", "falling", int(random.choice(world.classes))),
        ):
            first, second = world.pairs(name)
            numbers = world.inputs[name].to_numpy() * (1 if order == "rising" else -1)
            refutes = (numbers[first] < numbers[second]) & world.lost(first, second, on)[:, toward]
            yield Monotone(name, toward, order=order, on=on), first[refutes], second[refutes]
        for changed in (["sex"], ["job", "sex"]):
            first, second = world.pairs(*changed)
            at = random.integers(len(world.inputs))
            is_given = (world.codes[first, :2] == world.codes[at, :2]).all(axis=1)
            given = dict(zip(["dose", "age"], world.labels(at), strict=False))
            refutes = world.lost(first, second, on).any(axis=1)
            if len(changed) == 1:
                yield Irrelevant(changed, on=on), first[refutes], second[refutes]
            else:
                refutes &= is_given
                yield Irrelevant(changed, on=on, given=given), first[refutes], second[refutes]


@each_means
@each_recipe
def test_claims_about_two_inputs_equal_brute_force(recipe, means, seed=0):
    world = world_of(recipe, seed)
    claims, firsts, seconds = zip(*claims_about(world, seed), strict=True)
    with solver_with(means):
        verdicts = aspx.verify(world.clf, claims)
    for verdict, first, second in zip(verdicts, firsts, seconds, strict=True):
        assert verdict.status == ("violated" if len(first) else "proved"), verdict.statement
        if len(first):
            found = [world.clf.evaluate(x) for x in verdict.counterexample]
            labels = tuple(tuple(x[name] for name in world.inputs) for x in found)
            assert labels in zip(map(world.labels, first), map(world.labels, second), strict=True)


@each_recipe
def test_the_rows_in_a_violation_and_implications_equal_brute_force(recipe):
    world = world_of(recipe, 0)
    claims, firsts, seconds = zip(*claims_about(world, 0), strict=True)
    with named("ensemble"), tuned(least_run=2):
        verdicts = aspx.verify(world.clf, claims[2:4] + claims[7:9], data=world.inputs)
        doses = dict.fromkeys(world.labels(at)[0] for at in range(len(world.inputs)))
        implications = aspx.verify(world.clf, [Implies({"dose": dose}, 0) for dose in doses])
    for verdict, at in zip(verdicts, (2, 3, 7, 8), strict=True):
        assert set(verdict.rows or ()) == {*firsts[at], *seconds[at]}, verdict.statement
    for verdict, dose in zip(implications, doses, strict=True):
        decisions = {world.decisions[at] for at in range(len(world.inputs)) if world.labels(at)[0] == dose}
        assert verdict.status == ("proved" if decisions == {0} else "violated")


# Each answer has the two points' decisions, the classes that are likelier at p, and the doses.
DOSES = """
point(p;q). alike(p,q,O) :- observation(O), O != "dose".
#show seen(A,B,V,W) : value(p,"dose",A), value(q,"dose",B), decides(p,_,V), decides(q,_,W).
#show falls(V) : likelier(p,q,_,V).
:- value(p,"dose",A), position("dose",A,N), N > 1.
:- value(p,O,V), O = ("job";"sex"), not position(O,V,0).
"""


@each_means
@each_recipe
def test_decides_and_likelier_equal_brute_force(recipe, means):
    world = world_of(recipe, 0)
    first, second = world.pairs("dose")
    expected = set()
    for p, q, falls in zip(first, second, world.lost(first, second, "probability"), strict=True):
        if world.codes[p, 0] <= 1 and not world.codes[p, 2:].any():
            seen = world.labels(p)[0], world.labels(q)[0], world.decisions[p], world.decisions[q]
            expected.add((seen, tuple(np.flatnonzero(falls))))
    with solver_with(means):
        answers = aspx.Explainer(world.clf).query(DOSES, limit=None)
    assert answers.complete
    assert {(*x["seen"], tuple(sorted(v for (v,) in x["falls"]))) for x in answers} == expected


@pytest.mark.parametrize(("rule", "minimal"), [("#minimize{ 1,O : moved(O) }.", None), ("", "moved/1")])
def test_the_facts_serve_optimal_and_minimal_answers(rule, minimal):
    world = world_of("forest with ties", 0)
    program = f"""
        point(p;q). {{ moved(O) }} :- observation(O). alike(p,q,O) :- observation(O), not moved(O).
        :- decides(p,_,V), decides(q,_,V). #show moved/1. {rule}
    """
    with solver_with("facts"):
        answers = aspx.Explainer(world.clf).query(program, minimal=minimal)
    flipping = [name for name in world.inputs if world.lost(*world.pairs(name), "decision").any()]
    assert answers.complete
    assert sorted(name for answer in answers for (name,) in answer["moved"]) == sorted(flipping)


class StockClingo:
    """Some exported facts and an encoding in clingo alone, with points that are chosen by assumptions."""

    def __init__(self, world, facts, encoding="likelier.lp"):
        self._world = world
        self._control = clingo.Control(
            ["--models=0"], logger=lambda _, message: self.messages.append(message)
        )
        self.messages = []
        self._control.load(str(aspx.encodings_path() / encoding))
        self._control.add(facts)
        self._control.add("""
            point(p). { point(q) }. { alike(p,q,O) } :- observation(O).
            has(P,O,N) :- value(P,O,V), position(O,V,N).
            #defined likelier/4.
            #show. #show (P,V) : decides(P,_,V), P = (p;q). #show (P,Q,V) : likelier(P,Q,_,V).
        """)
        self._control.ground([("base", [])])

    def answers(self, first, second=None, alike=True):
        """Each answer set's shown tuples, for these codes."""
        assumed = {"point(q)": second is not None}
        for o, name in enumerate(self._world.inputs):
            assumed[f'has(p,"{name}",{first[o]})'] = True
            assumed[f'alike(p,q,"{name}")'] = alike and (second is None or first[o] == second[o])
            if second is not None:
                assumed[f'has(q,"{name}",{second[o]})'] = True
        assumptions = [(clingo.parse_term(atom), bool(truth)) for atom, truth in assumed.items()]
        with self._control.solve(assumptions, yield_=True) as models:
            return [set(map(str, model.symbols(shown=True))) for model in models]


@functools.cache
def exported(world):
    with named("ensemble"), tuned(most_table_facts=0), warnings.catch_warnings():
        warnings.simplefilter("ignore", aspx.AspxWarning)
        return aspx.Explainer(world.clf).facts(points=True)


@pytest.mark.parametrize("question", ["forces(b,E,V)", "avoids(b,E,V)", "not possible(b)"])
def test_the_facts_prove_nothing_about_a_box_and_say_so(question):
    program = f"""
        box(b). allowed(b,O,V) :- observation(O), domain(O,V).
        :- explanandum(E), domain(E,V), {question}.
        #show."""
    control = clingo.Control()
    control.add(exported(world_of("forest of three", 0)) + program)
    control.load(str(aspx.encodings_path() / "avoids.lp"))
    control.ground([("base", [])])
    with control.solve(yield_=True) as models:
        assert str(next(iter(models))) == "boxes_need_aspx_clingo"


def is_clear(world, position):
    """Whether an input is far from any tie. A softmax of three reaches a threshold by no one contest."""
    probabilities = world.probabilities[position]
    if world.threshold:
        value, level = world.threshold
        is_pooled = len(world.classes) > 2 and not hasattr(world.model, "estimators_")
        if abs(probabilities[value] - level) < (0.2 if is_pooled else NEAR):
            return False
    return np.diff(np.sort(probabilities)).min() > NEAR


def check_one_point(world, stock):
    for position, codes in enumerate(world.codes):
        answers = stock.answers(codes)
        assert {f"(p,{world.decisions[position]})"} in answers
        assert all(len(answer) == 1 for answer in answers)
        assert len(answers) == 1 or not is_clear(world, position)
    assert not any(map(stock.answers, world.excluded))


def comparisons(world, p, q):
    """How much likelier each class is at one point than at the other, by the atom that would say so."""
    falls = world.probabilities[p] - world.probabilities[q]
    return {f"(p,q,{v})": falls[v] for v in world.classes} | {f"(q,p,{v})": -falls[v] for v in world.classes}


def true_decisions(world, p, q):
    return {f"(p,{world.decisions[p]})", f"(q,{world.decisions[q]})"}


def true_atoms(world, p, q):
    likelier = {atom for atom, fall in comparisons(world, p, q).items() if fall > TIED}
    return true_decisions(world, p, q) | likelier


def check_two_points(world, stock, p, q, alike):
    answers = stock.answers(world.codes[p], world.codes[q], alike)
    assert true_atoms(world, p, q) in answers

    is_softmax_of_three = len(world.classes) > 2 and not isinstance(
        world.model, ensemble.RandomForestClassifier
    )
    is_calibrated = isinstance(world.model, CalibratedClassifierCV)
    for answer in answers:
        assert true_decisions(world, p, q) <= answer or not (is_clear(world, p) and is_clear(world, q))
        if p == q:  # even at a tie
            assert answer in [{f"(p,{v})", f"(q,{v})"} for v in world.classes]
        for atom, fall in () if is_softmax_of_three else comparisons(world, p, q).items():
            assert atom not in answer or fall > -NEAR
            assert atom in answer or fall < NEAR or is_calibrated


@each_recipe
def test_the_facts_agree_with_brute_force_in_stock_clingo(recipe, seed=0):
    world = world_of(recipe, seed)
    stock = StockClingo(world, exported(world))
    assert not stock.messages
    check_one_point(world, stock)
    random = np.random.default_rng(seed)
    for name in world.inputs:
        for p, q in random.permutation(np.transpose(world.pairs(name)))[:8]:
            check_two_points(world, stock, p, q, alike=True)
    for p, q in random.integers(len(world.codes), size=(8, 2)):
        check_two_points(world, stock, p, q, alike=False)
    for p in [p for p in range(len(world.codes)) if not is_clear(world, p)][:4]:
        check_two_points(world, stock, p, p, alike=True)


def test_at_a_tie_a_decision_is_lost_only_if_some_tree_speaks_against_it():
    """Without its leads and with all the room for rounding, every input is at a tie."""
    world = world_of("forest of three", 0)
    facts = re.sub(r"(?m)^_needs\(.*", "", exported(world))
    facts = re.sub(r"(?m)^(_falls_by\(\d+),-\d+", r"\1,-1000000000", facts)
    # Two copies, and a name that is no point's, have no bearing on p and q.
    others = "point(r;s). alike(r,q,O; p,s,O; ghost,q,O) :- observation(O)."
    stock = StockClingo(world, facts + others, "points.lp")
    shares = np.array([tree.predict_proba(world.inputs.to_numpy()) for tree in world.model.estimators_])

    def may_lose(value, p, q):
        falls = (shares[:, p] > shares[:, q]).any(axis=0)
        rises = (shares[:, p] < shares[:, q]).any(axis=0)
        has_threshold = value == world.threshold[0]
        return falls[value] or (not has_threshold and np.delete(rises, value).any())

    every = {(v, w): {f"(p,{v})", f"(q,{w})"} for v in world.classes for w in world.classes}
    for p, q in np.transpose(world.pairs("dose", "sex"))[::7]:
        possible = [
            atoms for (v, w), atoms in every.items() if v == w or (may_lose(v, p, q) and may_lose(w, q, p))
        ]
        assert sorted(map(sorted, stock.answers(world.codes[p], world.codes[q]))) == list(
            map(sorted, possible)
        )
    assert len(stock.answers(world.codes[0], world.codes[0], alike=False)) == len(every)


def test_the_facts_leave_free_whatever_is_not_read():
    world = world_of("monotone xgboost", 0)
    stock = StockClingo(world, exported(world) + "_unread(p). _unread(q,p,0..1). _unread(p,q,1).")
    free = [{"(p,0)", "(p,1)"}, {"(q,p,0)", ""}, {"(q,p,1)", ""}, {"(p,q,1)", ""}]
    for p, q in [(0, 0), (0, -1), (-1, 0), (5, 40), (40, 5)]:
        settled = true_atoms(world, p, q).difference(*free)
        expected = [settled.union(choice) - {""} for choice in itertools.product(*free)]
        for alike in (True, False):
            answers = stock.answers(world.codes[p], world.codes[q], alike)
            assert sorted(map(sorted, answers)) == sorted(map(sorted, expected))


def test_the_rules_for_trees_leave_the_facts_of_a_table_alone():
    world = world_of("forest with ties", 0)
    stock = StockClingo(world, aspx.Explainer(world.clf).facts(points=True))
    assert not any(map(stock.answers, world.excluded))
    for p, q in itertools.pairwise(range(len(world.codes))):
        assert stock.answers(world.codes[p], world.codes[q]) == [true_atoms(world, p, q)]


@functools.cache
def wide_rows():
    """Rows with far too many combinations to try, and blanks. Nothing depends on the last column."""
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.integers(0, 12, (600, 8)), columns=list("abcdefgh")).astype(float)
    labels = rows.sum(axis=1) + random.normal(0, 4, len(rows)) > 44
    return rows.where(random.random(rows.shape) < 0.9).assign(unused=1.0), labels.astype(int)


@pytest.mark.parametrize("make", [light, xgboost, forest])
def test_monotone_constraints_are_proved_by_the_bounds_alone(make, tune):
    tune(most_narrowing_steps=0)
    rows, labels = wide_rows()
    signs = (1,) * 8 + (0,)
    if make is forest:
        model = forest(n_estimators=20, max_depth=4, monotonic_cst=signs).fit(rows.fillna(5), labels)
    else:
        model = make(n_estimators=20, monotone_constraints=signs).fit(rows, labels)
    claims = [Monotone("a", 1), Monotone("b", 0, order="falling", on="probability")]
    claims += [Irrelevant("unused"), Irrelevant("unused", on="probability")]
    assert aspx.verify(aspx.from_sklearn(model), claims).passed


def test_a_monotone_model_with_blanks_goes_only_one_way(request):
    rows, labels = wide_rows()
    model = light(n_estimators=20, monotone_constraints=[1] * 4).fit(rows[list("abcd")], labels)
    definition = request.config.rootpath / "examples" / "definitions" / "monotonicity.lp"
    with named("ensemble"):
        answers = aspx.Explainer(aspx.from_sklearn(model)).query(definition)
    assert answers.complete
    assert sorted(name for answer in answers for (name,) in answer["raises"]) == list("abcd")
    assert not any(answer["lowers"] for answer in answers)


def test_a_search_that_stalls_turns_to_the_facts_unless_they_are_too_large(tune, monkeypatch):
    rows, labels = wide_rows()
    clf = aspx.from_sklearn(xgboost(n_estimators=20, monotone_constraints=(1,) * 9).fit(rows, labels))
    tune(bounds_pairs=False)
    assert aspx.verify(clf, [Monotone("a", 1)]).passed

    tune(most_narrowing_steps=1)
    monkeypatch.setattr(EnsembleBackend, "point_facts", lambda _: pytest.fail("the facts were written"))
    assert aspx.verify(clf, [Monotone("a", 1)], timeout=0.2)[0].status == "undecided"
