"""Weakens each rule of each encoding in every way, and prints the mutants that no check notices.

    python tests/mutants.py [critical forces/weights ...]

A mutant lacks one rule or one condition. Where a variable would then be unsafe, the condition stays and one
of its arguments becomes `_`. A condition with no safe mutant, and a mutant that runs out of time, are listed
apart, since neither shows anything of the checks. Each mutant has a process of its own, which can be killed.
A survivor needs a test, or an entry in `EQUIVALENT` that says why it gives the same answers.
"""

import functools
import gc
import multiprocessing
import os
import random
import re
import shutil
import signal
import sys
import tempfile
from collections import Counter
from pathlib import Path

# ruff: noqa: E402
TESTS = Path(__file__).resolve().parent
sys.path += [str(TESTS.parent), *(str(TESTS / folder) for folder in ("support", "definitions", "showing"))]

import checks
import clingo
import partial_checks
import point_checks
import test_audit
import test_bare_claims as bare_claims
import test_bare_encodings as bare
import test_doubt
import test_encodings
import test_ensemble_points as trees
import test_knowledge
import test_networks
import test_raw_numbers
import worlds
from clingo import ast
from clingo.ast import ASTType
from random_classifiers import cases_for, random_naive_bayes, random_network, random_table

import aspx
from aspx._asp import library
from aspx._asp.accelerators import Accelerator
from aspx._classifiers.backends import named
from aspx._tuning import tuned

SEEDS, CPU_SECONDS_FOR_A_TRIAL = 15, 4
INCLUDE = re.compile("^#include.*\n", re.MULTILINE)


def each_instance(check, *backends):
    """Makes a check of one seed from a check of `(why, case, e)`."""

    def run(seed):
        for why, case in explained(seed, backends):
            for e in case.instances():
                check(why, case, e)

    return run


def each_case(check, *backends):
    """Likewise, from a check of `(why, case)`."""
    return lambda seed: [check(why, case) for why, case in explained(seed, backends)]


def each_patient(check):
    """Likewise, from a check of `(world, x)`."""
    worlds = (random_naive_bayes, random_network)
    return lambda seed: [
        check(world, x)
        for world in (partial_checks.World(make(seed)) for make in worlds)
        for x in world.patients()
    ]


def once(check):
    return lambda seed: seed or check()


@functools.cache
def cases(backend, seed):
    binary = [random_table(seed, binary=True)] if backend in checks.TABLED else []
    return [*cases_for(backend, seed), *binary, random_naive_bayes(seed, binary=True)]


def explained(seed, backends):
    for backend in backends:
        for case in cases(backend, seed):
            with named(backend):
                why = aspx.Explainer(case.clf, case.target)
            yield why, case


def minimum_cardinality(why, case, e):
    if all(len(case.clf.domains[x]) <= 2 for x in (*case.observations, case.target)):
        checks.check_minimum_cardinality(why, case, e)


def recourse(why, case, e):
    partial_checks.check_recourse(why, case, e, repr(e))


def exhaustive_counterfactual(why, case, e):
    with tuned(searches_weights_locally=False, lists_sums=False):
        checks.check_counterfactual(why, case, e)


def protected_flips(seed):
    with tempfile.TemporaryDirectory() as folder:
        test_audit.test_flips_beyond_the_data_equal_brute_force(Path(folder), False, seed)


def probable_reasons(seed):
    with tuned(switched_off={Accelerator.ALL_SUBSETS}):
        test_knowledge.check_probable_reasons(seed % 3)


def both_readings(seed):
    for reading in ("monotonic", "stochastic"):
        bare.test_pros_and_cons_follow_one_reading_and_keep_to_their_layer(seed, reading)


def programs_on(backend, sort, *programs):
    """Makes a check of one seed from some programs about points or boxes."""

    def run(seed):
        world = worlds.world_of(sort, seed)
        with named(backend):
            why = aspx.Explainer(world.clf, world.target)
        point_checks.check_programs(why, world, random.Random(seed), programs)

    return run


def in_stock_clingo(sort, *programs):
    """Likewise, with no propagator."""
    return lambda seed: point_checks.check_in_stock_clingo(
        worlds.world_of(sort, seed), random.Random(seed), programs
    )


def each_ensemble(check):
    """Makes a check of one seed from a check of a recipe for an ensemble."""
    recipes = list(trees.RECIPES)
    return lambda seed: seed < len(recipes) and check(recipes[seed])


