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
from aspx._files.opening import FilePath, as_path
from aspx._variables.labels import number


def file_format(path: FilePath, formats: Collection[str]) -> str:
    """Find the format that the path's extension asks for. Check the place too, before any work is done."""
    with _writing(path):
        suffix = as_path(path).suffix.lower().removeprefix(".")
        if suffix not in formats:
            raise AspxError(f"cannot tell the format of {path}; end its name with .{', .'.join(formats)}")
        _destination(path)
    return suffix


def write(path: FilePath, content: str | bytes) -> None:
    """Replace the file in one step, so that a failure leaves what was there."""
    write_all([(path, content)])


def write_all(contents: Iterable[tuple[FilePath, str | bytes]]) -> None:
    """Replace all of the files, or none. A pipe or a device is written to, and not replaced.

    Every file is drafted first, and only then are the drafts moved into place.
    """
    with ExitStack() as cleanup:
        moves = []
        for path, content in contents:
            data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
            with _writing(path):
                file = _destination(path)
                if file is None:
                    as_path(path).write_bytes(data)
                else:
                    moves.append((path, _draft(file, data, cleanup), file))
        _move_all(moves, cleanup)


def _move_all(moves: list[tuple[FilePath, Path, Path]], cleanup: ExitStack) -> None:
    """Move each draft over its file. If one move fails, put back the files that were replaced before it."""
    with ExitStack() as undo:
        for position, (path, draft, file) in enumerate(moves, start=1):
            may_be_undone = position < len(moves)  # nothing can fail after the last
            backup = None
            with _writing(path):
                if may_be_undone and file.exists():
                    backup = _draft(file, file.read_bytes(), cleanup)
                draft.replace(file)
            if may_be_undone:
                undo.callback(_restore, path, file, backup)
        undo.pop_all()


@contextmanager
def _writing(path: FilePath) -> Iterator[None]:
    """Turn a failure to write into an error that names the path."""
    try:
        yield
    except (OSError, ValueError, RuntimeError) as error:  # the others are for a NUL, and an unknown ~user
        cause = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise AspxError(f"cannot write {path}: {cause}; choose another place") from None


def _destination(path: FilePath) -> Path | None:
    """Find the file behind any links, or None for a pipe or a device. Raise if no file can be there."""
    given = as_path(path)
    with suppress(FileNotFoundError):
        mode = given.stat().st_mode
        if stat.S_ISDIR(mode):
            raise AspxError(f"cannot write {path}: it is a folder; name a file")
        if not stat.S_ISREG(mode):
            return None
    if not given.parent.is_dir():
        raise AspxError(f"cannot write {path}: there is no folder {given.parent}; create it first")
    return Path(os.path.realpath(given))


def _draft(file: Path, data: bytes, cleanup: ExitStack) -> Path:
    """Write the data to a temporary file, which `cleanup` removes unless it has been moved.

    It lies beside the file, to inherit that folder's rights, and is private until it has the file's.
    """
    draft = file.with_name(f".aspx-{secrets.token_hex(6)}")
    draft.touch(0o600 if file.exists() else 0o666, exist_ok=False)
    cleanup.callback(draft.unlink, missing_ok=True)
    draft.write_bytes(data)
    if file.exists():
        shutil.copymode(file, draft)
    return draft


def _restore(path: FilePath, file: Path, backup: Path | None) -> None:
    """Put a backup in the file's place, or remove the file if there was none before."""
    with _writing(path):
        if backup is None:
            file.unlink()
        else:
            backup.replace(file)


def json_text(data: Any) -> str:
    return json.dumps(data, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def csv_text(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _inert(cell: Any) -> Any:
    """Put an apostrophe before a cell that a spreadsheet would run as a formula."""
    if not isinstance(cell, str) or cell in ("+", "-") or number(cell) is not None:
        return cell
    is_formula = cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r"))
    return f"'{cell}" if is_formula else cell
