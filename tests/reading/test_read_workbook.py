"""A workbook reads as a spreadsheet program shows it."""

import zipfile

import openpyxl
import pytest

import aspx
from aspx import AspxError

TABLE = [["ward", "sex", "ill"], ["A", "f", "yes"], ["A", "m", "no"], ["B", "f", "no"]]


@pytest.fixture
def save(tmp_path):
    def saved(rows, merges=(), hidden=None):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for merge in merges:
            book.active.merge_cells(merge)
        if hidden:
            lookup = book.create_sheet("Lookup", 0)
            lookup["A1"], lookup["A2"], lookup.sheet_state, book.active = "code", "x", hidden, 1
        book.save(tmp_path / "data.xlsx")
        return tmp_path / "data.xlsx"

    return saved


def rewritten(path, changes):
    with zipfile.ZipFile(path) as old:
        parts = {name: old.read(name).decode() for name in old.namelist()}
    for before, after in changes.items():
        (name,) = (name for name, part in parts.items() if before in part)
        parts[name] = parts[name].replace(before, after)
    with zipfile.ZipFile(path, "w") as new:
        for name, part in parts.items():
            new.writestr(name, part)
    return path


def shown(path, **options):
    frame = aspx.read_data(path, **options)
    return [list(frame), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_the_first_visible_sheet_is_read_unless_another_is_named(save, state):
    assert shown(save(TABLE, hidden=state)) == TABLE
    assert shown(save(TABLE, hidden=state), sheet="Lookup") == [["code"], ["x"]]


def test_a_cover_sheet_is_refused_with_the_names_of_the_tables(save):
    path = save(TABLE, hidden="visible")
    with pytest.raises(AspxError, match=r"'Lookup' looks like a cover; to read 'Sheet'.*--sheet"):
        aspx.read_data(path)
    assert shown(path, sheet="Sheet") == TABLE


def test_one_column_is_no_cover_beside_an_empty_sheet(save):
    assert shown(save([], hidden="visible")) == [["code"], ["x"]]


def test_a_decimal_comma_in_text_leaves_true_numbers_alone(save):
    path = save([["dose", "weight"], ["1,5", 1.238], ["2,5", 3]])
    assert shown(path)[1:] == shown(path, decimal=",")[1:] == [[1.5, 1.238], [2.5, 3]]


def test_a_point_in_text_may_part_thousands_beside_decimal_commas(save):
    path = save([["dose", "weight"], ["1,5", "1.238"], ["2,5", 3]])
    with pytest.raises(AspxError, match=r"'weight' has '1.238'.*--decimal"):
        aspx.read_data(path)
    assert shown(path, decimal=",")[1:] == [[1.5, 1238], [2.5, 3]]


def test_an_empty_sheet_is_refused(save):
    with pytest.raises(AspxError, match="empty"):
        aspx.read_data(save([], ["A1:B2"]))


def test_a_merged_range_has_its_value_in_every_cell(save):
    assert shown(save(TABLE, ["A2:A3", "C3:C4"])) == TABLE
    assert shown(save(TABLE, ["B3:C4"]))[2:] == [["A", "m", "m"], ["B", "m", "m"]]


def test_merges_that_only_make_a_row_taller_or_a_column_wider_add_nothing(save):
    assert shown(save([TABLE[0], [], *TABLE[1:]], ["A1:A2", "B1:B2", "C1:C2"])) == TABLE
    assert shown(save(TABLE, [f"C{row}:D{row}" for row in range(1, 5)])) == TABLE


@pytest.mark.parametrize("merges", [[], ["A1:C1"], ["A1:B1"], ["A1:F2"]])
def test_a_title_is_skipped_whether_merged_or_not(save, merges):
    path = save([["Patients"], [], *TABLE], merges)
    assert shown(path) == shown(path, skip_rows=1) == shown(path, skip_rows=2) == TABLE


def test_a_header_of_two_levels_is_read_from_its_lower_one(save):
    path = save([["ward", "Patient"], [None, "sex", "ill"], *TABLE[1:]], ["A1:A2", "B1:C1"])
    with pytest.raises(AspxError, match="repeated column name 'Patient'"):
        aspx.read_data(path)
    assert shown(path, skip_rows=1) == TABLE


def test_a_merged_note_is_not_taken_for_a_case(save):
    with pytest.raises(AspxError, match=r"A5:C5 .* a note"):
        aspx.read_data(save([*TABLE, ["Source: the register"]], ["A5:C5"]))


FORMULA = [["a", "b"], [1, "=A2-1"], [2, 5]]
CELL = '<c r="B2"><f>A2-1</f><v /></c>'


@pytest.mark.parametrize("changes", [{}, {"<v />": ""}, {"<v />": "<v>0</v>"}])
def test_a_formula_that_was_never_computed_is_refused(save, changes):
    with pytest.raises(AspxError, match="cell B2 has a formula whose value was never computed"):
        aspx.read_data(rewritten(save(FORMULA), changes))


@pytest.mark.parametrize(
    ("kind", "saved", "value"), [("n", "0", 0), ("n", "7", 7), ("str", "", None), ("str", "low", "low")]
)
def test_a_computed_formula_has_its_saved_value(save, kind, saved, value):
    changes = {CELL: f'<c r="B2" t="{kind}"><f>A2-1</f><v>{saved}</v></c>', 'fullCalcOnLoad="1"': ""}
    assert shown(rewritten(save(FORMULA), changes))[1] == [1, value]


def test_a_formula_in_a_skipped_row_does_no_harm(save):
    assert shown(save([["=TODAY()"], *TABLE]), skip_rows=1) == TABLE


@pytest.mark.parametrize(
    ("number_format", "value", "text"),
    [("000", 7, "007"), ("00000\\-0000", 21341234, "02134-1234"), ("000", 1234, 1234), ("0.00", 7, 7)],
)
def test_a_code_keeps_the_zeros_that_its_format_shows(tmp_path, number_format, value, text):
    book = openpyxl.Workbook()
    for row in (["code", "ill"], [value, "yes"]):
        book.active.append(row)
    book.active["A2"].number_format = number_format
    book.save(tmp_path / "data.xlsx")
    assert shown(tmp_path / "data.xlsx")[1] == [text, "yes"]


@pytest.mark.parametrize(
    ("stored", "text"), [("a_x000D_\nb", "a\nb"), ("a_x000D_", "a"), ("_x005F_x000D_", "_x000D_")]
)
def test_escaped_characters_are_read_as_the_standard_says(save, stored, text):
    """ECMA-376 part 1, 22.9.2.19."""
    assert shown(rewritten(save([["note", "n"], ["HERE", 1]]), {"HERE": stored}))[1] == [text, 1]


def test_true_and_one_stay_apart(save):
    assert shown(save([["a", "b"], [True, 0], [1, False]]))[1:] == [["TRUE", "0"], ["1", "FALSE"]]
