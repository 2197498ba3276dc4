"""Data files as people save them."""

import gzip

import pandas as pd
import pytest

import aspx
from aspx import AspxError, AspxWarning
from benchmarks.datasets import ADULT_COLUMNS

CLEAN = 'town,height,code,open\nKöln,1.5,007,TRUE\n"Bonn, Beuel",2.25,012,None\nUlm,3.0,007,NA\n'
ROWS = [["Köln", 1.5, "007", "TRUE"], ["Bonn, Beuel", 2.25, "012", "None"], ["Ulm", 3.0, "007", "NA"]]


def separated(separator):
    return CLEAN.replace(",", separator).replace(f"Bonn{separator} ", "Bonn, ")


@pytest.fixture
def read(tmp_path):
    def save_and_read(content, name="data.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return aspx.read_data(tmp_path / name, **options)

    return save_and_read


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CLEAN, {}),
        ("\ufeff" + CLEAN, {}),
        ("\ufeff" + CLEAN, {"encoding": "utf-8"}),
        (CLEAN.replace("\n", "\r\n"), {}),
        (CLEAN.replace("\n", "\r"), {}),
        (CLEAN.rstrip(), {}),
        (CLEAN.replace("\n", "\n\n  \n,,,\n"), {}),
        (CLEAN.replace("\n", ",\n"), {}),
        *((separated(separator), {}) for separator in (";", "\t", "|", ", ", " , ", " ")),
        (separated(";").replace(".", ","), {}),
        ("sep=;\n" + separated(";"), {}),
        ("Towns of 2026\n\n" + CLEAN, {"skip_rows": 2}),
        (CLEAN.partition("\n")[2], {"names": ["town", "height", "code", "open"]}),
        (CLEAN, {"names": ["town", "height", "code", "open"]}),
        (CLEAN.replace("town", "Town"), {"names": ["town", "height", "code", "open"]}),
        (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        (gzip.compress(CLEAN.encode(), mtime=0), {"name": "data.CSV.gz"}),
    ],
)
def test_a_file_reads_as_the_clean_one_does(read, content, options):
    frame = read(content, **options)
    assert list(frame.columns) == ["town", "height", "code", "open"]
    assert frame.to_numpy().tolist() == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows of data"),
        ("Towns\n\n" + CLEAN, "line 1 .* title .* skip the 2 line.*--skip-rows"),
        ("Towns,,,\n" + CLEAN, "title .*--skip-rows"),
        (CLEAN.replace("open", "town"), "repeated column name 'town'"),
        (CLEAN + CLEAN, "line 5 repeats the header"),
        (CLEAN + "Trier,1.0\n", "line 5 has 2 cells where most have 4"),
        (CLEAN + "Trier,1,5,007,NA\n", "line 5 has 5 cells"),
        (CLEAN + '"Trier,1.5,007,NA\nUlm,3.0,007,NA\n', "line 5 has a stray or unclosed quote"),
        (CLEAN + "\ufeff" + CLEAN, "line 5 repeats the header"),
        ("a;b\nx;1,5\ny;2,5\nz;NA\n", "column 'b' has '1,5'.*--decimal"),
        ("x,red\nx,blue\ny,red\n", "line 1 looks like data.*--names"),
        ('a,b\nx,"1,5"\n', "column 'b' has '1,5'.*--decimal"),
        ("a;b\nx;1,234\n", "column 'b' has '1,234'.*--decimal"),
        (CLEAN.encode("cp1252"), "not utf-8 text.*--encoding"),
        (CLEAN.encode("utf-16"), "--encoding"),
        (b"a\0,\0b\0\n\0", "NUL.*--encoding"),
    ],
)
def test_an_ambiguous_file_gets_a_message_that_names_the_cause(read, content, message):
    with pytest.raises(AspxError, match=f"data.csv: .*({message})"):
        read(content)


def test_numbers_are_numbers_only_where_that_changes_nothing(read):
    frame = read("n,gap,version,mixed\n1,,1.10,1\n-20,3,1.1,more\n")
    assert frame.to_dict("list") == {
        "n": [1, -20],
        "gap": [None, 3],
        "version": ["1.10", "1.1"],
        "mixed": ["1", "more"],
    }
    assert read('a,b\nx,"1,5"\n', decimal=",")["b"].tolist() == [1.5]
    assert read('a,b\nx,"1,5"\n', decimal=".")["b"].tolist() == ["1,5"]


