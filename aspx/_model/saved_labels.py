"""Labels in JSON, with their types. JSON's own stand as they are, and any other as {"type", "value"}."""

from __future__ import annotations

import datetime
import functools
import math
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any

from aspx._errors import AspxError, a_kind
from aspx._model.labels import Label, plain
from aspx._pandas import pd


def _iso(kind: Any) -> tuple[type, Callable[[Any], Any], Callable[[Any], Label]]:
    return kind, kind.isoformat, kind.fromisoformat


# By name: the type, how to write one, and how to read it. Nothing in a file names any other code.
@functools.cache
def _types() -> dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Label]]]:
    return {
        "float": (float, repr, float),
        "decimal": (Decimal, str, Decimal),
        "fraction": (Fraction, Fraction.as_integer_ratio, lambda own: Fraction(own[0], own[1])),
        "bytes": (bytes, bytes.hex, bytes.fromhex),
        "tuple": (tuple, lambda own: list(map(written, own)), lambda own: tuple(map(read, own))),
        "date": _iso(datetime.date),
        "time": _iso(datetime.time),
        "datetime": _iso(datetime.datetime),
        "timestamp": (pd.Timestamp, pd.Timestamp.isoformat, pd.Timestamp),
        "timedelta": (pd.Timedelta, pd.Timedelta.isoformat, pd.Timedelta),
        "interval": (
            pd.Interval,
            lambda own: [written(own.left), written(own.right), own.closed],
            lambda own: pd.Interval(read(own[0]), read(own[1]), own[2]),
        ),
    }


def written(label: Label) -> Any:
    label = plain(label)
    if label is None or type(label) in (str, int, bool) or (type(label) is float and math.isfinite(label)):
        return label
    for name, (kind, write, _) in _types().items():
        if type(label) is kind:
            return {"type": name, "value": write(label)}
    raise AspxError(f"cannot save the label {label!r}, which is {a_kind(label)}; use text or numbers")


def read(data: Any) -> Label:
    if isinstance(data, list) or (isinstance(data, dict) and data["type"] not in _types()):
        raise AspxError(f"{str(data)[:60]} is no label")
    return _types()[data["type"]][2](data["value"]) if isinstance(data, dict) else data
