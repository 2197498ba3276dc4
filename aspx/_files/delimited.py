"""Splits delimited text into numbered rows of text cells, and finds the column names among rows."""

import csv
import io
import itertools
import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from aspx._errors import AspxError, listing
from aspx._files.cells import are_numbers, is_missing_number, is_numeral
from aspx._variables.labels import Label, number, repeated

_SEPARATORS = "\t;,|"
_SAMPLE_ROWS = 200
_SKIP = "skip_rows= (--skip-rows)"
_NAMES = "if the file has no header, give the column names with names= (--names)"
_TOTAL = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)
_MEAN = re.compile(r"(average|mean):?", re.IGNORECASE)
_UNLESS_A_CASE = "remove it, or if it is a case, move it among the others"


class Line(NamedTuple):
    """A row's cells, with the number of the line on which it starts."""

    number: int
    cells: list[str]


class TextColumn(NamedTuple):
    """A column whose blanks are empty cells. An ARFF file declares its `categories`, or that it `is_text`."""

    name: Label
    cells: Sequence[str]
    categories: list[str] | None = None
    is_text: bool = False


def split_text(
    text: str, separator: str | None, skip_rows: int, ending: str, width: int | None
) -> tuple[list[Line], str]:
    """Split the text into its rows that are not empty, and return the separator too.

    The file's suffix, `ending`, and the number of names that were given, `width`, help to guess that.
    """
    lines = [line.removeprefix("\ufeff") for line in io.StringIO(text)]  # joined files keep their BOMs
    declared = re.fullmatch(r'"?sep=(.)"?\s*', lines[0]) if lines else None  # Excel's convention
    if declared:
        separator = separator or declared[1]
        skip_rows = max(skip_rows, 1)
    lines = lines[skip_rows:]
    separator = separator or _likeliest_separator(lines, ending, width)
    if len(separator) != 1 or separator in '"\n\r':
        raise AspxError(f"the separator must be one character, not {separator!r}")
    rows = _parse_rows(lines, separator, skip_rows)
    return [row for row in rows if any(row.cells)], separator


def _parse_rows(lines: list[str], separator: str, skipped: int) -> list[Line]:
    """Parse the lines strictly, and number the rows as in a file that has `skipped` lines above them."""
    # Spaces after a closing quote are harmless, but strict parsing, which finds unclosed ones, rejects them.
    padding = re.compile(rf'(?<![{re.escape(separator)}"])(?<=.)" +(?=[{re.escape(separator)}\n]|$)')
    tidied = (padding.sub('"', line) if '" ' in line and separator != " " else line for line in lines)
    reader = csv.reader(tidied, delimiter=separator, skipinitialspace=True, strict=True)
    rows = []
    start = skipped + 1
    try:
        for cells in reader:
            rows.append(Line(start, [cell.strip() for cell in cells]))
            start = skipped + reader.line_num + 1
    except csv.Error as error:
        raise AspxError(f"line {start} has a stray or unclosed quote ({error}); correct it") from None
    return rows


def _likeliest_separator(lines: list[str], ending: str, width: int | None) -> str:
    """Guess the separator that splits the most of the first rows alike.

    A space is tried last, and must split them all alike. A file of one column gets a comma.
    """
    sample = list(itertools.islice((line.strip("\n ") for line in lines if line.strip()), _SAMPLE_ROWS))

    def fit(separator: str) -> tuple[int, int]:
        """Count the most rows that it splits into the same number of cells, and give that number too."""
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
    """Tell whether the lines could as well be labels of two words as pairs of cells."""
    pairs = all(line.count(" ") == 1 and '"' not in line for line in lines)
    return pairs and any(number(word) is None for line in lines[1:] for word in line.split())


