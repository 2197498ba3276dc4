"""Columns with too many values are refused together, with advice that would work."""

import numpy as np
import pandas as pd
import pytest

import aspx
from aspx import AspxError

STEPS = np.arange(40)
DATA = pd.DataFrame({"age": STEPS + 20, "dose": STEPS % 15 + 0.5, "ill": STEPS % 2})
CODES = [f"{step:03}" for step in STEPS]


def refusal(data, target="ill", **options):
    with pytest.raises(AspxError) as caught:
        aspx.fit(data, target, **options)
    return str(caught.value)


def test_one_refusal_names_every_continuous_column_and_identifier():
    message = refusal(DATA.assign(code=CODES, name=[f"p{step}" for step in STEPS]))
    assert "'age' looks continuous, with 40 distinct values, and so does 'dose'" in message
    assert "'code' looks like an identifier, with 40 distinct values, and so does 'name'" in message
    assert "bins= (--bins)" in message
    assert "'x28', 'x29';" in refusal(DATA.assign(**{f"x{at}": STEPS for at in range(30)}))


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (DATA.assign(code=CODES), {"bins": 3}, "column 'code' looks like an identifier"),
        (DATA[["ill"]].assign(code=CODES), {}, "column 'code' looks like an identifier"),
        (DATA, {"bins": {"age": 3}}, "column 'dose' looks continuous"),
        (DATA, {"bins": 3, "target": "age"}, "the target is binned only by name"),
        (
            DATA.replace({"dose": {0.5: "trace"}}),
            {"bins": 3},
            "row 0, column 'dose': 'trace' is not a number",
        ),
    ],
)
def test_bins_are_not_advised_where_they_were_given_or_would_not_help(data, options, cause):
    message = refusal(data, **options)
    assert cause in message
    assert "--bins" not in message


def test_a_continuous_column_is_binned_though_it_has_fewer_values_than_bins():
    assert len(aspx.fit(DATA, "ill", bins=20).domains["dose"]) == 20


def test_the_command_does_not_advise_the_bins_that_it_was_given(cli, tmp_path):
    DATA.assign(code=CODES).to_csv(tmp_path / "data.csv", index=False)
    result = cli("explain", tmp_path / "data.csv", "--target", "ill", "--row", 0, "--bins", 3)
    assert "'code' looks like an identifier" in result.output
    assert "--bins" not in result.output