ANY_POINTS = point_checks.points_that_may_not_exist
AVOIDING = point_checks.boxes_that_avoid
COUNTERFACTUAL = [
    each_instance(checks.check_counterfactual, "table", "scan"),
    each_case(test_encodings.check_plain_facts, "table"),
]
SMALL_GROUNDING = once(test_encodings.test_helper_predicates_ground_no_more_than_they_must)
FEW_EXTERNALS = once(test_networks.test_only_the_needed_external_atoms_are_grounded)
EXACT_TIE = once(test_encodings.test_an_exact_tie_of_integer_weights_goes_to_the_earlier_class)

# Each encoding's checks. A check takes a seed, and raises if aspx disagrees with the oracle.
CHECKS = {
    "critical": COUNTERFACTUAL,
    "potential": COUNTERFACTUAL,
    "relevance": COUNTERFACTUAL,
    "prime_implicants": [SMALL_GROUNDING, each_instance(checks.check_prime_implicants, "table")],
    "contrastive": [each_instance(checks.check_contrastive, "table")],
    "minimum_cardinality": [each_instance(minimum_cardinality, "table")],
    "recourse": [
        once(test_encodings.test_recourse_costs_one_where_no_cost_is_stated),
        each_instance(recourse, "table"),
    ],
    "necessary": [
        bare.test_necessary_observations_are_those_whose_change_flips_the_explanandum,
        each_instance(partial_checks.check_attribution, "table"),
    ],
    "defeaters": [each_patient(partial_checks.check_defeaters)],
    "pros_and_cons": [both_readings, each_patient(partial_checks.check_pros_and_cons)],
    "widened": [
        bare.test_widening_gives_every_maximal_box_that_forces_the_decision,
        each_instance(test_raw_numbers.check_widened, "table"),
    ],
    "clashes": [each_case(test_doubt.check_clashes, "table")],
    "likely": [test_knowledge.test_a_program_reads_likely_at_its_own_levels],
    "probable_reasons": [probable_reasons],
    "disagreement_reasons": [bare.test_a_reason_for_disagreement_forces_every_classification],
    "protected_flip": [bare.test_twins_are_possible_and_never_move_to_missing, protected_flips],
    "forces": [each_case(checks.check_boxes, "table")],
    "forces/table": [SMALL_GROUNDING, each_case(checks.check_boxes, "table")],
    "forces/diagram": [each_case(checks.check_boxes, "diagram")],
    "forces/network": [FEW_EXTERNALS, each_case(checks.check_boxes, "network")],
    "forces/weights": [
        SMALL_GROUNDING,
        EXACT_TIE,
        bare.test_boxes_over_small_weights_with_ties_and_zeros,
        each_case(checks.check_boxes, "weights"),
    ],
    "avoids": [
        once(bare_claims.test_only_what_the_facts_leave_open_is_external),
        in_stock_clingo("table", AVOIDING),
        programs_on("diagram", "table", AVOIDING),
        programs_on("weights", "naive_bayes", AVOIDING),
        programs_on("scan", "table", AVOIDING),
    ],
    "points": [
        bare_claims.test_points_are_rows_and_alike_binds_both_ways,
        programs_on("diagram", "table", point_checks.one_point),
    ],
    "points/table": [bare_claims.test_points_are_rows_and_alike_binds_both_ways],
    "points/diagram": [programs_on("diagram", "table", ANY_POINTS)],
    "points/network": [
        once(bare_claims.test_only_what_the_facts_leave_open_is_external),
        bare_claims.test_points_are_rows_and_alike_binds_both_ways,
        programs_on("scan", "table", ANY_POINTS),
    ],
    "points/trees": [
        each_ensemble(trees.test_the_facts_agree_with_brute_force_in_stock_clingo),
        once(trees.test_at_a_tie_a_decision_is_lost_only_if_some_tree_speaks_against_it),
        once(trees.test_the_facts_leave_free_whatever_is_not_read),
        once(trees.test_the_rules_for_trees_leave_the_facts_of_a_table_alone),
        once(lambda: trees.test_claims_about_two_inputs_equal_brute_force("forest with ties", "facts")),
        once(lambda: trees.test_decides_and_likelier_equal_brute_force("forest with ties", "facts")),
    ],
    "points/weights": [bare_claims.test_points_over_small_weights_with_ties_and_zeros],
    "points/likelier": [
        in_stock_clingo("network", ANY_POINTS),
        bare_claims.test_weights_allow_likelier_just_where_the_odds_are_better,
    ],
    "likelier": [
        once(bare_claims.test_no_point_is_likelier_than_one_that_does_not_exist),
        once(bare_claims.test_only_what_the_facts_leave_open_is_external),
        bare_claims.test_weights_allow_likelier_just_where_the_odds_are_better,
        programs_on("table", "network", ANY_POINTS),
    ],
    "claims/monotone": [bare_claims.test_the_answers_of_monotone_are_its_violations],
    "claims/irrelevant": [bare_claims.test_the_answers_of_irrelevant_are_its_violations],
    "claims/implies": [bare_claims.test_the_answers_of_implies_are_its_violations],
    "claims/equivalent": [bare_claims.test_the_answers_of_equivalent_are_its_violations],
    "support/one_of_the_rows": [bare_claims.test_one_of_the_points_is_one_of_the_rows],
    "support/any_instance": COUNTERFACTUAL,
    "support/contexts": COUNTERFACTUAL,
    "support/rows": [SMALL_GROUNDING, *COUNTERFACTUAL],
    "support/witnesses": [bare.test_each_influence_has_witnesses_of_its_own_kind, *COUNTERFACTUAL],
    "support/some_instance": [each_case(checks.check_shared_implicants, "table")],
    "support/find_pivot": [
        bare.test_a_pivot_is_sought_among_possible_inputs,
        each_instance(exhaustive_counterfactual, "weights"),
    ],
    "support/cost_bound": [
        once(bare.test_reduced_costs_count_under_their_own_key_alone),
        once(checks.check_smallest_on_many_features),
        each_instance(checks.check_prime_implicants, "weights"),
        each_instance(recourse, "weights"),
    ],
}

