"""Opens users' files, and names the file in whatever goes wrong."""

import gzip
import io
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from aspx._errors import AspxError, a_type

FilePath: TypeAlias = str | os.PathLike[str]


def as_path(path: FilePath) -> Path:
    """Check that the user gave a path, and expand its `~`."""
    if not isinstance(path, str | os.PathLike):
        raise AspxError(f"expected the path of a file, not {a_type(path)}")
    return Path(path).expanduser()


@contextmanager
def reading(path: FilePath) -> Iterator[Path]:
    """Give the path to read, and name the file in any AspxError, or failure to read, that follows."""
    file = as_path(path)
    if "\0" in str(file):
        raise AspxError(f"cannot read {str(path)!r}: no path holds a NUL; correct it")
    try:
        yield file
    except AspxError as error:
        raise AspxError(f"{path}: {error}") from error.__cause__  # it replaces the error, and keeps its cause
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise AspxError(f"cannot read {path}: {cause}; check the path, and that the file is whole") from None


def suffix(path: Path) -> str:
    """Find the extension that tells the format, under any `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _opened(path: Path) -> io.BufferedIOBase:
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")


def read_start(path: Path) -> bytes:
    """Read enough of a file to tell its format. A pipe gives nothing, since it can be read only once."""
    if path.exists() and not path.is_file() and not path.is_dir():
        return b""
    with _opened(path) as file:
        return file.read(4096)


def read_bytes(path: Path, most: int | None = None) -> bytes:
    """Read a whole file, gzipped or not. Refuse one that holds more than `most` bytes."""
    with _opened(path) as file:
        data = file.read(-1 if most is None else most + 1)
    if most is not None and len(data) > most:
        raise AspxError(f"it holds over {most // 10**6:,} MB, which is the limit")
    return data


def decode(data: bytes, encoding: str, remedy: str) -> str:
    """Decode the text, with every kind of line end as a newline. An error ends with the `remedy`."""
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding).read()
    except LookupError:
        raise AspxError(f"unknown encoding {encoding!r}; try 'cp1252' or 'utf-16'") from None
    except UnicodeError as error:
        raise AspxError(f"this is not {encoding.removesuffix('-sig')} text ({error}); {remedy}") from None
    if "\0" in text:
        raise AspxError(f"this is not {encoding.removesuffix('-sig')} text (it has NUL bytes); {remedy}")
    return text.removeprefix("\ufeff")
