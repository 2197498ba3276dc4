"""Writes results to files: whole or not at all, and with users' text still text."""

import csv
import io
import json
import os
import secrets
import shutil
import stat
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from aspx._errors import AspxError
from aspx._model.labels import number
from aspx._read.files import FilePath, as_path


def file_format(path: FilePath, formats: Collection[str]) -> str:
    """The format that the path's extension asks for. The place is checked too, before any work is done."""
    with _writing(path):
        if (suffix := as_path(path).suffix.lower().removeprefix(".")) not in formats:
            raise AspxError(f"cannot tell the format of {path}; end its name with .{', .'.join(formats)}")
        _destination(path)
    return suffix


def write(path: FilePath, content: str | bytes) -> None:
    """Replace the file in one step, so that a failure leaves what was there."""
    write_all([(path, content)])


def write_all(contents: Iterable[tuple[FilePath, str | bytes]]) -> None:
    """Replace all of the files, or none. A pipe or a device is written to, and not replaced."""
    with ExitStack() as litter, ExitStack() as undo:
        moves = []
        for path, content in contents:
            data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
            with _writing(path):
                if (file := _destination(path)) is None:
                    as_path(path).write_bytes(data)
                else:
                    moves.append((path, _draft(file, data, litter), file))
        for at, (path, draft, file) in enumerate(moves, start=1):
            with _writing(path):
                old = _draft(file, file.read_bytes(), litter) if at < len(moves) and file.exists() else None
                draft.replace(file)
            if at < len(moves):
                undo.callback(_restore, path, file, old)
        undo.pop_all()


@contextmanager
def _writing(path: FilePath) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, RuntimeError) as error:  # the others are for a NUL, and an unknown ~user
        cause = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise AspxError(f"cannot write {path}: {cause}; choose another place") from None


def _destination(path: FilePath) -> Path | None:
    """The file behind any links, or None for a pipe or a device."""
    given = as_path(path)
    with suppress(FileNotFoundError):
        if stat.S_ISDIR(mode := given.stat().st_mode):
            raise AspxError(f"cannot write {path}: it is a folder; name a file")
        if not stat.S_ISREG(mode):
            return None
    if not given.parent.is_dir():
        raise AspxError(f"cannot write {path}: there is no folder {given.parent}; create it first")
    return Path(os.path.realpath(given))


def _draft(file: Path, data: bytes, litter: ExitStack) -> Path:
    """It lies beside the file, to inherit that folder's rights, and is private until it has the file's."""
    draft = file.with_name(f".aspx-{secrets.token_hex(6)}")
    draft.touch(0o600 if file.exists() else 0o666, exist_ok=False)
    litter.callback(draft.unlink, missing_ok=True)
    draft.write_bytes(data)
    if file.exists():
        shutil.copymode(file, draft)
    return draft


def _restore(path: FilePath, file: Path, old: Path | None) -> None:
    with _writing(path):
        if old is None:
            file.unlink()
        else:
            old.replace(file)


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
