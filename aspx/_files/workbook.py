"""Splits a sheet of an xlsx workbook into numbered rows of text cells, as a spreadsheet shows them."""

import io
import itertools
import re
import zipfile
from typing import IO, Any
from xml.etree import ElementTree

import numpy as np

from aspx._arrays import Array
from aspx._errors import AspxError, listing
from aspx._files.cells import StoredNumber
from aspx._files.delimited import Line, count_titles

# A character that XML cannot hold, or an underscore that would pass for one. NUL and half characters stay.
_ESCAPE = re.compile("_x(?!0000|[Dd][89A-Fa-f])([0-9A-Fa-f]{4})_")
_SAMPLE_ROWS = 200


def split_workbook(data: bytes, sheet: str | None, skip_rows: int, *, has_header: bool) -> list[Line]:
    """Read the rows that are not empty, from the named sheet or else the first visible one.

    A merged range repeats its value. A formula with no saved value is refused, and so is a first sheet that
    is only a cover for others, unless it was asked for.
    """
    from openpyxl import load_workbook  # type: ignore[import-untyped]

    try:
        book = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
        visible = [page.title for page in book.worksheets if page.sheet_state == "visible"]
        default_sheet = visible[0] if visible else 0
        chosen = default_sheet if sheet in (None, "") else sheet
        page = book.worksheets[chosen] if isinstance(chosen, int) else book[chosen]
        page.reset_dimensions()  # some programs state them wrongly
        page._shared_strings = _shared_strings(data)
        shown = [list(map(_as_shown, row)) for row in page.rows]
        tables = []
        if sheet is None and not _holds_a_table(page):
            tables = [title for title in visible if _holds_a_table(book[title])]
        with page._get_source() as source:  # openpyxl streams neither merges nor formulas beside values
            merges, results = _merges_and_results(source)
        uncomputed = [place for place in _uncomputed(results, data) if _bounds(place)[1] > skip_rows]
        ranges = {merge: _bounds(merge) for merge in merges}
    except Exception as error:  # openpyxl raises whatever its zip and XML readers do
        raise AspxError(f"cannot read the workbook ({error}); check the sheet, or save it again") from error
    if tables:
        raise AspxError(
            f"sheet {chosen!r} looks like a cover; to read {listing(tables)}, or that sheet itself, "
            "name one with sheet= (--sheet)"
        )
    if uncomputed:
        raise AspxError(
            f"cell {uncomputed[0]} has a formula whose value was never computed; "
            "open the workbook in a spreadsheet program, recalculate it, and save it"
        )
    cells = _grid(shown)
    rows = _filled_rows(cells, skip_rows)
    titles = count_titles(rows) if has_header else 0
    above_table = rows[titles - 1].number if titles else skip_rows
    _fill_merges(cells, ranges, above_table)
    return _filled_rows(cells, skip_rows)


def _holds_a_table(page: Any) -> bool:
    """Tell whether a sheet has two rows of several cells near its top."""
    page.reset_dimensions()
    wide_rows = 0
    for row in itertools.islice(page.values, _SAMPLE_ROWS):
        filled = [value for value in row if value is not None]
        wide_rows += len(filled) > 1
    return wide_rows > 1


def _filled_rows(cells: Array, skip_rows: int) -> list[Line]:
    """Number the grid's rows, and keep those that are neither skipped nor empty."""
    rows = [Line(at, list(row)) for at, row in enumerate(cells, start=1)]
    return [row for row in rows[skip_rows:] if any(row.cells)]


def _shared_strings(data: bytes) -> list[str]:
    """Read the workbook's table of strings, with their escapes.

    openpyxl undoes that of the underscore alone, after which none can be trusted.
    """
    archive = zipfile.ZipFile(io.BytesIO(data))
    parts = [name for name in archive.namelist() if name.lower().endswith("sharedstrings.xml")]
    strings = []
    for name in parts:
        for item in ElementTree.fromstring(archive.read(name)).iterfind("{*}si"):
            runs = (item, *item.iterfind("{*}r"))
            strings.append("".join(run.findtext("{*}t", "") for run in runs))
    return strings


