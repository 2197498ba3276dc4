"""Draws claims about a world, and holds each verdict to brute force."""

import oracle
import pandas as pd
import pytest
import worlds

import aspx
from aspx._classifiers.backends import named
from aspx.claims import Equivalent, Implies, Irrelevant, Monotone, Never


def has_numbers(world, o):
    return all(isinstance(value, int) for value in world.domains[o])


def draw_given(world, rng):
    """Conditions on up to two observations: a value, a list of values, or a range."""
    given = {}
    for o in rng.sample(world.observations, min(rng.choice([0, 1, 1, 2]), len(world.observations))):
        values = world.domains[o]
        options = [rng.choice(values), rng.sample(values, rng.randint(1, len(values)))]
        if has_numbers(world, o):
            low, high = sorted(rng.choices(values, k=2))
            options.append((low - rng.choice([0, 0.5]), high + rng.choice([0, 0.5])))
        given[o] = rng.choice(options)
    return given


def draw_on(world, rng):
    return rng.choice(["decision", "probability"]) if world.target in world.probable else "decision"


def monotone(world, rng, given, sigma):
    target, on = world.target, draw_on(world, rng)
    raised = rng.choice(world.observations)
    toward = rng.choice(world.domains[target])
    values = world.domains[raised]
    has_order = has_numbers(world, raised) or "ensemble" in world.backends or len(values) < 2
    options = [(None, values), ("falling", values[::-1])] if has_order else []
    if len(values) > 1:
        listed = rng.sample(values, rng.randint(2, len(values)))
        options.append((listed, listed))
    order, in_order = rng.choice(options)

    def loses(earlier, later):
        if on == "probability":
            return world.likelier(earlier, later, target, toward)
        return earlier[target] == toward != later[target]

    claim = Monotone(raised, toward, order=order, on=on, given=given)
    if not oracle.meeting(sigma, {raised: in_order}):
        return claim, None
    return claim, oracle.monotone_violations(sigma, world.observations, raised, in_order, loses)


def irrelevant(world, rng, given, sigma):
    target, on = world.target, draw_on(world, rng)
    changed = rng.sample(world.observations, min(rng.choice([1, 1, 2]), len(world.observations)))

    def differ(one, other):
        if on == "probability":
            return any(world.likelier(one, other, target, value) for value in world.domains[target])
        return one[target] != other[target]

    claim = Irrelevant(changed, on=on, given=given)
    return claim, oracle.irrelevance_violations(sigma, world.observations, changed, differ)


def implies(world, rng, given, sigma):
    values = world.domains[world.target]
    then = rng.sample(values, rng.randint(1, max(len(values) - 1, 1)))
    claim = Implies(given, then if len(then) > 1 else then[0])
    return claim, oracle.implication_violations(sigma, world.target, then)


def equivalent(world, rng, given, sigma):
    """The other has another threshold, or is a partial table with perhaps one decision changed."""
    target = world.target
    if world.masses and not {"combined"} & set(world.backends) and rng.random() < 0.7:
        other = worlds.with_threshold(world, rng)
        clf, theirs = other.clf, other.sigma
    elif "ensemble" in world.backends:
        clf, theirs = world.clf, world.sigma
    else:
        theirs = [{x: row[x] for x in (*world.observations, target)} for row in world.sigma]
        rng.choice(theirs)[target] = rng.choice(world.domains[target])
        if len(theirs) > 1:
            theirs.remove(rng.choice(theirs))
        columns = {x: pd.Categorical([row[x] for row in theirs], world.domains[x]) for x in theirs[0]}
        clf = aspx.from_table(pd.DataFrame(columns), target, partial=True)
    claim = Equivalent(clf, given=given)
    if not set(map(world.key, sigma)) & set(map(world.key, theirs)):
        return claim, None
    return claim, oracle.equivalence_violations(sigma, theirs, world.observations, target)


def never(world, rng, given, sigma):
    """A user's own statement that an observation is irrelevant. Its #minimize must lose no row."""
    o = rng.choice(world.observations)
    program = f"""
        point(1..2). alike(1,2,O) :- observation(O), O != "{o}".
        :- explanandum(E), decides(1,E,V), decides(2,E,V).
        #minimize{{ N,O : value(1,O,V), position(O,V,N) }}.
    """

    def differ(one, other):
        return one[world.target] != other[world.target]

    return Never(program), oracle.irrelevance_violations(world.sigma, world.observations, [o], differ)


CLAIMS = (monotone, monotone, irrelevant, implies, equivalent, never)


def check_claims(world, backend, rng, kinds=CLAIMS):
    """Check a claim of each kind, with and without data. Give the statuses."""
    statuses = []
    for kind in kinds:
        given = {} if kind is never else draw_given(world, rng)
        sigma = oracle.meeting(world.sigma, given)
        claim, violations = kind(world, rng, given, sigma)
        rows = rng.choices(world.sigma, k=5) if rng.random() < 0.6 else None
        # Only some backends can represent the two classifiers that an equivalence combines.
        name = "combined" if kind is equivalent and backend not in worlds.TABLED else backend
        with named(name):
            if violations is None or not sigma:
                with pytest.raises(aspx.AspxError, match=r"no possible input|no value in the order"):
                    aspx.verify(world.clf, [claim], target=world.target)
            else:
                statuses.append(check_verdict(world, claim, violations, rows))
    return statuses


def check_verdict(world, claim, violations, rows):
    labels = list("vwxyz")
    data = None if rows is None else pd.DataFrame(rows, labels)[world.observations]
    (verdict,) = aspx.verify(world.clf, [claim], target=world.target, data=data)
    assert verdict.status == ("violated" if violations else "proved"), (claim, verdict)
    if not violations:
        assert (verdict.counterexample, tuple(verdict.rows)) == (None, ())
        return verdict.status

    found = tuple(world.key(world.clf.evaluate(x)) for x in verdict.counterexample)
    expected = {tuple(map(world.key, violation)) for violation in violations}
    assert found in expected, (claim, verdict)
    taking_part = {key for violation in expected for key in violation}
    in_data = {label: world.key(row) for label, row in zip(labels, rows or (), strict=False)}
    assert list(verdict.rows) == [label for label, key in in_data.items() if key in taking_part], claim
    assert not verdict.rows or set(found) & set(in_data.values())
    return verdict.status
