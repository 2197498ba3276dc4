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
        ("Towns\n\n" + CLEAN, {}),
        ("Towns,,,\n" + CLEAN, {}),
        (',"Towns, 2026",,\n# Source: the register\n' + CLEAN, {}),
        ("Towns, 2026\n" + separated("\t"), {}),
        ("Towns,,,\n" + CLEAN, {"names": ["town", "height", "code", "open"]}),
        (CLEAN + "Total,6.75,,\n", {}),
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
        ("Towns,2026\n\n" + CLEAN, "line 1 .* title .* skip the 2 line.*--skip-rows"),
        ("town,,\nUlm,1,yes\nBonn,2,no\n", "line 1 .* incomplete header"),
        ("town,\nUlm,no\nBonn,no\n", "line 1 .* incomplete header"),
        ("town\nUlm\nBonn, Beuel\nTrier\nKöln\n", "line 3 has 2 cells"),
        (CLEAN.replace("open", "town"), "repeated column name 'town'"),
        (CLEAN + CLEAN, "line 5 repeats the header"),
        (CLEAN + "Trier,1.0\n", "line 5 has 2 cells where most have 4"),
        (CLEAN + "Trier,1,5,007,NA\n", "line 5 has 5 cells"),
        (CLEAN + '"Trier,1.5,007,NA\nUlm,3.0,007,NA\n', "line 5 has a stray or unclosed quote"),
        (CLEAN + "\ufeff" + CLEAN, "line 5 repeats the header"),
        ("a;b\nx;1,5\ny;2,5\nz;more\n", "column 'b' has '1,5'.*--decimal"),
        ("a;b\n1,5;1.238\n2,5;31\n", "column 'b' has '1.238'.*--decimal"),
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


@pytest.mark.parametrize(("row", "count"), [("red,1\n", 2), ("red,big\n", 10)])
def test_a_header_under_other_names_is_refused_until_it_is_skipped(read, row, count):
    text = "colour,size\n" + row * count
    with pytest.raises(AspxError, match=r"line 1 looks like a header.*--skip-rows"):
        read(text, names=["a", "b"])
    assert read(text, names=["a", "b"], skip_rows=1)["a"].tolist() == ["red"] * count


def test_a_first_name_among_other_names_is_no_header(read):
    assert len(read("\n".join("abcdefghijkl"), names=["name"])) == 12


def test_an_arff_integer_is_not_cut_down(read):
    text = "@relation r\n@attribute a INTEGER\n@attribute b integer\n@data\n1.7,1\n2,2\n"
    assert read(text, "data.arff").to_dict("list") == {"a": [1.7, 2], "b": [1, 2]}


def test_quoted_cells_keep_their_own_quotes_and_spaces(read):
    assert read('a,b\n"say ""no"" , then ""yes"" ",x\n')["a"].tolist() == ['say "no" , then "yes"']


@pytest.mark.parametrize(
    ("first", "second"),
    [("AA", "Aa"), (">50K", ">50K."), ("a  b", "a b"), ("Ko\u0308ln", "K\u00f6ln")],
)
def test_labels_that_look_alike_are_read_as_written_with_a_warning(read, first, second):
    with pytest.warns(AspxWarning, match=f"column 'label' has both '{first}' and '{second}'"):
        frame = read(f"label,n\n{first},1\n{second},2\n{second},3\n")
    assert frame["label"].tolist() == [first, second, second]


def test_an_ignored_column_draws_no_warning(read):
    assert list(read("remark,n\nTheft,1\ntheft,2\n", ignore="remark")) == ["n"]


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


BODY = "Ulm,1.5,yes\nBonn,2,no\nTrier,3,no\n"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (",cm,\n" + BODY, "line 2 looks like units"),
        (BODY + "Total,7,\n", "line 5 .* looks like totals"),
        (BODY + "Average,2.17,\n", "line 5 .* looks like totals"),
        (BODY + ",Source: the register,\n", "line 5 looks like a note"),
    ],
)
def test_a_row_that_may_be_no_case_is_refused(read, rows, message):
    with pytest.raises(AspxError, match=f"{message}.*remove it"):
        read("town,height,ill\n" + rows)