def named_columns(rows: list[Line], names: Sequence[Label] | None) -> list[TextColumn]:
    """Find the table among the rows, and name its columns by its header or by the given names."""
    if not rows:
        raise AspxError("the file is empty; give one with a header and rows of data")
    below_titles = rows[count_titles(rows) :]
    if names is None or _spells([cell for cell in below_titles[0].cells if cell], names):
        rows = below_titles
    columns = _columns(rows, has_header=names is None)
    if names is None or len(names) != len(columns):
        columns = [column for column in columns if any(column)]  # spreadsheets leave these around a table
    if names is None:
        _check_single_header(rows, columns)
        names = _header(rows[0].number, columns)
        has_header = True
    else:
        check_names(names, len(columns))
        has_header = _spells([column[0] for column in columns], names)
        if has_header:
            _check_single_header(rows, columns)
        else:
            _check_no_header(below_titles[0], [column[-len(below_titles) :] for column in columns])
    if has_header and len(rows) == 1:
        raise AspxError("the file has a header but no rows of data; add some")
    if has_header:
        rows = rows[1:]
        columns = [column[1:] for column in columns]
    if _ends_in_totals(rows[-1], columns):
        columns = [column[:-1] for column in columns]
    else:
        _check_no_note(rows[-1], columns)
    if has_header:
        _check_no_units(rows[0], columns)
    return [TextColumn(name, column) for name, column in zip(names, columns, strict=True)]


def _spells(cells: Sequence[str], names: Sequence[Label]) -> bool:
    """Tell whether the cells are these names, whatever their case."""
    return [cell.casefold() for cell in cells] == [str(name).casefold() for name in names]


def _count_filled(row: Line) -> int:
    return sum(map(bool, row.cells))


def count_titles(rows: list[Line]) -> int:
    """Count the rows of one cell that stand above a header.

    One cell could also be a header that names too few columns, so the next row must be unlike those below it.
    """
    count = 0
    while count < len(rows) and _count_filled(rows[count]) == 1:
        count += 1
    if count in (0, len(rows)):
        return 0
    header, *body = rows[count:]
    wide_rows = sum(_count_filled(row) > 1 for row in body)
    if 2 * wide_rows < len(body) or (count > 1 and not body):  # one column, with a stray cell beside it
        return 0
    for at, name in enumerate(header.cells):
        recurs = any(row.cells[at : at + 1] == [name] for row in body)
        if name and (recurs or is_numeral(name)):
            return 0
    return count


def _ends_in_totals(last: Line, columns: list[tuple[str, ...]]) -> bool:
    """Tell whether the last row holds the sums of the others. Refuse one that only seems a summary."""
    labels = next((column for column in columns if column[-1]), columns[0])
    label = labels[-1]
    if not (_TOTAL.fullmatch(label) or _MEAN.fullmatch(label)) or label in labels[:-1]:
        return False
    filled = [column for column in columns if column[-1]]
    numeric = [column for column in filled if are_numbers(column)]
    if len(labels) < 3 or not numeric:
        return False
    if _TOTAL.fullmatch(label) and all(map(_ends_in_its_sum, numeric)):
        return True
    has_usual_label = any(column[-1] in column[:-1] for column in filled if column not in numeric)
    if _MEAN.fullmatch(label) and has_usual_label:  # a case that is rated "average"
        return False
    raise AspxError(f"line {last.number} begins with {label!r}, so it looks like totals; {_UNLESS_A_CASE}")


def _ends_in_its_sum(column: tuple[str, ...]) -> bool:
    *parts, total = [number(cell.replace(",", ".")) or 0 for cell in column]
    return math.isclose(sum(parts), total)


def _is_word_among_numbers(cell: str, others: Sequence[str]) -> bool:
    """Tell whether a cell is neither a number nor a blank, while the rest of its column holds numbers."""
    if cell in ("", "?") or is_missing_number(cell) or is_numeral(cell):
        return False
    return len(others) > 1 and are_numbers(others)


def _is_unlike_the_rest(columns: list[tuple[str, ...]]) -> bool:
    """Tell whether the first row has only words that no other row has."""
    filled = [column for column in columns if column[0]]
    return not any(is_numeral(column[0]) or column[0] in column[1:] for column in filled)


def _check_no_note(last: Line, columns: list[tuple[str, ...]]) -> None:
    """Refuse a last row whose only cell is a word under numbers."""
    if len(columns) == 1 or _count_filled(last) > 1:
        return
    if any(_is_word_among_numbers(column[-1], column[:-1]) for column in columns):
        raise AspxError(f"line {last.number} looks like a note under the table; {_UNLESS_A_CASE}")