def test_decimal_commas_read_as_points_do_beside_unusual_cells(read):
    text = "a;b\nx;1.5\ny;1.2E-03\nz;NA\n"
    assert read(text.replace(".", ","), decimal=",").equals(read(text))


def test_a_repeated_header_is_refused_when_the_names_are_given_too(read):
    with pytest.raises(AspxError, match="line 5 repeats the header"):
        read(CLEAN + CLEAN, names=["town", "height", "code", "open"])


def test_a_named_column_may_be_empty(read):
    assert read("1,,x\n3,,z\n", names=["a", "b", "c"]).isna().sum().tolist() == [0, 2, 0]


def test_a_header_under_other_names_draws_a_warning(read):
    with pytest.warns(AspxWarning, match="line 1 looks like a header.*--skip-rows"):
        read("colour,size\n" + "red,1\n" * 10, names=["a", "b"])


def test_an_arff_integer_is_not_cut_down(read):
    text = "@relation r\n@attribute a INTEGER\n@attribute b integer\n@data\n1.7,1\n2,2\n"
    assert read(text, "data.arff").to_dict("list") == {"a": [1.7, 2], "b": [1, 2]}


def test_quoted_cells_keep_their_own_quotes_and_spaces(read):
    assert read('a,b\n"say ""no"" , then ""yes"" ",x\n')["a"].tolist() == ['say "no" , then "yes"']


def test_labels_that_differ_in_case_draw_a_warning(read):
    with pytest.warns(AspxWarning, match="column 'a' has both 'Yes' and 'yes'"):
        read("a,b\nYes,1\nyes,2\n")


def test_labels_that_differ_in_a_final_full_stop_draw_a_warning(read):
    with pytest.warns(AspxWarning, match=r"column 'a' has both '>50K' and '>50K\.'"):
        read("a,b\n>50K,1\n>50K.,2\n")


def test_a_workbook_reads_as_the_clean_file_does(tmp_path):
    frame = pd.DataFrame(ROWS, columns=["town", "height", "code", "open"]).replace({"TRUE": True})
    frame.to_excel(tmp_path / "data.xlsx", index=False, startrow=1, startcol=2)
    assert aspx.read_data(tmp_path / "data.xlsx").to_numpy().tolist() == ROWS
    with pytest.raises(AspxError, match=r"cannot read the workbook.*Towns"):
        aspx.read_data(tmp_path / "data.xlsx", sheet="Towns")


def test_bad_paths_and_options_are_errors(read, tmp_path):
    for attempt, message in [
        (lambda: aspx.read_data(tmp_path / "none.csv"), "cannot read .*none.csv"),
        (lambda: aspx.read_data(tmp_path), "cannot read"),
        (lambda: read(CLEAN, "data.xlsx"), "cannot read the workbook"),
        (lambda: read(CLEAN, "data.csv.gz"), "cannot read"),
        (lambda: read(CLEAN, encoding="klingon"), "unknown encoding"),
        (lambda: read(CLEAN, names=["a"]), "1 names for 4 columns"),
        (lambda: read("@relation r\n@attribute a {x}\n@data\n5%\n", "data.arff"), "5% not found.*line 4"),
    ]:
        with pytest.raises(AspxError, match=message):
            attempt()


@pytest.mark.slow
def test_the_public_data_sets_load_with_the_right_rows_and_labels(data, votes):
    adult = aspx.read_data(data / "adult.data", names=ADULT_COLUMNS.split())
    assert (len(adult), set(adult["Income"]), adult["Age"].max()) == (32_561, {"<=50K", ">50K"}, 90)
    house = aspx.read_data(data / "house-votes-84.data", names=votes.columns)
    assert house.replace({"y": "yes", "n": "no", "?": "no"}).equals(votes)
    arff = aspx.read_data(data / "vote.arff")
    assert (
        arff.iloc[:, :16].astype(object).fillna("?").to_numpy().tolist()
        == house.iloc[:, 1:].to_numpy().tolist()
    )
    splice = aspx.read_data(data / "splice.arff")
    assert (splice.shape, list(splice["Class"].cat.categories)) == ((3190, 62), ["EI", "IE", "N"])
    assert aspx.read_data(data / "parole.csv").equals(pd.read_csv(data / "parole.csv"))


