"""The broad groups that hold flagged rows."""

import itertools

import numpy as np
import pytest

from aspx._arrays import UNOBSERVED
from aspx._variables.bins import NumberType, split_bins
from aspx._variables.domain import Domain
from aspx._variables.schema import Schema
from aspx._variables.subgroups import broad_groups

# Each age from 0 to 59 is its own code.
AGES = split_bins(range(59), NumberType(whole=True))
SCHEMA = Schema(
    [Domain("age", [*AGES.labels, None], AGES), Domain("job", ["no", "yes"]), Domain("town", list("abc"))],
    [Domain("y", [0, 1])],
)
POINTS = np.array(list(itertools.product([*range(61), UNOBSERVED], range(2), range(3))))
AGE, JOB, TOWN = POINTS.T


@pytest.mark.parametrize(
    ("flags", "conditions"),
    [
        ((AGE >= 30) & (AGE <= 44) & (JOB == 0), [{"age": "30 to 44", "job": "no"}]),
        ((AGE >= 50) & (AGE < 60), [{"age": "50 and over"}]),
        ((AGE >= 0) & (AGE <= 9), [{"age": "up to 9"}]),
        (AGE == 60, [{"age": "(missing)"}]),
        ((TOWN == 2) & (JOB == 1) | (AGE // 2 == 4), [{"town": "c", "job": "yes"}, {"age": "8 to 9"}]),
    ],
)
def test_the_rule_that_set_the_flags_is_found(flags, conditions):
    found = broad_groups(POINTS, SCHEMA, flags)
    assert [dict(group.conditions) for group in found.groups] == conditions
    assert all(group.flagged == group.size for group in found.groups)
    assert found.held == found.flagged == flags.sum()


def test_a_group_counts_its_rows_and_keeps_off_the_observations_left_out():
    found = broad_groups(POINTS, SCHEMA, (JOB == 0) & (TOWN == 1), without=[1])
    (group,) = found.groups
    assert (dict(group.conditions), group.flagged, group.size) == ({"town": "b"}, 62, 124)


@pytest.mark.parametrize("count", [0, 1, len(POINTS)])
def test_no_group_is_made_of_no_row_one_row_or_every_row(count):
    assert broad_groups(POINTS, SCHEMA, np.arange(len(POINTS)) < count) == ((), 0, count)