def _as_shown(cell: Any) -> str:
    """Write a cell's value as text."""
    value = cell.value
    if value is None:
        return ""
    if cell.data_type == "e" and value != "#N/A":
        return "#ERROR!"
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, str):
        text = _ESCAPE.sub(lambda code: chr(int(code[1], 16)), value)
        return re.sub("\r\n?", "\n", text).strip()
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return _padded(int(value), cell.number_format)
    if isinstance(value, float):
        return StoredNumber(value)
    return str(value).removesuffix(" 00:00:00")


def _padded(value: int, number_format: str) -> str:
    """Write a whole number, as a code if it has a format such as `000` or `00000-0000`."""
    pattern = re.sub(r'\[.*?\]|[\\"#]', "", number_format.partition(";")[0])
    if not re.fullmatch("0[-0 ]*0", pattern):
        return str(value)
    digits = list(str(abs(value)).zfill(pattern.count("0")))
    # The pattern is filled from the right, and any digits that are left over go before it.
    backwards = [digits.pop() if mark == "0" else mark for mark in reversed(pattern)]
    sign = "-" if value < 0 else ""
    return sign + "".join(digits) + "".join(reversed(backwards))


def _grid(rows: list[list[str]]) -> Array:
    """Make an array of the rows, as wide as the last column that holds anything."""
    width = max((at for row in rows for at, cell in enumerate(row, start=1) if cell), default=0)
    return np.array([(row + [""] * width)[:width] for row in rows], object).reshape(len(rows), width)


def _merges_and_results(source: IO[bytes]) -> tuple[list[str], dict[str, str | None]]:
    """Find a sheet's merged ranges, and what was saved for each formula. Only text may be saved as empty."""
    merges, results = [], {}
    for _, element in ElementTree.iterparse(source):
        if element.tag.endswith("}mergeCell"):
            merges.append(element.attrib["ref"])
        elif element.tag.endswith("}c"):
            if element.find("{*}f") is not None:
                saved = element.findtext("{*}v")
                results[element.attrib["r"]] = saved if element.get("t") == "str" else saved or None
            element.clear()
    return merges, results


def _uncomputed(results: dict[str, str | None], data: bytes) -> list[str]:
    """List the cells whose formulas have no computed value.

    XlsxWriter saves 0 for every formula, and marks the workbook to be computed when it is opened.
    """
    if set(results.values()) == {"0"}:
        settings = zipfile.ZipFile(io.BytesIO(data)).read("xl/workbook.xml")
        if re.search(rb'fullCalcOnLoad="(1|true)"', settings):
            return list(results)
    return [place for place, saved in results.items() if saved is None]


def _bounds(cells: str) -> tuple[int, ...]:
    """Find a range's first column and row, and its last, counting from 1. openpyxl is slow to import."""
    from openpyxl.utils import range_boundaries  # type: ignore[import-untyped]

    return tuple(map(int, range_boundaries(cells)))


def _fill_merges(cells: Array, ranges: dict[str, tuple[int, ...]], above_table: int) -> None:
    """Copy the value of each merged range into all its cells. Refuse one that spans the table.

    A wholly empty row or column stays empty, since a merge over it is only layout.
    """
    filled = cells != ""
    filled[:above_table] = False
    rows = np.flatnonzero(filled.any(axis=1))
    columns = np.flatnonzero(filled.any(axis=0))
    for merge, (left, top, right, bottom) in ranges.items():
        # A range counts from 1, and includes its ends.
        down = rows[slice(*rows.searchsorted([top - 1, bottom]))]
        across = columns[slice(*columns.searchsorted([left - 1, right]))]
        spans_the_table = len(columns) > 1 and len(across) == len(columns)
        if len(down) and spans_the_table:
            raise AspxError(
                f"the merged cells {merge} span the table, so they are a title or a note; remove them, "
                "or skip the lines above the header with skip_rows= (--skip-rows)"
            )
        if len(down) and len(across):
            cells[np.ix_(down, across)] = cells[top - 1, left - 1]
