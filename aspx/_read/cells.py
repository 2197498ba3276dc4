"""Turns a column of text into labels, as numbers only where that changes nothing that was written."""

from __future__ import annotations

import re
from collections.abc import Sequence

from aspx._errors import AspxError
from aspx._model.labels import Label, number, unescaped
from aspx._pandas import pd

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_DECIMAL_COMMA = re.compile(r"[+-]?[0-9]*,[0-9]+([eE][+-]?[0-9]+)?")
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2},[0-9]{3}")


def typed_column(name: Label, cells: Sequence[str], separator: str, decimal: str | None) -> pd.Series:
    """An empty cell is missing. `007`, `1.50`, `TRUE` and `NA` stay text."""
    distinct = [cell for cell in dict.fromkeys(cells) if cell]
    if _has_decimal_commas(name, distinct, separator, decimal):
        pointed = [cell.replace(",", ".") if _DECIMAL_COMMA.fullmatch(cell) else cell for cell in cells]
        return typed_column(name, pointed, separator, ".")
    if distinct and all(_INTEGER.fullmatch(cell) for cell in distinct):
        return pd.Series(
            [int(cell) if cell else None for cell in cells], dtype="Int64" if "" in cells else int
        )
    if distinct and all(_is_plain_number(cell) for cell in distinct):
        return pd.Series([float(cell) if cell else None for cell in cells], dtype=float)
    if all(unescaped(cell) != cell for cell in distinct if cell != "?"):  # Weka discretised this column
        cells = [unescaped(cell) for cell in cells]
    return pd.Series([cell or None for cell in cells])


def _is_plain_number(cell: str) -> bool:
    return number(cell) is not None and repr(float(cell)) in (cell, f"{cell}.0")


def _has_decimal_commas(name: Label, distinct: list[str], separator: str, decimal: str | None) -> bool:
    commas = [cell for cell in distinct if _DECIMAL_COMMA.fullmatch(cell)]
    others = [cell for cell in distinct if not (_DECIMAL_COMMA.fullmatch(cell) or _INTEGER.fullmatch(cell))]
    if decimal == "." or not commas or 2 * len(others) > len(distinct):
        return False
    if decimal is None and (others or separator == "," or all(map(_THOUSANDS.fullmatch, commas))):
        raise AspxError(
            f"column {name!r} has {commas[0]!r}, which may or may not have a decimal comma; read it as a "
            "number with decimal=',' (--decimal ,) or keep it as text with decimal='.' (--decimal .)"
        )
    return True
