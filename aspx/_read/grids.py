"""Splits delimited text into numbered rows of text cells."""

import csv
import io
import itertools
import re
from collections import Counter
from typing import NamedTuple

from aspx._errors import AspxError
from aspx._model.labels import number

_SEPARATORS = "\t;,|"
_SAMPLE_ROWS = 200


class Line(NamedTuple):
    number: int
    cells: list[str]


def split_text(
    text: str, separator: str | None, skip_rows: int, ending: str, width: int | None
) -> tuple[list[Line], str]:
    """The rows that are not empty, and the separator, for a file with this suffix and this many names."""
    lines = [line.removeprefix("\ufeff") for line in io.StringIO(text)]  # joined files keep their BOMs
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0])):  # Excel's convention
        separator, skip_rows = separator or declared[1], max(skip_rows, 1)
    lines = lines[skip_rows:]
    separator = separator or _likeliest_separator(lines, ending, width)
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


def _likeliest_separator(lines: list[str], ending: str, width: int | None) -> str:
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
    one_column = width == 1 if width else ending in (".csv", ".tsv") and _are_phrases(sample)
    return " " if fit(" ")[0] == len(sample) and not one_column else ","


def _are_phrases(lines: list[str]) -> bool:
    """Whether the lines could as well be labels of two words as pairs of cells."""
    pairs = all(line.count(" ") == 1 and '"' not in line for line in lines)
    return pairs and any(number(word) is None for line in lines[1:] for word in line.split())