EMPTY_BOX = "another variable's value leaves the box empty, and no answer has an empty box"
NO_MORE = "a box that allows an observation some other variable's value holds no more evaluations"
NO_ATOM = "a heuristic applies only to atoms that a rule can derive"
NOT_BOUNDED = "a box bounds the observations alone"
UNREAD = "forces.lp reads only a classification's own values"
ONE_PLACE = "a context's two lengths give the place of A among B's influencers"
UPWARD = "any step leads up, and every margin above one that is reached is reached too"
BOTH_WAYS = (
    "either rule implies the other; with both, the propagator always sees the same values left to each"
)
TWO_CLASSES = "with two classes, each of V and R gives the other"
PARTING = "points that gain different steps do part so; _parts/4 only tells the solver sooner"
EXTRA_ROWS = "only _seen/6 reads it, at B's own places, in rows that are about B"

# Why each mutant that survives gives the same answers.
EQUIVALENT = {
    "avoids": {
        "_by_weights(C): without _prior(_,_)": "it is true of any two classes, however represented",
        "_attains(Box,C,V) #3: _escapes(Box,_,W) for _escapes(Box,C,W)": "weights have one classification",
        "_attains(Box,C,V) #3: domain(_,V) for domain(C,V)": "the last rule reads only C's own values",
    },
    "claims/irrelevant": {
        "on(decision): decides(_,E,V) for decides(one,E,V)": "the next condition rules out the other point",
    },
    "clashes": {
        "clash(O,V): without observation(O)": NOT_BOUNDED,
        "allowed(findings,O,V): without observation(O)": NOT_BOUNDED,
        "allowed(findings,O,V) #2: without observation(O)": NOT_BOUNDED,
        "allowed(findings,O,V) #2: domain(_,V) for domain(O,V)": NO_MORE,
    },
    "contrastive": {"change(O,V): domain(_,V) for domain(O,V)": EMPTY_BOX},
    "defeaters": {
        "result(O,V): domain(_,V) for domain(O,V)": EMPTY_BOX,
        "result(O,V): without not current(O,V)": "an observation that stays unobserved is in no minimal set",
        "allowed(results,O,V) #2: without not _in(O)": "no part of a minimal set overturns the decision",
        "#false: without explanandum(E)": "the classifier that it is given has one classification",
    },
    "disagreement_reasons": {
        "reason(O,V): without observation(O)": NOT_BOUNDED,
        "allowed(disagreement,O,V): without observation(O)": NOT_BOUNDED,
        "allowed(disagreement,O,V) #2: without observation(O)": NOT_BOUNDED,
        "allowed(disagreement,O,V) #2: domain(_,V) for domain(O,V)": NO_MORE,
    },
    "forces/diagram": {"_escapes(Box,C,V): domain(_,V) for domain(C,V)": UNREAD},
    "forces/network": {"possible(Box): without box(Box)": "only a box has the external atom"},
    "forces/table": {"_escapes(Box,C,V): domain(_,V) for domain(C,V)": UNREAD},
    "forces/weights": {
        "_beats(Box,R,V) #2: _rival(V,_) for _rival(V,R)": "R is not V, and counts only if it is alive",
        "_down_to(Box,V,R,O,N): _step(_,R,O,M,N) for _step(V,R,O,M,N)": UPWARD,
        "_down_to(Box,V,R,O,N): _step(V,_,O,M,N) for _step(V,R,O,M,N)": UPWARD,
        "_down_to(Box,V,R,O,N): _step(V,R,_,M,N) for _step(V,R,O,M,N)": UPWARD,
    },
    "minimum_cardinality": {"setting(O,V): domain(_,V) for domain(O,V)": EMPTY_BOX},
    "necessary": {
        "allowed(rest,O,V) #2: domain(_,V) for domain(O,V)": NO_MORE,
        "#false: without current(E,V)": "the box holds the instance, so it can force no other value",
    },
    "points": {"#false: no rule": BOTH_WAYS, "#false #2: no rule": BOTH_WAYS},
    "points/likelier": {
        "_better_odds(P,Q,V): without _by_log_odds": "only then is it read; this saves grounding the sums",
        "_better_odds(P,Q,V): without _rival(V,R)": "a class has no steps against itself",
        "_better_odds(P,Q,V): _step(_,R,O,M,N) for _step(V,R,O,M,N)": TWO_CLASSES,
        "_better_odds(P,Q,V): _step(V,_,O,M,N) for _step(V,R,O,M,N)": TWO_CLASSES,
        "_better_odds(P,Q,V): _step(_,R,O,M,N) for _step(V,R,O,M,N) #2": TWO_CLASSES,
        "_better_odds(P,Q,V): _step(V,_,O,M,N) for _step(V,R,O,M,N) #2": TWO_CLASSES,
    },
    "points/weights": {
        "_falls_to(P,V,R,O,N): _step(_,R,O,M,N) for _step(V,R,O,M,N)": UPWARD,
        "_falls_to(P,V,R,O,N): _step(V,_,O,M,N) for _step(V,R,O,M,N)": UPWARD,
        "_falls_to(P,V,R,O,N): _step(V,R,_,M,N) for _step(V,R,O,M,N)": UPWARD,
    },
    "points/trees": {
        "_evaluated(P): without not _on_demand": "every point that is not excluded has an evaluation",
        "decides(P,C,V): without _tree(_)": "any other facts derive the one decision that it allows",
        "decides(P,C,V): without not _on_demand": "the propagator gives the one decision that it allows",
        "_at_most(P,K,(R+1): _column(_,_,Top) for _column(K,_,Top)": "no split reads the ranks above the top",
        "_share(P,Q,O) #2: no rule": PARTING,
        "_parts(P,Q,F,T): without _versus(P,Q)": PARTING,
        "_parts(P,Q,F,T): _may_beat(F,T,_,M,N) for _may_beat(F,T,K,M,N)": PARTING,
        "_parts(P,Q,F,T): _may_beat(F,T,K,_,N) for _may_beat(F,T,K,M,N)": PARTING,
        "_parts(P,Q,F,T): _may_beat(F,T,K,M,_) for _may_beat(F,T,K,M,N)": PARTING,
        "_parts(P,Q,F,T): _column(_,O,_) for _column(K,O,_)": PARTING,
        "_parts(P,Q,F,T): without not _share(P,Q,O)": PARTING,
        "_parts(P,Q,F,T): without _visits(P,M)": PARTING,
        "_parts(P,Q,F,T): without _visits(Q,N)": PARTING,
        "_drops(P,Q,F,T,I): _parts(_,Q,F,T) for _parts(P,Q,F,T)": PARTING,
        "_drops(P,Q,F,T,I): _parts(P,Q,_,T) for _parts(P,Q,F,T)": PARTING,
        "_drops(P,Q,F,T,I): _parts(P,Q,F,_) for _parts(P,Q,F,T)": PARTING,
        "_drops(P,Q,F,T,I): without _stair(F,T,I,_)": "only 0 is no step, and every point gains that",
        "_down_by(P,Q,J,D): without D < #sup": "no sum reaches it; this saves grounding one",
        "_may_fall(P,Q,J): without _falls_by(J,Least,_)": "a telling fall is more than the least",
        "#false #5: without _grows_by(V,_)": "only a softmax of one class has none, and no library fits one",
    },
    "potential": {
        "_opposed(A,V,B,W,K,V2,W2): _case(_,V,B,W,K) for _case(A,V,B,W,K)": ONE_PLACE,
        "_opposed(A,V,B,W,K,V2,W2): _case(_,V2,B,W2,K) for _case(A,V2,B,W2,K)": ONE_PLACE,
    },
    "prime_implicants": {
        "_kept(O,V): current(_,V) for current(O,V)": "all of an observation's atoms go with its keep/1",
        "allowed(implicant,O,V) #2: domain(_,V) for domain(O,V)": NO_MORE,
    },
    "probable_reasons": {
        "allowed(reason,O,V): without observation(O)": NOT_BOUNDED,
        "allowed(reason,O,V) #2: without observation(O)": NOT_BOUNDED,
        "allowed(reason,O,V) #2: domain(_,V) for domain(O,V)": NO_MORE,
    },
    "protected_flip": {
        "#false: twin(_,O,missing) for twin(2,O,missing)": "the next condition rules out the first twin",
    },
    "recourse": {"change(O,V): domain(_,V) for domain(O,V)": EMPTY_BOX},
    "support/contexts": {
        "_after(R,B,I,(): _about(R,_) for _about(R,B)": EXTRA_ROWS,
        "_after(R,B,I,(): _place(_,_,I) for _place(_,B,I)": EXTRA_ROWS,
    },
    "support/find_pivot": {
        "allowed(2,O,U): domain(_,U) for domain(O,U)": EMPTY_BOX,
        "allowed(1,O,U): allowed(_,O,U) for allowed(2,O,U)": "an atom cannot support itself",
    },
    "support/rows": {"_about(R,B): holds(R,_,_) for holds(R,B,_)": "a whole row has every classification"},
    "support/some_instance": {
        "current(O,V): domain(_,V) for domain(O,V)": "aspx keeps current/2 to the instances asked about",
    },
    "support/witnesses": {
        "_sample(A,V,B,W,K,R): _seen(S,_,V,B,W,K) for _seen(S,A,V,B,W,K)": ONE_PLACE,
        "_first(A,V,B,W,P): _sample(_,V,B,W,K,R) for _sample(A,V,B,W,K,R)": ONE_PLACE,
        "_first(A,V,B,W,P): _sample(_,V2,B,W2,K,S) for _sample(A,V2,B,W2,K,S)": ONE_PLACE,
    },
    "widened": {
        "#heuristic: without keep(O)": NO_ATOM,
        "#heuristic: without domain(O,V)": NO_ATOM,
        "allowed(widened,O,V) #2: without observation(O)": NOT_BOUNDED,
        "allowed(widened,O,V) #2: domain(_,V) for domain(O,V)": NO_MORE,
    },
}


