"""Finds and loads the shipped encodings."""

import functools
import re
from pathlib import Path


def encodings_path() -> Path:
    """The folder that holds the encodings, for use in stock clingo.

    >>> import aspx
    >>> (aspx.encodings_path() / "critical.lp").is_file()
    True
    """
    package = Path(__file__).resolve().parents[1]
    installed = package / "encodings"
    return installed if installed.is_dir() else package.parent / "encodings"


@functools.cache
def encoding(*names: str) -> str:
    """The rules of these files. The caller names each file it needs, and what to show.

    `#include` is dropped because clingo would look in the working directory first.
    """
    texts = [(encodings_path() / f"{name}.lp").read_text(encoding="utf-8") for name in names]
    return re.sub(r"^#(include|show)\b.*$", "", "\n".join(texts), flags=re.MULTILINE) + "\n"
