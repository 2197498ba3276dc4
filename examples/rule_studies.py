"""The Tennis and Adult studies of Hayes's article on Bayesian rule extraction.

    python examples/rule_studies.py --tennis tennis.csv --adult adult.data

docs/reference/rules.md describes the files.
The article does not smooth its tables, so alpha is 0 throughout.
"""

from pathlib import Path

import click
import pandas as pd

import aspx

ADULT_COLUMNS = ["Age", "WorkClass", "fnlwgt", "Education", "EducationNum", "MaritalStatus", "Occupation"]
ADULT_COLUMNS += ["Relationship", "Race", "Gender", "CapitalGain", "CapitalLoss", "HoursPerWeek"]
ADULT_COLUMNS += ["NativeCountry", "Income"]


def rules(
    title: str, data: pd.DataFrame, target: str, structure: str | list[tuple[str, str]]
) -> aspx.RuleSet:
    print(f"\n== {title}\n")
    return aspx.extract_rules(aspx.fit(data, target, structure=structure, alpha=0))


def tennis_study(path: Path) -> None:
    data, play = aspx.read_data(path), "PlayTennis"
    print(rules("Tennis as naive Bayes", data, play, "naive"))
    print(rules("Tennis from humidity", data, play, [("Humidity", play)]).filter(play))
    print(rules("Tennis from outlook and wind", data, play, [("Outlook", play), ("Wind", play)]).filter(play))
    print(rules("Tennis by the BRL search", data, play, "brl").filter(play))


def adult_study(path: Path) -> None:
    data = aspx.read_data(path, names=ADULT_COLUMNS).select_dtypes(exclude="number")
    data = data[(data != "?").all(axis=1)]
    arcs = [("Income", "Relationship"), ("Relationship", "MaritalStatus"), ("Gender", "MaritalStatus")]
    found = rules(f"Adult, {len(data):,} rows: the article's rules on husbands", data, "Income", arcs)
    print(*(rule for rule in found if "Husband" in (rule.value, *rule.conditions.values())), sep="\n")
    print(
        rules("Adult by the BRL search, which finds the article's parents", data, "Income", "brl").filter(
            "Income"
        )
    )


@click.command(no_args_is_help=True)
@click.option("--tennis", type=Path, help="Quinlan's table, as CSV with a header.")
@click.option("--adult", type=Path, help="The UCI file adult.data.")
def main(tennis: Path | None, adult: Path | None) -> None:
    """Print the rules of either study, or of both."""
    try:
        if tennis:
            tennis_study(tennis)
        if adult:
            adult_study(adult)
    except aspx.AspxError as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main()
