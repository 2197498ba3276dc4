"""Reads data files into frames."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import arff

from aspx._errors import AspxError, check_choice, check_count
from aspx._model.labels import Label, several, unescaped, warn_of_lookalikes
from aspx._pandas import pd
from aspx._read.cells import typed_column
from aspx._read.files import FilePath, decode, read_bytes, reading, suffix
from aspx._read.grids import split_text
from aspx._read.header import check_names, named_columns
from aspx._read.workbook import split_workbook

_ENCODING = "name its encoding with encoding= (--encoding), such as cp1252 or utf-16"
_ATTRIBUTE = re.compile(
    r"""^[ \t]*@attribute[ \t]+('(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"|[^\s{]+)(.*)""",
    re.IGNORECASE | re.MULTILINE,
)


def read_data(
    path: FilePath,
    *,
    names: Sequence[Label] | None = None,
    encoding: str = "utf-8-sig",
    separator: str | None = None,
    decimal: str | None = None,
    skip_rows: int = 0,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV, ARFF or xlsx file. Labels stay as written, less the spaces around them.

    `names` gives the columns of a file that has no header, and `skip_rows` the lines above one.
    The `separator` and the `decimal` mark need giving only where the file leaves them in doubt.
    A workbook's first visible sheet is read unless `sheet` names another.

    >>> import aspx, pathlib
    >>> _ = pathlib.Path("cases.csv").write_text("agent; alarm\\n007; None\\n")
    >>> aspx.read_data("cases.csv").to_dict("records")
    [{'agent': '007', 'alarm': 'None'}]
    """
    check_choice("decimal mark", decimal, (None, ".", ","))
    check_count("skip_rows", skip_rows, least=0)
    given = None if names is None else several(names)
    with reading(path) as file:
        data = read_bytes(file)
        if suffix(file) in (".xls", ".ods", ".numbers"):
            raise AspxError("this kind of spreadsheet is not read; save it as xlsx or CSV")
        if suffix(file) == ".arff":
            frame = _arff(decode(data, encoding, _ENCODING), given)
        else:
            if suffix(file) in (".xlsx", ".xlsm"):
                rows, separator = split_workbook(data, sheet, skip_rows), ""
            else:
                text, width = decode(data, encoding, _ENCODING), None if given is None else len(given)
                rows, separator = split_text(text, separator, skip_rows, suffix(file), width)
            columns = named_columns(rows, given).items()
            frame = pd.DataFrame({x: typed_column(x, cells, separator, decimal) for x, cells in columns})
    for name, column in frame.items():
        warn_of_lookalikes(name, column.unique())
    return frame


def _arff(text: str, names: Sequence[Label] | None) -> pd.DataFrame:
    try:
        relation = arff.loads(_ATTRIBUTE.sub(_plain_attribute, text))
    except (arff.ArffException, ValueError, IndexError) as error:
        # The library's own str() fails when the line at fault holds a percent sign.
        cause = getattr(error, "message", "").replace("%d", str(getattr(error, "line", ""))) or error
        raise AspxError(f"this is not valid ARFF ({cause}); correct it, or save it as CSV") from None
    if not relation["data"]:
        raise AspxError("the file has no rows of data; add some under @data")
    attributes = relation["attributes"]
    names = names or [name for name, _ in attributes]
    check_names(names, len(attributes))
    columns = zip(names, attributes, zip(*relation["data"], strict=True), strict=True)
    return pd.DataFrame({name: _arff_column(kind, cells) for name, (_, kind), cells in columns})


def _plain_attribute(line: re.Match[str]) -> str:
    """The library knows no dates, and would cut 1.7 down to 1 in a column that is declared an integer."""
    name, kind = line[1], line[2].strip()
    word = re.split(r"\W", kind)[0].lower()
    if word == "relational":
        raise AspxError(f"the attribute {name} is relational, which is not read; flatten it in Weka")
    return f"@attribute {name} { {'integer': 'numeric', 'date': 'string'}.get(word, word or kind) }"


def _arff_column(kind: str | list[str], cells: Sequence[Any]) -> pd.Series:
    if isinstance(kind, list):
        labels = {label: unescaped(label.strip()) for label in kind if label}
        return pd.Series(
            pd.Categorical([labels.get(cell) for cell in cells], list(dict.fromkeys(labels.values())))
        )
    if kind == "STRING":
        return pd.Series(cells)
    numbers = ["" if cell is None else repr(cell).removesuffix(".0") for cell in cells]
    return typed_column(None, numbers, ",", ".")