def _check_no_units(first: Line, columns: list[tuple[str, ...]]) -> None:
    """Refuse a first row of data that has only new words, one of them above numbers."""
    if len(columns[0]) < 4 or not _is_unlike_the_rest(columns):
        return
    if any(_is_word_among_numbers(column[0], column[1:]) for column in columns):
        raise AspxError(
            f"line {first.number} looks like units; {_UNLESS_A_CASE}; if it is the lower row of a header, "
            f"skip the lines above it with {_SKIP}"
        )


def _check_no_header(first: Line, columns: list[tuple[str, ...]]) -> None:
    """Refuse a first row of new words, above numbers or above many labels that recur."""
    if not all(column[0] for column in columns) or not _is_unlike_the_rest(columns):
        return
    for word, *rest in columns:
        has_categories = len(rest) >= 10 and 2 * len(set(rest)) <= len(rest)
        if has_categories or _is_word_among_numbers(word, rest):
            raise AspxError(
                f"line {first.number} looks like a header, with other names than those given; skip "
                f"{first.number} line(s) with {_SKIP}, or if it is a case, move it among the others"
            )


def _columns(rows: list[Line], *, has_header: bool) -> list[tuple[str, ...]]:
    """Turn the rows into as many columns as most of them have. Refuse a row that does not fit."""
    width = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    _check_title(rows, width, has_header=has_header)
    filled = max(at for at, cell in enumerate(rows[0].cells, start=1) if cell)
    for row in rows:
        if len(row.cells) < min(width, filled) or any(row.cells[width:]):
            raise AspxError(
                f"line {row.number} has {len(row.cells)} cells where most have {width}; correct it, "
                "quote any cell that holds the separator, or name the separator with separator= (--separator)"
            )
    padded = ((row.cells + [""] * width)[:width] for row in rows)
    return list(zip(*padded, strict=True))


def _check_title(rows: list[Line], width: int, *, has_header: bool) -> None:
    """Refuse a first row that is a title or an incomplete header.

    A title has fewer cells than the table under it, even when padded to the same width.
    """
    sizes = [sum(map(bool, row.cells[:width])) for row in rows[:50]]
    table = sizes.index(max(sizes))  # the first of the fullest rows
    index_only = not rows[0].cells[0] and all(rows[0].cells[1:])
    if table and not index_only and (has_header or len(rows[0].cells) < width):
        raise AspxError(
            f"line {rows[0].number} has {sizes[0]} of {sizes[table]} cells filled, so it is a title or an "
            f"incomplete header; name every column, or skip the {rows[table].number - 1} line(s) above the "
            f"header with {_SKIP}; {_NAMES}"
        )


def _check_single_header(rows: list[Line], columns: list[tuple[str, ...]]) -> None:
    """Refuse a row that repeats the header, unless there is only one column."""
    if len(columns) <= 1:
        return
    for row in rows[1:]:
        if row.cells == rows[0].cells:
            raise AspxError(f"line {row.number} repeats the header; remove it, or {_NAMES}")


def _header(line: int, columns: list[tuple[str, ...]]) -> list[str]:
    """Take the names from the columns' first cells. Refuse an empty name, and a row that looks like data."""
    names = [str(column[0]) for column in columns]
    names[0] = names[0] or "index"  # as pandas and R write a frame's index
    if "" in names:
        raise AspxError(f"column {names.index('') + 1} has no name on line {line}; name it, or {_NAMES}")
    numbered = names[1:] == [str(at) for at in range(1, len(names))] or len(names) == 1
    like_data = sum(column[0] in column[1:] or _is_fraction(column[0]) for column in columns)
    repeats_a_value = any(map(is_numeral, repeated(names)))
    if (like_data > len(columns) / 2 and not numbered) or repeats_a_value:
        raise AspxError(f"line {line} looks like data, not a header; {_NAMES}")
    return names


def _is_fraction(cell: str) -> bool:
    return "." in cell and number(cell) is not None


def check_names(names: Sequence[Label], width: int) -> None:
    """Refuse given names that are not one for each column, all different."""
    if len(names) != width:
        raise AspxError(f"names= (--names) has {len(names)} names for {width} columns; give one for each")
    if twice := repeated(names):
        raise AspxError(f"names= (--names) repeats {listing(twice)}; give each column its own name")