@pytest.mark.parametrize(
    "rows", ["Köln,?,maybe\n" + BODY, "Köln,n/a,maybe\n" + BODY, BODY + "average,2,no\n", BODY + "Köln,,\n"]
)
def test_an_unusual_case_in_the_first_or_last_row_is_read(read, rows):
    assert len(read("town,height,ill\n" + rows)) == 4


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (["-1.5", "1,250.5", "2,000"], {}),
        (["-1,5", "1.250,5", "2.000"], {}),
        (["\N{MINUS SIGN}1,5", "1\N{NO-BREAK SPACE}250,5", "2 000"], {}),
        (["-1,5", "1250,5", "2.000"], {"decimal": ","}),
        (["-1.5", "1250.5", "2,000"], {"decimal": "."}),
    ],
)
def test_marks_between_thousands_do_not_change_a_number(read, cells, options):
    text = "town;sum\n" + "".join(f"Ulm;{cell}\n" for cell in cells)
    assert read(text, **options)["sum"].tolist() == [-1.5, 1250.5, 2000]


def test_whole_numbers_may_have_spaces_in_a_file_with_decimal_commas(read):
    assert read("a;b\n1,5;1 238\n2,5;31\n")["b"].tolist() == [1238, 31]


@pytest.fixture(params=["csv", "tsv", "xlsx", "arff"])
def read_table(request, read, tmp_path):
    """Saves a header and rows in each format. In ARFF, `score` is numeric and the rest are strings."""

    def save_and_read(header, rows, **options):
        if request.param == "xlsx":
            pd.DataFrame([header, *rows]).to_excel(tmp_path / "data.xlsx", index=False, header=False)
            return aspx.read_data(tmp_path / "data.xlsx", **options)
        separator = "\t" if request.param == "tsv" else ","
        lines = [separator.join(header)]
        if request.param == "arff":
            declared = [f"@attribute {name} {'real' if name == 'score' else 'string'}" for name in header]
            lines = ["@relation r", *declared, "@data"]
        lines += [separator.join(map(str, row)) for row in rows]
        return read("\n".join(lines), f"data.{request.param}", **options)

    return save_and_read


def test_repeated_columns_with_the_same_cells_are_one(read_table):
    frame = read_table(["score", "sex", "score", "score"], [[1, "f", 1, 1], [2, "m", 2, 2]])
    assert list(frame.to_dict("list").items()) == [("score", [1, 2]), ("sex", ["f", "m"])]


def test_repeated_columns_that_differ_are_refused_until_one_is_ignored(read_table):
    table = ["score", "sex", "score"], [[1, "f", 1], [2, "m", 3]]
    with pytest.raises(AspxError, match=r"repeated column name 'score'.*--ignore\) 'score.1'"):
        read_table(*table)
    assert read_table(*table, ignore="score.1").to_dict("list") == {"score": [1, 2], "sex": ["f", "m"]}
    assert read_table(*table, ignore=["score"]).to_dict("list") == {"sex": ["f", "m"]}
    with pytest.raises(AspxError, match=r"unknown column 'scor'.*did you mean 'score'"):
        read_table(*table, ignore=["scor"])


@pytest.mark.parametrize("blank", ["NA", "NaN", "nan", "n/a", "N/A", "#N/A"])
@pytest.mark.parametrize("score", [2, 2.5])
def test_na_is_a_blank_among_numbers_and_a_label_among_words(read_table, blank, score):
    frame = read_table(["score", "region"], [[1, "EU"], [blank, blank], [score, "None"]])
    assert frame["score"].isna().tolist() == [False, True, False]
    assert frame["score"].dropna().tolist() == [1, score]
    assert frame["region"].tolist() == ["EU", blank, "None"]


def test_a_word_in_a_numeric_arff_attribute_is_refused(read):
    with pytest.raises(AspxError, match="numeric attribute 'a' has 'many'"):
        read("@relation r\n@attribute a real\n@data\n1\nmany\n", "data.arff")


def test_a_sparse_arff_row_has_zeros_where_it_is_silent(read):
    text = "@relation r\n@attribute a real\n@attribute b {x,y}\n@data\n{0 2}\n{1 y}\n"
    assert read(text, "data.arff").to_dict("list") == {"a": [2, 0], "b": ["x", "y"]}