def conditions(node):
    """Each literal of a body or a condition, with a function that puts others in its place in the node."""
    for key in node.child_keys:
        child = getattr(node, key)
        single = isinstance(child, ast.AST)
        parts = [child] if single else list(child or ())
        for at, part in enumerate(parts):

            def put(new, key=key, at=at, parts=parts, single=single):
                return node.update(**{key: new[0] if single else [*parts[:at], *new, *parts[at + 1 :]]})

            if key in ("body", "condition"):
                yield part, put
            for literal, inner in conditions(part):
                yield literal, lambda new, put=put, inner=inner: put([inner(new)])


def loosened(literal):
    """The literal with `_` for one of its atom's arguments, in every way."""
    if literal.ast_type != ASTType.Literal or literal.atom.ast_type != ASTType.SymbolicAtom:
        return
    function = literal.atom.symbol
    arguments = list(function.arguments)
    for at in (at for at, argument in enumerate(arguments) if str(argument) != "_"):
        blanked = [*arguments[:at], ast.Variable(literal.location, "_"), *arguments[at + 1 :]]
        yield literal.update(atom=literal.atom.update(symbol=function.update(arguments=blanked)))


def is_safe(statement):
    control = clingo.Control(logger=lambda code, message: None)
    control.add(str(statement))
    try:
        control.ground([("base", [])])
    except RuntimeError:
        return False
    return True


