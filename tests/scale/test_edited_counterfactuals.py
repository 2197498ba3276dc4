"""Edited counterfactual encodings read the whole table, up to a limit past which they are refused."""

import itertools

import numpy as np
import pandas as pd
import pytest

import aspx


def edited(folder, name, old, new):
    """Put a copy of an encoding in the folder, with one change."""
    text = (aspx.encodings_path() / name).read_text("utf-8")
    assert old in text
    (folder / name).write_text(text.replace(old, new), "utf-8")
    return folder


def sources(influences):
    return {influence.source for influence in influences}


@pytest.mark.slow
def test_edits_that_count_rows_see_every_evaluation_of_voting(votes, tmp_path):
    """Both edits turn on exact counts over the whole table, so they would notice rows that were left out."""
    clf, x = aspx.fit(votes, "party"), votes.iloc[0].drop("party")
    names = list(x.index)

    # An axis for each vote, on which 0 is the instance's own value and 1 the other.
    values = [(x[name], "no" if x[name] == "yes" else "yes") for name in names]
    parties = np.asarray(clf.predict(pd.DataFrame(itertools.product(*values), columns=names)))
    agrees = (parties == parties[0]).reshape([2] * 16)
    support, swings = {}, {}
    for axis, name in enumerate(names):
        own, other = agrees.take(0, axis), agrees.take(1, axis)
        support[name], swings[name] = int(own.sum()), int((own & ~other).sum())
    third, eighth = sorted(support.values())[-3], sorted(swings.values())[-8]
    critical = {name for name in names if support[name] == third}
    potential = {name for name in names if swings[name] >= eighth} - critical
    assert critical and 0 < len(potential) < 15

    rows = f"current(A,V), current(B,W), #count{{ R : holds(R,A,V), holds(R,B,W) }} = {third}"
    edited(tmp_path, "critical.lp", "_changes(R,B) : _isolates(R,A,B)", rows)
    contexts = f"#count{{ K : _opposed(A,V,B,W,K,_,_) }} >= {eighth}, not _critical(A,B)"
    edited(tmp_path, "potential.lp", "not _critical(A,B)", contexts)
    found = aspx.Explainer(clf, encodings=tmp_path).counterfactual(x, timeout=None)
    assert sources(found.critical) == critical
    assert sources(found.potential) == potential


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ([2] * 17, "131,072 evaluations, over the limit of 76,923 for"),
        ([2] * 40, "evaluations, over the limit of 33,057 for"),
        ([50] * 3, "125,000 evaluations, over the limit of 62,500 for"),
    ],
)
def test_a_larger_table_is_refused_and_within_still_answers(sizes, message, tmp_path):
    columns = {f"x{at}": [f"v{row % size}" for row in range(100)] for at, size in enumerate(sizes)}
    frame = pd.DataFrame(columns | {"class": ["a", "b"] * 50})
    folder = edited(tmp_path, "potential.lp", ", W2 != W", "")
    why = aspx.Explainer(aspx.fit(frame, "class"), encodings=folder)
    with pytest.raises(aspx.AspxError, match=f"{message}.*within="):
        why.counterfactual(frame.iloc[0])
    near = why.counterfactual(frame.iloc[0], within=1)
    assert sources(near.critical) | sources(near.potential) == set(columns)
