"""An audit's inputs: rows that a column may name, and the settings as a report may show them."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Any

from aspx._cli.inputs import Inputs
from aspx._cli.options import spelt
from aspx._errors import AspxError, unknown
from aspx._pandas import pd


class AuditInputs(Inputs):
    def __init__(self, id_column: str | None, model: str, **options: Any) -> None:
        self._id, self._columns = id_column, list[Any]()
        if self._is_id(options["target"]):
            raise AspxError("--id and --target name the same column; name another with --id")
        given: dict[str, Any] = {"model": model} | options | {"id": id_column}
        # A report is passed around, so it names files without their folders.
        given |= {key: Path(given[key]).name for key in ("model", "data") if given[key]}
        self._shown = {
            key: [str(each) for each in (value if isinstance(value, list | tuple) else [value])]
            for key, value in given.items()
            if value not in (None, (), [])
        }
        ignored = [name for name in options["ignore"] if not self._is_id(name)]
        super().__init__(model, **options | {"ignore": ignored})

    @property
    def description(self) -> str:
        """The model and the options that were given, as a command would give them."""
        words = [
            word for key, values in self._shown.items() for each in values for word in (spelt(key), each)
        ]
        return f"Model: {shlex.join(words[1:])}"

    def settings(self) -> dict[str, str]:
        return {key.replace("_", " ").capitalize(): ", ".join(values) for key, values in self._shown.items()}

    def named_cases(self) -> pd.DataFrame:
        if self._id is not None and not self._is_id(self.cases.index.name):
            if not self._columns:
                raise AspxError("--id names a column of a file; give one with --data, or leave --id out")
            raise unknown("column for --id", self._id, self._columns)
        return self.cases

    def _read(self, path: str) -> pd.DataFrame:
        frame = super()._read(path)
        self._columns = list(frame)
        named = self._id if self._id in frame else next(filter(self._is_id, frame), None)
        return frame if named is None else frame.set_index(named)

    def _is_id(self, name: Any) -> bool:
        return None not in (name, self._id) and str(name).casefold() == str(self._id).casefold()