def mutants(text):
    """The name of each, and its text, or None for a condition that has no safe one.

    A name has the rule's head, numbered from the second rule with that head, and then the change.
    """
    statements, heads = [], Counter()
    ast.parse_string(INCLUDE.sub("", text), statements.append)
    for at, statement in enumerate(statements):
        if statement.ast_type not in (ASTType.Rule, ASTType.Minimize, ASTType.Heuristic, ASTType.External):
            continue
        head = re.search(r"#(false|heuristic)|:~|\b_?[a-z]\w*\(.*?\)|\b_\w+", str(statement))[0]
        head = numbered(head, heads)
        weaker, literals = {"no rule": ""}, Counter()
        for literal, put in conditions(statement):
            name = numbered(str(literal), literals)
            tried = {f"without {name}": put([])}
            if not is_safe(put([])):
                tried = {f"{looser} for {name}": put([looser]) for looser in loosened(literal)}
            weaker |= (safe := {change: rule for change, rule in tried.items() if is_safe(rule)})
            if not safe:
                yield f"{head}: without {name}", None
        for change, mutant in weaker.items():
            kept = [*INCLUDE.findall(text), *statements[:at], mutant, *statements[at + 1 :]]
            yield f"{head}: {change}", "\n".join(map(str, kept))


def numbered(name, seen):
    seen[name] += 1
    return name if seen[name] == 1 else f"{name} #{seen[name]}"


