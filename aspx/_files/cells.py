"""Turns a column of text cells into numbers or labels."""

from __future__ import annotations

import re
from collections.abc import Sequence

from aspx._errors import AspxError
from aspx._lazy import pd
from aspx._variables.labels import MISSING_NUMBERS, Label, number, unescaped

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_POINT_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}([. ][0-9]{3})+")
_COMMA_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}(,[0-9]{3})+(\.[0-9]+)?")
_DECIMAL_COMMA = re.compile(rf"([+-]?[0-9]*|{_POINT_THOUSANDS.pattern}),[0-9]+([eE][+-]?[0-9]+)?")
_EITHER_MARK = re.compile(r"-?[1-9][0-9]{0,2}[.,][0-9]{3}")
_TYPOGRAPHY = str.maketrans("\N{MINUS SIGN}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}", "-  ")


class StoredNumber(str):
    """The text of a number that a workbook stores as one. Its point is never a mark between thousands."""


def is_missing_number(cell: Label) -> bool:
    """Tell whether a cell is one of the words that stand for a blank among numbers."""
    return isinstance(cell, str) and cell.casefold() in MISSING_NUMBERS


def is_numeral(cell: str) -> bool:
    """Tell whether a cell spells a number, with either decimal mark."""
    cell = cell.translate(_TYPOGRAPHY)
    if number(cell) is not None:
        return True
    return any(form.fullmatch(cell) for form in (_DECIMAL_COMMA, _POINT_THOUSANDS, _COMMA_THOUSANDS))


def are_numbers(cells: Sequence[str]) -> bool:
    """Tell whether the cells hold some numbers, and otherwise only blanks."""
    filled = [cell for cell in set(cells) if cell and not is_missing_number(cell)]
    return bool(filled) and all(map(is_numeral, filled))


def with_blanks(cells: Sequence[str]) -> Sequence[str]:
    """Empty the cells such as `NA` in a column of numbers, and write its signs and spaces in ASCII."""
    if not are_numbers(cells):
        return cells
    spellings = {}
    for cell in set(cells):
        if is_missing_number(cell):
            spellings[cell] = ""
        elif not cell.isascii():
            spellings[cell] = cell.translate(_TYPOGRAPHY)
    return [spellings.get(cell, cell) for cell in cells]


def with_decimal_points(
    columns: dict[Label, Sequence[str]], separator: str, decimal: str | None
) -> dict[Label, Sequence[str]]:
    """Write each column's numbers with a decimal point, and with no mark between thousands."""
    distinct = {name: _distinct(cells) for name, cells in columns.items()}
    marks = {name: decimal or _decimal_mark(name, distinct[name], separator) for name in columns}
    has_decimal_commas = "," in marks.values()
    rewritten: dict[Label, Sequence[str]] = {}
    for name, cells in columns.items():
        mark = marks[name]
        if mark == "." and has_decimal_commas:
            mark = _mark_beside_commas(name, distinct[name])
        spellings = (
            _with_decimal_points(distinct[name]) if mark == "," else _without_thousands_commas(distinct[name])
        )
        rewritten[name] = [spellings.get(cell, str(cell)) for cell in cells]
    return rewritten


def _distinct(cells: Sequence[str]) -> list[str]:
    """List the distinct cells that are not empty, in the order in which they first appear."""
    return [cell for cell in dict.fromkeys(cells) if cell]


def _decimal_mark(name: Label, distinct: list[str], separator: str) -> str:
    """Find a column's decimal mark, or refuse the column if its cells leave that in doubt."""
    commas = [cell for cell in distinct if _DECIMAL_COMMA.fullmatch(cell)]
    others = [cell for cell in distinct if not (_DECIMAL_COMMA.fullmatch(cell) or _INTEGER.fullmatch(cell))]
    if not commas:
        return "."
    could_be_thousands = all(map(_EITHER_MARK.fullmatch, commas))
    if could_be_thousands and any(map(_COMMA_THOUSANDS.fullmatch, others)):
        return "."
    only_commas = not others or (_has_both_marks(commas) and all(map(_may_part_thousands, others)))
    if only_commas and not could_be_thousands and separator != ",":
        return ","
    if 2 * len(others) > len(distinct) and not are_numbers(distinct):
        return "."
    raise _mark_in_doubt(name, commas[0])


def _has_both_marks(distinct: list[str]) -> bool:
    """Tell whether some number has a decimal comma, and a point or a space between its thousands."""
    return any(_DECIMAL_COMMA.fullmatch(cell) and re.search("[. ]", cell) for cell in distinct)


def _mark_beside_commas(name: Label, distinct: list[str]) -> str:
    """Find the mark of a column that shows no decimal comma, in a file whose other columns do."""
    others = [cell for cell in distinct if not _INTEGER.fullmatch(cell)]
    if not others or not all(map(_may_part_thousands, others)):
        return "."
    if all(map(_EITHER_MARK.fullmatch, others)):
        raise _mark_in_doubt(name, others[0])
    return ","


def _may_part_thousands(cell: str) -> bool:
    """Tell whether a cell could be a whole number with points or spaces between its thousands."""
    return not isinstance(cell, StoredNumber) and _POINT_THOUSANDS.fullmatch(cell) is not None


def _mark_in_doubt(name: Label, cell: str) -> AspxError:
    return AspxError(
        f"column {name!r} has {cell!r}, which leaves the decimal mark in doubt; name it with "
        "decimal=',' (--decimal ,) or decimal='.' (--decimal .)"
    )


def _with_decimal_points(distinct: list[str]) -> dict[str, str]:
    """Respell the numbers that have a decimal comma, unless most of the column is something else."""
    spellings = {}
    for cell in distinct:
        if _INTEGER.fullmatch(cell) or _DECIMAL_COMMA.fullmatch(cell) or _may_part_thousands(cell):
            spellings[cell] = re.sub("[. ]", "", cell).replace(",", ".")
    if 2 * len(spellings) >= len(distinct) or are_numbers(distinct):
        return spellings
    return {}


def _without_thousands_commas(distinct: list[str]) -> dict[str, str]:
    """Respell the numbers that have commas between thousands, if the whole column is numbers."""
    spellings = {}
    for cell in distinct:
        if _COMMA_THOUSANDS.fullmatch(cell):
            spellings[cell] = cell.replace(",", "")
        elif number(cell) is None:
            return {}
    return spellings


def typed_column(cells: Sequence[str]) -> pd.Series:
    """Make a column of numbers if that changes nothing: `007`, `1.50` and `TRUE` stay text."""
    distinct = _distinct(cells)
    if distinct and all(_INTEGER.fullmatch(cell) for cell in distinct):
        integers = [int(cell) if cell else None for cell in cells]
        return pd.Series(integers, dtype="Int64" if "" in cells else int)
    if distinct and all(_is_plain_number(cell) for cell in distinct):
        return pd.Series([float(cell) if cell else None for cell in cells], dtype=float)
    if all(unescaped(cell) != cell for cell in distinct if cell != "?"):  # Weka discretised this column
        cells = [unescaped(cell) for cell in cells]
    return pd.Series([cell or None for cell in cells])


def _is_plain_number(cell: str) -> bool:
    """Tell whether a cell spells a number just as Python would write it, with or without `.0`."""
    return number(cell) is not None and repr(float(cell)) in (cell, f"{cell}.0")