@pytest.mark.parametrize("name", ["adult.data", "house-votes-84.data", "agaricus-lepiota.data"])
def test_a_first_row_of_data_is_not_taken_for_a_header(data, name):
    with pytest.raises(AspxError, match="--names"):
        aspx.read_data(data / name)


@pytest.mark.parametrize(
    ("name", "target", "state"), [("child", "Disease", "None"), ("alarm", "LVFAILURE", "TRUE")]
)
def test_cases_with_states_that_pandas_would_change_are_explained(data, tmp_path, name, target, state):
    network = aspx.read_network(data / f"{name}.bif")
    observed = {"child": ["DuctFlow", "CardiacMixing"], "alarm": ["HISTORY", "CVP"]}[name]
    clf = aspx.from_network(network, target=target, observations=observed)
    clf.table()[observed].to_csv(tmp_path / "cases.csv", index=False)
    found = aspx.Explainer(clf).explain_all(aspx.read_data(tmp_path / "cases.csv"))["counterfactual"]
    assert [x.evaluation for x in found] == clf.table().to_dict("records")
    assert state in [x.evaluation[observed[0]] for x in found]


@pytest.mark.parametrize(
    ("content", "options", "column"),
    [
        ("home town\nNew York\nSan Jose\n", {}, "home town"),
        ("town\nNew York\nSan Jose\n", {"name": "data.txt"}, "town"),
        ("New York\nSan Jose\n", {"name": "data.txt", "names": ["town"]}, "town"),
    ],
)
def test_one_column_of_two_word_labels_is_not_split(read, content, options, column):
    assert read(content, **options).to_dict("list") == {column: ["New York", "San Jose"]}


def test_two_columns_may_still_be_parted_by_a_space(read):
    assert read("a b\n1 2\n3 4\n").to_dict("list") == {"a": [1, 3], "b": [2, 4]}
    for options in ({"name": "data.txt"}, {"separator": " "}, {"names": ["a", "b"]}):
        assert read("a b\nx y\nz w\n", **options).to_dict("list") == {"a": ["x", "z"], "b": ["y", "w"]}


@pytest.mark.parametrize(
    "kind", ["date", 'DATE "yyyy-MM-dd HH:mm"', "date 'yyyy-MM-dd HH:mm' % seen", "date\t"]
)
@pytest.mark.parametrize("name", ["day", "'the date seen'"])
def test_arff_dates_are_text(read, name, kind):
    head = f"@relation r\n@attribute {name} {kind}\n\t@ATTRIBUTE\tdate\t{{date, fig}}\n@data\n"
    frame = read(head + "'2001-04-03 12:12',date\n?,fig\n", "data.arff")
    assert frame.fillna({name.strip("'"): "gap"}).to_dict("list") == {
        name.strip("'"): ["2001-04-03 12:12", "gap"],
        "date": ["date", "fig"],
    }


def test_a_relational_arff_attribute_is_refused_by_name(read):
    with pytest.raises(AspxError, match="bag is relational"):
        read("@relation r\n@attribute bag relational\n@attribute a real\n@end bag\n@data\n'1'\n", "data.arff")


@pytest.mark.parametrize("name", ["data.arff", "data.csv"])
def test_wekas_intervals_are_accepted_as_typed_and_as_written(read, name):
    low, high = r"'\'(-inf-5.55]\''", r"'\'(5.55-inf)\''"
    arff = f"@relation r\n@attribute size {{{low},{high}}}\n@attribute c {{p,q}}\n@data\n"
    clf = aspx.fit(read((arff if "arff" in name else "size,c\n") + f"{low},p\n{high},q\n", name), "c")
    assert clf.domains["size"] == ("(-inf-5.55]", "(5.55-inf)")
    for label in ("(5.55-inf)", "'(5.55-inf)'", high):
        assert clf.evaluate({"size": label})["c"] == "q"


def test_a_row_of_units_or_of_totals_draws_a_warning(read):
    body = "Ulm,1.5,yes\nBonn,2,no\nTrier,3,no\n"
    with pytest.warns(AspxWarning, match="line 2 looks like units"):
        read("town,height,ill\n,cm,\n" + body)
    with pytest.warns(AspxWarning, match="line 5 looks like totals"):
        read("town,height,ill\n" + body + "Total,6.5,\n")
    assert len(read("town,height,ill\nKöln,?,maybe\n" + body)) == 4
