"""Exclusions, probable reasons and combined classifiers, against brute force."""

import json
import random
from collections import Counter
from fractions import Fraction

import checks
import oracle
import pandas as pd
import partial_checks
import pytest
from partial_checks import World
from random_classifiers import Case, cases_for, random_naive_bayes, random_network
from test_raw_numbers import small_ensemble

import aspx
from aspx import AspxError
from aspx._asp.accelerators import Accelerator
from aspx._classifiers.backends import named

seeds = pytest.mark.parametrize("seed", range(6))
DISAGREEMENT = aspx.encodings_path() / "disagreement_reasons.lp"


def is_excluded(row, combinations):
    return any(all(o in row and row[o] in values for o, values in x.items()) for x in combinations)


def some_combinations(case, seed):
    """They spare some evaluation."""
    rng, found = random.Random(seed), []
    for _ in range(3):
        names = rng.sample(case.observations, min(rng.randint(1, 3), len(case.observations)))
        found.append({o: rng.sample(case.clf.domains[o], len(case.clf.domains[o]) // 2 or 1) for o in names})
        if all(is_excluded(row, found) for row in case.sigma):
            found.pop()
    return found


def with_exclusions(case, seed):
    combinations = some_combinations(case, seed)
    sigma = [row for row in case.sigma if not is_excluded(row, combinations)]
    return case._replace(clf=case.clf.excluding(combinations), sigma=sigma)


def check_kinds(why, case, seed):
    checks.check_boxes(why, case)
    for e in case.instances(2):
        checks.check_counterfactual(why, case, e)
        checks.check_prime_implicants(why, case, e)
        checks.check_contrastive(why, case, e)
        partial_checks.check_recourse(why, case, e, seed)


@pytest.mark.parametrize("seed", range(4))
def test_every_kind_honours_exclusions(representation, seed, tune, tmp_path):
    tune(small_table=(0, 0))
    for whole in cases_for(representation, seed):
        with_exclusions(whole, seed).clf.save(tmp_path / "saved.json")
        case = with_exclusions(whole, seed)._replace(clf=aspx.load(tmp_path / "saved.json"))
        check_kinds(why := aspx.Explainer(case.clf, case.target), case, seed)
        for e in [row for row in whole.sigma if row not in case.sigma][:1]:
            with pytest.raises(AspxError, match=r"is excluded, since it has \w+ = "):
                why.prime_implicants(e)
            audit = aspx.audit(case.clf, pd.DataFrame([e, case.sigma[0]]), target=case.target)
            assert (audit.excluded, audit.index) == ((0,), (1,)) and "Left out: 1 row" in str(audit)
            assert "are excluded" in str(why.contrastive(case.sigma[0]))
            assert json.loads((tmp_path / "saved.json").read_text())["version"] == 2


@pytest.mark.parametrize("seed", range(3))
def test_an_ensemble_honours_exclusions(seed, tune):
    tune(small_table=(0, 0))
    case = with_exclusions(small_ensemble(seed), seed)
    with named("ensemble"):
        check_kinds(aspx.Explainer(case.clf), case, seed)


class ExcludingWorld(World):
    def __init__(self, case, seed):
        super().__init__(case)
        self.combinations = some_combinations(case, seed)
        self.why = aspx.Explainer(self.clf.excluding(self.combinations))

    def results(self, findings, pending):
        return [
            r for r in super().results(findings, pending) if not is_excluded(findings | r, self.combinations)
        ]


@seeds
@pytest.mark.parametrize("make", [random_naive_bayes, random_network])
def test_a_partial_case_meets_the_exclusions_of_what_is_recorded(seed, make):
    world = ExcludingWorld(make(seed), seed)
    for x in (x for x in world.patients(4) if not is_excluded(x, world.combinations)):
        target, pending = world.case.target, [o for o in world.case.observations if o not in x]
        sigma = [r | {target: world.decide(r)} for r in world.results({}, x)]
        expected = oracle.prime_implicants(sigma, list(x), x | {target: world.decide(x)}, target)
        assert checks.name_sets(world.why.prime_implicants(x)) == expected
        if not (chances := [(world.chance(x | r), world.decide(x | r)) for r in world.results(x, pending)]):
            with pytest.raises(aspx.AspxError, match="excluded whatever"):
                world.why.defeaters(x)
        else:
            partial_checks.check_defeaters(world, x)
            stands = sum(p for p, value in chances if value == world.decide(x)) / sum(p for p, _ in chances)
            assert world.why.same_decision(x) == pytest.approx(stands)
        for o, others in world.why.pros_and_cons(x).otherwise.items():
            assert not any(is_excluded(x | {o: value}, world.combinations) for value in others)


def test_rare_pairs_are_those_at_both_bounds():
    rows = [(0, 0)] * 1 + [(0, 1)] * 19 + [(1, 0)] * 19 + [(1, 1)] * 1
    data = pd.DataFrame(rows, columns=["a", "b"]).assign(c=[0, 1] * 20)
    clf = aspx.fit(data, "c")
    assert aspx.rare_pairs(clf, data, ratio=0.1) == [{"a": 0, "b": 0}, {"a": 1, "b": 1}]
    assert aspx.rare_pairs(clf, data, ratio=0.099) == aspx.rare_pairs(clf, data[1:-1], ratio=0.1) == []


def check_probable(why, x, value, population, options):
    """The population is of a row, its decision and its weight."""
    varying = {o for o in x if len(why.classifier.domains[o]) > 1}
    for precision in (0.6, 0.75, 1):
        shares = {}
        for kept in map(frozenset, oracle.subsets(x)):
            weights = Counter()
            for row, decision, weight in population:
                weights[decision == value] += weight * all(row.get(o) == x[o] for o in kept & varying)
            if total := weights[True] + weights[False]:
                shares[kept] = (
                    Fraction(weights[True]) / total,
                    Fraction(total) / sum(w for *_, w in population),
                )
        expected = oracle.minimal([kept for kept in shares if shares[kept][0] >= Fraction(str(precision))])
        found = why.probable_reasons(x, precision=precision, **options)
        assert checks.name_sets(found) == expected
        for answer, *figures in zip(found, found.precision, found.coverage, strict=True):
            assert figures == pytest.approx(shares[frozenset(answer)])
        smallest = why.probable_reasons(x, precision=precision, smallest=True, **options)
        assert checks.name_sets(smallest) == oracle.smallest(expected)


@seeds
@pytest.mark.parametrize("at_once", [True, False])
def test_probable_reasons_equal_brute_force(seed, at_once, tune):
    if not at_once:
        tune(switched_off={Accelerator.ALL_SUBSETS})
    check_probable_reasons(seed)


def check_probable_reasons(seed):
    for world in (World(random_network(seed)), World(random_naive_bayes(seed))):
        rows = world.patients(9) + [
            {o: e[o] for o in world.case.observations} for e in world.case.instances(9)
        ]
        for x in (*world.patients(2), rows[-1]):
            own = [(r, world.decide(r), world.chance(r)) for r in world.results({}, x)]
            check_probable(world.why, x, world.decide(x), own, {})
            seen = [{o: row[o] for o in x if o in row} for row in rows]
            among = pd.DataFrame(rows, columns=world.case.observations, dtype=object)
            check_probable(
                world.why, x, world.decide(x), [(r, world.decide(r), 1) for r in seen], {"among": among}
            )


@seeds
def test_a_program_reads_likely_at_its_own_levels(seed):
    (case, *_), rng = cases_for("table", seed), random.Random(seed)
    rows, o, why = rng.choices(case.sigma, k=12), case.observations[0], aspx.Explainer(case.clf, case.target)
    program = f"""level(500000;1000000). box(b). {{ allowed(b,"{o}",V) }} :- domain("{o}",V).
        allowed(b,O,V) :- observation(O), domain(O,V), O != "{o}".
        #show likely/4. #show has(V) : allowed(b,"{o}",V)."""
    answers = why.query(program, among=pd.DataFrame(rows))
    assert len(answers) == 2 ** len(case.clf.domains[o])
    for answer in answers:
        inside = [row for row in rows if (row[o],) in answer["has"]]
        assert set(answer["likely"]) == {
            ("b", c, v, level)
            for c in case.clf.classifications
            for v in case.clf.domains[c]
            for level in (500_000, 1_000_000)
            if inside and sum(row[c] == v for row in inside) * 10**6 >= level * len(inside)
        }


def test_a_population_is_asked_for_where_there_is_none(wide):
    x = wide.iloc[0]
    with pytest.raises(AspxError, match="too many to weigh; pass some rows with among="):
        aspx.Explainer(aspx.fit(wide, "class")).probable_reasons(x)
    with pytest.raises(AspxError, match="no distribution of its inputs; pass some rows with among="):
        aspx.Explainer(aspx.from_function(lambda rows: rows.a, {"a": [0, 1]}, "y")).probable_reasons({"a": 0})


def another(case, seed):
    """A classifier of some of the same observations and one more, with impossible inputs."""
    rng = random.Random(seed)
    domains = {o: case.clf.domains[o] for o in case.observations[1:]} | {"more": (0, 1)}
    rows = [x | {"y": rng.choice(case.clf.domains[case.target])} for x in oracle.assignments(domains)]
    rows = [row for row in rows if row["more"] == 0 or rng.random() < 0.7]
    return aspx.from_table(pd.DataFrame(rows), "y", partial=True), rows


@seeds
@pytest.mark.parametrize("tabulated", [True, False])
@pytest.mark.parametrize("make", [random_naive_bayes, random_network, small_ensemble])
def test_a_combined_classifier_equals_brute_force(seed, make, tabulated, tune):
    if not tabulated:
        tune(quick_table=(0, 0), small_table=(0, 0))
    first = with_exclusions(make(seed), seed) if seed % 2 else make(seed)
    second, rows = another(first, seed)
    both = aspx.combine({"old": first.clf, "new": second})
    sigma = [
        {o: e[o] for o in first.observations} | {"more": row["more"], "old": e[first.target], "new": row["y"]}
        for e in first.sigma
        for row in rows
        if oracle.agree(e, row, first.observations[1:]) and row["more"] in both.domains["more"]
    ]
    case, why = Case(both, sigma, list(both.observations), list(both.influences), "old"), aspx.Explainer(both)
    checks.check_boxes(why, case)
    for e in case.instances(3):
        checks.check_counterfactual(why, case, e, layered=False)
        checks.check_prime_implicants(why, case, e)
        paired = [row | {"both": (row["old"], row["new"])} for row in [e, *sigma]]
        expected = oracle.prime_implicants(paired, case.observations, paired[0], "both")
        found = checks.name_sets_of([[o for o, _ in x["reason"]] for x in why.query(DISAGREEMENT, e)])
        assert found == (expected if e["old"] != e["new"] else set())


@seeds
def test_a_combined_classifier_explains_partial_cases(seed):
    world = World(random_network(seed))
    why = aspx.Explainer(aspx.combine({"one": world.clf, "same": world.clf}), "same")
    for x in world.patients():
        assert list(why.prime_implicants(x)) == list(world.why.prime_implicants(x))


def test_bins_are_cut_at_both_sets_of_edges_and_labels_must_match():
    data = pd.DataFrame({"age": range(20, 80), "job": ["no", "yes"] * 30})
    data["old"] = data.age > 42
    old, new = (aspx.fit(data, "old", bins={"age": edges}) for edges in ([0, 40, 99], [0, 30, 50, 99]))
    both = aspx.combine({"a": old, "b": new})
    assert both.domains["age"] == ("<=30", "(30, 40]", "(40, 50]", ">50")
    assert both.predict(data).to_numpy().T.tolist() == [
        clf.predict(data)["old"].tolist() for clf in (old, new)
    ]
    assert both.predict_proba(data, "b").equals(new.predict_proba(data))
    with pytest.raises(AspxError, match="values of 'job': only some have 'yes', 'Yes'"):
        aspx.combine({"a": old, "b": aspx.fit(data.replace("yes", "Yes"), "old", bins=2)})


def test_the_commands_propose_exclusions_apply_them_and_compare(cli, tmp_path):
    data, pairs, saved = tmp_path / "data.csv", tmp_path / "pairs.json", tmp_path / "saved.json"
    pd.DataFrame({"a": [0, 1] * 20, "b": [0, 1] * 20, "y": [0, 1] * 20}).to_csv(data, index=False)
    assert "2 rare pairs" in cli("rare-pairs", data, "--target", "y", "--ratio", "0.1", "--out", pairs).output
    cli("fit", data, "--target", "y", "--exclusions", pairs, "--out", saved)
    for model in ([saved], [data, "--target", "y", "--exclusions", pairs]):
        assert "it has a = 0 with b = 1" in cli("explain", *model, "--set", "a=0", "--set", "b=1").output
    words = ["--row", "0", "--data", data, "--kind", "probable-reasons", "--among", data]
    assert "100% of the 20 agreeing rows" in cli("explain", saved, *words).output
    aspx.from_function(lambda rows: 0 * rows.a, {"a": [0, 1], "y": [0, 1]}, "y").save(tmp_path / "new.json")
    assert "20 rows, from 1 to 0: a = 1" in cli("compare", saved, tmp_path / "new.json", data).output
    pairs.write_text("[{")
    assert (
        "pairs.json: this is not valid JSON"
        in cli("predict", saved, "--data", data, "--exclusions", pairs).output
    )
