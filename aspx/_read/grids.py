"""Splits delimited text and spreadsheets into numbered rows of text cells."""

import csv
import io
import itertools
import re
from collections import Counter
from typing import Any, NamedTuple

import pandas as pd

from aspx._errors import AspxError
from aspx._model.labels import plain

_SEPARATORS = "\t;,|"
_SAMPLE_ROWS = 200


class Line(NamedTuple):
    number: int
    cells: list[str]


def split_text(text: str, separator: str | None, skip_rows: int) -> tuple[list[Line], str]:
    """The rows that are not empty, and the separator between their cells."""
    lines = [line.removeprefix("\ufeff") for line in io.StringIO(text)]  # joined files keep their BOMs
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):  # Excel's convention
        separator, skip_rows = separator or declared[1], max(skip_rows, 1)
    lines = lines[skip_rows:]
    separator = separator or _likeliest_separator(lines)
    if len(separator) != 1 or separator in '"\n\r':
        raise AspxError(f"the separator must be one character, not {separator!r}")
    # Spaces after a closing quote are harmless, but strict parsing, which finds unclosed ones, rejects them.
    padding = re.compile(rf'(?<![{re.escape(separator)}"])(?<=.)" +(?=[{re.escape(separator)}\n]|$)')
    tidied = (padding.sub('"', line) if '" ' in line and separator != " " else line for line in lines)
    reader = csv.reader(tidied, delimiter=separator, skipinitialspace=True, strict=True)
    rows, start = [], skip_rows + 1
    try:
        for cells in reader:
            rows.append(Line(start, [cell.strip() for cell in cells]))
            start = skip_rows + reader.line_num + 1
    except csv.Error as error:
        raise AspxError(f"line {start} has a stray or unclosed quote ({error}); correct it") from None
    return [row for row in rows if any(row.cells)], separator


def _likeliest_separator(lines: list[str]) -> str:
    sample = list(itertools.islice((line.strip("\n ") for line in lines if line.strip()), _SAMPLE_ROWS))

    def fit(separator: str) -> tuple[int, int]:
        """How many rows it splits into the same number of cells, and that number."""
        try:
            widths = Counter(map(len, csv.reader(sample, delimiter=separator, skipinitialspace=True)))
        except csv.Error:
            return 0, 0
        return max(((rows, width) for width, rows in widths.items() if width > 1), default=(0, 0))

    best = max(_SEPARATORS, key=fit)
    if fit(best)[0]:
        return best
    return " " if fit(" ")[0] == len(sample) else ","


def split_workbook(data: bytes, sheet: str | None, skip_rows: int) -> list[Line]:
    try:
        cells = pd.read_excel(
            io.BytesIO(data), sheet or 0, header=None, dtype=object, na_filter=False, engine="openpyxl"
        )
    except Exception as error:  # openpyxl raises whatever its zip and XML readers do
        raise AspxError(f"cannot read the workbook ({error}); check the sheet, or save it again") from error
    rows = [Line(at, [_as_shown(cell) for cell in row]) for at, row in enumerate(cells.to_numpy(), start=1)]
    return [row for row in rows[skip_rows:] if any(row.cells)]


def _as_shown(cell: Any) -> str:
    if plain(cell) is None:  # with na_filter off, only an error cell such as #DIV/0! comes back missing
        return "#ERROR!"
    if isinstance(cell, bool):
        return str(cell).upper()
    return str(cell).strip() if isinstance(cell, str) else str(cell).removesuffix(" 00:00:00")
