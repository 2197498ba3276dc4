"""Reads data files into frames, with numbers only where that changes nothing that was written."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence

from aspx._errors import AspxError, check_choice, check_count, unknown
from aspx._files.arff_files import split_arff
from aspx._files.cells import typed_column, with_blanks, with_decimal_points
from aspx._files.delimited import TextColumn, named_columns, split_text
from aspx._files.opening import FilePath, as_path, decode, read_bytes, reading, suffix
from aspx._files.workbook import split_workbook
from aspx._lazy import pd
from aspx._variables.labels import Label, several, warn_of_lookalikes

_ENCODING = "name its encoding with encoding= (--encoding), such as cp1252 or utf-16"
# The keys in a frame's `attrs` for the file that it was read from. An audit names its data by them.
FILE_NAME = "aspx.file"
FILE_ROWS = "aspx.rows"


def read_data(
    path: FilePath,
    *,
    names: Sequence[Label] | None = None,
    encoding: str = "utf-8-sig",
    separator: str | None = None,
    decimal: str | None = None,
    skip_rows: int = 0,
    sheet: str | None = None,
    ignore: Label | Sequence[Label] = (),
) -> pd.DataFrame:
    """Read a CSV, TSV, ARFF or xlsx file. Labels stay as written, less the spaces around them.

    `names` gives the columns of a file that has no header, and `skip_rows` the lines above one.
    The `separator` and the `decimal` mark need giving only where the file leaves them in doubt.
    A workbook's first visible sheet is read unless `sheet` names another.
    `ignore` names columns to leave out, where `x.1` is the second of two that are both named `x`.

    >>> import aspx, pathlib
    >>> _ = pathlib.Path("cases.csv").write_text("agent; alarm\\n007; None\\n")
    >>> aspx.read_data("cases.csv").to_dict("records")
    [{'agent': '007', 'alarm': 'None'}]
    """
    file = DataFile(
        path,
        names=names,
        encoding=encoding,
        separator=separator,
        decimal=decimal,
        skip_rows=skip_rows,
        sheet=sheet,
    )
    return file.frame(several(ignore))


class DataFile:
    """A file's columns as text, of which some can be left out before the rest are checked and typed."""

    def __init__(
        self,
        path: FilePath,
        *,
        names: Sequence[Label] | None = None,
        encoding: str = "utf-8-sig",
        separator: str | None = None,
        decimal: str | None = None,
        skip_rows: int = 0,
        sheet: str | None = None,
    ) -> None:
        check_choice("decimal mark", decimal, (None, ".", ","))
        check_count("skip_rows", skip_rows, least=0)
        self._path = path
        self._decimal = decimal
        self._separator = ""
        given = None if names is None else several(names)
        with reading(path) as file:
            data = read_bytes(file)
            ending = suffix(file)
            if ending in (".xls", ".ods", ".numbers"):
                raise AspxError("this kind of spreadsheet is not read; save it as xlsx or CSV")
            if ending == ".arff":
                columns = split_arff(decode(data, encoding, _ENCODING), given)
                self._decimal = "."
            elif ending in (".xlsx", ".xlsm"):
                rows = split_workbook(data, sheet, skip_rows, has_header=given is None)
                columns = named_columns(rows, given)
            else:
                text = decode(data, encoding, _ENCODING)
                width = None if given is None else len(given)
                rows, self._separator = split_text(text, separator, skip_rows, ending, width)
                columns = named_columns(rows, given)
        self._columns = _with_unique_keys(columns)

    @property
    def names(self) -> list[Label]:
        return list(self._columns)

    def find(self, name: Label) -> Label | None:
        """Find the column that has this name, or else the only one that has it but for case."""
        if name in self.names:
            return name
        alike = [key for key in self._columns if str(key).casefold() == str(name).casefold()]
        return alike[0] if len(alike) == 1 else None

    def frame(self, ignore: Collection[Label] = (), worded: Collection[Label] = ()) -> pd.DataFrame:
        """Type the columns that are not ignored. In the `worded` ones `NA` is a label, even among numbers."""
        with reading(self._path):
            columns = self._kept(ignore)
            worded = [self.find(name) for name in worded]
            cells: dict[Label, Sequence[str]] = {}
            for name, column in columns.items():
                if column.categories is None and not column.is_text:
                    cells[name] = column.cells if name in worded else with_blanks(column.cells)
            cells = with_decimal_points(cells, self._separator, self._decimal)
            typed = {}
            for name, column in columns.items():
                if name in cells:
                    typed[name] = typed_column(cells[name])
                else:
                    typed[name] = _as_declared(column)
                warn_of_lookalikes(name, typed[name].unique())
        frame = pd.DataFrame(typed)
        frame.attrs = {FILE_NAME: as_path(self._path).name, FILE_ROWS: len(frame)}
        return frame

    def _kept(self, ignore: Collection[Label]) -> dict[Label, TextColumn]:
        """Leave out the ignored columns, and those that repeat an earlier one's name and cells."""
        for name in ignore:
            if self.find(name) is None:
                raise unknown("column", name, self._columns)
        ignored = [self.find(name) for name in ignore]
        kept: dict[Label, TextColumn] = {}
        for key, column in self._columns.items():
            if key in ignored or column.name in ignored:
                continue
            first = kept.setdefault(column.name, column)
            if first.cells != column.cells:
                raise AspxError(
                    f"the repeated column name {column.name!r} stands over different cells; rename one, or "
                    f"give ignore= (--ignore) {key!r} to leave out the later one, or {column.name!r} for "
                    "both; if the header is on a later line, give skip_rows= (--skip-rows)"
                )
        if not kept:
            raise AspxError("every column is left out; name fewer with ignore= (--ignore)")
        return kept


def _as_declared(column: TextColumn) -> pd.Series:
    """Type a column that the file declares to be categories or text."""
    cells = [cell or None for cell in column.cells]
    if column.categories is None:
        return pd.Series(cells)
    return pd.Series(pd.Categorical(cells, column.categories))


def _with_unique_keys(columns: list[TextColumn]) -> dict[Label, TextColumn]:
    """Key each column by its name. The repeats of `x` are `x.1`, `x.2` and so on, as in pandas."""
    names = {column.name for column in columns}
    repeats: Counter[Label] = Counter()
    keyed: dict[Label, TextColumn] = {}
    for column in columns:
        key = column.name
        while key in keyed or (key != column.name and key in names):
            repeats[column.name] += 1
            key = f"{column.name}.{repeats[column.name]}"
        keyed[key] = column
    return keyed