def fate(name, text, folder, trials):
    """What the checks make of this text in the encoding's place.

    The trial that kills it moves to the front, since it often kills the next mutant too.
    """
    (folder / f"{name}.lp").write_text(text, encoding="utf-8")
    reached = multiprocessing.RawValue("i")
    if pid := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        if status == 1:
            trials.insert(0, trials.pop(reached.value))
        return {0: "survived", 1: "killed", -signal.SIGPROF: "endless"}.get(status, "crashed")
    try:
        library.encodings_path = aspx.encodings_path = lambda: folder
        library.DIGESTS[name] = library.digest(text)  # so the accelerators run with the mutant
        for reached.value, (check, seed) in enumerate(trials):
            signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_FOR_A_TRIAL)
            check(seed)
        os._exit(0)
    finally:
        os._exit(1)


def fates_of(name, root):
    """The name and the fate of each of this encoding's mutants."""
    trials = [(check, seed) for seed in range(SEEDS) for check in CHECKS[name]]
    # This tries the real encoding, and leaves the imports done and the cases built for every child.
    for check, seed in trials:
        check(seed)
    gc.freeze()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(root, Path(scratch, "encodings")))
        real = (root / f"{name}.lp").read_text(encoding="utf-8")
        if fate(name, real, folder, trials[: len(CHECKS[name])]) != "survived":
            sys.exit(f"{name}: the checks fail on a copy of the real encoding")
        for mutant, text in mutants(real):
            yield mutant, "unsafe" if text is None else fate(name, text, folder, trials)


def main(names):
    root, counts = aspx.encodings_path(), Counter()
    shipped = sorted(path.relative_to(root).with_suffix("").as_posix() for path in root.rglob("*.lp"))
    if unchecked := [name for name in names or shipped if name not in CHECKS]:
        sys.exit(f"no checks for {', '.join(unchecked)}; add them to CHECKS")
    if gone := sorted({*CHECKS, *EQUIVALENT}.difference(shipped)):
        sys.exit(f"no encoding is named {', '.join(gone)}; remove the checks and the reasons")
    for name in names or shipped:
        unused = set(EQUIVALENT.get(name, ()))
        for mutant, outcome in fates_of(name, root):
            if outcome == "survived" and mutant in unused:
                unused.remove(mutant)
                outcome = "equivalent"
            counts[outcome] += 1
            if outcome not in ("killed", "equivalent"):
                print(f"{outcome}: {name}: {mutant}", flush=True)
        for mutant in sorted(unused):
            counts["stale reasons"] += 1
            print(f"stale reason: {name}: {mutant}", flush=True)
    outcomes = ("killed", "endless", "equivalent", "survived", "crashed", "unsafe", "stale reasons")
    print(", ".join(f"{counts[outcome]} {outcome}" for outcome in outcomes))
    sys.exit(bool(counts["survived"] or counts["crashed"] or counts["stale reasons"]))


if __name__ == "__main__":
    main(sys.argv[1:])
