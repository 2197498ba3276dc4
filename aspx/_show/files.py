"""Writes results to files: whole or not at all, and with users' text still text."""

import csv
import io
import json
import shutil
import tempfile
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from aspx._errors import AspxError
from aspx._model.labels import number
from aspx._read.files import FilePath, as_path


def file_format(path: FilePath, formats: Collection[str]) -> str:
    """The format that the path's extension asks for. The folder is checked too, before any work is done."""
    file = as_path(path)
    if (suffix := file.suffix.lower().removeprefix(".")) not in formats:
        raise AspxError(f"cannot tell the format of {path}; end its name with .{', .'.join(formats)}")
    if not file.parent.is_dir():
        raise AspxError(f"cannot write {path}: there is no folder {file.parent}; create it first")
    return suffix


def write(path: FilePath, content: str | bytes) -> None:
    """Replace the file in one step, so that a failure leaves what was there."""
    file = as_path(path).resolve()
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    try:
        with tempfile.TemporaryDirectory(dir=file.parent) as folder:
            draft = Path(folder, file.name)
            draft.write_bytes(data)
            if file.is_file():
                shutil.copymode(file, draft)
            draft.replace(file)
    except OSError as error:
        raise AspxError(f"cannot write {path}: {error.strerror}; choose another place") from None


def json_text(data: Any) -> str:
    return json.dumps(data, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(cell: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    if not isinstance(cell, str) or cell in ("+", "-") or number(cell) is not None:
        return cell
    return (
        f"'{cell}"
        if cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r"))
        else cell
    )
